//! Explaining failures and tracing calls.

use serde_json::{Value, json};

use super::{at, client};
use crate::explain::{Shop, table};
use crate::support::{Client, assert_contains, assert_has, program, require, tool};

static MINITEST: Shop = Shop {
    toolchains: &["ruby"],
    folder: "ruby",
    prepare: |_| ["ruby shop_test.rb".into(), "ruby main.rb".into()],
    files: ["shop.rb", "shop_test.rb"],
    test: "ShopTest#test_big_discount",
    has_lines: true,
};

table!(MINITEST);

#[track_caller]
fn ask(client: &Client, tool: &str, command: &str, mut more: Value) -> Value {
    (more["command"], more["cwd"], more["waitMs"]) = (json!(command), json!(program("ruby/observed")), json!(110_000));
    client.call(tool, more)
}

/// Each runner's file has a test that passes, one that is skipped, and `test`, which fails on its second call of `rate`.
fn explains(launcher: &str, file: &str, test: &str, message: &str) {
    let Some(client) = client() else { return };
    let command = format!("{launcher} {file}");
    let reply = ask(&client, "explain_failure", &command, json!({}));
    let failure = json!({"test": test, "location": at(&format!("ruby/observed/{file}"), "@wrong")});
    let tests = json!({"failed": 1, "passed": 1, "skipped": 1});
    assert_has(&reply, json!({"complete": true, "tests": tests, "failure": failure}));
    assert_contains(reply["failure"]["exception"]["message"].clone(), message);
    let wrong = json!({"call": 2, "args": {"zone": ":abroad"}, "returned": "-9"});
    assert_has(&reply["suspects"][0], json!({"function": "Postage.rate", "calls": [{"returned": "4"}, wrong]}));
    assert_has(&reply["suspects"][0], at("ruby/observed/postage.rb", "@bug"));

    let trace = ask(&client, "trace_function", &command, json!({"function": "Postage.rate", "call": 2, "test": test}));
    assert_has(&trace, json!({"args": {"zone": ":abroad"}, "returned": "-9"}));
    assert_has(&ask(&client, "debug_command", &command, json!({})), json!({"reason": "exception", "test": test}));
}

#[test]
fn a_minitest_failure_is_explained() {
    explains("ruby", "minitest_test.rb", "ParcelTest#test_abroad", "Actual: -18");
}

#[test]
fn a_test_unit_failure_is_explained_with_its_data() {
    explains("ruby", "unit_test.rb", "test_price[abroad](ParcelTest)", "<-18>");
}

#[test]
fn an_rspec_failure_is_explained_and_a_pending_one_is_none() {
    if require("rspec") {
        let ruby = format!("GEM_PATH='{}:' ruby", tool("rspec"));
        explains(&ruby, "parcel_spec.rb", "parcel_spec.rb[1:3] Postage::Parcel goes abroad", "got: -18");
    }
}

#[test]
fn a_child_belongs_to_its_test_and_the_program_keeps_its_own_coverage() {
    let Some(client) = client() else { return };
    for how in ["forked", "spawned"] {
        let reply = ask(&client, "explain_failure", "ruby children_test.rb", json!({"test": how}));
        assert_has(&reply, json!({"complete": true, "tests": {"failed": 2, "passed": 1}}));
        assert_has(&reply["suspects"][0], at("ruby/observed/postage.rb", "@bug"));
        assert_has(&reply["suspects"][0]["calls"], json!([{"args": {"zone": format!(":{how}")}, "returned": "-9"}]));
    }
}

#[test]
fn each_call_has_its_own_ending_and_its_number_selects_it() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "trace_calls", "ruby endings.rb endings", json!({}));
    let raised = json!({"type": "ArgumentError", "message": "bad 1"});
    let calls = json!([
        {"depth": 0, "function": "Object#endings"},
        {"depth": 1, "function": "Object#rescues", "returned": "nil", "raised": null},
        {"depth": 2, "function": "Object#passes_on", "raised": raised},
        {"depth": 3, "function": "Object#fails", "raised": raised},
        {"depth": 3, "function": "Object#tidy", "returned": "nil"},
        {"depth": 1, "function": "Object#thrown", "returned": null, "raised": null},
        {"depth": 1, "function": "Object#grows", "args": {"list": "[1]", "by": "2"}, "returned": "2"},
        {"depth": 1, "function": "block in <class:Made>", "args": {"n": "4"}, "returned": "8"},
        {"depth": 1, "function": "Double#size", "call": 1, "returned": "11"},
        {"depth": 2, "function": "Base#size", "call": 1, "returned": "5"},
        {"depth": 2, "function": "Base#size", "call": 2, "returned": "6"},
    ]);
    assert_has(&reply, json!({"complete": true, "calls": calls}));
    for call in [&reply["calls"][7], &reply["calls"][10]] {
        let selection = json!({"function": call["function"], "call": call["call"]});
        let trace = ask(&client, "trace_function", "ruby endings.rb endings", selection);
        assert_has(&trace, json!({"args": call["args"], "returned": call["returned"]}));
    }
}

#[test]
fn calls_go_on_after_an_overflow() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "trace_calls", "ruby endings.rb overflows", json!({"depth": 2}));
    let down = json!({"depth": 1, "raised": {"type": "SystemStackError"}});
    assert_has(&reply["calls"], json!([{"returned": ":rescued"}, down, {"depth": 1, "function": "Object#tidy"}]));
}

#[test]
fn calls_past_the_limit_are_counted_and_one_of_them_can_be_the_root() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "trace_calls", "ruby endings.rb many", json!({"depth": 1}));
    assert_has(&reply, json!({"complete": false, "total": 150_003, "calls": [{"returned": "11249925001"}]}));
    let reply = ask(&client, "trace_calls", "ruby endings.rb many", json!({"function": "last"}));
    let calls = json!([{"depth": 0, "returned": "11249925001"}, {"depth": 1, "args": {"n": "1"}}]);
    assert_has(&reply, json!({"complete": true, "total": 2, "calls": calls}));
}

#[test]
fn a_line_is_seen_that_first_runs_when_its_method_is_hot() {
    let Some(client) = client() else { return };
    let passing = json!({"passingCommand": "ruby endings.rb hot 4999"});
    let reply = ask(&client, "explain_failure", "ruby endings.rb hot 5000", passing);
    assert_has(&reply["suspects"][0], at("ruby/observed/endings.rb", "@late"));
    assert_has(&reply["suspects"][0], json!({"callCount": 5001}));
}

#[test]
fn an_expression_is_traced_from_a_stop_which_stays() {
    let Some(client) = client() else { return };
    let breakpoints = [at("ruby/observed/endings.rb", "@start"), json!({"function": "tidy"})];
    ask(&client, "debug_command", "ruby endings.rb tidy", json!({"breakpoints": breakpoints}));
    for _ in 0..2 {
        let reply = client.call("trace_calls", json!({"expression": "rescues(3)"}));
        let calls =
            json!([{"call": 1, "returned": "nil"}, {"raised": {"message": "bad 3"}}, {"depth": 2}, {"depth": 2}]);
        assert_has(&reply, json!({"complete": true, "total": 4, "calls": calls}));
    }
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"reason": "function breakpoint"}));
}

#[test]
fn a_killed_program_has_told_what_it_ran() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", "ruby endings.rb killed", json!({}));
    let suspect = json!({"function": "Object#killed", "calls": [{"unfinished": true}]});
    assert_has(&reply, json!({"outcome": "crashed", "suspects": [suspect]}));
}
