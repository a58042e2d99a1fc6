//! Finding the test that the core has named, and telling its goroutines from the others.

use super::Probe;
use crate::adapters::delve::Session;
use crate::adapters::delve::api::Scope;
use crate::adapters::delve::failures::{MAX_ANCESTORS, RUNNER};
use crate::adapters::delve::names::{quote_pattern, test_function};
use crate::error::Result;
use crate::json::json;

impl Session<'_> {
    /// Each test costs two stops. If the scope is sure to be in one test function, those before it need none.
    pub(super) fn probe_scope_function(&mut self) -> Result<bool> {
        let function = self.observer.wanted_test().map_or("", test_function);
        let is_test = function.starts_with("Test") && function != "TestMain";
        // The runner sets the limit on parallel tests before the first, and a filter may leave the function out.
        if !is_test || self.observer.wants_coverage() || self.has_flag("run")? || self.has_flag("skip")? {
            return Ok(false);
        }
        let filter = format!(r"(^|/)[^./]+\.{}$", quote_pattern(function));
        for name in self.rpc.get::<Vec<String>>("ListFunctions", json!({"Filter": filter}), "Funcs")? {
            if let Some(place) = self.plant_function(&name).ok().filter(|place| place.file.ends_with("_test.go")) {
                self.breakpoints.add_probe(Probe::ScopeFunction, place.id);
            }
        }
        Ok(self.breakpoints.has_probe(Probe::ScopeFunction))
    }

    pub(super) fn reach_scope_function(&mut self, goroutine: i64) -> Result<()> {
        let runner = Scope { goroutine, frame: 1 };
        // Another test may call it, or run it as a subtest.
        if self.rpc.frames(goroutine, 2)?.get(1).is_some_and(|caller| caller.function.name == RUNNER)
            && self.rpc.texts(runner, ["(t).level"])[0].as_ref().is_none_or(|level| level == "1")
        {
            self.breakpoints.remove_probe(Probe::ScopeFunction);
            self.probe_runner()?;
            self.start_test(runner)?;
        }
        Ok(())
    }

    /// While tests overlap, a goroutine belongs to the test that started it, where that can still be traced.
    pub fn is_in_scope(&self, mut goroutine: i64) -> bool {
        let tests = &self.observer.tests;
        if self.observer.wanted_test().is_none() {
            return true;
        }
        let (inside, outside) = tests.running_by_scope();
        if self.breakpoints.is_dormant || outside == 0 {
            return !self.breakpoints.is_dormant;
        }
        for _ in 0..MAX_ANCESTORS {
            match tests.live.get(&goroutine) {
                Some(test) if test.is_in_scope || tests.running.contains(&goroutine) => return test.is_in_scope,
                // What a waiting test has set up, such as a server, works for its subtests.
                Some(_) => break,
                None => {}
            }
            let Some(starter) = self.starter_of(goroutine) else { break };
            goroutine = starter;
        }
        inside > 0
    }
}
