//! What is known of the tests that have started and not ended.

use std::collections::HashMap;
use std::time::Instant;

use super::coverage::Places;
use crate::adapters::delve::api::Frame;
use crate::adapters::delve::failures::TEST_FAILURE;
use crate::dap::extension::Exception;
use crate::text;

const MAX_MESSAGE_CHARS: usize = 16 << 10;

#[derive(Default)]
pub struct Test {
    pub name: String,
    /// The goroutine of the test that started it.
    pub parent: Option<i64>,
    pub is_in_scope: bool,
    pub is_parallel: bool,
    pub is_announced: bool,
    pub has_subtests: bool,
    pub has_parallel_subtests: bool,
    /// Its own first failure, and the first of any subtest's.
    pub failure: Option<Failure>,
    pub subtest_failure: Option<Failure>,
    /// `None` if it is not recorded.
    pub ran: Option<Ran>,
}

#[derive(Clone)]
pub struct Failure {
    pub exception: Exception,
    pub place: Option<Frame>,
}

#[derive(Default)]
pub struct Ran {
    /// Since it started, or since its latest subtest did.
    pub recent: Places,
    /// Before its first subtest.
    pub set_up: Option<Places>,
    /// All that is not recent, with what its subtests ran.
    pub earlier: Places,
}

impl Ran {
    /// A subtest gets its parent's set-up, and what the parent ran just before it.
    pub fn for_subtest(&mut self) -> Self {
        let mut recent = std::mem::take(&mut self.recent);
        recent.extend(self.set_up.get_or_insert_with(|| recent.clone()).iter());
        self.earlier.extend(&recent);
        Self { recent, ..Self::default() }
    }

    pub fn all(&self) -> Places {
        &self.recent | &self.earlier
    }
}

#[derive(Default)]
pub struct Tests {
    pub has_begun: bool,
    /// Those that have started and not ended, by their goroutines.
    pub live: HashMap<i64, Test>,
    pub running: Vec<i64>,
    /// The goroutine of the test that the core has named, once it has started.
    pub scope: Option<i64>,
    /// When the running tests will count as slow.
    pub slow_at: Option<Instant>,
    /// Parallel tests run one at a time.
    pub is_serial: bool,
    pub has_warned_of_serial: bool,
    pub has_warned_of_overlap: bool,
}

impl Tests {
    pub fn named(&self, name: &str) -> Option<i64> {
        self.running.iter().chain(self.live.keys()).copied().find(|id| self.live[id].name == name)
    }

    /// How many of the running tests are in the scope, and how many are not.
    pub fn running_by_scope(&self) -> (usize, usize) {
        let inside = self.running.iter().filter(|id| self.live[id].is_in_scope).count();
        (inside, self.running.len() - inside)
    }

    pub fn run(&mut self, test: Option<i64>) {
        self.slow_at = None;
        self.running.extend(test.filter(|id| self.live.contains_key(id) && !self.running.contains(id)));
    }

    pub fn hold(&mut self, test: i64) {
        self.running.retain(|id| *id != test);
    }
}

pub fn failure_saying(message: &str) -> Failure {
    let message = text::clip(message, MAX_MESSAGE_CHARS);
    Failure { exception: Exception { type_name: TEST_FAILURE.into(), message }, place: None }
}
