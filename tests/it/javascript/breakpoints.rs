//! Several breakpoints on one line, and where breakpoints bind.

use serde_json::{Value, json};

use super::{on_each_node, on_one_node};
use crate::support::{Client, Project, assert_contains, assert_has};

/// Each of three breakpoints on a line is judged alone, and a fourth that comes later resets no count.
pub fn assert_shared_line_is_judged_apart(client: &Client, project: &Project, adapter: &str) {
    let file = project.write("shared.js", "let sum = 0;\nfor (let i = 1; i <= 6; i++) {\n  sum += i;\n}\n");
    let at_line = |field: &str, text: &str| json!({"file": file, "line": 3, field: text});
    let breakpoints = [at_line("condition", "i == 2"), at_line("logMessage", "i={i}"), at_line("hitCondition", "5")];
    let launch =
        json!({"command": "node shared.js", "cwd": project.root(), "adapter": adapter, "breakpoints": breakpoints});
    assert_has(&client.until_stop("debug_command", launch)["locals"], json!({"i": "2"}));
    client.call("set_breakpoint", at_line("condition", "i == 3"));
    for i in ["3", "5"] {
        assert_has(&client.until_stop("continue_execution", json!({}))["locals"], json!({"i": i}));
    }
    let end = client.until_stop("continue_execution", json!({}));
    assert_has(&end["breakpoints"], [1, 6, 1, 1].map(|hits| json!({"hits": hits})).into_iter().collect::<Value>());
}

#[test]
fn breakpoints_on_one_line_are_judged_apart() {
    on_each_node("plain", |bench| assert_shared_line_is_judged_apart(&bench.client, &bench.project, "builtin"));
}

#[test]
fn a_breakpoint_added_while_the_program_runs_costs_its_neighbour_no_pass() {
    on_each_node("plain", |bench| {
        let source = "let passes = 0;\nconst go = () => {\n  passes++;\n};\nwhile (!globalThis.done) go();\n";
        let file = bench.project.write("hot.js", source);
        // It becomes true, and so stops the program, only if it has missed a pass.
        let counting =
            json!({"file": file, "line": 3, "condition": "(globalThis.seen = (globalThis.seen ?? -1) + 1) != passes"});
        let launch =
            json!({"command": "node hot.js", "cwd": bench.project.root(), "breakpoints": [counting], "waitMs": 500});
        bench.client.call("debug_command", launch);
        for condition in ["passes < 0", "passes < -1", "globalThis.ends = (globalThis.ends ?? 0) + 1, ends == 9"] {
            bench.client.call("set_breakpoint", json!({"file": file, "line": 3, "condition": condition}));
        }
        assert_has(&bench.go("wait_for_stop"), json!({"state": "paused"}));
        assert_eq!(bench.client.eval("[seen - passes, ends]"), "[0, 9]");
    });
}

#[test]
fn arguments_are_the_parameters_of_the_function() {
    on_each_node("plain", |bench| {
        let source = "const rate = 2;\nconst f = ({a, b: [c]}, d = rate) => {\n  var e = a;\n  return e;\n};\nf({a: 1, b: ['x'.repeat(9000)]});\n";
        bench.project.write("args.js", source);
        let reply = bench.trace("node args.js", "f");
        assert_eq!(reply["args"].as_object().unwrap().len(), 3, "{reply}");
        assert_has(&reply["args"], json!({"a": "1", "d": "2"}));
        assert_contains(reply["args"]["c"].clone(), "'xxx");
    });
}

#[test]
fn a_probe_stays_in_its_function_and_sees_each_pass_of_its_line() {
    on_each_node("plain", |bench| {
        let source = "function unused(n) {\n  return -n;\n}\n// A comment.\nfunction used(n) {\n  let t = 0;\n  \
                      for (let i = 0; i < n; i++) t += i;\n  for (const x of [5, 6]) t += x;\n  for (let k = 0; k < 3; k++) {\n    t++;\n  }\n}\nused(3);\n";
        // A URL cannot keep the backslash.
        let file = bench.project.write("a\\b.js", source);
        let probe = |line: u32, name: &str| json!({"file": file, "line": line, "expressions": [name]});
        let head = json!({"file": file, "line": 9, "expressions": ["t"], "condition": "k == 2"});
        let probes = [probe(2, "n"), probe(4, "n"), probe(7, "i"), probe(8, "t"), head];
        let reply = bench.run("trace_values", "node 'a\\b.js'", json!({"probes": probes}));
        let expected = json!([
            {"line": 2, "hits": 0, "why": "not-reached"},
            {"line": 4, "hits": 0, "why": "no-code-on-line"},
            {"rows": [[1, "0"], [2, "1"], [3, "2"], [4, "3"]]},
            {"rows": [[5, "3"], [6, "3"], [7, "8"]]},
            {"rows": [[8, "16"]]},
        ]);
        assert_has(&reply["probes"], expected);
        let trace = json!({"command": "node 'a\\b.js'", "cwd": bench.project.root(), "function": "unused"});
        assert_contains(bench.client.fail("trace_function", trace), "never reached");
    });
}

#[test]
fn a_child_with_its_own_environment_leaves_the_why_unknown() {
    on_one_node("node22", "plain", |bench| {
        for start in ["fork(__filename, ['c'], {env: {}})", "execSync(`NODE_OPTIONS= node ${__filename} c`)"] {
            let source = format!("if (process.argv[2]) {{\n  process.exit();\n}}\nrequire('child_process').{start};\n");
            let probe = json!({"file": bench.project.write("own.js", source), "line": 2, "expressions": ["1"]});
            let reply = bench.run("trace_values", "node own.js", json!({"probes": [probe]}));
            assert_has(&reply["probes"][0], json!({"hits": 0, "why": "unknown"}));
            assert_contains(reply["probes"][0]["reason"].clone(), "NODE_OPTIONS");
        }
    });
}

