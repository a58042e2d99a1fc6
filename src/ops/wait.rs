//! Waiting for the program: to stop, to end, or to sit idle until something outside prods it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::error::{Result, bail};
use crate::session::{Context, Ending, Phase, Run, State, Stop, TargetId};

/// The kernel announces no idleness, so it is sampled: only while a call waits, and ever less often.
const FIRST_SAMPLE: Duration = Duration::from_millis(40);
const LAST_SAMPLE: Duration = Duration::from_millis(250);
/// How long a step's own end may keep another process's queued stop waiting.
const STEP_PRECEDENCE: Duration = Duration::from_secs(2);

/// How long a step may sit idle, as in a sleep, before that the program listens counts as news.
const STEP_PATIENCE: Duration = Duration::from_secs(2);
/// An adapter that ignores a resume for this long is asked a question, and after as long again is given up for hung.
const SILENCE: Duration = Duration::from_secs(4);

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

pub struct Wait {
    pub deadline: Instant,
    /// The target that is stepping.
    pub stepping: Option<TargetId>,
    /// Listening on ports that have been reported already does not end the wait.
    pub past_known_ports: bool,
}

impl Wait {
    pub fn until(deadline: Instant) -> Self {
        Self { deadline, stepping: None, past_known_ports: false }
    }
}

pub fn wait(run: &Run, context: &Context, wait: &Wait) -> Result<Outcome> {
    context.yield_turn();
    if let Some(target) = wait.stepping {
        let settled = |state: &State| (state.stops.is_empty() || state.is_halted(target)).then_some(());
        run.wait_until(context, wait.deadline.min(Instant::now() + STEP_PRECEDENCE), settled)?;
    }
    let (mut watch, mut silence, began) = (Watch::default(), None, Instant::now());
    let mut interval = FIRST_SAMPLE;
    loop {
        let changed = |state: &State| (!state.stops.is_empty() || state.phase >= Phase::Ending).then_some(());
        run.wait_until(context, wait.deadline.min(Instant::now() + interval), changed)?;
        if run.read(|state| state.phase >= Phase::Ending) {
            run.wait_ended();
            return Ok(Outcome::Ended);
        }
        let (stop, refusal) = run.update(|state| (state.paused().ok(), state.refusal.take()));
        if let Some(refusal) = refusal {
            bail!("{refusal}. The program is still paused.");
        }
        if let Some(stop) = stop {
            return Ok(Outcome::Stopped(stop));
        }
        let expired = Instant::now() >= wait.deadline;
        let idle = if expired { watch.verdict() } else { watch.sample(run) };
        let known = (wait.past_known_ports && run.read(|state| state.reported_ports == idle.ports))
            || (wait.stepping.is_some() && began.elapsed() < STEP_PATIENCE);
        silence = check_pulse(run, silence);
        if expired || idle.stdin || !(idle.ports.is_empty() || known) {
            run.update(|state| state.reported_ports.clone_from(&idle.ports));
            return Ok(Outcome::Running(idle));
        }
        interval = (interval + interval / 4).min(LAST_SAMPLE);
    }
}

/// A target that has said nothing since it was found owing the answer to a resume.
struct Silence {
    target: TargetId,
    heard: u64,
    since: Instant,
    asked: bool,
}

fn check_pulse(run: &Run, silence: Option<Silence>) -> Option<Silence> {
    let (target, heard, name, busy) = run.read(|state| {
        let target = state.targets.values().find(|target| target.owes_resume())?;
        Some((target.id, target.heard, target.name().to_owned(), target.hindrance().is_some()))
    })?;
    let unbroken = silence.filter(|silence| (silence.target, silence.heard) == (target, heard));
    let mut silence = unbroken.unwrap_or(Silence { target, heard, since: Instant::now(), asked: false });
    if busy {
        run.update(|state| {
            state.warn(format!("{name} has not resumed yet: it is still busy with a request that timed out."))
        });
    } else if silence.since.elapsed() >= 2 * SILENCE {
        run.end(Ending::Failed(format!(
            "The adapter {name} has hung: it has been silent for {} s.",
            2 * SILENCE.as_secs()
        )));
    } else if silence.since.elapsed() >= SILENCE && !std::mem::replace(&mut silence.asked, true) {
        run.send(target, "threads", json!({}));
    }
    Some(silence)
}

/// Counts the samples in a row that found the program idle in the same way.
#[derive(Default)]
struct Watch {
    idle: Idle,
    cpu_ticks: u64,
    streak: u32,
}

impl Watch {
    fn sample(&mut self, run: &Run) -> Idle {
        let settled = |state: &State| {
            let quiet = state.targets.values().all(|target| target.ready && target.arrivals.is_empty());
            (state.phase == Phase::Live && quiet).then(|| state.own_ports.clone())
        };
        let Some(own_ports) = run.read(settled).filter(|_| !run.recipe.attaches()) else {
            *self = Self::default();
            return Idle::default();
        };
        let activity = run.tree.activity(run.stdin_inode());
        let ports = activity.listening.into_iter().filter(|port| !own_ports.contains(port)).collect();
        let idle = Idle { stdin: activity.reads_stdin, ports };
        // A debugger's own threads inside the program use a tick now and then.
        let still = !activity.runnable && activity.cpu_ticks <= self.cpu_ticks + 1 && idle == self.idle;
        *self = Self { idle, cpu_ticks: activity.cpu_ticks, streak: if still { self.streak + 1 } else { 0 } };
        self.verdict()
    }

    /// A program that listens may only be between two steps of a test, so it is watched for longer.
    fn verdict(&self) -> Idle {
        if self.streak >= if self.idle.stdin { 2 } else { 3 } { self.idle.clone() } else { Idle::default() }
    }
}
