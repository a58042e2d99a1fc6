//! Adapters that the config file adds, tried with gdb on stdio, and lldb-dap and CodeLLDB on TCP.

use std::path::Path;

use serde_json::{Value, json};

use crate::faults::attached::Doubler;
use crate::native::{CODELLDB, built};
use crate::support::{Client, Project, Server, assert_contains, assert_has, command, line_of, program, require, tool};

fn configured(project: &Project, adapters: Value) -> Server {
    Server::new().args(["--config", &project.write("config.json", json!({"adapters": adapters}).to_string())])
}

/// Stops at the second withdrawal, by a condition, and runs to the end.
fn assert_debugs(client: &Client, command: &str, language: Option<&str>) {
    let file = program("cpp/flow.c");
    let breakpoint = json!({"file": file, "line": line_of(&file, "@withdraw"), "condition": "amount > 0"});
    let launch = json!({"command": format!("'{command}' bank"), "language": language, "breakpoints": [breakpoint]});
    let report = client.until_stop("debug_command", launch);
    assert_has(
        &report,
        json!({"reason": "breakpoint", "location": {"function": "withdraw"}, "locals": {"amount": "30"}}),
    );
    client.until_stop("step_over", json!({}));
    assert_eq!(client.eval("balance"), "70");
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"state": "stopped", "exitCode": 0}));
}

#[test]
fn gdb_becomes_a_language() {
    if !require("gdb") || !require("cc") {
        return;
    }
    let project = Project::new();
    let entry = json!({"command": "gdb", "args": ["-q", "-nx", "-i", "dap"], "extensions": [".elf"]});
    let client = configured(&project, json!({"plain-gdb": entry, "absent": {"command": ["no-such-adapter"]}})).start();
    let listed = client.call("list_supported_languages", json!({}));
    let installed = listed["installed"].as_array().unwrap();
    assert!(installed.contains(&json!("plain-gdb")) && !installed.contains(&json!("absent")), "{listed}");

    let binary = project.path("flow.elf");
    std::fs::hard_link(built("cpp/flow.c"), &binary)
        .or_else(|_| std::os::unix::fs::symlink(built("cpp/flow.c"), &binary))
        .unwrap();
    assert_debugs(&client, &binary, None);
    assert_has(&client.call("list_debug_sessions", json!({}))["sessions"], json!([{"language": "plain-gdb"}]));
    assert_contains(
        client.fail("debug_command", json!({"command": binary, "language": "absent"})),
        "adapters.absent.command",
    );
}

#[test]
fn an_adapter_may_listen_on_a_port() {
    if !require("lldb") || !require("cc") {
        return;
    }
    let project = Project::new();
    let doctor = Server::new().args(["doctor", "--json"]).command().output().unwrap().stdout;
    let doctor = String::from_utf8(doctor).unwrap();
    let is_adapter = |word: &&str| {
        word.starts_with('/') && Path::new(word).file_name().unwrap().to_str().unwrap().starts_with("lldb-dap")
    };
    let entry = json!({
        "command": [doctor.split('"').find(is_adapter).unwrap(), "--connection", "listen://127.0.0.1:${port}"],
        "transport": "tcp",
        "launch": {"initCommands": ["settings set symbols.enable-external-lookup false"]},
    });
    assert_debugs(&configured(&project, json!({"listening": entry})).start(), &built("cpp/flow.c"), Some("listening"));
}

#[test]
fn an_adapter_may_call_the_server() {
    if !require("reference") || !require("cc") {
        return;
    }
    let project = Project::new();
    let entry = json!({"command": [tool(CODELLDB), "--connect", "${port}"], "transport": "tcp-client"});
    assert_debugs(&configured(&project, json!({"calling": entry})).start(), &built("cpp/flow.c"), Some("calling"));
}

#[test]
fn an_added_adapter_attaches_and_lets_go() {
    if !require("gdb") || !require("cc") {
        return;
    }
    let (project, source) = (Project::new(), program("faults/doubler.c"));
    let entry = json!({"command": ["gdb", "-q", "-nx", "-i", "dap"], "attach": {}});
    let client = configured(&project, json!({"plain-gdb": entry})).start();
    let mut doubler = Doubler::start(&mut command(built("faults/doubler.c")));
    doubler.answer();
    client.call("create_debug_session", json!({"language": "plain-gdb"}));
    let attach = json!({"processId": doubler.pid(), "timeout": 100_000});
    assert_has(&client.until_stop("attach_to_process", attach), json!({"location": {"file": source}}));
    client.call("set_breakpoint", json!({"file": source, "line": line_of(&source, "@answer")}));
    doubler.ask(21);
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"locals": {"answer": "42"}}));
    client.call("detach_from_process", json!({}));
    doubler.ask(4);
    assert_eq!([doubler.answer(), doubler.answer()], [42, 8]);
}

#[test]
fn a_wrong_entry_stops_the_server_and_is_named() {
    let project = Project::new();
    for (entry, cause) in [
        (json!({}), "`command`"),
        (json!({"command": 7}), "a string or a list"),
        (json!({"command": "x", "extension": ["a"]}), "unknown field `extension`"),
        (json!({"command": "x", "transport": "pipe"}), "stdio"),
        (json!({"command": "x", "transport": "tcp"}), "${port}"),
    ] {
        let output = configured(&project, json!({"mine": entry})).command().output().unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && complaint.contains("adapters.mine") && complaint.contains(cause),
            "{complaint}"
        );
    }
}
