//! A debugger for AI coding agents: an MCP server that drives real debuggers over DAP.
//!
//! Call tools in-process with [`Debugger::call`], or serve MCP with [`serve`] or [`HttpServer`]. The library installs no
//! signal handler, logger or global.
//!
//! ```
//! use mcp_debugger::{Config, Debugger};
//!
//! let debugger = Debugger::new(Config::default());
//! let reply = debugger.call("list_debug_sessions", serde_json::json!({}));
//! assert_eq!(reply.body["count"], 0);
//! ```

mod adapters;
mod config;
mod dap;
mod debugger;
mod error;
mod json;
mod languages;
mod literal;
mod mcp;
mod ops;
mod os;
mod redact;
mod session;
mod setup;
mod sync;
mod text;
mod token;
mod tools;

pub use config::Config;
pub use debugger::{Debugger, Reply};
pub use error::Error;
pub use mcp::{HttpOptions, HttpServer, serve};
#[doc(hidden)]
pub use {
    json::{Fields, Json},
    mcp::StreamServer,
    os::{create_private, on_end_signal, share_heap, shell_word},
    text::nearest,
    tools::WORKFLOW as SKILL,
};

/// Tells whether a native binary can be debugged: its `format`, `debugInfo`, `usable` and a `message`.
pub fn check_rust_binary(path: &std::path::Path) -> Result<serde_json::Value, Error> {
    languages::check_binary(path)
}

/// The body of the process that [`Config::watchdog`] names. It returns once its parent has gone and the programs
/// that the parent launched have been ended.
pub fn watchdog() {
    os::watchdog_main();
}

/// The body of the process that [`Config::stand_in`] names. It becomes the program that it stands in for, and returns
/// only if that cannot be started.
pub fn stand_in() -> std::io::Error {
    os::exec_shim_main(std::env::args_os().skip(2))
}

#[cfg(test)]
#[path = "../tests/it/support/random.rs"]
mod random;
