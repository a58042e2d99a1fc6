//! `watch_value`: the next line that changes a number, a container or a cell, or that none does.

use serde_json::{Value, json};

use super::Case;
use super::claims::{self, Change, Differences, unless};
use super::print::cell_text;
use super::program::{Cell, RoutineKind, VariableId};
use super::truth::VisitId;

#[derive(Clone, Copy)]
enum Watched {
    Number(VariableId),
    Container(&'static str),
    Cell(Cell),
}

pub fn check(case: &mut Case) {
    let in_function = |visit: &VisitId| {
        let call = case.truth.call_of(*visit);
        call.kind == RoutineKind::Function && call.level > 0
    };
    let starts: Vec<VisitId> = (0..case.truth.visits.len()).filter(in_function).collect();
    for is_number in [true, false] {
        // Most choices see no change, so the best of a few is taken.
        let choices: Vec<_> = (0..4).filter_map(|_| choose(case, &starts, is_number)).collect();
        let changing = choices.iter().find(|(start, watched)| next_write(case, *start, *watched).is_some());
        let Some(&(start, watched)) = changing.or(choices.first()) else { continue };
        let expression = match watched {
            Watched::Number(variable) => case.program.variables[variable].name.clone(),
            Watched::Container(name) => name.to_owned(),
            Watched::Cell(cell) => cell_text(cell, case.language),
        };
        case.paused_at(start, |case| {
            let arguments = json!({"expression": expression, "waitMs": 100_000});
            if let Some(reply) = case.call("watch_value", arguments) {
                case.record(judge(case, &reply["watch"], start, watched, &expression));
            }
        });
    }
}

/// An inner block's variable outlives its block in some languages and not in others, so those are not watched.
fn choose(case: &mut Case, starts: &[VisitId], is_number: bool) -> Option<(VisitId, Watched)> {
    let start = *case.random.pick(starts);
    let (visit, call) = (&case.truth.visits[start], case.truth.call_of(start));
    let candidates: Vec<Watched> = if is_number {
        let lasting = visit.before.numbers.keys().filter(|id| case.program.variables[**id].is_outermost);
        lasting.map(|id| Watched::Number(*id)).collect()
    } else {
        let last = &case.truth.visits[*call.visits.last()?];
        let cells = visit.before.differing_cells(&last.after).into_iter().map(Watched::Cell);
        cells.chain(claims::CONTAINERS.map(Watched::Container)).collect()
    };
    (!candidates.is_empty()).then(|| (start, *case.random.pick(&candidates)))
}

/// The statement that next changes it. For a container, that may be after the watched call has ended.
fn next_write(case: &Case, start: VisitId, watched: Watched) -> Option<VisitId> {
    let (truth, from) = (&case.truth, &case.truth.visits[start]);
    let mut later = truth.completed.iter().filter(|(_, begun)| *begun > start).map(|(visit, _)| *visit);
    later.find(|id| {
        let (visit, call) = (&truth.visits[*id], truth.call_of(*id));
        match watched {
            Watched::Number(variable) => {
                let owner = if call.kind == RoutineKind::Function { Some(*id) } else { call.caller };
                owner.is_some_and(|owner| truth.visits[owner].call == from.call)
                    && case.sources.sites[&visit.line].writes == Some(variable)
                    && visit.after.numbers[&variable] != from.before.numbers[&variable]
            }
            Watched::Container(name) => {
                from.before.differing_cells(&visit.after).iter().any(|it| it.container() == name)
            }
            Watched::Cell(cell) => from.before.cell(cell) != visit.after.cell(cell),
        }
    })
}

fn judge(case: &Case, watch: &Value, start: VisitId, watched: Watched, expression: &str) -> Differences {
    let (program, from) = (&case.program, &case.truth.visits[start]);
    let before = watch["before"].as_str().unwrap_or_default();
    let mut differences = claims::untrue([(expression, before)].into_iter(), &from.before, program);
    let write = next_write(case, start, watched);
    let is_due = write.is_some_and(|write| case.truth.is_inside(write, from.call));
    let Some(write) = write.filter(|_| is_due || watch["changed"] == true).map(|write| &case.truth.visits[write])
    else {
        differences.extend(unless(watch["changed"] == false, || "false change: nothing writes it in this call".into()));
        return differences;
    };
    if watch["changed"] != true || watch["line"] != write.line {
        differences.push(format!("wrong writer: line {} changes it next", write.line));
        return differences;
    }
    // The new value may be unreadable from another call, if the reply says so by leaving it out.
    if watch["after"].is_null() && !is_due {
        return differences;
    }
    let step = json!({"changed": {expression: watch["after"]}, "changedPaths": watch["changedPaths"]});
    differences.extend(claims::untrue(claims::changes(&step), &write.after, program));
    if !matches!(watched, Watched::Number(_)) {
        differences.extend(Change { before: &write.before, after: &write.after, program }.missed_cells(&step));
    }
    differences
}
