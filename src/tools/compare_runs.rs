//! `compare_runs`: where one function's calls under two commands first part.

use std::time::Instant;

use super::launch::Command;
use super::reply::Warnings;
use super::schema::arguments;
use super::show::{self, ChangedPaths, Exit};
use super::trace_function::{self, CallResult, ENDED_INSIDE, Step, Traced, show_unasked};
use super::{Call, Effect, Tool, compare_calls, report};
use crate::config::Config;
use crate::error::{Result, bail};
use crate::json::{Fields, Json, ToJson, records};
use crate::ops::trace::Trace;
use crate::ops::trace::compare::{self, Difference};

const STEPS_BEFORE: usize = 3;

pub fn tools() -> Vec<Tool> {
    let description = "Run two commands and show where they first differ: in `function`, or else in the first call that \
        got the same arguments and gave another result.";
    vec![Tool::new("compare_runs", Effect::Runs, description, compare_runs)]
}

arguments! {
    struct CompareRuns(launch: Command) {
        other_command: String,
        other_cwd: Option<String>,
        function: Option<String>,
        file: Option<String>,
        call: Option<u64>,
        test: Option<String>,
    }
}

records! {
    #[derive(Default)]
    pub struct Compared {
        /// Absent where neither has been established.
        identical: Option<bool>,
        complete: bool,
        /// The one that was compared, where the caller has named no function.
        test: Option<String>,
        divergence: Option<Divergence>,
        before: Option<Vec<Step>>,
        differing_args: Option<Values>,
        results: Option<Sides>,
        step_counts: Option<Sides>,
        call_counts: Option<Sides>,
        not_compared: Vec<String> as unless_empty,
        warning: Warnings,
    }

    #[derive(Default)]
    pub struct Divergence {
        kind: &'static str,
        /// Only where the caller has named none.
        function: Option<String>,
        file: Option<String>,
        call: Option<u64>,
        args: Option<Fields>,
        line: i64,
        source: String,
        values: Values as inline,
    }

    #[derive(Default)]
    pub struct Values {
        sides: Sides as inline,
        paths: ChangedPaths as inline,
    }

    #[derive(Default)]
    pub struct Sides {
        a: Json,
        b: Json,
    }

    struct Ending {
        ended: bool as unless_empty,
        result: CallResult as inline,
        /// Of a program that ended inside the call.
        exit: Exit as inline,
    }
}

impl Sides {
    pub fn of<T: ToJson>([a, b]: [T; 2]) -> Self {
        Self { a: a.to_json(), b: b.to_json() }
    }
}

impl Ending {
    fn of(config: &Config, trace: &Trace) -> Self {
        Self { ended: false, result: CallResult::of(config, &trace.result), exit: Exit::of(trace.exit.as_ref()) }
    }
}

fn compare_runs(call: &Call<'_>, arguments: CompareRuns) -> Result<Compared> {
    let CompareRuns { launch, other_command, other_cwd, function, file, call: number, test } = arguments;
    let other = Command { command: other_command, cwd: other_cwd.or(launch.cwd.clone()), ..launch.clone() };
    let Some(function) = function else {
        if file.is_some() || number.is_some() {
            bail!("`file` and `call` select a call of `function`, which is missing.");
        }
        let deadline = report::deadline(launch.waiting.wait_ms, report::SEVERAL_RUNS_WAIT_MS);
        return compare_calls::compare(call, [launch, other], test.as_deref(), deadline);
    };
    let deadline = launch.deadline();
    let traced = Traced { launch, function, file, call: number, test, condition: None };
    compare_traces(call, &[traced.clone(), Traced { launch: other, ..traced }], deadline)
}

