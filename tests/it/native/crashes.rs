//! Panics, exceptions and signals.

use serde_json::json;

use super::{Bench, assert_stop, at};
use crate::support::{assert_contains, assert_has};

const RUST: &str = "rust/flow.rs";
const C: &str = "cpp/flow.c";
const CPP: &str = "cpp/throws.cpp";

under_each_adapter!(only_an_uncaught_panic_stops, other_signals_reach_the_program);

fn only_an_uncaught_panic_stops(bench: &Bench) {
    let report = bench.start(RUST, "caught", json!({}));
    assert_stop(&report, "exception", at(RUST, "@expect"));
    assert_has(
        &report,
        json!({"exception": {"type": "panic", "message": "no answer\nat all"}, "locals": {"answer": "None"}}),
    );
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
}

fn other_signals_reach_the_program(bench: &Bench) {
    assert_has(&bench.start(C, "signals", json!({})), json!({"signal": "SIGTERM", "output": "handled 2\n"}));
}

#[test]
fn break_on_all_stops_at_what_is_caught_too() {
    let Some(bench) = Bench::new() else { return };
    let report = bench.start(RUST, "caught", json!({"breakOnExceptions": "all"}));
    assert_stop(&report, "exception", at(RUST, "@pick"));
    assert_contains(report["exception"]["message"].clone(), "the len is 0 but the index is 1");

    for (mode, message) in [("all", "code 1"), ("uncaught", "code 2")] {
        let report = bench.start(CPP, "", json!({"breakOnExceptions": mode}));
        assert_stop(&report, "exception", at(CPP, "@throw"));
        assert_has(&report["exception"], json!({"type": "Refused", "message": message}));
    }
}

#[test]
fn break_on_none_lets_a_crash_end_the_program() {
    let Some(bench) = Bench::new() else { return };
    assert_has(&bench.start(C, "crash", json!({"breakOnExceptions": "none"})), json!({"signal": "SIGSEGV"}));
}

#[test]
fn a_failed_assert_stops_on_its_line_with_its_words() {
    let Some(bench) = Bench::new() else { return };
    let report = bench.start(C, "assert", json!({}));
    assert_stop(&report, "exception", at(C, "@assert"));
    assert_has(&report["exception"], json!({"type": "SIGABRT"}));
    assert_contains(report["exception"]["message"].clone(), "balance < 50");
}

#[test]
fn a_segfault_in_rust_stops_once() {
    let Some(bench) = Bench::new() else { return };
    let report = bench.start(RUST, "segfault", json!({}));
    assert_stop(&report, "exception", at(RUST, "@segfault"));
    assert_contains(report["exception"]["message"].clone(), "0x10");
    assert_has(&bench.go("continue_execution"), json!({"signal": "SIGSEGV"}));
}
