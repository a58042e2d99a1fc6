//! What a script carries while it runs: its caller's cancellation and progress, and its turn among pipelined calls.

use std::cell::{Cell, RefCell};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, never, select_biased};

use crate::error::{Result, bail};
use crate::sync::lock;

/// How often a long wait reports progress, and how long any one wait may hold up the calls behind it.
const TICK: Duration = Duration::from_secs(1);
const MAX_QUEUEING: Duration = Duration::from_secs(30);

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

/// A queue of calls. It remembers only the last one, since each call waits for the one before it.
#[derive(Default)]
pub struct Lane(Mutex<Option<Receiver<()>>>);

/// A call's place in some lanes. Dropping it lets the next calls go.
pub struct Turn {
    before: Vec<Receiver<()>>,
    _held: Sender<()>,
    taken: Instant,
}

impl Turn {
    pub fn take<'a>(lanes: impl IntoIterator<Item = &'a Lane>) -> Self {
        let (held, released) = bounded(0);
        Self {
            before: lanes.into_iter().filter_map(|lane| lock(&lane.0).replace(released.clone())).collect(),
            _held: held,
            taken: Instant::now(),
        }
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
}

impl Context {
    /// Waits for the calls that arrived earlier.
    pub fn enter(caller: Caller, turn: Turn) -> Self {
        let deadline = Instant::now() + MAX_QUEUEING;
        for earlier in &turn.before {
            let _ = earlier.recv_deadline(deadline);
        }
        Self { caller, arrived: Some(turn.taken), turn: RefCell::new(Some(turn)), ..Self::default() }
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
                recv(self.caller.cancelled) -> _ => bail!("The call was cancelled."),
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
