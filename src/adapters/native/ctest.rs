//! Tells which of ctest's tests a process belongs to, and reads their outcomes from ctest's output.
//!
//! An exit status is not the outcome: `WILL_FAIL`, the patterns for output and the timer are ctest's to apply.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use crate::dap::extension::Exception;
use crate::dap::observing::{Observe, TestEvent, TestState};
use crate::os;
use crate::sync::lock;

const MAX_LINE: usize = 4096;
/// How far above a process its test's first process is sought.
const MAX_ANCESTORS: usize = 32;
/// Room is left, among the children that a run may debug, for those that the tests start.
const MAX_SAMPLED: usize = os::MAX_CHILDREN_IN_ALL / 2;

pub struct CtestTest {
    pub name: String,
    pub command: Vec<String>,
    /// Its program is built on googletest, whose cases the inspector reports in its place.
    pub has_cases: bool,
    /// It fails unless it exits with zero or with this code. With `None`, it may pass with any.
    pub skip_code: Option<u8>,
}

impl CtestTest {
    /// The only case that it runs, as it does under `gtest_discover_tests`.
    fn only_case(&self) -> Option<&str> {
        let filter = self.command.iter().find_map(|word| word.strip_prefix("--gtest_filter="));
        filter.filter(|name| self.has_cases && !name.contains(['*', '?', ':', '-']))
    }

    fn has_many_cases(&self) -> bool {
        self.has_cases && self.only_case().is_none()
    }

    fn reported_name(&self) -> &str {
        self.only_case().unwrap_or(&self.name)
    }
}

/// What to do with a process that ctest has started, or one of its descendants.
pub enum Treatment {
    Debug {
        /// The test's name, unless the process will name its own.
        test: Option<String>,
        /// The test's, if this is the process that ctest has started.
        skip_code: Option<u8>,
    },
    LeaveAlone,
}

pub struct Ctest {
    observe: Option<Observe>,
    began: Instant,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    tests: Vec<CtestTest>,
    /// The index of the test of each process that ctest has started.
    processes: HashMap<u32, usize>,
    /// Whether it is debugged, for each test that has started.
    is_debugged: HashMap<usize, bool>,
    /// The end of the output, which is no whole line yet.
    line: String,
}

impl Ctest {
    pub fn new(observe: Option<Observe>) -> Self {
        Self { observe, began: Instant::now(), progress: Mutex::default() }
    }

    /// Adds the tests of a ctest that is about to run.
    pub fn expect(&self, tests: Vec<CtestTest>) {
        lock(&self.progress).tests.extend(tests);
    }

    /// How many of the tests will each sample cases of their own.
    pub fn samplers(&self) -> usize {
        lock(&self.progress).tests.iter().filter(|test| test.has_many_cases()).count()
    }

    /// It must see each process as that starts, since a script's command line may change.
    pub fn treat(&self, pid: u32) -> Treatment {
        let mut progress = lock(&self.progress);
        let no_test = Treatment::Debug { test: None, skip_code: None };
        if progress.tests.is_empty() {
            return no_test;
        }
        let mut lineage = std::iter::successors(Some(pid), |pid| os::parent_of(*pid)).take(MAX_ANCESTORS);
        let known = lineage.find_map(|pid| progress.processes.get(&pid).copied());
        let Some(index) = known.or_else(|| self.start(pid, &mut progress)) else { return no_test };
        let test = &progress.tests[index];
        if progress.is_debugged.get(&index) == Some(&false) {
            return Treatment::LeaveAlone;
        }
        let skip_code = test.skip_code.filter(|_| progress.processes.contains_key(&pid));
        Treatment::Debug { test: (!test.has_cases).then(|| test.name.clone()), skip_code }
    }

