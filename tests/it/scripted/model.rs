//! Random calls from several threads. The adapter moves on one line for each resume, so at the end its line counts the
//! resumes that were made, and that must be the number that were acknowledged.

use std::thread;

use serde_json::json;

use super::Scripted;
use crate::support::{Client, Random};

const THREADS: u64 = 4;
const CALLS: usize = 120;

/// The number of resumes that this caller was told it had made.
fn fire(client: &Client, seed: u64) -> u64 {
    let calls = [
        ("continue_execution", json!({})),
        ("continue_execution", json!({"waitMs": 0})),
        ("step_over", json!({})),
        ("wait_for_stop", json!({})),
        ("pause_execution", json!({})),
        ("get_stack_trace", json!({})),
        ("get_local_variables", json!({})),
        ("evaluate_expression", json!({"expression": "n"})),
        ("set_breakpoint", json!({"file": "lines.txt", "line": 3})),
        ("clear_breakpoints", json!({})),
        ("list_debug_sessions", json!({})),
    ];
    let (mut random, mut resumes, mut latest) = (Random::new(seed), 0, 0);
    for _ in 0..CALLS {
        let (tool, arguments) = random.pick(&calls);
        match client.try_call(tool, arguments.clone()) {
            Ok(reply) => {
                resumes += u64::from(reply["message"] == "Continued execution" || reply["message"] == "Stepped over");
                let Some(line) = reply["location"]["line"].as_u64() else { continue };
                assert!(line >= latest, "seed {seed}: the stop at {line} came again after {latest}");
                latest = line;
                let local = reply["locals"]["n"].as_str().or(reply["changed"]["n"].as_str());
                assert!(
                    local.is_none_or(|local| local == line.to_string()),
                    "seed {seed}: another stop's locals in {reply}"
                );
            }
            Err(error) => {
                assert!(error.contains("not paused") || error.contains("meanwhile"), "seed {seed}: {tool}: {error}")
            }
        }
    }
    resumes
}

#[test]
fn racing_calls_are_answered_once_and_lose_no_stop() {
    for (round, quirk) in [(0, "plain"), (1, "stop-first")] {
        let Some(scripted) = Scripted::new(quirk) else { return };
        scripted.start().unwrap();
        let client = &scripted.client;
        let resumes: u64 = thread::scope(|scope| {
            let callers: Vec<_> =
                (1..=THREADS).map(|caller| scope.spawn(move || fire(client, round * THREADS + caller))).collect();
            callers.into_iter().map(|caller| caller.join().unwrap()).sum()
        });
        assert!(resumes > 0);
        assert_eq!(client.until_stop("wait_for_stop", json!({}))["location"]["line"], resumes + 1);
        assert_eq!(client.unread().iter().find(|message| message.get("id").is_some()), None, "a second answer");
    }
}
