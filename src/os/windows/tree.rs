//! A run's processes are those of a Job Object.

use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use super::handles::is_signalled;
use super::job::Job;
use super::orphans::Family;
use super::{PipeId, process, sockets, table};
use crate::error::{Attempt, Result, bail};
use crate::os::{Activity, Child, Command, Process, Stream, Tree};
use crate::sync::lock;

/// A process that is stuck in a driver cannot be ended at all.
const KILL_TIMEOUT: Duration = Duration::from_secs(3);
/// The system starts one for each console, and it is none of the program's.
const CONSOLE_HOST: &str = "conhost.exe";

pub fn new_family(scratch: &Path) -> Family {
    Family::named(scratch.display().to_string())
}

/// The job, which is made for the first process.
#[derive(Default)]
pub struct Owned(Option<Job>);

impl Owned {
    pub fn start(&mut self, command: &Command, family: &mut Family) -> Result<Child> {
        let job = match &mut self.0 {
            Some(job) => job,
            empty => empty.insert(Job::new().attempt("make a Job Object")?),
        };
        job.set_ends_with_server(!family.attached).attempt("set up a Job Object")?;
        let child = process::start(command, job)?;
        family.add(child.pid, &child.exit.0);
        Ok(child)
    }

    pub fn kill(&self, _family: &mut Family) {
        let Some(job) = &self.0 else { return };
        let members: Vec<_> = job.pids().into_iter().flat_map(table::open).collect();
        job.terminate();
        let deadline = Instant::now() + KILL_TIMEOUT;
        if !members.iter().all(|member| is_signalled(member, deadline.saturating_duration_since(Instant::now()))) {
            log::warn!("cannot end these processes: {:?}", job.pids());
        }
    }
}

impl Tree {
    /// The live processes.
    pub fn members(&self) -> Vec<Process> {
        let pids = self.pids();
        let is_member =
            |entry: &table::Entry| pids.contains(&entry.pid) && !entry.name.eq_ignore_ascii_case(CONSOLE_HOST);
        let describe = |table::Entry { pid, parent, name }| {
            let line = table::command_line(pid);
            let command = if line.is_empty() { name.clone() } else { line };
            Process { pid, parent, name, command, cpu_ticks: table::cpu_ticks(pid) }
        };
        table::processes().into_iter().filter(is_member).map(describe).collect()
    }

    /// Waits, for up to `limit`, for the end of one live process that is `wanted` and is one of `pids` or the child of
    /// one. False if there is none.
    pub fn await_one(&self, pids: &[u32], limit: Duration, mut wanted: impl FnMut(u32) -> bool) -> bool {
        let is_near = |member: &Process| pids.contains(&member.pid) || pids.contains(&member.parent);
        let found = self.members().into_iter().find(|member| is_near(member) && wanted(member.pid));
        found.and_then(|member| table::open(member.pid).ok()).map(|process| is_signalled(&process, limit)).is_some()
    }

    /// Whether the other end of `stream` belongs to one of these processes. True where the system cannot tell.
    pub fn admits(&self, stream: &Stream) -> bool {
        let peer = match stream {
            Stream::Local(stream) => stream.client(),
            Stream::Tcp(stream) => stream
                .local_addr()
                .ok()
                .zip(stream.peer_addr().ok())
                .and_then(|(local, peer)| sockets::caller(local, peer)),
        };
        peer.is_none_or(|pid| self.pids().contains(&pid))
    }

    /// Which of these processes has connected from `peer` to `local`. `None` where the system cannot tell.
    pub fn caller(&self, local: SocketAddr, peer: SocketAddr) -> Result<Option<u32>> {
        match sockets::caller(local, peer) {
            Some(pid) if !self.pids().contains(&pid) => bail!("The connection is not the run's."),
            known => Ok(known),
        }
    }

    pub fn activity(&self, _stdin: Option<PipeId>) -> Activity {
        let pids = self.pids();
        let cpu_ticks = pids.iter().map(|pid| table::cpu_ticks(*pid)).sum();
        Activity { cpu_ticks, listening: sockets::listening_ports(&pids), ..Activity::default() }
    }

    fn pids(&self) -> Vec<u32> {
        lock(&self.state).owned.iter().flat_map(|owned| &owned.0).flat_map(Job::pids).collect()
    }
}

/// The TCP ports that one process listens on, in ascending order.
pub fn listening_ports(pid: u32) -> Vec<u16> {
    sockets::listening_ports(&[pid])
}
