//! Letting a program run, and making it halt. Nothing here waits for the next stop.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::dap::extension::{Following, StepWatch};
use crate::dap::requests::ResumeKind;
use crate::error::{Result, bail};
use crate::ops::inspect::stack;
use crate::session::{Context, Motion, Pending, Reason, Run, State, Stop, Target, TargetId};

/// How long one of several processes gets to show that it is in the user's code.
const PAUSE_PROBE: Duration = Duration::from_millis(700);

pub fn proceed(run: &Run, context: &Context, stop: &Arc<Stop>) -> Result<()> {
    leave(run, context, stop, None)
}

/// `thread` is the adapter's id of any thread that `stop` holds.
pub fn step(run: &Run, context: &Context, stop: &Arc<Stop>, kind: ResumeKind, thread: i64) -> Result<()> {
    leave(run, context, stop, Some(motion(run, context, stop, kind, thread)?))
}

/// A step in a call that the adapter follows.
pub fn step_traced(run: &Run, context: &Context, stop: &Arc<Stop>, kind: ResumeKind, how: Following) -> Result<()> {
    let motion = motion(run, context, stop, kind, stop.thread)?;
    leave(run, context, stop, Some(Motion { traced: Some(how), ..motion }))
}

/// A step in, after which an expression is compared.
pub fn step_watched(run: &Run, context: &Context, stop: &Arc<Stop>, watch: Option<StepWatch>) -> Result<()> {
    let motion = motion(run, context, stop, ResumeKind::Into, stop.thread)?;
    leave(run, context, stop, Some(Motion { watch, ..motion }))
}

fn leave(run: &Run, context: &Context, stop: &Arc<Stop>, motion: Option<Motion>) -> Result<()> {
    let deadline = Run::usual_deadline();
    let mut is_judged = |state: &State| !state.target(stop.target).is_some_and(Target::has_unjudged_stops);
    while !run.update(|state| state.leave(stop, motion.clone()))? {
        if !run.wait_until(context, deadline, &mut is_judged)? || Instant::now() >= deadline {
            bail!(Timeout: "Another thread's stop is still being examined, so the program was not resumed. Try again.");
        }
    }
    Ok(())
}

fn motion(run: &Run, context: &Context, stop: &Arc<Stop>, kind: ResumeKind, thread: i64) -> Result<Motion> {
    // Only steering reads the depth, and a deep stack is slow to count.
    let may_steer =
        !stop.dialect.profile().steps_over_libraries || run.read(|state| state.core_judges_any(stop.target));
    let frames = if thread == stop.thread && !may_steer {
        stop.frames.clone()
    } else {
        stack::of_thread(run, context, stop, thread)?
    };
    let depth = frames.len();
    let origin = frames.into_iter().next();
    Ok(Motion { kind, thread, from: stop.clone(), depth, origin, steered: false, traced: None, watch: None })
}

/// Halts the given thread's process, or else the first process that turns out to be in the user's code.
/// It returns at the deadline even if the pause has not landed; the pause then stays pending.
pub fn pause(run: &Run, context: &Context, thread: Option<(TargetId, i64)>, deadline: Instant) -> Result<()> {
    let candidates: Vec<(TargetId, i64)> = match thread {
        Some(thread) => vec![thread],
        None => {
            let targets = run.read(pause_order).into_iter();
            targets.filter_map(|target| Some((target, stack::any_thread(run, context, target)?))).collect()
        }
    };
    if candidates.len() > 1 {
        for (target, thread) in &candidates {
            let probe_deadline = deadline.min(Instant::now() + PAUSE_PROBE);
            let Some(stop) = halt(run, context, *target, *thread, probe_deadline)? else { continue };
            let is_in_user_code = stop.frame().is_some_and(|frame| stop.dialect.is_user_frame(frame));
            let is_of_interest = stop.target != *target || stop.reason != Reason::Pause || is_in_user_code;
            if is_of_interest || !run.update(|state| state.leave_despite_pause(&stop, None)) {
                return Ok(());
            }
        }
    }
    match candidates.first() {
        Some((target, thread)) => halt(run, context, *target, *thread, deadline).map(drop),
        None if run.read(State::is_paused_or_over) => Ok(()),
        None => bail!("The program has no thread to pause yet. Use wait_for_stop, then try again."),
    }
}

/// The process that stopped last comes first, then the newest: launchers such as npm are the oldest.
fn pause_order(state: &State) -> Vec<TargetId> {
    let mut targets: Vec<_> = state.debugged().rev().map(Target::id).collect();
    targets.sort_by_key(|target| state.stops().last().is_none_or(|stop| stop.target != *target));
    targets
}

/// Pauses one target, and gives the current stop if there is one by the deadline.
pub fn halt(
    run: &Run,
    context: &Context,
    target: TargetId,
    thread: i64,
    deadline: Instant,
) -> Result<Option<Arc<Stop>>> {
    let asked = run.update(|state| state.pause(target, thread));
    context.yield_turn();
    let has_landed = |state: &State| state.stops().current().is_some() || state.target(target).is_none();
    run.wait_until(context, deadline, &mut |state| {
        has_landed(state) || asked.as_ref().is_some_and(Pending::is_answered)
    })?;
    if let Some(answered) = asked.filter(Pending::is_answered)
        && let Err(cause) = run.answer(context, answered, deadline)
        // An adapter also refuses when the program has just stopped by itself.
        && !run.wait_until(context, Instant::now() + PAUSE_PROBE, &mut |state| has_landed(state))?
    {
        run.update(|state| state.target_mut(target).map(Target::give_up_pausing));
        bail!(Refused: "The program could not be paused: {cause}");
    }
    run.wait_until(context, deadline, &mut |state| has_landed(state))?;
    Ok(run.read(|state| state.stops().of_target(target).or(state.stops().current()).cloned()))
}
