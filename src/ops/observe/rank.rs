//! Ranks the functions that a failing test ran. It is pure, and the same for every language. docs/accuracy.md gives the
//! method.

use std::collections::BTreeMap;

use super::values;
use crate::dap::extension::Exception;
use crate::session::observed::{Call, Code, PlaceSet};

pub struct Evidence<'a> {
    pub code: &'a Code,
    /// By function: whether it may be a suspect.
    pub is_candidate: &'a [bool],
    pub test: &'a str,
    pub exception: Option<&'a Exception>,
    pub failing: &'a PlaceSet,
    pub other_failing: &'a [&'a PlaceSet],
    pub passing: &'a [&'a PlaceSet],
    /// The failure's frames as functions with their lines, innermost first.
    pub stack: &'a [(usize, i64)],
    /// Those of the failing test, if they have been recorded.
    pub calls: &'a [Call],
}

#[derive(Debug, Clone)]
pub struct Suspect {
    pub function: usize,
    pub line: i64,
    pub score: f64,
    pub reasons: Vec<Reason>,
    /// The call that the reasons speak of.
    pub call: Option<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Reason {
    /// How many of the failing tests and of the passing ones ran its line. Perhaps only the function is known to have run.
    Ran {
        failing: usize,
        passing: usize,
        is_line: bool,
    },
    /// The failure's innermost frame is here.
    Innermost,
    OnStack,
    /// It was the first to return this value of the failure's message.
    Origin(String),
}

pub fn rank(evidence: &Evidence<'_>) -> Vec<Suspect> {
    let code = evidence.code;
    let all_failing = evidence.other_failing.len() + 1;
    let mut by_function: BTreeMap<usize, Vec<(f64, i64, usize, usize)>> = BTreeMap::new();
    for number in evidence.failing.iter() {
        let place = code.places()[number];
        let count = |sets: &[&PlaceSet]| sets.iter().filter(|set| set.contains(number)).count();
        let (failing, passing) = (count(evidence.other_failing) + 1, count(evidence.passing));
        let score = failing as f64 / ((all_failing * (failing + passing)) as f64).sqrt();
        if evidence.is_candidate[place.function] {
            by_function.entry(place.function).or_default().push((score, place.line, failing, passing));
        }
    }
    let mut suspects = vec![];
    for (function, mut places) in by_function {
        places.sort_by(|one, other| other.0.total_cmp(&one.0));
        let (score, line, failing, passing) = places[0];
        let is_line = places.iter().any(|place| place.1 != code.functions()[function].line);
        let reasons = vec![Reason::Ran { failing, passing, is_line }];
        let mut suspect = Suspect { function, line, score, reasons, call: None };
        if let Some(depth) = evidence.stack.iter().position(|(on_stack, _)| *on_stack == function) {
            suspect.score += 0.2;
            suspect.reasons.push(if depth == 0 { Reason::Innermost } else { Reason::OnStack });
        }
        suspects.push(suspect);
    }
    let words = evidence.exception.into_iter().flat_map(|exception| exception.message.split_whitespace().take(8));
    for value in words.filter(|word| !evidence.test.contains(word)) {
        let Some(&origin) = values::origins(evidence.calls, value).last() else { continue };
        if let Some(suspect) = suspects.iter_mut().find(|it| it.function == evidence.calls[origin].function) {
            suspect.score += 0.1;
            suspect.call = Some(origin);
            suspect.reasons.push(Reason::Origin(value.to_owned()));
        }
    }
    suspects.sort_by(|one, other| other.score.total_cmp(&one.score));
    suspects
}
