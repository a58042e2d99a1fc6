//! What Windows lacks: signals, `exec`, and a way to hold a new process. No plan that is chosen here needs them.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use crate::error::{Result, bail};
use crate::os::Status;
pub use crate::os::no_holding::*;

pub enum ExecShim {}

impl ExecShim {
    pub fn new(_executable: &Path, _folder: &Path) -> Option<Self> {
        None
    }

    pub fn padded_path(&self) -> String {
        match *self {}
    }

    pub fn can_be_run_by(&self, _pid: u32) -> bool {
        match *self {}
    }

    pub fn register_child(&self, _socket: &Path, _program: &Path, _name: &str) -> io::Result<usize> {
        match *self {}
    }
}

pub fn exec_shim_main(_words: impl Iterator<Item = OsString>) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

pub fn write_script(path: &Path, text: &str) -> io::Result<()> {
    fs::write(path, text)
}

/// Without signals, a debugger's exit code needs no correction.
pub enum ExitWatch {}

impl ExitWatch {
    pub fn new(_pid: u32) -> Option<Self> {
        None
    }

    pub fn status(&self) -> Option<Status> {
        match *self {}
    }
}

pub fn sees_stdin_waits() -> bool {
    false
}

pub fn may_have_glibc() -> bool {
    false
}

pub fn is_privileged_snap(_program: &Path) -> bool {
    false
}

pub fn release(_pid: u32) {}

pub fn has_variable(_pid: u32, _name: &str) -> bool {
    false
}

pub fn environment_holds(_pid: u32, _text: &str) -> bool {
    false
}

pub fn signal_urgent(_pid: u32) -> Result<()> {
    bail!("Windows has no signals.")
}

pub fn signal_name(signal: i32) -> String {
    format!("SIG{signal}")
}

/// No user here is root.
pub fn uid() -> u32 {
    u32::MAX
}

/// No file here gives the rights of its owner.
pub fn gains_privileges(_program: &Path) -> bool {
    false
}
