//! Our Java adapter speaks the core's DAP and all of its extensions, so there is little to translate.

use crate::adapters::{Dialect, Profile};
use crate::dap::StackFrame;

pub struct Jdi(Profile);

impl Jdi {
    pub fn new() -> Self {
        Self(Profile::extended("jdi").with_filters(&["uncaught"], &["all"]))
    }
}

impl Dialect for Jdi {
    fn profile(&self) -> &Profile {
        &self.0
    }

    /// A class may be the user's although its source is not on this machine.
    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        frame.presentation_hint.is_none()
    }
}
