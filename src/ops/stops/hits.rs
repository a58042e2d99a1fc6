//! Finds the breakpoints behind a stop, and applies the conditions, counts and logs that the adapter did not.

use std::path::Path;
use std::sync::Arc;

use super::breakpoints;
use crate::dap::extension::{Fact, Reading};
use crate::dap::requests::GetFired;
use crate::error::Result;
use crate::ops::inspect::values::Reader;
use crate::ops::paths;
use crate::session::{Binding, Breakpoint, Context, Judge, Reason, Run, State, Stop};

/// A breakpoint that may have caused a stop.
#[derive(Clone)]
pub struct Cause {
    pub breakpoint: Arc<Breakpoint>,
    binding: Binding,
}

/// Whether the stop stands.
pub fn judge(run: &Run, context: &Context, stop: &mut Stop) -> bool {
    if let Some(ids) = stop.dialect.late_hits(stop.event.thread_id) {
        stop.event.hit_breakpoint_ids = Some(ids);
    }
    let Some(frame) = stop.frames.first() else { return true };
    let file = frame.path().map(paths::real);
    let mut causes = run.read(|state| causes(state, stop, file.as_deref()));
    // A `debugger` statement or its like, which is the program's own wish to stop.
    if causes.is_empty() {
        return true;
    }
    if share_an_id(&causes)
        && let Ok(fired) = run.ask(context, stop.target, &GetFired {})
    {
        causes.retain(|cause| cause.binding.judge == Judge::Core || fired.keys.contains(&cause.breakpoint.key));
    }
    let may_hand_over =
        causes.iter().any(|cause| cause.binding.judge == Judge::Core && cause.breakpoint.is_conditional());
    causes.retain(|cause| fires(run, &Reader::in_frame(run, context, stop, frame), cause));
    if may_hand_over {
        let _ = breakpoints::reconcile_awaiting(run, context, stop.target);
    }
    let is_at_line = causes.iter().any(|cause| cause.breakpoint.line().is_some());
    stop.reason = if is_at_line { Reason::Breakpoint } else { Reason::FunctionBreakpoint };
    stop.fired = causes.iter().map(|cause| cause.breakpoint.key).collect();
    !causes.is_empty()
}

/// By the adapter's ids if it names any, else by the line, else by the function's name.
pub fn causes(state: &State, stop: &Stop, file: Option<&Path>) -> Vec<Cause> {
    let (Some(target), Some(frame)) = (state.target(stop.target), stop.frames.first()) else { return vec![] };
    let matching = |test: &dyn Fn(&Breakpoint, &Binding) -> bool| {
        let mut found = vec![];
        for breakpoint in state.breakpoints().all() {
            let Some(binding) = target.binding(breakpoint.key) else { continue };
            let can_stop = binding.judge == Judge::Core || breakpoint.recorded().is_none();
            if can_stop && test(breakpoint, binding) {
                found.push(Cause { breakpoint: breakpoint.clone(), binding: binding.clone() });
            }
        }
        found
    };
    let hit_ids = stop.event.hit_breakpoint_ids.as_deref().unwrap_or_default();
    let is_named = |binding: &Binding| binding.ids.iter().any(|id| hit_ids.contains(id));
    let is_here = |breakpoint: &Breakpoint| {
        breakpoint.line().is_some_and(|line| {
            let number = state.breakpoints().tally(breakpoint.key).bound_line.unwrap_or(line.number);
            number == frame.line && (Some(&*line.real) == file || line.real.is_relative())
        })
    };
    if !matching(&|_, binding| is_named(binding)).is_empty() {
        // A plain adapter may name only one of several breakpoints that it has moved to one line.
        return matching(&|breakpoint, binding| {
            is_named(binding) || (binding.judge == Judge::Core && is_here(breakpoint))
        });
    }
    let by_line = matching(&|breakpoint, _| stop.reason == Reason::Breakpoint && is_here(breakpoint));
    if !by_line.is_empty() {
        return by_line;
    }
    matching(&|breakpoint, _| breakpoint.function().is_some_and(|name| stop.dialect.names_function(name, frame)))
}

/// Whether the adapter has given several of its own rules one id, so that the stop does not tell which fired.
fn share_an_id(causes: &[Cause]) -> bool {
    let judged_there = causes.iter().filter(|cause| cause.binding.judge == Judge::Adapter);
    let ids: Vec<&Vec<i64>> = judged_there.map(|cause| &cause.binding.ids).collect();
    ids.iter().enumerate().any(|(index, own)| ids[..index].contains(own))
}

/// Counts the pass, logs it if that is the breakpoint's job, and tells whether the program should stay stopped.
fn fires(run: &Run, reader: &Reader<'_>, Cause { breakpoint, binding }: &Cause) -> bool {
    let key = breakpoint.key;
    run.update(|state| state.breakpoints_mut().learn(key, Fact::Reached));
    if binding.judge == Judge::Core && !meets_conditions(run, reader, breakpoint) {
        return false;
    }
    let Some(expressions) = breakpoint.recorded() else {
        run.update(|state| state.breakpoints_mut().count_hit(key));
        return true;
    };
    let read = |expression: &String| match reader.readable(expression) {
        Ok(value) => Reading::Value(value.value),
        Err(cause) => Reading::Error(cause.to_string()),
    };
    let readings = expressions.iter().map(read).collect();
    // What the program printed before this line belongs before the log line.
    run.settle_output();
    run.update(|state| state.record(key, readings));
    false
}

fn meets_conditions(run: &Run, reader: &Reader<'_>, breakpoint: &Breakpoint) -> bool {
    match breakpoint.condition.as_ref().map_or(Ok(true), |condition| is_true(reader, condition)) {
        Ok(true) => {}
        Ok(false) => return false,
        Err(cause) => {
            run.update(|state| state.condition_failed(breakpoint.key, &cause.to_string()));
            return false;
        }
    }
    let pass = run.update(|state| state.breakpoints_mut().count_pass(breakpoint.key));
    breakpoint.hit_condition.as_ref().is_none_or(|(_, wanted)| wanted.admits(pass))
}

/// Where the value's truth depends on the language, the program is asked. A value that it cannot judge counts as true,
/// since a stop too many is seen, and a missing one is not.
fn is_true(reader: &Reader<'_>, condition: &str) -> Result<bool> {
    let truth_of = |expression: &str| reader.evaluate(expression).map(|value| reader.dialect.truth(value.value.trim()));
    let asking = || reader.dialect.as_boolean(condition).iter().find_map(|boolean| truth_of(boolean).ok()?);
    Ok(truth_of(condition)?.or_else(asking).unwrap_or(true))
}
