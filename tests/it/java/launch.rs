//! The ways to start a Java program.

use std::fs;

use serde_json::json;

use super::{at, classes, javac, line, resume, source};
use crate::support::{Client, Project, Server, assert_contains, assert_has, command, program, require, run};

const TILL: &str = "shop/Till.java";

#[test]
fn a_source_file_is_compiled_with_its_variables() {
    if !require("java") {
        return;
    }
    let project = Project::new();
    let text = "package a;\r\npublic class Other {\r\n  public static void main(String[] args) {\r\n    \
                int n = args.length;\r\n    System.out.println(n);\r\n  }\r\n}\r\n";
    let file = project.write("some 日本/Main.java", text);
    let client = Client::start();
    let launch = json!({
        "command": "java 'some 日本/Main.java' x y", "cwd": project.root(), "breakpoints": [{"file": file, "line": 5}],
    });
    assert_has(&client.until_stop("debug_command", launch), json!({"location": {"file": file}, "locals": {"n": "2"}}));

    project.write("Bad.java", "class Bad { public static void main(String[] args) { int n = \"\"; } }");
    let failure =
        client.fail("debug_command", json!({"command": "java Bad.java", "cwd": project.root(), "waitMs": 120_000}));
    assert_contains(failure, "Bad.java:1: error: incompatible types");
}

#[test]
fn a_jar_finds_its_sources_under_the_working_directory() {
    if !require("java") {
        return;
    }
    let out = Project::new();
    let jar = out.path("shop.jar");
    run(command("jar").args(["-cfe", &jar, "shop.Shop", "-C", classes(), "shop"]));
    let launch =
        json!({"command": format!("java -jar {jar}"), "cwd": program(""), "breakpoints": [{"function": "total"}]});
    assert_has(&Client::start().until_stop("debug_command", launch), json!({"location": at(TILL, "total")}));
}

#[test]
fn start_debugging_takes_a_main_class_a_class_path_and_vm_arguments() {
    if !require("java") {
        return;
    }
    let client = Client::start();
    client.call("create_debug_session", json!({"language": "java"}));
    client.call("set_breakpoint", json!({"function": "Till.total"}));
    let options = json!({
        "mainClass": "shop.Shop", "classpath": classes(), "sourcePath": program("java"), "cwd": classes(),
        "vmArgs": "-Xss2m '-Dgreeting=good day'", "colour": "red",
    });
    let launch = json!({"scriptPath": source("Values.java"), "args": ["a b"], "dapLaunchArgs": options});
    let first = client.call("start_debugging", launch);
    assert_contains(first["warning"].clone(), "colour");
    let report = if first["state"] == "paused" { first } else { resume(&client, "wait_for_stop") };
    assert_has(&report, json!({"location": at(TILL, "total")}));
    assert_contains(resume(&client, "continue_execution")["output"].clone(), "good day [a b]\n");
}

#[test]
fn a_class_without_variable_names_says_why() {
    if !require("java") {
        return;
    }
    let out = Project::new();
    javac(&[], out.root(), &[source("shop/Shop.java"), source(TILL)]);
    let client = Client::start();
    let launch = json!({"command": "java shop.Shop", "cwd": out.root(), "breakpoints": [at(TILL, "total")]});
    let report = client.until_stop("debug_command", launch);
    assert_has(&report, json!({"location": {"line": line(TILL, "total")}, "locals": {"arg0": "6"}}));
    assert_contains(report["warning"].clone(), "shop.Till was compiled without -g");
    assert_contains(client.fail("evaluate_expression", json!({"expression": "sum"})), "javac -g");
}

#[test]
fn two_servers_that_race_for_the_cache_both_work_and_leave_one_copy() {
    if !require("java") {
        return;
    }
    let cache = Project::new();
    let launch = super::launching("shop.Shop", json!({"breakpoints": [at(TILL, "total")], "waitMs": 120_000}));
    let clients = [(); 2].map(|()| Server::new().env("XDG_CACHE_HOME", cache.root()).start());
    let calls = clients.each_ref().map(|client| client.begin("debug_command", launch.clone()));
    for (client, call) in clients.iter().zip(calls) {
        assert_has(&client.outcome(call).unwrap(), json!({"locals": {"sum": "6"}}));
    }
    assert_eq!(fs::read_dir(cache.path("mcp-debugger")).unwrap().count(), 1);
}

#[test]
fn what_cannot_be_launched_says_what_to_do() {
    let client = Server::new().env("JAVA_HOME", "/no/jdk").start();
    assert_contains(client.fail("debug_command", json!({"command": "./mvnw test"})), "Command not found");
    assert_contains(client.fail("debug_command", json!({"command": "java Main"})), "JAVA_HOME is /no/jdk");
}
