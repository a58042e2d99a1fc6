//! What a trace is of: a command that it runs, or an expression at a session's current stop.

use std::time::Instant;

use super::Call;
use super::launch::{Command, Waiting};
use super::report;
use super::schema::arguments;
use crate::error::{Result, bail};
use crate::ops::trace::Expression;

arguments! {
    struct Subject(waiting: Waiting) {
        /// As typed
        command: Option<String>,
        cwd: Option<String>,
        /// NAME=value
        env: Option<Vec<String>>,
        stdin: Option<String>,
        language: Option<String>,
        adapter: Option<String>,
        /// Instead of command: evaluated at the current stop
        expression: Option<String>,
        session_id: Option<String>,
    }
}

pub enum Chosen {
    Command(Command),
    Expression(String),
}

impl Subject {
    pub fn deadline(&self) -> Instant {
        report::deadline(self.waiting.wait_ms, report::LAUNCH_WAIT_MS)
    }

    pub fn choose(&self) -> Result<Chosen> {
        let Self { waiting, command, cwd, env, stdin, language, adapter, expression, .. } = self.clone();
        match (command, expression) {
            (Some(command), None) => {
                Ok(Chosen::Command(Command { waiting, command, cwd, env, stdin, language, adapter }))
            }
            (None, Some(expression)) => Ok(Chosen::Expression(expression)),
            (None, None) => {
                bail!("The required argument `command` is missing. At a stop, `expression` may take its place.")
            }
            (Some(_), Some(_)) => bail!("Give `command` or `expression`, not both."),
        }
    }

    pub fn at_stop<T>(
        &self,
        call: &Call<'_>,
        text: &str,
        work: impl FnOnce(&Expression<'_>) -> Result<T>,
    ) -> Result<T> {
        let session = call.debugger.session(self.session_id.as_deref())?;
        call.attend(&session, || {
            let run = session.started()?;
            let stop = run.read(|state| state.current_stop())?;
            work(&Expression { run: &run, context: call.context, stop: &stop, text, deadline: self.deadline() })
        })
    }
}
