//! Time spent paused does not count against a test's timeout.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use super::{Bench, on_each_node, on_one_node};
use crate::support::{assert_contains, assert_has};

const TIMEOUT: Duration = Duration::from_secs(3);
const BODY: &str = "async () => {
  await new Promise((resolve) => setTimeout(resolve, 1));
  const paused = true; // @paused
  await new Promise((resolve) => setTimeout(resolve, 20));
}";
const ENDLESS: &str = "() => new Promise((resolve) => setTimeout(resolve, 2000))";

/// `template` declares a test from `NAME`, `BODY` and `LIMIT`. One test is paused for longer than its limit, and a
/// second outlasts its own. Gives the runner's output.
#[track_caller]
fn run_with_long_pause(bench: &Bench, command: &str, file: &str, head: &str, template: &str) -> String {
    let declare = |name: &str, body: &str, limit: u128| {
        template.replace("NAME", name).replace("LIMIT", &limit.to_string()).replace("BODY", body)
    };
    let tests = [declare("'held'", BODY, TIMEOUT.as_millis()), declare("'slow'", ENDLESS, 50)];
    bench.project.write(file, format!("{head}\n{}\n", tests.join("\n")));
    let arguments =
        json!({"breakpoints": [bench.at(file, "@paused")], "breakOnExceptions": "none", "env": ["NO_COLOR=1"]});
    let report = bench.debug(command, arguments);
    bench.assert_stop(&report, "breakpoint", file, "@paused");
    assert_has(&report, json!({"warning": null}));
    sleep(TIMEOUT + Duration::from_millis(100));
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 1}));
    bench.output("stdout") + &bench.output("stderr")
}

#[test]
fn node_test_does_not_count_a_pause() {
    on_each_node("runners", |bench| {
        let (head, template) = ("const test = require('node:test');", "test(NAME, { timeout: LIMIT }, BODY);");
        let output = run_with_long_pause(bench, "node --test --test-reporter=tap a.js", "a.js", head, template);
        assert_contains(output.as_str(), "# pass 1\n");
        assert_contains(output, "timed out after 50ms");
    });
}

#[test]
fn the_time_that_a_logpoint_takes_is_not_counted() {
    on_one_node("node22", "runners", |bench| {
        let limit = TIMEOUT.as_millis();
        bench.project.write("a.js", format!("require('node:test')('held', {{ timeout: {limit} }}, {BODY});\n"));
        let mut logpoint = bench.at("a.js", "@paused");
        logpoint["logMessage"] =
            format!("{{Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, {limit} + 100)}}").into();
        let report = bench.debug("node --test a.js", json!({"breakpoints": [logpoint]}));
        assert_has(&report, json!({"exitCode": 0, "breakpoints": [{"hits": 1}]}));
        assert_contains(report["output"].clone(), "timed-out");
    });
}

#[test]
fn the_steady_clocks_of_a_test_leave_out_a_pause_and_never_go_back() {
    on_each_node("runners", |bench| {
        let source = "require('node:test')('times itself', () => {
            const [date, pair] = [Date.now(), process.hrtime()];
            const read = () => [performance.now(), Number(process.hrtime.bigint()) / 1e6];
            const first = read();
            const paused = true; // @paused
            const passed = [...read().map((now, at) => now - first[at]), process.hrtime(pair)[0] * 1000];
            console.log('held', passed.map((ms) => ms >= 0 && ms < Date.now() - date - 1000).join());
            let [last, wentBack] = [read(), false];
            while (last[0] < first[0] + passed[0] + 5) {
                wentBack ||= read().some((now, at) => now < last[at]); // @polls
                last = read();
            }
            console.log('wentBack', wentBack);
        });
        require('node:test')('sleeps between hot loops', async () => {
            const began = performance.now();
            for (let round = 0; round < 5; round++) {
                await new Promise((resolve) => setTimeout(resolve, 20));
                for (let pass = 0; pass < 100; pass++) {
                    Math.abs(pass); // @hot
                }
            }
            console.log('slept', performance.now() - began > 80);
        });";
        bench.project.write("a.js", source);
        let [mut polls, mut hot] = ["@polls", "@hot"].map(|marker| bench.at("a.js", marker));
        (polls["condition"], hot["condition"]) = ("false".into(), "false".into());
        bench.debug("node a.js", json!({"breakpoints": [bench.at("a.js", "@paused"), polls, hot]}));
        sleep(Duration::from_millis(1500));
        let output = bench.go("continue_execution")["output"].clone();
        assert_contains(output.clone(), "held true,true,true\nwentBack false\n");
        assert_contains(output, "slept true\n");
    });
}

#[test]
fn jest_does_not_count_a_pause() {
    on_one_node("node22", "runners", |bench| {
        if bench.has_packages() {
            let output = run_with_long_pause(bench, "jest", "jest.check.js", "", "test(NAME, BODY, LIMIT);");
            assert_contains(output, "1 failed, 1 passed");
        }
    });
}

#[test]
fn vitest_does_not_count_a_pause() {
    on_one_node("node22", "runners", |bench| {
        if bench.has_packages() {
            let (head, template) = ("import { test } from 'vitest';", "test(NAME, BODY, LIMIT);");
            for command in ["vitest run", "vitest run --pool=threads"] {
                let output = run_with_long_pause(bench, command, "vitest.check.ts", head, template);
                assert_contains(output, "1 failed | 1 passed");
            }
        }
    });
}

#[test]
fn mocha_does_not_count_a_pause() {
    on_one_node("node22", "runners", |bench| {
        if bench.has_packages() {
            let output = run_with_long_pause(bench, "mocha a.js", "a.js", "", "it(NAME, BODY).timeout(LIMIT);");
            assert_contains(output.as_str(), "1 passing");
            assert_contains(output, "Timeout of 50ms exceeded");
        }
    });
}

#[test]
fn a_timeout_that_cannot_be_held_is_warned_of() {
    on_one_node("node22", "runners", |bench| {
        let report = bench.debug_to("node --test --test-timeout=600000 node.check.js", "cart.js", "@total");
        assert_contains(report["warning"].clone(), "--test-timeout");
        bench.project.write("child.js", "console.log(1); // @child\n");
        let parent = "require('node:test')('starts', (_, done) => require('node:child_process').fork('child.js').on('exit', done));";
        bench.project.write("parent.js", parent);
        let report = bench.debug_to("node parent.js", "child.js", "@child");
        assert_contains(report["warning"].clone(), "the test runner is in another process");
    });
}
