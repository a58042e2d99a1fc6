//! Everything that is known about a run. Each part keeps its own invariants, and [`State`]'s methods keep those that
//! span parts. Nothing here blocks or does I/O.

mod breakpoints;
mod halts;
mod handles;
mod lifecycle;
mod output;
mod pulse;
mod reconcile;
mod reduce;
mod stops;
mod target;
#[cfg(test)]
pub mod tests;
mod transcript;
mod wire;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use crossbeam_channel::Sender;

pub use breakpoints::{Breakpoints, Tally};
pub use halts::{Arrival, Claim, Conclusion, Halt};
pub use handles::{Handles, Ids, LongText, ValueRef};
pub use lifecycle::{Ending, Lifecycle};
pub use output::{Category, Entry};
pub use reconcile::{Binding, Judge, no_function_breakpoints};
pub use reduce::Input;
pub use stops::Stops;
pub use target::{ProcessName, Stage, Target, TargetId, Task};
pub use transcript::Transcript;

use super::observed::Observations;
use super::{AdapterLink, Pending, Stop};
use crate::dap::extension::{Reading, TraceEvent};
use crate::dap::requests::Disconnect;
use crate::dap::{Message, Request};
use crate::error::{Error, Result, bail, error};
use crate::os::Acceptor;
use crate::text::Masking;

const MAX_TARGETS: usize = 256;

/// The `state` of a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Created,
    Initializing,
    Running,
    Paused,
    Stopped,
    Error,
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Initializing => "initializing",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Stopped => "stopped",
            Self::Error => "error",
        }
    }
}

/// The port on which IDEs may join the run. Dropping it closes the port.
pub struct Exposure {
    pub port: u16,
    pub token: Arc<str>,
    pub _acceptor: Acceptor,
}

/// The TCP ports on which the run's processes listen.
#[derive(Default)]
pub struct Ports {
    debuggers: Vec<u16>,
    reported: Vec<u16>,
}

impl Ports {
    pub fn set_debuggers(&mut self, ports: Vec<u16>) {
        self.debuggers = ports;
    }

    /// Those that the debugger listens on, not the program.
    pub fn debuggers(&self) -> &[u16] {
        &self.debuggers
    }

    pub fn set_reported(&mut self, ports: &[u16]) {
        self.reported = ports.to_vec();
    }

    pub fn reported(&self) -> &[u16] {
        &self.reported
    }
}

pub struct State {
    lifecycle: Lifecycle,
    targets: BTreeMap<TargetId, Target>,
    /// The first target of the launch's own language is the root.
    has_had_root: bool,
    /// How many others there have been. No id is used twice.
    others_so_far: u64,
    /// How many of those were hubs.
    hubs: u64,
    stops: Stops,
    breakpoints: Breakpoints,
    handles: Handles,
    transcript: Transcript,
    /// What the traced call has done since the tracer last looked. They outlast a process that exits right after it.
    trace_events: Vec<TraceEvent>,
    observations: Observations,
    ports: Ports,
    exposure: Option<Exposure>,
    masking: Masking,
}

impl State {
    pub fn new(ids: Arc<Ids>, masking: Masking) -> Self {
        Self {
            lifecycle: Lifecycle::default(),
            targets: BTreeMap::new(),
            has_had_root: false,
            others_so_far: 0,
            hubs: 0,
            stops: Stops::default(),
            breakpoints: Breakpoints::default(),
            handles: Handles::new(ids),
            transcript: Transcript::new(masking),
            trace_events: vec![],
            observations: Observations::default(),
            ports: Ports::default(),
            exposure: None,
            masking,
        }
    }

    pub fn lifecycle(&self) -> &Lifecycle {
        &self.lifecycle
    }

    pub fn lifecycle_mut(&mut self) -> &mut Lifecycle {
        &mut self.lifecycle
    }

    pub fn stops(&self) -> &Stops {
        &self.stops
    }

    pub fn stops_mut(&mut self) -> &mut Stops {
        &mut self.stops
    }

    pub fn breakpoints(&self) -> &Breakpoints {
        &self.breakpoints
    }

