//! What has run since the last look: blocks of statements in a binary with counters, and functions in any other.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use super::Probe;
use super::counters::{Counters, Described, Key};
use crate::adapters::delve::Session;
use crate::adapters::delve::api::{PREVIEW, Scope};
use crate::adapters::delve::names::{code_only, split_package};
use crate::dap::observing::{RAN, RanEvent};
use crate::error::Result;
use crate::json::json;
use crate::os;

/// Once half of the budget is spent, one test in this many is recorded.
const SAMPLE: u64 = 8;
const FOLDER_FLAG: &str = "-test.gocoverdir=";

pub type Places = BTreeSet<u32>;

#[derive(Default)]
pub struct Coverage {
    counters: Option<Counters>,
    /// The functions with counters that have run. `None` is one that is not the user's.
    counted: HashMap<Key, Option<Counted>>,
    /// The lines of each file, without comments.
    code: HashMap<String, Vec<String>>,
    last_place: u32,
    /// Without counters, the functions that have run. A function's place has the function's id.
    probed: Places,
    /// What has run before the first test, and has not been sent.
    outside_tests: Places,
    tests_offered: u64,
}

struct Counted {
    id: u32,
    /// The places of each block.
    blocks: Vec<Vec<u32>>,
}

impl Coverage {
    pub fn has_counters(&self) -> bool {
        self.counters.is_some()
    }
}

