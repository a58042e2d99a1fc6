//! `trace_function`: what one call did, line by line.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::exception::Exception;
use super::launch::Command;
use super::place::Where;
use super::reply::{self, Truncation, Warnings};
use super::report::RunSummary;
use super::schema::arguments;
use super::show::{self, ChangedPaths};
use super::subject::{Chosen, Subject};
use super::{Call, Effect, Tool, breakpoints};
use crate::adapters::Exceptions;
use crate::config::Config;
use crate::dap::extension::HitCondition;
use crate::dap::observing::Observe;
use crate::error::{Result, bail};
use crate::json::{Fields, ToJson, records};
use crate::ops::inspect::changes::Observed;
use crate::ops::inspect::source;
use crate::ops::observe::survey;
use crate::ops::paths::{self, Spelling};
use crate::ops::stops::why::Why;
use crate::ops::trace::{self, Arrival, CutShort, OneShotRun, Trace};
use crate::session::{Action, Breakpoint, Run, State, Stop};

/// A trace longer than this is shown with only the first and last visits to each line.
const BRIEF_STEPS: usize = 60;
const STEPS_BYTES: usize = 16_000;
const MAX_DEPTH: u64 = 16;
pub const ENDED_INSIDE: &str = "The program ended before the call did.";

pub fn tools() -> Vec<Tool> {
    let description = "Run a command and show one call of a function: its arguments, each line run with what it \
        changed, and the result. `depth` adds callees. Leaves no session.";
    vec![Tool::new("trace_function", Effect::Runs, description, trace_function).main()]
}

arguments! {
    struct Selection(subject: Subject) {
        function: Option<String>,
        file: Option<String>,
        /// The Nth call
        call: Option<u64>,
        /// Only inside the test with this name
        test: Option<String>,
        /// Levels to show
        depth: Option<u64>,
        offset: Option<u64>,
    }

    struct TraceFunction(selection: Selection) {
        condition: Option<String>,
    }
}

/// One call of a function in a command's run.
#[derive(Clone)]
pub struct Traced {
    pub launch: Command,
    pub function: String,
    pub file: Option<String>,
    pub call: Option<u64>,
    pub test: Option<String>,
    pub condition: Option<String>,
}

impl Selection {
    pub fn in_run(&self, launch: Command, function: &str) -> Traced {
        let Self { file, call, test, .. } = self.clone();
        Traced { launch, function: function.to_owned(), file, call, test, condition: None }
    }
}

records! {
    struct TracedCall {
        complete: bool,
        function: Option<String>,
        file: Option<String>,
        args: Fields,
        result: CallResult as inline,
        steps: Vec<Step>,
        omitted: usize,
        truncation: Option<Truncation>,
        not_compared: Vec<String> as unless_empty,
        run: RunSummary as inline,
    }

    pub struct CallResult {
        returned: Option<String>,
        raised: Option<Exception>,
    }

    pub struct Step {
        omitted_before: usize as unless_empty,
        depth: usize as unless_empty,
        function: Option<String>,
        args: Fields as unless_empty,
        line: i64,
        source: String,
        changed: Fields as unless_empty,
        paths: ChangedPaths as inline,
        yielded: Option<String>,
        result: CallResult as inline,
    }
}

/// A `file` that does not exist is the end of a path.
pub fn file_filter(cwd: &Path, file: &str) -> PathBuf {
    let path = paths::absolute(cwd, file);
    if path.exists() { paths::real(path) } else { PathBuf::from(file) }
}

