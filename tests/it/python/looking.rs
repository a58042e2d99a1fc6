//! Looking at a program runs none of its code. Only an evaluation does.

use serde_json::json;

use super::undisturbed::{here, start};
use super::{assert_stop, at, client, finish, go};
use crate::support::{assert_contains, assert_has, program};

#[test]
fn a_repr_runs_only_if_it_can_do_no_more_than_format() {
    let Some(client) = client() else { return };
    let expected = json!({
        "counting": "Counting(n=1)",
        "slow": "Slow()",
        "lazy": "Lazy()",
        "proxy": "Proxy()",
        "point": "<Point 1.2 of 1: [Counting(n=1)]>",
        "path": "PurePosixPath('a/b')",
        "bound": "<bound method Counting.method>",
        "error": "KeyError(args=(Counting(n=1),))",
        "partial": "partial(…)",
    });
    let mut locals = start(&client, "reprs.py", &[here("reprs.py")])["locals"].take();
    assert_contains(locals.as_object_mut().unwrap().remove("loop").unwrap(), "BaseEventLoop(");
    assert_eq!(locals, expected);
    assert_eq!(client.eval("CALLS"), "[]");
    assert_eq!(client.eval("repr(counting)"), "'Counting'");
    assert_eq!(finish(&client, 0)["output"], "['repr']\n");

    let trace = json!({"command": "python undisturbed/reprs.py", "cwd": program("python"), "function": "look"});
    assert_has(&client.call("trace_function", trace), json!({"returned": "None", "output": "[]\n"}));
}

#[test]
fn a_trace_has_what_the_call_printed_though_the_program_never_flushes() {
    let Some(client) = client() else { return };
    let trace = json!({"command": "python undisturbed/lingers.py", "cwd": program("python"), "function": "greet"});
    for tool in ["trace_function", "trace_calls"] {
        assert_has(&client.call(tool, trace.clone()), json!({"complete": true, "output": "hello world\n"}));
    }
}

#[test]
fn a_stop_runs_no_query() {
    let Some(client) = client() else { return };
    let report = start(&client, "queries.py", &[here("queries.py")]);
    assert_contains(report["locals"]["rows"].clone(), "QuerySet(");
    assert_eq!(finish(&client, 0)["output"], "0\n");
}

#[test]
fn an_evaluation_awaits_on_the_programs_own_loop() {
    let Some(client) = client() else { return };
    let after = at("undisturbed/awaits.py", "@after");
    start(&client, "awaits.py", &[here("awaits.py"), after.clone()]);
    assert_eq!(client.eval("await price(item)"), "30");
    assert_eq!(client.eval("await other"), "60");
    assert_eq!(client.eval("item = await asyncio.sleep(0, 'milk')"), "'milk'");
    let endless = json!({"expression": "await asyncio.sleep(600)", "timeout": 300});
    assert_contains(client.fail("evaluate_expression", endless), "timed out");
    let report = go(&client, "continue_execution");
    assert_stop(&report, "breakpoint", after);
    assert_eq!(report["output"], "40 60\n");
    assert_eq!(client.eval("await price('no loop')"), "70");
    finish(&client, 0);
}
