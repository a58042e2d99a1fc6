//! The `mock` adapter: it walks the lines of a text file, so that a client can be tried without any toolchain.

mod values;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::values::Locals;
use super::Profile;
use crate::dap::extension::Fact;
use crate::dap::server::{Builtin, Client};
use crate::dap::{RawEvent, RawRequest};
use crate::json::json;

const LOCALS: i64 = 1;
const GLOBALS: i64 = 2;

pub struct Mock;

impl Mock {
    /// It applies no rules, so the core judges every hit.
    pub fn dialect() -> Profile {
        Profile { steps_over_libraries: true, ..Profile::new("mock").with_filters(&["uncaught"], &["uncaught"]) }
    }
}

impl Builtin for Mock {
    fn serve(self: Arc<Self>, client: Client) {
        let mut walk = Walk::default();
        for (seq, request) in &client.requests {
            client.respond(seq, &request, walk.answer(&request));
            for event in walk.events.drain(..) {
                client.event(&event.name, event.body);
            }
        }
    }
}

/// The arguments of `launch`.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Program {
    pub path: String,
    pub lines: i64,
    /// It ends in an exception.
    pub throws: bool,
    pub stop_on_entry: bool,
}

#[derive(Default)]
struct Walk {
    program: Program,
    line: i64,
    breakpoints: Vec<i64>,
    breaks_on_main: bool,
    breaks_on_exceptions: bool,
    thrown: bool,
    locals: Locals,
    events: Vec<RawEvent>,
}

impl Walk {
    fn answer(&mut self, RawRequest { command, arguments }: &RawRequest) -> Result<Value, String> {
        let listed = || arguments["breakpoints"].as_array().into_iter().flatten();
        Ok(match command.as_str() {
            "initialize" => json!({
                "supportsConfigurationDoneRequest": true, "supportsFunctionBreakpoints": true,
                "supportsExceptionInfoRequest": true,
                "exceptionBreakpointFilters": [{"filter": "uncaught", "label": "Uncaught"}],
            }),
            "launch" => {
                self.program = serde_json::from_value(arguments.clone()).map_err(|cause| cause.to_string())?;
                self.events.push(RawEvent::new("initialized", json!({})));
                json!({})
            }
            "setBreakpoints" => {
                let loaded = arguments["source"]["path"] == self.program.path.as_str();
                if loaded {
                    self.breakpoints = listed().filter_map(|wanted| wanted["line"].as_i64()).collect();
                }
                let message = (!loaded).then_some("The file is not loaded.");
                let fact = (!loaded).then_some(Fact::NotLoaded);
                let answer = |wanted: &Value| json!({"verified": loaded, "line": wanted["line"], "message": message, "mcpFact": fact});
                json!({"breakpoints": listed().map(answer).collect::<Value>()})
            }
            "setFunctionBreakpoints" => {
                self.breaks_on_main = listed().any(|wanted| wanted["name"] == "main");
                let answer = |wanted: &Value| json!({"verified": wanted["name"] == "main"});
                json!({"breakpoints": listed().map(answer).collect::<Value>()})
            }
            "setExceptionBreakpoints" => {
                self.breaks_on_exceptions = arguments["filters"][0].is_string();
                json!({})
            }
            "configurationDone" if self.program.stop_on_entry => self.walk(Some("entry")),
            "configurationDone" if self.breaks_on_main => self.walk(Some("function breakpoint")),
            "configurationDone" | "continue" => self.walk(None),
            "next" | "stepIn" | "stepOut" => self.walk(Some("step")),
            "pause" | "disconnect" => json!({}),
            "threads" => json!({"threads": [{"id": 1, "name": "main"}]}),
            "stackTrace" => json!({"stackFrames": [
                {"id": 1, "name": "main", "source": {"path": self.program.path}, "line": self.line, "column": 1},
                {"id": 2, "name": "mockFunction", "source": {"path": self.program.path}, "line": 1, "column": 1},
            ]}),
            "scopes" => json!({"scopes": [
                {"name": "Locals", "variablesReference": LOCALS}, {"name": "Globals", "variablesReference": GLOBALS}
            ]}),
            "variables" if arguments["variablesReference"] == LOCALS => {
                json!({"variables": self.locals.iter().map(|(name, value)| variable(name, value)).collect::<Value>()})
            }
            "variables" => json!({"variables": [variable("line", &self.line.to_string())]}),
            "evaluate" => {
                let expression = arguments["expression"].as_str().unwrap_or_default();
                variable("", &self.locals.evaluate(expression, self.line))
            }
            "exceptionInfo" => {
                json!({"exceptionId": "MockError", "description": "Mock uncaught exception", "breakMode": "unhandled"})
            }
            other => return Err(format!("The mock adapter has no `{other}`.")),
        })
    }

    /// Moves on by one line and stops for `reason`, or without one, moves on to the next breakpoint.
    fn walk(&mut self, reason: Option<&str>) -> Value {
        let breakpoint = self.breakpoints.iter().copied().filter(|line| *line > self.line).min();
        let next = if reason.is_some() { Some(self.line + 1) } else { breakpoint };
        let reason = match next.filter(|line| *line <= self.program.lines && !self.thrown) {
            Some(line) => {
                self.line = line;
                if breakpoint == next && reason != Some("entry") { Some("breakpoint") } else { reason }
            }
            None if self.program.throws && self.breaks_on_exceptions && !self.thrown => {
                (self.line, self.thrown) = (self.program.lines, true);
                Some("exception")
            }
            None => None,
        };
        self.events.extend(match reason {
            Some(reason) => vec![RawEvent::new("stopped", json!({"reason": reason, "threadId": 1}))],
            None => vec![
                RawEvent::new("exited", json!({"exitCode": i32::from(self.program.throws)})),
                RawEvent::new("terminated", json!({})),
            ],
        });
        json!({})
    }
}

fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value, "type": if value.parse::<i64>().is_ok() { "int" } else { "string" }})
}
