//! debugpy as the core sees it once our agent is inside: nearly plain DAP, with all of our extensions.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::boot::{self, Settings};
use crate::adapters::{Dialect, Profile, syntax};
use crate::dap::{RawRequest, Variable};

pub struct Debugpy {
    profile: Profile,
    settings: Settings,
    /// Only the first process stops on entry.
    entered: AtomicBool,
}

impl Debugpy {
    pub fn new(settings: Settings) -> Self {
        let profile = Profile {
            verified_means_loaded: false,
            marks_parameters: true,
            traces_calls: true,
            ..Profile::extended("debugpy").with_filters(&["uncaught"], &["raised", "uncaught"])
        };
        Self { profile, settings, entered: AtomicBool::new(false) }
    }
}

impl Dialect for Debugpy {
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
        let stop_on_entry = self.settings.stop_on_entry && !self.entered.swap(true, Ordering::Relaxed);
        vec![boot::load_agent(&Settings { stop_on_entry, ..self.settings.clone() })]
    }

    /// Dunder names, and what `import`, `def` and `class` have bound.
    fn is_special(&self, variable: &Variable) -> bool {
        let name = variable.name.as_str();
        let is_dunder = name.starts_with("__") && name.ends_with("__");
        is_dunder || variable.type_name.as_deref() == Some("module") || defined_name(&variable.value) == Some(name)
    }

    /// `<<=` and `>>=` assign too.
    fn is_assignment(&self, expression: &str) -> bool {
        syntax::is_assignment(&expression.replace("<<=", "=").replace(">>=", "="))
    }
}

/// `total` from Python's own `<function Cart.total>`, and `Cart` from `<class 'shop.Cart'>`.
fn defined_name(preview: &str) -> Option<&str> {
    let rest = ["<function ", "<built-in function ", "<class '"].iter().find_map(|kind| preview.strip_prefix(kind))?;
    rest.trim_end_matches(['\'', '>']).rsplit('.').next()
}
