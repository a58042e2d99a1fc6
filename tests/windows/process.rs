//! Which processes are alive, as Windows tells it. It takes the place of `tests/it/support/process.rs`.

use crate::support::eventually;
use crate::table;
pub use crate::table::is_alive;

/// Every live process below `pid`, but for the server's watchdog, which lives as long as the server.
pub fn descendants(pid: u32) -> Vec<u32> {
    below(pid).into_iter().filter(|&pid| !is_watchdog(pid)).collect()
}

pub fn watchdog_of(server: u32) -> Option<u32> {
    below(server).into_iter().find(|&pid| is_watchdog(pid))
}

fn below(pid: u32) -> Vec<u32> {
    let started = |pid| table::open(pid).map_or(0, |process| table::times(&process).started);
    let (mut all, mut found, mut next) = (table::processes(), vec![pid], 0);
    while let Some(&ancestor) = found.get(next) {
        // An older process has had a parent of the same id.
        let children = all.extract_if(.., |entry| entry.parent == ancestor && started(entry.pid) >= started(ancestor));
        found.extend(children.filter(|entry| entry.name != "conhost.exe").map(|entry| entry.pid));
        next += 1;
    }
    found.into_iter().skip(1).filter(|&pid| is_alive(pid)).collect()
}

fn is_watchdog(pid: u32) -> bool {
    table::executable_of(pid).is_some_and(|program| program.ends_with("mcp-debugger.exe"))
}

/// Waits until all of them have ended.
#[track_caller]
pub fn assert_gone(pids: &[u32]) {
    assert!(!pids.is_empty(), "there is no process to check");
    eventually(&format!("{pids:?} to end"), || (!pids.iter().any(|&pid| is_alive(pid))).then_some(()));
}
