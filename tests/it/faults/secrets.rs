//! A secret is masked on every path out of the server.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{at, file, output, script, stop_at};
use crate::support::{Client, Project, Server, assert_contains, assert_has, command, eventually, require, run};

/// Every secret of leaky.py holds it.
const MARK: &str = "Zq7X";

#[track_caller]
fn masked(reply: impl ToString) -> String {
    let text = reply.to_string();
    assert!(!text.contains(MARK) && text.contains("<redacted:"), "{text}");
    text
}

#[test]
fn values_errors_output_and_logs_are_masked() {
    if !require("python") {
        return;
    }
    let project = Project::new();
    let log = project.path("server.log");
    let client = Server::new().args(["--log-level", "trace", "--log-file", &log]).start();
    let report = stop_at(&client, "leaky.py", "", "@inside");
    masked(&report);
    let url = "'postgres://app:<redacted:url-basic-auth>@db/shop'";
    assert_has(&report["locals"], json!({"password": "<redacted:sensitive-name>", "url": url, "token": "'NUMBER'"}));
    masked(client.call("get_local_variables", json!({})));
    let named = client.call("get_local_variables", json!({"names": ["note"]}));
    assert_has(&named, json!({"variables": [{"value": "'<redacted:github-pat>'", "redacted": true}]}));

    let evaluate = |arguments: Value| client.call("evaluate_expression", arguments);
    for expression in ["password", "account.password", "settings['api_key']", "[note]", "padded"] {
        masked(evaluate(json!({"expression": expression})));
    }
    for expression in ["settings", "account"] {
        let reply = evaluate(json!({"expression": expression, "depth": 2}));
        masked(client.call("get_variables", json!({"scope": reply["variablesReference"]})));
        masked(reply);
    }
    for (expression, offset) in [("padded", 1010), ("password", 1)] {
        let page = format!(
            "{:?}",
            client.try_call("evaluate_expression", json!({"expression": expression, "offset": offset}))
        );
        assert!(!page.contains(MARK), "{page}");
    }
    masked(client.fail("evaluate_expression", json!({"expression": "int(note)"})));
    masked(client.call("set_variable", json!({"name": "token", "value": "note"})));

    let crash = client.until_stop("continue_execution", json!({}));
    assert_has(&crash, json!({"exception": {"message": "refused <redacted:github-pat>"}}));
    masked(crash);
    masked(client.call("get_stack_trace", json!({})));
    masked(client.call("list_debug_sessions", json!({})));
    masked(client.until_stop("continue_execution", json!({})));
    assert_contains(masked(output(&client).0), "using <redacted:github-pat>\n");
    let uri = format!("debug://sessions/{}/output", report["sessionId"].as_str().unwrap());
    masked(client.request("resources/read", json!({"uri": uri})));

    client.fail("debug_command", json!({"command": format!("no-such-program ghp_{}", MARK.repeat(9))}));
    client.close_stdin();
    client.wait_for_exit();
    let logged = fs::read_to_string(&log).unwrap() + &client.stderr();
    assert!(!logged.is_empty() && !logged.contains(MARK), "{logged}");
    assert_eq!(fs::metadata(&log).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn traces_and_logpoints_are_masked() {
    if !require("python") {
        return;
    }
    let (client, command) = (Client::start(), script("leaky.py", ""));
    let mut place = at("leaky.py", "@inside");
    place["expressions"] = json!(["password", "note", "account", "int(note)"]);
    let trace = client.call("trace_values", json!({"command": command, "probes": [place], "waitMs": 100_000}));
    assert_eq!(trace["probes"][0]["rows"][0][1], "<redacted:sensitive-name>");
    masked(trace);
    masked(client.call("trace_function", json!({"command": command, "function": "connect", "waitMs": 100_000})));

    let mut place = at("leaky.py", "@inside");
    place["logMessage"] = "logged {password} and {note}".into();
    client.until_stop("debug_command", json!({"command": command, "breakpoints": [place]}));
    assert_contains(masked(output(&client).0), "logged <redacted:sensitive-name> and ");
}

#[test]
fn a_token_that_is_written_in_two_parts_is_masked_as_one() {
    if !require("python") {
        return;
    }
    let client = Client::start();
    client.call("debug_command", json!({"command": script("leaky.py", "dribble"), "waitMs": 0}));
    eventually("the first part", || output(&client).0.starts_with("first ").then_some(()));
    client.until_stop("write_stdin", json!({"text": "\n"}));
    assert_eq!(output(&client).0, "first <redacted:github-pat> last\n");
}

#[test]
fn masking_can_be_turned_off() {
    if require("python") {
        let client = Server::new().env("DEBUG_MCP_NO_REDACT", "1").start();
        stop_at(&client, "leaky.py", "", "@inside");
        assert_eq!(client.eval("password"), "'Zq7Xw-pass'");
        client.until_stop("continue_execution", json!({}));
        assert_contains(output(&client).0, "using ghp_Zq7Xw");
    }
}

/// Each language writes its previews, and cuts long ones, in its own way.
fn previews_are_masked(toolchain: &str, source: &str, build: &[&str], start: &str) {
    if !require(toolchain) {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    if let [compiler, words @ ..] = build {
        run(command(compiler).args(words).arg(file(source)).current_dir(project.root()));
    }
    let launch = json!({"command": start, "cwd": project.root(), "breakpoints": [at(source, "@inside")]});
    let report = client.until_stop("debug_command", launch);
    assert_eq!(report["locals"]["password"], "<redacted:sensitive-name>");
    assert_contains(masked(&report["locals"]["account"]), "ada");
    masked(report);
    masked(client.call("get_local_variables", json!({})));
    masked(client.call("evaluate_expression", json!({"expression": "account", "depth": 3})));
    for (expression, offset) in [("note", 0), ("note", 6), ("padded", 80), ("password", 0)] {
        let page = client.call("evaluate_expression", json!({"expression": expression, "offset": offset}));
        assert!(!page.to_string().contains(MARK), "{page}");
    }
}

#[test]
fn javascript_previews_are_masked() {
    previews_are_masked("node22", "leaky.js", &[], &script("leaky.js", ""));
}

#[test]
fn ruby_previews_are_masked() {
    previews_are_masked("ruby", "leaky.rb", &[], &format!("ruby '{}'", file("leaky.rb")));
}

#[test]
fn go_previews_are_masked() {
    previews_are_masked("go", "leaky.go", &["go", "build", "-gcflags=all=-N -l"], "./leaky");
}

#[test]
fn rust_previews_are_masked() {
    previews_are_masked("lldb", "leaky.rs", &["rustc", "-g"], "./leaky");
}

#[test]
fn java_previews_are_masked() {
    previews_are_masked("java", "Leaky.java", &["javac", "-g", "-d", "."], "java Leaky");
}
