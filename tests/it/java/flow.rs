//! Traces through every way in which a call can go.

use serde_json::{Value, json};

use super::{at, debug, launching, line, resume};
use crate::support::{Client, Project, assert_has, effects, require};

const BOUNDS: &str = "java.lang.ArrayIndexOutOfBoundsException";

fn trace(client: &Client, function: &str, depth: u32) -> Value {
    client.call("trace_function", launching("Flow", json!({"function": function, "depth": depth, "waitMs": 120_000})))
}

#[test]
fn an_exception_belongs_to_the_frames_that_it_passed_through() {
    let Some(client) = require("java").then(Client::start) else { return };
    let handlers = trace(&client, "handlers", 0);
    let lines = effects(&handlers);
    assert_eq!(lines[..2], [r#"int n = parse("x"); => n=-1"#, &format!("n = poke(xs, 5); => xs=[7] raised {BOUNDS}")]);
    assert_eq!(lines[3..], ["n = 9; => n=9"]);
    assert_eq!((&handlers["returned"], handlers.get("raised")), (&json!("-1"), None));

    let fails = trace(&client, "fails", 1);
    let expected = [
        "int n = 1; => n=1",
        &format!("return n + poke(xs, 5); => xs=[7] raised {BOUNDS}"),
        "  xs[0] = 7; => xs=[7]",
        &format!("  return xs[at]; => raised {BOUNDS}"),
    ];
    assert_eq!(effects(&fails), expected);
    assert_eq!(fails["raised"], json!({"type": BOUNDS, "message": "Index 5 out of bounds for length 1"}));
}

#[test]
fn a_trace_sees_a_blocks_last_line_and_behind_previews() {
    let Some(client) = require("java").then(Client::start) else { return };
    let mut squares = effects(&trace(&client, "scopes", 0));
    assert_eq!(squares.last().unwrap(), "joined.addAll(List.of(total)); => joined=[2]");
    squares.retain(|line| line.contains("sq="));
    assert_eq!(squares, ["int sq = 1; => sq=1", "sq += 1; => sq=2"].repeat(2));
    let expected = ["xs[400] = -1; => xs[400]=-1", r#"leaf.set(0, 2); => leaf=[2] ring["a"][0][0]["k"][0]=2"#];
    assert_eq!(effects(&trace(&client, "hidden", 0))[4..], expected);
}

#[test]
fn a_trace_follows_each_call_of_a_lambda_and_each_call_on_a_line() {
    let Some(client) = require("java").then(Client::start) else { return };
    let callbacks = trace(&client, "callbacks", 1);
    let lines = effects(&callbacks);
    assert_eq!(lines[2..4], ["  sum[0] += x; => sum=[1]", "  sum[0] += x; => sum=[3]"]);
    let parsed = ["4", "5"].map(|result| format!("  return Integer.parseInt(text); => returned {result}"));
    assert_eq!(lines[lines.len() - 2..], parsed);
    assert_eq!(callbacks["returned"], "9");
}

#[test]
fn a_breakpoint_moves_only_within_its_own_method() {
    let breakpoints = [at("Flow.java", "before"), at("Flow.java", "between")];
    let Some((client, report)) = debug("Flow", json!({"breakpoints": breakpoints})) else { return };
    assert_has(&report["location"], json!({"function": "Flow.callbacks", "line": line("Flow.java", "before") + 1}));
    assert_eq!(resume(&client, "continue_execution")["reason"], "exception");
}

#[test]
fn no_step_is_lost_in_a_long_trace() {
    if !require("java") {
        return;
    }
    let project = Project::new();
    let source = "class Count {\n  static int count() {\n    int last = -1;\n    for (int i = 0; i < 2100; i++) {\n      \
        last = i;\n    }\n    return last;\n  }\n  public static void main(String[] words) { count(); }\n}\n";
    project.write("Count.java", source);
    let launch = json!({"command": "java Count.java", "cwd": project.root(), "function": "Count.count", "offset": 3980, "waitMs": 110_000});
    let trace = Client::start().call("trace_function", launch);
    assert_has(&trace, json!({"complete": true, "returned": "2099"}));
    let steps = trace["steps"].as_array().unwrap();
    for (pass, steps) in (1989..2009).zip(steps[..40].chunks(2)) {
        let (this, next) = (pass.to_string(), (pass + 1).to_string());
        assert_has(&json!(steps), json!([{"line": 5, "changed": {"last": this}}, {"line": 4, "changed": {"i": next}}]));
    }
}
