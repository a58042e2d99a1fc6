//! What the watchdog needs of the system.

use std::io::{self, PipeReader, PipeWriter};
use std::process::Command;
use std::time::Instant;

use super::poll::set_nonblocking;
use super::process::in_new_session;
use super::sweep;
pub use super::sweep::Family;

pub fn pipe_that_never_blocks() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    set_nonblocking(&writer)?;
    Ok((reader, writer))
}

/// Keeps from a process the signals that a terminal sends to the server.
pub fn apart(builder: &mut Command) -> &mut Command {
    in_new_session(builder)
}

/// Attached adapters have until `deadline` to end by themselves.
pub fn end(families: impl Iterator<Item = Family>, deadline: Instant) {
    let (attached, launched): (Vec<_>, Vec<_>) = families.partition(|family| family.attached);
    sweep::sweep(&launched);
    attached.iter().for_each(|family| sweep::await_end(&family.members(), deadline));
    sweep::sweep(&attached);
}
