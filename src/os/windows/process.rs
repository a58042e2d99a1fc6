//! Starting one process in a job, and learning how it ended.

use std::fs::File;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::sync::Once;
use std::time::Duration;
use std::{env, io, process};

use windows_sys::Win32::Foundation::{self, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, GetExitCodeProcess, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use super::handles::{check, is_signalled, owned};
use super::job::Job;
use super::{Pipe, table};
use crate::error::{Attempt, Result, bail, error};
use crate::os::{CMD_OPTIONS, Child, Command, Status, find_program, output_of, program_name};

const SIGNAL_TIMEOUT: Duration = Duration::from_secs(10);

/// Nothing here tells who waits on a pipe, so this says only that the pipe is ours.
#[derive(Debug, Clone, Copy)]
pub struct PipeId;

pub fn pipe_id(_end: &File) -> Option<PipeId> {
    Some(PipeId)
}

pub struct Exit(pub(super) OwnedHandle);

impl Exit {
    pub fn kill(&self) {
        table::terminate(&self.0);
    }

    /// Blocks until the process has ended. Killing its tree ends the wait.
    pub fn wait(self) -> Status {
        let mut code = 0;
        // SAFETY: the handle is open, and the call writes one integer.
        if !is_signalled(&self.0, Duration::MAX)
            || unsafe { GetExitCodeProcess(self.0.as_raw_handle(), &mut code) } == 0
        {
            return Status::Signal("unknown".to_owned());
        }
        status_of(code as i32)
    }
}

/// A process that crashes exits with the code of its fault.
fn status_of(code: i32) -> Status {
    macro_rules! faults {
        ($($name:ident)*) => {
            match code {
                $(Foundation::$name => Status::Signal(stringify!($name).to_owned()),)*
                other => Status::Code(other),
            }
        };
    }
    faults!(STATUS_ACCESS_VIOLATION STATUS_STACK_OVERFLOW STATUS_STACK_BUFFER_OVERRUN STATUS_HEAP_CORRUPTION
        STATUS_ILLEGAL_INSTRUCTION STATUS_INTEGER_DIVIDE_BY_ZERO STATUS_BREAKPOINT STATUS_CONTROL_C_EXIT
        STATUS_DLL_NOT_FOUND STATUS_DLL_INIT_FAILED STATUS_ENTRYPOINT_NOT_FOUND)
}

pub(super) fn start(command: &Command, job: &Job) -> Result<Child> {
    let Some((name, arguments)) = command.words.split_first() else { bail!("The command is empty.") };
    let cwd = command.cwd.clone().or_else(|| env::current_dir().ok()).unwrap_or_default();
    if !cwd.is_dir() {
        bail!("Cannot start {name}: {} is not a folder. Correct cwd.", cwd.display());
    }
    let given: Vec<_> = command.env.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect();
    // Rust would try only `.exe`, and from the server's own folder.
    let mut builder = process::Command::new(find_program(name, &cwd, &given).unwrap_or_else(|| name.into()));
    match arguments.split_last() {
        // cmd.exe takes off the outer quotes, and reads the rest as it was typed.
        Some((line, options)) if options == CMD_OPTIONS && program_name(name).eq_ignore_ascii_case("cmd") => {
            builder.args(options).raw_arg(format!("\"{line}\""))
        }
        // For a `.cmd` or `.bat` file Rust quotes by cmd.exe's rules, and refuses a word that these cannot protect.
        _ => builder.args(arguments),
    };
    command.apply_env(&mut builder);
    start_piped(builder.current_dir(cwd), job).attempt(format_args!("start {name}"))
}

fn start_piped(builder: &mut process::Command, job: &Job) -> io::Result<Child> {
    keep_own_streams();
    let (their_stdin, stdin) = io::pipe()?;
    let ((stdout, their_stdout), (stderr, their_stderr)) = (Pipe::for_output()?, Pipe::for_output()?);
    builder.stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
    // Suspended, it can start nothing before it is in the job. With a hidden console of its own, our Ctrl-C misses it.
    let child = builder.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).spawn()?;
    let (pid, exit) = (child.id(), Exit(child.into()));
    job.add(&exit.0).and_then(|()| resume(pid)).inspect_err(|_| exit.kill())?;
    Ok(Child { pid, stdin: OwnedHandle::from(stdin).into(), stdout, stderr, exit, spawn_gate: None })
}

/// A child would inherit the server's own stdin and stdout besides those that it is given, and hold them open.
pub(super) fn keep_own_streams() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
            // SAFETY: it takes no pointers, and fails for a stream that we do not have.
            unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
        }
    });
}

/// Rust does not give the handle of a new process's thread, so it is looked up.
fn resume(pid: u32) -> io::Result<()> {
    let mut row = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: the handles are new, and `row` says its own size.
    unsafe {
        let snapshot = owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        check(Thread32First(snapshot.as_raw_handle(), &mut row))?;
        loop {
            // A virus scanner may have added a thread of its own, which is not suspended.
            if row.th32OwnerProcessID == pid
                && let Ok(thread) = owned(OpenThread(THREAD_SUSPEND_RESUME, 0, row.th32ThreadID))
                && (1..u32::MAX).contains(&ResumeThread(thread.as_raw_handle()))
            {
                return Ok(());
            }
            check(Thread32Next(snapshot.as_raw_handle(), &mut row))?;
        }
    }
}

/// Asks a Node process to open its inspector. In place of the signal, Node has a function that starts a thread there.
pub fn signal_usr1(pid: u32) -> Result<()> {
    let node = table::executable_of(pid).ok_or_else(|| error!("Cannot open process {pid}. Run as its user."))?;
    let code = "try { process._debugProcess(Number(process.argv[1])); 'done' } catch (error) { error.message }";
    let command = Command::new(node).args(["-p", code, &pid.to_string()]).env("NODE_OPTIONS", "");
    match output_of(&command, SIGNAL_TIMEOUT).unwrap_or_default().trim() {
        "done" => Ok(()),
        cause => {
            bail!("Process {pid} did not open its inspector ({cause}). Start it with --inspect and attach by port.")
        }
    }
}
