//! Follows one call to its end: "Tracing a call" in docs/protocol.md.
//!
//! V8's steps move the call on while its frame is the top one, and a net brings it back from any other pause. A plain
//! call is known by its depth on the stack. For one that can be suspended, `js/calls.cjs` tells when it runs and how
//! it ends.

mod cancelled;
mod level;
mod rehearsal;
mod shortcuts;

use serde_json::Value;

use self::cancelled::Cancellable;
use self::level::{Level, Outcome, Phase};
use self::shortcuts::Shortcuts;
use super::inspector::Answer;
use super::protocol::{CallFrame, Location, Paused};
use super::stack::Stop;
use super::steps::StepKind;
use super::target::Target;
use crate::json::json;

/// The group of the remote objects that last until the trace ends.
const TRACE_GROUP: &str = "trace";
/// A callee that is followed only for its result is given up after this many of V8's steps.
const MAX_QUIET_STEPS: u32 = 1000;

pub struct Trace {
    /// Outermost first.
    levels: Vec<Level>,
    /// The nodes of content for each value in an event.
    budget: u64,
    paused: Paused,
    /// The innermost call has taken in that pause, and may have reported it.
    is_taken: bool,
    /// V8 was last told to step in, so a new frame is a callee to follow.
    is_entering: bool,
    shortcuts: Shortcuts,
}

/// What a pause leads to.
enum Next {
    /// Report a stop of the innermost call, with these frames.
    Stop(Vec<CallFrame>),
    /// The program runs again.
    Wait,
    /// The innermost call has ended with this event, and the same pause is now its caller's.
    Leave(Value),
}

impl Target {
    /// Answers a `next` or `stepIn` that has `mcpTrace`.
    pub fn step_traced(&mut self, kind: StepKind, budget: u64) -> Answer {
        let stop = self.leave_stop()?;
        let mut trace = self.trace.take().unwrap_or_else(|| {
            let paused = Paused { call_frames: stop.real_frames(), ..Paused::default() };
            self.skip_libraries(false);
            self.hear_all_exceptions(true);
            let levels = self.begin_level(&paused.call_frames, 0).into_iter().collect();
            Trace { levels, budget, paused, is_taken: true, is_entering: false, shortcuts: Shortcuts::default() }
        });
        (trace.budget, trace.shortcuts.passes) = (budget, 0);
        match trace.levels.last_mut() {
            Some(level) => level.follows_callees = kind == StepKind::Into,
            None => self.tell_trace(lost("The call began before the debugger could watch it.")),
        }
        self.go_on_tracing(trace);
        Ok(json!({"allThreadsContinued": true}))
    }

    pub fn on_traced_pause(&mut self, trace: Trace, paused: Paused) {
        let mut trace = Trace { paused, is_taken: false, ..trace };
        self.close_shortcuts(&mut trace);
        self.go_on_tracing(trace);
    }

    pub fn end_trace(&mut self, mut trace: Trace) {
        self.give_up_shortcuts(&mut trace.shortcuts);
        self.hear_all_exceptions(false);
        self.tell_runtime("calls.drop", json!([0]));
        self.release_group(TRACE_GROUP);
    }

    pub fn lose_trace(&mut self, reason: &str) {
        if let Some(trace) = self.trace.take() {
            self.tell_trace(lost(reason));
            self.end_trace(trace);
        }
    }

    /// How many calls the core knows to be followed, one inside the other. A trace that has yet to begin has one.
    pub fn followed_calls(&self) -> usize {
        self.trace.as_ref().map_or(1, |trace| trace.levels.iter().filter(|level| !level.is_quiet).count())
    }

    pub fn tell_trace(&self, event: Value) {
        self.detour_events.update(|count| Some(count? + 1));
        self.client.event("mcpTrace", event);
    }

    fn go_on_tracing(&mut self, mut trace: Trace) {
        while let Some(mut level) = trace.levels.pop() {
            let index = trace.levels.len();
            match self.follow(&mut trace, &mut level) {
                Next::Leave(end) => self.leave_level(&mut trace, level, end),
                next => {
                    trace.levels.insert(index, level);
                    if let (Next::Stop(call_frames), Some(innermost)) = (next, trace.levels.last_mut()) {
                        self.report_traced_stop(call_frames, innermost);
                    }
                    self.trace = Some(trace);
                    return;
                }
            }
        }
        self.end_trace(trace);
        self.run_on();
    }

    fn report_traced_stop(&mut self, call_frames: Vec<CallFrame>, level: &Level) {
        let paused = Paused { call_frames, ..Paused::default() };
        match self.detour_events.get() {
            Some(_) => self.stop = Some(Stop::new(&paused, None)),
            None => self.report_stop("step", &paused, vec![], None),
        }
        if let Some(stop) = &mut self.stop {
            stop.traced = Some((level.index, level.shown.clone()));
        }
    }

