//! MCP over a pair of byte streams, one JSON message a line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use serde_json::Value;

use super::dispatch::Dispatcher;
use super::jsonrpc::{self, Failure, INVALID_REQUEST, MAX_REQUEST, Outline};
use super::outbox::{Outgoing, reply};
use crate::debugger::Debugger;
use crate::error::{Attempt, Error};
use crate::sync::spawn;

/// Replies that may be unread before the server stops reading requests.
const MAX_UNREAD: usize = 4096;
/// After the end of input, how long calls may go on waiting, and then how long they have to answer.
const GRACE: Duration = Duration::from_millis(400);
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
    let dispatcher = Dispatcher::new(debugger)?;
    let (outbox, queued) = bounded(MAX_UNREAD);
    let (report, written) = bounded(1);
    spawn("mcp-writer", move || drop(report.send(write_lines(writer, queued))))?;

    let client = dispatcher.client(Some(outbox.clone()));
    let mut reader = BufReader::with_capacity(64 << 10, reader);
    while written.is_empty() {
        match read_line(&mut reader).attempt("read from the client")? {
            Line::Message(message) => dispatcher.receive(&client, message, &outbox),
            Line::Refused(refusal) => reply(&outbox, refusal),
            Line::Blank => {}
            Line::End => break,
        }
    }

    // The writer ends when the last call lets go of the outbox.
    client.end_subscriptions();
    drop(outbox);
    let outcome = written.recv_timeout(GRACE).or_else(|_: RecvTimeoutError| {
        client.calls.interrupt();
        written.recv_timeout(LAST_REPLIES)
    });
    match outcome {
        Ok(Err(cause)) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause).attempt("write to the client"),
        _ => Ok(()),
    }
}

fn write_lines(mut writer: impl Write, queued: Receiver<Outgoing>) -> io::Result<()> {
    for outgoing in queued {
        let mut line = serde_json::to_vec(&outgoing.into_message())?;
        line.push(b'\n');
        writer.write_all(&line)?;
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
    let mut outline = Outline::default();
    loop {
        outline.feed(&line);
        if line.is_empty() || line.ends_with(b"\n") {
            let failure = Failure::new(INVALID_REQUEST, "The request is over the limit of 8 MiB. Send less at a time.");
            return Ok(Line::Refused(failure.reply(&outline.id())));
        }
        line.clear();
        read_part(&mut line)?;
    }
}
