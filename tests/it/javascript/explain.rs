//! `explain_failure` and `trace_calls` under each test runner.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{on_each_node, on_one_node};
use crate::explain::{Shop, table};
use crate::support::{Client, Project, assert_contains, assert_has, require, tool};

fn commands(project: &Project, tests: &str, program: &str) -> [String; 2] {
    symlink(tool("npm/node_modules"), project.path("node_modules")).unwrap();
    [tests.into(), program.into()]
}

const NODE: Shop = Shop {
    toolchains: &["node22", "npm"],
    folder: "javascript",
    prepare: |project| commands(project, "node --test", "node main.js"),
    files: ["shop.js", "shop.test.js"],
    test: "shop.test.js > shop > big discount",
    has_lines: true,
};

const VITEST: Shop = Shop {
    folder: "typescript",
    prepare: |project| commands(project, "vitest run", "tsx main.ts"),
    files: ["shop.ts", "shop.test.ts"],
    test: "shop.test.ts > shop > big discount",
    ..NODE
};

table!(NODE);

mod vitest {
    use super::*;

    table!(VITEST => explains_a_failing_test, explains_a_plain_program, traces_the_calls_of_a_program);
}

mod vitest_threads {
    use super::*;

    const SHOP: Shop = Shop { prepare: |project| commands(project, "vitest run --pool threads", ""), ..VITEST };
    table!(SHOP => explains_a_failing_test);
}

mod jest {
    use super::*;

    const SHOP: Shop =
        Shop {
            prepare: |project| commands(project, "jest", ""), test: "shop.test.js › shop › big discount", ..NODE
        };
    table!(SHOP => explains_a_failing_test, keeps_to_one_test);
}

mod mocha {
    use super::*;

    const SHOP: Shop =
        Shop { prepare: |project| commands(project, "mocha shop.test.js", ""), test: "shop big discount", ..NODE };
    table!(SHOP => explains_a_failing_test, keeps_to_one_test);
}

fn calls_of(reply: &Value) -> &Vec<Value> {
    reply["calls"].as_array().unwrap_or_else(|| panic!("{reply}"))
}

#[test]
fn each_name_and_number_select_that_call() {
    on_one_node("node22", "recorded", |bench| {
        let reply = bench.run("trace_calls", "node names.js", json!({}));
        let second: Vec<_> = calls_of(&reply).iter().filter(|call| call["call"] == 2).collect();
        let names: Vec<_> = second.iter().map(|call| call["function"].as_str().unwrap()).collect();
        let expected = "exports.exported Old.method inner tools.total tools.a-b Cart.field Cart.catch total@14 \
                        <anonymous>@15 looping Cart.size Cart.total Cart.#hidden";
        assert_eq!(names.join(" "), expected);
        for call in second {
            let trace = bench.run("trace_function", "node names.js", json!({"function": call["function"], "call": 2}));
            assert_eq!(trace["returned"], call["returned"], "{trace}");
        }
        assert_has(&bench.trace("node names.js", "names.js:looping"), json!({"returned": "1301"}));
    });
}

#[test]
fn calls_have_their_arguments_at_entry_and_their_real_results() {
    on_each_node("recorded", |bench| {
        let reply = bench.run("trace_calls", "node results.mjs", json!({}));
        assert_has(&reply, json!({"complete": true, "total": 21, "omitted": 0}));
        let expected = json!({
            "mutate": {"args": {"list": "[1]", "key": "'k'", "rest": "[2]"}},
            "find": {"returned": "20"},
            "overridden": {"returned": "2"},
            "broken": {"raised": {"type": "TypeError"}},
            "squares": {"yielded": ["1", "4"], "returned": "'end'"},
            "handsOn": {"returned": "'a'"},
            "rejects": {"depth": 1, "raised": {"type": "RangeError", "message": "late"}},
            "thenable": {"depth": 0, "returned": "'adopted'"},
            "promised": {"returned": "Promise {<fulfilled> 'kept'}"},
            "sums": {"returned": "7"},
        });
        for (name, expected) in expected.as_object().unwrap() {
            assert_has(calls_of(&reply).iter().find(|call| call["function"] == *name).unwrap(), expected.clone());
        }
        let leaves = calls_of(&reply).iter().filter(|call| call["function"] == "leaf");
        assert_eq!(json!(leaves.map(|call| &call["depth"]).collect::<Vec<_>>()), json!([1, 1, 2, 1, 1]), "{reply}");
    });
}

#[test]
fn a_recorded_program_prints_the_same() {
    on_each_node("recorded", |bench| {
        assert_has(&bench.debug("node unchanged.js", json!({})), json!({"exitCode": 0}));
        let plain = bench.output("stdout");
        assert_contains(plain.as_str(), "RangeError\n4\n");
        for tool in ["trace_calls", "explain_failure"] {
            assert_has(&bench.run(tool, "node unchanged.js", json!({})), json!({"exitCode": 0, "output": plain}));
        }
    });
}

