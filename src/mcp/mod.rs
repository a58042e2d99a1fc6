//! The Model Context Protocol: one dispatcher for every revision, and the transports that feed it.

mod calls;
mod dispatch;
mod http;
mod jsonrpc;
mod outbox;
mod resources;
mod revision;
mod stdio;
mod workers;

pub use http::{HttpOptions, HttpServer};
pub use stdio::{StreamServer, serve};
