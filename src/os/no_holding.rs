//! For macOS and Windows, which have no glibc and cannot hold a new process. The plans that need to are refused, or
//! not chosen, by [`can_hold`] and [`SpawnGate::is_possible`].

use std::io;
use std::path::{Path, PathBuf};

use super::{Addition, Command, HeldProcess, Stream};

pub enum SpawnGate {}

impl SpawnGate {
    pub fn is_possible() -> bool {
        false
    }

    pub fn next(&self) -> Option<HeldProcess> {
        match *self {}
    }

    pub fn release(&self, _ticket: u64) {
        match *self {}
    }
}

/// No process is held here, so none is ever read.
pub struct HeldArguments {
    pub words: Vec<Vec<u8>>,
}

impl HeldArguments {
    pub fn read(_pid: u32) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn shares_our_view(&self) -> bool {
        false
    }

    pub fn working_folder(&self) -> PathBuf {
        PathBuf::new()
    }

    pub fn variable(&self, _name: &str) -> Option<String> {
        None
    }

    pub fn replace(&self, _index: usize, _text: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl HeldProcess {
    pub fn allow_tracing(&self) {}

    pub fn restore(&self, _: &[Addition]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub fn can_hold() -> bool {
    false
}

pub fn hold_peer(_: Stream) -> Option<u32> {
    None
}

pub fn program_for(_pid: u32, _: &Path) -> Option<PathBuf> {
    None
}

/// Only a held process is asked about.
pub fn invocation_of(_pid: u32) -> Option<Command> {
    None
}

/// Only glibc needs to be told.
pub fn share_heap() {}
