//! Python, beyond what the scenario table covers.

mod attach;
mod calls;
mod explain;
mod failures;
mod flow;
mod launch;
mod looking;
pub mod requests;
mod rules;
mod runners;
mod traces;
mod tripwires;
mod undisturbed;
mod values;
mod wrapped;

use serde_json::{Value, json};

use crate::support::{Client, assert_has, line_of, program, require};

fn client() -> Option<Client> {
    require("python").then(Client::start)
}

/// A breakpoint on a marked line of a file under tests/programs/python.
fn at(file: &str, marker: &str) -> Value {
    let file = program(&format!("python/{file}"));
    json!({"line": line_of(&file, marker), "file": file})
}

fn with(mut place: Value, key: &str, value: &str) -> Value {
    place[key] = value.into();
    place
}

/// Runs a command in tests/programs/python, to its first stop or its end.
#[track_caller]
fn debug(client: &Client, command: &str, breakpoints: &[Value]) -> Value {
    debug_in(client, &program("python"), command, breakpoints)
}

#[track_caller]
fn debug_in(client: &Client, cwd: &str, command: &str, breakpoints: &[Value]) -> Value {
    client.until_stop("debug_command", json!({"command": command, "cwd": cwd, "breakpoints": breakpoints}))
}

#[track_caller]
fn go(client: &Client, tool: &str) -> Value {
    client.until_stop(tool, json!({}))
}

#[track_caller]
fn assert_stop(report: &Value, reason: &str, place: Value) {
    assert_has(report, json!({"state": "paused", "reason": reason, "location": place}));
}

/// Continues to the end, with no stop on the way, and closes the session.
#[track_caller]
fn finish(client: &Client, exit_code: i64) -> Value {
    let end = go(client, "continue_execution");
    assert_has(&end, json!({"state": "stopped", "exitCode": exit_code}));
    client.call("close_debug_session", json!({}));
    end
}
