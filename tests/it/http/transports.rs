//! The rules of Streamable HTTP and HTTP+SSE.

use serde_json::json;

use super::wire::{ACCEPT, Http};
use crate::mcp::{message, modern, reply_in, sleeper};
use crate::support::{Project, Server, assert_contains, assert_has, eventually, require};

#[test]
fn either_command_serves_every_route() {
    for command in ["http", "sse"] {
        let http = Http::with(Server::new().args([command]));
        assert!(http.address.starts_with("127.0.0.1:"));
        http.call("create_debug_session", json!({"language": "mock"}));
        let (mut stream, endpoint) = http.open_sse();
        for params in [json!({"name": "list_debug_sessions"}), modern(json!({"name": "list_debug_sessions"}))] {
            assert_eq!(http.connect().post(&endpoint, &[], &message(1, "tools/call", params)).response().status, 202);
            assert_eq!(reply_in(&stream.message_with("id", 1))["count"], 1);
        }
        let version = env!("CARGO_PKG_VERSION");
        assert_eq!(http.health(), json!({"status": "ok", "mode": command, "version": version, "connections": 1}));
        drop(stream);
        eventually("the client to be forgotten", || (http.health()["connections"] == 0).then_some(()));
        assert_eq!(http.connect().post(&endpoint, &[], &message(2, "ping", json!({}))).response().status, 404);
    }
}

#[test]
fn a_legacy_session_lasts_from_initialize_to_delete() {
    let http = Http::start();
    let ping = message(1, "ping", json!({}));
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let session = &http.initialize(revision);
        let initialized = http.post(&[session], &json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        assert_eq!((initialized.status, initialized.body.as_str()), (202, ""));
        assert_eq!(http.post(&[session, ACCEPT], &ping).json()["result"], json!({}));
        let batch = http.post(&[session], &json!([ping]));
        if revision <= "2025-03-26" {
            assert_has(&batch.json(), json!([{"id": 1, "result": {}}]));
        } else {
            assert_eq!(batch.status, 400);
        }
        let mut stream = http.connect();
        assert_eq!(
            stream.send("GET /mcp", &[session], "").response().header("content-type"),
            Some("text/event-stream")
        );
        http.call("create_debug_session", json!({"language": "mock"}));
        stream.message_with("method", "notifications/resources/list_changed");
        assert_eq!(http.request("DELETE /mcp", &[session], "").status, 200);
        while stream.event().is_some() {}
        assert_eq!(http.post(&[session], &ping).status, 404);
    }
}

#[test]
fn each_bad_request_gets_its_status() {
    let http = Http::start();
    let json = "Content-Type: application/json";
    let ping = &message(1, "ping", json!({})).to_string();
    let cases: [(&str, &[&str], &str, u16); 12] = [
        ("GET /", &[], "", 404),
        ("PUT /mcp", &[json], ping, 405),
        ("GET /mcp", &[], "", 405),
        ("POST /sse", &[json], ping, 405),
        ("POST /health", &[], "", 405),
        ("POST /mcp", &[], ping, 415),
        ("POST /mcp", &["Content-Type: text/plain"], ping, 415),
        ("POST /mcp", &[json], "{", 400),
        ("POST /mcp", &[json], "7", 400),
        ("POST /mcp", &[json, "MCP-Protocol-Version: 1999-01-01"], ping, 400),
        ("POST /mcp", &[json, "Mcp-Session-Id: unknown"], ping, 404),
        ("POST /sse?sessionId=unknown", &[json], ping, 404),
    ];
    // None of them costs the connection.
    let mut connection = http.connect();
    for (line, headers, body, status) in cases {
        let response = connection.send(line, headers, body).response();
        assert_eq!(response.status, status, "{line} {headers:?}");
        assert!(response.json()["error"]["message"].is_string());
    }
}

