//! `trace_function` and `compare_runs`: what one call did, line by line, and where two such calls part.

use std::collections::HashMap;
use std::time::Instant;

use serde_json::{Value, json};

use super::launch::Command;
use super::place::Where;
use super::reply::{self, merge, unless_empty};
use super::schema::arguments;
use super::{Call, Effect, Tool, breakpoints, report};
use crate::adapters::Exceptions;
use crate::dap::extension::HitCondition;
use crate::error::{Result, bail, error};
use crate::ops::compare::{self, Differences, Divergence};
use crate::ops::explain;
use crate::ops::follow::{self, Step, Subject, Trace};
use crate::ops::paths::{self, Spelling};
use crate::ops::trial::Trial;
use crate::session::{Action, Run};
use crate::text;

/// A trace longer than this is shown with only the first and last visits to each line.
const BRIEF_STEPS: usize = 60;
const STEPS_BYTES: usize = 16_000;
const STEPS_BEFORE: usize = 3;
const MAX_DEPTH: u64 = 16;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "trace_function",
            Effect::Runs,
            "Run a command and show one call of a function: its arguments, each line run with what it changed, and the result. Leaves no session.",
            trace_function,
        )
        .main(),
        Tool::new("compare_runs", Effect::Runs, "Trace a function under two commands and show where they first differ.", compare_runs),
    ]
}

arguments! {
    struct Traced(launch: Command) {
        function: String,
        file: Option<String>,
        /// The Nth call
        call: Option<u64>,
    }

    struct TraceFunction(traced: Traced) {
        condition: Option<String>,
        /// Levels of callees to include
        depth: Option<u64>,
    }

    struct CompareRuns(traced: Traced) {
        other_command: String,
        other_cwd: Option<String>,
    }
}

/// Runs the program up to the end of the wanted call. A call that never came is an error that says why.
fn run(call: &Call<'_>, arguments: TraceFunction, deadline: Instant) -> Result<(Trial, Trace)> {
    let Traced { launch, function, file, call: number } = arguments.traced;
    let number = number.unwrap_or(1);
    if number == 0 {
        bail!("`call` is 0, but calls are counted from 1.");
    }
    let (session, mut recipe) = launch.prepare(call)?;
    recipe.exceptions = Exceptions::None;
    let mut breakpoint = Where::function(function.clone(), arguments.condition)
        .check(&session, &recipe.cwd, Action::Stop, None)?
        .breakpoint;
    // The adapter counts faster than we do, but cannot leave out namesakes in other files.
    let counted_here = if file.is_some() { number } else { 1 };
    breakpoint.hit_condition = (number > counted_here).then(|| (String::new(), HitCondition::From(number)));
    breakpoints::add(&session, breakpoint.clone())?;
    let file = file.map(|file| {
        Some(paths::absolute(&recipe.cwd, &file)).filter(|path| path.exists()).map_or(file.into(), paths::real)
    });
    recipe.just_my_code &=
        !file.as_ref().is_some_and(|file: &std::path::PathBuf| session.language.is_installed_file(file));
    let subject = Subject { call: counted_here, file, depth: arguments.depth.unwrap_or(0).min(MAX_DEPTH) as usize };
    let trial = Trial::start(call.debugger.register(session, false)?, recipe, deadline)?;
    let trace = follow::follow(&trial, call.context, &subject)?;
    if trace.entry.is_some() || trace.cut_short.is_some() {
        return Ok((trial, trace));
    }
    let cause = trial.run.read(|state| match (explain::why(state, &breakpoint), state.tallies.get(&breakpoint.key)) {
        (None, _) => format!("it was called {} time(s) in that `file`", trace.passed),
        (Some("condition-error"), Some(tally)) => {
            format!("the condition failed: {}", tally.error.as_deref().unwrap_or_default())
        }
        (Some("condition-never-true"), _) if breakpoint.condition.is_none() => "it was called fewer times".into(),
        (Some("condition-never-true"), _) => "too few calls met the condition".into(),
        _ => "no function of that name was called (one in an installed package needs its `file`)".into(),
    });
    let counted_apart = breakpoint.hit_condition.is_some() && trial.run.read(|state| state.next_target > 1);
    let cause = if counted_apart { format!("{cause}, counting each process by itself") } else { cause };
    let ending = reply::tidy(report::of_trial(&trial, None));
    Err(error!(
        "`{}` never reached call {number} of `{function}`: {cause}. Check the name and the command. The run: {ending}",
        launch.command
    ))
}

fn trace_function(call: &Call<'_>, arguments: TraceFunction) -> Result<Value> {
    let deadline = arguments.traced.launch.deadline();
    let (trial, trace) = run(call, arguments, deadline)?;
    let steps = abridge(&trial.run, &trace.steps);
    let own = json!({
        "function": trace.entry.as_ref().map(report::name_of),
        "file": trace.entry.as_ref().and_then(|entry| entry.path()).map(|path| Spelling::of(&trial.run).spell(path)),
        "args": report::render_locals(&trial.run, &trace.args), "omitted": trace.steps.len() - steps.len(), "steps": steps,
        "warning": trace.entry.is_none().then_some("The call had not been reached yet."),
    });
    Ok(merge(merge(own, result(&trial.run, &trace)), report::of_trial(&trial, trace.cut_short.as_ref())))
}

fn result(run: &Run, trace: &Trace) -> Value {
    json!({"returned": shown(run, "", trace.returned.as_ref()), "raised": report::exception(run, trace.raised.as_ref())})
}

