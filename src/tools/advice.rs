//! What a report adds so that a failure does not go unnoticed.

use crate::adapters::Exceptions;
use crate::languages::Program;
use crate::os::{self, Status};
use crate::session::{Origin, Run, State};

/// Parts of a word that make a command a run of tests.
const TEST_PARTS: [&str; 2] = ["test", "spec"];
const TEST_WORDS: [&str; 9] = ["jest", "mocha", "ava", "tap", "tox", "nox", "rake", "check", "verify"];
const OUTPUT_BYTES: usize = 2000;
const MISSED_FAILURE: &str = "The tests' command failed, but nothing stopped it. The output may say why, such as an error in \
    the build or in loading the tests. Otherwise try explain_failure, a breakpoint in the test, or breakOnExceptions:\"all\".";
const REQUESTS: &str = "To stop where a request fails with an exception, launch with breakOnExceptions:\"requests\".";

/// For a run that has ended.
pub fn missed_failure(run: &Run) -> Option<&'static str> {
    let Origin::Launch { program, .. } = &run.recipe.origin else { return None };
    run.read(|state| {
        let has_failed = state.lifecycle().status().is_some_and(|status| *status != Status::Code(0));
        let was_to_stop = run.recipe.exceptions != Exceptions::None && !state.stops().has_had_exception();
        (has_failed && was_to_stop && (names_tests(program) || prints_failure(state))).then_some(MISSED_FAILURE)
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

fn prints_failure(state: &State) -> bool {
    let output = state.transcript().output();
    let end = output.excerpt(0, OUTPUT_BYTES).text.to_lowercase();
    end.contains("fail") && end.contains("test")
}

/// For the first report of a program that listens.
pub fn requests(run: &Run) -> Option<&'static str> {
    let sees_requests = |state: &State| state.targets().any(|target| target.dialect().profile().sees_requests);
    (run.recipe.exceptions == Exceptions::Uncaught && run.read(sees_requests)).then(|| run.hints.once(REQUESTS))?
}
