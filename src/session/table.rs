//! The values that a probe has collected: the first and the last rows, and a summary of them all.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};

use crate::dap::extension::Reading;
use crate::text::{self, Masking};

/// Distinct values are counted exactly up to this many in a column.
const MAX_DISTINCT: usize = 100_000;
pub const MAX_CELL_CHARS: usize = 200;

/// The run-wide hit number, and one value for each expression.
pub type Row = (u64, Vec<String>);

#[derive(Debug, Clone, Default)]
pub struct Table {
    rows: VecDeque<Row>,
    columns: Vec<Column>,
}

#[derive(Debug, Clone, Default)]
pub struct Column {
    /// The least and the greatest value, as numbers and as printed, among those that are numbers.
    range: Option<[(f64, String); 2]>,
    /// The values that have no part in `range`: they are no numbers, or are masked.
    unranked: u64,
    errors: u64,
    /// Some previews were cut, so values that differ may look alike.
    has_cut_values: bool,
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Table {
    /// `readings` are not masked yet, and each comes with its expression.
    pub fn add(&mut self, number: u64, readings: Vec<(&String, Reading)>, max_rows: usize, masking: Masking) {
        self.columns.resize_with(readings.len(), Column::default);
        let mut cells = vec![];
        for ((expression, reading), column) in readings.into_iter().zip(&mut self.columns) {
            cells.push(match reading {
                Reading::Value(value) => {
                    let shown = masking.value(expression, &value);
                    column.add(&value, shown != value);
                    text::clip(&shown, MAX_CELL_CHARS)
                }
                Reading::Error(error) => {
                    column.errors += 1;
                    error_cell(&error, masking)
                }
            });
        }
        self.rows.push_back((number, cells));
        if self.rows.len() > max_rows {
            self.rows.remove(max_rows / 2);
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter()
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }
}

pub fn error_cell(error: &str, masking: Masking) -> String {
    format!("<error: {}>", text::clip(masking.text(error).trim(), MAX_CELL_CHARS))
}

impl Column {
    fn add(&mut self, value: &str, is_masked: bool) {
        if self.seen.len() < MAX_DISTINCT {
            self.seen.insert(self.hasher.hash_one(value));
        }
        self.has_cut_values |= crate::dap::preview::leaves_out(value);
        let Some(number) = crate::dap::preview::number(value).filter(|_| !is_masked) else {
            self.unranked += 1;
            return;
        };
        let new = (number, text::clip(value, MAX_CELL_CHARS));
        let [least, greatest] = self.range.get_or_insert_with(|| [new.clone(), new.clone()]);
        if is_less(&new, least) {
            *least = new;
        } else if is_less(greatest, &new) {
            *greatest = new;
        }
    }

    /// The least and the greatest number, as printed.
    pub fn range(&self) -> Option<[&str; 2]> {
        self.range.as_ref().map(|[least, greatest]| [least.1.as_str(), greatest.1.as_str()])
    }

    pub fn unranked(&self) -> u64 {
        self.unranked
    }

    pub fn errors(&self) -> u64 {
        self.errors
    }

    /// The count of distinct values, and whether it is exact or only a floor.
    pub fn distinct(&self) -> (usize, bool) {
        (self.seen.len(), self.seen.len() < MAX_DISTINCT && !self.has_cut_values)
    }
}

/// Integers past 2^53 may be equal as floats, so there the digits decide.
fn is_less((one, one_text): &(f64, String), (other, other_text): &(f64, String)) -> bool {
    if one != other || one.abs() < 2_f64.powi(53) {
        return one < other;
    }
    let (one_digits, other_digits) = ((one_text.len(), one_text), (other_text.len(), other_text));
    if *one > 0.0 { one_digits < other_digits } else { one_digits > other_digits }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_covers_large_integers_and_counts_what_it_cannot_rank() {
        let mut column = Column::default();
        for value in ["5", "1180591620717411303424n", "1180591620717411303425n", "'text'", "NaN", "-2.5"] {
            column.add(value, false);
        }
        column.add("-99", true);
        assert_eq!(column.range(), Some(["-2.5", "1180591620717411303425n"]));
        assert_eq!((column.unranked(), column.distinct()), (3, (7, true)));
        column.add("[1, 2, …9 more]", false);
        assert_eq!(column.distinct(), (8, false));
    }
}
