//! Breakpoints: rules, records and facts.

use serde_json::{Value, json};

use super::Fixture;
use crate::scenarios::stage::names;
use crate::support::{assert_contains, assert_has, line_of, program};

pub fn on_lines(fixture: &Fixture) {
    run(fixture, false);
}

pub fn on_lines_and_functions(fixture: &Fixture) {
    run(fixture, true);
    let wire = fixture.wire();
    let sent = |line: u64| {
        let lists = wire.objects().filter_map(|object| object["breakpoints"].as_array());
        let ruled = |entry: &&Value| entry["line"] == line && entry["mcp"]["key"].is_u64();
        lists.map(|list| list.iter().filter(ruled).count()).max()
    };
    assert_eq!(sent(fixture.line("@shared")), Some(6), "each breakpoint of the line is an entry of its own");
    let last_record = json!([{"value": "8"}, {"value": "28"}]);
    assert!(wire.objects().any(|object| object["key"].is_u64() && object["values"] == last_record), "no mcpRecord");
}

/// The loop passes `@shared` with `i` from 0 to 8, and calls `add` there with `b` = `i`. By the language's own rules,
/// which differ from a guess at the preview, `flag` is true only where `i` is 5.
fn run(fixture: &Fixture, with_functions: bool) {
    let unused = program(&format!("scenario/{}", fixture.subject.adapter.unused));
    let mut breakpoints = vec![
        fixture.at("@shared", json!({"condition": "flag"})),
        fixture.at("@shared", json!({"logMessage": "pass {i} has {total}"})),
        fixture.at("@shared", json!({"hitCondition": "%3"})),
        fixture.at("@shared", json!({"condition": "no_such_name > 1"})),
        fixture.at("@shared", json!({"condition": "i > 100"})),
        fixture.at("@dead", json!({})),
        json!({"file": unused, "line": line_of(&unused, "@unused")}),
    ];
    if with_functions {
        breakpoints.extend([
            json!({"function": "add", "condition": "b == 3"}),
            json!({"function": "add", "hitCondition": "5"}),
        ]);
    }
    let first = fixture.launch("rules", &breakpoints);
    assert_at_shared(fixture, &first, "2", &[0, 3, 1, 0, 0]);

    // These send all of the file's, and all function breakpoints, again. The counts so far must survive that.
    fixture.client.call("set_breakpoint", fixture.at("@shared", json!({"condition": "i == 7"})));
    if with_functions {
        fixture.client.call("set_breakpoint", json!({"function": "add", "condition": "b == 4"}));
        assert_in_add(fixture, "3", &[1, 0, 0]);
        assert_in_add(fixture, "4", &[1, 1, 1]);
    }
    // Two rules hold on this pass, and it is one stop.
    assert_at_shared(fixture, &fixture.go("continue_execution"), "5", &[1, 6, 2, 0, 0, 0]);
    assert_at_shared(fixture, &fixture.go("continue_execution"), "7", &[1, 8, 2, 0, 0, 1]);
    assert_at_shared(fixture, &fixture.go("continue_execution"), "8", &[1, 9, 3, 0, 0, 1]);

    let end = fixture.go("continue_execution");
    assert_has(&end, json!({"state": "stopped", "exitCode": 0}));
    let missed: Vec<_> = end["breakpoints"].as_array().unwrap().iter().filter(|entry| entry["hits"] == 0).collect();
    let whys: Vec<_> = missed.iter().map(|entry| entry["why"].as_str().unwrap_or_default()).collect();
    assert_eq!(whys, ["condition-error", "condition-never-true", "not-reached", "file-not-loaded"], "{end}");
    assert_contains(missed[0]["error"].clone(), "no_such_name");

    let output = fixture.client.call("get_output", json!({}));
    let output: String = output["entries"].as_array().unwrap().iter().flat_map(|e| e["output"].as_str()).collect();
    let logged: Vec<_> = output.lines().filter(|line| line.starts_with("pass ")).collect();
    let expected: Vec<_> = (0..9).map(|i| format!("pass {i} has {}", (0..i).sum::<u32>())).collect();
    assert_eq!(logged, expected);
}

/// `hits` are those of the breakpoints on the line, oldest first.
#[track_caller]
fn assert_at_shared(fixture: &Fixture, report: &Value, pass: &str, hits: &[u64]) {
    let line = fixture.line("@shared");
    assert_has(report, json!({"reason": "breakpoint", "location": {"line": line}, "locals": {"i": pass}}));
    let listed = fixture.client.call("list_breakpoints", json!({"file": fixture.debuggee.source}));
    let on_line = listed["breakpoints"].as_array().unwrap().iter().filter(|entry| entry["line"] == line);
    assert_eq!(on_line.map(hits_of).collect::<Vec<_>>(), hits, "hits where i is {pass}: {listed}");
}

#[track_caller]
fn assert_in_add(fixture: &Fixture, argument: &str, hits: &[u64]) {
    let report = fixture.go("continue_execution");
    assert_has(&report, json!({"reason": "function breakpoint", "locals": {"b": argument}}));
    assert!(names(&report["location"]["function"], "add"), "{report}");
    let listed = fixture.client.call("list_breakpoints", json!({}));
    let counted: Vec<_> = listed["functionBreakpoints"].as_array().unwrap().iter().map(hits_of).collect();
    assert_eq!(counted, hits, "hits where b is {argument}: {listed}");
}

fn hits_of(breakpoint: &Value) -> u64 {
    breakpoint["hits"].as_u64().unwrap_or(0)
}
