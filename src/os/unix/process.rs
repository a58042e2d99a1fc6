//! Starting one process in a session of its own, and learning how it ended.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem, process, ptr, thread};

use super::poll::check;
use super::terminal::Terminal;
use super::{Child, Command, SpawnGate, Status, as_on_macos, system};
use crate::error::{Attempt, Result, bail};

/// How often to ask again for a child that the system will not let us wait for.
const ASK_AGAIN: Duration = Duration::from_millis(20);

/// Our end of a child's stdout or stderr.
pub type Pipe = OwnedFd;

/// The same for both ends of a pipe, in any process.
pub type PipeId = u64;

pub fn pipe_id(end: &File) -> Option<PipeId> {
    end.metadata().ok().map(|meta| meta.ino())
}

/// A child that is reaped only when this is dropped. Until then its id, which also names its session and its
/// process group, cannot be given to another process.
pub(super) struct Unreaped(pub u32);

impl Drop for Unreaped {
    fn drop(&mut self) {
        reap(self.0);
    }
}

pub struct Exit(pub(super) Arc<Unreaped>);

impl Exit {
    /// Ends the process and its group at once.
    pub fn kill(&self) {
        kill_group(&self.0);
    }

    /// Blocks until the process has ended. Killing its tree ends the wait.
    pub fn wait(self) -> Status {
        loop {
            // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` fills in the fields that are read.
            let (result, code, status) = unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                let result = check(libc::waitid(libc::P_PID, self.0.0, &mut info, libc::WEXITED | libc::WNOWAIT));
                (result, info.si_code, info.si_status())
            };
            match result {
                // macOS keeps flags in the high bits.
                Ok(_) if code == libc::CLD_EXITED => return Status::Code(status & 0xff),
                Ok(_) if code == libc::CLD_KILLED || code == libc::CLD_DUMPED => {
                    return Status::Signal(signal_name(status & 0xff));
                }
                // Some versions of macOS also tell of a stop.
                Ok(_) => thread::sleep(ASK_AGAIN),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // On macOS a debugger takes the child from us, and gives it back when it detaches or has seen it end.
                Err(_) if as_on_macos() && exists(self.0.0) => thread::sleep(ASK_AGAIN),
                // With SIGCHLD ignored the system discards the status, and no exit code may be made up.
                Err(_) => return Status::Signal("unknown".to_owned()),
            }
        }
    }
}

/// Starts `command` with `marker` set in its environment.
pub(super) fn start(command: &Command, marker: &str) -> Result<Child> {
    let Some((program, arguments)) = command.words.split_first() else { bail!("The command is empty.") };
    let mut builder = process::Command::new(program);
    builder.args(arguments);
    if let Some(cwd) = &command.cwd {
        if !cwd.is_dir() {
            bail!("Cannot start {program}: {} is not a folder. Correct cwd.", cwd.display());
        }
        builder.current_dir(cwd);
    }
    command.apply_env(&mut builder);
    builder.env(marker, "1");
    if command.traceable {
        system::allow_tracing(&mut builder);
    }
    if command.held {
        system::trace_to_exec(&mut builder);
    }
    let hold = |child: Child| if command.held { system::hold(child.pid).map(|()| child) } else { Ok(child) };
    start_piped(builder, command).and_then(hold).attempt(format_args!("start {program}"))
}

fn start_piped(mut builder: process::Command, command: &Command) -> io::Result<Child> {
    let pipe = || io::pipe().map(|(reader, writer)| (OwnedFd::from(reader), OwnedFd::from(writer)));
    let (their_stdin, stdin) = pipe()?;
    // Some sandboxes have no terminals. A pipe only delays the output.
    let (stdout, their_stdout) = match command.terminal_stdout.then(Terminal::open) {
        Some(Ok(terminal)) => (terminal.ours, terminal.theirs),
        _ => pipe()?,
    };
    let (stderr, their_stderr) = pipe()?;
    builder.stdin(Stdio::from(their_stdin)).stdout(Stdio::from(their_stdout)).stderr(Stdio::from(their_stderr));
    let spawn_gate =
        command.holds_children.then(|| SpawnGate::prepare(&mut builder, command.holds_without_libc)).transpose()?;
    let pid = in_new_session(&mut builder).spawn()?.id();
    let exit = Exit(Arc::new(Unreaped(pid)));
    let spawn_gate = spawn_gate.map(|receive| receive(pid)).transpose().inspect_err(|_| exit.kill())?;
    Ok(Child { pid, stdin: stdin.into(), stdout, stderr, exit, spawn_gate })
}

/// A session, unlike a process group, still holds a program that its debugger moves to a group of its own.
pub(super) fn in_new_session(builder: &mut process::Command) -> &mut process::Command {
    // SAFETY: `setsid` is async-signal-safe.
    unsafe { builder.pre_exec(|| check(libc::setsid()).map(drop)) }
}

/// Collects a child if it has ended.
pub(super) fn reap(pid: u32) {
    if let Ok(pid) = single_pid(pid) {
        // SAFETY: the status pointer may be null.
        unsafe { libc::waitpid(pid, ptr::null_mut(), libc::WNOHANG) };
    }
}

/// To the system, zero and negative ids mean whole groups of processes.
fn single_pid(pid: u32) -> io::Result<libc::pid_t> {
    libc::pid_t::try_from(pid).ok().filter(|pid| *pid > 0).ok_or_else(|| io::Error::from_raw_os_error(libc::ESRCH))
}

pub(super) fn send(pid: u32, signal: libc::c_int) -> io::Result<()> {
    // SAFETY: `kill` takes no pointers.
    check(unsafe { libc::kill(single_pid(pid)?, signal) }).map(drop)
}

pub(super) fn kill_group(leader: &Unreaped) {
    if let Ok(group) = single_pid(leader.0) {
        // SAFETY: `killpg` takes no pointers.
        unsafe { libc::killpg(group, libc::SIGKILL) };
    }
}

pub fn uid() -> u32 {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// Whether a process, of any user, has this id. It may have ended, and wait to be collected.
pub(super) fn exists(pid: u32) -> bool {
    send(pid, 0).map_or_else(|error| error.raw_os_error() == Some(libc::EPERM), |()| true)
}

/// Whether a process, of any user, has this id and has not ended.
pub fn is_alive(pid: u32) -> bool {
    exists(pid) && system::process(pid).is_none_or(|entry| entry.live)
}

pub fn parent_of(pid: u32) -> Option<u32> {
    system::process(pid).map(|entry| entry.parent)
}

/// Lets a held process go on, as far as its debugger allows.
pub fn release(pid: u32) {
    let _ = send(pid, libc::SIGCONT);
}

/// Kills a process that a debugger of ours traces. Its id cannot have been reused while it is traced.
pub fn kill(pid: u32) {
    let _ = send(pid, libc::SIGKILL);
}

/// Asks a Node process to open its inspector. The signal ends most other programs.
pub fn signal_usr1(pid: u32) -> Result<()> {
    send(pid, libc::SIGUSR1).attempt(format_args!("signal process {pid}"))
}

/// SIGURG, which a process ignores unless it has asked for it.
pub fn signal_urgent(pid: u32) -> Result<()> {
    send(pid, libc::SIGURG).attempt(format_args!("signal process {pid}"))
}

pub fn signal_name(signal: i32) -> String {
    macro_rules! names {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => stringify!($name).to_owned(),)*
                other => format!("SIG{other}"),
            }
        };
    }
    names!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
        SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGIO SIGSYS)
}
