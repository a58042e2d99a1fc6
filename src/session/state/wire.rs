//! One target's outgoing messages, and its requests that have no answer yet.

use std::collections::{HashMap, VecDeque};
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
    /// Requests that have not gone out yet, in order. The first would cancel the setting of breakpoints.
    postponed: VecDeque<(i64, RawRequest)>,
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
        Self { outbox, last_seq: 0, unanswered: HashMap::new(), postponed: VecDeque::new() }
    }

    /// Queues `outgoing`, and gives its number and its coming answer. `None` if the adapter has stopped reading.
    /// With `would_cancel` it goes out only once the breakpoints before it have been answered.
    pub fn send(
        &mut self,
        request: RawRequest,
        outgoing: RawRequest,
        purpose: Purpose,
        would_cancel: bool,
    ) -> Option<(i64, Receiver<Result<Value>>)> {
        if self.unanswered.len() >= MAX_UNANSWERED {
            return None;
        }
        if !self.postponed.is_empty() || (would_cancel && self.is_binding_before(i64::MAX)) {
            self.last_seq += 1;
            self.postponed.push_back((self.last_seq, outgoing));
        } else if !self.post(Message::Request(0, outgoing)) {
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

    fn is_binding_before(&self, later: i64) -> bool {
        let is_binding = |asked: &Unanswered| matches!(asked.purpose, Purpose::Bind(_)) && !asked.overdue;
        self.unanswered.iter().any(|(seq, asked)| *seq < later && is_binding(asked))
    }

    fn post_postponed(&mut self) {
        while self.postponed.front().is_some_and(|(seq, _)| !self.is_binding_before(*seq))
            && let Some((seq, request)) = self.postponed.pop_front()
        {
            // If the adapter has stopped reading, the request times out.
            let _ = self.outbox.try_send((seq, Message::Request(0, request)));
        }
    }

    pub fn take(&mut self, seq: i64) -> Option<Unanswered> {
        let asked = self.unanswered.remove(&seq);
        self.post_postponed();
        asked
    }

    pub fn mark_overdue(&mut self, seq: i64) -> Option<&RawRequest> {
        self.unanswered.get_mut(&seq)?.overdue = true;
        self.post_postponed();
        self.unanswered.get(&seq).map(|asked| &asked.request)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_would_cancel_breakpoints_waits_for_their_answer_or_their_timeout() {
        for is_answered in [true, false] {
            let (outbox, sent) = crossbeam_channel::unbounded();
            let mut wire = Wire::new(outbox);
            for (purpose, would_cancel) in
                [(Purpose::Bind(vec![]), false), (Purpose::Plain, true), (Purpose::Plain, false)]
            {
                let request = RawRequest::new("any", Value::Null);
                wire.send(request.clone(), request, purpose, would_cancel).unwrap();
            }
            let numbers = || sent.try_iter().map(|(seq, _)| seq).collect::<Vec<_>>();
            assert_eq!(numbers(), [1]);
            assert!(if is_answered { wire.take(1).is_some() } else { wire.mark_overdue(1).is_some() });
            assert_eq!(numbers(), [2, 3]);
        }
    }
}
