//! The only sender of breakpoints: it makes each target's set match the wanted one, in that target's dialect.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::de::IgnoredAny;

use super::wire::Purpose;
use super::{Breakpoints, Stage, State, Target, TargetId};
use crate::dap::extension::Fact;
use crate::dap::requests::{SetBreakpoints, SetFunctionBreakpoints};
use crate::dap::{Capability, Request, Source, WantedBreakpoint};
use crate::session::{AdapterLink, Breakpoint, Pending, Place};

/// What one request replaces: all the function breakpoints, or those of one file.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Slot {
    Functions,
    File(PathBuf),
}

/// The breakpoints of one request.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Batch {
    entries: Vec<WantedBreakpoint>,
    /// The keys behind each entry.
    keys: Vec<Vec<u64>>,
}

/// How one wanted breakpoint stands on one target.
#[derive(Debug, Clone)]
pub struct Binding {
    pub judge: Judge,
    /// The adapter's ids for it.
    pub ids: Vec<i64>,
}

/// Who applies a breakpoint's conditions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judge {
    Adapter,
    Core,
}

pub fn no_function_breakpoints(adapter: &str) -> String {
    format!("{adapter} has no function breakpoints. Set the breakpoint by `file` and `line` or `statement`.")
}

impl State {
    /// Sends what has changed to every target that takes breakpoints, or only to one. Gives the answers to wait for.
    pub fn reconcile(&mut self, only: Option<TargetId>) -> Vec<(TargetId, Pending<IgnoredAny>)> {
        let mut pendings = vec![];
        for target in self.targets.values_mut() {
            if !target.has_reached(Stage::Configurable) || only.is_some_and(|only| only != target.id) {
                continue;
            }
            for (slot, batch) in changed_batches(target, &self.breakpoints) {
                batch.keys.iter().flatten().for_each(|key| self.breakpoints.mark_sent(*key));
                if slot != Slot::Functions || target.supports(Capability::FunctionBreakpoints) {
                    pendings.push((target.id, send(target, slot, batch)));
                    continue;
                }
                let refusal = no_function_breakpoints(target.name());
                for key in batch.keys.into_iter().flatten() {
                    if self.breakpoints.refuse(key, &refusal) {
                        self.transcript.warn(refusal.clone());
                    }
                }
            }
        }
        pendings
    }

    /// Whether any breakpoint may halt the target only to be dismissed by the core.
    pub fn core_judges_any(&self, target: TargetId) -> bool {
        self.target(target).is_some_and(|target| target.bindings.values().any(|binding| binding.judge == Judge::Core))
    }
}

/// Also brings the target's bindings up to date.
fn changed_batches(target: &mut Target, breakpoints: &Breakpoints) -> BTreeMap<Slot, Batch> {
    let (mut batches, judges) = wanted_batches(breakpoints, &target.link);
    target.bindings.retain(|key, _| judges.contains_key(key));
    for (key, judge) in judges {
        target.bindings.entry(key).or_insert(Binding { judge, ids: vec![] }).judge = judge;
    }
    for emptied in target.sent_breakpoints.keys() {
        batches.entry(emptied.clone()).or_default();
    }
    batches.retain(|slot, batch| target.sent_breakpoints.get(slot) != Some(batch));
    batches
}

fn send(target: &mut Target, slot: Slot, batch: Batch) -> Pending<IgnoredAny> {
    let breakpoints = batch.entries.clone();
    let request = match &slot {
        Slot::Functions => SetFunctionBreakpoints { breakpoints }.to_raw(),
        Slot::File(path) => {
            SetBreakpoints { source: Source::at(target.link.path_map.to_other(path)), breakpoints }.to_raw()
        }
    };
    let purpose = Purpose::Bind(batch.keys.clone());
    target.sent_breakpoints.insert(slot, batch);
    target.send_for(purpose, request).typed()
}

fn wanted_batches(breakpoints: &Breakpoints, link: &AdapterLink) -> (BTreeMap<Slot, Batch>, HashMap<u64, Judge>) {
    let mut places: BTreeMap<_, Vec<&Breakpoint>> = BTreeMap::new();
    for breakpoint in breakpoints.all() {
        let place = match &breakpoint.place {
            Place::Line(line) if !link.seat.takes(&line.real) => continue,
            Place::Line(line) => (Slot::File(line.real.clone()), Some(line.number), None),
            Place::Function(name) => (Slot::Functions, None, Some(name.as_str())),
        };
        places.entry(place).or_default().push(breakpoint);
    }
    let (mut batches, mut judges) = (BTreeMap::<Slot, Batch>::new(), HashMap::new());
    for ((slot, line, name), sharers) in places {
        let bare = WantedBreakpoint { line, name: name.map(str::to_owned), ..WantedBreakpoint::default() };
        let mut add = |entry, keys: Vec<u64>, judge| {
            judges.extend(keys.iter().map(|key| (*key, judge)));
            let batch = batches.entry(slot.clone()).or_default();
            batch.entries.push(entry);
            batch.keys.push(keys);
        };
        let mut left_to_core = vec![];
        for breakpoint in sharers {
            match link.dialect.apply_rule(&breakpoint.rule()) {
                None if can_fire_again(breakpoints, breakpoint) => left_to_core.push(breakpoint),
                None => {}
                rule => add(WantedBreakpoint { rule, ..bare.clone() }, vec![breakpoint.key], Judge::Adapter),
            }
        }
        // Plain adapters keep one breakpoint for each place, so those that share one are sent as one.
        if !left_to_core.is_empty() {
            let condition = condition_to_hand_over(breakpoints, &left_to_core);
            let keys = left_to_core.iter().map(|breakpoint| breakpoint.key).collect();
            add(WantedBreakpoint { condition, ..bare }, keys, Judge::Core);
        }
    }
    (batches, judges)
}

/// Plain adapters disagree on what a hit count means, so the core does their counting.
fn can_fire_again(breakpoints: &Breakpoints, breakpoint: &Breakpoint) -> bool {
    let passes = breakpoints.tally(breakpoint.key).passes;
    breakpoint.hit_condition.as_ref().is_none_or(|(_, wanted)| wanted.next_after(passes).is_some())
}

/// The first pass always comes to the core, which tells a dead branch from a false or misspelt condition.
fn condition_to_hand_over(breakpoints: &Breakpoints, sharers: &[&Breakpoint]) -> Option<String> {
    match sharers {
        [only] if breakpoints.tally(only.key).fact == Some(Fact::Reached) => only.condition.clone(),
        _ => None,
    }
}
