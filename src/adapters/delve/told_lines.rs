//! Tells a traced call's lines in place of stops, each of which would cost several round trips to the core.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Session;
use super::inspect::Handles;
use super::running::Stop;
use crate::dap::preview::leaves_out;
use crate::error::{Result, bail};
use crate::json::json;

/// A line may bring other events with it, and all must fit in what the core holds.
const LINES_BETWEEN_STOPS: usize = 1000;
/// Large values that are slow to read are left to the core, which lowers the budget for them.
const SLOW: Duration = Duration::from_millis(5);
const STOPS_WHEN_SLOW: usize = 10;

/// What the core's last traced step has asked for, and how far the lines since then have got.
#[derive(Default)]
pub struct Telling {
    callee_levels: usize,
    content_budget: usize,
    lines_left: usize,
    stops_to_make: usize,
}

impl Telling {
    pub fn note_step(&mut self, arguments: &Value) {
        let number = |name| arguments[name].as_u64().unwrap_or(0) as usize;
        (self.callee_levels, self.content_budget) = (number("mcpLevels"), number("mcpContent"));
        self.stops_to_make = self.stops_to_make.saturating_sub(1);
        self.lines_left = if self.stops_to_make == 0 { LINES_BETWEEN_STOPS } else { 0 };
    }
}

impl Session<'_> {
    /// Takes the steps that the core would from the trace's queued stops, unless it has to see one.
    pub(super) fn pass_traced_stops(&mut self) -> Result<()> {
        while self.trace.is_some()
            && self.telling.lines_left > 0
            && self.queued.front().is_some_and(|stop| self.is_users_line(stop))
            && let Some(stop) = self.queued.pop_front()
        {
            self.telling.lines_left -= 1;
            self.content_budget = self.telling.content_budget;
            let goroutine = stop.goroutine;
            match self.tell_line(stop) {
                Ok(()) => self.step_past_line(goroutine, self.telling.callee_levels)?,
                Err(failure) => {
                    self.lose_trace(&failure.to_string())?;
                    self.queued.push_back(Stop::new("step", goroutine));
                }
            }
            self.handles = Handles::default();
        }
        Ok(())
    }

    fn is_users_line(&self, stop: &Stop) -> bool {
        let frames = self.rpc.frames(stop.goroutine, stop.hidden_frames + 1).unwrap_or_default();
        frames.get(stop.hidden_frames).is_some_and(|frame| self.sources.is_users(&frame.file))
    }

    pub(super) fn tell_line(&mut self, stop: Stop) -> Result<()> {
        let (began, scope) = (Instant::now(), stop.scope());
        let frames = self.rpc.frames(scope.goroutine, scope.frame + 1)?;
        let Some(frame) = frames.get(scope.frame) else { bail!("Its goroutine has ended.") };
        let real_stop = self.stop.replace(stop);
        let locals = self.locals(scope, frame).map(|locals| self.describe_all(scope, locals));
        self.stop = real_stop;
        let locals = locals?;
        if began.elapsed() > SLOW && locals.iter().any(|local| local["value"].as_str().is_some_and(leaves_out)) {
            (self.telling.lines_left, self.telling.stops_to_make) = (0, STOPS_WHEN_SLOW);
        }
        self.tell(json!({"kind": "line", "frame": self.describe_frame(0, frame), "locals": locals}));
        Ok(())
    }

    pub(super) fn step_past_line(&mut self, goroutine: i64, callee_levels: usize) -> Result<()> {
        let wants_callees = self.trace.as_ref().is_some_and(|trace| trace.levels() <= callee_levels);
        self.begin_traced_step(if wants_callees { "stepIn" } else { "next" }, goroutine)
    }

    pub(super) fn lose_trace(&mut self, reason: &str) -> Result<()> {
        self.tell(json!({"kind": "lost", "reason": reason}));
        self.end_trace()
    }
}
