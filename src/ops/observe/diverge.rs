//! Finds the calls at which two runs part.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;

use super::survey::Survey;
use crate::adapters::syntax::without_addresses;
use crate::ops::paths;
use crate::session::observed::{Call, Code};

/// One run's calls.
pub struct Side<'a> {
    pub code: &'a Code,
    pub calls: &'a [Call],
    /// Ours for the run, and the one that it ran in.
    folders: [PathBuf; 2],
}

impl<'a> Side<'a> {
    pub fn of(Survey { one_shot, observed, .. }: &'a Survey) -> Self {
        let folders = [one_shot.run.scratch.clone(), paths::real(&one_shot.run.recipe.cwd)];
        Self { code: observed.code(), calls: observed.calls().calls(), folders }
    }

    /// Two checkouts differ in their folders, and any two runs in their addresses.
    fn plain(&self, text: &str) -> String {
        self.folders.iter().fold(without_addresses(text), |text, it| text.replace(&*it.to_string_lossy(), ""))
    }

    fn question(&self, call: &Call) -> Vec<String> {
        let function = &self.code.functions()[call.function];
        let args = call.args.iter().map(|(_, value)| self.plain(value));
        [self.plain(&function.file.to_string_lossy()), function.name.clone()].into_iter().chain(args).collect()
    }

    fn answer(&self, call: &Call) -> Vec<String> {
        let raised = call.raised.iter().flat_map(|raised| [raised.type_name.as_str(), &raised.message]);
        call.results().chain(raised).map(|text| self.plain(text)).collect()
    }

    /// Callees come before their callers, as they end.
    fn innermost_first(&self) -> Vec<usize> {
        let (mut order, mut open): (Vec<usize>, Vec<usize>) = (vec![], vec![]);
        for (index, call) in self.calls.iter().enumerate() {
            let kept = open.iter().rposition(|caller| Some(*caller) == call.parent).map_or(0, |at| at + 1);
            order.extend(open.drain(kept..).rev());
            open.push(index);
        }
        order.extend(open.into_iter().rev());
        order
    }
}

/// For each call of `a`, that of `b`: the Nth call of a function with some arguments goes with the Nth.
fn pairs([a, b]: [&Side<'_>; 2]) -> Vec<Option<usize>> {
    let mut unpaired: HashMap<Vec<String>, VecDeque<usize>> = HashMap::new();
    for (index, call) in b.calls.iter().enumerate() {
        unpaired.entry(b.question(call)).or_default().push_back(index);
    }
    a.calls.iter().map(|call| unpaired.get_mut(&a.question(call))?.pop_front()).collect()
}

/// The calls that got the same arguments and gave different results, in the order of their ends in `a`.
pub fn other_results(sides @ [a, b]: [&Side<'_>; 2]) -> Vec<[usize; 2]> {
    let pairs = pairs(sides);
    let differs = |[one, other]: &[usize; 2]| {
        let (one, other) = (&a.calls[*one], &b.calls[*other]);
        one.has_ended() && other.has_ended() && a.answer(one) != b.answer(other)
    };
    a.innermost_first().into_iter().filter_map(|one| Some([one, pairs[one]?])).filter(differs).collect()
}

/// The first index at which the calls are of other functions or have other arguments.
pub fn other_call(sides @ [a, b]: [&Side<'_>; 2]) -> Option<usize> {
    let pairs = pairs(sides);
    (0..a.calls.len().max(b.calls.len())).find(|index| pairs.get(*index) != Some(&Some(*index)))
}