    pub fn breakpoints_mut(&mut self) -> &mut Breakpoints {
        &mut self.breakpoints
    }

    pub fn handles(&self) -> &Handles {
        &self.handles
    }

    pub fn handles_mut(&mut self) -> &mut Handles {
        &mut self.handles
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    pub fn transcript_mut(&mut self) -> &mut Transcript {
        &mut self.transcript
    }

    pub fn trace_events(&self) -> &[TraceEvent] {
        &self.trace_events
    }

    pub fn take_trace_events(&mut self) -> Vec<TraceEvent> {
        std::mem::take(&mut self.trace_events)
    }

    pub fn observations(&self) -> &Observations {
        &self.observations
    }

    pub fn observations_mut(&mut self) -> &mut Observations {
        &mut self.observations
    }

    pub fn ports(&self) -> &Ports {
        &self.ports
    }

    pub fn ports_mut(&mut self) -> &mut Ports {
        &mut self.ports
    }

    pub fn target(&self, id: TargetId) -> Option<&Target> {
        self.targets.get(&id)
    }

    pub fn target_mut(&mut self, id: TargetId) -> Option<&mut Target> {
        self.targets.get_mut(&id)
    }

    /// Oldest first.
    pub fn targets(&self) -> impl DoubleEndedIterator<Item = &Target> {
        self.targets.values()
    }

    /// The targets that can be asked about the program, oldest first.
    pub fn debugged(&self) -> impl DoubleEndedIterator<Item = &Target> {
        self.targets().filter(|target| target.has_reached(Stage::Configurable))
    }

    pub fn has_had_root(&self) -> bool {
        self.has_had_root
    }

    /// Without hubs.
    pub fn targets_so_far(&self) -> u64 {
        u64::from(self.has_had_root) + self.others_so_far - self.hubs
    }

    /// The target is a guest's connection that only announces others, so it stays for the whole run.
    pub fn mark_hub(&mut self, id: TargetId) {
        if let Some(target) = self.targets.get_mut(&id) {
            target.is_hub = true;
            self.hubs += 1;
        }
    }

    pub fn is_over(&self) -> bool {
        self.lifecycle.is_over()
    }

    pub fn activity(&self) -> Activity {
        match self.lifecycle.ending().filter(|_| self.lifecycle.has_ended()) {
            Some(Ending::Failed(_)) => Activity::Error,
            Some(_) => Activity::Stopped,
            None if self.stops.current().is_some() => Activity::Paused,
            None if self.lifecycle.is_initializing() => Activity::Initializing,
            None => Activity::Running,
        }
    }

    /// The current stop, or the reason why there is none.
    pub fn current_stop(&self) -> Result<Arc<Stop>> {
        self.stops.current().cloned().ok_or_else(|| self.not_paused())
    }

    /// The stop at which the thread with this id of ours is halted, and the adapter's id for the thread. By default it is
    /// the current stop's thread.
    pub fn stop_of_thread(&self, id: Option<u64>) -> Result<(Arc<Stop>, i64)> {
        let current = self.current_stop()?;
        let Some(id) = id else { return Ok((current.clone(), current.thread)) };
        let (target, thread) = self.handles.thread(id)?;
        match self.stops.of_target(target) {
            Some(stop) => Ok((stop.clone(), thread)),
            None => bail!(NotPaused: "Thread {id} belongs to a process that is running. Choose a paused one."),
        }
    }

    /// The stop at which a target is halted.
    pub fn stop_of_target(&self, target: TargetId) -> Result<Arc<Stop>> {
        self.stops.of_target(target).cloned().ok_or_else(|| self.moved_on())
    }

    pub fn is_paused_or_over(&self) -> bool {
        self.stops.current().is_some() || self.is_over()
    }

    pub fn is_halted(&self, target: TargetId) -> bool {
        self.stops.of_target(target).is_some()
    }

    pub fn not_paused(&self) -> Error {
        self.lifecycle.why_over().unwrap_or_else(|| {
            let activity = self.activity().name();
            error!(NotPaused: "The program is not paused: it is {activity}. Use wait_for_stop or pause_execution.")
        })
    }

    /// Why a target is no longer there.
    pub fn gone(&self) -> Error {
        self.lifecycle.why_over().unwrap_or_else(|| error!(Ended: "That process has ended."))
    }

    /// Why a stop that a call was working at is no longer there.
    pub fn moved_on(&self) -> Error {
        let resumed = || error!(NotPaused: "Another call has resumed the program meanwhile. Use wait_for_stop.");
        self.lifecycle.why_over().unwrap_or_else(resumed)
    }

    pub fn send<R: Request>(&mut self, target: TargetId, request: &R) -> Pending<R::Response> {
        match self.targets.get_mut(&target) {
            Some(target) => target.send(request),
            None => Pending::settled(Err(self.gone())),
        }
    }

    /// Adds a warning to the next report.
    pub fn warn(&mut self, warning: String) {
        self.transcript.warn(warning);
    }

    /// Some of the user's code may run unseen, so that from now on the absence of a hit proves nothing.
    pub fn add_blind_spot(&mut self, reason: &str) {
        let reason = self.transcript.quote(reason);
        self.breakpoints.add_blind_spot(reason.clone());
        self.warn(reason);
    }

    /// A child that is dropped because the run ends is no news.
    pub fn child_is_undebugged(&mut self, cause: &dyn Display) {
        if !self.is_over() {
            self.add_blind_spot(&format!("A child process is not being debugged: {cause}"));
        }
    }

    /// Counts a hit of a logpoint or probe, and files the values.
    pub fn record(&mut self, key: u64, readings: Vec<Reading>) {
        self.breakpoints.record(key, readings, &mut self.transcript, self.masking);
    }

    /// Notes that a breakpoint's condition could not be evaluated, and warns the first time.
    pub fn condition_failed(&mut self, key: u64, error: &str) {
        if let Some(warning) = self.breakpoints.condition_failed(key, error, self.masking) {
            self.warn(warning);
        }
    }

    pub fn exposure(&self) -> Option<&Exposure> {
        self.exposure.as_ref()
    }

    /// Keeps the exposure, unless there is one already.
    pub fn expose(&mut self, exposure: Exposure) -> Result<&Exposure> {
        if self.is_over() {
            bail!(Ended: "No active program to expose: it has ended. Use restart_debugging first.");
        }
        Ok(self.exposure.get_or_insert(exposure))
    }

    pub fn unexpose(&mut self) -> Option<Exposure> {
        self.exposure.take()
    }

    pub fn add_target(
        &mut self,
        link: Arc<AdapterLink>,
        outbox: Sender<(i64, Message)>,
        tasks: Sender<Task>,
    ) -> Result<TargetId> {
        if self.is_over() {
            return Err(self.gone());
        }
        if self.targets.len() >= MAX_TARGETS {
            bail!("More than {MAX_TARGETS} processes cannot be debugged at once.");
        }
        let mut id = TargetId::ROOT;
        if self.has_had_root || link.seat.is_guest {
            self.others_so_far += 1;
            id = TargetId(self.others_so_far);
        } else {
            self.has_had_root = true;
        }
        self.targets.insert(id, Target::new(id, link, outbox, tasks));
        Ok(id)
    }

    /// Its unanswered requests fail and its worker ends, since their senders go with it.
    fn remove_target(&mut self, target: TargetId) {
        self.targets.remove(&target);
        self.stops.remove_target(target);
        self.handles.forget(target);
        self.observations.disown(target);
    }

    /// Lets a child go on undebugged.
    pub fn dismiss(&mut self, child: TargetId) {
        self.send(child, &Disconnect { terminate_debuggee: false });
        self.remove_target(child);
    }

    /// A run that is over has no stops.
    pub fn begin_ending(&mut self, ending: Ending) {
        self.lifecycle.begin_ending(ending);
        self.stops.clear();
    }

    /// The run's processes are gone.
    pub(super) fn finish(&mut self, ending: Ending) {
        self.transcript.close();
        while let Some(target) = self.targets.keys().next().copied() {
            self.remove_target(target);
        }
        self.exposure = None;
        self.lifecycle.finish(match ending {
            Ending::Failed(cause) => Ending::Failed(self.transcript.with_last_words(cause)),
            other => other,
        });
    }
}
