//! Turns changes of the run's state into DAP events for one IDE.
//!
//! It compares the state with what the IDE was last told. So a late IDE gets the current stop and the output so far
//! just as it gets later ones, and a slow IDE needs no queue.

use std::io;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::guest::Guest;
use crate::dap;
use crate::os::Status;
use crate::session::{Category, Context, State};

const ADMISSION: Duration = Duration::from_secs(30);
/// Every wait has a deadline. This one is simply renewed.
const WATCH: Duration = Duration::from_secs(3600);
/// How many entries of output are copied under the run's lock at a time.
const BATCH: usize = 64;

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Event {
    Stopped { reason: &'static str, thread_id: u64, text: Option<String>, all_threads_stopped: bool },
    Continued { thread_id: u64, all_threads_continued: bool },
    Output { category: Category, output: String },
    Exited { exit_code: i32 },
    Terminated {},
}

impl Event {
    fn send(&self, guest: &Guest<'_>) -> io::Result<()> {
        let name = match self {
            Self::Stopped { .. } => "stopped",
            Self::Continued { .. } => "continued",
            Self::Output { .. } => "output",
            Self::Exited { .. } => "exited",
            Self::Terminated {} => "terminated",
        };
        guest.event(name, dap::to_body(self))
    }
}

#[derive(Default)]
struct Told {
    /// The stop's number, and our id of its thread.
    stop: Option<(u64, u64)>,
    /// The last entry of the transcript, and how long the transcript was when the IDE last had all of it.
    entry: u64,
    bytes: u64,
}

/// Returns when the IDE has left or failed to attach in time, or the mirror has closed.
pub fn follow(guest: &Guest<'_>, context: &Context) {
    let mut is_settled = |state: &State| guest.is_admitted() || !guest.mirror.is_open(state);
    let _ = guest.run.wait_until(context, Instant::now() + ADMISSION, &mut is_settled);
    if guest.is_admitted()
        && let Err(cause) = forward(guest, context)
    {
        log::debug!("stopped sending events to an IDE: {cause}");
    }
}

fn forward(guest: &Guest<'_>, context: &Context) -> io::Result<()> {
    let mut told = Told::default();
    loop {
        let mut has_news = |state: &State| told.is_behind(state) || !guest.mirror.is_open(state);
        guest.run.wait_until(context, Instant::now() + WATCH, &mut has_news).map_err(io::Error::other)?;
        let (events, is_over) = guest.run.update(|state| {
            let mut events = told.catch_up(state);
            // The last output of an ended run is still due, but not that of a run that goes on unexposed.
            let is_over = !guest.mirror.is_open(state) && (!state.is_over() || !told.is_behind(state));
            if is_over && let Some(Status::Code(code)) = state.lifecycle().status() {
                events.push(Event::Exited { exit_code: *code });
            }
            (events, is_over)
        });
        events.iter().try_for_each(|event| event.send(guest))?;
        if is_over {
            return Event::Terminated {}.send(guest);
        }
    }
}

impl Told {
    fn is_behind(&self, state: &State) -> bool {
        let current = state.stops().current().map(|stop| stop.number);
        self.bytes < state.transcript().output().total() || current != self.stop.map(|(number, _)| number)
    }

    fn catch_up(&mut self, state: &mut State) -> Vec<Event> {
        let mut events = vec![];
        let current = state.stops().current().cloned();
        if let Some((_, thread_id)) =
            self.stop.take_if(|told| current.as_ref().is_none_or(|stop| stop.number != told.0))
        {
            events.push(Event::Continued { thread_id, all_threads_continued: true });
        }
        let output = state.transcript_mut().output_mut();
        let total = output.total();
        let entries: Vec<_> = output.after(self.entry).take(BATCH).collect();
        self.entry = entries.last().map_or(self.entry, |entry| entry.seq);
        if entries.len() < BATCH {
            self.bytes = total;
        }
        events.extend(
            entries.iter().map(|entry| Event::Output { category: entry.category, output: entry.output.clone() }),
        );
        if let Some(stop) = current.filter(|_| self.stop.is_none()) {
            self.stop = Some((stop.number, stop.thread_id));
            events.push(Event::Stopped {
                reason: stop.reason.name(),
                thread_id: stop.thread_id,
                text: stop.exception.as_ref().map(|exception| exception.type_name.clone()),
                all_threads_stopped: true,
            });
        }
        events
    }
}
