//! js-debug, beyond the scenario table.

use serde_json::{Value, json};

use crate::javascript::attach::Running;
use crate::javascript::breakpoints::assert_shared_line_is_judged_apart;
use crate::javascript::running::request;
use crate::support::{Client, Project, Server, assert_contains, assert_has, eventually, line_of, program, require};

fn client() -> Option<Client> {
    (require("node22") && require("js-debug")).then(Client::start)
}

fn at(file: &str, marker: &str) -> Value {
    let file = program(&format!("js_debug/{file}"));
    json!({"line": line_of(&file, marker), "file": file})
}

fn typed(file: &str, marker: &str) -> Value {
    let (command, breakpoints) = (format!("node {file}"), [at(file, marker)]);
    json!({"command": command, "cwd": program("js_debug"), "adapter": "js-debug", "breakpoints": breakpoints})
}

#[test]
fn forks_and_workers_get_every_breakpoint() {
    let Some(client) = client() else { return };
    let mut report = client.until_stop("debug_command", typed("family.js", "@greet"));
    for who in ["parent", "child", "worker"] {
        assert_has(&report, json!({"location": at("family.js", "@greet"), "locals": {"who": format!("'{who}'")}}));
        assert!(who == "worker" || report["process"]["pid"].is_u64() == (who == "child"), "{report}");
        report = client.until_stop("continue_execution", json!({}));
    }
    assert_has(&report, json!({"state": "stopped", "exitCode": 0, "output": "hello worker\n"}));
}

#[test]
fn a_debugger_statement_stops() {
    let Some(client) = client() else { return };
    let report = client.until_stop("debug_command", typed("statement.js", "@last"));
    assert_has(&report, json!({"state": "paused", "location": at("statement.js", "@first")}));
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"location": at("statement.js", "@last")}));
}

#[test]
fn breakpoints_on_one_line_are_judged_apart() {
    let Some(client) = client() else { return };
    assert_shared_line_is_judged_apart(&client, &Project::new(), "js-debug");
}

#[test]
fn values_are_readable_and_large_ones_are_paged() {
    let Some(client) = client() else { return };
    client.until_stop("debug_command", typed("values.js", "@values"));
    // On a slow machine, js-debug is still reading the locals that the report gave up on.
    let small = eventually("an answer", || client.try_call("evaluate_expression", json!({"expression": "o"})).ok());
    assert_has(&small, json!({"result": "{inner: {depth: 2}, list: [1, 2]}"}));
    assert_eq!(client.eval("{depth: o.inner.depth}"), "{depth: 2}");
    for (expression, offset, name, value) in [("big", 99_999, "99999", "199998"), ("wide", 499, "key1499", "499")] {
        let parent = client.call("evaluate_expression", json!({"expression": expression}));
        let page = client.call("get_variables", json!({"scope": parent["variablesReference"], "offset": offset}));
        assert_has(&page["variables"], json!([{"name": name, "value": value}]));
    }
    let tail = client.call("evaluate_expression", json!({"expression": "s", "offset": 99_990}));
    assert_contains(tail["result"].clone(), "xend");
}

#[test]
fn an_attached_program_runs_on() {
    let Some(client) = client() else { return };
    let mut beating = Running::start("node22", &program("js_debug"), &["--inspect=127.0.0.1:0", "beat.js"]);
    let (inspector, port) = (beating.inspector_port(), beating.own_port());
    client.call("create_debug_session", json!({"language": "javascript", "adapter": "js-debug"}));
    client.call("set_breakpoint", at("beat.js", "@beat"));
    let report =
        client.until_stop("attach_to_process", json!({"port": inspector, "timeout": 100_000, "stopOnEntry": false}));
    assert_has(&report, json!({"reason": "breakpoint", "location": at("beat.js", "@beat"), "process": null}));
    client.call("detach_from_process", json!({}));
    assert_contains(request(port, "/")(), "beating");
}

#[test]
fn a_wrong_js_debug_path_is_named() {
    if !require("node22") {
        return;
    }
    let client = Server::new().env("JS_DEBUG_PATH", "/nowhere").start();
    assert_contains(client.fail("debug_command", typed("values.js", "@values")), "JS_DEBUG_PATH is /nowhere");
}
