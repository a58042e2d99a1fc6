//! The two threads of a DAP connection: one reads into the event loop's inbox, one writes the target's outbox.

use std::io::{BufReader, ErrorKind, Read, Write};
use std::sync::Arc;

use crossbeam_channel::bounded;

use super::reduce::Input;
use super::{Phase, Run, Target, TargetId};
use crate::adapters::Dialect;
use crate::dap::{self, Message};
use crate::error::{Attempt, Result, bail};
use crate::os::Stream;
use crate::sync;

const MAX_TARGETS: usize = 256;
const OUTBOX: usize = 1024;

/// Shuts a socket down when dropped, which ends a read that is blocked on it.
struct Hangup(Stream);

impl Drop for Hangup {
    fn drop(&mut self) {
        self.0.shutdown();
    }
}

impl Run {
    pub fn connect_stream(&self, stream: Stream) -> Result<TargetId> {
        self.connect_stream_in(self.dialect()?.clone(), stream)
    }

    pub fn connect_stream_in(&self, dialect: Arc<dyn Dialect>, stream: Stream) -> Result<TargetId> {
        let copy = || stream.try_clone().attempt("use the adapter's socket");
        let (reader, hangup) = (copy()?, Hangup(copy()?));
        self.connect(dialect, reader, stream, hangup)
    }

    /// Adds a target. `guard` is dropped once the target has gone and all that was queued has been written.
    pub fn connect(
        &self,
        dialect: Arc<dyn Dialect>,
        reader: impl Read + Send + 'static,
        mut writer: impl Write + Send + 'static,
        guard: impl Send + 'static,
    ) -> Result<TargetId> {
        let (outbox, outgoing) = bounded::<(i64, Message)>(OUTBOX);
        let id = self.update(|state| {
            if state.phase >= Phase::Ending {
                return Err(state.not_paused());
            }
            if state.targets.len() >= MAX_TARGETS {
                bail!("More than {MAX_TARGETS} processes cannot be debugged at once.");
            }
            let id = TargetId(state.next_target);
            state.next_target += 1;
            state.targets.insert(id, Target::new(id, dialect.clone(), outbox));
            Ok(id)
        })?;

        let wire_log = self.wire_log.clone();
        sync::spawn("dap-writer", move || {
            let _guard = guard;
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

        let (inbox, wire_log) = (self.inbox.clone(), self.wire_log.clone());
        sync::spawn("dap-reader", move || {
            let mut reader = BufReader::with_capacity(32 << 10, reader);
            let fault = loop {
                let message = match dap::read_message_past(&mut reader, &|line| dialect.is_banner(line)) {
                    Ok(Some(message)) => message,
                    Err(cause) if cause.kind() == ErrorKind::InvalidData => break Some(cause.to_string()),
                    _ => break None,
                };
                if let Some(wire_log) = &wire_log {
                    wire_log.write(id, "in", if let Message::Request(seq, _) = message { seq } else { 0 }, &message);
                }
                if inbox.send(Input::Message(id, message)).is_err() {
                    return;
                }
            };
            let _ = inbox.send(Input::Closed(id, fault));
        })?;
        Ok(id)
    }
}
