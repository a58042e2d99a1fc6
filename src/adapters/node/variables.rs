//! What a paused thread shows: its scopes and variables, and the values of expressions.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::inspector::{Answer, outcome};
use super::outline::{Spot, for_eval, is_assignment, without_await};
use super::protocol::{CallFrame, RemoteObject, Scope};
use super::runtime::{RUNTIME, STOP_GROUP, quiet};
use super::scripts::WEBPACK_URL;
use super::target::Target;
use crate::dap::extension::{RETURNING, TIMEOUT};
use crate::json::json;

/// References from here on are a frame's scopes; the runtime hands out those below.
const FIRST_SCOPE: u64 = 1 << 30;
const SCOPES: [&str; 3] = ["Local", "Module", "Global"];
/// In a frame, it makes a function that gives a variable's value by its name.
pub const READER: &str = "(__mcpName) => eval(__mcpName)";
const MAX_PAGE: u64 = 5000;
/// The client has its own, shorter timeout, and closing the session ends the wait too.
const EVALUATION_LIMIT: Duration = Duration::from_secs(3600);
/// How long an evaluation goes on after the client has stopped waiting for it.
const GRACE_MS: u64 = 500;

/// What `scope` in `js/variables.cjs` is to list.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Listing<'a> {
    start: u64,
    count: u64,
    /// The nodes of content for each value.
    budget: u64,
    scope_ids: Vec<u64>,
    /// The names of the values that follow the scopes.
    extras: Vec<&'a str>,
    /// How many of the last scopes are the file's. They give only the data among `mentioned`.
    file_scopes: usize,
    mentioned: Vec<&'a str>,
    parameters: Vec<&'a str>,
    unset: Vec<&'a str>,
    is_async: bool,
    /// The level of the trace, if the frame is that of a traced call.
    level: Option<usize>,
}

impl Target {
    pub fn scopes(&self, arguments: &Value) -> Answer {
        let id = arguments["frameId"].as_u64();
        if self.frame(id)?.scope_chain.is_empty() && self.traced_level(id).is_none() {
            return Err("V8 kept only the location of this frame, since its call is suspended or over.".into());
        }
        let first = FIRST_SCOPE + id.unwrap_or_default() * SCOPES.len() as u64;
        let scope =
            |(name, reference)| json!({"name": name, "variablesReference": reference, "expensive": name == "Global"});
        Ok(json!({"scopes": SCOPES.into_iter().zip(first..).map(scope).collect::<Vec<_>>()}))
    }

    fn traced_level(&self, frame_id: Option<u64>) -> Option<usize> {
        self.stop.as_ref()?.traced.as_ref().filter(|_| frame_id == Some(1)).map(|(level, _)| *level)
    }

    pub fn variables(&mut self, arguments: &Value) -> Answer {
        let reference = arguments["variablesReference"].as_u64().unwrap_or_default();
        let start = arguments["start"].as_u64().unwrap_or(0);
        let count = arguments["count"].as_u64().filter(|count| *count > 0).unwrap_or(MAX_PAGE).min(MAX_PAGE);
        let budget = arguments["mcpContent"].as_u64().unwrap_or(0);
        let variables = match reference.checked_sub(FIRST_SCOPE) {
            None => self.ask_runtime("children", json!([reference, start, count, budget]))?,
            Some(number) => {
                let (id, name) = (Some(number / SCOPES.len() as u64), SCOPES[number as usize % SCOPES.len()]);
                let level = self.traced_level(id).filter(|_| name == "Local");
                self.read_scope(&self.frame(id)?, name, Listing { start, count, budget, level, ..Listing::default() })?
            }
        };
        if variables.is_null() {
            return Err("That value is gone, since the program has run on.".into());
        }
        Ok(json!({"variables": variables}))
    }

    /// The locals of the stop's top frame.
    pub fn top_locals(&mut self, budget: u64) -> Vec<Value> {
        let arguments = json!({"variablesReference": FIRST_SCOPE + SCOPES.len() as u64, "mcpContent": budget});
        match self.variables(&arguments).unwrap_or_default()["variables"].take() {
            Value::Array(locals) => locals,
            _ => vec![],
        }
    }

