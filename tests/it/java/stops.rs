//! Steps, exceptions and threads.

use serde_json::json;

use super::{at, debug, javac, line, resume, source, transcript};
use crate::support::{Client, Project, Server, assert_contains, assert_has, eventually, program, require, tool};

#[test]
fn a_step_into_passes_through_the_library_to_the_lambda() {
    let Some((client, _)) = debug("shop.Shop", json!({"breakpoints": [at("shop/Shop.java", "each")]})) else { return };
    let report = resume(&client, "step_into");
    assert_has(&report, json!({"reason": "step", "location": at("shop/Shop.java", "lambda"), "locals": {"item": "1"}}));
    assert_has(&resume(&client, "step_out"), json!({"location": {"function": "Shop.main"}}));
}

#[test]
fn a_step_from_a_pause_inside_the_jdk_goes_to_the_users_next_line() {
    let Some((client, _)) = debug("Threads nap", json!({"breakpoints": [at("Threads.java", "nap")]})) else { return };
    eventually("a pause inside the sleep", || {
        client.call("continue_execution", json!({"waitMs": 0}));
        resume(&client, "pause_execution")["hiddenFrames"].as_u64().filter(|hidden| *hidden > 0)
    });
    assert_has(&resume(&client, "step_over"), json!({"reason": "step", "location": at("Threads.java", "woken")}));
}

#[test]
fn only_the_unhandled_exception_stops_and_in_the_users_frame() {
    let Some((client, report)) = debug("Faults", json!({})) else { return };
    let exception = json!({"type": "java.lang.NumberFormatException", "message": "For input string: \"twelve\""});
    assert_has(&report, json!({"location": at("Faults.java", "parse"), "exception": exception}));
    let last_stop = &client.call("list_debug_sessions", json!({}))["sessions"][0]["lastStop"];
    assert_eq!(last_stop["description"], "java.lang.NumberFormatException: For input string: \"twelve\"");
    assert_has(&resume(&client, "continue_execution"), json!({"state": "stopped", "exitCode": 1}));
}

#[test]
fn an_exception_stops_where_it_was_thrown_unless_a_handler_beyond_the_finally_keeps_it() {
    let Some((client, report)) = debug("Unwinds", json!({})) else { return };
    let (exception, locals) = (json!({"message": "fatal"}), json!({"why": "\"fatal\""}));
    assert_has(&report, json!({"location": at("Unwinds.java", "fail"), "exception": exception, "locals": locals}));
    assert_eq!(transcript(&client), "closed\nfinally\nrecovered\ninner\n");
    assert_has(&resume(&client, "continue_execution"), json!({"state": "stopped", "exitCode": 1}));
}

#[test]
fn a_step_follows_an_exception_through_finally_and_the_last_has_its_causes_and_members() {
    let file = "Unwinds.java";
    let Some((client, _)) = debug("Unwinds chained", json!({"breakpoints": [at(file, "passes")]})) else { return };
    assert_has(&resume(&client, "step_over"), json!({"reason": "step", "location": at(file, "catches")}));
    let report = resume(&client, "continue_execution");
    let root = json!({"type": "java.lang.IllegalStateException", "location": at(file, "fail"), "cause": null});
    let cause = json!({"message": "middle", "location": at(file, "wrap"), "cause": root});
    let members = json!([{"type": "java.lang.ArithmeticException", "message": "aside", "location": at(file, "aside")}]);
    assert_has(&report, json!({"location": at(file, "outer"), "exception": {"cause": cause, "members": members}}));
    let origin = format!("(created at Unwinds.chained:{})", line(file, "wrap"));
    assert_contains(report["exception"]["message"].clone(), &origin);
}

#[test]
fn all_stops_for_handled_exceptions_too() {
    let Some((client, report)) = debug("Faults", json!({"breakOnExceptions": "all"})) else { return };
    assert_has(&report, json!({"location": at("Faults.java", "handled"), "exception": {"message": "handled"}}));
    let wrapped = resume(&client, "continue_execution");
    assert_eq!(wrapped["exception"]["type"], "java.lang.reflect.InvocationTargetException");
    assert_has(&resume(&client, "continue_execution"), json!({"location": at("Faults.java", "parse")}));
}

