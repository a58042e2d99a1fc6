//! Letting a program run, and making it halt.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{reconcile, stack};
use crate::dap::RawRequest;
use crate::error::{Result, bail};
use crate::session::{Context, Motion, Resume, Run, State, Stop, TargetId};

/// How long one of several processes gets to show that it is in the user's code.
const PAUSE_PROBE: Duration = Duration::from_millis(700);

/// Leaves `stop`, on `thread` (the adapter's id) or else the stopped one. It does not wait.
pub fn resume(run: &Run, context: &Context, stop: &Arc<Stop>, kind: Resume, thread: Option<i64>) -> Result<()> {
    let motion = match kind {
        Resume::Continue => None,
        _ => Some(motion(run, context, stop, kind, thread.unwrap_or(stop.thread))?),
    };
    run.update(|state| {
        if !state.holds(stop) {
            bail!("Another call has resumed the program meanwhile. Use wait_for_stop.");
        }
        if state.held {
            bail!("Another call has paused the program meanwhile. Call again to go on.");
        }
        state.leave(stop, motion);
        Ok(())
    })
}

fn motion(run: &Run, context: &Context, stop: &Arc<Stop>, kind: Resume, thread: i64) -> Result<Motion> {
    // Only steering reads the depth, and a deep stack is slow to count.
    let may_steer = !run.dialect()?.profile().steps_over_libraries || run.read(reconcile::core_judges_any);
    let frames = match thread == stop.thread {
        true if may_steer => stack::whole(run, context, stop)?,
        true => stop.frames.clone(),
        false => stack::frames(run, context, stop.target, thread, stack::MAX_FRAMES)?,
    };
    Ok(Motion {
        kind,
        thread,
        from: stop.clone(),
        depth: frames.len(),
        origin: frames.into_iter().next(),
        steered: false,
    })
}

/// Halts the given thread's process, or else the first process that turns out to be in the user's code.
/// It returns at the deadline even if the pause has not landed; the pause then stays pending.
pub fn pause(run: &Run, context: &Context, thread: Option<(TargetId, i64)>, deadline: Instant) -> Result<()> {
    let mut candidates = vec![];
    for target in thread.map_or_else(|| run.read(pause_order), |(target, _)| vec![target]) {
        candidates.extend(thread.or_else(|| Some((target, stack::any_thread(run, context, target)?))));
    }
    if let [_, _, ..] = candidates[..] {
        for (target, thread) in &candidates {
            let Some(stop) = halt(run, context, *target, *thread, deadline.min(Instant::now() + PAUSE_PROBE))? else {
                continue;
            };
            if stop.target != *target
                || stop.frame().is_some_and(|frame| run.dialect().is_ok_and(|d| d.is_user_frame(frame)))
            {
                return Ok(());
            }
            run.update(|state| state.holds(&stop).then(|| state.leave(&stop, None)));
        }
    }
    match candidates.first() {
        Some((target, thread)) => halt(run, context, *target, *thread, deadline).map(drop),
        None if run.read(|state| state.ending.is_some() || !state.stops.is_empty()) => Ok(()),
        None => bail!("The program has no thread to pause yet. Use wait_for_stop, then try again."),
    }
}

/// The process that stopped last comes first, then the newest: launchers such as npm are the oldest.
fn pause_order(state: &State) -> Vec<TargetId> {
    let mut targets: Vec<_> = state.debugged().rev().map(|target| target.id).collect();
    targets.sort_by_key(|target| state.last_stop.as_ref().is_none_or(|stop| stop.target != *target));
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
    let mut asked = run.update(|state| {
        if state.is_halted(target) {
            return None;
        }
        let known = state.targets.get_mut(&target)?;
        // A halt that is being judged needs no second one: the flag alone keeps it.
        let needless = std::mem::replace(&mut known.pausing, true) || !known.arrivals.is_empty();
        (!needless).then(|| state.send(target, RawRequest::new("pause", json!({"threadId": thread}))))
    });
    context.yield_turn();
    loop {
        let landed = run.wait_until(context, deadline, |state| {
            let stop = state.stops.iter().find(|stop| stop.target == target).or(state.stops.front()).cloned();
            (stop.is_some() || !state.targets.contains_key(&target) || asked.as_ref().is_some_and(|p| p.is_answered()))
                .then_some(stop)
        })?;
        match (landed, asked.take_if(|pending| pending.is_answered())) {
            (Some(None), Some(pending)) => {
                if let Err(cause) = run.answer::<Value>(context, pending, deadline)
                    && run
                        .wait_until(context, Instant::now() + PAUSE_PROBE, |state| state.stops.front().map(drop))?
                        .is_none()
                    && run.update(|state| state.targets.get_mut(&target).map(|known| known.pausing = false)).is_some()
                {
                    bail!("The program could not be paused: {cause}");
                }
            }
            (landed, _) => return Ok(landed.flatten()),
        }
    }
}
