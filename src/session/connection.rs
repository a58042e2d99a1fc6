//! The three threads of a target: one reads into the event loop's inbox, one writes the target's outbox, and one does its
//! tasks.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::bounded;

use super::{Input, Run, TargetId};
use crate::adapters::Dialect;
use crate::dap::extension::TRACE;
use crate::dap::server::Builtin;
use crate::dap::{self, Message};
use crate::error::{Attempt, Result};
use crate::os::{self, Address, PathMap, Pipe, Stream};
use crate::sync;

const MAX_QUEUED_MESSAGES: usize = 1024;
const MAX_QUEUED_TASKS: usize = 1024;
/// Waking the reader for each record or traced line would slow the program. A socket holds more than can be written in this time.
const BETWEEN_RECORDS: Duration = Duration::from_micros(700);

/// How the core speaks with a target's adapter. A child that the same adapter serves shares its parent's.
pub struct AdapterLink {
    pub dialect: Arc<dyn Dialect>,
    pub path_map: PathMap,
    /// How to open one more connection, where the adapter takes one.
    pub dialer: Option<Dialer>,
    pub seat: Seat,
}

/// A language's place in a run.
#[derive(Clone, Default)]
pub struct Seat {
    pub language: String,
    /// It has joined another's launch, so none of its targets is the root.
    pub is_guest: bool,
    /// Those of the run's other languages, whose breakpoints it is not sent.
    pub foreign_extensions: Vec<String>,
}

impl Seat {
    pub fn takes(&self, file: &Path) -> bool {
        file.extension().is_none_or(|extension| !self.foreign_extensions.iter().any(|other| extension == &**other))
    }
}

#[derive(Clone)]
pub enum Dialer {
    Socket(Address),
    Builtin(Arc<dyn Builtin>),
}

/// Shuts a socket down when dropped, which ends a read that is blocked on it.
struct Hangup(Stream);

impl Drop for Hangup {
    fn drop(&mut self) {
        self.0.shutdown();
    }
}

impl Run {
    pub fn connect_stream(self: &Arc<Self>, link: Arc<AdapterLink>, stream: Stream) -> Result<TargetId> {
        let copy = || stream.try_clone().attempt("use the adapter's socket");
        let (reader, hangup) = (copy()?, Hangup(copy()?));
        self.connect(link, Box::new(reader), Box::new(stream), Some(hangup))
    }

    /// For an adapter that speaks DAP on its stdin and stdout.
    pub fn connect_pipes(self: &Arc<Self>, link: Arc<AdapterLink>, stdout: Pipe, stdin: File) -> Result<TargetId> {
        self.connect(link, Box::new(os::pipe_reader(stdout)), Box::new(stdin), None)
    }

    /// Adds a target. `hangup` is dropped once the target has gone and all that was queued has been written.
    fn connect(
        self: &Arc<Self>,
        link: Arc<AdapterLink>,
        reader: Box<dyn Read + Send>,
        mut writer: Box<dyn Write + Send>,
        hangup: Option<Hangup>,
    ) -> Result<TargetId> {
        let (outbox, outgoing) = bounded(MAX_QUEUED_MESSAGES);
        let (task_sender, tasks) = bounded(MAX_QUEUED_TASKS);
        let id = self.update(|state| state.add_target(link.clone(), outbox, task_sender))?;

        let (run, dialect) = (self.clone(), link.dialect.clone());
        sync::spawn("target-worker", move || (run.worker)(&run, id, &link, &tasks))?;

        let wire_log = self.wire_log.clone();
        sync::spawn("dap-writer", move || {
            let _hangup = hangup;
            for (seq, message) in outgoing {
                if let Some(wire_log) = &wire_log {
                    wire_log.write(id, "out", seq, &message);
                }
                // The reader reports the end of the connection, after whatever was still on its way.
                if let Err(cause) = dap::write_message(&mut writer, seq, message) {
                    log::debug!("cannot write to the adapter: {cause}");
                }
            }
        })?;

        let (inbox, wire_log) = (self.inputs.clone(), self.wire_log.clone());
        sync::spawn("dap-reader", move || {
            let mut reader = BufReader::with_capacity(32 << 10, reader);
            let fault = loop {
                let input = match read_input(id, &mut reader, &*dialect) {
                    Ok(Some(input)) => input,
                    Err(cause) if cause.kind() == ErrorKind::InvalidData => break Some(cause.to_string()),
                    _ => break None,
                };
                if let Some(wire_log) = &wire_log {
                    wire_log.write_input(id, &input);
                }
                let is_one_of_many = is_one_of_many(&input);
                if inbox.send(input).is_err() {
                    return;
                }
                if is_one_of_many && reader.buffer().is_empty() {
                    std::thread::sleep(BETWEEN_RECORDS);
                }
            };
            let _ = inbox.send(Input::Closed(id, fault));
        })?;
        Ok(id)
    }
}

fn is_one_of_many(input: &Input) -> bool {
    match input {
        Input::Message(_, Message::Event(event)) => event.name == TRACE && event.body["kind"] == "line",
        other => matches!(other, Input::Records(..)),
    }
}

fn read_input(id: TargetId, reader: &mut BufReader<impl Read>, dialect: &dyn Dialect) -> io::Result<Option<Input>> {
    let records = dap::read_records(reader)?;
    if !records.is_empty() {
        return Ok(Some(Input::Records(id, records)));
    }
    let message = dap::read_message_past(reader, &|line| dialect.is_banner(line))?;
    Ok(message.map(|message| Input::Message(id, message)))
}
