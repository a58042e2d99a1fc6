//! Waiting for the program: to stop, to end, or to sit idle until something outside prods it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::{Result, bail};
use crate::session::{Context, Run, Stage, State, Stop, Target, TargetId};

/// The kernel announces no idleness, so it is sampled: only while a call waits, and ever less often.
const FIRST_SAMPLE: Duration = Duration::from_millis(40);
const LAST_SAMPLE: Duration = Duration::from_millis(250);
/// How long a step's own end may keep another process's queued stop waiting.
const STEP_PRECEDENCE: Duration = Duration::from_secs(2);
/// How long a step may sit idle, as in a sleep, before that the program listens counts as news.
const STEP_PATIENCE: Duration = Duration::from_secs(2);

pub enum Outcome {
    Stopped(Arc<Stop>),
    Ended,
    Running(Idle),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Idle {
    pub stdin: bool,
    pub ports: Vec<u16>,
}

pub struct Wait<'a> {
    pub deadline: Instant,
    /// The target that is stepping.
    pub stepping: Option<TargetId>,
    /// Listening on ports that have been reported already does not end the wait.
    pub past_known_ports: bool,
    /// Ends the wait, with [`Outcome::Running`], once it holds.
    pub is_enough: &'a dyn Fn(&State) -> bool,
}

impl Wait<'_> {
    pub fn until(deadline: Instant) -> Self {
        Self { deadline, stepping: None, past_known_ports: false, is_enough: &|_| false }
    }
}

pub fn wait(run: &Run, context: &Context, wait: &Wait<'_>) -> Result<Outcome> {
    context.yield_turn();
    if let Some(target) = wait.stepping {
        let mut is_settled = |state: &State| state.stops().current().is_none() || state.is_halted(target);
        run.wait_until(context, wait.deadline.min(Instant::now() + STEP_PRECEDENCE), &mut is_settled)?;
    }
    let began = Instant::now();
    let mut idleness = Idleness::default();
    let mut interval = FIRST_SAMPLE;
    loop {
        let mut has_news = |state: &State| state.is_paused_or_over() || (wait.is_enough)(state);
        run.wait_until(context, wait.deadline.min(Instant::now() + interval), &mut has_news)?;
        if run.read(State::is_over) {
            run.wait_ended();
            return Ok(Outcome::Ended);
        }
        let (stop, refusal) = run.update(|state| (state.stops().current().cloned(), state.stops_mut().take_refusal()));
        if let Some(refusal) = refusal {
            bail!(Refused: "{refusal}. The program is still paused.");
        }
        if let Some(stop) = stop {
            return Ok(Outcome::Stopped(stop));
        }
        let is_done = Instant::now() >= wait.deadline || run.read(wait.is_enough);
        let idle = if is_done { idleness.verdict() } else { idleness.sample(run) };
        let are_ports_known = (wait.past_known_ports && run.read(|state| state.ports().reported() == idle.ports))
            || (wait.stepping.is_some() && began.elapsed() < STEP_PATIENCE);
        if is_done || idle.stdin || !(idle.ports.is_empty() || are_ports_known) {
            run.update(|state| state.ports_mut().set_reported(&idle.ports));
            return Ok(Outcome::Running(idle));
        }
        interval = (interval + interval / 4).min(LAST_SAMPLE);
    }
}

/// Counts the samples in a row that found the program idle in the same way.
#[derive(Default)]
struct Idleness {
    idle: Idle,
    cpu_ticks: u64,
    streak: u32,
}

impl Idleness {
    fn sample(&mut self, run: &Run) -> Idle {
        let runs_freely = |target: &Target| target.has_reached(Stage::Ready) && !target.has_unjudged_stops();
        if run.recipe.attaches() || !run.read(|state| state.lifecycle().is_live() && state.targets().all(runs_freely)) {
            *self = Self::default();
            return Idle::default();
        }
        let mut activity = run.tree.activity(run.stdin_id());
        run.read(|state| activity.listening.retain(|port| !state.ports().debuggers().contains(port)));
        let idle = Idle { stdin: activity.reads_stdin, ports: activity.listening };
        // A debugger's own threads inside the program use a tick now and then.
        let is_still = !activity.runnable && activity.cpu_ticks <= self.cpu_ticks + 1 && idle == self.idle;
        *self = Self { idle, cpu_ticks: activity.cpu_ticks, streak: if is_still { self.streak + 1 } else { 0 } };
        self.verdict()
    }

    /// A program that listens may only be between two steps of a test, so it is watched for longer.
    fn verdict(&self) -> Idle {
        let needed = if self.idle.stdin { 2 } else { 3 };
        if self.streak >= needed { self.idle.clone() } else { Idle::default() }
    }
}
