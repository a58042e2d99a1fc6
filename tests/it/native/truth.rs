//! Values and steps that a debugger by itself gets wrong.

use serde_json::json;

use super::{Bench, assert_stop, at};
use crate::support::{Project, assert_contains, assert_has, command, effects, program, run};

const OBJECTS: &str = "cpp/objects.cpp";
const CAPTURES: &str = "cpp/captures.cpp";
const LEAPS: &str = "cpp/leaps.c";
const OWNERSHIP: &str = "rust/ownership.rs";
const REMAINDER: &str = "cpp/remainder.c";
const TASKS: &str = "rust/tasks.rs";

under_each_adapter!(
    objects_are_shown_and_entered,
    rust_shows_only_live_values,
    a_step_stays_in_its_task,
    a_lambda_shows_only_lines_that_run,
    a_watch_shows_no_partial_result,
    a_breakpoint_stays_in_its_block
);

fn objects_are_shown_and_entered(bench: &Bench) {
    let report = bench.start(OBJECTS, "", json!({"breakpoints": [at(OBJECTS, "@objects")]}));
    // The second kind of unique_ptr in a frame is what LLDB's own formatter crashes on.
    assert_contains(report["locals"]["text"].clone(), "-> \"hi\"");
    assert_contains(report["locals"]["owned"].clone(), "-> Square {tag: 2, side: 3}");
    assert_contains(bench.client.eval("boxes"), "-> 4]");
    assert_contains(bench.client.eval("gone"), "(freed)");
    bench.assert_values(&[
        ("shape", "Square {tag: 2, side: 3}"),
        ("owned->side", "3"),
        ("diamond", "{left: 6, right: 7, base: 5}"),
        ("bytes", "\"m~n\""),
        ("packet", "[1, 2, 3]"),
        ("callback", "<twice(int)>"),
        ("none", "empty"),
        ("*gone", "<freed>"),
        ("unset", "<uninitialized>"),
    ]);
    assert_stop(&bench.go("step_into"), "step", at(OBJECTS, "@area"));
    bench.assert_values(&[("side", "3")]);
    bench.go("step_out");
    bench.go("step_over");
    assert_has(&bench.go("step_into"), json!({"location": at(OBJECTS, "@twice"), "locals": {"number": "9"}}));
    assert_has(&bench.go("step_out")["locals"], json!({"(returned)": "18"}));

    bench.client.call("set_breakpoint", at(OBJECTS, "@middle"));
    for step in ["step_over", "step_out"] {
        assert_stop(&bench.go("continue_execution"), "breakpoint", at(OBJECTS, "@middle"));
        assert_stop(&bench.go(step), "step", at(OBJECTS, "@caught"));
    }
}

fn rust_shows_only_live_values(bench: &Bench) {
    bench.start(OWNERSHIP, "", json!({"breakpoints": [at(OWNERSHIP, "@shown"), at(OWNERSHIP, "@constant")]}));
    bench.assert_values(&[
        ("boxed", "\"boom\""),
        ("os", "Os { code: 2, message: \"No such file or directory\" }"),
        ("custom", "Custom { kind: InvalidData, error: \"bad\" }"),
        ("kind", "Kind(NotFound)"),
        ("json", "{\"list\": [1, Null, true], \"n\": -3, \"name\": \"x\"}"),
        ("json[\"n\"] == -3", "true"),
        ("name.0.as_str()", "\"Bob\""),
        ("level == Level::High", "true"),
    ]);
    for (expression, cause) in [
        ("level.as_str()", "no method `Level::as_str`"),
        ("name == other", "its own `eq`"),
        ("*name", "its own `deref`"),
    ] {
        assert_contains(bench.client.fail("evaluate_expression", json!({"expression": expression})), cause);
    }
    // The compiler has put the code of the lines with constants at the function's start.
    assert_stop(&bench.go("step_into"), "step", at(OWNERSHIP, "@start"));
    let report = bench.go("continue_execution");
    assert_stop(&report, "breakpoint", at(OWNERSHIP, "@test"));
    assert_has(
        &report["locals"],
        json!({
            "dropped": "<moved>", "captured": "<moved>", "branch": "<perhaps moved>", "late": "<uninitialized>",
            "kept": "[4]", "again": "[9, 9, 9]",
        }),
    );
    let listed = bench.client.call("get_local_variables", json!({"names": ["wide", "bound"]}));
    assert_has(&listed, json!({"variables": [{"value": u128::MAX.to_string()}], "notFound": ["bound"]}));
}

fn a_step_stays_in_its_task(bench: &Bench) {
    let report = bench.start(TASKS, "", json!({"breakpoints": [{"function": "total", "condition": "base == 10"}]}));
    assert_has(&report, json!({"location": at(TASKS, "@first"), "locals": {"base": "10"}}));
    assert_stop(&bench.go("step_over"), "step", at(TASKS, "@second"));
    bench.assert_values(&[("base", "10"), ("first", "20")]);
    assert_has(&bench.go("step_into"), json!({"location": at(TASKS, "@fetch"), "locals": {"number": "20"}}));
    assert_has(&bench.go("step_out"), json!({"location": at(TASKS, "@second"), "locals": {"(returned)": "40"}}));
    assert_has(&bench.go("step_out"), json!({"location": at(TASKS, "@report"), "locals": {"(returned)": "61"}}));
}

