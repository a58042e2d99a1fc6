//! Starts an adapter for each descendant of the program that its language wants debugged, and holds the process until
//! that adapter has its breakpoints. Whatever goes wrong, the process is let go and the user is told.

use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::bounded;

use super::handshake;
use crate::error::{Attempt, Error, Result, bail};
use crate::languages::{Follower, Plan, Role, Transport};
use crate::os::{self, Acceptor, Command, HeldProcess, SpawnGate, Status};
use crate::session::{Context, Ending, Phase, Run, State, TargetId};
use crate::sync::{self, lock};

/// Each is a debugger's worth of memory.
const MAX_AT_ONCE: usize = 32;
/// Each is a debugger's start, so a program that forks without end would hardly move.
const MAX_IN_ALL: usize = 256;
const TIME_TO_DETACH: Duration = Duration::from_secs(1);
/// Nothing announces that a child which outlives the program has become another program.
const SECOND_LOOK: Duration = Duration::from_secs(1);
const UNSEEN: &str = "it was killed or woken by a signal before its debugger had attached.";

struct Keeper {
    nursery: SpawnGate,
    follower: Arc<dyn Follower>,
    program: u32,
    /// The program has no adapter of its own, so the launch stands or falls with the first child's.
    gives_root: bool,
    /// One for each adapter that has been started, oldest first. A process gets another when it execs.
    children: Mutex<Vec<(u32, Stage)>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting {
        ticket: u64,
    },
    /// Its adapter is ready. It will come once more, unless a signal has let it slip away.
    Attached,
    Debugged,
    /// It runs undebugged, whatever it becomes.
    Abandoned,
    Dead,
}

pub fn spawn_and_follow(
    run: &Arc<Run>,
    command: &Command,
    follower: Arc<dyn Follower>,
    gives_root: bool,
) -> Result<()> {
    let (program, exit, nursery) = run.spawn_unawaited(Role::Program, command)?;
    let Some(nursery) = nursery else { return run.await_exit(Role::Program, || exit.wait()) };
    let keeper = Arc::new(Keeper { nursery, follower, program, gives_root, children: Mutex::default() });
    let (awaiting, awaited) = (keeper.clone(), run.clone());
    run.await_exit(Role::Program, move || awaiting.see_out(&awaited, exit.wait()))?;
    let run = Arc::downgrade(run);
    let script = move || {
        while let Some(newborn) = keeper.nursery.next() {
            if !run.upgrade().is_some_and(|run| keeper.keeps(&run, &newborn)) {
                keeper.nursery.release(newborn.ticket);
            }
        }
    };
    sync::spawn("nursery", script).map(drop)
}

impl Keeper {
    /// Whether the process must go on waiting.
    fn keeps(self: &Arc<Self>, run: &Arc<Run>, newborn: &HeldProcess) -> bool {
        let (mut children, waiting) = (lock(&self.children), Stage::Waiting { ticket: newborn.ticket });
        match (children.iter_mut().rfind(|(pid, _)| *pid == newborn.pid), newborn.is_traced) {
            (Some((_, Stage::Abandoned)), _) | (None, true) => false,
            (Some((_, stage)), true) => {
                *stage = Stage::Debugged;
                false
            }
            (Some((_, stage @ Stage::Waiting { .. })), false) => {
                *stage = waiting;
                true
            }
            (_, false) => {
                let begun = sync::contain(|| self.begin(run, newborn, &children));
                let is_kept = begun.inspect_err(|cause| self.report(run, cause)).unwrap_or(false);
                children.extend(is_kept.then_some((newborn.pid, waiting)));
                is_kept
            }
        }
    }

    fn begin(self: &Arc<Self>, run: &Arc<Run>, newborn: &HeldProcess, earlier: &[(u32, Stage)]) -> Result<bool> {
        let (pid, index) = (newborn.pid, earlier.len());
        if run.recipe.no_debug && !(self.gives_root && index == 0) {
            return Ok(false);
        }
        let Some(plan) = self.follower.plan(pid)? else { return Ok(false) };
        if index >= MAX_IN_ALL || earlier.iter().filter(|(pid, _)| os::is_alive(*pid)).count() >= MAX_AT_ONCE {
            bail!("at most {MAX_AT_ONCE} are debugged at once, and {MAX_IN_ALL} in a run.");
        }
        if pid != self.program {
            newborn.allow_tracing();
        }
        let (keeper, run) = (self.clone(), run.clone());
        sync::spawn("child", move || keeper.adopt(&run, pid, index, plan)).map(|_| true)
    }

