//! Breakpoints that share a line, and where one may move.

use serde_json::json;

use super::{at, client, debug, debug_in, finish, go, with};
use crate::support::{Project, assert_contains, assert_has};

#[test]
fn breakpoints_on_one_line_are_each_judged_and_counted_alone() {
    let Some(client) = client() else { return };
    let line = || at("passes.py", "@visit");
    let breakpoints =
        [with(line(), "condition", "items"), with(line(), "logMessage", "pass {n}"), with(line(), "hitCondition", "3")];
    assert_eq!(debug(&client, "python passes.py", &breakpoints)["locals"], json!({"n": "2", "items": "[2]"}));
    client.call("set_breakpoint", with(line(), "condition", "n == 5"));
    for n in ["3", "4", "5", "6"] {
        assert_eq!(go(&client, "continue_execution")["locals"]["n"], n);
    }
    finish(&client, 0);
}

#[test]
fn every_call_of_a_function_on_one_line_is_a_pass() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text = "def double(n): return 2 * n\nhalve = lambda n: n // 2\ndef once(n): yield n\n\
                for turn in range(4):\n    double(turn), halve(turn), *once(turn)\n";
    let file = project.write("app.py", text);
    let probes = [1, 2, 3].map(|line| json!({"file": file, "line": line, "expressions": ["locals().get('n')"]}));
    let mut launch = json!({"command": "python app.py", "cwd": project.root(), "probes": probes, "waitMs": 100_000});
    let own = client.call("trace_values", launch.clone());
    launch["adapter"] = "debugpy".into();
    for reply in [own, client.call("trace_values", launch)] {
        for probe in [0, 1, 2].map(|index| &reply["probes"][index]) {
            let passes: Vec<_> = probe["rows"].as_array().unwrap().iter().map(|row| row[1].clone()).collect();
            assert_eq!(passes, ["None", "0", "1", "2", "3"], "{reply}");
        }
    }
}

#[test]
fn a_breakpoint_does_not_move_out_of_its_function() {
    let Some(client) = client() else { return };
    let end = debug(&client, "python passes.py", &[at("passes.py", "@after")]);
    assert_eq!(end["exitCode"], 0, "{end}");
    assert_contains(end["breakpoints"].to_string(), "no-code-on-line");
}

#[test]
fn a_condition_that_was_false_still_sees_closures_globals_errors_and_its_replacement() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text = "LIMIT = 3\ndef outer(base):\n    def inner(n):\n        return base + n\n    return inner\n\
                add = outer(10)\nfor turn in range(9):\n    add(turn)\n";
    let file = project.write("app.py", text);
    let on = |line: u32, condition: &str| json!({"file": file, "line": line, "condition": condition});
    let breakpoints = [on(4, "1 / (n - 1) and n + base == LIMIT + 10"), on(8, "turn == 5")];
    assert_eq!(debug_in(&client, project.root(), "python app.py", &breakpoints)["locals"]["n"], "3");
    assert_eq!(go(&client, "continue_execution")["locals"]["turn"], "5");
    client.call("set_breakpoint", on(4, "n == 7"));
    assert_eq!(go(&client, "continue_execution")["locals"]["n"], "7");
    finish(&client, 0);
}

#[test]
fn a_hot_probe_keeps_its_errors_and_loses_no_hit_when_the_program_is_killed() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text = "import os\ndef run():\n    seen = ['é']\n    for n in range(3000):\n        seen[1:] = [n]\n\
                run()\nos.kill(os.getpid(), 9)\n";
    let file = project.write("app.py", text);
    let probes = [json!({"file": file, "line": 5, "condition": "n % 2", "expressions": ["6 // (n - 3)", "seen"]})];
    let probed = json!({"command": "python app.py", "cwd": project.root(), "probes": probes, "maxRows": 4});
    let table = client.call("trace_values", probed)["probes"][0].take();
    assert_has(&table, json!({"hits": 1500, "summary": {"6 // (n - 3)": {"min": "-3", "max": "3", "errors": 1}}}));
    assert_contains(table["rows"][1][1].clone(), "ZeroDivisionError");
    assert_eq!(
        [&table["rows"][0], &table["rows"][3]],
        [&json!([1, "-3", "['é', 0]"]), &json!([1500, "0", "['é', 2998]"])]
    );
}

#[test]
fn a_return_that_is_also_copied_to_a_break_is_seen_once_each_way() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text = "def find(items):\n    for item in items:\n        if item:\n            break\n    return 9\n\
                find([0])\nfind([1])\n";
    let file = project.write("app.py", text);
    let probes = [json!({"file": file, "line": 5, "expressions": ["item"]})];
    let probed =
        client.call("trace_values", json!({"command": "python app.py", "cwd": project.root(), "probes": probes}));
    assert_eq!(probed["probes"][0]["rows"], json!([[1, "0"], [2, "1"]]));
    let traced =
        client.call("trace_function", json!({"command": "python app.py", "cwd": project.root(), "function": "find"}));
    assert_has(&traced["steps"], json!([{"line": 2}, {"line": 3}, {"line": 2}, {"line": 5}]));
    for step in ["step_over", "step_into"] {
        debug_in(&client, project.root(), "python app.py", &[json!({"file": file, "line": 3})]);
        assert_eq!([2, 5].map(|_| go(&client, step)["location"]["line"].clone()), [2, 5]);
        client.call("close_debug_session", json!({}));
    }
}
