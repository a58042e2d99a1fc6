//! Calls in flight: concurrency, cancellation, progress, their cap, and the end of input.

use serde_json::json;

use super::{message, reply_in, start_sleeper};
use crate::support::{Client, Project, Server, assert_contains, assert_gone, descendants, eventually, require, signal};

const LONG: u64 = 100_000;

#[test]
fn a_waiting_call_holds_up_no_other_and_a_cancelled_one_is_never_answered() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    start_sleeper(&client, &project);
    let cancelled = client.begin("wait_for_stop", json!({"waitMs": LONG}));
    let waiting = client.begin("wait_for_stop", json!({"waitMs": LONG}));
    client.send(&message(waiting, "tools/call", json!({"name": "list_debug_sessions"})));
    assert_contains(client.response(waiting)["error"]["message"].clone(), "still running");
    client.cancel(cancelled);

    assert_eq!(client.call("list_debug_sessions", json!({}))["sessions"][0]["state"], "running");
    client.until_stop("pause_execution", json!({}));
    assert_eq!(client.outcome(waiting).unwrap()["state"], "paused");
    client.close_stdin();
    client.wait_for_exit();
    assert!(client.unread().iter().all(|message| message["id"] != cancelled), "{:?}", client.unread());
}

#[test]
fn a_long_wait_reports_rising_progress_only_if_asked() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    start_sleeper(&client, &project);
    let silent = client.begin("wait_for_stop", json!({"waitMs": LONG}));
    let params = json!({"name": "wait_for_stop", "arguments": {"waitMs": LONG}, "_meta": {"progressToken": "p"}});
    let id = client.send_request("tools/call", params);
    let is_progress = |message: &serde_json::Value| message["method"] == "notifications/progress";
    let [first, second] = [(); 2].map(|()| client.receive_where(is_progress)["params"].clone());
    assert_eq!((&first["progressToken"], &second["progressToken"]), (&json!("p"), &json!("p")));
    assert!(first["progress"].as_u64().unwrap() < second["progress"].as_u64().unwrap());
    assert!(first["message"].is_string());
    client.until_stop("pause_execution", json!({}));
    for id in [silent, id] {
        assert_eq!(client.outcome(id).unwrap()["reason"], "pause");
    }
}

#[test]
fn call_257_is_refused_until_one_is_cancelled() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    start_sleeper(&client, &project);
    let waits: Vec<_> = (0..256).map(|_| client.begin("wait_for_stop", json!({"waitMs": LONG}))).collect();
    assert_contains(client.fail("list_debug_sessions", json!({})), "256 calls are in flight");
    assert_eq!(client.request("ping", json!({}))["result"], json!({}));
    client.cancel(waits[0]);
    eventually("a free place", || client.try_call("pause_execution", json!({})).ok());
    for id in &waits[1..] {
        assert_eq!(client.outcome(*id).unwrap()["state"], "paused");
    }
}

#[test]
fn piped_requests_are_answered_after_the_end_of_input() {
    let client = Server::new().spawn();
    let create = json!({"name": "create_debug_session", "arguments": {"language": "mock"}});
    client.send_raw(format!("\u{FEFF}{}", message(1, "tools/call", create)).as_bytes());
    client.close_stdin();
    assert_eq!(reply_in(&client.response(1))["success"], true);
    assert!(client.wait_for_exit().success());
}

#[test]
fn the_end_of_input_and_each_signal_end_a_waiting_server_and_its_programs() {
    if !require("python") {
        return;
    }
    for ending in [None, Some("TERM"), Some("INT"), Some("HUP")] {
        let (client, project) = (Client::start(), Project::new());
        start_sleeper(&client, &project);
        client.begin("wait_for_stop", json!({"waitMs": 600_000}));
        let programs = descendants(client.pid());
        match ending {
            Some(name) => signal(client.pid(), name),
            None => client.close_stdin(),
        }
        assert_eq!(client.wait_for_exit().code(), Some(0), "{ending:?}");
        assert_gone(&programs);
    }
}
