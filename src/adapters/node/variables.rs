//! What a paused thread shows: its stack, scopes and variables, and the values of expressions.

use std::time::Duration;

use serde_json::{Value, json};

use super::exceptions::Thrown;
use super::inspector::{Answer, outcome};
use super::protocol::{CallFrame, Paused, Scope};
use super::runtime::{OWN_URL, RUNTIME, for_eval, quiet};
use super::target::Target;
use crate::dap::extension::{RETURNING, TIMEOUT};

/// References from here on are a frame's scopes; the runtime hands out those below.
const FIRST_SCOPE: u64 = 1 << 30;
const SCOPES: [&str; 3] = ["Local", "Module", "Global"];
const MAX_PAGE: u64 = 5000;
/// The client has its own, shorter timeout, and closing the session ends the wait too.
const EVALUATION_LIMIT: Duration = Duration::from_secs(3600);
/// How long an evaluation goes on after the client has stopped waiting for it.
const GRACE_MS: u64 = 500;

pub struct Frame {
    pub call: CallFrame,
    /// It scheduled the task that is running, and has returned or is suspended.
    is_async: bool,
}

pub struct Stop {
    pub frames: Vec<Frame>,
    /// How many of the frames are on the real stack.
    pub depth: usize,
    thrown: Option<Thrown>,
    /// An evaluation may have changed variables since V8 copied the scopes.
    is_touched: bool,
}

impl Stop {
    pub fn new(paused: &Paused, thrown: Option<Thrown>) -> Self {
        let real = paused.call_frames.iter().map(|call| Frame { call: call.clone(), is_async: false });
        let earlier = paused.async_traces().flat_map(|trace| trace.frames()).map(|call| Frame { call, is_async: true });
        Self { frames: real.chain(earlier).collect(), depth: paused.call_frames.len(), thrown, is_touched: false }
    }
}

impl Target {
    fn stopped(&self) -> Answer<&Stop> {
        self.stop.as_ref().ok_or_else(|| "The program is running. Pause it first.".into())
    }

    fn frame(&self, id: Option<u64>) -> Answer<CallFrame> {
        let frames = &self.stopped()?.frames;
        let frame = id.and_then(|id| frames.get(usize::try_from(id).ok()?.checked_sub(1)?));
        frame.map(|frame| frame.call.clone()).ok_or_else(|| "There is no such frame.".into())
    }

    pub fn stack_trace(&self, arguments: &Value) -> Answer {
        let frames = &self.stopped()?.frames;
        let start = arguments["startFrame"].as_u64().unwrap_or(0) as usize;
        let levels = arguments["levels"].as_u64().filter(|levels| *levels > 0).map_or(usize::MAX, |n| n as usize);
        let page = frames.iter().zip(1..).skip(start).take(levels).map(|(frame, id)| self.describe_frame(frame, id));
        Ok(json!({"stackFrames": page.collect::<Vec<_>>(), "totalFrames": frames.len()}))
    }

