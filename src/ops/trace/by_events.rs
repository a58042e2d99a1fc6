//! Follows a call where the adapter keeps track of it, as "Tracing a call" in docs/protocol.md describes.

use std::sync::Arc;

use super::CallResult;
use super::recorder::Recorder;
use crate::dap::extension::TraceEvent;
use crate::dap::requests::ResumeKind;
use crate::error::Result;
use crate::ops::stops::resume;
use crate::session::{State, Stop};

pub fn follow(recorder: &mut Recorder<'_>, entry: Arc<Stop>) -> Result<()> {
    let mut stop = entry;
    while recorder.is_following() {
        let kind = if recorder.wants_callees() { ResumeKind::Into } else { ResumeKind::Over };
        let (levels, budget) = (recorder.levels(), recorder.content_budget().unwrap_or(1));
        resume::step_traced(recorder.run, recorder.context, &stop, kind, budget)?;
        let next = recorder.next_stop(&|state| ends_the_trace(state.trace_events(), levels))?;
        let mut has_entered = false;
        for event in recorder.run.update(State::take_trace_events) {
            if recorder.levels() > 0 {
                has_entered = take_in(recorder, event, has_entered, budget);
            }
        }
        let Some(next) = next.filter(|_| recorder.is_following()) else { return Ok(()) };
        stop = next;
        if let Some(crash) = &stop.exception {
            // Only what no handler can catch, such as a fatal signal, stops a traced step.
            while recorder.levels() > 0 {
                recorder.leave(CallResult { returned: None, raised: Some(crash.clone()) });
            }
        } else if has_entered {
            recorder.enter(&stop)?;
        } else {
            recorder.advance(&stop, recorder.levels() < levels)?;
        }
    }
    Ok(())
}

/// `has_entered`, before and after the event, is whether the innermost call is one that has not had a stop yet.
fn take_in(recorder: &mut Recorder<'_>, event: TraceEvent, has_entered: bool, budget: u64) -> bool {
    match event {
        TraceEvent::Entered => return true,
        TraceEvent::Lost { reason } => recorder.lose(reason),
        TraceEvent::Returned { .. } | TraceEvent::Raised { .. } if has_entered => {}
        _ if has_entered => return true,
        TraceEvent::Thrown { exception } => recorder.thrown(exception),
        TraceEvent::Yielded { value } => {
            let value = recorder.observe(value, Some(budget));
            recorder.yielded(value);
        }
        TraceEvent::Returned { value } => {
            let returned = value.map(|value| recorder.observe(value, Some(budget)));
            recorder.leave(CallResult { returned, raised: None });
        }
        TraceEvent::Raised { exception } => recorder.leave(CallResult { returned: None, raised: Some(exception) }),
    }
    false
}

/// Whether these events end all of `levels` calls, or lose them, so that no further stop need come.
fn ends_the_trace(events: &[TraceEvent], mut levels: usize) -> bool {
    events.iter().any(|event| {
        match event {
            TraceEvent::Entered => levels += 1,
            TraceEvent::Returned { .. } | TraceEvent::Raised { .. } => levels -= 1,
            TraceEvent::Lost { .. } => levels = 0,
            TraceEvent::Thrown { .. } | TraceEvent::Yielded { .. } => {}
        }
        levels == 0
    })
}
