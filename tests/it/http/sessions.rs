//! Debug sessions belong to the server: they outlive connections, and end with it or by neglect.

use serde_json::json;

use super::wire::{ACCEPT, Http};
use crate::mcp::{message, reply_in};
use crate::support::{
    Client, Project, Server, assert_gone, assert_has, command, descendants, eventually, require, signal,
};

/// Arguments for `debug_command` that pause a Python program.
fn paused_python(project: &Project) -> serde_json::Value {
    let file = project.write("main.py", "x = 1\nprint(x)\n");
    let breakpoints = json!([{"file": file, "line": 2}]);
    json!({"command": "python main.py", "cwd": project.root(), "breakpoints": breakpoints, "waitMs": 100_000})
}

#[test]
fn javascript_paused_over_sse_is_inspected_from_a_second_connection_and_after_a_reconnect() {
    if !require("node22") {
        return;
    }
    let (http, project) = (Http::with(Server::new().args(["sse"])), Project::new());
    let file = project.write("add.js", "function add(a, b) {\n  return a + b;\n}\nconsole.log(add(2, 3));\n");
    let over_sse = |(stream, endpoint): &mut (super::wire::Connection, String), tool: &str, arguments| {
        let request = message(1, "tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(http.connect().post(endpoint, &[], &request).response().status, 202);
        reply_in(&stream.message_with("id", 1))
    };
    let (mut first, mut second) = (http.open_sse(), http.open_sse());
    let id = over_sse(&mut first, "create_debug_session", json!({"language": "javascript"}))["sessionId"].clone();
    over_sse(&mut first, "set_breakpoint", json!({"sessionId": id, "file": file, "line": 2}));
    let report =
        over_sse(&mut first, "start_debugging", json!({"sessionId": id, "scriptPath": file, "waitMs": 100_000}));
    assert_has(&report, json!({"state": "paused"}));

    let stack = over_sse(&mut second, "get_stack_trace", json!({"sessionId": id}));
    assert_has(&stack["stackFrames"][0], json!({"name": "add", "file": file, "line": 2}));
    drop((first, second));
    eventually("both clients to be gone", || (http.health()["connections"] == 0).then_some(()));
    let sum = over_sse(&mut http.open_sse(), "evaluate_expression", json!({"sessionId": id, "expression": "a + b"}));
    assert_eq!(sum["result"], "5");
    assert_eq!(http.call("continue_execution", json!({"sessionId": id, "waitMs": 100_000}))["exitCode"], 0);
}

#[test]
fn abandoned_clients_and_sessions_expire_but_a_client_with_a_stream_stays() {
    let http = Http::with(Server::new().args(["http"]).env("MCP_HTTP_STALE_SESSION_MS", "2000"));
    let (listening, mut stream) = (http.initialize("2025-11-25"), http.connect());
    assert_eq!(stream.send("GET /mcp", &[&listening], "").response().status, 200);
    let abandoned = http.initialize("2025-11-25");
    http.call("create_debug_session", json!({"language": "mock"}));
    eventually("the client to expire", || (http.health()["connections"] == 1).then_some(()));
    let list = message(1, "resources/list", json!({}));
    assert_eq!(http.post(&[&abandoned], &list).status, 404);
    let sessions = || http.post(&[&listening], &list).json()["result"]["resources"].as_array().unwrap().len();
    eventually("the debug session to expire", || (sessions() == 0).then_some(()));
}

#[test]
fn an_expired_session_releases_the_program_it_attached_to() {
    if !require("node22") {
        return;
    }
    let http = Http::with(Server::new().args(["http"]).env("MCP_HTTP_STALE_SESSION_MS", "3000"));
    let project = Project::new();
    let source = "console.log(0);\nsetInterval(() => {}, 50);\n\
                  process.stdin.on('data', (n) => console.log(n * 2)).on('end', () => process.exit());\n";
    let mut node = command("node");
    node.args(["--inspect=127.0.0.1:0", &project.write("double.js", source)]);
    let program = Client::spawn(node);
    assert_eq!(program.receive(), 0);
    let announced = || program.stderr().split_once("127.0.0.1:")?.1.split_once('/')?.0.parse::<u16>().ok();
    let port = eventually("the inspector's port", announced);
    http.call("create_debug_session", json!({"language": "javascript"}));
    assert_eq!(http.call("attach_to_process", json!({"port": port}))["state"], "paused");
    program.send_raw(b"21\n");
    assert_eq!(program.receive(), 42);
    eventually("the session to go", || (http.call("list_debug_sessions", json!({}))["count"] == 0).then_some(()));
}

#[test]
fn sigterm_ends_open_streams_properly_and_leaves_no_program_or_file() {
    if !require("python") {
        return;
    }
    let (project, temporary) = (Project::new(), Project::new());
    let http = Http::with(Server::new().args(["http"]).env("TMPDIR", temporary.root()));
    assert_eq!(http.call("debug_command", paused_python(&project))["state"], "paused");
    let programs = descendants(http.process.pid());
    let mut streams: Vec<_> = (0..8).map(|_| http.open_sse().0).collect();
    streams.push(http.connect());
    let listen = json!({"notifications": {"resourcesListChanged": true}});
    assert_eq!(streams[8].post_modern("subscriptions/listen", listen, &[ACCEPT]).response().status, 200);

    signal(http.process.pid(), "TERM");
    assert_eq!(http.process.wait_for_exit().code(), Some(0));
    for stream in &mut streams {
        while stream.event().is_some() {}
    }
    assert_gone(&programs);
    assert_eq!(std::fs::read_dir(temporary.root()).unwrap().count(), 0);
}

#[test]
fn the_end_of_stdin_ends_the_server_only_on_request() {
    let http = Http::start();
    http.process.close_stdin();
    let supervised = Http::with(Server::new().args(["http"]).env("MCP_EXIT_ON_STDIN_CLOSE", "1"));
    supervised.process.close_stdin();
    assert_eq!(supervised.process.wait_for_exit().code(), Some(0));
    assert_eq!(http.health()["status"], "ok");
}
