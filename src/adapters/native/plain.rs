//! lldb-dap without the inspector, which knows only the calling conventions and the libraries of Unix.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::debugger::run_first;
use super::dialect::{is_outside_libraries, is_special};
use super::{Kind, crash, syntax};
use crate::adapters::{Dialect, Evidence, Exceptions, Profile, Verdict};
use crate::dap::{ExceptionInfo, RawEvent, StackFrame, Variable};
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

    /// `rust_scripts` is the folder of a Rust toolchain that has its formatters. A command with `?` may fail.
    pub fn prepare(&self, body: &mut Value, rust_scripts: Option<&Path>) {
        let mut commands: Vec<String> = self.traps.iter().map(|(_, command)| (*command).into()).collect();
        // From LLDB 20 on, this finds a source that was compiled through a link.
        commands.push(r#"?settings set target.source-realpath-prefixes """#.into());
        if let Some(folder) = rust_scripts {
            commands.push(format!("?command script import {}", quoted(&folder.join("lldb_lookup.py"))));
            commands.push(format!("?command source -s true {}", quoted(&folder.join("lldb_commands"))));
        }
        run_first(body, "initCommands", commands);
    }

    /// Has a launch open these as the program's stdin, stdout and stderr. The option `stdio` would need LLDB 22.
    /// These settings take all between the outer quotes as it is.
    pub fn redirect(body: &mut Value, paths: &[PathBuf; 3]) {
        let set =
            |(stream, path): (&str, &PathBuf)| format!("settings set target.{stream}-path \"{}\"", path.display());
        run_first(body, "preRunCommands", ["input", "output", "error"].into_iter().zip(paths).map(set).collect());
    }
}

/// One word of a command of LLDB's.
fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#).replace('`', r"\`"))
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
        } else if let Some(name) = description.strip_prefix("signal ").or((description == PANIC).then_some(PANIC)) {
            let (name, detail) = name.split_once(": ").unwrap_or((name, ""));
            let description = Some(detail.to_owned());
            let info = ExceptionInfo { exception_id: name.into(), description, ..ExceptionInfo::default() };
            let (type_name, message) = crash::describe(&info, evidence.stderr);
            Verdict::Exception { type_name, message }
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
