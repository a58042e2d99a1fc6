//! Attaching to a JVM that listens for a debugger.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::json;

use super::{at, classes, resume};
use crate::support::{Client, assert_contains, assert_has, command, program, require};

struct Jvm {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    port: u16,
}

impl Jvm {
    fn listen(suspend: &str) -> Self {
        let agent = format!("-agentlib:jdwp=transport=dt_socket,server=y,suspend={suspend},address=127.0.0.1:0");
        let words = [&agent, "-cp", classes(), "Threads", "tick"];
        let mut child = command("java").args(words).stdout(Stdio::piped()).spawn().unwrap();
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
