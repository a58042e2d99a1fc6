//! Sees an observed run through, and notes each failure on the way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::adapters::Exceptions;
use crate::dap::extension::{Exception, Related};
use crate::dap::observing::{Observe, TestState};
use crate::dap::requests::Flush;
use crate::dap::{StackFrame, Variable};
use crate::error::{Result, bail};
use crate::ops::inspect::values::Reader;
use crate::ops::stops::resume;
use crate::ops::stops::wait::Outcome;
use crate::ops::trace::{CutShort, OneShotRun};
use crate::os::{self, Status};
use crate::redact::MASK_OPENING;
use crate::session::observed::{Observations, Test};
use crate::session::{Context, Run, State, Stop, Target};
use crate::text;

const MAX_FAILURES: usize = 1000;
/// Reading locals takes time, so it is done for only the first few failures that may be the wanted one.
const MAX_READ_FAILURES: usize = 8;
/// How long a program that has run out of time gets to say what it has recorded, and where it is.
pub const LAST_LOOK: Duration = Duration::from_millis(1500);
pub const RAN_TWICE: &str = "The command ran twice, the first time to find what to trace.";

/// Starts one of the caller's commands.
pub type Launcher<'a> = dyn Fn(Observe, Exceptions, Instant) -> Result<OneShotRun> + 'a;

/// A stop at an exception, or where a program that ran out of time was.
#[derive(Clone, Default)]
pub struct Failure {
    pub test: Option<String>,
    pub exception: Option<Exception>,
    pub cause: Option<Related>,
    pub members: Vec<Related>,
    /// The user's frames, innermost first.
    pub frames: Vec<StackFrame>,
    pub locals: Vec<Variable>,
}

pub struct Survey {
    pub one_shot: OneShotRun,
    pub observed: Observations,
    pub failures: Vec<Failure>,
    pub cut_short: Option<CutShort>,
    pub status: Option<Status>,
    /// Some of the user's code may have run unseen.
    pub is_blind: bool,
}

/// What a caller has to say about a run under way.
pub struct Plan<'a> {
    /// Part of the name of the tests whose failures matter.
    pub test: &'a str,
    /// Ends the run early. So does the end of the focused test.
    pub is_enough: &'a dyn Fn(&Observations) -> bool,
    /// Gives the run a new deadline when a test has ended.
    pub deadline: &'a dyn Fn(&Observations) -> Option<Instant>,
}

impl Default for Plan<'_> {
    fn default() -> Self {
        Self { test: "", is_enough: &|_| false, deadline: &|_| None }
    }
}

impl Survey {
    /// The program has ended when this returns.
    pub fn take(mut one_shot: OneShotRun, context: &Context, plan: &Plan<'_>) -> Result<Self> {
        let run = one_shot.run.clone();
        let is_enough =
            |state: &State| state.observations().has_focused_test_ended() || (plan.is_enough)(state.observations());
        let mut failures = vec![];
        let cut_short = loop {
            let ended = run.read(|state| state.observations().ended_tests());
            hear_children(&run, context)?;
            let has_news = |state: &State| is_enough(state) || state.observations().ended_tests() > ended;
            match one_shot.next(context, &has_news)? {
                Outcome::Stopped(stop) => {
                    note(&run, context, &stop, plan.test, &mut failures)?;
                    resume::proceed(&run, context, &stop)?;
                }
                Outcome::Ended => break None,
                Outcome::Running(_) if run.read(is_enough) => {
                    hear_children(&run, context)?;
                    break None;
                }
                Outcome::Running(idle) if idle.stdin || Instant::now() >= one_shot.deadline => {
                    failures.extend(look_last(&run, context)?);
                    break Some(CutShort::Waiting(idle));
                }
                Outcome::Running(_) => {
                    let (ended, deadline) =
                        run.read(|state| (state.observations().ended_tests(), (plan.deadline)(state.observations())));
                    context.describe(format!("{ended} tests have run"));
                    one_shot.deadline = deadline.unwrap_or(one_shot.deadline);
                }
            }
        };
        let status = run.read(|state| state.lifecycle().status().cloned());
        let observed = run.update(|state| std::mem::take(state.observations_mut()));
        let is_blind = run.read(|state| state.breakpoints().blind_spot().is_some());
        one_shot.end();
        Ok(Self { one_shot, observed, failures, cut_short, status, is_blind })
    }

    /// Neither a test nor any of the user's code, as while the command is still building.
    pub fn has_seen_nothing(&self) -> bool {
        let has_stopped = self.failures.iter().any(|it| it.exception.is_some() || !it.frames.is_empty());
        !has_stopped && self.observed.tests().is_empty() && self.observed.outside_tests().iter().next().is_none()
    }

    pub fn has_failed_exit(&self) -> bool {
        self.status.as_ref().is_some_and(|status| *status != Status::Code(0))
    }
}

