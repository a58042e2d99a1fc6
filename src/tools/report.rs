//! The stop report: what every tool that starts, resumes, pauses or waits answers with.

use std::time::{Duration, Instant};

use super::paused::Paused;
use super::reply::{self, Warnings};
use super::show::Exit;
use super::{Call, advice};
use crate::error::Result;
use crate::json::{Json, ToJson, records};
use crate::ops::stops::wait::{self, Idle, Outcome, Wait};
use crate::ops::stops::why::Why;
use crate::ops::trace::CutShort;
use crate::session::{Activity, Breakpoint, Ending, Reason, Run, State};

pub const LAUNCH_WAIT_MS: u64 = 30_000;
/// Under the minute after which many clients give up.
pub const SEVERAL_RUNS_WAIT_MS: u64 = 50_000;
pub const RESUME_WAIT_MS: u64 = 10_000;
const MAX_WAIT_MS: u64 = 24 * 3_600_000;
const OUTPUT_BYTES: usize = 3000;
const BREAKPOINTS_BYTES: usize = 12_000;

records! {
    pub struct Report {
        state: Activity,
        /// Why the run failed.
        error: Option<String>,
        exit: Exit as inline,
        paused: Option<Paused> as inline,
        idleness: Idleness as inline,
        hint: Option<&'static str>,
        breakpoints: Option<Vec<BreakpointOutcome>>,
        breakpoints_omitted: usize as unless_empty,
        warning: Warnings,
        news: News as inline,
        session_id: Option<String>,
        language: Option<String>,
        runtime: Option<String>,
        message: Option<String>,
    }

    #[derive(Default)]
    pub struct Idleness {
        waiting_for: Option<&'static str>,
        listening: Vec<u16> as unless_empty,
    }

    /// The output since the last report.
    #[derive(Default)]
    pub struct News {
        output: String as unless_empty,
        output_omitted: Option<OutputOmitted>,
    }

    pub struct OutputOmitted {
        bytes: u64,
        since: u64,
    }

    /// What became of a breakpoint in a run that is over.
    pub struct BreakpointOutcome {
        file: Option<String>,
        line: Option<i64>,
        function: Option<String>,
        hits: u64,
        why: Option<&'static str>,
        /// Why `why` is unknown.
        reason: Option<String>,
        error: Option<String>,
        id: Option<String>,
    }

    /// How a one-call tool's run went.
    pub struct RunSummary {
        exit: Exit as inline,
        idleness: Idleness as inline,
        warning: Warnings,
        output: String as unless_empty,
    }
}

impl ToJson for Activity {
    fn to_json(&self) -> Json {
        self.name().to_json()
    }
}

impl ToJson for Reason {
    fn to_json(&self) -> Json {
        self.name().to_json()
    }
}

pub fn deadline(wait_ms: Option<u64>, default_ms: u64) -> Instant {
    Instant::now() + Duration::from_millis(wait_ms.unwrap_or(default_ms).min(MAX_WAIT_MS))
}

impl Report {
    pub fn new(state: Activity) -> Self {
        Self {
            state,
            error: None,
            exit: Exit::default(),
            paused: None,
            idleness: Idleness::default(),
            hint: None,
            breakpoints: None,
            breakpoints_omitted: 0,
            warning: Warnings::default(),
            news: News::default(),
            session_id: None,
            language: None,
            runtime: None,
            message: None,
        }
    }

    pub fn after(call: &Call<'_>, run: &Run, wait: &Wait<'_>) -> Result<Self> {
        Self::of(call, run, wait::wait(run, call.context, wait)?)
    }

    /// How things stand now.
    pub fn now(call: &Call<'_>, run: &Run) -> Result<Self> {
        Self::after(call, run, &Wait::until(Instant::now()))
    }

