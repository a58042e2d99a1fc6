//! `explain_failure`: from a failing command to the functions that are likely at fault.

use super::exception::Exception;
use super::launch::Command;
use super::recorded::{Recorded, ShownCall};
use super::reply::{self, Warnings};
use super::report::{self, News};
use super::schema::arguments;
use super::show::{self, Exit};
use super::{Call, Effect, Tool, explanation};
use crate::config::Config;
use crate::dap::observing::TestState;
use crate::error::Result;
use crate::json::{Fields, ToJson, records};
use crate::ops::inspect::source;
use crate::ops::observe::explain::{self, Explanation, Question};
use crate::ops::observe::rank;
use crate::ops::observe::survey::Launcher;
use crate::ops::observe::tree;
use crate::ops::observe::verdict::{Kind, Verdict};
use crate::ops::paths::Spelling;
use crate::text;

const DEFAULT_SUSPECTS: u64 = 5;
const MAX_SUSPECTS: u64 = 30;
const MAX_CALLS: usize = 3;
const MAX_OTHER_FAILURES: usize = 3;
const MESSAGE_BYTES: usize = 600;
const LOCALS_BYTES: usize = 600;
const OUTPUT_BYTES: usize = 1000;
/// The size that a reply with the default number of suspects is cut down to.
const REPLY_BYTES: usize = 4700;
/// From the fullest form of the suspects' calls to the briefest: how many each has, and the characters of a value.
const FORMS: [(usize, usize); 5] = [(MAX_CALLS, 200), (MAX_CALLS, 100), (2, 80), (1, 80), (1, 40)];

pub fn tools() -> Vec<Tool> {
    let description = "Start here when a test fails. Runs the command, ranks the functions likely at fault from what \
        failing and passing tests ran, and gives each one's line and real calls. Leaves no session.";
    vec![Tool::new("explain_failure", Effect::Runs, description, explain_failure).main()]
}

arguments! {
    struct ExplainFailure(launch: Command) {
        /// Part of the failing test's name
        test: Option<String>,
        /// A run that passes, if command has none
        passing_command: Option<String>,
        max_suspects: Option<u64>,
    }
}

records! {
    struct Explained {
        complete: bool,
        outcome: &'static str,
        tests: Tests,
        failure: Option<Failure> as unless_empty,
        suspects: Vec<Suspect>,
        other_failures: Vec<String> as unless_empty,
        runs: usize,
        note: Warnings,
        exit: Exit as inline,
        warning: Warnings,
        output: String as unless_empty,
    }

    struct Tests {
        failed: usize,
        passed: usize,
        skipped: usize as unless_empty,
    }

    struct Failure {
        test: Option<String>,
        exception: Option<Exception>,
        location: Option<Location>,
        source: Option<String>,
        locals: Fields as unless_empty,
        locals_omitted: usize as unless_empty,
    }

    struct Location {
        file: Option<String>,
        line: i64,
        function: String as unless_empty,
    }

    struct Suspect {
        function: String,
        file: String,
        line: i64,
        source: Option<String>,
        evidence: String,
        call_count: u64 as unless_empty,
        calls: Vec<SuspectCall> as unless_empty,
    }

    struct SuspectCall {
        call: ShownCall as inline,
        /// Given where other calls did not.
        ran_line: bool as unless_empty,
    }
}

fn explain_failure(call: &Call<'_>, arguments: ExplainFailure) -> Result<Explained> {
    let launch = &arguments.launch;
    let passing = arguments.passing_command.clone().map(|command| Command { command, ..launch.clone() });
    let passing_launch = passing.as_ref().map(|passing| passing.launcher(call));
    let question = Question {
        launch: &launch.launcher(call),
        passing_launch: passing_launch.as_ref().map(|launch| launch as &Launcher<'_>),
        test: arguments.test.as_deref(),
        deadline: report::deadline(launch.waiting.wait_ms, report::SEVERAL_RUNS_WAIT_MS),
    };
    let explanation = explain::explain(&question, call.context)?;
    let most = arguments.max_suspects.unwrap_or(DEFAULT_SUSPECTS).min(MAX_SUSPECTS) as usize;
    Ok(present(call.debugger.config(), &explanation, &arguments, most))
}

fn present(config: &Config, explanation: &Explanation, arguments: &ExplainFailure, most: usize) -> Explained {
    let Explanation { survey, verdict, suspects, gaps, .. } = explanation;
    let (run, observed) = (&survey.one_shot.run, &survey.observed);
    let spelling = Spelling::of(run);
    let mut warning = Warnings::default();
    warning.add_all(gaps.iter().cloned());
    if let Some(cut_short) = &survey.cut_short {
        warning.add(report::explain(cut_short));
        warning.add_all(explanation::narrower(config, explanation, &spelling));
    }
    warning.add_all(run.recipe.line_result.whose.clone());
    let output = News::take(run, &mut warning).output;
    // A failed test's message says it better than the runner's report.
    let is_output_news = verdict.as_ref().is_none_or(|it| it.test.is_none() || it.failure.exception.is_none());
    let chosen = verdict.as_ref().and_then(|verdict| verdict.test);
    let others = observed.tests().iter().enumerate().filter(|(index, _)| Some(*index) != chosen);
    let other_failures = others.filter(|(_, test)| test.told.state == TestState::Failed).take(MAX_OTHER_FAILURES);
    let mut reply = Explained {
        complete: survey.cut_short.is_none()
            && !survey.is_blind
            && !explanation::is_undecided(explanation)
            && gaps.is_empty(),
        outcome: outcome(explanation),
        tests: count_tests(explanation),
        failure: verdict.as_ref().map(|verdict| failure(config, &spelling, verdict)),
        suspects: vec![],
        other_failures: other_failures.map(|(_, test)| show::test_name(config, &test.told.name)).collect(),
        runs: explanation.runs,
        note: explanation::notes(explanation, arguments.test.is_some(), count_tests(explanation).passed),
        exit: Exit::of(survey.status.as_ref()),
        warning,
        output: if is_output_news { text::tail(&output, OUTPUT_BYTES).to_owned() } else { String::new() },
    };
    let ran = explanation.failing.iter().map(|place| observed.code().places()[place].function);
    let recorded = Recorded::new(config, spelling, observed, ran);
    let is_notable = tree::notable(observed.calls().calls());
    for form in FORMS {
        let show = |suspect| show_suspect(explanation, &recorded, &is_notable, suspect, form);
        reply.suspects = suspects.iter().take(most).map(show).collect();
        if reply.size() <= REPLY_BYTES * most.div_ceil(DEFAULT_SUSPECTS as usize) {
            break;
        }
    }
    reply
}

fn outcome(explanation @ Explanation { survey, verdict, .. }: &Explanation) -> &'static str {
    match verdict.as_ref().map(|verdict| verdict.kind) {
        Some(Kind::Failed) => "failed",
        Some(Kind::Flaky) => "flaky",
        Some(Kind::Crashed) => "crashed",
        Some(Kind::Hung) => "hung",
        Some(Kind::OutsideTests) => "failed-outside-tests",
        None if survey.cut_short.is_some() => "unfinished",
        None if explanation::is_undecided(explanation) => "unknown",
        None => "passed",
    }
}

