//! MCP over stdio: revisions, bad input, calls in flight, resources and the official clients.

mod backlog;
mod calls;
pub mod clients;
mod input;
mod resources;
mod revisions;

use serde_json::{Value, json};

use crate::support::{Client, Project, assert_has};

pub const MODERN: &str = "2026-07-28";

/// Adds the metadata that makes a request modern.
pub fn modern(mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    params
}

pub fn hello(revision: &str) -> Value {
    json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "tests", "version": "0"}})
}

pub fn message(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

/// The reply inside a response to `tools/call`.
#[track_caller]
pub fn reply_in(response: &Value) -> Value {
    let text = response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no reply: {response}"));
    serde_json::from_str(text).unwrap()
}

/// Checks the two messages with which the server ends the subscription `id`.
#[track_caller]
pub fn assert_closes_subscription(id: u64, mut next: impl FnMut() -> Value) {
    let meta = json!({"io.modelcontextprotocol/subscriptionId": id});
    assert_has(&next(), json!({"method": "notifications/cancelled", "params": {"requestId": id, "_meta": meta}}));
    assert_has(&next(), json!({"id": id, "result": {"resultType": "complete", "_meta": meta}}));
}

/// Arguments for `debug_command`: a Python program that prints "up", then sleeps for longer than any test.
pub fn sleeper(project: &Project) -> Value {
    project.write("sleeper.py", "import time\nprint('up', flush=True)\nwhile True:\n    time.sleep(0.05)\n");
    json!({"command": "python sleeper.py", "cwd": project.root(), "waitMs": 0})
}

/// Starts the sleeper and waits until it runs.
fn start_sleeper(client: &Client, project: &Project) {
    client.call("debug_command", sleeper(project));
    crate::support::eventually("the program to start", || {
        client.call("get_output", json!({}))["entries"].to_string().contains("\"up").then_some(())
    });
}
