//! What the core needs to know of the built-in Node adapter.

use serde_json::Value;

use super::{outline, protocol};
use crate::adapters::{Dialect, Exceptions, Profile};
use crate::dap::{Scope, Variable};
use crate::json::json;

/// What Node and the usual compilers declare in every file.
const BOILERPLATE: [&str; 5] = ["exports", "require", "__filename", "__dirname", "jest"];

pub struct Node(Profile);

impl Node {
    pub fn new() -> Self {
        Self(Profile {
            dumps: false,
            marks_parameters: true,
            traces_calls: true,
            observes: true,
            follows_evaluations: true,
            observes_evaluations: true,
            sees_requests: true,
            watches_steps: true,
            ..Profile::extended("node")
        })
    }
}

impl Dialect for Node {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn exception_breakpoints(&self, mode: Exceptions) -> Value {
        let filter = match mode {
            Exceptions::Uncaught => "uncaught",
            Exceptions::Requests => "requests",
            Exceptions::All => "all",
            Exceptions::None => "none",
        };
        json!({"filters": [filter]})
    }

    fn is_local_scope(&self, scope: &Scope) -> bool {
        scope.name == "Local"
    }

    fn is_assignment(&self, expression: &str) -> bool {
        outline::is_assignment(expression)
    }

    fn root_variable<'a>(&self, expression: &'a str) -> Option<&'a str> {
        outline::root_variable(expression)
    }

    /// A program's own variables may have these names too. A file's scope, or its wrapper's, opens on the first line.
    fn is_special(&self, Variable { name, value, type_name, scope, is_parameter, .. }: &Variable) -> bool {
        let is_of_file = scope.is_none_or(|id| id.unsigned_abs() < protocol::Scope::IDS_IN_A_LINE);
        let is_code = type_name.as_deref() == Some("function") || value.contains("[Getter]");
        let is_boilerplate = match name.as_str() {
            "module" => type_name.as_deref() == Some("Module") || value.contains("exports: "),
            name => BOILERPLATE.contains(&name) || (name.starts_with("__") && is_code),
        };
        !is_parameter && ((is_of_file && is_boilerplate) || (name.starts_with("__") && name.ends_with("__")))
    }
}
