//! Python: pydevd, the engine of debugpy, runs inside the program with an agent of ours, and speaks DAP straight to us.
//!
//! `boot/` starts pydevd in a process. `agent/` answers the requests about breakpoints, stops and values.
//!
//! Private to this adapter:
//! - `settings.json`, beside the boot files, names debugpy's folder and the socket that each process connects to.
//! - `MCP_DEBUGGER_FIRST` marks the first process of a launch, which must fail if it cannot be debugged.
//! - The first request after `initialized` is an `evaluate` that loads the agent from text and gives it its
//!   [`Settings`]. That is the one way in that also reaches a debugpy on another machine.
//! - A process that cannot be debugged connects all the same, says why, sends `terminated`, and hangs up.
//! - A `dataId` is a frame's id and an expression, with a space between.

mod boot;
mod dialect;

pub use boot::{Boot, Root, Settings};
pub use dialect::Debugpy;

/// The agent reaches into this release's internals, and is tested against it.
pub const REQUIREMENT: &str = "debugpy==1.8.23";
