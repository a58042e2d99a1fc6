//! What adapters have told of a run's tests, coverage and calls, joined over its processes.

mod calls;
mod code;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

pub use calls::{Call, CallLog, MAX_CALLS};
pub use code::{Code, Place, PlaceSet};

use super::TargetId;
use crate::dap::observing::{CodeEvent, FailingEvent, Observation, Observe, RanEvent, TestEvent, TestState};
use crate::text;

const MAX_TESTS: usize = 200_000;
const MAX_MESSAGE_CHARS: usize = 2000;
/// Past this, only the coverage of failed tests is kept.
const MAX_COVERAGE_BYTES: usize = 32 << 20;

pub struct Test {
    /// The last word on it.
    pub told: TestEvent,
    pub began: Instant,
    /// The file for which alone the runner started its process.
    pub lone_file: Option<PathBuf>,
    /// Up to its first failure. `None` if it was not recorded.
    pub ran: Option<PlaceSet>,
    is_past_failure: bool,
}

impl Test {
    fn has_ended(&self) -> bool {
        self.told.state != TestState::Started
    }
}

/// What one process means by its ids.
#[derive(Default)]
struct Process {
    functions: HashMap<u32, usize>,
    places: HashMap<u32, usize>,
    /// How many places it has told of on each line of each function.
    places_on_line: HashMap<(usize, u32), u32>,
    /// The tests that may have started it. It has none once it runs tests itself.
    owners: Vec<usize>,
    running_tests: usize,
    /// The focused test has failed in it. What another process sends later may yet have come before that.
    is_past_failure: bool,
}

#[derive(Default)]
pub struct Observations {
    code: Code,
    processes: HashMap<TargetId, Process>,
    tests: Vec<Test>,
    latest_by_name: HashMap<String, usize>,
    running: Vec<usize>,
    /// The ends that a runner has printed, of tests whose processes may have more to tell.
    held_ends: Vec<(usize, TestEvent)>,
    ended: usize,
    coverage_bytes: usize,
    outside_tests: PlaceSet,
    /// The name of the one test that matters, and that test once it has started.
    focus: Option<String>,
    focused: Option<usize>,
    calls: CallLog,
}

impl Observations {
    pub fn code(&self) -> &Code {
        &self.code
    }

    /// In the order of their start.
    pub fn tests(&self) -> &[Test] {
        &self.tests
    }

    /// The latest of that name.
    pub fn test(&self, name: &str) -> Option<&Test> {
        self.latest_by_name.get(name).map(|index| &self.tests[*index])
    }

    pub fn ended_tests(&self) -> usize {
        self.ended
    }

    pub fn running_tests(&self) -> impl Iterator<Item = &Test> {
        self.running.iter().map(|index| &self.tests[*index])
    }

    /// The test that [`Observe::test`] selects.
    pub fn focused_test(&self) -> Option<&Test> {
        self.focused.map(|index| &self.tests[index])
    }

    pub fn has_focused_test_ended(&self) -> bool {
        self.focused_test().is_some_and(Test::has_ended)
    }

    pub fn outside_tests(&self) -> &PlaceSet {
        &self.outside_tests
    }

    pub fn calls(&self) -> &CallLog {
        &self.calls
    }

    /// The calls so far. The code stays known, since an adapter tells of each function only once.
    pub fn take_calls(&mut self) -> Self {
        Self { code: self.code.clone(), calls: std::mem::take(&mut self.calls), ..Self::default() }
    }

    pub fn focus_on(&mut self, test: Option<String>) {
        self.focus = test;
    }

    /// What a new process is to observe. All of one that the focused test starts belongs to that test.
    pub fn welcome(&mut self, target: TargetId, observe: &Observe) -> Observe {
        self.processes.entry(target).or_default().owners = self.running.clone();
        let is_inside = self.focused.is_some() && !self.has_focused_test_ended();
        let calls = observe.calls.clone().map(|mut calls| {
            calls.until_tests |= is_inside;
            calls
        });
        Observe { test: observe.test.clone().filter(|_| !is_inside), calls, ..observe.clone() }
    }

    pub fn add(&mut self, target: TargetId, observation: Observation) {
        match observation {
            Observation::Test(event) => {
                let count = &mut self.processes.entry(target).or_default().running_tests;
                *count = if event.state == TestState::Started { *count + 1 } else { count.saturating_sub(1) };
                self.disown(target);
                if let Some(index) = self.note_test(&event) {
                    self.end_test(index, event);
                }
            }
            Observation::Failing(FailingEvent { test }) => {
                let Some(&index) = self.latest_by_name.get(&test) else { return };
                self.tests[index].is_past_failure = true;
                self.processes.entry(target).or_default().is_past_failure |= self.focused == Some(index);
            }
            Observation::Code(event) => self.add_code(target, event),
            Observation::Ran(event) => self.add_ran(target, event),
            Observation::Calls(event) => {
                let process = self.processes.entry(target).or_default();
                let is_aside = process.is_past_failure || (self.focus.is_none() && process.running_tests > 0);
                self.calls.add(target, event, &process.functions, is_aside);
            }
        }
    }

    pub fn add_place(&mut self, place: Place) -> Option<usize> {
        self.code.add_place(place)
    }

