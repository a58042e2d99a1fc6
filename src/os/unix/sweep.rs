//! Deciding which processes a run started, and ending them. The server and the watchdog both use it.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{as_on_macos, process, system};

/// How long processes get to act on SIGTERM.
const TERM_TIMEOUT: Duration = Duration::from_millis(200);
/// How long to keep trying after that. A process stuck in the kernel cannot be ended at all.
const KILL_TIMEOUT: Duration = Duration::from_secs(3);

/// Names one process for good: the system reuses ids, but not with the same start time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    pub started: u64,
}

/// A row of the system's process table.
#[derive(Debug, Clone)]
pub struct Entry {
    pub id: Identity,
    pub parent: u32,
    pub session: u32,
    pub name: String,
    pub live: bool,
    pub cpu_ticks: u64,
}

/// What tells a run's processes from all others.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Family {
    /// The name of an environment variable that they inherit, even through `setsid` and a double fork.
    pub marker: String,
    /// The processes that we started, oldest first. Each leads a session.
    pub leaders: Vec<Identity>,
    /// They are adapters attached to a program that is not ours.
    pub attached: bool,
}

impl Family {
    /// The live members.
    pub fn members(&self) -> Vec<Entry> {
        self.select(&system::processes(), &HashSet::new())
    }

    fn select(&self, table: &[Entry], known: &HashSet<Identity>) -> Vec<Entry> {
        let reused = |leader: &Identity| table.iter().any(|entry| entry.id.pid == leader.pid && entry.id != *leader);
        let sessions: Vec<u32> = self.leaders.iter().filter(|id| !reused(id)).map(|id| id.pid).collect();
        let oldest = self.leaders.first().map_or(0, |leader| leader.started);
        let (mut members, mut others): (Vec<&Entry>, Vec<&Entry>) =
            table.iter().filter(|entry| entry.live && entry.id.started >= oldest).partition(|entry| {
                sessions.contains(&entry.session)
                    || known.contains(&entry.id)
                    || system::has_variable(entry.id.pid, &self.marker)
            });
        // On macOS a debugger that attaches to a program becomes its parent.
        let follow_parents = !(self.attached && as_on_macos());
        let mut next = 0;
        while follow_parents && let Some(parent) = members.get(next).map(|entry| entry.id.pid) {
            members.extend(others.extract_if(.., |entry| entry.parent == parent));
            next += 1;
        }
        members.into_iter().cloned().collect()
    }
}

/// Ends every member of these families, and returns those that it found.
pub fn sweep(families: &[Family]) -> HashSet<Identity> {
    // Remembered between rounds, because ending a parent cuts the only link to a child that has left the session
    // and cleared its environment.
    let mut known = HashSet::new();
    let (mut signals, mut wait): (&[libc::c_int], _) = (&[libc::SIGTERM, libc::SIGCONT], TERM_TIMEOUT);
    let give_up = Instant::now() + KILL_TIMEOUT;
    loop {
        let table = system::processes();
        let members: Vec<Entry> = families.iter().flat_map(|family| family.select(&table, &known)).collect();
        if members.is_empty() {
            return known;
        }
        // A child that has ended and was never collected becomes an orphan too.
        let is_uncollected = |entry: &&Entry| !entry.live && members.iter().any(|member| member.id.pid == entry.parent);
        known.extend(members.iter().chain(table.iter().filter(is_uncollected)).map(|entry| entry.id));
        for signal in signals {
            members.iter().for_each(|member| send(member.id, *signal));
        }
        if signals == [libc::SIGKILL] && Instant::now() > give_up {
            log::warn!("cannot end these processes: {members:?}");
            return known;
        }
        await_end(&members, Instant::now() + wait);
        (signals, wait) = (&[libc::SIGKILL], TERM_TIMEOUT / 2);
    }
}

/// Returns when all have ended, or at the deadline.
pub fn await_end(members: &[Entry], deadline: Instant) {
    for member in members {
        let left = || deadline.saturating_duration_since(Instant::now());
        if let Some(handle) = system::Handle::open(member.id) {
            handle.await_end(left());
            continue;
        }
        while is_live(member.id) && !left().is_zero() {
            thread::sleep(Duration::from_millis(5));
        }
    }
}

fn send(id: Identity, signal: libc::c_int) {
    if !system::Handle::open(id).is_some_and(|handle| handle.send(signal)) && is_live(id) {
        // It may end by itself at any moment, so failing is no fault.
        let _ = process::send(id.pid, signal);
    }
}

pub fn is_live(id: Identity) -> bool {
    system::process(id.pid).is_some_and(|entry| entry.id == id && entry.live)
}

/// As process 1, or under Yama, we inherit orphans and must collect them. Whatever another part of the server may be
/// waiting for is left alone: it is in our own session, or leads one.
pub fn reap_orphans(swept: &HashSet<Identity>, leaders: &[Identity]) {
    let us = std::process::id();
    if us != 1 && !system::has_adopted_orphans() {
        return;
    }
    let our_session = system::process(us).map(|us| us.session);
    for entry in system::processes().iter().filter(|entry| !entry.live && entry.parent == us) {
        let orphan = swept.contains(&entry.id) || (Some(entry.session) != our_session && entry.session != entry.id.pid);
        if orphan && !leaders.contains(&entry.id) {
            process::reap(entry.id.pid);
        }
    }
}
