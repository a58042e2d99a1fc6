//! What is known of one followed call: where it is, what has been thrown at it, and how it ends.

use std::ops::Range;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::cancelled::Cancellable;
use super::lost;
use crate::adapters::node::protocol::{CallFrame, Location, Paused, Position, RemoteObject};
use crate::adapters::node::target::Target;
use crate::json::json;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    #[default]
    Running,
    Suspended,
    /// It has given its result, and its frame may yet pass the place where it returns.
    Closing,
}

/// How a call will end, unless a `finally` decides otherwise.
#[derive(Clone)]
pub enum Outcome {
    /// `None` if the value is not known.
    Returns(Option<RemoteObject>),
    Raises(Option<Value>),
}

/// A call whose result is needed, since the statement around it could not be rehearsed.
#[derive(Clone)]
pub struct ResultCall {
    pub location: Location,
    /// The variable that gets the result; `None` if it is returned.
    pub variable: Option<String>,
}

#[derive(Default)]
pub struct Level {
    /// 0 for the outermost call.
    pub index: usize,
    /// Its frame as last seen, whose ids are stale once the program has run.
    pub frame: CallFrame,
    /// How many frames the stack has up to its own.
    pub depth: usize,
    /// Where it was first seen, and where it was last said to be.
    pub first: Location,
    pub shown: Location,
    line: Option<(PathBuf, u32)>,
    /// The places that it has passed on that line. To pass one again is to start the line again.
    pub passed: Vec<Position>,
    pub steps: u32,
    pub follows_callees: bool,
    /// The core is not told of it.
    pub is_quiet: bool,
    /// It is its caller's `result_call`.
    pub is_result: bool,
    pub is_resumable: bool,
    pub phase: Phase,
    /// The event for its end, as `js/calls.cjs` has seen it.
    pub end: Option<Value>,
    pub outcome: Option<Outcome>,
    /// Each `finally` that it is in, outermost first, with the outcome that it had on entering.
    finally_blocks: Vec<(Position, Option<Outcome>)>,
    /// The `return` that it has last begun, of those whose value V8 does not show.
    pub returning: Option<Range<Position>>,
    pub result_call: Option<ResultCall>,
    /// The last exception in or under its frame, and whether that is thought to have reached it.
    pub exception: Option<Value>,
    pub is_throwing: bool,
    /// The exceptions on their way to it that a callee's `finally` may yet cancel, oldest first.
    pub cancellable: Vec<Cancellable>,
    /// Where variables were last kept, up to the end of that statement.
    pub kept: Option<Range<Position>>,
    /// It has run code on its way out, after which no pause will show its frame.
    pub has_unseen_changes: bool,
    /// The variables that its callers' statements assign to, which may come before the next pause.
    pub assigned_by_caller: Vec<String>,
    /// They may also write to an object by then.
    pub caller_sets_member: bool,
}

impl Level {
    pub fn is_raising(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Raises(_)))
    }

    pub fn is_at_result_call(&self) -> bool {
        self.result_call.as_ref().is_some_and(|call| call.location == self.frame.location)
    }

    /// Goes back to the outcome for which the first `blocks` of its `finally` blocks run.
    pub fn cancel_outcome(&mut self, blocks: usize) {
        self.outcome = self.finally_blocks.iter().take(blocks).next_back().and_then(|(_, outcome)| outcome.clone());
    }

    fn enter_finally_blocks(&mut self, starts: &[Position]) {
        self.finally_blocks.retain(|(start, _)| starts.contains(start));
        for start in starts.iter().skip(self.finally_blocks.len()) {
            self.finally_blocks.push((*start, self.outcome.clone()));
        }
    }

    /// The index of its frame in the stack, if it is there.
    pub fn place_in(&self, paused: &Paused) -> Option<usize> {
        let own = paused.call_frames.len().checked_sub(self.depth)?;
        let frame = paused.call_frames.get(own).filter(|it| it.function_location == self.frame.function_location)?;
        let is_returning = own == 0 && frame.return_value.is_some();
        // Once it has gone, its caller may call the function again.
        let is_new_call = !self.is_resumable
            && self.outcome.is_some()
            && own == 0
            && !paused.is_thrown()
            && !is_returning
            && frame.location.position <= self.first.position;
        match self.phase {
            Phase::Running if !is_new_call => Some(own),
            Phase::Closing if is_returning && self.outcome.is_none() => Some(own),
            _ => None,
        }
    }
}

