//! The bodies that the core reads. Every field is optional on the wire, since adapters differ in what they leave out.

use serde::Deserialize;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    pub path: Option<String>,
    pub presentation_hint: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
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
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub id: i64,
    pub name: String,
}

/// An adapter's answer for one breakpoint.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Breakpoint {
    pub id: Option<i64>,
    pub verified: bool,
    pub line: Option<i64>,
    pub source: Option<Source>,
    pub message: Option<String>,
    /// Our addition: why it is not verified.
    #[serde(rename = "mcpFact")]
    pub fact: Option<super::extension::Fact>,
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
}

/// The body of an `exceptionInfo` response.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExceptionInfo {
    pub exception_id: String,
    pub description: Option<String>,
    pub break_mode: Option<String>,
    pub details: serde_json::Value,
}
