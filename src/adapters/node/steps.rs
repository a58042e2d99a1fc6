//! Turns V8's steps, which go by statement, into steps by line of the user's source.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::encoding::{SEPARATOR, url_pattern};
use super::inspector::Answer;
use super::outline::Spot;
use super::protocol::{CallFrame, Location, Paused};
use super::runtime::{OWN_URL, STOP_GROUP};
use super::scripts::is_library;
use super::stack::Stop;
use super::target::Target;
use super::watch::Watch;
use crate::json::json;

/// A loop written on one line ends the step after this many of V8's.
const MAX_V8_STEPS: u32 = 300;
/// How many of the user's frames are searched for one that catches an exception.
const MAX_CALLERS: usize = 32;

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
    /// V8's present step cannot end on a deeper stack.
    max_depth: Option<usize>,
    v8_steps: u32,
    /// V8's steps through code that is not the user's.
    library_steps: u32,
    pub watch: Option<Watch>,
}

impl Step {
    /// How many of the frames are too deep for it to end in.
    fn callees_in(&self, frames: &[CallFrame]) -> Option<usize> {
        match self.max_depth {
            Some(depth) => frames.len().checked_sub(depth),
            None if self.kind == StepKind::Over => frames.iter().position(|it| it.function_location == self.function),
            None => None,
        }
    }
}

impl Target {
    pub fn leave_stop(&mut self) -> Answer<Stop> {
        let stop = self.stop.take().ok_or("The program is not paused.")?;
        // The stop of a traced expression outlasts those inside it.
        if self.detour_events.get().is_none() {
            self.tell_runtime("forget", json!([]));
            self.release_group(STOP_GROUP);
        }
        Ok(stop)
    }

    pub fn resume(&mut self, kind: Option<StepKind>, arguments: &Value) -> Answer {
        let mut stop = self.leave_stop()?;
        let unwound = stop.unwound.take();
        if let Some(trace) = self.trace.take() {
            self.end_trace(trace);
        }
        let top = stop.frames.first().map(|frame| &frame.call);
        let top = top.filter(|call| call.call_frame_id.is_some() || unwound.is_some());
        self.step = kind.zip(top).map(|(kind, top)| Step {
            kind,
            function: top.function_location.clone(),
            line: self.line_of(top),
            depth: stop.depth,
            began_at_return: top.return_value.is_some(),
            max_depth: None,
            v8_steps: 0,
            library_steps: 0,
            watch: Watch::requested(arguments, &stop),
        });
        if self.step.as_ref().is_none_or(|step| step.watch.is_none()) {
            self.forget_call();
        }
        let paused =
            Paused { call_frames: stop.real_frames(), async_stack_trace: stop.scheduler.clone(), ..Paused::default() };
        match (unwound, kind.zip(top)) {
            (Some(unwound), _) => self.go_on_from_handler(unwound),
            (None, Some((_, top))) if !self.is_user_code(&top.location) => self.cross_library(&paused),
            (None, Some((kind, _))) => self.v8_step(kind, &paused),
            (None, None) => self.run_on(),
        }
        Ok(json!({"allThreadsContinued": true}))
    }

    pub fn run_on(&mut self) {
        if self.step.is_none() {
            self.lift_anchor();
            self.set_net(vec![]);
        }
        self.skip_libraries(false);
        self.let_run("Debugger.resume");
    }

    fn v8_step(&mut self, kind: StepKind, paused: &Paused) {
        self.skip_libraries(kind == StepKind::Into);
        self.send_step(kind, paused);
    }

    fn send_step(&mut self, kind: StepKind, paused: &Paused) {
        let frames = &paused.call_frames;
        let is_async = frames.first().and_then(|top| self.spot(top)).is_some_and(|spot| spot.is_async());
        let mut net = Vec::new();
        for caller in self.callers_to_catch(kind, paused) {
            net.extend(self.landings(&caller));
        }
        self.set_net(net);
        let mut watch = self.step.as_mut().and_then(|step| step.watch.take());
        if let Some(watch) = &mut watch {
            self.prepare_watch(watch, frames);
        }
        if let Some(step) = &mut self.step {
            step.watch = watch;
            // After an `await`, depths say nothing.
            let has_limit = kind != StepKind::Into && !is_async;
            step.max_depth = has_limit.then(|| frames.len().saturating_sub(usize::from(kind == StepKind::Out)));
        }
        let method = match kind {
            StepKind::Over => "Debugger.stepOver",
            StepKind::Into => "Debugger.stepInto",
            StepKind::Out => "Debugger.stepOut",
        };
        self.let_run(method);
    }

