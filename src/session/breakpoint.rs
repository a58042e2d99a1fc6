//! Breakpoints as the caller wants them.

use std::path::PathBuf;

use crate::dap::extension::{HitCondition, Rule};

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

    pub fn is_conditional(&self) -> bool {
        self.condition.is_some() || self.hit_condition.is_some()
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
