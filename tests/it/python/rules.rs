//! Breakpoints that share a line, and where one may move.

use serde_json::json;

use super::{at, client, debug, debug_in, finish, go, with};
use crate::support::{Project, assert_contains};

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
