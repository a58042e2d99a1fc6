//! What the core may leave to our bridge to Delve.

use serde_json::{Value, json};

use crate::dap::Variable;
use crate::dap::extension::Rule;
use crate::languages::{Dialect, Exceptions, Profile};

/// Words in a failure of Delve's, and the fix.
const FIXES: [(&str, &str); 4] = [
    ("debug info", "Build it with `go build -gcflags='all=-N -l'`, and without `-ldflags='-s -w'`."),
    ("debug_info", "Build it with `go build -gcflags='all=-N -l'`, and without `-ldflags='-s -w'`."),
    ("not permitted", "Run as the program's user, with kernel.yama.ptrace_scope=0 or the SYS_PTRACE capability."),
    ("too old for Go", "Run `mcp-debugger install go` and set DLV_PATH to the Delve that it builds."),
];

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

    fn is_opaque(&self, _variable: &Variable) -> bool {
        false
    }

    fn explain(&self, failure: String) -> String {
        match FIXES.iter().find(|(words, _)| failure.contains(words)) {
            Some((_, fix)) => format!("{}\n{fix}", failure.trim_end()),
            None => failure,
        }
    }
}
