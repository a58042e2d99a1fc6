//! What tells the system's programs from the user's, and starting a program so that it waits for a debugger.

use std::env::consts;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Command, uid};

const PROGRAM_FOLDERS: [&str; 9] =
    ["/bin", "/sbin", "/lib", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/nix/store", "/snap"];
const SOURCE_FOLDERS: [&str; 4] = ["/usr/include", "/usr/lib", "/usr/lib64", "/usr/local/include"];
/// The variable with more folders to seek dynamic libraries in.
pub const LIBRARY_PATH: &str = if cfg!(target_os = "macos") { "DYLD_FALLBACK_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };
const SET_USER_ID: u32 = 0o4000;

pub fn is_system_program(path: &Path) -> bool {
    PROGRAM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// Whether the path is among the system's headers and libraries.
pub fn is_system_source(path: &Path) -> bool {
    SOURCE_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

pub fn standard_shell() -> PathBuf {
    "/bin/sh".into()
}

/// Whether the program would run with more rights than this server has.
pub fn gains_privileges(program: &Path) -> bool {
    uid() != 0 && program.metadata().is_ok_and(|meta| meta.mode() & SET_USER_ID != 0 && meta.uid() != uid())
}

/// A process that makes the FIFO `gate`, writes its own id to `gate.pid`, waits for a line on the FIFO, and then becomes
/// `program`. Arguments that are added to the command are the program's.
pub fn behind_gate(gate: &Path, program: &Path) -> Command {
    let script = r#"command -p mkfifo "$0" && echo $$ >"$0.pid" && read -r _ <"$0" && exec "$@""#;
    Command::new(standard_shell()).args(["-c", script]).arg(gate).arg(program)
}

/// For a bug report: the system, its kernel, and what it allows a debugger.
pub fn describe_system() -> String {
    let setting = |name: &str| Some(fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().to_owned());
    let facts = [
        Some(format!("{} {}", consts::OS, consts::ARCH)),
        setting("osrelease").map(|release| format!("kernel {release}")),
        setting("yama/ptrace_scope").map(|scope| format!("ptrace_scope {scope}")),
        Some(if uid() == 0 { "as root" } else { "not as root" }.to_owned()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
