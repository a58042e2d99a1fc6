//! Decides what each stop is, and whether anyone should see it, before any waiter can.

use super::steer::{self, Course};
use super::{breakpoints, hits};
use crate::adapters::{Evidence, Verdict};
use crate::dap::Stopped;
use crate::dap::extension::{Exception, Related};
use crate::dap::requests::{GetExceptionInfo, ResumeKind};
use crate::ops::inspect::{hang, stack};
use crate::os::PathMap;
use crate::session::{Arrival, Conclusion, Context, Halt, Reason, Run, Stop, TargetId};
use crate::text;

struct Judged {
    stop: Stop,
    is_shown: bool,
}

/// Judges all the stops of one halt together: some adapters send one for each thread.
pub fn judge_halt(run: &Run, context: &Context, target: TargetId) {
    let Some(halt) = run.read(|state| state.halt_of(target)) else { return };
    let mut judged = vec![];
    loop {
        let arrivals = run.update(|state| state.take_arrivals(&halt));
        if arrivals.is_empty() {
            return;
        }
        for arrival in arrivals {
            judged.extend(match arrival {
                Arrival::Stopped(event) => Some(judge(run, context, &halt, *event)),
                Arrival::NotResumed { thread, refusal } => judge_refusal(run, context, &halt, thread, &refusal),
            });
        }
        if let Some(sampler) = run.update(|state| state.target_mut(target)?.take_sampler()) {
            let _ = sampler.try_send(hang::read_stacks(run, context, target));
        }
        let conclusion = conclude(run, context, &halt, &judged);
        if matches!(conclusion, Conclusion::Show(_)) && run.update(|state| state.breakpoints_mut().drop_temporary()) {
            let _ = breakpoints::reconcile_awaiting(run, context, target);
        }
        if run.update(|state| state.conclude(&halt, conclusion)) {
            return;
        }
    }
}

fn conclude(run: &Run, context: &Context, halt: &Halt, judged: &[Judged]) -> Conclusion {
    let Some(Judged { stop: latest, .. }) = judged.last() else { return Conclusion::Running };
    let mut shown: Vec<Stop> = judged.iter().filter(|one| one.is_shown).map(|one| one.stop.clone()).collect();
    let (mut kind, mut thread) = (ResumeKind::Continue, latest.thread);
    if let Some(motion) = &halt.motion {
        shown.retain(|stop| stop.reason != Reason::Step);
        let stops = || judged.iter().map(|one| &one.stop);
        let step_end = stops().find(|stop| stop.reason == Reason::Step);
        if shown.is_empty() || step_end.is_some() {
            let stepper = step_end.or_else(|| stops().find(|stop| stop.thread == motion.thread));
            match steer::course(run, context, motion, stepper, latest) {
                Course::Arrived(stop) => shown.insert(0, *stop),
                Course::Onward(onward) => (kind, thread) = (onward, stepper.map_or(motion.thread, |stop| stop.thread)),
            }
        }
    }
    if shown.is_empty() {
        return Conclusion::Resume { kind, thread, latest: Box::new(latest.clone()) };
    }
    Conclusion::Show(shown)
}

/// The adapter has not carried out a resume that the core sent by itself. A stack that can be read shows that the
/// program is still halted, and callers must not be told that it runs.
fn judge_refusal(run: &Run, context: &Context, halt: &Halt, thread: i64, refusal: &str) -> Option<Judged> {
    let mut stop = Stop::new(halt.target, halt.dialect.clone(), thread, Reason::Pause, Stopped::default());
    stack::fill(run, context, &mut stop);
    if stop.frames.is_empty() {
        run.update(|state| state.warn(format!("{refusal}. The program may not be running.")));
        return None;
    }
    stop.warnings.push(format!("The program is paused at a stop that was to be passed over, since {refusal}."));
    stack::select_user_frame(run, context, &mut stop);
    Some(Judged { stop, is_shown: true })
}