    /// `level` is the innermost call, which is not among the trace's levels meanwhile.
    fn follow(&mut self, trace: &mut Trace, level: &mut Level) -> Next {
        self.take_news(level, trace.budget);
        match level.place_in(&trace.paused) {
            Some(0) if !trace.paused.is_thrown() => self.follow_on_top(trace, level),
            Some(own) if trace.paused.is_thrown() => self.follow_exception(trace, level, own),
            Some(own) => self.follow_from_below(trace, level, own),
            None if level.is_resumable && level.end.is_none() => {
                // If it is running, it is just being resumed.
                let net = if level.phase == Phase::Running { self.landings(&level.frame) } else { vec![] };
                self.run_into(trace, net)
            }
            None if std::mem::take(&mut level.has_unseen_changes) => {
                Next::Stop(vec![CallFrame { call_frame_id: None, scope_chain: vec![], ..level.frame.clone() }])
            }
            None => {
                // V8 does not pause for a stack overflow.
                if level.outcome.is_none() && trace.paused.call_frames.first().is_some_and(|top| self.is_dying(top)) {
                    level.exception = self.read_fatal_exception(&trace.paused);
                }
                Next::Leave(self.end_of(level, trace.budget))
            }
        }
    }

    fn follow_on_top(&mut self, trace: &mut Trace, level: &mut Level) -> Next {
        let top = trace.paused.call_frames[0].clone();
        let is_new = !std::mem::replace(&mut trace.is_taken, true);
        if is_new && self.arrive_by_any_way(&trace.shortcuts, level, &top) && !level.is_quiet {
            return Next::Stop(trace.paused.call_frames.clone());
        }
        if let Some(value) = &top.return_value {
            level.has_unseen_changes = false;
            level.outcome = Some(Outcome::Returns(Some(self.save_object(value, TRACE_GROUP))));
            if level.is_resumable && level.end.is_none() {
                return self.run_into(trace, vec![]);
            }
            return Next::Leave(self.end_of(level, trace.budget));
        }
        level.steps += 1;
        if level.is_quiet && level.steps > MAX_QUIET_STEPS {
            level.outcome = Some(Outcome::Returns(None));
            return Next::Leave(self.end_of(level, trace.budget));
        }
        self.rehearse(level, &top, trace.budget);
        // The `finally` that it is in will throw again, which V8 does not pause for.
        if level.is_raising() {
            self.keep_callers(&mut trace.levels, &trace.paused.call_frames);
        }
        if self.take_shortcuts(trace, level) { Next::Wait } else { self.step_on(trace, level) }
    }

    fn follow_exception(&mut self, trace: &mut Trace, level: &mut Level, own: usize) -> Next {
        if !std::mem::replace(&mut trace.is_taken, true) {
            let exception = self.read_exception(&trace.paused);
            // Unlike any other pause, that of an exception leaves V8's step as it was.
            if !self.exception_reaches(&trace.paused, own) {
                level.exception = level.exception.take().filter(|_| level.is_throwing).or(exception);
                self.let_run("Debugger.resume");
                return Next::Wait;
            }
            level.frame = trace.paused.call_frames[own].clone();
            self.note_cancellable(level, &trace.paused.call_frames, own);
            self.note_thrown(level, exception);
            level.has_unseen_changes = false;
            if level.is_raising() {
                let frames = &trace.paused.call_frames;
                self.keep_callers(&mut trace.levels, frames);
                // A callee's `finally` has yet to run.
                if frames[..own].iter().any(|frame| self.spot(frame).is_some_and(|spot| spot.guard().is_some())) {
                    self.keep_callers(std::slice::from_mut(level), frames);
                }
            }
            // The frame is shown once more: now, or else when that `finally` has run.
            let is_leaving = self.spot(&level.frame).is_some_and(|spot| spot.guard().is_none());
            if is_leaving && !level.is_quiet && !level.has_unseen_changes {
                return Next::Stop(trace.paused.call_frames[own..].to_vec());
            }
        }
        let net = self.net_for(trace, level, own);
        self.run_into(trace, net)
    }

    /// The call's frame is at `own`, under others.
    fn follow_from_below(&mut self, trace: &mut Trace, level: &mut Level, own: usize) -> Next {
        let frames = trace.paused.call_frames.clone();
        level.frame = frames[own].clone();
        self.see_to_cancelling(level, &frames);
        let has_just_left = std::mem::replace(&mut trace.is_taken, true);
        if has_just_left && own == 1 && frames[0].return_value.is_some() && !self.is_resumable(&frames[0]) {
            // Native code such as `map` may call the function again, which only a step can catch.
            return self.step_on(trace, level);
        }
        let mut net = self.net_for(trace, level, own);
        if trace.is_entering
            && !has_just_left
            && let Some(is_quiet) = self.how_to_follow(level, &frames[own - 1])
        {
            if own > 1 {
                // An async function calls the hooks of its new promise before its own first line.
                net.extend(self.landings(&frames[own - 1]));
                self.run_into(trace, net);
                trace.is_entering = true;
                return Next::Wait;
            }
            if let Some(mut callee) = self.begin_level(&frames, level.index + 1) {
                callee.is_quiet = is_quiet;
                callee.is_result = self.gives_result(level, &frames[0]);
                if !is_quiet {
                    self.tell_trace(json!({"kind": "entered"}));
                    trace.levels.push(callee);
                    return Next::Stop(frames);
                }
                if callee.is_result && frames[0].return_value.is_none() {
                    self.rehearse(&mut callee, &frames[0], trace.budget);
                    let next = self.step_on(trace, &callee);
                    trace.levels.push(callee);
                    return next;
                }
            }
        }
        self.run_into(trace, net)
    }

