//! Exceptions that the module loader, a promise or a test runner would hide.

use serde_json::json;

use super::{Bench, on_each_node};
use crate::support::{assert_contains, assert_has};

#[test]
fn what_kills_an_es_module_stops_once_where_it_was_thrown() {
    on_each_node("plain", |bench| {
        for (case, marker, kind, name, value) in [
            ("load", "@throw", "SyntaxError", "size", "3"),
            ("library", "@read", "Error", "path", "'/no/such/file'"),
            ("timer", "@throw", "SyntaxError", "size", "3"),
            ("awaited", "@reject", "TypeError", "attempt", "42"),
            ("unhandled", "@reject", "TypeError", "attempt", "42"),
        ] {
            println!("{case}");
            let report = bench.debug(&format!("node failing.mjs {case}"), json!({}));
            bench.assert_stop(&report, "exception", "failing.mjs", marker);
            assert_has(&report, json!({"exception": {"type": kind}, "locals": {name: value}}));
            assert_eq!(bench.client.eval(name), value);
            assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 1}));
            assert!(!bench.output("stderr").contains("debugger"), "{}", bench.output("stderr"));
        }
    });
}

#[test]
fn handled_exceptions_stop_only_when_all_are_asked_for() {
    on_each_node("plain", |bench| {
        let report = bench.debug("node failing.mjs handled", json!({}));
        assert_has(&report, json!({"exitCode": 0, "output": "caught\nhandled\nlate\nexecutor\n"}));
        let report = bench.debug("node failing.mjs handled", json!({"breakOnExceptions": "all"}));
        bench.assert_stop(&report, "exception", "failing.mjs", "@throw");
        bench.assert_stop(&bench.go("continue_execution"), "exception", "failing.mjs", "@reject");
        assert_has(&bench.debug("node failing.mjs load", json!({"breakOnExceptions": "none"})), json!({"exitCode": 1}));
    });
}

#[test]
fn a_rejection_with_a_plain_value_stops_unless_it_is_handled_later() {
    on_each_node("plain", |bench| {
        let source = "const first = Promise.reject(1);\nfirst.catch(() => {});\nPromise.reject('no'); // @here\n";
        bench.project.write("reject.js", source);
        let report = bench.debug("node reject.js", json!({}));
        bench.assert_stop(&report, "exception", "reject.js", "@here");
        assert_has(&report["exception"], json!({"message": "no"}));
    });
}

#[test]
fn a_stack_overflow_is_shown_from_the_errors_own_stack() {
    on_each_node("plain", |bench| {
        bench.project.write("endless.js", "\nconst down = (n) => down(n + 1) + 1; // @here\ndown(0);\n");
        let report = bench.debug("node endless.js", json!({}));
        bench.assert_stop(&report, "exception", "endless.js", "@here");
        assert_has(&report["exception"], json!({"type": "RangeError"}));
    });
}

fn assert_each_failure_stops_once(bench: &Bench, command: &str, file: &str) {
    let report = bench.debug(command, json!({}));
    bench.assert_stop(&report, "exception", file, "@assert");
    assert_has(&report["locals"], json!({"got": "25"}));
    assert_contains(report["exception"]["message"].clone(), "25");
    let report = bench.go("continue_execution");
    bench.assert_stop(&report, "exception", "cart.js", "@range");
    assert_has(&report["locals"], json!({"discount": "9"}));
    assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 1}));
}

#[test]
fn node_test_failures_stop_once() {
    on_each_node("runners", |bench| assert_each_failure_stops_once(bench, "npm test", "node.check.js"));
}

#[test]
fn jest_failures_stop_once_and_rules_work_in_its_sandbox() {
    on_each_node("runners", |bench| {
        if bench.has_packages() {
            assert_each_failure_stops_once(bench, "npx jest", "jest.check.js");
            let mut breakpoint = bench.at("cart.js", "@total");
            breakpoint["condition"] = "sum === 30".into();
            let report = bench.debug("jest", json!({"breakpoints": [breakpoint]}));
            bench.assert_stop(&report, "breakpoint", "cart.js", "@total");
            assert_has(&report["locals"], json!({"prices": "[10, 20]"}));
        }
    });
}

#[test]
fn vitest_failures_stop_once_in_forks_and_threads() {
    on_each_node("runners", |bench| {
        // Vitest 5 needs Node 22.
        if bench.node == "node22" && bench.has_packages() {
            assert_each_failure_stops_once(bench, "npx vitest run", "vitest.check.ts");
            let report = bench.debug_to("vitest run --pool=threads", "vitest.check.ts", "@assert");
            assert_has(&report["locals"], json!({"got": "25"}));
            let report = bench.debug_to("vitest run", "vitest.check.ts", "@assert");
            assert_has(&report, json!({"warning": null}));
        }
    });
}
