//! Starts an adapter for each descendant of the program that its language wants debugged, and keeps the process at the
//! spawn gate until that adapter has its breakpoints. Whatever goes wrong, the process is let go and the user is told.

use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::bounded;

use super::{handshake, transport};
use crate::adapters::Dialect;
use crate::error::{Attempt, Error, Result, bail};
use crate::languages::{Follower, Plan, Role, Transport};
use crate::os::{
    self, Acceptor, Addition, Command, HeldProcess, MAX_CHILDREN_AT_ONCE, MAX_CHILDREN_IN_ALL, SpawnGate, Status,
};
use crate::session::{AdapterLink, Context, Ending, ProcessName, Run, Seat, Stage, State, TargetId};
use crate::sync::{self, lock};

const TIME_TO_DETACH: Duration = Duration::from_secs(1);
/// Nothing announces that a child which outlives the program has become another program.
const SECOND_LOOK: Duration = Duration::from_secs(1);
const SLIPPED_AWAY: &str = "it was killed or woken by a signal before its debugger had attached.";

pub struct Following {
    pub follower: Arc<dyn Follower>,
    pub seat: Seat,
}

/// What is to be done for the processes that come to the gate.
#[derive(Default)]
pub struct Duties {
    /// The first that wants a process gets it.
    pub followers: Vec<Following>,
    /// These are put back where a wrapper has overwritten them.
    pub endangered: Vec<Addition>,
    /// The program has no adapter of its own, so the launch stands or falls with the first child's.
    pub gives_root: bool,
}

impl Duties {
    /// Says what goes unseen in a run that has no gate.
    pub fn give_up(self, run: &Run) {
        run.update(|state| {
            for Following { seat, .. } in self.followers.iter().filter(|following| following.seat.is_guest) {
                state.add_blind_spot(&format!("Any {} program that this one starts runs undebugged.", seat.language));
            }
            for Addition { name, .. } in &self.endangered {
                state.add_blind_spot(&format!(
                    "A process for which the command sets {name} runs undebugged. Set it in `env`."
                ));
            }
        });
    }
}

struct ChildTracker {
    gate: SpawnGate,
    duties: Duties,
    program: u32,
    /// One for each adapter that has been started, oldest first. A process gets another when it execs.
    children: Mutex<Vec<Child>>,
}

struct Child {
    pid: u32,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    /// It waits at the gate while its adapter starts.
    AtGate {
        ticket: u64,
    },
    /// Its adapter is ready. Attaching interrupted its system call, so the kernel restarts that call, which brings the
    /// process to the gate once more, now traced. If it never comes, a signal ended the call before the attach.
    Attached,
    Debugged,
    /// It runs undebugged, whatever it becomes.
    Abandoned,
    Dead,
}

pub fn spawn_and_track(
    run: &Arc<Run>,
    mut command: Command,
    dialects: &[Arc<dyn Dialect>],
    duties: Duties,
) -> Result<u32> {
    command.holds_without_libc = duties.followers.iter().any(|it| it.follower.follows_without_libc());
    if !duties.endangered.is_empty() {
        let room = Addition::room();
        command = command.env(room.name, room.value);
    }
    let (program, exit, gate) = run.spawn_unawaited(Role::Program, &command, dialects)?;
    let Some(gate) = gate else { return run.await_exit(Role::Program, || exit.wait()).map(|()| program) };
    let tracker = Arc::new(ChildTracker { gate, duties, program, children: Mutex::default() });
    let (awaiting, awaited) = (tracker.clone(), run.clone());
    run.await_exit(Role::Program, move || awaiting.await_children(&awaited, exit.wait()))?;
    let run = Arc::downgrade(run);
    let script = move || {
        while let Some(process) = tracker.gate.next() {
            if !run.upgrade().is_some_and(|run| tracker.must_wait(&run, &process)) {
                tracker.gate.release(process.ticket);
            }
        }
    };
    sync::spawn("spawn-gate", script).map(|_| program)
}

