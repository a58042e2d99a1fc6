//! Our Java adapter speaks the core's DAP and all of its extensions, so there is little to translate.

use serde_json::{Value, json};

use crate::dap::extension::Rule;
use crate::dap::{StackFrame, Variable};
use crate::languages::{Dialect, Exceptions, Profile};

pub struct Jdi(Profile);

impl Jdi {
    pub fn new() -> Self {
        Self(Profile { pages_variables: true, steps_over_libraries: true, dumps: true, ..Profile::new("jdi") })
    }
}

impl Dialect for Jdi {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn exception_breakpoints(&self, mode: Exceptions) -> Value {
        let filters: &[&str] = match mode {
            Exceptions::Uncaught => &["uncaught"],
            Exceptions::All => &["all"],
            Exceptions::None => &[],
        };
        json!({"filters": filters})
    }

    fn apply_rule(&self, rule: &Rule) -> Option<Value> {
        Some(json!({"mcp": rule}))
    }

    /// A class may be the user's although its source is not on this machine.
    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        frame.presentation_hint.is_none()
    }

    fn is_opaque(&self, _variable: &Variable) -> bool {
        false
    }
}
