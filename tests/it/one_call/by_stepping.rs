//! Traces under an adapter that only steps: debugpy without our agent.

use serde_json::json;

use super::launch;
use crate::support::{Project, Server, assert_contains, assert_has, require, tool};

const PROGRAM: &str = "\
def inner():
    try:
        raise ValueError('handled')
    except ValueError:
        return 5

def outer():
    got = inner()
    return got

def passes():
    step = 1
    try:
        raise ValueError('passed on')
    finally:
        step = 2

outer()
try:
    passes()
except ValueError:
    pass
";

#[test]
fn an_exception_is_not_put_on_a_frame_that_it_may_have_missed() {
    if !require("python") {
        return;
    }
    let project = Project::new();
    project.write("main.py", PROGRAM);
    let entry = json!({
        "command": [tool("venv/bin/python"), "-m", "debugpy.adapter"],
        "env": {"PYTHONPATH": tool("data/mcp-debugger/python")},
        "exceptionFilters": {"uncaught": ["uncaught"], "all": ["raised"]},
    });
    let config = project.write("config.json", json!({"adapters": {"plain": entry}}).to_string());
    let client = Server::new().args(["--config", &config]).start();
    let trace = |function: &str| {
        client.call("trace_function", launch(&project, "./main.py", json!({"function": function, "language": "plain"})))
    };
    let outer = trace("outer");
    assert_has(&outer, json!({"complete": true}));
    assert_eq!(super::values_of(&outer, "got"), ["5"], "{outer}");
    assert!(!outer.to_string().contains("raised"), "{outer}");
    assert_has(&trace("passes"), json!({"raised": {"message": "passed on"}, "complete": true}));
    // This adapter shows no results, so nothing proves that the handler did not raise again.
    let inner = trace("inner");
    assert_has(&inner, json!({"complete": false}));
    assert_contains(inner["warning"].clone(), "returned or raised");
}