impl ChildTracker {
    /// Whether a process that has come to the gate must stay there.
    fn must_wait(self: &Arc<Self>, run: &Arc<Run>, process: &HeldProcess) -> bool {
        if !self.duties.endangered.is_empty()
            && let Err(cause) = process.restore(&self.duties.endangered)
        {
            run.update(|state| state.child_is_undebugged(&format!("a variable was overwritten, and {cause}")));
        }
        let mut children = lock(&self.children);
        let at_gate = Progress::AtGate { ticket: process.ticket };
        let known = children.iter_mut().rfind(|child| child.pid == process.pid).map(|child| &mut child.progress);
        match (known, process.is_traced) {
            (Some(Progress::Abandoned), _) | (None, true) => false,
            (Some(progress), true) => {
                *progress = Progress::Debugged;
                false
            }
            (Some(progress @ Progress::AtGate { .. }), false) => {
                *progress = at_gate;
                true
            }
            (_, false) => match sync::contain(|| self.start_adapter(run, process, &children)) {
                Ok(true) => {
                    children.push(Child { pid: process.pid, progress: at_gate });
                    true
                }
                Ok(false) => false,
                Err(cause) => {
                    self.report(run, &cause);
                    false
                }
            },
        }
    }

    fn plan(&self, pid: u32) -> Result<Option<(Plan, Seat)>> {
        for Following { follower, seat } in &self.duties.followers {
            if let Some(plan) = follower.plan(pid)? {
                return Ok(Some((plan, seat.clone())));
            }
        }
        Ok(None)
    }

    /// `false` if the process is not one to debug.
    fn start_adapter(self: &Arc<Self>, run: &Arc<Run>, process: &HeldProcess, earlier: &[Child]) -> Result<bool> {
        let (pid, index) = (process.pid, earlier.len());
        if run.recipe.no_debug && !(self.duties.gives_root && index == 0) {
            return Ok(false);
        }
        let Some(plan) = self.plan(pid)? else { return Ok(false) };
        let alive = earlier.iter().filter(|child| os::is_alive(child.pid)).count();
        if index >= MAX_CHILDREN_IN_ALL || alive >= MAX_CHILDREN_AT_ONCE {
            bail!("at most {MAX_CHILDREN_AT_ONCE} are debugged at once, and {MAX_CHILDREN_IN_ALL} in a run.");
        }
        if pid != self.program {
            process.allow_tracing();
        }
        let (tracker, run) = (self.clone(), run.clone());
        sync::spawn("child", move || tracker.adopt(&run, pid, index, plan))?;
        Ok(true)
    }

    fn adopt(&self, run: &Arc<Run>, pid: u32, index: usize, plan: (Plan, Seat)) {
        let mut attempt = Attachment::default();
        let attached = sync::contain(|| attempt.attach(run, pid, plan));
        let mut children = lock(&self.children);
        let Some(child) = children.get_mut(index) else { return };
        let before = child.progress;
        // A quick child may be over before its adapter has answered.
        let is_over = before == Progress::Debugged
            && attempt.target.is_some_and(|target| run.read(|state| state.target(target).is_none()));
        let failure = attached.err().filter(|_| !is_over);
        if let Some(cause) = &failure {
            child.progress = if os::is_alive(pid) { Progress::Abandoned } else { Progress::Dead };
            self.report(run, if child.progress == Progress::Dead { &SLIPPED_AWAY } else { cause });
            if let Some(target) = attempt.target {
                run.update(|state| state.dismiss(target));
            }
        } else if before != Progress::Debugged {
            child.progress = Progress::Attached;
        }
        drop(children);
        if let Progress::AtGate { ticket } = before {
            self.gate.release(ticket);
        }
        if let (Some(adapter), Some(_)) = (attempt.adapter, failure) {
            let _ = run.sleep(&Context::default(), TIME_TO_DETACH);
            adapter.kill();
        }
    }

