//! Tracing an expression from a stop, which leaves the pause and must come back to it.

use serde_json::{Value, json};

use super::{Bench, on_each_node, on_one_node};
use crate::support::{assert_contains, assert_has, eventually};

fn follow(bench: &Bench, expression: &str, mut more: Value) -> Value {
    more["expression"] = expression.into();
    bench.client.call("trace_function", more)
}

/// Each call as its depth, name, arguments and end.
fn calls(bench: &Bench, expression: &str) -> Vec<String> {
    let reply = bench.client.call("trace_calls", json!({"expression": expression}));
    assert_eq!(reply["complete"], true, "{reply}");
    let row = |call: &Value| {
        let args: Vec<_> = call["args"].as_object().unwrap().values().map(|it| it.as_str().unwrap()).collect();
        let end = call["returned"].as_str().or(call["raised"]["type"].as_str()).unwrap();
        format!("{} {}({}) {end}", call["depth"], call["function"].as_str().unwrap(), args.join(", "))
    };
    reply["calls"].as_array().unwrap().iter().map(row).collect()
}

fn assert_traces_a_checkout(bench: &Bench, expression: &str) {
    assert_has(
        &follow(bench, expression, json!({})),
        json!({"complete": true, "function": "checkout", "returned": "210"}),
    );
    assert_eq!(calls(bench, expression)[3], "1 discount(50, 205) 0");
}

#[test]
fn the_stop_stays_and_its_breakpoints_neither_stop_nor_count() {
    on_each_node("expressions", |bench| {
        let mut logpoint = bench.at("shop.js", "@rate");
        logpoint["logMessage"] = "rate of {price}".into();
        let breakpoints = [bench.at("main.js", "@call"), logpoint, bench.at("shop.js", "@total")];
        bench.debug("node main.js", json!({"breakpoints": breakpoints}));
        let order =
            bench.client.call("evaluate_expression", json!({"expression": "order"}))["variablesReference"].take();

        let trace = follow(bench, "shop.checkout(order.lines[shop.seen()], 0, -1)", json!({"depth": 1}));
        assert_has(&trace, json!({"complete": true, "args": {"price": "200"}, "raised": {"type": "RangeError"}}));
        assert_has(&trace["steps"][2], json!({"depth": 1, "line": 5, "changed": {"this": "Cart {price: 200}"}}));
        let trace =
            follow(bench, "[50, 300].map((it) => shop.checkout(2, it, 1))", json!({"function": "discount", "call": 2}));
        assert_has(
            &trace,
            json!({"args": {"percent": "300"}, "returned": "6", "steps": [{"changed": {"rate": "3"}}, {}]}),
        );
        assert_has(&follow(bench, "await shop.quote(3)", json!({})), json!({"complete": true, "returned": "6"}));
        assert_eq!(
            calls(
                bench,
                "[shop.safely(-1), shop.firstOver([1, 5], 2), shop.countDown(4), shop.countDown(3), shop.quote(3)]"
            ),
            [
                "0 safely(-1) 'refused'",
                "1 checkout(-1, 0, 1) RangeError",
                "2 Cart.constructor(1) Cart {price: 1}",
                "2 Cart.total(-1, Cart {price: 1}) RangeError",
                "0 firstOver(2, [1, 5]) 5",
                "0 countDown(4) 1",
                "0 countDown(3) 1",
                "0 quote(3) 6",
                "1 discount(200, 3) 6",
            ]
        );
        for (expression, words) in
            [("[].length", "no such call"), ("got = shop.seen()", "assign"), ("absent()", "absent")]
        {
            assert_contains(bench.client.fail("trace_function", json!({"expression": expression})), words);
        }

        assert_contains(bench.client.call("get_variables", json!({"scope": order})).to_string(), "[200]");
        bench.client.eval("order.lines[0] = 300");
        assert_has(&bench.go("step_into"), json!({"location": {"function": "checkout"}, "locals": {"price": "300"}}));
        bench.assert_stop(&bench.go("continue_execution"), "breakpoint", "shop.js", "@total");
        assert_has(&bench.go("step_over"), json!({"changed": {"(return)": "300"}}));
        assert_eq!(calls(bench, "discount(1, 100)"), ["0 discount(100, 1) 1"]);
        assert_contains(bench.client.call("get_local_variables", json!({})).to_string(), "(return)");
        assert_has(&bench.go("step_over"), json!({"location": {"function": "checkout"}, "locals": {"sum": "300"}}));
        let report = bench.go("continue_execution");
        assert_has(&report, json!({"reason": "exception", "locals": {"count": "-2"}}));
        // A logpoint's lines travel apart from stdout, so each has its own order.
        let (logged, printed): (Vec<_>, Vec<_>) =
            report["output"].as_str().unwrap().lines().partition(|line| line.starts_with("rate of "));
        assert_eq!(logged, ["rate of 300"]);
        assert_eq!(printed, ["got 305", "{ isOpen: false } 6"]);
        assert_eq!(calls(bench, "new Cart(count)"), ["0 Cart.constructor(-2) Cart {price: -2}"]);
        assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 1}));
    });
}

