//! Messages on their way to one client, counted in bytes.
//!
//! Queueing never blocks, so a slow client holds up no other. The bound is kept where requests come in: while an
//! outbox is full, its transport takes no request from that client.

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, unbounded};
use serde_json::Value;

use crate::sync::lock;

pub const MAX_UNREAD_MIB: usize = 8;
/// What a message costs besides its text, so that a flood of tiny ones is bounded too.
const MESSAGE_COST: usize = 128;

/// The queue ends when the last clone is dropped.
#[derive(Clone)]
pub struct Outbox {
    sender: Sender<Outgoing>,
    backlog: Backlog,
}

/// The size of the messages that have been queued for one client, and not yet written.
#[derive(Clone, Default)]
pub struct Backlog(Arc<(Mutex<usize>, Condvar)>);

/// One message or batch. It counts in the backlog until it is dropped.
pub struct Outgoing {
    pub json: String,
    pub kind: Kind,
    /// Lives until the writer takes the message: see [`Coalescer`].
    queued: Arc<()>,
    backlog: Backlog,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Notification,
    /// A result, or the replies to a batch.
    Reply,
    Error {
        code: i32,
        has_id: bool,
    },
}

impl Outbox {
    pub fn new() -> (Self, Receiver<Outgoing>) {
        let (sender, queue) = unbounded();
        (Self { sender, backlog: Backlog::default() }, queue)
    }

    /// A second queue for the same client, which shares this one's backlog.
    pub fn branch(&self) -> (Self, Receiver<Outgoing>) {
        let (sender, queue) = unbounded();
        (Self { sender, backlog: self.backlog.clone() }, queue)
    }

    pub fn backlog(&self) -> &Backlog {
        &self.backlog
    }

    pub fn reply(&self, message: Value) {
        let code = message["error"]["code"].as_i64().and_then(|code| i32::try_from(code).ok());
        let kind = match code {
            Some(code) => Kind::Error { code, has_id: message.get("id").is_some() },
            None => Kind::Reply,
        };
        self.queue(message.to_string(), kind);
    }

    pub fn reply_to_batch(&self, replies: Vec<Outgoing>) {
        let texts: Vec<&str> = replies.iter().map(|reply| reply.json.as_str()).collect();
        self.queue(format!("[{}]", texts.join(",")), Kind::Reply);
    }

    pub fn notify(&self, message: Value) {
        self.queue(message.to_string(), Kind::Notification);
    }

    /// Moves a message here from a branch. A client that has gone needs none.
    pub fn pass_on(&self, outgoing: Outgoing) {
        let _ = self.sender.send(outgoing);
    }

    fn queue(&self, mut json: String, kind: Kind) -> Weak<()> {
        json.shrink_to_fit();
        *lock(&self.backlog.0.0) += json.len() + MESSAGE_COST;
        let outgoing = Outgoing { json, kind, queued: Arc::new(()), backlog: self.backlog.clone() };
        let queued = Arc::downgrade(&outgoing.queued);
        self.pass_on(outgoing);
        queued
    }
}

impl Backlog {
    const LIMIT: usize = MAX_UNREAD_MIB << 20;

    pub fn is_full(&self) -> bool {
        *lock(&self.0.0) >= Self::LIMIT
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Tells whether there was room by the deadline.
    pub fn wait_for_room(&self, deadline: Instant) -> bool {
        self.wait_until_below(Self::LIMIT, deadline)
    }

    pub fn wait_until_written(&self, deadline: Instant) {
        self.wait_until_below(1, deadline);
    }

    fn wait_until_below(&self, limit: usize, deadline: Instant) -> bool {
        let (bytes, shrunk) = &*self.0;
        let time_left = deadline.saturating_duration_since(Instant::now());
        let waited = shrunk.wait_timeout_while(lock(bytes), time_left, |bytes| *bytes >= limit);
        *waited.unwrap_or_else(PoisonError::into_inner).0 < limit
    }
}

impl Outgoing {
    /// The text, for a writer that is about to send it. From now on a change on its subject is news again.
    pub fn start_writing(&mut self) -> &str {
        self.queued = Arc::new(());
        &self.json
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        let (bytes, shrunk) = &*self.backlog.0;
        *lock(bytes) -= self.json.len() + MESSAGE_COST;
        shrunk.notify_all();
    }
}

/// Keeps at most one notification about a subject in the queue, and adds none to a full one.
#[derive(Default)]
pub struct Coalescer(Weak<()>);

impl Coalescer {
    pub fn notify(&mut self, outbox: &Outbox, message: Value) {
        if self.0.strong_count() == 0 && !outbox.backlog.is_full() {
            self.0 = outbox.queue(message.to_string(), Kind::Notification);
        }
    }
}
