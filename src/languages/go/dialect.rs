//! What the core may leave to our bridge to Delve.

use crate::adapters::{Dialect, Profile};
use crate::dap::StackFrame;

pub struct Bridge(Profile);

impl Bridge {
    pub fn new() -> Self {
        Self(Profile::extended("Delve").with_filters(&["uncaught"], &["uncaught", "all"]))
    }
}

impl Dialect for Bridge {
    fn profile(&self) -> &Profile {
        &self.0
    }

    /// The body of a loop over a function is compiled as a function named `main.total-range1`.
    fn is_block_of(&self, frame: &StackFrame, owner: &StackFrame) -> bool {
        frame.name.split_once("-range").is_some_and(|(function, _)| owner.name.split("-range").next() == Some(function))
    }
}
