//! Commands, flags, HTTP routes, MCP methods and the keys of the `--config` file.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::arguments::listed;
use super::json_from;
use crate::http::wire::Http;
use crate::mcp::{message, modern};
use crate::support::{Client, Project, Server, assert_contains, assert_has, run};

/// The exit code, and stdout followed by stderr.
fn outcome(words: &[&str]) -> (Option<i32>, String) {
    let output = Server::new().args(words).command().stdin(Stdio::null()).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn every_command_and_general_flag_works() {
    let cases: [(&[&str], i32, &str); 17] = [
        (&["help"], 0, "Usage"),
        (&["-h"], 0, "Usage"),
        (&["--help"], 0, "Usage"),
        (&["-V"], 0, env!("CARGO_PKG_VERSION")),
        (&["--version"], 0, env!("CARGO_PKG_VERSION")),
        (&["-l", "info"], 0, "stdio"),
        (&["stdio", "-ltrace"], 0, "stdio"),
        (&["--log-level=debug", "--", "stdio"], 0, "stdio"),
        (&["--log-level", "off", "-l", "error", "-l", "warn"], 0, ""),
        (&["call", "list_debug_sessions"], 0, "sessions"),
        (&["call", "create_debug_session", r#"{"language": "mock"}"#], 0, "sessionId"),
        (&["call", "list_debug_sessions", "-"], 1, "EOF"),
        (&["doctor"], 0, "(mock): ready"),
        (&["install", "mock"], 0, ""),
        (&["check-rust-binary", "Cargo.toml"], 0, "Usable: no"),
        (&["watchdog"], 0, ""),
        (&["stand-in", "no-such-program"], 127, "cannot start"),
    ];
    for (words, code, part) in cases {
        let (ended, text) = outcome(words);
        assert!(ended == Some(code) && text.contains(part), "{words:?} ended with {ended:?}: {text}");
    }
    let project = Project::new();
    run(&mut Server::new().args(["-l", "info", "--log-file", &project.path("log")]).command());
    assert_contains(fs::read_to_string(project.path("log")).unwrap(), "stdio");
    let count = |choice| listed(&Server::new().args(["--tools", choice]).start()).len();
    assert!(count("compact") < count("all"));
}

#[test]
fn every_http_flag_works() {
    let flags = "sse -p 0 --host localhost --token t --allow-host box.test --allow-origin http://page.test";
    let http = Http::with(Server::new().args(flags.split(' ')));
    let headers = ["Host: box.test", "Origin: http://page.test", "Authorization: Bearer t"];
    assert_eq!(http.request("GET /health", &headers, "").json()["mode"], "sse");
    assert_eq!(http.request("GET /health", &headers[..2], "").status, 401);
}

#[test]
fn every_route_answers() {
    let http = Http::start();
    let health = json!({"status": "ok", "mode": "http", "version": env!("CARGO_PKG_VERSION"), "connections": 0});
    assert_has(&http.health(), health);
    let session = http.initialize("2025-11-25");
    assert_eq!(http.post(&[&session], &message(1, "ping", json!({}))).json()["result"], json!({}));
    let routes = [
        ("HEAD /health", 200),
        ("OPTIONS /health", 204),
        ("OPTIONS /mcp", 204),
        ("OPTIONS /sse", 204),
        ("GET /mcp", 200),
        ("DELETE /mcp", 200),
    ];
    for (route, status) in routes {
        assert_eq!(http.request(route, &[&session, "Connection: close"], "").status, status, "{route}");
    }
    let (mut stream, endpoint) = http.open_sse();
    assert!(endpoint.starts_with("/sse?sessionId="), "{endpoint}");
    assert_eq!(http.connect().post(&endpoint, &[], &message(1, "ping", json!({}))).response().status, 202);
    assert_eq!(stream.message_with("id", 1)["result"], json!({}));
}

#[test]
fn every_mcp_method_answers() {
    let client = Client::start();
    let session = client.call("create_debug_session", json!({"language": "mock"}));
    let uri = format!("debug://sessions/{}/output", session["sessionId"].as_str().unwrap());
    let methods = "ping prompts/list prompts/get resources/list resources/templates/list resources/read \
                   resources/subscribe resources/unsubscribe";
    for method in methods.split(' ') {
        let response = client.request(method, json!({"name": "debugging-workflow", "uri": uri}));
        assert!(response["result"].is_object(), "{method}: {response}");
    }
    let versions = client.request("server/discover", modern(json!({})))["result"]["supportedVersions"].to_string();
    for version in ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"] {
        assert_contains(versions.as_str(), version);
    }
    client.send_request("subscriptions/listen", modern(json!({"notifications": {}})));
    client.receive_where(|message| message["method"] == "notifications/subscriptions/acknowledged");
}

/// The file's reader refuses unknown keys, so a key that has gone stops the server. No adapter is started or dialled.
#[test]
fn the_config_file_takes_every_key() {
    let adapters = json!({
        "piped": {
            "command": "sh", "args": ["-e"], "env": {"NAME": "value"}, "transport": "stdio", "displayName": "Piped",
            "extensions": ["txt"], "launch": {"any": 1}, "attach": {"any": 1},
            "exceptionFilters": {"uncaught": ["a"], "all": ["b"]},
        },
        "listening": {"command": ["sh", "${port}"], "transport": "tcp"},
        "calling": {"command": ["sh", "${port}"], "transport": "tcp-client"},
        "running": {"transport": "tcp", "host": "127.0.0.1", "port": 4711},
    });
    let project = Project::new();
    let file = project.write("config.json", json!({"adapters": adapters}).to_string());
    let report = json_from(Server::new().args(["doctor", "--json", "--config", &file]));
    for (id, name) in [("piped", "Piped"), ("listening", "listening"), ("calling", "calling"), ("running", "running")] {
        let found = report["languages"].as_array().unwrap().iter().find(|entry| entry["language"] == id);
        assert_has(found.expect(id), json!({"displayName": name, "available": true}));
    }
}
