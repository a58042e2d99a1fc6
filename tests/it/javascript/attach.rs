//! Attaching by port and by process id.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::running::request;
use super::{Bench, on_each_node};
use crate::support::{Client, assert_contains, assert_has, command, eventually, is_alive, signal, tool};

/// A program that the test started, and ends.
pub struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Running {
    pub fn start(node: &str, folder: &str, words: &[&str]) -> Self {
        let mut node = command(tool(&format!("{node}/bin/node")));
        Self(node.args(words).current_dir(folder).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn own_port(&mut self) -> u16 {
        first_line(self.0.stdout.as_mut().unwrap()).trim().parse().unwrap()
    }

    pub fn inspector_port(&mut self) -> u16 {
        let banner = first_line(self.0.stderr.as_mut().unwrap());
        banner.split("127.0.0.1:").nth(1).and_then(|rest| rest.split('/').next()?.parse().ok()).expect(&banner)
    }
}

fn first_line(pipe: impl std::io::Read) -> String {
    BufReader::new(pipe).lines().next().unwrap().unwrap()
}

pub(super) fn attach(client: &Client, arguments: Value) -> Value {
    client.call("create_debug_session", json!({"language": "javascript"}));
    client.until_stop("attach_to_process", arguments)
}

/// Lets the server run, and waits for the stop that a request causes.
pub(super) fn stop_in_request(bench: &Bench, port: u16, path: &str) -> (Value, impl FnOnce() -> String + use<>) {
    bench.client.call("continue_execution", json!({"waitMs": 0}));
    let response = request(port, path);
    let is_paused = |report: &Value| report["state"] == "paused";
    (eventually("the stop", || Some(bench.client.call("wait_for_stop", json!({}))).filter(is_paused)), response)
}

#[test]
fn attach_by_port_then_detach_leaves_the_program_running() {
    on_each_node("plain", |bench| {
        let mut server = Running::start(bench.node, bench.project.root(), &["--inspect=127.0.0.1:0", "server.js"]);
        let (inspector, port) = (server.inspector_port(), server.own_port());
        assert_has(&attach(&bench.client, json!({"port": inspector})), json!({"state": "paused"}));
        assert_has(&bench.client.call("set_breakpoint", bench.at("server.js", "@respond")), json!({"verified": true}));
        bench.client.call("set_breakpoint", bench.at("late.js", "@late"));
        let (report, response) = stop_in_request(bench, port, "/late");
        assert_has(&report["locals"], json!({"path": "'/late'"}));
        assert_contains(bench.client.fail("trace_calls", json!({"expression": "path.trim()"})), "has started");
        bench.assert_stop(&bench.go("continue_execution"), "breakpoint", "late.js", "@late");
        bench.client.call("detach_from_process", json!({}));
        assert_contains(response(), "/late 1");
        assert_contains(request(port, "/again")(), "/again 2");
    });
}

#[test]
fn a_detach_in_the_middle_of_a_pause_or_an_evaluation_does_no_harm() {
    on_each_node("plain", |bench| {
        let client = &bench.client;
        let mut server = Running::start(bench.node, bench.project.root(), &["--inspect=127.0.0.1:0", "server.js"]);
        let (inspector, port) = (server.inspector_port(), server.own_port());
        for served in 1..=5 {
            client.call("create_debug_session", json!({"language": "javascript"}));
            client.call("attach_to_process", json!({"port": inspector, "stopOnEntry": false}));
            if served < 5 {
                client.call("pause_execution", json!({"waitMs": 0}));
            } else {
                bench.go("pause_execution");
                client.fail("evaluate_expression", json!({"expression": "for (;;) {}", "timeout": 100}));
            }
            client.call("close_debug_session", json!({}));
            assert_contains(request(port, "/alive")(), &format!("/alive {served}"));
        }
    });
}

#[test]
fn a_program_attached_by_pid_outlives_a_killed_server() {
    on_each_node("plain", |bench| {
        let mut server = Running::start(bench.node, bench.project.root(), &["--inspect-port=127.0.0.1:0", "server.js"]);
        let port = server.own_port();
        assert_has(&attach(&bench.client, json!({"processId": server.0.id()})), json!({"state": "paused"}));
        bench.client.call("set_breakpoint", bench.at("server.js", "@respond"));
        let (report, response) = stop_in_request(bench, port, "/first");
        bench.assert_stop(&report, "breakpoint", "server.js", "@respond");
        signal(bench.client.pid(), "KILL");
        assert_contains(response(), "/first 1");
        assert_contains(request(port, "/late")(), "/late 2");
    });
}

#[test]
fn a_program_that_waits_for_a_debugger_runs_to_its_end() {
    on_each_node("plain", |bench| {
        let mut program =
            Running::start(bench.node, bench.project.root(), &["--inspect-brk=127.0.0.1:0", "functions.js"]);
        let report = attach(&bench.client, json!({"port": program.inspector_port()}));
        assert_has(&report["location"], json!({"file": bench.project.path("functions.js")}));
        bench.client.call("set_breakpoint", json!({"function": "shelf.total"}));
        assert_has(&bench.go("continue_execution")["locals"], json!({"count": "4"}));
        assert_has(&bench.go("continue_execution"), json!({"state": "stopped"}));
        assert!(eventually("its end", || program.0.try_wait().unwrap()).success());
    });
}

#[test]
fn what_is_not_node_is_refused_and_unharmed() {
    let client = Client::start();
    client.call("create_debug_session", json!({"language": "javascript"}));
    let sleeper = Running(command("sleep").arg("600").spawn().unwrap());
    assert_contains(client.fail("attach_to_process", json!({"processId": sleeper.0.id()})), "not Node");
    assert!(is_alive(sleeper.0.id()));

    let listener = TcpListener::bind(("127.0.0.1", 0)).unwrap();
    let call = client.begin("attach_to_process", json!({"port": listener.local_addr().unwrap().port()}));
    let (mut stream, _) = listener.accept().unwrap();
    std::io::Write::write_all(&mut stream, b"HTTP/1.1 404 Not Found\r\n\r\n").unwrap();
    assert_contains(client.outcome(call).unwrap_err(), "not a Node inspector");
}