#[test]
fn nothing_of_an_exceptions_handler_runs_before_the_program_goes_on() {
    on_each_node("expressions", |bench| {
        for (is_marked, tool, reason) in [(false, "step_over", "step"), (true, "continue_execution", "breakpoint")] {
            let breakpoints = Vec::from_iter(is_marked.then(|| bench.at("main.js", "@caught")));
            bench.debug("node main.js", json!({"breakOnExceptions": "all", "breakpoints": breakpoints}));
            assert_traces_a_checkout(bench, "checkout(206 + count, 50, 1)");
            let risky = bench.client.call("get_stack_trace", json!({}))["stackFrames"][2]["id"].take();
            let in_risky = |expression| json!({"expression": expression, "frameId": risky});
            let seen = bench.client.call("evaluate_expression", in_risky("[asked, state.isOpen]"));
            assert_eq!(seen["result"], "[-1, true]");
            assert_contains(bench.client.fail("evaluate_expression", in_risky("count = 1")), "nothing can be assigned");
            let report = bench.go(tool);
            bench.assert_stop(&report, reason, "main.js", "@caught");
            assert_has(&report, json!({"locals": {"state": "{isOpen: true}"}}));
        }
    });
}

#[test]
fn an_endless_expression_is_ended_and_the_program_is_not() {
    on_each_node("expressions", |bench| {
        bench.debug_to("node main.js", "main.js", "@call");
        let endless = json!({"expression": "shop.spin()", "waitMs": 1500});
        assert_has(&bench.client.call("trace_function", endless.clone()), json!({"complete": false, "raised": null}));
        assert_has(
            &bench.client.call("trace_calls", endless),
            json!({"complete": false, "calls": [{"unfinished": true}]}),
        );
        assert_has(
            &bench.go("step_over"),
            json!({"location": bench.at("main.js", "@print"), "changed": {"got": "205"}}),
        );
    });
}

#[test]
fn a_failed_test_is_traced_at_its_stop_and_the_runner_goes_on() {
    on_each_node("expressions", |bench| {
        bench.assert_stop(&bench.debug("node --test shop.test.js", json!({})), "exception", "shop.test.js", "@assert");
        assert_traces_a_checkout(bench, "shop.checkout(got, 50, 1)");
        bench.assert_stop(&bench.go("continue_execution"), "exception", "shop.test.js", "@later");
        assert_traces_a_checkout(bench, "shop.checkout(later + 100, 50, 1)");
        assert_contains(bench.go("continue_execution")["output"].to_string(), "fail 2");
    });
    on_one_node("node22", "expressions", |bench| {
        if !bench.has_packages() {
            return;
        }
        let runners = [("jest", "1 failed, 1 passed"), ("mocha", "1 passing"), ("vitest run --globals", "1 passed")];
        bench.project.write("package.json", "{}");
        for (runner, summary) in runners {
            let report = bench.debug(&format!("{runner} runner.spec.js"), json!({}));
            bench.assert_stop(&report, "exception", "runner.spec.js", "@assert");
            assert_traces_a_checkout(bench, "shop.checkout(got, 50, 1)");
            assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 1}));
            assert_contains(bench.output("stdout") + &bench.output("stderr"), summary);
        }
    });
}

#[test]
fn it_works_in_a_worker_in_a_paused_loop_and_through_a_source_map() {
    on_one_node("node22", "expressions", |bench| {
        bench.debug_to("node worker.js", "worker.js", "@double");
        assert_traces_a_checkout(bench, "shop.checkout(201 + n, 50, 1)");
        assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 0, "output": "8\n"}));

        bench.client.call("close_debug_session", json!({}));
        bench
            .client
            .call("debug_command", json!({"command": "node busy.js", "cwd": bench.project.root(), "waitMs": 0}));
        eventually("the loop", || bench.output("stdout").contains("turning").then_some(()));
        bench.go("pause_execution");
        assert_traces_a_checkout(bench, "globalThis.checkout(205, 50, 1)");
        assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 0}));

        if bench.has_packages() {
            bench.debug_to("tsx typed.ts", "typed.ts", "@paid");
            let trace = follow(bench, "afterTax(paid, 0.5)", json!({}));
            assert_has(
                &trace,
                json!({"returned": "40", "steps": [{"line": 2, "changed": {"tax": "40"}}, {"line": 3}]}),
            );
            assert_eq!(calls(bench, "afterTax(paid, 0.5)"), ["0 net(80, 0.5) 40"]);
        }
    });
}
