//! What Linux and macOS share. `system` is the part in which they differ.

pub(super) mod disk;
mod drain;
mod exec_shim;
pub(super) mod local;
pub(super) mod orphans;
mod poll;
mod process;
mod serving;
mod sweep;
mod system_programs;
#[cfg(test)]
mod tests;
mod tree;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use super::*;

pub use drain::Drain;
pub use exec_shim::{ExecShim, exec_shim_main, write_script};
pub use process::{
    Exit, Pipe, PipeId, is_alive, kill, parent_of, pipe_id, release, signal_name, signal_urgent, signal_usr1, uid,
};
pub use serving::{LocalHttp, is_from_another_user, on_end_signal};
pub use system::HeldArguments;
pub use system::{
    CAN_HOLD, SpawnGate, command_line, environment_holds, executable_of, has_variable, hold_peer, invocation_of,
    peer_uid, program_for, share_heap,
};
pub use system_programs::{
    LIBRARY_PATH, behind_gate, describe_system, gains_privileges, is_system_program, is_system_source, standard_shell,
};
pub use tree::{Tree, listening_ports};
