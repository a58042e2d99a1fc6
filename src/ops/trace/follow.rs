//! Runs a program to one call of a function, and has that call followed to its end.

use std::path::Path;
use std::sync::Arc;

use super::recorder::Recorder;
use super::{CutShort, OneShotRun, Trace, by_events, by_stepping};
use crate::dap::StackFrame;
use crate::error::Result;
use crate::ops::paths;
use crate::ops::stops::wait::Outcome;
use crate::ops::stops::{breakpoints, resume};
use crate::session::{Context, State, Stop};

/// How a run that waited for one call went.
pub enum Arrival {
    /// It is stopped at the call's start.
    Reached(Arc<Stop>),
    CutShort(CutShort),
    /// The program, or the test that matters, ended after this many of the calls.
    Missed(u64),
}

/// Runs to the `call`th stop at the session's function breakpoint, among those in `file`.
pub fn reach(one_shot: &OneShotRun, context: &Context, call: u64, file: Option<&Path>) -> Result<Arrival> {
    let is_too_late = |state: &State| state.observations().has_focused_test_ended();
    let mut passed = 0;
    loop {
        let stop = match one_shot.next(context, &is_too_late)? {
            Outcome::Stopped(stop) => stop,
            Outcome::Running(idle) if !one_shot.run.read(is_too_late) => {
                return Ok(Arrival::CutShort(CutShort::Waiting(idle)));
            }
            Outcome::Running(_) | Outcome::Ended => return Ok(Arrival::Missed(passed)),
        };
        let path = stop.frames.first().and_then(StackFrame::path).map(paths::real);
        let is_in_file = file.is_none_or(|file| path.is_some_and(|path| path.ends_with(file)));
        if !stop.fired.is_empty() && is_in_file {
            passed += 1;
            if passed == call {
                return Ok(Arrival::Reached(stop));
            }
        }
        resume::proceed(&one_shot.run, context, &stop)?;
    }
}

/// Follows the call at whose start the program is stopped, and `depth` levels of its callees.
pub fn follow(one_shot: &OneShotRun, context: &Context, entry: Arc<Stop>, depth: usize) -> Result<Trace> {
    // Without the breakpoint, a recursive call is a callee like any other.
    one_shot.session.edit_breakpoints(Vec::clear);
    breakpoints::reconcile(&one_shot.run, context)?;
    let mut recorder = Recorder::new(&one_shot.run, context, &entry, depth, one_shot.deadline);
    let sight = recorder.look(&entry)?;
    recorder.enter(sight);
    if entry.dialect.profile().traces_calls {
        by_events::follow(&mut recorder, entry)?;
    } else {
        by_stepping::follow(&mut recorder, entry)?;
    }
    Ok(recorder.finish())
}
