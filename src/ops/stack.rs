//! Threads and their stacks.

use serde::Deserialize;
use serde_json::json;

use crate::dap::{StackFrame, Thread};
use crate::error::{Result, error};
use crate::session::{Context, FrameRef, Run, Stop, TargetId};

/// How many frames come with each stop. Deeper ones are fetched when asked for, so that a deep stack costs no more.
const FIRST_FRAMES: usize = 80;
/// A runaway recursion is read only this far.
pub const MAX_FRAMES: usize = 20_000;

pub fn threads(run: &Run, context: &Context, target: TargetId) -> Result<Vec<Thread>> {
    #[derive(Deserialize)]
    struct Body {
        threads: Option<Vec<Thread>>,
    }
    Ok(run.ask::<Body>(context, target, "threads", json!({}))?.threads.unwrap_or_default())
}

/// The threads of every process, each with our id for it.
pub fn all_threads(run: &Run, context: &Context) -> Result<Vec<(TargetId, Thread, u64)>> {
    let mut all = vec![];
    for target in run.read(|state| state.debugged().map(|target| target.id).collect::<Vec<_>>()) {
        let threads = match threads(run, context, target) {
            Err(_) if run.read(|state| state.ending.is_none() && !state.targets.contains_key(&target)) => continue,
            other => other?,
        };
        run.update(|state| {
            for thread in threads {
                let id = state.handles.thread_id(target, thread.id);
                all.push((target, thread, id));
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
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        stack_frames: Option<Vec<StackFrame>>,
    }
    let body: Body =
        run.ask(context, target, "stackTrace", json!({"threadId": thread, "startFrame": 0, "levels": levels}))?;
    let mut frames = body.stack_frames.unwrap_or_default();
    frames.truncate(levels);
    localize(run, &mut frames);
    Ok(frames)
}

pub fn localize(run: &Run, frames: &mut [StackFrame]) {
    let Some(planned) = run.planned.get() else { return };
    for path in frames.iter_mut().filter_map(|frame| frame.source.as_mut()?.path.as_mut()) {
        *path = planned.path_map.to_local(path.as_ref());
    }
}

/// Gives a new stop its innermost frames.
pub fn fill(run: &Run, context: &Context, stop: &mut Stop) {
    match frames(run, context, stop.target, stop.thread, FIRST_FRAMES) {
        Ok(frames) => (stop.whole, stop.frames) = (frames.len() < FIRST_FRAMES, frames),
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
    let Ok(dialect) = run.dialect() else { return };
    let find = |frames: &[StackFrame]| frames.iter().position(|frame| dialect.is_user_frame(frame));
    if find(&stop.frames).is_none()
        && !stop.whole
        && let Ok(all) = whole(run, context, stop)
    {
        (stop.whole, stop.frames) = (all.len() < MAX_FRAMES, all);
    }
    stop.selected = find(&stop.frames).unwrap_or(0);
}

pub fn selected_frame(stop: &Stop) -> Result<FrameRef> {
    let frame =
        stop.frame().ok_or_else(|| error!("The stopped thread has no frames. Set a breakpoint and continue."))?;
    Ok(FrameRef { target: stop.target, frame: frame.clone() })
}

pub fn same_function(one: &StackFrame, other: &StackFrame) -> bool {
    one.name == other.name && one.path() == other.path()
}
