//! Stops, and the ways of leaving one.

use std::sync::{Arc, OnceLock};

use super::TargetId;
use crate::adapters::Dialect;
use crate::dap::extension::{Exception, Following, StepWatch};
use crate::dap::requests::ResumeKind;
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

#[derive(Clone)]
pub struct Stop {
    /// Rises through the run. It is given when the stop is published.
    pub number: u64,
    pub target: TargetId,
    pub dialect: Arc<dyn Dialect>,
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
    seen: OnceLock<()>,
}

impl Stop {
    pub fn new(target: TargetId, dialect: Arc<dyn Dialect>, thread: i64, reason: Reason, event: Stopped) -> Self {
        let warnings = event.warning.iter().cloned().collect();
        Self {
            number: 0,
            target,
            dialect,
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
            seen: OnceLock::new(),
        }
    }

    /// Another thread of the same halt, which has not stopped for a reason of its own. It has no frames yet.
    pub fn of_other_thread(&self, thread: i64) -> Self {
        Self::new(self.target, self.dialect.clone(), thread, Reason::Pause, Stopped::default())
    }

    pub fn frame(&self) -> Option<&StackFrame> {
        self.frames.get(self.selected)
    }

    /// Whether a reply has told a caller of it.
    pub fn is_seen(&self) -> bool {
        self.seen.get().is_some()
    }

    pub(super) fn mark_seen(&self) {
        let _ = self.seen.set(());
    }

    /// Notes how this stop, which ends a step, stands to the one that the step began at.
    pub(super) fn relate_to(&mut self, motion: &Motion) {
        let (from, Some(top)) = (&motion.from, self.frames.first()) else { return };
        if self.thread != motion.thread {
            return self.warnings.push("The step ended on another thread than it began on.".into());
        }
        if from.thread != motion.thread {
            return;
        }
        let mut callers = self.frames.iter().zip(&from.frames).skip(1);
        if self.frames.len() == from.frames.len()
            && (self.whole || motion.kind == ResumeKind::Over)
            && from.selected == 0
            && motion.kind != ResumeKind::Out
            && top.is_in_same_function(&from.frames[0])
            && callers.all(|(now, then)| now.is_in_same_function(then) && now.line == then.line)
        {
            self.same_call_as = Some(from.number);
        } else if self.reason == Reason::Step
            && motion.kind == ResumeKind::Over
            && !from.frames.iter().any(|frame| frame.is_in_same_function(top))
        {
            self.warnings.push("The step ended in another task or callback than it began in.".into());
        }
    }
}

/// A step under way. It outlives the stops that the core dismisses, so that it can be finished after them.
#[derive(Clone)]
pub struct Motion {
    pub kind: ResumeKind,
    pub thread: i64,
    pub from: Arc<Stop>,
    /// The stepping thread's innermost frame when it began, and its depth.
    pub origin: Option<StackFrame>,
    pub depth: usize,
    /// The core has taken steps of its own, so the adapter no longer knows where this one should end.
    pub steered: bool,
    /// For a step in a call that the adapter traces.
    pub traced: Option<Following>,
    pub watch: Option<StepWatch>,
}
