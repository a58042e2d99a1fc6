//! `call --server`.

use mcp_debugger::{Config, Debugger, HttpOptions, HttpServer};
use serde_json::json;

use super::{run, run_with};
use crate::support::{Server, assert_has};

#[test]
fn sessions_last_from_call_to_call() {
    let mut options = HttpOptions::default();
    (options.port, options.token) = (0, Some("open-sesame".into()));
    let debugger = Debugger::new(Config::default());
    let server = HttpServer::start(&debugger, &options).unwrap();
    let url = format!("http://{}", server.address());
    let call = |url: &str, words: &[&str]| {
        run_with(Server::new().env("MCP_DEBUGGER_TOKEN", "open-sesame").args(["call", "--server", url]).args(words), "")
    };
    let made = call(&url, &["create_debug_session", r#"{"language": "mock"}"#]).json(0);
    let listed = call(&format!("{url}/mcp"), &["list_debug_sessions"]).json(0);
    assert_has(&listed, json!({"sessions": [{"id": made["sessionId"]}]}));
    assert_eq!(call(&url, &["step_over"]).json(1)["success"], false);

    run(&["call", "--server", &url, "--token", "wrong", "list_debug_sessions"]).assert_fails(1, "token");
    call("https://127.0.0.1:1", &["list_debug_sessions"]).assert_fails(1, "no https");
    drop(server);
    call(&url, &["list_debug_sessions"]).assert_fails(1, "mcp-debugger http");
}
