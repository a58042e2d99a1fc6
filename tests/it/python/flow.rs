//! Where breakpoints count, where steps end, and which exceptions stop the program.

use serde_json::{Value, json};

use super::{assert_stop, at, client, debug, finish, go, with};
use crate::support::{assert_contains, assert_has, eventually, program};

fn flow(marker: &str) -> Value {
    at("flow.py", marker)
}

#[test]
fn a_statement_counts_once_however_often_python_reports_its_line() {
    let Some(client) = client() else { return };
    let probe = |marker| {
        let mut place = flow(marker);
        place["expressions"] = json!(["n", "__import__('sys').exit()"]);
        place
    };
    let probes = ["@call", "@with", "@comprehension"].map(probe);
    let launch =
        json!({"command": "python flow.py statements", "cwd": program("python"), "probes": probes, "waitMs": 100_000});
    for probe in client.call("trace_values", launch)["probes"].as_array().unwrap() {
        let passes: Vec<_> = probe["rows"].as_array().unwrap().iter().map(|row| row[1].clone()).collect();
        assert_eq!(passes, ["0", "1", "2"], "{probe}");
    }
}

#[test]
fn a_line_without_code_moves_down_or_is_explained() {
    let Some(client) = client() else { return };
    let breakpoints = [with(flow("@comment"), "hitCondition", "3"), flow("@bottom")];
    let report = debug(&client, "python flow.py statements", &breakpoints);
    assert_stop(&report, "breakpoint", flow("@print"));
    assert_eq!(report["locals"]["n"], "2");
    assert_contains(finish(&client, 0)["breakpoints"].to_string(), "no-code-on-line");
}

#[test]
fn function_breakpoints_take_classes_generators_and_library_names() {
    let Some(client) = client() else { return };
    let breakpoints = ["Dog.speak", "count", "json.dumps"].map(|name| json!({"function": name}));
    let mut report = debug(&client, "python flow.py functions", &breakpoints);
    for (place, locals) in [
        (flow("@dog"), json!({"times": "2"})),
        (flow("@dog"), json!({"times": "3"})),
        (flow("@count"), json!({"limit": "4"})),
    ] {
        assert_stop(&report, "function breakpoint", place);
        assert_has(&report["locals"], locals);
        report = go(&client, "continue_execution");
    }
    assert_has(&report, json!({"location": {"function": "dumps"}, "locals": {"obj": "['woof', 0, 1, 2, 3]"}}));
    finish(&client, 0);
}

#[test]
fn leaving_a_call_shows_its_result() {
    let Some(client) = client() else { return };
    debug(&client, "python flow.py functions", &[json!({"function": "Dog.speak", "hitCondition": "1"})]);
    let report = go(&client, "step_out");
    assert_stop(&report, "step", flow("@speak"));
    assert_eq!(report["locals"], json!({"(returned)": "'woof'"}));
    assert_eq!(go(&client, "step_over")["changed"]["sound"], "'woof'");
}

#[test]
fn a_step_follows_an_exception_to_its_handler() {
    let Some(client) = client() else { return };
    debug(&client, "python flow.py recover", &[flow("@parse")]);
    assert_stop(&go(&client, "step_over"), "step", flow("@handler"));
    assert_eq!(finish(&client, 0)["output"], "recovered\n");
}

#[test]
fn a_step_at_an_await_stays_in_its_task() {
    let Some(client) = client() else { return };
    for step in ["step_over", "step_into"] {
        debug(&client, "python flow.py tasks", &[with(flow("@await"), "condition", "name == 'slow'")]);
        assert_stop(&go(&client, step), "step", flow("@resumed"));
        assert_eq!(client.eval("name"), "'slow'");
        assert_eq!(go(&client, "step_out")["locals"]["(return)"], "4");
        assert_eq!(finish(&client, 0)["output"], "[4, 7]\n");
    }
}

#[test]
fn a_caught_exception_stops_once_when_all_are_asked_for() {
    let Some(client) = client() else { return };
    let launch = json!({"command": "python flow.py recover", "cwd": program("python"), "breakOnExceptions": "all"});
    let report = client.until_stop("debug_command", launch);
    assert_stop(&report, "exception", flow("@parse"));
    assert_has(&report, json!({"exception": {"type": "ValueError"}, "locals": {"text": "'x'"}}));
    finish(&client, 0);
}

