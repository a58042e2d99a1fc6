//! `trace_function`: the lines of one call in order, what each changed, and how the call ended.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Case;
use super::claims::{self, Change, Differences, on_line, unless};
use super::print::SiteKind;
use super::program::{MAX_PASSES, Role, RoutineKind};
use super::truth::{CallId, VisitId};

pub fn check(case: &mut Case) {
    let first = case.truth.calls_of(1).next().unwrap();
    let others: Vec<CallId> = (first..case.truth.calls.len())
        .filter(|call| case.truth.calls[*call].kind == RoutineKind::Function && case.truth.calls[*call].level > 0)
        .collect();
    let other = *case.random.pick(&others);
    for (call, depth) in [(first, 1 + case.random.below(2)), (other, 0)] {
        let routine = case.truth.calls[call].routine;
        let number = case.truth.calls_of(routine).take_while(|earlier| *earlier <= call).count();
        let arguments = json!({"function": case.program.routines[routine].name, "call": number, "depth": depth});
        case.ask("trace_function", arguments, |case, reply| judge(case, reply, call, depth));
    }
}

pub fn judge(case: &Case, reply: &Value, call: CallId, depth: usize) -> Differences {
    let (truth, traced) = (&case.truth, &case.truth.calls[call]);
    let is_followed =
        |visit: &VisitId| truth.is_inside(*visit, call) && truth.call_of(*visit).level <= traced.level + depth;
    let visits: Vec<VisitId> = truth.undeferred().filter(is_followed).collect();
    let mut differences = claims::completeness(reply);
    differences.extend(claims::ending(reply, &traced.outcome));
    let rows = read_rows(case, reply, &mut differences);
    let mut alignment = Alignment { case, rows: &rows, visits: &visits, base: traced.level, best: HashMap::new() };
    differences.extend(alignment.best_from(0, 0).unwrap_or_else(|| {
        let label = |level: usize, line: u64| format!("{}{line}", ">".repeat(level));
        let ran = visits.iter().map(|id| label(truth.call_of(*id).level - traced.level, truth.visits[*id].line));
        let shown =
            rows.iter().map(|row| format!("{}{}", if row.gap > 0 { "… " } else { "" }, label(row.level, row.line)));
        let (ran, shown) = (ran.collect::<Vec<_>>().join(" "), shown.collect::<Vec<_>>().join(" "));
        vec![format!("wrong lines: it ran {ran}\n      and the trace has {shown}")]
    }));
    differences
}

/// A step on a [`super::print::Site`], with what the steps around it say.
struct Row<'a> {
    step: &'a Value,
    line: u64,
    level: usize,
    /// How many steps were left out since the last row.
    gap: usize,
    known: Known<'a>,
    /// For the first row of a call, its arguments.
    args: Option<&'a Value>,
    /// For the last row of a callee, the step that tells how that ended.
    ending: Option<&'a Value>,
}

/// What a reader of the trace has been told of one call's variables.
#[derive(Clone, Default)]
struct Known<'a> {
    values: HashMap<&'a str, &'a str>,
    has_gap: bool,
}

impl Known<'_> {
    fn may_be(&self, name: &str, value: i64) -> bool {
        self.values.get(name).map_or(self.has_gap, |text| *text == value.to_string())
    }
}

