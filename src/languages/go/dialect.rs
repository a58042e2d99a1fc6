//! What the core may leave to our bridge to Delve.

use serde_json::{Value, json};

use crate::dap::extension::Rule;
use crate::dap::{StackFrame, Variable};
use crate::languages::{Dialect, Exceptions, Profile};

pub struct Bridge(Profile);

impl Bridge {
    pub fn new() -> Self {
        Self(Profile { pages_variables: true, steps_over_libraries: true, dumps: true, ..Profile::new("Delve") })
    }
}

impl Dialect for Bridge {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn exception_breakpoints(&self, mode: Exceptions) -> Value {
        match mode {
            Exceptions::Uncaught => json!({"filters": ["uncaught"]}),
            Exceptions::All => json!({"filters": ["uncaught", "all"]}),
            Exceptions::None => json!({"filters": []}),
        }
    }

    fn apply_rule(&self, rule: &Rule) -> Option<Value> {
        Some(json!({"mcp": rule}))
    }

    /// The body of a loop over a function is compiled as a function named `main.total-range1`.
    fn is_block_of(&self, frame: &StackFrame, owner: &StackFrame) -> bool {
        frame.name.split_once("-range").is_some_and(|(function, _)| owner.name.split("-range").next() == Some(function))
    }

    fn is_opaque(&self, _variable: &Variable) -> bool {
        false
    }
}