    /// The user's frames in which the step may end though V8 would not stop there.
    fn callers_to_catch(&mut self, kind: StepKind, paused: &Paused) -> Vec<CallFrame> {
        let Some((top, callers)) = paused.call_frames.split_first() else { return vec![] };
        let Some(spot) = self.spot(top) else { return vec![] };
        let mut may_return = kind == StepKind::Out || top.return_value.is_some() || spot.may_end_unseen();
        let mut callers = callers.to_vec();
        if spot.is_async() {
            // Its caller runs on as soon as it awaits, unless that awaits it in turn.
            let awaiting = paused.async_traces().take(1).filter(|trace| trace.description == "await");
            callers.extend(awaiting.flat_map(|trace| trace.frames()));
            callers.retain(|frame| self.is_user_code(&frame.location));
            // The first frame of the async stack may be the function's own `await`.
            let caller = callers.into_iter().find(|frame| frame.function_name != top.function_name);
            let is_awaiting = caller.as_ref().and_then(|caller| self.spot(caller)).is_some_and(|it| it.passes_on());
            return caller.filter(|_| may_return && is_awaiting && top.return_value.is_none()).into_iter().collect();
        }
        // The end of a `finally` throws again what it has held back, past any `catch` inside it.
        let lets_through = |spot: &Spot| !spot.catches() || spot.is_in_finally();
        let (mut found, mut may_throw) = (Vec::new(), lets_through(&spot) && !spot.is_generator());
        callers.retain(|frame| self.is_user_code(&frame.location));
        for caller in callers.into_iter().take(MAX_CALLERS) {
            let Some(spot) = self.spot(&caller).filter(|_| may_return || may_throw) else { break };
            if may_return || (may_throw && spot.guard().is_some()) {
                found.push(caller);
            }
            may_return &= spot.may_end_unseen();
            may_throw = (may_throw || may_return) && lets_through(&spot) && !spot.is_async();
        }
        found
    }

    /// On only while stepping in, since V8 also hides the exceptions that skipped code throws, such as assertions.
    pub fn skip_libraries(&mut self, skip: bool) {
        if skip == std::mem::replace(&mut self.skips_libraries, skip) {
            return;
        }
        let mut patterns = Vec::new();
        if skip {
            patterns.extend(["^node:".into(), format!("^{OWN_URL}"), url_pattern(&self.settings.bridge())]);
        }
        if skip && self.settings.options.just_my_code {
            let except = |path: &Path| format!("(?!{})", url_pattern(path));
            let exceptions: String = self.breakpoints.files().filter(|path| is_library(path)).map(except).collect();
            patterns.push(format!("^{exceptions}.*{SEPARATOR}node_modules{SEPARATOR}"));
        }
        self.tell_runtime("skip", json!([patterns]));
        self.inspector.send("Debugger.setBlackboxPatterns", json!({"patterns": patterns}));
    }

    pub fn line_of(&self, frame: &CallFrame) -> Option<(PathBuf, u32)> {
        self.origin(&frame.location).map(|(path, position)| (path.to_owned(), position.line))
    }

    /// Takes the step further, unless it has arrived.
    pub fn go_on_stepping(&mut self, paused: &Paused, top: &CallFrame) {
        let frames = &paused.call_frames;
        let excess = self.step.as_ref().and_then(|step| step.callees_in(frames)).unwrap_or(0);
        if excess > 0 && !paused.hit_breakpoints.is_empty() {
            // A callee has run into the net, or a rule that has not stopped it, which has ended V8's step.
            let mut net = self.net.places();
            net.extend(frames.get(excess).map(|frame| self.landings(frame)).unwrap_or_default());
            self.set_net(net);
            self.run_on();
        } else if !self.is_user_code(&top.location) {
            self.cross_library(paused);
        } else if let Some(kind) = self.next_v8_step(top, frames.len()) {
            self.v8_step(kind, paused);
        } else {
            self.report_stop("step", paused, vec![], None);
        }
    }

    /// Heads for the next code of the user's, which may be a callback as well as a caller.
    fn cross_library(&mut self, paused: &Paused) {
        let frames = &paused.call_frames;
        let url = frames.first().map_or("", |top| self.url(&top.location));
        let is_bundled =
            frames.first().and_then(|top| self.scripts.get(&top.location.script_id)?.map.as_ref()).is_some();
        let is_stepping_in = self.step.as_ref().is_some_and(|step| step.kind == StepKind::Into);
        let calls_back = ["node:events", "node:async_hooks"].contains(&url) || (is_bundled && is_stepping_in);
        let is_skippable = frames.first().is_some_and(|top| self.is_in_package(&top.location)) && !self.skips_libraries;
        let has_caller = frames.iter().any(|frame| self.is_user_code(&frame.location));
        let Some(step) = &mut self.step else { return self.run_on() };
        step.library_steps += 1;
        // V8 cannot skip the core of Node, code without a URL or a library inside a bundle, so we step through those.
        let is_long = step.library_steps > MAX_V8_STEPS;
        if is_skippable || (calls_back && !is_long) {
            self.v8_step(StepKind::Into, paused);
        } else if has_caller {
            self.skip_libraries(true);
            self.send_step(if is_long { StepKind::Out } else { StepKind::Over }, paused);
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

    /// Goes on from an exception that nobody needs to see. Unlike any other pause, it leaves V8's step as it was.
    pub fn pass_exception(&mut self) {
        if self.step.is_none() {
            return self.run_on();
        }
        self.let_run("Debugger.resume");
    }
}
