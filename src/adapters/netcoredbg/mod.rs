//! The dialect of netcoredbg, Samsung's adapter for .NET. It has neither logpoints nor hit counts, so the core does both.

use serde_json::{Value, json};

use super::{Dialect, Evidence, Exceptions, Profile, Verdict, is_plain_frame};
use crate::dap::{RawRequest, StackFrame, Variable};

pub struct NetCoreDbg {
    profile: Profile,
    exceptions: Exceptions,
}

impl NetCoreDbg {
    pub fn new(exceptions: Exceptions) -> Self {
        let plain = Profile::new("coreclr").with_filters(&["user-unhandled"], &["all"]);
        let profile = Profile { pages_variables: true, steps_over_libraries: true, ..plain };
        Self { profile, exceptions }
    }
}

impl Dialect for NetCoreDbg {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The exception's own type and message are in the details; the outer fields add words meant for an editor.
    fn response(&self, asked: &RawRequest, mut result: Result<Value, String>) -> Result<Value, String> {
        if let (Ok(body), "exceptionInfo") = (&mut result, asked.command.as_str()) {
            for (outer, inner) in [("exceptionId", "fullTypeName"), ("description", "message")] {
                if let Some(text) = body["details"][inner].as_str().filter(|text| !text.is_empty()) {
                    body[outer] = json!(text);
                }
            }
        }
        result
    }

    /// No filter turns off the stop for an unhandled exception.
    fn judge(&self, evidence: &Evidence<'_>) -> Verdict {
        let unwanted = self.exceptions == Exceptions::None && evidence.stopped.reason == "exception";
        if unwanted { Verdict::Ignore } else { Verdict::Usual }
    }

    /// A library that ships symbols names its sources under `/_/`. Reproducible builds use that root on every system.
    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        is_plain_frame(frame) && !frame.path().is_some_and(|path| path.starts_with("/_/"))
    }

    fn is_special(&self, variable: &Variable) -> bool {
        variable.name == "Static members" || variable.name.starts_with(['$', '<'])
    }

    /// Every object and array comes as its type in braces.
    fn is_opaque(&self, variable: &Variable) -> bool {
        variable.value.is_empty() || variable.value.starts_with('{') && variable.variables_reference > 0
    }
}
