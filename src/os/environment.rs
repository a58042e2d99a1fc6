//! The variables that a launched program will see: the launch's own, over the server's.

use std::env;
use std::ffi::OsStr;
use std::path::Path;

use super::IS_WINDOWS;
use super::paths::LIST_SEPARATOR;

/// The variable as the launch sets it, if it does.
pub fn given_variable<'a>(given: &'a [(String, String)], name: &str) -> Option<&'a str> {
    given
        .iter()
        .rfind(|(set, _)| set == name || (IS_WINDOWS && set.eq_ignore_ascii_case(name)))
        .map(|(_, value)| value.as_str())
}

/// The variable as the program will see it. An empty one counts as unset.
pub fn variable(given: &[(String, String)], name: &str) -> Option<String> {
    let value = given_variable(given, name).map(str::to_owned).or_else(|| env::var(name).ok());
    value.filter(|value| !value.is_empty())
}

/// Holds the spare bytes that [`super::HeldProcess::restore`] needs.
pub const ROOM_VARIABLE: &str = "MCP_DEBUGGER_ROOM";
const ROOM_BYTES: usize = 4096;

/// What a debugger needs in a variable.
#[derive(Debug, Clone, PartialEq)]
pub struct Addition {
    pub name: &'static str,
    pub value: String,
    /// With this the variable is a list, and the value goes before the user's own entries. Otherwise it replaces them.
    pub separator: Option<&'static str>,
}

impl Addition {
    pub fn set(name: &'static str, value: impl AsRef<OsStr>) -> Self {
        Self { name, value: value.as_ref().to_string_lossy().into_owned(), separator: None }
    }

    /// What a process must have inherited for its variables or arguments to be changed.
    pub fn room() -> Self {
        Self::set(ROOM_VARIABLE, ".".repeat(ROOM_BYTES))
    }

    /// For a list such as `PATH`.
    pub fn folder(name: &'static str, folder: &Path) -> Self {
        Self { separator: Some(LIST_SEPARATOR), ..Self::set(name, folder) }
    }

    /// For a list of command-line options.
    pub fn options(name: &'static str, options: &str) -> Self {
        Self { separator: Some(" "), ..Self::set(name, options) }
    }

    /// The variable's new value.
    pub fn before(&self, theirs: Option<&str>) -> String {
        match self.separator.zip(theirs.filter(|theirs| !theirs.is_empty())) {
            Some((separator, theirs)) => format!("{}{separator}{theirs}", self.value),
            None => self.value.clone(),
        }
    }
}

/// The launch's variables, with the additions made.
pub fn with_additions(given: &[(String, String)], additions: &[Addition]) -> Vec<(String, String)> {
    let mut all = given.to_vec();
    for addition in additions {
        let value = addition.before(variable(&all, addition.name).as_deref());
        all.push((addition.name.to_owned(), value));
    }
    all
}