    /// The same places, which another run has numbered, under this run's numbers.
    pub fn adopt(&mut self, code: &Code, places: &PlaceSet) -> PlaceSet {
        let mut functions = HashMap::new();
        let mut adopt = |place: Place| {
            let add = || self.code.add_function(code.functions()[place.function].clone());
            let function = (*functions.entry(place.function).or_insert_with(add))?;
            self.code.add_place(Place { function, ..place })
        };
        places.iter().filter_map(|number| adopt(code.places()[number])).collect()
    }

    /// Takes another run's calls in place of this one's.
    pub fn adopt_calls(&mut self, other: Self) {
        let numbers = other.code.functions().iter().map(|function| self.code.add_function(function.clone()));
        if let Some(numbers) = numbers.collect::<Option<Vec<_>>>() {
            self.calls = other.calls;
            self.calls.renumber(&numbers);
        }
    }

    /// A runner's output can overtake what the test's own processes have sent, so its end waits for theirs.
    pub fn add_printed_test(&mut self, told: TestEvent) {
        if let Some(index) = self.note_test(&told) {
            self.held_ends.push((index, told));
            self.release_ends();
        }
    }

    /// The process has no more to tell of the tests that may have started it.
    pub fn disown(&mut self, target: TargetId) {
        if let Some(process) = self.processes.get_mut(&target) {
            process.owners.clear();
        }
        self.release_ends();
    }

    /// What these processes send still counts for a test that has ended, until [`Self::outlive`].
    pub fn children_of_ended_tests(&self) -> impl Iterator<Item = TargetId> {
        let has_ended = |owner: &usize| self.tests[*owner].has_ended();
        self.processes.iter().filter(move |(_, process)| process.owners.iter().any(has_ended)).map(|(id, _)| *id)
    }

    /// What the process runs from now on is not the work of the tests that have ended.
    pub fn outlive(&mut self, target: TargetId) {
        if let Some(process) = self.processes.get_mut(&target) {
            process.owners.retain(|owner| !self.tests[*owner].has_ended());
        }
    }

    fn release_ends(&mut self) {
        for (index, told) in std::mem::take(&mut self.held_ends) {
            if self.processes.values().any(|process| process.owners.contains(&index)) {
                self.held_ends.push((index, told));
            } else {
                self.end_test(index, told);
            }
        }
    }

    /// Gives the test's index if it no longer runs.
    fn note_test(&mut self, told: &TestEvent) -> Option<usize> {
        let started = self.latest_by_name.get(&told.name).copied().filter(|index| self.running.contains(index));
        let index = match started.filter(|_| told.state != TestState::Started) {
            Some(index) => index,
            None if self.tests.len() < MAX_TESTS => self.begin_test(told),
            None => return None,
        };
        if told.state == TestState::Started {
            return None;
        }
        self.running.retain(|running| *running != index);
        Some(index)
    }

    fn end_test(&mut self, index: usize, mut told: TestEvent) {
        if let Some(exception) = &mut told.exception {
            exception.message = text::clip(&exception.message, MAX_MESSAGE_CHARS);
        }
        self.ended += 1;
        let test = &mut self.tests[index];
        if told.state != TestState::Failed && self.coverage_bytes > MAX_COVERAGE_BYTES {
            test.ran = None;
        }
        self.coverage_bytes += test.ran.as_ref().map_or(0, PlaceSet::bytes);
        let earlier = &mut test.told;
        *earlier = TestEvent { file: told.file.or(earlier.file.take()), line: told.line.or(earlier.line), ..told };
    }

    fn begin_test(&mut self, told: &TestEvent) -> usize {
        let index = self.tests.len();
        let lone_file = told.file.clone().filter(|_| told.is_file_alone);
        self.tests.push(Test {
            told: told.clone(),
            began: Instant::now(),
            lone_file,
            ran: None,
            is_past_failure: false,
        });
        self.latest_by_name.insert(told.name.clone(), index);
        self.running.push(index);
        if self.focused.is_none() && self.focus.as_ref() == Some(&told.name) {
            self.focused = Some(index);
        }
        index
    }

    fn add_code(&mut self, target: TargetId, CodeEvent { functions, places }: CodeEvent) {
        let process = self.processes.entry(target).or_default();
        for function in functions {
            let id = function.id;
            process.functions.extend(self.code.add_function(function).map(|number| (id, number)));
        }
        for fields in places {
            let [id, function, line, ref key @ ..] = fields[..] else { continue };
            let Some(&function) = process.functions.get(&function) else { continue };
            let order = process.places_on_line.entry((function, line)).or_default();
            let place = Place { function, line: line.into(), key: key.first().copied().unwrap_or(*order) };
            *order += 1;
            process.places.extend(self.code.add_place(place).map(|number| (id, number)));
        }
    }

    fn add_ran(&mut self, target: TargetId, RanEvent { test, places }: RanEvent) {
        let process = self.processes.entry(target).or_default();
        let places = places.iter().filter_map(|id| process.places.get(id).copied());
        let tests = match test {
            Some(name) => {
                let index = self.latest_by_name.get(&name).copied();
                index.filter(|index| !self.tests[*index].is_past_failure).into_iter().collect()
            }
            None => {
                self.outside_tests.extend(places.clone());
                process.owners.clone()
            }
        };
        for index in tests {
            self.tests[index].ran.get_or_insert_default().extend(places.clone());
        }
    }
}
