//! `trace_values`: a table of expressions, with a row for each time that a line ran.

use serde_json::{Value, json};

use super::launch::Command;
use super::place::Where;
use super::reply::{self, merge, unless_empty};
use super::schema::arguments;
use super::{Call, Effect, Tool, breakpoints, report};
use crate::adapters::Exceptions;
use crate::error::{Result, bail};
use crate::ops::resume;
use crate::ops::trial::Trial;
use crate::ops::wait::Outcome;
use crate::session::{Action, Breakpoint, Column, Resume, State};

const DEFAULT_ROWS: u64 = 40;
const MAX_ROWS: u64 = 2000;
const MAX_PROBES: usize = 32;
const MAX_EXPRESSIONS: usize = 32;
const TABLES_BYTES: usize = 18_000;

pub fn tools() -> Vec<Tool> {
    let description = "Run a command and tabulate expressions each time a line is about to run, instead of adding prints. Leaves no session.";
    vec![Tool::new("trace_values", Effect::Runs, description, trace).main()]
}

arguments! {
    struct Probe(place: Where) {
        expressions: Vec<String>,
    }

    struct TraceValues(launch: Command) {
        probes: Vec<Probe>,
        max_rows: Option<u64>,
    }
}

fn trace(call: &Call<'_>, arguments: TraceValues) -> Result<Value> {
    if !(1..=MAX_PROBES).contains(&arguments.probes.len())
        || arguments.probes.iter().any(|probe| probe.expressions.len() > MAX_EXPRESSIONS)
    {
        bail!("Give 1 to {MAX_PROBES} `probes`, each with at most {MAX_EXPRESSIONS} `expressions`.");
    }
    let (session, mut recipe) = arguments.launch.prepare(call)?;
    recipe.exceptions = Exceptions::None;
    let max_rows = arguments.max_rows.unwrap_or(DEFAULT_ROWS).min(MAX_ROWS) as usize;
    let mut warnings = vec![];
    for Probe { place, expressions } in arguments.probes {
        let checked = place.check(&session, &recipe.cwd, Action::Collect { expressions, max_rows }, None)?;
        breakpoints::add(&session, checked.breakpoint)?;
        warnings.extend(checked.warning);
    }
    let trial = Trial::start(call.debugger.register(session, false)?, recipe, arguments.launch.deadline())?;
    let mut crash = None;
    let cut_short = loop {
        match trial.next(call.context)? {
            // A crash, or a `debugger` statement. Neither ends the table.
            Outcome::Stopped(stop) if !trial.is_late() => {
                crash = report::exception(&trial.run, stop.exception.as_ref()).or(crash);
                resume::resume(&trial.run, call.context, &stop, Resume::Continue, None)?;
            }
            Outcome::Stopped(_) => break Some(Default::default()),
            Outcome::Running(idle) => break Some(idle),
            Outcome::Ended => break None,
        }
    };
    let probes: Value = trial.run.read(|state| {
        let bytes = TABLES_BYTES / state.wanted.len();
        state.wanted.iter().map(|probe| table(state, probe, bytes)).collect()
    });
    let own = json!({"probes": probes, "exception": crash, "warning": unless_empty(warnings.join(" "))});
    Ok(merge(own, report::of_trial(&trial, cut_short.as_ref())))
}

fn table(state: &State, probe: &Breakpoint, bytes: usize) -> Value {
    let expressions = probe.recorded().unwrap_or_default();
    let tally = state.tallies.get(&probe.key).cloned().unwrap_or_default();
    let render = |(number, cells): &(u64, Vec<String>)| {
        [json!(number)].into_iter().chain(cells.iter().map(|cell| json!(cell))).collect::<Value>()
    };
    let mut rows: Vec<Value> = tally.table.rows.iter().map(render).collect();
    let mut size: usize = rows.iter().map(|row| reply::size(row) + 1).sum();
    while size > bytes {
        size -= reply::size(&rows.remove(rows.len() / 2)) + 1;
    }
    let omitted = tally.hits - rows.len() as u64;
    let summary = expressions
        .iter()
        .zip(&tally.table.columns)
        .map(|(expression, column)| (expression.clone(), summarize(column)));
    let columns: Vec<&str> = ["#"].into_iter().chain(expressions.iter().map(String::as_str)).collect();
    let mut table = report::outcome(state, probe);
    table["id"] = Value::Null;
    merge(
        table,
        json!({"columns": columns, "rows": rows, "omitted": omitted, "summary": (omitted > 0).then(|| crate::text::object(summary))}),
    )
}

fn summarize(column: &Column) -> Value {
    let (distinct, exact) = column.distinct();
    let [min, max] = [0, 1].map(|end| column.range.as_ref().map(|range| range[end].1.clone()));
    json!({"min": min, "max": max, if exact { "distinct" } else { "distinctAtLeast" }: distinct, "errors": unless_empty(column.errors)})
}
