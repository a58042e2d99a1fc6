//! Chooses the Python that runs the program. Links are never resolved: a venv's `python` is one.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Result, bail};
use crate::os::{IS_WINDOWS, find_program, given_variable, has_folder, program_at, program_from_env};

/// The folder of a venv that holds its programs.
pub const VENV_PROGRAMS: &str = if IS_WINDOWS { "Scripts" } else { "bin" };
/// On Windows, `python3` is often only a link to the Store.
const USUAL_NAMES: &[&str] = if IS_WINDOWS { &["python", "py", "python3"] } else { &["python3", "python"] };

pub struct Interpreter {
    pub path: PathBuf,
    /// The user or the project chose it, as opposed to its being first on `PATH`.
    pub chosen: bool,
}

impl Interpreter {
    /// In order: `named`, `PYTHON_PATH`, the venv that `env` activates, the one at or above `near` or `cwd`, `PATH`.
    pub fn find(named: Option<&str>, near: &Path, cwd: &Path, env: &[(String, String)]) -> Result<Self> {
        if let Some(name) = named {
            let Some(path) = in_venv(name, near).or_else(|| find_program(name, cwd, env)) else {
                bail!("The Python interpreter {name} is not an executable file. Give the path of one that is.");
            };
            return Ok(Self { path, chosen: true });
        }
        let chosen = program_from_env("PYTHON_PATH")?
            .or_else(|| python_of(&cwd.join(given_variable(env, "VIRTUAL_ENV")?)))
            .or_else(|| venv_python(near))
            .or_else(|| venv_python(cwd));
        if let Some(path) = chosen {
            return Ok(Self { path, chosen: true });
        }
        let Some(path) = USUAL_NAMES.iter().find_map(|name| find_program(name, cwd, env)) else {
            bail!(
                "No {} is on PATH. Install Python 3.10 or later, or set PYTHON_PATH to an interpreter.",
                USUAL_NAMES[0]
            );
        };
        Ok(Self { path, chosen: false })
    }

    /// The one for the server's own folder.
    pub fn usual() -> Result<Self> {
        let cwd = env::current_dir().unwrap_or_default();
        Self::find(None, &cwd, &cwd, &[])
    }
}

/// The venv that a program in its `bin` belongs to.
pub fn venv_of(program: &Path) -> Option<&Path> {
    program.parent()?.parent().filter(|root| root.join("pyvenv.cfg").is_file())
}

fn venv_python(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find_map(|folder| [".venv", "venv", "env"].iter().find_map(|name| python_of(&folder.join(name))))
}

/// The program of this name in the venv at or above `folder`.
pub fn in_venv(name: &str, folder: &Path) -> Option<PathBuf> {
    beside(&venv_python(folder)?, name)
}

/// The program of this name in the interpreter's own folder.
pub fn beside(interpreter: &Path, name: &str) -> Option<PathBuf> {
    if has_folder(name) { None } else { program_at(interpreter.with_file_name(name)) }
}

fn python_of(venv: &Path) -> Option<PathBuf> {
    program_at(venv.join(VENV_PROGRAMS).join("python")).filter(|python| venv_of(python).is_some())
}
