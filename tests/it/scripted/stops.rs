//! No stop is skipped, none is held up by another process, and a program that did not resume is not said to run.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::json;

use super::Scripted;
use crate::support::{Server, assert_contains, assert_has, eventually};

#[test]
fn an_automatic_resume_that_does_not_happen_shows_as_a_pause() {
    for (quirk, words) in [("refuses-resume", "a core file cannot run"), ("ignores-resume", "but not that one")] {
        let Some(scripted) = Scripted::new(quirk) else { return };
        scripted.client.call("set_breakpoint", json!({"file": "lines.txt", "line": 1, "logMessage": "n={n}"}));
        let report = scripted.start().unwrap();
        assert_has(&report, json!({"state": "paused", "reason": "pause", "location": {"line": 1}, "output": "n=1\n"}));
        assert_contains(report["warning"].clone(), words);
    }
}

#[test]
fn a_slow_condition_holds_up_only_its_own_process() {
    let Some(scripted) = Scripted::new("slow-condition") else { return };
    scripted.client.call("set_breakpoint", json!({"file": "lines.txt", "line": 1, "condition": "forever"}));
    let report = scripted.start().unwrap();
    assert_has(&report, json!({"process": {"name": "right"}, "location": {"line": 2}}));
    assert!(!report["warning"].to_string().contains("condition"), "the condition had timed out first: {report}");
}

#[test]
fn a_reply_that_does_not_tell_of_a_stop_leaves_it_unseen() {
    let Some(scripted) = Scripted::new("plain") else { return };
    scripted.start().unwrap();
    scripted.client.call("continue_execution", json!({"waitMs": 0}));
    eventually("the stop", || scripted.client.try_call("evaluate_expression", json!({"expression": "n"})).ok());
    let report = scripted.call("continue_execution");
    assert_has(&report, json!({"location": {"line": 2}}));
    assert_contains(report["warning"].clone(), "was not resumed");
    assert_has(&scripted.call("continue_execution"), json!({"location": {"line": 3}}));
}

#[test]
fn an_adapter_that_dies_of_reading_the_locals_is_reported_as_dead() {
    let server = Server::new().env("DEBUG_MCP_LOCALS_TIMEOUT_MS", "60000");
    let Some(scripted) = Scripted::served_by(server, "dies-of-locals") else { return };
    let failure = scripted.start().unwrap_err();
    assert_contains(failure.as_str(), "scripted ended unexpectedly");
    assert_contains(failure, "bad debug information");
}

#[test]
fn locals_that_do_not_come_cost_only_the_locals() {
    let Some(scripted) = Scripted::served_by(Server::new().hasty(), "keeps-locals") else { return };
    let report = scripted.start().unwrap();
    assert_has(&report, json!({"state": "paused", "location": {"line": 1}, "locals": null}));
    assert_contains(report["warning"].to_string().to_lowercase(), "locals");
}

#[test]
fn what_is_attached_by_port_cannot_name_another_host() {
    let other_host = TcpListener::bind("127.0.0.2:0").unwrap();
    other_host.set_nonblocking(true).unwrap();
    let server = Server::new().env("OTHER_PORT", other_host.local_addr().unwrap().port().to_string());
    let Some(scripted) = Scripted::served_by(server, "foreign-host") else { return };
    let attached = scripted.client.call("attach_to_process", json!({"port": 1, "stopOnEntry": false}));
    let warnings = format!("{} {}", attached["warning"], scripted.call("wait_for_stop")["warning"]);
    assert_contains(warnings, "named the host 127.0.0.2, and only 127.0.0.1 may be dialled");
    assert_eq!(other_host.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
