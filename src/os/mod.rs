//! Processes, sockets and folders: all `unsafe` and all `cfg(os)` code.

mod command;
mod drain;
mod environment;
mod exec_shim;
mod files;
mod find;
mod net;
mod paths;
mod poll;
mod process;
mod query;
mod serving;
mod sweep;
mod system_programs;
#[cfg(test)]
mod tests;
mod tree;
mod watchdog;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

pub use command::Command;
pub use drain::Drain;
pub use environment::{Addition, ROOM_BYTES, ROOM_VARIABLE, given_variable, variable, with_additions};
pub use exec_shim::{ExecShim, exec_shim_main, write_script};
pub use files::{MAX_SOURCE_MIB, PrivateDir, create_private, make_folder, open_regular, read_text};
pub use find::{
    cache_dir, data_dir, find_program, is_executable, matches_a_file, program_from_env, random_hex, search_path,
};
pub use net::{Acceptor, Address, Listener, Stream};
pub use paths::{PathMap, file_name, has_folder, is_inside, join_path_list, root_folder, split_path_list};
pub use process::{
    Child, Exit, HeldProcess, MAX_CHILDREN_AT_ONCE, MAX_CHILDREN_IN_ALL, Pipe, PipeId, Status, is_alive, kill,
    parent_of, pipe_id, release, signal_name, signal_urgent, signal_usr1, uid,
};
pub use query::output_of;
pub use serving::{LocalHttp, is_from_another_user, on_end_signal};
pub use system::HeldArguments;
pub use system::{
    CAN_HOLD, SpawnGate, command_line, environment_holds, executable_of, has_variable, hold_peer, invocation_of,
    peer_uid, program_for, share_heap,
};
pub use system_programs::{
    LIBRARY_PATH, behind_gate, describe_system, gains_privileges, is_system_program, is_system_source, standard_shell,
};
pub use tree::{Process, Tree, listening_ports};
pub use watchdog::{Watchdog, watchdog_main};
