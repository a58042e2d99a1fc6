//! What tells the system's programs from the user's.

use std::env::consts;
use std::ffi::CStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, mem};

use super::uid;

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

/// Whether the program would run with more rights than this server has. A snap needs them to start.
pub fn gains_privileges(program: &Path) -> bool {
    let is_set_user_id = program.metadata().is_ok_and(|meta| meta.mode() & SET_USER_ID != 0 && meta.uid() != uid());
    (uid() != 0 && is_set_user_id) || is_privileged_snap(program)
}

/// Whether the program is a snap's command, and starts through a helper with more rights than this server has.
pub fn is_privileged_snap(program: &Path) -> bool {
    uid() != 0 && program.canonicalize().is_ok_and(|real| real.ends_with("snap"))
}

fn kernel_release() -> Option<String> {
    // SAFETY: all zeroes is a valid `utsname`, and `uname` ends each of its texts with a zero.
    unsafe {
        let mut names: libc::utsname = mem::zeroed();
        (libc::uname(&mut names) == 0).then(|| CStr::from_ptr(names.release.as_ptr()).to_string_lossy().into_owned())
    }
}

/// For a bug report: the system, its kernel, and what it allows a debugger.
pub fn describe_system() -> String {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
    let facts = [
        Some(format!("{} {}", consts::OS, consts::ARCH)),
        kernel_release().map(|release| format!("kernel {release}")),
        scope.ok().map(|scope| format!("ptrace_scope {}", scope.trim())),
        Some(if uid() == 0 { "as root" } else { "not as root" }.to_owned()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
