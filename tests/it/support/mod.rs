//! What every test uses: a client of the real binary, toolchains, projects on disk and process checks.

mod client;
#[cfg_attr(windows, path = "../../windows/process.rs")]
mod process;
mod project;
mod random;
mod toolchain;
mod trace;

use std::thread;
use std::time::{Duration, Instant};

pub use client::{Client, Server};
pub use process::*;
pub use project::{Project, line_of, program, spelled};
pub use random::Random;
pub use toolchain::{AS_MACOS, as_on_macos, command, require, require_that, run, tool};
pub use trace::effects;

/// How long anything may take before a test gives up. Tests never assert speed, so it is generous.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// Polls for something that sends no event, such as a process's end or a file's appearance.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// Asserts that a JSON string, or any text, holds `part`.
#[track_caller]
pub fn assert_contains(text: impl Into<serde_json::Value>, part: &str) {
    let text = text.into();
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "expected {part:?} in {text}");
}

/// Asserts that `actual` has everything in `expected`. Objects may have more keys; arrays must have the same length;
/// an expected null means that the key is absent.
#[track_caller]
pub fn assert_has(actual: &serde_json::Value, expected: serde_json::Value) {
    assert!(has(actual, &expected), "expected {expected}\n      in {actual}");
}

fn has(actual: &serde_json::Value, expected: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Object};
    match (actual, expected) {
        (Object(_), Object(wanted)) => wanted.iter().all(|(key, value)| has(&actual[key], value)),
        (Array(items), Array(wanted)) => {
            items.len() == wanted.len() && items.iter().zip(wanted).all(|(a, b)| has(a, b))
        }
        _ => actual == expected,
    }
}
