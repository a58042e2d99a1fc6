//! What a report adds so that a failure does not go unnoticed.

use crate::adapters::Exceptions;
use crate::languages::Program;
use crate::os::{self, Status};
use crate::session::{Origin, Run, State};

/// Parts of a word that make a command a run of tests.
const TEST_PARTS: [&str; 2] = ["test", "spec"];
const TEST_WORDS: [&str; 9] = ["jest", "mocha", "ava", "tap", "tox", "nox", "rake", "check", "verify"];
const FAILURE_WORDS: [&str; 7] = ["fail", "failed", "failing", "failure", "failures", "error", "errors"];
const OUTPUT_BYTES: usize = 2000;
const WHAT_TO_TRY: &str = "The output may say why, such as an error in the build or in loading the tests. Otherwise try \
    explain_failure, a breakpoint in the test, or breakOnExceptions:\"all\".";
const UNSEEN_WAIT: &str = "This system may not show whether a program waits for input. If it does, use write_stdin.";
const REQUESTS: &str = "To stop where a request fails with an exception, launch with breakOnExceptions:\"requests\".";

/// For a run that has ended.
pub fn missed_failure(run: &Run) -> Option<String> {
    let Origin::Launch { program, .. } = &run.recipe.origin else { return None };
    run.read(|state| {
        if run.recipe.exceptions == Exceptions::None || state.stops().has_had_exception() {
            return None;
        }
        let end = state.transcript().output().excerpt(0, OUTPUT_BYTES).text.to_lowercase();
        let is_of_tests = names_tests(program) || (end.contains("fail") && end.contains("test"));
        let sign = if state.lifecycle().status().is_some_and(|status| *status != Status::Code(0)) {
            "The tests' command failed"
        } else if run.recipe.line_result.hides_exit_code && speaks_of_failure(&end) {
            "The tests' output speaks of a failure"
        } else {
            return None;
        };
        is_of_tests.then(|| format!("{sign}, but nothing stopped it. {WHAT_TO_TRY}"))
    })
}

fn names_tests(program: &Program) -> bool {
    let text = match program {
        Program::Command(words) => words.join(" "),
        Program::Script { path, .. } => path.display().to_string(),
    };
    let is_of_tests = |name: &str| TEST_WORDS.contains(&name) || TEST_PARTS.iter().any(|part| name.contains(part));
    text.to_lowercase().split_whitespace().map(os::file_name).any(is_of_tests)
}

/// A count of none, as in "0 failed" or "errors: 0", does not.
fn speaks_of_failure(output: &str) -> bool {
    output.split(['\n', ',', ';']).any(|phrase| {
        let words: Vec<&str> = phrase.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
        words.iter().any(|word| FAILURE_WORDS.contains(word)) && !words.contains(&"0")
    })
}

/// For the first report of a program that runs on.
pub fn unseen_wait(run: &Run) -> Option<&'static str> {
    (!os::sees_stdin_waits() && run.has_open_stdin()).then(|| run.hints.once(UNSEEN_WAIT))?
}

/// For the first report of a program that listens.
pub fn requests(run: &Run) -> Option<&'static str> {
    let sees_requests = |state: &State| state.targets().any(|target| target.dialect().profile().sees_requests);
    (run.recipe.exceptions == Exceptions::Uncaught && run.read(sees_requests)).then(|| run.hints.once(REQUESTS))?
}