/// Gives the rows, and judges the other steps.
fn read_rows<'a>(case: &Case, reply: &'a Value, differences: &mut Differences) -> Vec<Row<'a>> {
    let all = reply["steps"].as_array().into_iter().flatten();
    let level_of = |step: &Value| step["depth"].as_u64().unwrap_or(0) as usize;
    let gap_of = |step: &Value| step["omittedBefore"].as_u64().unwrap_or(0) as usize;
    let is_deferred = |step: &Value| case.sources.deferred_lines.contains(&step["line"].as_u64().unwrap());
    let steps: Vec<&Value> = all.collect();
    let mut rows: Vec<Row> = vec![];
    let mut known = vec![Known { values: claims::entries(&reply["args"]).collect(), has_gap: false }];
    let (mut gap, mut args) = (0, Some(&reply["args"]));
    for (index, step) in steps.iter().copied().enumerate() {
        let (line, level) = (step["line"].as_u64().unwrap(), level_of(step));
        if level >= known.len() {
            known.resize(level + 1, Known { values: claims::entries(&step["args"]).collect(), has_gap: false });
            args = Some(&step["args"]);
        }
        if level + 1 < known.len() {
            known.truncate(level + 1);
            args = None;
        }
        if gap_of(step) > 0 {
            (gap, args) = (gap + gap_of(step), None);
            known.fill(Known { has_gap: true, ..Known::default() });
        }
        if is_deferred(step) {
            continue;
        }
        if case.sources.sites.contains_key(&line) {
            let (gap, known) = (std::mem::take(&mut gap), known[level].clone());
            rows.push(Row { step, line, level, gap, known, args: args.take(), ending: None });
        } else {
            differences.extend(on_line(line, judge_other_step(case, step)));
        }
        known[level].values.extend(claims::entries(&step["changed"]));
        let is_last = steps.get(index + 1).is_none_or(|next| level_of(next) < level && gap_of(next) == 0);
        if let Some(row) = rows.last_mut().filter(|row| is_last && level > 0 && row.level == level && gap == 0) {
            row.ending = Some(step);
        }
    }
    rows
}

/// A line that is no site can change only a loop's variable or, as deferred code runs, a container.
fn judge_other_step(case: &Case, step: &Value) -> Differences {
    let is_possible = |(path, text): &(&str, &str)| {
        if claims::container_of(path).is_some() {
            return !case.sources.deferred_lines.is_empty();
        }
        let Some(id) = case.program.variables.iter().position(|variable| variable.name == *path) else { return true };
        let Ok(value) = text.parse::<i64>() else { return false };
        match case.program.variables[id].role {
            Role::Count => (0..=MAX_PASSES as i64).contains(&value),
            Role::Item => case.truth.visits.iter().any(|visit| visit.before.numbers.get(&id) == Some(&value)),
            Role::Free | Role::Reserved => false,
        }
    };
    let impossible = claims::changes(step).filter(|claim| !is_possible(claim));
    impossible.map(|(path, text)| format!("false change: this line cannot make {path} {text}")).collect()
}

/// Pairs rows with visits. A long trace leaves steps out, so there may be several ways; the best one counts.
struct Alignment<'a> {
    case: &'a Case,
    rows: &'a [Row<'a>],
    visits: &'a [VisitId],
    /// The level of the traced call.
    base: usize,
    best: HashMap<(usize, usize), Option<Differences>>,
}

impl Alignment<'_> {
    /// The differences from this row and this visit on. `None` if their lines cannot be paired.
    fn best_from(&mut self, row_index: usize, visit_index: usize) -> Option<Differences> {
        let Some(row) = self.rows.get(row_index) else { return (visit_index == self.visits.len()).then(Vec::new) };
        if let Some(known) = self.best.get(&(row_index, visit_index)) {
            return known.clone();
        }
        let mut ways = vec![];
        for index in visit_index..=self.visits.len().min(visit_index + row.gap) {
            if let Some(visit) = self.visits.get(index).copied().filter(|visit| self.is_at(*visit, row))
                && let Some(rest) = self.best_from(row_index + 1, index + 1)
            {
                ways.push([on_line(row.line, judge_row(self.case, row, visit)), rest].concat());
            }
            if let Some(last) = index.checked_sub(1).map(|last| self.visits[last])
                && self.case.may_return_to(row.line, last)
                && claims::changes(row.step).next().is_none()
                && let Some(rest) = self.best_from(row_index + 1, index)
            {
                let call = self.case.truth.stack(last).find(|visit| self.level(*visit) <= row.level).unwrap_or(last);
                ways.push([on_line(row.line, judge_ending(self.case, row, call)), rest].concat());
            }
        }
        let best = ways.into_iter().min_by_key(Vec::len);
        self.best.insert((row_index, visit_index), best.clone());
        best
    }

    fn level(&self, visit: VisitId) -> usize {
        self.case.truth.call_of(visit).level - self.base
    }

    fn is_at(&self, visit: VisitId, row: &Row) -> bool {
        self.case.truth.visits[visit].line == row.line && self.level(visit) == row.level
    }
}

