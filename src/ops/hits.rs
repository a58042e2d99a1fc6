//! Finds the breakpoints behind a stop, and applies the conditions, counts and logs that the adapter did not.

use std::sync::Arc;

use super::{inspect, paths, reconcile};
use crate::adapters::syntax::{bare_name, truth};
use crate::dap::extension::{Fact, Reading};
use crate::session::{Binding, Breakpoint, Context, FrameRef, Judge, Place, Reason, Run, State, Stop};

/// Whether the stop stands.
pub fn judge(run: &Run, context: &Context, stop: &mut Stop) -> bool {
    let Some(frame) = stop.frames.first().map(|frame| FrameRef { target: stop.target, frame: frame.clone() }) else {
        return true;
    };
    let file = frame.frame.path().map(paths::real);
    let mut causes = run.read(|state| causes(state, stop, file.as_deref()));
    if causes.len() > 1
        && causes.iter().all(|(_, judge)| *judge == Judge::Adapter)
        && run.read(|state| {
            state.targets.get(&stop.target).is_some_and(|target| {
                let ids = |index: usize| target.bindings.get(&causes[index].0.key).map(|binding| &binding.ids);
                ids(0) == ids(1)
            })
        })
        && let Ok(answer) =
            run.ask::<serde_json::Value>(context, stop.target, crate::dap::extension::FIRED, serde_json::json!({}))
    {
        causes.retain(|(breakpoint, _)| {
            answer["keys"].as_array().is_some_and(|keys| keys.contains(&breakpoint.key.into()))
        });
    }
    // A `debugger` statement or its like, which is the program's own wish to stop.
    if causes.is_empty() {
        return true;
    }
    let fired: Vec<_> =
        causes.iter().filter(|(breakpoint, judge)| fires(run, context, &frame, breakpoint, *judge)).collect();
    if causes.iter().any(|(breakpoint, judge)| {
        *judge != Judge::Adapter && (breakpoint.condition.is_some() || breakpoint.hit_condition.is_some())
    }) {
        let _ = reconcile::apply(run, context);
    }
    let at_line = fired.iter().any(|(breakpoint, _)| breakpoint.line().is_some());
    stop.reason = if at_line { Reason::Breakpoint } else { Reason::FunctionBreakpoint };
    stop.fired = fired.iter().map(|(breakpoint, _)| breakpoint.key).collect();
    !fired.is_empty()
}

fn causes(state: &State, stop: &Stop, file: Option<&std::path::Path>) -> Vec<(Arc<Breakpoint>, Judge)> {
    let (Some(target), Some(frame)) = (state.targets.get(&stop.target), stop.frames.first()) else { return vec![] };
    let matching = |test: &dyn Fn(&Breakpoint, &Binding) -> bool| {
        let bound = state.breakpoints().filter_map(|wanted| Some((wanted, target.bindings.get(&wanted.key)?)));
        bound
            .filter(|(wanted, binding)| binding.judge != Judge::Adapter || wanted.recorded().is_none())
            .filter(|(wanted, binding)| test(wanted, binding))
            .map(|(wanted, binding)| (wanted.clone(), binding.judge))
            .collect::<Vec<_>>()
    };
    let ids = stop.event.hit_breakpoint_ids.as_deref().unwrap_or_default();
    let named = |binding: &Binding| binding.ids.iter().any(|id| ids.contains(id));
    let here = |wanted: &Breakpoint| {
        let bound = state.tallies.get(&wanted.key).and_then(|tally| tally.bound_line);
        wanted.line().is_some_and(|line| {
            bound.unwrap_or(line.number) == frame.line && (Some(&*line.real) == file || line.real.is_relative())
        })
    };
    if !matching(&|_, binding| named(binding)).is_empty() {
        // An adapter may name only one of several breakpoints that it has moved to one line.
        return matching(&|wanted, binding| named(binding) || (binding.judge != Judge::Adapter && here(wanted)));
    }
    let by_line = if stop.reason == Reason::Breakpoint { matching(&|wanted, _| here(wanted)) } else { vec![] };
    if !by_line.is_empty() {
        return by_line;
    }
    matching(&|wanted, _| matches!(&wanted.place, Place::Function(name) if bare_name(name) == bare_name(&frame.name)))
}

/// Counts the pass, logs it if that is the breakpoint's job, and tells whether the program should stay stopped.
fn fires(run: &Run, context: &Context, frame: &FrameRef, breakpoint: &Breakpoint, judge: Judge) -> bool {
    let key = breakpoint.key;
    run.update(|state| state.tally(key).learn(Fact::Reached));
    if judge == Judge::Core {
        if let Some(condition) = &breakpoint.condition {
            match inspect::evaluate(run, context, frame, condition, Run::usual_deadline()) {
                Ok(value) if truth(value.value.trim()).unwrap_or(true) => {}
                Ok(_) => return false,
                Err(cause) => {
                    run.update(|state| state.condition_failed(key, &cause.to_string()));
                    return false;
                }
            }
        }
        let passes = run.update(|state| {
            let tally = state.tally(key);
            tally.passes += 1;
            tally.passes
        });
        if breakpoint.hit_condition.as_ref().is_some_and(|(_, wanted)| !wanted.admits(passes)) {
            return false;
        }
    }
    let Some(expressions) = breakpoint.recorded() else {
        run.update(|state| state.tally(key).hits += 1);
        return true;
    };
    let read = |expression: &String| match inspect::preview(run, context, frame, expression) {
        Ok(value) => Reading::Value(value),
        Err(cause) => Reading::Error(cause.to_string()),
    };
    let readings = expressions.iter().map(read).collect();
    // What the program printed before this line belongs before the log line.
    run.settle_output();
    run.update(|state| state.record(key, readings));
    false
}
