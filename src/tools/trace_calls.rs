//! `trace_calls`: the tree of the user's calls, with their arguments and results.

use std::path::Path;
use std::time::Instant;

use super::launch::Command;
use super::recorded::{NamedCall, Recorded};
use super::reply::{self, Truncation, Warnings};
use super::report::RunSummary;
use super::schema::arguments;
use super::subject::Chosen;
use super::trace_function::{self, Selection, Traced};
use super::{Call, Effect, Tool, report, show};
use crate::adapters::Exceptions;
use crate::dap::observing::{Observe, WantedCalls};
use crate::error::{ErrorKind, Result, bail};
use crate::json::{ToJson, records};
use crate::ops::observe::recording::{self, Root};
use crate::ops::observe::survey::{self, Plan, Survey};
use crate::ops::observe::tree::{self, Row};
use crate::ops::observe::values;
use crate::ops::paths::{self, Spelling};
use crate::ops::trace::Expression;
use crate::os::Status;
use crate::session::Run;
use crate::session::observed::Observations;
use crate::text;

const ROWS_BYTES: usize = 12_000;
const VALUE_CHARS: usize = 120;

pub fn tools() -> Vec<Tool> {
    let description = "Run a command and show the tree of your functions' calls, with arguments and results: in the \
        first failing test, else the whole program. `value` finds where a result came from.";
    vec![Tool::new("trace_calls", Effect::Runs, description, trace_calls).main()]
}

arguments! {
    struct TraceCalls(selection: Selection) {
        /// Only these files or folders
        files: Option<Vec<String>>,
        /// Only calls whose result holds this text
        value: Option<String>,
    }
}

records! {
    struct CallTree {
        complete: bool,
        test: Option<String>,
        result: Option<String>,
        total: u64,
        omitted: u64,
        origin: Option<NamedCall>,
        calls: Vec<ShownRow>,
        truncation: Option<Truncation>,
        run: Option<RunSummary> as inline,
    }

    struct ShownRow {
        depth: usize,
        call: NamedCall as inline,
        repeated: usize as unless_empty,
        varied: bool as unless_empty,
        /// The calls that it made, which are deeper than those shown.
        calls_inside: usize as unless_empty,
    }
}

/// Which of a run's recorded calls are to be shown.
#[derive(Clone, Copy)]
enum Extent {
    All,
    /// The call at this index, and those inside it.
    Inside(usize),
    /// All, but the recording began at the root, so the calls' numbers are not known.
    Unnumbered,
}

fn trace_calls(call: &Call<'_>, arguments: TraceCalls) -> Result<CallTree> {
    let Selection { subject, function, file, call: number, .. } = &arguments.selection;
    if function.is_none() && (file.is_some() || number.is_some()) {
        bail!("`file` and `call` select a call of `function`, which is missing. To choose files, give `files`.");
    }
    match subject.choose()? {
        Chosen::Command(launch) => of_command(call, launch, &arguments),
        Chosen::Expression(text) => subject.at_stop(call, &text, |expression| of_expression(expression, &arguments)),
    }
}

fn wanted_calls(cwd: &Path, arguments: &TraceCalls) -> Result<WantedCalls> {
    let mut files = vec![];
    for file in arguments.files.iter().flatten().map(|file| paths::absolute(cwd, file)) {
        if !file.exists() {
            bail!("{} does not exist. Correct `files`.", file.display());
        }
        files.push(paths::real(file));
    }
    Ok(recording::wanted_calls(files))
}

fn root_of(cwd: &Path, Selection { function, file, call, .. }: &Selection) -> Option<Root> {
    let file = file.as_ref().map(|file| trace_function::file_filter(cwd, file));
    Some(Root { function: function.clone()?, file, call: call.unwrap_or(1) })
}

fn of_expression(expression: &Expression<'_>, arguments: &TraceCalls) -> Result<CallTree> {
    let run = expression.run;
    let (observed, outcome) = expression.record(wanted_calls(&run.recipe.cwd, arguments)?)?;
    let extent = match root_of(&run.recipe.cwd, &arguments.selection).map(|root| root.find(&observed)) {
        None => Extent::All,
        Some(Some(root)) => Extent::Inside(root),
        Some(None) => bail!("The expression made no such call in your code. Leave `function` out to see them all."),
    };
    let mut warnings = Warnings::default();
    let is_ended = outcome.as_ref().err().is_none_or(|cause| cause.kind() != ErrorKind::Timeout);
    let result = match outcome {
        Ok(value) => Some(show::value(&run.environment.config, expression.text, &value.value)),
        Err(cause) if observed.calls().total() == 0 => return Err(cause),
        Err(cause) => {
            warnings.add(format!("The evaluation failed: {cause}"));
            None
        }
    };
    let tree = present(run, &observed, extent, arguments, &mut warnings);
    Ok(CallTree { complete: tree.complete && is_ended, result, run: Some(RunSummary::of(run, None, warnings)), ..tree })
}

fn of_command(call: &Call<'_>, launch: Command, arguments: &TraceCalls) -> Result<CallTree> {
    let (selection, cwd, deadline) = (&arguments.selection, launch.folder(call)?, launch.deadline());
    let wanted = wanted_calls(&cwd, arguments)?;
    let (survey, runs, extent) = match root_of(&cwd, selection) {
        Some(root) => record_root(call, &selection.in_run(launch, &root.function), &root, &wanted, deadline)?,
        None => {
            let (survey, runs) = match &selection.test {
                Some(test) => recording::record_test(&launch.launcher(call), call.context, test, &wanted, deadline)?,
                None => recording::record_default(&launch.launcher(call), call.context, &wanted, deadline)?,
            };
            (survey, runs, Extent::All)
        }
    };
    let mut warnings = Warnings::default();
    if runs > 1 {
        warnings.add(survey::RAN_TWICE);
    }
    let is_killed = matches!(survey.status, Some(Status::Signal(_)));
    if is_killed {
        warnings.add("A signal ended the program, so its last calls may be missing.");
    }
    let mut tree = present(&survey.one_shot.run, &survey.observed, extent, arguments, &mut warnings);
    tree.complete &= survey.cut_short.is_none() && !survey.is_blind && !is_killed;
    tree.run = Some(RunSummary::of(&survey.one_shot.run, survey.cut_short.as_ref(), warnings));
    Ok(tree)
}

