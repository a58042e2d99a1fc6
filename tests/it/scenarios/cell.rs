//! The cells of the feature table in docs/languages.md. Each is what one scenario saw on one adapter.

use std::fmt;

use super::adapters::Adapter;
use super::{ADAPTERS, TITLES};

/// What a scenario has asserted by the time it returns.
pub enum Cell {
    Yes,
    /// The call failed with an error that names the feature.
    Refused,
    /// The scenario ran with this part left out.
    Without(&'static str),
    Count(usize),
    Part {
        seen: usize,
        of: usize,
    },
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Yes => write!(formatter, "yes"),
            Self::Refused => write!(formatter, "refused"),
            Self::Without(part) => write!(formatter, "no {part}"),
            Self::Count(count) => write!(formatter, "{count}"),
            Self::Part { seen, of } => write!(formatter, "{seen} of {of}"),
        }
    }
}

/// The rows of cells, with the heading first.
fn manual_table() -> Vec<Vec<&'static str>> {
    let lines = include_str!("../../../docs/languages.md").lines().skip_while(|line| !line.starts_with("| Feature |"));
    let rows = lines.take_while(|line| line.starts_with('|')).filter(|line| !line.starts_with("| ---"));
    rows.map(|row| row.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

fn manual_cell(title: &str, adapter: &Adapter) -> Option<&'static str> {
    let table = manual_table();
    let column = table.first()?.iter().position(|heading| *heading == adapter.title)?;
    table.iter().find(|row| row[0] == title)?.get(column).copied()
}

#[track_caller]
pub fn assert_in_manual(title: &str, adapter: &Adapter, seen: Cell) {
    let expected = seen.to_string();
    let place = format!("docs/languages.md, row \"{title}\", column \"{}\"", adapter.title);
    assert_eq!(manual_cell(title, adapter), Some(expected.as_str()), "{place}");
}

/// Each scenario checks its own cell. This checks that the table has no cell that none of them checks.
#[test]
fn the_manual_claims_only_what_a_scenario_checks() {
    let table = manual_table();
    assert_eq!(table[0][1..], ADAPTERS.iter().map(|adapter| adapter.title).collect::<Vec<_>>());
    assert_eq!(table[1..].iter().map(|row| row[0]).collect::<Vec<_>>(), TITLES);
    for row in &table[1..] {
        assert_eq!(row.len(), table[0].len(), "{row:?}");
    }
}
