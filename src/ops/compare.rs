//! Finds where two traces of one function first part.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::follow::{Step, Trace};
use super::inspect::Locals;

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

/// Blanks `0x7ffd5c1a` and Java's `@1b6d3586`. A short hexadecimal number is a value, and so is an e-mail's `@`.
fn without_addresses(value: &str) -> String {
    let (mut plain, mut rest) = (String::new(), value);
    while let Some(next) = rest.chars().next() {
        let digits = |after: &str| after.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(after.len());
        let address = [("0x", 6), ("@", 1)].into_iter().find_map(|(mark, least)| {
            let after = rest.strip_prefix(mark)?;
            let (word, following) = after.split_at(digits(after));
            let is_address = word.len() >= least
                && word.bytes().all(|digit| digit.is_ascii_hexdigit())
                && !following.starts_with('.');
            (is_address && word.bytes().any(|digit| digit != b'0')).then_some(following)
        });
        plain.push(if address.is_some() { '@' } else { next });
        rest = address.unwrap_or(&rest[next.len_utf8()..]);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::without_addresses;

    #[test]
    fn only_addresses_are_ignored() {
        assert_eq!(without_addresses("<A at 0x7f3a9c1e2d10> Cart@1b6d"), "<A at @> Cart@");
        for kept in ["0xff", "0x0000000000000000", "ann@abc.de", "é@"] {
            assert_eq!(without_addresses(kept), kept);
        }
    }
}
