//! What an error has recorded: the frames in its `stack`, its cause, and the members of an `AggregateError`.

use serde::Deserialize;

use super::encoding::url_to_path;
use super::exceptions::Thrown;
use super::protocol::{CallFrame, Location, Position, RemoteObject};
use super::scripts::Script;
use super::target::Target;
use crate::dap::extension::{Exception, Related};

/// A line of an error's `stack`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedFrame {
    pub name: String,
    pub url: String,
    #[serde(flatten)]
    pub position: Position,
    /// Something in the program applies source maps to stacks.
    pub is_mapped: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecordedError {
    #[serde(flatten)]
    exception: Exception,
    frames: Vec<RecordedFrame>,
    cause: Option<Box<RecordedError>>,
    members: Vec<RecordedError>,
}

impl Target {
    pub fn recorded_frames(&mut self, context: i64, error: &RemoteObject) -> Vec<CallFrame> {
        let recorded = self.apply_runtime(context, "recordedStack", vec![error.argument()]).unwrap_or_default();
        let recorded = Vec::<RecordedFrame>::deserialize(recorded).unwrap_or_default();
        recorded.into_iter().map(|recorded| self.frame_of(recorded)).collect()
    }

    pub fn frame_of(&mut self, RecordedFrame { name, url, position, is_mapped }: RecordedFrame) -> CallFrame {
        let path = url_to_path(&url);
        // A script that has its source's name tells nothing by that name of whether the position has been mapped.
        let is_source = |script: &Script| path.as_ref().is_some_and(|path| script.source_index(path).is_some());
        let is_same = |script: &Script| {
            (script.url == url || (path.is_some() && script.path == path)) && !(is_mapped && is_source(script))
        };
        let loaded = self.scripts.iter().find(|(_, script)| script.context > 0 && is_same(script));
        // A position that has been mapped already is given a script of its own, without a map.
        let script_id = loaded.map(|(id, _)| id.clone()).unwrap_or_else(|| {
            self.scripts.insert(url.clone(), Script { url: url.clone(), path, ..Script::default() });
            url
        });
        CallFrame { function_name: name, location: Location { script_id, position }, ..CallFrame::default() }
    }

    /// The exception, for its `cause` and `members`.
    pub fn related_to(&mut self, thrown: &Thrown) -> Related {
        let answer = self.apply_runtime(thrown.context, "related", vec![thrown.value.argument()]).unwrap_or_default();
        self.placed(RecordedError::deserialize(answer).unwrap_or_default())
    }

    fn placed(&mut self, RecordedError { exception, frames, cause, members }: RecordedError) -> Related {
        let mut related = Related { exception, ..Related::default() };
        for recorded in frames {
            let CallFrame { function_name, location, .. } = self.frame_of(recorded);
            if let Some((file, position)) = self.origin(&location).filter(|_| self.is_user_code(&location)) {
                related.file = Some(file.to_string_lossy().into_owned());
                related.line = Some(i64::from(position.line) + 1);
                related.function = Some(function_name).filter(|name| !name.is_empty());
                break;
            }
        }
        related.cause = cause.map(|cause| Box::new(self.placed(*cause)));
        related.members = members.into_iter().map(|member| self.placed(member)).collect();
        related
    }
}
