//! Jasmine, Jest's copy of it, and tape. A test of the first and the last goes on after a failed assertion.

use serde_json::json;

use super::{Bench, on_one_node};
use crate::support::{assert_contains, assert_has};

/// The test `name` fails twice, and so does a later one, at `second`.
fn assert_stops_and_explains(bench: &Bench, command: &str, file: &str, name: &str, second: &str, passed: u32) {
    let report = bench.debug(command, json!({}));
    bench.assert_stop(&report, "exception", file, "@assert");
    assert_has(&report, json!({"test": name, "locals": {"got": "0"}}));
    assert_contains(report["exception"]["message"].clone(), "75");
    bench.assert_stop(&bench.go("continue_execution"), "exception", file, second);
    assert_eq!(bench.go("continue_execution")["state"], "stopped");

    let reply = bench.run("explain_failure", command, json!({}));
    let failure = json!({"test": name, "location": bench.at(file, "@assert"), "locals": {"got": "0"}});
    let tests = json!({"failed": 2, "passed": passed, "skipped": 1});
    assert_has(&reply, json!({"complete": true, "tests": tests, "failure": failure}));
    let suspect = &reply["suspects"][0];
    assert_has(suspect, bench.at("shop.js", "@bug"));
    assert_has(&suspect["calls"], json!([{"call": 1, "args": {"price": "300"}, "returned": "0"}]));
    let trace = bench.run("trace_function", command, json!({"function": suspect["function"], "call": 1, "test": name}));
    assert_has(&trace, json!({"args": {"price": "300"}, "returned": "0"}));
}

#[test]
fn jasmine_stops_and_is_explained() {
    on_one_node("node22", "runners", |bench| {
        if bench.has_frameworks() {
            let command = "npx jasmine --random=false jasmine.test.js";
            assert_stops_and_explains(bench, command, "jasmine.test.js", "shop big", "@timeout", 1);
        }
    });
}

#[test]
fn jest_on_jasmine_stops_and_is_explained() {
    on_one_node("node22", "runners", |bench| {
        if bench.has_frameworks() {
            bench.project.write("package.json", r#"{"jest": {"testRunner": "jest-jasmine2"}}"#);
            assert_stops_and_explains(bench, "jest", "jasmine.test.js", "jasmine.test.js › shop big", "@timeout", 1);
        }
    });
}

#[test]
fn tape_stops_and_is_explained() {
    on_one_node("node22", "runners", |bench| {
        if bench.has_frameworks() {
            assert_stops_and_explains(bench, "node tape.js", "tape.js", "shop > big", "@plan", 2);
        }
    });
}
