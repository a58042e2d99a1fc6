//! The parts that many replies share: values, changes, frames and source, masked and cut to size.

use crate::config::Config;
use crate::dap::{StackFrame, preview};
use crate::error::Result;
use crate::json::{Fields, Json, records};
use crate::ops::inspect::changes::{Change, ChangedPath, Comparison, MAX_PATHS};
use crate::ops::inspect::locals::NotCompared;
use crate::ops::inspect::source::{self, Source};
use crate::ops::paths::Spelling;
use crate::os::Status;
use crate::session::{Run, State, Stop, TargetId};
use crate::text::{self, Masking};

const MAX_LOCALS: usize = 40;
const LOCAL_CHARS: usize = 200;
const NAME_CHARS: usize = 80;
const PATH_CHARS: usize = 160;
/// What a side of a comparison shows for a variable or a part that it does not have.
pub const NOT_SET: &str = "(not set)";

records! {
    #[derive(Default)]
    pub struct Exit {
        exit_code: Option<i32>,
        signal: Option<String>,
    }

    #[derive(Clone, PartialEq)]
    pub struct Process {
        pid: u32,
        name: String,
        command: Option<String>,
    }

    pub struct Frame {
        id: u64,
        name: String,
        file: Option<String>,
        line: i64,
        column: Option<i64>,
    }

    pub struct SourceContext {
        line_content: String,
        surrounding: Vec<SourceLine>,
    }

    pub struct SourceLine {
        line: i64,
        content: String,
    }

    #[derive(Default)]
    pub struct ChangedPaths {
        changed_paths: Fields as unless_empty,
        changed_paths_omitted: usize as unless_empty,
    }
}

impl Exit {
    pub fn of(status: Option<&Status>) -> Self {
        match status {
            Some(Status::Code(code)) => Self { exit_code: Some(*code), signal: None },
            Some(Status::Signal(name)) => Self { exit_code: None, signal: Some(name.clone()) },
            None => Self::default(),
        }
    }
}

impl Process {
    /// Names a child process; the main one goes without saying.
    pub fn of(run: &Run, target: TargetId) -> Option<Self> {
        let process = run.read(|state| state.target(target).filter(|target| !target.is_main())?.process().cloned())?;
        let name = text::clip(&run.environment.config.masking().text(&process.name), 120);
        Some(Self { pid: process.pid, name, command: None })
    }
}

impl SourceContext {
    pub fn of(masking: Masking, source: &Source, line: i64, around: i64) -> Option<Self> {
        let from_first = source.lines().skip_while(|(number, _)| *number < line - around);
        let near = from_first.take_while(|(number, _)| *number <= line + around);
        Some(Self {
            line_content: source::shown_line(masking, source.line(line)?),
            surrounding: near
                .map(|(line, text)| SourceLine { line, content: source::shown_line(masking, text) })
                .collect(),
        })
    }
}

pub fn name_of(frame: &StackFrame) -> String {
    text::clip(&frame.name, 160)
}

pub fn test_name(config: &Config, name: &str) -> String {
    text::clip(&config.masking().text(name), 400)
}

/// Gives the frames their ids, as long as the program is still at `stop`. They have no columns.
pub fn frames(run: &Run, stop: &Stop, spelling: &Spelling, frames: &[StackFrame]) -> Result<Vec<Frame>> {
    let ids: Vec<u64> = run.update(|state: &mut State| {
        if !state.stops().contains(stop) {
            return Err(state.moved_on());
        }
        Ok(frames.iter().map(|frame| state.handles_mut().frame_id(stop.target, frame)).collect())
    })?;
    let show = |(frame, id): (&StackFrame, u64)| Frame {
        id,
        name: name_of(frame),
        file: spelling.file_of(frame),
        line: frame.line,
        column: None,
    };
    Ok(frames.iter().zip(ids).map(show).collect())
}

/// A value at the length of one that was asked for.
pub fn value(config: &Config, name: &str, preview: &str) -> String {
    text::clip(&config.masking().value(name, preview), config.max_value_chars)
}

/// A value at the length of one among many.
fn brief_value(config: &Config, name: &str, preview: &str) -> String {
    text::clip(&config.masking().value(name, preview), LOCAL_CHARS.min(config.max_value_chars))
}

/// Whether a report would show only a part of the value.
pub fn is_cut(preview: &str) -> bool {
    preview::leaves_out(preview) || preview.len() > LOCAL_CHARS
}

/// Under explicit variable access there are none.
pub fn most_locals(config: &Config) -> usize {
    if config.explicit_variables { 0 } else { MAX_LOCALS.min(config.max_variables) }
}

/// Names with their previews.
pub fn locals<'a>(config: &Config, locals: impl IntoIterator<Item = (&'a str, &'a str)>) -> Fields {
    let show = |(name, preview)| (text::clip(name, NAME_CHARS), brief_value(config, name, preview));
    locals.into_iter().take(most_locals(config)).map(show).collect()
}

/// The new previews, and the changes that those do not show. A preview that looks as it did gives way to its paths.
pub fn changes(config: &Config, changes: &[Change]) -> (Fields, ChangedPaths) {
    let mut previews = vec![];
    let mut paths = ChangedPaths::default();
    for Change { name, now, before, comparison, .. } in changes {
        let shown =
            [before.as_deref().unwrap_or_default(), &now.preview].map(|preview| brief_value(config, name, preview));
        let has_paths = paths.add(config, name, &shown, comparison, new_side);
        if !has_paths || shown[0] != shown[1] {
            previews.push((name.as_str(), now.preview.as_str()));
        }
    }
    (locals(config, previews), paths)
}

pub fn new_side([_, now]: [String; 2]) -> Json {
    Json::Text(now)
}

impl ChangedPaths {
    /// Adds the places at which the variable `name` differs, unless its two `shown` previews tell enough. Says whether
    /// it did. `render` is given what each side has at a place.
    pub fn add(
        &mut self,
        config: &Config,
        name: &str,
        shown: &[String; 2],
        comparison: &Comparison,
        render: fn([String; 2]) -> Json,
    ) -> bool {
        let is_cut = shown.iter().any(|preview| preview::leaves_out(preview));
        let is_needed = shown[0] == shown[1] || (is_cut && comparison.paths_omitted == 0);
        // The parts of a secret would spell it out.
        let is_hidden = config.explicit_variables || shown.iter().any(|preview| text::is_one_mask(preview));
        if !is_needed || is_hidden || comparison.paths.is_empty() {
            return false;
        }
        let masking = config.masking();
        let room = MAX_PATHS.saturating_sub(self.changed_paths.0.len());
        for ChangedPath { path, values } in comparison.paths.iter().take(room) {
            let name = masking.name_of_part(name, path);
            let sides = values
                .each_ref()
                .map(|value| value.as_ref().map_or(NOT_SET.into(), |value| brief_value(config, name, value)));
            self.changed_paths.set(text::clip(&masking.text(path), PATH_CHARS), render(sides));
        }
        self.changed_paths_omitted += comparison.paths_omitted + comparison.paths.len().saturating_sub(room);
        true
    }
}

pub fn not_compared(config: &Config, paths: &NotCompared) -> Vec<String> {
    paths.paths().map(|path| text::clip(&config.masking().text(path), PATH_CHARS)).collect()
}
