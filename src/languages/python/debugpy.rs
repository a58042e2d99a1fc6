//! Finds and installs debugpy. Any interpreter can use any copy, so a project needs none of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::interpreter::Interpreter;
use crate::error::{Error, Result, error};
use crate::languages::{Finished, Install, Probe};
use crate::os::{Command, data_dir};

/// The agent reaches into this release's internals, and is tested against it.
const REQUIREMENT: &str = "debugpy==1.8.23";

const LOCATE: &str = "import importlib.util as u; print(u.find_spec('debugpy').submodule_search_locations[0])";

pub enum Search {
    Found(PathBuf),
    /// Only the interpreter can tell where its packages are.
    Ask(Command),
}

/// Looks in the user's data folder, then among the packages of `interpreter` and of the server's usual one.
pub fn find(interpreter: &Path, done: &[Finished]) -> Result<Search> {
    let mut interpreters = vec![interpreter.to_owned()];
    interpreters.extend(Interpreter::usual().ok().map(|usual| usual.path).filter(|usual| usual != interpreter));
    let answered = || done.iter().find(|answer| answer.success).map(|answer| answer.stdout.trim().into());
    let found = installed().or_else(|| interpreters.iter().find_map(|path| among_packages(path))).or_else(answered);
    match (found, interpreters.get(done.len())) {
        (Some(folder), _) => Ok(Search::Found(folder)),
        (None, Some(next)) => Ok(Search::Ask(Command::new(next).args(["-c", LOCATE]))),
        (None, None) => Err(missing()),
    }
}

pub fn probe() -> Probe {
    let python = match Interpreter::usual() {
        Ok(interpreter) => interpreter.path,
        Err(cause) => return Probe { missing: Some(cause.to_string()), ..Probe::default() },
    };
    let debugpy = installed().or_else(|| among_packages(&python)).or_else(|| ask(&python));
    let missing = debugpy.is_none().then(|| missing().to_string());
    let found = [("python".to_owned(), python)].into_iter().chain(debugpy.map(|path| ("debugpy".to_owned(), path)));
    Probe { found: found.collect(), missing, note: None }
}

pub fn install() -> Result<Install> {
    let folder = folder().ok_or_else(|| error!("There is no data folder for debugpy. Set HOME or XDG_DATA_HOME."))?;
    let pip = ["-m", "pip", "install", "--disable-pip-version-check", "--upgrade", REQUIREMENT, "--target"];
    // A project's venv often has no pip, so look from outside any project.
    let python = Interpreter::find(None, Path::new("/"), Path::new("/"), &[])?.path;
    Ok(Install::Commands(vec![Command::new(python).args(pip).arg(folder)]))
}

fn missing() -> Error {
    error!("debugpy, the debugger for Python, is not installed. Run `mcp-debugger install python`.")
}

fn folder() -> Option<PathBuf> {
    Some(data_dir()?.join("python"))
}

fn installed() -> Option<PathBuf> {
    debugpy_in(&folder()?)
}

fn among_packages(interpreter: &Path) -> Option<PathBuf> {
    let versions = fs::read_dir(interpreter.parent()?.parent()?.join("lib")).ok()?.flatten();
    versions
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("python3"))
        .find_map(|entry| debugpy_in(&entry.path().join("site-packages")))
}

fn debugpy_in(packages: &Path) -> Option<PathBuf> {
    Some(packages.join("debugpy")).filter(|folder| folder.join("_vendored/pydevd/pydevd.py").is_file())
}

fn ask(python: &Path) -> Option<PathBuf> {
    let answer = std::process::Command::new(python).args(["-c", LOCATE]).stdin(Stdio::null()).output().ok()?;
    answer.status.success().then(|| String::from_utf8_lossy(&answer.stdout).trim().into())
}
