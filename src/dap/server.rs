//! The adapter's half of a DAP connection, for the adapters that run inside this process.

use std::io::BufReader;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, bounded};
use serde_json::{Value, json};

use super::{Message, RawEvent, RawRequest, RawResponse, read_message, write_message};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::os::Stream;
use crate::sync::{self, lock};

/// Above the core's own limit on unanswered requests, so the reader never waits and always sees a `disconnect`.
const MAX_QUEUED_REQUESTS: usize = 8192;
const MAX_QUEUED_RESPONSES: usize = 64;

pub trait Builtin: Send + Sync {
    /// Speaks DAP until the connection closes. Called on a new thread. The core drops the adapter when the run ends.
    fn serve(self: Arc<Self>, client: Client);
}

/// A built-in adapter's connection to the core. Dropping it closes the connection.
pub struct Client {
    stream: Stream,
    /// The last sequence number sent. Its lock keeps the messages of several threads apart.
    last_seq: Mutex<i64>,
    /// Each request with its sequence number. It disconnects when the connection has closed.
    pub requests: Receiver<(i64, RawRequest)>,
    /// Disconnects as soon as the core sends `disconnect` or goes, even if earlier requests are still queued.
    pub leaving: Receiver<()>,
    responses: Receiver<RawResponse>,
}

impl Client {
    pub fn new(stream: Stream) -> Result<Self> {
        let mut reader = BufReader::new(stream.try_clone().map_err(|cause| Error::new(cause.to_string()))?);
        let (request_sender, requests) = bounded(MAX_QUEUED_REQUESTS);
        let (response_sender, responses) = bounded(MAX_QUEUED_RESPONSES);
        let (staying, leaving) = bounded(0);
        let stale_responses: Receiver<RawResponse> = responses.clone();
        sync::spawn("adapter-reader", move || {
            let mut staying = Some(staying);
            while let Ok(Some(message)) = read_message(&mut reader) {
                match message {
                    Message::Request(seq, request) => {
                        staying.take_if(|_| request.command == "disconnect");
                        let _ = request_sender.send((seq, request));
                    }
                    Message::Response(response) => {
                        // Nobody reads the response to `tell`, so the oldest makes room.
                        if response_sender.is_full() {
                            let _ = stale_responses.try_recv();
                        }
                        let _ = response_sender.try_send(response);
                    }
                    Message::Event(_) => {}
                }
            }
        })?;
        Ok(Self { stream, last_seq: Mutex::new(0), requests, leaving, responses })
    }

    pub fn respond(&self, request_seq: i64, request: &RawRequest, result: std::result::Result<Value, String>) {
        self.send(Message::Response(RawResponse { request_seq, command: request.command.clone(), result }));
    }

    /// Fails the request that opened the connection, and waits for the core to leave. Closing at once would hide the
    /// cause behind a lost connection.
    pub fn refuse(&self, request_seq: i64, request: &RawRequest, cause: String) {
        self.respond(request_seq, request, Err(cause));
        if let Some((seq, request)) = self.requests.iter().find(|(_, request)| request.command == "disconnect") {
            self.respond(seq, &request, Ok(json!({})));
        }
    }

    pub fn event(&self, name: &str, body: Value) {
        self.send(Message::Event(RawEvent::new(name, body)));
    }

    /// Adds a warning to the next report.
    pub fn warn(&self, warning: &str) {
        self.event("output", json!({"category": "important", "output": warning}));
    }

    /// Sends the core a request, and does not wait for the response.
    pub fn tell(&self, command: &str, arguments: Value) {
        self.send(Message::Request(0, RawRequest::new(command, arguments)));
    }

    /// Sends the core a request, and waits for the response. Only one thread may do so at a time.
    pub fn ask(&self, command: &str, arguments: Value, timeout: Duration) -> Result<Value> {
        let deadline = Instant::now() + timeout;
        let seq = self.send(Message::Request(0, RawRequest::new(command, arguments)));
        while let Ok(response) = self.responses.recv_deadline(deadline) {
            if response.request_seq == seq {
                return response.result.map_err(|words| Error::of_kind(ErrorKind::Refused, words));
            }
        }
        bail!(Timeout: "The debugger did not answer `{command}`.")
    }

    pub fn hang_up(&self) {
        self.stream.shutdown();
    }

    /// Gives the message's sequence number. A failure to write shows as the end of the requests.
    fn send(&self, message: Message) -> i64 {
        let mut seq = lock(&self.last_seq);
        *seq += 1;
        let _ = write_message(&mut &self.stream, *seq, message);
        *seq
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.hang_up();
    }
}
