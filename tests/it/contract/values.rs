//! Values: previews, pages, parameters and results; and the dump of a running program.

use serde_json::{Value, json};

use super::{Fixture, grammar};
use crate::scenarios::stage::names;
use crate::support::{assert_has, eventually};

const MAX_TEXT: usize = 8192;

pub fn at_one_stop(fixture: &Fixture) {
    let report = fixture.launch("values", &[fixture.at("@values", json!({}))]);
    assert_has(&report, json!({"location": {"line": fixture.line("@values")}}));
    long_string(fixture);
    long_containers(fixture);
    cycle(fixture);
    pages(fixture);
    result(fixture);
    dump(fixture);
}

#[track_caller]
fn preview(fixture: &Fixture, expression: &str) -> String {
    let preview = fixture.client.eval(expression);
    if let Err(fault) = grammar::check(&preview) {
        panic!("the preview of {expression} {fault}: {preview}");
    }
    preview
}

fn long_string(fixture: &Fixture) {
    let whole = format!("q\"\nééééé{}", "x".repeat(19_992));
    let length = |text: &str| if fixture.subject.counts_bytes { text.len() } else { text.chars().count() };
    let (shown, omitted) = grammar::cut_string(&preview(fixture, "text")).expect("`text` is a cut string");
    assert!(whole.starts_with(&shown), "`text` starts {:?}", shown.chars().take(20).collect::<String>());
    assert_eq!((length(&shown), omitted), (MAX_TEXT, length(&whole) - MAX_TEXT), "units shown and left out");

    let outer = preview(fixture, "texts");
    let (shown, omitted) = grammar::cut_string(&outer).unwrap_or_else(|| panic!("no cut string in {outer}"));
    assert!(whole.starts_with(&shown), "{outer}");
    assert_eq!(length(&shown) + omitted, length(&whole), "{outer}");

    let (mut paged, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let page = fixture.client.call("evaluate_expression", json!({"expression": "text", "offset": offset}));
        paged += page["result"].as_str().unwrap();
        offset = page["truncation"]["nextOffset"].clone();
    }
    assert!(grammar::whole_string(&paged) == Some(whole), "the pages are not the whole literal: {paged:.20}");
}

/// `numbers` holds 1000 to 1999, and the values of `table` are 5000 to 5999.
fn long_containers(fixture: &Fixture) {
    let list = preview(fixture, "numbers");
    let (items, omitted) = grammar::cut_items(&list).unwrap_or_else(|| panic!("{list} does not end in a count"));
    let shown: Vec<_> = grammar::numbers(items).filter(|number| *number >= 1000).collect();
    let expected: Vec<_> = (1000..2000 - omitted).collect();
    assert!(!expected.is_empty() && shown.ends_with(&expected), "the items and the count disagree in {list}");

    if fixture.subject.has_maps {
        let map = preview(fixture, "table");
        let (items, omitted) = grammar::cut_items(&map).unwrap_or_else(|| panic!("{map} does not end in a count"));
        assert_eq!(grammar::numbers(items).filter(|number| *number >= 5000).count() + omitted, 1000, "{map}");
    }
}

fn cycle(fixture: &Fixture) {
    let ring = preview(fixture, "ring");
    assert!(grammar::numbers(&ring).any(|number| number == 7) && ring.contains("next"), "{ring}");
    assert!(grammar::has_closed_cut(&ring), "the cycle is not marked between brackets in {ring}");
}

fn pages(fixture: &Fixture) {
    let page = |expression: &str| {
        let reply = fixture.client.call("evaluate_expression", json!({"expression": expression, "offset": 990}));
        let children = reply["variables"].as_array().unwrap_or_else(|| panic!("no children in {reply}"));
        children.iter().map(|child| child["value"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(page("numbers"), (1990..2000).map(|number| number.to_string()).collect::<Vec<_>>());
    if fixture.subject.has_maps {
        let entries = page("table");
        let values = entries.iter().flat_map(|entry| grammar::numbers(entry)).filter(|number| *number >= 5000);
        assert_eq!(values.count(), 10, "{entries:?}");
    }
    let wire = fixture.wire();
    let longest = wire.objects().filter_map(|object| object["variables"].as_array()).map(Vec::len).max();
    assert!(longest.is_some_and(|length| length < 990), "the adapter must cut the page, and sent {longest:?}");
}

/// Steps to the caller. The result is shown just before the call is left, or just after, or both.
fn result(fixture: &Fixture) {
    let mut results = vec![];
    for _ in 0..10 {
        let report = fixture.go("step_over");
        let is_inside = names(&report["location"]["function"], "values");
        let name = if is_inside { "(return)" } else { "(returned)" };
        let locals = fixture.client.call("get_local_variables", json!({}));
        let found = locals["variables"].as_array().into_iter().flatten().find(|local| local["name"] == name);
        results.extend(found.map(|local| local["value"].clone()));
        if !is_inside {
            assert!(!results.is_empty() && results.iter().all(|value| value == "60000"), "results: {results:?}");
            return;
        }
    }
    panic!("ten steps did not leave the call");
}

fn dump(fixture: &Fixture) {
    let client = &fixture.client;
    client.call("continue_execution", json!({"waitMs": 0}));
    eventually("a thread in `spin`", || {
        let diagnosis = client.call("diagnose_hang", json!({}));
        diagnosis["threads"].to_string().contains("spin").then_some(())
    });
    let wire = fixture.wire();
    let answer = wire.objects().filter(|object| object["command"] == "mcpDump" && object["success"] == true).last();
    assert_eq!(answer.is_some(), fixture.subject.answers_dump, "whether mcpDump was answered");
    if let Some(answer) = answer {
        let threads = answer["body"]["threads"].as_array().unwrap();
        let spins = |thread: &Value| thread["frames"].as_array().unwrap().iter().any(|f| names(&f["name"], "spin"));
        assert!(threads.iter().all(|thread| thread["name"].is_string()) && threads.iter().any(spins), "{answer}");
    }
    // It runs on as it was, so its next stop is at a new breakpoint.
    client.call("set_breakpoint", fixture.at("@tick", json!({})));
    let stop = fixture.go("wait_for_stop");
    assert_has(&stop, json!({"reason": "breakpoint", "location": {"line": fixture.line("@tick")}}));
}

/// The header of `add` also has the word `result`, in a comment. Only the runtime knows that it is no parameter.
pub fn traced_call(fixture: &Fixture) {
    let arguments = fixture.debuggee.launch_arguments("rules", json!({"function": "add", "call": 4}));
    let trace = fixture.client.call("trace_function", arguments);
    assert_eq!((&trace["args"], &trace["returned"]), (&json!({"a": "3", "b": "3"}), &json!("6")), "{trace}");
    let wire = fixture.wire();
    if wire.objects().any(|object| object["mcpTrace"] == true) {
        let events = wire.objects().filter(|object| object["event"] == "mcpTrace").map(|event| &event["body"]);
        let events = events.filter(|body| body["kind"] != "line");
        let told: Vec<_> = events.map(|body| json!([body["kind"], body["value"]["value"]])).collect();
        assert_eq!(told, [json!(["returned", "6"])], "the events of an adapter that traces calls");
    }
    for (name, is_parameter) in [("a", true), ("b", true), ("result", false)] {
        let locals = wire.objects().filter(|object| object["name"] == name && object["value"].is_string());
        let marks: Vec<bool> = locals.map(|local| local["mcpParameter"] == true).collect();
        assert!(!marks.is_empty() && !marks.contains(&!is_parameter), "mcpParameter on {name}: {marks:?}");
    }
}
