//! Keeps the time that a test spends halted from running out its `-timeout`.
//!
//! The testing package starts one timer for the whole run. It is moved on as the runtime's own `Timer.Reset` would move
//! it: with a later `when`, and the mark that has the scheduler sort it again. That is the layout since Go 1.23. With any
//! other, an expression below fails to evaluate, and the user is warned.

use std::time::{Duration, Instant};

use super::Session;
use super::api::{PREVIEW, Scope};
use crate::error::{Attempt, Result, error};

/// Shorter halts, such as a logpoint's, are added up, since moving the timer takes several requests.
const LEAST_SHIFT: Duration = Duration::from_millis(100);
/// The runtime's `timerModified`.
const MODIFIED: u8 = 2;
const MAIN_GOROUTINE: i64 = 1;
const MAX_FRAMES: usize = 50;

#[derive(Default)]
pub struct Alarm {
    halted_at: Option<Instant>,
    /// The time halted by which the timer has not been moved yet.
    owed: Duration,
    has_warned: bool,
}

impl Alarm {
    pub fn note_halt(&mut self) {
        self.halted_at.get_or_insert_with(Instant::now);
    }
}

impl Session<'_> {
    /// To be called just before the program runs.
    pub(super) fn postpone_alarm(&mut self) {
        self.alarm.owed += self.alarm.halted_at.take().map_or(Duration::ZERO, |start| start.elapsed());
        if self.alarm.owed < LEAST_SHIFT || self.alarm.has_warned {
            return;
        }
        let owed = std::mem::take(&mut self.alarm.owed);
        let has_timeout = self.rpc.eval_as_is(Scope::top(-1), "*testing.timeout > 0", PREVIEW);
        if has_timeout.is_ok_and(|answer| answer.value == "true") && self.move_timer(owed).is_err() {
            self.alarm.has_warned = true;
            self.client.warn("The time spent paused counts towards -timeout, and may fail the test. Run it without.");
        }
    }

    fn move_timer(&self, shift: Duration) -> Result<()> {
        let frames = self.rpc.frames(MAIN_GOROUTINE, MAX_FRAMES)?;
        let Some(frame) = frames.iter().position(|frame| frame.function.name == "testing.(*M).Run") else {
            return Ok(());
        };
        let scope = Scope { goroutine: MAIN_GOROUTINE, frame };
        let pointer = self.rpc.eval_as_is(scope, "m.timer", PREVIEW)?;
        let address = pointer.children.first().ok_or_else(|| error!("The timer is optimized out."))?.addr;
        if address == 0 {
            return Ok(());
        }
        let [when, state] = ["when", "state"].map(|field| format!("(*runtime.timeTimer)({address}).timer.{field}"));
        let due: u64 = self.rpc.eval_as_is(scope, &when, PREVIEW)?.value.parse().attempt("read the timer")?;
        // Zero is a timer that has been stopped.
        if due > 0 {
            self.rpc.set(scope, &state, &format!("{state} | {MODIFIED}"))?;
            self.rpc.set(scope, &when, &(u128::from(due) + shift.as_nanos()).min(i64::MAX as u128).to_string())?;
        }
        Ok(())
    }
}