/// Runs the program up to the start of the wanted call, or until it is cut short. A call that never came is an error that
/// says why. With `observes`, the adapter is ready to record calls.
pub fn reach(
    call: &Call<'_>,
    traced: &Traced,
    observes: bool,
    deadline: Instant,
) -> Result<(OneShotRun, std::result::Result<Arc<Stop>, CutShort>)> {
    let Traced { launch, function, file, call: number, test, condition } = traced;
    let number = number.unwrap_or(1);
    if number == 0 {
        bail!("`call` is 0, but calls are counted from 1.");
    }
    let (session, mut recipe) = launch.prepare(call)?;
    recipe.exceptions = Exceptions::None;
    recipe.observe = (observes || test.is_some()).then(|| Observe {
        test: test.clone(),
        records_later: observes,
        ..Observe::default()
    });
    let place = Where::function(function.clone(), condition.clone());
    let mut breakpoint = place.check(&session, &recipe.cwd, Action::Stop, None)?.breakpoint;
    // The adapter counts faster than we do, but cannot leave out namesakes in other files.
    let counted_here = if file.is_some() { number } else { 1 };
    breakpoint.hit_condition = (number > counted_here).then(|| (String::new(), HitCondition::From(number)));
    breakpoints::add(&session, breakpoint.clone())?;
    let file = file.as_ref().map(|file| file_filter(&recipe.cwd, file));
    recipe.just_my_code &= !file.as_ref().is_some_and(|file| session.language.is_installed_file(file));
    let one_shot = OneShotRun::start(call.debugger.register(session, false)?, recipe, deadline)?;
    let passed = match trace::reach(&one_shot, call.context, counted_here, file.as_deref())? {
        Arrival::Reached(entry) => return Ok((one_shot, Ok(entry))),
        Arrival::CutShort(cut_short) => return Ok((one_shot, Err(cut_short))),
        Arrival::Missed(passed) => passed,
    };
    if let Some(whole) = survey::retry_with_whole_name(&one_shot.run, test.as_deref())? {
        drop(one_shot);
        let again = reach(call, &Traced { test: Some(whole), ..traced.clone() }, observes, deadline)?;
        again.0.run.update(|state| state.warn(survey::RAN_TWICE.into()));
        return Ok(again);
    }
    let cause = one_shot.run.read(|state| why_never_reached(state, &breakpoint, passed));
    let ending = RunSummary::of(&one_shot.run, None, Warnings::default()).to_json();
    let within = test.as_ref().map(|test| format!(" in the test `{test}`")).unwrap_or_default();
    bail!(
        "`{}` never reached call {number} of `{function}`{within}: {cause}. Check the name and the command. The run: {ending}",
        launch.command
    )
}

/// Runs the program up to the end of the wanted call.
pub fn run(call: &Call<'_>, traced: &Traced, depth: usize, deadline: Instant) -> Result<(OneShotRun, Trace)> {
    let (one_shot, entry) = reach(call, traced, false, deadline)?;
    let trace = match entry {
        Ok(entry) => trace::follow(&one_shot, call.context, entry, depth)?,
        Err(cut_short) => Trace { cut_short: Some(cut_short), ..Trace::default() },
    };
    Ok((one_shot, trace))
}

fn why_never_reached(state: &State, breakpoint: &Breakpoint, passed: u64) -> String {
    let error = state.breakpoints().tally(breakpoint.key).error.as_deref().unwrap_or_default();
    let cause = match Why::of(state, breakpoint) {
        None => format!("it was called {passed} time(s) in that `file`"),
        Some(Why::ConditionError) => format!("the condition failed: {error}"),
        Some(Why::ConditionNeverTrue) if breakpoint.condition.is_none() => "it was called fewer times".into(),
        Some(Why::ConditionNeverTrue) => "too few calls met the condition".into(),
        Some(_) if state.breakpoints().blind_spot().is_some() => {
            "no such call was seen, but not all could be seen".into()
        }
        Some(_) => "no function of that name was called (one in an installed package needs its `file`)".into(),
    };
    let is_counted_apart = breakpoint.hit_condition.is_some() && state.targets_so_far() > 1;
    if is_counted_apart { format!("{cause}, counting each process by itself") } else { cause }
}

fn trace_function(call: &Call<'_>, TraceFunction { selection, condition }: TraceFunction) -> Result<TracedCall> {
    let Selection { subject, function, file, call: number, .. } = &selection;
    let depth = selection.depth.unwrap_or(0).min(MAX_DEPTH) as usize;
    match (subject.choose()?, function) {
        (Chosen::Command(launch), Some(function)) => {
            let traced = Traced { condition, ..selection.in_run(launch, function) };
            let (one_shot, trace) = run(call, &traced, depth, subject.deadline())?;
            Ok(present(&one_shot.run, &trace, selection.offset))
        }
        (Chosen::Command(_), None) => bail!("The required argument `function` is missing."),
        _ if condition.is_some() || selection.test.is_some() => bail!("`condition` and `test` need a `command`."),
        (Chosen::Expression(text), _) => subject.at_stop(call, &text, |expression| {
            let file = file.as_ref().map(|file| file_filter(&expression.run.recipe.cwd, file));
            let trace = expression.follow(function.clone(), file, number.unwrap_or(1), depth)?;
            Ok(present(expression.run, &trace, selection.offset))
        }),
    }
}

