//! Ten jobs, each with a planted bug whose cause must show within 3 calls and 5 KB of replies.

use std::cell::Cell;
use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{WAIT_MS, launch, runner};
use crate::support::{Client, Project, assert_contains, assert_has, require, tool};

struct Job {
    client: Client,
    project: Project,
    calls: Cell<usize>,
    bytes: Cell<usize>,
}

impl Job {
    fn new(folder: &str) -> Self {
        Self { client: Client::start(), project: Project::copy_of(folder), calls: Cell::new(0), bytes: Cell::new(0) }
    }

    fn call(&self, tool: &str, arguments: Value) -> Value {
        let reply = self.client.call(tool, arguments);
        self.calls.set(self.calls.get() + 1);
        self.bytes.set(self.bytes.get() + reply.to_string().len());
        assert!(self.calls.get() <= 3 && self.bytes.get() <= 5000, "{} bytes by {reply}", self.bytes.get());
        reply
    }

    fn run(&self, tool: &str, command: &str, arguments: Value) -> Value {
        self.call(tool, launch(&self.project, command, arguments))
    }
}

#[test]
fn failing_pytest_test() {
    if require("python") {
        let job = Job::new("jobs/cart");
        let stop = job.run("debug_command", "python -m pytest -q", json!({}));
        assert_has(&stop, json!({"location": {"function": "test_discount", "line": 7}, "locals": {"got": "25"}}));
        assert_contains(stop["exception"]["message"].clone(), "25 == 20");
        let trace = job.run("trace_function", "python -m pytest -q", json!({"function": "Cart.total"}));
        assert_contains(trace["args"]["self"].clone(), "discount=20");
        assert_eq!(super::values_of(&trace, "cut"), ["0"]);
    }
}

#[test]
fn flask_handler_under_the_reloader() {
    if require("python") {
        let job = Job::new("jobs");
        let breakpoints = json!({"breakpoints": [{"file": "shop.py", "statement": "return str(doubled)"}]});
        let started = job.run("debug_command", "flask --app shop run --reload --port 0", breakpoints);
        let mut request = TcpStream::connect(("127.0.0.1", started["listening"][0].as_u64().unwrap() as u16)).unwrap();
        request.write_all(b"GET /double?amount=21 HTTP/1.0\r\n\r\n").unwrap();
        assert_has(
            &job.call("wait_for_stop", json!({"waitMs": WAIT_MS})),
            json!({"locals": {"amount": "'21'", "doubled": "'2121'"}}),
        );
    }
}

#[test]
fn program_reading_stdin() {
    if require("python") {
        let job = Job::new("jobs");
        let waiting =
            job.run("debug_command", "python guess.py", json!({"breakpoints": [{"file": "guess.py", "line": 5}]}));
        assert_eq!(waiting["waitingFor"], "stdin");
        let stop = job.call("write_stdin", json!({"text": "42\n", "waitMs": WAIT_MS}));
        assert_has(&stop["locals"], json!({"guess": "'42\\n'", "answer": "'42'"}));
    }
}

#[test]
fn multiprocessing_worker() {
    if require("python") {
        let job = Job::new("jobs");
        let stop = job.run("debug_command", "python pool.py", json!({"breakpoints": [{"function": "work"}]}));
        assert!(stop["process"]["pid"].is_u64(), "{stop}");
        assert_eq!(job.call("evaluate_expression", json!({"expression": "item, scale"}))["result"], "(4, 1)");
    }
}

#[test]
fn asyncio_race() {
    if require("python") {
        let probe = json!({"file": "race.py", "statement": "balance = seen - amount", "expressions": ["amount", "seen", "balance"]});
        let reply = Job::new("jobs").run("trace_values", "python race.py", json!({"probes": [probe]}));
        assert_eq!(reply["probes"][0]["rows"], json!([[1, "10", "100", "100"], [2, "20", "100", "90"]]));
    }
}

#[test]
fn deadlock() {
    if require("python") {
        let job = Job::new("hangs");
        let before = json!({"breakpoints": [{"file": "deadlock.py", "statement": "threads[0].join()"}]});
        job.run("debug_command", "python deadlock.py", before);
        assert_eq!(job.call("continue_execution", json!({"waitMs": 2000}))["state"], "running");
        let threads = job.call("diagnose_hang", json!({}))["threads"].to_string();
        assert_contains(threads.clone(), "audit.acquire()");
        assert_contains(threads, "accounts.acquire()");
    }
}

#[test]
fn fault_at_pass_7312() {
    if require("python") {
        let stop = Job::new("jobs").run("debug_command", "python batch.py", json!({}));
        assert_has(&stop, json!({"exception": {"type": "ZeroDivisionError"}, "locals": {"row": "7311"}}));
    }
}

#[test]
fn failing_vitest_test_in_typescript() {
    if require("node22") && require("npm") {
        let job = Job::new("jobs");
        std::os::unix::fs::symlink(tool("npm/node_modules"), job.project.path("node_modules")).unwrap();
        let stop = job.run("debug_command", "npx vitest run", json!({}));
        assert_has(&stop["location"], json!({"file": job.project.path("sort.test.ts"), "line": 9}));
        assert_contains(stop["locals"]["sorted"].clone(), "1, 10, 9");
    }
}

#[test]
fn failing_cargo_test() {
    if require("lldb") {
        let stop = Job::new("jobs/ledger").run("debug_command", "cargo test sums_deposits", json!({}));
        assert_eq!(stop["location"]["line"], 9, "{stop}");
        assert_contains(stop["exception"]["message"].clone(), "left: 7");
        assert_contains(stop["locals"]["entries"].clone(), "[5, -2, 7]");
        assert_contains(stop["locals"]["found"].clone(), "[7]");
    }
}

#[test]
fn c_segfault() {
    if require("lldb") {
        let job = Job::new("jobs");
        let stop = job.run("debug_command", &runner(&job.project, "list.c"), json!({}));
        assert_has(
            &stop,
            json!({"exception": {"type": "SIGSEGV"}, "location": {"line": 8}, "locals": {"i": "2", "count": "2"}}),
        );
    }
}
