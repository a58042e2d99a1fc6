//! The DAP side of one connection: requests in, responses and events out.

use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use crossbeam_channel::{Receiver, bounded, unbounded};
use serde_json::{Value, json};

use super::inspector::Answer;
use crate::dap::{Event, Message, Request, Response, read_message, write_message};
use crate::sync::spawn;

pub struct Client {
    stream: UnixStream,
    last_seq: i64,
    pub requests: Receiver<(i64, Request)>,
    /// Disconnects as soon as the client asks to, or goes, even if earlier requests are still waiting their turn.
    pub leaving: Receiver<()>,
}

impl Client {
    pub fn new(stream: UnixStream) -> Option<Self> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let (sender, requests) = unbounded();
        let (staying, leaving) = bounded(0);
        let read = move || {
            let mut staying = Some(staying);
            while let Ok(Some(message)) = read_message(&mut reader) {
                if let Message::Request(seq, request) = message {
                    staying.take_if(|_| request.command == "disconnect");
                    sender.send((seq, request)).ok();
                }
            }
        };
        spawn("node requests", read).ok()?;
        Some(Self { stream, last_seq: 0, requests, leaving })
    }

    pub fn respond(&mut self, request_seq: i64, request: &Request, result: Answer) {
        self.write(Message::Response(Response { request_seq, command: request.command.clone(), result }));
    }

    /// Fails the request that opened the connection. Closing at once would hide the cause behind a lost connection.
    pub fn refuse(&mut self, request_seq: i64, request: &Request, cause: String) {
        self.respond(request_seq, request, Err(cause));
        if let Some((seq, request)) = self.requests.iter().find(|(_, request)| request.command == "disconnect") {
            self.respond(seq, &request, Ok(json!({})));
        }
    }

    pub fn event(&mut self, name: &str, body: Value) {
        self.write(Message::Event(Event::new(name, body)));
    }

    pub fn warn(&mut self, warning: &str) {
        self.event("output", json!({"category": "important", "output": warning}));
    }

    /// Asks the client to open a connection for a process or worker.
    pub fn announce(&mut self, ticket: u64) {
        let arguments = json!({"request": "attach", "configuration": {"ticket": ticket}});
        self.write(Message::Request(0, Request::new("startDebugging", arguments)));
    }

    /// A failure to write shows as the end of the requests.
    fn write(&mut self, message: Message) {
        self.last_seq += 1;
        write_message(&mut self.stream, self.last_seq, message).ok();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.stream.shutdown(Shutdown::Both).ok();
    }
}
