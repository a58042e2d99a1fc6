//! Stops, and the ways of leaving one.

use std::sync::{Arc, OnceLock};

use super::TargetId;
use crate::dap::{ExceptionInfo, StackFrame, Stopped};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Breakpoint,
    FunctionBreakpoint,
    DataBreakpoint,
    Step,
    Entry,
    Pause,
    Exception,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Breakpoint => "breakpoint",
            Self::FunctionBreakpoint => "function breakpoint",
            Self::DataBreakpoint => "data breakpoint",
            Self::Step => "step",
            Self::Entry => "entry",
            Self::Pause => "pause",
            Self::Exception => "exception",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Exception {
    pub type_name: String,
    pub message: String,
}

#[derive(Debug, Clone)]
pub struct Stop {
    /// Rises through the run. It is given when the stop is published.
    pub number: u64,
    pub target: TargetId,
    /// The adapter's id.
    pub thread: i64,
    /// Our id for it, given when the stop is published.
    pub thread_id: u64,
    pub reason: Reason,
    pub event: Stopped,
    pub timestamp: u64,
    pub exception: Option<Exception>,
    pub info: Option<ExceptionInfo>,
    /// The innermost frames.
    pub frames: Vec<StackFrame>,
    /// `frames` is the whole stack.
    pub whole: bool,
    /// Otherwise the whole stack, once something has needed it.
    pub all_frames: OnceLock<Vec<StackFrame>>,
    /// The index in `frames` of the frame that reports show and evaluations use.
    pub selected: usize,
    /// The keys of the breakpoints that caused it.
    pub fired: Vec<u64>,
    /// The number of the stop from which a step led here without leaving the call.
    pub same_call_as: Option<u64>,
    pub warnings: Vec<String>,
}

impl Stop {
    pub fn new(target: TargetId, thread: i64, reason: Reason, event: Stopped) -> Self {
        let warnings = event.warning.iter().cloned().collect();
        Self {
            number: 0,
            target,
            thread,
            thread_id: 0,
            reason,
            event,
            timestamp: crate::text::now_ms(),
            exception: None,
            info: None,
            frames: vec![],
            whole: false,
            all_frames: OnceLock::new(),
            selected: 0,
            fired: vec![],
            same_call_as: None,
            warnings,
        }
    }

    pub fn frame(&self) -> Option<&StackFrame> {
        self.frames.get(self.selected)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resume {
    Continue,
    Over,
    Into,
    Out,
}

impl Resume {
    pub fn command(self) -> &'static str {
        match self {
            Self::Continue => "continue",
            Self::Over => "next",
            Self::Into => "stepIn",
            Self::Out => "stepOut",
        }
    }
}

/// A step under way. It outlives the stops that the core dismisses, so that it can be finished after them.
#[derive(Debug, Clone)]
pub struct Motion {
    pub kind: Resume,
    pub thread: i64,
    pub from: Arc<Stop>,
    /// The stepping thread's innermost frame when it began, and its depth.
    pub origin: Option<StackFrame>,
    pub depth: usize,
    /// The core has taken steps of its own, so the adapter no longer knows where this one should end.
    pub steered: bool,
}