    fn describe_frame(&self, Frame { call, is_async }: &Frame, id: u64) -> Value {
        let url = self.url(&call.location);
        let name = match call.function_name.as_str() {
            _ if url.strip_prefix(OWN_URL) == Some("idle") => "(idle)",
            "" => "<anonymous>",
            name => name,
        };
        let script = self.scripts.get(&call.location.script_id);
        let file = script.and_then(|script| script.path.as_deref()).map_or(url.into(), |path| path.to_string_lossy());
        let origin = self.origin(&call.location);
        let (file, position) = origin.map_or((file, call.location.position), |(path, at)| (path.to_string_lossy(), at));
        let is_user = origin.is_some() && self.is_user_code(&call.location);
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

    pub fn scopes(&self, arguments: &Value) -> Answer {
        let id = arguments["frameId"].as_u64();
        if self.frame(id)?.scope_chain.is_empty() {
            return Err("V8 kept only the location of this frame, since its call is suspended or over.".into());
        }
        let first = FIRST_SCOPE + id.unwrap_or_default() * SCOPES.len() as u64;
        let scope =
            |(name, reference)| json!({"name": name, "variablesReference": reference, "expensive": name == "Global"});
        Ok(json!({"scopes": SCOPES.into_iter().zip(first..).map(scope).collect::<Vec<_>>()}))
    }

    pub fn variables(&mut self, arguments: &Value) -> Answer {
        let reference = arguments["variablesReference"].as_u64().unwrap_or_default();
        let start = arguments["start"].as_u64().unwrap_or(0);
        let count = arguments["count"].as_u64().filter(|count| *count > 0).unwrap_or(MAX_PAGE).min(MAX_PAGE);
        let variables = match reference.checked_sub(FIRST_SCOPE) {
            None => self.ask_runtime("children", json!([reference, start, count]))?,
            Some(number) => {
                let frame = self.frame(Some(number / SCOPES.len() as u64))?;
                self.read_scope(&frame, SCOPES[number as usize % SCOPES.len()], start, count)?
            }
        };
        if variables.is_null() {
            return Err("That value is gone, since the program has run on.".into());
        }
        Ok(json!({"variables": variables}))
    }

    /// "Local" merges the blocks, the arguments and the closures, and adds the file's data that the function mentions.
    fn read_scope(&mut self, frame: &CallFrame, name: &str, start: u64, count: u64) -> Answer {
        let outline = self.outline(&frame.location);
        let is_of_file = |scope: &&Scope| {
            let start = scope.start_location.as_ref().map(|start| start.position);
            let opens_file = outline.as_ref().zip(start).is_some_and(|((outline, _), start)| outline.opens_file(start));
            opens_file || matches!(scope.kind.as_str(), "module" | "script")
        };
        let (global, inner): (Vec<_>, Vec<_>) = frame.scope_chain.iter().partition(|scope| scope.kind == "global");
        let (of_file, mut scopes): (Vec<_>, Vec<_>) = inner.into_iter().partition(is_of_file);
        let mut request = json!({"start": start, "count": count, "extras": [], "outer": 0, "mentioned": []});
        let mut extras = Vec::new();
        match name {
            "Global" => scopes = global,
            "Module" => scopes = of_file,
            _ => {
                let own = scopes.iter().any(|scope| scope.kind == "local");
                if let Some(((outline, _), function)) = outline.as_ref().zip(frame.function_location.as_ref())
                    && own
                {
                    request["outer"] = of_file.len().into();
                    request["mentioned"] = outline.mentions(function.position).into();
                    extras.push(("this", &frame.this));
                }
                scopes.extend(of_file);
                // A file's top level returns nothing of interest.
                extras.extend(frame.return_value.as_ref().filter(|_| own).map(|value| (RETURNING, value)));
                request["isAsync"] = outline
                    .as_ref()
                    .zip(frame.function_location.as_ref())
                    .is_some_and(|((outline, _), function)| outline.is_async_function(function.position))
                    .into();
                request["extras"] = extras.iter().map(|(name, _)| *name).collect();
            }
        }
        let context = self.share_runtime(&frame.location.script_id).unwrap_or(1);
        let mut arguments = vec![json!({"value": request}), json!({})];
        if self.stopped()?.is_touched && frame.call_frame_id.is_some() && name != "Global" {
            let expression = "(__mcpName) => eval(__mcpName)";
            let params = json!({"callFrameId": frame.call_frame_id, "expression": expression, "objectGroup": "stop"});
            let reader = outcome(self.inspector.call("Debugger.evaluateOnCallFrame", params)?)?;
            arguments[1] = json!({"objectId": reader["objectId"]});
        }
        arguments.extend(scopes.iter().map(|scope| scope.object.argument()));
        arguments.extend(extras.iter().map(|(_, value)| value.argument()));
        self.apply_runtime(context, "scope", arguments)
    }

    pub fn evaluate(&mut self, arguments: &Value) -> Answer {
        let text = json!(for_eval(arguments["expression"].as_str().unwrap_or_default()));
        let whole = arguments["context"] == "clipboard";
        let expression = format!("{RUNTIME}.result({whole}, eval({text}))");
        let frame = arguments["frameId"].as_u64().map(|id| self.frame(Some(id))).transpose()?;
        let context = frame.as_ref().and_then(|frame| self.share_runtime(&frame.location.script_id)).unwrap_or(1);
        let (method, mut params) = match frame {
            None => ("Runtime.evaluate", quiet(expression)),
            Some(CallFrame { call_frame_id: Some(id), .. }) => {
                ("Debugger.evaluateOnCallFrame", json!({"callFrameId": id, "expression": expression}))
            }
            Some(frame) if frame.scope_chain.is_empty() => {
                return Err("V8 kept only the location of this frame. Evaluate in another.".into());
            }
            Some(frame) => {
                let function = format!("(...saved) => {RUNTIME}.result({whole}, {RUNTIME}.recall({text}, ...saved))");
                let scopes = frame.scope_chain.iter().map(|scope| scope.object.argument());
                let saved: Vec<_> = std::iter::once(frame.this.argument()).chain(scopes).collect();
                let params =
                    json!({"functionDeclaration": function, "executionContextId": context, "arguments": saved});
                ("Runtime.callFunctionOn", params)
            }
        };
        (params["returnByValue"], params["silent"]) = (true.into(), true.into());
        // V8 drops `require` from functions that do not use it. The console has one, among names that would mislead.
        params["includeCommandLineAPI"] = text.as_str().is_some_and(|text| text.contains("require(")).into();
        if let Some(stop) = &mut self.stop {
            stop.is_touched = true;
        }
        // Node reads no message during an evaluation, so nothing else could end an endless one.
        if let Some(limit) = arguments[TIMEOUT].as_u64() {
            params["timeout"] = limit.saturating_add(GRACE_MS).into();
        }
        let mut variable = outcome(self.inspector.call_within(EVALUATION_LIMIT, method, params)?)?["value"].take();
        let value = variable.as_object_mut().and_then(|fields| fields.remove("value"));
        variable["result"] = value.ok_or("The expression gave no result.")?;
        Ok(variable)
    }
}
