//! The core against a scripted adapter, for the orders and faults that real ones show too rarely to test.

mod model;
mod stops;

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, assert_contains, assert_has, eventually, require, tool};

pub struct Scripted {
    client: Client,
    project: Project,
}

impl Scripted {
    fn new(quirk: &str) -> Option<Self> {
        Self::served_by(Server::new(), quirk)
    }

    pub fn served_by(server: Server, quirk: &str) -> Option<Self> {
        let project = require("python").then(Project::new)?;
        let command =
            [&tool("venv/bin/python"), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/scripted/adapter.py"), quirk];
        let config = json!({"adapters": {"scripted": {"command": command, "transport": "stdio", "extensions": ["txt"], "attach": {}}}});
        let client =
            server.cwd(project.root()).args(["--config", &project.write("config.json", config.to_string())]).start();
        project.write("lines.txt", "line\n".repeat(50));
        client.call("create_debug_session", json!({"language": "scripted"}));
        Some(Self { client, project })
    }

    pub fn start(&self) -> Result<Value, String> {
        self.client.try_call("start_debugging", json!({"scriptPath": self.project.path("lines.txt")}))
    }

    fn call(&self, tool: &str) -> Value {
        self.client.call(tool, json!({}))
    }
}

#[test]
fn every_order_of_handshake_and_stop_gives_the_same_stops() {
    for quirk in ["plain", "early-initialized", "held-launch", "stop-first"] {
        let Some(scripted) = Scripted::new(quirk) else { return };
        assert_has(
            &scripted.start().unwrap(),
            json!({"state": "paused", "location": {"line": 1}, "locals": {"n": "1"}}),
        );
        assert_has(&scripted.call("continue_execution"), json!({"reason": "breakpoint", "location": {"line": 2}}));
        let stepped = scripted.call("step_over");
        assert_eq!((&stepped["changed"], &stepped["locals"]), (&json!({"n": "3"}), &Value::Null), "{quirk}: {stepped}");
    }
}

#[test]
fn a_refused_launch_carries_the_adapters_words() {
    let Some(scripted) = Scripted::new("refuses-launch") else { return };
    assert_contains(scripted.start().unwrap_err(), "no such runtime");
    assert_eq!(scripted.call("list_debug_sessions")["sessions"][0]["state"], "error");
}

#[test]
fn what_is_attached_by_port_cannot_start_a_process_here() {
    let Some(scripted) = Scripted::new("plain") else { return };
    let report = scripted.client.until_stop("attach_to_process", json!({"port": 1}));
    assert_eq!(report["locals"]["who"], "An attach by port starts no process.");
}

#[test]
fn a_refused_resume_leaves_the_program_paused() {
    let Some(scripted) = Scripted::new("refuses-resume") else { return };
    scripted.start().unwrap();
    assert_contains(scripted.client.fail("continue_execution", json!({})), "a core file cannot run");
    assert_eq!(scripted.client.eval("n"), "1");
}

#[test]
fn a_broken_adapter_ends_only_its_run_and_restart_recovers() {
    for (quirk, words) in [
        ("dies", "heap corrupted"),
        ("garbage", "Segmentation fault"),
        ("giant", "64 MiB"),
        ("hangs", "scripted has hung"),
    ] {
        let Some(scripted) = Scripted::new(quirk) else { return };
        scripted.start().unwrap();
        assert_contains(scripted.client.fail("continue_execution", json!({"waitMs": 600_000})), words);
        assert_eq!(scripted.call("list_debug_sessions")["sessions"][0]["state"], "error");
        assert_has(&scripted.call("restart_debugging"), json!({"state": "paused", "locals": {"n": "1"}}));
    }
}

#[test]
fn a_silent_adapter_is_named_and_later_reads_give_the_cause() {
    let Some(scripted) = Scripted::new("plain") else { return };
    scripted.start().unwrap();
    let timeout = scripted.client.fail("evaluate_expression", json!({"expression": "forever", "timeout": 100}));
    assert_contains(timeout, "scripted did not answer the evaluation of `forever`");
    assert_contains(
        scripted.client.fail("get_local_variables", json!({})),
        "still busy with the evaluation of `forever`",
    );
    assert_eq!(scripted.call("restart_debugging")["locals"]["n"], "1");
}

#[test]
fn a_flood_of_output_arrives_whole_before_the_end() {
    let Some(scripted) = Scripted::new("flood") else { return };
    assert_has(&scripted.start().unwrap(), json!({"state": "stopped", "exitCode": 3}));
    let (mut text, mut page) = (String::new(), json!({"nextSince": 0, "hasMore": true}));
    while page["hasMore"] == true {
        page = scripted.client.call("get_output", json!({"since": page["nextSince"]}));
        text.extend(page["entries"].as_array().unwrap().iter().map(|entry| entry["output"].as_str().unwrap()));
    }
    assert!(text == (0..20_000).map(|number| format!("{number}\n")).collect::<String>(), "{} bytes", text.len());
}

#[test]
fn simultaneous_stops_are_each_reported() {
    let Some(scripted) = Scripted::new("twins") else { return };
    let (first, second) = (scripted.start().unwrap(), scripted.call("continue_execution"));
    assert_ne!(first["threadId"], second["threadId"]);
    assert_eq!(second["locals"]["n"], "1", "the program has not run");
    assert_eq!(scripted.call("continue_execution")["locals"]["n"], "2");
}

#[test]
fn children_with_colliding_ids_are_kept_apart() {
    let Some(scripted) = Scripted::new("children") else { return };
    let first = scripted.start().unwrap();
    let second = scripted.client.until_stop("continue_execution", json!({}));
    let mut names = [&first, &second]
        .map(|stop| (stop["process"]["name"].as_str().unwrap(), stop["locals"]["who"].as_str().unwrap()));
    names.sort();
    assert_eq!(names, [("left", "left"), ("right", "right")]);
    assert_ne!(first["threadId"], second["threadId"]);
    assert_contains(scripted.client.fail("get_scopes", json!({"frameId": first["stack"][0]["id"]})), "stale");
    assert_eq!(
        scripted.client.call("continue_execution", json!({"waitMs": 200}))["state"],
        "running",
        "a child's end is not the run's"
    );
}

#[test]
fn a_stop_between_calls_is_not_run_past() {
    let Some(scripted) = Scripted::new("plain") else { return };
    scripted.start().unwrap();
    assert_eq!(scripted.client.call("continue_execution", json!({"waitMs": 0}))["state"], "running");
    let stop =
        eventually("the stop", || Some(scripted.call("continue_execution")).filter(|reply| reply["state"] == "paused"));
    assert_eq!(stop["location"]["line"], 2, "{stop}");
}

#[test]
fn a_moved_breakpoint_says_so() {
    let Some(scripted) = Scripted::new("plain") else { return };
    scripted.start().unwrap();
    let set = scripted.client.call("set_breakpoint", json!({"file": "lines.txt", "line": 7}));
    assert_has(&set, json!({"line": 8, "requestedLine": 7, "verified": true}));
    assert_contains(set["warning"].clone(), "moved");
}
