//! `compare_runs` without a function: it finds the call at which two runs part, and then the line in it.

use std::time::Instant;

use super::compare_runs::{self, Compared, Divergence, Sides, Values};
use super::launch::Command;
use super::recorded::{NamedCall, Recorded};
use super::reply::Warnings;
use super::show::Exit;
use super::trace_function::Traced;
use super::{Call, report};
use crate::dap::preview;
use crate::error::Result;
use crate::json::{ToJson, records};
use crate::ops::inspect::changes::MAX_PATHS;
use crate::ops::inspect::source;
use crate::ops::observe::diverge::{self, Parting, Side};
use crate::ops::observe::recording;
use crate::ops::observe::survey::Survey;
use crate::ops::paths::{self, Spelling};
use crate::ops::trace::compare::EXIT_CODE;

const VALUE_CHARS: usize = 200;

records! {
    struct Ended {
        ended: bool,
        exit: Exit as inline,
    }
}

pub fn compare(call: &Call<'_>, launches: [Command; 2], deadline: Instant) -> Result<Compared> {
    let (config, began) = (call.debugger.config(), Instant::now());
    let record = |launch: &Command, thirds: u32| {
        let deadline = began + deadline.saturating_duration_since(began) * thirds / 3;
        recording::record(&launch.launcher(call), call.context, None, &recording::wanted_calls(vec![]), deadline)
    };
    let surveys = [&record(&launches[0], 1)?, &record(&launches[1], 2)?];
    let roots = surveys.map(|survey| paths::real(&survey.one_shot.run.recipe.cwd));
    let sides = [0, 1].map(|side| {
        let observed = &surveys[side].observed;
        Side { code: observed.code(), calls: observed.calls().calls(), root: &roots[side] }
    });
    let recorded =
        surveys.map(|it| Recorded::new(config, Spelling::of(&it.one_shot.run), &it.observed, std::iter::empty()));
    let named = |side: usize, index: usize| recorded[side].named_call(index, VALUE_CHARS);
    let gaps: Vec<_> = ["a", "b"].into_iter().zip(surveys).filter_map(|(side, survey)| gap(side, survey)).collect();
    let is_whole = gaps.is_empty();
    let knows_exits = surveys.iter().all(|survey| !survey.one_shot.run.recipe.line_result.hides_exit_code);
    let ended = |survey: &Survey| Ended { ended: true, exit: Exit::of(survey.status.as_ref().filter(|_| knows_exits)) };
    let mut compared = match diverge::first_parting(sides.each_ref()) {
        Some(Parting::Result(pair)) => {
            in_one_call(call, launches, [0, 1].map(|side| named(side, pair[side])), deadline)?
        }
        Some(Parting::Path(index)) if is_whole || sides.iter().all(|side| index < side.calls.len()) => {
            let next = |side: usize| (index < sides[side].calls.len()).then(|| named(side, index));
            let shown = [0, 1].map(|side| next(side).map_or_else(|| ended(surveys[side]).to_json(), |it| it.to_json()));
            let place = next(0).or_else(|| next(1));
            let mut compared = differing(place.map(|place| at(call, &place, "path", Sides::of(shown))));
            compared.warning.add("No call got the same arguments in both runs and gave another result.");
            compared
        }
        None if is_whole && knows_exits && surveys[0].status != surveys[1].status => {
            Compared { results: Some(Sides::of(surveys.map(ended))), ..differing(None) }
        }
        _ => {
            let mut not_compared = cut_values(&sides[0], &recorded[0]);
            not_compared.extend((!knows_exits).then(|| EXIT_CODE.to_owned()));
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
    compared.warning.add_all(gaps);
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
fn in_one_call(call: &Call<'_>, launches: [Command; 2], pair: [NamedCall; 2], deadline: Instant) -> Result<Compared> {
    let traced = [0, 1].map(|side| Traced {
        launch: launches[side].clone(),
        function: pair[side].function.clone(),
        file: Some(pair[side].file.clone()),
        call: pair[side].call.call,
        test: None,
        condition: None,
    });
    let mut found = at(call, &pair[0], "result", Sides::of(pair.each_ref().map(|named| named.call.to_json())));
    found.args = Some(pair[0].call.args.clone());
    let mut compared = compare_runs::compare_traces(call, &traced, deadline).unwrap_or_default();
    call.context.check()?;
    if let Some(Divergence { kind, line, source, values, .. }) = compared.divergence.take() {
        compared.divergence = Some(Divergence { kind, line, source, values, ..found });
        compared.warning.add("Each command ran twice.");
    } else {
        compared = differing(Some(found));
        compared.warning.add("Each command ran again, but that did not show the line at which these calls part.");
    }
    Ok(compared)
}

/// The arguments and results whose previews are cut, so that they may differ unseen.
fn cut_values(side: &Side<'_>, recorded: &Recorded<'_>) -> Vec<String> {
    let mut paths: Vec<String> = vec![];
    for call in side.calls {
        let args = call.args.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let cut = args.chain(call.results().map(|result| ("(result)", result))).filter(|it| preview::leaves_out(it.1));
        for path in cut.map(|(name, _)| format!("{}: {name}", recorded.name(call.function))) {
            if paths.len() < MAX_PATHS && !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
}
