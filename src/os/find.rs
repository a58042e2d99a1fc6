//! Finding programs and the user's folders.

use std::env;
use std::path::{Path, PathBuf};

use super::platform::disk::{fill_with_random, is_executable};
use super::{IS_WINDOWS, given_variable, has_folder, variable};
use crate::error::{Attempt, Result, error};

/// The folders of `PATH`: the one in `env` if it has one, else the server's.
pub fn search_path(env: &[(String, String)]) -> Vec<PathBuf> {
    let given = given_variable(env, "PATH").map(Into::into);
    env::split_paths(&given.or_else(|| env::var_os("PATH")).unwrap_or_default()).collect()
}

/// Finds an executable file as a shell in `cwd` would. Links are not resolved.
///
/// On Windows `cwd` itself is searched too. Unlike in cmd.exe it comes last, so that no project's file passes for Node.
pub fn find_program(name: &str, cwd: &Path, env: &[(String, String)]) -> Option<PathBuf> {
    let mut folders = if has_folder(name) { vec![] } else { search_path(env) };
    if IS_WINDOWS || has_folder(name) {
        folders.push(PathBuf::new());
    }
    let extensions = implied_extensions(env);
    folders
        .iter()
        .find_map(|folder| with_any_extension(cwd.join(folder).join(name).components().collect(), &extensions))
}

/// The executable file at this path, which on Windows may leave out its extension.
pub fn program_at(path: PathBuf) -> Option<PathBuf> {
    with_any_extension(path, &implied_extensions(&[]))
}

fn implied_extensions(env: &[(String, String)]) -> Vec<String> {
    if !IS_WINDOWS {
        return vec![];
    }
    let listed = variable(env, "PATHEXT").unwrap_or(".com;.exe;.bat;.cmd".into());
    listed.split(';').filter_map(|it| Some(it.strip_prefix('.')?.to_ascii_lowercase())).collect()
}

fn with_any_extension(path: PathBuf, extensions: &[String]) -> Option<PathBuf> {
    if is_executable(&path) {
        return Some(path);
    }
    extensions.iter().map(|extension| path.with_added_extension(extension)).find(|path| is_executable(path))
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
    let usual = || if IS_WINDOWS { absolute("LOCALAPPDATA") } else { Some(absolute("HOME")?.join(under_home)) };
    Some(absolute(variable).or_else(usual)?.join("mcp-debugger"))
}

/// `bytes` random bytes in hexadecimal, fit for secrets.
pub fn random_hex(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    fill_with_random(&mut random).attempt("get random bytes from the system")?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}
