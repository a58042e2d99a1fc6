//! Everything needed to start a run, and to start it again.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::adapters::Exceptions;
use crate::dap::observing::Observe;
use crate::languages::{Attachee, LineResult, Program};

#[derive(Debug, Clone)]
pub struct Recipe {
    pub origin: Origin,
    pub cwd: PathBuf,
    /// What the caller's relative paths resolve against: `cwd`, unless that is only a default of ours.
    pub base: PathBuf,
    pub stop_on_entry: bool,
    pub just_my_code: bool,
    /// Run without any breakpoint.
    pub no_debug: bool,
    pub exceptions: Exceptions,
    /// For an attach: `exceptions` is the caller's choice, not the default.
    pub chose_exceptions: bool,
    pub options: Map<String, Value>,
    pub observe: Option<Observe>,
    pub line_result: LineResult,
}

#[derive(Debug, Clone)]
pub enum Origin {
    Launch { program: Program, env: Vec<(String, String)>, stdin: Option<String> },
    Attach { to: Attachee, source_paths: Vec<PathBuf>, path_mappings: Vec<(PathBuf, PathBuf)>, timeout: Duration },
}

impl Recipe {
    pub fn new(origin: Origin, cwd: PathBuf) -> Self {
        let exceptions = if matches!(origin, Origin::Launch { .. }) { Exceptions::Uncaught } else { Exceptions::None };
        Self {
            origin,
            base: cwd.clone(),
            cwd,
            stop_on_entry: false,
            just_my_code: true,
            no_debug: false,
            exceptions,
            chose_exceptions: false,
            options: Map::new(),
            observe: None,
            line_result: LineResult::default(),
        }
    }

    pub fn attaches(&self) -> bool {
        matches!(self.origin, Origin::Attach { .. })
    }

    /// The host that the user named, in an attach by port.
    pub fn remote_host(&self) -> Option<&str> {
        match &self.origin {
            Origin::Attach { to: Attachee::Port { host, .. }, .. } => Some(host),
            _ => None,
        }
    }
}