/// A test's end can overtake what its children have sent, since each process has its own connection. That of a child
/// which has exited is read to its end.
fn hear_children(run: &Run, context: &Context) -> Result<()> {
    let deadline = Instant::now() + LAST_LOOK;
    for child in run.read(|state| state.observations().children_of_ended_tests().collect::<Vec<_>>()) {
        let pid = run.read(|state| Some(state.target(child)?.process()?.pid));
        if pid.is_some_and(|pid| !os::is_alive(pid)) {
            run.wait_until(context, deadline, &mut |state| state.target(child).is_none())?;
        }
        run.update(|state| state.observations_mut().outlive(child));
    }
    Ok(())
}

fn note(run: &Run, context: &Context, stop: &Arc<Stop>, wanted: &str, failures: &mut Vec<Failure>) -> Result<()> {
    if stop.exception.is_none() || failures.len() >= MAX_FAILURES {
        return Ok(());
    }
    let test = stop.event.mcp_test.clone();
    // Going on may be the end of the process.
    if test.is_none() {
        let _ = run.ask(context, stop.target, &Flush {});
    }
    let test = test.or_else(|| run.read(|state| only_running_test(state.observations())));
    let is_wanted = |test: &Option<String>| test.as_ref().is_none_or(|name| holds_part(name, wanted));
    let is_named = test.as_ref().is_some_and(|name| !wanted.is_empty() && name.ends_with(wanted));
    let has_room = failures.iter().filter(|failure| is_wanted(&failure.test)).count() < MAX_READ_FAILURES;
    let locals = if is_named || (has_room && is_wanted(&test)) { locals(run, context, stop) } else { vec![] };
    let (cause, members) = (stop.event.mcp_cause.clone(), stop.event.mcp_members.clone());
    failures.push(Failure {
        test,
        exception: stop.exception.clone(),
        cause,
        members,
        frames: user_frames(stop),
        locals,
    });
    context.check()
}

fn only_running_test(observed: &Observations) -> Option<String> {
    let running: Vec<&Test> = observed.running_tests().collect();
    if let [test] = running[..] { Some(test.told.name.clone()) } else { None }
}

fn user_frames(stop: &Stop) -> Vec<StackFrame> {
    stop.frames.iter().skip(stop.selected).filter(|frame| stop.dialect.is_user_frame(frame)).cloned().collect()
}

fn locals(run: &Run, context: &Context, stop: &Stop) -> Vec<Variable> {
    let deadline = Instant::now() + Duration::from_millis(run.environment.config.locals_timeout_ms as u64);
    let read = Reader::at(run, context, stop).and_then(|reader| Reader { deadline, ..reader }.readable_locals());
    read.unwrap_or_else(|cause| {
        run.update(|state| state.warn(format!("The locals could not be read: {cause}")));
        vec![]
    })
}

/// Has every process send what it has, and gives the place where the program is.
fn look_last(run: &Run, context: &Context) -> Result<Option<Failure>> {
    let deadline = Instant::now() + LAST_LOOK;
    let _ = resume::pause(run, context, None, deadline - LAST_LOOK / 2);
    let targets: Vec<_> = run.read(|state| state.debugged().map(Target::id).collect());
    for flushed in targets.into_iter().map(|target| run.send(target, &Flush {})).collect::<Vec<_>>() {
        let _ = run.answer(context, flushed, deadline);
    }
    context.check()?;
    let Ok(stop) = run.read(State::current_stop) else { return Ok(None) };
    let test = run.read(|state| only_running_test(state.observations()));
    Ok(Some(Failure { test, frames: user_frames(&stop), locals: locals(run, context, &stop), ..Failure::default() }))
}

/// The test that `part` names: by its whole name, else its end, else any part. Among equals, one that failed comes first.
pub fn find_test<'a>(tests: impl Iterator<Item = &'a Test>, part: &str) -> Option<&'a Test> {
    let closeness = |test: &&Test| {
        let name = &test.told.name;
        (name != part, !name.ends_with(part), test.told.state != TestState::Failed)
    };
    tests.filter(|test| holds_part(&test.told.name, part)).min_by_key(closeness)
}

/// Where a reply has masked a secret in a test's name, any text may stand.
pub fn holds_part(name: &str, part: &str) -> bool {
    let mut pieces = part.split(MASK_OPENING);
    let first = pieces.next();
    let mut texts = first.into_iter().chain(pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)));
    name.contains(part) || texts.try_fold(name, |rest, text| Some(rest.split_once(text)?.1)).is_some()
}

/// If `part` was to select a test of this run and is no whole name, the whole name to give instead.
pub fn retry_with_whole_name(run: &Run, part: Option<&str>) -> Result<Option<String>> {
    run.read(|state| {
        let observed = state.observations();
        let missed = part.filter(|_| observed.focused_test().is_none());
        missed.map(|part| whole_name(observed, part)).transpose()
    })
}

/// The whole name of the test that `part` names.
pub fn whole_name(observed: &Observations, part: &str) -> Result<String> {
    if let Some(test) = find_test(observed.tests().iter(), part) {
        return Ok(test.told.name.clone());
    }
    let (names, part) = (observed.tests().iter().map(|test| test.told.name.as_str()), text::clip(part, 200));
    match text::nearest(&part, names) {
        Some(near) => bail!("No test's name holds `{part}`. The nearest is `{near}`. Correct `test`."),
        None => {
            bail!("The command ran no test that the debugger knows as one, so `test` selects nothing. Leave it out.")
        }
    }
}
