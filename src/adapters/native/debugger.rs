//! How each of the three debuggers is started, with the inspector loaded into it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde::Serialize;
use serde_json::{Map, Value};

use super::dialect::{LIBRARIES, Native};
use super::{Ctest, Hosted, Kind, Origin};
use crate::adapters::Dialect;
use crate::adapters::embedded::NATIVE;
use crate::dap::{RawRequest, preview};
use crate::error::Result;
use crate::json::json;
use crate::os::{self, Command, Listener};

/// Steps do not enter these functions. LLDB may show Rust's `<T as core::…>` as `_$LT$T$u20$as$u20$core..`.
const STANDARD_FUNCTIONS: &str = "^(std|core|alloc|hashbrown|__gnu_cxx)::|^(<|_[$]LT[$])([A-Za-z0-9]+.as.|[A-Za-z0-9]+[$]u20[$]as[$]u20[$])?(std|core|alloc)(::|[.][.])";

/// Options that LLDB's adapters take as they are.
pub const LLDB_OPTIONS: &[&str] =
    &["initCommands", "preRunCommands", "postRunCommands", "stopCommands", "exitCommands", "sourceMap"];

/// What all the debuggers of one run have in common.
pub struct Debugger {
    pub kind: Kind,
    pub path: PathBuf,
    /// The folder that [`write_inspector`] was given.
    pub scratch: PathBuf,
    /// Those of [`LLDB_OPTIONS`] that the caller gave.
    pub options: Map<String, Value>,
    /// Where to look for sources that were compiled elsewhere.
    pub source_folders: Vec<PathBuf>,
    pub stops_at_crashes: bool,
    pub just_my_code: bool,
    /// The run outlasts each debugger, which is dismissed when its process exits or execs. A new image gets another.
    pub follows_children: bool,
    /// Among how many processes the budget for recording tests is divided.
    pub samplers: usize,
}

/// What one debugger works on.
#[derive(Clone, Default)]
pub struct Debuggee {
    pub program: PathBuf,
    pub origin: Origin,
    pub is_rust: bool,
    pub has_separate_debug_file: bool,
    pub stop_on_entry: bool,
    /// The known ways in which its code can run unseen.
    pub blind_spots: Vec<String>,
    /// The test of ctest's that the whole process belongs to.
    pub test: Option<String>,
    /// That test fails unless this process exits with zero, or with this code.
    pub skip_code: Option<u8>,
    /// For the reply, once the debugger has started.
    pub warnings: Vec<String>,
    /// The program, which has no debugger, is ctest or may start it.
    pub ctest: Option<Arc<Ctest>>,
}

pub struct Start {
    pub command: Command,
    /// Where the adapter will connect. Without one it speaks on its stdin and stdout.
    pub listener: Option<Listener>,
    pub request: RawRequest,
}

/// What the inspector knows as `SETTINGS`.
#[derive(Serialize)]
struct Settings {
    adapter: &'static str,
    program: String,
    rust: bool,
    /// Without this, `hosted` and `core`, the start is told the id of a held process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    core: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosted: Option<Hosted>,
    /// Leave the process paused once it is configured.
    paused: bool,
    crashes: bool,
    follows: bool,
    marks_freed: bool,
    /// A pattern for the functions that steps do not enter, or empty.
    avoid: &'static str,
    libraries: &'static [&'static [&'static str]],
    sources: Vec<String>,
    max_text: usize,
    samplers: usize,
    test: Option<String>,
    skip_code: Option<u8>,
}

pub fn write_inspector(scratch: &Path) -> io::Result<()> {
    let package = scratch.join("mcp_inspector");
    os::make_folder(&package)?;
    for (path, code) in NATIVE.all() {
        fs::write(package.join(os::file_name(path)), code)?;
    }
    Ok(())
}

impl Debugger {
    pub fn dialect(&self, debuggee: Debuggee) -> Arc<dyn Dialect> {
        Arc::new(Native::new(self, debuggee))
    }

