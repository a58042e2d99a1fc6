//! The parts of V8's inspector protocol that the adapter reads.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::json::json;

/// Both count from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Position {
    #[serde(rename = "lineNumber", deserialize_with = "clamped")]
    pub line: u32,
    #[serde(rename = "columnNumber", deserialize_with = "clamped", default)]
    pub column: u32,
}

impl Position {
    pub fn line_start(line: u32) -> Self {
        Self { line, column: 0 }
    }

    pub fn next_line(self) -> Self {
        Self::line_start(self.line.saturating_add(1))
    }
}

/// A script compiled with a negative offset has negative positions.
fn clamped<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    i64::deserialize(deserializer).map(|number| u32::try_from(number).unwrap_or(0))
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub script_id: String,
    #[serde(flatten)]
    pub position: Position,
}

impl Location {
    pub fn new(script_id: &str, position: Position) -> Self {
        Self { script_id: script_id.to_owned(), position }
    }

    pub fn to_json(&self) -> Value {
        json!({"scriptId": self.script_id, "lineNumber": self.position.line, "columnNumber": self.position.column})
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScriptParsed {
    pub script_id: String,
    pub url: String,
    pub hash: String,
    #[serde(rename = "sourceMapURL")]
    pub source_map_url: String,
    pub execution_context_id: i64,
    pub is_module: bool,
    pub length: u64,
    pub start_line: i64,
    pub start_column: i64,
    pub end_line: i64,
    pub end_column: i64,
    /// Its top frame has compiled the script.
    pub stack_trace: StackTrace,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RemoteObject {
    pub object_id: Option<String>,
    /// `Some(Null)` is null; `None` is undefined, unless another field is present.
    #[serde(deserialize_with = "present")]
    value: Option<Value>,
    unserializable_value: Option<String>,
    /// Only on the data of an exception's pause: V8 foresees no handler.
    pub uncaught: bool,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl RemoteObject {
    /// The value as an argument of `Runtime.callFunctionOn`.
    pub fn argument(&self) -> Value {
        match (&self.object_id, &self.unserializable_value, &self.value) {
            (Some(id), ..) => json!({"objectId": id}),
            (_, Some(text), _) => json!({"unserializableValue": text}),
            (.., Some(value)) => json!({"value": value}),
            _ => json!({}),
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scope {
    #[serde(rename = "type")]
    pub kind: String,
    pub object: RemoteObject,
    pub start_location: Option<Location>,
}

impl Scope {
    pub const IDS_IN_A_LINE: u64 = 1 << 24;

    /// Tells it from the other scopes of its frame, at any pause.
    pub fn id(&self) -> u64 {
        let start = self.start_location.as_ref().map(|start| start.position).unwrap_or_default();
        u64::from(start.line) * Self::IDS_IN_A_LINE + u64::from(start.column)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallFrame {
    /// Absent once the call has ended, and for the callers in an async stack.
    pub call_frame_id: Option<String>,
    pub function_name: String,
    pub function_location: Option<Location>,
    pub location: Location,
    pub scope_chain: Vec<Scope>,
    pub this: RemoteObject,
    pub return_value: Option<RemoteObject>,
    /// A function that evaluates code where the call was, if one was taken from it.
    #[serde(skip)]
    pub reader: Option<RemoteObject>,
}

impl CallFrame {
    /// All but the global one, innermost first.
    pub fn inner_scopes(&self) -> impl Iterator<Item = &Scope> {
        self.scope_chain.iter().filter(|scope| scope.kind != "global")
    }
}

/// The calls that were under way when an asynchronous task was scheduled.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StackTrace {
    pub description: String,
    call_frames: Vec<TraceFrame>,
    parent: Option<Box<StackTrace>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TraceFrame {
    function_name: String,
    #[serde(flatten)]
    location: Location,
}

impl StackTrace {
    pub fn frames(&self) -> Vec<CallFrame> {
        let frame =
            |TraceFrame { function_name, location }| CallFrame { function_name, location, ..Default::default() };
        self.call_frames.iter().cloned().map(frame).collect()
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Paused {
    pub reason: String,
    pub call_frames: Vec<CallFrame>,
    pub data: RemoteObject,
    pub hit_breakpoints: Vec<String>,
    pub async_stack_trace: Option<StackTrace>,
}

impl Paused {
    pub fn is_thrown(&self) -> bool {
        matches!(self.reason.as_str(), "exception" | "promiseRejection")
    }

    /// Nearest first.
    pub fn async_traces(&self) -> impl Iterator<Item = &StackTrace> {
        std::iter::successors(self.async_stack_trace.as_ref(), |trace| trace.parent.as_deref())
    }
}
