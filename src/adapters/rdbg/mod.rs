//! Ruby: the debug gem (rdbg), with an extension of ours that runs inside the program and answers the requests.
//!
//! Private to this adapter:
//! - `launch` and `attach` carry the [`Settings`]. `attach` also carries the extension's text, as `mcpExtension`,
//!   and the mapped folders, as `remoteRoots`.
//! - The request `mcpExtended` does nothing. It fails where the extension is not in.
//! - A `dataId` is a frame's id and an expression, with a space between.
//! - `MCP_DEBUGGER_RDBG` and `MCP_DEBUGGER_GEMS` tell `preload.rb` where else to look for the gem.
//! - The Ruby that deletes the file `first`, beside `preload.rb`, is the launch's program, and fails if it cannot be
//!   debugged. Any other then connects all the same, says why, sends `terminated`, and runs on.

mod dialect;
mod loading;

pub use dialect::Rdbg;
pub use loading::{Preload, Settings, attach_request, launch_request};
