//! Everything that is known about a run, and the changes that must happen in one critical section.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use crossbeam_channel::Sender;
use serde_json::json;

use super::cleaner::Cleaner;
use super::handles::Handles;
use super::output::{Output, Tail};
use super::{Action, Breakpoint, Ids, Motion, Pending, Purpose, Resume, Stop, Tally, Target, TargetId};
use crate::dap::RawRequest;
use crate::dap::extension::{Fact, Reading};
use crate::error::{Result, error};
use crate::os::Status;
use crate::text::{self, Masking};

const MAX_WARNINGS: usize = 16;
const MAX_CELL_CHARS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Initializing,
    Live,
    Ending,
    Ended,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    /// The program came to its own end.
    Finished,
    Closed {
        terminate: bool,
    },
    Failed(String),
}

/// The port on which IDEs may join the run. Dropping it closes the port.
pub struct Exposure {
    pub port: u16,
    pub token: Arc<str>,
    pub _acceptor: crate::os::Acceptor,
}

pub struct State {
    pub phase: Phase,
    pub ending: Option<Ending>,
    pub status: Option<Status>,
    pub program_pid: Option<u32>,
    /// A caller has asked for a pause. No script may resume the program until a caller does.
    pub held: bool,
    /// The adapter is a process of its own, so a connection that closes unannounced means that it died.
    pub separate_adapter: bool,
    pub targets: BTreeMap<TargetId, Target>,
    pub next_target: u64,
    /// The stops that have not been left. The first is the current one.
    pub stops: VecDeque<Arc<Stop>>,
    pub last_stop: Option<Arc<Stop>>,
    /// The numbers of the stops in `stops` that a caller has been told of.
    seen: Vec<u64>,
    /// The locals last reported, with their stop's number, to tell what a step changed.
    pub shown_locals: Option<(u64, Vec<(String, String)>)>,
    /// The adapter's words, if it refused the last resume.
    pub refusal: Option<String>,
    pub handles: Handles,
    pub output: Output,
    /// What the adapter has said outside the protocol, and on its console.
    pub notes: Tail,
    /// For output that comes as DAP events: stdout, then stderr.
    pub(super) cleaners: [Cleaner; 2],
    pub masking: Masking,
    /// The session's breakpoints.
    pub wanted: Vec<Arc<Breakpoint>>,
    revision: u64,
    /// A breakpoint that lasts until the next stop.
    pub temporary: Option<Arc<Breakpoint>>,
    pub tallies: HashMap<u64, Tally>,
    rows: u64,
    /// For the next report.
    pub warnings: Vec<String>,
    pub runtime: Option<String>,
    /// Ports that the debugger listens on, not the program.
    pub own_ports: Vec<u16>,
    pub reported_ports: Vec<u16>,
    pub exposure: Option<Exposure>,
    pub(super) wakers: Vec<Sender<()>>,
}

impl State {
    pub fn new(ids: Arc<Ids>, masking: Masking) -> Self {
        Self {
            phase: Phase::Initializing,
            ending: None,
            status: None,
            program_pid: None,
            held: false,
            separate_adapter: false,
            targets: BTreeMap::new(),
            next_target: 0,
            stops: VecDeque::new(),
            last_stop: None,
            seen: vec![],
            shown_locals: None,
            refusal: None,
            handles: Handles::new(ids),
            output: Output::default(),
            notes: Tail::default(),
            cleaners: [Cleaner::new(masking), Cleaner::new(masking)],
            masking,
            wanted: vec![],
            revision: 0,
            temporary: None,
            tallies: HashMap::new(),
            rows: 0,
            warnings: vec![],
            runtime: None,
            own_ports: vec![],
            reported_ports: vec![],
            exposure: None,
            wakers: vec![],
        }
    }

