//! Processes, sockets and folders: all `unsafe` and all `cfg(os)` code.

mod command;
mod drain;
mod files;
mod find;
mod net;
mod poll;
mod process;
mod stand_in;
mod sweep;
#[cfg(test)]
mod tests;
mod tree;
mod watchdog;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

pub use command::Command;
pub use drain::Drain;
pub use files::{MAX_SOURCE_MIB, PrivateDir, create_private, make_folder, open_regular, read_text};
pub use find::{cache_dir, data_dir, find_program, is_executable, program_from_env, random_hex, search_path};
pub use net::{Acceptor, Address, Listener, Stream};
pub use process::{Child, Exit, Status, is_alive, kill, release, signal_name, signal_usr1, uid};
pub use stand_in::{StandIn, stand_in_main};
pub use system::{CAN_HOLD, Newborn, Nursery, executable_of, hold_peer, peer_uid, program_for, share_heap};
pub use tree::{Process, Tree, listening_ports};
pub use watchdog::{Watchdog, watchdog_main};
