//! Lays recorded calls out as rows, and folds those that say nothing new. It is pure.

use std::collections::HashMap;

use super::values;
use crate::dap::preview;
use crate::session::observed::Call;

/// This many calls of one function by one caller are all shown. More are folded.
const FEW: usize = 6;
/// A kind of result that at most one call in this many has is rare.
const RARITY: usize = 5;
/// A number this many times larger or smaller than its function's median is far out.
const FAR_OUT: f64 = 1000.0;

#[derive(Debug, PartialEq)]
pub struct Row {
    pub call: usize,
    pub depth: usize,
    /// How many calls it stands for, itself included.
    pub repeated: usize,
    /// Their arguments or results are not all the same.
    pub varied: bool,
    /// How many calls it made, at any depth.
    pub inside: usize,
}

/// With `value`, only the calls that gave it, and their ancestors. `root` limits it to one call and those inside it.
pub fn rows(calls: &[Call], root: Option<usize>, value: Option<&str>) -> Vec<Row> {
    let mut is_shown: Vec<bool> = calls.iter().map(|call| value.is_none_or(|it| values::gives(call, it))).collect();
    let mut is_notable = notable(calls);
    let mut inside = vec![0; calls.len()];
    let mut callees: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    for (index, call) in calls.iter().enumerate().rev() {
        if let Some(parent) = call.parent {
            is_shown[parent] |= is_shown[index];
            is_notable[parent] |= is_notable[index] && is_shown[index];
            inside[parent] += inside[index] + 1;
        }
        if is_shown[index] {
            callees.entry(call.parent).or_default().push(index);
        }
    }
    let tops = match root {
        Some(root) => Some(root).filter(|root| is_shown[*root]).into_iter().collect(),
        None => callees.remove(&None).unwrap_or_default(),
    };
    let fold = |siblings: Vec<usize>, depth| fold(calls, &is_notable, &inside, siblings, depth).into_iter().rev();
    let mut pending: Vec<Row> = fold(tops, 0).collect();
    let mut rows = vec![];
    while let Some(row) = pending.pop() {
        pending.extend(fold(callees.remove(&Some(row.call)).unwrap_or_default(), row.depth + 1));
        rows.push(row);
    }
    rows
}

/// `siblings` come last first, and the rows first first. Like calls fold into the first of them, even with others between.
fn fold(calls: &[Call], is_notable: &[bool], inside: &[usize], siblings: Vec<usize>, depth: usize) -> Vec<Row> {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    siblings.iter().for_each(|index| *counts.entry(calls[*index].function).or_default() += 1);
    let mut rows: Vec<Row> = vec![];
    let mut open_rows: HashMap<usize, usize> = HashMap::new();
    for index in siblings.into_iter().rev() {
        let call = &calls[index];
        let is_same = |row: &Row| calls[row.call].args == call.args && calls[row.call].results().eq(call.results());
        let open = open_rows.get(&call.function).copied().filter(|_| !is_notable[index]);
        match open.filter(|row| counts[&call.function] > FEW || (row + 1 == rows.len() && is_same(&rows[*row]))) {
            Some(row) => {
                rows[row].varied |= !is_same(&rows[row]);
                rows[row].repeated += 1;
            }
            None if is_notable[index] => {
                open_rows.clear();
                rows.push(Row { call: index, depth, repeated: 1, varied: false, inside: inside[index] });
            }
            None => {
                open_rows.insert(call.function, rows.len());
                rows.push(Row { call: index, depth, repeated: 1, varied: false, inside: inside[index] });
            }
        }
    }
    rows
}

/// For each call, whether it raised, never ended, or has a result that stands out among its function's.
pub fn notable(calls: &[Call]) -> Vec<bool> {
    let mut is_notable: Vec<bool> =
        calls.iter().map(|call| call.returned.is_none() && call.yielded.is_empty()).collect();
    let mut by_function: HashMap<usize, Vec<(usize, &str)>> = HashMap::new();
    for (index, call) in calls.iter().enumerate() {
        by_function.entry(call.function).or_default().extend(call.returned.as_deref().map(|result| (index, result)));
    }
    for results in by_function.values() {
        let numbers: Vec<_> = results.iter().map(|(_, result)| preview::number(result)).collect();
        let kinds: Vec<_> =
            results.iter().zip(&numbers).map(|((_, result), number)| kind_of(result, *number)).collect();
        let mut counts: HashMap<&str, usize> = HashMap::new();
        kinds.iter().for_each(|kind| *counts.entry(kind).or_default() += 1);
        let is_rare = |count: usize| count * RARITY <= results.len() && count <= FEW;
        // A result that all but a few calls have is among the first of them.
        let mut candidates = results.iter().take(FEW + 1).map(|(_, result)| *result);
        let usual = candidates.find(|usual| is_rare(results.iter().filter(|(_, result)| result != usual).count()));
        let mut sizes: Vec<f64> = numbers.iter().flatten().map(|number| number.abs()).collect();
        sizes.sort_by(f64::total_cmp);
        let median = sizes.get(sizes.len() / 2).copied().unwrap_or_default();
        let far_out = sizes.iter().filter(|size| **size > median * FAR_OUT).count();
        for (((index, result), number), kind) in results.iter().zip(numbers).zip(kinds) {
            is_notable[*index] |= is_rare(counts[kind])
                || usual.is_some_and(|usual| usual != *result)
                || (is_rare(far_out) && number.is_some_and(|number| number.abs() > median * FAR_OUT));
        }
    }
    is_notable
}

/// A number's sign, a word such as `nan` or `None`, an empty text or container, or else how the preview opens.
fn kind_of(preview: &str, number: Option<f64>) -> &str {
    match number.filter(|number| number.is_finite()) {
        Some(number) if number < 0.0 => "negative",
        Some(_) => "number",
        None if preview.len() <= 2 && !preview.starts_with(char::is_alphanumeric) => preview,
        None => preview.split_inclusive(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn called(function: usize, parent: Option<usize>, returned: &str) -> Call {
        Call { function, parent, returned: Some(returned.into()), ..Call::default() }
    }

    #[test]
    fn a_loop_of_two_functions_folds_around_the_result_that_stands_out() {
        let mut calls = vec![called(0, None, "nan")];
        for pass in 0..50 {
            calls.push(called(1, Some(0), &if pass == 30 { "nan".into() } else { pass.to_string() }));
            calls.push(called(2, Some(0), "'eu'"));
        }
        let shown: Vec<_> = rows(&calls, None, None).iter().map(|row| (row.call, row.repeated, row.varied)).collect();
        let expected = [(0, 1, false), (1, 30, true), (2, 30, false), (61, 1, false), (62, 20, false), (63, 19, true)];
        assert_eq!(shown, expected);
    }

    #[test]
    fn recursion_of_any_depth_is_laid_out() {
        let calls: Vec<_> = (0..100_000_usize).map(|index| called(0, index.checked_sub(1), "1")).collect();
        assert_eq!(rows(&calls, None, None).last().map(|row| (row.depth, row.inside)), Some((99_999, 0)));
    }
}
