//! The streams and the exit status of a program that a debugger starts, and that is therefore not our child.

use std::ffi::CString;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::disk::open_without_waiting;
use super::poll::check;
use super::terminal::Terminal;
use super::{Status, signal_name, system};
use crate::os::NamedStreams;

impl NamedStreams {
    pub fn new(folder: &Path, terminal_stdout: bool) -> io::Result<Self> {
        let mut paths = ["stdin", "stdout", "stderr"].map(|name| folder.join(name));
        let (their_stdin, stdin) = fifo(&paths[0])?;
        // Some sandboxes have no terminals. A pipe only delays the output.
        let (stdout, their_stdout) = match terminal_stdout.then(Terminal::open) {
            Some(Ok(terminal)) => {
                paths[1] = terminal.path;
                (terminal.ours, terminal.theirs)
            }
            _ => fifo(&paths[1])?,
        };
        let (stderr, their_stderr) = fifo(&paths[2])?;
        let _their_ends = [their_stdin, their_stdout, their_stderr].map(File::from).into();
        Ok(Self { paths, outputs: vec![stderr, stdout], stdin: stdin.into(), _their_ends })
    }
}

/// Makes a FIFO, and gives its reading and its writing end.
fn fifo(path: &Path) -> io::Result<(OwnedFd, OwnedFd)> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: `name` ends in a zero.
    check(unsafe { libc::mkfifo(name.as_ptr(), 0o600) })?;
    let reader = open_without_waiting(path)?;
    Ok((reader.into(), OpenOptions::new().write(true).open(path)?.into()))
}

/// Learns how the program ends. LLDB and Delve both give a signal's number as if it were an exit code.
pub struct ExitWatch(system::Handle);

impl ExitWatch {
    pub fn new(pid: u32) -> Option<Self> {
        system::Handle::open(system::process(pid)?.id).map(Self)
    }

    /// It never blocks. `None` until the debugger has collected the program, and on Linux before 6.15.
    pub fn status(&self) -> Option<Status> {
        let status = self.0.wait_status()?;
        if libc::WIFSIGNALED(status) {
            return Some(Status::Signal(signal_name(libc::WTERMSIG(status))));
        }
        Some(Status::Code(libc::WEXITSTATUS(status)))
    }
}
