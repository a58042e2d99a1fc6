//! Breakpoints as the caller wants them, and what each has done in a run.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use crate::dap::extension::{Fact, HitCondition, Reading, Rule};

/// Distinct values are counted exactly up to this many in a column.
const MAX_DISTINCT: usize = 100_000;

#[derive(Debug, Clone)]
pub struct Breakpoint {
    pub id: String,
    /// The number by which runs and adapters know it.
    pub key: u64,
    pub place: Place,
    pub condition: Option<String>,
    /// As written, and as parsed.
    pub hit_condition: Option<(String, HitCondition)>,
    pub action: Action,
    pub thread_only: bool,
}

#[derive(Debug, Clone)]
pub enum Place {
    Line(Line),
    Function(String),
}

#[derive(Debug, Clone)]
pub struct Line {
    /// As the caller wrote it.
    pub file: String,
    /// Absolute, with links kept. A class name stays as it is.
    pub path: PathBuf,
    /// With links resolved: what adapters are told.
    pub real: PathBuf,
    pub number: i64,
    /// The statement by which the line is found again on restart.
    pub anchor: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Stop,
    /// Print `texts` with the values of `expressions` between them.
    Log {
        message: String,
        texts: Vec<String>,
        expressions: Vec<String>,
    },
    /// Add a row to the breakpoint's table.
    Collect {
        expressions: Vec<String>,
        max_rows: usize,
    },
}

impl Breakpoint {
    pub fn line(&self) -> Option<&Line> {
        match &self.place {
            Place::Line(line) => Some(line),
            Place::Function(_) => None,
        }
    }

    pub fn function(&self) -> Option<&str> {
        match &self.place {
            Place::Function(name) => Some(name),
            Place::Line(_) => None,
        }
    }

    /// What to evaluate instead of stopping.
    pub fn recorded(&self) -> Option<&[String]> {
        match &self.action {
            Action::Stop => None,
            Action::Log { expressions, .. } | Action::Collect { expressions, .. } => Some(expressions),
        }
    }

    pub fn rule(&self) -> Rule {
        Rule {
            key: self.key,
            condition: self.condition.clone(),
            hit_condition: self.hit_condition.as_ref().map(|(_, parsed)| *parsed),
            record: self.recorded().map(<[String]>::to_vec),
            thread_only: self.thread_only,
        }
    }
}

/// What one breakpoint has done, over all targets.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// Times that it stopped, logged or collected.
    pub hits: u64,
    /// Passes with a true condition, where the core does the counting.
    pub passes: u64,
    pub fact: Option<Fact>,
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
    pub fn learn(&mut self, fact: Fact) {
        self.fact = self.fact.max(Some(fact));
        self.verified |= fact >= Fact::Loaded;
    }
}

/// The run-wide hit number, and one value for each expression.
pub type Row = (u64, Vec<String>);

/// The first and the last rows, and a summary of them all.
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub rows: VecDeque<Row>,
    pub columns: Vec<Column>,
}

#[derive(Debug, Clone, Default)]
pub struct Column {
    /// The least and the greatest value, as numbers and as printed, among those that are numbers.
    pub range: Option<[(f64, String); 2]>,
    pub errors: u64,
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Table {
    pub fn add(&mut self, number: u64, readings: Vec<Reading>, max_rows: usize) {
        self.columns.resize_with(readings.len(), Column::default);
        let cells = readings.into_iter().zip(&mut self.columns).map(|(reading, column)| column.add(reading));
        self.rows.push_back((number, cells.collect()));
        if self.rows.len() > max_rows {
            self.rows.remove(max_rows / 2);
        }
    }
}

impl Column {
    fn add(&mut self, reading: Reading) -> String {
        let value = match reading {
            Reading::Value(value) => value,
            Reading::Error(error) => {
                self.errors += 1;
                return format!("<error: {error}>");
            }
        };
        if self.seen.len() < MAX_DISTINCT {
            self.seen.insert(self.hasher.hash_one(&value));
        }
        if let Some(number) = value.parse::<f64>().ok().filter(|number| !number.is_nan()) {
            let [least, greatest] =
                self.range.get_or_insert_with(|| [(number, value.clone()), (number, value.clone())]);
            if number < least.0 {
                *least = (number, value.clone());
            } else if number > greatest.0 {
                *greatest = (number, value.clone());
            }
        }
        value
    }

    /// The count of distinct values, and whether it is exact or only a floor.
    pub fn distinct(&self) -> (usize, bool) {
        (self.seen.len(), self.seen.len() < MAX_DISTINCT)
    }
}
