//! The processes that a program starts, and who may connect in their place.

use std::fs;
use std::io::Read;
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use super::{at, classes, debug, resume, transcript};
use crate::support::{
    Client, Project, assert_contains, assert_gone, assert_has, descendants, eventually, require, require_that,
};

const FAMILY: &str = "Family.java";

#[test]
fn a_child_jvm_stops_at_the_same_breakpoint_and_all_end_as_they_would() {
    let Some((client, parent)) = debug("Family parent", json!({"breakpoints": [at(FAMILY, "greet")]})) else { return };
    assert_has(&parent, json!({"locals": {"name": "\"parent\""}, "process": null}));
    let child = resume(&client, "continue_execution");
    assert_has(&child, json!({"location": at(FAMILY, "greet"), "locals": {"name": "\"two words\"", "count": "3"}}));
    assert_ne!(child["threadId"], parent["threadId"]);
    assert_eq!(client.eval("ProcessHandle.current().pid()"), child["process"]["pid"].to_string());
    let last = resume(&client, "continue_execution");
    assert_has(&last, json!({"locals": {"name": "\"same options\""}}));
    assert_contains(last["warning"].clone(), "a debug agent of its own");
    assert_has(&resume(&client, "continue_execution"), json!({"state": "stopped", "exitCode": 7}));
    let lines = "hello parent 1\nhello two words 3 (3)\nshell (4)\nhello own agent 3 (3)\nhello same options 3 (3)\n";
    assert_eq!(transcript(&client), lines);
}

#[test]
fn a_jvm_that_the_program_starts_through_a_shell_stops_too() {
    let is_root = fs::metadata("/proc/self").unwrap().uid() == 0;
    if !require_that(is_root, "only root's own launches have the spawn gate") {
        return;
    }
    let Some((client, child)) = debug("Family shell", json!({"breakpoints": [at(FAMILY, "greet")]})) else { return };
    assert_has(&child, json!({"locals": {"name": "\"behind a shell\""}, "warning": null}));
    assert_has(&resume(&client, "continue_execution"), json!({"exitCode": 0}));
    assert_eq!(transcript(&client), "hello behind a shell 3 (5)\n");
}

#[test]
fn a_paused_child_ends_with_the_session() {
    let mut breakpoint = at(FAMILY, "greet");
    breakpoint["condition"] = json!("count == 3");
    let Some((client, child)) = debug("Family parent", json!({"breakpoints": [breakpoint]})) else { return };
    assert_has(&child, json!({"process": {"name": "java"}}));
    let processes = descendants(client.pid());
    client.call("close_debug_session", json!({}));
    assert_gone(&processes);
}

#[test]
fn a_stranger_on_the_debug_port_is_turned_away() {
    if !require("java") {
        return;
    }
    let project = Project::new();
    let wrapper = "#!/bin/sh\necho \"$1\" > told; mv told option; read go; exec java \"$@\"\n";
    let wrapper = project.write("java", wrapper);
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o700)).unwrap();
    let client = Client::start();
    let command = format!("./java -cp '{}' Family child me", classes());
    let launch = json!({"command": command, "cwd": project.root(), "breakpoints": [at(FAMILY, "greet")], "waitMs": 0});
    client.call("debug_command", launch);
    let option = eventually("the port", || fs::read_to_string(project.path("option")).ok());
    let mut heard = vec![];
    TcpStream::connect(option.trim_end().rsplit('=').next().unwrap()).unwrap().read_to_end(&mut heard).unwrap();
    assert_eq!(heard, b"");
    client.call("write_stdin", json!({"text": "\n", "waitMs": 0}));
    assert_has(&resume(&client, "wait_for_stop"), json!({"locals": {"name": "\"me\""}}));
}
