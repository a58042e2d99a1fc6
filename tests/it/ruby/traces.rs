//! A traced call through all that Ruby can do, changes that previews hide, and code that runs unseen.

use std::fs;

use serde_json::{Value, json};

use super::{assert_stop, at, client, go, typed};
use crate::support::{Client, Project, Server, assert_contains, assert_has, line_of, program, require};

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

#[test]
fn no_step_is_lost_in_a_long_trace() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project
        .write("count.rb", "def count\n  last = nil\n  3000.times do |i|\n    last = i\n  end\n  last\nend\ncount\n");
    let arguments = json!({"command": "ruby count.rb", "cwd": project.root(), "function": "count", "offset": 3980});
    let trace = client.call("trace_function", arguments);
    assert_has(&trace, json!({"complete": true, "returned": "2999"}));
    let steps = trace["steps"].as_array().unwrap();
    for (pass, steps) in (1989..2009).zip(steps[..40].chunks(2)) {
        let (this, next) = (pass.to_string(), (pass + 1).to_string());
        assert_has(&json!(steps), json!([{"line": 4, "changed": {"last": this}}, {"line": 3, "changed": {"i": next}}]));
    }
}

#[test]
fn an_expression_is_traced_as_a_command_is_and_the_stop_stays() {
    let Some(client) = client() else { return };
    let project = Project::copy_of("explain/ruby");
    let mut arguments = json!({"command": "ruby main.rb 10 1", "cwd": project.root()});
    let mut traced = arguments.clone();
    (traced["function"], traced["depth"]) = ("checkout".into(), 3.into());
    let by_command = client.call("trace_function", traced);
    let file = project.path("shop.rb");
    arguments["breakpoints"] = json!([{"file": file, "line": line_of(&file, "@rate")}]);
    client.until_stop("debug_command", arguments);

    let ask = |arguments| client.call("trace_function", arguments);
    let trace = ask(json!({"expression": "checkout(300, 10, 1)", "depth": 3}));
    assert_has(&trace, json!({"complete": true, "args": by_command["args"], "returned": "275"}));
    assert_eq!(trace["steps"], by_command["steps"]);
    assert_has(&ask(json!({"expression": "checkout(200, 0, -1)"})), json!({"raised": {"type": "ArgumentError"}}));
    assert_has(&ask(json!({"expression": "Cart.new(7, 8)"})), json!({"args": {"price": "7", "percent": "8"}}));
    let second =
        json!({"expression": "[5, 50].map { checkout(200, _1, 1) }", "function": "Pricing.discount", "call": 2});
    assert_has(&ask(second), json!({"args": {"price": "200", "percent": "50"}, "returned": "0"}));
    assert_contains(client.fail("trace_function", json!({"expression": "[].size"})), "no such call");
    assert_contains(client.fail("trace_function", json!({"expression": "7"})), "give `function`");

    let endless =
        project.write("endless.rb", "def spin\n  i = 0\n  loop do\n    i += 1\n  end\nend\ndef nap\n  sleep\nend\n");
    client.eval(&format!("load '{endless}'"));
    for expression in ["spin", "nap"] {
        let trace = ask(json!({"expression": expression, "waitMs": 2000}));
        assert_has(&trace, json!({"complete": false, "returned": null, "raised": null}));
        assert_contains(trace["function"].clone(), expression);
    }
    let calls = client.call("trace_calls", json!({"expression": "nap", "waitMs": 1000}));
    assert_has(&calls, json!({"complete": false, "calls": [{"unfinished": true}]}));
    assert_eq!(client.eval("percent"), "10");
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 0}));
}

#[test]
fn a_value_that_only_equals_the_one_before_is_a_change() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("zero.rb", "def zero\n  a = 0.0\n  a = [a]\n  a[0] = -0.0\n  a[0] = 0\n  a = 0\n  a\nend\nzero\n");
    let arguments = json!({"command": "ruby zero.rb", "cwd": project.root(), "function": "zero"});
    let steps = client.call("trace_function", arguments)["steps"].take();
    let values: Value = steps.as_array().unwrap().iter().map(|step| step["changed"]["a"].clone()).collect();
    assert_eq!(values, json!(["0.0", "[0.0]", "[-0.0]", "[0]", "0", null]));
}

#[test]
fn a_trace_that_runs_out_of_time_has_its_steps_so_far() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("nap.rb", "def nap\n  x = 1\n  y = [x]\n  sleep\nend\nnap\n");
    let arguments = json!({"command": "ruby nap.rb", "cwd": project.root(), "function": "nap", "waitMs": 10_000});
    let steps = json!([{"changed": {"x": "1"}}, {"changed": {"y": "[1]"}}, {"line": 4}]);
    assert_has(&client.call("trace_function", arguments), json!({"complete": false, "steps": steps}));
}

#[test]
fn blocks_on_one_line_keep_their_own_variables_with_any_cache() {
    if !require("ruby") {
        return;
    }
    let project = Project::new();
    let text = "def chain(list)\n  list.map { |a| b = a + 1 }.map { |b| a = b * 10 }\nend\nchain([1, 2])\n";
    project.write("chain.rb", text);
    let changes = |cache: &str| {
        let client = Server::new().env("XDG_CACHE_HOME", project.path(cache)).start();
        let asked = json!({"command": "ruby chain.rb", "cwd": project.root(), "function": "chain"});
        let trace = client.call("trace_function", asked);
        assert_has(&trace, json!({"complete": true, "returned": "[20, 30]"}));
        trace["steps"].as_array().unwrap().iter().map(|step| step["changed"].clone()).collect::<Vec<_>>()
    };
    let first = changes("cache");
    let expected = [("1", "2"), ("2", "3"), ("20", "2"), ("30", "3")].map(|(a, b)| json!({"a": a, "b": b}));
    assert_eq!(first, expected);
    let kept = fs::read_dir(project.path("cache/mcp-debugger")).unwrap().next().unwrap().unwrap().path();
    let written = || fs::metadata(&kept).unwrap().modified().unwrap();
    let first_written = written();
    assert_eq!((changes("cache"), written()), (first.clone(), first_written));
    fs::write(&kept, &fs::read(&kept).unwrap()[..100_000]).unwrap();
    assert_eq!(changes("cache"), first);
    assert_eq!(changes("chain.rb"), first);
}