fn present(run: &Run, trace: &Trace, offset: Option<u64>) -> TracedCall {
    let (config, offset) = (&run.environment.config, offset.map(|offset| offset as usize));
    let mut warnings = Warnings::default();
    if trace.entry.is_none() {
        warnings.add("The call had not been reached yet.");
    } else if trace.ended_inside {
        warnings.add(ENDED_INSIDE);
    }
    let steps = match offset {
        Some(offset) => {
            reply::take_within(trace.steps.iter().skip(offset).map(|step| Step::of(config, step)), STEPS_BYTES)
        }
        None => abridge(config, &trace.steps),
    };
    TracedCall {
        complete: trace.cut_short.is_none() && trace.not_compared.is_empty(),
        function: trace.entry.as_ref().map(show::name_of),
        file: trace.entry.as_ref().and_then(|entry| Spelling::of(run).file_of(entry)),
        args: show_arguments(config, &trace.args),
        result: CallResult::of(config, &trace.result),
        omitted: trace.steps.len() - steps.len(),
        truncation: offset.and_then(|offset| Truncation::of_page(trace.steps.len(), offset, steps.len())),
        steps,
        not_compared: show::not_compared(config, &trace.not_compared),
        run: RunSummary::of(run, trace.cut_short.as_ref(), warnings),
    }
}

/// A value that the caller did not ask for by name.
pub fn show_unasked(config: &Config, name: &str, value: Option<&Observed>) -> Option<String> {
    value.filter(|_| !config.explicit_variables).map(|value| show::value(config, name, &value.preview))
}

fn show_arguments(config: &Config, arguments: &[(String, Observed)]) -> Fields {
    show::locals(config, arguments.iter().map(|(name, value)| (name.as_str(), value.preview.as_str())))
}

impl CallResult {
    pub fn of(config: &Config, result: &trace::CallResult) -> Self {
        let returned = show_unasked(config, "", result.returned.as_ref());
        Self { returned, raised: Exception::of(config, result.raised.as_ref()) }
    }
}

impl Step {
    pub fn of(config: &Config, step: &trace::Step) -> Self {
        let (changed, paths) = show::changes(config, &step.changes);
        Self {
            omitted_before: 0,
            depth: step.level,
            function: (step.level > 0).then(|| step.function.clone()),
            args: show_arguments(config, &step.args),
            line: step.line,
            source: source::shown_line(config.masking(), &step.source),
            changed,
            paths,
            yielded: show_unasked(config, "", step.yielded.as_ref()),
            result: CallResult::of(config, &step.result),
        }
    }
}

/// Keeps the first and last visits to each line, so that a loop keeps its first and last passes, and a branch that it
/// took only once, in the middle, is kept too.
fn abridge(config: &Config, steps: &[trace::Step]) -> Vec<Step> {
    let mut kept = vec![];
    for ends in [BRIEF_STEPS, 3, 2, 1] {
        kept = outermost_visits(steps, ends);
        if kept.len() <= BRIEF_STEPS {
            break;
        }
    }
    loop {
        let mut shown = vec![];
        let mut next = 0;
        for &index in &kept {
            shown.push(Step { omitted_before: index - next, ..Step::of(config, &steps[index]) });
            next = index + 1;
        }
        if shown.size() <= STEPS_BYTES {
            return shown;
        }
        kept.drain(kept.len() * 3 / 8..(kept.len() * 5).div_ceil(8));
    }
}

/// The indices of the steps that are among the first `ends` or the last `ends` visits to their line.
fn outermost_visits(steps: &[trace::Step], ends: usize) -> Vec<usize> {
    let mut visits: HashMap<(&str, i64), Vec<usize>> = HashMap::new();
    for (index, step) in steps.iter().enumerate() {
        visits.entry((&step.function, step.line)).or_default().push(index);
    }
    let mut is_kept = vec![false; steps.len()];
    for indices in visits.values() {
        for index in indices.iter().take(ends).chain(indices.iter().rev().take(ends)) {
            is_kept[*index] = true;
        }
    }
    (0..steps.len()).filter(|index| is_kept[*index]).collect()
}
