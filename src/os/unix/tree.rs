//! All the processes of one run: starting them, looking at them, ending them.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{mem, slice};

use super::process::{self, Unreaped};
use super::sweep::{self, Entry, Family};
use super::{Activity, Child, Command, Process, Stream, Watchdog, random_hex, system};
use crate::error::{Result, bail};
use crate::os::watchdog::WatchedRun;
use crate::sync::lock;

pub struct Tree {
    watchdog: Arc<Watchdog>,
    scratch: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    family: Family,
    children: Vec<Arc<Unreaped>>,
    killed: bool,
}

impl Tree {
    /// If the server is killed, the watchdog ends the tree and removes `scratch`.
    pub fn new(watchdog: Arc<Watchdog>, scratch: &Path) -> Self {
        let unique = random_hex(8).unwrap_or_else(|_| {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            format!("{}_{}", std::process::id(), now.as_nanos())
        });
        // The name is unique, not the value, so that a server run under another keeps the outer one's marker too.
        let family = Family { marker: format!("MCP_DEBUGGER_RUN_{unique}"), ..Family::default() };
        let tree = Self { watchdog, scratch: scratch.to_owned(), state: Mutex::default() };
        tree.register(&family);
        lock(&tree.state).family = family;
        tree
    }

    pub fn spawn(&self, command: &Command) -> Result<Child> {
        // The lock is kept throughout, so that `kill` cannot miss a process that is being started.
        let mut state = lock(&self.state);
        if state.killed {
            bail!("The run has ended, so nothing more is started for it.");
        }
        let child = process::start(command, &state.family.marker)?;
        state.children.push(child.exit.0.clone());
        state.family.leaders.extend(system::process(child.pid).map(|entry| entry.id));
        self.register(&state.family);
        Ok(child)
    }

    /// Marks the tree as adapters attached to a user's program. If the server is killed, they get time to detach.
    pub fn spare(&self) {
        let mut state = lock(&self.state);
        state.family.attached = true;
        self.register(&state.family);
    }

    /// Ends every process of the tree, and returns when they are gone.
    pub fn kill(&self) {
        let mut state = lock(&self.state);
        state.killed = true;
        let children = mem::take(&mut state.children);
        if children.is_empty() {
            return;
        }
        let swept = sweep::sweep(slice::from_ref(&state.family));
        // This works even where the process table cannot be read.
        children.iter().for_each(|child| process::kill_group(child));
        sweep::reap_orphans(&swept, &mem::take(&mut state.family.leaders));
        // The watchdog forgets the ids before dropping `children` frees them for reuse.
        self.register(&state.family);
    }

    /// The live processes.
    pub fn members(&self) -> Vec<Process> {
        let describe = |Entry { id, parent, name, cpu_ticks, .. }| Process {
            parent,
            pid: id.pid,
            name,
            command: system::command_line(id.pid),
            cpu_ticks,
        };
        self.entries().into_iter().map(describe).collect()
    }

    /// Waits, for up to `limit`, for the end of one live process that is `wanted` and is one of `pids` or in a session
    /// that one leads. False if there is none.
    pub fn await_one(&self, pids: &[u32], limit: Duration, mut wanted: impl FnMut(u32) -> bool) -> bool {
        let is_near = |entry: &Entry| pids.contains(&entry.id.pid) || pids.contains(&entry.session);
        let found = self.entries().into_iter().find(|entry| is_near(entry) && wanted(entry.id.pid));
        sweep::await_end(found.as_slice(), Instant::now() + limit);
        found.is_some()
    }

    /// Whether the other end of `stream` belongs to one of these processes. True where the system cannot tell.
    pub fn admits(&self, stream: &Stream) -> bool {
        let held_by = |pids: Vec<u32>| system::holds_peer(&pids, stream).unwrap_or(true);
        // Most connections come from a process that we started ourselves, which saves reading the process table.
        let children = lock(&self.state).children.iter().map(|child| child.0).collect();
        held_by(children) || held_by(self.entries().iter().map(|entry| entry.id.pid).collect())
    }

    /// Which of these processes has connected from `peer` to `local`. `None` where the system cannot tell.
    pub fn caller(&self, local: SocketAddr, peer: SocketAddr) -> Result<Option<u32>> {
        for pid in self.entries().iter().map(|entry| entry.id.pid) {
            match system::holds_end(&[pid], local, peer) {
                Some(false) => {}
                known => return Ok(known.map(|_| pid)),
            }
        }
        if system::holds_end(&[], local, peer).is_some() { bail!("The connection is not the run's.") } else { Ok(None) }
    }

    /// `stdin_inode` is the inode number of the program's [`Child::stdin`].
    pub fn activity(&self, stdin_inode: Option<u64>) -> Activity {
        let entries = self.entries();
        let pids: Vec<u32> = entries.iter().map(|entry| entry.id.pid).collect();
        Activity {
            cpu_ticks: entries.iter().map(|entry| entry.cpu_ticks).sum(),
            runnable: pids.iter().any(|pid| system::is_runnable(*pid)),
            reads_stdin: stdin_inode.is_some_and(|pipe| pids.iter().any(|pid| system::awaits_pipe(*pid, pipe))),
            listening: system::listening_ports(&pids),
        }
    }

    fn entries(&self) -> Vec<Entry> {
        let family = lock(&self.state).family.clone();
        if family.leaders.is_empty() { vec![] } else { family.members() }
    }

    fn register(&self, family: &Family) {
        self.watchdog.watch(WatchedRun { family: family.clone(), scratch: self.scratch.clone() });
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.kill();
        self.watchdog.forget(&lock(&self.state).family.marker);
    }
}

/// The TCP ports that one process listens on, in ascending order.
pub fn listening_ports(pid: u32) -> Vec<u16> {
    system::listening_ports(&[pid])
}
