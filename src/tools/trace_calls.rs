//! `trace_calls`: the tree of the user's calls, with their arguments and results.

use std::time::Instant;

use super::launch::Command;
use super::recorded::{NamedCall, Recorded};
use super::reply::{self, Truncation, Warnings};
use super::report::RunSummary;
use super::schema::arguments;
use super::trace_function::{self, Traced};
use super::{Call, Effect, Tool, report, show};
use crate::adapters::Exceptions;
use crate::config::Config;
use crate::dap::observing::{Observe, WantedCalls};
use crate::error::{Result, bail};
use crate::json::{ToJson, records};
use crate::ops::observe::recording::{self, Root};
use crate::ops::observe::survey::{self, Plan, Survey};
use crate::ops::observe::tree::{self, Row};
use crate::ops::observe::values;
use crate::ops::paths::{self, Spelling};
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
    struct TraceCalls(launch: Command) {
        function: Option<String>,
        file: Option<String>,
        call: Option<u64>,
        test: Option<String>,
        files: Option<Vec<String>>,
        depth: Option<u64>,
        value: Option<String>,
        offset: Option<u64>,
    }
}

records! {
    struct CallTree {
        complete: bool,
        test: Option<String>,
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
    if arguments.function.is_none() && (arguments.file.is_some() || arguments.call.is_some()) {
        bail!("`file` and `call` select a call of `function`, which is missing. To choose files, give `files`.");
    }
    let (launch, deadline) = (arguments.launch.launcher(call), arguments.launch.deadline());
    let cwd = arguments.launch.folder(call)?;
    let mut files = vec![];
    for file in arguments.files.iter().flatten().map(|file| paths::absolute(&cwd, file)) {
        if !file.exists() {
            bail!("{} does not exist. Correct `files`.", file.display());
        }
        files.push(paths::real(file));
    }
    let wanted = recording::wanted_calls(files);
    let (survey, runs, extent) = match (&arguments.function, &arguments.test) {
        (Some(function), _) => record_root(call, &arguments, function, &wanted, deadline)?,
        (None, test) => {
            let (survey, runs) = match test {
                Some(test) => recording::record_test(&launch, call.context, test, &wanted, deadline)?,
                None => recording::record_default(&launch, call.context, &wanted, deadline)?,
            };
            (survey, runs, Extent::All)
        }
    };
    let mut warnings = Warnings::default();
    if runs > 1 {
        warnings.add(survey::RAN_TWICE);
    }
    let spelling = Spelling::of(&survey.one_shot.run);
    let mut tree = present(call.debugger.config(), spelling, &survey.observed, extent, &arguments, &mut warnings);
    tree.complete &= survey.cut_short.is_none() && !survey.is_blind;
    tree.run = Some(RunSummary::of(&survey.one_shot, survey.cut_short.as_ref(), warnings));
    Ok(tree)
}

/// Recording from the start numbers every call. If that does not get as far as the root, a breakpoint finds it.
fn record_root(
    call: &Call<'_>,
    arguments: &TraceCalls,
    function: &str,
    wanted: &WantedCalls,
    deadline: Instant,
) -> Result<(Survey, usize, Extent)> {
    let TraceCalls { launch, file, call: number, test, .. } = arguments.clone();
    let path = file.as_ref().map(|file| trace_function::file_filter(&launch.folder(call).unwrap_or_default(), file));
    let root = Root { function, file: path.as_deref(), call: number.unwrap_or(1) };
    let found = |observed: &Observations| root.find(observed).filter(|it| observed.calls().calls()[*it].has_ended());
    let is_enough = |observed: &Observations| !observed.calls().is_whole() || found(observed).is_some();
    let budget_ms = recording::budget_ms(deadline) / 2;
    let observe = Observe { test: test.clone(), calls: Some(wanted.clone()), budget_ms, ..Observe::default() };
    let one_shot = launch.launcher(call)(observe, Exceptions::None, deadline)?;
    let first = Survey::take(one_shot, call.context, &Plan { is_enough: &is_enough, ..Plan::default() })?;
    if let Some(index) = root.find(&first.observed).filter(|_| first.observed.calls().is_whole()) {
        return Ok((first, 1, Extent::Inside(index)));
    }
    drop(first);
    let traced = Traced { launch, function: function.to_owned(), file, call: number, test };
    let (one_shot, entry) = trace_function::reach(call, &traced, None, true, deadline)?;
    match entry {
        Ok(entry) => Ok((recording::record_from(one_shot, call.context, &entry, wanted)?, 2, Extent::Unnumbered)),
        Err(cut_short) => bail!("The call had not been reached yet. {}", report::explain(&cut_short)),
    }
}

fn present(
    config: &Config,
    spelling: Spelling,
    observed: &Observations,
    extent: Extent,
    arguments: &TraceCalls,
    warnings: &mut Warnings,
) -> CallTree {
    let (log, value) = (observed.calls(), arguments.value.as_deref());
    let mut recorded = Recorded::new(config, spelling, observed, std::iter::empty());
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
    let levels = match arguments.depth {
        Some(depth) => (depth as usize).max(1),
        None => levels_that_fit(&rows, &|row| show(row, 0).size()),
    };
    let within: Vec<_> = rows.iter().filter(|row| row.depth < levels).collect();
    let offset = arguments.offset.unwrap_or(0) as usize;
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
