//! Each debug session's output as a resource, and the notifications that it changed.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, after, bounded, select};
use serde_json::Value;

use super::jsonrpc::{Failure, INVALID_PARAMS, notification, success};
use super::outbox::{Coalescer, Outbox};
use super::revision::Era;
use crate::debugger::{Change, Debugger};
use crate::error::Error;
use crate::json::json;
use crate::sync::{lock, spawn};

/// Changes within this time become one notification.
const COALESCE: Duration = Duration::from_millis(150);
const LEGACY_NOT_FOUND: i32 = -32002;
const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

fn uri(session: &str) -> String {
    format!("debug://sessions/{session}/output")
}

pub fn list(debugger: &Debugger) -> Value {
    let describe = |(id, name): (String, String)| {
        let name = format!("Output of {name}");
        json!({"uri": uri(&id), "name": name, "mimeType": "text/plain"})
    };
    json!({"resources": Value::from_iter(debugger.transcripts().into_iter().map(describe))})
}

pub fn templates() -> Value {
    json!({"resourceTemplates": [{
        "uriTemplate": uri("{sessionId}"),
        "name": "Program output",
        "description": "What the program of a debug session has printed.",
        "mimeType": "text/plain",
    }]})
}

pub fn read(debugger: &Debugger, uri: &str, era: Era) -> Result<Value, Failure> {
    let session = uri.strip_prefix("debug://sessions/").and_then(|rest| rest.strip_suffix("/output"));
    let text = session.and_then(|id| debugger.transcript(id)).ok_or_else(|| not_found(uri, era))?;
    Ok(json!({"contents": [{"uri": uri, "mimeType": "text/plain", "text": text}]}))
}

pub fn not_found(uri: &str, era: Era) -> Failure {
    let code = if era == Era::Modern { INVALID_PARAMS } else { LEGACY_NOT_FOUND };
    Failure::new(code, format!("Unknown resource: {uri:.200}. resources/list shows the ones that exist."))
        .with(json!({"uri": uri}))
}

/// The changes that a legacy client, or one `subscriptions/listen` request, wants to hear of.
pub struct Listener {
    /// `None` once closed.
    outbox: Mutex<Option<Outbox>>,
    /// The id of the `subscriptions/listen` request.
    subscription: Option<Value>,
    topics: Mutex<Topics>,
}

#[derive(Default)]
struct Topics {
    list: Option<Coalescer>,
    outputs: HashMap<String, Coalescer>,
}

impl Listener {
    pub fn new(outbox: Outbox, subscription: Option<Value>) -> Arc<Self> {
        Arc::new(Self { outbox: Mutex::new(Some(outbox)), subscription, topics: Mutex::default() })
    }

    pub fn follow_list(&self) {
        lock(&self.topics).list.get_or_insert_default();
    }

    /// Follows those of the resources that exist, and returns them.
    pub fn follow<'a>(&self, debugger: &Debugger, uris: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let existing: HashSet<_> = debugger.transcripts().iter().map(|(id, _)| uri(id)).collect();
        let found: Vec<_> = uris.into_iter().filter(|uri| existing.contains(*uri)).collect();
        let outputs = &mut lock(&self.topics).outputs;
        outputs.retain(|uri, _| existing.contains(uri));
        for uri in &found {
            outputs.entry((*uri).to_owned()).or_default();
        }
        found
    }

    pub fn unfollow(&self, uri: &str) {
        lock(&self.topics).outputs.remove(uri);
    }

    /// Opens a `subscriptions/listen` stream with the part of its filter that is honoured.
    pub fn acknowledge(&self, honoured: Value) {
        let message = self.message("notifications/subscriptions/acknowledged", json!({"notifications": honoured}));
        if let Some(outbox) = &*lock(&self.outbox) {
            outbox.notify(message);
        }
    }

    /// Ends the notifications from the server's side. The specification wants both a cancellation, which must name a
    /// request that is still open, and then that request's result.
    fn close(&self) {
        let (Some(outbox), Some(id)) = (lock(&self.outbox).take(), &self.subscription) else { return };
        let params = json!({"requestId": id, "reason": "The server is shutting down."});
        outbox.notify(self.message("notifications/cancelled", params));
        outbox.reply(success(id, Era::Modern.complete(json!({"_meta": {SUBSCRIPTION_KEY: id}}))));
    }

    fn message(&self, method: &str, mut params: Value) -> Value {
        if let Some(id) = &self.subscription {
            params["_meta"][SUBSCRIPTION_KEY] = id.clone();
        }
        notification(method, params)
    }

    fn announce(&self, changed: &Changed) {
        let Some(outbox) = &*lock(&self.outbox) else { return };
        let mut topics = lock(&self.topics);
        if let Some(topic) = topics.list.as_mut().filter(|_| changed.list) {
            topic.notify(outbox, self.message("notifications/resources/list_changed", json!({})));
        }
        for uri in changed.sessions.iter().map(|id| uri(id)) {
            if let Some(topic) = topics.outputs.get_mut(&uri) {
                topic.notify(outbox, self.message("notifications/resources/updated", json!({"uri": uri})));
            }
        }
    }
}

#[derive(Default)]
struct Changed {
    list: bool,
    sessions: HashSet<String>,
}

impl Changed {
    fn add(&mut self, change: Change) {
        match change {
            Change::Sessions => self.list = true,
            Change::Output(session) => drop(self.sessions.insert(session)),
        }
    }
}

/// Tells listeners of changes, from a thread that ends when this is dropped.
pub struct Notifier {
    listeners: Arc<Mutex<Vec<Weak<Listener>>>>,
    _running: Sender<()>,
}

impl Notifier {
    pub fn start(debugger: &Debugger) -> Result<Self, Error> {
        let (running, stopped) = bounded(0);
        let notifier = Self { listeners: Arc::default(), _running: running };
        let (changes, listeners) = (debugger.changes(), notifier.listeners.clone());
        spawn("mcp-notifier", move || {
            while let Some(changed) = gather(&changes, &stopped) {
                let listeners: Vec<_> = lock(&listeners).iter().filter_map(Weak::upgrade).collect();
                listeners.iter().for_each(|listener| listener.announce(&changed));
            }
        })?;
        Ok(notifier)
    }

    /// The listener hears of changes until it is dropped.
    pub fn add(&self, listener: &Arc<Listener>) {
        let mut listeners = lock(&self.listeners);
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Arc::downgrade(listener));
    }

    pub fn close_all(&self) {
        let listeners = std::mem::take(&mut *lock(&self.listeners));
        for listener in listeners.iter().filter_map(Weak::upgrade) {
            listener.close();
        }
    }
}

/// Sleeps until something changes, then collects what else changes soon after.
fn gather(changes: &Receiver<Change>, stopped: &Receiver<()>) -> Option<Changed> {
    let mut changed = Changed::default();
    select! {
        recv(changes) -> change => changed.add(change.ok()?),
        recv(stopped) -> _ => return None,
    }
    let due = after(COALESCE);
    loop {
        select! {
            recv(changes) -> change => changed.add(change.ok()?),
            recv(due) -> _ => return Some(changed),
        }
    }
}
