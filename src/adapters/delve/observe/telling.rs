//! Telling the core of tests.
//!
//! Subtests are reported in the place of their parent, unless that fails by itself. So a test's start is told only when
//! it matters: at its end, or when the core may want to know what is running.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, at, never};

use super::progress::{Failure, failure_saying};
use crate::adapters::delve::Session;
use crate::dap::observing::{TEST, TestEvent, TestState};
use crate::json::json;

/// A test that runs for this long is announced, so that the core can tell one that hangs.
const SLOW: Duration = Duration::from_secs(2);

impl Session<'_> {
    pub(super) fn tell_end(&mut self, goroutine: i64, mut state: TestState) {
        let tests = &mut self.observer.tests;
        let is_scope = tests.scope == Some(goroutine);
        let Some(test) = tests.live.get_mut(&goroutine) else { return };
        // The race detector fails a test from inside the runner.
        if state == TestState::Failed && test.failure.is_none() && test.subtest_failure.is_none() {
            test.failure = Some(failure_saying("The runner has failed the test. Its output says why."));
        }
        let is_group = test.has_subtests && test.failure.is_none() && !is_scope;
        if !is_group {
            self.announce_test(goroutine);
        } else if state == TestState::Failed {
            state = TestState::Skipped;
        }
        let tests = &mut self.observer.tests;
        tests.hold(goroutine);
        let Some(test) = tests.live.remove(&goroutine) else { return };
        let failure = test.failure.or(test.subtest_failure);
        if let Some(parent) = test.parent.and_then(|id| tests.live.get_mut(&id)) {
            parent.subtest_failure = parent.subtest_failure.take().or(failure.clone());
            if let (Some(above), Some(ran)) = (&mut parent.ran, &test.ran) {
                above.earlier.extend(ran.recent.iter().chain(&ran.earlier));
            }
        }
        if test.is_announced {
            self.tell_test(&test.name, state, failure.filter(|_| state == TestState::Failed));
        }
    }

    /// The process has ended. A test that had not failed by then has no end.
    pub fn end_failed_tests(&mut self) {
        let failed = self.observer.tests.live.iter().filter(|(_, test)| test.failure.is_some());
        let mut failed: Vec<i64> = failed.map(|(id, _)| *id).collect();
        failed.sort();
        failed.into_iter().for_each(|id| self.tell_end(id, TestState::Failed));
    }

    /// Fires when [`Self::announce_running_tests`] is due.
    pub fn slow_test_timer(&mut self) -> Receiver<Instant> {
        let tests = &mut self.observer.tests;
        if self.running.is_none() || tests.running.iter().all(|id| tests.live[id].is_announced) {
            return never();
        }
        at(*tests.slow_at.get_or_insert_with(|| Instant::now() + SLOW))
    }

    pub fn announce_running_tests(&mut self) {
        self.observer.tests.running.clone().into_iter().for_each(|id| self.announce_test(id));
    }

    /// Tells of its start, unless that has been done, and of what it has run so far.
    pub(super) fn announce_test(&mut self, goroutine: i64) {
        let Some(test) = self.observer.tests.live.get_mut(&goroutine) else { return };
        let was_announced = std::mem::replace(&mut test.is_announced, true);
        let test = &self.observer.tests.live[&goroutine];
        if !was_announced {
            self.tell_test(&test.name, TestState::Started, None);
        }
        if let Some(ran) = &test.ran {
            self.send_places(Some(&test.name), ran.all());
        }
    }

    fn tell_test(&self, name: &str, state: TestState, failure: Option<Failure>) {
        let place = failure.as_ref().and_then(|failure| failure.place.as_ref());
        let (file, line) = place.map(|place| (self.sources.real(&place.file), place.line)).unzip();
        let exception = failure.map(|failure| failure.exception);
        self.client.event(TEST, json!(TestEvent { file, line, ..TestEvent::new(name, state, exception) }));
    }
}
