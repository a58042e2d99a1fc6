//! Finds the call at which two runs first part. It is pure.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use crate::dap::preview;
use crate::session::observed::{Call, Code};

/// One run's calls, and the folder that it ran in.
pub struct Side<'a> {
    pub code: &'a Code,
    pub calls: &'a [Call],
    pub root: &'a Path,
}

pub enum Parting {
    /// These calls got the same arguments and gave different results.
    Result([usize; 2]),
    /// No such pair exists, and the calls at this index are of other functions or have other arguments.
    Path(usize),
}

impl Side<'_> {
    /// Two checkouts differ in their folders, which is no difference between the runs.
    fn without_root(&self, text: &str) -> String {
        text.replace(&*self.root.to_string_lossy(), "")
    }

    fn question(&self, call: &Call) -> Vec<String> {
        let function = &self.code.functions()[call.function];
        let args = call.args.iter().map(|(_, value)| self.without_root(value));
        [self.without_root(&function.file.to_string_lossy()), function.name.clone()].into_iter().chain(args).collect()
    }

    fn answer(&self, call: &Call) -> Vec<String> {
        let raised = call.raised.iter().flat_map(|raised| [raised.type_name.as_str(), &raised.message]);
        call.results().chain(raised).map(|text| self.without_root(text)).collect()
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

/// The Nth call of a function with some arguments is paired with the other run's Nth. Arguments whose previews are cut
/// may differ unseen, so such a pair counts only if there is no other.
pub fn first_parting([a, b]: [&Side<'_>; 2]) -> Option<Parting> {
    let mut unpaired: HashMap<Vec<String>, VecDeque<usize>> = HashMap::new();
    for (index, call) in b.calls.iter().enumerate() {
        unpaired.entry(b.question(call)).or_default().push_back(index);
    }
    let pairs: Vec<_> = a.calls.iter().map(|call| unpaired.get_mut(&a.question(call))?.pop_front()).collect();
    let differs = |[one, other]: &[usize; 2]| {
        let (one, other) = (&a.calls[*one], &b.calls[*other]);
        one.has_ended() && other.has_ended() && a.answer(one) != b.answer(other)
    };
    let differing = a.innermost_first().into_iter().filter_map(|one| Some([one, pairs[one]?])).filter(differs);
    let has_cut_arguments = |[one, _]: &[usize; 2]| a.calls[*one].args.iter().any(|(_, it)| preview::leaves_out(it));
    if let Some(pair) = differing.min_by_key(has_cut_arguments) {
        return Some(Parting::Result(pair));
    }
    let is_paired = |index: &usize| pairs.get(*index) == Some(&Some(*index));
    (0..a.calls.len().max(b.calls.len())).find(|index| !is_paired(index)).map(Parting::Path)
}