/// A value that the caller did not ask for by name.
fn shown(run: &Run, name: &str, value: Option<&String>) -> Option<String> {
    let config = &run.environment.config;
    value
        .filter(|_| !config.explicit_variables)
        .map(|value| text::clip(&config.masking().value(name, value), config.max_value_chars))
}

fn render(run: &Run, step: &Step) -> Value {
    json!({
        "line": step.line, "source": report::source_line(run.environment.config.masking(), &step.source),
        "changed": unless_empty(report::render_locals(run, &step.changed)),
        "depth": unless_empty(step.level), "function": (step.level > 0).then_some(&step.function),
        "args": unless_empty(report::render_locals(run, &step.args)),
        "returned": shown(run, "", step.returned.as_ref()), "raised": report::exception(run, step.raised.as_ref()),
    })
}

/// Keeps the first and last visits to each line, so that a loop keeps its first and last passes, and a branch that it
/// took only once, in the middle, is kept too.
fn abridge(run: &Run, steps: &[Step]) -> Vec<Value> {
    let mut totals = HashMap::new();
    let visits: Vec<usize> = steps
        .iter()
        .map(|step| *totals.entry((&step.function, step.line)).and_modify(|n| *n += 1).or_insert(1))
        .collect();
    let keeping = |ends: usize| {
        let kept = |index: &usize| {
            visits[*index] <= ends || totals[&(&steps[*index].function, steps[*index].line)] - visits[*index] < ends
        };
        (0..steps.len()).filter(kept).collect::<Vec<_>>()
    };
    let mut kept = [BRIEF_STEPS, 3, 2]
        .into_iter()
        .map(keeping)
        .find(|kept| kept.len() <= BRIEF_STEPS)
        .unwrap_or_else(|| keeping(1));
    loop {
        let gap = |at: usize| kept[at] - at.checked_sub(1).map_or(0, |before| kept[before] + 1);
        let entry = |at: usize| {
            reply::tidy(merge(render(run, &steps[kept[at]]), json!({"omittedBefore": unless_empty(gap(at))})))
        };
        let rendered: Vec<_> = (0..kept.len()).map(entry).collect();
        if rendered.iter().map(reply::size).sum::<usize>() <= STEPS_BYTES {
            return rendered;
        }
        kept.drain(kept.len() * 3 / 8..(kept.len() * 5).div_ceil(8));
    }
}

fn compare_runs(call: &Call<'_>, CompareRuns { traced, other_command, other_cwd }: CompareRuns) -> Result<Value> {
    let (deadline, now) = (traced.launch.deadline(), Instant::now());
    let mut other = traced.clone();
    (other.launch.command, other.launch.cwd) = (other_command, other_cwd.or(other.launch.cwd));
    // One after the other, since two runs of one program may want the same port or files.
    let side = |traced, deadline| {
        run(call, TraceFunction { traced, condition: None, depth: None }, deadline)
            .map(|(trial, trace)| (trial.run.clone(), trace))
    };
    let (run, a) = side(traced, now + (deadline - now) / 2)?;
    let (_, b) = side(other, deadline)?;
    let complete = a.cut_short.is_none() && b.cut_short.is_none();
    let divergence = compare::first_divergence([&a, &b]).filter(|_| a.entry.is_some() && b.entry.is_some());
    let (last_common, found) = match divergence {
        None => (None, Value::Null),
        Some(Divergence::Values(index, values)) => {
            (Some(index), merge(by_side(&run, &values), json!({"kind": "value"})))
        }
        Some(Divergence::Path(index)) => {
            let next = |trace: &Trace| {
                trace
                    .steps
                    .get(index)
                    .map_or_else(|| merge(result(&run, trace), json!({"ended": true})), |step| render(&run, step))
            };
            (Some(index.saturating_sub(1)), json!({"kind": "path", "a": next(&a), "b": next(&b)}))
        }
        Some(Divergence::Result) => {
            (a.steps.len().checked_sub(1), json!({"kind": "result", "a": result(&run, &a), "b": result(&run, &b)}))
        }
    };
    let place = last_common.and_then(|index| Some((index, render(&run, a.steps.get(index)?))));
    let arguments = Some(compare::arguments([&a, &b])).filter(|differing| !differing.is_empty());
    Ok(json!({
        "identical": (complete || !found.is_null()).then_some(found.is_null()), "complete": complete || !found.is_null(),
        "before": place.as_ref().map(|(index, _)| a.steps[index.saturating_sub(STEPS_BEFORE)..*index].iter().map(|step| render(&run, step)).collect::<Value>()),
        "divergence": place.map(|(_, step)| merge(found, json!({"line": step["line"], "source": step["source"]}))),
        "differingArgs": arguments.map(|differing| by_side(&run, &differing)),
        "stepCounts": {"a": a.steps.len(), "b": b.steps.len()}, "results": {"a": result(&run, &a), "b": result(&run, &b)},
    }))
}

fn by_side(run: &Run, differences: &Differences) -> Value {
    let side = |index: usize| {
        let value = |name, value: &Option<String>| {
            shown(run, name, value.as_ref())
                .unwrap_or_else(|| if value.is_some() { "(hidden)" } else { "(not set)" }.into())
        };
        text::object(differences.iter().map(|(name, values)| (name.clone(), value(name, &values[index]))))
    };
    json!({"a": side(0), "b": side(1)})
}
