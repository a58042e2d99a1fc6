//! One DAP connection: its unanswered requests, its breakpoints and whether it runs.

use std::collections::HashMap;
use std::sync::Arc;

use crossbeam_channel::{Sender, bounded};
use serde_json::Value;

use super::{Motion, Pending, Stop};
use crate::adapters::Dialect;
use crate::dap::{Message, RawRequest, RawResponse, Stopped};

/// A silent adapter cannot make us remember more requests than this.
const MAX_UNANSWERED: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetId(pub u64);

impl TargetId {
    pub const ROOT: Self = Self(0);
}

pub struct Target {
    pub id: TargetId,
    pub dialect: Arc<dyn Dialect>,
    outbox: Sender<(i64, Message)>,
    seq: i64,
    pub unanswered: HashMap<i64, Unanswered>,
    /// How many messages have come from it.
    pub heard: u64,
    pub capabilities: Value,
    pub initialized: bool,
    /// It is ready for breakpoints.
    pub configurable: bool,
    /// Its handshake is done.
    pub ready: bool,
    pub terminated: bool,
    /// Its pid and name.
    pub process: Option<(u64, String)>,
    pub is_main: bool,
    /// Its adapter serves it alone, so a connection that closes unannounced means that the adapter died.
    pub has_own_adapter: bool,
    /// The breakpoints last sent and their keys, by file; the empty name stands for functions.
    pub sent: HashMap<String, (Vec<Value>, Vec<Vec<u64>>)>,
    pub bindings: HashMap<u64, Binding>,
    /// Stops that have not been judged yet.
    pub arrivals: Vec<Stopped>,
    /// Rises with each resume, so that work on an earlier halt can tell that it is out of date.
    pub epoch: u64,
    pub motion: Option<Motion>,
    /// A pause has been asked for. It beats every automatic resume.
    pub pausing: bool,
    /// Wants every stack at the next halt. A halt that was made only for this is never seen as a stop.
    pub sampler: Option<Sender<crate::error::Result<crate::dap::extension::Dump>>>,
    /// The adapter's ids of the data breakpoints in force.
    pub watchpoints: Vec<i64>,
}

/// How one wanted breakpoint stands on one target.
#[derive(Debug, Clone)]
pub struct Binding {
    pub judge: Judge,
    pub ids: Vec<i64>,
}

/// Who applies a breakpoint's conditions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judge {
    Adapter,
    Core,
}

pub struct Unanswered {
    pub request: RawRequest,
    pub purpose: Purpose,
    pub reply: Sender<Result<Value, String>>,
    /// Its sender has given up on it.
    pub overdue: bool,
}

/// What the event loop does with a response, in wire order, before the sender sees it.
pub enum Purpose {
    Plain,
    /// The keys behind each breakpoint of the request.
    Bind(Vec<Vec<u64>>),
    /// If the adapter refuses, the program is still at this stop.
    Leave(Arc<Stop>),
}

impl Target {
    pub fn new(id: TargetId, dialect: Arc<dyn Dialect>, outbox: Sender<(i64, Message)>) -> Self {
        Self {
            id,
            dialect,
            outbox,
            seq: 0,
            unanswered: HashMap::new(),
            heard: 0,
            capabilities: Value::Null,
            initialized: false,
            configurable: false,
            ready: false,
            terminated: false,
            process: None,
            is_main: id == TargetId::ROOT,
            has_own_adapter: false,
            sent: HashMap::new(),
            bindings: HashMap::new(),
            arrivals: vec![],
            epoch: 0,
            motion: None,
            pausing: false,
            sampler: None,
            watchpoints: vec![],
        }
    }

    pub fn supports(&self, capability: &str) -> bool {
        self.capabilities[capability] == true
    }

    /// Queues a request. It never blocks, so it is safe under the state lock.
    pub fn send(&mut self, request: RawRequest, purpose: Purpose) -> Pending {
        let Some(outgoing) = self.dialect.request(request.clone()) else {
            return Pending::settled(Ok(serde_json::json!({})));
        };
        if self.unanswered.len() >= MAX_UNANSWERED || !self.post(Message::Request(0, outgoing)) {
            return Pending::settled(Err(format!("{} is not reading requests. Use restart_debugging.", self.name())));
        }
        let (reply, answer) = bounded(1);
        let hindered = self.hindrance().is_some();
        self.unanswered.insert(self.seq, Unanswered { request, purpose, reply, overdue: false });
        Pending { answer, sent: Some((self.id, self.seq)), hindered }
    }

    pub fn respond(&mut self, response: RawResponse) {
        self.post(Message::Response(response));
    }

    fn post(&mut self, message: Message) -> bool {
        self.seq += 1;
        self.outbox.try_send((self.seq, message)).is_ok()
    }

    pub fn name(&self) -> &str {
        &self.dialect.profile().name
    }

    pub fn owes_resume(&self) -> bool {
        self.unanswered.values().any(|unanswered| matches!(unanswered.purpose, Purpose::Leave(_)))
    }

    /// The oldest request that timed out and is still unanswered: the likely cause of any later silence.
    pub fn hindrance(&self) -> Option<&RawRequest> {
        let overdue = self.unanswered.iter().filter(|(_, unanswered)| unanswered.overdue);
        overdue.min_by_key(|(seq, _)| **seq).map(|(_, unanswered)| &unanswered.request)
    }
}
