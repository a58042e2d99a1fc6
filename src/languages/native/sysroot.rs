//! Asks rustc for the folder of its toolchain.

use std::path::{Path, PathBuf};

use crate::os::{self, Command};

/// The compiler is the one beside `cargo`, else the one on `PATH`. `cargo_args` may begin with `+toolchain`.
pub fn query(cargo: Option<&Path>, cargo_args: &[String], cwd: &Path) -> Command {
    let beside = cargo.map(|cargo| cargo.with_file_name("rustc")).filter(|path| os::is_executable(path));
    let choice = cargo_args.first().filter(|word| word.starts_with('+'));
    Command::new(beside.unwrap_or_else(|| "rustc".into())).args(choice).arg("--print=sysroot").cwd(cwd)
}

/// A folder in the toolchain, from what the query has printed.
pub fn folder(answer: &str, inside: &str) -> PathBuf {
    Path::new(answer.trim_end()).join(inside)
}
