//! `trace_values`: each probe's hits, rows and summary, and the program's output.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Case;
use super::claims::{self, Differences, on_line, unless};
use super::print::cell_text;
use super::program::{Cell, RoutineKind, Term};
use super::truth::State;

const PROBES: usize = 8;

struct Probe {
    line: u64,
    terms: Vec<Term>,
    expressions: Vec<String>,
}

pub fn check(case: &mut Case) {
    let lines: Vec<u64> = case.sources.sites.keys().copied().collect();
    let mut chosen = BTreeSet::new();
    for _ in 0..PROBES / 2 {
        chosen.extend([*case.random.pick(&lines), case.random.pick(&case.truth.visits).line]);
    }
    let probes: Vec<Probe> = chosen.into_iter().map(|line| probe(case, line)).collect();
    let file = case.language.frame;
    let asked = probes.iter().map(|probe| json!({"file": file, "line": probe.line, "expressions": probe.expressions}));
    let arguments = json!({"probes": asked.collect::<Value>(), "maxRows": *case.random.pick(&[2, 1000])});
    case.ask("trace_values", arguments, |case, reply| {
        let mut differences = claims::completeness(reply);
        // Rust also prints each panic, on stderr.
        let output = reply["output"].as_str().unwrap_or_default().lines();
        let output = output.filter(|line| !line.is_empty() && !line.contains(' ') && !line.starts_with("fault"));
        let ran_alike = output.eq(case.truth.output.lines()) && reply["exitCode"] == 0;
        differences
            .extend(unless(ran_alike, || format!("wrong output: it is {:?}, and exits with 0", case.truth.output)));
        // A row's number counts the hits of all probes.
        let hits = case.truth.visits.iter().filter(|visit| probes.iter().any(|probe| probe.line == visit.line));
        let hits: Vec<_> = (1..).zip(hits).collect();
        for (index, probe) in probes.iter().enumerate() {
            let own = hits.iter().filter(|(_, visit)| visit.line == probe.line);
            let own: Vec<(u64, &State)> = own.map(|(number, visit)| (*number, &visit.before)).collect();
            differences.extend(on_line(probe.line, judge(case, probe, &reply["probes"][index], &own)));
        }
        // One wrong count shifts the numbers of all later rows.
        if differences.iter().any(|difference| difference.contains("wrong hits")) {
            differences.retain(|difference| !difference.contains("wrong row"));
        }
        differences
    });
}

/// Every variable in scope and a cell of each container. A closure has only the outer variables that it uses.
fn probe(case: &mut Case, line: u64) -> Probe {
    let site = &case.sources.sites[&line];
    let mut terms: Vec<Term> = case.readable(line).map(Term::Variable).collect();
    if case.program.routines[site.routine].kind == RoutineKind::Function {
        let cells = [Cell::Item(*case.random.pick(&[0, 120, 200])), Cell::Link(*case.random.pick(&[0, 3, 5]))];
        terms.extend(cells.map(Term::Cell));
    }
    let text = |term: &Term| match *term {
        Term::Number(number) => number.to_string(),
        Term::Variable(variable) => case.program.variables[variable].name.clone(),
        Term::Cell(cell) => cell_text(cell, case.language),
    };
    Probe { line, expressions: terms.iter().map(text).collect(), terms }
}

fn value_of(term: Term, state: &State) -> i64 {
    match term {
        Term::Number(number) => number as i64,
        Term::Variable(variable) => state.numbers[&variable],
        Term::Cell(cell) => state.cell(cell).unwrap(),
    }
}

fn judge(case: &Case, probe: &Probe, table: &Value, hits: &[(u64, &State)]) -> Differences {
    if table["hits"] != hits.len() || table["line"] != probe.line {
        return vec![format!(
            "wrong hits: it ran {} times, not {} on line {}",
            hits.len(),
            table["hits"],
            table["line"]
        )];
    }
    if hits.is_empty() {
        // A linker may drop a function that nothing calls.
        let may_be_dropped = case.truth.calls_of(case.sources.sites[&probe.line].routine).next().is_none();
        let why = table["why"].as_str().unwrap_or_default();
        let is_proved = ["not-reached", "unknown"].contains(&why) || (why == "no-code-on-line" && may_be_dropped);
        return unless(is_proved, || format!("wrong why: it was not reached, not {}", table["why"]));
    }
    let row = |(number, state): &(u64, &State)| {
        let cells = probe.terms.iter().map(|term| json!(value_of(*term, state).to_string()));
        [json!(number)].into_iter().chain(cells).collect::<Value>()
    };
    let (rows, shown) =
        (hits.iter().map(row).collect::<Vec<_>>(), table["rows"].as_array().cloned().unwrap_or_default());
    let omitted = table["omitted"].as_u64().unwrap_or(0) as usize;
    let mut differences = unless(shown.len() + omitted == rows.len(), || "wrong count of rows left out".into());
    if let Some(wrong) = shown.iter().find(|row| !rows.contains(row)) {
        let right = rows.iter().find(|row| row[0] == wrong[0]).unwrap_or(&Value::Null);
        differences.push(format!("wrong row: {:?} are {right}, not {wrong}", probe.expressions));
    }
    for (term, expression) in probe.terms.iter().zip(&probe.expressions).filter(|_| omitted > 0) {
        let values: BTreeSet<i64> = hits.iter().map(|(_, state)| value_of(*term, state)).collect();
        let [min, max] = [values.first(), values.last()].map(|end| end.unwrap().to_string());
        let (right, given) = (json!({"min": min, "max": max, "distinct": values.len()}), &table["summary"][expression]);
        differences.extend(unless(*given == right, || format!("wrong summary: {expression} has {right}, not {given}")));
    }
    differences
}
