//! Scenarios: starting, stepping, pausing and ending.

use serde_json::json;

use super::cell::Cell;
use super::stage::{Stage, names};
use crate::support::{as_on_macos, assert_contains, assert_gone, assert_has, descendants, eventually};

pub fn stop_on_entry(stage: &Stage) -> Cell {
    let arguments = stage.launch_arguments("squares 3", json!({"stopOnEntry": true}));
    let entry = json!({"state": "paused", "reason": "entry", "location": {"file": stage.adapter.file()}});
    assert_has(&stage.client.until_stop("debug_command", arguments), entry);
    assert_eq!(stage.output(Some("stdout")), "");
    let there = json!({"toFile": stage.adapter.file(), "toLine": stage.line("@after")});
    let report = stage.client.until_stop("continue_execution", there);
    assert_has(&report, json!({"location": {"line": stage.line("@after")}, "locals": {"i": "0"}}));
    stage.assert_ended(&stage.go("continue_execution"), "total=5\n");
    Cell::Yes
}

pub fn steps(stage: &Stage) -> Cell {
    stage.launch("squares 6", &[stage.at("@square", json!({"condition": "i >= 3"}))]);
    let report = stage.go("step_over");
    stage.assert_stop(&report, "step", "@call");
    assert_has(&report["changed"], json!({"square": "9", "total": null}));
    let report = stage.go("step_over");
    stage.assert_stop(&report, "step", "@after");
    assert_has(&report["changed"], json!({"total": "14", "square": null}));

    stage.assert_stop(&stage.go("continue_execution"), "breakpoint", "@square");
    stage.client.call("clear_breakpoints", json!({}));
    stage.assert_stop(&stage.go("step_over"), "step", "@call");
    let report = stage.go("step_into");
    stage.assert_entered_add(&report, "step");
    assert_has(&report["locals"], json!({"a": "14", "b": "16"}));
    if report["location"]["line"] == stage.line("@head") {
        stage.assert_stop(&stage.go("step_over"), "step", "@add");
    }
    let report = stage.go("step_over");
    stage.assert_stop(&report, "step", "@return");
    assert_has(&report["changed"], json!({"result": "30"}));

    // Some adapters come back to the rest of the calling line, others to the next one.
    let mut report = stage.go("step_out");
    if report["location"]["line"] == stage.line("@call") {
        report = stage.go("step_over");
    }
    stage.assert_stop(&report, "step", "@after");
    assert_eq!(stage.client.eval("total"), "30");
    stage.assert_ended(&stage.go("continue_execution"), "total=55\n");
    Cell::Yes
}

pub fn pause(stage: &Stage) -> Cell {
    let pid = stage.spin();
    for _ in 0..2 {
        let report = stage.go("pause_execution");
        assert_has(&report, json!({"state": "paused", "reason": "pause"}));
        let frame = report["stack"].as_array().unwrap().iter().find(|frame| names(&frame["name"], "spin"));
        let frame = frame.unwrap_or_else(|| panic!("spin is not on the stack: {report}"));
        let reply = stage.client.call("evaluate_expression", json!({"expression": "ticks", "frameId": frame["id"]}));
        assert!(reply["result"].as_str().unwrap().parse::<u32>().is_ok_and(|ticks| ticks < 60_000), "{reply}");
        assert_has(&stage.client.call("continue_execution", json!({"waitMs": 0})), json!({"state": "running"}));
    }
    stage.go("pause_execution");
    close_and_check(stage, pid);
    Cell::Yes
}

pub fn stdin(stage: &Stage) -> Cell {
    let client = &stage.client;
    if stage.adapter.language == "dotnet" {
        assert_contains(
            client.fail("debug_command", stage.launch_arguments("greet", json!({"stdin": "Ada\n"}))),
            "stdin",
        );
        stage.spin();
        assert_contains(client.fail("write_stdin", json!({"text": "Grace\n"})), "stdin");
        return Cell::Refused;
    }
    let given = client.until_stop("debug_command", stage.launch_arguments("greet", json!({"stdin": "Ada\n"})));
    stage.assert_ended(&given, "hello Ada\n");
    client.call("close_debug_session", json!({}));

    client.call("debug_command", stage.launch_arguments("greet", json!({"waitMs": 0})));
    let may_not_show = cfg!(windows) || as_on_macos();
    eventually("the program to wait for stdin", || {
        let report = client.call("wait_for_stop", if cfg!(windows) { json!({"waitMs": 100}) } else { json!({}) });
        assert!(report["state"] == "running" || report["state"] == "initializing", "{report}");
        let says_it_cannot_tell = report["hint"].as_str().is_some_and(|hint| hint.contains("waits for input"));
        (report["waitingFor"] == "stdin" || (may_not_show && says_it_cannot_tell)).then_some(())
    });
    stage.assert_ended(&client.until_stop("write_stdin", json!({"text": "Grace\n"})), "hello Grace\n");
    Cell::Yes
}

pub fn exact_output(stage: &Stage) -> Cell {
    stage.assert_ended(&stage.launch("output", &[]), "one\nhéllo 世界\nno newline");
    assert_eq!(stage.output(Some("stderr")), "two\n");
    Cell::Yes
}

pub fn exit_code(stage: &Stage) -> Cell {
    assert_has(&stage.launch("exit", &[]), json!({"state": "stopped", "exitCode": 7, "exception": null}));
    Cell::Yes
}

pub fn crash(stage: &Stage) -> Cell {
    let report = stage.launch("crash", &[]);
    stage.assert_stop(&report, "exception", "@crash");
    assert_contains(report["exception"].to_string(), stage.adapter.crash);
    assert_has(&report["locals"], json!({"code": "13"}));
    assert_eq!(stage.client.eval("code + 1"), "14");
    let end = stage.go("continue_execution");
    assert_has(&end, json!({"state": "stopped"}));
    assert!(end["signal"].is_string() || end["exitCode"].as_i64().is_some_and(|code| code != 0), "{end}");
    Cell::Yes
}

pub fn restart(stage: &Stage) -> Cell {
    let assert_third_pass = |report| {
        stage.assert_stop(&report, "breakpoint", "@call");
        assert_has(&report["locals"], json!({"i": "2", "total": "1"}));
    };
    assert_third_pass(stage.launch("squares 5", &[stage.at("@call", json!({"hitCondition": "3"}))]));
    let first_run = descendants(stage.client.pid());
    assert_third_pass(stage.go("restart_debugging"));
    assert_gone(&first_run);
    stage.assert_ended(&stage.go("continue_execution"), "total=30\n");
    assert_third_pass(stage.go("restart_debugging"));
    assert_eq!(stage.output(Some("stdout")), "");
    Cell::Yes
}

pub fn close(stage: &Stage) -> Cell {
    close_and_check(stage, stage.spin());
    Cell::Yes
}

fn close_and_check(stage: &Stage, pid: u32) {
    let mut processes = descendants(stage.client.pid());
    processes.push(pid);
    stage.client.call("close_debug_session", json!({}));
    assert_gone(&processes);
    assert_has(&stage.client.call("list_debug_sessions", json!({})), json!({"count": 0}));
}
