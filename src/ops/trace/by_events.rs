//! Follows a call where the adapter keeps track of it, as "Tracing a call" in docs/protocol.md describes.

use std::cell::Cell;
use std::sync::Arc;

use super::CallResult;
use super::recorder::{Recorder, Sight};
use crate::dap::extension::TraceEvent;
use crate::dap::requests::ResumeKind;
use crate::error::Result;
use crate::ops::stops::resume;
use crate::session::{State, Stop};

pub fn follow(recorder: &mut Recorder<'_>, entry: Arc<Stop>) -> Result<()> {
    let mut stop = entry;
    while recorder.is_following() {
        let kind = if recorder.wants_callees() { ResumeKind::Into } else { ResumeKind::Over };
        let (levels, following) = (recorder.levels(), recorder.following());
        resume::step_traced(recorder.run, recorder.context, &stop, kind, following)?;
        let seen = Cell::new((0, levels));
        let next = recorder.next_stop(&|state| ends_the_trace(state.trace_events(), &seen))?;
        let mut course = take_in(recorder, following.budget);
        let Some(next) = next.filter(|_| recorder.is_following()) else { return Ok(()) };
        stop = next;
        if let Some(crash) = &stop.exception {
            // Only what no handler can catch, such as a fatal signal, stops a traced step.
            while recorder.levels() > 0 {
                recorder.leave(CallResult { returned: None, raised: Some(crash.clone()) });
            }
        } else {
            let sight = recorder.look(&stop)?;
            course.arrive(recorder, sight);
        }
    }
    Ok(())
}

/// What has happened since the last line.
#[derive(Default)]
pub struct Course {
    /// The innermost call is one that has not had a line yet.
    has_entered: bool,
    has_left_callee: bool,
}

/// Writes down the events that have come. `budget` is that of their values' contents.
pub fn take_in(recorder: &mut Recorder<'_>, budget: u64) -> Course {
    let mut course = Course::default();
    for event in recorder.run.update(State::take_trace_events) {
        if !recorder.is_lost() && (recorder.levels() > 0 || !recorder.has_begun()) {
            course.add(recorder, event, budget);
        }
    }
    course
}

impl Course {
    fn arrive(&mut self, recorder: &mut Recorder<'_>, sight: Sight) {
        match std::mem::take(self) {
            Self { has_entered: true, .. } => recorder.enter(sight),
            Self { has_left_callee, .. } => recorder.advance(sight, has_left_callee),
        }
    }

    fn add(&mut self, recorder: &mut Recorder<'_>, event: TraceEvent, budget: u64) {
        match event {
            TraceEvent::Entered => self.has_entered = true,
            TraceEvent::Line { frame, locals, unchanged } => {
                self.arrive(recorder, recorder.told(frame, locals, unchanged, budget));
            }
            TraceEvent::Lost { reason } => recorder.lose(reason),
            TraceEvent::Returned { .. } | TraceEvent::Raised { .. } if self.has_entered => self.has_entered = false,
            _ if self.has_entered => {}
            TraceEvent::Thrown { exception } => recorder.thrown(exception),
            TraceEvent::Yielded { value } => {
                let value = recorder.observe(value, Some(budget));
                recorder.yielded(value);
            }
            TraceEvent::Returned { value } => {
                let returned = value.map(|value| recorder.observe(value, Some(budget)));
                recorder.leave(CallResult { returned, raised: None });
                self.has_left_callee = true;
            }
            TraceEvent::Raised { exception } => {
                recorder.leave(CallResult { returned: None, raised: Some(exception) });
                self.has_left_callee = true;
            }
        }
    }
}

/// Whether the events end all the followed calls, or lose them, so that no further stop need come. `seen` has how many
/// of them have been looked at, and how many calls were being followed after those.
fn ends_the_trace(events: &[TraceEvent], seen: &Cell<(usize, usize)>) -> bool {
    let (count, mut levels) = seen.get();
    for event in events.get(count..).unwrap_or(events) {
        match event {
            _ if levels == 0 => {}
            TraceEvent::Entered => levels += 1,
            TraceEvent::Returned { .. } | TraceEvent::Raised { .. } => levels -= 1,
            TraceEvent::Lost { .. } => levels = 0,
            TraceEvent::Line { .. } | TraceEvent::Thrown { .. } | TraceEvent::Yielded { .. } => {}
        }
    }
    seen.set((events.len(), levels));
    levels == 0
}