fn judge_row(case: &Case, row: &Row, id: VisitId) -> Differences {
    let (program, visit, call) = (&case.program, &case.truth.visits[id], case.truth.call_of(id));
    let site = &case.sources.sites[&visit.line];
    let change = Change { before: &visit.before, after: &visit.after, program };
    let mut differences = change.invented(row.step);
    // What a closure captures need not be among its locals. Its caller's line shows those changes.
    differences.extend(change.missed_numbers(row.step, |variable, value| {
        let is_news = match site.kind {
            SiteKind::Declaration => !row.known.may_be(&program.variables[variable].name, value),
            kind => kind != SiteKind::LastDeclaration,
        };
        is_news && program.variables[variable].routine == call.routine
    }));
    if call.kind == RoutineKind::Function && !case.truth.runs_deferred(id) {
        differences.extend(change.missed_cells(row.step));
    }
    for (variable, value) in visit.before.numbers.iter().map(|(id, value)| (&program.variables[*id], *value)) {
        let is_looping = matches!(variable.role, Role::Count | Role::Item) && variable.routine == call.routine;
        if is_looping && !row.known.may_be(&variable.name, value) {
            differences.push(format!("missed change: the loop has made {} {value}", variable.name));
        }
    }
    if let Some(args) = row.args {
        differences.extend(judge_arguments(case, args, id));
    }
    differences.extend(judge_exception(case, row, id));
    differences.extend(judge_ending(case, row, id));
    differences
}

fn judge_arguments(case: &Case, args: &Value, first: VisitId) -> Differences {
    let (program, call) = (&case.program, case.truth.call_of(first));
    let mut differences = claims::untrue(claims::entries(args), &case.truth.visits[first].before, program);
    let parameters = program.routines[call.routine].parameters.iter();
    let mut wanted: Vec<&str> = parameters.map(|id| program.variables[*id].name.as_str()).collect();
    let mut given: Vec<&str> = claims::entries(args).map(|(name, _)| name).collect();
    match call.kind {
        RoutineKind::Function => wanted.extend(claims::CONTAINERS),
        // A closure may have a receiver, and be passed the containers.
        _ => given.retain(|name| program.variables.iter().any(|variable| variable.name == *name)),
    }
    wanted.sort_unstable();
    given.sort_unstable();
    differences.extend(unless(given == wanted, || format!("wrong arguments: they are {wanted:?}, not {given:?}")));
    differences
}

/// A step has `raised` if an exception came from it. That is optional where the call's own `raised` tells of it, and
/// where a `finally` throws one on.
fn judge_exception(case: &Case, row: &Row, id: VisitId) -> Differences {
    let (visit, call, raised) = (&case.truth.visits[id], case.truth.call_of(id), &row.step["raised"]);
    let is_last = call.visits.last() == Some(&id);
    let agrees = match &visit.raised {
        Some(message) => {
            claims::is_exception(raised, message) || (raised.is_null() && is_last && call.outcome.is_err())
        }
        None if raised.is_null() => true,
        None => {
            let earlier = call.visits.iter().filter(|earlier| **earlier < id);
            let mut thrown = earlier.filter_map(|earlier| case.truth.visits[*earlier].raised.as_ref());
            case.sources.sites[&visit.line].is_in_finally && thrown.any(|message| claims::is_exception(raised, message))
        }
    };
    unless(agrees, || format!("wrong exception: the line raised {:?}, not {raised}", visit.raised))
}

fn judge_ending(case: &Case, row: &Row, visit: VisitId) -> Differences {
    row.ending.map_or(vec![], |step| claims::ending(step, &case.truth.call_of(visit).outcome))
}
