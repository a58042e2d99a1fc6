//! From a failing command to its suspects: one run for what each test ran, and one for the failing test's calls.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use super::evidence::{self, Sources};
use super::rank::{self, Evidence, Suspect};
use super::recording;
use super::survey::{Failure, LAST_LOOK, Launcher, Plan, Survey, holds_part};
use super::verdict::{Kind, Verdict};
use crate::adapters::Exceptions;
use crate::dap::observing::{Observe, TestState, WantedCalls, WantedFunction};
use crate::error::Result;
use crate::ops::paths;
use crate::ops::trace::OneShotRun;
use crate::session::Context;
use crate::session::observed::{Observations, PlaceSet, Test};

/// How many of the likeliest functions have their calls recorded where not all can be.
const WANTED_FUNCTIONS: usize = 8;
/// What starting the command again is given, beyond the time that the failure first took to come.
const RESTART: Duration = Duration::from_secs(3);

pub struct Question<'a> {
    pub launch: &'a Launcher<'a>,
    pub passing_launch: Option<&'a Launcher<'a>>,
    /// Part of the name of the failure.
    pub test: Option<&'a str>,
    pub deadline: Instant,
}

pub struct Explanation {
    /// The first run, with the calls of the last.
    pub survey: Survey,
    /// `None` if nothing failed.
    pub verdict: Option<Verdict>,
    /// What the failing test ran, and the others whose coverage is known.
    pub failing: PlaceSet,
    pub other_failing: Vec<PlaceSet>,
    pub passing: Vec<PlaceSet>,
    /// The tests that `passingCommand` passed, or 1 for a program without tests.
    pub passed_elsewhere: usize,
    pub suspects: Vec<Suspect>,
    /// How often the failing command was started.
    pub runs: usize,
    /// The test passed when its file ran without the others.
    pub passed_alone: bool,
    /// Why this is not the whole answer.
    pub gaps: Vec<String>,
}

pub fn explain(question: &Question<'_>, context: &Context) -> Result<Explanation> {
    let began = Instant::now();
    let survey = first_run(question, context)?;
    let verdict = Verdict::of(&survey, question.test, began)?;
    let mut explanation = Explanation {
        survey,
        verdict,
        failing: PlaceSet::default(),
        other_failing: vec![],
        passing: vec![],
        passed_elsewhere: 0,
        suspects: vec![],
        runs: 1,
        passed_alone: false,
        gaps: vec![],
    };
    let Some(mut verdict) = explanation.verdict.clone() else { return Ok(explanation) };
    explanation.gather_coverage(question, context, &mut verdict)?;
    explanation.verdict = Some(verdict.clone());
    if let Some(launch) = question.passing_launch {
        explanation.add_passing_run(launch, context, question.deadline)?;
    }
    explanation.rank(&verdict);
    if verdict.kind != Kind::Hung && !explanation.suspects.is_empty() {
        explanation.add_calls(question, context, &verdict)?;
        explanation.rank(&verdict);
    }
    Ok(explanation)
}

fn cover(launch: &Launcher<'_>, test: Option<String>, deadline: Instant) -> Result<OneShotRun> {
    let observe = Observe { test, coverage: true, budget_ms: recording::budget_ms(deadline) / 2, ..Observe::default() };
    launch(observe, Exceptions::Uncaught, deadline)
}

/// Once the failure has come, it ends in time for the runs that follow.
fn first_run(question: &Question<'_>, context: &Context) -> Result<Survey> {
    let (began, part) = (Instant::now(), question.test.unwrap_or_default());
    let whole = question.deadline.saturating_duration_since(began);
    let last = question.deadline - LAST_LOOK.min(whole / 4);
    let for_passing = if question.passing_launch.is_some() { whole / 4 } else { Duration::ZERO };
    let failed_after = OnceCell::new();
    let deadline = |observed: &Observations| {
        let mut tests = observed.tests().iter();
        if failed_after.get().is_none()
            && tests.any(|it| it.told.state == TestState::Failed && holds_part(&it.told.name, part))
        {
            failed_after.get_or_init(|| began.elapsed());
        }
        let failed_after = *failed_after.get()?;
        let kept = failed_after * 3 / 2 + RESTART.min(whole / 4) + for_passing;
        last.checked_sub(kept).filter(|end| *end > began + failed_after)
    };
    let plan = Plan { test: part, deadline: &deadline, ..Plan::default() };
    Survey::take(cover(question.launch, None, last)?, context, &plan)
}

