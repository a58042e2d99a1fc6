//! Scenarios: reading, changing and tracing values.

use serde_json::{Value, json};

use super::cell::Cell;
use super::stage::Stage;
use crate::support::{assert_contains, assert_has, descendants, eventually};

#[track_caller]
fn assert_in_order(preview: &Value, parts: &[&str]) {
    let mut rest = preview.as_str().unwrap_or_default();
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("expected {parts:?} in {preview}")).1;
    }
}

#[track_caller]
fn named<'a>(reply: &'a Value, name: &str) -> &'a Value {
    let found = reply["variables"].as_array().unwrap().iter().find(|variable| variable["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {reply}"))
}

/// netcoredbg cannot list an object without running its getters, so there a preview leaves it closed.
#[track_caller]
fn check_point(stage: &Stage, preview: &Value, parts: &[&str]) -> Cell {
    if stage.adapter.language == "dotnet" {
        assert_eq!(preview, "Point{…}");
        return Cell::Without("object previews");
    }
    assert_in_order(preview, parts);
    Cell::Yes
}

pub fn locals(stage: &Stage) -> Cell {
    let report = stage.launch("values", &[stage.at("@values", json!({}))]);
    let locals = &report["locals"];
    assert_has(locals, json!({"count": "42", "ratio": "2.5"}));
    assert_in_order(&locals["name"], &["héllo"]);
    assert_in_order(&locals["numbers"], &["10", "20", "30"]);
    let cell = check_point(stage, &locals["point"], &["x", "31", "y", "47"]);
    assert_eq!(locals.as_object().unwrap().len(), 5, "only the function's own: {locals}");

    let listed = stage.client.call("get_local_variables", json!({}));
    assert_has(named(&listed, "count"), json!({"value": "42"}));
    for (name, expected) in [("numbers", &["10", "20", "30"][..]), ("point", &["31", "47"])] {
        let children = stage.client.call("get_variables", json!({"scope": named(&listed, name)["variablesReference"]}));
        let values = children["variables"].as_array().unwrap().iter().map(|child| child["value"].as_str().unwrap());
        assert_eq!(values.filter(|value| expected.contains(value)).collect::<Vec<_>>(), expected, "{children}");
    }
    cell
}

pub fn evaluate(stage: &Stage) -> Cell {
    let client = &stage.client;
    stage.assert_stop(&stage.launch("values", &[stage.at("@values", json!({}))]), "breakpoint", "@values");
    for (expression, result) in [("count * 2 + 1", "85"), ("numbers[1]", "20"), ("point.x + point.y", "78")] {
        assert_eq!(client.eval(expression), result, "{expression}");
    }
    assert_eq!(client.eval("count > 40").to_lowercase(), "true");
    assert_contains(client.eval("name"), "héllo");
    let cell = check_point(stage, &client.eval("point").into(), &["31", "47"]);
    assert_contains(client.fail("evaluate_expression", json!({"expression": "no_such_name"})), "no_such_name");
    stage.assert_ended(&stage.go("continue_execution"), "count=42\n");
    cell
}

pub fn caller_frame(stage: &Stage) -> Cell {
    let report = stage.launch("squares 5", &[stage.at("@add", json!({"condition": "b == 9"}))]);
    assert_has(&report["stack"][1], json!({"line": stage.line("@call")}));
    let caller = &report["stack"][1]["id"];
    let reply = stage.client.call("evaluate_expression", json!({"expression": "i + passes", "frameId": caller}));
    assert_has(&reply, json!({"result": "8"}));
    let listed = stage.client.call("get_local_variables", json!({"frameId": caller}));
    assert_has(named(&listed, "total"), json!({"value": "5"}));
    stage.go("step_over");
    stage.client.fail("evaluate_expression", json!({"expression": "i", "frameId": caller}));
    Cell::Yes
}

pub fn set_variable(stage: &Stage) -> Cell {
    stage.launch("values", &[stage.at("@values", json!({}))]);
    assert_has(&stage.client.call("set_variable", json!({"name": "count", "value": "100"})), json!({"value": "100"}));
    stage.client.eval("count = count + 1");
    assert_eq!(stage.client.eval("count"), "101");
    stage.assert_ended(&stage.go("continue_execution"), "count=101\n");
    Cell::Yes
}

fn one_call(stage: &Stage, tool: &str, more: Value) -> Result<Value, String> {
    let mut arguments = stage.launch_arguments("squares 4", more);
    arguments["waitMs"] = json!(100_000);
    let reply = stage.client.try_call(tool, arguments);
    assert_has(&stage.client.call("list_debug_sessions", json!({})), json!({"count": 0}));
    eventually("every process to end", || descendants(stage.client.pid()).is_empty().then_some(()));
    reply
}

pub fn trace_values(stage: &Stage) -> Cell {
    let probe = stage.at("@after", json!({"expressions": ["i", "total"], "condition": "i > 0"}));
    let reply = one_call(stage, "trace_values", json!({"probes": [probe]})).unwrap();
    let output = if cfg!(windows) && stage.adapter.language != "javascript" { "total=14\r\n" } else { "total=14\n" };
    assert_has(&reply, json!({"probes": [{"hits": 3}], "exitCode": 0, "output": output}));
    let rows = reply["probes"][0]["rows"].as_array().unwrap().iter();
    let values: Value = rows.map(|row| json!([row[1], row[2]])).collect();
    assert_eq!(values, json!([["1", "1"], ["2", "5"], ["3", "14"]]));
    Cell::Yes
}

pub fn trace_function(stage: &Stage) -> Cell {
    let outcome = one_call(stage, "trace_function", json!({"function": "add", "call": 3}));
    if !stage.adapter.function_breakpoints {
        assert_contains(outcome.unwrap_err().to_lowercase(), "function breakpoint");
        return Cell::Refused;
    }
    let reply = outcome.unwrap();
    assert_has(&reply, json!({"args": {"a": "1", "b": "4"}}));
    let step = reply["steps"].as_array().unwrap().iter().find(|step| step["line"] == stage.line("@add"));
    assert_has(step.unwrap_or(&reply), json!({"changed": {"result": "5"}}));
    if stage.adapter.language == "dotnet" {
        assert_has(&reply, json!({"returned": null}));
        assert_contains(reply["warning"].clone(), "lacks the returned value");
        return Cell::Without("returned value");
    }
    assert_has(&reply, json!({"returned": "5"}));
    Cell::Yes
}
