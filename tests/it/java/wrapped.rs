//! JVMs behind a shell, a script or make.

use std::fs;

use serde_json::json;

use super::{at, classes, javac, line, resume, source, transcript};
use crate::support::{Client, Project, assert_contains, assert_has, descendants, program, require};

const FAMILY: &str = "Family.java";

#[test]
fn each_jvm_of_a_script_stops_and_prints_what_it_would() {
    if !require("java") {
        return;
    }
    let project = Project::new();
    project.write("options", format!("-cp \"{}\" # no line end", classes()));
    let script = r#"#!/bin/sh
        java -version 2>&1 | head -n 1 | grep -c version
        "$(readlink -f "$(command -v java)")" '-Dodd=a "b\ #c' @options Family child first 2>&1
        java @options Family child 'second one' '' | tr a-z A-Z
        CLASSPATH="$CLASSES" java Family child @options
        java -agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0 @options Family child own
    "#;
    project.script("run.sh", script);
    let client = Client::start();
    let mut launch = json!({"command": "./run.sh", "cwd": project.root(), "breakpoints": [at(FAMILY, "greet")]});
    launch["env"] = json!([format!("CLASSES={}", classes())]);
    let first = client.until_stop("debug_command", launch);
    assert_has(&first, json!({"location": at(FAMILY, "greet"), "locals": {"name": "\"first\""}, "warning": null}));
    assert_eq!(client.eval(r#"System.getProperty("odd")"#), r#""a \"b\\ #c""#);
    assert_eq!(client.eval("ProcessHandle.current().pid()"), first["process"]["pid"].to_string());
    assert_has(&resume(&client, "continue_execution"), json!({"locals": {"name": "\"second one\"", "count": "3"}}));
    assert_has(&resume(&client, "continue_execution"), json!({"locals": {"name": "\"@options\""}}));
    let last = resume(&client, "continue_execution");
    assert_has(&last, json!({"state": "stopped", "exitCode": 3}));
    assert_contains(last["warning"].clone(), "a debug agent of its own");
    assert_eq!(transcript(&client), "1\nhello first 2\nHELLO SECOND ONE 3\nhello @options 2\nhello own 2\n");
}

#[test]
fn a_source_file_behind_a_shell_has_its_locals() {
    if !require("java") {
        return;
    }
    let client = Client::start();
    let report =
        client.until_stop("debug_command", json!({"command": "cd java && java Unwinds.java", "cwd": program("")}));
    let expected = json!({"language": "java", "location": at("Unwinds.java", "fail"), "locals": {"why": "\"fatal\""}});
    assert_has(&report, expected);
}

#[test]
fn no_adapter_starts_until_a_jvm_does() {
    if !require("java") {
        return;
    }
    let client = Client::start();
    let launch = json!({"command": "javac -version; echo ready; read go", "cwd": program("java"), "waitMs": 0});
    client.call("debug_command", launch);
    crate::support::eventually("the compiler's end", || transcript(&client).contains("ready").then_some(()));
    let names = descendants(client.pid()).into_iter().map(|pid| fs::read_to_string(format!("/proc/{pid}/comm")));
    assert!(!names.flatten().any(|name| name == "java\n"));
}

#[test]
fn classes_are_swapped_in_a_jvm_that_make_started() {
    if !require("java") {
        return;
    }
    let project = Project::copy_of("java/shop");
    let files = [project.path("Shop.java"), project.path("Till.java")];
    project.write("Makefile", "run:\n\t@javac -J-XX:TieredStopAtLevel=1 -g -d out *.java\n\t@java -cp out shop.Shop\n");
    let client = Client::start();
    let breakpoints = json!([{"file": files[0], "line": line("shop/Shop.java", "share")}]);
    client.until_stop("debug_command", json!({"command": "make", "cwd": project.root(), "breakpoints": breakpoints}));
    assert_eq!(client.eval("Till.total(1)"), "10");
    fs::write(&files[1], fs::read_to_string(source("shop/Till.java")).unwrap().replace("sum * 10", "sum * 1000"))
        .unwrap();
    javac(&["-g"], &project.path("new"), &files[1..]);
    assert_has(&client.call("redefine_classes", json!({"classesDir": "new"})), json!({"redefined": ["shop.Till"]}));
    assert_contains(resume(&client, "continue_execution")["output"].clone(), "6000 21");
}