/// The answer of `poll` in `js/calls.cjs`.
#[derive(Deserialize)]
struct News {
    phase: Phase,
    depth: usize,
    events: Vec<Value>,
}

impl Target {
    /// Starts to follow the call of the top frame.
    pub(super) fn begin_level(&mut self, frames: &[CallFrame], index: usize) -> Option<Level> {
        let top = frames.first()?;
        let spot = self.spot(top)?;
        let is_resumable = spot.is_async() || spot.is_generator();
        let call = json!([index, spot.is_async(), spot.is_generator(), frames.len()]);
        if is_resumable && self.ask_runtime("calls.follow", call).ok()? != true {
            return None;
        }
        let (mut assigned_by_caller, mut caller_sets_member) = (vec![], false);
        for frame in &frames[1..] {
            let Some(caller) = self.spot(frame) else { continue };
            assigned_by_caller.extend(caller.assigned_names().into_iter().map(str::to_owned));
            caller_sets_member |= caller.may_set_member();
            if !caller.may_be_last_unseen() {
                break;
            }
        }
        Some(Level {
            assigned_by_caller,
            caller_sets_member,
            index,
            frame: top.clone(),
            depth: frames.len(),
            first: top.location.clone(),
            shown: top.location.clone(),
            line: self.line_of(top),
            passed: vec![top.location.position],
            is_resumable,
            ..Level::default()
        })
    }

    pub(super) fn is_resumable(&mut self, frame: &CallFrame) -> bool {
        self.spot(frame).is_some_and(|spot| spot.is_async() || spot.is_generator())
    }

    pub(super) fn take_news(&mut self, level: &mut Level, budget: u64) {
        if !level.is_resumable || level.end.is_some() {
            return;
        }
        let answer = self.ask_runtime("calls.poll", json!([level.index, budget])).unwrap_or_default();
        let Ok(news) = News::deserialize(answer) else {
            level.phase = Phase::Suspended;
            level.end = Some(lost("The program no longer tells when the call runs."));
            return;
        };
        (level.phase, level.depth) = (news.phase, news.depth);
        for mut event in news.events {
            match event["kind"].as_str() {
                Some("yielded") => self.tell_trace(event),
                Some("thrown") => self.note_thrown(level, event.get_mut("exception").map(Value::take)),
                _ => level.end = Some(event),
            }
        }
    }

    /// Takes in a pause in the call's own frame, and tells whether it is a stop.
    pub(super) fn arrive(&mut self, level: &mut Level, top: &CallFrame) -> bool {
        level.cancellable.clear();
        self.settle_exception(level, top);
        level.frame = top.clone();
        level.enter_finally_blocks(&self.spot(top).map(|spot| spot.finally_blocks()).unwrap_or_default());
        if top.return_value.is_some() {
            // V8 has no other place in `return x` if it has `x` at hand.
            if self.spot(top).is_some_and(|spot| spot.is_bare_return()) && self.line_of(top) != level.line {
                level.shown = top.location.clone();
            }
            return true;
        }
        let Some(line) = self.line_of(top) else { return false };
        let starts_line = level.line.as_ref() != Some(&line) || level.passed.contains(&top.location.position);
        if starts_line {
            level.line = Some(line);
            level.shown = top.location.clone();
            level.passed.clear();
        }
        level.passed.push(top.location.position);
        starts_line
    }

