//! lldb-dap without the inspector, which knows only the calling conventions and the libraries of Unix.

mod entries;
mod results;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::Value;

use self::entries::Entries;
use self::results::Places;
use super::debugger::run_first;
use super::dialect::{is_outside_libraries, is_special};
use super::{Kind, crash, syntax};
use crate::adapters::{Dialect, Evidence, Exceptions, Profile, Verdict};
use crate::dap::extension::{FACT, Fact};
use crate::dap::{ExceptionInfo, RawEvent, RawRequest, StackFrame, Variable};
use crate::error::{self, bail};
use crate::json::json;
use crate::os;
use crate::sync::lock;

const PANIC: &str = "panic";
const ENTRY: &str = "entry";
/// How LLDB answers when it has no code from a source file.
const NO_SUCH_SOURCE: &str = "No source filenames matched";
const NOT_LOADED: &str = "No code of this file is in the program, or in a library that it has loaded so far";

pub struct PlainLldb {
    profile: Profile,
    exceptions: Exceptions,
    is_rust: bool,
    /// What each of our own breakpoints stands for, and its command.
    traps: Vec<(&'static str, &'static str)>,
    entries: Mutex<Entries>,
    places: Mutex<Places>,
    /// LLDB has no code from the file whose breakpoints it will answer for next.
    lacks_file: Mutex<bool>,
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
        let profile = Profile { pages_variables: true, watches_addresses: true, ..plain };
        let (entries, places, lacks_file) = Default::default();
        Self { profile, exceptions, is_rust, traps, entries, places, lacks_file }
    }

    /// `rust_scripts` is the folder of a Rust toolchain that has its formatters. A command with `?` may fail.
    pub fn prepare(&self, body: &mut Value, rust_scripts: Option<&Path>) -> error::Result<()> {
        // A stop names its breakpoint by id alone, and we are never told the ids of these. LLDB counts from 1, so we know
        // them only if these commands come before any other that sets a breakpoint, such as the user's `initCommands`.
        let mut commands: Vec<String> = self.traps.iter().map(|(_, command)| (*command).into()).collect();
        // From LLDB 20 on, this finds a source that was compiled through a link.
        commands.push(r#"?settings set target.source-realpath-prefixes """#.into());
        if let Some(folder) = rust_scripts {
            commands.push(format!("?command script import {}", quoted(&folder.join("lldb_lookup.py"))?));
            commands.push(format!("?command source -s true {}", quoted(&folder.join("lldb_commands"))?));
        }
        run_first(body, "initCommands", commands);
        Ok(())
    }

    /// Has a launch open these as the program's stdin, stdout and stderr. The option `stdio` would need LLDB 22.
    pub fn redirect(body: &mut Value, paths: &[PathBuf; 3]) -> error::Result<()> {
        let mut commands = vec![];
        for (stream, path) in ["input", "output", "error"].into_iter().zip(paths) {
            commands.push(format!("settings set target.{stream}-path {}", quoted(path)?));
        }
        run_first(body, "preRunCommands", commands);
        Ok(())
    }
}

/// A path as one word of a command of LLDB's. `settings set` undoes no escapes where other commands do, so none is used.
fn quoted(path: &Path) -> error::Result<String> {
    let text = path.to_string_lossy();
    let quote = if text.contains('\'') { '"' } else { '\'' };
    // LLDB evaluates what is between backticks, and between double quotes it takes two backslashes for one.
    if text.contains([quote, '`', '\n', '\r']) || (quote == '"' && text.contains(r"\\")) {
        bail!("LLDB cannot be given the path {text}. Use a folder without quotes or backticks in its name.");
    }
    Ok(format!("{quote}{text}{quote}"))
}

/// Asks for a line of any source with this file's name. Its folder may be spelt otherwise in the debug information.
fn ask_for_source(path: &str) -> Option<RawRequest> {
    let name = quoted(Path::new(os::file_name(path))).ok()?;
    let command = format!("`source info --count 1 --file {name}");
    Some(RawRequest::new("evaluate", json!({"expression": command, "context": "repl"})))
}

/// LLDB leaves the hash of a Rust symbol on a frame's name, where it would pass for the function's own name.
fn drop_hash(frame: &mut Value) {
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    if let Some((name, _)) = frame["name"].as_str().and_then(|it| it.rsplit_once("::h")).filter(|(_, end)| is_hash(end))
    {
        frame["name"] = name.into();
    }
}

fn objects<'a>(body: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> {
    body.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().filter(|each| each.is_object())
}

impl Dialect for PlainLldb {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    /// lldb-dap does not say why a breakpoint is not verified. And any stop that a step starts from has its locals read.
    fn ask_first(&self, request: &RawRequest) -> Option<RawRequest> {
        match request.command.as_str() {
            "setBreakpoints" => ask_for_source(request.arguments["source"]["path"].as_str()?),
            "scopes" => lock(&self.places).ask_for_code(&request.arguments["frameId"]),
            _ => None,
        }
    }

    fn request(&self, mut request: RawRequest) -> Option<RawRequest> {
        if ["continue", "next", "stepIn", "stepOut"].contains(&request.command.as_str()) {
            lock(&self.entries).resume();
            lock(&self.places).resume(&mut request);
        } else if request.command == "stackTrace" {
            lock(&self.entries).widen(&mut request.arguments);
        }
        Some(request)
    }

    fn response(&self, asked: &RawRequest, result: Result<Value, String>) -> Result<Value, String> {
        let lacks_file = std::mem::take(&mut *lock(&self.lacks_file));
        let mut body = result?;
        match asked.command.as_str() {
            "evaluate" => {
                *lock(&self.lacks_file) = body["result"].as_str().is_some_and(|it| it.contains(NO_SUCH_SOURCE))
            }
            "setBreakpoints" if lacks_file => {
                for breakpoint in objects(&mut body, "breakpoints").filter(|each| each["verified"] != true) {
                    (breakpoint[FACT], breakpoint["message"]) = (json!(Fact::NotLoaded), NOT_LOADED.into());
                }
            }
            "setFunctionBreakpoints" => lock(&self.entries).note_breakpoints(&asked.arguments, &body),
            "stackTrace" => {
                objects(&mut body, "stackFrames").for_each(drop_hash);
                lock(&self.entries).correct_stack(&asked.arguments, &mut body);
                lock(&self.places).note_stack(&asked.arguments, &body);
            }
            "disassemble" => lock(&self.places).note_code(&asked.arguments, &body),
            "variables" => objects(&mut body, "variables").for_each(|each| results::name_result(each, self.is_rust)),
            _ => {}
        }
        Ok(body)
    }

    fn event(&self, mut event: RawEvent) -> Vec<RawEvent> {
        let body = &mut event.body;
        if event.name == "stopped" {
            lock(&self.entries).note_stop(body);
        }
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