/// A program without tests counts as one, and so does a test that crashed or hung.
fn count_tests(Explanation { survey, verdict, passed_elsewhere, .. }: &Explanation) -> Tests {
    let count = |state| survey.observed.tests().iter().filter(|test| test.told.state == state).count();
    let is_uncounted = |verdict: &Verdict| verdict.test.is_none() || matches!(verdict.kind, Kind::Crashed | Kind::Hung);
    Tests {
        failed: count(TestState::Failed) + usize::from(verdict.as_ref().is_some_and(is_uncounted)),
        passed: count(TestState::Passed) + passed_elsewhere,
        skipped: count(TestState::Skipped),
    }
}

fn failure(config: &Config, spelling: &Spelling, Verdict { failure, .. }: &Verdict) -> Failure {
    let frame = failure.frames.first();
    let mut locals = show::locals(config, failure.locals.iter().map(|it| (it.name.as_str(), it.value.as_str())));
    while locals.size() > LOCALS_BYTES {
        let largest = (0..locals.0.len()).max_by_key(|index| locals.0[*index].1.size());
        locals.0.remove(largest.unwrap_or_default());
    }
    let brief = |it: Exception| Exception { message: reply::abridge(&it.message, MESSAGE_BYTES), ..it };
    Failure {
        test: failure.test.as_ref().map(|name| show::test_name(config, name)),
        exception: Exception::of(config, failure.exception.as_ref())
            .map(brief)
            .map(|it| it.with_related(config, spelling, failure.cause.as_ref(), &failure.members)),
        location: frame.map(|it| Location { file: spelling.file_of(it), line: it.line, function: show::name_of(it) }),
        source: frame.and_then(|frame| source::shown_statement(config.masking(), frame)),
        locals_omitted: failure.locals.len() - locals.0.len(),
        locals,
    }
}

fn show_suspect(
    explanation: &Explanation,
    recorded: &Recorded<'_>,
    is_notable: &[bool],
    suspect: &rank::Suspect,
    (most_calls, chars): (usize, usize),
) -> Suspect {
    let (observed, masking) = (&explanation.survey.observed, recorded.config.masking());
    let (function, log) = (&observed.code().functions()[suspect.function], observed.calls());
    let is_own = |index: &usize| log.calls()[*index].function == suspect.function;
    let mut own: Vec<usize> = (0..log.calls().len()).filter(is_own).collect();
    own.retain(|index| !log.calls()[*index].is_aside);
    // The last before the failure is that of the failing row in a table of cases. Then those that ran the line or stand
    // out, and the later before the earlier.
    let last = own.last().copied();
    own.sort_by_key(|&index| {
        let (is_last, has_run_line) = (Some(index) == last, log.calls()[index].marked);
        (is_last && most_calls > 1, has_run_line, is_last, is_notable[index], index)
    });
    let is_line_telling = own.iter().any(|index| !log.calls()[*index].marked);
    let show_call = |index: usize| SuspectCall {
        call: recorded.call(index, chars),
        ran_line: is_line_telling && log.calls()[index].marked,
    };
    // Overloads are numbered together, so they are counted together.
    let functions = observed.code().functions().iter().enumerate();
    let overloads = functions.filter(|(_, it)| it.name == function.name && it.file == function.file);
    let mut chosen = own.split_off(own.len().saturating_sub(most_calls));
    chosen.sort_unstable();
    Suspect {
        function: recorded.name(suspect.function),
        file: recorded.file(suspect.function),
        line: suspect.line,
        source: source::shown_at(masking, &function.file, suspect.line),
        evidence: masking.text(&explanation::evidence(explanation, suspect)).into_owned(),
        call_count: overloads.map(|(index, _)| log.count_of(index)).sum(),
        calls: chosen.into_iter().map(show_call).collect(),
    }
}
