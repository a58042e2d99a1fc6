//! Traces of an expression at a stop.

use serde_json::{Value, json};

use super::{Bench, assert_stop, at};
use crate::support::{assert_contains, assert_has};

const CPP: &str = "cpp/asked.cpp";
const RUST: &str = "rust/asked.rs";

under_each_adapter!(the_stop_outlasts_whatever_a_traced_expression_does);

#[track_caller]
fn ask(bench: &Bench, tool: &str, mut arguments: Value) -> Value {
    arguments["waitMs"] = 100_000.into();
    bench.client.call(tool, arguments)
}

#[track_caller]
fn trace(bench: &Bench, expression: &str) -> Value {
    ask(bench, "trace_function", json!({"expression": expression, "depth": 1}))
}

fn the_stop_outlasts_whatever_a_traced_expression_does(bench: &Bench) {
    let mut third_pass = at(CPP, "@inside");
    third_pass["hitCondition"] = "3".into();
    bench.start(CPP, "", json!({"breakpoints": [at(CPP, "@before"), third_pass]}));
    bench.go("step_into");
    let locals = || bench.client.call("get_local_variables", json!({}));
    let (locals_before, ticks) = (locals(), bench.client.eval("*(long *)&ticks"));

    let steps = json!([{}, {"changed": {"rest": "120"}}, {"depth": 1, "args": {"n": "5"}}, {"changed": {"rest": "24"}}, {},
        {"returned": "120"}, {}, {}]);
    let outermost = json!({"complete": true, "args": {"n": "6"}, "returned": "720", "steps": steps});
    assert_has(&trace(bench, "factorial(factorial(n))"), outermost);
    let inner =
        ask(bench, "trace_function", json!({"expression": "1 + factorial(4)", "function": "factorial", "call": 2}));
    assert_has(&inner, json!({"complete": true, "args": {"n": "3"}, "returned": "6"}));
    assert_has(&trace(bench, "survives()"), json!({"complete": true, "returned": "-1"}));
    let raised = json!({"type": "std::runtime_error", "message": "bad code"});
    let steps = json!([{"changed": {"twice": "4"}}, {"raised": raised}]);
    assert_has(&trace(bench, "fails(2)"), json!({"complete": true, "raised": raised, "steps": steps}));
    assert_has(&trace(bench, "reads(0)"), json!({"complete": true, "raised": {"type": "SIGSEGV"}}));
    for (expression, words) in [("quits(3)", "exit(3)"), ("leaps()", "longjmp")] {
        let traced = trace(bench, expression);
        assert_eq!(traced["complete"], false);
        assert_contains(traced["warning"].to_string(), words);
    }
    let endless = bench.client.try_call("trace_function", json!({"expression": "sleeps()", "waitMs": 400}));
    assert_contains(format!("{endless:?}"), "Raise `waitMs`");
    let fail = |tool, expression| bench.client.fail(tool, json!({"expression": expression}));
    assert_contains(fail("trace_function", "factorial(nope)"), "nope");
    assert_contains(fail("trace_function", "factorial(1) + 1"), "give `function`");
    if bench.adapter == "gdb" {
        assert_contains(fail("trace_calls", "survives()"), "gdb cannot");
    } else {
        let calls = json!([{"function": "survives", "returned": "-1"}, {"depth": 1, "raised": raised},
            {"depth": 0, "function": "factorial", "args": {"n": "-1"}, "returned": "1"}]);
        let recorded = ask(bench, "trace_calls", json!({"expression": "factorial(survives()) + 0.5"}));
        assert_has(&recorded, json!({"complete": true, "result": "1.5", "calls": calls}));
    }

    assert_eq!((locals(), bench.client.eval("*(long *)&ticks")), (locals_before, ticks));
    assert_eq!(bench.go("step_over")["location"]["line"], at(CPP, "@inside")["line"].as_i64().unwrap() + 1);
    assert_has(&bench.go("continue_execution"), json!({"location": at(CPP, "@inside"), "locals": {"n": "1"}}));
    assert_eq!(bench.go("continue_execution")["exitCode"], 0);
    assert_eq!(bench.output(), "6 10 0.5 0 0\n");
}

#[test]
fn a_crash_keeps_its_signal_through_a_traced_expression() {
    let Some(bench) = Bench::new() else { return };
    // g++ gives this method an ABI tag.
    for (argument, expression, label, end) in [
        ("abort", "cart.label(3)", r#""15""#, json!({"exitCode": 7})),
        ("fault", "((Cart *)&ticks)->label(0)", r#""0""#, json!({"signal": "SIGSEGV"})),
    ] {
        assert_eq!(bench.start(CPP, argument, json!({}))["reason"], "exception");
        assert_has(&trace(&bench, expression), json!({"complete": true, "returned": label}));
        assert_has(&ask(&bench, "trace_calls", json!({"expression": expression})), json!({"result": label}));
        assert_has(&bench.go("continue_execution"), end);
    }
}

#[test]
fn a_program_that_a_traced_expression_kills_has_ended() {
    let Some(bench) = Bench::new() else { return };
    bench.start(CPP, "", json!({"breakpoints": [at(CPP, "@before")]}));
    let traced = trace(&bench, "dies()");
    assert_eq!(traced["complete"], false);
    assert_contains(traced["warning"].to_string(), "The program has ended");
    assert_has(&bench.go("wait_for_stop"), json!({"state": "stopped", "signal": "SIGKILL"}));
}

#[test]
fn a_rust_method_is_traced_and_its_panic_forgotten() {
    for adapter in ["lldb-dap", "gdb"] {
        let Some(bench) = Bench::under(adapter) else { continue };
        bench.start(RUST, "", json!({"breakpoints": [at(RUST, "@before"), at(RUST, "@inside")]}));
        let total = json!({"complete": true, "args": {"extra": "4"}, "returned": "(18, 4)"});
        assert_has(&trace(&bench, "cart.total(doubled(2))"), total);
        assert_has(&trace(&bench, "price(&cart, \"1\")"), json!({"args": {"label": "\"1\""}, "returned": "Some(4)"}));
        assert_eq!(bench.client.eval("Cart::price(&cart, 0)"), "3");
        let raised = json!({"type": "panic", "message": "index out of bounds: the len is 2 but the index is 7"});
        assert_has(&trace(&bench, "cart.price(7)"), json!({"complete": true, "raised": raised}));
        assert_stop(&bench.go("continue_execution"), "breakpoint", at(RUST, "@inside"));
        assert_eq!(bench.go("continue_execution")["exitCode"], 0);
        assert_eq!(bench.output(), "(15, 1) 3 false\n");
    }
}

#[test]
fn rust_functions_of_one_name_are_told_apart_by_arguments_and_module() {
    for adapter in ["lldb-dap", "gdb"] {
        let Some(bench) = Bench::under(adapter) else { continue };
        bench.start(RUST, "", json!({"breakpoints": [at(RUST, "@before"), at(RUST, "@text")]}));
        assert_eq!(bench.client.eval("scale(4)"), "8");
        assert_eq!(bench.client.eval("scale(scale(4))"), "16");
        assert_eq!(bench.client.eval("scale(\"abc\")"), "3");
        assert_eq!(bench.client.eval("doubled(4)"), "8");
        assert_eq!(bench.client.eval("text::doubled(4)"), r#""44""#);
        assert_stop(&bench.go("continue_execution"), "breakpoint", at(RUST, "@text"));
        assert_eq!(bench.client.eval("doubled(5)"), r#""55""#);
        assert_eq!(bench.client.eval("scale(4)"), "8");
    }
}
