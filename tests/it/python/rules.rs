//! Breakpoints that share a line, and where one may move.

use serde_json::json;

use super::{at, client, debug, finish, go, with};
use crate::support::assert_contains;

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
