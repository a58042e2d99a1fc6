//! Keeps a stop at a function breakpoint in that function.
//!
//! Where a function begins with an inlined call, LLDB shows the stop in the callee. A condition would then be evaluated
//! there, and a trace would follow the wrong function.

use std::collections::HashMap;

use serde_json::Value;

use crate::adapters::native::syntax::bare_name;

const MAX_INLINED: u64 = 32;

#[derive(Default)]
pub struct Entries {
    /// The function of each function breakpoint, by its id.
    wanted: HashMap<i64, String>,
    /// The function that a thread has just entered, by the thread's id.
    entered: HashMap<i64, String>,
}

impl Entries {
    pub fn note_breakpoints(&mut self, asked: &Value, answer: &Value) {
        let [asked, answers] = [asked, answer].map(|body| body["breakpoints"].as_array().into_iter().flatten());
        let named = |(asked, answer): (&Value, &Value)| Some((answer["id"].as_i64()?, asked["name"].as_str()?.into()));
        self.wanted = asked.zip(answers).filter_map(named).collect();
    }

    pub fn note_stop(&mut self, stopped: &Value) {
        let mut ids = stopped["hitBreakpointIds"].as_array().into_iter().flatten();
        let function = ids.find_map(|id| self.wanted.get(&id.as_i64()?));
        if let (Some(thread), Some(function)) = (stopped["threadId"].as_i64(), function) {
            self.entered.insert(thread, function.clone());
        }
    }

    pub fn resume(&mut self) {
        self.entered.clear();
    }

    /// Asks for more frames, so that a stack that loses some is not taken for a whole one.
    pub fn widen(&self, asked: &mut Value) {
        if let Some(levels) = asked["levels"].as_u64().filter(|levels| *levels > 0 && !self.entered.is_empty()) {
            asked["levels"] = (levels + MAX_INLINED).into();
        }
    }

    /// Takes out the frames that are inlined above the function. They have its address.
    pub fn correct_stack(&self, asked: &Value, answer: &mut Value) {
        let Some(function) = asked["threadId"].as_i64().and_then(|thread| self.entered.get(&thread)) else { return };
        let Some(frames) = answer.get_mut("stackFrames").and_then(Value::as_array_mut) else { return };
        let is_here = |frame: &&Value| frame["instructionPointerReference"] == frames[0]["instructionPointerReference"];
        let is_it = |frame: &Value| frame["name"].as_str().is_some_and(|name| bare_name(name) == bare_name(function));
        let inlined = frames.iter().take_while(is_here).position(is_it).unwrap_or(0);
        frames.drain(..inlined);
    }
}
