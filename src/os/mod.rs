//! Processes, sockets and folders: all `unsafe` and all `cfg(os)` code.

mod command;
mod find;
mod net;

pub use command::Command;
pub use find::{cache_dir, data_dir, find_program, is_executable, program_from_env, random_hex, search_path};
pub use net::{Address, Listener};
