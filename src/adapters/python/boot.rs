//! The embedded Python: the files that start the debugger in a program, and the request that adds our agent to debugpy.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::adapters::embedded::PYTHON;
use crate::dap::RawRequest;
use crate::error::{Attempt, Result};
use crate::json::json;
use crate::os::{self, Addition, Command};

const LOADER: &str = "boot/_mcp_debugger_loader.py";

/// The modules of `agent`. Each comes after those that it imports.
const AGENT: &str = "protocol threads room c_api quiet imports files unseen patches source objects snapshots arrays \
    reprs previews contents evaluation awaiting variables gates engine rules breakpoints output timers stops steps \
    watch failures tracebacks stacks lost_lines hooks frames calls traced_evaluation functions covering call_log \
    call_hooks observer runners doctests related web blind_spots children leadership inspection server";
const OWN_ENGINE: &str = "connection own_engine monitoring tripwires tracing start";
const PYDEVD_ENGINE: &str = "pydevd_engine";

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub just_my_code: bool,
    pub stop_on_entry: bool,
    pub roots: Vec<Root>,
}

/// A folder of sources here, and the same folder as the program knows it. The agent maps these, not the core, because
/// only the program's process can find the folder there and resolve its links.
#[derive(Clone, Serialize)]
pub struct Root {
    pub local: String,
    /// Without it, the agent looks for the folder that holds `names`.
    pub remote: Option<String>,
    pub names: Vec<String>,
}

pub struct Boot {
    /// Holds the boot files. The agent knows it by name, and hides its frames.
    pub folder: PathBuf,
    /// Where each debugged process connects. Only our user can reach it, and it has none of TCP's delays.
    pub socket: PathBuf,
}

impl Boot {
    /// With `debugpy`, the folder of that package, it is the engine.
    pub fn write(scratch: &Path, settings: &Settings, debugpy: Option<&Path>, children: bool) -> Result<Self> {
        let (folder, socket) = (scratch.join("_mcp_debugger"), scratch.join("python.sock"));
        let agent = agent_with(OWN_ENGINE);
        let cache =
            os::cache_dir().unwrap_or(folder.clone()).join(format!("python-agent-{:016x}", fingerprint(&agent)));
        let mut settings = json!(settings);
        settings["debugpy"] = json!(debugpy.map(Path::to_string_lossy));
        settings["server"] = json!(std::process::id());
        settings["children"] = json!(children);
        for (name, path) in [("boot", &folder), ("socket", &socket), ("cache", &cache)] {
            settings[name] = json!(path.to_string_lossy());
        }
        write_files(&folder, &settings.to_string(), &json!(agent).to_string())
            .attempt(format_args!("write the debugger's start-up files to {}", folder.display()))?;
        Ok(Self { folder, socket })
    }

    /// Has each Python process load the debugger.
    pub fn preload(&self, is_guest: bool) -> Vec<Addition> {
        let role = if is_guest { "guest" } else { "program" };
        vec![Addition::set("MCP_DEBUGGER_FIRST", role), Addition::folder("PYTHONPATH", &self.folder)]
    }

    /// The script that runs a program with the debugger, where Python's options turn [`Self::preload`] off.
    pub fn runner(&self) -> PathBuf {
        self.folder.join("run.py")
    }

    /// The command that loads the debugger into a running process, and then relays DAP over its own stdin and stdout.
    pub fn injector(&self, python: &Path, pid: u32) -> Command {
        Command::new(python).arg(self.folder.join("inject.py")).arg(pid.to_string()).args(os::executable_of(pid))
    }
}

/// The name and the text of each module.
fn agent_with(engine: &'static str) -> Vec<(&'static str, &'static str)> {
    let names = AGENT.split(' ').chain(engine.split(' '));
    names.map(|name| (name, PYTHON.text(&format!("agent/{name}.py")))).collect()
}

fn write_files(folder: &Path, settings: &str, agent: &str) -> std::io::Result<()> {
    os::make_folder(folder)?;
    for (path, text) in PYTHON.all() {
        if let Some(name) = path.strip_prefix("boot/") {
            fs::write(folder.join(name), text)?;
        }
    }
    fs::write(folder.join("agent.json"), agent)?;
    fs::write(folder.join("settings.json"), settings)
}

fn fingerprint(sources: &[(&str, &str)]) -> u64 {
    let mut hasher = DefaultHasher::new();
    (PYTHON.text(LOADER), sources).hash(&mut hasher);
    hasher.finish()
}

/// `boot` is the folder of a launch. JSON's strings and arrays are Python's too, so nothing here needs quoting.
pub fn add_agent_to_debugpy(settings: &Settings, boot: Option<&Path>, is_first: bool) -> RawRequest {
    let mut settings = json!(settings);
    settings["boot"] = json!(boot.map(Path::to_string_lossy));
    settings["isFirst"] = json!(is_first && boot.is_some());
    let agent = agent_with(PYDEVD_ENGINE);
    // A program that another release of the server once attached to still has that release's modules.
    let arguments = json!([format!("_mcp_debugger_{:x}", fingerprint(&agent)), agent, settings.to_string()]);
    let define = format!("exec(compile({}, '<mcp-debugger loader>', 'exec'), names)", json!(PYTHON.text(LOADER)));
    let expression = format!("(lambda names: {define} or names['join_debugpy'](*{arguments}))(dict())");
    RawRequest::new("evaluate", json!({"expression": expression, "context": "watch"}))
}
