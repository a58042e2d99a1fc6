//! Decides what each of V8's pauses means, and turns its steps by statement into steps by line of the user's source.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crossbeam_channel::{after, never};
use serde_json::{Value, json};

use super::encoding::url_pattern;
use super::exceptions::Thrown;
use super::inspector::Answer;
use super::protocol::{CallFrame, Location, Paused};
use super::runtime::{MAIN_URL, OWN_URL, RUNTIME, quiet};
use super::scripts::is_library;
use super::target::Target;
use super::variables::Stop;

/// How long a pause may wait for JavaScript to run, before the thread is taken to be idle.
const IDLE_AFTER: Duration = Duration::from_millis(60);
/// A loop written on one line ends the step after this many of V8's.
const MAX_STRIDES: u32 = 300;
/// The modules through which the event loop calls a timer.
const DISPATCHERS: [&str; 4] = ["/timers", "/async_hooks", "/inspector_async_hook", "/task_queues"];

#[derive(Clone, Copy, PartialEq)]
pub enum Stride {
    Over,
    Into,
    Out,
}

pub struct Step {
    stride: Stride,
    function: Option<Location>,
    line: Option<(PathBuf, u32)>,
    depth: usize,
    /// It began where the function returns, so even the same line of the same function is another call's.
    returning: bool,
    /// An exception has stopped V8 deeper down, and it is on its way back.
    climbing: bool,
    strides: u32,
    /// Strides through code that is not the user's.
    crossings: u32,
}

impl Target {
    pub fn pause(&mut self) -> Answer {
        if self.stop.is_none() && !self.pausing {
            self.pausing = true;
            self.skip_libraries(false);
            self.inspector.send("Debugger.pause", json!({}));
            self.idle_timer = after(IDLE_AFTER);
        }
        Ok(json!({}))
    }

    /// V8 pauses only in JavaScript, so an idle thread is given some. It runs from the event loop: paused inside an
    /// evaluation, Node would be left to answer a connection that may have closed meanwhile.
    pub fn wake(&mut self) {
        let expression = format!("{RUNTIME}.soon(function idle() {{ debugger; }})\n//# sourceURL={OWN_URL}idle");
        self.inspector.send("Runtime.evaluate", quiet(expression));
        self.inspector.send("Debugger.pause", json!({}));
    }

    pub fn resume(&mut self, stride: Option<Stride>) -> Answer {
        let stop = self.stop.take().ok_or("The program is not paused.")?;
        self.tell_runtime("forget", json!([]));
        self.inspector.send("Runtime.releaseObjectGroup", json!({"objectGroup": "stop"}));
        let top = stop.frames.first().map(|frame| &frame.call).filter(|call| call.call_frame_id.is_some());
        self.step = stride.zip(top).map(|(stride, top)| Step {
            stride,
            function: top.function_location.clone(),
            line: self.line_of(top),
            depth: stop.depth,
            returning: top.return_value.is_some(),
            climbing: false,
            strides: 0,
            crossings: 0,
        });
        match stride.zip(top) {
            Some((_, top)) if !self.is_user_code(&top.location) => {
                let real: Vec<_> = stop.frames.iter().take(stop.depth).map(|frame| frame.call.clone()).collect();
                self.cross_library(&real);
            }
            Some((stride, _)) => self.stride(stride),
            None => self.run_on(),
        }
        Ok(json!({"allThreadsContinued": true}))
    }

    fn run_on(&mut self) {
        self.skip_libraries(false);
        self.inspector.send("Debugger.resume", json!({}));
    }

    fn stride(&mut self, stride: Stride) {
        self.skip_libraries(stride == Stride::Into);
        let method = match stride {
            Stride::Over => "Debugger.stepOver",
            Stride::Into => "Debugger.stepInto",
            Stride::Out => "Debugger.stepOut",
        };
        self.inspector.send(method, json!({}));
    }

