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

fn big_values_can_be_read_anywhere(name: &str) {
    let client = Client::start();
    bounded(stop_at(&client, name, "values", "@values"));
    assert_contains(bounded(client.call("get_local_variables", json!({}))).to_string(), "000000000,000000001,");

    let piece =
        |offset: usize| bounded(client.call("evaluate_expression", json!({"expression": "text", "offset": offset})));
    assert_contains(piece(0)["result"].clone(), "000000000,000000001,");
    assert_contains(piece(5_000_000)["result"].clone(), "000500001,000500002,");
    assert_contains(piece(9_999_900)["result"].clone(), "000999998,000999999,");

    let numbers = bounded(client.call("evaluate_expression", json!({"expression": "numbers"})));
    for offset in [0, 500_000, 999_990] {
        let page =
            bounded(client.call("get_variables", json!({"scope": numbers["variablesReference"], "offset": offset})));
        let values = page["variables"].as_array().unwrap().iter().take(10).map(|item| item["value"].as_str().unwrap());
        assert!(values.eq((offset..offset + 10).map(|number| number.to_string())), "{page}");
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
    big_values_can_be_read_anywhere,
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
