//! A debugger for AI coding agents: an MCP server that drives real debuggers over DAP.

mod adapters;
mod dap;
mod error;
mod languages;
mod mcp;
mod os;
mod redact;
mod sync;

pub use error::Error;
