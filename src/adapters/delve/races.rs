//! Stopping at the data races that a binary built with `-race` reports.
//!
//! The detector is C++ without debug information, and runs on a stack that Delve cannot unwind. So its report is only
//! collected as it is written. The report names the instruction that raced, and the goroutine stops back there.

use std::collections::HashMap;

use super::Session;
use super::api::{Register, State};
use super::breakpoints::Group;
use super::code::after_call;
use super::running::Stop;
use crate::error::Result;
use crate::json::json;
use crate::os;

pub const DATA_RACE: &str = "data race";

/// `__sanitizer::ReportFile::Write(text, length)`, and the registers that hold these two.
const WRITE: &str = "_ZN11__sanitizer10ReportFile5WriteEPKcm";
const ARGUMENTS: [&str; 2] = if cfg!(target_arch = "x86_64") { ["Rsi", "Rdx"] } else { ["X1", "X2"] };
/// Only a binary with the detector has this function.
const INIT: &str = "runtime.raceinit";
/// The first and the last line of a report.
const RULE: &str = "==================\n";
const MAX_REPORT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Races {
    /// The report that is being written. The detector writes one at a time.
    text: Option<String>,
    /// The reports of the goroutines that are on their way back.
    pending: HashMap<i64, String>,
}

impl Session<'_> {
    pub(super) fn watch_for_races(&mut self, is_wanted: bool) -> Result<()> {
        self.unplant(&Group::RaceReports)?;
        let Some(init) = self.rpc.locate(INIT).ok().filter(|_| is_wanted && !self.settings.is_core()) else {
            return Ok(());
        };
        let binary = os::executable_of(self.pid).filter(|_| self.settings.is_local());
        match binary.and_then(|binary| (self.settings.symbol_offset)(&binary, WRITE, INIT)) {
            Some(offset) => self.plant_ours_at(Group::RaceReports, &[init.function.entry.wrapping_add(offset)]),
            None => {
                self.client.warn("A data race will not stop the program: the detector's symbols cannot be read.");
                Ok(())
            }
        }
    }

    /// The goroutine is at [`WRITE`].
    pub(super) fn read_race_report(&mut self, goroutine: i64) -> Result<Option<Stop>> {
        let Some([address, length]) = self.write_arguments(goroutine) else { return Ok(None) };
        let bytes = self.rpc.memory(address, length.min(MAX_REPORT_BYTES as u64))?;
        let piece = String::from_utf8_lossy(&bytes);
        if piece.starts_with("WARNING: DATA RACE") {
            self.races.text = Some(String::new());
        }
        let Some(report) = self.races.text.take_if(|_| piece == RULE) else {
            if let Some(text) = self.races.text.as_mut().filter(|text| text.len() < MAX_REPORT_BYTES) {
                text.push_str(&piece);
            }
            return Ok(None);
        };
        let ways_back = self.ways_back(&report);
        self.races.pending.insert(goroutine, report);
        if ways_back.is_empty() {
            return self.stop_at_race(goroutine);
        }
        self.plant_ours_at(Group::Race(goroutine), &ways_back).map(|()| None)
    }

    fn write_arguments(&self, goroutine: i64) -> Option<[u64; 2]> {
        let state: State = self.rpc.get("State", json!({}), "State").ok()?;
        let thread = state.threads.iter().find(|thread| thread.goroutine == goroutine)?;
        let registers: Vec<Register> = self.rpc.get("ListRegisters", json!({"ThreadID": thread.id}), "Regs").ok()?;
        let [first, second] = ARGUMENTS.map(|name| {
            let register = registers.iter().find(|register| register.name == name)?;
            u64::from_str_radix(register.value.strip_prefix("0x")?, 16).ok()
        });
        Some([first?, second?])
    }

    /// Where the innermost frame outside the runtime goes on. The first stack of a report is the current goroutine's,
    /// and each frame is a line with its function and one like `/p/cart.go:10 +0xef`.
    fn ways_back(&self, report: &str) -> Vec<u64> {
        let stack: Vec<&str> = report.lines().skip(2).take_while(|line| !line.is_empty()).map(str::trim).collect();
        let find = |&[function, place]: &[&str; 2]| {
            let (place, offset) = place.rsplit_once(" +0x").filter(|_| !function.starts_with("runtime."))?;
            let (line, offset) = (place.rsplit_once(':')?.1.parse().ok()?, u64::from_str_radix(offset, 16).ok()?);
            // A line may have code in several functions.
            let starts = self.rpc.locate(place).ok()?.pcs;
            let found: Vec<u64> = starts.iter().filter_map(|pc| after_call(&self.rpc, *pc, offset, line)).collect();
            (!found.is_empty()).then_some(found)
        };
        stack.as_chunks().0.iter().find_map(find).unwrap_or_default()
    }

    pub(super) fn stop_at_race(&mut self, goroutine: i64) -> Result<Option<Stop>> {
        self.unplant(&Group::Race(goroutine))?;
        let Some(report) = self.races.pending.remove(&goroutine) else { return Ok(None) };
        let test = self.test_around(goroutine);
        let stop = Stop::at_exception(goroutine, DATA_RACE, report.trim_end(), test.as_ref());
        self.fail_tests(&stop)?;
        Ok(self.is_news(test).then_some(stop))
    }
}
