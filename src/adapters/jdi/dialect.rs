//! Our Java adapter speaks the core's DAP and all of its extensions, so there is little to translate.

use crate::adapters::{Dialect, Profile};
use crate::dap::StackFrame;

pub struct JdiDialect(Profile);

impl JdiDialect {
    pub fn new() -> Self {
        Self(Profile {
            finds_sources: true,
            marks_parameters: true,
            traces_calls: true,
            observes: true,
            observes_evaluations: true,
            follows_evaluations: true,
            ..Profile::extended("jdi").with_filters(&["uncaught"], &["all"])
        })
    }
}

impl Dialect for JdiDialect {
    fn profile(&self) -> &Profile {
        &self.0
    }

    /// A class may be the user's although its source is not on this machine.
    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        frame.presentation_hint.is_none()
    }

    /// A thread keeps its stack while it waits, and `yield` only ends a `switch`.
    fn may_suspend(&self, _line: &str) -> bool {
        false
    }
}
