//! What the threads of a process are waiting for, from /proc.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};

use super::table::{inode, numbers_in, stat};

/// How many entries of a `poll` or `select` set are looked at.
const LARGEST_SET: u64 = 1024;

fn threads(pid: u32) -> impl Iterator<Item = (String, char)> {
    numbers_in(&format!("/proc/{pid}/task")).filter_map(move |thread| {
        let folder = format!("/proc/{pid}/task/{thread}");
        let (_, state) = stat(&format!("{folder}/stat"))?;
        Some((folder, state))
    })
}

pub fn is_runnable(pid: u32) -> bool {
    threads(pid).any(|(_, state)| matches!(state, 'R' | 'D'))
}

/// Whether some thread sleeps until the pipe with this inode number can be read.
pub fn awaits_pipe(pid: u32, pipe: u64) -> bool {
    threads(pid)
        .filter(|(_, state)| *state == 'S')
        .flat_map(|(folder, _)| awaited(&folder).unwrap_or_default())
        .any(|descriptor| inode(pid, descriptor, "pipe").or_else(|| named_stdin(pid, descriptor)) == Some(pipe))
}

/// The inode number of the FIFO that [`crate::os::NamedStreams`] makes. No other link is followed, since that can block.
fn named_stdin(pid: u32, descriptor: u64) -> Option<u64> {
    let path = fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok().filter(|path| path.ends_with("stdin"))?;
    Some(fs::metadata(path).ok()?.ino())
}

/// The descriptors that a sleeping thread's system call waits to read.
fn awaited(thread: &str) -> Option<Vec<u64>> {
    let call = fs::read_to_string(format!("{thread}/syscall")).ok()?;
    let mut words = call.split(' ');
    let number: libc::c_long = words.next()?.parse().ok()?;
    let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    let (first, second) = (argument()?, argument()?);
    match number {
        libc::SYS_read | libc::SYS_readv | libc::SYS_splice => Some(vec![first]),
        _ if super::as_on_macos() => None,
        libc::SYS_ppoll => poll_set(thread, first, second),
        libc::SYS_pselect6 => select_set(thread, second, first),
        libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => epoll_set(thread, first),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => poll_set(thread, first, second),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => select_set(thread, second, first),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => epoll_set(thread, first),
        _ => None,
    }
}

fn memory(thread: &str, address: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length.try_into().ok()?];
    File::open(format!("{thread}/mem")).ok()?.read_exact_at(&mut bytes, address).ok()?;
    Some(bytes)
}

fn poll_set(thread: &str, address: u64, count: u64) -> Option<Vec<u64>> {
    let entries = memory(thread, address, count.min(LARGEST_SET) * 8)?;
    let reading = |&[a, b, c, d, low, high, ..]: &[u8; 8]| {
        (i16::from_ne_bytes([low, high]) & libc::POLLIN != 0).then(|| u32::from_ne_bytes([a, b, c, d]).into())
    };
    Some(entries.as_chunks().0.iter().filter_map(reading).collect())
}

fn select_set(thread: &str, address: u64, count: u64) -> Option<Vec<u64>> {
    let count = count.min(LARGEST_SET);
    let bits = memory(thread, address, count.div_ceil(8))?;
    Some((0..count).filter(|descriptor| bits[*descriptor as usize / 8] >> (descriptor % 8) & 1 == 1).collect())
}

fn epoll_set(thread: &str, epoll: u64) -> Option<Vec<u64>> {
    let reading = |line: &str| {
        let mut words = line.strip_prefix("tfd:")?.split_whitespace();
        let descriptor = words.next()?.parse().ok()?;
        let events = u32::from_str_radix(words.nth(1)?, 16).ok()?;
        (events & libc::EPOLLIN as u32 != 0).then_some(descriptor)
    };
    Some(fs::read_to_string(format!("{thread}/fdinfo/{epoll}")).ok()?.lines().filter_map(reading).collect())
}
