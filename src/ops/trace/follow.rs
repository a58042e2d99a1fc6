//! Runs a program to one call of a function, and has that call followed to its end.

use std::path::PathBuf;
use std::sync::Arc;

use super::recorder::Recorder;
use super::{CutShort, OneShotRun, Trace, by_events, by_stepping};
use crate::dap::StackFrame;
use crate::error::Result;
use crate::ops::paths;
use crate::ops::stops::wait::Outcome;
use crate::ops::stops::{breakpoints, resume};
use crate::session::{Context, Stop};

/// Which call to follow, among those at which the session's function breakpoint stops.
pub struct Subject {
    /// Counted from 1, among the calls in `file`.
    pub call: u64,
    pub file: Option<PathBuf>,
    /// How many levels of callees to follow too.
    pub depth: usize,
}

pub fn follow(one_shot: &OneShotRun, context: &Context, subject: &Subject) -> Result<Trace> {
    let mut trace = Trace::default();
    let Some(entry) = reach(one_shot, context, subject, &mut trace)? else { return Ok(trace) };
    // Without the breakpoint, a recursive call is a callee like any other.
    one_shot.session.edit_breakpoints(Vec::clear);
    breakpoints::reconcile(&one_shot.run, context)?;
    let mut recorder = Recorder::begin(one_shot, context, trace, &entry, subject.depth)?;
    if entry.dialect.profile().traces_calls {
        by_events::follow(&mut recorder, entry)?;
    } else {
        by_stepping::follow(&mut recorder, entry)?;
    }
    Ok(recorder.finish())
}

fn reach(one_shot: &OneShotRun, context: &Context, subject: &Subject, trace: &mut Trace) -> Result<Option<Arc<Stop>>> {
    loop {
        let stop = match one_shot.next(context, &|_| false)? {
            Outcome::Stopped(stop) => stop,
            Outcome::Ended => return Ok(None),
            Outcome::Running(idle) => {
                trace.cut_short = Some(CutShort::Waiting(idle));
                return Ok(None);
            }
        };
        let path = stop.frames.first().and_then(StackFrame::path).map(paths::real);
        let is_in_file = subject.file.as_ref().is_none_or(|file| path.is_some_and(|path| path.ends_with(file)));
        if !stop.fired.is_empty() && is_in_file {
            if trace.passed + 1 == subject.call {
                return Ok(Some(stop));
            }
            trace.passed += 1;
        }
        resume::proceed(&one_shot.run, context, &stop)?;
    }
}
