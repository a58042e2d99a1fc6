//! What tells the system's programs from the user's.

use std::env::{self, consts};
use std::path::{Path, PathBuf};

/// The variable with more folders to seek dynamic libraries in.
pub const LIBRARY_PATH: &str = "PATH";

fn windows_folder() -> PathBuf {
    env::var_os("SystemRoot").map_or(r"C:\Windows".into(), PathBuf::from)
}

pub fn is_system_program(path: &Path) -> bool {
    let lower = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
    lower(path).starts_with(lower(&windows_folder()))
}

/// Whether the path is among the system's headers and libraries.
pub fn is_system_source(path: &Path) -> bool {
    path.iter().any(|folder| folder == "Windows Kits" || folder == "Microsoft Visual Studio")
}

pub fn standard_shell() -> PathBuf {
    windows_folder().join("System32").join("cmd.exe")
}

/// For a bug report.
pub fn describe_system() -> String {
    format!("{} {}", consts::OS, consts::ARCH)
}
