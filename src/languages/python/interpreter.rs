//! Chooses the Python that runs the program. Links are never resolved: a venv's `python` is one.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Result, error};
use crate::os::{find_program, is_executable, program_from_env};

pub struct Interpreter {
    pub path: PathBuf,
    /// The user or the project chose it, as opposed to its being first on `PATH`.
    pub chosen: bool,
}

impl Interpreter {
    /// In order: `named`, `PYTHON_PATH`, the venv that `env` activates, the one at or above `near` or `cwd`, `PATH`.
    pub fn find(named: Option<&str>, near: &Path, cwd: &Path, env: &[(String, String)]) -> Result<Self> {
        if let Some(name) = named {
            let in_venv = || Some(venv_python(near)?.with_file_name(name)).filter(|path| is_executable(path));
            let found = if name.contains('/') { None } else { in_venv() }.or_else(|| find_program(name, cwd, env));
            return found.map(|path| Self { path, chosen: true }).ok_or_else(|| {
                error!("The Python interpreter {name} is not an executable file. Give the path of one that is.")
            });
        }
        let activated = env.iter().rev().find(|(name, _)| name == "VIRTUAL_ENV");
        let chosen = program_from_env("PYTHON_PATH")?
            .or_else(|| python_of(&cwd.join(&activated?.1)))
            .or_else(|| venv_python(near))
            .or_else(|| venv_python(cwd));
        let on_path = || ["python3", "python"].iter().find_map(|name| find_program(name, cwd, env));
        let (is_chosen, found) = (chosen.is_some(), chosen.or_else(on_path));
        found.map(|path| Self { path, chosen: is_chosen }).ok_or_else(|| {
            error!("No python3 is on PATH. Install Python 3.10 or later, or set PYTHON_PATH to an interpreter.")
        })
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

pub fn venv_python(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find_map(|folder| [".venv", "venv", "env"].iter().find_map(|name| python_of(&folder.join(name))))
}

fn python_of(venv: &Path) -> Option<PathBuf> {
    Some(venv.join("bin/python")).filter(|python| venv_of(python).is_some() && is_executable(python))
}
