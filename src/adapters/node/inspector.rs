//! A connection to one thread's inspector. A process has one wire, which its worker threads share.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, after, bounded, never, select, unbounded};
use serde_json::{Value, json};

use super::websocket;
use crate::dap::{RawEvent, parse_body};
use crate::os::Stream;
use crate::sync::lock;

const MAX_MESSAGE: u64 = 256 << 20;
/// Past this many unread messages the wire is not read, which in turn slows the program.
const BACKLOG: usize = 4096;
/// After this many records in a row they are left to gather, since waking this thread for each slows the program.
const FLOOD: u32 = 100;
const GATHERING: Duration = Duration::from_millis(4);
const DEADLINE: Duration = Duration::from_secs(30);

/// The adapter's words for a failure, as they go into a DAP response.
pub type Answer<T = Value> = Result<T, String>;

#[derive(Clone, Copy)]
pub enum Framing {
    Lines,
    WebSocket,
}

pub struct Wire {
    writer: Mutex<Stream>,
    /// A second handle, which works while a write is blocked.
    closer: Stream,
    framing: Framing,
    /// Each worker's inspector holds a clone of the sender, so that the end of the last can be awaited.
    workers: (Mutex<Option<Sender<()>>>, Receiver<()>),
}

impl Wire {
    pub fn new(stream: &Stream, framing: Framing) -> io::Result<Arc<Self>> {
        let (present, gone) = bounded(0);
        let workers = (Mutex::new(Some(present)), gone);
        Ok(Arc::new(Self { writer: Mutex::new(stream.try_clone()?), closer: stream.try_clone()?, framing, workers }))
    }

    pub fn close(&self) {
        self.closer.shutdown();
    }

    /// A failure to write shows as the end of reading.
    fn write(&self, message: &Value) {
        let bytes = match self.framing {
            Framing::Lines => format!("{message}\n").into_bytes(),
            Framing::WebSocket => websocket::frame(message.to_string().as_bytes()),
        };
        if lock(&self.writer).write_all(&bytes).is_err() {
            self.close();
        }
    }

    /// The next message; `None` at the end, or after anything that is not a message.
    pub fn read(&self, reader: &mut BufReader<Stream>) -> Option<Value> {
        let bytes = match self.framing {
            Framing::WebSocket => websocket::read_message(reader, MAX_MESSAGE).ok()??,
            Framing::Lines => {
                let mut line = Vec::new();
                reader.take(MAX_MESSAGE).read_until(b'\n', &mut line).ok()?;
                line
            }
        };
        parse_body(&bytes).ok()
    }

    /// Hands each message to its thread's inspector, until the wire ends.
    pub fn route(
        self: &Arc<Self>,
        mut reader: BufReader<Stream>,
        main: &Sender<Value>,
        mut on_worker: impl FnMut(Inspector, &str),
    ) {
        let (mut workers, mut notices) = (HashMap::new(), 0_u32);
        while let Some(message) = self.read(&mut reader) {
            notices = if message["method"] == "Runtime.bindingCalled" { notices.saturating_add(1) } else { 0 };
            if notices > FLOOD && reader.buffer().is_empty() {
                std::thread::sleep(GATHERING);
            }
            let params = &message["params"];
            let session = params["sessionId"].as_str().unwrap_or_default();
            match message["method"].as_str() {
                Some("NodeWorker.attachedToWorker") => {
                    let (sender, inspector) = Inspector::new(self, Some(session));
                    workers.insert(session.to_owned(), sender);
                    on_worker(inspector, params["workerInfo"]["workerId"].as_str().unwrap_or_default());
                }
                Some("NodeWorker.detachedFromWorker") => drop(workers.remove(session)),
                Some("NodeWorker.receivedMessageFromWorker") => {
                    let inner = params["message"].as_str().and_then(|text| parse_body(text.as_bytes()).ok());
                    if let Some((worker, inner)) = workers.get(session).zip(inner) {
                        worker.send(inner).ok();
                    }
                }
                _ => drop(main.send(message)),
            }
        }
        self.close();
    }
}

pub struct Inspector {
    wire: Arc<Wire>,
    worker_session: Option<String>,
    _presence: Option<Sender<()>>,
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
        let (wire, worker_session) = (Arc::clone(wire), worker_session.map(str::to_owned));
        (
            sender,
            Self {
                _presence: worker_session.as_ref().and_then(|_| lock(&wire.workers.0).clone()),
                wire,
                worker_session,
                inbox,
                events: VecDeque::new(),
                abandoned: never(),
                has_ended: false,
                last_id: 0,
            },
        )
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
        let deadline = after(limit);
        loop {
            let mut message = select! {
                recv(self.inbox) -> message => {
                    self.has_ended = message.is_err();
                    message.map_err(|_| "The program has ended.")?
                }
                recv(self.abandoned) -> _ => return Err("The session is closing.".into()),
                recv(deadline) -> _ => {
                    let seconds = limit.as_secs_f32();
                    return Err(format!("Node did not answer in {seconds} s. It may be blocked in a system call."));
                }
            };
            if message["id"] != id {
                self.keep(message);
            } else if let Some(words) = message["error"]["message"].as_str() {
                return Err(words.to_owned());
            } else {
                return Ok(message["result"].take());
            }
        }
    }

    /// Queues the message if it is an event. Nobody waits for any other.
    pub fn keep(&mut self, mut message: Value) {
        if let Some(name) = message["method"].as_str().map(str::to_owned) {
            self.events.push_back(RawEvent { name, body: message["params"].take() });
        }
    }

    /// Waits until the inspector has answered everything so far.
    pub fn settle(&mut self, deadline: Instant) {
        self.call_within(deadline.saturating_duration_since(Instant::now()), "Runtime.getIsolateId", json!({})).ok();
    }

    pub fn outlast_workers(&self, deadline: Instant) {
        lock(&self.wire.workers.0).take();
        self.wire.workers.1.recv_deadline(deadline).ok();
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
