//! MCP over a pair of byte streams, one JSON message a line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use serde_json::Value;

use super::dispatch::Dispatcher;
use super::jsonrpc::{self, Failure, INVALID_REQUEST, IdScanner, MAX_REQUEST};
use super::outbox::{Backlog, Outbox, Outgoing};
use crate::debugger::Debugger;
use crate::error::{Attempt, Error};
use crate::sync::spawn;

/// How often a server that waits for its client to read says so in the log.
const UNREAD_WARNING: Duration = Duration::from_secs(60);
/// After the end of input, how long calls may go on waiting, and then how long they have to answer.
const LAST_WAITS: Duration = Duration::from_millis(400);
const LAST_REPLIES: Duration = Duration::from_millis(400);

/// Serves one MCP client, which sends and receives one JSON message a line, until `reader` ends.
///
/// Calls that are still waiting a moment later fail as cancelled. Debug sessions stay open, for other clients or for
/// [`Debugger::shutdown`].
///
/// # Errors
///
/// If reading or writing fails. A client that closes its end is no error.
pub fn serve(debugger: &Debugger, reader: impl Read, writer: impl Write + Send + 'static) -> Result<(), Error> {
    StreamServer::new(debugger)?.serve(reader, writer)
}

/// What [`serve`] runs, for a caller that must be able to end it from another thread.
pub struct StreamServer {
    dispatcher: Dispatcher,
    backlog: OnceLock<Backlog>,
}

impl StreamServer {
    /// Reads and writes nothing yet.
    pub fn new(debugger: &Debugger) -> Result<Self, Error> {
        Ok(Self { dispatcher: Dispatcher::new(debugger)?, backlog: OnceLock::new() })
    }

    /// Ends the client's subscriptions, and waits a moment for that to be written.
    pub fn close_subscriptions(&self) {
        self.dispatcher.close_subscriptions();
        if let Some(backlog) = self.backlog.get() {
            backlog.wait_until_written(Instant::now() + LAST_REPLIES);
        }
    }

    /// See [`serve`]. Call it once.
    pub fn serve(&self, reader: impl Read, writer: impl Write + Send + 'static) -> Result<(), Error> {
        let (outbox, queue) = Outbox::new();
        let backlog = self.backlog.get_or_init(|| outbox.backlog().clone());
        let (report, written) = bounded(1);
        spawn("mcp-writer", move || drop(report.send(write_lines(writer, queue))))?;

        let client = self.dispatcher.client(Some(outbox.clone()));
        let mut reader = BufReader::with_capacity(64 << 10, reader);
        while written.is_empty() {
            // Dropping the only client would end every session, so its requests wait in the pipe instead.
            if !backlog.wait_for_room(Instant::now() + UNREAD_WARNING) {
                log::warn!("taking no requests until the client reads its replies");
                continue;
            }
            match read_line(&mut reader).attempt("read from the client")? {
                Line::Message(message) => self.dispatcher.receive(&client, message, &outbox),
                Line::Refused(refusal) => outbox.reply(refusal),
                Line::Blank => {}
                Line::End => break,
            }
        }

        // The writer ends when the last call drops its clone of the outbox.
        self.dispatcher.close_subscriptions();
        drop(outbox);
        let outcome = written.recv_timeout(LAST_WAITS).or_else(|_: RecvTimeoutError| {
            client.calls.interrupt();
            written.recv_timeout(LAST_REPLIES)
        });
        match outcome {
            Ok(Err(cause)) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause).attempt("write to the client"),
            _ => Ok(()),
        }
    }
}

fn write_lines(mut writer: impl Write, queue: Receiver<Outgoing>) -> io::Result<()> {
    for mut outgoing in queue {
        writer.write_all([outgoing.start_writing(), "\n"].concat().as_bytes())?;
        writer.flush()?;
    }
    Ok(())
}

enum Line {
    Message(Value),
    Refused(Value),
    Blank,
    End,
}

fn read_line(reader: &mut impl BufRead) -> io::Result<Line> {
    let mut line = Vec::new();
    let mut read_part = |line: &mut Vec<u8>| reader.take(MAX_REQUEST as u64 + 1).read_until(b'\n', line);
    if read_part(&mut line)? == 0 {
        return Ok(Line::End);
    }
    if line.len() <= MAX_REQUEST || line.ends_with(b"\n") {
        // Some shells put a byte order mark in front of piped text.
        return Ok(match line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line).trim_ascii() {
            [] => Line::Blank,
            text => jsonrpc::parse(text).map_or_else(Line::Refused, Line::Message),
        });
    }
    let mut scanner = IdScanner::default();
    loop {
        scanner.feed(&line);
        if line.is_empty() || line.ends_with(b"\n") {
            let failure = Failure::new(INVALID_REQUEST, "The request is over the limit of 8 MiB. Send less at a time.");
            return Ok(Line::Refused(failure.reply(&scanner.id())));
        }
        line.clear();
        read_part(&mut line)?;
    }
}
