//! Decides what each stop is, and whether anyone should see it, before any waiter can.

use std::sync::Arc;

use serde_json::json;

use super::steer::{self, Course};
use super::{hang, hits, reconcile, stack};
use crate::adapters::{Dialect, Evidence, Verdict};
use crate::dap::{ExceptionInfo, Stopped};
use crate::session::{Context, Exception, Motion, Purpose, Reason, Resume, Run, State, Stop, TargetId};
use crate::text;

/// What the core had asked of the target when it halted.
struct Halt {
    target: TargetId,
    epoch: u64,
    motion: Option<Motion>,
    pausing: bool,
    sampling: bool,
    has_exception_info: bool,
    watchpoints: Vec<i64>,
}

/// Judges all the stops of one halt together: some adapters send one for each thread.
pub fn judge_arrivals(run: &Run, context: &Context, target: TargetId) {
    let (Ok(dialect), Some(halt)) = (&run.dialect_of(target), run.read(|state| halt_of(state, target))) else { return };
    let mut judged: Vec<(Stop, bool)> = vec![];
    loop {
        for event in run.update(|state| take_arrivals(state, &halt)) {
            judged.push(judge(run, context, dialect, &halt, event));
        }
        let Some((latest, _)) = judged.last() else { return };
        if let Some(sampler) = run.update(|state| state.targets.get_mut(&target)?.sampler.take()) {
            let _ = sampler.try_send(hang::read_stacks(run, context, target));
        }
        let mut shown: Vec<Stop> = judged.iter().filter(|(_, shown)| *shown).map(|(stop, _)| stop.clone()).collect();
        let mut onward = (Resume::Continue, latest.thread);
        if let Some(motion) = &halt.motion {
            shown.retain(|stop| stop.reason != Reason::Step);
            let stopped = judged.iter().map(|(stop, _)| stop).find(|stop| stop.reason == Reason::Step);
            let stopped =
                stopped.or_else(|| judged.iter().map(|(stop, _)| stop).find(|stop| stop.thread == motion.thread));
            if shown.is_empty() || stopped.is_some_and(|stop| stop.reason == Reason::Step) {
                match steer::course(run, context, motion, stopped, latest) {
                    Course::Arrived(stop) => shown.insert(0, *stop),
                    Course::Onward(kind) => onward = (kind, stopped.map_or(motion.thread, |stop| stop.thread)),
                }
            }
        }
        if !shown.is_empty() && run.update(|state| state.temporary.take()).is_some() {
            let _ = reconcile::apply(run, context);
        }
        if run.update(|state| conclude(state, &halt, shown, latest, onward)) {
            return;
        }
    }
}

fn halt_of(state: &State, id: TargetId) -> Option<Halt> {
    let target = state.targets.get(&id)?;
    Some(Halt {
        target: id,
        epoch: target.epoch,
        motion: target.motion.clone(),
        pausing: target.pausing || target.sampler.is_some(),
        sampling: target.sampler.is_some(),
        has_exception_info: target.supports("supportsExceptionInfoRequest"),
        watchpoints: target.watchpoints.clone(),
    })
}

fn take_arrivals(state: &mut State, halt: &Halt) -> Vec<Stopped> {
    let target = state.targets.get_mut(&halt.target).filter(|target| target.epoch == halt.epoch);
    let mut arrivals = target.map(|target| std::mem::take(&mut target.arrivals)).unwrap_or_default();
    // An evaluation that calls a function makes some adapters announce the same stop again.
    let repeats = |event: &Stopped| {
        state.stops.iter().any(|stop| stop.target == halt.target && event.thread_id.is_none_or(|id| id == stop.thread))
    };
    arrivals.retain(|event| !repeats(event));
    arrivals
}

