//! A process to start, as plain data. Its words are never joined into a line for a shell.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The options after which cmd.exe gets its last word whole, as a line that was typed.
pub const CMD_OPTIONS: [&str; 3] = ["/d", "/s", "/c"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command {
    /// The program, then its arguments.
    pub words: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// Changes to the server's environment, in order; `None` removes a variable.
    pub env: Vec<(String, Option<String>)>,
    /// Make stdout a raw terminal instead of a pipe, so that the program flushes each line.
    pub terminal_stdout: bool,
    /// Let a debugger that the server starts attach to it, where the system would allow only its ancestors.
    pub traceable: bool,
    /// Make it and each of its descendants wait in a [`super::SpawnGate`] as it starts.
    pub holds_children: bool,
    /// Have that gate hold the programs of Go too, which have no C library.
    pub holds_without_libc: bool,
    /// Leave it stopped before its first instruction, until [`super::release`]. Needs [`super::can_hold`].
    pub held: bool,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self::default().arg(program)
    }

    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(words.into_iter().map(|word| word.as_ref().to_string_lossy().into_owned()));
        self
    }

    pub fn cwd(mut self, folder: &Path) -> Self {
        self.cwd = Some(folder.to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.to_owned(), Some(value.as_ref().to_string_lossy().into_owned())));
        self
    }

    pub fn envs(self, pairs: &[(String, String)]) -> Self {
        pairs.iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Makes its changes to the environment in `builder`.
    pub fn apply_env(&self, builder: &mut std::process::Command) {
        for (name, value) in &self.env {
            match value {
                Some(value) => builder.env(name, value),
                None => builder.env_remove(name),
            };
        }
    }
}
