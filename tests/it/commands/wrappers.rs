//! Programs that only start others.

use serde_json::json;

use super::{debug, go_on, project};
use crate::support::{Client, assert_contains, assert_has, require};

#[test]
fn each_wrapper_stops_at_the_failed_test() {
    if !require("python") || !require("just") || !require("node22") {
        return;
    }
    let (client, project) = (Client::start(), project());
    project.script("run.sh", "#!/bin/sh\npytest -q api\n");
    project.script("bare", "pytest -q api\n");
    project.write("Makefile", "test:\n\tPYTHONPATH=api python -m pytest -q api\n");
    project.write("justfile", "test:\n    pytest -q api\n");
    project.write("package.json", r#"{"scripts": {"test": "pytest -q api"}}"#);
    let scripts = ["./run.sh", "./bare", "sh run.sh", "bash -c 'pytest -q api'"];
    for command in
        scripts.into_iter().chain(["make test", "just test", "npm test", "env A=1 timeout 600 pytest -q api"])
    {
        let stop = debug(&client, &project, command, &[]);
        assert_has(&stop, json!({"reason": "exception", "locals": {"got": "1"}}));
        let timer =
            command.contains("timeout").then_some("The timer of `timeout` runs on while the program is paused.");
        assert_eq!(stop["warning"].as_str(), timer, "{command}");
        client.call("close_debug_session", json!({}));
    }
    let explained = client.call("explain_failure", json!({"command": "make test", "cwd": project.root()}));
    assert_has(&explained["suspects"][0], json!({"function": "total", "line": 3}));
}

#[test]
fn a_breakpoint_brings_its_language_into_another_languages_launch() {
    if !require("python") || !require("node22") {
        return;
    }
    let (client, project) = (Client::start(), project());
    project.write("start.py", "import subprocess\nsubprocess.run(['node', 'show.js'])\nprint('back')\n");
    let in_node = debug(&client, &project, "python start.py", &[("show.js", 2), ("start.py", 3), ("show.py", 3)]);
    assert_has(&in_node, json!({"locals": {"word": "'js'"}, "process": {"name": "show.js"}}));
    let in_python = go_on(&client, &in_node);
    assert_has(&in_python, json!({"location": {"line": 3}, "output": "js\n"}));
    assert!(in_python["process"].is_null(), "{in_python}");
    let end = go_on(&client, &in_python);
    assert_has(&end["breakpoints"], json!([{"hits": 1}, {"hits": 1}, {"why": "file-not-loaded"}]));
}

#[test]
fn a_wrapped_program_can_be_paused_and_restarted() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    project.write("spin.py", "turns = 0\nwhile True:\n    turns += 1\n");
    project.script("run.sh", "#!/bin/sh\npython spin.py\n");
    debug(&client, &project, "./run.sh", &[("spin.py", 2)]);
    assert_eq!(client.until_stop("restart_debugging", json!({}))["locals"]["turns"], "0");
    client.call("clear_breakpoints", json!({}));
    client.call("continue_execution", json!({"waitMs": 0}));
    assert_has(
        &client.until_stop("pause_execution", json!({})),
        json!({"location": {"file": project.path("spin.py")}}),
    );
}

#[test]
fn a_runtime_without_a_debugger_is_named() {
    let (client, project) = (Client::start(), project());
    // Only the name is looked at, so any program can stand for the runtime.
    let bun = project.path("bun");
    std::fs::copy("/bin/true", &bun).unwrap();
    for (command, name) in [(format!("{bun} test"), "Bun"), ("deno run a.ts".into(), "Deno")] {
        let refusal = client.fail("debug_command", json!({"command": command, "cwd": project.root()}));
        assert!(refusal.starts_with(&format!("{name} is a runtime that cannot be debugged")), "{refusal}");
    }
    project.script("tool", "#!/usr/bin/env perl\nprint 1;\n");
    for (command, name) in [("./bun show.js | cat", "Bun"), ("./tool", "Perl")] {
        let end = debug(&client, &project, command, &[("show.js", 2)]);
        assert_eq!(end["breakpoints"][0]["why"], "unknown");
        assert_contains(end["breakpoints"][0]["reason"].clone(), name);
    }
}

#[test]
fn a_script_that_cannot_start_is_refused_with_the_cause() {
    let (client, project) = (Client::start(), project());
    project.script("crlf.sh", "#!/bin/sh\r\ntrue\r\n");
    project.script("lost.sh", "#!/no/such/shell\ntrue\n");
    project.write("plain.sh", "#!/bin/sh\ntrue\n");
    for (command, cause) in [("./crlf.sh", "CRLF"), ("./lost.sh", "names /no/such/shell"), ("./plain.sh", "chmod +x")] {
        assert_contains(client.fail("debug_command", json!({"command": command, "cwd": project.root()})), cause);
    }
}