impl Explanation {
    fn gather_coverage(&mut self, question: &Question<'_>, context: &Context, verdict: &mut Verdict) -> Result<()> {
        let observed = &self.survey.observed;
        let mut failing = Some(observed.outside_tests().clone()).filter(|_| verdict.test.is_none());
        for (index, test) in observed.tests().iter().enumerate() {
            match test.told.state {
                _ if verdict.test == Some(index) => failing.clone_from(&test.ran),
                TestState::Failed => self.other_failing.extend(test.ran.clone()),
                TestState::Passed => self.passing.extend(test.ran.clone()),
                TestState::Started | TestState::Skipped => {}
            }
        }
        if failing.is_none() && verdict.kind != Kind::Hung && Instant::now() < question.deadline {
            let one_shot = cover(question.launch, verdict.failure.test.clone(), question.deadline)?;
            let Survey { observed: again, failures, .. } = Survey::take(one_shot, context, &Plan::default())?;
            // A test that is a process may have had no debugger the first time.
            if verdict.failure.frames.is_empty()
                && let Some(stop) = failures.into_iter().find(|stop| stop.test == verdict.failure.test)
            {
                verdict.failure = stop;
            }
            let ran = again.focused_test().and_then(|test| test.ran.as_ref());
            failing = ran.map(|ran| self.survey.observed.adopt(again.code(), ran));
            self.runs += 1;
        }
        match failing {
            Some(failing) => self.failing = failing,
            None => self.gaps.push("What the failing test ran could not be recorded.".into()),
        }
        Ok(())
    }

    fn add_passing_run(&mut self, launch: &Launcher<'_>, context: &Context, deadline: Instant) -> Result<()> {
        let half = deadline - deadline.saturating_duration_since(Instant::now()) / 2;
        let other = Survey::take(cover(launch, None, half)?, context, &Plan::default())?;
        let tests = other.observed.tests();
        let mut passed: Vec<_> =
            tests.iter().filter(|test| test.told.state == TestState::Passed).map(|test| test.ran.as_ref()).collect();
        let is_undecided = tests.is_empty() && other.one_shot.run.recipe.line_result.hides_exit_code;
        if tests.is_empty() && other.cut_short.is_none() && !other.has_failed_exit() && !is_undecided {
            passed.push(Some(other.observed.outside_tests()));
        }
        if other.cut_short.is_some() {
            self.gaps.push("`passingCommand` did not end in time. Raise `waitMs`, or narrow it.".into());
        } else if is_undecided {
            self.gaps.push("`passingCommand` hides its exit code, so it was not used. Give the command alone.".into());
        } else if passed.is_empty() {
            self.gaps.push("`passingCommand` did not pass, so it was not used.".into());
        }
        self.passed_elsewhere = passed.len();
        for ran in passed.into_iter().flatten() {
            self.passing.push(self.survey.observed.adopt(other.observed.code(), ran));
        }
        Ok(())
    }