#[test]
fn a_failed_junit_assertion_stops_once_in_the_test() {
    if !require("java") || !require("junit") {
        return;
    }
    let out = Project::new();
    javac(&["-g", "-cp", &tool("junit/*")], out.root(), &[source("CartTest.java")]);
    let class_path = format!("{}:{}", out.root(), tool("junit/*"));
    let command = format!("java -cp '{class_path}' org.junit.platform.console.ConsoleLauncher -c CartTest");
    let client = Client::start();
    let report = client.until_stop("debug_command", json!({"command": command, "cwd": program("java")}));
    assert_has(&report, json!({"location": at("CartTest.java", "assertion"), "locals": {"got": "25"}}));
    assert_eq!(report["exception"]["message"], "expected: <24> but was: <25>");
    assert_has(&resume(&client, "continue_execution"), json!({"state": "stopped", "exitCode": 1}));
}

#[test]
fn threads_that_hit_together_are_each_reported() {
    let Some((client, mut report)) = debug("Threads race", json!({"breakpoints": [at("Threads.java", "work")]})) else {
        return;
    };
    let mut ids = vec![];
    while report["state"] == "paused" {
        ids.push(client.eval("String.valueOf(id).length() * id"));
        report = resume(&client, "continue_execution");
    }
    ids.sort();
    assert_eq!(ids, ["0", "1", "2", "3"]);
}

#[test]
fn suspend_policy_thread_leaves_the_others_running() {
    let mut breakpoint = at("Threads.java", "beside");
    breakpoint["suspendPolicy"] = json!("thread");
    let Some((client, _)) = debug("Threads beside", json!({"breakpoints": [breakpoint]})) else { return };
    client.eval("asked = true");
    eventually("the other thread's answer", || (transcript(&client) == "answered\n").then_some(()));
    assert_has(&resume(&client, "continue_execution"), json!({"exitCode": 0}));
    assert_eq!(transcript(&client), "answered\nmain\n");
}

#[test]
fn a_deadlock_is_shown_with_who_holds_what() {
    let Some((client, _)) = debug("Threads deadlock", json!({"stopOnEntry": true})) else { return };
    client.call("continue_execution", json!({"waitMs": 0}));
    eventually("the deadlock", || transcript(&client).contains("deadlocked").then_some(()));
    let diagnosis = client.call("diagnose_hang", json!({})).to_string();
    let stuck = format!("\"line\":{}", line("Threads.java", "stuck"));
    for part in ["held by left", "held by right", "held by main", "the end of thread left", &stuck] {
        assert_contains(diagnosis.as_str(), part);
    }
    assert_eq!(client.call("list_debug_sessions", json!({}))["sessions"][0]["state"], "running");
}

#[test]
fn a_hang_shows_the_virtual_threads_that_are_alive() {
    if !require("jdk21") {
        return;
    }
    let client = Server::new().env("JAVA_HOME", tool("conda/jdk21/lib/jvm")).start();
    let launch =
        json!({"command": "java Virtual.java", "cwd": program("java"), "breakpoints": [at("Virtual.java", "joins")]});
    client.until_stop("debug_command", launch);
    let threads = client.call("list_threads", json!({}));
    let names: Vec<_> = threads["threads"].as_array().unwrap().iter().map(|thread| &thread["name"]).collect();
    assert!(names.contains(&&json!("waiter")) && !names.contains(&&json!("done")), "{threads}");
    client.call("continue_execution", json!({"waitMs": 0}));
    let summary = client.call("diagnose_hang", json!({}))["summary"].clone();
    assert_contains(
        summary.clone(),
        &format!("waiter is blocked in Virtual.lambda$main$1, line {}", line("Virtual.java", "waits")),
    );
    assert_contains(summary, "held by main");
}
