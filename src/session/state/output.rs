//! A run's transcript, in bounded memory: its start, its newest part, and a count of the gap between them.

use std::collections::{HashMap, VecDeque};

use crate::session::cleaner::Cleaned;
use crate::text;

const MAX_BYTES: usize = 8 << 20;
const HEAD_BYTES: usize = 256 << 10;
/// Small enough that one entry fits in a reply even if JSON escapes every byte.
const ENTRY_BYTES: usize = 3000;
/// What an entry costs besides its text, so that a flood of tiny entries is bounded too.
const ENTRY_COST: usize = 16;
const TAIL_BYTES: usize = 8 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Stdout,
    Stderr,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub seq: u64,
    pub category: Category,
    pub output: String,
    pub timestamp: u64,
    /// Where it begins in the whole transcript, in bytes.
    start: u64,
}

/// The end of a stream, kept to explain failures.
#[derive(Default)]
pub struct Tail(String);

impl Tail {
    pub fn push(&mut self, more: &str) {
        self.0.push_str(text::tail(more, TAIL_BYTES));
        if self.0.len() > 2 * TAIL_BYTES {
            self.0 = text::tail(&self.0, TAIL_BYTES).to_owned();
        }
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

/// What the masker of one stream holds back, and how much of that a reader has been shown.
#[derive(Default)]
struct Withheld {
    text: String,
    shown: String,
}

#[derive(Default)]
pub struct Output {
    head: Vec<Entry>,
    newest: VecDeque<Entry>,
    kept: usize,
    total: u64,
    dropped: u64,
    dropped_bytes: u64,
    /// Entries up to here have been read, and must not grow.
    sealed: u64,
    /// The transcript up to this byte has been in a report.
    reported: u64,
    withheld: HashMap<Category, Withheld>,
    /// Stdout has begun a line and not ended it.
    mid_line: bool,
    /// Logged lines that wait for that line's end.
    deferred: String,
    stderr: Tail,
}

/// The transcript since the last report. `since` fetches what was left out of its middle.
#[derive(Default)]
pub struct News {
    pub text: String,
    pub omitted: u64,
    pub since: u64,
}

impl Output {
    /// How many bytes have been written in all.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// How many entries, and how many bytes, are no longer kept.
    pub fn dropped(&self) -> (u64, u64) {
        (self.dropped, self.dropped_bytes)
    }

    pub fn last_stderr(&self) -> &str {
        self.stderr.text()
    }

    pub fn stream(&mut self, category: Category, cleaned: Cleaned) {
        let withheld = self.withheld.entry(category).or_default();
        let shown = std::mem::take(&mut withheld.shown);
        withheld.text = cleaned.withheld;
        if let Some(rest) = shown.strip_prefix(&cleaned.text) {
            rest.clone_into(&mut withheld.shown);
        } else {
            let new = &cleaned.text[shared_start(&shown, &cleaned.text)..];
            let line_end = new.find('\n').filter(|_| category == Category::Stdout).map(|at| at + 1);
            let (first, rest) = new.split_at(line_end.unwrap_or(0));
            if line_end.is_some() {
                self.append(category, first);
                self.release_logs();
            }
            self.append(category, rest);
        }
    }

    /// Adds a logpoint's line. It travels apart from stdout, so it may arrive in the middle of a line, which it must
    /// not split.
    pub fn log(&mut self, line: &str) {
        self.deferred.push_str(line);
        if !self.mid_line || self.deferred.len() > HEAD_BYTES {
            self.release_logs();
        }
    }

    fn release_logs(&mut self) {
        let lines = std::mem::take(&mut self.deferred);
        self.append(Category::Stdout, &lines);
    }

    /// Shows what the maskers hold back, so that a reader sees a last unfinished line. Should it turn out to have
    /// been the start of a secret, the rest is still masked.
    pub fn reveal(&mut self) {
        for category in [Category::Stdout, Category::Stderr] {
            let Some(withheld) = self.withheld.get_mut(&category).filter(|withheld| withheld.text != withheld.shown)
            else {
                continue;
            };
            let unseen = withheld.text[shared_start(&withheld.shown, &withheld.text)..].to_owned();
            withheld.shown = withheld.text.clone();
            self.append(category, &unseen);
        }
        self.release_logs();
    }

    pub fn append(&mut self, category: Category, mut more: &str) {
        if category == Category::Stderr {
            self.stderr.push(more);
        } else if !more.is_empty() {
            self.mid_line = !more.ends_with('\n');
        }
        while !more.is_empty() {
            let mut piece = text::head(more, ENTRY_BYTES);
            if let Some(end) = piece.rfind('\n').filter(|_| piece.len() < more.len()) {
                piece = &piece[..=end];
            }
            self.append_piece(category, piece);
            more = &more[piece.len()..];
        }
        while self.kept > MAX_BYTES {
            let Some(oldest) = self.newest.pop_front() else { break };
            self.kept -= oldest.output.len() + ENTRY_COST;
            self.dropped += 1;
            self.dropped_bytes += oldest.output.len() as u64;
        }
    }

    fn append_piece(&mut self, category: Category, piece: &str) {
        let start = self.total;
        self.total += piece.len() as u64;
        self.kept += piece.len();
        let last = self.newest.back_mut().or(self.head.last_mut());
        let seq = last.as_ref().map_or(0, |last| last.seq);
        if let Some(last) = last {
            if seq > self.sealed && last.category == category && last.output.len() + piece.len() <= ENTRY_BYTES {
                return last.output.push_str(piece);
            }
            last.output.shrink_to_fit();
        }
        let entry = Entry { seq: seq + 1, category, output: piece.to_owned(), timestamp: text::now_ms(), start };
        self.kept += ENTRY_COST;
        if start < HEAD_BYTES as u64 { self.head.push(entry) } else { self.newest.push_back(entry) }
    }

    fn from(&self, passed: impl Fn(&Entry) -> bool) -> impl DoubleEndedIterator<Item = &Entry> {
        let (head, newest) = (self.head.partition_point(&passed), self.newest.partition_point(&passed));
        self.head[head..].iter().chain(self.newest.range(newest..))
    }

    /// The entries after `since`, which will not grow from now on.
    pub fn after(&mut self, since: u64) -> impl Iterator<Item = &Entry> {
        self.sealed = self.newest.back().or(self.head.last()).map_or(0, |last| last.seq);
        self.from(move |entry| entry.seq <= since)
    }

    /// The transcript from byte `from`: whole if it fits in `bytes`, else its start and its end.
    pub fn excerpt(&self, from: u64, bytes: usize) -> News {
        let entries = || self.from(move |entry| entry.start + entry.output.len() as u64 <= from);
        let unseen = |entry: &Entry| {
            entry.output.get(from.saturating_sub(entry.start) as usize..).unwrap_or_default().to_owned()
        };
        let enough = |pieces: &mut dyn Iterator<Item = &Entry>| {
            let mut length = 0;
            pieces
                .map(unseen)
                .take_while(|piece| {
                    let wanted = length < bytes;
                    length += piece.len();
                    wanted
                })
                .collect::<Vec<_>>()
        };
        let (start, length) = (enough(&mut entries()).concat(), self.total - from);
        if length <= bytes as u64 {
            return News { text: start, ..News::default() };
        }
        let end: String = enough(&mut entries().rev()).into_iter().rev().collect();
        let (start, end) = (text::head(&start, bytes / 4), text::tail(&end, bytes - bytes / 4));
        let omitted = length - (start.len() + end.len()) as u64;
        let since = entries().next().map_or(0, |first| first.seq - 1);
        News { text: format!("{start}\n[… {omitted} bytes left out …]\n{end}"), omitted, since }
    }

    pub fn take_news(&mut self, bytes: usize) -> News {
        let from = std::mem::replace(&mut self.reported, self.total);
        self.excerpt(from, bytes)
    }
}

fn shared_start(one: &str, other: &str) -> usize {
    one.chars().zip(other.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logged_line_never_splits_a_printed_one() {
        let mut output = Output::default();
        let piece = |text: &str| Cleaned { text: text.into(), withheld: String::new() };
        output.stream(Category::Stdout, piece("total="));
        output.log("logged\n");
        output.stream(Category::Stdout, piece("7\nName: "));
        output.log("last\n");
        output.reveal();
        assert_eq!(output.take_news(100).text, "total=7\nlogged\nName: last\n");
    }
}
