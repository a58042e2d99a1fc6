//! Calls that overlap on one session.

use std::fs;

use serde_json::{Value, json};

use super::{assert_no_run_processes, at, entries, file, script};
use crate::support::{Client, Project, Server, assert_gone, assert_has, descendants, eventually, is_alive, require};

/// A session for a program that notes each of its starts in a file.
struct Counted {
    client: Client,
    project: Project,
    temporary: Project,
}

impl Counted {
    fn new() -> Option<Self> {
        let temporary = require("python").then(Project::new)?;
        Some(Self { client: Server::new().env("TMPDIR", temporary.root()).start(), project: Project::new(), temporary })
    }

    fn create(&self) {
        self.client.call("create_debug_session", json!({"language": "python"}));
        self.client.call("set_breakpoint", at("counter.py", "@mine"));
    }

    fn launch(&self) -> Value {
        json!({"scriptPath": file("counter.py"), "args": [self.project.path("starts"), "x"], "waitMs": 100_000})
    }

    fn starts(&self) -> Vec<u32> {
        fs::read_to_string(self.project.path("starts")).unwrap().lines().map(|pid| pid.parse().unwrap()).collect()
    }
}

#[test]
fn of_two_launches_one_wins_and_one_program_runs() {
    let Some(counted) = Counted::new() else { return };
    counted.create();
    let calls = [(); 2].map(|()| counted.client.begin("start_debugging", counted.launch()));
    let outcomes = calls.map(|call| counted.client.outcome(call));
    let reports: Vec<_> = outcomes.iter().flatten().collect();
    assert_eq!(reports.len(), 1, "{outcomes:?}");
    assert_has(reports[0], json!({"state": "paused"}));
    assert_eq!(counted.starts().len(), 1);
}

#[test]
fn racing_restarts_leave_one_program() {
    let Some(counted) = Counted::new() else { return };
    let client = &counted.client;
    counted.create();
    client.until_stop("start_debugging", counted.launch());
    let calls = [(); 4].map(|()| client.begin("restart_debugging", json!({})));
    assert!(calls.map(|call| client.outcome(call)).iter().any(Result::is_ok));
    assert_has(&client.until_stop("wait_for_stop", json!({})), json!({"state": "paused"}));
    let current: u32 = client.eval("os.getpid()").parse().unwrap();
    eventually("one program", || {
        (counted.starts().into_iter().filter(|pid| is_alive(*pid)).eq([current])).then_some(())
    });
}

#[test]
fn close_during_a_launch_answers_both_and_leaves_nothing() {
    let Some(counted) = Counted::new() else { return };
    let client = &counted.client;
    for once_started in [true, false, false, false, false].repeat(10) {
        counted.create();
        let launch = client.begin("start_debugging", counted.launch());
        if once_started {
            eventually("a process", || descendants(client.pid()).pop());
        }
        client.call("close_debug_session", json!({}));
        let outcome = client.outcome(launch);
        assert!(outcome.as_ref().map_or(true, |report| report["state"] != "running"), "{outcome:?}");
        assert_no_run_processes(client);
        assert_has(&client.call("list_debug_sessions", json!({})), json!({"count": 0}));
    }
    assert_eq!(entries(counted.temporary.root()), [""; 0]);
}

#[test]
fn a_cancelled_wait_loses_neither_the_session_nor_the_next_stop() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    let source = "import os, time\ndef wait(name):\n    while not os.path.exists(name): time.sleep(0.01)\n";
    let waits = ["start_debugging", "continue_execution", "step_over", "wait_for_stop", "write_stdin"];
    let path = project.write(
        "gates.py",
        waits.iter().fold(source.to_owned(), |text, tool| text + &format!("wait('{tool}')\n")) + "pass\n",
    );
    client.call("create_debug_session", json!({"language": "python"}));
    for (line, tool) in (5..).zip(waits) {
        client.call("set_breakpoint", json!({"file": path, "line": line}));
        let mut arguments = match tool {
            "start_debugging" => json!({"scriptPath": path, "dapLaunchArgs": {"cwd": project.root()}}),
            "write_stdin" => json!({"text": "unread\n"}),
            _ => json!({}),
        };
        if matches!(tool, "wait_for_stop" | "write_stdin") {
            client.call("continue_execution", json!({"waitMs": 0}));
        }
        arguments["waitMs"] = 600_000.into();
        let call = client.begin(tool, arguments);
        eventually("the program to run", || {
            (client.call("list_debug_sessions", json!({}))["sessions"][0]["state"] == "running").then_some(())
        });
        client.cancel(call);
        client.request("ping", json!({}));
        project.write(tool, "");
        let report = client.until_stop("wait_for_stop", json!({}));
        assert_has(&report, json!({"state": "paused", "location": {"line": line}}));
        assert!(!client.unread().iter().any(|message| message["id"] == call), "{tool} was answered after its cancel");
    }
}

