//! Keeps track, from one watched step to the next, of how a call will end whose result a watched variable is about to
//! get. That is needed where neither the call nor its caller will pause again, as in `finally { x = f() }`.

use std::ops::Range;

use super::protocol::{CallFrame, Location, Position, RemoteObject};
use super::target::Target;

/// The group of the remote objects that last until the call is forgotten.
const GROUP: &str = "watched";

pub struct WatchedCall {
    /// Where its caller stands, and how many frames the stack has up to its own.
    caller: Location,
    depth: usize,
    /// The `return` that it has last begun.
    returning: Option<Range<Position>>,
    pub ending: Ending,
}

#[derive(Clone)]
pub enum Ending {
    /// It has begun no `return`.
    Undecided,
    /// Nor has it gone on, outside a `finally`, since an exception was thrown.
    Raises,
    Returns(RemoteObject),
    Unknown,
}

impl Target {
    /// The frame at `home` waits for the result.
    pub fn track_call(&mut self, frames: &[CallFrame], home: usize) {
        let (caller, depth) = (frames[home].location.clone(), frames.len() - home + 1);
        let known = self.watched_call.take().filter(|call| call.caller == caller && call.depth == depth);
        let mut call = known.unwrap_or(WatchedCall { caller, depth, returning: None, ending: Ending::Unknown });
        if let Some(spot) = self.spot(&frames[0]).filter(|_| home == 1) {
            if spot.is_async() || spot.is_generator() || !self.is_called_directly(depth - 1) {
                call.ending = Ending::Unknown;
            } else if let Some(deferred) = spot.deferred_return() {
                if call.returning.replace(deferred.span.clone()) != Some(deferred.span) {
                    let value = self.predict(&frames[0], &deferred.rehearsal, GROUP);
                    call.ending = value.map_or(Ending::Unknown, Ending::Returns);
                }
            } else if !spot.is_in_finally() {
                (call.returning, call.ending) = (None, Ending::Undecided);
            } else if spot.finally_blocks_around_target().is_some() {
                call.ending = Ending::Unknown;
            }
        }
        self.watched_call = Some(call);
        self.hear_all_exceptions(true);
    }

    pub fn forget_call(&mut self) {
        if self.watched_call.take().is_some() {
            self.hear_all_exceptions(false);
            self.release_group(GROUP);
        }
    }
}

impl WatchedCall {
    pub fn note_exception(&mut self) {
        self.ending = match self.ending {
            Ending::Undecided | Ending::Raises => Ending::Raises,
            Ending::Returns(_) | Ending::Unknown => Ending::Unknown,
        };
    }
}
