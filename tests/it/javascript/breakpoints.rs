//! Several breakpoints on one line, and where breakpoints bind.

use serde_json::{Value, json};

use super::on_each_node;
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
