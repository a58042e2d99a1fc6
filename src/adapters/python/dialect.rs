//! Our Python agent as the core sees it, on either engine: nearly plain DAP, with all of our extensions.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::boot::{self, Settings};
use super::stacks;
use crate::adapters::{Dialect, Profile, syntax};
use crate::dap::extension::Dump;
use crate::dap::{RawRequest, Variable};

pub struct Python {
    profile: Profile,
    /// The boot folder of a launch.
    boot: Option<PathBuf>,
    /// For the agent that is still to be added, where debugpy is the engine.
    debugpy: Option<Settings>,
    has_first: AtomicBool,
}

impl Python {
    pub fn on_own_engine(boot: Option<PathBuf>) -> Self {
        Self::new("The Python debugger", boot, None)
    }

    pub fn on_debugpy(boot: Option<PathBuf>, settings: Settings) -> Self {
        Self::new("debugpy", boot, Some(settings))
    }

    fn new(name: &str, boot: Option<PathBuf>, debugpy: Option<Settings>) -> Self {
        let profile = Profile {
            verified_means_loaded: false,
            marks_parameters: true,
            traces_calls: true,
            sees_requests: true,
            observes: debugpy.is_none(),
            observes_evaluations: debugpy.is_none(),
            follows_evaluations: debugpy.is_none(),
            dumps_on_signal: boot.is_some() && debugpy.is_none(),
            ..Profile::extended(name).with_filters(&["uncaught"], &["raised", "uncaught"])
        };
        Self { profile, boot, debugpy, has_first: AtomicBool::new(false) }
    }
}

impl Dialect for Python {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn response(&self, asked: &RawRequest, result: Result<Value, String>) -> Result<Value, String> {
        let mut body = result?;
        if asked.command == "initialize" {
            body["supportsDataBreakpoints"] = true.into();
            // The agent owns the ids that these would take. It assigns through `evaluate`.
            body["supportsSetVariable"] = false.into();
            body["supportsSetExpression"] = false.into();
        }
        Ok(body)
    }

    fn setup(&self) -> Vec<RawRequest> {
        let is_first = !self.has_first.swap(true, Ordering::Relaxed);
        self.debugpy.iter().map(|it| boot::add_agent_to_debugpy(it, self.boot.as_deref(), is_first)).collect()
    }

    fn signal_for_dump(&self, pid: u32) -> bool {
        self.boot.as_ref().is_some_and(|boot| stacks::request(boot, pid))
    }

    fn signalled_dump(&self, pid: u32) -> Option<Dump> {
        stacks::read(self.boot.as_ref()?, pid)
    }

    /// Dunder names, and what `import`, `def` and `class` have bound. A parameter may hold the same, and in a function
    /// a module under another name is likely a choice, not an import.
    fn is_special(&self, variable: &Variable) -> bool {
        let name = variable.name.as_str();
        let is_dunder = name.starts_with("__") && name.ends_with("__");
        let is_import = variable.is_top_level && variable.type_name.as_deref() == Some("module");
        !variable.is_parameter && (is_dunder || is_import || defined_name(&variable.value) == Some(name))
    }

    /// `<<=` and `>>=` assign too.
    fn is_assignment(&self, expression: &str) -> bool {
        syntax::is_assignment(&expression.replace("<<=", "=").replace(">>=", "="))
    }
}

/// `total` from Python's own `<function Cart.total>`, `Cart` from `<class 'shop.Cart'>`, and `os` from `<module 'os' …>`.
fn defined_name(preview: &str) -> Option<&str> {
    let kinds = ["<function ", "<built-in function ", "<class '", "<module '"];
    let rest = kinds.iter().find_map(|kind| preview.strip_prefix(kind))?;
    rest.split('\'').next()?.trim_end_matches('>').rsplit('.').next()
}
