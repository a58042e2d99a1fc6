//! Breakpoints, steps, return values and watchpoints.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Bench, assert_stop, at};
use crate::support::{Project, assert_contains, assert_has, command, line_of, program, run};

const RUST: &str = "rust/flow.rs";
const C: &str = "cpp/flow.c";

under_each_adapter!(
    bare_names_mean_the_users_functions,
    a_watchpoint_finds_the_write,
    a_macro_line_logs_once_a_pass,
    steps_and_breakpoints_never_stop_twice,
    a_step_ends_on_a_breakpoint_that_does_not_stop,
    breakpoints_on_one_line_are_judged_apart,
    a_breakpoint_that_is_set_while_another_is_hot_stops_on_its_own_line
);

fn breakpoints_on_one_line_are_judged_apart(bench: &Bench) {
    let source = "scenario/c/scenario.c";
    let on_square = |field: &str, value: &str| {
        let mut place = at(source, "@square");
        place[field] = value.into();
        place
    };
    let breakpoints =
        [on_square("hitCondition", "2"), on_square("hitCondition", "5"), on_square("logMessage", "at {i}")];
    assert_has(&bench.start(source, "squares 8", json!({"breakpoints": breakpoints}))["locals"], json!({"i": "1"}));
    bench.client.call("set_breakpoint", on_square("condition", "i == 3"));
    assert_has(&bench.go("continue_execution")["locals"], json!({"i": "3"}));
    assert_has(&bench.go("continue_execution")["locals"], json!({"i": "4"}));
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
    let listed = bench.client.call("list_breakpoints", json!({}));
    assert_has(&listed["breakpoints"], json!([{"hits": 1}, {"hits": 1}, {"hits": 8}, {"hits": 1}]));
}

fn bare_names_mean_the_users_functions(bench: &Bench) {
    let names = ["main", "largest", "bump", "Meter::fmt", "Other::bump"].map(|name| json!({"function": name}));
    let mut report = bench.start(RUST, "steps", json!({"breakpoints": names}));
    assert_contains(report["warning"].clone(), "Other::bump");
    for marker in ["@main", "@largest", "@bump", "@largest", "@fmt"] {
        assert_stop(&report, "function breakpoint", at(RUST, marker));
        // It opens with an inlined call into the standard library.
        if marker == "@largest" {
            assert_has(&bench.go("step_out"), json!({"reason": "step", "location": {"function": "flow::steps"}}));
        }
        report = bench.go("continue_execution");
    }
    assert_has(&report, json!({"exitCode": 0}));
}

fn a_watchpoint_finds_the_write(bench: &Bench) {
    bench.start(C, "bank", json!({"breakpoints": [at(C, "@bank")]}));
    let report = bench.client.call("watch_value", json!({"expression": "balance", "waitMs": 100_000}));
    assert_has(&report, json!({"reason": "data breakpoint", "watch": {"before": "100", "after": "70"}}));
    assert_has(&report["watch"], at(C, "@withdraw"));
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
}

fn steps_and_breakpoints_never_stop_twice(bench: &Bench) {
    bench.start(C, "bank", json!({"breakpoints": [at(C, "@bank"), at(C, "@nothing"), at(C, "@withdraw")]}));
    assert_has(&bench.go("step_over")["location"], at(C, "@nothing"));
    assert_stop(&bench.go("step_over"), "breakpoint", at(C, "@withdraw"));
    assert_has(&bench.go("continue_execution"), json!({"reason": "breakpoint", "location": at(C, "@withdraw")}));
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
}

fn a_step_ends_on_a_breakpoint_that_does_not_stop(bench: &Bench) {
    let source = "scenario/c/scenario.c";
    let (mut square, mut call) = (at(source, "@square"), at(source, "@call"));
    (square["hitCondition"], call["hitCondition"]) = ("5".into(), "9".into());
    assert_has(&bench.start(source, "squares 12", json!({"breakpoints": [square, call]}))["locals"], json!({"i": "4"}));
    let lines: Vec<_> = (0..4).map(|_| bench.go("step_over")["location"]["line"].take()).collect();
    assert_eq!((&lines[0], &lines[3]), (&call["line"], &square["line"]));
    assert_eq!(bench.client.eval("i"), "5");
    assert_has(&bench.go("continue_execution"), json!({"location": at(source, "@call"), "locals": {"i": "8"}}));
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
}

fn a_macro_line_logs_once_a_pass(bench: &Bench) {
    let mut logpoint = at(RUST, "@print");
    logpoint["logMessage"] = "logged {index} {words}".into();
    assert_has(&bench.start(RUST, "steps", json!({"breakpoints": [logpoint]})), json!({"exitCode": 0}));
    let output = bench.output();
    let logged: Vec<_> = output.lines().filter(|line| line.starts_with("logged")).collect();
    assert_eq!(logged, ["logged 0 [\"a\"]", "logged 1 [\"a\"]"]);
}

#[test]
fn steps_stay_out_of_the_standard_library() {
    let Some(bench) = Bench::new() else { return };
    bench.start(RUST, "steps", json!({"breakpoints": [at(RUST, "@first")]}));
    for marker in ["@push", "@for", "@print", "@for", "@print", "@for", "@nested"] {
        assert_stop(&bench.go("step_into"), "step", at(RUST, marker));
    }
    let report = bench.go("step_into");
    assert_has(&report, json!({"location": {"function": "flow::measure"}, "locals": {"words": "[\"a\"]"}}));
}

#[test]
fn a_step_out_shows_what_was_returned() {
    let Some(bench) = Bench::new() else { return };
    let mut report = bench.start(RUST, "results", json!({"breakpoints": [{"function": "give"}]}));
    let mut returned = String::new();
    while report["state"] == "paused" {
        returned += bench.go("step_out")["locals"]["(returned)"].as_str().unwrap_or("nothing");
        returned += "\n";
        report = bench.go("continue_execution");
    }
    assert_eq!((returned.lines().count(), returned), (14, bench.output()));

    bench.start(C, "bank", json!({"breakpoints": [at(C, "@weigh")]}));
    assert_has(&bench.go("step_out")["locals"], json!({"(returned)": "{weight: 6.0, count: 4}"}));
}

#[test]
fn a_source_binds_under_either_spelling_of_its_path() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    let real = project.write("実 dir 🦀/flow.c", std::fs::read(program(C)).unwrap());
    symlink(project.path("実 dir 🦀"), project.path("link")).unwrap();
    let (linked, binary) = (project.path("link/flow.c"), project.path("link/it's built"));
    run(command("cc").args(["-g", "-o", &binary, &linked]));
    for file in [real, linked] {
        let place = json!({"file": file, "line": line_of(&file, "@withdraw")});
        let report = bench.debug(&format!("\"{binary}\" bank"), json!({"breakpoints": [place]}));
        assert_stop(&report, "breakpoint", place);
    }
}

fn a_breakpoint_that_is_set_while_another_is_hot_stops_on_its_own_line(bench: &Bench) {
    let (mut hot, other) = (at("cpp/hot.c", "@hot"), at("cpp/hot.c", "@other"));
    hot["condition"] = "n < 0".into();
    let mut report = bench.start("cpp/hot.c", "", json!({"breakpoints": [hot, other]}));
    for _ in 0..40 {
        assert_stop(&report, "breakpoint", other.clone());
        bench.client.call("remove_breakpoint", other.clone());
        bench.client.call("continue_execution", json!({"waitMs": 0}));
        assert_has(&bench.client.call("set_breakpoint", other.clone()), json!({"verified": true}));
        report = bench.go("wait_for_stop");
    }
}
