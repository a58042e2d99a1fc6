//! Values, steps, goroutines and crashes.

use serde_json::{Value, json};

use super::{MAIN, assert_stop, at, binary, client, launch, shop};
use crate::support::{Project, assert_contains, assert_has, eventually, line_of};

#[test]
fn values_are_true_and_large_ones_are_paged() {
    let Some(client) = client() else { return };
    let locals = json!({
        "ages": r#"{"ada": 36}"#,
        "list": r#"&node{name: "a", next: &node{name: "b", next: nil}}"#,
        "none": "nil",
        "trap": "(*main.node)(nil)",
        "empty": "nil",
        "err": r#"&errorString{s: "division by zero"}"#,
        "queue": "chan int (len 1, cap 3)",
    });
    assert_has(&launch(&client, "values", &[at(MAIN, "@values")])["locals"], locals);
    assert_eq!(client.eval("&ages"), r#"&{"ada": 36}"#);
    let page = |expression: &str, offset: u32| {
        let value = client.call("evaluate_expression", json!({"expression": expression}));
        client.call("get_variables", json!({"scope": value["variablesReference"], "offset": offset}))["variables"]
            .clone()
    };
    assert_has(&page("big", 999_999), json!([{"name": "[999999]", "value": "1999998"}]));
    assert_has(&page("list", 0), json!([{"name": "name", "value": "\"a\""}, {"name": "next"}]));
    let last = page("squares", 299);
    let key: u32 = last[0]["name"].as_str().unwrap().parse().unwrap();
    assert_has(&last, json!([{"value": (key * key).to_string()}]));
    let tail = client.call("evaluate_expression", json!({"expression": "long", "offset": 99_990}));
    assert_contains(tail["result"].clone(), "xend");
}

#[test]
fn expressions_call_functions_and_assign_strings() {
    let Some(client) = client() else { return };
    launch(&client, "values", &[at(MAIN, "@values"), json!({"function": "workers"})]);
    client.call("set_breakpoint", json!({"function": "divide"}));
    assert_eq!(client.eval("divide(9, 2)"), "(4, nil)");
    assert_has(
        &client.call("set_variable", json!({"name": "word", "value": "\"after\""})),
        json!({"value": "\"after\""}),
    );
    assert_contains(client.until_stop("continue_execution", json!({}))["output"].clone(), "100003 after\n");
}

#[test]
fn steps_skip_the_standard_library_and_show_results() {
    let Some(client) = client() else { return };
    let logpoint = json!({"file": shop(MAIN), "statement": "if b == 0 {", "logMessage": "b={b}"});
    launch(&client, "steps", &[at(MAIN, "@sort"), logpoint]);
    assert_stop(&client.until_stop("step_into", json!({})), "step", MAIN, "@divide");
    assert_has(&client.until_stop("step_into", json!({})), json!({"location": {"function": "main.divide"}}));
    let report = client.until_stop("step_out", json!({}));
    assert_stop(&report, "step", MAIN, "@divide");
    assert_has(&report, json!({"locals": {"(returned)": "(4, nil)"}, "output": "b=2\n"}));
}

#[test]
fn bare_names_mean_the_users_functions() {
    let Some(client) = client() else { return };
    let names = ["main", "Largest", "Cart.Total", "add", "nowhere"].map(|name| json!({"function": name}));
    let mut report = launch(&client, "steps", &names);
    for function in ["main.main", "cart.Largest", "cart.Largest", "cart.(*Cart).Total", "shop/cart.add"] {
        assert_has(&report, json!({"reason": "function breakpoint"}));
        assert_contains(report["location"]["function"].clone(), function);
        report = client.until_stop("continue_execution", json!({}));
    }
    assert_has(&report, json!({"exitCode": 0}));
    let listed = client.call("list_breakpoints", json!({}));
    assert_contains(listed["functionBreakpoints"][4]["message"].clone(), "no function nowhere");
}

#[test]
fn no_hit_is_lost_among_goroutines() {
    let Some(client) = client() else { return };
    let mut place = at(MAIN, "@work");
    place["expressions"] = json!(["id", "pass"]);
    let traced = client.call("trace_values", json!({"command": format!("'{}' workers", binary()), "probes": [place]}));
    assert_has(&traced, json!({"probes": [{"hits": 200}], "exitCode": 0}));

    let mut place = at(MAIN, "@work");
    place["condition"] = "pass == 3".into();
    let (mut report, mut ids) = (launch(&client, "workers", &[place]), vec![]);
    while report["state"] == "paused" {
        ids.push(client.eval("id"));
        report = client.until_stop("continue_execution", json!({}));
    }
    ids.sort();
    assert_eq!(ids, ["0", "1", "2", "3", "4", "5", "6", "7"]);
}

#[test]
fn a_hang_names_the_goroutine_and_what_it_waits_for() {
    let Some(client) = client() else { return };
    client.call("debug_command", json!({"command": format!("'{}' hang", binary()), "waitMs": 0}));
    eventually("the program", || client.call("get_output", json!({})).to_string().contains("hanging").then_some(()));
    let waits_at_consume = |thread: &&Value| thread["stack"][0]["line"] == line_of(shop(MAIN), "@consume");
    let thread = eventually("the goroutine to wait", || {
        client.call("diagnose_hang", json!({}))["threads"].as_array()?.iter().find(waits_at_consume).cloned()
    });
    assert_contains(thread.to_string(), "chan receive");
    client.until_stop("pause_execution", json!({}));
    let threads = client.call("list_threads", json!({}))["threads"].clone();
    assert_has(&threads, json!([{"name": "goroutine 1 (main.main)"}, {}]));
}

#[test]
fn a_watch_finds_the_write_of_another_goroutine() {
    let Some(client) = client() else { return };
    launch(&client, "watch", &[at(MAIN, "@watch")]);
    let report = client.call("watch_value", json!({"expression": "balance", "waitMs": 100_000}));
    assert_has(&report["watch"], json!({"before": "100", "after": "70", "line": line_of(shop(MAIN), "@withdraw")}));
}

#[test]
fn crashes_stop_in_the_users_frame() {
    let Some(client) = client() else { return };
    for (mode, marker, exception) in [
        ("index", "@index", json!({"type": "panic", "message": "runtime error: index out of range [2] with length 2"})),
        ("deadlock", "@consume", json!({"type": "fatal error", "message": "all goroutines are asleep - deadlock!"})),
    ] {
        let report = launch(&client, mode, &[]);
        assert_stop(&report, "exception", MAIN, marker);
        assert_has(&report["exception"], exception);
        client.call("close_debug_session", json!({}));
    }
    let unwatched = json!({"command": format!("'{}' index", binary()), "breakOnExceptions": "none"});
    assert_has(&client.until_stop("debug_command", unwatched), json!({"state": "stopped", "exitCode": 2}));
    assert_has(&launch(&client, "killed", &[]), json!({"state": "stopped", "signal": "SIGKILL"}));
}

#[test]
fn what_is_too_deep_to_be_read_is_not_called_nil() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("go.mod", "module deep\ngo 1.23\n");
    let program = "package main\nfunc show(rows [][]any) {}\nfunc main() {\n\tn := 5\n\
                   \tshow([][]any{{&n, map[string]int{\"a\": 1}, main, nil}})\n}\n";
    project.write("main.go", program);
    let trace =
        client.call("trace_function", json!({"command": "go run .", "cwd": project.root(), "function": "show"}));
    assert_eq!(trace["args"]["rows"], "[[*int{…}, map{…}, func(){…}, nil]]");
}
