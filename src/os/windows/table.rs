//! What the system tells of any process, by its id.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::time::Duration;
use std::{io, ptr, slice};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessCommandLineInformation};
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, FILETIME, UNICODE_STRING};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
    QueryFullProcessImageNameW, TerminateProcess,
};

use super::handles::{check, is_error, is_signalled, owned};

/// The exit code of a process that we end, as after `taskkill /F`.
pub const KILLED: u32 = 1;
/// The longest path or command line, in units of UTF-16.
const LONGEST_TEXT: usize = 32_768;
/// The system counts time in units of 100 ns, and our ticks are 10 ms.
const UNITS_IN_A_TICK: u64 = 100_000;

pub struct Entry {
    pub pid: u32,
    /// It may have ended, and its id may have been reused.
    pub parent: u32,
    pub name: String,
}

pub fn processes() -> Vec<Entry> {
    // SAFETY: the handle is new.
    let Ok(snapshot) = (unsafe { owned(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) }) else { return vec![] };
    let mut row = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    let mut entries = vec![];
    // SAFETY: the handle is open, and `row` says its own size.
    let mut has_row = unsafe { Process32FirstW(snapshot.as_raw_handle(), &mut row) };
    while has_row != 0 {
        let name = String::from_utf16_lossy(row.szExeFile.split(|unit| *unit == 0).next().unwrap_or_default());
        entries.push(Entry { pid: row.th32ProcessID, parent: row.th32ParentProcessID, name });
        // SAFETY: the same.
        has_row = unsafe { Process32NextW(snapshot.as_raw_handle(), &mut row) };
    }
    entries
}

/// While the handle is open, the id is not reused.
pub fn open(pid: u32) -> io::Result<OwnedHandle> {
    open_with(pid, 0)
}

pub fn open_to_kill(pid: u32) -> io::Result<OwnedHandle> {
    open_with(pid, PROCESS_TERMINATE)
}

fn open_with(pid: u32, rights: u32) -> io::Result<OwnedHandle> {
    // SAFETY: it takes no pointers, and the handle is new.
    unsafe { owned(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE | rights, 0, pid)) }
}

pub fn terminate(process: &OwnedHandle) {
    // SAFETY: the handle is open. It fails if the process has ended.
    unsafe { TerminateProcess(process.as_raw_handle(), KILLED) };
}

/// Kills a process that a debugger of ours has open. Its id cannot have been reused meanwhile.
pub fn kill(pid: u32) {
    open_to_kill(pid).iter().for_each(terminate);
}

/// Whether a process, of any user, has this id and has not ended.
pub fn is_alive(pid: u32) -> bool {
    open(pid).map_or_else(|error| is_error(&error, ERROR_ACCESS_DENIED), |it| !is_signalled(&it, Duration::ZERO))
}

pub fn parent_of(pid: u32) -> Option<u32> {
    processes().into_iter().find(|entry| entry.pid == pid).map(|entry| entry.parent)
}

#[derive(Default)]
pub struct Times {
    pub started: u64,
    pub cpu_ticks: u64,
}

pub fn times(process: &OwnedHandle) -> Times {
    let mut all = [FILETIME::default(); 4];
    let [started, ended, kernel, user] = &mut all;
    // SAFETY: the handle is open. A failure leaves zeroes.
    unsafe { GetProcessTimes(process.as_raw_handle(), started, ended, kernel, user) };
    let [started, _, kernel, user] = all.map(|it| u64::from(it.dwHighDateTime) << 32 | u64::from(it.dwLowDateTime));
    Times { started, cpu_ticks: (kernel + user) / UNITS_IN_A_TICK }
}

pub fn cpu_ticks(pid: u32) -> u64 {
    open(pid).map_or(0, |process| times(&process).cpu_ticks)
}

pub fn executable_of(pid: u32) -> Option<PathBuf> {
    let (process, mut path, mut length) = (open(pid).ok()?, vec![0; LONGEST_TEXT], LONGEST_TEXT as u32);
    // SAFETY: the pointer and the length describe `path`.
    check(unsafe { QueryFullProcessImageNameW(process.as_raw_handle(), 0, path.as_mut_ptr(), &mut length) }).ok()?;
    Some(OsString::from_wide(path.get(..length as usize)?).into())
}

/// Empty where it cannot be read.
pub fn command_line(pid: u32) -> String {
    let Ok(process) = open(pid) else { return String::new() };
    let mut buffer = vec![0_u64; (size_of::<UNICODE_STRING>() + 2 * LONGEST_TEXT) / 8];
    let (start, size) = (buffer.as_mut_ptr(), size_of_val(&buffer[..]) as u32);
    // SAFETY: the call fills `buffer` with a `UNICODE_STRING` that points at the text behind it.
    unsafe {
        let question = ProcessCommandLineInformation;
        let status = NtQueryInformationProcess(process.as_raw_handle(), question, start.cast(), size, ptr::null_mut());
        let text = *start.cast::<UNICODE_STRING>();
        if status < 0 || text.Buffer.is_null() {
            return String::new();
        }
        String::from_utf16_lossy(slice::from_raw_parts(text.Buffer, usize::from(text.Length) / 2))
    }
}
