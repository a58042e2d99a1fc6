//! Ranks the functions that a failing test ran. It is pure, and the same for every language. docs/accuracy.md gives the
//! signals, and how their weights were found.

mod spectrum;
mod words;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use self::spectrum::Spectrum;
pub use self::spectrum::Tally;
use self::words::{Rarity, Words};
use crate::dap::extension::Exception;
use crate::session::observed::{Call, Code, PlaceSet};
use crate::text;

// A function's score is the sum of these times its signals, and is the logarithm of its odds.
const BEST_PLACE: f64 = 1.5;
const ALL_PLACES: f64 = 0.4;
const APART_FROM_NEAREST: f64 = 2.0;
const ON_EXCEPTIONS_WAY: f64 = 2.2;
const INNERMOST: f64 = 0.65;
const LATE: f64 = 2.1;
const WORDS_OF_NAME: f64 = 2.4;
const WORDS_OF_LINES: f64 = 1.6;
const WORDS_OF_FILE: f64 = 1.4;
/// This one was not fitted. It puts a program's `main` behind the functions whose results it checks.
const DRIVER: f64 = -6.0;

/// Among fewer functions than this, some are bound to be late or to share a word with the test, so that counts for less.
const CROWD: f64 = 50.0;
const MESSAGE_BYTES: usize = 300;
/// A function whose last call comes after this part of all the calls is said to be late.
const LATE_PART: f64 = 0.9;
/// The weight of a word that two functions have. A commoner one is not worth naming.
const TELLING_WORD: f64 = 0.5;

pub struct Evidence<'a> {
    pub code: &'a Code,
    /// By function: whether it may be a suspect.
    pub is_candidate: &'a [bool],
    /// The function that stands in for the test in a program without tests.
    pub driver: Option<usize>,
    pub failing: &'a PlaceSet,
    pub other_failing: &'a [PlaceSet],
    pub passing: &'a [PlaceSet],
    /// Those of the failing test, if they have been recorded.
    pub calls: &'a [Call],
    pub exception: Option<&'a Exception>,
    /// The failure's frames as functions with their lines, innermost first.
    pub stack: &'a [(usize, i64)],
    pub test_name: &'a str,
    pub test_file: &'a Path,
    /// The test's source, up to the failure.
    pub test_text: &'a str,
    /// The source of each line that the test ran or may have run, by function and line.
    pub lines: &'a BTreeMap<(usize, i64), String>,
}

impl Evidence<'_> {
    fn lines_of(&self, function: usize) -> impl Iterator<Item = &String> {
        self.lines.range((function, i64::MIN)..=(function, i64::MAX)).map(|(_, line)| line)
    }
}

#[derive(Debug, Clone)]
pub struct Suspect {
    pub function: usize,
    pub line: i64,
    /// Its share of all the suspects' odds.
    pub likelihood: f64,
    pub reasons: Vec<Reason>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    /// Only that the function ran is known.
    Function,
    Line,
    Branch,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Reason {
    Ran(Extent, Tally),
    /// The passing tests that are most like the failing one all left some of it out.
    ApartFromNearest,
    /// The failure's innermost frame is here.
    Innermost,
    OnExceptionsWay,
    Late,
    /// These words of its name are in the test's name.
    Name(Vec<String>),
    /// These words of its lines are in the test or the message.
    Lines(Vec<String>),
    File,
}

/// What all the functions are measured against.
struct Ranker<'a> {
    evidence: &'a Evidence<'a>,
    test_name: Words,
    /// With its source and the failure's message.
    test: Words,
    /// The name of its file, and its own name without that of its folder.
    test_file: Words,
    names: Rarity,
    lines: Rarity,
    /// From 0 for one function, to 1 for a crowd.
    crowding: f64,
    /// By function: where its last call stands among all, from 0 to 1, and whether a call raised the failure's exception.
    calls: HashMap<usize, (f64, bool)>,
}

/// The likeliest comes first.
pub fn rank(evidence: &Evidence<'_>) -> Vec<Suspect> {
    let spectra = spectrum::spectra(evidence);
    let words_of = |function: &usize| {
        let text = evidence.lines_of(*function).fold(String::new(), |text, line| text + " " + line);
        [Words::of(&evidence.code.functions()[*function].name), Words::of(&text)]
    };
    let words: Vec<_> = spectra.keys().map(words_of).collect();
    let message = evidence.exception.map_or("", |exception| text::head(&exception.message, MESSAGE_BYTES));
    let own_name = evidence.test_name.rsplit("::").next().unwrap_or_default();
    let ranker = Ranker {
        evidence,
        test_name: Words::of(evidence.test_name),
        test: Words::of(&format!("{own_name} {} {message}", evidence.test_text)),
        test_file: Words::of(&format!("{} {own_name}", stem(evidence.test_file))),
        names: Rarity::among(words.iter().map(|[name, _]| name)),
        lines: Rarity::among(words.iter().map(|[_, lines]| lines)),
        crowding: (spectra.len() as f64).log(CROWD).min(1.0),
        calls: summarize_calls(evidence),
    };
    let judge = |((function, spectrum), words)| ranker.judge(function, &spectrum, words);
    let mut scored: Vec<(f64, Suspect)> = spectra.into_iter().zip(&words).map(judge).collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    let best = scored.first().map_or(0.0, |(score, _)| *score);
    let total: f64 = scored.iter().map(|(score, _)| (score - best).exp()).sum();
    scored.into_iter().map(|(score, suspect)| Suspect { likelihood: (score - best).exp() / total, ..suspect }).collect()
}