fn judge(run: &Run, context: &Context, halt: &Halt, event: Stopped) -> Judged {
    let thread = event.thread_id.or_else(|| stack::any_thread(run, context, halt.target)).unwrap_or(1);
    let reason = reason_of(&event, halt);
    let mut stop = Stop::new(halt.target, halt.dialect.clone(), thread, reason, event);
    stack::fill(run, context, &mut stop);
    if reason == Reason::Exception && halt.has_exception_info {
        stop.info = run.ask(context, halt.target, &GetExceptionInfo { thread_id: thread }).ok();
    }
    if let Some(info) = &mut stop.info {
        stop.event.mcp_test = stop.event.mcp_test.take().or(info.mcp_test.take());
        stop.event.mcp_cause = stop.event.mcp_cause.take().or(info.mcp_cause.take());
    }
    if let Ok(link) = run.link_of(halt.target) {
        stop.event.mcp_cause.iter_mut().chain(&mut stop.event.mcp_members).for_each(|it| localize(&link.path_map, it));
    }
    let is_shown = match (ask_dialect(run, &stop), reason) {
        (Verdict::Ignore, _) => {
            // Not a step any more, so that steering takes it for an interruption.
            stop.reason = Reason::Pause;
            false
        }
        (Verdict::Exception { type_name, message }, _) => {
            stop.reason = Reason::Exception;
            stop.exception = Some(Exception { type_name, message });
            true
        }
        (Verdict::Usual, Reason::Exception) => {
            stop.exception = Some(exception_of(&stop));
            true
        }
        (Verdict::Usual, Reason::Breakpoint | Reason::FunctionBreakpoint) => {
            !run.recipe.no_debug && hits::judge(run, context, &mut stop)
        }
        (Verdict::Usual, Reason::Entry) => {
            // A wrapper may start many programs, and none of them knows that it is the first.
            let is_guest = run.link_of(halt.target).is_ok_and(|link| link.seat.is_guest);
            run.recipe.stop_on_entry && (!is_guest || run.update(|state| state.stops_mut().claim_entry()))
        }
        (Verdict::Usual, Reason::Pause) => !halt.is_sampling,
        (Verdict::Usual, Reason::Step | Reason::DataBreakpoint) => true,
    };
    if !matches!(stop.reason, Reason::Breakpoint | Reason::FunctionBreakpoint | Reason::Step) {
        stack::select_user_frame(run, context, &mut stop);
    }
    Judged { stop, is_shown }
}

fn localize(path_map: &PathMap, related: &mut Related) {
    related.file = related.file.as_ref().map(|file| path_map.to_local(file.as_ref()));
    related.cause.as_deref_mut().into_iter().chain(&mut related.members).for_each(|it| localize(path_map, it));
}

fn reason_of(event: &Stopped, halt: &Halt) -> Reason {
    if event.hit_breakpoint_ids.iter().flatten().any(|id| halt.watchpoints.contains(id)) {
        return Reason::DataBreakpoint;
    }
    match event.reason.as_str() {
        "breakpoint" | "instruction breakpoint" => Reason::Breakpoint,
        "function breakpoint" => Reason::FunctionBreakpoint,
        "data breakpoint" => Reason::DataBreakpoint,
        "exception" | "signal" | "panic" => Reason::Exception,
        "entry" | "attach" => Reason::Entry,
        "step" => Reason::Step,
        "pause" => Reason::Pause,
        _ if halt.motion.is_some() && !halt.is_pausing => Reason::Step,
        _ => Reason::Pause,
    }
}

fn ask_dialect(run: &Run, stop: &Stop) -> Verdict {
    let frame = stop.frames.first();
    let is_at_user_line = frame.is_some_and(|frame| stop.dialect.is_user_frame(frame));
    let mut stderr = String::new();
    if !is_at_user_line || !matches!(stop.reason, Reason::Step | Reason::Breakpoint) {
        run.settle_output();
        stderr = run.read(|state| state.transcript().output().last_stderr().to_owned());
    }
    stop.dialect.judge(&Evidence { stopped: &stop.event, frame, info: stop.info.as_ref(), stderr: &stderr })
}

fn exception_of(stop: &Stop) -> Exception {
    let (info, event) = (stop.info.as_ref(), &stop.event);
    let names = [info.map(|info| info.exception_id.as_str()), event.text.as_deref()];
    let messages = [
        info.and_then(|info| info.description.as_deref()),
        info.and_then(|info| info.detailed_message()),
        event.description.as_deref(),
    ];
    Exception {
        type_name: text::clip(names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or("exception"), 200),
        message: messages.into_iter().flatten().find(|message| !message.is_empty()).unwrap_or_default().to_owned(),
    }
}

#[cfg(test)]
mod tests;
