//! Follows or records the calls of an evaluation. The core sees no stop, so each line is told as it is reached.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Session;
use super::api::{Frame, State};
use super::breakpoints::Group;
use super::inspect::MAX_FRAMES;
use super::names::outermost_callee;
use super::observe::Calls;
use crate::dap::extension::FollowedCall;
use crate::error::{Attempt, Result, bail};

/// The runtime's function under which Delve's calls run.
const CALL_WRAPPER: &str = "runtime.debugCallWrap";
/// A line may bring other events with it, and all must fit in what the core holds.
const MAX_LINES: usize = 2500;

/// The call that is to be followed, or is being.
pub struct Followed {
    /// How many calls of the function are still to come, up to that one.
    calls_to_come: u64,
    callee_levels: usize,
    lines_told: usize,
}

impl Session<'_> {
    pub(super) fn evaluate_as_asked(&mut self, arguments: &Value) -> Result<Value> {
        let allowed = Duration::from_millis(arguments["mcpTimeoutMs"].as_u64().unwrap_or_default() / 2);
        let is_traced = arguments["mcpCalls"].is_object() || arguments["mcpFollow"].is_object();
        self.tracing_until = is_traced.then(|| Instant::now() + allowed);
        if arguments["mcpCalls"].is_object() {
            let wanted = serde_json::from_value(arguments["mcpCalls"].clone()).attempt("read which calls to record")?;
            let goroutine = self.handles.scope(&arguments["frameId"])?.goroutine;
            self.record_evaluation(goroutine, Calls::new(wanted, allowed), |session| session.evaluate(arguments))
        } else if is_traced {
            self.follow_evaluation(arguments)
        } else {
            self.evaluate(arguments)
        }
    }

    fn follow_evaluation(&mut self, arguments: &Value) -> Result<Value> {
        let asked = serde_json::from_value(arguments["mcpFollow"].clone()).attempt("read which call to follow")?;
        self.await_call(asked, arguments["expression"].as_str().unwrap_or_default())?;
        let waiting_stops = std::mem::take(&mut self.queued);
        let outcome = self.evaluate(arguments);
        (self.followed, self.queued) = (None, waiting_stops);
        if !self.exited {
            self.end_trace()?;
            self.unplant(&Group::Followed)?;
        }
        outcome
    }

    fn await_call(&mut self, asked: FollowedCall, expression: &str) -> Result<()> {
        let Some(function) = asked.function.as_deref().or_else(|| outermost_callee(expression)) else {
            bail!("The expression is no call by name, so give `function`.");
        };
        let mut places = self.plant_functions(function)?;
        places.retain(|place| asked.file.as_ref().is_none_or(|file| self.sources.real(&place.file).ends_with(file)));
        self.want_ours(Group::Followed, places.iter().map(|place| place.id).collect())?;
        self.content_budget = asked.following.budget as usize;
        self.followed =
            Some(Followed { calls_to_come: asked.call, callee_levels: asked.following.levels, lines_told: 0 });
        Ok(())
    }

    /// Takes in one of Delve's stops during a call of ours, and gives the command that takes the program further. No
    /// breakpoint of the user's is judged.
    pub(super) fn pass_stop_in_call(&mut self, state: State) -> Result<&'static str> {
        if self.observer.records_evaluation() {
            for thread in &state.threads {
                thread.breakpoint.iter().try_for_each(|site| self.pass_probes(site.id, thread.goroutine))?;
            }
            self.sync()?;
        }
        let Some(mut followed) = self.followed.take() else { return Ok("continue") };
        match self.trace.take() {
            Some(trace) => self.move_trace(trace, state, false)?,
            None => self.begin_if_due(&mut followed, &state)?,
        }
        while let Some(stop) = self.queued.pop_front().filter(|_| self.trace.is_some()) {
            let (goroutine, told) = (stop.goroutine, self.tell_line(stop));
            followed.lines_told += 1;
            match told {
                Err(failure) => self.lose_trace(&failure.to_string())?,
                Ok(()) if followed.lines_told >= MAX_LINES => self.lose_trace(
                    "An expression's trace has room for only a few thousand lines. Trace a command instead.",
                )?,
                Ok(()) if self.tracing_until.is_some_and(|end| Instant::now() > end) => {
                    self.lose_trace("Time ran out. Raise `waitMs`.")?;
                }
                Ok(()) => self.step_past_line(goroutine, followed.callee_levels)?,
            }
        }
        self.followed = Some(followed);
        let Some((command, goroutine)) = self.trace.as_ref().map(|trace| (trace.command, trace.goroutine)) else {
            return Ok("continue");
        };
        self.select_for(command, goroutine)?;
        Ok(command)
    }

    fn begin_if_due(&mut self, followed: &mut Followed, state: &State) -> Result<()> {
        for thread in &state.threads {
            let groups = thread.breakpoint.iter().flat_map(|site| self.breakpoints.at(site.id));
            if groups.into_iter().all(|(_, group, _)| group != Group::Followed) {
                continue;
            }
            let is_wrapper = |frame: &Frame| frame.function.name.starts_with(CALL_WRAPPER);
            if self.rpc.frames(thread.goroutine, MAX_FRAMES)?.iter().any(is_wrapper) {
                followed.calls_to_come = followed.calls_to_come.saturating_sub(1);
                if followed.calls_to_come == 0 {
                    self.unplant(&Group::Followed)?;
                    return self.enter_trace(thread.goroutine);
                }
            }
        }
        Ok(())
    }
}
