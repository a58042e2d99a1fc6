//! Keeps a breakpoint in the function that is paused, while others are taken away.
//!
//! With its last breakpoint, V8 drops the copy of a function's bytecode in which it sets them. The paused frame goes on
//! in that copy until its next call, and so would pass a step's end, or a breakpoint that is set afterwards.

use super::protocol::{CallFrame, Location};
use super::runtime::RUNTIME;
use super::target::Target;
use crate::json::json;

#[derive(Default)]
pub struct Anchor {
    /// The top frame of the latest pause, until it has been seen to.
    pub paused_frame: Option<CallFrame>,
    /// The function that has the anchor, and its V8 breakpoint.
    planted: Option<(Option<Location>, String)>,
}

impl Target {
    pub fn remove_v8_breakpoint(&mut self, v8_id: &str) {
        if let Some(top) = self.anchor.paused_frame.take()
            && self.is_user_code(&top.location)
            && self.anchor.planted.as_ref().is_none_or(|(function, _)| *function != top.function_location)
        {
            self.lift_anchor();
            self.anchor.planted = self.plant_anchor(&top).map(|v8_id| (top.function_location, v8_id));
        }
        self.inspector.send("Debugger.removeBreakpoint", json!({"breakpointId": v8_id}));
    }

    fn plant_anchor(&mut self, top: &CallFrame) -> Option<String> {
        let script_id = &top.location.script_id;
        let start = top.function_location.as_ref().filter(|start| start.position != Default::default());
        let places = self.possible_places(script_id, start.unwrap_or(&top.location).position, None);
        // A false condition hides the exceptions of its statement, and where a function returns there are none.
        let (place, condition) = match places.into_iter().rfind(|place| place.kind == "return") {
            Some(place) => (place.location, format!("{RUNTIME}.rules.verdict()")),
            None => (top.location.clone(), String::new()),
        };
        self.share_runtime(script_id);
        let (line, column) = (place.position.line, place.position.column);
        let url = self.url(&place);
        let params = json!({"url": url, "lineNumber": line, "columnNumber": column, "condition": condition});
        Some(self.set_v8_breakpoint("Debugger.setBreakpointByUrl", params))
    }

    /// For when the program goes on without a step.
    pub fn lift_anchor(&mut self) {
        self.anchor.paused_frame = None;
        if let Some((_, v8_id)) = self.anchor.planted.take() {
            self.remove_v8_breakpoint(&v8_id);
        }
    }
}
