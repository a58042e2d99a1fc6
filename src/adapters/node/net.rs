//! Temporary breakpoints that catch a frame wherever it goes next.
//!
//! V8 prepares a step in the function that runs, and moves it to the caller only at a place where that function
//! returns. There is none for a `return` or an exception that goes through a `finally` or out of a `for…of`, so the
//! program would run on to its end. Any other pause ends V8's step too.

use std::collections::HashMap;

use super::protocol::{CallFrame, Location};
use super::target::Target;
use crate::json::json;

/// The V8 breakpoint at each place.
#[derive(Default)]
pub struct Net(HashMap<Location, String>);

impl Net {
    pub fn places(&self) -> Vec<Location> {
        self.0.keys().cloned().collect()
    }
}

impl Target {
    /// The places that catch the frame when it runs again.
    pub fn landings(&mut self, frame: &CallFrame) -> Vec<Location> {
        let positions = self.spot(frame).map(|spot| spot.landings()).unwrap_or_default();
        let Some(script) = self.scripts.get(&frame.location.script_id) else { return vec![] };
        positions.into_iter().map(|at| Location::new(&frame.location.script_id, script.to_v8(at))).collect()
    }

    /// Replaces the net. Only while paused.
    pub fn set_net(&mut self, places: Vec<Location>) {
        for (place, v8_id) in std::mem::take(&mut self.net.0) {
            if places.contains(&place) {
                self.net.0.insert(place, v8_id);
            } else {
                self.remove_v8_breakpoint(&v8_id);
            }
        }
        let (mut new_places, mut requests) = (Vec::new(), Vec::new());
        for place in places {
            if let Some(script) = self.scripts.get(&place.script_id)
                && !self.net.0.contains_key(&place)
                && !new_places.contains(&place)
            {
                // By the script's id, it would be refused as a duplicate of a wanted breakpoint at the same place.
                let (line, column) = (place.position.line, place.position.column);
                requests.push(json!({"scriptHash": script.hash, "lineNumber": line, "columnNumber": column}));
                new_places.push(place);
            }
        }
        let sent: Vec<_> =
            requests.into_iter().map(|params| self.inspector.send("Debugger.setBreakpointByUrl", params)).collect();
        for (place, id) in new_places.into_iter().zip(sent) {
            if let Some(v8_id) = self.inspector.answer(id).unwrap_or_default()["breakpointId"].as_str() {
                self.net.0.insert(place, v8_id.to_owned());
            }
        }
    }
}
