//! `compare_runs` without a function: it finds the call at which two runs part, and then the line in it.

use std::time::Instant;

use super::compare_runs::{self, Compared, Divergence, Sides, Values};
use super::launch::Command;
use super::recorded::{NamedCall, Recorded};
use super::reply::Warnings;
use super::show::{self, Exit};
use super::trace_function::Traced;
use super::{Call, report};
use crate::dap::observing::TestState;
use crate::dap::preview;
use crate::error::Result;
use crate::json::{ToJson, records};
use crate::ops::inspect::changes::MAX_PATHS;
use crate::ops::inspect::source;
use crate::ops::observe::both::Both;
use crate::ops::observe::diverge::{self, Side};
use crate::ops::observe::survey::Survey;
use crate::ops::paths::Spelling;
use crate::ops::trace::compare::EXIT_CODE;
use crate::session::observed;

const VALUE_CHARS: usize = 200;
const ALL_VARY: &str = "This call also gives another result when the first command runs again, as do all that differ.";

records! {
    struct Ended {
        ended: bool,
        exit: Exit as inline,
    }

    struct Outcome {
        failed: bool,
    }
}

impl Outcome {
    fn of(state: Option<TestState>) -> Self {
        Self { failed: state != Some(TestState::Passed) }
    }
}

pub fn compare(call: &Call<'_>, launches: [Command; 2], test: Option<&str>, deadline: Instant) -> Result<Compared> {
    let config = call.debugger.config();
    let launchers = launches.each_ref().map(|launch| launch.launcher(call));
    let both = Both::record([&launchers[0], &launchers[1]], call.context, test, deadline)?;
    let (surveys, mut runs) = (both.surveys.each_ref(), both.runs);
    let sides = surveys.map(Side::of);
    let recorded =
        surveys.map(|it| Recorded::new(config, Spelling::of(&it.one_shot.run), &it.observed, std::iter::empty()));
    let named = |side: usize, index: usize| recorded[side].named_call(index, VALUE_CHARS);
    let gaps: Vec<_> = ["a", "b"].into_iter().zip(surveys).filter_map(|(side, survey)| gap(side, survey)).collect();
    let is_whole = gaps.is_empty();
    let knows_exits =
        both.test.is_none() && surveys.iter().all(|it| !it.one_shot.run.recipe.line_result.hides_exit_code);
    let ended = |survey: &Survey| Ended { ended: true, exit: Exit::of(survey.status.as_ref().filter(|_| knows_exits)) };
    let outcomes = surveys.map(|survey| survey.observed.focused_test().map(|test| test.told.state));

    let mut pairs = diverge::other_results(sides.each_ref());
    // Who gives one command twice is asking what varies.
    let is_repeat = (&launches[0].command, &launches[0].cwd) == (&launches[1].command, &launches[1].cwd);
    let mut varying = None;
    if pairs.len() > 1 && !is_repeat {
        varying = both.varying_calls(&launchers[0], call.context, deadline)?;
        runs[0] += usize::from(varying.is_some());
    }
    let varies = |[one, _]: &[usize; 2]| varying.as_ref().is_some_and(|calls| calls.contains(one));
    let all_vary = pairs.iter().all(varies);
    pairs.retain(|pair| all_vary || !varies(pair));

    let mut compared = match diverge::other_call(sides.each_ref()) {
        _ if !pairs.is_empty() => {
            let mut trace = |pair: &[usize; 2]| {
                runs = runs.map(|count| count + 1);
                in_one_call(call, &launches, &both.test, [0, 1].map(|side| named(side, pair[side])), deadline)
            };
            // Arguments whose previews are cut may differ unseen. A trace reads them whole.
            let is_sure = |[one, _]: &&[usize; 2]| cut_arguments(&sides[0].calls[*one]).next().is_none();
            let mut compared = trace(&pairs[0])?;
            match pairs.iter().find(is_sure) {
                Some(sure) if *sure == pairs[0] => {}
                Some(sure) if compared.differing_args.is_some() => compared = trace(sure)?,
                _ if compared.step_counts.is_some() => {}
                _ => {
                    compared.not_compared.extend(cut_arguments(&sides[0].calls[pairs[0][0]]).map(str::to_owned));
                    compared.complete = false;
                }
            }
            compared.warning.add_all(all_vary.then(|| ALL_VARY.into()));
            compared
        }
        Some(index) if is_whole || sides.iter().all(|side| index < side.calls.len()) => {
            let next = |side: usize| (index < sides[side].calls.len()).then(|| named(side, index));
            let shown = [0, 1].map(|side| next(side).map_or_else(|| ended(surveys[side]).to_json(), |it| it.to_json()));
            let place = next(0).or_else(|| next(1));
            let mut compared = differing(place.map(|place| at(call, &place, "path", Sides::of(shown))));
            compared.warning.add("No call got the same arguments in both runs and gave another result.");
            compared
        }
        None if is_whole && outcomes[0] != outcomes[1] => {
            let mut compared = Compared { results: Some(Sides::of(outcomes.map(Outcome::of))), ..differing(None) };
            compared.warning.add("The test's outcomes differ, but none of its calls does.");
            compared
        }
        None if is_whole && knows_exits && surveys[0].status != surveys[1].status => {
            Compared { results: Some(Sides::of(surveys.map(ended))), ..differing(None) }
        }
        _ => {
            let mut not_compared = cut_values(&sides[0], &recorded[0]);
            not_compared.extend((!knows_exits && both.test.is_none()).then(|| EXIT_CODE.to_owned()));
            let complete = is_whole && not_compared.is_empty() && !sides[0].calls.is_empty();
            let mut warning = Warnings::default();
            warning.add_all(sides[0].calls.is_empty().then(|| "None of your functions was called.".into()));
            for (side, survey) in ["a", "b"].into_iter().zip(surveys) {
                let whose_result = survey.one_shot.run.recipe.line_result.whose.as_ref();
                warning.add_all(whose_result.map(|whose| format!("Run {side}: {whose}")));
            }
            Compared { identical: complete.then_some(true), complete, not_compared, warning, ..Compared::default() }
        }
    };
    compared.complete &= is_whole;
    compared.warning.add_all(match runs {
        [1, 1] => None,
        [2, 2] => Some("Each command ran twice.".into()),
        [a, b] => Some(format!("The commands were started {a} and {b} times.")),
    });
    compared.warning.add_all(gaps);
    compared.test = both.test.as_ref().map(|test| show::test_name(config, test));
    compared.call_counts = Some(Sides::of(surveys.map(|survey| survey.observed.calls().total())));
    Ok(compared)
}

