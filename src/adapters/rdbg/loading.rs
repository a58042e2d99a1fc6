//! The embedded Ruby, and how it gets into a program: through `RUBYOPT` in a launch, or in the `attach` request.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::adapters::embedded::RDBG;
use crate::dap::RawRequest;
use crate::error::{Attempt, Result};
use crate::json::json;
use crate::os::{self, Addition};

/// The files of `extension`, in the order in which they are joined.
const PARTS: &str = "process connection hooks blind_spots code paths evaluation timeouts rules breakpoints step \
    closures locals lines wanted_call trace watch method_hooks runners mocks requests causes failures tests \
    functions places calls observer inspector preview opaque content";
/// Loads the extension into a program that we launch.
const PRELOAD: &str = "preload.rb";
/// Loads it into one that we attach to. rdbg runs this with `req` as the attach request, and `self` as the connection.
const LOADER: &str = "
    source = req['arguments']['mcpExtension']
    eval(source, TOPLEVEL_BINDING.dup, '<internal:mcp_debugger>') unless defined?(::McpDebugger)
    ::McpDebugger.take_over(self, req['arguments'])
";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub stop_on_entry: bool,
    pub just_my_code: bool,
}

fn extension() -> String {
    PARTS.split(' ').map(|name| RDBG.text(&format!("extension/{name}.rb"))).collect()
}

pub fn launch_request(settings: Settings) -> RawRequest {
    RawRequest::new("launch", json!(settings))
}

/// Ruby resolves the links in its files' paths. The extension puts back those of `remote_roots`, which the core maps.
pub fn attach_request(settings: Settings, remote_roots: &[String]) -> RawRequest {
    let mut arguments = json!(settings);
    arguments["remoteRoots"] = json!(remote_roots);
    arguments["rdbgInitialScripts"] = json!([LOADER]);
    arguments["mcpExtension"] = extension().into();
    RawRequest::new("attach", arguments)
}

/// The extension on disk, for the processes of one launch.
pub struct Preload {
    folder: PathBuf,
    /// Where each Ruby process connects.
    pub socket: PathBuf,
}

impl Preload {
    pub fn write(scratch: &Path, is_guest: bool) -> Result<Self> {
        let folder = scratch.join("ruby");
        os::make_folder(&folder).attempt("make a folder for the Ruby extension")?;
        let cache = os::cache_dir().filter(|cache| fs::create_dir_all(cache).is_ok()).unwrap_or_default();
        let write = |name: &str, text: &str| fs::write(folder.join(name), text).attempt("write the Ruby extension");
        write("mcp_debugger.rb", RDBG.text(PRELOAD))?;
        write("mcp_debugger_compiled.rb", RDBG.text("compiled.rb"))?;
        write("mcp_debugger_extension.rb", &extension())?;
        write("cache", cache.to_str().unwrap_or_default())?;
        if !is_guest {
            write("first", "")?;
        }
        Ok(Self { socket: folder.join("dap.sock"), folder })
    }

    /// Has each Ruby process load the extension. `rdbg` is the executable of a copy of the gem to prefer, and `gems` is
    /// a gem home to try last.
    pub fn variables(&self, rdbg: Option<PathBuf>, gems: Option<PathBuf>) -> Vec<Addition> {
        vec![
            // RUBYOPT has no quoting, so the folder goes in RUBYLIB.
            Addition::folder("RUBYLIB", &self.folder),
            Addition::options("RUBYOPT", "-rmcp_debugger"),
            Addition::set("MCP_DEBUGGER_RDBG", rdbg.unwrap_or_default()),
            Addition::set("MCP_DEBUGGER_GEMS", gems.unwrap_or_default()),
            // Bundler itself runs undebugged, so it must start the command afresh rather than load it.
            Addition::set("BUNDLE_DISABLE_EXEC_LOAD", "true"),
        ]
    }
}
