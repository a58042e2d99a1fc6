//! Finding a line by what it says.

use std::sync::Arc;

use super::source::{Source, shown_line};
use crate::error::{Result, bail};
use crate::session::{Breakpoint, Line, Place, Session};
use crate::text::{self, Masking};

const MAX_LISTED: usize = 10;

#[derive(Debug, PartialEq)]
pub struct Found {
    pub line: i64,
    /// The statement is the whole line, not a part of it.
    pub whole: bool,
}

/// Whether `statement` is the whole line: as it is written, or masked and cut as a reply has shown it.
pub fn says(line: &str, statement: &str) -> bool {
    let was_shown_so = |masking| [line, line.trim()].iter().any(|line| shown_line(masking, line).trim() == statement);
    let is_altered = text::has_mask(statement) || statement.ends_with('…');
    line.trim() == statement || (is_altered && (was_shown_so(Masking(true)) || was_shown_so(Masking(false))))
}

/// A whole trimmed line matches first, else a part of one. `near` chooses among several.
pub fn find(source: &Source, statement: &str, near: Option<i64>) -> Result<Found> {
    let wanted = statement.trim();
    if wanted.is_empty() || wanted.contains('\n') {
        bail!("`statement` must be the text of one line. Give the first line of the statement.");
    }
    let mut matches: Vec<_> = source.lines().filter(|(_, line)| says(line, wanted)).collect();
    let whole = !matches.is_empty();
    if !whole {
        matches = source.lines().filter(|(_, line)| line.contains(wanted)).collect();
    }
    let closest = near.and_then(|near| matches.iter().min_by_key(|(number, _)| number.abs_diff(near)));
    match (closest, &matches[..]) {
        (Some((line, _)), _) | (None, [(line, _)]) => Ok(Found { line: *line, whole }),
        (None, []) => {
            bail!("No line holds the statement `{}`. Check it with get_source_context.", text::clip(wanted, 200))
        }
        (None, _) => {
            let listed = matches
                .iter()
                .take(MAX_LISTED)
                .map(|(number, line)| format!("\n{number}: {}", text::clip(line.trim(), 120)));
            bail!(
                "The statement matches {} lines. Add `nearLine` to pick one:{}",
                matches.len(),
                listed.collect::<String>()
            )
        }
    }
}

/// An anchored breakpoint whose statement is no longer on its line.
pub struct Drift {
    pub breakpoint: Arc<Breakpoint>,
    /// Where the statement is now, or why it was not found.
    pub to: Result<i64>,
}

/// Moves each anchored breakpoint to where its statement now is. One that is not found keeps its line.
pub fn refresh(session: &Session) -> Vec<Drift> {
    let drifted = |breakpoint: Arc<Breakpoint>| {
        let line = breakpoint.line()?;
        let statement = line.anchor.as_ref()?;
        let to = Source::read(&line.path)
            .and_then(|source| find(&source, statement, Some(line.number)))
            .map(|found| found.line);
        (to != Ok(line.number)).then_some(Drift { breakpoint, to })
    };
    let drifts: Vec<Drift> = session.breakpoints().into_iter().filter_map(drifted).collect();
    session.edit_breakpoints(|breakpoints| {
        for held in breakpoints {
            let drift = drifts.iter().find(|drift| drift.breakpoint.key == held.key);
            if let (Some(Drift { to: Ok(number), .. }), Some(line)) = (drift, held.line()) {
                Arc::make_mut(held).place = Place::Line(Line { number: *number, ..line.clone() });
            }
        }
    });
    drifts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn the_nearest_whole_line_wins_over_any_part() {
        let mut random = Random::new(4);
        for _ in 0..2000 {
            let lines: Vec<&str> =
                (0..1 + random.below(8)).map(|_| *random.pick(&["é = 1", "\té = 1 ", "é = 12", "", "other"])).collect();
            let source = Source::new(&lines.join(["\n", "\r\n", "\r"][random.below(3)]), "a.py".as_ref());
            let numbers = |test: fn(&str) -> bool| {
                (1..).zip(&lines).filter(|(_, line)| test(line)).map(|(n, _)| n).collect::<Vec<i64>>()
            };
            let (whole, part) = (numbers(|line| line.trim() == "é = 1"), numbers(|line| line == "é = 12"));
            let (candidates, near) = (if whole.is_empty() { &part } else { &whole }, random.below(10) as i64);
            let nearest = candidates
                .iter()
                .min_by_key(|line| line.abs_diff(near))
                .map(|line| Found { line: *line, whole: !whole.is_empty() });
            assert_eq!(find(&source, " é = 1", Some(near)).ok(), nearest, "{lines:?}");
            assert_eq!(find(&source, "é = 1", None).is_ok(), candidates.len() == 1, "{lines:?}");
        }
    }
}
