//! Finds where two traces of one function first part.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::follow::{Step, Trace};
use super::inspect::Locals;
use crate::adapters::syntax::without_addresses;

/// Each side's value, by name. A side without the variable has `None`.
pub type Differences = BTreeMap<String, [Option<String>; 2]>;

pub enum Divergence {
    /// The step at this index computed different values.
    Values(usize, Differences),
    /// The steps at this index are different lines, or one run has no more.
    Path(usize),
    /// Every step agreed, and the results do not.
    Result,
}

pub fn arguments(traces: [&Trace; 2]) -> Differences {
    let sides = traces.map(|trace| trace.args.iter().cloned().collect::<HashMap<_, _>>());
    differences(&sides, traces.map(|trace| &trace.args))
}

pub fn first_divergence(traces @ [a, b]: [&Trace; 2]) -> Option<Divergence> {
    // The values so far, for each side and each level of callee.
    let mut known = traces.map(|trace| vec![trace.args.iter().cloned().collect::<HashMap<_, _>>()]);
    for (index, steps @ (one, other)) in a.steps.iter().zip(&b.steps).enumerate() {
        if !same_line(one, other, traces) {
            return Some(Divergence::Path(index));
        }
        // A trace that was cut short never saw what its last line did.
        if traces.iter().any(|trace| trace.cut_short.is_some() && index + 1 == trace.steps.len()) {
            return None;
        }
        for (levels, step) in known.iter_mut().zip(<[&Step; 2]>::from(steps)) {
            levels.resize_with(step.level + 1, HashMap::new);
            levels[step.level].extend(step.args.iter().chain(&step.changed).cloned());
        }
        let differing = differences(&[0, 1].map(|side| known[side][one.level].clone()), [&one.changed, &other.changed]);
        if !differing.is_empty() {
            return Some(Divergence::Values(index, differing));
        }
    }
    let result = |trace: &Trace| {
        (
            trace.returned.as_deref().map(without_addresses),
            trace.raised.as_ref().map(|e| without_addresses(&format!("{e:?}"))),
        )
    };
    if a.steps.len() != b.steps.len() {
        return Some(Divergence::Path(a.steps.len().min(b.steps.len())));
    }
    (result(a) != result(b)).then_some(Divergence::Result)
}

/// In one file a line is known by its number. Between two versions of a file, only by its text.
fn same_line(one: &Step, other: &Step, traces: [&Trace; 2]) -> bool {
    let [file, other_file] = traces.map(|trace| trace.entry.as_ref().and_then(|entry| entry.path()));
    one.level == other.level && one.source == other.source && (one.line == other.line || file != other_file)
}

fn differences(sides: &[HashMap<String, String>; 2], touched: [&Locals; 2]) -> Differences {
    let names: BTreeSet<&String> = touched.into_iter().flatten().map(|(name, _)| name).collect();
    let values =
        names.into_iter().map(|name| (name.clone(), [sides[0].get(name).cloned(), sides[1].get(name).cloned()]));
    values.filter(|(_, [a, b])| a.as_deref().map(without_addresses) != b.as_deref().map(without_addresses)).collect()
}
