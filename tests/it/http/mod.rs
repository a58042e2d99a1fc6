//! MCP over HTTP: both transports, the gate in front of tiny_http, and who gets in.

mod access;
mod gate;
mod official;
mod sessions;
mod transports;
pub mod wire;
