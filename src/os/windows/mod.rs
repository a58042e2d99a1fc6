//! Windows. A run's processes are in a Job Object, and local connections are named pipes.

mod absent;
pub(super) mod disk;
mod drain;
mod handles;
mod hosted;
mod job;
pub(super) mod local;
pub(super) mod orphans;
mod pipe;
mod process;
mod security;
mod serving;
mod sockets;
mod system_programs;
mod table;
pub(super) mod tree;

pub use absent::*;
pub use drain::Drain;
pub use pipe::Pipe;
pub use process::{Exit, PipeId, pipe_id, signal_usr1};
pub use serving::{LocalHttp, is_from_another_user, on_end_signal};
pub use system_programs::{LIBRARY_PATH, describe_system, is_system_program, is_system_source, standard_shell};
pub use table::{command_line, executable_of, is_alive, kill, parent_of};
pub use tree::listening_ports;
