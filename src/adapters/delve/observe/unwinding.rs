//! Ending the recorded calls that a panic or `runtime.Goexit` leaves, which pass no return instruction.
//!
//! Once either has begun in a goroutine, its stack is read at each probe until it is over.

use super::calls::{OpenCall, Stack};
use crate::adapters::delve::Session;
use crate::adapters::delve::api::{Frame, PREVIEW, Scope};
use crate::adapters::delve::failures::{GOEXIT, GOEXIT_MESSAGE, PANIC};
use crate::adapters::delve::inspect::MAX_FRAMES;
use crate::adapters::delve::panics::panic_message;
use crate::dap::extension::Exception;
use crate::dap::observing::CallEntry;
use crate::error::Result;

impl Session<'_> {
    fn stack_of(&mut self, goroutine: i64) -> Option<&mut Stack> {
        self.observer.calls.as_mut()?.goroutines.get_mut(&goroutine)
    }

    pub(super) fn start_unwinding(&mut self, goroutine: i64) -> Result<()> {
        self.settle_calls_from(goroutine, 1)?;
        if self.stack_of(goroutine).is_none() {
            return Ok(());
        }
        let top = self.rpc.frames(goroutine, 1)?.pop().unwrap_or_default();
        let exception = self.unwound_by(goroutine, &top, "e");
        // Nothing stops `Goexit`, and no probe may follow it.
        if top.function.name == GOEXIT && !self.has_deferred_functions(goroutine)? {
            return self.raise_calls(goroutine, &exception, |_| true);
        }
        if let Some(stack) = self.stack_of(goroutine) {
            stack.unwinding = Some(exception);
        }
        Ok(())
    }

    fn has_deferred_functions(&self, goroutine: i64) -> Result<bool> {
        Ok(self.rpc.frames_with_defers(goroutine, MAX_FRAMES)?.iter().any(|frame| !frame.defers.is_empty()))
    }

    /// `frame` is the runtime's, and `value` is an expression for what a panic was given.
    fn unwound_by(&self, goroutine: i64, frame: &Frame, value: &str) -> Exception {
        if frame.function.name == GOEXIT {
            return Exception { type_name: GOEXIT.into(), message: GOEXIT_MESSAGE.into() };
        }
        let value = self.rpc.eval(Scope::top(goroutine), value, PREVIEW);
        Exception { type_name: "panic".into(), message: value.map(|value| panic_message(&value)).unwrap_or_default() }
    }

    pub(super) fn settle_calls(&mut self, goroutine: i64) -> Result<()> {
        self.settle_calls_from(goroutine, 0)
    }

    pub(super) fn settle_all_calls(&mut self) -> Result<()> {
        let goroutines: Vec<i64> =
            self.observer.calls.iter().flat_map(|calls| calls.goroutines.keys()).copied().collect();
        goroutines.into_iter().try_for_each(|goroutine| self.settle_calls(goroutine))
    }

    /// Ends the calls that have been left. The frames before `depth` are new, whatever their offsets.
    pub(super) fn settle_calls_from(&mut self, goroutine: i64, depth: usize) -> Result<()> {
        let Some(exception) = self.stack_of(goroutine).and_then(|stack| stack.unwinding.take()) else { return Ok(()) };
        // A goroutine that has ended has no stack.
        let all = self.rpc.frames(goroutine, MAX_FRAMES).unwrap_or_default();
        let frames = all.get(depth..).unwrap_or_default();
        let last_read = all.get(MAX_FRAMES - 1).map_or(i64::MAX, |frame| frame.offset);
        self.raise_calls(goroutine, &exception, |call| {
            let is_same = |frame: &Frame| frame.offset == call.offset && frame.function.name == call.function.name;
            let near = &frames[frames.partition_point(|frame| frame.offset < call.offset)..];
            call.offset <= last_read && !near.iter().take_while(|frame| frame.offset == call.offset).any(is_same)
        })?;
        let Some(runtime) = frames.iter().find(|frame| [PANIC, GOEXIT].contains(&frame.function.name.as_str())) else {
            return Ok(());
        };
        // Deferred functions run on top of the frames that have been left, up to the one that deferred them.
        let exception = self.unwound_by(goroutine, runtime, "runtime.curg._panic.arg");
        let scope = Scope::top(goroutine);
        let pointer = self.rpc.eval_as_is(scope, "runtime.curg._panic.sp", PREVIEW).unwrap_or_default();
        let [_, stack_end] = self.rpc.stack_bounds(scope)?;
        let reached = pointer.children.first().map_or(i64::MIN, |target| target.addr.wrapping_sub(stack_end) as i64);
        let left = runtime.offset..=reached;
        self.raise_calls(goroutine, &exception, |call| left.contains(&call.offset))?;
        if let Some(stack) = self.stack_of(goroutine) {
            stack.unwinding = Some(exception);
        }
        Ok(())
    }

    /// The goroutine has crashed.
    pub(super) fn abandon_calls(&mut self, goroutine: i64, exception: Option<Exception>) -> Result<()> {
        self.settle_calls(goroutine)?;
        self.raise_calls(goroutine, &exception.unwrap_or_default(), |_| true)
    }

    fn raise_calls(&mut self, goroutine: i64, exception: &Exception, is_left: impl Fn(&Frame) -> bool) -> Result<()> {
        let Some(stack) = self.stack_of(goroutine) else { return Ok(()) };
        let left: Vec<OpenCall> = stack.open.extract_if(.., |call| is_left(&call.frame)).collect();
        for call in left.into_iter().rev() {
            self.close_call(goroutine, call, CallEntry { raised: Some(exception.clone()), ..CallEntry::default() })?;
        }
        Ok(())
    }
}
