//! Messages on their way to one client. Only that client's own writer ever waits for it.

use std::sync::{Arc, Weak};

use crossbeam_channel::Sender;
use serde_json::Value;

pub type Outbox = Sender<Outgoing>;

pub enum Outgoing {
    Reply(Value),
    /// The token lives for as long as the notification is queued: see [`Topic`].
    Notification(Value, Arc<()>),
}

impl Outgoing {
    pub fn into_message(self) -> Value {
        match self {
            Self::Reply(message) => message,
            Self::Notification(message, queued) => {
                drop(queued);
                message
            }
        }
    }
}

/// Queues a reply. A client that has gone needs none.
pub fn reply(outbox: &Outbox, message: Value) {
    let _ = outbox.send(Outgoing::Reply(message));
}

/// Keeps at most one notification about a subject in the queue, so that a slow reader builds no backlog.
#[derive(Default)]
pub struct Topic(Weak<()>);

impl Topic {
    /// Never blocks.
    pub fn notify(&mut self, outbox: &Outbox, message: Value) {
        if self.0.strong_count() == 0 {
            let queued = Arc::new(());
            self.0 = Arc::downgrade(&queued);
            let _ = outbox.try_send(Outgoing::Notification(message, queued));
        }
    }
}
