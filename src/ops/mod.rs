//! Scripts: straight-line, blocking sequences of requests and waits. They know no MCP and no language.

pub mod anchor;
mod children;
pub mod compare;
pub mod explain;
pub mod follow;
mod handshake;
pub mod hang;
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
pub mod trial;
pub mod wait;
pub mod watch;
