//! Finding programs and the user's folders.

use std::env;
use std::ffi::CString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Attempt, Result, error};

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

/// The folders of `PATH`: the one in `env` if it has one, else the server's.
pub fn search_path(env: &[(String, String)]) -> Vec<PathBuf> {
    let given = env.iter().rev().find(|(name, _)| name == "PATH").map(|(_, value)| value.into());
    env::split_paths(&given.or_else(|| env::var_os("PATH")).unwrap_or_default()).collect()
}

/// Finds an executable file as a shell in `cwd` would. Links are not resolved.
pub fn find_program(name: &str, cwd: &Path, env: &[(String, String)]) -> Option<PathBuf> {
    let folders = if name.contains('/') { vec![PathBuf::new()] } else { search_path(env) };
    folders
        .iter()
        .map(|folder| cwd.join(folder).join(name).components().collect())
        .find(|path: &PathBuf| is_executable(path))
}

/// Whether a shell in `cwd` would expand the pattern.
pub fn matches_a_file(cwd: &Path, pattern: &str) -> bool {
    let folder =
        ["\\", "*", "?", "["].iter().fold(cwd.display().to_string(), |it, mark| it.replace(mark, &format!("\\{mark}")));
    let Ok(pattern) = CString::new(Path::new(&folder).join(pattern).display().to_string()) else { return false };
    // SAFETY: all zeroes is a valid `glob_t`, and the pattern outlives the call.
    unsafe {
        let mut found: libc::glob_t = std::mem::zeroed();
        let has_match = libc::glob(pattern.as_ptr(), libc::GLOB_NOSORT, None, &mut found) == 0;
        libc::globfree(&mut found);
        has_match
    }
}

/// The program that an override such as `DLV_PATH` names. A wrong override is an error, never a silent fallback.
pub fn program_from_env(variable: &str) -> Result<Option<PathBuf>> {
    let Some(value) = env::var(variable).ok().filter(|value| !value.is_empty()) else { return Ok(None) };
    let found = find_program(&value, &env::current_dir().unwrap_or_default(), &[]);
    found
        .map(Some)
        .ok_or_else(|| error!("{variable} is {value}, which is not an executable file. Correct or unset it."))
}

/// Where `install` puts adapters. It may not exist yet.
pub fn data_dir() -> Option<PathBuf> {
    user_dir("XDG_DATA_HOME", ".local/share")
}

/// Where things that can be made again are kept. It may not exist yet.
pub fn cache_dir() -> Option<PathBuf> {
    user_dir("XDG_CACHE_HOME", ".cache")
}

fn user_dir(variable: &str, under_home: &str) -> Option<PathBuf> {
    let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute(variable).or_else(|| Some(absolute("HOME")?.join(under_home)))?.join("mcp-debugger"))
}

/// `bytes` random bytes in hexadecimal, fit for secrets.
pub fn random_hex(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    File::open("/dev/urandom").and_then(|mut file| file.read_exact(&mut random)).attempt("read /dev/urandom")?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}
