//! A connection to one thread's inspector.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, after, at, bounded, never, select, unbounded};
use serde_json::Value;

use super::wire::Wire;
use crate::dap::RawEvent;
use crate::json::json;

/// Past this many unread messages the wire is not read, which in turn slows the program.
const BACKLOG: usize = 4096;
const DEADLINE: Duration = Duration::from_secs(30);

/// The adapter's words for a failure, as they go into a DAP response.
pub type Answer<T = Value> = Result<T, String>;

pub struct Inspector {
    wire: Arc<Wire>,
    worker_session: Option<String>,
    _worker_token: Option<Sender<()>>,
    pub inbox: Receiver<Value>,
    /// Events that came while an answer was awaited.
    pub events: VecDeque<RawEvent>,
    /// Disconnects when the client has gone, which ends any wait.
    pub abandoned: Receiver<()>,
    pub has_ended: bool,
    last_id: u64,
}

impl Inspector {
    pub fn new(wire: &Arc<Wire>, worker_session: Option<&str>) -> (Sender<Value>, Self) {
        // A worker that is not yet served must not block the wire of the others.
        let (sender, inbox) = if worker_session.is_some() { unbounded() } else { bounded(BACKLOG) };
        let inspector = Self {
            wire: Arc::clone(wire),
            worker_session: worker_session.map(str::to_owned),
            _worker_token: if worker_session.is_some() { wire.worker_token() } else { None },
            inbox,
            events: VecDeque::new(),
            abandoned: never(),
            has_ended: false,
            last_id: 0,
        };
        (sender, inspector)
    }

    pub fn is_worker(&self) -> bool {
        self.worker_session.is_some()
    }

    /// Sends without waiting. The inspector acts on commands in order.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let message = json!({"id": self.last_id, "method": method, "params": params});
        self.wire.write(&match &self.worker_session {
            None => message,
            Some(session) => {
                let params = json!({"sessionId": session, "message": message.to_string()});
                json!({"id": 0, "method": "NodeWorker.sendMessageToWorker", "params": params})
            }
        });
        self.last_id
    }

    pub fn call(&mut self, method: &str, params: Value) -> Answer {
        self.call_within(DEADLINE, method, params)
    }

    pub fn call_within(&mut self, limit: Duration, method: &str, params: Value) -> Answer {
        let id = self.send(method, params);
        self.answer_within(limit, id)
    }

    /// Waits for the answer to what was sent. Answers must be taken in order.
    pub fn answer(&mut self, id: u64) -> Answer {
        self.answer_within(DEADLINE, id)
    }

    fn answer_within(&mut self, limit: Duration, id: u64) -> Answer {
        let deadline = after(limit);
        loop {
            let Some(mut message) = self.receive(&deadline)? else {
                let seconds = limit.as_secs_f32();
                return Err(format!("Node did not answer in {seconds} s. It may be blocked in a system call."));
            };
            if message["id"] != id {
                self.queue_event(message);
            } else if let Some(words) = message["error"]["message"].as_str() {
                return Err(words.to_owned());
            } else {
                return Ok(message["result"].take());
            }
        }
    }

    /// `None` once `deadline` has passed.
    pub fn next_event(&mut self, deadline: Instant) -> Answer<Option<RawEvent>> {
        let deadline = at(deadline);
        while self.events.is_empty() {
            let Some(message) = self.receive(&deadline)? else { break };
            self.queue_event(message);
        }
        Ok(self.events.pop_front())
    }

    fn receive(&mut self, deadline: &Receiver<Instant>) -> Answer<Option<Value>> {
        select! {
            recv(self.inbox) -> message => {
                self.has_ended = message.is_err();
                Ok(Some(message.map_err(|_| "The program has ended.")?))
            }
            recv(self.abandoned) -> _ => Err("The session is closing.".into()),
            recv(deadline) -> _ => Ok(None),
        }
    }

    /// Queues the message if it is an event. Nobody waits for any other.
    pub fn queue_event(&mut self, mut message: Value) {
        if let Some(name) = message["method"].as_str().map(str::to_owned) {
            self.events.push_back(RawEvent { name, body: message["params"].take() });
        }
    }

    /// Waits until the inspector has answered everything so far.
    pub fn flush(&mut self, deadline: Instant) {
        self.call_within(deadline.saturating_duration_since(Instant::now()), "Runtime.getIsolateId", json!({})).ok();
    }

    pub fn wait_for_workers_to_detach(&self, deadline: Instant) {
        self.wire.wait_for_workers_to_detach(deadline);
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        match &self.worker_session {
            Some(session) => {
                self.wire.write(&json!({"id": 0, "method": "NodeWorker.detach", "params": {"sessionId": session}}));
            }
            None => self.wire.close(),
        }
    }
}

/// The `result` of an evaluation, or the exception that it raised.
pub fn outcome(mut answer: Value) -> Answer {
    let Some(details) = answer.get("exceptionDetails") else { return Ok(answer["result"].take()) };
    let thrown = &details["exception"];
    Err(match thrown["description"].as_str() {
        Some(text) => text.split("\n    at ").next().unwrap_or(text).to_owned(),
        None => format!("Uncaught {}", thrown["value"]),
    })
}
