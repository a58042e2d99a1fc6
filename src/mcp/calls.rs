//! Requests in flight: their cap, their cancellation and their progress.

use std::collections::{HashMap, VecDeque};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, Sender, bounded};
use serde_json::Value;

use super::jsonrpc::{Failure, INVALID_REQUEST, notification};
use super::outbox::{Backlog, Coalescer, Outbox};
use super::resources::Listener;
use crate::json::json;
use crate::sync::lock;

pub const MAX_IN_FLIGHT: usize = 256;

/// Counts the requests in flight for all clients together.
#[derive(Default)]
pub struct Slots(Arc<AtomicUsize>);

pub struct Slot(Arc<AtomicUsize>);

impl Slots {
    pub fn take(&self) -> Option<Slot> {
        let next = |taken| (taken < MAX_IN_FLIGHT).then_some(taken + 1);
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).ok().map(|_| Slot(self.0.clone()))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// One client's unanswered requests.
#[derive(Default, Clone)]
pub struct Calls(Arc<Mutex<Unanswered>>);

#[derive(Default)]
struct Unanswered {
    /// By id. Removing one cancels it.
    pending: HashMap<Value, Pending>,
    /// Hashes of the ids of the latest calls whose connection closed. The client has neither cancelled these nor had
    /// their answers, so it may not use their ids again.
    undeliverable: VecDeque<u64>,
}

enum Pending {
    Tool(ToolCall),
    Listen { _listener: Arc<Listener>, _slot: Slot },
}

struct ToolCall {
    /// Tells this call from a later one with the same id.
    identity: Arc<()>,
    /// Dropping it ends the tool's wait.
    running: Option<Sender<()>>,
    /// Where the reply goes, for a call that must end when it can no longer be delivered there.
    destination: Option<Backlog>,
}

/// A tool call's own view of its entry in [`Calls`].
#[derive(Clone)]
pub struct CallHandle {
    calls: Calls,
    id: Value,
    identity: Arc<()>,
}

impl Calls {
    /// Registers a tool call. The receiver disconnects when the call should stop waiting.
    pub fn begin(&self, id: &Value, destination: Option<Backlog>) -> Result<(CallHandle, Receiver<()>), Failure> {
        let (running, cancelled) = bounded(0);
        let identity = Arc::new(());
        self.insert(id, Pending::Tool(ToolCall { identity: identity.clone(), running: Some(running), destination }))?;
        Ok((CallHandle { calls: self.clone(), id: id.clone(), identity }, cancelled))
    }

    /// Keeps a subscription alive until its request is cancelled.
    pub fn keep_subscription(&self, id: &Value, listener: Arc<Listener>, slot: Slot) -> Result<(), Failure> {
        self.insert(id, Pending::Listen { _listener: listener, _slot: slot })
    }

    fn insert(&self, id: &Value, request: Pending) -> Result<(), Failure> {
        let Unanswered { pending, undeliverable } = &mut *lock(&self.0);
        if pending.contains_key(id) || undeliverable.contains(&pending.hasher().hash_one(id)) {
            let message = "A request with this id is still running, or its connection closed. Use a new id.";
            return Err(Failure::new(INVALID_REQUEST, message));
        }
        pending.insert(id.clone(), request);
        Ok(())
    }

    pub fn cancel(&self, id: &Value) {
        let Unanswered { pending, undeliverable } = &mut *lock(&self.0);
        let hash = pending.hasher().hash_one(id);
        undeliverable.retain(|other| *other != hash);
        pending.remove(id);
    }

    pub fn cancel_all(&self) {
        lock(&self.0).pending.clear();
    }

    /// Cancels the calls whose replies were to go on a connection that has closed. If they went on waiting, they
    /// would take the program's next stop, and no client would hear of it.
    pub fn cancel_undeliverable(&self, closed: &Backlog) {
        let Unanswered { pending, undeliverable } = &mut *lock(&self.0);
        let hasher = pending.hasher().clone();
        let is_affected = |_: &Value, request: &mut Pending| match request {
            Pending::Tool(ToolCall { destination: Some(destination), .. }) => destination.is_same(closed),
            _ => false,
        };
        for (id, _) in pending.extract_if(is_affected) {
            if undeliverable.len() == MAX_IN_FLIGHT {
                undeliverable.pop_front();
            }
            undeliverable.push_back(hasher.hash_one(id));
        }
    }

    /// Ends every wait, but lets the calls answer.
    pub fn interrupt(&self) {
        for request in lock(&self.0).pending.values_mut() {
            if let Pending::Tool(call) = request {
                call.running = None;
            }
        }
    }
}

impl CallHandle {
    fn is_in(&self, calls: &Unanswered) -> bool {
        matches!(calls.pending.get(&self.id), Some(Pending::Tool(call)) if Arc::ptr_eq(&call.identity, &self.identity))
    }

    /// Ends the call, and tells whether the client still wants the reply.
    pub fn finish(&self) -> bool {
        let mut calls = lock(&self.calls.0);
        self.is_in(&calls) && calls.pending.remove(&self.id).is_some()
    }

    /// Reports progress under the client's token, for as long as the call is unanswered.
    pub fn progress(&self, token: Value, outbox: Outbox) -> Box<dyn Fn(&str) + Send + Sync> {
        let handle = self.clone();
        let state = Mutex::new((0_u64, Coalescer::default()));
        Box::new(move |message| {
            let (count, coalescer) = &mut *lock(&state);
            *count += 1;
            let params = json!({"progressToken": token, "progress": count, "message": message});
            // Queued under the lock that `finish` takes, so that none can follow the reply.
            let calls = lock(&handle.calls.0);
            if handle.is_in(&calls) {
                coalescer.notify(&outbox, notification("notifications/progress", params));
            }
        })
    }
}
