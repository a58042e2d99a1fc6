//! The sentences of `explain_failure`: why a suspect is one, and how far to trust the ranking.

use super::reply::Warnings;
use super::show;
use crate::config::Config;
use crate::ops::observe::explain::Explanation;
use crate::ops::observe::rank::{Extent, Reason, Suspect, Tally};
use crate::ops::observe::verdict::Kind;
use crate::ops::paths::Spelling;

/// A first suspect with less than this share of the odds does not stand out.
const LIKELY: f64 = 0.3;

pub fn evidence(explanation: &Explanation, suspect: &Suspect) -> String {
    suspect.reasons.iter().map(|it| reason(explanation, it)).collect::<Vec<_>>().join("; ")
}

fn reason(explanation: &Explanation, reason: &Reason) -> String {
    let is_hung = explanation.verdict.as_ref().is_some_and(|verdict| verdict.kind == Kind::Hung);
    match reason {
        Reason::Ran(extent, Tally { failing, passing, .. }) => {
            let what = match extent {
                Extent::Function => "this function",
                Extent::Line => "this line",
                Extent::Branch => "a branch on this line",
            };
            let (all_failing, all_passing) = (explanation.other_failing.len() + 1, explanation.passing.len());
            format!("{what} ran in {failing} of {all_failing} failing tests and {passing} of {all_passing} passing")
        }
        Reason::ApartFromNearest => "the most similar passing tests skip part of it".into(),
        Reason::Innermost if is_hung => "it was here when time ran out".into(),
        Reason::OnExceptionsWay if is_hung => "it was under way when time ran out".into(),
        Reason::Innermost => "the failure was raised here".into(),
        Reason::OnExceptionsWay => "the failure's exception passed through it".into(),
        Reason::Late => "it was among the last calls".into(),
        Reason::Name(words) => format!("its name shares words with the test's: {}", words.join(", ")),
        Reason::Lines(words) => format!("its lines share words with the failure: {}", words.join(", ")),
        Reason::File => "its file is named like the test".into(),
    }
}

/// The file of the failure, or of the last test that started, is a run that would fit, unless this was that run.
pub fn narrower(config: &Config, explanation: &Explanation, spelling: &Spelling) -> Option<String> {
    let tests = explanation.survey.observed.tests();
    let test = &explanation.verdict.as_ref().and_then(|verdict| tests.get(verdict.test?)).or(tests.last())?.told;
    let file = spelling.of_file(&test.file.as_ref()?.to_string_lossy());
    Some(if tests.iter().all(|other| other.told.file == test.file) {
        format!("Or narrow `command` to a few tests around `{}`.", show::test_name(config, &test.name))
    } else {
        format!("Or narrow `command` to the tests in {file}.")
    })
}

/// No test was seen, and the exit code may not be the program's.
pub fn is_undecided(Explanation { survey, verdict, .. }: &Explanation) -> bool {
    verdict.is_none() && survey.observed.tests().is_empty() && survey.one_shot.run.recipe.line_result.hides_exit_code
}

/// What the reader must know to weigh the answer.
pub fn notes(explanation: &Explanation, names_test: bool, passed: usize) -> Warnings {
    let Explanation { survey, suspects, passing, .. } = explanation;
    let mut notes = Warnings::default();
    let has_tests = !survey.observed.tests().is_empty();
    let Some(verdict) = &explanation.verdict else {
        notes.add(match (names_test, has_tests) {
            _ if survey.cut_short.is_some() && survey.has_seen_nothing() => {
                "None of your code had been seen to run. If the command was still building, build first."
            }
            _ if survey.cut_short.is_some() => "Nothing had failed yet.",
            _ if is_undecided(explanation) => {
                "No test was seen, and the line hides the exit code. Give the command alone."
            }
            (true, true) => "No test of that name failed.",
            (false, true) if survey.failures.iter().any(|it| it.test.is_none() && it.exception.is_some()) => {
                "No test failed, but something outside the tests threw an exception. debug_command stops there."
            }
            (false, true) => "No test failed. If one fails only sometimes, call this again.",
            _ => "The command ran no tests and exited with 0, so nothing failed. For wrong output, use trace_calls.",
        });
        return notes;
    };
    match verdict.kind {
        Kind::Failed => {}
        Kind::Flaky => notes.add("It fails only sometimes: it passed when run again, so no calls are shown."),
        Kind::Crashed => notes.add("The process crashed or exited before its end."),
        Kind::Hung => notes.add("It hangs, or is very slow. debug_command, then diagnose_hang, shows every thread."),
        Kind::OutsideTests if has_tests => notes.add("No test failed, but the command did."),
        Kind::OutsideTests => notes.add(
            "No test was seen: this is a plain program, its tests could not be collected, or their runner is not one \
             that the debugger knows.",
        ),
    }
    match explanation.runs {
        1 => {}
        2 => notes.add("The command ran twice."),
        3 => notes.add("The command ran three times."),
        runs => notes.add(format!("The command ran {runs} times.")),
    }
    if explanation.passed_alone {
        notes.add("The test passed when its file ran alone, so it is flaky or depends on another file's effects.");
    }
    if suspects.is_empty() {
        notes.add("It ran none of your functions outside the tests, so there are no suspects.");
    } else if passing.is_empty() {
        notes.add(if has_tests {
            "No passing test was recorded, so the ranking is from the failing run alone. Give a wider `command`, such \
             as the test's whole file, or a `passingCommand`."
        } else {
            "There is no passing run, so the ranking is from the failing one alone. Give a `passingCommand`."
        });
    } else if passing.len() < passed {
        notes.add(format!("The ranking rests on a sample of {} of the {passed} passing tests.", passing.len()));
    }
    if suspects.len() > 1 && !stands_out(&suspects[0], passing.len()) {
        notes.add("No function stands out, so take these as guesses. trace_calls shows all of the test's calls.");
    }
    notes
}

/// It is likely enough, and more than its words speak for it.
fn stands_out(suspect: &Suspect, all_passing: usize) -> bool {
    let is_strong = |reason: &Reason| match reason {
        Reason::Ran(_, tally) => tally.passing < all_passing,
        other => matches!(other, Reason::Innermost | Reason::OnExceptionsWay),
    };
    suspect.likelihood >= LIKELY && suspect.reasons.iter().any(is_strong)
}
