//! Requests in flight: their cap, their cancellation and their progress.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, Sender, bounded};
use serde_json::{Value, json};

use super::jsonrpc::{Failure, INVALID_REQUEST, notification};
use super::outbox::{Outbox, Topic};
use super::resources::Listener;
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

/// One client's unanswered requests, by id. Removing one cancels it.
#[derive(Default, Clone)]
pub struct Calls(Arc<Mutex<HashMap<Value, Pending>>>);

enum Pending {
    /// Dropping `running` ends the tool's wait. `ticket` tells this call from a later one with the same id.
    Tool {
        ticket: Arc<()>,
        running: Option<Sender<()>>,
    },
    Listen {
        _listener: Arc<Listener>,
        _slot: Slot,
    },
}

/// A tool call's own view of its entry in [`Calls`].
#[derive(Clone)]
pub struct Ticket {
    calls: Calls,
    id: Value,
    ticket: Arc<()>,
}

impl Calls {
    /// Registers a tool call. The receiver disconnects when the call should stop waiting.
    pub fn begin(&self, id: &Value) -> Result<(Ticket, Receiver<()>), Failure> {
        let (running, cancelled) = bounded(0);
        let ticket = Arc::new(());
        self.insert(id, Pending::Tool { ticket: ticket.clone(), running: Some(running) })?;
        Ok((Ticket { calls: self.clone(), id: id.clone(), ticket }, cancelled))
    }

    /// Keeps a subscription alive until its request is cancelled.
    pub fn hold(&self, id: &Value, listener: Arc<Listener>, slot: Slot) -> Result<(), Failure> {
        self.insert(id, Pending::Listen { _listener: listener, _slot: slot })
    }

    fn insert(&self, id: &Value, pending: Pending) -> Result<(), Failure> {
        let mut calls = lock(&self.0);
        if calls.contains_key(id) {
            return Err(Failure::new(INVALID_REQUEST, "A request with this id is still running. Use a new id."));
        }
        calls.insert(id.clone(), pending);
        Ok(())
    }

    pub fn cancel(&self, id: &Value) {
        lock(&self.0).remove(id);
    }

    pub fn cancel_all(&self) {
        lock(&self.0).clear();
    }

    pub fn end_subscriptions(&self) {
        lock(&self.0).retain(|_, pending| matches!(pending, Pending::Tool { .. }));
    }

    /// Ends every wait, but lets the calls answer.
    pub fn interrupt(&self) {
        for pending in lock(&self.0).values_mut() {
            if let Pending::Tool { running, .. } = pending {
                *running = None;
            }
        }
    }
}

impl Ticket {
    fn is_in(&self, calls: &HashMap<Value, Pending>) -> bool {
        matches!(calls.get(&self.id), Some(Pending::Tool { ticket, .. }) if Arc::ptr_eq(ticket, &self.ticket))
    }

    /// Ends the call, and tells whether the client still wants the reply.
    pub fn finish(&self) -> bool {
        let mut calls = lock(&self.calls.0);
        self.is_in(&calls) && calls.remove(&self.id).is_some()
    }

    /// Reports progress under the client's token, for as long as the call is unanswered.
    pub fn progress(&self, token: Value, outbox: Outbox) -> Box<dyn Fn(&str) + Send + Sync> {
        let ticket = self.clone();
        let state = Mutex::new((0_u64, Topic::default()));
        Box::new(move |message| {
            let (count, topic) = &mut *lock(&state);
            *count += 1;
            let params = json!({"progressToken": token, "progress": count, "message": message});
            // Queued under the lock that `finish` takes, so that none can follow the reply.
            let calls = lock(&ticket.calls.0);
            if ticket.is_in(&calls) {
                topic.notify(&outbox, notification("notifications/progress", params));
            }
        })
    }
}
