//! Finishes a step that the adapter ended in the wrong place: in library code, or at a stop that the core dismissed.

use crate::dap::requests::ResumeKind;
use crate::ops::inspect::stack;
use crate::session::{Context, Motion, Reason, Run, Stop};

pub enum Course {
    Arrived(Box<Stop>),
    Onward(ResumeKind),
}

/// `stepper` is the stop of the stepping thread, if the halt had one; `latest` is any stop of the halt.
pub fn course(run: &Run, context: &Context, motion: &Motion, stepper: Option<&Stop>, latest: &Stop) -> Course {
    let mut stop = stepper.cloned().unwrap_or_else(|| {
        let mut stop = latest.of_other_thread(motion.thread);
        stack::fill(run, context, &mut stop);
        stop
    });
    let adapter_finished_it = stop.reason == Reason::Step && !motion.steered;
    stop.reason = Reason::Step;
    stop.selected = 0;
    stop.exception = None;
    let mut onward = None;
    if !adapter_finished_it {
        onward = rest_of_step(motion, &stop, stack::depth(run, context, &stop));
    }
    if onward.is_none() && run.recipe.just_my_code {
        onward = way_out_of_library(motion, &stop);
    }
    onward.map_or_else(|| Course::Arrived(Box::new(stop)), Course::Onward)
}

/// What is left to do of a step that was interrupted at `stop`, whose stack has `depth` frames.
pub fn rest_of_step(motion: &Motion, stop: &Stop, depth: usize) -> Option<ResumeKind> {
    let (top, origin) = (stop.frames.first()?, motion.origin.as_ref()?);
    let is_unmoved = depth == motion.depth && top.is_in_same_function(origin) && top.line == origin.line;
    match motion.kind {
        ResumeKind::Over if depth > motion.depth => Some(ResumeKind::Out),
        ResumeKind::Out if depth >= motion.depth => Some(ResumeKind::Out),
        ResumeKind::Over | ResumeKind::Into if is_unmoved => Some(motion.kind),
        _ => None,
    }
}

pub fn way_out_of_library(motion: &Motion, stop: &Stop) -> Option<ResumeKind> {
    let (top, origin, dialect) = (stop.frames.first()?, motion.origin.as_ref()?, &stop.dialect);
    if dialect.profile().steps_over_libraries || !dialect.is_user_frame(origin) || dialect.is_user_frame(top) {
        return None;
    }
    let returns_to_user = stop.frames.iter().any(|frame| dialect.is_user_frame(frame));
    Some(if returns_to_user { ResumeKind::Out } else { ResumeKind::Continue })
}
