//! Attaching to a JVM that listens for a debugger.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::json;

use super::{at, classes, javac, resume, source};
use crate::support::{Client, Project, assert_contains, assert_has, command, program, require, tool};

struct Jvm {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    port: u16,
}

impl Jvm {
    fn listen(suspend: &str) -> Self {
        Self::running(suspend, &["-cp", classes(), "Threads", "tick"])
    }

    fn running(suspend: &str, words: &[&str]) -> Self {
        let agent = format!("-agentlib:jdwp=transport=dt_socket,server=y,suspend={suspend},address=127.0.0.1:0");
        let mut child = command("java").arg(agent).args(words).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let port = lines.next().unwrap().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
        Self { child, lines, port }
    }

    fn assert_finishes(&mut self) {
        assert!(self.lines.any(|line| line.unwrap() == "finished"));
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn session() -> Client {
    let client = Client::start();
    client.call("create_debug_session", json!({"language": "java"}));
    client
}

#[test]
fn a_suspended_jvm_waits_for_the_breakpoints_and_runs_on_after_a_detach() {
    if !require("java") {
        return;
    }
    let mut jvm = Jvm::listen("y");
    let client = session();
    client.call("set_breakpoint", at("Threads.java", "tick"));
    let report = client.until_stop("attach_to_process", json!({"port": jvm.port, "stopOnEntry": false}));
    assert_has(&report, json!({"location": at("Threads.java", "tick"), "locals": {"tick": "0"}}));
    client.eval("done = true");
    client.call("detach_from_process", json!({}));
    jvm.assert_finishes();
}

#[test]
fn an_attach_by_process_id_pauses_and_the_servers_end_releases() {
    if !require("java") {
        return;
    }
    let mut jvm = Jvm::listen("n");
    let client = session();
    let attach = json!({"processId": jvm.child.id(), "sourcePaths": [program("java")]});
    assert_has(&client.until_stop("attach_to_process", attach), json!({"state": "paused"}));
    client.call("set_breakpoint", json!({"file": "Threads", "line": super::line("Threads.java", "tick")}));
    assert_has(&resume(&client, "continue_execution"), json!({"location": at("Threads.java", "tick")}));
    client.eval("done = true");
    client.close_stdin();
    jvm.assert_finishes();
}

#[test]
fn a_jvm_without_the_agent_gets_the_flag_named() {
    if !require("java") {
        return;
    }
    let mut child =
        command("java").args(["-cp", classes(), "Threads", "deadlock"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.next();
    let jvm = Jvm { child, lines, port: 0 };
    assert_contains(session().fail("attach_to_process", json!({"processId": jvm.child.id()})), "-agentlib:jdwp");
}

#[test]
fn path_mappings_name_the_folder_of_the_sources() {
    if !require("java") {
        return;
    }
    let jvm = Jvm::listen("y");
    let project = Project::new();
    let copy = project.write("app/Threads.java", std::fs::read(source("Threads.java")).unwrap());
    let place = json!({"file": copy, "line": super::line("Threads.java", "tick")});
    let client = session();
    client.call("set_breakpoint", place.clone());
    let mappings = json!([{"local": project.path("app"), "remote": "/srv/app"}]);
    let attach = json!({"port": jvm.port, "stopOnEntry": false, "pathMappings": mappings});
    assert_has(&client.until_stop("attach_to_process", attach.clone()), json!({"location": place}));

    // Without a breakpoint's file, only the mapping tells where they are.
    let (jvm, client) = (Jvm::listen("y"), session());
    client.call("set_breakpoint", json!({"file": "Threads", "line": place["line"]}));
    let attach = json!({"port": jvm.port, "stopOnEntry": false, "pathMappings": attach["pathMappings"]});
    assert_has(&client.until_stop("attach_to_process", attach), json!({"location": place}));
}

#[test]
fn each_failed_test_stops_an_attached_jvm_unless_exceptions_are_switched_off() {
    if !require("java") || !require("junit") {
        return;
    }
    let (out, test) = (Project::new(), "built/src/test/java/shop/CartTest.java");
    javac(&["-g", "-cp", &tool("junit/*")], out.root(), &[source(test), source("built/src/main/java/shop/Cart.java")]);
    let class_path = format!("{}:{}", out.root(), tool("junit/*"));
    let words = ["-cp", &class_path, "org.junit.platform.console.ConsoleLauncher", "-c", "shop.CartTest"];
    let (jvm, client) = (Jvm::running("y", &words), session());
    let attach = json!({"port": jvm.port, "sourcePaths": [program("java/built")]});
    assert_has(&client.until_stop("attach_to_process", attach), json!({"state": "paused"}));
    let first = json!({"test": "shop.CartTest#discount", "location": at(test, "discount"), "locals": {"got": "30"}});
    assert_has(&resume(&client, "continue_execution"), first);
    let members = json!([
        {"message": "expected: <5> but was: <10>", "location": at(test, "half")},
        {"message": "expected: <9> but was: <10>", "location": at(test, "tenth")},
    ]);
    let second = json!({"location": at(test, "several"), "exception": {"members": members}});
    assert_has(&resume(&client, "continue_execution"), second);
    assert_has(&resume(&client, "continue_execution"), json!({"state": "stopped"}));

    let (jvm, client) = (Jvm::running("y", &words), session());
    let without_sources = json!({"port": jvm.port, "stopOnEntry": false, "adapterConfig": {"cwd": out.root()}});
    let expected = json!({"test": "shop.CartTest#discount", "location": {"function": "CartTest.discount"}});
    assert_has(&client.until_stop("attach_to_process", without_sources), expected);

    let (jvm, client) = (Jvm::running("y", &words), session());
    let attach = json!({"port": jvm.port, "stopOnEntry": false, "breakOnExceptions": "none"});
    assert_has(&client.until_stop("attach_to_process", attach), json!({"state": "stopped"}));
}
