//! The streams of a program that a debugger starts, and that is therefore not our child.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::pipe::{Pipe, new_name};

/// Pipes that the debugger opens by their names.
pub struct NamedStreams {
    /// Of stdin, stdout and stderr.
    pub paths: [PathBuf; 3],
    /// Our ends of stderr and stdout.
    pub outputs: Vec<Pipe>,
    stdin: File,
}

impl NamedStreams {
    pub fn new(_folder: &Path, _terminal_stdout: bool) -> io::Result<Self> {
        let [stdin, stdout, stderr] = [new_name()?, new_name()?, new_name()?];
        let outputs = vec![Pipe::create(&stderr, true)?, Pipe::create(&stdout, true)?];
        Ok(Self { stdin: Pipe::for_input(&stdin)?, outputs, paths: [stdin, stdout, stderr].map(PathBuf::from) })
    }

    /// Call it once the program has started. A write fails until then.
    pub fn into_stdin(self) -> File {
        self.stdin
    }
}
