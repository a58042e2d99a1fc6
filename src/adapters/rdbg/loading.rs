//! The embedded Ruby, and how it gets into a program: through `RUBYOPT` in a launch, or in the `attach` request.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use crate::dap::RawRequest;
use crate::error::{Attempt, Result};
use crate::os::{self, Addition};

const EXTENSION: &str = concat!(
    include_str!("extension/process.rb"),
    include_str!("extension/connection.rb"),
    include_str!("extension/hooks.rb"),
    include_str!("extension/blind_spots.rb"),
    include_str!("extension/code.rb"),
    include_str!("extension/paths.rb"),
    include_str!("extension/evaluation.rb"),
    include_str!("extension/timeouts.rb"),
    include_str!("extension/rules.rb"),
    include_str!("extension/breakpoints.rb"),
    include_str!("extension/step.rb"),
    include_str!("extension/closures.rb"),
    include_str!("extension/locals.rb"),
    include_str!("extension/lines.rb"),
    include_str!("extension/wanted_call.rb"),
    include_str!("extension/trace.rb"),
    include_str!("extension/watch.rb"),
    include_str!("extension/method_hooks.rb"),
    include_str!("extension/runners.rb"),
    include_str!("extension/mocks.rb"),
    include_str!("extension/requests.rb"),
    include_str!("extension/causes.rb"),
    include_str!("extension/failures.rb"),
    include_str!("extension/tests.rb"),
    include_str!("extension/functions.rb"),
    include_str!("extension/places.rb"),
    include_str!("extension/calls.rb"),
    include_str!("extension/observer.rb"),
    include_str!("extension/inspector.rb"),
    include_str!("extension/preview.rb"),
    include_str!("extension/opaque.rb"),
    include_str!("extension/content.rb"),
);
/// Loads the extension into a program that we launch.
const PRELOAD: &str = include_str!("preload.rb");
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

pub fn launch_request(settings: Settings) -> RawRequest {
    RawRequest::new("launch", json!(settings))
}

/// Ruby resolves the links in its files' paths. The extension puts back those of `remote_roots`, which the core maps.
pub fn attach_request(settings: Settings, remote_roots: &[String]) -> RawRequest {
    let mut arguments = json!(settings);
    arguments["remoteRoots"] = json!(remote_roots);
    arguments["rdbgInitialScripts"] = json!([LOADER]);
    arguments["mcpExtension"] = EXTENSION.into();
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
        fs::write(folder.join("mcp_debugger.rb"), PRELOAD).attempt("write the Ruby extension")?;
        fs::write(folder.join("mcp_debugger_extension.rb"), EXTENSION).attempt("write the Ruby extension")?;
        if !is_guest {
            fs::write(folder.join("first"), "").attempt("write the Ruby extension")?;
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
