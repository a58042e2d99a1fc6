//! Shows an [`Injector`] each process at the spawn gate, and starts its adapter when one of them needs it.

use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use crossbeam_channel::bounded;

use super::children::{self, Duties, Following};
use super::handshake::CHILD_TIMEOUT;
use super::{build, guests};
use crate::adapters::Dialect;
use crate::error::{Attempt, Result, bail};
use crate::languages::{Follower, Injector, Plan};
use crate::os::{self, Command};
use crate::session::{Run, Seat};
use crate::sync::{self, lock};

const MAX_PORT_LINE: u64 = 16;

pub struct Injection {
    run: Weak<Run>,
    injector: Arc<dyn Injector>,
    seat: Seat,
    /// Or why it could not be started.
    adapter: OnceLock<std::result::Result<Adapter, String>>,
}

struct Adapter {
    pid: u32,
    port: u16,
}

impl Injection {
    pub fn new(run: &Arc<Run>, injector: Arc<dyn Injector>, seat: Seat) -> Self {
        Self { run: Arc::downgrade(run), injector, seat, adapter: OnceLock::new() }
    }

    fn start_adapter(&self, pid: u32) -> Result<Adapter> {
        let Some(run) = self.run.upgrade() else { bail!("The run has ended.") };
        let mut plan = build::take_steps(&run, |done| self.injector.adapter(pid, done))?;
        let Some((_, command)) = plan.processes.pop() else { bail!("its plan has no adapter.") };
        let deadline = Instant::now() + CHILD_TIMEOUT;
        guests::ready(&run, plan, self.seat.clone(), deadline)?;
        let adapter = run.tree.spawn(&command)?;
        run.take_notes(vec![adapter.stderr])?;
        let (told, line) = bounded(1);
        sync::spawn("port", move || {
            let mut line = String::new();
            let _ = BufReader::new(os::pipe_reader(adapter.stdout).take(MAX_PORT_LINE)).read_line(&mut line);
            let _ = told.send(line);
        })?;
        let line = line.recv_deadline(deadline).attempt("hear from its adapter")?;
        let Ok(port) = line.trim().parse() else { bail!("its adapter ended before it was ready.") };
        run.update(|state| {
            let ports = [state.ports().debuggers(), &[port]].concat();
            state.ports_mut().set_debuggers(ports);
        });
        Ok(Adapter { pid: adapter.pid, port })
    }
}

/// For a launch whose adapter will ask for the program to be started.
pub fn await_program(
    run: &Arc<Run>,
    injector: Arc<dyn Injector>,
    seat: Seat,
    dialects: Vec<Arc<dyn Dialect>>,
    mut duties: Duties,
) {
    let seat = Seat { is_guest: true, ..seat };
    duties.followers.insert(0, Following { follower: Arc::new(Injection::new(run, injector, seat.clone())), seat });
    *lock(&run.gated_start) = Some(Box::new(move |run, command| {
        children::spawn_and_track(run, Command { holds_children: true, ..command }, &dialects, duties)
    }));
}

impl Follower for Injection {
    /// The process gets no adapter of its own: once it has left the gate, it calls the shared one.
    fn plan(&self, pid: u32) -> Result<Option<Plan>> {
        let start = || self.start_adapter(pid).map_err(|cause| cause.to_string());
        let adapter_port = || match self.adapter.get_or_init(start) {
            Ok(adapter) if os::is_alive(adapter.pid) => Ok(adapter.port),
            Ok(_) => bail!("its adapter has ended."),
            Err(cause) => bail!("{cause}"),
        };
        self.injector.inject(pid, &adapter_port).map(|()| None)
    }
}