    fn add_calls(&mut self, question: &Question<'_>, context: &Context, verdict: &Verdict) -> Result<()> {
        let (observed, name) = (&self.survey.observed, verdict.failure.test.as_deref());
        let earlier = &observed.tests()[..verdict.test.unwrap_or_default()];
        if name.is_some_and(|name| earlier.iter().any(|test| test.told.name == name)) {
            self.gaps.push("An earlier test has the same name, so no calls were recorded. Rename one.".into());
            return Ok(());
        }
        if Instant::now() + LAST_LOOK >= question.deadline {
            self.gaps.push("No time was left to record the calls. Raise `waitMs`.".into());
            return Ok(());
        }
        let want = |suspect: &Suspect| {
            let function = &observed.code().functions()[suspect.function];
            WantedFunction { file: function.file.clone(), line: function.line, mark: suspect.line }
        };
        let wanted = self.suspects.iter().take(WANTED_FUNCTIONS).map(want).collect();
        let calls = WantedCalls { wanted, ..recording::wanted_calls(vec![]) };
        let again = self.record_again(question, context, verdict, &calls)?;
        let has_passed = match again.observed.focused_test() {
            Some(test) => test.told.state == TestState::Passed,
            None => {
                name.is_none() && self.survey.has_failed_exit() && again.status.is_some() && !again.has_failed_exit()
            }
        };
        if has_passed {
            self.verdict = Some(Verdict { kind: Kind::Flaky, ..verdict.clone() });
            return Ok(());
        }
        if again.cut_short.is_some() {
            self.gaps.push("Time ran out while the calls were recorded, so some are missing. Raise `waitMs`.".into());
        } else if name.is_some() && again.observed.focused_test().is_none() {
            self.gaps.push("The test did not run the second time, so no calls were recorded.".into());
        }
        self.gaps.extend(again.observed.calls().cut().map(|reason| format!("Later calls were not counted: {reason}")));
        self.survey.observed.adopt_calls(again.observed);
        Ok(())
    }

    /// The files before the test's own are left out where the runner allows it, if the test then fails as it did.
    fn record_again(
        &mut self,
        question: &Question<'_>,
        context: &Context,
        verdict: &Verdict,
        calls: &WantedCalls,
    ) -> Result<Survey> {
        let (tests, deadline) = (self.survey.observed.tests(), question.deadline - LAST_LOOK);
        let follows_others = |test: &&Test| test.lone_file.is_some() && test.lone_file != tests[0].lone_file;
        self.runs += 1;
        if let Some(test) = verdict.test.map(|index| &tests[index]).filter(follows_others) {
            let alone = recording::record_alone(question.launch, context, test, calls, deadline)?;
            let again = alone.observed.focused_test().map(|again| &again.told);
            let is_same = again.is_some_and(|it| (it.state, &it.exception) == (test.told.state, &test.told.exception));
            if is_same || alone.cut_short.is_some() {
                return Ok(alone);
            }
            self.passed_alone = again.is_some_and(|it| it.state == TestState::Passed);
            self.runs += 1;
        }
        recording::record(question.launch, context, verdict.failure.test.as_deref(), calls, deadline)
    }

    /// Every test that ran the function's body has also run its header.
    fn add_unrecorded_header(&mut self, failure: &Failure) -> Option<()> {
        let header = evidence::unrecorded_header(self.survey.observed.code(), &self.failing, failure)?;
        let number = self.survey.observed.add_place(header)?;
        let places = self.survey.observed.code().places();
        for ran in self.passing.iter_mut().chain(&mut self.other_failing) {
            if ran.iter().any(|place| places[place].function == header.function) {
                ran.extend([number]);
            }
        }
        self.failing.extend([number]);
        Some(())
    }

    fn rank(&mut self, verdict: &Verdict) {
        self.add_unrecorded_header(&verdict.failure);
        let (observed, failure) = (&self.survey.observed, &verdict.failure);
        let cwd = paths::real(&self.survey.one_shot.run.recipe.cwd);
        let sources = Sources::read(observed.code(), &self.failing, failure, &cwd);
        self.suspects = rank::rank(&Evidence {
            code: observed.code(),
            is_candidate: &sources.is_candidate,
            driver: sources.driver,
            failing: &self.failing,
            other_failing: &self.other_failing,
            passing: &self.passing,
            calls: observed.calls().calls(),
            exception: failure.exception.as_ref(),
            stack: &sources.stack,
            test_name: failure.test.as_deref().unwrap_or_default(),
            test_file: &sources.test_file,
            test_text: &sources.test_text,
            lines: &sources.lines,
        });
    }
}
