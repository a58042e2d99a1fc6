//! A run's processes are known by their sessions and by a variable that they inherit.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{mem, slice};

use super::process::{self, Unreaped};
use super::sweep::{self, Entry, Family};
use super::{Activity, Child, Command, Process, Stream, Tree, random_hex, system};
use crate::error::{Result, bail};
use crate::sync::lock;

pub fn new_family(_scratch: &Path) -> Family {
    let unique = random_hex(8).unwrap_or_else(|_| {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        format!("{}_{}", std::process::id(), now.as_nanos())
    });
    // The name is unique, not the value, so that a server run under another keeps the outer one's marker too.
    Family { marker: format!("MCP_DEBUGGER_RUN_{unique}"), ..Family::default() }
}

/// The processes that we started ourselves.
#[derive(Default)]
pub struct Owned(Vec<Arc<Unreaped>>);

impl Owned {
    pub fn start(&mut self, command: &Command, family: &mut Family) -> Result<Child> {
        let child = process::start(command, &family.marker)?;
        self.0.push(child.exit.0.clone());
        family.leaders.extend(system::process(child.pid).map(|entry| entry.id));
        Ok(child)
    }

    pub fn kill(&self, family: &mut Family) {
        if self.0.is_empty() {
            return;
        }
        let swept = sweep::sweep(slice::from_ref(family));
        // This works even where the process table cannot be read.
        self.0.iter().for_each(|child| process::kill_group(child));
        sweep::reap_orphans(&swept, &mem::take(&mut family.leaders));
    }
}

impl Tree {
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
        let children = lock(&self.state).owned.iter().flat_map(|owned| &owned.0).map(|child| child.0).collect();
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
}

/// The TCP ports that one process listens on, in ascending order.
pub fn listening_ports(pid: u32) -> Vec<u16> {
    system::listening_ports(&[pid])
}
