//! Records the calls of two commands, so that they can be compared.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::diverge::{self, Side};
use super::recording;
use super::survey::{Launcher, Plan, Survey};
use crate::adapters::Exceptions;
use crate::dap::observing::TestState::{Failed, Passed};
use crate::error::{Result, bail};
use crate::session::Context;
use crate::session::observed::{Observations, Test};

/// Looking for varying calls must leave time for two traces, each of which takes about as long.
const RUNS_TO_COME: u32 = 4;
/// While the second command runs, only so many of its tests are looked at each time.
const LATEST_TESTS: usize = 100;

pub struct Both {
    pub surveys: [Survey; 2],
    /// The one test that was recorded.
    pub test: Option<String>,
    /// How often each command has been started.
    pub runs: [usize; 2],
    /// How long one of the recordings took.
    run_time: Duration,
}

/// When one of `parts` equal parts of the time that is left has passed.
fn share(deadline: Instant, parts: u32) -> Instant {
    Instant::now() + deadline.saturating_duration_since(Instant::now()) / parts
}

/// The first test that has passed in one of the runs and failed in the other.
fn test_that_differs(whole: &Observations, others: &[Test]) -> Option<String> {
    let differs = |other: &&Test| {
        let states = (whole.test(&other.told.name).map(|test| test.told.state), other.told.state);
        matches!(states, (Some(Passed), Failed) | (Some(Failed), Passed))
    };
    others.iter().find(differs).map(|test| test.told.name.clone())
}

impl Both {
    /// Keeps to the test that `part` names, else to the first that passes in only one run. Without one it records all.
    pub fn record(
        launches: [&Launcher<'_>; 2],
        context: &Context,
        part: Option<&str>,
        deadline: Instant,
    ) -> Result<Self> {
        let (calls, mut began) = (recording::wanted_calls(vec![]), Instant::now());
        let record = |side: usize, test: Option<&str>, parts| {
            recording::record(launches[side], context, test, &calls, share(deadline, parts))
        };
        if let Some(part) = part {
            let (a, runs) = recording::record_test(launches[0], context, part, &calls, share(deadline, 2))?;
            let test = a.observed.focused_test().map_or(part, |test| &test.told.name).to_owned();
            began = Instant::now();
            let b = record(1, Some(&test), 1)?;
            if b.observed.focused_test().is_none() && b.cut_short.is_none() {
                bail!("`otherCommand` ran no test of the name `{test}`. Leave `test` out.");
            }
            return Ok(Self { surveys: [a, b], test: Some(test), runs: [runs, 1], run_time: began.elapsed() });
        }
        let survey = |side: usize, is_enough: &dyn Fn(&Observations) -> bool, parts| {
            let plan = Plan { is_enough, ..Plan::default() };
            recording::record_until_tests(
                launches[side],
                context,
                &calls,
                Exceptions::None,
                &plan,
                share(deadline, parts),
            )
        };
        let a = survey(0, &|_| false, 3)?;
        let run_time = began.elapsed();
        let has_differed = |running: &Observations| {
            let latest = running.tests().rchunks(LATEST_TESTS).next().unwrap_or_default();
            test_that_differs(&a.observed, latest).is_some()
        };
        let b = survey(1, &has_differed, 2)?;
        let test = test_that_differs(&a.observed, b.observed.tests());
        let mut both = Self { surveys: [a, b], test, runs: [1, 1], run_time };
        for (side, parts) in [(0, 3), (1, 2)] {
            if !both.surveys[side].observed.tests().is_empty() {
                began = Instant::now();
                both.surveys[side] = record(side, both.test.as_deref(), parts)?;
                both.runs[side] += 1;
                both.run_time = began.elapsed();
            }
        }
        Ok(both)
    }

    /// The calls of the first command that give another result when it runs again, as a clock does. `None` if there
    /// is no time for that run.
    pub fn varying_calls(
        &self,
        launch: &Launcher<'_>,
        context: &Context,
        deadline: Instant,
    ) -> Result<Option<HashSet<usize>>> {
        if Instant::now() + self.run_time * RUNS_TO_COME > deadline {
            return Ok(None);
        }
        let calls = recording::wanted_calls(vec![]);
        let again = recording::record(launch, context, self.test.as_deref(), &calls, share(deadline, 3))?;
        let varying = diverge::other_results([&Side::of(&self.surveys[0]), &Side::of(&again)]);
        Ok(Some(varying.into_iter().map(|[call, _]| call).collect()))
    }
}
