//! Which processes are alive, as /proc tells it.

use std::fs;
use std::process::Command;

use super::eventually;

/// The state letter and the parent.
fn stat(pid: u32) -> Option<(char, u32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.chars().next()?, fields.next()?.parse().ok()?))
}

/// A zombie counts as ended: in a container nobody may reap it.
pub fn is_alive(pid: u32) -> bool {
    stat(pid).is_some_and(|(state, _)| state != 'Z' && state != 'X')
}

/// Every live process below `pid`, but for the server's watchdog, which lives as long as the server.
pub fn descendants(pid: u32) -> Vec<u32> {
    below(pid).into_iter().filter(|&pid| !is_watchdog(pid)).collect()
}

pub fn watchdog_of(server: u32) -> Option<u32> {
    below(server).into_iter().find(|&pid| is_watchdog(pid))
}

fn below(pid: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let parents: Vec<(u32, u32)> = pids.filter_map(|pid| Some((pid, stat(pid)?.1))).collect();
    let mut found = vec![pid];
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        found.extend(parents.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| pid));
        next += 1;
    }
    found.into_iter().skip(1).filter(|&pid| is_alive(pid)).collect()
}

fn is_watchdog(pid: u32) -> bool {
    fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|words| words.ends_with(b"mcp-debugger\0watchdog\0"))
}

/// Waits until all of them have ended.
#[track_caller]
pub fn assert_gone(pids: &[u32]) {
    assert!(!pids.is_empty(), "there is no process to check");
    eventually(&format!("{pids:?} to end"), || (!pids.iter().any(|&pid| is_alive(pid))).then_some(()));
}

/// Stops a process that the test started, and waits until none of its threads runs.
#[track_caller]
pub fn freeze(pid: u32) {
    signal(pid, "STOP");
    eventually("every thread to stop", || {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let mut states = threads.filter_map(|thread| stat(thread.file_name().to_str()?.parse().ok()?));
        states.all(|(state, _)| matches!(state, 'T' | 'Z')).then_some(())
    });
}

/// Sends a signal, named as in `TERM`, to a process that the test started.
#[track_caller]
pub fn signal(pid: u32, name: &str) {
    let status = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &pid.to_string()]).status().unwrap();
    assert!(status.success(), "could not send {name} to {pid}");
}
