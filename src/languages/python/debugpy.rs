//! Finds and installs debugpy. Any interpreter can use any copy, so a project needs none of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::interpreter::Interpreter;
use crate::adapters::python::REQUIREMENT;
use crate::error::{Error, Result, bail, error};
use crate::languages::{Finished, Install, Probe};
use crate::os::{Command, IS_WINDOWS, data_dir, root_folder};

const LOCATE: &str = "import importlib.util as u; print(u.find_spec('debugpy').submodule_search_locations[0])";

/// The first release that has all that the agent uses of it.
const OLDEST: [u32; 3] = [1, 8, 6];

pub enum Search {
    Found(PathBuf),
    /// Only the interpreter can tell where its packages are.
    Ask(Command),
}

/// Looks in the user's data folder, then among the packages of `interpreter` and of the server's usual one.
pub fn find(interpreter: &Path, done: &[Finished]) -> Result<Search> {
    if let Some(folder) = installed() {
        return Ok(Search::Found(folder));
    }
    let mut interpreters = vec![interpreter.to_owned()];
    if let Ok(usual) = Interpreter::usual()
        && usual.path != interpreter
    {
        interpreters.push(usual.path);
    }
    if let Some(folder) = interpreters.iter().find_map(|path| among_packages(path)) {
        return Ok(Search::Found(folder));
    }
    if let Some(answer) = done.iter().find(|answer| answer.success) {
        return Ok(Search::Found(answer.stdout.trim().into()));
    }
    let next = interpreters.get(done.len()).ok_or_else(missing)?;
    Ok(Search::Ask(Command::new(next).args(["-c", LOCATE])))
}

pub fn probe() -> Probe {
    let python = match Interpreter::usual() {
        Ok(interpreter) => interpreter.path,
        Err(cause) => return Probe { missing: Some(cause.to_string()), ..Probe::default() },
    };
    let debugpy = installed().or_else(|| among_packages(&python)).or_else(|| Some(ask(&python, LOCATE)?.into()));
    let mut probe = Probe { found: vec![("python".to_owned(), python)], ..Probe::default() };
    if let Some(folder) = debugpy {
        probe.note = too_old(&folder);
        probe.found.push(("debugpy".to_owned(), folder));
    }
    probe
}

fn too_old(folder: &Path) -> Option<String> {
    let text = fs::read_to_string(folder.join("_version.py")).ok()?;
    let version = text.split_once("\"version\": \"")?.1.split('"').next()?;
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    let oldest = OLDEST.map(|number| number.to_string()).join(".");
    (numbers[..] < OLDEST[..]).then(|| {
        format!(
            "debugpy {version} is too old for adapter \"debugpy\" and for attaching by port, which need {oldest}. Run \
             `mcp-debugger install python`."
        )
    })
}

pub fn install() -> Result<Install> {
    let folder = folder().ok_or_else(|| error!("There is no data folder for debugpy. Set HOME or XDG_DATA_HOME."))?;
    let pip = ["-m", "pip", "install", "--disable-pip-version-check", "--upgrade", REQUIREMENT, "--target"];
    // A project's venv often has no pip, so look from outside any project.
    let python = Interpreter::find(None, root_folder(), root_folder(), &[])?.path;
    if ask(&python, "import pip").is_none() {
        bail!(
            "Python needs no install step, unless you want adapter \"debugpy\". That needs pip, which {} lacks. Install \
             pip (on Debian, python3-pip), or run `uv pip install {REQUIREMENT} --target {}`.",
            python.display(),
            folder.display()
        );
    }
    Ok(Install::Commands(vec![Command::new(python).args(pip).arg(folder)]))
}

fn missing() -> Error {
    error!("debugpy is not installed. Run `mcp-debugger install python`, or leave out adapter to use the built-in one.")
}

fn folder() -> Option<PathBuf> {
    Some(data_dir()?.join("python"))
}

fn installed() -> Option<PathBuf> {
    debugpy_in(&folder()?)
}

fn among_packages(interpreter: &Path) -> Option<PathBuf> {
    if IS_WINDOWS {
        let mut roots = interpreter.ancestors().skip(1).take(2);
        return roots.find_map(|root| debugpy_in(&root.join("Lib").join("site-packages")));
    }
    let versions = fs::read_dir(interpreter.parent()?.parent()?.join("lib")).ok()?.flatten();
    versions
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("python3"))
        .find_map(|entry| debugpy_in(&entry.path().join("site-packages")))
}

fn debugpy_in(packages: &Path) -> Option<PathBuf> {
    Some(packages.join("debugpy")).filter(|folder| folder.join("_vendored").join("pydevd").join("pydevd.py").is_file())
}

/// What the code prints, if it succeeds.
fn ask(python: &Path, code: &str) -> Option<String> {
    let answer = std::process::Command::new(python).args(["-c", code]).stdin(Stdio::null()).output().ok()?;
    answer.status.success().then(|| String::from_utf8_lossy(&answer.stdout).trim().into())
}