    pub fn start(&self, debuggee: &Debuggee) -> Result<Start> {
        let settings = self.settings(debuggee);
        let mut command = Command::new(&self.path).cwd(&self.scratch);
        command = command.env("MCP_INSPECTOR", &self.scratch);
        command = command.env("MCP_INSPECTOR_SETTINGS", json!(settings).to_string());
        // Either debugger would download symbols, and the user's Python is not the debugger's.
        let unset = ["DEBUGINFOD_URLS", "PYTHONHOME", "PYTHONPATH", "PYTHONPYCACHEPREFIX"];
        command.env.extend(unset.map(|name| (name.to_owned(), None)));
        let mut listener = None;
        match self.kind {
            Kind::Gdb => {
                let load = format!("python {}.install()", import("in_gdb"));
                command = command.args(["-q", "-nx", "-i", "dap", "-iex", "set debuginfod enabled off", "-iex", &load]);
                command = command.arg(&debuggee.program);
            }
            Kind::LldbDap => {}
            Kind::CodeLldb => {
                let (socket, port) = Listener::loopback()?;
                command = command.args(["--connect", &port.to_string()]);
                listener = Some(socket);
            }
        }
        let body = if self.kind == Kind::Gdb { json!({}) } else { self.lldb_body(debuggee, &settings) };
        let request = RawRequest::new(if debuggee.origin.is_launch() { "launch" } else { "attach" }, body);
        Ok(Start { command, listener, request })
    }

    fn settings(&self, debuggee: &Debuggee) -> Settings {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let (mut pid, mut core, mut hosted) = (None, None, None);
        match &debuggee.origin {
            Origin::Held => {}
            Origin::Hosted(start) => hosted = Some(start.clone()),
            Origin::Process(id) | Origin::Child(id) => pid = Some(*id),
            Origin::Core(file) => core = Some(text(file)),
        }
        Settings {
            adapter: self.kind.name(),
            program: text(&debuggee.program),
            rust: debuggee.is_rust,
            pid,
            core,
            hosted,
            paused: debuggee.origin.is_core() || (debuggee.stop_on_entry && !debuggee.origin.is_new()),
            crashes: self.stops_at_crashes,
            follows: self.follows_children,
            marks_freed: os::may_have_glibc(),
            avoid: if self.just_my_code { STANDARD_FUNCTIONS } else { "" },
            libraries: LIBRARIES,
            sources: self.source_folders.iter().map(text).collect(),
            max_text: preview::MAX_TEXT,
            samplers: self.samplers.max(1),
            test: debuggee.test.clone(),
            skip_code: debuggee.skip_code,
        }
    }

    fn lldb_body(&self, debuggee: &Debuggee, settings: &Settings) -> Value {
        let avoid = if settings.avoid.is_empty() { "^$" } else { settings.avoid };
        let commands = vec![
            format!("script {}.install(lldb.debugger)", import("in_lldb")),
            "settings set target.preload-symbols false".into(),
            "settings set plugin.jit-loader.gdb.enable off".into(),
            // Reading the C library's own debug information would double the time of a launch.
            format!("settings set symbols.enable-external-lookup {}", debuggee.has_separate_debug_file),
            format!("settings set target.process.thread.step-avoid-regexp {avoid}"),
        ];
        let mut body = Value::Object(self.options.clone());
        run_first(&mut body, "initCommands", commands);
        if self.kind == Kind::LldbDap {
            run_first(&mut body, "preRunCommands", vec!["mcp-prepare".into()]);
        }
        body["program"] = json!(settings.program);
        body["stopOnEntry"] = json!(settings.paused);
        match (self.kind, &debuggee.origin) {
            (Kind::CodeLldb, _) => {
                body["targetCreateCommands"] = json!(["mcp-open"]);
                body["processCreateCommands"] = json!([]);
            }
            // Without `!`, lldb-dap would pass over a failure and wait 30 s for the process.
            (_, Origin::Held | Origin::Hosted(_)) => body["launchCommands"] = json!(["!mcp-start"]),
            (_, Origin::Process(pid) | Origin::Child(pid)) => body["pid"] = json!(pid),
            (_, Origin::Core(_)) => body["coreFile"] = json!(settings.core),
        }
        body
    }
}

/// Puts our commands before those that the caller has given for this option.
pub(super) fn run_first(body: &mut Value, option: &str, mut commands: Vec<String>) {
    commands.extend(serde_json::from_value::<Vec<String>>(body[option].take()).unwrap_or_default());
    body[option] = json!(commands);
}

/// Adds the id of the held program to the command with which one of LLDB's adapters will start.
pub(super) fn name_held_process(body: &mut Value, pid: u64) {
    for list in ["launchCommands", "targetCreateCommands"] {
        if let Some(Value::String(command)) = body.get_mut(list).and_then(|commands| commands.get_mut(0)) {
            *command = format!("{command} {pid}");
        }
    }
}

/// The folder comes through the environment, so that no path needs quoting for a debugger's command line.
fn import(module: &str) -> String {
    format!(
        "import os, sys; sys.path.append(os.environ['MCP_INSPECTOR']); import mcp_inspector.{module}; mcp_inspector.{module}"
    )
}