#[test]
fn what_a_child_or_a_worker_runs_belongs_to_its_test() {
    for (node, test, argument) in [("node22", "six", "6"), ("node20", "seven", "7")] {
        on_one_node(node, "recorded", |bench| {
            let reply = bench.run("explain_failure", "node --test", json!({"test": test}));
            assert_has(&reply, json!({"complete": true, "tests": {"failed": 2, "passed": 1, "skipped": 1}}));
            let triple = reply["suspects"].as_array().unwrap().iter().find(|it| it["function"] == "triple").unwrap();
            assert_has(triple, bench.at("family.js", "@bug"));
            assert_contains(triple["evidence"].clone(), "2 of 2 failing tests and 0 of 1 passing");
            assert_has(triple, json!({"callCount": 1, "calls": [{"args": {"n": argument}}]}));
        });
    }
}

#[test]
fn calls_past_the_limit_are_counted_and_can_be_a_root() {
    on_one_node("node22", "recorded", |bench| {
        let reply = bench.run("trace_calls", "node family.js many", json!({}));
        assert_has(&reply, json!({"total": 150_004}));
        let reply = bench.run("trace_calls", "node family.js many", json!({"function": "many", "call": 2}));
        let calls =
            json!([{"args": {"count": "2"}, "returned": "3"}, {"returned": "0"}, {"depth": 1, "returned": "3"}]);
        assert_has(&reply, json!({"complete": true, "total": 3, "calls": calls}));
    });
}

#[test]
fn a_programs_own_coverage_is_warned_about() {
    on_one_node("node22", "recorded", |bench| {
        let env = ["NODE_V8_COVERAGE=coverage"];
        let reply = bench.run("trace_calls", "node family.js 1", json!({"env": env}));
        assert_contains(reply["warning"].clone(), "measures its own coverage");
    });
}

#[test]
fn a_suites_failed_hook_is_explained_as_a_test() {
    on_one_node("node20", "recorded", |bench| {
        if !bench.has_packages() {
            return;
        }
        let reply = bench.run("explain_failure", "mocha hooked.check.js", json!({}));
        let failure = json!({"test": "hooked \"before all\" hook for \"never runs\""});
        assert_has(&reply, json!({"tests": {"failed": 1, "passed": 1}, "failure": failure}));
        assert_has(&reply["suspects"][0], bench.at("hooked.check.js", "@raise"));
        assert_has(&reply["suspects"][0], json!({"calls": [{"args": {"size": "-1"}}]}));
    });
}

#[test]
fn a_function_that_fails_in_its_parameters_is_the_suspect() {
    if !require("node22") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    project.write("name.js", "exports.name = function name(text, { strict }) {\n  return strict ? text : '';\n};\n");
    let tests = "const { test } = require('node:test');\nconst { name } = require('./name.js');\n\
        test('with options', () => name('a', {}));\ntest('without', () => name('a'));\n";
    project.write("name.test.js", tests);
    let reply = client.call("explain_failure", json!({"command": "node --test", "cwd": project.root()}));
    assert_has(&reply["suspects"], json!([{"function": "exports.name", "line": 1}]));
    assert_contains(reply["suspects"][0]["evidence"].clone(), "1 of 1 passing");
}

#[test]
fn the_second_run_leaves_out_other_files_unless_the_failure_needs_them() {
    if !require("node22") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    let head = "const { test } = require('node:test');\nconst fs = require('node:fs');\n";
    project.write("half.js", "exports.half = function half(n) {\n  return n / 3;\n};\n");
    let first = "test('first', () => { fs.appendFileSync('runs', 'x'); fs.writeFileSync('left', ''); });";
    project.write("a.test.js", format!("{head}{first}"));
    for (input, runs) in [("6", "x"), ("fs.existsSync('left') ? (fs.rmSync('left'), 6) : 9", "xx")] {
        project.write("runs", "");
        let halves = format!("test('halves', (t) => t.assert.equal(require('./half').half({input}), 3));");
        project.write("b.test.js", format!("{head}{halves}"));
        let asked = json!({"command": "node --test --test-concurrency=1", "cwd": project.root()});
        let reply = client.call("explain_failure", asked);
        assert_has(
            &reply["suspects"][0],
            json!({"function": "exports.half", "calls": [{"args": {"n": "6"}, "returned": "2"}]}),
        );
        assert_eq!(reply.to_string().contains("passed when its file ran alone"), runs == "xx", "{reply}");
        assert_eq!(std::fs::read_to_string(project.path("runs")).unwrap(), runs);
    }
}
