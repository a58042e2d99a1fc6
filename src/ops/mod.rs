//! Scripts: straight-line, blocking sequences of requests and waits. They know no MCP and no language.

pub mod anchor;
pub mod explain;
mod handshake;
mod hits;
pub mod inspect;
pub mod launch;
pub mod mirror;
pub mod paths;
pub mod reconcile;
pub mod resume;
pub mod source;
pub mod stack;
mod steer;
mod steward;
mod triage;
pub mod wait;
