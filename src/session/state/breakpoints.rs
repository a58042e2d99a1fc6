//! The breakpoints that a run is to have, and what each has done over all its targets.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::transcript::Transcript;
use crate::dap::extension::{Fact, Reading};
use crate::session::table::{self, Table};
use crate::session::{Action, Breakpoint};
use crate::text::{self, Masking};
use crate::{dap, literal};

const MAX_ERROR_CHARS: usize = 300;

/// What one breakpoint has done. Only [`Breakpoints`] can change it.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// Times that it stopped, logged or collected.
    pub hits: u64,
    /// Passes with a true condition, where the core does the counting.
    pub passes: u64,
    /// A target has been given it.
    pub was_sent: bool,
    pub fact: Option<Fact>,
    /// Why its condition first failed.
    pub error: Option<String>,
    /// Verified on any target so far.
    pub verified: bool,
    /// Where the adapter put it.
    pub bound_line: Option<i64>,
    pub bound_file: Option<String>,
    pub message: Option<String>,
    pub table: Table,
}

impl Tally {
    fn learn(&mut self, fact: Fact) {
        self.fact = self.fact.max(Some(fact));
        self.verified |= fact >= Fact::Loaded;
    }
}

#[derive(Default)]
pub struct Breakpoints {
    /// The session's breakpoints, as of `revision`.
    wanted: Vec<Arc<Breakpoint>>,
    revision: u64,
    /// A breakpoint that lasts until the next stop.
    temporary: Option<Arc<Breakpoint>>,
    tallies: HashMap<u64, Tally>,
    /// How many rows all probes have collected.
    rows: u64,
    /// Why the absence of a hit proves nothing, if it does not.
    blind_spot: Option<String>,
}

impl Breakpoints {
    /// The session's breakpoints.
    pub fn wanted(&self) -> &[Arc<Breakpoint>] {
        &self.wanted
    }

    /// The session's breakpoints, and the temporary one.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Breakpoint>> {
        self.wanted.iter().chain(&self.temporary)
    }

    pub fn tally(&self, key: u64) -> &Tally {
        static UNTOUCHED: LazyLock<Tally> = LazyLock::new(Tally::default);
        self.tallies.get(&key).unwrap_or(&UNTOUCHED)
    }

    pub fn blind_spot(&self) -> Option<&str> {
        self.blind_spot.as_deref()
    }

    /// Takes the session's list, unless a newer one has come first.
    pub fn want(&mut self, revision: u64, breakpoints: Vec<Arc<Breakpoint>>) {
        if revision > self.revision {
            self.revision = revision;
            self.wanted = breakpoints;
        }
    }

    pub fn set_temporary(&mut self, breakpoint: Breakpoint) {
        self.temporary = Some(Arc::new(breakpoint));
    }

    /// Whether there was one.
    pub fn drop_temporary(&mut self) -> bool {
        self.temporary.take().is_some()
    }

    pub fn learn(&mut self, key: u64, fact: Fact) {
        self.tally_mut(key).learn(fact);
    }

    pub(super) fn mark_sent(&mut self, key: u64) {
        self.tally_mut(key).was_sent = true;
    }

    /// Counts a pass whose condition held, and gives its number.
    pub fn count_pass(&mut self, key: u64) -> u64 {
        let tally = self.tally_mut(key);
        tally.passes += 1;
        tally.passes
    }

    pub fn count_hit(&mut self, key: u64) {
        let tally = self.tally_mut(key);
        tally.hits += 1;
        tally.learn(Fact::Reached);
    }

    fn tally_mut(&mut self, key: u64) -> &mut Tally {
        self.tallies.entry(key).or_default()
    }

    fn find(&self, key: u64) -> Option<Arc<Breakpoint>> {
        self.all().find(|breakpoint| breakpoint.key == key).cloned()
    }

    /// The first reason stands.
    pub(super) fn add_blind_spot(&mut self, reason: String) {
        self.blind_spot.get_or_insert(reason);
    }

    /// Takes in one target's answer. One target that has verified the breakpoint outweighs those that have not.
    pub(super) fn bind(&mut self, key: u64, answer: &dap::Breakpoint, verified_means_loaded: bool) {
        let tally = self.tally_mut(key);
        if answer.verified {
            tally.verified = true;
            tally.message = answer.message.clone();
            tally.bound_line = answer.line.filter(|line| *line > 0).or(tally.bound_line);
            if let Some(path) = answer.source.as_ref().and_then(|source| source.path.clone()) {
                tally.bound_file = Some(path);
            }
            if verified_means_loaded {
                tally.learn(Fact::Loaded);
            }
        } else if !tally.verified {
            tally.message = answer.message.clone();
            if let Some(fact) = answer.fact {
                tally.learn(fact);
            }
        }
    }

    /// Notes why a target would not take the breakpoint, and tells whether that is the first word on it.
    pub(super) fn refuse(&mut self, key: u64, words: &str) -> bool {
        self.tally_mut(key).message.replace(words.to_owned()).is_none()
    }

    /// Counts a hit of a logpoint or probe, and files the values.
    pub(super) fn record(&mut self, key: u64, readings: Vec<Reading>, transcript: &mut Transcript, masking: Masking) {
        let Some(breakpoint) = self.find(key) else { return };
        self.count_hit(key);
        let readings = breakpoint.recorded().unwrap_or_default().iter().zip(readings).collect();
        match &breakpoint.action {
            Action::Stop => {}
            Action::Log { texts, .. } => transcript.output_mut().log(&log_line(texts, readings, masking)),
            Action::Collect { max_rows, .. } => {
                self.rows += 1;
                let number = self.rows;
                self.tally_mut(key).table.add(number, readings, *max_rows, masking);
            }
        }
    }

    /// Notes that a breakpoint's condition could not be evaluated, and gives a warning the first time.
    pub(super) fn condition_failed(&mut self, key: u64, error: &str, masking: Masking) -> Option<String> {
        let condition = self.find(key)?.condition.clone()?;
        let tally = self.tally_mut(key);
        tally.learn(Fact::ConditionError);
        if tally.error.is_some() {
            return None;
        }
        let error = tally.error.insert(text::clip(masking.text(error).trim(), MAX_ERROR_CHARS));
        Some(format!("The condition `{condition}` failed, and counts as false where it does: {error}"))
    }
}

fn log_line(texts: &[String], readings: Vec<(&String, Reading)>, masking: Masking) -> String {
    let mut readings = readings.into_iter();
    let mut line = String::new();
    for text in texts {
        line += text;
        match readings.next() {
            Some((expression, Reading::Value(value))) => line += &literal::unquote(&masking.value(expression, &value)),
            Some((_, Reading::Error(error))) => line += &table::error_cell(&error, masking),
            None => break,
        }
    }
    line.push('\n');
    masking.text(&line).into_owned()
}
