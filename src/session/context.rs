//! What a script carries while it runs: its caller's cancellation and progress, and what its reply will tell.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, never, select_biased};

use super::{Stop, Turn};
use crate::error::{Result, bail};

/// How often a long wait reports progress, and how long any one wait may hold up the calls behind it.
const TICK: Duration = Duration::from_secs(1);

pub type Progress = Box<dyn Fn(&str) + Send + Sync>;

pub struct Caller {
    /// Dropping the sender cancels the call.
    pub cancelled: Receiver<()>,
    pub progress: Option<Progress>,
}

impl Default for Caller {
    fn default() -> Self {
        Self { cancelled: never(), progress: None }
    }
}

#[derive(Default)]
pub struct Context {
    caller: Caller,
    /// When the call was received.
    pub arrived: Option<Instant>,
    turn: RefCell<Option<Turn>>,
    activity: RefCell<Option<String>>,
    last_report: Cell<Option<Instant>>,
    /// The stops that the reply tells of.
    carried: RefCell<Vec<Arc<Stop>>>,
}

impl Context {
    pub fn new(caller: Caller) -> Self {
        Self { caller, ..Self::default() }
    }

    /// Waits for the calls that arrived earlier.
    pub fn enter(caller: Caller, turn: Turn) -> Self {
        turn.wait();
        Self { arrived: Some(turn.taken), turn: RefCell::new(Some(turn)), ..Self::new(caller) }
    }

    /// Notes that the reply tells of this stop.
    pub fn carry(&self, stop: &Arc<Stop>) {
        self.carried.borrow_mut().push(stop.clone());
    }

    /// The reply has become a bare error, which tells of no stop.
    pub fn drop_carried(&self) {
        self.carried.take();
    }

    /// The reply is on its way to the caller. Only this makes a stop count as seen.
    pub fn delivered(self) {
        for stop in self.carried.take() {
            stop.mark_seen();
        }
    }

    /// Lets later calls go ahead. A script does this when it starts to wait for the program.
    pub fn yield_turn(&self) {
        self.turn.take();
    }

    /// Sets what progress notifications say.
    pub fn describe(&self, activity: String) {
        self.activity.replace(Some(activity));
    }

    pub fn check(&self) -> Result<()> {
        self.receive(&never::<()>(), Instant::now()).map(drop)
    }

    /// The next message; `None` at the deadline or when the sender has gone; an error when the call is cancelled.
    pub fn receive<T>(&self, channel: &Receiver<T>, deadline: Instant) -> Result<Option<T>> {
        loop {
            self.report();
            let left = deadline.saturating_duration_since(Instant::now());
            select_biased! {
                recv(self.caller.cancelled) -> _ => bail!(Cancelled: "The call was cancelled."),
                recv(channel) -> message => return Ok(message.ok()),
                default(left.min(TICK)) => {}
            }
            if left <= TICK {
                return Ok(None);
            }
            self.yield_turn();
        }
    }

    fn report(&self) {
        let Some(progress) = &self.caller.progress else { return };
        match self.last_report.get() {
            Some(last) if last.elapsed() < TICK => return,
            Some(_) => progress(self.activity.borrow().as_deref().unwrap_or("Waiting for the program")),
            None => {}
        }
        self.last_report.set(Some(Instant::now()));
    }
}
