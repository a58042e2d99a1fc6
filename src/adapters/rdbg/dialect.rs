//! What the core may leave to rdbg once our extension is in it.

use serde_json::Value;

use crate::adapters::{Dialect, Profile, syntax};
use crate::dap::{RawEvent, RawRequest};
use crate::json::json;

pub struct Rdbg {
    profile: Profile,
    attached: bool,
}

impl Rdbg {
    pub fn launched() -> Self {
        let profile = Profile::extended("rdbg").with_filters(&["uncaught"], &["uncaught", "all"]);
        let profile = Profile { marks_parameters: true, traces_calls: true, follows_evaluations: true, ..profile };
        let profile = Profile { observes: true, observes_evaluations: true, sees_requests: true, ..profile };
        Self { profile, attached: false }
    }

    pub fn attached() -> Self {
        Self { attached: true, ..Self::launched() }
    }
}

impl Dialect for Rdbg {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    /// rdbg answers `initialize` before the extension is in it.
    fn response(&self, asked: &RawRequest, result: Result<Value, String>) -> Result<Value, String> {
        let mut body = result?;
        if asked.command == "initialize" {
            body["supportsExceptionInfoRequest"] = true.into();
            body["supportsClipboardContext"] = true.into();
            body["supportsDataBreakpoints"] = true.into();
            body["supportsStepBack"] = false.into();
        }
        Ok(body)
    }

    /// rdbg may announce its first stop before the extension is in. The extension, which lists the hits, repeats it.
    fn event(&self, event: RawEvent) -> Vec<RawEvent> {
        if event.name == "stopped" && event.body["hitBreakpointIds"].is_null() { vec![] } else { vec![event] }
    }

    /// An rdbg too old to load the extension hangs up on this, which is better than ignoring half of each breakpoint.
    fn setup(&self) -> Vec<RawRequest> {
        if self.attached { vec![RawRequest::new("mcpExtended", json!({}))] } else { vec![] }
    }

    /// `<<=` and `>>=` assign too.
    fn is_assignment(&self, expression: &str) -> bool {
        syntax::is_assignment(&expression.replace("<<=", "=").replace(">>=", "="))
    }

    /// `@total` belongs to `self`, and `$total` to no frame: neither is the local `total`.
    fn root_variable<'a>(&self, expression: &'a str) -> Option<&'a str> {
        if expression.trim_start().starts_with('@') { Some("self") } else { syntax::words(expression).next() }
    }

    /// Until rdbg has seen a new client speak DAP, it reports a stop to that client in the lines of its console.
    fn is_banner(&self, line: &str) -> bool {
        self.attached && matches!(line.split(' ').next(), Some("out" | "input"))
    }

    fn explain(&self, failure: String) -> String {
        if !self.attached {
            return failure;
        }
        format!(
            "{failure}\nThe program must run under `rdbg --open --port PORT`, with a recent debug gem, such as 1.11."
        )
    }
}
