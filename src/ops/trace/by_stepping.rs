//! Follows a call with plain steps, and tells where it is from the depth of the stack.

use std::sync::Arc;

use super::CallResult;
use super::recorder::Recorder;
use crate::adapters::Exceptions;
use crate::dap::extension::{Exception, RETURNED};
use crate::dap::requests::{ResumeKind, SetExceptionBreakpoints};
use crate::error::Result;
use crate::ops::inspect::changes::Observed;
use crate::ops::inspect::stack;
use crate::ops::inspect::values::Reader;
use crate::ops::stops::resume;
use crate::session::Stop;

const END_UNKNOWN: &str =
    "An exception reached the call, and this adapter does not tell whether it then returned or raised.";

/// A call that is being followed.
struct Call {
    /// The depth of the stack in it.
    depth: usize,
    /// An exception has reached it. A `finally` clause that passes one on looks the same as a handler.
    has_met_exception: bool,
}

impl Call {
    fn at(depth: usize) -> Self {
        Self { depth, has_met_exception: false }
    }
}

struct Stepper<'r, 'a> {
    recorder: &'r mut Recorder<'a>,
    /// Outermost first.
    calls: Vec<Call>,
    /// Thrown since the last line of a followed call was reached.
    thrown: Option<Exception>,
    /// A callee that is not followed has run on since that throw, and so may have handled it.
    callee_has_run_on: bool,
}

pub fn follow(recorder: &mut Recorder<'_>, entry: Arc<Stop>) -> Result<()> {
    let (run, context) = (recorder.run, recorder.context);
    let all_exceptions = SetExceptionBreakpoints { arguments: entry.dialect.exception_breakpoints(Exceptions::All) };
    let _ = run.ask(context, entry.target, &all_exceptions);
    let calls = vec![Call::at(stack::depth(run, context, &entry))];
    let mut stepper = Stepper { recorder, calls, thrown: None, callee_has_run_on: false };
    let mut stop = entry.clone();
    let mut is_inside = true;
    while stepper.recorder.is_following() {
        // What runs next may be another task in the same function, which would pass for this call.
        if stepper.calls.len() == 1 && stepper.thrown.is_none() && stepper.recorder.returning().is_some() {
            stepper.leave(None);
            break;
        }
        let kind = if !is_inside {
            ResumeKind::Out
        } else if stepper.recorder.wants_callees() && stepper.thrown.is_none() {
            ResumeKind::Into
        } else {
            ResumeKind::Over
        };
        resume::step(run, context, &stop, kind, entry.thread)?;
        let Some(next) = stepper.recorder.next_stop(&|_| false)? else {
            // The exception has ended the program.
            while stepper.thrown.is_some() && !stepper.callee_has_run_on && stepper.recorder.is_following() {
                stepper.leave(None);
            }
            break;
        };
        stop = next;
        is_inside = if stop.thread == entry.thread {
            stepper.arrive(&stop)?
        } else {
            // Another thread's exception has interrupted the step, so look at where ours has got to.
            let mut ours = stop.of_other_thread(entry.thread);
            stack::fill(run, context, &mut ours);
            stepper.arrive(&ours)?
        };
    }
    Ok(())
}

impl Stepper<'_, '_> {
    /// Takes in a stop, and tells whether it is in the innermost call that is being followed.
    fn arrive(&mut self, stop: &Stop) -> Result<bool> {
        let Some(top) = stop.frames.first() else { return Ok(false) };
        if let Some(exception) = &stop.exception {
            self.thrown = Some(exception.clone());
            self.callee_has_run_on = false;
            // A step over goes to whichever frame catches it, where a step out might pass that frame by.
            return Ok(true);
        }
        let depth = stack::depth(self.recorder.run, self.recorder.context, stop);
        // A call that has been suspended goes on at whatever depth it is resumed from.
        if let (Some((frame, line)), Some(innermost)) = (self.recorder.place(), self.calls.last_mut())
            && top.is_in_same_function(frame)
            && stop.dialect.may_suspend(line)
        {
            innermost.depth = depth;
        }
        let from_callee = self.calls.last().is_some_and(|innermost| depth < innermost.depth);
        let mut returned = None;
        while let (Some((frame, _)), Some(innermost)) = (self.recorder.place(), self.innermost_depth()) {
            if depth > innermost || (depth == innermost && top.is_in_same_function(frame)) {
                break;
            }
            let value = returned.get_or_insert_with(|| self.read_returned(stop)).take();
            self.leave(value);
        }
        let (Some((frame, _)), Some(innermost)) = (self.recorder.place(), self.innermost_depth()) else {
            return Ok(false);
        };
        if depth == innermost || stop.dialect.is_block_of(top, frame) {
            if let Some(exception) = self.thrown.take().filter(|_| !self.callee_has_run_on)
                && let Some(call) = self.calls.last_mut()
            {
                call.has_met_exception = true;
                self.recorder.thrown(exception);
            }
            let sight = self.recorder.look(stop)?;
            self.recorder.advance(sight, from_callee);
        } else if self.recorder.wants_callees() && self.thrown.is_none() && stop.dialect.is_user_frame(top) {
            let sight = self.recorder.look(stop)?;
            self.recorder.enter(sight);
            self.calls.push(Call::at(depth));
        } else {
            self.callee_has_run_on = true;
            return Ok(false);
        }
        Ok(true)
    }

    fn innermost_depth(&self) -> Option<usize> {
        self.calls.last().map(|call| call.depth)
    }

    /// What the adapter says that the call which the last step left has returned.
    fn read_returned(&mut self, stop: &Stop) -> Option<Observed> {
        let content_budget = self.recorder.content_budget();
        let reader = Reader { content_budget, ..Reader::at(self.recorder.run, self.recorder.context, stop).ok()? };
        let value = reader.readable_locals().ok()?.into_iter().find(|local| local.name == RETURNED)?;
        Some(self.recorder.observe(value, content_budget))
    }

    /// Ends the innermost call.
    fn leave(&mut self, returned: Option<Observed>) {
        let returned = self.recorder.returning().cloned().or(returned).filter(|_| self.thrown.is_none());
        let has_met_exception = self.calls.pop().is_some_and(|call| call.has_met_exception);
        if has_met_exception && returned.is_none() && self.thrown.is_none() {
            self.recorder.lose(END_UNKNOWN.into());
        }
        self.recorder.leave(CallResult { returned, raised: self.thrown.clone() });
    }
}