#[test]
fn a_breakpoint_on_an_await_stops_before_it() {
    let Some(bench) = Bench::new() else { return };
    let mut logpoint = at(TASKS, "@second");
    logpoint["logMessage"] = "first {first}".into();
    let mut callee = at(TASKS, "@fetch");
    callee["logMessage"] = "fetch {number}".into();
    assert_has(&bench.start(TASKS, "", json!({"breakpoints": [logpoint, callee]})), json!({"exitCode": 0}));
    let output = bench.output();
    let logged: Vec<_> = output.lines().filter(|line| line.starts_with('f')).collect();
    assert_eq!(logged, ["fetch 1", "fetch 10", "first 2", "fetch 2", "first 20", "fetch 20"]);
}

#[test]
fn a_step_follows_a_longjmp_and_a_breakpoint_stays_in_its_function() {
    let Some(bench) = Bench::new() else { return };
    let report = bench.start(LEAPS, "", json!({"breakpoints": [at(LEAPS, "@dead"), at(LEAPS, "@leap")]}));
    assert_stop(&report, "breakpoint", at(LEAPS, "@leap"));
    assert_has(&bench.go("step_over"), json!({"reason": "step", "location": {"function": "main"}}));
    assert_has(&bench.go("continue_execution")["breakpoints"], json!([{"why": "no-code-on-line"}, {"hits": 1}]));
}

#[test]
fn optimized_code_shows_what_is_in_registers() {
    const SOURCE: &str = "cpp/optimized.c";
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    run(command("cc").args(["-g", "-Og", "-o", &project.path("app"), &program(SOURCE)]));
    let mut third = at(SOURCE, "@sum");
    third["hitCondition"] = "3".into();
    let report = bench.debug(&project.path("app"), json!({"breakpoints": [{"function": "show"}, third]}));
    assert_eq!(report["locals"]["address"], bench.output().trim(), "{report}");
    assert_contains(report["warning"].clone(), "looks optimized");
    assert_contains(report["locals"]["pointer"].clone(), "-> 42");
    assert_has(&bench.go("continue_execution")["locals"], json!({"i": "2", "count": "3", "sum": "9"}));
    let traced = bench.client.call("trace_function", json!({"command": project.path("app"), "function": "total"}));
    assert_has(&traced, json!({"args": {"count": "3"}, "returned": "<optimized out>"}));
}

/// g++ gives every read of a captured variable the line of the first.
fn a_lambda_shows_only_lines_that_run(bench: &Bench) {
    let report = bench.start(CAPTURES, "", json!({"breakpoints": [at(CAPTURES, "@test"), at(CAPTURES, "@untaken")]}));
    assert_stop(&report, "breakpoint", at(CAPTURES, "@test"));
    for marker in ["@sum", "@store", "@result"] {
        assert_stop(&bench.go("step_over"), "step", at(CAPTURES, marker));
    }
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0, "output": "10\n"}));
}

/// gcc keeps the quotient in the variable on its way to the remainder.
fn a_watch_shows_no_partial_result(bench: &Bench) {
    bench.start(REMAINDER, "", json!({"breakpoints": [at(REMAINDER, "@start")]}));
    let report = bench.client.call("watch_value", json!({"expression": "rest", "waitMs": 100_000}));
    assert_has(&report["watch"], json!({"before": "63", "after": "82"}));
    assert_has(&report["watch"], at(REMAINDER, "@rest"));
}

/// g++ drops a handler that nothing can reach, even without optimization.
fn a_breakpoint_stays_in_its_block(bench: &Bench) {
    let source = "cpp/unreachable.cpp";
    let end = bench.start(source, "", json!({"breakpoints": [at(source, "@dead")]}));
    assert_has(&end, json!({"exitCode": 0, "breakpoints": [{"hits": 0, "why": "unknown"}]}));
}

#[test]
fn a_call_that_returns_on_its_first_line_is_seen() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    let source = "int twice(int n) { if (n > 5) return 0;\n  return 2 * n;\n}\nint main(void) { return twice(7); }\n";
    let binary = project.path("twice");
    run(command("cc").args(["-g", "-o", &binary, &project.write("twice.c", source)]));
    let arguments = json!({"command": format!("'{binary}'"), "function": "twice", "waitMs": 110_000});
    assert_has(&bench.client.call("trace_function", arguments), json!({"args": {"n": "7"}, "returned": "0"}));
}

#[test]
fn a_local_that_a_return_has_skipped_is_not_shown() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    let source = "int leaves(int early) {\n  int first = 1;\n  if (early)\n    return first;\n  int second = 2;\n  \
        return second;\n}\nint main(void) { return leaves(1) + leaves(0); }\n";
    let (file, binary) = (project.write("leaves.c", source), project.path("leaves"));
    run(command("cc").args(["-g", "-o", &binary, &file]));
    let trace = |call| {
        let arguments =
            json!({"command": format!("'{binary}'"), "function": "leaves", "call": call, "waitMs": 110_000});
        effects(&bench.client.call("trace_function", arguments))
    };
    assert_eq!(trace(1), ["int first = 1; => first=1"]);
    assert_eq!(trace(2), ["int first = 1; => first=1", "int second = 2; => second=2"]);
    let stop = bench.debug(&format!("'{binary}'"), json!({"breakpoints": [{"file": file, "line": 7}]}));
    assert_eq!(stop["locals"], json!({"early": "1", "first": "1"}));
}
