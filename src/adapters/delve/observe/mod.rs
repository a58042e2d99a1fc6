//! Telling the core which tests ran, what they covered and which calls they made, as docs/observing.md describes.
//!
//! All of it is learnt at probes: breakpoints of our own, at which the program goes on at once.

mod calls;
mod counters;
mod coverage;
mod functions;
mod progress;
mod runner;
mod scope;
mod telling;
mod unwinding;

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Session;
use super::api::Scope;
use crate::dap::observing::Observe;
use crate::error::{Attempt, Result};
use crate::json::json;
pub use calls::Calls;
use coverage::Coverage;
use functions::Functions;
use progress::Tests;

/// Delve takes up to about this long to resume a program and to stop it again. The rest of a longer run is the program's.
const STOP_COST: Duration = Duration::from_millis(10);

/// Probes at one address are taken in this order. A number is the id of a function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probe {
    Main,
    /// The start of the test function that holds the scope.
    ScopeFunction,
    TestStart,
    TestPause,
    TestResume,
    /// The start of `t.Errorf` and its kin, which may run the user's `String` methods for the message.
    TestFailing,
    TestFailure,
    TestEnd,
    ExampleStart,
    ExampleEnd,
    Exit,
    /// The start of a panic or of `runtime.Goexit`.
    Unwind,
    Ran(u32),
    Entry(u32),
    Mark(u32),
    Return(u32),
}

impl Probe {
    /// Whether it is of use only inside the scope.
    pub fn is_scoped(self) -> bool {
        self >= Self::Unwind
    }
}

#[derive(Default)]
pub struct Observer {
    /// `None` until the core asks.
    asked: Option<Observe>,
    functions: Functions,
    tests: Tests,
    coverage: Coverage,
    calls: Option<Calls>,
    /// The time that recording has taken.
    spent: Duration,
    last_probe: Option<Instant>,
}

impl Observer {
    pub fn is_asked(&self) -> bool {
        self.asked.is_some()
    }

    fn wants_coverage(&self) -> bool {
        self.asked.as_ref().is_some_and(|asked| asked.coverage)
    }

    pub fn records_evaluation(&self) -> bool {
        self.calls.as_ref().is_some_and(Calls::are_of_evaluation)
    }

    fn wanted_test(&self) -> Option<&str> {
        self.asked.as_ref()?.test.as_deref()
    }
}

impl Session<'_> {
    pub(super) fn observe(&mut self, arguments: &Value) -> Result<()> {
        let asked: Observe = serde_json::from_value(arguments.clone()).attempt("read what to observe")?;
        let budget = Duration::from_millis(asked.budget_ms);
        self.breakpoints.is_dormant = asked.test.is_some();
        self.observer.calls = asked.calls.clone().map(|wanted| Calls::new(wanted, budget));
        self.observer.asked = Some(asked);
        self.open_counters();
        self.probe_functions(Probe::Exit, &["runtime.exit"]);
        // A test that runs its own binary as a helper process does so under the name of another test.
        if !self.is_child && !self.probe_scope_function()? {
            self.probe_runner()?;
        }
        if self.observer.wanted_test().is_none() {
            self.open_scope()?;
        }
        Ok(())
    }

    fn open_scope(&mut self) -> Result<()> {
        self.arm_coverage()?;
        self.probe_calls()
    }

    /// Plants at those of the functions that the program has.
    fn probe_functions(&mut self, probe: Probe, functions: &[&str]) {
        for function in functions {
            if let Ok(place) = self.plant_function(function) {
                self.breakpoints.add_probe(probe, place.id);
            }
        }
    }

    fn probe_addresses(&mut self, probe: Probe, addresses: &[u64]) -> Result<()> {
        for address in addresses {
            let site = self.plant(json!({"addrs": [address]}))?.id;
            self.breakpoints.add_probe(probe, site);
        }
        Ok(())
    }

    /// Takes in one goroutine's arrival at a site.
    pub(super) fn pass_probes(&mut self, site: i64, goroutine: i64) -> Result<()> {
        // One probe may plant a later one at the same site.
        let mut last = None;
        while let Some(probe) = self.breakpoints.probes_at(site).into_iter().find(|probe| Some(*probe) > last) {
            last = Some(probe);
            let start = Instant::now();
            match probe {
                Probe::Main => self.hide_counters_from_tests(),
                Probe::ScopeFunction => self.reach_scope_function(goroutine)?,
                Probe::TestStart => self.start_test(Scope::top(goroutine))?,
                Probe::TestPause => self.pause_test(goroutine)?,
                Probe::TestResume => self.resume_test(goroutine)?,
                Probe::TestFailing => self.begin_failing(goroutine)?,
                Probe::TestFailure => self.note_failure(goroutine)?,
                Probe::TestEnd => self.end_test(goroutine)?,
                Probe::ExampleStart => self.start_example(goroutine)?,
                Probe::ExampleEnd => self.end_example(goroutine)?,
                Probe::Exit => self.flush()?,
                Probe::Unwind => self.start_unwinding(goroutine)?,
                Probe::Ran(function) => self.note_function_ran(function),
                Probe::Entry(function) => self.enter_call(function, goroutine)?,
                Probe::Mark(function) => self.mark_call(function, goroutine)?,
                Probe::Return(function) => self.return_from_call(function, goroutine)?,
            }
            if probe.is_scoped() {
                let waited = self.observer.last_probe.map_or(Duration::ZERO, |last| start - last);
                self.observer.spent += waited.min(STOP_COST) + start.elapsed();
            }
            self.observer.last_probe = Some(Instant::now());
        }
        Ok(())
    }

    /// The goroutine is at an unrecovered panic or a fatal error.
    pub(super) fn observe_crash(&mut self, goroutine: i64) -> Result<()> {
        if self.observer.asked.is_none() && self.observer.calls.is_none() {
            return Ok(());
        }
        if let Some(stop) = self.failure(goroutine)? {
            self.abandon_calls(goroutine, stop.exception())?;
            self.fail_tests(&stop)?;
        }
        self.flush()
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        if self.exited {
            return Ok(());
        }
        self.settle_all_calls()?;
        self.collect()?;
        self.send_counts();
        self.send_coverage_so_far();
        Ok(())
    }
}
