//! `compare_runs`: the divergence that it names is real, and there is no earlier one.

use serde_json::{Value, json};

use super::Case;
use super::claims::{self, Change, Differences, unless};
use super::print::SiteKind;
use super::program::{MODULUS, Role};
use super::truth::{Call, State, Truth, Visit};

/// One run's first call of the compared function.
struct Side<'a> {
    call: &'a Call,
    visits: Vec<&'a Visit>,
}

pub fn check(case: &mut Case) {
    // The second argument differs only deep inside the containers.
    let mut inputs = case.inputs;
    if let Some(input) = inputs.get_mut(*case.random.pick(&[0, 1, 1, 1, 2])) {
        *input = (*input + 1 + case.random.below(MODULUS - 1)) % MODULUS;
    }
    let other = case.run_twin(inputs);
    let is_called = |routine: &usize| [&case.truth, &other].iter().all(|run| run.calls_of(*routine).next().is_some());
    let functions: Vec<usize> = (1..=3).filter(is_called).collect();
    let routine = *case.random.pick(&functions);
    let other_command = case.debuggee.command_line(&format!("{} {}", inputs[0], inputs[1]));
    let arguments = json!({"function": case.program.routines[routine].name, "otherCommand": other_command});
    case.ask("compare_runs", arguments, |case, reply| {
        judge(case, reply, [&case.truth, &other].map(|run| side(run, routine)))
    });
}

fn side(run: &Truth, routine: usize) -> Side<'_> {
    let call = &run.calls[run.calls_of(routine).next().unwrap()];
    Side { call, visits: call.visits.iter().map(|visit| &run.visits[*visit]).collect() }
}

fn judge(case: &Case, reply: &Value, sides: [Side; 2]) -> Differences {
    let [a, b] = &sides;
    let mut differences = claims::completeness(reply);
    for (name, side) in ["a", "b"].into_iter().zip(&sides) {
        differences.extend(claims::ending(&reply["results"][name], &side.call.outcome));
        differences.extend(claims::untrue(
            claims::entries(&reply["differingArgs"][name]),
            &side.visits[0].before,
            &case.program,
        ));
    }
    let arguments_differ = differ(&a.visits[0].before, &b.visits[0].before);
    differences.extend(unless(reply["differingArgs"].is_null() != arguments_differ, || {
        format!("wrong differingArgs: that the arguments differ is {arguments_differ}")
    }));

    let common = a.visits.iter().zip(&b.visits).take_while(|(one, other)| one.line == other.line).count();
    let first_value = (0..common).find(|index| computes_differently(case, a.visits[*index], b.visits[*index]));
    let has_parted = common < a.visits.len().max(b.visits.len());
    let divergence = &reply["divergence"];
    if divergence.is_null() {
        let is_identical = first_value.is_none() && !has_parted && a.call.outcome == b.call.outcome;
        differences.extend(unless(is_identical && reply["identical"] == true, || "missed divergence".into()));
        return differences;
    }
    let line = divergence["line"].as_u64().unwrap_or(0);
    let is_site = case.sources.sites.contains_key(&line);
    let is_right = match divergence["kind"].as_str() {
        Some("value") => (0..first_value.map_or(common, |index| index + 1)).any(|index| {
            let pair = [a.visits[index], b.visits[index]];
            let states = pair.map(|visit| if is_site { &visit.after } else { &visit.before });
            let ends_deferring = index + 1 == common && !case.sources.deferred_lines.is_empty();
            ((!is_site || pair[0].line == line) && shows_difference(case, divergence, states))
                || (pair[0].line == line && shows_named_results(case, divergence, pair))
                || (ends_deferring && shows_difference(case, divergence, pair.map(|visit| &visit.after)))
        }),
        // The same sites may run while the way between them differs, as when only one run throws on its last line.
        Some("path") => {
            let last = [a.visits[common - 1], b.visits[common - 1]];
            let ends_apart = last[0].raised != last[1].raised || a.call.outcome.is_ok() != b.call.outcome.is_ok();
            let is_in_time = first_value.is_none_or(|index| index + 1 == common && ends_apart);
            let is_placed = !is_site || line == last[0].line || case.may_return_to(line, a.call.visits[common - 1]);
            (has_parted || ends_apart) && is_in_time && is_placed
        }
        _ => first_value.is_none() && !has_parted && a.call.outcome != b.call.outcome,
    };
    differences.extend(unless(is_right && reply["identical"] == false, || match first_value {
        Some(index) => format!("wrong divergence: values first differ on line {}", a.visits[index].line),
        None if has_parted => format!("wrong divergence: the paths part after line {}", a.visits[common - 1].line),
        None => format!("wrong divergence: the steps agree, and end in {:?} and {:?}", a.call.outcome, b.call.outcome),
    }));
    differences
}

fn differ(one: &State, other: &State) -> bool {
    one.numbers != other.numbers || !one.differing_cells(other).is_empty()
}

/// Whether something that the line, or the head of its loop, changed in either run has come to differ.
fn computes_differently(case: &Case, one: &Visit, other: &Visit) -> bool {
    let program = &case.program;
    let is_visible = case.sources.sites[&one.line].kind != SiteKind::LastDeclaration;
    let changed_apart = |visit: &Visit| {
        let change = Change { before: &visit.before, after: &visit.after, program };
        let cells = visit.before.differing_cells(&visit.after);
        change.numbers().any(|(id, _)| is_visible && one.after.numbers[&id] != other.after.numbers[&id])
            || cells.into_iter().any(|cell| one.after.cell(cell) != other.after.cell(cell))
    };
    let mut items = one.before.numbers.iter().filter(|(id, _)| program.variables[**id].role == Role::Item);
    changed_apart(one) || changed_apart(other) || items.any(|(id, value)| other.before.numbers[id] != *value)
}

/// Whether all that the divergence says of each side is true, and shows a difference between them.
fn shows_difference(case: &Case, divergence: &Value, states: [&State; 2]) -> bool {
    let claims_of = |side: &str| -> Vec<(&str, &str)> {
        let paths = divergence["changedPaths"].as_object().into_iter().flatten();
        let paths = paths.map(|(path, sides)| (path.as_str(), sides[side].as_str().unwrap_or_default()));
        claims::entries(&divergence[side]).chain(paths).flat_map(with_captures).collect()
    };
    let sides = [claims_of("a"), claims_of("b")];
    let is_true_of =
        |claims: &[(&str, &str)], state| claims::untrue(claims.iter().copied(), state, &case.program).is_empty();
    is_true_of(&sides[0], states[0]) && is_true_of(&sides[1], states[1]) && !is_true_of(&sides[0], states[1])
}

/// Go's `return` sets a named result, which deferred code may then make the same in both runs.
fn shows_named_results(case: &Case, divergence: &Value, pair: [&Visit; 2]) -> bool {
    let Some(returned) = case.sources.sites[&pair[0].line].returns else { return false };
    let [a, b] = pair.map(|visit| json!({"result": visit.before.value_of(returned).to_string()}));
    a != b && divergence["a"] == a && divergence["b"] == b
}

/// A Rust closure shows the copies that it has made, and each is a claim about the variable of that name.
fn with_captures<'a>((path, text): (&'a str, &'a str)) -> Vec<(&'a str, &'a str)> {
    let captures = text.strip_prefix("{closure_env#").and_then(|rest| rest.split_once("{ ")?.1.strip_suffix(" }"));
    captures.map_or(vec![(path, text)], |list| list.split(", ").filter_map(|copy| copy.split_once(": ")).collect())
}
