//! Understands commands as people type them: `python -m pkg`, `app.py`, `pytest -k x`, `uv run flask run`.

use std::path::{Path, PathBuf};

use super::interpreter::{Interpreter, beside, in_venv};
use crate::error::{Result, error};
use crate::languages::wrapper;
use crate::os::{IS_WINDOWS, find_program, is_executable, program_name};

/// Scripts that are known by name, since a version manager's shim hides what they are, with the module of each.
const TOOLS: &[(&str, &str)] = &[
    ("pytest", "pytest"),
    ("py.test", "pytest"),
    ("flask", "flask"),
    ("uvicorn", "uvicorn"),
    ("gunicorn", "gunicorn"),
    ("django-admin", "django"),
    ("coverage", "coverage"),
];

/// Each runs a command in the project's environment when followed by `run`.
const RUNNERS: &[&str] = &["uv", "poetry", "pipenv", "pdm", "hatch"];

pub struct Resolved {
    pub words: Vec<String>,
    /// Unknown behind a runner, a shim or a shell script.
    pub interpreter: Option<PathBuf>,
}

impl Resolved {
    pub fn run_by(interpreter: PathBuf, before: &[&str], rest: &[String]) -> Self {
        let mut words = vec![interpreter.to_string_lossy().into_owned()];
        words.extend(before.iter().map(|word| word.to_string()).chain(rest.iter().cloned()));
        Self { words, interpreter: Some(interpreter) }
    }
}

pub fn is_python(words: &[String], cwd: &Path) -> bool {
    let first = words[0].as_str();
    let name = program_name(first);
    let script = || in_venv(first, cwd).or_else(|| find_program(first, cwd, &[]));
    is_interpreter(name)
        || is_source(name)
        || module_of(name).is_some()
        || is_runner(words)
        // There a package's script is an `.exe`.
        || (IS_WINDOWS && in_venv(first, cwd).is_some())
        || script().is_some_and(|script| shebang(&script).is_some())
}

/// `named` is the interpreter that the caller asked for, apart from the command.
pub fn resolve(words: &[String], named: Option<&str>, cwd: &Path, env: &[(String, String)]) -> Result<Resolved> {
    let (first, rest) = (words[0].as_str(), &words[1..]);
    if is_interpreter(program_name(first)) {
        let typed = Some(first).filter(|name| !matches!(*name, "python" | "python3"));
        let script = rest.iter().find(|word| !word.starts_with('-')).filter(|word| is_source(word));
        let near = script.map_or(cwd.to_owned(), |script| cwd.join(script));
        return Ok(Resolved::run_by(Interpreter::find(named.or(typed), &near, cwd, env)?.path, &[], rest));
    }
    if is_source(first) && cwd.join(first).is_file() {
        return Ok(Resolved::run_by(Interpreter::find(named, &cwd.join(first), cwd, env)?.path, &[], words));
    }
    let interpreter = Interpreter::find(named, cwd, cwd, env)?;
    let own = if interpreter.chosen { beside(&interpreter.path, first) } else { None };
    let script = own.clone().or_else(|| find_program(first, cwd, env));
    // A script from another installation would not see the project's packages.
    if let Some(module) = module_of(first)
        && own.is_none()
        && (interpreter.chosen || script.is_none())
    {
        return Ok(Resolved::run_by(interpreter.path, &["-m", module], rest));
    }
    let script = script.ok_or_else(|| {
        error!("{first} is not in {}, the project's venv or PATH. Install it, or give its path.", cwd.display())
    })?;
    let path = script.to_string_lossy().into_owned();
    let wanted = if is_runner(words) { None } else { shebang(&script) };
    // Running the interpreter ourselves drops any `-E` or `-I` on the script's first line.
    Ok(match wanted {
        Some(python) if Path::new(&python).is_absolute() && named.is_none() && is_executable(Path::new(&python)) => {
            Resolved::run_by(python.into(), &[&path], rest)
        }
        Some(_) => Resolved::run_by(interpreter.path, &[&path], rest),
        None => Resolved { words: [&[path], rest].concat(), interpreter: None },
    })
}

pub fn is_interpreter(name: &str) -> bool {
    let version = name.strip_prefix("python").map(|version| version.trim_end_matches(['t', 'd']));
    version.is_some_and(|version| version.chars().all(|letter| letter.is_ascii_digit() || letter == '.'))
}

pub fn is_source(word: &str) -> bool {
    word.ends_with(".py") || word.ends_with(".pyw")
}

fn is_runner(words: &[String]) -> bool {
    let name = program_name(&words[0]);
    // Windows' launcher, which chooses an interpreter.
    (IS_WINDOWS && name == "py") || (RUNNERS.contains(&name) && words.get(1).is_some_and(|word| word == "run"))
}

fn module_of(name: &str) -> Option<&'static str> {
    TOOLS.iter().find(|(tool, _)| *tool == name).map(|(_, module)| *module)
}

/// The Python that a script names on its first line, or on its second where pip had to go through `sh` for a long path.
fn shebang(script: &Path) -> Option<String> {
    let head = wrapper::script_head(script)?;
    let mut lines = head.lines();
    let (first, second) = (lines.next()?, lines.next().unwrap_or_default());
    let through_sh = second.strip_prefix("'''exec' ").and_then(|rest| rest.split(" \"$0\"").next());
    let mut candidates = first.split_whitespace().chain(through_sh.map(|path| path.trim_matches(['"', '\''])));
    candidates.find(|word| is_interpreter(program_name(word))).map(str::to_owned)
}
