//! The processes that a program starts.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::{MAIN, assert_stop, at, binary, build, client, shop};
use crate::support::{Client, Project, assert_contains, assert_gone, assert_has, descendants, eventually, signal};

const FAMILY: &str = "cmd/family/main.go";

fn launch(client: &Client, arguments: &str, breakpoint: Value) -> Value {
    static BUILT: OnceLock<String> = OnceLock::new();
    let family = BUILT.get_or_init(|| {
        let binary = format!("{}/go-family", env!("CARGO_TARGET_TMPDIR"));
        build(&shop("cmd/family"), &binary, &[]);
        binary
    });
    client
        .until_stop("debug_command", json!({"command": format!("'{family}' {arguments}"), "breakpoints": [breakpoint]}))
}

#[test]
fn a_child_stops_at_the_same_breakpoint_and_all_end_as_they_would() {
    let Some(client) = client() else { return };
    let parent = launch(&client, "self", at(FAMILY, "@greet"));
    assert_has(&parent, json!({"locals": {"name": "\"parent\""}, "process": null}));
    let child = client.until_stop("continue_execution", json!({}));
    assert_stop(&child, "breakpoint", FAMILY, "@greet");
    assert_has(&child, json!({"locals": {"name": "\"two words\""}, "process": {"name": "go-family"}}));
    assert_ne!(child["threadId"], parent["threadId"], "each is goroutine 1 of its own process");
    let end = client.until_stop("continue_execution", json!({}));
    let output =
        "hello two words\nrenamed [ONLY=this] (exit status 3)\nshell (exit status 4)\nreplaced (exit status 0)\n";
    assert_has(&end, json!({"state": "stopped", "exitCode": 7, "output": output}));
    assert_contains(end["warning"].clone(), "syscall.Exec");
}

#[test]
fn another_binary_stops_unless_it_is_stripped() {
    let Some(client) = client() else { return };
    let project = Project::new();
    build(&shop("cmd/shop"), &project.path("stripped"), &["-ldflags=-s -w"]);
    let report = launch(&client, &format!("others '{}' '{}'", project.path("stripped"), binary()), at(MAIN, "@divide"));
    assert_stop(&report, "breakpoint", MAIN, "@divide");
    let output = "[a b] 4 2 b 3 (exit status 0)\n";
    assert_has(&report, json!({"locals": {"names": r#"["a", "b"]"#}, "output": output}));
    client.until_stop("step_over", json!({}));
    assert_eq!(client.eval("quotient"), "4");
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 0, "output": output}));
}

#[test]
fn a_child_that_is_killed_while_paused_lets_its_parent_go_on() {
    let Some(client) = client() else { return };
    let report = launch(&client, &format!("others '{}'", binary()), at(MAIN, "@divide"));
    signal(report["process"]["pid"].as_u64().unwrap() as u32, "KILL");
    let end = client.until_stop("continue_execution", json!({}));
    assert_has(&end, json!({"exitCode": 0, "output": " (signal: killed)\n"}));
}

#[test]
fn paused_children_end_with_the_session_or_the_server() {
    for killed in [false, true] {
        let Some(client) = client() else { return };
        let first = launch(&client, "pair", at(FAMILY, "@greet"))["locals"]["name"].clone();
        let other = eventually("both children to stop", || {
            let threads = client.call("list_threads", json!({}))["threads"].clone();
            threads.as_array()?.iter().filter(|thread| thread["process"].is_object()).find_map(|thread| {
                let stack = client.outcome(client.begin("get_stack_trace", json!({"threadId": thread["id"]}))).ok()?;
                let asked = json!({"expression": "name", "frameId": stack["stackFrames"][0]["id"]});
                Some(client.call("evaluate_expression", asked)["result"].clone()).filter(|name| *name != first)
            })
        });
        let mut names = [first, other].map(|name| name.as_str().unwrap().to_owned());
        names.sort();
        assert_eq!(names, ["\"ann\"", "\"bob\""]);
        let processes = descendants(client.pid());
        if killed {
            signal(client.pid(), "KILL")
        } else {
            drop(client.call("close_debug_session", json!({})))
        }
        assert_gone(&processes);
    }
}
