//! What Linux and macOS share. `system` is the part in which they differ.

pub(super) mod disk;
mod drain;
mod exec_shim;
mod hosted;
pub(super) mod local;
pub(super) mod orphans;
mod poll;
mod process;
mod serving;
mod socket_search;
mod sweep;
mod system_programs;
mod terminal;
#[cfg(test)]
mod tests;
pub(super) mod tree;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos/mod.rs")]
mod system;

use std::sync::LazyLock;

use super::*;

pub use drain::Drain;
pub use exec_shim::{ExecShim, exec_shim_main, write_script};
pub use hosted::ExitWatch;
pub use process::{
    Exit, Pipe, PipeId, is_alive, kill, parent_of, pipe_id, release, signal_name, signal_urgent, signal_usr1, uid,
};
pub use serving::{LocalHttp, is_from_another_user, on_end_signal};
pub use system::HeldArguments;
pub use system::{
    SpawnGate, can_hold, command_line, environment_holds, executable_of, has_variable, hold_peer, invocation_of,
    peer_uid, program_for, share_heap,
};
pub use system_programs::{
    LIBRARY_PATH, describe_system, gains_privileges, is_privileged_snap, is_system_program, is_system_source,
    standard_shell,
};
pub use tree::listening_ports;

/// Whether to do things as on macOS. For tests, a variable makes Linux give up what macOS lacks.
fn as_on_macos() -> bool {
    static IS_ASKED: LazyLock<bool> = LazyLock::new(|| std::env::var("DEBUG_MCP_AS_MACOS").is_ok_and(|it| it == "1"));
    cfg!(target_os = "macos") || *IS_ASKED
}

/// Whether [`Activity::reads_stdin`] notices every way to wait for stdin.
pub fn sees_stdin_waits() -> bool {
    !as_on_macos()
}

/// Whether the system's `malloc` may be glibc's, the only one whose free blocks we can tell.
pub fn may_have_glibc() -> bool {
    !as_on_macos()
}
