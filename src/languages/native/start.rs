//! Plans the debugger's start on a built program, a running one or a core file.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::adapter::{self, Adapter, Kind};
use super::binary::{Binary, DebugInfo, Format};
use super::dialect::{LIBRARIES, Native, Origin};
use crate::dap::Request;
use crate::error::{Attempt, Result, bail, error};
use crate::languages::{Attach, Attachee, Common, Exceptions, Launch, Plan, Program, Role, Step, Transport};
use crate::os::{self, Command, Listener};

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

/// The program waits in this script until the debugger has attached. That makes it our child, with our pipes and its
/// true exit status, under any adapter. lldb-dap's `runInTerminal` does the same but takes a second or more.
const GATE: &str = r#"command -p mkfifo "$0" && echo $$ >"$0.pid" && read -r _ <"$0" && exec "$@""#;

/// Steps do not enter these functions. LLDB may show Rust's `<T as core::…>` as `_$LT$T$u20$as$u20$core..`.
const STANDARD: &str = "^(std|core|alloc|hashbrown|__gnu_cxx)::|^(<|_[$]LT[$])([A-Za-z0-9]+.as.|[A-Za-z0-9]+[$]u20[$]as[$]u20[$])?(std|core|alloc)(::|[.][.])";

/// Options that LLDB's adapters take as they are.
const LLDB_OPTIONS: [&str; 6] =
    ["initCommands", "preRunCommands", "postRunCommands", "stopCommands", "exitCommands", "sourceMap"];

/// A built program and how to run it.
pub struct Built {
    pub path: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
}

impl Built {
    pub fn new(path: PathBuf, args: &[String], launch: &Launch) -> Self {
        Self { path, args: args.to_vec(), cwd: launch.common.cwd.clone(), env: launch.env.clone() }
    }
}

/// Splits a launch into its first word, made a path if it names a file, and the arguments.
pub fn split(launch: &Launch) -> (PathBuf, &[String]) {
    match &launch.program {
        Program::Script { path, args } => (path.clone(), args),
        Program::Command(words) => {
            let cwd = &launch.common.cwd;
            let found = os::find_program(&words[0], cwd, &launch.env);
            (found.unwrap_or_else(|| cwd.join(&words[0]).components().collect()), &words[1..])
        }
    }
}

/// Where a lone source file is compiled to, outside the user's tree.
pub fn build_folder(common: &Common) -> Result<PathBuf> {
    let folder = common.scratch.join("build");
    fs::create_dir_all(&folder).attempt("make a folder to build in")?;
    Ok(folder)
}

pub fn launch(common: &Common, built: Built) -> Result<Step> {
    let shown = built.path.display();
    let binary = Binary::read(&built.path).map_err(|cause| error!("{cause}. Build it, or correct the path."))?;
    if !binary.is_native() || binary.is_core {
        bail!("{shown} is not a native executable. Name the built binary or a source file, or give another language.");
    }
    if !os::is_executable(&built.path) {
        bail!("{shown} is not executable. Run `chmod +x` on it.");
    }
    let gate = Command::new("/bin/sh").args(["-c", GATE]).arg(common.scratch.join("gate"));
    let mut program = gate.arg(&built.path).args(&built.args).cwd(&built.cwd).envs(&built.env);
    // Rust flushes each line wherever it goes.
    program.terminal_stdout = !binary.is_rust;
    program.traceable = true;
    let mut plan = plan(common, &built.path, binary, Origin::Launch, &[])?;
    plan.processes.insert(0, (Role::Program, program));
    Ok(plan.into())
}

pub fn attach(attach: &Attach) -> Result<Step> {
    let (path, origin) = match &attach.to {
        Attachee::Port { .. } => bail!("Native programs are attached by process id, not by port. Give `processId`."),
        Attachee::Process(pid) => {
            let given = attach.common.options.get("program").and_then(Value::as_str);
            let path = given.map(|path| attach.common.cwd.join(path)).or_else(|| os::executable_of(*pid));
            let unknown = || {
                error!(
                    "The executable of process {pid} cannot be read. Attach as the user who runs it, and give `program` in `adapterConfig`."
                )
            };
            (path.ok_or_else(unknown)?, Origin::Process(*pid))
        }
        Attachee::Core { core, program } => {
            let file = Binary::read(core)?;
            if !file.is_core && file.format != Format::MachO {
                bail!("{} is not a core file. Give the file that the crash left.", core.display());
            }
            (program.clone(), Origin::Core(core.clone()))
        }
    };
    Ok(plan(&attach.common, &path, Binary::read(&path)?, origin, &attach.source_paths)?.into())
}