    /// On only while stepping in, since V8 also hides the exceptions that skipped code throws, such as assertions.
    fn skip_libraries(&mut self, skip: bool) {
        if skip == std::mem::replace(&mut self.skips_libraries, skip) {
            return;
        }
        let mut patterns = Vec::new();
        if skip {
            patterns.extend(["^node:".into(), format!("^{OWN_URL}"), url_pattern(&self.settings.preload())]);
        }
        if skip && self.settings.just_my_code {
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

    pub fn on_pause(&mut self, paused: Paused) {
        for id in self.bind_overdue() {
            self.announce_breakpoint(id);
        }
        let Some(top) = paused.call_frames.first().cloned() else { return self.run_on() };
        let is_thrown = matches!(paused.reason.as_str(), "exception" | "promiseRejection");
        if is_thrown || self.is_dying(&top) {
            let found = if is_thrown { self.judge_thrown(&paused) } else { self.judge_death(&paused) };
            return match found {
                Some((thrown, earlier)) => self.halt("exception", &earlier.unwrap_or(paused), vec![], Some(thrown)),
                None if self.pausing => self.halt("pause", &paused, vec![], None),
                None => self.pass_exception(&paused),
            };
        }
        if let Some((reason, ids)) = self.breakpoints_hit(&paused) {
            self.halt(reason, &paused, ids, None);
        } else if self.is_own_doing(&paused, &top) {
            self.run_on();
        } else if self.pausing {
            self.halt("pause", &paused, vec![], None);
        } else if paused.reason != "step" && self.is_debugger_statement(&top) {
            self.halt("breakpoint", &paused, vec![], None);
        } else if self.step.is_none() {
            self.run_on();
        } else {
            self.go_on_stepping(&paused, &top);
        }
    }

    /// Whether the pause is only a side effect of attaching, or of waking an idle thread.
    fn is_own_doing(&self, paused: &Paused, top: &CallFrame) -> bool {
        if self.is_idle(top) {
            return !self.pausing;
        }
        let is_dispatch = |frame: &CallFrame| DISPATCHERS.iter().any(|name| self.url(&frame.location).ends_with(name));
        let is_start = self.url(&top.location).starts_with(MAIN_URL) && !paused.hit_breakpoints.is_empty();
        is_start || (self.pausing && paused.call_frames.iter().all(is_dispatch))
    }

    fn is_debugger_statement(&mut self, frame: &CallFrame) -> bool {
        self.outline(&frame.location).is_some_and(|(outline, position)| outline.words_at(position)[0] == "debugger")
    }

    /// Takes the step further, unless it has arrived.
    fn go_on_stepping(&mut self, paused: &Paused, top: &CallFrame) {
        let is_climbing = self.step.as_mut().is_some_and(|step| {
            step.climbing &= paused.call_frames.len() + usize::from(step.stride == Stride::Out) > step.depth;
            step.climbing
        });
        if is_climbing {
            self.stride(Stride::Out);
        } else if !self.is_user_code(&top.location) {
            self.cross_library(&paused.call_frames);
        } else if let Some(stride) = self.next_stride(top, paused.call_frames.len()) {
            self.stride(stride);
        } else {
            self.halt("step", paused, vec![], None);
        }
    }

    /// Heads for the next code of the user's, which may be a callback as well as a caller.
    fn cross_library(&mut self, frames: &[CallFrame]) {
        let url = frames.first().map_or("", |top| self.url(&top.location));
        let calls_back = ["node:events", "node:async_hooks"].contains(&url);
        let is_skippable = url.contains("/node_modules/") && !self.skips_libraries;
        let has_caller = frames.iter().any(|frame| self.is_user_code(&frame.location));
        let Some(step) = &mut self.step else { return self.run_on() };
        step.crossings += 1;
        // V8 cannot skip the core of Node, code without a URL or a library inside a bundle, so those are stepped over.
        let is_long = step.crossings > MAX_STRIDES;
        if is_skippable || (calls_back && !is_long) {
            self.stride(Stride::Into);
        } else if has_caller {
            self.skip_libraries(true);
            self.inspector.send(if is_long { "Debugger.stepOut" } else { "Debugger.stepOver" }, json!({}));
        } else {
            self.step = None;
            self.run_on();
        }
    }

    /// How the step goes on from the user's code; `None` if it has arrived.
    fn next_stride(&mut self, top: &CallFrame, depth: usize) -> Option<Stride> {
        let is_added = self.outline(&top.location).is_some_and(|(outline, at)| outline.is_export_getter(at));
        let line = self.line_of(top).filter(|_| !is_added);
        let step = self.step.as_mut()?;
        let onward = if step.stride == Stride::Into { Stride::Into } else { Stride::Over };
        if line.is_none() {
            return Some(onward);
        }
        step.strides += 1;
        let same_call = top.function_location == step.function && (onward == Stride::Over || depth <= step.depth);
        let leaves = step.returning || step.stride == Stride::Out || top.return_value.is_some();
        (same_call && line == step.line && !leaves && step.strides < MAX_STRIDES).then_some(onward)
    }

    /// Whether the pause is in another task than the one that is stepping.
    pub fn is_beside_step(&self, paused: &Paused) -> bool {
        let is_elsewhere =
            |step: &Step| paused.call_frames.iter().all(|frame| frame.function_location != step.function);
        self.step.as_ref().is_some_and(is_elsewhere)
    }

    /// Goes on from an exception that nobody needs to see. Its pause has ended V8's step, but not ours.
    fn pass_exception(&mut self, paused: &Paused) {
        let is_beside = self.is_beside_step(paused);
        let Some(step) = &mut self.step else { return self.run_on() };
        if step.stride == Stride::Into {
            return self.stride(Stride::Into);
        }
        // While the stepping function awaits, V8 remembers it whatever other tasks do.
        if is_beside {
            return self.run_on();
        }
        step.climbing = true;
        let is_deeper = paused.call_frames.len() > step.depth;
        self.stride(if is_deeper { Stride::Out } else { Stride::Over });
    }

    fn halt(&mut self, reason: &str, paused: &Paused, ids: Vec<i64>, thrown: Option<Thrown>) {
        (self.pausing, self.step, self.idle_timer) = (false, None, never());
        let mut body = json!({"reason": reason, "threadId": 1, "allThreadsStopped": true, "hitBreakpointIds": ids});
        if let Some(Thrown { type_name, message, .. }) = &thrown {
            (body["text"], body["description"]) = (Value::from(type_name.as_str()), message.as_str().into());
        } else if paused.call_frames.first().is_some_and(|top| self.is_idle(top)) {
            body["description"] = "The event loop is idle: no JavaScript was running.".into();
        }
        self.stop = Some(Stop::new(paused, thrown));
        self.client.event("stopped", body);
    }

    fn is_idle(&self, frame: &CallFrame) -> bool {
        self.url(&frame.location).strip_prefix(OWN_URL) == Some("idle")
    }
}
