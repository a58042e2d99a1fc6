//! What the watchdog needs of the system. A launched program ends with its job, so this is for attached adapters, and
//! for waiting until a run's folder can be removed.

use std::io::{self, PipeReader, PipeWriter};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::ptr;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use windows_sys::Win32::System::Pipes::{CreatePipe, PIPE_NOWAIT, SetNamedPipeHandleState};
use windows_sys::Win32::System::Threading::DETACHED_PROCESS;

use super::handles::{check, is_signalled, owned};
use super::pipe::CAPACITY;
use super::{process, table};

const KILL_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Family {
    /// Tells it from every other run's.
    pub marker: String,
    /// The id and the start time of each process that we started. Ids are reused, but not with the same time.
    leaders: Vec<(u32, u64)>,
    /// They are adapters attached to a program that is not ours.
    pub attached: bool,
}

impl Family {
    pub fn named(marker: String) -> Self {
        Self { marker, ..Self::default() }
    }

    pub fn add(&mut self, pid: u32, process: &OwnedHandle) {
        self.leaders.push((pid, table::times(process).started));
    }
}

pub fn pipe_that_never_blocks() -> io::Result<(PipeReader, PipeWriter)> {
    let (mut reader, mut writer) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the null pointers are optional, and both handles are new.
    unsafe {
        check(CreatePipe(&mut reader, &mut writer, ptr::null(), CAPACITY as u32))?;
        let (reader, writer) = (owned(reader)?, owned(writer)?);
        check(SetNamedPipeHandleState(writer.as_raw_handle(), &PIPE_NOWAIT, ptr::null(), ptr::null()))?;
        Ok((reader.into(), writer.into()))
    }
}

/// Keeps from a process what the console sends to the server: Ctrl-C, and the closing of its window.
pub fn apart(builder: &mut Command) -> &mut Command {
    process::keep_own_streams();
    builder.creation_flags(DETACHED_PROCESS)
}

/// They have until `deadline` to end by themselves.
pub fn end(families: impl Iterator<Item = Family>, deadline: Instant) {
    for (pid, started) in families.flat_map(|family| family.leaders) {
        if let Ok(process) = table::open_to_kill(pid)
            && table::times(&process).started == started
            && !is_signalled(&process, deadline.saturating_duration_since(Instant::now()))
        {
            table::terminate(&process);
            is_signalled(&process, KILL_TIMEOUT);
        }
    }
}
