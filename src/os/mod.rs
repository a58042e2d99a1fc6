//! Processes, sockets and folders: all `unsafe` and all `cfg(os)` code.

mod command;
mod environment;
mod files;
mod find;
mod net;
mod paths;
mod query;
mod unix;

use unix::{poll, system};

pub use command::Command;
pub use environment::{Addition, ROOM_VARIABLE, given_variable, variable, with_additions};
pub use files::{MAX_SOURCE_MIB, PrivateDir, create_private, make_folder, open_regular, read_text};
pub use find::{
    cache_dir, data_dir, find_program, is_executable, matches_a_file, program_from_env, random_hex, search_path,
};
pub use net::{Acceptor, Address, Listener, Stream};
pub use paths::{PathMap, file_name, has_folder, is_inside, join_path_list, root_folder, split_path_list};
pub use query::output_of;
pub use unix::*;
