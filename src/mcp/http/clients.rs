//! The clients that have a protocol session, by its id. None of them owns a debug session.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, unbounded};

use crate::error::Error;
use crate::mcp::dispatch::{Client, Dispatcher};
use crate::mcp::outbox::{Outbox, Outgoing};
use crate::os::random_hex;
use crate::sync::lock;

/// Many clients never say goodbye. Past this number, the one unused for longest makes room.
const MAX_CLIENTS: usize = 1024;

#[derive(Default)]
pub struct Clients(Mutex<HashMap<String, Arc<Remote>>>);

pub struct Remote {
    pub id: String,
    pub client: Client,
    /// What waits to be sent on the client's standing stream.
    pub stream: Receiver<Outgoing>,
    /// With HTTP+SSE, replies go on that stream too.
    pub replies: Option<Outbox>,
    used: Mutex<Instant>,
}

/// A client in use by a request or stream. It cannot expire meanwhile.
pub struct InUse(Arc<Remote>);

impl Clients {
    pub fn open(&self, dispatcher: &Dispatcher, replies_on_stream: bool) -> Result<InUse, Error> {
        let (outbox, stream) = unbounded();
        let replies = replies_on_stream.then(|| outbox.clone());
        let client = dispatcher.client(Some(outbox));
        let remote = Arc::new(Remote { id: random_hex(16)?, client, stream, replies, used: Instant::now().into() });
        let mut clients = lock(&self.0);
        if clients.len() >= MAX_CLIENTS {
            let unused = clients.values().filter_map(|remote| Some((unused_for(remote)?, remote.id.clone())));
            if let Some((_, oldest)) = unused.max() {
                clients.remove(&oldest);
            }
        }
        clients.insert(remote.id.clone(), remote.clone());
        Ok(InUse(remote))
    }

    pub fn get(&self, id: &str) -> Option<InUse> {
        lock(&self.0).get(id).cloned().map(InUse)
    }

    pub fn count(&self) -> usize {
        lock(&self.0).len()
    }

    pub fn close(&self, remote: &Remote) {
        lock(&self.0).remove(&remote.id);
        remote.end();
    }

    pub fn close_all(&self) {
        let clients = std::mem::take(&mut *lock(&self.0));
        clients.values().for_each(|remote| remote.end());
    }

    /// Forgets clients unused for `idle`, and returns the time until the next could be.
    pub fn expire(&self, idle: Duration) -> Duration {
        let mut clients = lock(&self.0);
        clients.retain(|_, remote| unused_for(remote).is_none_or(|unused| unused < idle));
        idle.saturating_sub(clients.values().filter_map(unused_for).max().unwrap_or_default())
    }
}

fn unused_for(remote: &Arc<Remote>) -> Option<Duration> {
    (Arc::strong_count(remote) == 1).then(|| lock(&remote.used).elapsed())
}

impl Remote {
    fn end(&self) {
        self.client.end_subscriptions();
        self.client.calls.cancel_all();
    }
}

impl Deref for InUse {
    type Target = Remote;

    fn deref(&self) -> &Remote {
        &self.0
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        *lock(&self.used) = Instant::now();
    }
}
