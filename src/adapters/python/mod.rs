//! Python: an agent of ours runs inside the program, and speaks DAP straight to us.
//!
//! `boot/` gets it into a process. `agent/` answers the requests, on our own engine or on debugpy's.
//!
//! Private to this adapter:
//! - `settings.json`, beside the boot files, has the [`Settings`] and the socket that each process connects to.
//! - `MCP_DEBUGGER_FIRST` gives a Python its role, and is not passed on to its children. It is `program` for a launch's
//!   own, which must fail if it cannot be debugged, `guest` behind another language's program or a wrapper, and `task`
//!   for a command of tox.
//! - With debugpy, the first request after `initialized` is an `evaluate` that loads the agent from text and gives it
//!   its settings. That is the one way in that also reaches a debugpy on another machine.
//! - A process that cannot be debugged connects all the same, says why, sends `terminated`, and hangs up.
//! - A `dataId` is a frame's id and an expression, with a space between.
//! - A process with a role notes its stdout in an empty file `stdout-DEVICE-INODE`, beside the boot files.
//! - On SIGURG, a launched process on our engine appends its stacks to `stacks-PID`, beside the boot files.

mod boot;
mod dialect;
mod stacks;

pub use boot::{Boot, Root, Settings};
pub use dialect::Python;

/// The agent reaches into this release's internals, and is tested against it.
pub const REQUIREMENT: &str = "debugpy==1.8.23";
