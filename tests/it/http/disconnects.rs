//! Clients that leave or stop reading, and a server that ends: no stop is lost, and no memory is held.

use std::fs;

use serde_json::{Value, json};

use super::wire::{ACCEPT, Connection, Http};
use crate::mcp::{assert_closes_subscription, message, modern, reply_in};
use crate::support::{Project, Server, assert_contains, assert_has, eventually, require, signal};

/// Starts to wait for the file `go` once it has made the file `waiting`.
const WAITER: &str = "import os, time
open('waiting', 'w').close()
while not os.path.exists('go'):
    time.sleep(0.01)
print('once')
";

fn tool_call(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

/// `send` makes the call, and gives the connection that is to carry its reply.
fn assert_a_dropped_call_loses_no_stop(send: impl Fn(&Http, Value) -> Connection) {
    if !require("python") {
        return;
    }
    let (http, project) = (Http::with(Server::new().args(["http", "-l", "info"])), Project::new());
    let file = project.write("waiter.py", WAITER);
    let breakpoints = json!([{"file": file, "line": 2}, {"file": file, "line": 5}]);
    let launch =
        json!({"command": "python waiter.py", "cwd": project.root(), "breakpoints": breakpoints, "waitMs": 100_000});
    assert_eq!(http.call("debug_command", launch)["location"]["line"], 2);

    let connection = send(&http, tool_call("continue_execution", json!({"waitMs": 600_000})));
    eventually("the program to run", || fs::metadata(project.path("waiting")).ok());
    drop(connection);
    eventually("the call to end", || http.process.stderr().contains("continue_execution failed").then_some(()));
    project.write("go", "");
    let report = eventually("a stop or the end", || {
        Some(http.call("continue_execution", json!({}))).filter(|report| report["state"] != "running")
    });
    assert_has(&report, json!({"state": "paused", "reason": "breakpoint", "location": {"line": 5}}));
    let end = http.call("continue_execution", json!({"waitMs": 100_000}));
    assert_has(&end, json!({"exitCode": 0, "output": "once\n"}));
}

fn post(http: &Http, headers: &[&str], body: &Value) -> Connection {
    let mut connection = http.connect();
    connection.post("/mcp", headers, body);
    connection
}

#[test]
fn a_dropped_modern_call_loses_no_stop() {
    for accept in [ACCEPT, "Accept: application/json"] {
        assert_a_dropped_call_loses_no_stop(|http, call| {
            let mut connection = http.connect();
            connection.post_modern("tools/call", call, &[accept]);
            connection
        });
    }
}

#[test]
fn a_dropped_call_in_a_session_loses_no_stop() {
    for accept in [ACCEPT, "Accept: application/json"] {
        assert_a_dropped_call_loses_no_stop(|http, call| {
            post(http, &[&http.initialize("2025-11-25"), accept], &message(1, "tools/call", call))
        });
    }
}

#[test]
fn a_dropped_batch_loses_no_stop() {
    assert_a_dropped_call_loses_no_stop(|http, call| {
        post(http, &[&http.initialize("2025-03-26"), ACCEPT], &json!([message(1, "tools/call", call)]))
    });
}

#[test]
fn a_dropped_event_stream_loses_no_stop() {
    assert_a_dropped_call_loses_no_stop(|http, call| {
        let (stream, endpoint) = http.open_sse();
        assert_eq!(http.connect().post(&endpoint, &[], &message(1, "tools/call", call)).response().status, 202);
        stream
    });
}

#[test]
fn a_launch_in_a_session_outlives_its_connection() {
    if !require("python") {
        return;
    }
    let (http, project) = (Http::with(Server::new().args(["http", "-l", "info"])), Project::new());
    project.write("waiter.py", WAITER);
    let launch = json!({"command": "python waiter.py", "cwd": project.root(), "waitMs": 600_000});
    let call = message(1, "tools/call", tool_call("debug_command", launch));
    let mut connection = post(&http, &[&http.initialize("2025-11-25"), ACCEPT], &call);
    assert_eq!(connection.response().status, 200);
    drop(connection);
    eventually("the program to run", || fs::metadata(project.path("waiting")).ok());
    project.write("go", "");
    assert_eq!(http.call("wait_for_stop", json!({"waitMs": 100_000}))["exitCode"], 0);
}

/// A request for a resource of 1 MiB.
fn large_read(http: &Http, project: &Project) -> Value {
    project.write("loud.py", "print(('x' * 99 + '\\n') * 20_000)\n");
    let report =
        http.call("debug_command", json!({"command": "python loud.py", "cwd": project.root(), "waitMs": 100_000}));
    let uri = format!("debug://sessions/{}/output", report["sessionId"].as_str().unwrap());
    message(1, "resources/read", json!({"uri": uri}))
}

#[test]
fn a_client_that_leaves_megabytes_unread_is_dropped_and_one_that_reads_is_not() {
    if !require("python") {
        return;
    }
    let (http, project) = (Http::start(), Project::new());
    let read = large_read(&http, &project);
    let (mut stream, endpoint) = http.open_sse();
    for _ in 0..12 {
        assert_eq!(http.connect().post(&endpoint, &[], &read).response().status, 202);
        assert!(stream.message_with("id", 1)["result"]["contents"][0]["text"].as_str().unwrap().len() > 1_000_000);
    }
    // The limit is 8 MiB, and the system's own buffers take a few more.
    let mut statuses = (0..40).map(|_| http.connect().post(&endpoint, &[], &read).response().status);
    assert_eq!(statuses.find(|status| *status != 202), Some(429));
    assert_eq!(http.health()["connections"], 0);
    assert_eq!(http.connect().post(&endpoint, &[], &read).response().status, 404);
    assert_eq!(http.call("list_debug_sessions", json!({}))["count"], 1);
}

#[test]
fn a_batch_gets_errors_in_place_of_replies_past_the_limit() {
    if !require("python") {
        return;
    }
    let (http, project) = (Http::start(), Project::new());
    let batch = Value::Array(vec![large_read(&http, &project); 40]);
    let replies = http.post(&[], &batch).json();
    let (answered, refused): (Vec<_>, Vec<_>) =
        replies.as_array().unwrap().iter().partition(|reply| reply["result"].is_object());
    assert_eq!((answered.len(), refused.len()), (8, 32));
    assert_contains(refused[0]["error"]["message"].clone(), "8 MiB");
}

#[test]
fn a_server_that_ends_closes_each_subscription_first() {
    let http = Http::start();
    let filter = json!({"notifications": {"resourcesListChanged": true}});
    let mut own = http.connect();
    assert_eq!(own.post_modern("subscriptions/listen", filter.clone(), &[ACCEPT]).response().status, 200);
    let (shared, endpoint) = http.open_sse();
    http.connect().post(&endpoint, &[], &message(1, "subscriptions/listen", modern(filter))).response();
    let mut streams = [own, shared];
    for stream in &mut streams {
        stream.message_with("method", "notifications/subscriptions/acknowledged");
    }
    let call = modern(tool_call("list_debug_sessions", json!({})));
    http.connect().post(&endpoint, &[], &message(2, "tools/call", call)).response();
    assert_eq!(reply_in(&streams[1].message_with("id", 2))["count"], 0);

    signal(http.process.pid(), "TERM");
    for stream in &mut streams {
        assert_closes_subscription(1, || serde_json::from_str(&stream.event().expect("a message").1).unwrap());
        assert_eq!(stream.event(), None);
    }
}
