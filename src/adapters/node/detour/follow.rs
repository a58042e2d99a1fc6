//! Finds the wanted call among those of an expression, and steps through it in place of the core.

use super::Witness;
use crate::adapters::node::breakpoints::Place;
use crate::adapters::node::outline::{Callee, for_eval, outermost_callee, without_await};
use crate::adapters::node::protocol::{CallFrame, Paused};
use crate::adapters::node::stack::Stop;
use crate::adapters::node::steps::StepKind;
use crate::adapters::node::target::Target;
use crate::dap::extension::{FollowedCall, RETURNING};
use crate::json::json;

/// Shortcuts may add a thousand lines before the next look, and all must fit in what the core holds.
const MAX_EVENTS: usize = 4000;
const TOO_LONG: &str = "An expression's trace has room for only a few thousand lines. Trace a command instead.";
const TIMED_OUT: &str = "Time ran out. Raise `waitMs`.";

pub struct Follower {
    /// Its `call` counts down.
    asked: FollowedCall,
    /// The call to follow, where no function is named.
    callee: Option<Callee>,
}

impl Follower {
    pub fn new(asked: FollowedCall, expression: &str) -> Self {
        let callee = outermost_callee(&for_eval(&without_await(expression))).filter(|_| asked.function.is_none());
        Self { asked, callee }
    }

    /// Whether the call that begins at this pause is one of those to count.
    fn is_meant(&self, target: &Target, paused: &Paused) -> bool {
        let depth = target.depth_of_expression(paused).unwrap_or(0);
        let Some((top, callers)) = paused.call_frames[..depth].split_first() else { return false };
        let path = target.origin(&top.location).map(|(path, _)| path);
        if self.asked.file.as_ref().is_some_and(|file| !path.is_some_and(|path| path.ends_with(file))) {
            return false;
        }
        let Some(callee) = &self.callee else { return true };
        // The expression's text is a script without a URL.
        let is_text = |frame: &&CallFrame| target.url(&frame.location).is_empty();
        callers.iter().all(|frame| !target.is_user_code(&frame.location))
            && callers.iter().find(is_text).is_some_and(|frame| callee.places.contains(&frame.location.position))
    }

    /// Tells each line at which the trace stops, and takes the next step, until the program runs.
    fn go_on(&self, target: &mut Target) {
        while target.stop.is_some() {
            if target.detour_events.get() > Some(MAX_EVENTS) {
                target.stop = None;
                target.lose_trace(TOO_LONG);
                return target.run_on();
            }
            let budget = self.asked.following.budget;
            let mut locals = target.top_locals(budget);
            locals.retain(|local| local["name"] != RETURNING);
            let frame = target.stack_trace(&json!({"levels": 1})).unwrap_or_default()["stackFrames"][0].take();
            target.tell_trace(json!({"kind": "line", "frame": frame, "locals": locals}));
            let wants_callees = target.followed_calls() <= self.asked.following.levels;
            target.step_traced(if wants_callees { StepKind::Into } else { StepKind::Over }, budget).ok();
        }
    }
}

impl Witness for Follower {
    fn begin(&mut self, target: &mut Target) {
        let name = self.asked.function.as_ref().or(self.callee.as_ref().map(|callee| &callee.name));
        let is_bound = name.is_some_and(|name| target.add_own_breakpoint(Place::Function(name.clone())));
        // The expression may know the function under another name.
        if !is_bound && self.asked.function.is_none() {
            target.add_own_breakpoint(Place::EveryFunction);
        }
    }

    fn on_pause(&mut self, target: &mut Target, paused: Paused) {
        if let Some(trace) = target.trace.take() {
            target.on_traced_pause(trace, paused);
            return self.go_on(target);
        }
        if paused.is_thrown() || target.breakpoints_hit(&paused).is_none() || !self.is_meant(target, &paused) {
            return target.run_on();
        }
        if self.asked.call > 1 {
            self.asked.call -= 1;
            return target.run_on();
        }
        target.set_breakpoints_aside();
        target.tell_trace(json!({"kind": "entered"}));
        target.stop = Some(Stop::new(&paused, None));
        self.go_on(target);
    }

    fn end(&mut self, target: &mut Target, is_cut: bool) {
        if is_cut {
            target.lose_trace(TIMED_OUT);
        } else if let Some(trace) = target.trace.take() {
            target.end_trace(trace);
        }
        target.set_breakpoints_aside();
        target.set_net(vec![]);
    }
}
