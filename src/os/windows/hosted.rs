//! Named pipes as the streams of a program that a debugger starts.

use std::io;
use std::path::{Path, PathBuf};

use super::pipe::{Pipe, new_name};
use crate::os::NamedStreams;

impl NamedStreams {
    pub fn new(_folder: &Path, _terminal_stdout: bool) -> io::Result<Self> {
        let [stdin, stdout, stderr] = [new_name()?, new_name()?, new_name()?];
        let outputs = vec![Pipe::create(&stderr, true)?, Pipe::create(&stdout, true)?];
        let input = Pipe::for_input(&stdin)?;
        Ok(Self { paths: [stdin, stdout, stderr].map(PathBuf::from), outputs, stdin: input, _their_ends: vec![] })
    }
}
