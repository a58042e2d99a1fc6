//! The clients that have a protocol session, by its id. None of them owns a debug session.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use serde_json::Value;

use crate::error::Error;
use crate::mcp::dispatch::{Client, Dispatcher};
use crate::mcp::outbox::{Outbox, Outgoing};
use crate::os::random_hex;
use crate::sync::lock;

/// Many clients never end their session. Past this number, the one unused for longest makes room.
const MAX_CLIENTS: usize = 1024;
/// How long a client whose outbox is full has to read some of it.
const TIME_TO_READ: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Clients(Mutex<HashMap<String, Arc<HttpClient>>>);

pub struct HttpClient {
    pub id: String,
    pub client: Client,
    /// What waits to be sent on the client's standing stream.
    pub stream: Receiver<Outgoing>,
    /// With HTTP+SSE, replies go on that stream too, until the client is closed.
    replies: Mutex<Option<Outbox>>,
    /// Held from the check for room until the message is dispatched, so that two cannot take the same room.
    intake: Mutex<()>,
    used: Mutex<Instant>,
}

/// A client in use by a request or stream. It cannot expire meanwhile.
pub struct InUse(Arc<HttpClient>);

impl Clients {
    pub fn open(&self, dispatcher: &Dispatcher, replies_on_stream: bool) -> Result<InUse, Error> {
        let (outbox, stream) = Outbox::new();
        let replies = Mutex::new(replies_on_stream.then(|| outbox.clone()));
        let client = dispatcher.client(Some(outbox));
        let remote = Arc::new(HttpClient {
            id: random_hex(16)?,
            client,
            stream,
            replies,
            intake: Mutex::default(),
            used: Instant::now().into(),
        });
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

    pub fn close(&self, remote: &HttpClient) {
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

fn unused_for(remote: &Arc<HttpClient>) -> Option<Duration> {
    (Arc::strong_count(remote) == 1).then(|| lock(&remote.used).elapsed())
}

/// Why a message of the HTTP+SSE transport was not taken.
pub enum NotTaken {
    NoStream,
    NotReading,
}

impl HttpClient {
    /// Dispatches a message whose reply goes on the client's stream, once there is room for that.
    pub fn receive(&self, dispatcher: &Dispatcher, message: Value) -> Result<(), NotTaken> {
        let deadline = Instant::now() + TIME_TO_READ;
        let _intake = lock(&self.intake);
        let replies = lock(&self.replies).clone().ok_or(NotTaken::NoStream)?;
        if !replies.backlog().wait_for_room(deadline) {
            self.end();
            self.stream.try_iter().for_each(drop);
            return Err(NotTaken::NotReading);
        }
        dispatcher.receive(&self.client, message, &replies);
        Ok(())
    }

    /// Its stream ends after the messages that are queued already.
    fn end(&self) {
        *lock(&self.replies) = None;
        self.client.disconnect();
    }
}

impl Deref for InUse {
    type Target = HttpClient;

    fn deref(&self) -> &HttpClient {
        &self.0
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        *lock(&self.used) = Instant::now();
    }
}