impl Ranker<'_> {
    fn judge(&self, function: usize, spectrum: &Spectrum, [name, lines]: &[Words; 2]) -> (f64, Suspect) {
        let evidence = self.evidence;
        let depth = evidence.stack.iter().position(|(on_stack, _)| *on_stack == function);
        let (extent, tally) = self.choose_line(function, spectrum, depth.map(|depth| evidence.stack[depth].1));
        let mut reasons = vec![Reason::Ran(extent, tally)];

        let scores = spectrum.places.iter().map(|place| place.score);
        let mut score = BEST_PLACE * scores.clone().fold(0.0, f64::max).ln();
        // A place counts for as many lines as it stands for.
        let breadth = (evidence.lines_of(function).count() as f64 / spectrum.lines.len() as f64).max(1.0);
        score += ALL_PLACES * (breadth * scores.map(|score| score * score).sum::<f64>()).ln();
        score += APART_FROM_NEAREST * spectrum.apart_from_nearest;
        if spectrum.apart_from_nearest == 1.0 && tally.passing > 0 {
            reasons.push(Reason::ApartFromNearest);
        }

        let (lateness, has_raised) = self.calls.get(&function).copied().unwrap_or_default();
        if has_raised || depth.is_some() {
            score += ON_EXCEPTIONS_WAY + if depth == Some(0) { INNERMOST } else { 0.0 };
            reasons.push(if depth == Some(0) { Reason::Innermost } else { Reason::OnExceptionsWay });
        } else if lateness > LATE_PART {
            reasons.push(Reason::Late);
        }
        score += self.crowding * LATE * lateness;

        let in_name = self.names.shared(name, &self.test_name);
        score += self.crowding * WORDS_OF_NAME * in_name.iter().map(|(_, weight)| weight.sqrt()).sum::<f64>();
        let in_lines = self.lines.shared(lines, &self.test);
        score += self.crowding * WORDS_OF_LINES * in_lines.iter().map(|(_, weight)| weight).sum::<f64>().ln_1p();
        let is_file_named = Words::of(&stem(&evidence.code.functions()[function].file)).shares_any(&self.test_file);
        score += if is_file_named { WORDS_OF_FILE } else { 0.0 };
        score += if evidence.driver == Some(function) { DRIVER } else { 0.0 };
        let first = |words: Vec<(&str, f64)>, least: f64| {
            let telling =
                words.into_iter().filter(|(word, weight)| *weight >= least && !words::is_keyword(word)).take(3);
            Some(telling.map(|(word, _)| word.to_owned()).collect::<Vec<_>>()).filter(|words| !words.is_empty())
        };
        let by_words = first(in_name, 0.0).map(Reason::Name).or(first(in_lines, TELLING_WORD).map(Reason::Lines));
        reasons.extend(by_words.or(is_file_named.then_some(Reason::File)));
        (score, Suspect { function, line: tally.line, likelihood: 0.0, reasons })
    }

    /// The line with the best score, unless a branch has a better one. Among equals it is the line that the failure's
    /// frame is on, else the one with the most of the test's words, else the first.
    fn choose_line(&self, function: usize, spectrum: &Spectrum, on_stack: Option<i64>) -> (Extent, Tally) {
        let merit = |tally: &Tally| {
            let words = Words::of(self.evidence.lines.get(&(function, tally.line)).map_or("", String::as_str));
            let shared: f64 = self.lines.shared(&words, &self.test).iter().map(|(_, weight)| weight).sum();
            let is_in_body = tally.line != self.evidence.code.functions()[function].line;
            (tally.score, Some(tally.line) == on_stack, is_in_body, shared, -tally.line)
        };
        let best = |tallies: &[Tally]| {
            let merits = tallies.iter().map(|tally| (merit(tally), *tally));
            merits.reduce(|best, next| if next.0 > best.0 { next } else { best }).unwrap_or_default().1
        };
        let (line, place) = (best(&spectrum.lines), best(&spectrum.places));
        match spectrum.lines[..] {
            _ if place.score > line.score => (Extent::Branch, place),
            [only] if only.line == self.evidence.code.functions()[function].line => (Extent::Function, line),
            _ => (Extent::Line, line),
        }
    }
}

fn summarize_calls(Evidence { calls, exception, .. }: &Evidence<'_>) -> HashMap<usize, (f64, bool)> {
    // A runner may add to the message.
    let is_failure = |raised: &Exception| {
        exception.is_some_and(|it| {
            it.type_name == raised.type_name && it.message.starts_with(text::head(&raised.message, 40))
        })
    };
    let mut summaries: HashMap<usize, (f64, bool)> = HashMap::new();
    let calls: Vec<&Call> = calls.iter().filter(|call| !call.is_aside).collect();
    for (index, call) in calls.iter().enumerate() {
        let (lateness, has_raised) = summaries.entry(call.function).or_default();
        *lateness = index as f64 / calls.len() as f64;
        *has_raised |= call.raised.as_deref().is_some_and(is_failure);
    }
    summaries
}

fn stem(file: &Path) -> String {
    file.file_prefix().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests;