impl Session<'_> {
    /// Only a binary that we built is known to count, and to count all of the user's code.
    pub(super) fn open_counters(&mut self) {
        let Some(binary) = &self.settings.binary_with_counters else { return };
        let real = |path: &std::path::Path| os::real_path(path).ok();
        if self.is_child && os::executable_of(self.pid).and_then(|own| real(&own)) != real(binary) {
            return;
        }
        self.observer.coverage.counters = Counters::find(&self.rpc);
        // This keeps the program from writing the counters to a file, and from complaining that it has no folder for it.
        let _ = self.rpc.set(Scope::top(-1), r#""internal/coverage/cfile".covProfileAlreadyEmitted"#, "true");
        self.probe_functions(Probe::Main, &["main.main"]);
    }

    /// A test binary then prints no percentage, and `testing.CoverMode` is empty, as without the counters.
    pub(super) fn hide_counters_from_tests(&mut self) {
        let _ = self.rpc.set(Scope::top(-1), r#""testing/internal/testdeps".CoverMode"#, r#""""#);
        // The go tool names a folder for the counters, which a test without any would refuse.
        let words = self.rpc.eval(Scope::top(-1), "os.Args", PREVIEW).unwrap_or_default().children;
        if let Some(index) = words.iter().position(|word| word.value.starts_with(FOLDER_FLAG)) {
            let word = format!("os.Args[{index}]");
            let _ = self.rpc.set(Scope::top(-1), &word, &format!("{word}[:{}]", FOLDER_FLAG.len()));
        }
    }

    /// Whether there is time to record one more test.
    pub(super) fn can_afford_test(&mut self, is_beside_failure: bool) -> bool {
        let budget = Duration::from_millis(self.observer.asked.as_ref().map_or(0, |asked| asked.budget_ms));
        let (spent, offered) = (self.observer.spent, &mut self.observer.coverage.tests_offered);
        *offered += 1;
        spent < budget / 2 || (spent < budget && (is_beside_failure || offered.is_multiple_of(SAMPLE)))
    }

    /// Without counters, has each function stop the program at its next call.
    pub(super) fn arm_coverage(&mut self) -> Result<()> {
        if !self.observer.wants_coverage() || self.observer.coverage.has_counters() {
            return Ok(());
        }
        let start = Instant::now();
        self.load_functions()?;
        for id in self.observer.functions.ids() {
            let function = self.observer.functions.get(id);
            if !function.is_test() && !self.breakpoints.has_probe(Probe::Ran(id)) {
                self.probe_functions(Probe::Ran(id), &[&function.name.clone()]);
            }
        }
        self.observer.spent += start.elapsed();
        Ok(())
    }

    pub(super) fn note_function_ran(&mut self, id: u32) {
        self.breakpoints.remove_probe(Probe::Ran(id));
        self.tell_code(id, &[[id, id, self.observer.functions.get(id).start.line as u32, 0]]);
        self.observer.coverage.probed.insert(id);
    }

    /// Credits what has run since the last time to the tests that are running.
    pub(super) fn collect(&mut self) -> Result<()> {
        let start = Instant::now();
        let mut places = std::mem::take(&mut self.observer.coverage.probed);
        let changes = match &mut self.observer.coverage.counters {
            Some(counters) => counters.read(&self.rpc)?,
            None => vec![],
        };
        let mut calls = vec![];
        for change in changes {
            if !self.observer.coverage.counted.contains_key(&change.key) {
                let function = self.learn_blocks(change.key)?;
                self.observer.coverage.counted.insert(change.key, function);
            }
            if let Some(Some(Counted { id, blocks })) = self.observer.coverage.counted.get(&change.key) {
                places.extend(change.blocks.iter().flat_map(|block| blocks.get(*block)).flatten());
                calls.push((*id, change.calls));
            }
        }
        self.add_counted_calls(&calls);
        if self.observer.tests.has_begun {
            self.credit_tests(&places);
        } else {
            self.observer.coverage.outside_tests.append(&mut places);
        }
        self.observer.spent += start.elapsed();
        Ok(())
    }

    /// Finds the function that has these counters, and tells the core of its places.
    fn learn_blocks(&mut self, key: Key) -> Result<Option<Counted>> {
        self.load_functions()?;
        let Some(counters) = &mut self.observer.coverage.counters else { return Ok(None) };
        let described = counters.describe(&self.rpc, key)?;
        let Some(id) = self.function_with(&described) else { return Ok(None) };
        if !self.observer.wants_coverage() {
            return Ok(Some(Counted { id, blocks: vec![] }));
        }
        let (coverage, file) = (&mut self.observer.coverage, &self.observer.functions.get(id).start.file);
        let read = || code_only(&self.sources.text(file).unwrap_or_default()).lines().map(str::to_owned).collect();
        let code = coverage.code.entry(file.clone()).or_insert_with(read);
        let (mut blocks, mut told) = (vec![], vec![]);
        for (block, number) in described.blocks.iter().zip(0..) {
            let mut places = vec![];
            for line in lines_of(*block, code) {
                coverage.last_place += 1;
                places.push(coverage.last_place);
                told.push([coverage.last_place, id, line as u32, number]);
            }
            blocks.push(places);
        }
        self.tell_code(id, &told);
        Ok(Some(Counted { id, blocks }))
    }

    fn function_with(&self, described: &Described) -> Option<u32> {
        let functions = &self.observer.functions;
        let (file, brace) = (format!("/{}", os::file_name(&described.file)), described.blocks.first()?[0] as i64);
        let is_candidate = |id: &u32| {
            let (start, name) = (&functions.get(*id).start, &functions.get(*id).name);
            let is_in_package = || match split_package(name).0 {
                "main" => described.is_in_main,
                package => package.replace("%2e", ".") == described.package,
            };
            start.line <= brace && start.file.ends_with(&file) && is_in_package()
        };
        functions.ids().filter(is_candidate).max_by_key(|id| functions.get(*id).start.line)
    }

    pub(super) fn send_coverage_so_far(&mut self) {
        let outside = std::mem::take(&mut self.observer.coverage.outside_tests);
        if self.observer.wants_coverage() && self.observer.wanted_test().is_none() {
            self.send_places(None, outside);
        }
        self.announce_running_tests();
    }

    pub(super) fn send_places(&self, test: Option<&str>, places: Places) {
        self.client.event(RAN, json!(RanEvent { test: test.map(str::to_owned), places: Vec::from_iter(places) }));
    }
}

/// The lines on which a block has more than brackets. An empty block has the line that opens it.
fn lines_of([first, start, last, end]: [usize; 4], code: &[String]) -> Vec<usize> {
    let has_code = |number: &usize| {
        let line = code.get(number.wrapping_sub(1)).map_or(&[][..], |line| line.as_bytes());
        let line = if *number == last { line.get(..end.saturating_sub(1)).unwrap_or(line) } else { line };
        let line = if *number == first { line.get(start.saturating_sub(1)..).unwrap_or_default() } else { line };
        line.iter().any(|byte| !b"{}()[], \t".contains(byte))
    };
    let lines: Vec<usize> = (first..=last.min(code.len())).filter(has_code).collect();
    if lines.is_empty() { vec![first] } else { lines }
}