/// Publishes the stops or resumes the target. It declines if more stops have arrived meanwhile.
fn conclude(state: &mut State, halt: &Halt, mut shown: Vec<Stop>, latest: &Stop, onward: (Resume, i64)) -> bool {
    let halted = state.is_halted(halt.target);
    let live = state.ending.is_none();
    let Some(target) = state.targets.get_mut(&halt.target).filter(|target| live && target.epoch == halt.epoch) else {
        return true;
    };
    if !target.arrivals.is_empty() {
        return false;
    }
    if shown.is_empty() && !halted {
        if !target.pausing {
            let motion = halt
                .motion
                .clone()
                .filter(|_| onward.0 != Resume::Continue)
                .map(|step| Motion { steered: true, ..step });
            state.proceed(halt.target, onward.0, onward.1, motion, Purpose::Plain);
            return true;
        }
        shown.push(Stop { reason: Reason::Pause, exception: None, ..latest.clone() });
    }
    (target.pausing, target.motion) = (false, None);
    shown.sort_by_key(|stop| stop.reason == Reason::Pause);
    for (index, mut stop) in shown.into_iter().enumerate() {
        let first = index == 0 && !halted;
        if let Some(motion) = halt.motion.as_ref().filter(|_| first) {
            steer::relate(&mut stop, motion);
        }
        if first || !matches!(stop.reason, Reason::Pause | Reason::Entry | Reason::Step) {
            state.publish(stop, first && halt.motion.is_some());
        }
    }
    true
}

/// The stop, and whether it is worth showing.
fn judge(run: &Run, context: &Context, dialect: &Arc<dyn Dialect>, halt: &Halt, event: Stopped) -> (Stop, bool) {
    let thread = event.thread_id.or_else(|| stack::any_thread(run, context, halt.target)).unwrap_or(1);
    let hit = event.hit_breakpoint_ids.as_deref().unwrap_or_default();
    let reason = match event.reason.as_str() {
        _ if hit.iter().any(|id| halt.watchpoints.contains(id)) => Reason::DataBreakpoint,
        "breakpoint" | "instruction breakpoint" => Reason::Breakpoint,
        "function breakpoint" => Reason::FunctionBreakpoint,
        "data breakpoint" => Reason::DataBreakpoint,
        "exception" | "signal" | "panic" => Reason::Exception,
        "entry" | "attach" => Reason::Entry,
        "step" => Reason::Step,
        other if other != "pause" && halt.motion.is_some() && !halt.pausing => Reason::Step,
        _ => Reason::Pause,
    };
    let mut stop = Stop::new(halt.target, thread, reason, event);
    stack::fill(run, context, &mut stop);
    if reason == Reason::Exception && halt.has_exception_info {
        stop.info = run.ask::<ExceptionInfo>(context, halt.target, "exceptionInfo", json!({"threadId": thread})).ok();
    }
    let at_user_line = stop.frames.first().is_some_and(|frame| dialect.is_user_frame(frame));
    let stderr = if at_user_line && matches!(reason, Reason::Step | Reason::Breakpoint) {
        String::new()
    } else {
        run.settle_output();
        run.read(|state| state.output.stderr.text().to_owned())
    };
    let evidence = Evidence { stopped: &stop.event, info: stop.info.as_ref(), stderr: &stderr };
    let shown = match (dialect.judge(&evidence), reason) {
        (Verdict::Ignore, _) => {
            // Not a step any more, so that steering takes it for an interruption.
            stop.reason = Reason::Pause;
            false
        }
        (Verdict::Exception { type_name, message }, _) => {
            (stop.reason, stop.exception) = (Reason::Exception, Some(Exception { type_name, message }));
            true
        }
        (Verdict::Usual, Reason::Exception) => {
            stop.exception = Some(exception_of(&stop));
            true
        }
        (Verdict::Usual, Reason::Breakpoint | Reason::FunctionBreakpoint) => hits::judge(run, context, &mut stop),
        (Verdict::Usual, Reason::Entry) => run.recipe.stop_on_entry,
        (Verdict::Usual, Reason::Pause) => !halt.sampling,
        (Verdict::Usual, _) => true,
    };
    if !matches!(stop.reason, Reason::Breakpoint | Reason::FunctionBreakpoint | Reason::Step) {
        stack::select_user_frame(run, context, &mut stop);
    }
    (stop, shown)
}

fn exception_of(stop: &Stop) -> Exception {
    let (info, event) = (stop.info.clone().unwrap_or_default(), &stop.event);
    let first = |words: [Option<String>; 3]| words.into_iter().flatten().find(|words| !words.is_empty());
    let detail = info.details["message"].as_str().map(str::to_owned);
    Exception {
        type_name: first([Some(info.exception_id), event.text.clone(), None])
            .map_or("exception".into(), |name| text::clip(&name, 200)),
        message: first([info.description, detail, event.description.clone()]).unwrap_or_default(),
    }
}
