//! The only sender of breakpoints: it makes each target's set match the wanted one.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::adapters::Dialect;
use crate::dap::RawRequest;
use crate::dap::extension::{Fact, Rule};
use crate::error::Result;
use crate::session::{Binding, Breakpoint, Context, Judge, Pending, Place, Purpose, Run, State, Tally, TargetId};

/// The name under which function breakpoints are filed among the sources.
const FUNCTIONS: &str = "";

/// The breakpoints of one request.
#[derive(Default)]
struct Batch {
    wire: Vec<Value>,
    /// The keys behind each entry of `wire`.
    keys: Vec<Vec<u64>>,
}

pub fn apply(run: &Run, context: &Context) -> Result<()> {
    apply_to(run, context, None)
}

/// A refusal or a silence is not an error here: it leaves the breakpoints unverified, with the adapter's message.
pub fn apply_to(run: &Run, context: &Context, only: Option<TargetId>) -> Result<()> {
    let deadline = Run::usual_deadline();
    for pending in run.update(|state| send_changes(run, state, only)) {
        if let Err(cause) = run.answer::<Value>(context, pending, deadline) {
            log::debug!("breakpoints were not set: {cause}");
        }
    }
    context.check()
}

/// Whether any breakpoint may halt a target only to be dismissed by the core.
pub fn core_judges_any(state: &State) -> bool {
    state.targets.values().flat_map(|target| target.bindings.values()).any(|binding| binding.judge != Judge::Adapter)
}

fn send_changes(run: &Run, state: &mut State, only: Option<TargetId>) -> Vec<Pending> {
    let Some(planned) = run.planned.get().filter(|_| !run.recipe.no_debug) else { return vec![] };
    let (mut batches, judges) = wanted_batches(state, &*planned.dialect);
    let mut pendings = vec![];
    let mut refused = vec![];
    let targets =
        state.targets.values_mut().filter(|target| target.configurable && only.is_none_or(|id| id == target.id));
    for target in targets {
        target.bindings.retain(|key, _| judges.contains_key(key));
        for (key, judge) in &judges {
            target.bindings.entry(*key).or_insert(Binding { judge: *judge, ids: vec![] }).judge = *judge;
        }
        target.sent.keys().for_each(|source| _ = batches.entry(source.clone()).or_default());
        for (source, batch) in &batches {
            let content = (batch.wire.clone(), batch.keys.clone());
            if target.sent.get(source).map_or(batch.wire.is_empty(), |sent| *sent == content) {
                continue;
            }
            let request = if source != FUNCTIONS {
                let path = planned.path_map.to_other(source.as_ref());
                let name = path.rsplit('/').next();
                RawRequest::new(
                    "setBreakpoints",
                    json!({"source": {"path": path, "name": name}, "breakpoints": batch.wire}),
                )
            } else if target.supports("supportsFunctionBreakpoints") {
                RawRequest::new("setFunctionBreakpoints", json!({"breakpoints": batch.wire}))
            } else {
                refused.extend(batch.keys.iter().flatten().copied());
                continue;
            };
            target.sent.insert(source.clone(), content);
            pendings.push(target.send(request, Purpose::Bind(batch.keys.clone())));
        }
    }
    for key in refused {
        let refusal = no_function_breakpoints(&planned.dialect.profile().name);
        if state.tally(key).message.replace(refusal.clone()).is_none() {
            state.warn(refusal);
        }
    }
    pendings
}

pub fn no_function_breakpoints(adapter: &str) -> String {
    format!("{adapter} has no function breakpoints. Set the breakpoint by `file` and `line` or `statement`.")
}

fn wanted_batches(state: &State, dialect: &dyn Dialect) -> (BTreeMap<String, Batch>, HashMap<u64, Judge>) {
    // Adapters keep one breakpoint for each place, so those that share one are sent as one.
    let mut places: BTreeMap<(String, i64, String), Vec<&Arc<Breakpoint>>> = BTreeMap::new();
    for breakpoint in state.breakpoints() {
        let place = match &breakpoint.place {
            Place::Line(line) => (line.real.to_string_lossy().into_owned(), line.number, String::new()),
            Place::Function(name) => (FUNCTIONS.into(), 0, name.clone()),
        };
        places.entry(place).or_default().push(breakpoint);
    }
    let (mut batches, mut judges) = (BTreeMap::<String, Batch>::new(), HashMap::new());
    let apart = dialect.apply_rule(&Rule::default()).is_some();
    let places = places.into_iter().flat_map(|(place, sharers)| {
        sharers
            .chunks(if apart { 1 } else { sharers.len() })
            .map(|some| (place.clone(), some.to_vec()))
            .collect::<Vec<_>>()
    });
    for ((source, line, name), sharers) in places {
        let Some((judge, mut wire)) = delegate(dialect, &sharers, state.tallies.get(&sharers[0].key)) else { continue };
        if source == FUNCTIONS {
            wire["name"] = name.into()
        } else {
            wire["line"] = line.into()
        }
        judges.extend(sharers.iter().map(|breakpoint| (breakpoint.key, judge)));
        let batch = batches.entry(source).or_default();
        batch.wire.push(wire);
        batch.keys.push(sharers.iter().map(|breakpoint| breakpoint.key).collect());
    }
    (batches, judges)
}

/// Leaves to the adapter as much as it does exactly. `None` means that the breakpoint can never fire again.
fn delegate(dialect: &dyn Dialect, sharers: &[&Arc<Breakpoint>], tally: Option<&Tally>) -> Option<(Judge, Value)> {
    let [breakpoint] = sharers else {
        let plain = Rule { key: sharers[0].key, ..Rule::default() };
        return Some((Judge::Core, dialect.apply_rule(&plain).unwrap_or_else(|| json!({}))));
    };
    let rule = breakpoint.rule();
    if let Some(fields) = dialect.apply_rule(&rule) {
        return Some((Judge::Adapter, fields));
    }
    // The first pass always comes to the core. That tells a dead branch from a false or misspelt condition.
    let Some(tally) = tally.filter(|tally| tally.fact == Some(Fact::Reached)) else {
        return Some((Judge::Core, json!({})));
    };
    // Adapters disagree on what a hit count means, so the counting always stays here.
    if rule.hit_condition.is_some_and(|wanted| wanted.next_after(tally.passes).is_none()) {
        return None;
    }
    Some((Judge::Core, rule.condition.map_or_else(|| json!({}), |condition| json!({"condition": condition}))))
}
