//! `diagnose_hang` on each kind of stuck program.

use serde_json::{Value, json};

use super::{launch, runner};
use crate::support::{Client, Project, assert_contains, eventually, require};

/// The diagnosis, once it shows a thread or task on each of `sources`.
fn diagnose(file: &str, sources: &[&str]) -> Value {
    let (project, client) = (Project::copy_of("hangs"), Client::start());
    client.call("debug_command", launch(&project, &runner(&project, file), json!({"waitMs": 0})));
    eventually("the program to get stuck", || {
        client.call("wait_for_stop", json!({"waitMs": 200}))["output"].as_str()?.contains("stuck").then_some(())
    });
    // It says so just before it is.
    let diagnosis = eventually("the stacks to settle", || {
        let diagnosis = client.call("diagnose_hang", json!({}));
        let settled =
            |source: &&str| at(&diagnosis, source).is_some_and(|found| found["moving"] == source.contains("while"));
        sources.iter().all(settled).then_some(diagnosis)
    });
    assert_eq!(client.call("wait_for_stop", json!({"waitMs": 100}))["state"], "running", "it is left as it was");
    diagnosis
}

fn at<'a>(diagnosis: &'a Value, source: &str) -> Option<&'a Value> {
    let mut all = ["threads", "tasks"].into_iter().flat_map(|list| diagnosis[list].as_array().unwrap());
    all.find(|group| group["stack"][0]["source"] == source)
}

#[test]
fn python_lock_deadlock() {
    if require("python") {
        let diagnosis = diagnose("deadlock.py", &["audit.acquire()", "accounts.acquire()"]);
        assert_eq!(at(&diagnosis, "audit.acquire()").unwrap()["names"], json!(["transfer"]));
        assert_contains(diagnosis["summary"].clone(), "report is blocked in report, line 15");
    }
}

#[test]
fn stuck_asyncio_task() {
    if require("python") {
        let diagnosis = diagnose("task.py", &["await queue.get()"]);
        assert!(
            diagnosis["tasks"].as_array().unwrap().iter().any(|task| task["names"] == json!(["consumer"])),
            "{diagnosis}"
        );
    }
}

#[test]
fn spinning_loop() {
    if require("python") {
        let diagnosis = diagnose("spin.py", &["while not ready.is_set(): pass", "spinner.join()"]);
        assert_contains(diagnosis["summary"].clone(), "spinner is moving in spin");
    }
}

#[test]
fn stuck_child_process() {
    if require("python") {
        assert_contains(diagnose("child.py", &["child.wait()"])["summary"].clone(), "(`sleep 600`) is blocked");
    }
}

#[test]
fn go_channel_wait() {
    if require("go") {
        let diagnosis = diagnose("channel.go", &["<-jobs", "time.Sleep(time.Hour)"]);
        let workers = at(&diagnosis, "<-jobs").unwrap();
        assert_eq!(workers["names"].as_array().unwrap().len(), 3, "{diagnosis}");
        assert_contains(workers["waitsOn"].clone(), "chan receive");
    }
}

#[test]
fn rust_mutex_deadlock() {
    if require("lldb") {
        let diagnosis = diagnose("mutex.rs", &["let _audit = AUDIT.lock();", "let _accounts = ACCOUNTS.lock();"]);
        assert_contains(at(&diagnosis, "let _audit = AUDIT.lock();").unwrap()["inside"].clone(), "lock");
        assert_eq!(diagnosis["threads"].as_array().unwrap().len(), 2, "{diagnosis}");
    }
}

#[test]
fn java_monitor_deadlock() {
    if require("java") {
        let diagnosis = diagnose("Monitors.java", &["synchronized (second) {"]).to_string();
        assert_contains(diagnosis.clone(), "held by report");
        assert_contains(diagnosis, "held by transfer");
    }
}
