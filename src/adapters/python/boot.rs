//! The embedded Python: the files that start debugpy in a program, and the request that adds our agent to it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use crate::dap::RawRequest;
use crate::error::{Attempt, Result};
use crate::os::{self, Command};

macro_rules! embed {
    ($folder:literal: $($name:literal),*) => { &[$(($name, include_str!(concat!($folder, "/", $name, ".py")))),*] };
}

const BOOT: &[(&str, &str)] =
    embed!("boot": "sitecustomize", "_mcp_debugger_boot", "_mcp_debugger_blind", "_mcp_debugger_children", "inject");

/// Each comes after those that it imports.
const AGENT: &[(&str, &str)] = embed!("agent": "protocol", "patches", "engine", "files", "source", "objects", "arrays",
    "previews", "contents", "evaluation", "variables", "rules", "breakpoints", "stops", "steps", "watch", "failures",
    "stacks", "frames", "calls", "blind_spots", "inspection", "server");

pub struct Boot {
    /// Holds `sitecustomize.py` and `inject.py`. The agent knows it by name, and hides its frames.
    folder: PathBuf,
    /// Where each debugged process connects. Only our user can reach it, and it has none of TCP's delays.
    pub socket: PathBuf,
}

impl Boot {
    pub fn write(scratch: &Path, debugpy: &Path, children: bool) -> Result<Self> {
        let (folder, socket) = (scratch.join("_mcp_debugger"), scratch.join("python.sock"));
        let settings =
            json!({"debugpy": debugpy.to_string_lossy(), "socket": socket.to_string_lossy(), "children": children});
        write_files(&folder, &settings.to_string())
            .attempt(format_args!("write the debugger's start-up files to {}", folder.display()))?;
        Ok(Self { folder, socket })
    }

    /// Has each Python process that `command` starts load the debugger. `env` is what the launch adds.
    pub fn preload(&self, command: Command, env: &[(String, String)]) -> Command {
        let inherited = os::variable(env, "PYTHONPATH").unwrap_or_default();
        let folders = os::join_path_list([&*self.folder.to_string_lossy(), &inherited]);
        command.env("PYTHONPATH", folders).env("MCP_DEBUGGER_FIRST", "1")
    }

    /// The command that loads the debugger into a running process, and then relays DAP over its own stdin and stdout.
    pub fn injector(&self, python: &Path, pid: u32) -> Command {
        Command::new(python).arg(self.folder.join("inject.py")).arg(pid.to_string())
    }
}

fn write_files(folder: &Path, settings: &str) -> std::io::Result<()> {
    os::make_folder(folder)?;
    for (name, text) in BOOT {
        fs::write(folder.join(format!("{name}.py")), text)?;
    }
    fs::write(folder.join("settings.json"), settings)
}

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

/// JSON's strings and arrays are Python's too, so nothing here needs quoting of its own.
pub fn load_agent(settings: &Settings) -> RawRequest {
    // A program that another release of the server once attached to still has that release's modules.
    let mut hasher = DefaultHasher::new();
    AGENT.hash(&mut hasher);
    let arguments = json!([format!("_mcp_debugger_{:x}", hasher.finish()), AGENT, json!(settings).to_string()]);
    let loader = json!(include_str!("boot/load_agent.py"));
    let run = format!("exec(compile({loader}, '<mcp-debugger loader>', 'exec'), names) or names['load'](*{arguments})");
    RawRequest::new("evaluate", json!({"expression": format!("(lambda names: {run})(dict())"), "context": "watch"}))
}
