//! Turns changes of the run's state into DAP events for one IDE.
//!
//! It compares the state with what the IDE was last told. So a late IDE gets the current stop and the output so far
//! just as it gets later ones, and a slow IDE needs no queue.

use std::io;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::guest::Guest;
use crate::os::Status;
use crate::session::{Context, State, Stop};

const ADMISSION: Duration = Duration::from_secs(30);
/// Every wait has a deadline. This one is simply renewed.
const WATCH: Duration = Duration::from_secs(3600);
/// How many entries of output are copied under the run's lock at a time.
const BATCH: usize = 64;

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
    let settled = |state: &State| (guest.is_admitted() || !guest.mirror.is_open(state)).then_some(());
    let _ = guest.run.wait_until(context, Instant::now() + ADMISSION, settled);
    if guest.is_admitted()
        && let Err(cause) = forward(guest, context)
    {
        log::debug!("stopped sending events to an IDE: {cause}");
    }
}

fn forward(guest: &Guest<'_>, context: &Context) -> io::Result<()> {
    let mut told = Told::default();
    loop {
        let changed = |state: &State| (told.is_behind(state) || !guest.mirror.is_open(state)).then_some(());
        guest.run.wait_until(context, Instant::now() + WATCH, changed).map_err(io::Error::other)?;
        let (events, over) = guest.run.update(|state| {
            let mut events = told.catch_up(state);
            // The last output of an ended run is still due, but not that of a run that goes on unexposed.
            let over = !guest.mirror.is_open(state) && (state.ending.is_none() || !told.is_behind(state));
            if let (true, Some(Status::Code(code))) = (over, &state.status) {
                events.push(("exited", json!({"exitCode": code})));
            }
            (events, over)
        });
        events.into_iter().try_for_each(|(name, body)| guest.event(name, body))?;
        if over {
            return guest.event("terminated", json!({}));
        }
    }
}

impl Told {
    fn is_behind(&self, state: &State) -> bool {
        let current = state.stops.front().map(|stop| stop.number);
        self.bytes < state.output.total || current != self.stop.map(|(number, _)| number)
    }

    fn catch_up(&mut self, state: &mut State) -> Vec<(&'static str, Value)> {
        let mut events = vec![];
        let current = state.stops.front().cloned();
        if let Some((_, thread)) = self.stop.take_if(|told| current.as_ref().is_none_or(|stop| stop.number != told.0)) {
            events.push(("continued", json!({"threadId": thread, "allThreadsContinued": true})));
        }
        let entries: Vec<_> = state.output.after(self.entry).take(BATCH).collect();
        self.entry = entries.last().map_or(self.entry, |entry| entry.seq);
        events.extend(
            entries.iter().map(|entry| ("output", json!({"category": entry.category, "output": entry.output}))),
        );
        if entries.len() < BATCH {
            self.bytes = state.output.total;
        }
        if let Some(stop) = current.filter(|_| self.stop.is_none()) {
            let thread = state.handles.thread_id(stop.target, stop.thread);
            self.stop = Some((stop.number, thread));
            events.push(("stopped", stopped(&stop, thread)));
        }
        events
    }
}

fn stopped(stop: &Stop, thread: u64) -> Value {
    let mut body = json!({"reason": stop.reason.name(), "threadId": thread, "allThreadsStopped": true});
    if let Some(exception) = &stop.exception {
        body["text"] = exception.type_name.as_str().into();
    }
    body
}
