//! One DAP connection: its adapter, its breakpoints, and whether it runs.

use std::collections::HashMap;
use std::sync::Arc;

use crossbeam_channel::Sender;
use serde_json::{Map, Value};

use super::halts::Arrival;
use super::pulse::Question;
use super::reconcile::{Batch, Binding, Slot};
use super::wire::{Purpose, Wire};
use crate::adapters::Dialect;
use crate::dap::extension::Dump;
use crate::dap::requests::{self, Cancel};
use crate::dap::{Capabilities, Capability, Message, RawRequest, RawResponse, Request};
use crate::error::{Error, Result, error};
use crate::session::{AdapterLink, Motion, Pending};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetId(pub u64);

impl TargetId {
    pub const ROOT: Self = Self(0);
}

/// Work that needs a script, which the reducer therefore hands to the target's worker.
#[derive(Debug)]
pub enum Task {
    /// Judge the target's new stops.
    Triage,
    /// Answer the adapter's request, which has this number.
    Answer(i64, RawRequest),
}

/// How far the handshake has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Connected,
    /// The adapter has sent `initialized`.
    Initialized,
    /// It takes breakpoints.
    Configurable,
    Ready,
}

#[derive(Debug, Clone)]
pub struct ProcessName {
    pub pid: u32,
    pub name: String,
}

/// Its fields are for the state's own modules, which keep them in step with the run's stops and breakpoints.
pub struct Target {
    pub(super) id: TargetId,
    pub(super) link: Arc<AdapterLink>,
    pub(super) wire: Wire,
    pub(super) tasks: Sender<Task>,
    pub(super) capabilities: Capabilities,
    pub(super) stage: Stage,
    pub(super) terminated: bool,
    pub(super) process: Option<ProcessName>,
    pub(super) is_main: bool,
    pub(super) is_hub: bool,
    /// Its adapter serves it alone, so a connection that closes unannounced means that the adapter died.
    pub(super) has_own_adapter: bool,
    /// What it has been asked, to see whether it is alive, since it has not answered the last resume.
    pub(super) question: Option<Question>,

    pub(super) sent_breakpoints: HashMap<Slot, Batch>,
    pub(super) bindings: HashMap<u64, Binding>,
    /// The adapter's ids of the data breakpoints in force.
    pub(super) watchpoints: Vec<i64>,

    /// Stops that the worker has not taken yet.
    pub(super) arrivals: Vec<Arrival>,
    /// The worker has taken stops, and has neither published nor dismissed them yet.
    pub(super) is_judging: bool,
    /// Rises with each resume, so that work on an earlier halt can tell that it is out of date.
    pub(super) epoch: u64,
    pub(super) motion: Option<Motion>,
    /// A pause has been asked for. It beats every automatic resume.
    pub(super) is_pausing: bool,
    /// Wants every stack at the next halt. A halt that was made only for this is never seen as a stop.
    pub(super) sampler: Option<Sender<Result<Dump>>>,
}

impl Target {
    pub(super) fn new(
        id: TargetId,
        link: Arc<AdapterLink>,
        outbox: Sender<(i64, Message)>,
        tasks: Sender<Task>,
    ) -> Self {
        Self {
            id,
            link,
            wire: Wire::new(outbox),
            tasks,
            capabilities: Capabilities::default(),
            stage: Stage::Connected,
            terminated: false,
            process: None,
            is_main: id == TargetId::ROOT,
            is_hub: false,
            has_own_adapter: false,
            question: None,
            sent_breakpoints: HashMap::new(),
            bindings: HashMap::new(),
            watchpoints: vec![],
            arrivals: vec![],
            is_judging: false,
            epoch: 0,
            motion: None,
            is_pausing: false,
            sampler: None,
        }
    }

    pub fn id(&self) -> TargetId {
        self.id
    }

    pub fn link(&self) -> &Arc<AdapterLink> {
        &self.link
    }

    pub fn dialect(&self) -> &Arc<dyn Dialect> {
        &self.link.dialect
    }

