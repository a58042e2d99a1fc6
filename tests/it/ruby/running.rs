//! Values, steps, methods, exceptions and threads.

use serde_json::{Value, json};

use super::{SHOP, assert_stop, at, client, go, launch, typed};
use crate::support::{assert_contains, assert_has, eventually};

#[test]
fn values_are_true_and_large_ones_are_paged() {
    let Some(client) = client() else { return };
    let locals = json!({
        "ages": r#"{"ada" => 36, bob: 41}"#,
        "item": r#"#<Item name="pen", price=3>"#,
        "cart": "#<Cart @prices=[10, 20]>",
        "seen": "Set[1, 2]",
        "nothing": "nil",
        "bytes": r#""\xFF""#,
        "bare": "#<BasicObject>",
        "cycle": "[1, [1, […2 more]]]",
    });
    assert_has(&launch(&client, "values", &[at(SHOP, "@values")])["locals"], locals);
    let big = client.call("evaluate_expression", json!({"expression": "big"}));
    let page = client.call("get_variables", json!({"scope": big["variablesReference"], "offset": 999_999}));
    assert_has(&page["variables"], json!([{"name": "[999999]", "value": "1999998"}]));
    let tail = client.call("evaluate_expression", json!({"expression": "long", "offset": 99_990}));
    assert_contains(tail["result"].clone(), "xend");
    assert_contains(client.fail("evaluate_expression", json!({"expression": "exit 3"})), "SystemExit");
    assert_has(&go(&client, "continue_execution"), json!({"exitCode": 0, "output": "done\n"}));
}

#[test]
fn a_slow_inspect_holds_up_neither_the_stop_nor_the_next_step() {
    let Some(client) = client() else { return };
    let report = launch(&client, "slow", &[at(SHOP, "@slow")]);
    assert_stop(&report, "breakpoint", SHOP, "@slow");
    assert_has(&report["locals"], json!({"slow": "#<Slow>"}));
    assert_has(&go(&client, "step_over"), json!({"exitCode": 0, "output": "slow\n"}));
}

#[test]
fn steps_skip_libraries_enter_blocks_and_show_results() {
    let Some(client) = client() else { return };
    launch(&client, "steps", &[at(SHOP, "@library"), at(SHOP, "@each")]);
    assert_stop(&go(&client, "step_into"), "step", SHOP, "@call");
    assert_stop(&go(&client, "step_over"), "breakpoint", SHOP, "@each");
    for marker in ["@block", "@block", "@sum"] {
        assert_stop(&go(&client, "step_over"), "step", SHOP, marker);
    }
    let report = go(&client, "step_out");
    assert_stop(&report, "step", SHOP, "@after");
    assert_has(&report["locals"], json!({"sum": "30", "(returned)": "30"}));
}

#[test]
fn a_step_off_the_end_of_a_block_comes_to_its_next_pass() {
    let Some(client) = client() else { return };
    let file = "ruby/nested.rb";
    for (from, step, to) in
        [("@inner", "step_over", "@outer"), ("@callee", "step_out", "@pass"), ("@down", "step_over", "@level")]
    {
        client.until_stop("debug_command", typed("ruby nested.rb", &[at(file, from)]));
        client.call("clear_breakpoints", json!({}));
        assert_stop(&go(&client, step), "step", file, to);
        assert_eq!(client.eval("row"), "2");
        client.call("close_debug_session", json!({}));
    }
}

#[test]
fn methods_are_named_bare_or_with_their_class() {
    let Some(client) = client() else { return };
    for (name, stops) in [("total", 2), ("Invoice#total", 1), ("Cart.build", 1), ("Cart#nowhere", 0)] {
        let mut report = launch(&client, "steps", &[json!({"function": name})]);
        for _ in 0..stops {
            assert_has(&report, json!({"reason": "function breakpoint"}));
            report = go(&client, "continue_execution");
        }
        assert_has(&report, json!({"state": "stopped", "output": "131\n"}));
        client.call("close_debug_session", json!({}));
    }
}

#[test]
fn a_trace_follows_a_method_through_its_block() {
    let Some(client) = client() else { return };
    let mut arguments = typed("ruby shop.rb steps", &[]);
    arguments.as_object_mut().unwrap().remove("breakpoints");
    arguments["function"] = "Cart#total".into();
    let trace = client.call("trace_function", arguments);
    assert_has(&trace, json!({"returned": "30"}));
    let sums = trace["steps"].as_array().unwrap().iter().filter_map(|step| step["changed"]["sum"].as_str());
    assert_eq!(sums.collect::<Vec<_>>(), ["0", "10", "30"], "{trace}");
}

#[test]
fn rescued_exceptions_stop_only_when_all_are_asked_for() {
    let Some(client) = client() else { return };
    for (mode, texts) in [("uncaught", &["fatal"][..]), ("all", &["rescued", "fatal"]), ("none", &[])] {
        let mut arguments = typed("ruby shop.rb raise", &[]);
        arguments["breakOnExceptions"] = mode.into();
        let mut report = client.until_stop("debug_command", arguments);
        for text in texts {
            assert_stop(&report, "exception", SHOP, "@parse");
            assert_has(
                &report,
                json!({"exception": {"type": "ArgumentError"}, "locals": {"text": format!("{text:?}")}}),
            );
            report = go(&client, "continue_execution");
        }
        assert_has(&report, json!({"state": "stopped", "exitCode": 1}));
        client.call("close_debug_session", json!({}));
    }
}

#[test]
fn every_thread_stops_with_its_own_values() {
    let Some(client) = client() else { return };
    let mut place = at(SHOP, "@work");
    place["condition"] = "pass == 3".into();
    let (mut report, mut ids) = (launch(&client, "workers", &[place]), vec![]);
    while report["state"] == "paused" {
        ids.push(client.eval("id"));
        report = go(&client, "continue_execution");
    }
    ids.sort();
    assert_eq!(ids, ["0", "1", "2", "3"]);
}

#[test]
fn a_hang_shows_threads_that_are_blocked() {
    let Some(client) = client() else { return };
    client.call(
        "debug_command",
        json!({"command": "ruby shop.rb hang", "cwd": crate::support::program("ruby"), "waitMs": 0}),
    );
    eventually("the program", || client.call("get_output", json!({})).to_string().contains("hanging").then_some(()));
    let threads = client.call("diagnose_hang", json!({}))["threads"].clone();
    let named = |thread: &&Value| thread["names"][0] == "waiter";
    let waiter = threads.as_array().unwrap().iter().find(named).unwrap_or_else(|| panic!("no waiter in {threads}"));
    assert_has(&waiter["stack"][0], at(SHOP, "@pop"));
    assert_contains(waiter.to_string(), "pop");
    assert_has(&go(&client, "pause_execution"), json!({"reason": "pause"}));
    assert_eq!(client.eval("waiter.name"), "\"waiter\"");
}
