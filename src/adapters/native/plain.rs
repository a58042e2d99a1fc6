//! lldb-dap without the inspector, which knows only the calling conventions and the libraries of Unix.

use serde_json::Value;

use super::dialect::{is_outside_libraries, is_special};
use super::{Kind, syntax};
use crate::adapters::{Dialect, Evidence, Exceptions, Profile, Verdict};
use crate::dap::{RawEvent, StackFrame, Variable};
use crate::json::json;

const PANIC: &str = "panic";
const ENTRY: &str = "entry";

pub struct PlainLldb {
    profile: Profile,
    exceptions: Exceptions,
    /// What each of our own breakpoints stands for, and its command. They are the first, so their ids count from 1.
    traps: Vec<(&'static str, &'static str)>,
}

impl PlainLldb {
    pub fn new(exceptions: Exceptions, is_rust: bool, stops_in_main: bool) -> Self {
        let plain = Profile::new(Kind::LldbDap.name()).with_filters(&[], &["cpp_throw"]);
        let panic = (is_rust && exceptions != Exceptions::None).then_some((PANIC, "breakpoint set --name rust_panic"));
        let main = if is_rust {
            "breakpoint set -o true -r ^[A-Za-z0-9_]+::main(::h[0-9a-f]+)?$"
        } else {
            "breakpoint set -o true -n main"
        };
        let traps = panic.into_iter().chain(stops_in_main.then_some((ENTRY, main))).collect();
        Self { profile: Profile { pages_variables: true, watches_addresses: true, ..plain }, exceptions, traps }
    }

    /// They must run before any other that sets a breakpoint.
    pub fn commands(&self) -> impl Iterator<Item = &'static str> {
        self.traps.iter().map(|(_, command)| *command)
    }
}

impl Dialect for PlainLldb {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn event(&self, mut event: RawEvent) -> Vec<RawEvent> {
        let body = &mut event.body;
        let trap = (1..).zip(&self.traps).find(|(id, _)| body["hitBreakpointIds"] == json!([id]));
        if let Some((_, (meaning, _))) = trap.filter(|_| event.name == "stopped") {
            let reason = if *meaning == PANIC { "exception" } else { ENTRY };
            (body["reason"], body["description"], body["hitBreakpointIds"]) =
                (reason.into(), (*meaning).into(), Value::Null);
        }
        // A pause comes as a signal, or on Windows as the exception of a breakpoint instruction.
        if body["description"].as_str().is_some_and(|it| it.contains("SIGSTOP") || it.contains("0x80000003")) {
            body["reason"] = "pause".into();
        }
        vec![event]
    }

    fn judge(&self, evidence: &Evidence<'_>) -> Verdict {
        let description = evidence.stopped.description.as_deref().unwrap_or_default();
        if evidence.stopped.reason != "exception" {
            Verdict::Usual
        } else if self.exceptions == Exceptions::None {
            Verdict::Ignore
        } else if description == PANIC {
            Verdict::Exception { type_name: PANIC.into(), message: "Its message is in the program's output.".into() }
        } else {
            Verdict::Usual
        }
    }

    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        is_outside_libraries(frame)
    }

    fn is_special(&self, variable: &Variable) -> bool {
        is_special(variable) || variable.name == "<null>"
    }

    /// A struct comes as its type, and a container as its size.
    fn is_opaque(&self, variable: &Variable) -> bool {
        let value = variable.value.split(" @ 0x").next().unwrap_or_default();
        value.is_empty() || value.starts_with("size=") || variable.type_name.as_deref() == Some(value)
    }

    fn names_function(&self, wanted: &str, frame: &StackFrame) -> bool {
        syntax::bare_name(wanted) == syntax::bare_name(&frame.name)
    }
}