    /// The adapter's name.
    pub fn name(&self) -> &str {
        &self.dialect().profile().name
    }

    pub fn supports(&self, capability: Capability) -> bool {
        self.capabilities.has(capability)
    }

    pub fn has_reached(&self, stage: Stage) -> bool {
        self.stage >= stage
    }

    pub fn is_terminated(&self) -> bool {
        self.terminated
    }

    pub fn process(&self) -> Option<&ProcessName> {
        self.process.as_ref()
    }

    pub fn is_main(&self) -> bool {
        self.is_main
    }

    pub fn is_hub(&self) -> bool {
        self.is_hub
    }

    /// Whether its adapter will say `terminated`, and has not yet.
    pub fn has_more_to_say(&self) -> bool {
        (self.is_main || self.has_own_adapter || (self.link.seat.is_guest && !self.is_hub)) && !self.terminated
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// It has halted, and it is not yet known whether anyone will see that.
    pub fn has_unjudged_stops(&self) -> bool {
        self.is_judging || !self.arrivals.is_empty()
    }

    pub fn binding(&self, key: u64) -> Option<&Binding> {
        self.bindings.get(&key)
    }

    pub fn advance_to(&mut self, stage: Stage) {
        self.stage = self.stage.max(stage);
    }

    pub fn name_process(&mut self, process: ProcessName) {
        self.process = Some(process);
    }

    pub fn mark_own_adapter(&mut self) {
        self.has_own_adapter = true;
    }

    pub fn set_watchpoints(&mut self, ids: Vec<i64>) {
        self.watchpoints = ids;
    }

    pub fn take_sampler(&mut self) -> Option<Sender<Result<Dump>>> {
        self.sampler.take()
    }

    /// The adapter has refused to pause.
    pub fn give_up_pausing(&mut self) {
        self.is_pausing = false;
    }

    pub fn respond(&mut self, response: RawResponse) {
        self.wire.respond(response);
    }

    pub fn send<R: Request>(&mut self, request: &R) -> Pending<R::Response> {
        let request = request.to_raw();
        let purpose = if request.command == requests::INITIALIZE { Purpose::Initialize } else { Purpose::Plain };
        self.send_for(purpose, request).typed()
    }

    /// Queues a request. It never blocks, so it is safe under the state lock.
    pub(super) fn send_for(&mut self, purpose: Purpose, request: RawRequest) -> Pending<Value> {
        if let Some(first) = self.dialect().ask_first(&request) {
            self.send_for(Purpose::Plain, first);
        }
        let Some(outgoing) = self.dialect().request(request.clone()) else {
            return Pending::settled(Ok(Map::new().into()));
        };
        let is_hindered = self.wire.hindrance().is_some();
        let would_cancel = self.dialect().cancels_others(&outgoing);
        match self.wire.send(request, outgoing, purpose, would_cancel) {
            Some((seq, answer)) => Pending::sent(self.id, seq, answer, is_hindered),
            None => Pending::settled(Err(error!("{} is not reading requests. Use restart_debugging.", self.name()))),
        }
    }

    /// One that has timed out, and is still unanswered.
    pub fn overdue_request(&self) -> Option<String> {
        self.wire.hindrance().map(RawRequest::describe)
    }

    /// Notes that nobody waits for a request any more, and words the failure.
    pub fn give_up(&mut self, seq: i64, waited_ms: u128) -> Error {
        let name = self.name().to_owned();
        let earlier = self.overdue_request();
        let Some(what) = self.wire.mark_overdue(seq).map(RawRequest::describe) else {
            return error!(Timeout: "{name} answered too late: the request timed out. Try again.");
        };
        if self.supports(Capability::Cancel) {
            self.send(&Cancel { request_id: seq });
        }
        let advice = "Try again later, or use restart_debugging or close_debug_session.";
        match earlier {
            Some(earlier) => error!(Timeout: "{name} is still busy with {earlier}, which timed out. {advice}"),
            None => error!(Timeout: "{name} did not answer {what}: it timed out after {waited_ms} ms. {advice}"),
        }
    }
}
