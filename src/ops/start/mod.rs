//! From a recipe to a debugged program.

pub(super) mod adapter_requests;
mod build;
mod children;
mod guests;
mod handshake;
mod injection;
mod transport;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use build::dry_run;

use self::build::Plans;
use self::children::{Duties, Following};
use super::worker;
use crate::error::{Error, Result, bail};
use crate::languages::{Attachee, Plan, Role, Transport};
use crate::session::{AdapterLink, Context, Ending, Origin, Recipe, Run, Session, State, TargetId};
use crate::sync;

const LAUNCH_TIMEOUT: Duration = Duration::from_secs(120);
/// How long the program's exit may lag behind the closing of a connection that was inside it.
const EXIT_LAG: Duration = Duration::from_secs(1);

/// Starts a run and returns at once. The run's state tells how the launch goes.
pub fn start(session: &Arc<Session>, recipe: Recipe) -> Result<Arc<Run>> {
    let run = Run::begin(session, recipe, worker::serve)?;
    let (session, launching) = (session.clone(), run.clone());
    let script = move || {
        if let Err(cause) = sync::contain(|| plan_and_bring_up(&session, &launching)) {
            fail(&launching, &cause);
        }
    };
    sync::spawn("launch", script).inspect_err(|cause| run.end(Ending::Failed(cause.to_string())))?;
    Ok(run)
}

/// A handshake also fails when a program with the adapter inside it exits early. That exit is then the run's result.
fn fail(run: &Run, cause: &Error) {
    let may_have_exited = run.read(|state| {
        let lifecycle = state.lifecycle();
        lifecycle.owns_program() && !lifecycle.has_adapter_process() && state.target(TargetId::ROOT).is_none()
    });
    if may_have_exited {
        let _ = run.wait_until(&Context::default(), Instant::now() + EXIT_LAG, &mut State::is_over);
    }
    run.end(Ending::Failed(cause.to_string()));
}

fn plan_and_bring_up(session: &Session, run: &Arc<Run>) -> Result<()> {
    let plans = build::plan(session, run)?;
    let dialect = plans.host.0.dialect.clone();
    bring_up(run, plans).map_err(|cause| Error::of_kind(cause.kind(), dialect.explain(cause.to_string())))
}

fn bring_up(run: &Arc<Run>, plans: Plans) -> Result<()> {
    let Plans { host: (plan, seat), guests, endangered, may_hold_children } = plans;
    run.update(|state| {
        for plan in guests.iter().map(|(plan, _)| plan).chain([&plan]) {
            plan.warnings.iter().for_each(|warning| state.warn(warning.clone()));
            plan.blind_spots.iter().for_each(|reason| state.add_blind_spot(reason));
        }
    });
    let Plan { dialect, processes, mut streams, transport, mut request, runtime, path_map, follower, injector, .. } =
        plan;
    run.update(|state| state.lifecycle_mut().set_runtime(runtime));
    let timeout = match &run.recipe.origin {
        Origin::Launch { stdin, .. } => {
            if let Some(text) = stdin {
                if dialect.profile().keeps_stdin {
                    bail!("{} cannot give the program stdin. Start it yourself, and attach.", dialect.profile().name);
                }
                run.write_stdin(text, true)?;
            }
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
    let mut dialects = vec![dialect.clone()];
    let mut followers = vec![];
    for (plan, seat) in guests {
        dialects.push(plan.dialect.clone());
        followers.extend(guests::ready(run, plan, seat, deadline)?);
    }
    let needs_gate = !followers.is_empty() || !endangered.is_empty();
    followers.extend(follower.map(|follower| Following { follower, seat: seat.clone() }));
    let link = Arc::new(AdapterLink { dialect, path_map, dialer: transport::dialer_of(&transport), seat });
    let (is_launcher, has_root) = (matches!(transport, Transport::FirstChild), !matches!(transport, Transport::None));
    let mut duties = Duties { followers, endangered, gives_root: is_launcher };
    if let Some(streams) = &mut streams {
        run.drain(std::mem::take(&mut streams.outputs), dialects.clone())?;
    }
    for (role, mut command) in processes {
        command.holds_children |= needs_gate && may_hold_children && role == Role::Program && !command.held;
        if matches!(transport, Transport::Stdio) && role == Role::Adapter {
            run.spawn_connected(&command, link.clone())?;
            continue;
        }
        let is_held = command.held;
        let pid = if command.holds_children {
            children::spawn_and_track(run, command, &dialects, std::mem::take(&mut duties))?
        } else {
            run.spawn(role, &command, &dialects)?
        };
        if is_held {
            request.set_process_id(pid);
        }
    }
    match injector {
        Some(injector) => injection::await_program(run, injector, link.seat.clone(), dialects, duties),
        None => duties.give_up(run),
    }
    transport::open_root(run, &link, transport, &request, deadline)?;
    if is_launcher {
        children::await_root(run, deadline)?;
    } else if has_root {
        handshake::greet(run, TargetId::ROOT, &request, deadline.max(Instant::now() + timeout / 2))?;
    }
    if let Some(streams) = streams {
        run.feed(streams.into_stdin())?;
    }
    run.update(|state| state.lifecycle_mut().go_live());
    Ok(())
}
