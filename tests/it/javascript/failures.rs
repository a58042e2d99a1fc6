//! Failures that are not thrown in the user's code: a test's promise, callback or timeout, and a web request's error.

use serde_json::{Value, json};

use super::attach::{Running, attach, stop_in_request};
use super::{Bench, on_each_node, on_one_node};
use crate::support::{assert_contains, assert_has, command, run};

/// The tests of each file in `failures`, by the marker of their stop. Vitest has no `done`.
const FAILURES: [(&str, &str, &str, &str); 5] = [
    ("@resolves", "resolves", "wanted", "2"),
    ("@rejects", "rejects", "value", "7"),
    ("@timeout", "timeout", "step", "2"),
    ("@done", "done", "code", "5"),
    ("@forgets", "forgets done", "calls", "[false]"),
];

fn assert_each_stops_once(bench: &Bench, command: &str, file: &str, messages: &[&str]) {
    let mut report = bench.debug(command, json!({}));
    for ((marker, test, name, value), message) in FAILURES.into_iter().zip(messages) {
        bench.assert_stop(&report, "exception", file, marker);
        assert!(report["test"].as_str().is_some_and(|name| name.ends_with(test)), "{report}");
        assert_contains(report["exception"]["message"].clone(), message);
        assert_has(&report["locals"], json!({name: value}));
        assert_eq!(bench.client.eval(&format!("[{name}, typeof never]")), format!("[{value}, 'function']"));
        report = bench.go("continue_execution");
    }
    assert_has(&report, json!({"state": "stopped"}));
}

#[test]
fn node_test_stops_for_promises_callbacks_and_timeouts() {
    on_each_node("failures", |bench| {
        let messages = ["unwanted rejection", "Missing expected", "timed out", "boom", "timed out"];
        assert_each_stops_once(bench, "node --test node.test.js", "node.test.js", &messages);
    });
}

#[test]
fn mocha_stops_for_promises_callbacks_and_timeouts() {
    on_one_node("node22", "failures", |bench| {
        if bench.has_packages() {
            let messages = ["unwanted rejection", "Missing expected", "Timeout of", "boom", "Timeout of"];
            assert_each_stops_once(bench, "mocha mocha.test.js", "mocha.test.js", &messages);
            let reply = bench.run("explain_failure", "mocha mocha.test.js", json!({"test": "timeout"}));
            let failure = json!({"location": bench.at("mocha.test.js", "@timeout"), "locals": {"step": "2"}});
            assert_has(&reply["failure"], failure);
        }
    });
}

fn assert_explained(bench: &Bench, command: &str, file: &str) {
    let reply = bench.run("explain_failure", command, json!({}));
    assert_has(&reply["failure"], json!({"location": bench.at(file, "@resolves"), "locals": {"wanted": "2"}}));
}

#[test]
fn jest_stops_for_promises_callbacks_and_timeouts_in_a_shell_line() {
    on_one_node("node22", "failures", |bench| {
        if bench.has_packages() {
            bench.project.write("sub/empty", "");
            let command = "cd sub && npx jest 2>&1 | tail -5";
            let messages = ["resolves.toBe", "instead of rejected", "Exceeded timeout", "boom", "Exceeded timeout"];
            assert_each_stops_once(bench, command, "jest.test.js", &messages);
            assert_explained(bench, command, "jest.test.js");
        }
    });
}

#[test]
fn vitest_stops_for_promises_and_timeouts_in_a_shell_line() {
    on_one_node("node22", "failures", |bench| {
        if bench.has_packages() {
            bench.project.write("sub/empty", "");
            let command = "cd sub && npx vitest run --root .. 2>&1 | tail -5";
            assert_each_stops_once(bench, command, "vitest.test.ts", &["1 to be 2", "instead of", "timed out"]);
            assert_explained(bench, command, "vitest.test.ts");
        }
    });
}

#[test]
fn a_test_that_waits_too_often_to_follow_stops_at_its_declaration() {
    on_one_node("node22", "failures", |bench| {
        let source = "require('node:test')('spins', { timeout: 2000 }, async () => { // @test
            for (let i = 0; i < 100000; i++) await null;
            await new Promise((resolve) => setTimeout(resolve, 2500));
        });";
        bench.project.write("spin.js", source);
        bench.assert_stop(&bench.debug("node spin.js", json!({})), "exception", "spin.js", "@test");
    });
}

