//! Looking runs none of the program's code, and an evaluation runs as the program's own code would.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{assert_stop, at, client, go, typed};
use crate::support::{Client, assert_contains, assert_has, eventually, program};

const EFFECTS: &str = "ruby/effects.rb";

fn stop_at(client: &Client, mode: &str, marker: &str) -> Value {
    let mut launch = typed(&format!("ruby effects.rb {mode}"), &[at(EFFECTS, marker)]);
    launch["stdin"] = "\n".into();
    let report = client.until_stop("debug_command", launch);
    assert_stop(&report, "breakpoint", EFFECTS, marker);
    report
}

#[test]
fn a_stop_calls_no_method_of_the_program() {
    let Some(client) = client() else { return };
    let mut launch = typed("ruby effects.rb look", &[at(EFFECTS, "@looked")]);
    launch["breakOnExceptions"] = "all".into();
    let raised = client.until_stop("debug_command", launch);
    assert_has(&raised["exception"], json!({"message": "refused, @code=7 (its own `message` was not called)"}));
    let locals = json!({
        "query": r#"#<Query @table="users">"#,
        "rows": r#"[1, #<Query @table="users">, 2]"#,
        "stamp": "2020-01-02 00:00:00 UTC",
        "span": "1...5",
        "error": "#<Refused: refused>",
    });
    assert_has(&go(&client, "continue_execution")["locals"], locals);
    let rows = client.call("evaluate_expression", json!({"expression": "rows"}));
    let items = client.call("get_variables", json!({"scope": rows["variablesReference"]}));
    assert_has(&items["variables"][2], json!({"name": "[2]", "value": "2"}));
    assert_has(&go(&client, "continue_execution"), json!({"exitCode": 0, "output": "calls: []\n"}));
}

#[test]
fn a_trace_calls_no_method_of_the_program() {
    let Some(client) = client() else { return };
    let launch = json!({"command": "ruby effects.rb look", "cwd": program("ruby"), "function": "look"});
    let trace = client.call("trace_function", launch);
    assert_contains(trace["steps"].to_string(), r#"[1, #<Query @table=\"users\">, 2]"#);
    assert_has(&trace, json!({"output": "calls: []\n"}));
}

#[test]
fn an_uncaught_exception_is_asked_for_its_message_but_not_for_long() {
    let Some(client) = client() else { return };
    for (mode, message) in
        [("refuse", "refused with 9"), ("stuck", "Stuck, @tried=true (its own `message` gave no answer)")]
    {
        let report = client.until_stop("debug_command", typed(&format!("ruby effects.rb {mode}"), &[]));
        assert_has(&report["exception"], json!({"message": message}));
        assert_has(&go(&client, "continue_execution"), json!({"exitCode": 1}));
        client.call("close_debug_session", json!({}));
    }
}

#[test]
fn an_evaluation_may_use_timeouts_and_threads() {
    let Some(client) = client() else { return };
    stop_at(&client, "handle", "@handle");
    for (expression, value) in [("lookup(number)", "8"), ("lookup(5)", "10"), ("threaded(number)", "12")] {
        assert_eq!(client.eval(expression), value);
    }
    let expired = client.fail("evaluate_expression", json!({"expression": "Timeout.timeout(0.05) { sleep }"}));
    assert_contains(expired, "Timeout::Error");
    assert_has(&go(&client, "continue_execution"), json!({"exitCode": 0, "output": "20\n"}));
}

#[test]
fn an_evaluation_may_need_a_paused_thread_and_an_endless_one_is_ended() {
    let Some(client) = client() else { return };
    stop_at(&client, "served", "@ask");
    assert_eq!(client.eval("ask.call(41)"), "42");
    assert_eq!(client.eval("ask.call(42)"), "43");
    client.fail("evaluate_expression", json!({"expression": "loop { }", "timeout": 300}));
    let answer = eventually("the evaluation's end", || {
        client.try_call("evaluate_expression", json!({"expression": "ask.call(6)"})).ok()
    });
    assert_has(&answer, json!({"result": "7"}));
    assert_has(&go(&client, "continue_execution"), json!({"exitCode": 0, "output": "2\n"}));
}

#[test]
fn time_spent_paused_does_not_run_out_a_timeout() {
    let Some(client) = client() else { return };
    stop_at(&client, "timed", "@timed");
    thread::sleep(Duration::from_millis(2500));
    assert_has(&go(&client, "continue_execution"), json!({"exitCode": 0, "output": "in time\ntimed out\n"}));
}

#[test]
fn an_evaluation_may_autoload() {
    let Some(client) = client() else { return };
    stop_at(&client, "autoloaded", "@unloaded");
    client.call("set_breakpoint", at("ruby/billing/invoice.rb", "@total"));
    assert_eq!(client.eval("Billing::Invoice.new.total"), "42");
    assert_stop(&go(&client, "continue_execution"), "breakpoint", "ruby/billing/invoice.rb", "@total");
    assert_has(&go(&client, "continue_execution"), json!({"exitCode": 0, "output": "42\n"}));
}

#[test]
fn a_condition_may_autoload() {
    let Some(client) = client() else { return };
    let mut place = at(EFFECTS, "@unloaded");
    place["condition"] = "Billing::RATE == 3".into();
    let mut launch = typed("ruby effects.rb autoloaded", &[place]);
    launch["stdin"] = "\n".into();
    assert_has(&client.until_stop("debug_command", launch), json!({"exitCode": 0, "output": "ready\n42\n"}));
}

#[test]
fn an_evaluation_may_autoload_after_a_pause() {
    let Some(client) = client() else { return };
    client.call("debug_command", json!({"command": "ruby effects.rb autoloaded", "cwd": program("ruby"), "waitMs": 0}));
    eventually("the program", || client.call("get_output", json!({})).to_string().contains("ready").then_some(()));
    assert_has(&go(&client, "pause_execution"), json!({"reason": "pause"}));
    assert_eq!(client.eval("Billing::Invoice.new.total"), "42");
    assert_eq!(client.eval("lookup(2) + threaded(2)"), "10");
}
