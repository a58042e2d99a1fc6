//! Chooses the Python that runs the program. Links are never resolved: a venv's `python` is one.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Result, bail};
use crate::os::{find_program, given_variable, has_folder, is_executable, program_from_env};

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
        let Some(path) = find_program("python3", cwd, env).or_else(|| find_program("python", cwd, env)) else {
            bail!("No python3 is on PATH. Install Python 3.10 or later, or set PYTHON_PATH to an interpreter.");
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
    let program = interpreter.with_file_name(name);
    (!has_folder(name) && is_executable(&program)).then_some(program)
}

fn python_of(venv: &Path) -> Option<PathBuf> {
    Some(venv.join("bin").join("python")).filter(|python| venv_of(python).is_some() && is_executable(python))
}
