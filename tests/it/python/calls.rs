//! `trace_calls`, `compare_runs` without a function, and traces of an expression at a stop.

use serde_json::{Value, json};

use crate::explain::{PYTEST, Stage};
use crate::support::{Project, assert_contains, assert_has, line_of};

fn rows(reply: &Value, fields: &[&str]) -> Value {
    reply["calls"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| fields.iter().map(|it| row[it].clone()).collect::<Value>())
        .collect()
}

#[test]
fn like_calls_fold_around_the_one_that_stands_out() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let reply = stage.ask("trace_calls", "python flow.py loop", json!({"depth": 2}));
    let expected =
        json!([["loop", 1, "nan", null], ["rate", 1, "0.4", 27], ["rate", 28, "nan", null], ["rate", 29, "0.4", 12]]);
    assert_eq!(rows(&reply, &["function", "call", "returned", "repeated"]), expected, "{reply}");
    assert_has(&reply, json!({"complete": true, "total": 81, "omitted": 77}));
    let page = stage.ask("trace_calls", "python flow.py loop", json!({"depth": 2, "offset": 3}));
    assert_eq!(rows(&page, &["call"]), json!([[29]]));

    let reply = stage.ask("trace_calls", "python flow.py loop", json!({"value": "NaN"}));
    assert_eq!(rows(&reply, &["depth", "function"]), json!([[0, "loop"], [1, "rate"], [2, "lookup"]]));
    assert_has(&reply["origin"], json!({"function": "lookup", "line": 6, "call": 28, "args": {"zone": "27"}}));
}

#[test]
fn each_kind_of_call_has_its_own_arguments_and_result() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let reply = stage.ask("trace_calls", "python flow.py kinds", json!({}));
    let expected = json!([
        {"function": "kinds"},
        {"function": "numbers", "yielded": ["1", "2"], "returned": "None"},
        {"function": "later", "depth": 1, "yielded": null, "returned": "2"},
        {"function": "passes_on", "raised": {"type": "KeyError"}},
        {"function": "fill", "args": {"items": "[]"}},
        {"function": "lookup", "depth": 0, "returned": "0.2"},
    ]);
    assert_has(&reply, json!({"complete": true, "calls": expected}));
    let reply = stage.ask("trace_calls", "python main.py 10 1", json!({"files": ["flow.py"]}));
    assert_has(&reply, json!({"total": 0, "calls": []}));
}

#[test]
fn too_many_calls_are_cut_with_their_true_count() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let reply = stage.ask("trace_calls", "python flow.py many", json!({}));
    assert_has(&reply, json!({"complete": false, "total": 300_001, "exitCode": 0}));
    assert_contains(reply["warning"].clone(), "of 300001 calls");

    let reply = stage.ask("trace_calls", "python flow.py many", json!({"function": "rate", "call": 140_000}));
    let inside = json!([{"function": "rate", "args": {"zone": "139999"}, "returned": "0.4"}, {"function": "lookup"}]);
    assert_has(&reply, json!({"complete": true, "total": 2, "calls": inside}));

    let reply = stage.ask("trace_calls", "python flow.py endless", json!({}));
    assert!((990..=1000).contains(&reply["total"].as_u64().unwrap()), "{reply}");
    assert_has(&reply["calls"][0], json!({"raised": {"type": "RecursionError"}}));
    assert_eq!(reply["exitCode"], 1);
}

#[test]
fn two_checkouts_part_in_the_function_that_was_changed() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let fixed = Project::copy_of("explain/python");
    let source = std::fs::read_to_string(fixed.path("shop.py")).unwrap();
    fixed.write("shop.py", format!("import sys\n{}", source.replace("min(percent, 90)", "min(percent, 5)")));
    let other = json!({"otherCommand": "python main.py 10 1", "otherCwd": fixed.root()});
    let reply = stage.ask("compare_runs", "python main.py 10 1", other);
    let divergence = json!({"function": "rate", "call": 1, "args": {"percent": "10"}});
    let results = json!({"a": {"returned": "10"}, "b": {"returned": "5"}});
    assert_has(&reply, json!({"identical": false, "divergence": divergence, "results": results}));

    let reply = stage.ask("compare_runs", "python main.py 10 1", json!({"otherCommand": "python main.py 10 1"}));
    assert_has(&reply, json!({"identical": true, "complete": true, "callCounts": {"a": 6, "b": 6}}));
    let reply = stage.ask("compare_runs", "python main.py 10 1", json!({"otherCommand": "python main.py 11 1"}));
    assert_has(&reply["divergence"], json!({"kind": "path", "function": "checkout", "b": {"args": {"percent": "11"}}}));
}

#[test]
fn an_expression_is_traced_from_a_stop_which_stays() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let (client, file) = (&stage.client, stage.project.path("shop.py"));
    let in_a_hook = json!({"breakpoints": [{"file": file, "line": line_of(&file, "@rate")}]});
    for (command, more, variable, value) in
        [(&*stage.tests, json!({}), "got", "305"), ("python main.py 10 1", in_a_hook, "percent", "10")]
    {
        stage.ask("debug_command", command, more);
        let calls = client.call("trace_calls", json!({"expression": "checkout(200, 50, 1)", "value": "0"}));
        assert_has(&calls, json!({"complete": true, "total": 6, "result": "205", "origin": {"function": "discount"}}));
        let trace = client.call("trace_function", json!({"expression": "checkout(200, 0, -1)", "depth": 1}));
        assert_has(&trace, json!({"complete": true, "function": "checkout", "raised": {"type": "ValueError"}}));
        assert_contains(trace["steps"].to_string(), "return self.price");
        let trace =
            client.call("trace_function", json!({"expression": "checkout(200, 50, 1)", "function": "discount"}));
        assert_has(&trace, json!({"args": {"price": "200", "percent": "50"}, "returned": "0"}));
        assert_contains(client.fail("trace_function", json!({"expression": "len([])"})), "no such call");
        assert_eq!(client.eval(variable), value);
        stage.project.write("naps.py", "import time\ndef nap():\n    while True:\n        time.sleep(0.05)\n");
        client.eval("import naps");
        let endless = json!({"expression": "naps.nap()", "waitMs": 1000});
        assert_has(&client.call("trace_function", endless.clone()), json!({"complete": false, "raised": null}));
        assert_has(&client.call("trace_calls", endless), json!({"complete": false, "calls": [{"unfinished": true}]}));
        client.call("clear_breakpoints", json!({}));
        assert_eq!(client.until_stop("continue_execution", json!({}))["state"], "stopped");
        client.call("close_debug_session", json!({}));
    }
}

