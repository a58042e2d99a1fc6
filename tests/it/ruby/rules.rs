//! Breakpoints that share a line.

use serde_json::json;

use super::{at, client, go, typed};

#[test]
fn breakpoints_on_one_line_are_each_judged_and_counted_alone() {
    let Some(client) = client() else { return };
    let with = |key: &str, value: &str| {
        let mut place = at("ruby/passes.rb", "@visit");
        place[key] = value.into();
        place
    };
    let breakpoints = [with("condition", "item"), with("logMessage", "pass {n}"), with("hitCondition", "3")];
    let report = client.until_stop("debug_command", typed("ruby passes.rb", &breakpoints));
    assert_eq!(report["locals"], json!({"n": "2", "item": "0"}));
    client.call("set_breakpoint", with("condition", "n == 5"));
    for n in ["3", "4", "5", "6"] {
        assert_eq!(go(&client, "continue_execution")["locals"]["n"], n);
    }
    assert_eq!(go(&client, "continue_execution")["exitCode"], 0);
}
