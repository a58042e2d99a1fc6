//! Finds out beforehand what V8 will not show afterwards: the value of a `return` that goes through a `finally` or out
//! of a `for…of`, and what the last statement of a block does to the block's variables.
//!
//! The code is evaluated just before the program runs it, in a mode in which V8 refuses any side effect. Where V8
//! refuses, the value is said to be unknown.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use super::TRACE_GROUP;
use super::level::{Level, Outcome, ResultCall};
use crate::adapters::node::inspector::outcome;
use crate::adapters::node::outline::Spot;
use crate::adapters::node::protocol::{CallFrame, Location, Position, RemoteObject, Scope};
use crate::adapters::node::runtime::STOP_GROUP;
use crate::adapters::node::target::Target;
use crate::json::json;

/// Code that takes longer is ended, and is not rehearsed again.
const REHEARSAL_LIMIT: Duration = Duration::from_millis(500);
/// Long enough for `Date.now()` to change.
const CLOCK_TICK: Duration = Duration::from_millis(2);

impl Target {
    /// Prepares for the statement that the call is about to run.
    pub(super) fn rehearse(&mut self, level: &mut Level, top: &CallFrame, budget: u64) {
        let Some(spot) = self.spot(top) else { return };
        let is_under_way = |span: &Range<Position>| level.outcome.is_some() && level.returning.as_ref() == Some(span);
        if let Some(deferred) = spot.deferred_return().filter(|deferred| !is_under_way(&deferred.span)) {
            level.returning = Some(deferred.span);
            // The result of a call that can be suspended is seen from outside.
            let value = if level.is_resumable { None } else { self.predict(top, &deferred.rehearsal, TRACE_GROUP) };
            let call = deferred.call.filter(|_| value.is_none() && !level.is_resumable);
            level.result_call = self.result_call(top, call, None);
            self.set_outcome(level, Outcome::Returns(value));
        } else if let Some(blocks) = spot.finally_blocks_around_target() {
            level.cancel_outcome(blocks);
        }
        if !level.is_quiet {
            self.keep_variables(level, top, &spot);
            if level.has_unseen_changes && level.caller_sets_member && !level.is_raising() {
                let may_change = spot.may_set_member() || spot.statement().is_none_or(|it| it.may_call);
                self.tell_runtime("keepContents", json!([level.index, budget, may_change]));
            }
        }
    }

    /// Has the runtime hold on to the variables that may be out of scope at the next stop.
    fn keep_variables(&mut self, level: &mut Level, top: &CallFrame, spot: &Spot) {
        let here = spot.position();
        if level.kept.as_ref().is_some_and(|kept| kept.start < here && here < kept.end) {
            return;
        }
        level.result_call.take_if(|call| call.variable.is_some());
        let (statement, mut names) = (spot.statement(), spot.block_names());
        level.has_unseen_changes = level.outcome.is_some() || spot.is_in_finally();
        if level.has_unseen_changes {
            names.extend(statement.iter().flat_map(|statement| &statement.mentioned));
        }
        if names.is_empty() && !level.has_unseen_changes && level.kept.take().is_none() {
            return;
        }
        level.kept = Some(rest_of_statement(spot));
        let Some(last) = statement.as_ref().filter(|statement| statement.is_last_change_to(&names)) else {
            return self.keep(level, top, &names, &[], None);
        };
        let after = self.predict(top, &last.rehearsal, STOP_GROUP);
        if after.is_none() && last.call.is_some() {
            level.result_call = self.result_call(top, last.call, last.changed.first().map(ToString::to_string));
        }
        self.keep(level, top, &names, &last.changed, after);
    }

    /// An exception that leaves the innermost call may leave its callers too, before any pause in them.
    pub(super) fn keep_callers(&mut self, callers: &mut [Level], frames: &[CallFrame]) {
        for level in callers.iter_mut().rev().take_while(|level| !level.is_quiet) {
            let frame = frames.len().checked_sub(level.depth).and_then(|own| frames.get(own));
            let Some(frame) = frame.filter(|frame| frame.function_location == level.frame.function_location) else {
                return;
            };
            let Some(spot) = self.spot(frame).filter(|spot| spot.guard().is_none()) else { return };
            level.has_unseen_changes = true;
            self.keep(level, frame, &spot.statement().map(|it| it.mentioned).unwrap_or_default(), &[], None);
        }
    }

