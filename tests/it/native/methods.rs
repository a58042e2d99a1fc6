//! Calls of a Rust program's own methods.

use serde_json::json;

use super::{Bench, assert_stop, place};
use crate::support::{Project, assert_contains, assert_has};

#[test]
fn methods_that_the_binary_holds_are_called() {
    let project = Project::copy_of("rust/meter");
    for bench in ["lldb-dap", "gdb"].into_iter().filter_map(Bench::under) {
        let calls = place(&project, "src/lib.rs", "@calls");
        let launch = json!({"cwd": project.root(), "breakpoints": [calls], "breakOnExceptions": "none"});
        assert_stop(&bench.debug("cargo test --lib calls", launch), "breakpoint", calls);
        bench.assert_values(&[
            ("meter.total()", "3"),
            ("meter.scaled(1.5, Unit::Feet)", "13.5"),
            ("meter.label(\"my \")", "\"my gas\""),
            ("meter.name()", "\"gas\""),
            ("meter.at(1)", "Some(2)"),
            ("meter.at(7)", "None"),
            ("meter.shares(&others)", "true"),
            ("point.flipped()", "Point(-2, 1)"),
            ("meter.add(9223372036854775807)", "()"),
            ("meter.readings.len()", "3"),
        ]);
        for (expression, reason) in [
            ("meter.into_name()", "would move the Meter"),
            ("meter.unused()", "holds no method `Meter::unused`"),
            ("meter.at(\"x\")", "Cannot pass &str"),
            ("meter.total()", "did not return"),
        ] {
            assert_contains(bench.client.fail("evaluate_expression", json!({"expression": expression})), reason);
        }
        assert_eq!(bench.client.eval("meter.readings[2] = 0"), "0");
        assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
    }
}
