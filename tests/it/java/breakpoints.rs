//! Where breakpoints bind.

use serde_json::{Value, json};

use super::{at, debug, launching, line, resume, source};
use crate::support::{Client, assert_has, require};

const SHOP: &str = "shop/Shop.java";

/// Every report from `first` on, the last being the end.
fn all_reports(client: &Client, first: Value) -> Vec<Value> {
    let next = |report: &Value| (report["state"] == "paused").then(|| resume(client, "continue_execution"));
    std::iter::successors(Some(first), next).collect()
}

fn lines(reports: &[Value]) -> Vec<u64> {
    reports.iter().filter_map(|report| report["location"]["line"].as_u64()).collect()
}

#[test]
fn lines_bind_in_every_kind_of_class() {
    let mut breakpoints = ["comment", "lambda", "anonymous", "wrapped"].map(|marker| at(SHOP, marker)).to_vec();
    breakpoints.extend([at("shop/Till.java", "total"), at("shop/Till.java", "outside")]);
    let Some((client, first)) = debug("shop.Shop", json!({"breakpoints": breakpoints})) else { return };
    assert_eq!(client.eval("stock + Shop.this.stock"), "24");
    let reports = all_reports(&client, first);
    let mut expected = ["inner", "lambda", "lambda", "anonymous", "wrapped"].map(|marker| line(SHOP, marker)).to_vec();
    expected.push(line("shop/Till.java", "total"));
    assert_eq!(lines(&reports), expected);
    assert_has(&reports[2], json!({"locals": {"item": "2", "bonus": "3"}}));
    assert_has(&reports[3], json!({"locals": {"bonus": "3"}, "warning": null}));
    assert_has(&reports[6]["breakpoints"][5], json!({"hits": 0, "why": "no-code-on-line"}));
}

#[test]
fn a_class_name_stands_for_its_file() {
    let breakpoints = json!([
        {"file": "Shop", "line": line(SHOP, "inner")},
        {"file": "shop.Till", "line": line("shop/Till.java", "total")},
    ]);
    let Some((client, first)) = debug("shop.Shop", json!({"breakpoints": breakpoints})) else { return };
    assert_has(&first, json!({"location": at(SHOP, "inner")}));
    assert_has(&resume(&client, "continue_execution"), json!({"location": at("shop/Till.java", "total")}));
}

#[test]
fn functions_bind_every_overload_and_count_calls_not_loop_passes() {
    let names = ["Shop.<init>", "helper", "shop.Till.total", "gcd"].map(|name| json!({"function": name}));
    let Some((client, first)) = debug("shop.Shop", json!({"breakpoints": names})) else { return };
    assert_has(&first, json!({"reason": "function breakpoint", "location": {"function": "Shop.<init>"}}));
    let locals: Value = all_reports(&client, first).iter().map(|report| report["locals"].clone()).collect();
    let expected = json!([
        {"stock": "12"}, {"stock": "5"}, {"count": "1"}, {"name": "\"four\""}, {"sum": "6"},
        {"a": "1071"}, {"a": "4"}, null,
    ]);
    assert_has(&locals, expected);
}

#[test]
fn a_watch_names_the_line_that_changed_that_one_object() {
    let Some((client, _)) = debug("shop.Shop", json!({"breakpoints": [at(SHOP, "share")]})) else { return };
    let report = client.call("watch_value", json!({"expression": "shop.stock", "waitMs": 120_000}));
    let watch = json!({"before": "12", "after": "10", "file": source(SHOP), "line": line(SHOP, "write")});
    assert_has(&report, json!({"reason": "data breakpoint", "watch": watch, "locals": {"count": "2"}}));
}

#[test]
fn a_trace_has_the_return_value_of_a_deeply_recursive_call() {
    if !require("java") {
        return;
    }
    let trace =
        Client::start().call("trace_function", launching("shop.Shop", json!({"function": "fib", "waitMs": 120_000})));
    assert_has(&trace, json!({"args": {"n": "22"}, "returned": "17711"}));
}

#[test]
fn a_line_of_a_finally_block_is_hit_on_every_way_out() {
    let places = ["first", "second"].map(|marker| {
        let mut place = at("Cleanup.java", marker);
        place["logMessage"] = "{number}".into();
        place
    });
    let Some((_client, end)) = debug("Cleanup", json!({"breakpoints": places})) else { return };
    assert_has(&end, json!({"exitCode": 0, "breakpoints": [{"hits": 3}, {"hits": 3}]}));
}
