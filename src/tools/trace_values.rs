//! `trace_values`: a table of expressions, with a row for each time that a line ran.

use std::time::Instant;

use super::exception::Exception;
use super::launch::Command;
use super::place::Where;
use super::reply::Warnings;
use super::report::{BreakpointOutcome, RunSummary};
use super::schema::arguments;
use super::{Call, Effect, Tool, breakpoints};
use crate::adapters::Exceptions;
use crate::dap::observing::Observe;
use crate::error::{Result, bail};
use crate::json::{Fields, Json, ToJson, records};
use crate::ops::observe::survey;
use crate::ops::stops::resume;
use crate::ops::stops::wait::Outcome;
use crate::ops::trace::{CutShort, OneShotRun};
use crate::session::{Action, Breakpoint, Column, State};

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
        /// Only inside the test with this name
        test: Option<String>,
    }
}

records! {
    struct Tables {
        complete: bool,
        probes: Vec<Table>,
        exception: Option<Exception>,
        run: RunSummary as inline,
    }

    struct Table {
        outcome: BreakpointOutcome as inline,
        columns: Vec<String>,
        /// The hit's number, then a cell for each expression.
        rows: Vec<Vec<Json>>,
        omitted: u64,
        summary: Option<Fields>,
    }

    struct Summary {
        min: Option<String>,
        max: Option<String>,
        /// The hits that `min` and `max` leave out.
        unranked: u64 as unless_empty,
        distinct: Option<usize>,
        distinct_at_least: Option<usize>,
        errors: u64 as unless_empty,
    }
}

fn trace(call: &Call<'_>, arguments: TraceValues) -> Result<Tables> {
    tabulate(call, &arguments, arguments.launch.deadline())
}

fn tabulate(call: &Call<'_>, arguments: &TraceValues, deadline: Instant) -> Result<Tables> {
    if !(1..=MAX_PROBES).contains(&arguments.probes.len())
        || arguments.probes.iter().any(|probe| probe.expressions.len() > MAX_EXPRESSIONS)
    {
        bail!("Give 1 to {MAX_PROBES} `probes`, each with at most {MAX_EXPRESSIONS} `expressions`.");
    }
    let (session, mut recipe) = arguments.launch.prepare(call)?;
    recipe.exceptions = Exceptions::None;
    recipe.observe = arguments.test.clone().map(|test| Observe { test: Some(test), ..Observe::default() });
    let max_rows = arguments.max_rows.unwrap_or(DEFAULT_ROWS).min(MAX_ROWS) as usize;
    let mut warnings = Warnings::default();
    for Probe { place, expressions } in arguments.probes.clone() {
        let checked = place.check(&session, &recipe.cwd, Action::Collect { expressions, max_rows }, None)?;
        breakpoints::add(&session, checked.breakpoint)?;
        warnings.add_all(checked.warning);
    }
    let one_shot = OneShotRun::start(call.debugger.register(session, false)?, recipe, deadline)?;
    let mut exception = None;
    let cut_short = loop {
        match one_shot.next(call.context, &|_| false)? {
            // A crash, or a `debugger` statement. Neither ends the table.
            Outcome::Stopped(stop) => {
                exception = Exception::of(call.debugger.config(), stop.exception.as_ref()).or(exception);
                resume::proceed(&one_shot.run, call.context, &stop)?;
            }
            Outcome::Running(idle) => break Some(CutShort::Waiting(idle)),
            Outcome::Ended => break None,
        }
    };
    let test = arguments.test.as_deref().filter(|_| cut_short.is_none());
    if let Some(whole) = survey::retry_with_whole_name(&one_shot.run, test)? {
        let mut tables = tabulate(call, &TraceValues { test: Some(whole), ..arguments.clone() }, deadline)?;
        tables.run.warning.add(survey::RAN_TWICE);
        return Ok(tables);
    }
    let (probes, is_blind) = one_shot.run.read(|state| {
        let probes = state.breakpoints().wanted();
        warnings.add_all(probes.iter().filter_map(|probe| describe_move(state, probe)));
        let tables = probes.iter().map(|probe| table(state, probe, TABLES_BYTES / probes.len())).collect();
        (tables, state.breakpoints().blind_spot().is_some())
    });
    let run = RunSummary::of(&one_shot.run, cut_short.as_ref(), warnings);
    Ok(Tables { complete: cut_short.is_none() && !is_blind, probes, exception, run })
}

fn describe_move(state: &State, probe: &Breakpoint) -> Option<String> {
    let line = probe.line()?;
    let bound = state.breakpoints().tally(probe.key).bound_line.filter(|bound| *bound != line.number)?;
    Some(format!("The debugger moved the probe at {}:{} to line {bound}.", line.file, line.number))
}

fn table(state: &State, probe: &Breakpoint, bytes: usize) -> Table {
    let expressions = probe.recorded().unwrap_or_default();
    let tally = state.breakpoints().tally(probe.key);
    let show = |(number, cells): &(u64, Vec<String>)| {
        std::iter::once(number.to_json()).chain(cells.iter().map(ToJson::to_json)).collect::<Vec<_>>()
    };
    let mut rows: Vec<_> = tally.table.rows().map(show).collect();
    let mut size: usize = rows.iter().map(|row| row.size() + 1).sum();
    while size > bytes {
        size -= rows.remove(rows.len() / 2).size() + 1;
    }
    let omitted = tally.hits - rows.len() as u64;
    let summaries = expressions.iter().cloned().zip(tally.table.columns().iter().map(summarize));
    Table {
        outcome: BreakpointOutcome { id: None, ..BreakpointOutcome::of(state, probe) },
        columns: std::iter::once("#".to_owned()).chain(expressions.iter().cloned()).collect(),
        rows,
        omitted,
        summary: (omitted > 0).then(|| summaries.collect()),
    }
}

fn summarize(column: &Column) -> Summary {
    let (distinct, is_exact) = column.distinct();
    let range = column.range();
    Summary {
        min: range.map(|[least, _]| least.to_owned()),
        max: range.map(|[_, greatest]| greatest.to_owned()),
        unranked: if range.is_some() { column.unranked() } else { 0 },
        distinct: is_exact.then_some(distinct),
        distinct_at_least: (!is_exact).then_some(distinct),
        errors: column.errors(),
    }
}
