//! Records the calls of one test, of one call, or of a whole program.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::Names;
use super::survey::{self, Launcher, Plan, Survey};
use crate::adapters::Exceptions;
use crate::dap::observing::{Observe, TestState, WantedCalls};
use crate::dap::requests::RecordCall;
use crate::error::Result;
use crate::ops::stops::{breakpoints, resume};
use crate::ops::trace::OneShotRun;
use crate::session::observed::{MAX_CALLS, Observations, Test};
use crate::session::{Context, Stop};

/// One call of a function, as `trace_function` selects it.
pub struct Root {
    pub function: String,
    pub file: Option<PathBuf>,
    pub call: u64,
}

impl Root {
    /// Its index among the recorded calls.
    pub fn find(&self, observed: &Observations) -> Option<usize> {
        let functions = observed.code().functions().iter();
        let is_in_file = |path: &Path| self.file.as_ref().is_none_or(|file| path.ends_with(file));
        let is_selected: Vec<_> =
            functions.map(|it| Names::selects(&self.function, it) && is_in_file(&it.file)).collect();
        let calls = observed.calls().calls().iter().enumerate().filter(|(_, call)| is_selected[call.function]);
        calls.map(|(index, _)| index).nth(usize::try_from(self.call.checked_sub(1)?).ok()?)
    }
}

pub fn wanted_calls(files: Vec<PathBuf>) -> WantedCalls {
    WantedCalls { limit: MAX_CALLS, files, ..WantedCalls::default() }
}

/// The time that recording may take, of what is left.
pub fn budget_ms(deadline: Instant) -> u64 {
    deadline.saturating_duration_since(Instant::now()).as_millis() as u64 / 2
}

/// Runs the command up to the end of the test named `test`, or to its own end.
pub fn record(
    launch: &Launcher<'_>,
    context: &Context,
    test: Option<&str>,
    calls: &WantedCalls,
    deadline: Instant,
) -> Result<Survey> {
    let observe = calls_of(test, calls, deadline);
    Survey::take(launch(observe, Exceptions::None, deadline)?, context, &Plan::default())
}

fn calls_of(test: Option<&str>, calls: &WantedCalls, deadline: Instant) -> Observe {
    let (test, calls) = (test.map(str::to_owned), Some(calls.clone()));
    Observe { test, calls, budget_ms: budget_ms(deadline), ..Observe::default() }
}

/// Runs only the test's file, in a runner that gives each file a process of its own.
pub fn record_alone(
    launch: &Launcher<'_>,
    context: &Context,
    test: &Test,
    calls: &WantedCalls,
    deadline: Instant,
) -> Result<Survey> {
    let observe = Observe { only_file: test.lone_file.clone(), ..calls_of(Some(&test.told.name), calls, deadline) };
    Survey::take(launch(observe, Exceptions::None, deadline)?, context, &Plan::default())
}

/// Records the test that `part` names. It gives the number of runs that this took.
pub fn record_test(
    launch: &Launcher<'_>,
    context: &Context,
    part: &str,
    calls: &WantedCalls,
    deadline: Instant,
) -> Result<(Survey, usize)> {
    let first = record(launch, context, Some(part), calls, deadline)?;
    if first.observed.focused_test().is_some() || first.cut_short.is_some() {
        return Ok((first, 1));
    }
    let name = survey::whole_name(&first.observed, part)?;
    Ok((record(launch, context, Some(&name), calls, deadline)?, 2))
}

/// Records all calls of a program without tests. Of one with tests, it learns their outcomes.
pub fn record_until_tests(
    launch: &Launcher<'_>,
    context: &Context,
    calls: &WantedCalls,
    exceptions: Exceptions,
    plan: &Plan<'_>,
    deadline: Instant,
) -> Result<Survey> {
    let observe = calls_of(None, &WantedCalls { until_tests: true, ..calls.clone() }, deadline);
    Survey::take(launch(observe, exceptions, deadline)?, context, plan)
}

/// Records the first failing test, else the whole program. It gives the number of runs that this took.
pub fn record_default(
    launch: &Launcher<'_>,
    context: &Context,
    calls: &WantedCalls,
    deadline: Instant,
) -> Result<(Survey, usize)> {
    let failed = |observed: &Observations| {
        observed.tests().iter().find(|test| test.told.state == TestState::Failed).map(|test| test.told.name.clone())
    };
    let plan = Plan { is_enough: &|observed| failed(observed).is_some(), ..Plan::default() };
    let first = record_until_tests(launch, context, calls, Exceptions::Uncaught, &plan, deadline)?;
    if first.observed.tests().is_empty() || first.cut_short.is_some() {
        return Ok((first, 1));
    }
    let unended = first.observed.running_tests().next().map(|test| test.told.name.clone());
    let test = failed(&first.observed).or(unended);
    drop(first);
    Ok((record(launch, context, test.as_deref(), calls, deadline)?, 2))
}

/// Records the call at whose function breakpoint the program has stopped, and no other.
pub fn record_from(one_shot: OneShotRun, context: &Context, entry: &Arc<Stop>, calls: &WantedCalls) -> Result<Survey> {
    let run = &one_shot.run;
    let request = RecordCall { thread_id: entry.thread, calls: calls.clone(), budget_ms: budget_ms(one_shot.deadline) };
    run.ask(context, entry.target, &request)?;
    one_shot.session.edit_breakpoints(Vec::clear);
    breakpoints::reconcile(run, context)?;
    resume::proceed(run, context, entry)?;
    Survey::take(one_shot, context, &Plan { is_enough: &|observed| observed.calls().is_done(), ..Plan::default() })
}