    /// A parent need not wait for its children, and they are slowed by our doing. So the run lasts as long as they do.
    fn await_children(&self, run: &Run, status: Status) -> Status {
        let how = match &status {
            Status::Code(code) => format!("code {code}"),
            Status::Signal(name) => name.clone(),
        };
        let mut news = Some(format!("The program has exited with {how}. The run lasts until its children have ended."));
        let mut is_users = |pid| {
            let is_users = matches!(self.plan(pid), Ok(Some(_)));
            if is_users && let Some(news) = news.take() {
                run.update(|state| state.warn(news));
            }
            is_users
        };
        while !run.read(State::is_over) && !run.recipe.no_debug {
            let pids: Vec<u32> = lock(&self.children).iter().map(|child| child.pid).chain([self.program]).collect();
            if !run.tree.await_one(&pids, SECOND_LOOK, &mut is_users) {
                break;
            }
        }
        let never_traced = |child: &Child| matches!(child.progress, Progress::AtGate { .. } | Progress::Attached);
        if lock(&self.children).iter().any(never_traced) {
            self.report(run, &SLIPPED_AWAY);
        }
        status
    }

    fn report(&self, run: &Run, cause: &dyn Display) {
        if self.duties.gives_root && run.read(|state| state.lifecycle().is_initializing()) {
            run.end(Ending::Failed(cause.to_string()));
        }
        run.update(|state| state.child_is_undebugged(cause));
    }
}

/// Waits until the first child to be debugged is under way. A launcher may also run only scripts, or those first.
pub fn await_root(run: &Run, deadline: Instant) -> Result<()> {
    let is_greeted = |state: &State| {
        state.has_had_root() && state.target(TargetId::ROOT).is_none_or(|root| root.has_reached(Stage::Ready))
    };
    run.wait_until(&Context::default(), deadline, &mut |state| is_greeted(state) || state.is_over()).map(drop)
}

/// What an attempt to attach to a child has made so far, which a failure must undo.
#[derive(Default)]
struct Attachment {
    adapter: Option<os::Exit>,
    target: Option<TargetId>,
}

impl Attachment {
    fn attach(&mut self, run: &Arc<Run>, pid: u32, (plan, seat): (Plan, Seat)) -> Result<()> {
        let (start, dialect) = (plan.request.clone(), plan.dialect.clone());
        let name = os::executable_of(pid).unwrap_or_default().display().to_string();
        let deadline = Instant::now() + handshake::CHILD_TIMEOUT;
        let id = self.connect(run, plan, seat, deadline)?;
        self.target = Some(id);
        run.update(|state| state.target_mut(id).map(|target| target.name_process(ProcessName { pid, name })));
        handshake::greet(run, id, &start, deadline).map_err(|cause| Error::new(dialect.explain(cause.to_string())))?;
        run.update(|state| state.target_mut(id).map(|target| target.mark_own_adapter()));
        Ok(())
    }

    fn connect(&mut self, run: &Arc<Run>, plan: Plan, seat: Seat, deadline: Instant) -> Result<TargetId> {
        let link = Arc::new(AdapterLink { dialect: plan.dialect, path_map: plan.path_map, dialer: None, seat });
        if let Some(dialer) = transport::dialer_of(&plan.transport) {
            return transport::dial(run, &link, &dialer, deadline);
        }
        let Some((_, command)) = plan.processes.first() else { bail!("its plan has no adapter.") };
        let child = run.tree.spawn(command)?;
        self.adapter = Some(child.exit);
        let Transport::Accept(listener) = plan.transport else {
            run.take_notes(vec![child.stderr])?;
            return run.connect_pipes(link, child.stdout, child.stdin);
        };
        run.take_notes(vec![child.stderr, child.stdout])?;
        let (arrived, arrival) = bounded(1);
        let admitting = run.clone();
        let _acceptor = Acceptor::start(listener, move |stream| {
            if admitting.tree.admits(&stream) {
                let _ = arrived.try_send(stream);
            }
        })?;
        run.connect_stream(link, arrival.recv_deadline(deadline).attempt("hear from its adapter")?)
    }
}
