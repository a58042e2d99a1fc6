//! From a recipe to a debugged program: builds, processes, the transport and the root's handshake.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, bounded};
use serde_json::Value;

use super::{children, handshake, steward};
use crate::dap::RawRequest;
use crate::dap::server::Builtin;
use crate::error::{Attempt, Result, bail, error};
use crate::languages::{Attach, Attachee, Common, Finished, Launch, Plan, Role, Step, Transport};
use crate::os::{self, Acceptor, Address, Command, Drain};
use crate::session::{Chore, Context, Ending, Origin, Phase, Planned, Recipe, Run, Session, TargetId};
use crate::sync::{self, lock};

const MAX_BUILD_STEPS: usize = 256;
const MAX_BUILD_TIME: Duration = Duration::from_secs(3600);
const MAX_BUILD_OUTPUT: usize = 32 << 20;
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(120);
/// How long the program's exit may lag behind the closing of a connection that was inside it.
const EXIT_LAG: Duration = Duration::from_secs(1);

/// Starts a run and returns at once. The run's state tells how the launch goes.
pub fn start(session: &Arc<Session>, recipe: Recipe) -> Result<Arc<Run>> {
    let (run, chores) = Run::begin(session, recipe)?;
    let (session, launching) = (session.clone(), run.clone());
    let script = move || {
        let run = &launching;
        if let Err(cause) = sync::contain(|| bring_up(&session, run, chores)) {
            if run.read(|state| state.owns_program() && !state.separate_adapter && state.targets.is_empty()) {
                let ending = |state: &crate::session::State| state.ending.as_ref().map(drop);
                let _ = run.wait_until(&Context::default(), Instant::now() + EXIT_LAG, ending);
            }
            let cause = cause.to_string();
            run.end(Ending::Failed(run.dialect().map_or(cause.clone(), |dialect| dialect.explain(cause))));
        }
    };
    sync::spawn("launch", script).inspect_err(|cause| run.end(Ending::Failed(cause.to_string())))?;
    Ok(run)
}

/// The commands that a launch would begin with. What follows a build cannot be known without running it.
pub fn dry_run(session: &Session, recipe: &Recipe) -> Result<Vec<Command>> {
    Ok(match next_step(session, recipe, os::PrivateDir::new()?.path(), &[])? {
        Step::Run(command) => vec![command],
        Step::Start(plan) => plan.processes.into_iter().map(|(_, command)| command).collect(),
    })
}

fn next_step(session: &Session, recipe: &Recipe, scratch: &Path, done: &[Finished]) -> Result<Step> {
    let common = Common {
        cwd: recipe.cwd.clone(),
        executable: session.executable.clone(),
        adapter: session.adapter.clone(),
        stop_on_entry: recipe.stop_on_entry,
        just_my_code: recipe.just_my_code,
        exceptions: recipe.exceptions,
        options: recipe.options.clone(),
        breakpoint_files: session.breakpoints().iter().filter_map(|wanted| Some(wanted.line()?.real.clone())).collect(),
        scratch: scratch.to_owned(),
        stand_in: session.environment.config.stand_in.clone(),
    };
    match recipe.origin.clone() {
        Origin::Launch { program, env, .. } => session.language.launch(&Launch { common, program, env }, done),
        Origin::Attach { to, source_paths, timeout } => {
            session.language.attach(&Attach { common, to, source_paths, timeout }, done)
        }
    }
}

fn bring_up(session: &Session, run: &Arc<Run>, chores: Receiver<Chore>) -> Result<()> {
    let context = &Context::default();
    let mut plan = plan(session, run)?;
    let _ = run.planned.set(Planned { dialect: plan.dialect, path_map: plan.path_map });
    run.update(|state| {
        state.runtime = plan.runtime;
        plan.warnings.into_iter().for_each(|warning| state.warn(warning));
    });
    let timeout = match &run.recipe.origin {
        Origin::Launch { stdin, .. } => {
            stdin.as_ref().map_or(Ok(()), |text| run.write_stdin(text, true))?;
            LAUNCH_TIMEOUT
        }
        Origin::Attach { timeout, to, .. } => {
            if !matches!(to, Attachee::Core { .. }) {
                run.tree.spare();
            }
            *timeout
        }
    };
    let deadline = Instant::now() + timeout;
    let is_launcher = matches!(plan.transport, Transport::FirstChild);
    for (role, command) in &plan.processes {
        if matches!(plan.transport, Transport::Stdio) && *role == Role::Adapter {
            run.spawn_connected(command)?;
        } else if let Some(follower) = plan.follower.clone().filter(|_| command.holds_children) {
            children::spawn_and_follow(run, command, follower, is_launcher)?;
        } else if command.held {
            plan.request.arguments["processId"] = run.spawn(*role, command)?.into();
        } else {
            run.spawn(*role, command)?;
        }
    }
    let dialer = open_root(run, context, plan.transport, &plan.request, deadline)?;
    let stewarded = run.clone();
    sync::spawn("steward", move || steward::serve(&stewarded, &chores, dialer.as_ref()))?;
    if is_launcher {
        children::await_root(run, deadline)?;
    } else {
        handshake::greet(run, context, TargetId::ROOT, plan.request, deadline.max(Instant::now() + timeout / 2))?;
    }
    run.update(|state| state.phase = state.phase.max(Phase::Live));
    Ok(())
}