#[test]
fn a_test_that_runs_on_after_its_timeout_is_not_taken_for_a_later_one() {
    on_one_node("node22", "failures", |bench| {
        let mut endings = vec![("{ timeout: 2000 }", "(resolve) => setTimeout(resolve, 3000)")];
        // From Node 24 on, a test that can never end hangs without a debugger too.
        if run(command("node").arg("--version")).as_str() < "v24" {
            endings.push(("{}", "() => {}"));
        }
        for (options, executor) in endings {
            let source = format!(
                "const test = require('node:test');
                let release;
                test('late', {{ timeout: 50 }}, async () => {{
                    await new Promise((resolve) => (release = resolve, setTimeout(resolve, 1000))); // @late
                    await null;
                }});
                test('stuck', {options}, async () => {{
                    const own = release();
                    await new Promise({executor}); // @stuck
                }});"
            );
            bench.project.write("late.js", &source);
            bench.assert_stop(&bench.debug("node late.js", json!({})), "exception", "late.js", "@late");
            let report = bench.go("continue_execution");
            bench.assert_stop(&report, "exception", "late.js", "@stuck");
            assert_has(&report, json!({"test": "late.js > stuck", "locals": {"own": "undefined"}}));
        }
    });
}

fn assert_requests_stop(bench: &Bench, framework: &str, failing: &[(&str, &str, Value)], passing: &str) {
    println!("{framework}");
    let paths: Vec<&str> = failing.iter().map(|(path, ..)| *path).collect();
    let command = format!("node server.js {framework} {passing} {} {passing}", paths.join(" "));
    let mut report = bench.debug(&command, json!({"breakOnExceptions": "requests"}));
    for (_, marker, locals) in failing {
        bench.assert_stop(&report, "exception", "server.js", marker);
        assert_has(&report["locals"], locals.clone());
        report = bench.go("continue_execution");
    }
    assert_has(&report, json!({"state": "stopped", "exitCode": 0}));
    assert_contains(bench.output("stdout"), "/missing 404\n");
    assert_contains(bench.output("stdout"), "/sync 500\n");
}

#[test]
fn an_error_that_fails_a_request_stops_once() {
    on_each_node("web", |bench| {
        if !bench.has_frameworks() {
            return;
        }
        let sync = ("/sync", "@sync", json!({"order": "{id: 3}"}));
        let awaited = ("/async", "@async", json!({"sku": "'a1'"}));
        let next = ("/next", "@next", json!({"reason": "'down'"}));
        let caught = ("/caught", "@async", json!({"sku": "'b2'"}));
        let all = [sync.clone(), awaited, next, caught, sync];
        assert_requests_stop(bench, "express", &all, "/ok /missing /forgiven");
        if bench.node == "node22" {
            // Express 4 leaves a handler's rejection to Node, which dies of it.
            assert_requests_stop(bench, "express4", &all[2..], "/ok /missing /forgiven");
            assert_requests_stop(bench, "fastify", &all[..2], "/ok /missing");
            assert_requests_stop(bench, "koa", &all[..2], "/ok /missing");
            assert_has(&bench.debug("node server.js express /sync", json!({})), json!({"exitCode": 0}));
        }
    });
}

#[test]
fn an_attached_server_stops_for_a_failed_request() {
    on_one_node("node22", "web", |bench| {
        if bench.has_frameworks() {
            let words = ["--inspect=127.0.0.1:0", "server.js", "express"];
            let mut server = Running::start(bench.node, bench.project.root(), &words);
            let (inspector, port) = (server.inspector_port(), server.own_port());
            attach(&bench.client, json!({"port": inspector, "breakOnExceptions": "requests"}));
            let (report, response) = stop_in_request(bench, port, "/sync");
            bench.assert_stop(&report, "exception", "server.js", "@sync");
            assert_has(&report["locals"], json!({"order": "{id: 3}"}));
            bench.client.call("detach_from_process", json!({}));
            assert_contains(response(), "500 Internal Server Error");
        }
    });
}
