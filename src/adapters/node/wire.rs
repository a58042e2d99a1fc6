//! The connection to one process, which its worker threads share.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use serde_json::Value;

use super::websocket;
use crate::dap::parse_body;
use crate::os::Stream;
use crate::sync::lock;

const MAX_MESSAGE_BYTES: u64 = 256 << 20;
/// After this many records in a row they are read in batches, since waking this thread for each slows the program.
const RECORDS_BEFORE_BATCHING: u32 = 100;
const BATCH_INTERVAL: Duration = Duration::from_millis(4);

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
    /// Each worker's inspector owns a clone of this, so `workers_gone` disconnects when the last is dropped.
    worker_token: Mutex<Option<Sender<()>>>,
    workers_gone: Receiver<()>,
}

impl Wire {
    pub fn new(stream: &Stream, framing: Framing) -> io::Result<Arc<Self>> {
        let (token, workers_gone) = bounded(0);
        let (writer, closer) = (Mutex::new(stream.try_clone()?), stream.try_clone()?);
        Ok(Arc::new(Self { writer, closer, framing, worker_token: Mutex::new(Some(token)), workers_gone }))
    }

    pub fn close(&self) {
        self.closer.shutdown();
    }

    pub fn worker_token(&self) -> Option<Sender<()>> {
        lock(&self.worker_token).clone()
    }

    pub fn wait_for_workers_to_detach(&self, deadline: Instant) {
        lock(&self.worker_token).take();
        self.workers_gone.recv_deadline(deadline).ok();
    }

    /// A write fails once the process has gone. The wire stays open, since its last messages may be unread.
    pub fn write(&self, message: &Value) {
        let bytes = match self.framing {
            Framing::Lines => format!("{message}\n").into_bytes(),
            Framing::WebSocket => websocket::frame(message.to_string().as_bytes()),
        };
        lock(&self.writer).write_all(&bytes).ok();
    }

    /// The next message; `None` at the end, or after anything that is not a message.
    pub fn read(&self, reader: &mut BufReader<Stream>) -> Option<Value> {
        let bytes = match self.framing {
            Framing::WebSocket => websocket::read_message(reader, MAX_MESSAGE_BYTES).ok()??,
            Framing::Lines => {
                let mut line = Vec::new();
                reader.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).ok()?;
                line
            }
        };
        parse_body(&bytes).ok()
    }

    /// Hands each message to its thread's inspector, until the wire ends. `on_worker` gets a new worker's session and
    /// id, and returns where its messages go.
    pub fn route(
        &self,
        mut reader: BufReader<Stream>,
        main: &Sender<Value>,
        mut on_worker: impl FnMut(&str, &str) -> Sender<Value>,
    ) {
        let mut workers = HashMap::new();
        let mut records_in_a_row = 0_u32;
        while let Some(message) = self.read(&mut reader) {
            let is_record = message["method"] == "Runtime.bindingCalled";
            records_in_a_row = if is_record { records_in_a_row.saturating_add(1) } else { 0 };
            if records_in_a_row > RECORDS_BEFORE_BATCHING && reader.buffer().is_empty() {
                std::thread::sleep(BATCH_INTERVAL);
            }
            let params = &message["params"];
            let session = params["sessionId"].as_str().unwrap_or_default();
            match message["method"].as_str() {
                Some("NodeWorker.attachedToWorker") => {
                    let worker_id = params["workerInfo"]["workerId"].as_str().unwrap_or_default();
                    workers.insert(session.to_owned(), on_worker(session, worker_id));
                }
                Some("NodeWorker.detachedFromWorker") => drop(workers.remove(session)),
                Some("NodeWorker.receivedMessageFromWorker") => {
                    if let Some(worker) = workers.get(session)
                        && let Some(text) = params["message"].as_str()
                        && let Ok(inner) = parse_body(text.as_bytes())
                    {
                        worker.send(inner).ok();
                    }
                }
                _ => drop(main.send(message)),
            }
        }
        self.close();
    }
}
