//! The streams of a program that a debugger starts, and that is therefore not our child.

use std::fs::File;
use std::path::PathBuf;

use super::Pipe;

/// Streams that the debugger opens by their paths. Each system has its own `new`.
pub struct NamedStreams {
    /// Of stdin, stdout and stderr.
    pub paths: [PathBuf; 3],
    /// Our ends of stderr and stdout.
    pub outputs: Vec<Pipe>,
    pub(super) stdin: File,
    /// Until the program has its own ends, these keep the streams from ending. Windows needs none.
    pub(super) _their_ends: Vec<File>,
}

impl NamedStreams {
    /// Call it once the program has started. Before that a write fails on Windows, and on Unix the program would block
    /// in opening a FIFO whose writer has come and gone.
    pub fn into_stdin(self) -> File {
        self.stdin
    }
}
