//! Adapters of our own. Each speaks DAP like any other, so the core has no second path.

pub mod delve;
mod dialect;
mod embedded;
pub mod jdi;
pub mod js_debug;
pub mod mock;
pub mod native;
pub mod netcoredbg;
pub mod node;
pub mod python;
pub mod rdbg;
pub mod syntax;

pub use dialect::*;