fn plan(common: &Common, path: &Path, binary: Binary, origin: Origin, sources: &[PathBuf]) -> Result<Plan> {
    let adapter = adapter::find(common)?;
    let mut warnings = vec![];
    if !binary.has_debug_info() {
        let (shown, fix) = (path.display(), binary.how_to_add_debug_info());
        warnings.push(format!("{shown} has no debug information, so its lines and variables cannot be found. {fix}"));
    }
    let mut options = common.options.clone();
    options.remove("program");
    let (passed, ignored): (Map<_, _>, Map<_, _>) =
        options.into_iter().partition(|(name, _)| adapter.kind != Kind::Gdb && LLDB_OPTIONS.contains(&name.as_str()));
    warnings.extend(
        ignored.keys().map(|name| {
            format!("The option {name} means nothing under {} here, and was ignored.", adapter.kind.name())
        }),
    );

    let paused = matches!(origin, Origin::Core(_)) || (common.stop_on_entry && origin != Origin::Launch);
    let mut settings = json!({
        "adapter": adapter.kind.name(),
        "program": path.to_string_lossy(),
        "rust": binary.is_rust,
        "crashes": common.exceptions != Exceptions::None,
        "paused": paused,
        "avoid": if common.just_my_code { STANDARD } else { "" },
        "libraries": LIBRARIES,
        "sources": sources.iter().chain([&common.cwd]).map(|folder| folder.to_string_lossy()).collect::<Vec<_>>(),
    });
    match &origin {
        Origin::Launch => {}
        Origin::Process(pid) => settings["pid"] = json!(pid),
        Origin::Core(core) => settings["core"] = json!(core.to_string_lossy()),
    }
    write_inspector(&common.scratch, &settings).attempt("write the inspector")?;

    let verb = if origin == Origin::Launch { "launch" } else { "attach" };
    let (command, transport, body) = match adapter.kind {
        Kind::Gdb => (gdb(&adapter, path), Transport::Stdio, json!({})),
        Kind::LldbDap => (
            Command::new(&adapter.path),
            Transport::Stdio,
            lldb_body(&adapter, path, binary, &origin, &settings, passed),
        ),
        Kind::CodeLldb => {
            let (listener, port) = Listener::loopback()?;
            let command = Command::new(&adapter.path).args(["--connect", &port.to_string()]);
            (command, Transport::Accept(listener), lldb_body(&adapter, path, binary, &origin, &settings, passed))
        }
    };
    let mut command = command.env("MCP_INSPECTOR", &common.scratch).cwd(&common.scratch);
    // Either debugger would download symbols, and the user's Python is not the debugger's.
    command.env.extend(["DEBUGINFOD_URLS", "PYTHONHOME", "PYTHONPATH"].map(|name| (name.to_owned(), None)));
    let dialect = Arc::new(Native::new(adapter.kind, origin, binary.is_rust, common.stop_on_entry));
    let mut plan = Plan::new(dialect, transport, Request::new(verb, body)).with(Role::Adapter, command);
    (plan.runtime, plan.warnings) = (Some(path.display().to_string()), warnings);
    Ok(plan)
}

fn write_inspector(folder: &Path, settings: &Value) -> std::io::Result<()> {
    let package = folder.join("mcp_inspector");
    fs::create_dir_all(&package)?;
    INSPECTOR.iter().try_for_each(|(name, code)| fs::write(package.join(format!("{name}.py")), code))?;
    fs::write(folder.join("settings.json"), settings.to_string())
}

/// The folder comes through the environment, so that no path needs quoting for a debugger's command line.
fn import(module: &str) -> String {
    format!(
        "import os, sys; sys.path.append(os.environ['MCP_INSPECTOR']); import mcp_inspector.{module}; mcp_inspector.{module}"
    )
}

fn gdb(adapter: &Adapter, program: &Path) -> Command {
    let load = format!("python {}.install()", import("in_gdb"));
    let quiet = ["-q", "-nx", "-i", "dap", "-iex", "set debuginfod enabled off", "-iex", &load];
    Command::new(&adapter.path).args(quiet).arg(program)
}

fn lldb_body(
    adapter: &Adapter,
    path: &Path,
    binary: Binary,
    origin: &Origin,
    settings: &Value,
    mut body: Map<String, Value>,
) -> Value {
    let mut commands = vec![
        format!("script {}.install(lldb.debugger)", import("in_lldb")),
        "settings set target.preload-symbols false".into(),
        "settings set plugin.jit-loader.gdb.enable off".into(),
        // Reading the C library's own debug information would double the time of a launch.
        format!("settings set symbols.enable-external-lookup {}", binary.debug_info == DebugInfo::Apart),
    ];
    commands.push(match settings["avoid"].as_str().filter(|avoid| !avoid.is_empty()) {
        Some(avoid) => format!("settings set target.process.thread.step-avoid-regexp {avoid}"),
        None => "settings set target.process.thread.step-avoid-regexp ^$".into(),
    });
    let theirs = body.remove("initCommands").and_then(|list| serde_json::from_value::<Vec<String>>(list).ok());
    commands.extend(theirs.unwrap_or_default());
    let mut body = Value::Object(body);
    body["initCommands"] = json!(commands);
    body["program"] = json!(path.to_string_lossy());
    body["stopOnEntry"] = settings["paused"].clone();
    match (adapter.kind, origin) {
        (Kind::CodeLldb, _) => {
            body["targetCreateCommands"] = json!(["mcp-open"]);
            body["processCreateCommands"] = json!([]);
        }
        (_, Origin::Launch) => body["launchCommands"] = json!(["mcp-start"]),
        (_, Origin::Process(pid)) => body["pid"] = json!(pid),
        (_, Origin::Core(core)) => body["coreFile"] = json!(core.to_string_lossy()),
    }
    body
}
