//! Scripts: straight-line, blocking sequences of requests and waits. They know no MCP and no language.

pub mod inspect;
pub mod mirror;
pub mod observe;
pub mod paths;
pub mod start;
pub mod stops;
pub mod trace;
mod worker;
