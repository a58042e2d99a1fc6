//! Big output, deep stacks, big values and evaluations that never return.

use serde_json::{Value, json};

use super::{REPLY_LIMIT, output, script, status, stop_at};
use crate::support::{Client, assert_contains, assert_gone, assert_has, descendants, eventually, require};

#[track_caller]
fn bounded(reply: Value) -> Value {
    assert!(reply.to_string().len() <= REPLY_LIMIT, "a reply of {} bytes", reply.to_string().len());
    reply
}

fn every_line_is_kept(name: &str) {
    let client = Client::start();
    let end = client.until_stop("debug_command", json!({"command": script(name, "lines")}));
    assert_has(&end, json!({"state": "stopped", "exitCode": 0}));
    let (text, page) = output(&client);
    assert_eq!(page["dropped"], 0);
    assert_eq!(text.lines().count(), 200_000);
    assert!(text.lines().enumerate().all(|(number, line)| line == format!("line {number}")));
}

fn a_deep_stack_is_paged_to_its_end(name: &str) {
    let client = Client::start();
    let report = bounded(stop_at(&client, name, "deep", "@bottom"));
    assert_eq!(report["stack"].as_array().unwrap().len(), 8);
    let locals = client.call("get_local_variables", json!({"names": ["depth"]}));
    assert_has(&locals, json!({"variables": [{"value": "0"}]}));
    let mut frames: Vec<Value> = vec![];
    while frames.last().is_none_or(|frame| frame["name"] == "deep") {
        let page = bounded(client.call("get_stack_trace", json!({"offset": frames.len()})));
        assert_ne!(page["stackFrames"], json!([]), "the stack ends after {} frames", frames.len());
        frames.extend(page["stackFrames"].as_array().unwrap().iter().cloned());
    }
    assert_eq!(frames.iter().filter(|frame| frame["name"] == "deep").count(), 901);
    let outermost = client.call("evaluate_expression", json!({"expression": "depth", "frameId": frames[900]["id"]}));
    assert_eq!(outermost["result"], "900");
}

/// Follows `nextOffset` to the end.
fn pages(client: &Client, tool: &str, mut arguments: Value) -> impl Iterator<Item = Value> {
    std::iter::from_fn(move || {
        let page = bounded(client.call(tool, arguments["offset"].is_u64().then(|| arguments.clone())?));
        arguments["offset"] = page["truncation"]["nextOffset"].clone();
        Some(page)
    })
}

fn big_values_are_paged_to_their_end(name: &str) {
    let client = Client::start();
    bounded(stop_at(&client, name, "values", "@values"));
    assert_contains(bounded(client.call("get_local_variables", json!({}))).to_string(), "000000000,000000001,");

    let pieces = pages(&client, "evaluate_expression", json!({"expression": "text", "offset": 0}));
    let text: String = pieces.map(|piece| piece["result"].as_str().unwrap().to_owned()).collect();
    let expected: String = (0..1_000_000).map(|number| format!("{number:09},")).collect();
    assert!(text.trim_matches(['\'', '"']) == expected, "{} characters", text.len());

    assert_numbers_from(&client, 990_000);
}

fn assert_numbers_from(client: &Client, mut next: u64) {
    let numbers = bounded(client.call("evaluate_expression", json!({"expression": "numbers"})));
    for page in pages(client, "get_variables", json!({"scope": numbers["variablesReference"], "offset": next})) {
        for item in page["variables"].as_array().unwrap() {
            assert_eq!(item["value"], next.to_string(), "{item}");
            next += 1;
        }
    }
    assert_eq!(next, 1_000_000);
}

#[test]
#[ignore = "takes minutes; `make soak` runs it"]
fn a_million_elements_are_paged_from_first_to_last() {
    for (_, name) in [("python", "big.py"), ("node22", "big.js")].into_iter().filter(|(needed, _)| require(needed)) {
        let client = Client::start();
        stop_at(&client, name, "values", "@values");
        assert_numbers_from(&client, 0);
    }
}

fn an_endless_evaluation_is_named_as_the_cause(name: &str) {
    let client = Client::start();
    stop_at(&client, name, "values", "@values");
    let processes = descendants(client.pid());
    client.fail("evaluate_expression", json!({"expression": "forever()", "timeout": 500}));
    // An adapter that can interrupt it recovers. No adapter may pretend that the scope is empty.
    match client.try_call("get_local_variables", json!({"names": ["small"]})) {
        Ok(locals) => assert_has(&locals, json!({"variables": [{"value": "7"}]})),
        Err(error) => assert_contains(error, "evaluat"),
    }
    client.call("close_debug_session", json!({}));
    assert_gone(&processes);
}

macro_rules! in_python_and_node {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn python() {
                if super::require("python") {
                    super::$test("big.py");
                }
            }

            #[test]
            fn node() {
                if super::require("node22") {
                    super::$test("big.js");
                }
            }
        }
    )*};
}

in_python_and_node!(
    every_line_is_kept,
    a_deep_stack_is_paged_to_its_end,
    big_values_are_paged_to_their_end,
    an_endless_evaluation_is_named_as_the_cause
);

/// Lets the program print 40 MB beyond what is kept, checks the server's memory, and gives what is kept.
fn flood(mode: &str) -> String {
    let client = Client::start();
    client.call("debug_command", json!({"command": script("big.py", mode), "waitMs": 0}));
    let dropped = |bytes: u64| {
        eventually("more output", || {
            bounded(client.call("wait_for_stop", json!({"waitMs": 100})));
            (client.call("get_output", json!({"limit": 1}))["droppedBytes"].as_u64()? > bytes).then_some(())
        });
        status(client.pid(), "VmRSS")
    };
    let (early, late) = (dropped(8 << 20), dropped(40 << 20));
    assert!(late < early + 12 * 1024, "memory grew from {early} to {late} KiB");
    assert_has(&bounded(client.until_stop("pause_execution", json!({}))), json!({"state": "paused"}));
    let kept = output(&client).0;
    assert!((7 << 20..=8 << 20).contains(&kept.len()), "{} bytes are kept", kept.len());
    kept
}

#[test]
fn endless_output_keeps_its_start_and_its_newest_part_in_flat_memory() {
    if require("python") {
        let kept = flood("endless");
        let number = |line: Option<&str>| line.unwrap().parse::<u32>().unwrap();
        assert_eq!([number(kept.lines().next()), number(kept.lines().nth(2000))], [0, 20]);
        assert!(number(kept.lines().nth_back(1)) > 4000);
    }
}

#[test]
fn an_endless_line_is_bounded_too() {
    if require("python") {
        assert!(flood("unbroken").bytes().all(|byte| byte == b'x'));
    }
}
