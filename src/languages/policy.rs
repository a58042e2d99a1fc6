//! What the core asks of a language: is it installed, is this command yours, and how is it started.

use std::path::{Path, PathBuf};

use super::{Attach, Finished, Launch, Sighting, Step};
use crate::error::{Result, bail};
use crate::os::Command;

pub trait Language: Send + Sync {
    fn about(&self) -> About<'_>;

    /// Whether a typed command is this language's. `words` is never empty. Languages are asked in a fixed order, with
    /// native binaries last.
    fn claims(&self, words: &[String], cwd: &Path) -> bool;

    /// Whether this one of [`About::adapters`] has function breakpoints, so that one can be refused before a launch.
    fn has_function_breakpoints(&self, _adapter: &str) -> bool {
        true
    }

    /// Whether a breakpoint's `file`, which does not exist, is a class name. The adapter gets it as the source's path.
    fn is_class_name(&self, _file: &str) -> bool {
        false
    }

    /// Whether the file belongs to an installed package, so that debugging it needs `justMyCode` off.
    fn is_installed_file(&self, _file: &Path) -> bool {
        false
    }

    /// Looks for the toolchain. It must be quick: find files, and run a program only where nothing else can tell.
    fn probe(&self) -> Probe;

    /// How `mcp-debugger install` gets the adapter. The error gives the exact command where we cannot do it ourselves.
    fn install(&self) -> Result<Install>;

    /// `done` holds the result of each [`Step::Run`] asked for so far. Nothing is ever downloaded.
    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step>;

    fn attach(&self, attach: &Attach, done: &[Finished]) -> Result<Step>;

    /// Plans to debug those of its processes that `launch`, which is another's, may start. The plan has no program and
    /// no root target. Its `variables` and its `follower` get the debugger into processes, and it must leave a launch
    /// that starts none of them as it was.
    fn join(&self, _launch: &Launch, _sighting: &Sighting, _done: &[Finished]) -> Result<Step> {
        bail!("it is debugged only when its own program is the command.")
    }

    /// Whether it has [`Self::join`].
    fn can_join(&self) -> bool {
        false
    }

    /// Whether a program that it [claims](Self::claims) only starts its processes, and so runs as a wrapper.
    fn is_build_tool(&self, _program: &str) -> bool {
        false
    }

    /// Whether joining costs nothing until one of its processes starts.
    fn joins_for_free(&self) -> bool {
        false
    }

    /// Whether its launches run undebugged, for others to join.
    fn is_wrapper(&self) -> bool {
        false
    }
}

pub struct About<'a> {
    pub id: &'a str,
    pub display_name: &'a str,
    pub description: &'a str,
    /// Without the dot.
    pub extensions: Vec<&'a str>,
    /// The values that a session's `adapter` may take.
    pub adapters: &'a [&'a str],
    pub attaches: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Probe {
    /// Each tool that was found, and where.
    pub found: Vec<(String, PathBuf)>,
    /// What is missing, and the command that mends it. `None` means that the language works.
    pub missing: Option<String>,
    /// Anything else that a user should know, such as that the language is untested.
    pub note: Option<String>,
}

pub enum Install {
    /// Nothing needs installing, for this reason.
    Needless(String),
    /// Run these in order.
    Commands(Vec<Command>),
}
