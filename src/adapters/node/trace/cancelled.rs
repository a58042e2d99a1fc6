//! Notices when a callee that is not followed cancels an exception, by jumping out of a `finally`. V8 does not show
//! that, so the net has each such jump while the exception is on its way.

use std::ops::Range;

use serde_json::Value;

use super::level::{Level, Outcome, ResultCall};
use crate::adapters::node::protocol::{CallFrame, Location, Position};
use crate::adapters::node::target::Target;
use crate::json::json;

/// An exception's possible ends, and what was known of the followed call before it was thrown.
pub struct Cancellable {
    jumps: Vec<Jump>,
    outcome: Option<Outcome>,
    exception: Option<Value>,
    is_throwing: bool,
    result_call: Option<ResultCall>,
}

struct Jump {
    /// How many frames the stack has up to the one that would jump.
    depth: usize,
    place: Location,
    /// The statement, in the script's text.
    span: Range<Position>,
}

impl Cancellable {
    pub fn places(&self) -> impl Iterator<Item = Location> {
        self.jumps.iter().map(|jump| jump.place.clone())
    }
}

impl Target {
    /// An exception is about to be put down to the call, whose frame is at `own`.
    pub(super) fn note_cancellable(&mut self, level: &mut Level, frames: &[CallFrame], own: usize) {
        let mut jumps = Vec::new();
        for (at, frame) in frames[..own].iter().enumerate() {
            let spans = self.spot(frame).map(|spot| spot.cancelling_jumps()).unwrap_or_default();
            let Some(script) = self.scripts.get(&frame.location.script_id) else { continue };
            for span in spans {
                let place = Location::new(&frame.location.script_id, script.to_v8(span.start));
                jumps.push(Jump { depth: frames.len() - at, place, span });
            }
        }
        if !jumps.is_empty() {
            level.cancellable.push(Cancellable {
                jumps,
                outcome: level.outcome.clone(),
                exception: level.exception.clone(),
                is_throwing: level.is_throwing,
                result_call: level.result_call.clone(),
            });
        }
    }

    /// Takes back the exceptions that the top frame is about to cancel.
    pub(super) fn see_to_cancelling(&mut self, level: &mut Level, frames: &[CallFrame]) {
        let Some(Location { script_id, position }) = frames.first().map(|top| &top.location) else { return };
        let Some(position) = self.scripts.get(script_id).map(|script| script.to_text(*position)) else { return };
        let is_here = |jump: &Jump| {
            jump.depth == frames.len() && jump.place.script_id == *script_id && jump.span.contains(&position)
        };
        let Some(oldest) = level.cancellable.iter().position(|thrown| thrown.jumps.iter().any(is_here)) else { return };
        let Some(before) = level.cancellable.drain(oldest..).next() else { return };
        (level.outcome, level.exception, level.is_throwing) = (before.outcome, before.exception, before.is_throwing);
        if let Some(variable) = before.result_call.as_ref().and_then(|call| call.variable.as_ref()) {
            self.tell_runtime("keepUnknown", json!([level.index, variable]));
        }
        level.result_call = before.result_call;
    }
}
