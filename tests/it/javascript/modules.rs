//! Compiled modules: their source's names in expressions, the places of an error's causes, and webpack's `eval`.

use serde_json::{Value, json};

use super::attach::{Running, attach};
use super::{Bench, on_each_node, on_one_node};
use crate::support::{assert_contains, assert_has, command, run, tool};

fn node(bench: &Bench, words: &[&str]) {
    run(command(tool("node22/bin/node")).args(words).current_dir(bench.project.root()));
}

fn compile(bench: &Bench) {
    node(bench, &["node_modules/typescript/bin/tsc", "--outDir", "out", "--noCheck"]);
}

/// Gives the report that follows the stop for the `AggregateError`.
fn assert_names_and_causes(bench: &Bench, command: &str) -> Value {
    println!("{command}");
    let mut conditional = bench.at("order.ts", "@order");
    conditional["condition"] = "tax === 2 && label() === 'cart'".into();
    let breakpoints = [conditional, bench.at("cart.ts", "@total"), bench.at("order.ts", "@hidden")];
    bench.assert_stop(&bench.debug(command, json!({"breakpoints": breakpoints})), "breakpoint", "order.ts", "@order");
    assert_eq!(bench.client.eval("[total(prices), { tax }, cart.count]"), "[7, {tax: 2}, 1]");
    assert_contains(bench.client.fail("evaluate_expression", json!({"expression": "await load(5)"})), "no 5");
    bench.assert_stop(&bench.go("continue_execution"), "breakpoint", "cart.ts", "@total");
    assert_eq!(bench.client.eval("[TAX, count, typeof load]"), "[2, 2, 'function']");
    bench.assert_stop(&bench.go("continue_execution"), "breakpoint", "order.ts", "@hidden");
    assert_eq!(bench.client.eval("total + tax"), "9");
    let report = bench.go("continue_execution");
    bench.assert_stop(&report, "exception", "order.ts", "@group");
    let members = &report["exception"]["members"];
    let cause = json!({"type": "RangeError", "message": "no 1", "location": bench.at("cart.ts", "@inner")});
    assert_has(&members[0], json!({"message": "first", "location": bench.at("order.ts", "@member"), "cause": cause}));
    assert_has(&members[1], json!({"type": "string", "message": "second"}));
    bench.go("continue_execution")
}

fn assert_in_runner(bench: &Bench, command: &str) {
    let report = assert_names_and_causes(bench, command);
    bench.assert_stop(&report, "exception", "order.test.ts", "@resolves");
    assert_has(&report["locals"], json!({"wanted": "2"}));
    assert_eq!(bench.client.eval("typeof order"), "'function'");
}

#[test]
fn source_names_and_causes_under_tsc() {
    on_each_node("modules", |bench| {
        if bench.has_frameworks() {
            compile(bench);
            assert_has(&assert_names_and_causes(bench, "node out/main.js"), json!({"exitCode": 1}));
            let mut probe = bench.at("order.ts", "@order");
            probe["expressions"] = json!(["tax"]);
            let reply = bench.run("trace_values", "node out/main.js", json!({"probes": [probe]}));
            assert_has(&reply["probes"], json!([{"rows": [[1, "2"]]}]));
        }
    });
}

#[test]
fn source_names_and_causes_under_ts_jest_and_babel() {
    on_one_node("node22", "modules", |bench| {
        if bench.has_frameworks() {
            assert_in_runner(bench, "jest -c ts-jest.json");
            assert_in_runner(bench, "jest -c babel-jest.json");
        }
    });
}

#[test]
fn source_names_and_causes_under_vitest_and_tsx() {
    on_one_node("node22", "modules", |bench| {
        if bench.has_packages() {
            assert_in_runner(bench, "vitest run");
            assert_has(&assert_names_and_causes(bench, "tsx main.ts"), json!({"exitCode": 1}));
        }
    });
}

#[test]
fn await_gives_a_settled_result_and_says_why_another_cannot_come() {
    on_each_node("plain", |bench| {
        let source = "const ready = Promise.resolve({ n: 1 });
            async function late() { await null; throw new Error('late'); }
            console.log(typeof ready, typeof late); // @here";
        bench.project.write("waits.js", source);
        bench.debug_to("node waits.js", "waits.js", "@here");
        assert_eq!(bench.client.eval("(await ready).n + await (async () => 2)() + await 3"), "6");
        let refusal = bench.client.fail("evaluate_expression", json!({"expression": "await late()"}));
        assert_contains(refusal, "cannot settle while the program is paused");
        assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
    });
}

#[test]
fn a_cause_that_leads_back_to_its_error_ends_there() {
    on_one_node("node22", "plain", |bench| {
        let source = "const inner = new Error('inner'); // @inner
            inner.cause = new Error('outer', { cause: inner });
            throw inner.cause;";
        bench.project.write("ring.js", source);
        let cause = json!({"message": "inner", "location": bench.at("ring.js", "@inner"), "cause": null});
        assert_has(&bench.debug("node ring.js", json!({}))["exception"], json!({"message": "outer", "cause": cause}));
    });
}

#[test]
fn modules_that_webpack_evaluates_are_debugged_as_their_sources() {
    on_one_node("node22", "webpack", |bench| {
        if !bench.has_frameworks() {
            return;
        }
        node(bench, &["build.cjs"]);
        bench.debug_to("node dist/eval-source-map.js", "main.js", "@main");
        assert_eq!(bench.client.eval("first([{ price: 1 }])"), "2");
        let report = bench.go("continue_execution");
        bench.assert_stop(&report, "exception", "lib.js", "@first");
        assert_eq!(report["locals"], json!({"items": "[]", "head": "undefined", "RATE": "2"}));
        assert_contains(bench.debug("node dist/eval.js", json!({}))["warning"].clone(), "have no source maps");
    });
}

#[test]
fn path_mappings_find_the_files_and_source_maps_of_an_attached_program() {
    on_one_node("node22", "modules", |bench| {
        if !bench.has_frameworks() {
            return;
        }
        compile(bench);
        // The program's folder is gone once it has loaded, as a container's is out of sight.
        let remote = bench.project.path("remote");
        let main = "const { order } = require('./out/order.js');
            require('node:fs').rmSync(__dirname, { recursive: true });
            console.log(0);
            setInterval(() => {
                order(); // @tick
            }, 20);";
        bench.project.write("tick.js", main);
        for file in ["tick.js", "out/order.js", "out/cart.js"] {
            bench.project.write(&format!("remote/{file}"), std::fs::read_to_string(bench.project.path(file)).unwrap());
        }
        let mut program =
            Running::start(bench.node, bench.project.root(), &["--inspect=127.0.0.1:0", "remote/tick.js"]);
        let (port, _) = (program.inspector_port(), program.own_port());
        attach(
            &bench.client,
            json!({"port": port, "pathMappings": [{"local": bench.project.root(), "remote": remote}]}),
        );
        for (file, marker) in [("tick.js", "@tick"), ("order.ts", "@hidden")] {
            assert_has(&bench.client.call("set_breakpoint", bench.at(file, marker)), json!({"verified": true}));
            bench.assert_stop(&bench.go("continue_execution"), "breakpoint", file, marker);
        }
        assert_eq!(bench.client.eval("total + tax"), "9");
    });
}
