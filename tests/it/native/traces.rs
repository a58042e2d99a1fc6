//! The ways in which a traced call can go.

use serde_json::{Value, json};

use super::{Bench, at, built};
use crate::support::assert_has;

const ALIASES: &str = "cpp/aliases.cpp";
const CHURN: &str = "cpp/churn.c";
const OBJECTS: &str = "cpp/objects.cpp";
const LEAPS: &str = "cpp/leaps.c";
const LOOPS: &str = "rust/loops.rs";
const OWNERSHIP: &str = "rust/ownership.rs";
const UNWINDS: &str = "cpp/unwinds.cpp";
const TASKS: &str = "rust/tasks.rs";

under_each_adapter!(
    an_async_call_is_followed_to_its_result,
    an_exception_belongs_to_the_frames_that_it_passes,
    a_line_that_an_exception_leaves_shows_its_changes
);

fn trace(bench: &Bench, source: &str, mut arguments: Value) -> Value {
    arguments["command"] = format!("'{}'", built(source)).into();
    (arguments["adapter"], arguments["waitMs"]) = (bench.adapter.into(), 100_000.into());
    bench.client.call("trace_function", arguments)
}

/// The steps on a marked line.
fn steps_at(trace: &Value, source: &str, marker: &str) -> Value {
    let line = at(source, marker)["line"].take();
    trace["steps"].as_array().unwrap().iter().filter(|step| step["line"] == line).cloned().collect()
}

fn an_async_call_is_followed_to_its_result(bench: &Bench) {
    let traced = trace(bench, TASKS, json!({"function": "total", "call": 2}));
    assert_has(&traced, json!({"args": {"base": "10"}, "returned": "61", "complete": true}));
    for (marker, changed) in
        [("@first", json!({"first": "20"})), ("@second", json!({"second": "40"})), ("@sum", json!({"sum": "60"}))]
    {
        assert_has(&steps_at(&traced, TASKS, marker), json!([{"changed": changed}]));
    }
}

fn an_exception_belongs_to_the_frames_that_it_passes(bench: &Bench) {
    let raised = json!({"type": "std::runtime_error", "message": "bad code"});
    let traced = trace(bench, OBJECTS, json!({"function": "guard", "depth": 2}));
    assert_has(&traced, json!({"returned": "-1", "complete": true}));
    assert!(traced["raised"].is_null(), "{traced}");
    for marker in ["@fail", "@middle", "@guarded"] {
        assert_has(&steps_at(&traced, OBJECTS, marker), json!([{"raised": raised}]));
    }
    assert_has(&steps_at(&traced, OBJECTS, "@caught"), json!([{"changed": {"got": "-1"}}]));
}

fn a_line_that_an_exception_leaves_shows_its_changes(bench: &Bench) {
    for depth in [0, 2] {
        let traced = trace(bench, UNWINDS, json!({"function": "outer", "depth": depth}));
        let raised = json!({"type": "std::runtime_error", "message": "late"});
        assert_has(&traced, json!({"raised": raised, "complete": true}));
        let changed = json!({"count": "3", "own": "6"});
        assert_has(&steps_at(&traced, UNWINDS, "@outer"), json!([{"changed": changed, "raised": raised}]));
        if depth > 0 {
            assert_has(&steps_at(&traced, UNWINDS, "@middle"), json!([{"changed": changed, "raised": raised}]));
        }
    }
}

/// It has more events than the inspector sends between two stops.
#[test]
fn a_long_trace_keeps_every_line_up_to_a_crash() {
    // Under gdb this loop on one line is a single step.
    for (adapter, lefts) in [("lldb-dap", &["2", "1", "0"][..]), ("gdb", &["0"])] {
        let Some(bench) = Bench::under(adapter) else { continue };
        let traced = trace(&bench, CHURN, json!({"function": "churn", "depth": 1}));
        let count = traced["steps"].as_array().unwrap().len() + traced["omitted"].as_u64().unwrap() as usize;
        // A round is the loop's head, the call, and the callee's two lines.
        assert_eq!(count, 200 * 4 + 5 + lefts.len(), "{traced}");
        let spins = lefts.iter().map(|left| json!({"changed": {"left": left}})).collect();
        assert_has(&steps_at(&traced, CHURN, "@spin"), spins);
        assert_has(&steps_at(&traced, CHURN, "@last"), json!([{"changed": {"total": "39801"}}]));
        assert_has(&traced, json!({"signal": "SIGSEGV"}));
    }
}

#[test]
fn a_rust_loop_keeps_its_iterator_out_of_sight() {
    let Some(bench) = Bench::new() else { return };
    let traced = trace(&bench, LOOPS, json!({"function": "sums"}));
    assert_has(&traced, json!({"returned": "80", "complete": true}));
    let steps = traced["steps"].as_array().unwrap();
    let values: Vec<_> = steps.iter().filter_map(|step| step["changed"]["iter"].as_str()).collect();
    assert_eq!(values, ["10"], "{traced}");
    bench.start(LOOPS, "", json!({"breakpoints": [at(LOOPS, "@inside")]}));
    bench.assert_values(&[("iter", "10")]);
}

#[test]
fn runs_do_not_part_at_a_lambda_that_only_refers_to_what_differs() {
    let Some(bench) = Bench::new() else { return };
    let command = format!("'{}'", built(ALIASES));
    let runs =
        json!({"command": command, "otherCommand": format!("{command} more"), "function": "scaled", "waitMs": 100_000});
    let line = at(ALIASES, "@product")["line"].take();
    let divergence = json!({"line": line, "a": {"product": "3"}, "b": {"product": "6"}});
    assert_has(&bench.client.call("compare_runs", runs), json!({"complete": true, "divergence": divergence}));
}

#[test]
fn rust_lines_change_only_what_they_name() {
    let Some(bench) = Bench::new() else { return };
    let traced = trace(&bench, OWNERSHIP, json!({"function": "moves"}));
    assert_has(&traced, json!({"returned": "4", "complete": true}));
    assert_eq!(traced["steps"][0]["changed"], json!({"dropped": "[1, 2, 3]"}), "{traced}");
    assert_has(&steps_at(&traced, OWNERSHIP, "@constant"), json!([{"changed": {"wide": u128::MAX.to_string()}}]));
    assert!(steps_at(&traced, OWNERSHIP, "@test")[0]["changed"].is_null(), "{traced}");

    let traced = trace(&bench, OWNERSHIP, json!({"function": "panics"}));
    assert_has(&traced, json!({"raised": {"type": "panic", "message": "bad code 2"}, "complete": true}));
}

#[test]
fn c_changes_are_seen_behind_pointers() {
    let Some(bench) = Bench::new() else { return };
    let traced = trace(&bench, LEAPS, json!({"function": "fill"}));
    assert_has(&traced, json!({"args": {"text": "\"zzz\""}, "returned": "1", "complete": true}));
    assert_has(&steps_at(&traced, LEAPS, "@cell"), json!([{"changedPaths": {"cells[40]": "-1"}}]));
    assert_has(&steps_at(&traced, LEAPS, "@text"), json!([{"changed": {"text": "\"z1z\""}}]));
    assert_has(&steps_at(&traced, LEAPS, "@inner"), json!([{"changed": {"last": "7"}}]));
    assert_has(&trace(&bench, LEAPS, json!({"function": "leap"})), json!({"raised": {"type": "longjmp"}}));
}
