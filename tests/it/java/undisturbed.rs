//! Looking runs none of the program's code, and a pause runs out no timeout unannounced.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{at, debug, javac, launching, resume, source, transcript};
use crate::support::{Client, Project, assert_contains, assert_has, program, require, tool};

#[test]
fn a_stop_calls_no_method_of_the_program() {
    let more = json!({"breakpoints": [at("Effects.java", "looked")], "breakOnExceptions": "all"});
    let Some((client, raised)) = debug("Effects look", more) else { return };
    assert_has(&raised["exception"], json!({"message": "refused, code=7 (its own getMessage was not called)"}));
    let locals = json!({
        "query": "Query(id=2)",
        "entry": "\"key\"=Query(id=2)",
        "linked": "[Query(id=2)]",
        "ring": "[1, 2]",
        "sizes": "[LARGE]",
        "bySize": "{SMALL: Query(id=2)}",
        "values": "[Query(id=2)]",
        "none": "{}",
    });
    assert_has(&resume(&client, "continue_execution")["locals"], locals);
    assert_has(&resume(&client, "continue_execution"), json!({"exitCode": 0, "output": "calls: 0\n"}));
}

#[test]
fn a_trace_calls_no_method_of_the_program() {
    let Some(client) = require("java").then(Client::start) else { return };
    let trace =
        client.call("trace_function", launching("Effects look", json!({"function": "look", "waitMs": 100_000})));
    assert_contains(trace["steps"].to_string(), "Query(id=2)");
    assert_has(&trace, json!({"output": "calls: 0\n"}));
}

#[test]
fn only_the_jvm_asks_an_uncaught_exception_for_its_message() {
    let Some((client, report)) = debug("Effects refuse", json!({})) else { return };
    assert_has(&report["exception"], json!({"message": "refused, code=7 (its own getMessage was not called)"}));
    assert_has(&resume(&client, "continue_execution"), json!({"exitCode": 1}));
    assert_contains(transcript(&client), "refused with 1");
}

#[test]
fn a_junit_timeout_is_held_or_else_warned_of() {
    if !require("java") || !require("junit") {
        return;
    }
    let (out, client) = (Project::new(), Client::start());
    javac(&["-g", "-cp", &tool("junit/*")], out.root(), &[source("TimedTest.java")]);
    let stop_in = |test: &str| {
        let class_path = format!("{}:{}", out.root(), tool("junit/*"));
        let command =
            format!("java -cp '{class_path}' org.junit.platform.console.ConsoleLauncher -m 'TimedTest#{test}'");
        let place = at("TimedTest.java", test);
        let launch = json!({"command": command, "cwd": program("java"), "breakpoints": [place]});
        let report = client.until_stop("debug_command", launch);
        assert_has(&report, json!({"location": place}));
        report
    };
    assert_eq!(stop_in("annotated")["warning"], Value::Null);
    thread::sleep(Duration::from_millis(5500));
    assert_has(&resume(&client, "continue_execution"), json!({"exitCode": 0}));
    client.call("close_debug_session", json!({}));
    assert_contains(stop_in("asserted")["warning"].clone(), "cannot be held");
}
