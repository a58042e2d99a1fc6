//! Finds where two traces of one function first part.

use std::collections::HashMap;

use super::{Step, Trace};
use crate::adapters::Dialect;
use crate::ops::inspect::changes::{Change, Comparison, Observed};
use crate::ops::inspect::locals::NotCompared;

const YIELDED: &str = "(yielded)";
const RETURNED: &str = "(returned)";
pub const EXIT_CODE: &str = "(exit code)";

/// A variable that is not the same in both runs. A side without it has `None`.
pub struct Difference<'t> {
    pub name: &'t str,
    pub sides: [Option<&'t Observed>; 2],
    pub comparison: Comparison,
}

pub enum Divergence<'t> {
    /// The step at this index computed different values.
    Values(usize, Vec<Difference<'t>>),
    /// The steps at this index are different lines, or one run has no more.
    Path(usize),
    /// Every step agreed, and the results do not. It has what was returned, if that differs.
    Result(Option<Difference<'t>>),
}

#[derive(Default)]
pub struct Compared<'t> {
    pub arguments: Vec<Difference<'t>>,
    pub divergence: Option<Divergence<'t>>,
    pub not_compared: NotCompared,
}

type Known<'t> = HashMap<&'t str, &'t Observed>;

struct Comparer<'t> {
    traces: [&'t Trace; 2],
    dialect: &'t dyn Dialect,
    not_compared: NotCompared,
}

pub fn compare(traces @ [a, b]: [&Trace; 2]) -> Compared<'_> {
    let (Some(dialect), Some(_)) = (&a.dialect, &b.dialect) else { return Compared::default() };
    let mut comparer = Comparer { traces, dialect: &**dialect, not_compared: a.not_compared.clone() };
    comparer.not_compared.add(b.not_compared.paths());
    let known =
        traces.map(|trace| trace.args.iter().map(|(name, value)| (name.as_str(), value)).collect::<Known<'_>>());
    let names = traces.iter().flat_map(|trace| &trace.args).map(|(name, _)| name.as_str());
    let arguments = comparer.differences(names.collect(), &known);
    let divergence = comparer.first_divergence(known);
    Compared { arguments, divergence, not_compared: comparer.not_compared }
}

impl<'t> Comparer<'t> {
    /// Callees are not followed in a comparison, so there is one frame.
    fn first_divergence(&mut self, arguments: [Known<'t>; 2]) -> Option<Divergence<'t>> {
        let [a, b] = self.traces;
        // By a variable's name and how many namesakes it hides.
        let mut latest =
            arguments.map(|side| side.into_iter().map(|(name, value)| ((name, 0), value)).collect::<HashMap<_, _>>());
        for (index, (one, other)) in a.steps.iter().zip(&b.steps).enumerate() {
            if !self.is_same_line(one, other) {
                return Some(Divergence::Path(index));
            }
            // A trace that was cut short never saw what its last line did.
            if self.traces.iter().any(|trace| trace.cut_short.is_some() && index + 1 == trace.steps.len()) {
                return None;
            }
            let (mut names, mut known) = (vec![], [Known::new(), Known::new()]);
            for (side, step) in [one, other].into_iter().enumerate() {
                for Change { name, hides, now, .. } in &step.changes {
                    let variable = (name.as_str(), *hides);
                    latest[side].insert(variable, now);
                    known[side].insert(name, now);
                    if let Some(unchanged) = latest[1 - side].get(&variable) {
                        known[1 - side].entry(name).or_insert(unchanged);
                    }
                    names.push(name.as_str());
                }
                if let Some(value) = &step.yielded {
                    known[side].insert(YIELDED, value);
                    names.push(YIELDED);
                }
            }
            let differences = self.differences(names, &known);
            if !differences.is_empty() {
                return Some(Divergence::Values(index, differences));
            }
        }
        if a.steps.len() != b.steps.len() {
            return Some(Divergence::Path(a.steps.len().min(b.steps.len())));
        }
        let returned = self.difference(RETURNED, self.traces.map(|trace| trace.result.returned.as_ref()));
        let knows_exits = self.traces.iter().all(|trace| !trace.ended_inside || trace.exit.is_some());
        if !knows_exits {
            self.not_compared.add([&EXIT_CODE.to_owned()]);
        }
        let [ending, other_ending] = self.traces.map(|trace| {
            let raised = trace.result.raised.as_ref();
            let raised = raised.map(|raised| (&raised.type_name, self.dialect.without_addresses(&raised.message)));
            (raised, trace.ended_inside, trace.exit.as_ref().filter(|_| knows_exits))
        });
        (returned.is_some() || ending != other_ending).then_some(Divergence::Result(returned))
    }

    /// In one file a line is known by its number. Between two versions of a file, only by its text.
    fn is_same_line(&self, one: &Step, other: &Step) -> bool {
        let [file, other_file] = self.traces.map(|trace| trace.entry.as_ref().and_then(|entry| entry.path()));
        one.source == other.source && (one.line == other.line || file != other_file)
    }

    fn differences(&mut self, names: Vec<&'t str>, known: &[Known<'t>; 2]) -> Vec<Difference<'t>> {
        let firsts = names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name));
        firsts
            .filter_map(|(_, name)| self.difference(name, known.each_ref().map(|side| side.get(name).copied())))
            .collect()
    }

    fn difference(&mut self, name: &'t str, sides: [Option<&'t Observed>; 2]) -> Option<Difference<'t>> {
        let comparison = match sides {
            [Some(one), Some(other)] => one.against_other(other, name, self.dialect),
            [None, None] => return None,
            _ => Comparison { differs: true, ..Comparison::default() },
        };
        self.not_compared.add(&comparison.not_compared);
        comparison.differs.then_some(Difference { name, sides, comparison })
    }
}
