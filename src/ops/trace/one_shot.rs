//! A run that exists only to answer one question.

use std::sync::Arc;
use std::time::Instant;

use crate::error::Result;
use crate::ops::start;
use crate::ops::stops::wait::{self, Idle, Outcome, Wait};
use crate::session::{Context, Ending, Recipe, Run, Session, State};

/// Dropping it ends the program, so that no way out of a script leaves a process.
pub struct OneShotRun {
    pub session: Arc<Session>,
    pub run: Arc<Run>,
    pub deadline: Instant,
}

/// Why an answer is not the whole of it.
#[derive(Debug, Clone)]
pub enum CutShort {
    /// Time ran out, or the program waits for input that will never come.
    Waiting(Idle),
    /// The call could not be followed further, for this reason.
    Lost(String),
}

impl OneShotRun {
    pub fn start(session: Arc<Session>, recipe: Recipe, deadline: Instant) -> Result<Self> {
        Ok(Self { run: start::start(&session, recipe)?, session, deadline })
    }

    pub fn next(&self, context: &Context, is_enough: &dyn Fn(&State) -> bool) -> Result<Outcome> {
        next(&self.run, context, self.deadline, is_enough)
    }

    pub fn end(&self) {
        if let Some(run) = self.session.close() {
            run.wait_ended();
        }
    }
}

impl Drop for OneShotRun {
    fn drop(&mut self) {
        self.end();
    }
}

/// The next stop or the end. It is `Running` when time is up, when the program wants input, or once `is_enough`
/// holds. A server that listens is waited for, since a request may yet arrive.
pub(super) fn next(
    run: &Run,
    context: &Context,
    deadline: Instant,
    is_enough: &dyn Fn(&State) -> bool,
) -> Result<Outcome> {
    let wait = Wait { past_known_ports: true, is_enough, ..Wait::until(deadline) };
    loop {
        let outcome = wait::wait(run, context, &wait)?;
        let is_late = Instant::now() >= deadline;
        match outcome {
            Outcome::Running(idle) if !idle.stdin && !is_late && !run.read(is_enough) => {}
            Outcome::Stopped(_) if is_late => return Ok(Outcome::Running(Idle::default())),
            Outcome::Ended if run.read(|state| state.lifecycle().ending() != Some(&Ending::Finished)) => {
                return Err(run.read(State::not_paused));
            }
            outcome => return Ok(outcome),
        }
    }
}
