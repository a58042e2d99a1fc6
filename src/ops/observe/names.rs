//! The name and number by which `trace_function` selects a recorded call.

use std::collections::HashMap;
use std::path::Path;

use crate::dap::observing::Function;
use crate::session::observed::{Call, Code};

const SEPARATORS: [char; 3] = ['.', ':', '#'];

/// For the functions that ran in one test, or one run.
pub struct Names<'a> {
    by_last_word: HashMap<&'a str, Vec<&'a Function>>,
}

impl<'a> Names<'a> {
    pub fn among(functions: impl IntoIterator<Item = &'a Function>) -> Self {
        let mut by_last_word: HashMap<_, Vec<_>> = HashMap::new();
        for function in functions {
            by_last_word.entry(last_word(&function.name)).or_default().push(function);
        }
        Self { by_last_word }
    }

    /// Its plain name, unless a breakpoint on that would also stop in another function.
    pub fn of<'f>(&self, function: &'f Function) -> &'f str {
        let is_namesake = |other: &&Function| {
            (&other.file, &other.name) != (&function.file, &function.name) && Self::selects(&function.name, other)
        };
        let has_namesake =
            self.by_last_word.get(last_word(&function.name)).is_some_and(|all| all.iter().any(is_namesake));
        function.qualified.as_deref().filter(|_| has_namesake).unwrap_or(&function.name)
    }

    pub fn selects(name: &str, function: &Function) -> bool {
        let mut owners =
            std::iter::once(&function.name).chain(&function.qualified).filter_map(|own| own.strip_suffix(name));
        owners.any(|owner| owner.is_empty() || owner.ends_with(SEPARATORS))
    }

    /// Each call's number among those of its name in its file, from 1.
    pub fn numbers(code: &Code, calls: &[Call]) -> Vec<u64> {
        let mut firsts: HashMap<(&Path, &str), usize> = HashMap::new();
        let functions = code.functions().iter().enumerate();
        let namesakes: Vec<usize> =
            functions.map(|(index, it)| *firsts.entry((&it.file, &it.name)).or_insert(index)).collect();
        let mut counts = vec![0; namesakes.len()];
        let mut number = |call: &Call| {
            let count = &mut counts[namesakes[call.function]];
            *count += 1;
            *count
        };
        calls.iter().map(&mut number).collect()
    }
}

pub fn last_word(name: &str) -> &str {
    name.rsplit(SEPARATORS).next().unwrap_or(name)
}
