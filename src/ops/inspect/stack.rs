//! Threads and their stacks.

use crate::dap::requests::{GetStackTrace, GetThreads};
use crate::dap::{StackFrame, Thread};
use crate::error::{Result, error};
use crate::os::PathMap;
use crate::session::{Context, Run, Stop, Target, TargetId};

/// How many frames come with each stop. Deeper ones are fetched when asked for, so that a deep stack costs no more.
const FIRST_FRAMES: usize = 80;
/// A runaway recursion is read only this far.
pub const MAX_FRAMES: usize = 20_000;

pub struct KnownThread {
    /// Ours, not the adapter's.
    pub id: u64,
    pub name: String,
    pub target: TargetId,
}

pub fn threads(run: &Run, context: &Context, target: TargetId) -> Result<Vec<Thread>> {
    Ok(run.ask(context, target, &GetThreads {})?.threads)
}

/// The threads of every process.
pub fn all_threads(run: &Run, context: &Context) -> Result<Vec<KnownThread>> {
    let mut all = vec![];
    for target in run.read(|state| state.debugged().map(Target::id).collect::<Vec<_>>()) {
        let threads = match threads(run, context, target) {
            Err(_) if run.read(|state| !state.is_over() && state.target(target).is_none()) => continue,
            other => other?,
        };
        run.update(|state| {
            for Thread { id, name } in threads {
                all.push(KnownThread { id: state.handles_mut().thread_id(target, id), name, target });
            }
        });
    }
    Ok(all)
}

/// A thread to address a pause to, unless the target has none. Some adapters list none while the program runs, and
/// pause it whatever the id.
pub fn any_thread(run: &Run, context: &Context, target: TargetId) -> Option<i64> {
    threads(run, context, target).map_or(Some(1), |threads| threads.first().map(|thread| thread.id))
}

/// Up to `levels` frames, innermost first, with paths as they are on this machine.
pub fn frames(run: &Run, context: &Context, target: TargetId, thread: i64, levels: usize) -> Result<Vec<StackFrame>> {
    let link = run.link_of(target)?;
    let mut frames =
        run.ask(context, target, &GetStackTrace { thread_id: thread, start_frame: 0, levels })?.stack_frames;
    frames.truncate(levels);
    localize(&link.path_map, &mut frames);
    Ok(frames)
}

pub(super) fn localize(path_map: &PathMap, frames: &mut [StackFrame]) {
    for path in frames.iter_mut().filter_map(|frame| frame.source.as_mut()?.path.as_mut()) {
        *path = path_map.to_local(path.as_ref());
    }
}

/// Gives a new stop its innermost frames.
pub fn fill(run: &Run, context: &Context, stop: &mut Stop) {
    match frames(run, context, stop.target, stop.thread, FIRST_FRAMES) {
        Ok(frames) => {
            stop.whole = frames.len() < FIRST_FRAMES;
            stop.frames = frames;
        }
        Err(cause) => stop.warnings.push(format!("The stack could not be read: {cause}")),
    }
}

/// The stop's whole stack.
pub fn whole(run: &Run, context: &Context, stop: &Stop) -> Result<Vec<StackFrame>> {
    if let Some(known) = stop.whole.then_some(&stop.frames).or(stop.all_frames.get()) {
        return Ok(known.clone());
    }
    let all = frames(run, context, stop.target, stop.thread, MAX_FRAMES)?;
    Ok(stop.all_frames.get_or_init(|| all).clone())
}

/// The whole stack of any thread that `stop` holds.
pub fn of_thread(run: &Run, context: &Context, stop: &Stop, thread: i64) -> Result<Vec<StackFrame>> {
    if thread == stop.thread {
        whole(run, context, stop)
    } else {
        frames(run, context, stop.target, thread, MAX_FRAMES)
    }
}

pub fn depth(run: &Run, context: &Context, stop: &Stop) -> usize {
    if stop.whole { stop.frames.len() } else { whole(run, context, stop).map_or(stop.frames.len(), |all| all.len()) }
}

/// Selects the innermost frame of the user's code, however deep it lies. Without one, the innermost stays.
pub fn select_user_frame(run: &Run, context: &Context, stop: &mut Stop) {
    let find = |stop: &Stop| stop.frames.iter().position(|frame| stop.dialect.is_user_frame(frame));
    if find(stop).is_none()
        && !stop.whole
        && let Ok(all) = whole(run, context, stop)
    {
        stop.whole = all.len() < MAX_FRAMES;
        stop.frames = all;
    }
    stop.selected = find(stop).unwrap_or(0);
}

pub fn selected_frame(stop: &Stop) -> Result<&StackFrame> {
    stop.frame().ok_or_else(|| error!("The stopped thread has no frames. Set a breakpoint and continue."))
}
