//! A real adapter that dies or hangs costs its own run, and a restart recovers.

use serde_json::json;

use super::{command_line, pause_mock, status};
use crate::scenarios::adapters::{self, Adapter};
use crate::scenarios::stage::Stage;
use crate::support::{assert_contains, assert_gone, assert_has, descendants, eventually, freeze, signal};

/// The outermost process of the run, other than the program, whose command holds `name`.
fn adapter_pid(stage: &Stage, name: &str, program: u32) -> u32 {
    let processes = descendants(stage.client.pid());
    let found = processes.iter().find(|pid| **pid != program && command_line(**pid).contains(name));
    *found.unwrap_or_else(|| {
        panic!("no {name} in {:?}", processes.iter().map(|pid| command_line(*pid)).collect::<Vec<_>>())
    })
}

fn dies(adapter: &'static Adapter, name: &str) {
    for paused in [false, true] {
        let Some(stage) = Stage::new(adapter) else { return };
        let client = &stage.client;
        let program = stage.spin();
        let id = client.call("list_debug_sessions", json!({}))["sessions"][0]["id"].clone();
        if paused {
            stage.go("pause_execution");
        }
        let bystander = pause_mock(client, &adapter.file());
        let waiting = (!paused).then(|| client.begin("wait_for_stop", json!({"sessionId": id, "waitMs": 600_000})));
        let processes = descendants(client.pid());
        signal(adapter_pid(&stage, name, program), "KILL");
        assert_gone(&processes);
        if let Some(waiting) = waiting {
            let answer = client.outcome(waiting);
            assert!(answer.as_ref().map_or(true, |report| report["state"] == "error"), "{answer:?}");
        }

        assert_has(
            &client.call("get_stack_trace", json!({"sessionId": bystander})),
            json!({"stopReason": "breakpoint"}),
        );
        client.call("close_debug_session", json!({"sessionId": bystander}));
        eventually("advice to restart", || {
            client
                .fail("evaluate_expression", json!({"expression": "ticks"}))
                .contains("restart_debugging")
                .then_some(())
        });
        assert_has(&client.call("list_debug_sessions", json!({})), json!({"sessions": [{"state": "error"}]}));
        client.call("set_breakpoint", stage.at("@tick", json!({})));
        stage.assert_stop(&stage.go("restart_debugging"), "breakpoint", "@tick");
        assert_eq!(client.eval("ticks"), "0");
    }
}

#[test]
fn delve_dies() {
    dies(&adapters::GO, "dlv");
}

#[test]
fn lldb_dies() {
    dies(&adapters::C, "lldb-dap");
}

#[test]
fn gdb_dies() {
    dies(&adapters::GDB, "gdb");
}

#[test]
fn java_dies() {
    dies(&adapters::JAVA, " Main ");
}

#[test]
fn js_debug_dies() {
    dies(&adapters::JS_DEBUG, "DebugServer");
}

/// Freezes every process of the run, so that it also covers adapters that live inside the program.
fn hangs(adapter: &'static Adapter) {
    let Some(stage) = Stage::new(adapter) else { return };
    let client = &stage.client;
    stage.launch("squares 3", &[stage.at("@call", json!({}))]);
    let processes = descendants(client.pid());
    processes.iter().filter(|pid| status(**pid, "TracerPid") == 0).for_each(|pid| freeze(*pid));
    let error = client.fail("evaluate_expression", json!({"expression": "total + 1", "timeout": 500}));
    assert_contains(error, "answer");
    stage.assert_stop(&stage.go("restart_debugging"), "breakpoint", "@call");
    assert_gone(&processes);
    assert_eq!(client.eval("total + 1"), "1");
}

#[test]
fn python_hangs() {
    hangs(&adapters::PYTHON);
}

#[test]
fn node_hangs() {
    hangs(&adapters::JAVASCRIPT);
}

#[test]
fn delve_hangs() {
    hangs(&adapters::GO);
}

#[test]
fn lldb_hangs() {
    hangs(&adapters::C);
}

#[test]
fn ruby_hangs() {
    hangs(&adapters::RUBY);
}

#[test]
fn java_hangs() {
    hangs(&adapters::JAVA);
}
