//! Sessions leave no threads, descriptors or memory, and do not see each other.

use std::thread;

use serde_json::json;

use super::{assert_no_run_processes, at, entries, pause_mock, script, status, stop_at, zombies_of};
use crate::scenarios::adapters::{C, GO, JAVA, JAVASCRIPT, PYTHON, RUBY};
use crate::scenarios::stage::Stage;
use crate::support::{Client, Project, Server, assert_has, eventually, require};

fn stays_flat(cycles: usize, cycle: impl Fn(&Client)) {
    let temporary = Project::new();
    let client = Server::new().env("TMPDIR", temporary.root()).start();
    let pid = client.pid();
    let counts = || (status(pid, "Threads"), entries(&format!("/proc/{pid}/fd")).len());
    let run = |cycles| {
        for _ in 0..cycles {
            cycle(&client);
            client.call("close_debug_session", json!({}));
        }
    };
    let (threads, descriptors) = counts();
    run(cycles / 4);
    let memory = status(pid, "VmRSS");
    run(cycles);
    // The watchdog's pipe stays, and so may a thread that waits for the next call.
    eventually(&format!("{:?} threads and descriptors to fall to {threads} and {descriptors}", counts()), || {
        (counts().0 <= threads + 2 && counts().1 <= descriptors + 1).then_some(())
    });
    assert!(status(pid, "VmRSS") < memory + 4096, "memory grew from {memory} to {} KiB", status(pid, "VmRSS"));
    assert_eq!(entries(temporary.root()), [""; 0]);
    assert_no_run_processes(&client);
    eventually("the zombies to be collected", || zombies_of(pid).is_empty().then_some(()));
}

#[test]
fn two_hundred_mock_sessions_leave_nothing() {
    let project = Project::new();
    let path = project.write("steps.txt", "one\ntwo\nthree\n");
    stays_flat(200, |client| drop(pause_mock(client, &path)));
}

#[test]
fn python_sessions_leave_nothing() {
    if require("python") {
        stays_flat(8, |client| drop(stop_at(client, "leaky.py", "", "@inside")));
    }
}

#[test]
fn node_sessions_leave_nothing() {
    if require("node22") {
        stays_flat(8, |client| drop(stop_at(client, "big.js", "deep", "@bottom")));
    }
}

#[test]
#[ignore = "takes minutes; `make soak` runs it"]
fn two_hundred_sessions_of_each_real_adapter_leave_nothing() {
    for stage in [&PYTHON, &JAVASCRIPT, &GO, &C, &RUBY, &JAVA].into_iter().filter_map(Stage::new) {
        let launch = stage.launch_arguments("squares 3", json!({"breakpoints": [stage.at("@call", json!({}))]}));
        stays_flat(200, |client| {
            stage.assert_stop(&client.until_stop("debug_command", launch.clone()), "breakpoint", "@call")
        });
    }
}

#[test]
fn sixteen_sessions_at_once_each_see_their_own_values() {
    if !require("python") {
        return;
    }
    let (client, project) = (&Client::start(), &Project::new());
    let launch = |number: usize| {
        let command = script("counter.py", &format!("'{}' session-{number}", project.path("starts")));
        let arguments = json!({"command": command, "stdin": "", "breakpoints": [at("counter.py", "@mine")]});
        client.until_stop("debug_command", arguments)["sessionId"].clone()
    };
    let ids: Vec<_> = thread::scope(|scope| {
        let launches: Vec<_> = (0..16).map(|number| scope.spawn(move || launch(number))).collect();
        launches.into_iter().map(|launch| launch.join().unwrap()).collect()
    });
    thread::scope(|scope| {
        for (number, id) in ids.iter().enumerate() {
            scope.spawn(move || {
                let mine = client.call("evaluate_expression", json!({"sessionId": id, "expression": "mine"}));
                assert_eq!(mine["result"], format!("'session-{number}'"));
                let end = client.until_stop("continue_execution", json!({"sessionId": id}));
                assert_has(&end, json!({"exitCode": 0, "output": format!("I am session-{number}\n")}));
            });
        }
    });
}
