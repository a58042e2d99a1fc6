//! MCP over HTTP: both transports, the limits on connections, and who may connect.

mod access;
mod connections;
mod disconnects;
mod official;
mod sessions;
mod transports;
pub mod wire;