#[test]
fn a_function_breakpoint_may_name_an_imported_module() {
    on_one_node("node22", "plain", |bench| {
        bench.project.write("lib/index.cjs", "function doWork(n) {\n  return n;\n}\nmodule.exports = { doWork };\n");
        bench.project.write("jobs.mjs", "export const doWork = (n) => {\n  return n;\n};\n");
        bench.project.write("other.cjs", "exports.doWork = (n) => {\n  return n;\n};\n");
        bench.project.write("user.cjs", "const helper = require('./lib/index.cjs');\nhelper.doWork(2);\n");
        let main = "import other from './other.cjs';\nimport * as helper from './jobs.mjs';\nimport './lib/index.cjs';\n\
                    other.doWork(0);\nhelper.doWork(1);\nawait import('./user.cjs');\n";
        bench.project.write("main.mjs", main);
        let report = bench.debug("node main.mjs", json!({"breakpoints": [{"function": "helper.doWork"}]}));
        assert_has(&report, json!({"reason": "function breakpoint", "locals": {"n": "1"}}));
        assert_has(&bench.go("continue_execution")["locals"], json!({"n": "2"}));
    });
}

#[test]
fn a_rule_on_a_line_that_throws_counts_once_and_hides_no_exception() {
    on_each_node("plain", |bench| {
        let bodies = [
            "return n.a.b",
            "throw n",
            "JSON.parse('{')",
            "missing",
            "n()",
            "return none.a",
            "n.absent()",
            "none.absent()",
            "none[n]",
            "none.a = n",
            "none[n] += 1",
            "const { a } = none",
            "const [a] = none",
            "new n()",
        ];
        let functions = bodies.map(|body| format!("  (n, none) => {{\n    {body};\n  }},\n")).concat();
        let calls = "ways.forEach((way, n) => { try { way(n) } catch {} });";
        bench.project.write("throws.js", format!("const ways = [\n{functions}];\n{calls}\n"));
        let (file, lines) = (bench.project.path("throws.js"), (1..=bodies.len()).map(|number| number * 3));
        let logpoints: Vec<_> =
            lines.clone().map(|line| json!({"file": file, "line": line, "logMessage": "{n}"})).collect();
        let mut report = bench.debug("node throws.js", json!({"breakpoints": logpoints, "breakOnExceptions": "all"}));
        for (n, line) in lines.enumerate() {
            let place = json!({"reason": "exception", "location": {"line": line}, "locals": {"n": n.to_string()}});
            assert_has(&report, place);
            report = bench.go("continue_execution");
        }
        assert_has(&report, json!({"exitCode": 0, "breakpoints": vec![json!({"hits": 1}); bodies.len()]}));
    });
}

#[test]
fn a_logpoint_on_a_throw_does_not_end_a_step_over_its_caller() {
    on_one_node("node22", "plain", |bench| {
        for kind in ["", "async "] {
            let body = "try {\n    fail();\n  } catch {\n    n++;\n  }\n  return n;";
            let source =
                format!("function fail() {{\n  throw 1;\n}}\n{kind}function run(n) {{\n  {body}\n}}\nrun(0);\n");
            bench.project.write("over.js", &source);
            let file = bench.project.path("over.js");
            let places = json!([{"file": file, "line": 6}, {"file": file, "line": 2, "logMessage": "fails"}]);
            bench.debug("node over.js", json!({"breakpoints": places}));
            assert_has(&bench.go("step_over"), json!({"location": {"line": 8}, "output": "fails\n"}));
        }
    });
}

#[test]
fn a_rule_counts_once_whatever_makes_the_first_operation_throw() {
    on_each_node("plain", |bench| {
        // Each with an argument on which it works, and one on which it throws.
        let ways = [
            ("return v + 1", "1", "1n"),
            ("return -v", "1", "Symbol()"),
            ("return `${v}`", "1", "Symbol()"),
            ("v.x = 1", "shared", "Object.freeze(shared)"),
            ("v.length = 0", "[]", "'text'"),
            ("return 'x' in v", "{}", "5"),
            ("for (const x of v) x", "[]", "{}"),
            ("const [x] = v", "[]", "{}"),
            ("new v()", "Object", "() => {}"),
            ("v()", "() => {}", "class {}"),
        ];
        for (first, is_shared) in [(3, false), (30, true)] {
            let mut source = String::from("'use strict';\nconst shared = {};\n");
            let mut logpoints = vec![];
            let file = bench.project.path("first.js");
            for (n, (body, good, bad)) in
                ways.into_iter().enumerate().filter(|(_, way)| !is_shared || way.1 == "shared")
            {
                logpoints.push(json!({"file": file, "line": source.lines().count() + 2, "logMessage": "passes"}));
                source +=
                    &format!("function way{n}(v) {{\n  {body};\n}}\nArray({first}).fill({good}).forEach(way{n});\n");
                source += &format!("for (const v of Array(2).fill({bad})) try {{ way{n}(v) }} catch {{}}\n");
            }
            bench.project.write("first.js", &source);
            let mut report =
                bench.debug("node first.js", json!({"breakpoints": logpoints, "breakOnExceptions": "all"}));
            for _ in 0..2 * logpoints.len() {
                assert_has(&report, json!({"reason": "exception", "exception": {"type": "TypeError"}}));
                report = bench.go("continue_execution");
            }
            assert_has(
                &report,
                json!({"exitCode": 0, "breakpoints": vec![json!({"hits": first + 2}); logpoints.len()]}),
            );
        }
    });
}
