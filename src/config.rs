//! Settings, from the environment and from `--config`.

use std::env;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Attempt, Error};
use crate::languages::{self, Language};
use crate::os;
use crate::text::Masking;

const MAX_FILE_MIB: u64 = 1;

/// How a [`crate::Debugger`] behaves. Start from [`Config::default`] or [`Config::from_env`], then set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// List only the main tools. The others stay callable.
    pub compact_tools: bool,
    /// An executable that calls [`crate::watchdog`] when run with the argument `watchdog`. It ends launched programs
    /// if this process is killed outright. Without it they are ended only by an orderly shutdown.
    pub watchdog: Option<PathBuf>,
    /// An executable that calls [`crate::stand_in`] when its first argument is `stand-in`. Without it, the processes
    /// that a Go program starts are not debugged.
    pub stand_in: Option<PathBuf>,
    /// Mask secrets in values and output.
    pub redact: bool,
    /// Show only the variables that a call names.
    pub explicit_variables: bool,
    /// The ids of languages to refuse.
    pub disabled_languages: Vec<String>,
    /// What relative paths resolve against, instead of the working directory.
    pub workspace_root: Option<PathBuf>,
    pub(crate) max_value_chars: usize,
    pub(crate) max_variables: usize,
    pub(crate) max_total_chars: usize,
    pub(crate) locals_timeout_ms: usize,
    pub(crate) addressing: Addressing,
    pub(crate) dap_trace: Option<DapTrace>,
    pub(crate) added_languages: Vec<Arc<dyn Language>>,
}

/// The ways of addressing a breakpoint that are offered. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Addressing {
    Line,
    Assert,
    Content,
}

#[derive(Debug, Clone)]
pub(crate) enum DapTrace {
    File(PathBuf),
    PerSession,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            compact_tools: false,
            watchdog: None,
            stand_in: None,
            redact: true,
            explicit_variables: false,
            disabled_languages: vec![],
            workspace_root: None,
            max_value_chars: 1024,
            max_variables: 300,
            max_total_chars: usize::MAX,
            locals_timeout_ms: 1000,
            addressing: Addressing::Content,
            dap_trace: None,
            added_languages: vec![],
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Config").field("compact_tools", &self.compact_tools).finish_non_exhaustive()
    }
}

impl Config {
    /// The defaults, changed by the environment variables that the manual lists.
    pub fn from_env() -> Self {
        let text = |name: &str| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|v| !v.is_empty());
        let word = |name: &str| text(name).unwrap_or_default().to_lowercase();
        let on = |name: &str| matches!(word(name).as_str(), "1" | "true" | "yes");
        let cap =
            |name: &str, default: usize| text(name).and_then(|v| v.parse().ok()).filter(|n| *n > 0).unwrap_or(default);
        let default = Self::default();
        Self {
            redact: !on("DEBUG_MCP_NO_REDACT"),
            explicit_variables: word("DEBUG_MCP_VARIABLE_ACCESS") == "explicit",
            disabled_languages: word("DEBUG_MCP_DISABLE_LANGUAGES").split(',').map(|id| id.trim().to_owned()).collect(),
            workspace_root: text("MCP_WORKSPACE_ROOT").filter(|_| on("MCP_CONTAINER")).map(PathBuf::from),
            max_value_chars: cap("DEBUG_MCP_MAX_VARIABLE_VALUE_CHARS", default.max_value_chars),
            max_variables: cap("DEBUG_MCP_MAX_VARIABLES", default.max_variables),
            max_total_chars: cap("DEBUG_MCP_MAX_VARIABLES_TOTAL_CHARS", default.max_total_chars),
            locals_timeout_ms: cap("DEBUG_MCP_LOCALS_TIMEOUT_MS", default.locals_timeout_ms),
            addressing: match word("DEBUG_MCP_BP_ADDRESSING").as_str() {
                "line" => Addressing::Line,
                "assert" => Addressing::Assert,
                _ => Addressing::Content,
            },
            dap_trace: text("DAP_TRACE_FILE")
                .map(|path| DapTrace::File(path.into()))
                .or(on("DAP_TRACE").then_some(DapTrace::PerSession)),
            ..default
        }
    }

    /// Adds the adapters of a JSON configuration file as languages.
    pub fn load(&mut self, path: &Path) -> Result<(), Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            adapters: Option<Value>,
        }
        let what = format!("read the configuration file {}", path.display());
        let text = os::read_text(path, MAX_FILE_MIB)?;
        let file: File = serde_json::from_str(&text).map_err(|cause| explain_syntax(&text, &cause)).attempt(&what)?;
        if let Some(adapters) = file.adapters {
            self.added_languages.extend(languages::configured(&adapters).attempt(&what)?);
        }
        Ok(())
    }

    pub(crate) fn masking(&self) -> Masking {
        Masking(self.redact)
    }

    /// What relative paths resolve against when no launch says otherwise.
    pub(crate) fn root(&self) -> PathBuf {
        self.workspace_root.clone().or_else(|| env::current_dir().ok()).unwrap_or_else(|| os::root_folder().into())
    }
}

/// The parser's words, and the cause where it is one that they do not name.
fn explain_syntax(text: &str, cause: &serde_json::Error) -> String {
    let line = text.lines().nth(cause.line().saturating_sub(1)).unwrap_or_default();
    match line.as_bytes().get(cause.column().saturating_sub(1)) {
        Some(b'/' | b'#') if cause.is_syntax() => {
            format!("there is a comment at line {}, and JSON has no comments. Remove it.", cause.line())
        }
        _ if text.trim().is_empty() => "it is empty. Write {} in it, or leave out --config.".into(),
        _ => cause.to_string(),
    }
}
