//! Stops for a failure that no exception has stopped for: one that a test runner or a web framework learns of through
//! a callback, a promise or a timer. `js/failures.cjs` pauses there.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use super::exceptions::{Finding, SHOWN};
use super::protocol::{Paused, Position};
use super::recorded::RecordedFrame;
use super::target::Target;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Test,
    Hook,
    /// A framework has been given an error that was never thrown. It may yet fail the request.
    PassedOn,
    Request,
}

#[derive(Deserialize)]
struct Failure {
    kind: Kind,
    test: Option<String>,
    /// Where the runner says that it is.
    #[serde(default)]
    place: Place,
}

#[derive(Default, Deserialize)]
struct Place {
    file: Option<PathBuf>,
    line: Option<u32>,
}

impl Target {
    pub fn judge_failure(&mut self, paused: &Paused) -> Finding {
        let Failure { kind, test, place } = Failure::deserialize(self.ask_runtime("failures.describe", json!([])).ok()?).ok()?;
        let context = self.context_of(paused);
        let value = self.fetch_from_runtime(context, "failures.takeThrown", json!([])).ok()?;
        let mut thrown = self.read_thrown(context, &value)?;
        let is_under_user = paused.call_frames.iter().any(|frame| self.is_user_code(&frame.location));
        if kind == Kind::PassedOn {
            if is_under_user {
                self.save(context, &Paused { data: value, ..paused.clone() });
            }
            return None;
        }
        // Two tests may fail with equal texts.
        if thrown.mark == Some(SHOWN) && value.object_id.is_some() {
            return None;
        }
        thrown.test = test;
        let saved = self.saved_pause(&thrown);
        if kind == Kind::Request {
            // A later request may fail with the same object.
            self.apply_runtime(context, "forgetMark", vec![value.argument()]).ok();
        } else {
            self.mark(context, SHOWN, &value);
        }
        if saved.is_some() || (is_under_user && kind != Kind::Request) {
            return Some((thrown, saved));
        }
        let waiting = if kind == Kind::Request { None } else { self.waiting_frame(kind == Kind::Hook) };
        let mut call_frames = waiting.map_or_else(|| self.recorded_frames(context, &value), |frame| vec![frame]);
        if !call_frames.iter().any(|frame| self.is_user_code(&frame.location))
            && let Place { file: Some(file), line: Some(line) } = place
        {
            let position = Position::line_start(line.saturating_sub(1));
            let url = file.to_string_lossy().into_owned();
            call_frames = vec![self.frame_of(RecordedFrame { name: String::new(), url, position, is_mapped: true })];
        }
        let earlier = (!call_frames.is_empty()).then(|| Paused { call_frames, ..Paused::default() });
        Some((thrown, earlier))
    }
}
