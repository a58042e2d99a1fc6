//! One target's outgoing messages, and its requests that have no answer yet.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};
use serde_json::Value;

use crate::dap::requests::ResumeKind;
use crate::dap::{Message, RawRequest, RawResponse};
use crate::error::Result;
use crate::session::Stop;

/// A silent adapter cannot make us remember more requests than this.
const MAX_UNANSWERED: usize = 4096;

pub(super) struct Wire {
    outbox: Sender<(i64, Message)>,
    last_seq: i64,
    unanswered: HashMap<i64, Unanswered>,
}

pub(super) struct Unanswered {
    /// As it was before the dialect rewrote it.
    pub request: RawRequest,
    pub purpose: Purpose,
    pub reply: Sender<Result<Value>>,
    pub sent_at: Instant,
    /// Its sender has given up on it.
    overdue: bool,
}

/// What the reducer does with a response, in wire order, before the sender sees it.
pub(super) enum Purpose {
    Plain,
    Initialize,
    /// The keys behind each breakpoint of the request.
    Bind(Vec<Vec<u64>>),
    Resume(Resumption),
}

/// What is needed to take a resume back, should the adapter not carry it out.
pub(super) struct Resumption {
    pub kind: ResumeKind,
    pub thread: i64,
    /// The target's epoch that it began.
    pub epoch: u64,
    /// The published stop that it left. `None` where the core resumed by itself.
    pub from: Option<Arc<Stop>>,
}

impl Wire {
    pub fn new(outbox: Sender<(i64, Message)>) -> Self {
        Self { outbox, last_seq: 0, unanswered: HashMap::new() }
    }

    /// Queues `outgoing`, and gives its number and its coming answer. `None` if the adapter has stopped reading.
    pub fn send(
        &mut self,
        request: RawRequest,
        outgoing: RawRequest,
        purpose: Purpose,
    ) -> Option<(i64, Receiver<Result<Value>>)> {
        if self.unanswered.len() >= MAX_UNANSWERED || !self.post(Message::Request(0, outgoing)) {
            return None;
        }
        let (reply, answer) = bounded(1);
        let unanswered = Unanswered { request, purpose, reply, sent_at: Instant::now(), overdue: false };
        self.unanswered.insert(self.last_seq, unanswered);
        Some((self.last_seq, answer))
    }

    pub fn respond(&mut self, response: RawResponse) {
        self.post(Message::Response(response));
    }

    /// It never blocks, so it is safe under the state lock.
    fn post(&mut self, message: Message) -> bool {
        self.last_seq += 1;
        self.outbox.try_send((self.last_seq, message)).is_ok()
    }

    pub fn take(&mut self, seq: i64) -> Option<Unanswered> {
        self.unanswered.remove(&seq)
    }

    pub fn mark_overdue(&mut self, seq: i64) -> Option<&RawRequest> {
        let unanswered = self.unanswered.get_mut(&seq)?;
        unanswered.overdue = true;
        Some(&unanswered.request)
    }

    /// The program has stopped anew. So it did resume, and whatever the adapter was stuck on is behind it.
    pub fn forget_overdue(&mut self) {
        self.unanswered.retain(|_, unanswered| !unanswered.overdue);
    }

    /// The oldest request that timed out and is still unanswered: the likely cause of any later silence.
    pub fn hindrance(&self) -> Option<&RawRequest> {
        let overdue = self.unanswered.iter().filter(|(_, unanswered)| unanswered.overdue);
        overdue.min_by_key(|(seq, _)| **seq).map(|(_, unanswered)| &unanswered.request)
    }

    /// The unanswered resume that began this epoch, with its number.
    pub fn owed_resume(&self, epoch: u64) -> Option<(i64, &Unanswered)> {
        let is_owed = |purpose: &Purpose| matches!(purpose, Purpose::Resume(resumption) if resumption.epoch == epoch);
        self.unanswered.iter().find(|(_, unanswered)| is_owed(&unanswered.purpose)).map(|(seq, found)| (*seq, found))
    }
}
