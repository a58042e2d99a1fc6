//! A program that we attached to outlives the server, unpaused and without our breakpoints.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use serde_json::{Value, json};

use super::{at, file};
use crate::support::{
    Client, DEADLINE, Project, assert_gone, assert_has, command, descendants, eventually, freeze, require, run, signal,
    tool,
};

/// A program that prints its debug port, then doubles each number that it reads.
pub struct Doubler {
    child: Child,
    lines: Receiver<String>,
}

impl Doubler {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, lines }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn ask(&mut self, number: u32) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{number}").unwrap();
    }

    #[track_caller]
    pub fn answer(&self) -> u32 {
        self.lines.recv_timeout(DEADLINE).expect("the program runs on").parse().unwrap()
    }
}

impl Drop for Doubler {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn has_unread_bytes_from(port: u32) -> bool {
    let tables = ["tcp", "tcp6"].map(|table| std::fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default());
    tables.concat().lines().any(|row| {
        let fields: Vec<&str> = row.split_whitespace().collect();
        fields[2].ends_with(&format!(":{port:04X}")) && !fields[4].ends_with(":00000000")
    })
}

fn outlives(command: &mut Command, session: Value, source: &str) {
    for (ending, state) in [("KILL", "paused"), ("KILL", "running"), ("KILL", "unheard"), ("TERM", "paused")] {
        let mut doubler = Doubler::start(command);
        let port = doubler.answer();
        let target = match port {
            0 if state == "unheard" => continue,
            0 => json!({"processId": doubler.pid(), "stopOnEntry": false}),
            port => json!({"host": "127.0.0.1", "port": port, "stopOnEntry": false}),
        };
        let client = Client::start();
        client.call("create_debug_session", session.clone());
        client.call("set_breakpoint", at(source, "@answer"));
        client.call("attach_to_process", target);
        doubler.ask(21);
        assert_has(&client.until_stop("wait_for_stop", json!({})), json!({"state": "paused", "reason": "breakpoint"}));
        assert_eq!(client.eval("answer"), "42");
        if state != "paused" {
            client.call("continue_execution", json!({"waitMs": 0}));
        }
        // A server that dies with a message unread resets its connection instead of closing it.
        if state == "unheard" {
            assert_eq!(doubler.answer(), 42);
            freeze(client.pid());
            doubler.ask(21);
            eventually("the program to announce its stop", || has_unread_bytes_from(port).then_some(()));
        }

        let ours = [descendants(client.pid()), vec![client.pid()]].concat();
        signal(client.pid(), ending);
        assert_gone(&ours);
        assert_eq!(doubler.answer(), 42, "after SIG{ending}, {state}");
        doubler.ask(4);
        assert_eq!(doubler.answer(), 8, "after SIG{ending}, {state}");
    }
}

#[test]
fn python() {
    if require("python") {
        outlives(
            command("python").env("PYTHONPATH", tool("data/mcp-debugger/python")).arg(file("doubler.py")),
            json!({"language": "python"}),
            "doubler.py",
        );
    }
}

#[test]
fn node() {
    if require("node22") {
        outlives(command("node").arg(file("doubler.js")), json!({"language": "javascript"}), "doubler.js");
    }
}

fn native(toolchain: &str, adapter: Option<&str>) {
    if require("cc") && require(toolchain) {
        let project = Project::new();
        run(command("cc").args(["-g", "-O0", "-o", &project.path("doubler"), &file("doubler.c")]));
        outlives(&mut command(project.path("doubler")), json!({"language": "cpp", "adapter": adapter}), "doubler.c");
    }
}

#[test]
fn c_under_lldb() {
    native("lldb", None);
}

#[test]
fn c_under_gdb() {
    native("gdb", Some("gdb"));
}

#[test]
fn go() {
    if require("go") {
        let project = Project::new();
        run(command("go").args(["build", "-gcflags=all=-N -l", "-o", &project.path("doubler"), &file("doubler.go")]));
        outlives(&mut command(project.path("doubler")), json!({"language": "go"}), "doubler.go");
    }
}

#[test]
fn ruby() {
    if require("ruby") {
        outlives(command("ruby").arg(file("doubler.rb")), json!({"language": "ruby"}), "doubler.rb");
    }
}

#[test]
fn java() {
    if require("java") {
        let project = Project::new();
        run(command("javac").args(["-g", "-d", project.root(), &file("Doubler.java")]));
        let agent = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0";
        let session = json!({"language": "java"});
        outlives(command("java").args([agent, "-cp", project.root(), "Doubler"]), session, "Doubler.java");
    }
}
