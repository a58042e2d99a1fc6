//! Finishes a step that the adapter ended in the wrong place: in library code, or at a stop that the core dismissed.

use super::stack::{self, same_function};
use crate::dap::Stopped;
use crate::session::{Context, Motion, Reason, Resume, Run, Stop};

pub enum Course {
    Arrived(Box<Stop>),
    Onward(Resume),
}

/// `stopped` is the stop of the stepping thread, if the halt had one; `latest` is any stop of the halt.
pub fn course(run: &Run, context: &Context, motion: &Motion, stopped: Option<&Stop>, latest: &Stop) -> Course {
    let mut stop = stopped.cloned().unwrap_or_else(|| {
        let mut stop = Stop::new(latest.target, motion.thread, Reason::Pause, Stopped::default());
        stack::fill(run, context, &mut stop);
        stop
    });
    let trusted = stop.reason == Reason::Step && !motion.steered;
    (stop.reason, stop.selected, stop.exception) = (Reason::Step, 0, None);
    let (Ok(dialect), Some(top), Some(origin)) = (run.dialect(), stop.frames.first(), &motion.origin) else {
        return Course::Arrived(Box::new(stop));
    };
    if !trusted {
        let depth = stack::depth(run, context, &stop);
        let unmoved = depth == motion.depth && same_function(top, origin) && top.line == origin.line;
        match motion.kind {
            Resume::Over if depth > motion.depth => return Course::Onward(Resume::Out),
            Resume::Out if depth >= motion.depth => return Course::Onward(Resume::Out),
            Resume::Over | Resume::Into if unmoved => return Course::Onward(motion.kind),
            _ => {}
        }
    }
    let avoids_libraries = run.recipe.just_my_code && !dialect.profile().steps_over_libraries;
    if avoids_libraries && dialect.is_user_frame(origin) && !dialect.is_user_frame(top) {
        let returns_to_user = stop.frames.iter().any(|frame| dialect.is_user_frame(frame));
        return Course::Onward(if returns_to_user { Resume::Out } else { Resume::Continue });
    }
    Course::Arrived(Box::new(stop))
}

/// Notes how the stop that ends a step stands to the one that it began at.
pub fn relate(stop: &mut Stop, motion: &Motion) {
    let (from, Some(top)) = (&motion.from, stop.frames.first()) else { return };
    if stop.thread != motion.thread {
        return stop.warnings.push("The step ended on another thread than it began on.".into());
    }
    if from.thread != motion.thread {
        return;
    }
    let mut callers = stop.frames.iter().zip(&from.frames).skip(1);
    if stop.frames.len() == from.frames.len()
        && (stop.whole || motion.kind == Resume::Over)
        && from.selected == 0
        && motion.kind != Resume::Out
        && same_function(top, &from.frames[0])
        && callers.all(|(now, then)| same_function(now, then) && now.line == then.line)
    {
        stop.same_call_as = Some(from.number);
    } else if stop.reason == Reason::Step
        && motion.kind == Resume::Over
        && !from.frames.iter().any(|frame| same_function(frame, top))
    {
        stop.warnings.push("The step ended in another task or callback than it began in.".into());
    }
}
