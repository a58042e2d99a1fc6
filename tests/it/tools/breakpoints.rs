//! Addressing, listing and removing breakpoints.

use serde_json::json;

use super::{SOURCE, session, start};
use crate::support::{Server, assert_contains, assert_has};

#[test]
fn statements_and_expected_content_address_a_line() {
    let (client, _project) = session(Server::new());
    let set = |more: serde_json::Value| client.try_call("set_breakpoint", more);
    assert_has(
        &set(json!({"file": "walk.txt", "statement": "second = 2"})).unwrap(),
        json!({"line": 2, "anchor": {"statement": "second = 2"}}),
    );
    assert_contains(set(json!({"file": "walk.txt", "statement": "fourth"})).unwrap()["warning"].clone(), "substring");
    assert_contains(set(json!({"file": "walk.txt", "statement": "repeat()"})).unwrap_err(), "3: repeat()\n5: repeat()");
    assert_eq!(set(json!({"file": "walk.txt", "statement": "repeat()", "nearLine": 6})).unwrap()["line"], 5);
    assert_contains(
        set(json!({"file": "walk.txt", "line": 1, "expectedContent": "last = 6"})).unwrap_err(),
        "It is `first = 1`",
    );
    assert_eq!(client.call("list_breakpoints", json!({}))["count"], 3);
}

#[test]
fn anchors_are_found_again_on_restart() {
    let (client, project) = session(Server::new());
    for statement in ["fourth = 4", "last = 6"] {
        client.call("set_breakpoint", json!({"file": "walk.txt", "statement": statement}));
    }
    assert_eq!(start(&client, json!({}))["location"]["line"], 4);
    project.write("walk.txt", format!("new\n{}", SOURCE.replace("last", "final")));
    assert_has(
        &client.call("restart_debugging", json!({})),
        json!({
            "location": {"line": 5},
            "data": {"breakpointsReapplied": 2, "anchorResolution": {"moved": [{"from": 4, "to": 5}], "stale": [{"statement": "last = 6"}]}},
        }),
    );
}

#[test]
fn files_are_read_as_people_save_them() {
    let (client, project) = session(Server::new());
    let utf16: Vec<u8> = "\u{feff}café\r\nnext\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&b"caf\xe9\nnext\n"[..], "\u{feff}café\r\nnext\r\n".as_bytes(), "café\rnext".as_bytes(), &utf16] {
        let set =
            client.call("set_breakpoint", json!({"file": project.write("saved.txt", bytes), "statement": "café"}));
        assert_eq!(
            set["context"]["surrounding"],
            json!([{"line": 1, "content": "café"}, {"line": 2, "content": "next"}])
        );
        assert!(set["warning"].is_null(), "{set}");
        let launch =
            json!({"command": "saved.txt", "language": "mock", "breakpoints": [{"file": "saved.txt", "line": 2}]});
        let stop = client.call("debug_command", launch);
        assert_eq!(stop["context"]["lineContent"], "next");
        client.call("close_debug_session", json!({"sessionId": stop["sessionId"]}));
    }
}

#[test]
fn breakpoints_that_share_a_line_each_do_their_job() {
    let (client, project) = session(Server::new());
    let other = project.write("other.txt", "a\n");
    for breakpoint in [
        json!({"file": "walk.txt", "line": 2, "logMessage": "{{x}} is {x}, sum {x + y}"}),
        json!({"file": "walk.txt", "line": 2, "condition": "x == 10"}),
        json!({"file": "walk.txt", "line": 4, "condition": "x > 10"}),
        json!({"file": other, "line": 1}),
    ] {
        client.call("set_breakpoint", breakpoint);
    }
    assert_has(&start(&client, json!({})), json!({"location": {"line": 2}, "output": "{x} is 10, sum 30\n"}));
    let ended = client.call("continue_execution", json!({}));
    let outcomes =
        json!([{"hits": 1}, {"hits": 1}, {"hits": 0, "why": "condition-never-true"}, {"why": "file-not-loaded"}]);
    assert_has(&ended["breakpoints"], outcomes);
}

#[test]
fn a_step_onto_a_logpoint_logs_and_stays_a_step() {
    let (client, _project) = session(Server::new());
    client.call("set_breakpoint", json!({"file": "walk.txt", "line": 2, "logMessage": "here"}));
    start(&client, json!({"stopOnEntry": true}));
    assert_has(
        &client.call("step_over", json!({})),
        json!({"reason": "step", "location": {"line": 2}, "output": "here\n"}),
    );
}

#[test]
fn breakpoints_are_removed_in_every_way() {
    let (client, project) = session(Server::new());
    let ids = [1, 2, 4, 6]
        .map(|line| client.call("set_breakpoint", json!({"file": "walk.txt", "line": line}))["breakpointId"].clone());
    client.call("set_breakpoint", json!({"function": "main"}));
    assert_has(&client.call("list_breakpoints", json!({})), json!({"count": 4, "functionCount": 1}));
    assert_eq!(start(&client, json!({}))["location"]["line"], 1);
    let remove = |arguments| client.call("remove_breakpoint", arguments)["removed"][0].clone();
    assert_eq!(remove(json!({"breakpointId": ids[1]}))["line"], 2);
    assert_eq!(remove(json!({"file": project.path("walk.txt"), "line": 4}))["id"], ids[2]);
    assert_eq!(remove(json!({"function": "main"}))["functionName"], "main");
    assert_contains(client.fail("remove_breakpoint", json!({"function": "main"})), "No breakpoint matches");
    assert_eq!(client.call("continue_execution", json!({}))["location"]["line"], 6);
    assert_has(&client.call("clear_breakpoints", json!({})), json!({"cleared": 2, "files": ["walk.txt"]}));
}