#[test]
fn an_unsupported_version_header_is_refused_on_every_kind_of_message() {
    let http = Http::start();
    let session = &http.initialize("2025-03-26");
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let response = json!({"jsonrpc": "2.0", "id": 1, "result": {}});
    for version in ["1999-01-01", "2099-01-01", "junk"] {
        let headers = [session.as_str(), &format!("MCP-Protocol-Version: {version}")];
        let posts = [&notification, &response, &json!([notification])].map(|body| http.post(&headers, body));
        let others = ["GET /mcp", "DELETE /mcp"].map(|route| http.request(route, &headers, ""));
        for refusal in posts.iter().chain(&others) {
            assert_eq!((refusal.status, refusal.json().get("id")), (400, None), "{version}: {refusal:?}");
            assert_has(&refusal.json()["error"], json!({"code": -32022, "data": {"requested": version}}));
        }
    }
    for version in ["2025-03-26", "2026-07-28"] {
        assert_eq!(http.post(&[session, &format!("MCP-Protocol-Version: {version}")], &notification).status, 202);
    }
}

#[test]
fn a_modern_request_must_agree_with_its_headers() {
    let http = Http::start();
    let call = message(1, "tools/call", modern(json!({"name": "list_debug_sessions"})));
    let post = |name: &str| http.post(&["MCP-Protocol-Version: 2026-07-28", "Mcp-Method: tools/call", name], &call);
    for wrong in ["Mcp-Name: step_over", "Other: x", "Mcp-Name: =?base64?!!!!?="] {
        let response = post(wrong);
        assert_eq!((response.status, &response.json()["error"]["code"]), (400, &json!(-32020)), "{wrong}");
    }
    let response = post("Mcp-Name: =?base64?bGlzdF9kZWJ1Z19zZXNzaW9ucw==?=");
    assert_eq!(reply_in(&response.json())["count"], 0);
    assert_eq!(response.header("mcp-session-id"), None);
    assert_eq!(http.connect().post_modern("ping", json!({}), &[]).response().status, 404);
}

#[test]
fn a_slow_call_is_streamed_with_progress_and_only_a_notification_cancels_it_in_a_session() {
    if !require("python") {
        return;
    }
    let (http, project) = (Http::with(Server::new().args(["http", "-l", "info"])), Project::new());
    http.call("debug_command", sleeper(&project));
    let [session, other] = [(); 2].map(|()| http.initialize("2025-11-25"));
    let wait = json!({"name": "wait_for_stop", "arguments": {"waitMs": 100_000}, "_meta": {"progressToken": 9}});
    let begin = |id: u64| {
        let mut stream = http.connect();
        let response = stream.post("/mcp", &[&session, ACCEPT], &message(id, "tools/call", wait.clone())).response();
        assert_eq!(response.header("content-type"), Some("text/event-stream"));
        stream
    };
    let cancel = |id: u64| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    let (mut kept, mut cancelled) = (begin(1), begin(2));
    drop(begin(3));
    assert_eq!(kept.message_with("method", "notifications/progress")["params"]["progressToken"], 9);
    http.post(&[&other], &cancel(1));
    http.post(&[&session], &cancel(2));
    while let Some((_, data)) = cancelled.event() {
        assert_contains(data, "notifications/progress");
    }
    let still_running = http.post(&[&session], &message(3, "tools/call", json!({"name": "list_debug_sessions"})));
    assert_contains(still_running.body, "still running");
    http.call("close_debug_session", json!({}));
    kept.message_with("id", 1);
    assert_eq!(kept.event(), None);
}

#[test]
fn disconnecting_cancels_a_modern_call() {
    if !require("python") {
        return;
    }
    let (http, project) = (Http::with(Server::new().args(["http", "-l", "info"])), Project::new());
    http.call("debug_command", sleeper(&project));
    let mut stream = http.connect();
    let wait = json!({"name": "wait_for_stop", "arguments": {"waitMs": 600_000}});
    assert_eq!(stream.post_modern("tools/call", wait, &[ACCEPT]).response().status, 200);
    drop(stream);
    eventually("the call to end", || http.process.stderr().contains("wait_for_stop failed").then_some(()));
}