    /// Whether a callee is to be followed quietly, for its result alone; `None` if it is not followed.
    fn how_to_follow(&mut self, level: &Level, callee: &CallFrame) -> Option<bool> {
        let (caller, spot) = self.spot(&level.frame).zip(self.spot(callee))?;
        // Any other would run side by side with its caller.
        let is_awaited = caller.is_async() && caller.passes_on();
        if spot.is_generator() || (spot.is_async() && !is_awaited) {
            return None;
        }
        let is_added = self.outline(&callee.location).is_some_and(|(outline, at)| outline.is_export_getter(at));
        if level.follows_callees && self.is_user_code(&callee.location) && !is_added {
            return Some(false);
        }
        level.is_at_result_call().then_some(true)
    }

    fn leave_level(&mut self, trace: &mut Trace, mut level: Level, end: Value) {
        if !level.is_quiet {
            self.tell_thrown(&mut level);
            let is_lost = end["kind"] == "lost";
            self.tell_trace(end);
            if is_lost {
                return trace.levels.clear();
            }
        }
        self.tell_runtime("calls.drop", json!([level.index]));
        // A frame that is still on the stack is no new callee.
        let frames = &trace.paused.call_frames;
        trace.is_taken &= frames.len() == level.depth && frames[0].function_location == level.frame.function_location;
        let Some(caller) = trace.levels.last_mut() else { return };
        match level.outcome {
            // An `await` tells of the rejection itself.
            _ if level.is_resumable => {}
            Some(Outcome::Raises(exception)) if self.spot(&caller.frame).is_some_and(|spot| !spot.makes_promise()) => {
                self.note_thrown(caller, exception);
            }
            Some(Outcome::Returns(value)) if level.is_result => self.take_result(caller, value),
            _ => {}
        }
    }

    fn step_on(&mut self, trace: &mut Trace, level: &Level) -> Next {
        let net = self.net_for_ends(trace, level);
        self.set_net(net);
        trace.is_entering = level.follows_callees || level.result_call.is_some();
        self.let_run(if trace.is_entering { "Debugger.stepInto" } else { "Debugger.stepOver" });
        Next::Wait
    }

    fn run_into(&mut self, trace: &mut Trace, net: Vec<Location>) -> Next {
        trace.is_entering = false;
        self.set_net(net);
        self.let_run("Debugger.resume");
        Next::Wait
    }

    /// What catches the call when its frame runs again, or has gone.
    fn net_for(&mut self, trace: &Trace, level: &Level, own: usize) -> Vec<Location> {
        let mut net = self.landings(&trace.paused.call_frames[own]);
        if level.outcome.is_some() {
            net.push(level.first.clone());
        }
        net.extend(level.cancellable.iter().flat_map(Cancellable::places));
        net.extend(self.net_for_ends(trace, level));
        net
    }

    /// What catches the callers of each followed call that is on its way out.
    fn net_for_ends(&mut self, trace: &Trace, innermost: &Level) -> Vec<Location> {
        let mut net = Vec::new();
        for level in trace.levels.iter().chain([innermost]).filter(|level| !level.is_resumable) {
            if let Some(outcome) = &level.outcome {
                net.extend(self.net_for_end(&trace.paused.call_frames, level.depth, outcome));
            }
        }
        net
    }

    /// What catches the callers of the frame at `depth`, if that ends so.
    fn net_for_end(&mut self, frames: &[CallFrame], depth: usize, outcome: &Outcome) -> Vec<Location> {
        let mut net = Vec::new();
        for caller in frames.get((frames.len() + 1).saturating_sub(depth)..).unwrap_or_default() {
            let Some(spot) = self.spot(caller) else { continue };
            let (is_reached, is_last) = match outcome {
                Outcome::Returns(_) => (true, !spot.may_end_unseen()),
                Outcome::Raises(_) => (spot.guard().is_some(), spot.catches() || spot.is_async()),
            };
            if is_reached {
                net.extend(self.landings(caller));
            }
            if is_last {
                break;
            }
        }
        net
    }
}

fn lost(reason: &str) -> Value {
    json!({"kind": "lost", "reason": reason})
}
