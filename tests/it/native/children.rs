//! Processes that the program starts.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Bench, assert_stop, at, built};
use crate::support::{Project, Server, assert_contains, assert_gone, assert_has, descendants, require, signal};

const C: &str = "cpp/family.c";

under_each_adapter!(a_fork_and_its_exec_stop_at_the_breakpoints);

#[track_caller]
fn assert_works_on(report: &Value, number: &str) {
    assert_stop(report, "breakpoint", at(C, "@work"));
    assert_has(report, json!({"locals": {"number": number}, "process": {"name": built(C)}}));
}

fn a_fork_and_its_exec_stop_at_the_breakpoints(bench: &Bench) {
    let forked = bench.start(C, "exec", json!({"breakpoints": [at(C, "@forked"), at(C, "@work")]}));
    assert_stop(&forked, "breakpoint", at(C, "@forked"));
    assert_has(&forked["locals"], json!({"child": "0"}));
    let report = bench.go("continue_execution");
    assert_works_on(&report, "7");
    assert_eq!(report["process"], forked["process"]);
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0, "output": "exec 15\n", "warning": null}));
}

#[test]
fn children_are_followed_however_they_start() {
    let Some(bench) = Bench::new() else { return };
    let ways = format!("spawn shell crash '{}' leave", built(C));
    assert_works_on(&bench.start(C, &ways, json!({"breakpoints": [at(C, "@work")]})), "7");
    assert_works_on(&bench.go("continue_execution"), "4");
    let crash = bench.go("continue_execution");
    assert_stop(&crash, "exception", at(C, "@crash"));
    assert_has(&crash["exception"], json!({"type": "SIGSEGV"}));
    // The program has become itself again, and has left this child behind.
    assert_works_on(&bench.go("continue_execution"), "3");
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 5}));
    assert_eq!(bench.output(), "spawn 15\nshell 9\ncrash -11\n");
}

#[test]
fn children_end_with_the_session_or_the_server() {
    let Some(bench) = Bench::new() else { return };
    for kills_server in [false, true] {
        let report = bench.start(C, "fork", json!({"breakpoints": [at(C, "@work")]}));
        let processes = descendants(bench.client.pid());
        assert!(processes.iter().any(|pid| report["process"]["pid"] == *pid), "{report}");
        if kills_server {
            signal(bench.client.pid(), "KILL");
        } else {
            bench.client.call("close_debug_session", json!({}));
        }
        assert_gone(&processes);
    }
}

#[test]
fn a_child_that_is_not_debugged_runs_on_with_a_warning() {
    if !require("lldb") || !require("cc") {
        return;
    }
    let project = Project::new();
    let once = project.write(
        "lldb-dap",
        "#!/bin/sh\nmkdir \"$0.used\" && exec \"$(command -v lldb-dap-22 || command -v lldb-dap)\"\n",
    );
    fs::set_permissions(&once, Permissions::from_mode(0o755)).unwrap();
    let client = Server::new().env("LLDB_DAP_PATH", once).start();
    let bench = Bench { client, adapter: "lldb-dap" };
    for (switch, warning) in [("1", "is not being debugged"), ("0", "will run without stopping")] {
        let launch = json!({"breakpoints": [at(C, "@work")], "env": [format!("MCP_DEBUGGER_CHILDREN={switch}")]});
        let report = bench.start(C, "fork spawn kill", launch);
        assert_has(&report, json!({"exitCode": 0}));
        assert_eq!(bench.output(), "fork 2\nspawn 15\nkill -9\n");
        assert_contains(report["warning"].clone(), warning);
        fs::remove_dir(project.path("lldb-dap.used")).unwrap();
    }
}