pub fn compare_traces(call: &Call<'_>, [one, other]: &[Traced; 2], deadline: Instant) -> Result<Compared> {
    let (config, now) = (call.debugger.config(), Instant::now());
    // One after the other, since two runs of one program may want the same port or files.
    let trace = |traced, deadline| {
        trace_function::run(call, traced, 0, deadline)
            .map(|(shot, trace)| (shot.run.recipe.line_result.whose.clone(), trace))
    };
    let runs = [trace(one, now + (deadline - now) / 2)?, trace(other, deadline)?];
    let traces @ [a, _] = runs.each_ref().map(|(_, trace)| trace);
    let compared = compare::compare(traces);
    let divergence = compared.divergence.and_then(|divergence| describe(config, traces, divergence));
    let is_followed_far_enough = divergence.is_some() || traces.iter().all(|trace| trace.cut_short.is_none());
    let complete = is_followed_far_enough && compared.not_compared.is_empty();
    let mut warning = Warnings::default();
    for (side, (whose_result, trace)) in ["a", "b"].into_iter().zip(&runs) {
        let remark = trace.cut_short.as_ref().map(report::explain).or(trace.ended_inside.then(|| ENDED_INSIDE.into()));
        let whose_result = whose_result.clone().filter(|_| trace.ended_inside);
        warning.add_all(remark.into_iter().chain(whose_result).map(|remark| format!("Run {side}: {remark}")));
    }
    let steps_before = |index: usize| &a.steps[index.saturating_sub(STEPS_BEFORE)..index];
    Ok(Compared {
        identical: if divergence.is_some() { Some(false) } else { complete.then_some(true) },
        complete,
        test: None,
        before: divergence
            .as_ref()
            .map(|(index, _)| steps_before(*index).iter().map(|step| Step::of(config, step)).collect()),
        divergence: divergence.map(|(_, divergence)| divergence),
        differing_args: (!compared.arguments.is_empty()).then(|| show_differences(config, &compared.arguments)),
        results: Some(Sides::of(traces.map(|trace| Ending::of(config, trace)))),
        step_counts: Some(Sides::of(traces.map(|trace| trace.steps.len()))),
        call_counts: None,
        not_compared: show::not_compared(config, &compared.not_compared),
        warning,
    })
}

/// With the index of the last step that both runs took.
fn describe(config: &Config, traces: [&Trace; 2], divergence: compare::Divergence<'_>) -> Option<(usize, Divergence)> {
    let (index, kind, values) = match divergence {
        compare::Divergence::Values(index, differences) => (index, "value", show_differences(config, &differences)),
        compare::Divergence::Path(index) => {
            let next = |trace: &Trace| match trace.steps.get(index) {
                Some(step) => Step::of(config, step).to_json(),
                None => Ending { ended: true, ..Ending::of(config, trace) }.to_json(),
            };
            (
                index.saturating_sub(1),
                "path",
                Values { sides: Sides::of(traces.map(next)), paths: ChangedPaths::default() },
            )
        }
        compare::Divergence::Result(returned) => {
            let sides = Sides::of(traces.map(|trace| Ending::of(config, trace)));
            let paths = show_differences(config, returned.as_slice()).paths;
            (traces[0].steps.len().checked_sub(1)?, "result", Values { sides, paths })
        }
    };
    let Step { line, source, .. } = Step::of(config, traces[0].steps.get(index)?);
    Some((index, Divergence { kind, line, source, values, ..Divergence::default() }))
}

fn show_differences(config: &Config, differences: &[Difference<'_>]) -> Values {
    let mut sides = [Fields::default(), Fields::default()];
    let mut paths = ChangedPaths::default();
    for Difference { name, sides: values, comparison } in differences {
        let shown = values.map(|value| {
            let missing = if value.is_some() { "(hidden)" } else { show::NOT_SET };
            show_unasked(config, name, value).unwrap_or_else(|| missing.into())
        });
        paths.add(config, name, &shown, comparison, |at_path| Sides::of(at_path).to_json());
        for (side, value) in sides.iter_mut().zip(shown) {
            side.set((*name).to_owned(), Json::Text(value));
        }
    }
    Values { sides: Sides::of(sides), paths }
}
