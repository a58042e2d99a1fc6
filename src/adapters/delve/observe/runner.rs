//! Following the `testing` package: which tests are running, and how each ends.
//!
//! Each test runs in a goroutine of its own, from `tRunner` to `report`. It does not run while a subtest does, nor while
//! `Parallel` holds it back.

use super::Probe;
use super::coverage::Places;
use super::progress::{Failure, Ran, Test, failure_saying};
use crate::adapters::delve::Session;
use crate::adapters::delve::api::{Scope, State};
use crate::adapters::delve::code::Code;
use crate::adapters::delve::failures::{FAIL, LOG, RUNNER};
use crate::adapters::delve::inspect::MAX_FRAMES;
use crate::adapters::delve::running::Stop;
use crate::dap::observing::{FAILING, FailingEvent, TestState};
use crate::error::Result;
use crate::json::json;

const PARALLEL: &str = "testing.(*T).Parallel";
const REPORTERS: [&str; 4] =
    ["testing.(*common).Error", "testing.(*common).Errorf", "testing.(*common).Fatal", "testing.(*common).Fatalf"];

impl Session<'_> {
    pub(super) fn has_flag(&self, name: &str) -> Result<bool> {
        Ok(self.rpc.get::<State>("State", json!({}), "State")?.command_line.contains(&format!("-test.{name}")))
    }

    pub(super) fn probe_runner(&mut self) -> Result<()> {
        self.probe_functions(Probe::TestStart, &[RUNNER]);
        self.probe_functions(Probe::TestEnd, &["testing.(*T).report"]);
        self.probe_functions(Probe::TestFailing, &REPORTERS);
        self.probe_functions(Probe::TestFailure, &[LOG, FAIL]);
        self.probe_functions(Probe::ExampleStart, &["testing.runExample"]);
        self.probe_functions(Probe::ExampleEnd, &["testing.(*InternalExample).processRunResult"]);
        // The linker leaves it out of a binary that never calls it.
        let Ok(parallel) = self.plant_function(PARALLEL) else { return Ok(()) };
        self.breakpoints.add_probe(Probe::TestPause, parallel.id);
        for address in parallel.addrs {
            self.probe_addresses(Probe::TestResume, &Code::read(&self.rpc, address)?.returns)?;
        }
        Ok(())
    }

    /// `runner` is the frame of [`RUNNER`].
    pub(super) fn start_test(&mut self, runner: Scope) -> Result<()> {
        let goroutine = runner.goroutine;
        match self.rpc.texts(runner, ["(t).name", "(t).parent.name"]) {
            [Some(name), _] if name.is_empty() => self.run_tests_one_at_a_time(goroutine),
            // `synctest.Test` runs a part of a test as one more of the same name.
            [Some(name), Some(parent)] if name == parent => Ok(()),
            [Some(name), parent] => {
                let parent = parent.filter(|name| !name.is_empty()).and_then(|name| self.observer.tests.named(&name));
                self.begin_test(goroutine, name, parent)
            }
            [None, _] => {
                self.breakpoints.remove_probe(Probe::TestStart);
                self.client.warn("The names of the tests cannot be read. Build with -gcflags='all=-N -l'.");
                Ok(())
            }
        }
    }

    /// All tests share the counters, so those that overlap could not be told apart. This does what `-parallel 1` does,
    /// in the nameless test that runs all others. The field has had two names.
    fn run_tests_one_at_a_time(&mut self, goroutine: i64) -> Result<()> {
        if self.observer.wants_coverage() && !self.has_flag("parallel")? {
            let limit = |field| self.rpc.set(Scope::top(goroutine), &format!("(t).{field}.maxParallel"), "1").is_ok();
            self.observer.tests.is_serial = limit("tstate") || limit("context");
        }
        Ok(())
    }

    fn begin_test(&mut self, goroutine: i64, name: String, parent: Option<i64>) -> Result<()> {
        let (wanted, tests) = (self.observer.wanted_test(), &self.observer.tests);
        let above = parent.and_then(|id| tests.live.get(&id));
        let is_scope = tests.scope.is_none() && wanted == Some(&name);
        let is_in_scope = wanted.is_none() || is_scope || above.is_some_and(|test| test.is_in_scope);
        let is_first = !tests.has_begun;
        let may_record = self.observer.wants_coverage() && is_in_scope;
        let is_recorded = match above.map(|test| (test.ran.is_some(), test.subtest_failure.is_some())) {
            _ if wanted.is_some() || !may_record => may_record,
            Some((is_parent_recorded, has_failed)) => is_parent_recorded && self.can_afford_test(has_failed),
            None => self.can_afford_test(false),
        };
        if is_first {
            self.flush()?;
            self.end_calls_before_tests();
        } else {
            self.collect_at_boundary(is_recorded || is_scope)?;
        }
        let tests = &mut self.observer.tests;
        let mut ran = is_recorded.then(Ran::default);
        if let Some(above) = parent.and_then(|id| tests.live.get_mut(&id)) {
            above.has_subtests = true;
            ran = above.ran.as_mut().map(Ran::for_subtest).or(ran).filter(|_| is_recorded);
        }
        tests.has_begun = true;
        tests.live.insert(goroutine, Test { name, parent, is_in_scope, ran, ..Test::default() });
        tests.running.retain(|id| Some(*id) != parent);
        tests.run(Some(goroutine));
        if is_scope {
            tests.scope = Some(goroutine);
            self.announce_test(goroutine);
            self.breakpoints.is_dormant = false;
            self.open_scope()?;
        }
        self.rearm_coverage()
    }

    /// Reads the counters only if something that is recorded ends or begins here.
    fn collect_at_boundary(&mut self, begins_recording: bool) -> Result<()> {
        let tests = &self.observer.tests;
        let is_scope_live = tests.scope.is_some_and(|id| tests.live.contains_key(&id));
        let ends_recording = tests.running.iter().any(|id| tests.live[id].ran.is_some());
        if begins_recording || ends_recording || is_scope_live { self.collect() } else { Ok(()) }
    }

    fn is_recorded(&self, test: Option<i64>) -> bool {
        test.and_then(|id| self.observer.tests.live.get(&id)).is_some_and(|test| test.ran.is_some())
    }

    fn rearm_coverage(&mut self) -> Result<()> {
        let is_recording = self.observer.tests.running.iter().any(|id| self.is_recorded(Some(*id)));
        if is_recording { self.arm_coverage() } else { Ok(()) }
    }

    pub(super) fn credit_tests(&mut self, places: &Places) {
        let tests = &mut self.observer.tests;
        for id in &tests.running {
            let Some(ran) = tests.live.get_mut(id).and_then(|test| test.ran.as_mut()) else { continue };
            ran.recent.extend(places);
            if tests.running.len() > 1 && !places.is_empty() && !tests.has_warned_of_overlap {
                tests.has_warned_of_overlap = true;
                self.client.warn(
                    "Some tests ran at the same time, and each is credited with the lines of all of them. If the \
                     command has -parallel, leave it out.",
                );
            }
        }
    }

    pub(super) fn pause_test(&mut self, goroutine: i64) -> Result<()> {
        let Some(parent) = self.observer.tests.live.get(&goroutine).map(|test| test.parent) else { return Ok(()) };
        self.collect_at_boundary(self.is_recorded(parent))?;
        let tests = &mut self.observer.tests;
        tests.live.entry(goroutine).and_modify(|test| test.is_parallel = true);
        if let Some(parent) = parent.and_then(|id| tests.live.get_mut(&id)) {
            parent.has_parallel_subtests = true;
        }
        tests.hold(goroutine);
        tests.run(parent);
        self.breakpoints.is_dormant |= tests.scope == Some(goroutine);
        if tests.is_serial && !std::mem::replace(&mut tests.has_warned_of_serial, true) {
            self.client.warn(
                "Parallel tests ran one at a time, to tell their lines apart. If they need to overlap, give -parallel N.",
            );
        }
        self.rearm_coverage()
    }

    pub(super) fn resume_test(&mut self, goroutine: i64) -> Result<()> {
        // It started before the scope's function did.
        if !self.observer.tests.live.contains_key(&goroutine) {
            let [name] = self.rpc.texts(Scope::top(goroutine), ["(t).name"]);
            let test = Test { name: name.unwrap_or_default(), is_parallel: true, ..Test::default() };
            self.observer.tests.live.insert(goroutine, test);
        }
        let Some(parent) = self.observer.tests.live.get(&goroutine).map(|test| test.parent) else { return Ok(()) };
        // All parallel tests start before any has run, when the budget is still whole.
        if self.observer.wanted_test().is_none() && self.is_recorded(Some(goroutine)) && !self.can_afford_test(false) {
            self.observer.tests.live.entry(goroutine).and_modify(|test| test.ran = None);
        }
        self.collect_at_boundary(self.is_recorded(Some(goroutine)))?;
        let tests = &mut self.observer.tests;
        // The test before it gives up its turn a moment before it reports.
        tests.running.retain(|id| !tests.is_serial && Some(*id) != parent);
        tests.run(Some(goroutine));
        self.breakpoints.is_dormant &= tests.scope != Some(goroutine);
        self.rearm_coverage()
    }

    pub(super) fn begin_failing(&mut self, goroutine: i64) -> Result<()> {
        let [name] = self.rpc.texts(Scope::top(goroutine), ["(c).name"]);
        name.and_then(|name| self.observer.tests.named(&name)).map_or(Ok(()), |id| self.end_evidence(id))
    }

    /// Tells the core of a test's first failure, after all that it has run up to here.
    fn end_evidence(&mut self, id: i64) -> Result<()> {
        let test = self.observer.tests.live.get(&id).filter(|test| test.failure.is_none());
        let Some(failing) = test.map(|test| FailingEvent { test: test.name.clone() }) else { return Ok(()) };
        self.collect_at_boundary(false)?;
        self.announce_test(id);
        self.client.event(FAILING, json!(failing));
        Ok(())
    }

    pub(super) fn note_failure(&mut self, goroutine: i64) -> Result<()> {
        match self.failure(goroutine)? {
            Some(stop) => self.fail_tests(&stop),
            None => Ok(()),
        }
    }

    /// A crash outside the goroutine of a test fails those that are running.
    pub fn fail_tests(&mut self, stop: &Stop) -> Result<()> {
        let Some(exception) = stop.exception().filter(|_| self.breakpoints.has_probe(Probe::TestEnd)) else {
            return Ok(());
        };
        let frames = self.rpc.frames(stop.goroutine, MAX_FRAMES)?;
        let failure = Failure { exception, place: frames.into_iter().find(|frame| self.sources.is_users(&frame.file)) };
        let tests = &mut self.observer.tests;
        let failed = match stop.test.as_ref().map(|name| (name, tests.named(name))) {
            Some((_, Some(known))) => vec![known],
            // A benchmark or a fuzz target, which is seen only when it fails.
            Some((name, None)) => {
                tests.live.entry(stop.goroutine).or_insert(Test { name: name.clone(), ..Test::default() });
                vec![stop.goroutine]
            }
            None => tests.running.clone(),
        };
        for id in failed {
            self.end_evidence(id)?;
            if let Some(test) = self.observer.tests.live.get_mut(&id) {
                test.failure.get_or_insert_with(|| failure.clone());
            }
        }
        Ok(())
    }

    pub(super) fn end_test(&mut self, goroutine: i64) -> Result<()> {
        let flags = self.rpc.texts(Scope::top(goroutine), ["(t).failed", "(t).skipped"]);
        let state = match flags.map(|flag| flag.is_some_and(|flag| flag == "true")) {
            [true, _] => TestState::Failed,
            [_, true] => TestState::Skipped,
            _ => TestState::Passed,
        };
        self.finish_test(goroutine, state)
    }

    pub(super) fn start_example(&mut self, goroutine: i64) -> Result<()> {
        let [Some(name)] = self.rpc.texts(Scope::top(goroutine), ["(eg).Name"]) else { return Ok(()) };
        self.begin_test(goroutine, name, None)
    }

    /// Compares the output as the runner is about to. An example that has panicked is about to end the process.
    pub(super) fn end_example(&mut self, goroutine: i64) -> Result<()> {
        let read = self.rpc.texts(Scope::top(goroutine), ["stdout", "(eg).Output", "(eg).Unordered", "finished"]);
        let [got, want, unordered, finished] = read.map(Option::unwrap_or_default);
        if finished == "false" {
            return Ok(());
        }
        let [got, want] = [got.trim(), want.trim()];
        let lines = |text: &str| {
            let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
            lines.sort();
            lines
        };
        if got == want || (unordered == "true" && lines(got) == lines(want)) {
            return self.finish_test(goroutine, TestState::Passed);
        }
        let failure = failure_saying(&format!("got:\n{got}\nwant:\n{want}"));
        self.observer.tests.live.entry(goroutine).and_modify(|test| test.failure = Some(failure));
        self.finish_test(goroutine, TestState::Failed)
    }

    fn finish_test(&mut self, goroutine: i64, state: TestState) -> Result<()> {
        let Some(test) = self.observer.tests.live.get(&goroutine) else { return Ok(()) };
        let (parent, had_turn_taken) = (test.parent.filter(|_| !test.is_parallel), test.has_parallel_subtests);
        self.settle_calls(goroutine)?;
        self.collect_at_boundary(self.is_recorded(parent))?;
        if self.observer.tests.scope == Some(goroutine) {
            self.send_counts();
            self.breakpoints.is_dormant = true;
        }
        self.tell_end(goroutine, state);
        let tests = &mut self.observer.tests;
        if tests.is_serial && had_turn_taken && parent.is_some() {
            tests.running.clear();
        }
        tests.run(parent);
        self.rearm_coverage()
    }
}