    /// Whether the exception of a pause will come to the frame at `own`, as far as the code above that shows.
    pub fn exception_reaches(&mut self, paused: &Paused, own: usize) -> bool {
        for (at, frame) in paused.call_frames[..=own].iter().enumerate() {
            let Some(spot) = self.spot(frame) else { continue };
            // V8 pauses for a call of `reject` as it does for a `throw` that will end as a rejection.
            let only_rejects = at == 0 && paused.reason != "exception" && spot.word().to_lowercase().contains("reject");
            if only_rejects || (at > 0 && spot.makes_promise()) || (at < own && (spot.catches() || spot.is_async())) {
                return false;
            }
        }
        true
    }

    pub(super) fn note_thrown(&mut self, level: &mut Level, exception: Option<Value>) {
        (level.exception, level.is_throwing) = (exception, true);
        if let Some(variable) = level.result_call.take().and_then(|call| call.variable) {
            self.tell_runtime("keepUnchanged", json!([level.index, variable]));
        }
        let Some(spot) = self.spot(&level.frame) else { return };
        match spot.finally_blocks_around_catch() {
            Some(blocks) => level.cancel_outcome(blocks),
            None => self.set_outcome(level, Outcome::Raises(level.exception.clone())),
        }
    }

    pub(super) fn set_outcome(&mut self, level: &mut Level, outcome: Outcome) {
        // No frame may be left to catch, as when a promise has called the function.
        if level.outcome.replace(outcome).is_none() && level.index == 0 && !level.is_resumable {
            self.tell_runtime("calls.pauseSoon", json!([]));
        }
    }

    /// Where the call has arrived shows whether an exception has really reached it.
    fn settle_exception(&mut self, level: &mut Level, top: &CallFrame) {
        if level.exception.is_none() {
            return;
        }
        let guard = self.spot(&level.frame).and_then(|spot| spot.guard());
        let Some(script) = self.scripts.get(&top.location.script_id) else { return };
        let (from, to) = (script.to_text(level.frame.location.position), script.to_text(top.location.position));
        let is_caught = guard.as_ref().and_then(|guard| guard.catch.as_ref()).is_some_and(|catch| catch.contains(&to));
        let has_gone_on = guard.is_none_or(|guard| guard.block.contains(&to) && to > from);
        if level.is_throwing && has_gone_on {
            level.is_throwing = false;
            if level.is_raising() {
                level.cancel_outcome(usize::MAX);
            }
        }
        level.is_throwing |= is_caught;
        self.tell_thrown(level);
        // A `finally` may be running for an exception that was thought to be caught.
        if !self.spot(top).is_some_and(|spot| spot.is_in_finally()) {
            level.exception = None;
        }
    }

    pub(super) fn tell_thrown(&mut self, level: &mut Level) {
        if std::mem::take(&mut level.is_throwing)
            && !level.is_quiet
            && let Some(exception) = &level.exception
        {
            self.tell_trace(json!({"kind": "thrown", "exception": exception}));
        }
    }

    /// The event for a call that has ended.
    pub(super) fn end_of(&mut self, level: &mut Level, budget: u64) -> Value {
        if let Some(end) = level.end.take().filter(|end| end["kind"] != "raised" || end["exception"].is_object()) {
            return end;
        }
        if let Some(Outcome::Returns(value)) = &level.outcome
            && !level.is_resumable
        {
            let context = self.share_runtime(&level.first.script_id).unwrap_or(1);
            let arguments = [json!({"value": budget})].into_iter().chain(value.iter().map(RemoteObject::argument));
            return match self.apply_runtime(context, "outcome", arguments.collect()) {
                Ok(value) => json!({"kind": "returned", "value": value}),
                Err(cause) => lost(&format!("What the call returned cannot be read: {cause}")),
            };
        }
        // Without an outcome, only an exception that was thought to be caught can have ended it.
        let exception = match level.outcome.take() {
            Some(Outcome::Raises(exception)) => exception,
            _ => level.exception.clone(),
        };
        level.outcome = Some(Outcome::Raises(exception.clone()));
        match exception {
            Some(exception) => json!({"kind": "raised", "exception": exception}),
            None => lost("The call has ended, and V8 did not show how. Its stack may have overflowed."),
        }
    }
}
