//! Holding a new program before its first instruction, so that a debugger can attach to it without a race.
//!
//! The calling thread traces the process through its `exec`, then lets go of it with SIGSTOP pending. Unlike a
//! [`super::SpawnGate`], this needs no C library in the program, and leaves every other process as it is.

use std::ffi::CString;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io, mem};

use super::sockets::peer_pid;
use crate::os::unix::poll::check;
use crate::os::unix::process::{reap, send};
use crate::os::{Stream, uid};

/// After this, a process that asked to be held runs on unheld.
const HOLD_TIMEOUT: Duration = Duration::from_secs(30);

pub fn can_hold() -> bool {
    !super::as_on_macos()
}

fn ptrace(request: libc::c_int, pid: u32, data: libc::c_int) -> io::Result<()> {
    let [request, pid, address, data]: [libc::c_long; 4] = [request.into(), pid as _, 0, data.into()];
    // SAFETY: none of the requests in this file takes a pointer.
    check(unsafe { libc::syscall(libc::SYS_ptrace, request, pid, address, data) } as libc::c_int).map(drop)
}

/// The thread that spawns `builder` must then call [`hold`].
pub fn trace_to_exec(builder: &mut Command) {
    // SAFETY: a bare system call is async-signal-safe.
    unsafe { builder.pre_exec(|| ptrace(libc::PTRACE_TRACEME as _, 0, 0)) };
}

/// Waits for a process that this thread traces to `exec` or end, and leaves it stopped and untraced.
pub fn hold(pid: u32) -> io::Result<()> {
    loop {
        // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` fills in the fields that are read.
        let (result, code, signal) = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            // A tracer hears of stops without `WSTOPPED`. `WNOWAIT` leaves an exit for the process's owner to collect.
            let result = check(libc::waitid(libc::P_PID, pid, &mut info, libc::WEXITED | libc::WNOWAIT));
            (result, info.si_code, info.si_status() & 0xff)
        };
        match result {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(_) if code == libc::CLD_TRAPPED && signal == libc::SIGTRAP => {
                send(pid, libc::SIGSTOP)?;
                return ptrace(libc::PTRACE_DETACH as _, pid, 0);
            }
            // Any other signal is the process's own, and is passed on.
            Ok(_) if code == libc::CLD_TRAPPED => ptrace(libc::PTRACE_CONT as _, pid, signal)?,
            _ => return Err(io::Error::other("it ended before its first instruction")),
        }
    }
}

/// Holds the process that has called [`ask_to_be_held`] on the other end of `stream`, and gives its id.
pub fn hold_peer(stream: Stream) -> Option<u32> {
    let Stream::Local(mut stream) = stream else { return None };
    let pid = peer_pid(&stream)?;
    ptrace(libc::PTRACE_SEIZE as _, pid, libc::PTRACE_O_TRACEEXEC).ok()?;
    // Any byte tells the process that it is traced, and may `exec`.
    let _ = stream.write_all(b"!");
    if hold(pid).is_err() {
        // A parent cannot collect its child until the tracer has.
        reap(pid);
        return None;
    }
    Some(pid)
}

/// Asks the server on `socket` to hold this process at its next `exec`, and lets the server's debuggers attach.
pub fn ask_to_be_held(socket: &Path) -> io::Result<()> {
    let mut stream = UnixStream::connect(socket)?;
    // SAFETY: `prctl` takes no pointers here. Without Yama it fails, and is not needed.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(peer_pid(&stream).unwrap_or(0)), 0, 0, 0) };
    stream.set_read_timeout(Some(HOLD_TIMEOUT))?;
    stream.read_exact(&mut [0])
}

/// The file that `pid` would run for `path`. `None` unless it and the file have our rights, and it sees our files.
pub fn program_for(pid: u32, path: &Path) -> Option<PathBuf> {
    let process = PathBuf::from(format!("/proc/{pid}"));
    let has_our =
        |link: &str| fs::read_link(process.join(link)).ok() == fs::read_link(Path::new("/proc/self").join(link)).ok();
    if process.metadata().ok()?.uid() != uid() || !has_our("root") || !has_our("ns/mnt") {
        return None;
    }
    // A program often starts itself again as `/proc/self/exe`, which means its own file and not ours.
    let path = match path.strip_prefix("/proc/self") {
        Ok(rest) => process.join(rest),
        Err(_) => process.join("cwd").join(path),
    };
    let path = path.canonicalize().ok()?;
    let name = CString::new(path.as_os_str().as_bytes()).ok()?;
    // SAFETY: `name` ends in a zero. Unlike a file's mode, `access` knows of `noexec` mounts.
    let is_executable = unsafe { libc::access(name.as_ptr(), libc::X_OK) == 0 };
    let changes_user = path.metadata().ok()?.mode() & (libc::S_ISUID | libc::S_ISGID) != 0;
    if !is_executable || changes_user {
        return None;
    }
    Some(path)
}
