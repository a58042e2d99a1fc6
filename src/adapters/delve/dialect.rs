//! What the core may leave to our bridge to Delve, and Go's syntax.

use super::names::{is_called, loop_owner, split_assignment};
use crate::adapters::{Dialect, Profile};
use crate::dap::StackFrame;

pub struct DelveDialect(Profile);

impl DelveDialect {
    pub fn new() -> Self {
        let profile = Profile::extended("Delve").with_filters(&["uncaught"], &["uncaught", "all"]);
        Self(Profile {
            marks_parameters: true,
            traces_calls: true,
            watches_addresses: true,
            observes: true,
            observes_evaluations: true,
            follows_evaluations: true,
            sees_requests: true,
            ..profile
        })
    }
}

impl Dialect for DelveDialect {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn is_block_of(&self, frame: &StackFrame, owner: &StackFrame) -> bool {
        let function = loop_owner(&frame.name);
        function != frame.name && function == loop_owner(&owner.name)
    }

    /// A goroutine keeps its stack while it waits, and `yield` is an ordinary name.
    fn may_suspend(&self, _line: &str) -> bool {
        false
    }

    fn names_function(&self, wanted: &str, frame: &StackFrame) -> bool {
        is_called(&frame.name, wanted)
    }

    fn is_assignment(&self, expression: &str) -> bool {
        split_assignment(expression).is_some()
    }
}
