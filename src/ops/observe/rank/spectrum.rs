//! How well each place and line of a function tells the failing tests from the passing ones.

use std::collections::{BTreeMap, HashMap};

use super::Evidence;
use crate::session::observed::PlaceSet;

/// How many of the passing tests that are most like the failing one are looked at.
const NEAREST: usize = 3;

/// How many tests ran something that the failing test ran.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tally {
    pub line: i64,
    pub failing: usize,
    pub passing: usize,
    /// Ochiai's: 1 if all the failing tests ran it and no other.
    pub score: f64,
}

/// What the failing test ran of one function.
pub struct Spectrum {
    pub places: Vec<Tally>,
    /// A line has run if any of its places has.
    pub lines: Vec<Tally>,
    /// Of the nearest passing tests, the part that left out one of its places.
    pub apart_from_nearest: f64,
}

/// By function.
pub fn spectra(evidence: &Evidence<'_>) -> BTreeMap<usize, Spectrum> {
    let Evidence { code, failing, other_failing, passing, .. } = evidence;
    let mut on_line: HashMap<(usize, i64), Vec<usize>> = HashMap::new();
    for (number, place) in code.places().iter().enumerate() {
        on_line.entry((place.function, place.line)).or_default().push(number);
    }
    let tally = |line: i64, places: &[usize]| {
        let count = |sets: &[PlaceSet]| sets.iter().filter(|set| places.iter().any(|it| set.contains(*it))).count();
        let (failing, passing) = (count(other_failing) + 1, count(passing));
        let score = failing as f64 / (((other_failing.len() + 1) * (failing + passing)) as f64).sqrt();
        Tally { line, failing, passing, score }
    };
    let mut ran: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for number in failing.iter().filter(|number| evidence.is_candidate[code.places()[*number].function]) {
        ran.entry(code.places()[number].function).or_default().push(number);
    }
    let nearest = nearest(failing, passing);
    let spectrum = |function: usize, places: Vec<usize>| {
        let line_of = |place: &usize| code.places()[*place].line;
        let mut lines: Vec<_> = places.iter().map(line_of).collect();
        lines.sort_unstable();
        lines.dedup();
        let apart = nearest.iter().filter(|set| places.iter().any(|place| !set.contains(*place))).count();
        Spectrum {
            places: places.iter().map(|place| tally(line_of(place), &[*place])).collect(),
            lines: lines.into_iter().map(|line| tally(line, &on_line[&(function, line)])).collect(),
            apart_from_nearest: apart as f64 / NEAREST as f64,
        }
    };
    ran.into_iter().map(|(function, places)| (function, spectrum(function, places))).collect()
}

/// By the part of their places that they share with the failing test.
fn nearest<'a>(failing: &PlaceSet, passing: &'a [PlaceSet]) -> Vec<&'a PlaceSet> {
    let likeness = |set: &PlaceSet| {
        let shared = set.count_shared(failing);
        shared as f64 / (set.count() + failing.count() - shared).max(1) as f64
    };
    let mut alike: Vec<_> = passing.iter().map(|set| (set, likeness(set))).collect();
    alike.sort_by(|one, other| other.1.total_cmp(&one.1));
    alike.into_iter().take(NEAREST).map(|(set, _)| set).collect()
}