    fn adopt(&self, run: &Arc<Run>, pid: u32, index: usize, plan: Plan) {
        let (mut adapter, mut target) = (None, None);
        let greeted = sync::contain(|| {
            let (start, dialect) = (plan.request.clone(), plan.dialect.clone());
            let name = os::executable_of(pid).unwrap_or_default().display().to_string();
            let deadline = Instant::now() + handshake::CHILD_TIMEOUT;
            let id = *target.insert(connect(run, plan, &mut adapter, deadline)?);
            run.update(|state| state.targets.get_mut(&id).map(|known| known.process = Some((pid.into(), name))));
            handshake::greet(run, &Context::default(), id, start, deadline)
                .map_err(|cause| Error::new(dialect.explain(cause.to_string())))?;
            run.update(|state| state.targets.get_mut(&id).map(|known| known.has_own_adapter = true));
            Ok(())
        });
        let mut children = lock(&self.children);
        let Some((_, stage)) = children.get_mut(index) else { return };
        // A quick child may be over before its adapter has answered.
        let is_over =
            *stage == Stage::Debugged && run.read(|state| target.is_some_and(|id| !state.targets.contains_key(&id)));
        let failure = greeted.err().filter(|_| !is_over);
        let before = *stage;
        if let Some(cause) = &failure {
            *stage = if os::is_alive(pid) { Stage::Abandoned } else { Stage::Dead };
            self.report(run, if *stage == Stage::Dead { &UNSEEN } else { cause });
            run.update(|state| target.map(|id| state.dismiss(id)));
        } else if before != Stage::Debugged {
            *stage = Stage::Attached;
        }
        drop(children);
        if let Stage::Waiting { ticket } = before {
            self.nursery.release(ticket);
        }
        if let (Some(adapter), Some(_)) = (adapter, failure) {
            let _ = run.wait_until(&Context::default(), Instant::now() + TIME_TO_DETACH, |_| None::<()>);
            adapter.kill();
        }
    }

    /// A parent need not wait for its children, and they are slowed by our doing. So the run lasts as long as they do.
    fn see_out(&self, run: &Run, status: Status) -> Status {
        let how = match &status {
            Status::Code(code) => format!("code {code}"),
            Status::Signal(name) => name.clone(),
        };
        let mut news = Some(format!("The program has exited with {how}. The run lasts until its children have ended."));
        let mut is_users = |pid| {
            let is_users = matches!(self.follower.plan(pid), Ok(Some(_)));
            news.take_if(|_| is_users).into_iter().for_each(|news| run.update(|state| state.warn(news)));
            is_users
        };
        let pids = || lock(&self.children).iter().map(|(pid, _)| *pid).chain([self.program]).collect::<Vec<_>>();
        let is_live = || run.read(|state| state.phase < Phase::Ending);
        while is_live() && !run.recipe.no_debug && run.tree.await_one(&pids(), SECOND_LOOK, &mut is_users) {}
        if lock(&self.children).iter().any(|(_, stage)| matches!(stage, Stage::Waiting { .. } | Stage::Attached)) {
            self.report(run, &UNSEEN);
        }
        status
    }

    fn report(&self, run: &Run, cause: &dyn Display) {
        if self.gives_root && run.read(|state| state.phase == Phase::Initializing) {
            run.end(Ending::Failed(cause.to_string()));
        }
        run.update(|state| {
            if state.phase < Phase::Ending {
                state.warn(format!("A child process is not being debugged: {cause}"));
            }
        });
    }
}

/// Waits until the first child to be debugged is under way.
pub fn await_root(run: &Run, deadline: Instant) -> Result<()> {
    let greeted = |state: &State| {
        (state.next_target > 0 && state.targets.get(&TargetId::ROOT).is_none_or(|root| root.ready)).then_some(())
    };
    match run.wait_until(&Context::default(), deadline, greeted)? {
        Some(()) => Ok(()),
        None => bail!("The command started nothing to debug in time."),
    }
}

fn connect(run: &Arc<Run>, plan: Plan, adapter: &mut Option<os::Exit>, deadline: Instant) -> Result<TargetId> {
    let Some((_, command)) = plan.processes.first() else { bail!("its plan has no adapter.") };
    let child = run.tree.spawn(command)?;
    *adapter = Some(child.exit);
    let Transport::Accept(listener) = plan.transport else {
        run.take_notes(vec![child.stderr])?;
        return run.connect(plan.dialect, std::fs::File::from(child.stdout), child.stdin, ());
    };
    run.take_notes(vec![child.stderr, child.stdout])?;
    let ((arrived, arrival), admitting) = (bounded(1), run.clone());
    let _acceptor = Acceptor::start(listener, move |stream| {
        if admitting.tree.admits(&stream) {
            let _ = arrived.try_send(stream);
        }
    })?;
    run.connect_stream_in(plan.dialect, arrival.recv_deadline(deadline).attempt("hear from its adapter")?)
}
