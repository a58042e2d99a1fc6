//! Ruby, beyond the scenario table.

mod commands;
mod explain;
mod failures;
mod install;
mod rules;
mod running;
mod traces;
mod undisturbed;

use serde_json::{Value, json};

use crate::support::{Client, assert_has, line_of, program, require};

const SHOP: &str = "ruby/shop.rb";

fn at(file: &str, marker: &str) -> Value {
    json!({"file": program(file), "line": line_of(program(file), marker)})
}

fn client() -> Option<Client> {
    require("ruby").then(Client::start)
}

fn typed(command: &str, breakpoints: &[Value]) -> Value {
    json!({"command": command, "cwd": program("ruby"), "breakpoints": breakpoints})
}

fn launch(client: &Client, mode: &str, breakpoints: &[Value]) -> Value {
    client.until_stop("debug_command", typed(&format!("ruby shop.rb {mode}"), breakpoints))
}

fn go(client: &Client, tool: &str) -> Value {
    client.until_stop(tool, json!({}))
}

#[track_caller]
fn assert_stop(report: &Value, reason: &str, file: &str, marker: &str) {
    assert_has(report, json!({"state": "paused", "reason": reason, "location": at(file, marker)}));
}
