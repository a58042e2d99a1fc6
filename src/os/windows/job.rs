//! A Job Object: a set of processes that their descendants join, and that none can leave.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};

use super::handles::{check, owned};
use super::table::KILLED;

/// More than this are ended with the job too, but are not listed.
const MAX_LISTED: usize = 4096;

pub struct Job(OwnedHandle);

/// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room for the list.
#[repr(C)]
struct Members {
    assigned: u32,
    listed: u32,
    pids: [usize; MAX_LISTED],
}

impl Job {
    pub fn new() -> io::Result<Self> {
        // SAFETY: both pointers may be null, and the handle is new.
        unsafe { owned(CreateJobObjectW(ptr::null(), ptr::null())).map(Self) }
    }

    /// Whether the system ends the processes when the server ends, however that happens.
    pub fn set_ends_with_server(&self, ends: bool) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // Otherwise a process that crashes may wait in a dialog that nobody sees.
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION | if ends { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE } else { 0 };
        let (start, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
        // SAFETY: the pointer and the size describe `limits`.
        check(unsafe {
            SetInformationJobObject(self.0.as_raw_handle(), JobObjectExtendedLimitInformation, start, size)
        })
    }

    pub fn add(&self, process: &OwnedHandle) -> io::Result<()> {
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process.as_raw_handle()) })
    }

    /// The live processes.
    pub fn pids(&self) -> Vec<u32> {
        let mut members = Members { assigned: 0, listed: 0, pids: [0; MAX_LISTED] };
        let (start, size) = ((&raw mut members).cast(), size_of::<Members>() as u32);
        // SAFETY: the pointer and the size describe `members`. A failure leaves the list empty or cut short.
        unsafe {
            QueryInformationJobObject(self.0.as_raw_handle(), JobObjectBasicProcessIdList, start, size, ptr::null_mut())
        };
        members.pids.iter().take(members.listed as usize).map(|pid| *pid as u32).collect()
    }

    /// Returns before the processes have gone.
    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED) };
    }
}
