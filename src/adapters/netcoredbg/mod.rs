//! The dialect of netcoredbg, Samsung's adapter for .NET. It has neither logpoints nor hit counts, so the core does both.

use serde_json::Value;

use super::{Dialect, Evidence, Exceptions, Profile, Verdict, is_plain_frame, syntax};
use crate::dap::{RawEvent, RawRequest, StackFrame, Variable};
use crate::json::json;

/// In place of its own words, which say to the end of the run that debugging has not started.
const UNBOUND: &str = "No code with symbols has been loaded for this place.";
/// How its note on an optimized assembly begins, which it sends as if the program had printed it.
const RELEASE_NOTE: &str = "You are debugging a Release build of ";

pub struct NetCoreDbg {
    profile: Profile,
    exceptions: Exceptions,
}

impl NetCoreDbg {
    pub fn new(exceptions: Exceptions) -> Self {
        let plain = Profile::new("coreclr").with_filters(&["user-unhandled"], &["all"]);
        let profile = Profile { pages_variables: true, steps_over_libraries: true, keeps_stdin: true, ..plain };
        Self { profile, exceptions }
    }
}

impl Dialect for NetCoreDbg {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Its evaluator cannot assign.
    fn request(&self, mut request: RawRequest) -> Option<RawRequest> {
        let expression = request.arguments["expression"].as_str().filter(|_| request.command == "evaluate");
        if let Some((place, value)) = expression.and_then(split_assignment) {
            request.command = "setExpression".into();
            (request.arguments["expression"], request.arguments["value"]) = (json!(place), json!(value));
        }
        Some(request)
    }

    fn response(&self, asked: &RawRequest, result: Result<Value, String>) -> Result<Value, String> {
        let Ok(Value::Object(_)) = result else { return result };
        let mut body = result?;
        match asked.command.as_str() {
            // The exception's own type and message are in the details; the outer fields add words meant for an editor.
            "exceptionInfo" => {
                for (outer, inner) in [("exceptionId", "fullTypeName"), ("description", "message")] {
                    if let Some(text) = body["details"][inner].as_str().filter(|text| !text.is_empty()) {
                        body[outer] = json!(text);
                    }
                }
            }
            "evaluate" if body["value"].is_string() => body["result"] = body["value"].take(),
            "evaluate" => leave_closed(&mut body, "result"),
            "variables" => {
                body["variables"].as_array_mut().into_iter().flatten().for_each(|it| leave_closed(it, "value"))
            }
            "setBreakpoints" | "setFunctionBreakpoints" => {
                let breakpoints = body["breakpoints"].as_array_mut().into_iter().flatten();
                breakpoints.filter(|it| it["verified"] == false).for_each(|it| it["message"] = UNBOUND.into());
            }
            _ => {}
        }
        Ok(body)
    }

    fn event(&self, mut event: RawEvent) -> Vec<RawEvent> {
        if event.name == "output" && event.body["output"].as_str().is_some_and(|text| text.starts_with(RELEASE_NOTE)) {
            event.body["category"] = "important".into();
        }
        vec![event]
    }

    /// No filter turns off the stop for an unhandled exception.
    fn judge(&self, evidence: &Evidence<'_>) -> Verdict {
        let unwanted = self.exceptions == Exceptions::None && evidence.stopped.reason == "exception";
        if unwanted { Verdict::Ignore } else { Verdict::Usual }
    }

    /// A library that ships symbols names its sources under `/_/`. Reproducible builds use that root on every system.
    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        is_plain_frame(frame) && !frame.path().is_some_and(|path| path.starts_with("/_/"))
    }

    fn is_special(&self, variable: &Variable) -> bool {
        variable.name == "Static members" || variable.name.starts_with(['$', '<'])
    }

    /// An array comes as its type in braces.
    fn is_opaque(&self, variable: &Variable) -> bool {
        variable.value.is_empty() || variable.value.starts_with('{') && variable.variables_reference > 0
    }
}

/// `total += 2` gives `total` and `total + (2)`.
fn split_assignment(expression: &str) -> Option<(String, String)> {
    let (left, value) = expression.split_at(syntax::assignment_sign(expression)?);
    let place = left.trim_end_matches(['+', '-', '*', '/', '%', '&', '|', '^', '?']);
    let (operator, place, value) = (&left[place.len()..], place.trim(), value[1..].trim());
    Some((
        place.to_owned(),
        if operator.is_empty() { value.to_owned() } else { format!("{place} {operator} ({value})") },
    ))
}

/// netcoredbg runs each property's getter when it lists an object, so an object is opened only when a caller asks.
fn leave_closed(variable: &mut Value, field: &str) {
    let has_parts = variable["variablesReference"].as_i64().is_some_and(|reference| reference > 0);
    let name = variable[field].as_str().and_then(|value| value.strip_prefix('{')?.strip_suffix('}'));
    if let Some(name) = name.filter(|name| has_parts && !name.ends_with(']')) {
        variable[field] = json!(format!("{name}{{…}}"));
    }
}
