//! The process table, from libproc and sysctl. They tell only of this user's processes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{mem, ptr};

use libc::c_int;

use crate::os::uid;
use crate::os::unix::poll::check;
use crate::os::unix::sweep::{Entry, Identity};

/// What `proc_listpids` selects by, from `sys/proc_info.h`.
const PROC_ALL_PIDS: u32 = 1;
const PROC_UID_ONLY: u32 = 4;
const LONGEST_COMMAND: usize = 4096;

/// Calls a function of libproc for the size of a list, and again for the list. Both times it returns a count of bytes.
pub fn list<T: Copy>(empty: T, fill: impl Fn(*mut libc::c_void, c_int) -> c_int) -> Vec<T> {
    let count = |bytes: c_int| usize::try_from(bytes).unwrap_or(0) / size_of::<T>();
    let mut items = vec![empty; count(fill(ptr::null_mut(), 0))];
    let filled = fill(items.as_mut_ptr().cast(), size_of_val(&items[..]) as c_int);
    items.truncate(count(filled));
    items
}

fn pids(selector: u32, value: u32) -> Vec<u32> {
    // SAFETY: `list` passes a buffer with its size.
    list(0, |buffer, size| unsafe { libc::proc_listpids(selector, value, buffer, size) })
}

pub fn processes() -> Vec<Entry> {
    pids(PROC_ALL_PIDS, 0).into_iter().filter_map(process).collect()
}

pub fn own_processes() -> Vec<u32> {
    pids(PROC_UID_ONLY, uid())
}

/// # Safety
///
/// `T` must be the C structure that belongs to `flavor`.
unsafe fn info<T>(pid: u32, flavor: c_int) -> Option<T> {
    let (size, with_zombies) = (size_of::<T>() as c_int, 1);
    // SAFETY: all zeroes is valid for such a structure, and the pointer and the size describe it.
    unsafe {
        let mut info: T = mem::zeroed();
        let filled = libc::proc_pidinfo(pid.try_into().ok()?, flavor, with_zombies, (&raw mut info).cast(), size);
        (filled == size).then_some(info)
    }
}

fn task(pid: u32) -> Option<libc::proc_taskinfo> {
    // SAFETY: the structure is this flavor's.
    unsafe { info(pid, libc::PROC_PIDTASKINFO) }
}

pub fn process(pid: u32) -> Option<Entry> {
    // SAFETY: the structure is this flavor's.
    let bsd: libc::proc_bsdinfo = unsafe { info(pid, libc::PROC_PIDTBSDINFO)? };
    // SAFETY: `getsid` takes no pointers.
    let session = unsafe { libc::getsid(pid as libc::pid_t) };
    let name: Vec<u8> = bsd.pbi_comm.iter().map(|byte| *byte as u8).take_while(|byte| *byte != 0).collect();
    Some(Entry {
        id: Identity { pid, started: bsd.pbi_start_tvsec * 1_000_000 + bsd.pbi_start_tvusec },
        parent: bsd.pbi_ppid,
        session: session.try_into().unwrap_or(0),
        name: String::from_utf8_lossy(&name).into_owned(),
        live: bsd.pbi_status != libc::SZOMB,
        cpu_ticks: task(pid).map_or(0, |task| hundredths(task.pti_total_user + task.pti_total_system)),
    })
}

/// Of a second. A unit of Mach's time is a nanosecond only on Intel.
#[expect(deprecated, reason = "libc recommends another crate for Mach's calls")]
fn hundredths(mach_time: u64) -> u64 {
    let mut base = libc::mach_timebase_info { numer: 1, denom: 1 };
    // SAFETY: the pointer is to one such structure.
    unsafe { libc::mach_timebase_info(&mut base) };
    mach_time.saturating_mul(base.numer.into()) / u64::from(base.denom.max(1)) / 10_000_000
}

pub fn is_runnable(pid: u32) -> bool {
    task(pid).is_some_and(|task| task.pti_numrunning > 0)
}

pub fn executable_of(pid: u32) -> Option<PathBuf> {
    let mut path = [0; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the pointer and the size describe `path`.
    let length = unsafe { libc::proc_pidpath(pid.try_into().ok()?, path.as_mut_ptr().cast(), path.len() as u32) };
    let path = path.get(..usize::try_from(length).ok().filter(|length| *length > 0)?)?;
    Some(OsStr::from_bytes(path).into())
}

/// A process's words, and its variables. The system withholds the variables of its own programs.
fn words_and_variables(pid: u32) -> Option<(Vec<String>, Vec<String>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.try_into().ok()?];
    let mut size = 0;
    // SAFETY: `buffer` is null, to ask for the size, or has that size.
    let mut ask = |buffer, size: &mut usize| {
        check(unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer, size, ptr::null_mut(), 0) })
    };
    ask(ptr::null_mut(), &mut size).ok()?;
    let mut bytes = vec![0; size];
    ask(bytes.as_mut_ptr().cast(), &mut size).ok()?;
    // The count of words, the executable's path, zeroes, the words, and the variables.
    let (count, texts) = bytes.get(..size)?.split_first_chunk()?;
    let texts = texts.split(|byte| *byte == 0).skip(1).skip_while(|text| text.is_empty());
    let mut texts = texts.map(|text| String::from_utf8_lossy(text).into_owned());
    Some((texts.by_ref().take(u32::from_ne_bytes(*count) as usize).collect(), texts.collect()))
}

/// Whether the process was started with this variable in its environment.
pub fn has_variable(pid: u32, name: &str) -> bool {
    let is_it = |pair: &String| pair.split_once('=').is_some_and(|(set, _)| set == name);
    words_and_variables(pid).is_some_and(|(_, variables)| variables.iter().any(is_it))
}

/// Whether the environment that the process was started with has this text.
pub fn environment_holds(pid: u32, text: &str) -> bool {
    words_and_variables(pid).is_some_and(|(_, variables)| variables.iter().any(|pair| pair.contains(text)))
}

pub fn command_line(pid: u32) -> String {
    words_and_variables(pid).unwrap_or_default().0.join(" ").chars().take(LONGEST_COMMAND).collect()
}
