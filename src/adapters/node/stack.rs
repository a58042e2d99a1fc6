//! The stack of a paused thread.

use serde::Deserialize;
use serde_json::Value;

use super::detour::Unwound;
use super::exceptions::Thrown;
use super::inspector::Answer;
use super::protocol::{CallFrame, Location, Paused, RemoteObject, StackTrace};
use super::target::Target;
use crate::json::json;

pub struct Frame {
    pub call: CallFrame,
    /// It scheduled the task that is running, and has returned or is suspended.
    is_async: bool,
}

pub struct Stop {
    pub frames: Vec<Frame>,
    /// How many of the frames are on the real stack.
    pub depth: usize,
    /// What scheduled the running task.
    pub scheduler: Option<StackTrace>,
    thrown: Option<Thrown>,
    /// An evaluation may have changed variables since V8 copied the scopes.
    pub is_touched: bool,
    /// In a trace: the level of the top frame's call, and where that is said to be.
    pub traced: Option<(usize, Location)>,
    pub unwound: Option<Unwound>,
}

impl Stop {
    pub fn new(paused: &Paused, thrown: Option<Thrown>) -> Self {
        let mut frames = Vec::new();
        for call in &paused.call_frames {
            frames.push(Frame { call: call.clone(), is_async: false });
        }
        for call in paused.async_traces().flat_map(|trace| trace.frames()) {
            frames.push(Frame { call, is_async: true });
        }
        let scheduler = paused.async_stack_trace.clone();
        Self {
            frames,
            depth: paused.call_frames.len(),
            scheduler,
            thrown,
            is_touched: false,
            traced: None,
            unwound: None,
        }
    }

    pub fn real_frames(&self) -> Vec<CallFrame> {
        self.frames.iter().take(self.depth).map(|frame| frame.call.clone()).collect()
    }
}

impl Target {
    pub fn stopped(&self) -> Answer<&Stop> {
        self.stop.as_ref().ok_or_else(|| "The program is running. Pause it first.".into())
    }

    pub fn frame(&self, id: Option<u64>) -> Answer<CallFrame> {
        let frames = &self.stopped()?.frames;
        // Ids count from 1.
        match frames.get((id.unwrap_or(0) as usize).wrapping_sub(1)) {
            Some(frame) => Ok(frame.call.clone()),
            None => Err("There is no such frame.".into()),
        }
    }

    pub fn stack_trace(&self, arguments: &Value) -> Answer {
        let frames = &self.stopped()?.frames;
        let start = arguments["startFrame"].as_u64().unwrap_or(0) as usize;
        let levels = arguments["levels"].as_u64().filter(|levels| *levels > 0).map_or(usize::MAX, |n| n as usize);
        let page = frames.iter().zip(1..).skip(start).take(levels).map(|(frame, id)| self.describe_frame(frame, id));
        Ok(json!({"stackFrames": page.collect::<Vec<_>>(), "totalFrames": frames.len()}))
    }

    pub fn describe_call(&self, call: &CallFrame) -> Value {
        self.describe_frame(&Frame { call: call.clone(), is_async: false }, 0)
    }

    fn describe_frame(&self, Frame { call, is_async }: &Frame, id: u64) -> Value {
        let url = self.url(&call.location);
        let name = match call.function_name.as_str() {
            _ if self.is_idle(call) => "(idle)",
            "" => "<anonymous>",
            name => name,
        };
        let traced = self.stop.as_ref().and_then(|stop| stop.traced.as_ref()).filter(|_| id == 1);
        let location = traced.map_or(&call.location, |(_, shown)| shown);
        let script = self.scripts.get(&location.script_id);
        let origin = self.origin(location);
        let (file, position) = match (origin, script.and_then(|script| script.path.as_deref())) {
            (Some((path, position)), _) => (path.to_string_lossy(), position),
            (None, Some(path)) => (path.to_string_lossy(), location.position),
            (None, None) => (url.into(), location.position),
        };
        let is_user = origin.is_some() && self.is_user_code(location);
        json!({
            "id": id,
            "name": if *is_async { format!("async {name}") } else { name.to_owned() },
            "source": {"path": file},
            "line": position.line.saturating_add(1),
            "column": position.column.saturating_add(1),
            "presentationHint": if is_user { "normal" } else { "subtle" },
        })
    }

    pub fn exception_info(&self) -> Answer {
        let thrown = self.stopped()?.thrown.as_ref().ok_or("The program is not stopped on an exception.")?;
        Ok(json!({
            "exceptionId": thrown.type_name,
            "description": thrown.message,
            "breakMode": if thrown.is_caught { "always" } else { "unhandled" },
            "details": {"typeName": thrown.type_name, "message": thrown.message},
        }))
    }

    /// The frame as it can be read after its pause has ended, until `group` is released. V8's scopes are copies, so
    /// its variables keep the values that they have now.
    pub fn save_frame(&mut self, frame: &CallFrame, group: &str) -> CallFrame {
        let mut saved = CallFrame { call_frame_id: None, ..frame.clone() };
        saved.scope_chain.retain(|scope| scope.kind != "global");
        for scope in &mut saved.scope_chain {
            scope.object = self.save_object(&scope.object, group);
        }
        saved.this = self.save_object(&frame.this, group);
        saved
    }

    pub fn save_object(&mut self, object: &RemoteObject, group: &str) -> RemoteObject {
        let Some(id) = &object.object_id else { return object.clone() };
        let function = "function () { 'use strict'; return this }";
        let params = json!({"objectId": id, "functionDeclaration": function, "objectGroup": group});
        let answer = self.inspector.call("Runtime.callFunctionOn", params).unwrap_or_default();
        RemoteObject::deserialize(&answer["result"]).unwrap_or_default()
    }
}