fn gap(side: &str, survey: &Survey) -> Option<String> {
    let log = survey.observed.calls();
    let cut = (!log.is_whole()).then(|| format!("Only the first {} calls were recorded.", log.calls().len()));
    let blind = survey.one_shot.run.read(|state| state.breakpoints().blind_spot().map(str::to_owned));
    Some(format!("Run {side}: {}", survey.cut_short.as_ref().map(report::explain).or(cut).or(blind)?))
}

fn differing(divergence: Option<Divergence>) -> Compared {
    Compared { identical: Some(false), complete: true, divergence, ..Compared::default() }
}

fn at(call: &Call<'_>, place: &NamedCall, kind: &'static str, sides: Sides) -> Divergence {
    Divergence {
        kind,
        function: Some(place.function.clone()),
        file: Some(place.file.clone()),
        call: place.call.call,
        args: None,
        line: place.line,
        source: source::shown_at(call.debugger.config().masking(), place.file.as_ref(), place.line).unwrap_or_default(),
        values: Values { sides, ..Values::default() },
    }
}

/// Traces both calls for the line at which they part. If that cannot be had, their results are the answer.
fn in_one_call(
    call: &Call<'_>,
    launches: &[Command; 2],
    test: &Option<String>,
    pair: [NamedCall; 2],
    deadline: Instant,
) -> Result<Compared> {
    let traced = [0, 1].map(|side| Traced {
        launch: launches[side].clone(),
        function: pair[side].function.clone(),
        file: Some(pair[side].file.clone()),
        call: pair[side].call.call,
        test: test.clone(),
        condition: None,
    });
    let mut found = at(call, &pair[0], "result", Sides::of(pair.each_ref().map(|named| named.call.to_json())));
    found.args = Some(pair[0].call.args.clone());
    let mut compared = compare_runs::compare_traces(call, &traced, deadline).unwrap_or_default();
    call.context.check()?;
    if let Some(Divergence { kind, line, source, values, .. }) = compared.divergence.take() {
        compared.divergence = Some(Divergence { kind, line, source, values, ..found });
    } else {
        compared = Compared { differing_args: compared.differing_args, ..differing(Some(found)) };
        compared.warning.add("A trace did not show the line at which these calls part.");
    }
    Ok(compared)
}

fn cut_arguments(call: &observed::Call) -> impl Iterator<Item = &str> {
    call.args.iter().filter(|(_, value)| preview::leaves_out(value)).map(|(name, _)| name.as_str())
}

/// The arguments and results whose previews are cut, so that they may differ unseen.
fn cut_values(side: &Side<'_>, recorded: &Recorded<'_>) -> Vec<String> {
    let mut paths: Vec<String> = vec![];
    for call in side.calls {
        let cut = cut_arguments(call).chain(call.results().any(preview::leaves_out).then_some("(result)"));
        for path in cut.map(|name| format!("{}: {name}", recorded.name(call.function))) {
            if paths.len() < MAX_PATHS && !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
}
