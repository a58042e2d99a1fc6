//! Turns V8's steps, which go by statement, into steps by line of the user's source.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::encoding::url_pattern;
use super::inspector::Answer;
use super::protocol::{CallFrame, Location, Paused};
use super::runtime::{OWN_URL, STOP_GROUP};
use super::scripts::is_library;
use super::target::Target;

/// A loop written on one line ends the step after this many of V8's.
const MAX_V8_STEPS: u32 = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum StepKind {
    Over,
    Into,
    Out,
}

pub struct Step {
    kind: StepKind,
    function: Option<Location>,
    line: Option<(PathBuf, u32)>,
    depth: usize,
    /// It began where the function returns, so even the same line of the same function is another call's.
    began_at_return: bool,
    /// An exception has stopped V8 deeper down, and it is on its way back.
    is_climbing: bool,
    v8_steps: u32,
    /// V8's steps through code that is not the user's.
    library_steps: u32,
}

impl Target {
    pub fn resume(&mut self, kind: Option<StepKind>) -> Answer {
        let stop = self.stop.take().ok_or("The program is not paused.")?;
        self.tell_runtime("forget", json!([]));
        self.release_group(STOP_GROUP);
        let top = stop.frames.first().map(|frame| &frame.call).filter(|call| call.call_frame_id.is_some());
        self.step = kind.zip(top).map(|(kind, top)| Step {
            kind,
            function: top.function_location.clone(),
            line: self.line_of(top),
            depth: stop.depth,
            began_at_return: top.return_value.is_some(),
            is_climbing: false,
            v8_steps: 0,
            library_steps: 0,
        });
        match kind.zip(top) {
            Some((_, top)) if !self.is_user_code(&top.location) => {
                let real: Vec<_> = stop.frames.iter().take(stop.depth).map(|frame| frame.call.clone()).collect();
                self.cross_library(&real);
            }
            Some((kind, _)) => self.v8_step(kind),
            None => self.run_on(),
        }
        Ok(json!({"allThreadsContinued": true}))
    }

    pub fn run_on(&mut self) {
        self.skip_libraries(false);
        self.inspector.send("Debugger.resume", json!({}));
    }

    fn v8_step(&mut self, kind: StepKind) {
        self.skip_libraries(kind == StepKind::Into);
        let method = match kind {
            StepKind::Over => "Debugger.stepOver",
            StepKind::Into => "Debugger.stepInto",
            StepKind::Out => "Debugger.stepOut",
        };
        self.inspector.send(method, json!({}));
    }

    /// On only while stepping in, since V8 also hides the exceptions that skipped code throws, such as assertions.
    pub fn skip_libraries(&mut self, skip: bool) {
        if skip == std::mem::replace(&mut self.skips_libraries, skip) {
            return;
        }
        let mut patterns = Vec::new();
        if skip {
            patterns.extend(["^node:".into(), format!("^{OWN_URL}"), url_pattern(&self.settings.preload())]);
        }
        if skip && self.settings.options.just_my_code {
            let except = |path: &Path| format!("(?!{})", url_pattern(path));
            let exceptions: String = self.breakpoints.files().filter(|path| is_library(path)).map(except).collect();
            patterns.push(format!("^{exceptions}.*/node_modules/"));
        }
        self.tell_runtime("skip", json!([patterns]));
        self.inspector.send("Debugger.setBlackboxPatterns", json!({"patterns": patterns}));
    }

    fn line_of(&self, frame: &CallFrame) -> Option<(PathBuf, u32)> {
        self.origin(&frame.location).map(|(path, position)| (path.to_owned(), position.line))
    }

    /// Takes the step further, unless it has arrived.
    pub fn go_on_stepping(&mut self, paused: &Paused, top: &CallFrame) {
        let is_climbing = self.step.as_mut().is_some_and(|step| {
            step.is_climbing &= paused.call_frames.len() + usize::from(step.kind == StepKind::Out) > step.depth;
            step.is_climbing
        });
        if is_climbing {
            self.v8_step(StepKind::Out);
        } else if !self.is_user_code(&top.location) {
            self.cross_library(&paused.call_frames);
        } else if let Some(kind) = self.next_v8_step(top, paused.call_frames.len()) {
            self.v8_step(kind);
        } else {
            self.report_stop("step", paused, vec![], None);
        }
    }

    /// Heads for the next code of the user's, which may be a callback as well as a caller.
    fn cross_library(&mut self, frames: &[CallFrame]) {
        let url = frames.first().map_or("", |top| self.url(&top.location));
        let calls_back = ["node:events", "node:async_hooks"].contains(&url);
        let is_skippable = url.contains("/node_modules/") && !self.skips_libraries;
        let has_caller = frames.iter().any(|frame| self.is_user_code(&frame.location));
        let Some(step) = &mut self.step else { return self.run_on() };
        step.library_steps += 1;
        // V8 cannot skip the core of Node, code without a URL or a library inside a bundle, so those are stepped over.
        let is_long = step.library_steps > MAX_V8_STEPS;
        if is_skippable || (calls_back && !is_long) {
            self.v8_step(StepKind::Into);
        } else if has_caller {
            self.skip_libraries(true);
            self.inspector.send(if is_long { "Debugger.stepOut" } else { "Debugger.stepOver" }, json!({}));
        } else {
            self.step = None;
            self.run_on();
        }
    }

    /// How the step goes on from the user's code; `None` if it has arrived.
    fn next_v8_step(&mut self, top: &CallFrame, depth: usize) -> Option<StepKind> {
        let is_added = self.outline(&top.location).is_some_and(|(outline, at)| outline.is_export_getter(at));
        let line = self.line_of(top).filter(|_| !is_added);
        let step = self.step.as_mut()?;
        let onward = if step.kind == StepKind::Into { StepKind::Into } else { StepKind::Over };
        if line.is_none() {
            return Some(onward);
        }
        step.v8_steps += 1;
        let same_call = top.function_location == step.function && (onward == StepKind::Over || depth <= step.depth);
        let leaves = step.began_at_return || step.kind == StepKind::Out || top.return_value.is_some();
        (same_call && line == step.line && !leaves && step.v8_steps < MAX_V8_STEPS).then_some(onward)
    }

    /// Whether the pause is in another task than the one that is stepping.
    pub fn is_beside_step(&self, paused: &Paused) -> bool {
        let is_elsewhere =
            |step: &Step| paused.call_frames.iter().all(|frame| frame.function_location != step.function);
        self.step.as_ref().is_some_and(is_elsewhere)
    }

    /// Goes on from an exception that nobody needs to see. Its pause has ended V8's step, but not ours.
    pub fn pass_exception(&mut self, paused: &Paused) {
        let is_beside = self.is_beside_step(paused);
        let Some(step) = &mut self.step else { return self.run_on() };
        if step.kind == StepKind::Into {
            return self.v8_step(StepKind::Into);
        }
        // While the stepping function awaits, V8 remembers it whatever other tasks do.
        if is_beside {
            return self.run_on();
        }
        step.is_climbing = true;
        let is_deeper = paused.call_frames.len() > step.depth;
        self.v8_step(if is_deeper { StepKind::Out } else { StepKind::Over });
    }
}