#[test]
fn uncaught_exceptions_stop_wherever_they_end_up() {
    let Some(client) = client() else { return };
    for (mode, marker, kind, exit_code) in [
        ("failing_thread", "@parse", "ValueError", 0),
        ("own_hook", "@parse", "ValueError", 1),
        ("endless", "@endless", "RecursionError", 1),
    ] {
        let report = debug(&client, &format!("python flow.py {mode}"), &[]);
        assert_stop(&report, "exception", flow(marker));
        assert_eq!(report["exception"]["type"], kind);
        finish(&client, exit_code);
    }
}

#[test]
fn the_built_in_breakpoint_stops() {
    let Some(client) = client() else { return };
    assert_stop(&debug(&client, "python flow.py built_in", &[]), "breakpoint", flow("@wish"));
    assert_eq!(finish(&client, 0)["output"], "after\n");
}

#[test]
fn an_exit_handler_stops_and_shows_its_private_attributes() {
    let Some(client) = client() else { return };
    assert_stop(&debug(&client, "python flow.py at_exit", &[flow("@flush")]), "breakpoint", flow("@flush"));
    assert_eq!(client.eval("self.__lines"), "['bye']");
    assert_eq!(finish(&client, 0)["output"], "bye\n");
}

#[test]
fn threads_that_hit_together_each_get_their_stop() {
    let Some(client) = client() else { return };
    let mut report = debug(&client, "python flow.py threads", &[flow("@thread")]);
    let mut numbers = vec![];
    while report["state"] == "paused" {
        let threads = client.call("list_threads", json!({}));
        let number = client.eval("number");
        assert_eq!(report["locals"]["number"], number);
        let stopped = threads["threads"].as_array().unwrap().iter().find(|thread| thread["id"] == report["threadId"]);
        assert_eq!(stopped.unwrap()["name"], format!("worker-{number}"));
        numbers.push(number);
        report = go(&client, "continue_execution");
    }
    numbers.sort();
    assert_eq!(numbers, ["0", "1", "2", "3"]);
}

#[test]
fn a_watch_finds_a_late_write_and_one_from_a_new_thread() {
    let Some(client) = client() else { return };
    debug(&client, "python flow.py watched", &[with(flow("@watch"), "hitCondition", "1")]);
    let watch = |expression| client.call("watch_value", json!({"expression": expression, "waitMs": 100_000}));
    assert_has(&watch("biggest")["watch"], json!({"before": "0", "after": "1", "line": flow("@biggest")["line"]}));
    assert_eq!(client.eval("n"), "7312");
    assert_has(&watch("account['balance']")["watch"], json!({"before": "5", "line": flow("@meddle")["line"]}));
    assert_eq!(client.eval("account"), "{'balance': -1}");
    finish(&client, 0);
}

#[test]
fn a_deadlock_shows_its_threads_and_tasks_and_can_be_paused() {
    let Some(client) = client() else { return };
    client.call("debug_command", json!({"command": "python stuck.py", "cwd": program("python"), "waitMs": 0}));
    let on_line = |strands: &Value, name: &str, marker: &str| {
        let line = &at("stuck.py", marker)["line"];
        let mut named = strands.as_array().into_iter().flatten().filter(|strand| strand.to_string().contains(name));
        named.any(|strand| strand["stack"].as_array().unwrap().iter().any(|frame| &frame["line"] == line))
    };
    eventually("the program to start", || {
        client.call("get_output", json!({})).to_string().contains("stuck").then_some(())
    });
    let hang = eventually("both threads to block", || {
        let hang = client.call("diagnose_hang", json!({}));
        ["MainThread", "back"].iter().all(|name| on_line(&hang["threads"], name, "@lock")).then_some(hang)
    });
    assert!(on_line(&hang["tasks"], "consumer", "@queue"), "{hang}");
    let report = go(&client, "pause_execution");
    assert_stop(&report, "pause", at("stuck.py", "@lock"));
    assert_eq!(client.eval("amount, theirs.locked()"), "(5, True)");
}
