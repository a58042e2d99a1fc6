//! A traced call through all that Ruby can do, changes that previews hide, and code that runs unseen.

use serde_json::{Value, json};

use super::{assert_stop, at, client, go, typed};
use crate::support::{Client, assert_contains, assert_has, program};

fn launch(command: &str) -> Value {
    json!({"command": command, "cwd": program("ruby"), "waitMs": 100_000})
}

#[track_caller]
fn trace(client: &Client, function: &str, depth: u64) -> Value {
    let mut arguments = launch(&format!("ruby calls.rb {function}"));
    (arguments["function"], arguments["depth"]) = (function.into(), depth.into());
    let trace = client.call("trace_function", arguments);
    assert_eq!(trace["complete"], true, "{trace}");
    trace
}

/// The field of each step on the marked line.
fn on_line(trace: &Value, marker: &str, field: &str) -> Value {
    let steps = trace["steps"].as_array().unwrap().iter();
    steps.filter(|step| step["source"].as_str().unwrap().ends_with(marker)).map(|step| step[field].clone()).collect()
}

#[test]
fn a_call_ends_as_its_rescue_and_ensure_clauses_decide() {
    let Some(client) = client() else { return };
    let rescued = trace(&client, "rescued", 0);
    assert_has(&rescued, json!({"returned": "-1", "raised": null}));
    assert_has(&rescued["steps"], json!([{"raised": {"type": "ArgumentError"}}, {"source": "-1 # @fallback"}]));

    let retried = trace(&client, "retried", 0);
    assert_eq!(retried["returned"], "2");
    assert_eq!(on_line(&retried, "@again", "raised"), json!([{"type": "RuntimeError", "message": "again"}, null]));

    let ensured = trace(&client, "ensured", 0);
    assert_eq!(ensured["returned"], "1");
    assert_eq!(on_line(&ensured, "@closed", "changed"), json!([{"closed": "true"}]));

    let caller = trace(&client, "rescued_by_callee", 1);
    assert_has(&caller, json!({"returned": "nil", "raised": null}));
    assert_eq!(on_line(&caller, "@callee", "raised"), json!([null]));
    assert_eq!(on_line(&caller, "@fallback", "returned"), json!(["-1"]));

    for (function, outcome) in [
        ("cleaned_up", json!({"raised": {"type": "KeyError", "message": "first"}, "returned": null})),
        ("overruled", json!({"raised": null, "returned": "nil"})),
        ("looped", json!({"raised": null, "returned": "nil"})),
        ("through_block", json!({"raised": {"type": "ArgumentError"}, "returned": null})),
        ("thrown", json!({"raised": null, "returned": null})),
        ("found", json!({"returned": "20"})),
        ("short", json!({"returned": "2"})),
        ("in_fiber", json!({"returned": "11"})),
    ] {
        assert_has(&trace(&client, function, 0), outcome);
    }
}

#[test]
fn an_overflow_makes_a_trace_incomplete_and_ends_a_step_at_its_rescue() {
    let Some(client) = client() else { return };
    let mut arguments = launch("ruby calls.rb overflowed");
    arguments["function"] = "overflowed".into();
    assert_has(&client.call("trace_function", arguments), json!({"complete": false, "raised": null}));
    client.until_stop("debug_command", typed("ruby calls.rb overflowed", &[at("ruby/calls.rb", "@overflow")]));
    assert_stop(&go(&client, "step_over"), "step", "ruby/calls.rb", "@recovered");
}

#[test]
fn a_rescue_clause_is_no_frame_of_its_own() {
    let Some(client) = client() else { return };
    let place = at("ruby/calls.rb", "@fallback");
    client.until_stop("debug_command", typed("ruby calls.rb rescued_by_callee", std::slice::from_ref(&place)));
    let frames = &client.call("get_stack_trace", json!({}))["stackFrames"];
    assert_eq!((&frames[0]["line"], &frames[1]["line"]), (&place["line"], &at("ruby/calls.rb", "@callee")["line"]));
}

#[test]
fn a_calls_own_blocks_are_followed_to_their_last_lines() {
    let Some(client) = client() else { return };
    let doubled = trace(&client, "doubled", 0);
    assert_eq!(on_line(&doubled, "@map", "changed"), json!([{"n": "1"}, {"n": "2"}, {"all": "[2, 4]"}]));
    assert_eq!(on_line(&doubled, "@twice", "changed"), json!([{"twice": "2"}, {"twice": "4"}]));
    let nested = trace(&client, "nested", 0);
    assert_eq!(nested["returned"], "2");
    assert_eq!(on_line(&nested, "@recurse", "changed"), json!([null]), "the blocks of inner calls are passed over");
    assert_contains(trace(&client, "walk", 0)["steps"].to_string(), r#""seen":"[0]""#);
}

#[test]
fn changes_that_previews_hide_are_found() {
    let Some(client) = client() else { return };
    let trace = trace(&client, "changed", 0);
    assert_eq!(on_line(&trace, "@item", "changedPaths"), json!([{"numbers[400]": "-1"}]));
    assert_eq!(on_line(&trace, "@deep", "changedPaths"), json!([{"tree[:a][:b][:c][1]": "2"}]));
}

#[test]
fn a_watch_names_the_line_that_wrote_in_blocks_clauses_and_threads() {
    let Some(client) = client() else { return };
    client.until_stop("debug_command", typed("ruby writes.rb", &[at("ruby/writes.rb", "@start")]));
    for (marker, after) in [("@block", "1"), ("@clause", "2"), ("@result", "3"), ("@thread", "4")] {
        let watch = &client.call("watch_value", json!({"expression": "total", "waitMs": 100_000}))["watch"];
        assert_has(watch, json!({"changed": true, "after": after, "line": at("ruby/writes.rb", marker)["line"]}));
    }
}

#[test]
fn a_line_that_ran_unseen_is_not_said_to_be_unreached() {
    let Some(client) = client() else { return };
    let probe = |how: &str| {
        let (mut arguments, mut probe) = (launch(&format!("ruby blind.rb {how}")), at("ruby/blind.rb", "@after"));
        probe["expressions"] = json!(["1"]);
        arguments["probes"] = json!([probe]);
        client.call("trace_values", arguments)
    };
    for (how, reason) in [("child", "RUBYOPT"), ("ractor", "Ractor"), ("eval", "eval")] {
        let reply = probe(how);
        assert_contains(reply["output"].clone(), "after ran\n");
        assert_eq!(reply["probes"][0]["why"], "unknown", "{reply}");
        assert_contains(reply["probes"][0]["reason"].clone(), reason);
    }
    assert_has(&probe("never"), json!({"complete": true, "output": "a child\n", "probes": [{"why": "not-reached"}]}));
}
