//! How each of the three debuggers is started, with the inspector loaded into it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::adapter::{self, Adapter, Kind};
use super::binary::{Binary, DebugInfo};
use super::dialect::{LIBRARIES, Native, Origin};
use crate::adapters::Exceptions;
use crate::dap::RawRequest;
use crate::error::{Attempt, Result};
use crate::languages::{Common, Plan, Role, Transport};
use crate::os::{Command, Listener};

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("inspector/", $name, ".py")))),*] };
}

const INSPECTOR: [(&str, &str); 16] = modules!(
    "__init__",
    "arithmetic",
    "breakpoints",
    "evaluate",
    "gdb_types",
    "in_gdb",
    "in_lldb",
    "lldb_types",
    "model",
    "parse",
    "places",
    "requests",
    "returns",
    "rust",
    "settings",
    "show"
);

/// Steps do not enter these functions. LLDB may show Rust's `<T as core::…>` as `_$LT$T$u20$as$u20$core..`.
const STANDARD: &str = "^(std|core|alloc|hashbrown|__gnu_cxx)::|^(<|_[$]LT[$])([A-Za-z0-9]+.as.|[A-Za-z0-9]+[$]u20[$]as[$]u20[$])?(std|core|alloc)(::|[.][.])";

/// Options that LLDB's adapters take as they are.
const LLDB_OPTIONS: [&str; 6] =
    ["initCommands", "preRunCommands", "postRunCommands", "stopCommands", "exitCommands", "sourceMap"];

/// What all the debuggers of one run have in common.
pub struct Debugger {
    adapter: Adapter,
    scratch: PathBuf,
    settings: Value,
    options: Map<String, Value>,
    pub warnings: Vec<String>,
}

impl Debugger {
    /// With `follows`, a process that execs is let go, since its new image gets a debugger of its own.
    pub fn new(common: &Common, sources: &[PathBuf], follows: bool) -> Result<Self> {
        let adapter = adapter::find(common)?;
        let mut options = common.options.clone();
        options.remove("program");
        let is_passed =
            |(name, _): &(String, Value)| adapter.kind != Kind::Gdb && LLDB_OPTIONS.contains(&name.as_str());
        let (options, ignored): (Map<_, _>, Map<_, _>) = options.into_iter().partition(is_passed);
        let warn =
            |name| format!("The option {name} means nothing under {} here, and was ignored.", adapter.kind.name());
        let warnings = ignored.keys().map(warn).collect();
        let settings = json!({
            "adapter": adapter.kind.name(),
            "crashes": common.exceptions != Exceptions::None,
            "follows": follows,
            "avoid": if common.just_my_code { STANDARD } else { "" },
            "libraries": LIBRARIES,
            "sources": sources.iter().chain([&common.cwd]).map(|folder| folder.to_string_lossy()).collect::<Vec<_>>(),
        });
        write_inspector(&common.scratch).attempt("write the inspector")?;
        Ok(Self { adapter, scratch: common.scratch.clone(), settings, options, warnings })
    }

    /// The plan of a run whose processes all come as children.
    pub fn plan_nothing(&self) -> Plan {
        let dialect = Native::new(self.adapter.kind, Origin::Launch, false, false, true);
        Plan::new(Arc::new(dialect), Transport::FirstChild, RawRequest::new("launch", Value::Null))
    }

    pub fn plan(&self, path: &Path, binary: Binary, origin: Origin, stop_on_entry: bool) -> Result<Plan> {
        let (kind, mut settings) = (self.adapter.kind, self.settings.clone());
        let paused = matches!(origin, Origin::Core(_)) || (stop_on_entry && !origin.is_new());
        settings["program"] = path.to_string_lossy().into();
        (settings["rust"], settings["paused"]) = (binary.is_rust.into(), paused.into());
        match &origin {
            Origin::Launch => {}
            Origin::Process(pid) | Origin::Child(pid) => settings["pid"] = json!(pid),
            Origin::Core(core) => settings["core"] = json!(core.to_string_lossy()),
        }
        let command = Command::new(&self.adapter.path);
        let (command, transport) = match kind {
            Kind::Gdb => {
                let load = format!("python {}.install()", import("in_gdb"));
                let quiet = ["-q", "-nx", "-i", "dap", "-iex", "set debuginfod enabled off", "-iex", &load];
                (command.args(quiet).arg(path), Transport::Stdio)
            }
            Kind::LldbDap => (command, Transport::Stdio),
            Kind::CodeLldb => {
                let (listener, port) = Listener::loopback()?;
                (command.args(["--connect", &port.to_string()]), Transport::Accept(listener))
            }
        };
        let command = command.env("MCP_INSPECTOR", &self.scratch).env("MCP_INSPECTOR_SETTINGS", settings.to_string());
        let mut command = command.cwd(&self.scratch);
        // Either debugger would download symbols, and the user's Python is not the debugger's.
        command.env.extend(["DEBUGINFOD_URLS", "PYTHONHOME", "PYTHONPATH"].map(|name| (name.to_owned(), None)));
        let body = if kind == Kind::Gdb { json!({}) } else { self.lldb_body(binary, &origin, &settings) };
        let request = RawRequest::new(if origin == Origin::Launch { "launch" } else { "attach" }, body);
        let dialect = Native::new(kind, origin, binary.is_rust, stop_on_entry, settings["follows"] == true);
        Ok(Plan::new(Arc::new(dialect), transport, request).with(Role::Adapter, command))
    }

    fn lldb_body(&self, binary: Binary, origin: &Origin, settings: &Value) -> Value {
        let avoid = settings["avoid"].as_str().filter(|avoid| !avoid.is_empty()).unwrap_or("^$");
        let mut commands = vec![
            format!("script {}.install(lldb.debugger)", import("in_lldb")),
            "settings set target.preload-symbols false".into(),
            "settings set plugin.jit-loader.gdb.enable off".into(),
            // Reading the C library's own debug information would double the time of a launch.
            format!("settings set symbols.enable-external-lookup {}", binary.debug_info == DebugInfo::Apart),
            format!("settings set target.process.thread.step-avoid-regexp {avoid}"),
        ];
        let mut body = Value::Object(self.options.clone());
        commands.extend(serde_json::from_value::<Vec<String>>(body["initCommands"].take()).unwrap_or_default());
        body["initCommands"] = json!(commands);
        body["program"] = settings["program"].clone();
        body["stopOnEntry"] = settings["paused"].clone();
        match (self.adapter.kind, origin) {
            (Kind::CodeLldb, _) => {
                body["targetCreateCommands"] = json!(["mcp-open"]);
                body["processCreateCommands"] = json!([]);
            }
            (_, Origin::Launch) => body["launchCommands"] = json!(["mcp-start"]),
            (_, Origin::Process(pid) | Origin::Child(pid)) => body["pid"] = json!(pid),
            (_, Origin::Core(_)) => body["coreFile"] = settings["core"].clone(),
        }
        body
    }
}

fn write_inspector(folder: &Path) -> std::io::Result<()> {
    let package = folder.join("mcp_inspector");
    crate::os::make_folder(&package)?;
    INSPECTOR.iter().try_for_each(|(name, code)| fs::write(package.join(format!("{name}.py")), code))
}

/// The folder comes through the environment, so that no path needs quoting for a debugger's command line.
fn import(module: &str) -> String {
    format!(
        "import os, sys; sys.path.append(os.environ['MCP_INSPECTOR']); import mcp_inspector.{module}; mcp_inspector.{module}"
    )
}
