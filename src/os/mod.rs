//! Processes, sockets and folders: all `unsafe` and all `cfg(os)` code. `unix` and `windows` have the same items.

mod command;
mod environment;
mod files;
mod find;
mod net;
#[cfg(not(target_os = "linux"))]
mod no_holding;
mod paths;
mod processes;
mod query;
mod quoting;
mod streams;
mod tree;
#[cfg(unix)]
mod unix;
mod watchdog;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as platform;
#[cfg(windows)]
use windows as platform;

pub use command::{CMD_OPTIONS, Command};
pub use environment::{Addition, given_variable, variable, with_additions};
pub use files::{MAX_SOURCE_MIB, PrivateDir, make_folder, open_regular, read_text};
pub use find::{cache_dir, data_dir, find_program, program_at, program_from_env, random_hex, search_path};
pub use net::{Address, Listener, Stream};
pub use paths::{
    PathMap, file_name, has_folder, is_inside, join_path_list, program_name, real_path, root_folder, split_path_list,
    with_own_separators,
};
pub use platform::disk::{create_private, is_executable, matches_a_file, pipe_reader};
pub use platform::local::{Acceptor, has_unix_sockets, socket_for_node};
pub use platform::*;
pub use processes::{Activity, Child, HeldProcess, MAX_CHILDREN_AT_ONCE, MAX_CHILDREN_IN_ALL, Process, Status};
pub use query::output_of;
pub use quoting::shell_word;
pub use streams::NamedStreams;
pub use tree::Tree;
pub use watchdog::{Watchdog, watchdog_main};

/// For where a language or a shell differs on Windows. Both branches are then compiled and linted on every system.
pub const IS_WINDOWS: bool = cfg!(windows);
