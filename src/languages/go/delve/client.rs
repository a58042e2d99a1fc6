//! The bridge's connection to the core.

use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use crossbeam_channel::{Receiver, bounded, unbounded};
use serde_json::{Value, json};

use super::rpc::PATIENCE;
use crate::dap::extension::SPAWN;
use crate::dap::{Event, Message, Request, Response, read_message, write_message};
use crate::error::{Attempt, Error, Result};
use crate::os::Command;
use crate::sync;

pub struct Client {
    stream: UnixStream,
    pub requests: Receiver<(i64, Request)>,
    spawned: Receiver<Result<Value>>,
}

impl Client {
    pub fn new(stream: UnixStream) -> Option<Self> {
        let ((asks, requests), (answers, spawned)) = (unbounded(), bounded(1));
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let read = move || {
            while let Ok(Some(message)) = read_message(&mut reader) {
                match message {
                    Message::Request(seq, request) => drop(asks.send((seq, request))),
                    Message::Response(answer) if answer.command == SPAWN => {
                        drop(answers.try_send(answer.result.map_err(Error::new)))
                    }
                    _ => {}
                }
            }
        };
        sync::spawn("delve-requests", read).ok()?;
        Some(Self { stream, requests, spawned })
    }

    /// A failure to write shows as the end of the requests.
    fn send(&self, message: Message) {
        let _ = write_message(&mut &self.stream, 0, message);
    }

    pub fn emit(&self, name: &str, body: Value) {
        self.send(Message::Event(Event::new(name, body)));
    }

    pub fn warn(&self, words: &str) {
        self.emit("output", json!({"category": "important", "output": words}));
    }

    pub fn ask(&self, command: &str, arguments: Value) {
        self.send(Message::Request(0, Request::new(command, arguments)));
    }

    /// Has the core start a process that ends with the run, and gives its id.
    pub fn spawn(&self, command: &Command) -> Result<u32> {
        self.ask(SPAWN, json!({"args": command.words}));
        let answer = self.spawned.recv_timeout(PATIENCE).attempt("start Delve")??;
        Ok(answer["processId"].as_u64().unwrap_or(0) as u32)
    }

    pub fn respond(&self, request_seq: i64, request: &Request, result: Result<Value>) {
        let result = result.map_err(|failure| failure.to_string());
        self.send(Message::Response(Response { request_seq, command: request.command.clone(), result }));
    }

    pub fn hang_up(&self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.hang_up();
    }
}
