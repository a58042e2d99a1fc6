//! Evaluates an expression at a stop, and has the adapter tell what it did. The program stays where it is.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::recorder::Recorder;
use super::{Trace, by_events};
use crate::dap::Variable;
use crate::dap::extension::FollowedCall;
use crate::dap::observing::WantedCalls;
use crate::dap::requests::{Evaluate, EvaluateContext};
use crate::error::{ErrorKind, Result, bail, error};
use crate::ops::inspect::values::Reader;
use crate::session::observed::Observations;
use crate::session::{Context, Run, State, Stop, Target};

/// How long an adapter has to end an evaluation whose time is up, and to tell the last of it.
const ENDING: Duration = Duration::from_secs(5);

pub struct Expression<'a> {
    pub run: &'a Run,
    pub context: &'a Context,
    pub stop: &'a Stop,
    pub text: &'a str,
    pub deadline: Instant,
}

impl Expression<'_> {
    /// The inner error is the evaluation's own.
    fn evaluate(&self, change: impl FnOnce(&mut Evaluate)) -> Result<Result<Variable>> {
        // What an earlier one still tells would be taken for this one's.
        if let Some(earlier) = self.run.read(|state| state.target(self.stop.target).and_then(Target::overdue_request)) {
            bail!("The debugger is still busy with {earlier}. Try again later, or use restart_debugging.");
        }
        let reader = Reader { deadline: self.deadline, ..Reader::at(self.run, self.context, self.stop)? };
        let mut request = reader.evaluation(EvaluateContext::Watch, self.text);
        // Rounded up, so that no adapter ends it before the deadline.
        request.mcp_timeout_ms += 1;
        change(&mut request);
        match self.run.answer(self.context, self.run.send(self.stop.target, &request), self.deadline + ENDING) {
            Err(cause) if cause.kind() == ErrorKind::Refused && Instant::now() >= self.deadline => {
                Ok(Err(error!(Timeout: "The evaluation timed out, and was ended. Raise `waitMs`.")))
            }
            Err(cause) if !matches!(cause.kind(), ErrorKind::Refused | ErrorKind::Timeout) => Err(cause),
            outcome => Ok(outcome),
        }
    }

    fn refuse<T>(&self, tool: &str) -> Result<T> {
        let name = &self.stop.dialect.profile().name;
        bail!("{name} cannot do {tool} inside an evaluation. Give `command` instead, or use evaluate_expression.")
    }

    /// Follows the `call`th call of `function`, by default the expression's outermost, and `levels` of its callees.
    pub fn follow(&self, function: Option<String>, file: Option<PathBuf>, call: u64, levels: usize) -> Result<Trace> {
        if !self.stop.dialect.profile().follows_evaluations {
            return self.refuse("trace_function");
        }
        let mut recorder = Recorder::new(self.run, self.context, self.stop, levels, self.deadline);
        let following = recorder.following();
        self.run.update(State::take_trace_events);
        let outcome =
            self.evaluate(|request| request.mcp_follow = Some(FollowedCall { function, file, call, following }))?;
        by_events::take_in(&mut recorder, following.budget);
        match outcome {
            Err(cause) if !recorder.has_begun() => return Err(cause),
            Ok(_) if !recorder.has_begun() && !recorder.is_lost() => {
                bail!("The expression made no such call in your code. Give `function`.")
            }
            Err(cause) if recorder.is_following() => recorder.lose(cause.to_string()),
            Ok(_) if recorder.is_following() => recorder.lose("The evaluation ended while it was suspended.".into()),
            _ => {}
        }
        Ok(recorder.finish())
    }

    /// The calls that it makes, and its value.
    pub fn record(&self, calls: WantedCalls) -> Result<(Observations, Result<Variable>)> {
        if !self.stop.dialect.profile().observes_evaluations {
            return self.refuse("trace_calls");
        }
        self.run.update(|state| state.observations_mut().take_calls());
        let outcome = self.evaluate(|request| request.mcp_calls = Some(calls))?;
        Ok((self.run.update(|state| state.observations_mut().take_calls()), outcome))
    }
}
