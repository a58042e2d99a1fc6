//! The environment variables. Each is set, and must show its effect.

use std::fs;

use serde_json::{Value, json};

use super::arguments::listed;
use super::json_from;
use crate::http::wire::Http;
use crate::scripted::Scripted;
use crate::support::{Client, Project, Server, assert_contains, assert_has, eventually, require};

/// The report of the mock language's stop in a file of the project, whose locals are `x`, `y` and `result`.
fn stop(server: Server, project: &Project) -> (Client, Value) {
    let client = server.start();
    let file = project.write("lines.txt", "password = \"correct-horse-battery\"\n".repeat(9));
    let report = client.until_stop("debug_command", json!({"command": file, "language": "mock", "stopOnEntry": true}));
    (client, report)
}

fn with(name: &str, value: &str) -> Server {
    Server::new().env(name, value)
}

#[test]
fn those_that_shape_replies() {
    let project = Project::new();
    let line = |server| stop(server, &project).1["context"]["lineContent"].clone();
    assert_contains(line(Server::new()), "<redacted:");
    assert_contains(line(with("DEBUG_MCP_NO_REDACT", "1")), "correct-horse-battery");

    let locals = |server| stop(server, &project).0.try_call("get_local_variables", json!({}));
    assert_has(&locals(Server::new()).unwrap(), json!({"count": 3, "truncation": null}));
    assert_eq!(locals(with("DEBUG_MCP_MAX_VARIABLES", "2")).unwrap()["count"], 2);
    assert_eq!(locals(with("DEBUG_MCP_MAX_VARIABLES_TOTAL_CHARS", "1")).unwrap()["count"], 1);
    assert_eq!(locals(with("DEBUG_MCP_MAX_VARIABLE_VALUE_CHARS", "1")).unwrap()["variables"][0]["truncated"], true);
    assert_contains(locals(with("DEBUG_MCP_VARIABLE_ACCESS", "explicit")).unwrap_err(), "`names`");

    for (addressing, offered) in [("line", [false, false]), ("assert", [true, false]), ("content", [true, true])] {
        let tools = listed(&with("DEBUG_MCP_BP_ADDRESSING", addressing).start());
        let has = |name| tools["set_breakpoint"]["properties"].get(name).is_some();
        assert_eq!(["expectedContent", "statement"].map(has), offered, "{addressing}");
    }
    let client = with("DEBUG_MCP_DISABLE_LANGUAGES", "go,mock").start();
    assert_contains(client.fail("create_debug_session", json!({"language": "mock"})), "disabled");
}

#[test]
fn the_deadline_of_a_reports_locals() {
    let Some(scripted) = Scripted::served_by(with("DEBUG_MCP_LOCALS_TIMEOUT_MS", "7"), "keeps-locals") else { return };
    let report = scripted.start().unwrap();
    assert_contains(report["warning"].clone(), " 7 ms");
}

#[test]
fn those_that_name_files_and_folders() {
    let project = Project::new();
    stop(with("DAP_TRACE_FILE", &project.path("trace")), &project);
    assert_contains(fs::read_to_string(project.path("trace")).unwrap(), "initialize");
    let (_, report) = stop(with("DAP_TRACE", "1").env("XDG_CACHE_HOME", project.root()), &project);
    let trace = format!("mcp-debugger/dap-trace-{}.ndjson", report["sessionId"].as_str().unwrap());
    assert_contains(fs::read_to_string(project.path(&trace)).unwrap(), "initialize");

    let client = with("MCP_CONTAINER", "true").env("MCP_WORKSPACE_ROOT", project.root()).start();
    client.call("create_debug_session", json!({"language": "mock"}));
    assert_eq!(client.call("get_source_context", json!({"file": "lines.txt", "line": 9}))["line"], 9);
}

#[test]
fn those_that_name_toolchains() {
    let project = Project::new();
    let missing = project.path("missing");
    let names = "PYTHON_PATH RUBY_PATH RDBG_PATH DLV_PATH JAVA_HOME NETCOREDBG_PATH CODELLDB_PATH LLDB_DAP_PATH";
    if !require("ruby") || !require("cc") || !require("node22") {
        return;
    }
    let script = project.write("main.js", "");
    let value = missing.as_str();
    for name in names.split(' ').chain(["JS_DEBUG_PATH"]) {
        let (language, adapter, program) = match name {
            "CODELLDB_PATH" => ("cpp", "codelldb", project.write("main.c", "int main(void) { return 0; }")),
            "JS_DEBUG_PATH" => ("javascript", "js-debug", script.clone()),
            _ => {
                let report = json_from(with(name, value).args(["doctor", "--json"]));
                assert_contains(report.to_string(), &format!("{name} is {value}"));
                continue;
            }
        };
        let client = with(name, value).start();
        client.call("create_debug_session", json!({"language": language, "adapter": adapter}));
        assert_contains(client.fail("start_debugging", json!({"scriptPath": program, "waitMs": 100_000})), name);
    }
    let adapter = project.write("data/mcp-debugger/go/dlv", "");
    fs::set_permissions(&adapter, fs::metadata("/bin/sh").unwrap().permissions()).unwrap();
    let elsewhere = with("XDG_DATA_HOME", &project.path("data")).env("PATH", "").env("HOME", project.root());
    assert_contains(json_from(elsewhere.args(["doctor", "--json"])).to_string(), &adapter);
}

#[test]
fn those_of_the_log_and_the_http_server() {
    for (name, value) in [("DEBUG_MCP_LOG_LEVEL", "info"), ("RUST_LOG", "info")] {
        let output = with("RUST_LOG", "").env(name, value).command().output().unwrap();
        assert_contains(String::from_utf8(output.stderr).unwrap(), "serving MCP on stdio");
    }
    let http = |name, value| Http::with(with(name, value).args(["http"]));
    assert_eq!(http("MCP_DEBUGGER_TOKEN", "t").request("GET /health", &[], "").status, 401);

    let forgetful = http("MCP_HTTP_STALE_SESSION_MS", "50");
    forgetful.initialize("2025-11-25");
    eventually("the client to be forgotten", || (forgetful.health()["connections"] == 0).then_some(()));

    let tied = http("MCP_EXIT_ON_STDIN_CLOSE", "1");
    tied.process.close_stdin();
    assert!(tied.process.wait_for_exit().success());
}