    fn read_scope(&mut self, frame: &CallFrame, name: &str, listing: Listing<'_>) -> Answer {
        let (listing, objects) = self.listing_of(frame, name, listing);
        let context = self.share_runtime(&frame.location.script_id).unwrap_or(1);
        let mut reader = json!({});
        let stop = self.stopped()?;
        if stop.is_touched && frame.call_frame_id.is_some() && name != "Global" {
            reader = self.reader_of(frame)?;
        } else if let Some(saved) = frame.reader.as_ref().filter(|_| stop.unwound.is_some() && name != "Global") {
            reader = saved.argument();
        }
        self.apply_runtime(context, "scope", [vec![json!({"value": listing}), reader], objects].concat())
    }

    /// What `scope` takes to list the locals of a trace's outermost call.
    pub fn traced_listing(&mut self, frame: &CallFrame) -> (Value, Vec<Value>) {
        self.listing_of(frame, "Local", Listing { count: MAX_PAGE, level: Some(0), ..Listing::default() })
    }

    /// The listing, and the objects that go with it, as arguments.
    ///
    /// "Local" merges the blocks, the arguments and the closures, and adds the file's data that the function mentions.
    fn listing_of(&mut self, frame: &CallFrame, name: &str, listing: Listing<'_>) -> (Value, Vec<Value>) {
        let spot = self.spot(frame);
        let outline = self.outline(&frame.location);
        let function = frame.function_location.as_ref().and_then(|start| self.outline(start));
        let is_evaluated = self.url(&frame.location).starts_with(WEBPACK_URL);
        let is_of_file = |scope: &&Scope| {
            let start = scope.start_location.as_ref().map(|start| start.position);
            // Around a module that webpack evaluates are its bundle's scopes, whose positions mean nothing here.
            let opens_file = outline.as_ref().zip(start).is_some_and(|((outline, here), start)| {
                outline.opens_file(start) || (is_evaluated && !outline.are_in_one_function(start, *here))
            });
            opens_file || matches!(scope.kind.as_str(), "module" | "script")
        };
        let (global, inner): (Vec<_>, Vec<_>) = frame.scope_chain.iter().partition(|scope| scope.kind == "global");
        let (of_file, mut scopes): (Vec<_>, Vec<_>) = inner.into_iter().partition(is_of_file);
        let mut listing = Listing { unset: spot.iter().flat_map(Spot::unset_names).collect(), ..listing };
        let mut extras: Vec<&RemoteObject> = Vec::new();
        match name {
            "Global" => (scopes, listing.unset) = (global, vec![]),
            "Module" if scopes.is_empty() => scopes = of_file,
            "Module" => (scopes, listing.unset) = (of_file, vec![]),
            _ => {
                // A file's top level has no receiver, and returns nothing of interest.
                if scopes.iter().any(|scope| scope.kind == "local")
                    && let Some((outline, start)) = &function
                {
                    listing.file_scopes = of_file.len();
                    listing.mentioned = outline.mentions(*start);
                    listing.parameters = outline.parameters(*start);
                    listing.is_async = outline.is_async_function(*start);
                    listing.extras.push("this");
                    extras.push(&frame.this);
                    if let Some(value) = &frame.return_value {
                        listing.extras.push(RETURNING);
                        extras.push(value);
                    }
                }
                scopes.extend(of_file);
            }
        }
        listing.scope_ids = scopes.iter().map(|scope| scope.id()).collect();
        (json!(listing), scopes.iter().map(|scope| &scope.object).chain(extras).map(RemoteObject::argument).collect())
    }

    /// A [`READER`], as an argument for the runtime. It sees later changes to the variables that closures share, even
    /// once the frame has gone.
    pub fn reader_of(&mut self, frame: &CallFrame) -> Answer {
        let params = json!({"callFrameId": frame.call_frame_id, "expression": READER, "objectGroup": STOP_GROUP});
        Ok(json!({"objectId": outcome(self.inspector.call("Debugger.evaluateOnCallFrame", params)?)?["objectId"]}))
    }