    pub fn name(&self) -> &'static str {
        match (self.phase, &self.ending) {
            (Phase::Ended, Some(Ending::Failed(_))) => "error",
            (Phase::Ended, _) => "stopped",
            _ if !self.stops.is_empty() => "paused",
            (Phase::Initializing, _) => "initializing",
            _ => "running",
        }
    }

    /// We started the program itself, so its exit, not the adapter's word, ends the run.
    pub fn owns_program(&self) -> bool {
        self.program_pid.is_some()
    }

    /// The targets that can be asked about the program, oldest first.
    pub fn debugged(&self) -> impl DoubleEndedIterator<Item = &Target> {
        self.targets.values().filter(|target| target.configurable)
    }

    /// The current stop, which the caller thereby knows of, or the reason why there is none.
    pub fn paused(&mut self) -> Result<Arc<Stop>> {
        let stop = self.stops.front().cloned().ok_or_else(|| self.not_paused())?;
        self.seen.retain(|number| *number != stop.number && self.stops.iter().any(|held| held.number == *number));
        self.seen.push(stop.number);
        Ok(stop)
    }

    /// The current stop, for a caller who is about to leave it.
    pub fn release(&mut self) -> Result<Arc<Stop>> {
        self.paused().inspect(|_| self.held = false)
    }

    pub fn has_seen(&self, stop: &Stop) -> bool {
        self.seen.contains(&stop.number)
    }

    /// The stop that holds the thread with this id of ours, and the adapter's id for it; by default the current one.
    pub fn stop_of_thread(&mut self, id: Option<u64>) -> Result<(Arc<Stop>, i64)> {
        let current = self.paused()?;
        let Some(id) = id else { return Ok((current.clone(), current.thread)) };
        let (target, thread) = self.handles.thread(id)?;
        let stop = self.stops.iter().find(|stop| stop.target == target).cloned();
        Ok((
            stop.ok_or_else(|| error!("Thread {id} belongs to a process that is running. Choose a paused one."))?,
            thread,
        ))
    }

    pub fn not_paused(&self) -> crate::Error {
        match (&self.ending, &self.status) {
            (Some(Ending::Failed(cause)), _) => error!("{cause}"),
            (Some(Ending::Closed { .. }), _) => error!("The program is not paused: its run was closed or replaced."),
            (Some(_), Some(Status::Code(code))) => {
                error!("The program is not paused: it has ended with exit code {code}. Use restart_debugging.")
            }
            (Some(_), _) => error!("The program is not paused: it has ended. Use restart_debugging."),
            _ => error!("The program is not paused: it is {}. Use wait_for_stop or pause_execution.", self.name()),
        }
    }

    pub fn is_halted(&self, target: TargetId) -> bool {
        self.stops.iter().any(|stop| stop.target == target)
    }

    pub fn holds(&self, stop: &Stop) -> bool {
        self.stops.iter().any(|held| held.number == stop.number)
    }

    pub fn send(&mut self, target: TargetId, request: RawRequest) -> Pending {
        match self.targets.get_mut(&target) {
            Some(target) => target.send(request, Purpose::Plain),
            None => Pending::settled(Err(self.gone().to_string())),
        }
    }

    /// Why a target is no longer there.
    pub fn gone(&self) -> crate::Error {
        if self.ending.is_some() { self.not_paused() } else { error!("That process has ended.") }
    }

    /// Makes a judged stop visible. The end of a step goes ahead of stops that other processes have queued.
    pub fn publish(&mut self, mut stop: Stop, ends_step: bool) {
        stop.number = self.last_stop.as_ref().map_or(1, |last| last.number + 1);
        stop.thread_id = self.handles.thread_id(stop.target, stop.thread);
        let stop = Arc::new(stop);
        self.last_stop = Some(stop.clone());
        if ends_step { self.stops.push_front(stop) } else { self.stops.push_back(stop) }
    }

    /// Leaves `stop`. A plain continue moves on to the target's next queued stop, if it has one, without running.
    pub fn leave(&mut self, stop: &Arc<Stop>, motion: Option<Motion>) {
        self.stops.retain(|held| held.number != stop.number);
        self.refusal = None;
        if self.is_halted(stop.target) {
            if motion.is_none() {
                return;
            }
            self.stops.retain(|held| held.target != stop.target);
            self.warn("Other threads had stopped at the same moment; the step let them run too.".into());
        }
        let (kind, thread) = motion.as_ref().map_or((Resume::Continue, stop.thread), |step| (step.kind, step.thread));
        self.proceed(stop.target, kind, thread, motion, Purpose::Leave(stop.clone()));
    }

    /// The only place that lets a target run.
    pub fn proceed(&mut self, target: TargetId, kind: Resume, thread: i64, motion: Option<Motion>, purpose: Purpose) {
        self.handles.invalidate(target);
        if let Some(target) = self.targets.get_mut(&target) {
            target.epoch += 1;
            target.arrivals.clear();
            target.motion = motion;
            target.send(RawRequest::new(kind.command(), json!({"threadId": thread})), purpose);
        }
    }

    pub fn want(&mut self, revision: u64, breakpoints: Vec<Arc<Breakpoint>>) {
        if revision > self.revision {
            (self.revision, self.wanted) = (revision, breakpoints);
        }
    }

    pub fn breakpoints(&self) -> impl Iterator<Item = &Arc<Breakpoint>> {
        self.wanted.iter().chain(&self.temporary)
    }

    pub fn tally(&mut self, key: u64) -> &mut Tally {
        self.tallies.entry(key).or_default()
    }

    /// Counts a hit of a logpoint or probe, and files the values.
    pub fn record(&mut self, key: u64, readings: Vec<Reading>) {
        let Some(breakpoint) = self.breakpoints().find(|wanted| wanted.key == key).cloned() else { return };
        let masking = self.masking;
        let named = breakpoint.recorded().unwrap_or_default().iter().zip(readings);
        let readings = named.map(|(expression, reading)| match reading {
            Reading::Value(value) => Reading::Value(masking.value(expression, &value).into_owned()),
            Reading::Error(error) => Reading::Error(text::clip(masking.text(&error).trim(), MAX_CELL_CHARS)),
        });
        let tally = self.tallies.entry(key).or_default();
        tally.hits += 1;
        tally.learn(Fact::Reached);
        match &breakpoint.action {
            Action::Stop => {}
            Action::Log { texts, .. } => {
                let values = readings.map(|reading| match reading {
                    Reading::Value(value) => crate::dap::preview::unquote(&value).into_owned(),
                    Reading::Error(error) => format!("<error: {error}>"),
                });
                let line: String =
                    texts.iter().zip(values.chain(["\n".into()])).map(|(a, b)| format!("{a}{b}")).collect();
                self.output.log(&masking.text(&line));
            }
            Action::Collect { max_rows, .. } => {
                self.rows += 1;
                let clipped = readings.map(|reading| match reading {
                    Reading::Value(value) => Reading::Value(text::clip(&value, MAX_CELL_CHARS)),
                    error => error,
                });
                tally.table.add(self.rows, clipped.collect(), *max_rows);
            }
        }
    }

    /// Notes that a breakpoint's condition could not be evaluated, and warns the first time.
    pub fn condition_failed(&mut self, key: u64, error: &str) {
        let Some(condition) = self.breakpoints().find(|wanted| wanted.key == key).and_then(|b| b.condition.clone())
        else {
            return;
        };
        let error = text::clip(self.masking.text(error).trim(), 300);
        self.tally(key).learn(Fact::ConditionError);
        if self.tally(key).error.is_none() {
            self.warn(format!("The condition `{condition}` failed, and counts as false where it does: {error}"));
            self.tally(key).error = Some(error);
        }
    }

    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Drops a target. Its unanswered requests fail, since their senders go with it.
    pub fn remove_target(&mut self, target: TargetId) {
        self.targets.remove(&target);
        self.stops.retain(|stop| stop.target != target);
        self.handles.forget(target);
    }

    /// Lets a child go its way.
    pub fn dismiss(&mut self, child: TargetId) {
        self.send(child, RawRequest::new("disconnect", json!({"terminateDebuggee": false})));
        self.remove_target(child);
    }

    /// Begins the end. The first cause stands, except that a fault outranks an exit that it may have caused.
    pub fn begin_ending(&mut self, ending: Ending) {
        let outranks = self.ending == Some(Ending::Finished) && matches!(ending, Ending::Failed(_));
        if self.phase < Phase::Ending || (outranks && self.phase == Phase::Ending) {
            (self.phase, self.ending) = (Phase::Ending, Some(ending));
            self.stops.clear();
        }
    }
}