fn plan(session: &Session, run: &Run) -> Result<Plan> {
    let mut done = vec![];
    while done.len() < MAX_BUILD_STEPS {
        match next_step(session, &run.recipe, &run.scratch, &done)? {
            Step::Run(command) => done.push(run_to_end(run, &command)?),
            Step::Start(plan) => return Ok(*plan),
        }
    }
    bail!("The build took more than {MAX_BUILD_STEPS} steps. Name one target to debug.")
}

fn run_to_end(run: &Run, command: &Command) -> Result<Finished> {
    let os::Child { stdin, stdout, stderr, exit, .. } = run.tree.spawn(command)?;
    drop(stdin);
    let printed = Arc::new(Mutex::new([vec![], vec![]]));
    let sink = printed.clone();
    let drain = Drain::start(vec![stdout, stderr], move |index, bytes| {
        let kept = &mut lock(&sink)[index];
        kept.extend_from_slice(&bytes[..bytes.len().min(MAX_BUILD_OUTPUT - kept.len())]);
    })?;
    let (ended, end) = bounded(1);
    sync::spawn("build", move || ended.send(exit.wait()).is_ok())?;
    let status = end.recv_timeout(MAX_BUILD_TIME).attempt(format_args!("finish `{}`", command.words.join(" ")))?;
    drain.flush(Duration::from_secs(2));
    let [stdout, stderr] =
        std::mem::take(&mut *lock(&printed)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Finished { success: status == os::Status::Code(0), stdout, stderr })
}

/// How to open one more connection to the adapter.
pub enum Dialer {
    Socket(Address),
    Builtin(Arc<dyn Builtin>),
}

impl Dialer {
    /// A child's configuration may name an address of its own, as debugpy's adapter does.
    pub fn for_child(configuration: &Value) -> Option<Self> {
        let connect = &configuration["connect"];
        let host = connect["host"].as_str().unwrap_or("127.0.0.1").to_owned();
        Some(Self::Socket(Address::Tcp(host, connect["port"].as_u64()?.try_into().ok()?)))
    }

    pub fn dial(&self, run: &Run, context: &Context, deadline: Instant) -> Result<TargetId> {
        match self {
            Self::Socket(address) => run.connect_stream(keep_trying(run, context, address, deadline)?),
            Self::Builtin(adapter) => {
                let (ours, theirs) = crate::os::Stream::pair().attempt("make a socket pair")?;
                let (adapter, theirs) = (adapter.clone(), crate::dap::server::Client::new(theirs)?);
                sync::spawn("adapter", move || adapter.serve(theirs))?;
                run.connect_stream(ours)
            }
        }
    }
}

fn open_root(
    run: &Arc<Run>,
    context: &Context,
    transport: Transport,
    request: &RawRequest,
    deadline: Instant,
) -> Result<Option<Dialer>> {
    let silent =
        || error!("{} did not start in time.", run.dialect().map_or("The adapter", |dialect| &dialect.profile().name));
    let dialer = match transport {
        Transport::Stdio | Transport::FirstChild => return Ok(None),
        Transport::Accept(listener) => {
            let (accepting, mut for_children) = (run.clone(), request.clone());
            if let Some(stop_on_entry) = for_children.arguments.get_mut("stopOnEntry") {
                *stop_on_entry = false.into();
            }
            run.hold(Acceptor::start(listener, move |stream| admit(&accepting, stream, &for_children))?);
            run.wait_until(context, deadline, |state| (state.next_target > 0).then_some(()))?.ok_or_else(silent)?;
            return Ok(None);
        }
        Transport::Connect { address, ready } => {
            if let Some(ready) = ready {
                let said = |state: &crate::session::State| {
                    (state.notes.text().contains(&ready) || state.output.stderr.text().contains(&ready)).then_some(())
                };
                run.wait_until(context, deadline, said)?.ok_or_else(silent)?;
            }
            Dialer::Socket(address)
        }
        Transport::Builtin(adapter) => Dialer::Builtin(adapter),
    };
    dialer.dial(run, context, deadline)?;
    Ok(Some(dialer))
}

fn admit(run: &Arc<Run>, stream: os::Stream, request: &RawRequest) {
    if !run.tree.admits(&stream) {
        return log::warn!("refused a debugger connection from a process that is not ours");
    }
    let is_root = run.read(|state| state.next_target == 0);
    // A process whose connection is dropped runs on undebugged, and must not pass for one that hit no breakpoint.
    match run.connect_stream(stream) {
        Ok(_) if is_root => {}
        Ok(child) => handshake::greet_child(run, child, request.clone()),
        Err(_) if run.read(|state| state.phase >= Phase::Ending) => {}
        Err(cause) if is_root => run.end(Ending::Failed(cause.to_string())),
        Err(cause) => run.update(|state| state.warn(format!("A child process is not being debugged: {cause}"))),
    }
}

/// Nothing announces that a port has opened, so this is the one place that retries on a timer.
fn keep_trying(run: &Run, context: &Context, address: &Address, deadline: Instant) -> Result<os::Stream> {
    let mut pause = Duration::from_millis(5);
    loop {
        let cause = match address.connect(deadline.saturating_duration_since(Instant::now()).max(pause)) {
            Ok(stream) => return Ok(stream),
            Err(cause) => cause,
        };
        let ending =
            run.wait_until(context, deadline.min(Instant::now() + pause), |state| state.ending.as_ref().map(drop))?;
        if ending.is_some() || Instant::now() >= deadline {
            let place = match address {
                Address::Tcp(host, port) => format!("{host}:{port}"),
                Address::Local(path) => path.display().to_string(),
            };
            bail!(
                "Cannot connect to {place}: {cause}. Check that the program runs with its debugger listening there, or raise `timeout`."
            );
        }
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}
