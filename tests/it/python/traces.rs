//! A traced call through all that Python can do, changes that previews hide, and code that runs unseen.

use serde_json::{Value, json};

use super::{at, client, debug};
use crate::support::{Client, assert_contains, assert_has, program};

fn launch(command: &str) -> Value {
    json!({"command": command, "cwd": program("python"), "waitMs": 100_000})
}

#[track_caller]
fn trace(client: &Client, file: &str, function: &str, depth: u64) -> Value {
    let mut arguments = launch(&format!("python {file} {function}"));
    (arguments["function"], arguments["depth"]) = (function.into(), depth.into());
    let trace = client.call("trace_function", arguments);
    assert_eq!(trace["complete"], true, "{trace}");
    trace
}

/// The field of each step that has it.
fn all(trace: &Value, field: &str) -> Value {
    trace["steps"].as_array().unwrap().iter().filter_map(|step| step.get(field).cloned()).collect()
}

#[track_caller]
fn step<'a>(trace: &'a Value, marker: &str) -> &'a Value {
    let mut steps = trace["steps"].as_array().unwrap().iter();
    steps.find(|step| step["source"].as_str().unwrap().ends_with(marker)).unwrap_or_else(|| panic!("{trace}"))
}

#[test]
fn an_exception_belongs_to_the_frames_that_it_passed_through() {
    let Some(client) = client() else { return };
    let caught = trace(&client, "calls.py", "caught_by_callee", 0);
    assert_eq!((&caught["returned"], all(&caught, "raised")), (&json!("1"), json!([])));
    let deeper = trace(&client, "calls.py", "caught_by_callee", 1);
    assert_has(step(&deeper, "@lookup"), json!({"depth": 1, "raised": {"type": "KeyError"}}));
    assert_has(step(&deeper, "@callee"), json!({"changed": {"found": "0"}, "raised": null}));
    assert_eq!(all(&deeper, "args"), json!([{"key": "'x'"}, {"key": "'y'"}]));

    let handled = trace(&client, "calls.py", "handled", 0);
    assert_has(&handled, json!({"returned": "-1", "raised": null}));
    assert_eq!(step(&handled, "@parse")["raised"]["type"], "ValueError");
    assert_eq!(step(&handled, "@closed")["changed"], json!({"closed": "True"}));

    for (function, outcome) in [
        ("cleaned_up", json!({"raised": {"type": "KeyError", "message": "'first'"}, "returned": null})),
        ("replaced", json!({"raised": {"type": "ValueError", "message": "second"}})),
        ("overruled", json!({"raised": null, "returned": "None"})),
        ("interrupted", json!({"raised": {"type": "KeyError", "message": "'thrown in'"}})),
    ] {
        assert_has(&trace(&client, "calls.py", function, 0), outcome);
    }
}

#[test]
fn a_suspended_call_is_followed_and_its_namesakes_are_not() {
    let Some(client) = client() else { return };
    for (function, yielded, returned) in [
        ("numbers", json!(["0", "10"]), "'done'"),
        ("moved", json!(["1", "2"]), "'here'"),
        ("ticks", json!(["'!'"]), "None"),
        ("task", json!([]), "'A!'"),
    ] {
        let trace = trace(&client, "calls.py", function, 0);
        assert_eq!((all(&trace, "yielded"), &trace["returned"]), (yielded, &json!(returned)), "{trace}");
        assert_eq!(all(&trace, "raised"), json!([]), "{trace}");
    }
    assert_eq!(trace(&client, "calls.py", "cancelled", 0)["raised"]["type"], "CancelledError");
}

#[test]
fn changes_inside_arrays_and_tables_are_found() {
    let Some(client) = client() else { return };
    let trace = trace(&client, "tables.py", "clean", 0);
    assert_eq!(step(&trace, "@cell")["changedPaths"], json!({"sales['price'].iloc[500]": "nan"}));
    assert_contains(step(&trace, "@grid")["changedPaths"]["grid[100]"].clone(), "row of 300 cells");
    assert_contains(step(&trace, "@dropped")["changed"]["sales"].clone(), "shape=(999, 2)");
    assert_has(step(&trace, "@unchanged"), json!({"changed": null, "changedPaths": null}));
}

#[test]
fn changes_that_previews_hide_are_traced_and_watched() {
    let Some(client) = client() else { return };
    let trace = trace(&client, "contents.py", "hidden", 0);
    assert_eq!(step(&trace, "@item")["changedPaths"], json!({"numbers[400]": "-1"}));
    assert_eq!(step(&trace, "@key")["changedPaths"], json!({"table['k99'].note": "'oops'"}));
    assert_has(step(&trace, "@same"), json!({"changed": null, "changedPaths": null}));

    debug(&client, "python contents.py hidden", &[at("contents.py", "@start")]);
    let watch = &client.call("watch_value", json!({"expression": "numbers", "waitMs": 100_000}))["watch"];
    assert_has(watch, json!({"changedPaths": {"numbers[400]": "-1"}, "line": at("contents.py", "@item")["line"]}));

    let mut huge = launch("python contents.py huge");
    huge["function"] = "huge".into();
    assert_has(&client.call("trace_function", huge), json!({"complete": false, "notCompared": ["numbers"]}));
}

#[test]
fn runs_are_compared_by_their_values() {
    let Some(client) = client() else { return };
    for (function, identical) in [("tagged", false), ("yielding", false), ("leaving", false), ("alike", true)] {
        let mut arguments = launch(&format!("python contents.py {function} 1"));
        arguments["otherCommand"] = format!("python contents.py {function} 2").into();
        arguments["function"] = function.into();
        assert_has(&client.call("compare_runs", arguments), json!({"identical": identical, "complete": true}));
    }
}

#[test]
fn a_line_that_ran_unseen_is_not_said_to_be_unreached() {
    let Some(client) = client() else { return };
    let probe = |how: &str| {
        let (mut arguments, mut probe) = (launch(&format!("python blind.py {how}")), at("blind.py", "@after"));
        probe["expressions"] = json!(["1"]);
        arguments["probes"] = json!([probe]);
        client.call("trace_values", arguments)
    };
    for (how, reason) in [
        ("overflow", "RecursionError"),
        ("untraced", "sys.settrace"),
        ("isolated", "-I"),
        ("in_subinterpreter", "subinterpreter"),
        ("outlived", "atexit"),
        ("finalized", "__del__"),
    ] {
        let reply = probe(how);
        assert_eq!(reply["output"], "after ran\n", "{reply}");
        // Which of these a debugger can see depends on Python's version.
        if reply["probes"][0]["hits"] != 1 {
            assert_eq!(reply["probes"][0]["why"], "unknown", "{reply}");
            assert_contains(reply["probes"][0]["reason"].clone(), reason);
        }
    }
    let mut overflow = launch("python blind.py overflow");
    overflow["function"] = "overflow".into();
    let trace = client.call("trace_function", overflow);
    assert_eq!(trace["complete"], trace["returned"] == "None", "{trace}");
    assert_has(&probe("exec"), json!({"complete": true, "probes": [{"hits": 1}]}));
    assert_has(&probe("never"), json!({"complete": true, "probes": [{"why": "not-reached"}]}));
}
