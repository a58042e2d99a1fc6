//! Stepping: a random walk of steps over, into and out, with the place and the locals at each stop.

use serde_json::{Value, json};

use super::Case;
use super::claims::{self, Change, Differences, on_line, unless};
use super::program::RoutineKind;
use super::truth::VisitId;

const STEPS: usize = 25;
/// How many stops, on lines that are not sites, may lie between two visits.
const MAX_DETOUR: usize = 20;

pub fn check(case: &mut Case) {
    let visits: Vec<VisitId> = case.truth.undeferred().collect();
    let mut at = *case.random.pick(&visits[..visits.len().div_ceil(2)]);
    case.paused_at(at, |case| {
        for _ in 0..STEPS {
            let Some(next) = step(case, at) else { return };
            at = next;
        }
    });
}

/// Takes one step, and more of its kind until the next site. `None` when the walk is over.
fn step(case: &mut Case, from: VisitId) -> Option<VisitId> {
    let (level, line) = (case.truth.call_of(from).level, case.truth.visits[from].line);
    let leaves_only_a_block = case.language.blocks_are_frames && case.sources.sites[&line].is_in_block;
    let (mut tool, deepest) = match case.random.below(10) {
        0 if level > 1 && !leaves_only_a_block => ("step_out", level - 1),
        0..=5 => ("step_into", usize::MAX),
        _ => ("step_over", level),
    };
    let truth = &case.truth;
    let root = truth.stack(from).last().map(|visit| truth.visits[visit].call)?;
    let goal = truth.undeferred().find(|visit| *visit > from && truth.call_of(*visit).level <= deepest);
    let goal = goal.filter(|goal| truth.is_inside(*goal, root));
    let mut wrong_locals = vec![];
    for detours in 0..MAX_DETOUR {
        let report = case.call(tool, json!({}))?;
        let place = &report["location"];
        if report["state"] != "paused" || report["reason"] != "step" || place["file"] != *case.debuggee.source {
            case.record(vec![format!("lost step: {tool} after line {line} must stop in the program")]);
            return None;
        }
        // The fixed `main` comes next, of which the twin says nothing.
        let goal = goal?;
        let (now, wanted) = (place["line"].as_u64().unwrap(), case.truth.visits[goal].line);
        let is_detour = !case.sources.sites.contains_key(&now)
            || case.sources.deferred_lines.contains(&now)
            || case.may_return_to(now, from)
            || (tool != "step_into" && case.may_return_to(now, goal.max(1) - 1));
        if now == wanted {
            wrong_locals = judge_locals(case, goal)?;
            if wrong_locals.is_empty() || !is_detour {
                let direct = (detours == 0).then_some(from);
                case.record(on_line(now, [wrong_locals, judge_report(case, &report, direct, goal)].concat()));
                return Some(goal);
            }
        } else if !is_detour {
            wrong_locals.push(format!("wrong step: {tool} after line {line} leads to line {wanted}, not {now}"));
            break;
        }
        if tool == "step_out" {
            tool = "step_over";
        }
    }
    wrong_locals
        .extend(unless(!wrong_locals.is_empty(), || format!("wrong step: {tool} after line {line} gets nowhere")));
    case.record(wrong_locals);
    None
}

/// `from` is the visit of the stop just before, if that was at one.
fn judge_report(case: &Case, report: &Value, from: Option<VisitId>, at: VisitId) -> Differences {
    let (program, visit) = (&case.program, &case.truth.visits[at]);
    let shown = claims::entries(&report["locals"]).chain(claims::changes(report));
    let mut differences = claims::untrue(shown, &visit.before, program);
    let from = from.map(|from| &case.truth.visits[from]).filter(|from| from.call == visit.call);
    if let Some(from) =
        from.filter(|_| report["locals"].is_null() && case.truth.call_of(at).kind == RoutineKind::Function)
    {
        let change = Change { before: &from.before, after: &visit.before, program };
        differences.extend(change.missed_numbers(report, |variable, _| from.before.numbers.contains_key(&variable)));
        differences.extend(change.missed_cells(report));
    }
    differences
}

/// Every variable in scope is listed with its value. Any other shows a number only if it has held that number.
pub fn judge_locals(case: &mut Case, at: VisitId) -> Option<Differences> {
    let reply = case.call("get_local_variables", json!({}))?;
    let (program, truth, visit) = (&case.program, &case.truth, &case.truth.visits[at]);
    let mut locals: Vec<(&str, &str)> = vec![];
    for local in reply["variables"].as_array().into_iter().flatten() {
        let (name, text) = (local["name"].as_str().unwrap(), local["value"].as_str().unwrap_or_default());
        if locals.iter().all(|(inner, _)| *inner != name) {
            locals.push((name, text));
        }
    }
    let mut differences = claims::untrue(locals.iter().copied(), &visit.before, program);
    let own = visit.before.numbers.keys().map(|id| &program.variables[*id]);
    for variable in own.filter(|variable| variable.routine == truth.call_of(at).routine) {
        let is_listed = locals.iter().any(|(name, _)| *name == variable.name);
        differences.extend(unless(is_listed, || format!("missing local: {}", variable.name)));
    }
    for (name, text) in locals {
        let is_ours = program.variables.iter().any(|variable| variable.name == name);
        let Some(value) = text.parse::<i64>().ok().filter(|_| is_ours) else { continue };
        let mut states = truth.visits[..=at].iter().flat_map(|earlier| [&earlier.before, &earlier.after]);
        let was_held = states.any(|state| state.named(name, program).is_some_and(|(_, held)| held == value));
        differences.extend(unless(was_held, || format!("dead value: {name} has never been {value}")));
    }
    Some(differences)
}