/// Starts a trace or launch of a program that never ends, and gives the call and the program's processes.
fn endless_trace(client: &Client, project: &Project, tool: &str) -> (u64, Vec<u32>) {
    let source =
        "import time\ndef spin():\n    open('started', 'w')\n    while True:\n        time.sleep(0.01)\nspin()\n";
    let path = project.write("spin.py", source);
    let mut arguments = json!({"command": "python spin.py", "cwd": project.root(), "waitMs": 600_000});
    match tool {
        "trace_values" => arguments["probes"] = json!([{"file": path, "line": 5, "expressions": ["1"]}]),
        "compare_runs" => (arguments["function"], arguments["otherCommand"]) = ("spin".into(), "python spin.py".into()),
        "trace_function" => arguments["function"] = "spin".into(),
        _ => {}
    }
    let call = client.begin(tool, arguments);
    eventually("the program to start", || fs::remove_file(project.path("started")).ok());
    (call, descendants(client.pid()))
}

#[test]
fn a_cancelled_trace_or_launch_leaves_no_session_or_process() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    for tool in ["trace_values", "trace_function", "compare_runs", "debug_command"] {
        let (call, processes) = endless_trace(&client, &project, tool);
        client.cancel(call);
        assert_gone(&processes);
        eventually("no session", || (client.call("list_debug_sessions", json!({}))["count"] == 0).then_some(()));
    }
}

#[test]
fn a_session_goes_on_after_any_other_cancelled_wait() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    let source = "import os, time\ndef wait():\n    open('started', 'w')\n    while not os.path.exists('go'): time.sleep(0.01)\n";
    let path = project.write("gate.py", format!("{source}n = 1\nwait()\nn = 2\npass\n"));
    for (tool, arguments) in [
        ("watch_value", json!({"expression": "n", "waitMs": 600_000})),
        ("evaluate_expression", json!({"expression": "wait()", "timeout": 600_000})),
        ("restart_debugging", json!({"waitMs": 600_000})),
    ] {
        let first = json!({"file": path, "line": 6});
        client.until_stop(
            "debug_command",
            json!({"command": "python gate.py", "cwd": project.root(), "breakpoints": [first]}),
        );
        client.call("clear_breakpoints", json!({}));
        client.call("set_breakpoint", json!({"file": path, "line": 8}));
        let call = client.begin(tool, arguments);
        eventually("the program to wait", || fs::remove_file(project.path("started")).ok());
        client.cancel(call);
        client.request("ping", json!({}));
        project.write("go", "");
        // The watch may have left the program at one of its steps.
        eventually("the breakpoint", || {
            let _ = client.try_call("continue_execution", json!({"waitMs": 0}));
            (client.until_stop("wait_for_stop", json!({}))["location"]["line"] == 8).then_some(())
        });
        assert_eq!(client.eval("n"), "2", "after {tool}");
        assert!(!client.unread().iter().any(|message| message["id"] == call), "{tool} was answered after its cancel");
        client.call("close_debug_session", json!({}));
        fs::remove_file(project.path("go")).unwrap();
        let _ = fs::remove_file(project.path("started"));
    }
}

#[test]
fn a_restart_during_a_trace_restarts_the_session_and_leaves_the_trace_alone() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    let (_, traced) = endless_trace(&client, &project, "trace_function");
    let launch = json!({"command": script("big.py", "deep"), "breakpoints": [at("big.py", "@bottom")]});
    let id = client.until_stop("debug_command", launch)["sessionId"].clone();
    let report = client.until_stop("restart_debugging", json!({"sessionId": id}));
    assert_has(&report, json!({"state": "paused", "location": {"function": "deep"}}));
    assert!(traced.iter().all(|pid| is_alive(*pid)));
    client.close_stdin();
    assert_gone(&traced);
}
