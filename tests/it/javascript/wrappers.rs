//! Node among other programs, in one command.

use serde_json::json;

use super::{Bench, on_one_node};
use crate::support::{assert_contains, assert_has, require, tool};

#[test]
fn an_npm_script_stops_in_node_and_then_in_python() {
    on_one_node("node22", "plain", |bench| {
        if !require("python") {
            return;
        }
        bench.project.write("package.json", r#"{"scripts": {"both": "node a.js && python b.py"}}"#);
        bench.project.write("a.js", "const a = 1;\nconsole.log(a); // @node\n");
        bench.project.write("b.py", "b = 2\nprint(b)  # @python\n");
        let breakpoints = [bench.at("a.js", "@node"), bench.at("b.py", "@python")];
        let report = bench.debug("npm run --silent both", json!({"breakpoints": breakpoints}));
        bench.assert_stop(&report, "breakpoint", "a.js", "@node");
        assert_eq!(bench.client.eval("typeof a"), "'number'");
        bench.assert_stop(&bench.go("continue_execution"), "breakpoint", "b.py", "@python");
        assert_eq!(bench.client.eval("b if b else None"), "2");
        assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
        assert_eq!(bench.output("stdout"), "1\n2\n");
    });
}

/// Runs a script with a worker under `runtime`, from a shell script. Gives the reply.
fn assert_unharmed(bench: &Bench, runtime: &str) -> serde_json::Value {
    let source = "const { Worker, isMainThread } = require('worker_threads');
        if (isMainThread) new Worker(__filename).on('message', console.log).on('exit', () => (process.exitCode = 3));
        else require('worker_threads').parentPort.postMessage('ran');";
    bench.project.write("other.cjs", source);
    bench.project.script("run.sh", &format!("#!/bin/sh\n{runtime} other.cjs\n"));
    let report = bench.debug("./run.sh", json!({}));
    assert_has(&report, json!({"state": "stopped", "exitCode": 3}));
    assert_eq!((bench.output("stdout").as_str(), bench.output("stderr").as_str()), ("ran\n", ""), "{runtime}");
    report
}

#[test]
#[ignore = "needs more runtimes"]
fn soak_runtimes_that_cannot_be_debugged_run_as_usual() {
    on_one_node("node22", "plain", |bench| {
        for old in ["node12", "node18"].into_iter().filter(|name| require(name)) {
            let report = assert_unharmed(bench, &format!("'{}'", tool(&format!("{old}/bin/node"))));
            assert_contains(report["warning"].clone(), "too old to debug");
        }
        for (name, command) in [("bun", "bun"), ("deno", "deno run -A")] {
            if require(name) {
                assert_unharmed(bench, command);
            }
        }
    });
}