    fn keep(
        &mut self,
        level: &Level,
        frame: &CallFrame,
        names: &[&str],
        changed: &[&str],
        after: Option<RemoteObject>,
    ) {
        let (wanted, needs_reader) = self.keeping(level, frame, names, changed);
        let mut arguments = vec![json!({"value": wanted}), after.unwrap_or_default().argument(), frame.this.argument()];
        let reader = if needs_reader { self.reader_of(frame).ok() } else { None };
        arguments.push(reader.unwrap_or_else(|| json!({})));
        arguments.extend(frame.inner_scopes().map(|scope| scope.object.argument()));
        let context = self.share_runtime(&frame.location.script_id).unwrap_or(1);
        self.apply_runtime(context, "keep", arguments).ok();
    }

    /// What `keep` in `js/variables.cjs` wants to know, and whether it needs a reader.
    pub(super) fn keeping(
        &mut self,
        level: &Level,
        frame: &CallFrame,
        names: &[&str],
        changed: &[&str],
    ) -> (Value, bool) {
        let own = frame.inner_scopes().position(|scope| scope.kind == "local").filter(|_| level.has_unseen_changes);
        let spot = self.spot(frame);
        let statement = spot.as_ref().and_then(Spot::statement);
        let wanted = json!({
            "level": level.index,
            "names": names,
            "changed": changed,
            "assignedByCaller": level.assigned_by_caller,
            "mayCall": statement.as_ref().is_some_and(|it| it.may_call),
            "unset": spot.as_ref().map(Spot::unset_names).unwrap_or_default(),
            "wholeScopes": own.map_or(0, |last| last + 1),
            "scopeIds": frame.inner_scopes().map(Scope::id).collect::<Vec<_>>(),
        });
        (wanted, level.has_unseen_changes || statement.is_some_and(|it| it.is_last && it.may_call))
    }

    fn result_call(&self, frame: &CallFrame, call: Option<Position>, variable: Option<String>) -> Option<ResultCall> {
        let script_id = &frame.location.script_id;
        Some(ResultCall { location: Location::new(script_id, self.scripts.get(script_id)?.to_v8(call?)), variable })
    }

    /// The call's `result_call` has returned.
    pub(super) fn take_result(&mut self, level: &mut Level, value: Option<RemoteObject>) {
        match (level.result_call.take().and_then(|call| call.variable), value) {
            (None, value) => level.outcome = Some(Outcome::Returns(value)),
            (Some(variable), Some(value)) => {
                let context = self.share_runtime(&level.first.script_id).unwrap_or(1);
                let arguments = vec![json!({"value": level.index}), json!({"value": variable}), value.argument()];
                self.apply_runtime(context, "keepChanged", arguments).ok();
            }
            (Some(_), None) => {}
        }
    }

    pub fn predict(&mut self, frame: &CallFrame, expression: &str, group: &str) -> Option<RemoteObject> {
        if self.slow_places.contains(&frame.location) {
            return None;
        }
        let start = Instant::now();
        let value = self.evaluate_harmlessly(frame, expression, group);
        if value.is_none() && start.elapsed() >= REHEARSAL_LIMIT {
            self.slow_places.insert(frame.location.clone());
        }
        let value = value?;
        // V8 refuses `Math.random`, but not the clock.
        std::thread::sleep(CLOCK_TICK);
        let again = self.evaluate_harmlessly(frame, expression, STOP_GROUP)?;
        let context = self.share_runtime(&frame.location.script_id).unwrap_or(1);
        let is_same = self.apply_runtime(context, "areAlike", vec![value.argument(), again.argument()]).ok()?;
        (is_same == true).then_some(value)
    }

    pub fn evaluate_harmlessly(&mut self, frame: &CallFrame, expression: &str, group: &str) -> Option<RemoteObject> {
        let params = json!({
            "callFrameId": frame.call_frame_id,
            "expression": expression,
            "objectGroup": group,
            "throwOnSideEffect": true,
            "silent": true,
            "timeout": REHEARSAL_LIMIT.as_millis() as u64,
        });
        let result = outcome(self.inspector.call("Debugger.evaluateOnCallFrame", params).ok()?).ok()?;
        RemoteObject::deserialize(result).ok()
    }

    /// Whether the callee's result is the one that the call returns. It is not if native code has called it, as `map`
    /// does, or if it only closes the iterator.
    pub(super) fn gives_result(&mut self, level: &Level, callee: &CallFrame) -> bool {
        level.is_at_result_call() && callee.function_name != "return" && self.is_called_directly(level.depth)
    }

    /// Whether the frame at `depth` has called the one above it with no native function between them.
    pub fn is_called_directly(&mut self, depth: usize) -> bool {
        self.ask_runtime("calls.isCalledDirectly", json!([depth])) == Ok(Value::Bool(true))
    }
}

pub(super) fn rest_of_statement(spot: &Spot) -> Range<Position> {
    let here = spot.position();
    here..spot.statement().map_or(here, |statement| statement.span.end)
}
