//! Reads from the source files what the ranking needs besides the recording.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::names::last_word;
use super::survey::Failure;
use crate::dap::StackFrame;
use crate::languages;
use crate::ops::inspect::source::Source;
use crate::ops::paths;
use crate::session::observed::{Code, Place, PlaceSet};
use crate::text;

const MAX_LINE_BYTES: usize = 400;
const MAX_FUNCTION_LINES: usize = 300;
/// How much of a test's source counts, before the line that failed and after it.
const TEST_LINES: (i64, i64) = (20, 2);

pub struct Sources {
    /// By function: whether it may be a suspect.
    pub is_candidate: Vec<bool>,
    pub driver: Option<usize>,
    pub stack: Vec<(usize, i64)>,
    pub test_file: PathBuf,
    pub test_text: String,
    pub lines: BTreeMap<(usize, i64), String>,
}

impl Sources {
    pub fn read(code: &Code, failing: &PlaceSet, failure: &Failure, cwd: &Path) -> Self {
        let is_in_test = |frame: &&StackFrame| {
            let is_test = locate(code, frame).is_some_and(|function| code.functions()[function].is_test);
            is_test || frame.path().is_some_and(|path| languages::is_test_file(&paths::real(path), cwd))
        };
        let test = failure.frames.iter().rev().find(is_in_test);
        let mut ran = failing.iter().map(|place| code.places()[place].function);
        let main = ran.find(|function| last_word(&code.functions()[*function].name) == "main");
        Self {
            is_candidate: candidates(code, failing, failure, cwd),
            driver: main.filter(|_| failure.test.is_none()),
            stack: failure.frames.iter().filter_map(|frame| Some((locate(code, frame)?, frame.line))).collect(),
            test_file: test.and_then(StackFrame::path).unwrap_or_default().into(),
            test_text: test.and_then(|frame| text_before(code, frame)).unwrap_or_default(),
            lines: lines(code, failing),
        }
    }
}

/// The functions outside test files. If the failing test ran none, the code under test is beside the tests.
fn candidates(code: &Code, failing: &PlaceSet, failure: &Failure, cwd: &Path) -> Vec<bool> {
    let functions = code.functions().iter();
    let outside: Vec<_> = functions.clone().map(|it| !it.is_test && !languages::is_test_file(&it.file, cwd)).collect();
    if failing.iter().any(|place| outside[code.places()[place].function]) {
        return outside;
    }
    let is_the_test = |name: &str| failure.test.as_ref().is_some_and(|test| last_word(test) == last_word(name));
    functions.map(|function| !function.is_test && !is_the_test(&function.name)).collect()
}

/// The header of a function that failed before its body could record anything, as in unpacking a JavaScript parameter.
pub fn unrecorded_header(code: &Code, failing: &PlaceSet, failure: &Failure) -> Option<Place> {
    let frame = failure.frames.first().filter(|_| failure.exception.is_some())?;
    let file = paths::real(frame.path()?);
    let above = code.functions().iter().enumerate().filter(|(_, it)| it.file == file && it.line <= frame.line);
    let (function, nearest) = above.max_by_key(|(_, it)| it.line)?;
    let is_its = |place: &usize| code.places()[*place].function == function;
    let start = (0..code.places().len()).filter(is_its).min_by_key(|place| code.places()[*place].line)?;
    let is_in_header = frame.line <= code.places()[start].line && frame.name.contains(last_word(&nearest.name));
    (is_in_header && !failing.iter().any(|place| is_its(&place))).then_some(Place {
        function,
        line: frame.line,
        key: 0,
    })
}

/// The function that has the frame's line, else the one of its name that has a place nearest above that line.
fn locate(code: &Code, frame: &StackFrame) -> Option<usize> {
    let file = paths::real(frame.path()?);
    let is_in_file: Vec<_> = code.functions().iter().map(|function| function.file == file).collect();
    let above = code.places().iter().filter(|place| is_in_file[place.function] && place.line <= frame.line);
    let is_named = |function: usize| frame.name.contains(last_word(&code.functions()[function].name));
    let places = above.filter(|place| is_named(place.function) || place.line == frame.line);
    Some(places.max_by_key(|place| (place.line, is_named(place.function)))?.function)
}

fn text_before(code: &Code, frame: &StackFrame) -> Option<String> {
    let start = locate(code, frame).map_or(0, |function| code.functions()[function].line);
    let wanted = start.max(frame.line - TEST_LINES.0)..=frame.line + TEST_LINES.1;
    let source = Source::of_frame(frame)?;
    let lines = source.lines().filter(|(number, _)| wanted.contains(number));
    Some(lines.map(|(_, line)| text::head(line, MAX_LINE_BYTES)).collect::<Vec<_>>().join("\n"))
}

fn lines(code: &Code, failing: &PlaceSet) -> BTreeMap<(usize, i64), String> {
    let mut by_file: HashMap<&Path, Vec<(usize, i64)>> = HashMap::new();
    for place in failing.iter().map(|number| code.places()[number]) {
        let function = &code.functions()[place.function];
        let numbers = (place.line..=function.last_line.unwrap_or(0).max(place.line)).take(MAX_FUNCTION_LINES);
        by_file.entry(&function.file).or_default().extend(numbers.map(|line| (place.function, line)));
    }
    let mut lines = BTreeMap::new();
    for (file, places) in by_file {
        let Ok(source) = Source::read(file) else { continue };
        let texts: HashMap<i64, &str> = source.lines().collect();
        let text_of = |place: (usize, i64)| Some((place, text::head(texts.get(&place.1)?, MAX_LINE_BYTES).to_owned()));
        lines.extend(places.into_iter().filter_map(text_of));
    }
    lines
}