    /// Tests with one command are taken to start in their order. A script's line starts with its interpreter.
    fn start(&self, pid: u32, progress: &mut Progress) -> Option<usize> {
        let line = os::command_line(pid);
        let matches = |index: &usize| {
            let command = &progress.tests[*index].command;
            !command.is_empty() && line.ends_with(&command.join(" "))
        };
        let index =
            (0..progress.tests.len()).filter(matches).min_by_key(|index| progress.is_debugged.contains_key(index))?;
        let is_debugged = self.is_worth_debugging(&progress.tests[index], progress);
        progress.processes.insert(pid, index);
        progress.is_debugged.insert(index, is_debugged);
        Some(index)
    }

    /// Each test costs a debugger's start. Half of the budget goes to the first tests, and half is spread over all.
    fn is_worth_debugging(&self, test: &CtestTest, progress: &Progress) -> bool {
        let Some(observe) = self.observe.as_ref().filter(|_| !test.has_many_cases()) else { return true };
        if let Some(name) = &observe.test {
            let is_named = |test: &CtestTest| test.reported_name() == *name;
            return is_named(test) && !progress.is_debugged.keys().any(|earlier| is_named(&progress.tests[*earlier]));
        }
        if !observe.coverage {
            return observe.calls.as_ref().is_none_or(|calls| !calls.until_tests);
        }
        let share = 0.5 + 0.5 * progress.is_debugged.len() as f64 / progress.tests.len() as f64;
        let sampled = progress.is_debugged.values().filter(|is_debugged| **is_debugged).count();
        (self.began.elapsed().as_millis() as f64) < observe.budget_ms as f64 * share
            && (sampled as f64) < MAX_SAMPLED as f64 * share
    }

    pub fn read(&self, stdout: &str) -> Vec<TestEvent> {
        let mut progress = lock(&self.progress);
        let mut events = vec![];
        for piece in stdout.split_inclusive('\n').filter(|_| self.observe.is_some()) {
            if progress.line.len() < MAX_LINE {
                progress.line.push_str(piece);
            }
            if piece.ends_with('\n') {
                let line = std::mem::take(&mut progress.line);
                events.extend(self.event(line.trim(), &progress));
            }
        }
        events
    }

    /// From `Start 2: sum`, or `2/3 Test #2: sum .....***Failed    0.01 sec`.
    fn event(&self, line: &str, progress: &Progress) -> Option<TestEvent> {
        let (head, rest) = line.split_once(": ")?;
        let is_start = match head.split_whitespace().collect::<Vec<_>>()[..] {
            ["Start", _] => true,
            [_, "Test", number] | ["Test", number] if number.starts_with('#') => false,
            _ => return None,
        };
        let outcome_of = |test: &CtestTest| {
            let tail = rest.strip_prefix(&test.name)?;
            if is_start { tail.is_empty().then_some(tail) } else { tail.strip_prefix(" .") }
        };
        let (index, outcome) =
            progress.tests.iter().enumerate().rev().find_map(|(index, it)| Some((index, outcome_of(it)?)))?;
        let test = &progress.tests[index];
        if test.has_cases && (is_start || progress.is_debugged.get(&index) == Some(&true)) {
            return None;
        }
        let words = outcome.trim_start_matches('.').replace("***", " ");
        let mut words: Vec<&str> = words.split_whitespace().collect();
        if words.last() == Some(&"sec") {
            words.truncate(words.len().saturating_sub(2));
        }
        let state = match words[..] {
            _ if is_start => TestState::Started,
            ["Passed"] => TestState::Passed,
            ["Skipped"] | ["Not", "Run", "(Disabled)"] => TestState::Skipped,
            _ => TestState::Failed,
        };
        let exception = Exception { type_name: "ctest".into(), message: words.join(" ") };
        // The stop at a crash has the better words.
        let has_stopped = outcome.contains("***Exception") && progress.is_debugged.get(&index) == Some(&true);
        let exception = (state == TestState::Failed && !has_stopped).then_some(exception);
        Some(TestEvent::new(test.reported_name(), state, exception))
    }
}
