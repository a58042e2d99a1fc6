//! The words of names and of code, for finding those that a test is about.

use std::collections::{BTreeMap, HashMap};

/// Words that begin with the same five letters count as one: `escape` and `escaping`.
const STEM: usize = 5;

/// These tell a reader nothing.
const KEYWORDS: &str = "and async await break case catch class const continue def elif else end except false finally \
    for from func function has let nil none not null raise return self the this throw true try undefined var while \
    with yield";

pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

/// Each stem, with the first word that had it.
#[derive(Debug, Default)]
pub struct Words(BTreeMap<String, String>);

impl Words {
    /// `parseHTTPDate` and `parse_http_date` have the same words.
    pub fn of(text: &str) -> Self {
        let mut words = Self::default();
        for run in text.split(|letter: char| !letter.is_ascii_alphabetic()) {
            let letters = run.as_bytes();
            let is_lower = |at: usize| letters.get(at).is_some_and(u8::is_ascii_lowercase);
            let mut start = 0;
            for end in 1..=run.len() {
                if end == run.len() || (!is_lower(end) && (is_lower(end - 1) || is_lower(end + 1))) {
                    words.add(run[start..end].to_ascii_lowercase());
                    start = end;
                }
            }
        }
        words
    }

    fn add(&mut self, word: String) {
        let stem = if word.len() > STEM { &word[..STEM] } else { word.trim_end_matches('s') };
        if word.len() > 2 && stem != "test" {
            self.0.entry(stem.to_owned()).or_insert(word);
        }
    }

    pub fn shares_any(&self, other: &Self) -> bool {
        self.0.keys().any(|stem| other.0.contains_key(stem))
    }
}

/// How many of some functions have each word. One that few have says more.
pub struct Rarity(HashMap<String, usize>);

impl Rarity {
    pub fn among<'a>(all: impl Iterator<Item = &'a Words>) -> Self {
        let mut counts: HashMap<String, usize> = HashMap::new();
        for stem in all.flat_map(|words| words.0.keys()) {
            *counts.entry(stem.clone()).or_default() += 1;
        }
        Self(counts)
    }

    /// The words of `own` that `other` has too, rarest first, each with 1 over the number of functions that have it.
    pub fn shared<'a>(&self, own: &'a Words, other: &Words) -> Vec<(&'a str, f64)> {
        let shared = own.0.iter().filter(|(stem, _)| other.0.contains_key(*stem));
        let weigh = |stem| 1.0 / self.0.get(stem).copied().unwrap_or(1) as f64;
        let mut weighed: Vec<_> = shared.map(|(stem, word)| (word.as_str(), weigh(stem))).collect();
        weighed.sort_by(|one, other| other.1.total_cmp(&one.1));
        weighed
    }
}