    pub fn of(call: &Call<'_>, run: &Run, outcome: Outcome) -> Result<Self> {
        let mut report = match outcome {
            Outcome::Stopped(stop) => {
                let mut report = Self::new(Activity::Paused);
                report.paused = Some(Paused::of(run, call.context, &stop, &mut report.warning)?);
                // The adapter may have died of being asked for the locals.
                if run.read(|state| matches!(state.lifecycle().ending(), Some(Ending::Failed(_)))) {
                    return Self::now(call, run);
                }
                call.context.carry(&stop);
                report
            }
            Outcome::Running(idle) => {
                // A stop may have landed since the wait ran out. The next wait reports it.
                let is_starting = run.read(State::activity) == Activity::Initializing;
                let state = if is_starting { Activity::Initializing } else { Activity::Running };
                let hint = match (idle.stdin, idle.ports.is_empty()) {
                    (_, false) => advice::requests(run),
                    (false, true) => advice::unseen_wait(run),
                    (true, true) => None,
                };
                Self { idleness: Idleness::of(&idle), hint, ..Self::new(state) }
            }
            Outcome::Ended => {
                let mut report = run.read(Self::ended);
                report.warning.add_all(advice::missed_failure(run));
                report.warning.add_all(run.recipe.line_result.whose.clone());
                report
            }
        };
        // A cancelled call is never answered, so it must not use up the news.
        call.context.check()?;
        report.news = News::take(run, &mut report.warning);
        report.session_id = Some(run.session_id.clone());
        Ok(report)
    }

    fn ended(state: &State) -> Self {
        let ending = state.lifecycle().ending();
        if let Some(Ending::Failed(cause)) = ending {
            return Self { error: Some(cause.clone()), ..Self::new(Activity::Error) };
        }
        let wanted = state.breakpoints().wanted();
        let outcomes = wanted.iter().map(|breakpoint| BreakpointOutcome::of(state, breakpoint));
        let shown = reply::take_within(outcomes, BREAKPOINTS_BYTES);
        let mut report = Self {
            exit: Exit::of(state.lifecycle().status()),
            breakpoints_omitted: wanted.len() - shown.len(),
            breakpoints: Some(shown),
            ..Self::new(Activity::Stopped)
        };
        if matches!(ending, Some(Ending::Closed { .. })) {
            report.warning.add("The run was closed, restarted or detached by another call.");
        }
        report
    }

    pub fn with_warning(mut self, warning: &str) -> Self {
        self.warning.add(warning);
        self
    }

    pub fn with_message(self, message: &str) -> Self {
        Self { message: Some(message.to_owned()), ..self }
    }
}

impl Idleness {
    fn of(idle: &Idle) -> Self {
        Self { waiting_for: idle.stdin.then_some("stdin"), listening: idle.ports.clone() }
    }
}

impl News {
    /// Also moves the run's new warnings to `warnings`.
    pub fn take(run: &Run, warnings: &mut Warnings) -> Self {
        run.settle_output();
        let news = run.update(|state| {
            warnings.add_all(state.transcript_mut().take_warnings());
            state.transcript_mut().output_mut().take_news(OUTPUT_BYTES)
        });
        let output_omitted = (news.omitted > 0).then_some(OutputOmitted { bytes: news.omitted, since: news.since });
        Self { output: news.text, output_omitted }
    }
}

impl BreakpointOutcome {
    pub fn of(state: &State, breakpoint: &Breakpoint) -> Self {
        let (tally, why) = (state.breakpoints().tally(breakpoint.key), Why::of(state, breakpoint));
        Self {
            file: breakpoint.line().map(|line| line.file.clone()),
            line: tally.bound_line.or(breakpoint.line().map(|line| line.number)),
            function: breakpoint.function().map(str::to_owned),
            hits: tally.hits,
            why: why.as_ref().map(Why::name),
            reason: if let Some(Why::Unknown(reason)) = why { Some(reason) } else { None },
            error: tally.error.clone(),
            id: Some(breakpoint.id.clone()),
        }
    }
}

impl RunSummary {
    /// It names no omitted output, since no session is left to fetch that from.
    pub fn of(run: &Run, cut_short: Option<&CutShort>, mut warning: Warnings) -> Self {
        let mut idleness = Idleness::default();
        if let Some(cut_short) = cut_short {
            warning.add(explain(cut_short));
        }
        if let Some(CutShort::Waiting(idle)) = cut_short {
            idleness = Idleness::of(idle);
        }
        warning.add_all(run.recipe.line_result.whose.clone());
        let output = News::take(run, &mut warning).output;
        Self { exit: run.read(|state| Exit::of(state.lifecycle().status())), idleness, warning, output }
    }
}

pub fn explain(cut_short: &CutShort) -> String {
    match cut_short {
        CutShort::Waiting(idle) if idle.stdin => {
            "The program was waiting for input, so this is not all. Give it `stdin`.".into()
        }
        CutShort::Waiting(_) => "Time ran out, so this is not all. Raise `waitMs`.".into(),
        CutShort::Lost(reason) => format!("The call could not be followed to its end, so this is not all. {reason}"),
    }
}
