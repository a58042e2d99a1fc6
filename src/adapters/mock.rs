//! The `mock` adapter: it walks the lines of a text file, so that a client can be tried without any toolchain.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::dap::server::{Builtin, Client};
use crate::dap::{RawEvent, RawRequest};

const LOCALS: i64 = 1;
const GLOBALS: i64 = 2;

pub struct Mock;

impl Builtin for Mock {
    fn serve(self: Arc<Self>, client: Client) {
        let mut walk = Walk {
            locals: [("x", 10), ("y", 20), ("result", 30)].map(|(name, n)| (name, n.to_string())).into(),
            ..Walk::default()
        };
        for (seq, request) in &client.requests {
            client.respond(seq, &request, walk.answer(&request));
            for event in walk.events.drain(..) {
                client.event(&event.name, event.body);
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Program {
    path: String,
    lines: i64,
    throws: bool,
    stop_on_entry: bool,
}

#[derive(Default)]
struct Walk {
    program: Program,
    line: i64,
    breakpoints: Vec<i64>,
    breaks_on_main: bool,
    breaks_on_exceptions: bool,
    thrown: bool,
    locals: Vec<(&'static str, String)>,
    events: Vec<RawEvent>,
}

impl Walk {
    fn answer(&mut self, RawRequest { command, arguments }: &RawRequest) -> Result<Value, String> {
        let listed = || arguments["breakpoints"].as_array().into_iter().flatten();
        Ok(match command.as_str() {
            "initialize" => json!({
                "supportsConfigurationDoneRequest": true, "supportsFunctionBreakpoints": true,
                "supportsExceptionInfoRequest": true, "exceptionBreakpointFilters": [{"filter": "uncaught", "label": "Uncaught"}],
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
                let fact = (!loaded).then_some(crate::dap::extension::Fact::NotLoaded);
                json!({"breakpoints": listed().map(|wanted| json!({"verified": loaded, "line": wanted["line"], "message": message, "mcpFact": fact})).collect::<Value>()})
            }
            "setFunctionBreakpoints" => {
                self.breaks_on_main = listed().any(|wanted| wanted["name"] == "main");
                json!({"breakpoints": listed().map(|wanted| json!({"verified": wanted["name"] == "main"})).collect::<Value>()})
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
            "evaluate" => variable("", &self.evaluate(arguments["expression"].as_str().unwrap_or_default())),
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

    /// Knows variables, integers, one operator between spaces, and assignment. Anything else is `mock_value`.
    fn evaluate(&mut self, expression: &str) -> String {
        if let Some((name, value)) = expression.split_once(" = ") {
            let value = self.evaluate(&value.replace(" = ", " "));
            self.locals
                .iter_mut()
                .filter(|(local, _)| *local == name.trim())
                .for_each(|(_, held)| held.clone_from(&value));
            return value;
        }
        let term = |word: &str| match self.locals.iter().find(|(name, _)| *name == word) {
            Some((_, value)) => Some(value.clone()),
            None if word == "line" => Some(self.line.to_string()),
            None => (word.parse::<i64>().is_ok() || word == "true" || word == "false").then(|| word.to_owned()),
        };
        let number = |word: &str| term(word)?.parse::<i64>().ok();
        let value = match expression.split_whitespace().collect::<Vec<_>>()[..] {
            [word] => term(word),
            [left, operator, right] => {
                number(left).zip(number(right)).and_then(|(left, right)| apply(left, operator, right))
            }
            _ => None,
        };
        value.unwrap_or_else(|| "mock_value".into())
    }
}

fn apply(left: i64, operator: &str, right: i64) -> Option<String> {
    Some(match operator {
        "+" => left.checked_add(right)?.to_string(),
        "-" => left.checked_sub(right)?.to_string(),
        "*" => left.checked_mul(right)?.to_string(),
        "==" => (left == right).to_string(),
        "!=" => (left != right).to_string(),
        "<" => (left < right).to_string(),
        ">" => (left > right).to_string(),
        "<=" => (left <= right).to_string(),
        ">=" => (left >= right).to_string(),
        _ => return None,
    })
}

fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value, "type": if value.parse::<i64>().is_ok() { "int" } else { "string" }})
}
