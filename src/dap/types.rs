//! The parts of DAP's bodies. Every field is optional on the wire, since adapters differ in what they leave out.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::content::Node;
use super::extension::Fact;

/// The body of the answer to `initialize`.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Capabilities(Map<String, Value>);

#[derive(Debug, Clone, Copy)]
pub enum Capability {
    Cancel,
    ConfigurationDone,
    DataBreakpoints,
    ExceptionFilters,
    ExceptionInfo,
    FunctionBreakpoints,
    Redefine,
    SetVariable,
}

impl Capabilities {
    pub fn has(&self, capability: Capability) -> bool {
        let name = match capability {
            Capability::Cancel => "supportsCancelRequest",
            Capability::ConfigurationDone => "supportsConfigurationDoneRequest",
            Capability::DataBreakpoints => "supportsDataBreakpoints",
            Capability::ExceptionFilters => "exceptionBreakpointFilters",
            Capability::ExceptionInfo => "supportsExceptionInfoRequest",
            Capability::FunctionBreakpoints => "supportsFunctionBreakpoints",
            Capability::Redefine => "supportsMcpRedefine",
            Capability::SetVariable => "supportsSetVariable",
        };
        match self.0.get(name) {
            Some(Value::Bool(has)) => *has,
            Some(Value::Array(offered)) => !offered.is_empty(),
            _ => false,
        }
    }

    pub fn update(&mut self, changes: Self) {
        self.0.extend(changes.0);
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    pub name: Option<String>,
    pub path: Option<String>,
    pub presentation_hint: Option<String>,
}

impl Source {
    pub fn at(path: String) -> Self {
        Self { name: Some(crate::os::file_name(&path).to_owned()), path: Some(path), presentation_hint: None }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StackFrame {
    pub id: i64,
    pub name: String,
    pub source: Option<Source>,
    pub line: i64,
    pub column: i64,
    pub presentation_hint: Option<String>,
}

impl StackFrame {
    pub fn path(&self) -> Option<&str> {
        self.source.as_ref()?.path.as_deref().filter(|path| !path.is_empty())
    }

    pub fn is_in_same_function(&self, other: &Self) -> bool {
        self.name == other.name && self.path() == other.path()
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scope {
    pub name: String,
    pub variables_reference: i64,
    pub expensive: bool,
}

/// A variable, or the body of an `evaluate` response.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Variable {
    pub name: String,
    #[serde(alias = "result")]
    pub value: String,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    pub variables_reference: i64,
    pub evaluate_name: Option<String>,
    pub indexed_variables: Option<u64>,
    pub named_variables: Option<u64>,
    /// Our addition: it is an argument of the frame's function, or its receiver.
    #[serde(rename = "mcpParameter")]
    pub is_parameter: bool,
    /// Our addition: the frame is a file's top level, so that this local is one of the file's own.
    #[serde(rename = "mcpTopLevel")]
    pub is_top_level: bool,
    /// Our addition: tells a local from another of its name that it hides.
    #[serde(rename = "mcpScope")]
    pub scope: Option<i64>,
    /// Our addition: the whole value, where the request asked for it.
    #[serde(rename = "mcpContent", deserialize_with = "Node::deserialize_some")]
    pub content: Option<Node>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub id: i64,
    pub name: String,
}

/// One entry of `setBreakpoints`, which has `line`, or of `setFunctionBreakpoints`, which has `name`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct WantedBreakpoint {
    pub line: Option<i64>,
    pub name: Option<String>,
    pub condition: Option<String>,
    /// The fields with which the dialect has the adapter apply a whole rule.
    #[serde(flatten)]
    pub rule: Option<Value>,
}

/// An adapter's answer for one breakpoint.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Breakpoint {
    pub id: Option<i64>,
    pub verified: bool,
    pub line: Option<i64>,
    pub source: Option<Source>,
    pub message: Option<String>,
    /// Our addition: why it is not verified.
    #[serde(rename = "mcpFact")]
    pub fact: Option<Fact>,
}

/// The body of a `stopped` event.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stopped {
    pub reason: String,
    pub thread_id: Option<i64>,
    pub description: Option<String>,
    pub text: Option<String>,
    pub hit_breakpoint_ids: Option<Vec<i64>>,
    /// Our addition: the adapter's own word, where a dialect has replaced `reason`.
    pub raw_reason: Option<String>,
    /// Our addition: a warning for this stop's report.
    pub warning: Option<String>,
    /// Our addition: the line of the instruction that tripped a watchpoint, where the stop itself is just past it.
    pub write_line: Option<i64>,
    /// Our addition: what the watched expression has become, where the adapter can read it even without its frame.
    pub write_value: Option<Variable>,
    /// Our addition, after a step with `mcpWatch`.
    pub mcp_writes: Vec<super::extension::Write>,
    /// Our addition: the name of the test that the exception fails.
    pub mcp_test: Option<String>,
    /// Our addition: the exception that led to this one.
    pub mcp_cause: Option<super::extension::Related>,
    /// Our addition: the exceptions of a group.
    pub mcp_members: Vec<super::extension::Related>,
}

/// The body of an `exceptionInfo` response.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExceptionInfo {
    pub exception_id: String,
    pub description: Option<String>,
    pub break_mode: Option<String>,
    /// Adapters put fields of their own here, which their dialects read.
    pub details: Value,
    /// Our additions, as in [`Stopped`], for an adapter that cannot add them to the event.
    #[serde(skip_serializing)]
    pub mcp_test: Option<String>,
    #[serde(skip_serializing)]
    pub mcp_cause: Option<super::extension::Related>,
}

impl ExceptionInfo {
    pub fn detailed_message(&self) -> Option<&str> {
        self.details["message"].as_str()
    }

    pub fn stack_trace(&self) -> Option<&str> {
        self.details["stackTrace"].as_str()
    }
}