#[test]
fn offset_pages_through_every_step() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    stage
        .project
        .write("count.py", "def count():\n    for i in range(5000):\n        last = i\n    return last\ncount()\n");
    let reply = stage.ask("trace_function", "python count.py", json!({"function": "count", "offset": 9001}));
    assert_has(&reply["steps"][0], json!({"line": 3, "changed": {"last": "4500"}}));
    let next = 9001 + reply["steps"].as_array().unwrap().len();
    assert_has(&reply, json!({"returned": "4999", "truncation": {"nextOffset": next, "omitted": 10_002 - next}}));
}

#[test]
fn the_last_line_of_a_finally_is_not_reported_unless_it_ran() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let source = "def close(wanted):\n    try:\n        raise KeyError\n    finally:\n        if wanted:\n            done = 1\n\
        close(False)\n";
    stage.project.write("end.py", source);
    let trace = stage.ask("trace_function", "python end.py", json!({"function": "close"}));
    assert_has(&trace, json!({"steps": [{"line": 2}, {"line": 3}, {"line": 5}], "raised": {"type": "KeyError"}}));
    let probes = json!([{"file": "end.py", "line": 6, "expressions": []}]);
    assert_eq!(stage.ask("trace_values", "python end.py", json!({"probes": probes}))["probes"][0]["hits"], 0);
}

#[test]
fn threads_that_are_recorded_at_once_leave_the_recursion_limit_as_it_was() {
    let Some(client) = super::client() else { return };
    let source = "import sys, threading
def same(items): return items
def work(): [same([n]) for n in range(2000)]
sys.setswitchinterval(1e-6)
limit, workers = sys.getrecursionlimit(), [threading.Thread(target=work) for _ in range(4)]
[worker.start() for worker in workers], [worker.join() for worker in workers]
print('drift', sys.getrecursionlimit() - limit)
";
    let project = Project::new();
    project.write("app.py", source);
    let reply =
        client.call("trace_calls", json!({"command": "python app.py", "cwd": project.root(), "waitMs": 100_000}));
    assert_has(&reply, json!({"exitCode": 0, "output": "drift 0\n"}));
}

/// Compares the tests of two checkouts whose `lib.py` differs in a rate.
fn compare_checkouts(stage: &Stage, library: &str, tests: &str, mut more: Value) -> Value {
    let fixed = Project::new();
    for (project, rate) in [(&stage.project, "2"), (&fixed, "3")] {
        project.write("lib.py", library.replace("RATE", rate));
        project.write("test_lib.py", format!("import lib\n{tests}"));
    }
    let command = "pytest -q -p no:cacheprovider test_lib.py";
    (more["otherCommand"], more["otherCwd"]) = (json!(command), json!(fixed.root()));
    stage.ask("compare_runs", command, more)
}

#[test]
fn two_checkouts_are_compared_in_the_test_that_only_one_passes_and_past_the_clock() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let library = "import time\ndef now():\n    return time.time_ns()\n\
                   def total(prices):\n    now()\n    return len(prices) * RATE\n";
    let tests = "def test_any():\n    assert lib.total([1])\n\
                 def test_long():\n    assert lib.total(list(range(500))) == 1500\n";
    let reply = compare_checkouts(&stage, library, tests, json!({}));
    let results = json!({"a": {"returned": "1000"}, "b": {"returned": "1500"}});
    let divergence = json!({"function": "total", "call": 1});
    assert_has(
        &reply,
        json!({"complete": true, "test": "test_lib.py::test_long", "divergence": divergence, "results": results}),
    );

    let reply = compare_checkouts(&stage, library, tests, json!({"test": "any"}));
    assert_has(&reply, json!({"test": "test_lib.py::test_any", "results": {"a": {"returned": "2"}}}));
    let reply = compare_checkouts(&stage, library, tests, json!({"test": "long", "function": "total"}));
    assert_has(&reply["results"], results);
}

#[test]
fn a_call_whose_arguments_differ_past_their_previews_is_not_blamed() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let library = "def total(prices):\n    return sum(prices)\n\
                   def bill():\n    prices = [0] * 500 + [RATE]\n    return total(prices)\n";
    let reply = compare_checkouts(&stage, library, "def test_bill():\n    assert lib.bill() == 3\n", json!({}));
    assert_has(&reply["divergence"], json!({"function": "bill", "line": 4}));
}

#[test]
fn a_difference_that_any_two_runs_have_is_said_to() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    stage.project.write("clock.py", "import time\ndef now():\n    return time.time_ns()\nnow()\nnow()\n");
    let reply = stage.ask("compare_runs", "python clock.py a", json!({"otherCommand": "python clock.py b"}));
    assert_has(&reply["divergence"], json!({"function": "now", "call": 1}));
    assert_contains(reply["warning"].clone(), "when the first command runs again");
}
