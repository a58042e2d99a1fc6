//! What macOS lacks or has no need of.

use std::io;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

pub use crate::os::no_holding::*;

impl SpawnGate {
    pub fn prepare(_: &mut Command, _without_libc: bool) -> io::Result<fn(u32) -> io::Result<Self>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub fn trace_to_exec(_: &mut Command) {}

pub fn hold(_pid: u32) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn ask_to_be_held(_socket: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn allow_tracing(_: &mut Command) {}

pub fn has_adopted_orphans() -> bool {
    false
}

pub fn acknowledge_now(_: &TcpStream) {}