/// Recording from the start numbers every call. If that does not get as far as the root, a breakpoint finds it.
fn record_root(
    call: &Call<'_>,
    traced: &Traced,
    root: &Root,
    wanted: &WantedCalls,
    deadline: Instant,
) -> Result<(Survey, usize, Extent)> {
    let Traced { launch, test, .. } = traced;
    let is_enough = |observed: &Observations| {
        let log = observed.calls();
        !log.is_whole() || root.find(observed).is_some_and(|index| log.calls()[index].has_ended())
    };
    let budget_ms = recording::budget_ms(deadline) / 2;
    let observe = Observe { test: test.clone(), calls: Some(wanted.clone()), budget_ms, ..Observe::default() };
    let one_shot = launch.launcher(call)(observe, Exceptions::None, deadline)?;
    let first = Survey::take(one_shot, call.context, &Plan { is_enough: &is_enough, ..Plan::default() })?;
    if let Some(index) = root.find(&first.observed).filter(|_| first.observed.calls().is_whole()) {
        return Ok((first, 1, Extent::Inside(index)));
    }
    drop(first);
    let (one_shot, entry) = trace_function::reach(call, traced, true, deadline)?;
    match entry {
        Ok(entry) => Ok((recording::record_from(one_shot, call.context, &entry, wanted)?, 2, Extent::Unnumbered)),
        Err(cut_short) => bail!("The call had not been reached yet. {}", report::explain(&cut_short)),
    }
}

fn present(
    run: &Run,
    observed: &Observations,
    extent: Extent,
    arguments: &TraceCalls,
    warnings: &mut Warnings,
) -> CallTree {
    let (config, Selection { depth, offset, .. }) = (&run.environment.config, &arguments.selection);
    let (log, value) = (observed.calls(), arguments.value.as_deref());
    let mut recorded = Recorded::new(config, Spelling::of(run), observed, std::iter::empty());
    let root = if let Extent::Inside(root) = extent { Some(root) } else { None };
    if matches!(extent, Extent::Unnumbered) {
        recorded.numbers.clear();
    }
    let mut is_inside = vec![root.is_none(); log.calls().len()];
    for (index, call) in log.calls().iter().enumerate().filter(|_| root.is_some()) {
        is_inside[index] = Some(index) == root || call.parent.is_some_and(|parent| is_inside[parent]);
    }
    let total = if root.is_some() { is_inside.iter().filter(|inside| **inside).count() as u64 } else { log.total() };
    let origin = value.and_then(|value| values::origins(log.calls(), value).into_iter().find(|it| is_inside[*it]));
    let rows = tree::rows(log.calls(), root, value);
    let show = |row: &Row, levels: usize| ShownRow {
        depth: row.depth,
        call: recorded.named_call(row.call, VALUE_CHARS),
        repeated: if row.repeated > 1 { row.repeated } else { 0 },
        varied: row.varied,
        calls_inside: if row.depth + 1 == levels { row.inside } else { 0 },
    };
    let levels = match *depth {
        Some(depth) => (depth as usize).max(1),
        None => levels_that_fit(&rows, &|row| show(row, 0).size()),
    };
    let within: Vec<_> = rows.iter().filter(|row| row.depth < levels).collect();
    let offset = offset.unwrap_or(0) as usize;
    let calls = reply::take_within(within.iter().skip(offset).map(|row| show(row, levels)), ROWS_BYTES);
    if !log.is_whole() {
        let (kept, advice) = (log.calls().len(), "Narrow it with `function` or `files`.");
        warnings.add(match log.cut() {
            Some(reason) => {
                format!("Only the first {kept} calls were recorded, and `total` is too low: {reason} {advice}")
            }
            None => format!("Only the first {kept} of {total} calls were recorded. {advice}"),
        });
    }
    if let Some(value) = value.filter(|_| origin.is_none()) {
        let how = if rows.is_empty() { "No recorded result holds" } else { "Each of these calls was given" };
        warnings.add(format!("{how} `{}`.", text::clip(value, 80)));
    }
    CallTree {
        complete: log.is_whole(),
        test: observed.focused_test().map(|test| show::test_name(config, &test.told.name)),
        result: None,
        total,
        omitted: total.saturating_sub(calls.len() as u64),
        origin: origin.map(|index| recorded.named_call(index, VALUE_CHARS)),
        truncation: Truncation::of_page(within.len(), offset, calls.len()),
        calls,
        run: None,
    }
}

/// At least the root and its callees, which may then take several pages.
fn levels_that_fit(rows: &[Row], size: &dyn Fn(&Row) -> usize) -> usize {
    let mut by_depth: Vec<&Row> = rows.iter().collect();
    by_depth.sort_by_key(|row| row.depth);
    let mut spent = 0;
    let too_many = by_depth.into_iter().find(|row| {
        spent += size(row) + 20;
        spent > ROWS_BYTES
    });
    too_many.map_or(usize::MAX, |row| row.depth.max(2))
}