    pub fn evaluate(&mut self, arguments: &Value) -> Answer {
        if self.stop.as_ref().is_some_and(|stop| stop.unwound.is_some())
            && is_assignment(arguments["expression"].as_str().unwrap_or_default())
            && self.frame(arguments["frameId"].as_u64()).is_ok_and(|frame| frame.call_frame_id.is_none())
        {
            return Err(
                "Tracing an expression has let the exception leave this place, so nothing can be assigned.".into()
            );
        }
        result_of(self.evaluate_as(arguments, |result| result)?)
    }

    /// `wrap` takes the code that gives the expression's value as a variable, and makes the code to run.
    pub fn evaluate_as(&mut self, arguments: &Value, wrap: impl Fn(String) -> String) -> Answer {
        let text = json!(for_eval(&without_await(arguments["expression"].as_str().unwrap_or_default())));
        let whole = arguments["context"] == "clipboard";
        let budget = arguments["mcpContent"].as_u64().unwrap_or(0);
        let frame = arguments["frameId"].as_u64().map(|id| self.frame(Some(id))).transpose()?;
        let mut code = format!("eval({text})");
        if let Some(spot) = frame.as_ref().and_then(|frame| self.spot(frame)) {
            code = spot.with_unset_names(code, text.as_str().unwrap_or_default());
        }
        if let Some(frame) = &frame {
            code = self.with_source_names(code, text.as_str().unwrap_or_default(), &frame.location);
        }
        let result = |code: &str| wrap(format!("{RUNTIME}.result({whole}, {budget}, {code})"));
        let expression = result(&code);
        let context = frame.as_ref().and_then(|frame| self.share_runtime(&frame.location.script_id)).unwrap_or(1);
        let (method, mut params) = match frame {
            None => ("Runtime.evaluate", quiet(expression)),
            Some(CallFrame { call_frame_id: Some(id), .. }) => {
                ("Debugger.evaluateOnCallFrame", json!({"callFrameId": id, "expression": expression}))
            }
            Some(CallFrame { reader: Some(reader), .. }) => {
                let function = format!("(read) => read({})", json!(expression));
                let params = json!({"functionDeclaration": function, "executionContextId": context, "arguments": [reader.argument()]});
                ("Runtime.callFunctionOn", params)
            }
            Some(frame) if frame.scope_chain.is_empty() => {
                return Err("V8 kept only the location of this frame. Evaluate in another.".into());
            }
            Some(frame) => {
                let recalled = format!("{RUNTIME}.recall({}, ...saved)", json!(code));
                let function = format!("(...saved) => {}", result(&recalled));
                let scopes = frame.scope_chain.iter().map(|scope| scope.object.argument());
                let saved: Vec<_> = std::iter::once(frame.this.argument()).chain(scopes).collect();
                let params =
                    json!({"functionDeclaration": function, "executionContextId": context, "arguments": saved});
                ("Runtime.callFunctionOn", params)
            }
        };
        params["returnByValue"] = true.into();
        params["silent"] = true.into();
        // V8 drops `require` from functions that do not use it. The console has one, among names that would mislead.
        params["includeCommandLineAPI"] = text.as_str().is_some_and(|text| text.contains("require(")).into();
        if let Some(stop) = &mut self.stop {
            stop.is_touched = true;
        }
        // Node reads no message during an evaluation, so nothing else could end an endless one.
        if let Some(limit) = arguments[TIMEOUT].as_u64() {
            params["timeout"] = limit.saturating_add(GRACE_MS).into();
        }
        Ok(outcome(self.inspector.call_within(EVALUATION_LIMIT, method, params)?)?["value"].take())
    }
}

/// A variable as the answer to `evaluate`.
pub fn result_of(mut variable: Value) -> Answer {
    let value = variable.as_object_mut().and_then(|fields| fields.remove("value"));
    variable["result"] = value.ok_or("The expression gave no result.")?;
    Ok(variable)
}
