//! Jasmine, Jest's copy of it, and tape, and suites that throw. A test of Jasmine or tape goes on after a failed assertion.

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

fn assert_explains_the_suite(bench: &Bench, command: &str) {
    let reply = bench.run("explain_failure", command, json!({}));
    let failure = json!({"test": null, "location": bench.at("suite.js", "@assert")});
    assert_has(&reply, json!({"complete": true, "outcome": "failed-outside-tests", "failure": failure}));
    let calls = json!([{"args": {"price": "300"}, "returned": "0"}]);
    assert_has(&reply["suspects"][0], json!({"file": bench.project.path("shop.js"), "calls": calls}));
}

#[test]
fn a_describe_that_throws_is_explained_under_jest_on_jasmine() {
    on_one_node("node22", "runners", |bench| {
        if bench.has_frameworks() {
            bench.project.write("package.json", r#"{"jest": {"testRunner": "jest-jasmine2"}}"#);
            assert_explains_the_suite(bench, "jest --testRegex suite.js");
        }
    });
}

#[test]
fn a_describe_that_throws_is_explained_under_vitest() {
    on_one_node("node22", "runners", |bench| {
        if bench.has_packages() {
            let config = r#"export default { cacheDir: ".cache", test: { globals: true, include: ["suite.js"] } };"#;
            bench.project.write("vitest.config.mjs", config);
            assert_explains_the_suite(bench, "vitest run");
        }
    });
}

#[test]
fn a_describe_that_throws_is_told_under_node_whatever_its_exit_code() {
    on_one_node("node20", "runners", |bench| assert_explains_the_suite(bench, "node --test suite.js"));
    on_one_node("node22", "runners", |bench| {
        bench.project.write("lenient.js", "process.on('exit', () => (process.exitCode = 0));\nrequire('./suite.js');");
        let reply = bench.run("explain_failure", "node lenient.js", json!({}));
        assert_has(&reply, json!({"outcome": "passed", "exitCode": 0}));
        assert_contains(reply["note"].clone(), "something outside the tests threw");
        bench.assert_stop(&bench.debug("node lenient.js", json!({})), "exception", "suite.js", "@assert");
    });
}
