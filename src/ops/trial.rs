//! A run that exists only to answer one question.

use std::sync::Arc;
use std::time::Instant;

use super::launch;
use super::wait::{self, Outcome, Wait};
use crate::error::Result;
use crate::session::{Context, Ending, Recipe, Run, Session};

/// Dropping it ends the program, so that no way out of a script leaves a process.
pub struct Trial {
    pub session: Arc<Session>,
    pub run: Arc<Run>,
    pub deadline: Instant,
}

impl Trial {
    pub fn start(session: Arc<Session>, recipe: Recipe, deadline: Instant) -> Result<Self> {
        Ok(Self { run: launch::start(&session, recipe)?, session, deadline })
    }

    /// The next stop or the end; `Running` when time is up or the program wants input that will never come.
    /// A server that listens is waited for, since a request may yet arrive.
    pub fn next(&self, context: &Context) -> Result<Outcome> {
        loop {
            match wait::wait(&self.run, context, &Wait { past_known_ports: true, ..Wait::until(self.deadline) })? {
                Outcome::Running(idle) if !idle.stdin && !self.is_late() => {}
                Outcome::Ended if self.run.read(|state| state.ending != Some(Ending::Finished)) => {
                    return Err(self.run.read(|state| state.not_paused()));
                }
                outcome => return Ok(outcome),
            }
        }
    }

    pub fn is_late(&self) -> bool {
        Instant::now() >= self.deadline
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if let Some(run) = self.session.close() {
            run.wait_ended();
        }
    }
}
