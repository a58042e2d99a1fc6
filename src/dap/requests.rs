//! The requests that the core sends and answers. A request's struct is its arguments.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::extension::{self, Dump};
use super::observing::{self, Observe, WantedCalls};
use super::{
    Breakpoint, Capabilities, ExceptionInfo, RawRequest, Scope, Source, StackFrame, Thread, Variable, WantedBreakpoint,
    to_body,
};

pub trait Request {
    type Response: DeserializeOwned;

    fn to_raw(&self) -> RawRequest;
}

/// A request that a language or a dialect has made up, and whose answer the core does not read.
impl Request for RawRequest {
    type Response = IgnoredAny;

    fn to_raw(&self) -> RawRequest {
        self.clone()
    }
}

/// Declares each request's arguments, with its command and the body of its response.
macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident($command:expr) -> $response:ty { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Serialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])* pub $field: $type,)*
        }

        impl Request for $name {
            type Response = $response;

            fn to_raw(&self) -> RawRequest {
                RawRequest::new($command, to_body(self))
            }
        }
    )*};
}

pub const INITIALIZE: &str = "initialize";

requests! {
    Initialize(INITIALIZE) -> Capabilities {
        #[serde(rename = "adapterID")]
        adapter_id: String,
        #[serde(rename = "clientID")]
        client_id: &'static str,
        client_name: &'static str,
        locale: &'static str,
        path_format: &'static str,
        lines_start_at1: bool,
        columns_start_at1: bool,
        supports_variable_type: bool,
        supports_variable_paging: bool,
        supports_run_in_terminal_request: bool,
        supports_start_debugging_request: bool,
    }
    ConfigurationDone("configurationDone") -> IgnoredAny {}
    Disconnect("disconnect") -> IgnoredAny { terminate_debuggee: bool }
    Cancel("cancel") -> IgnoredAny { request_id: i64 }

    SetBreakpoints("setBreakpoints") -> BreakpointList { source: Source, breakpoints: Vec<WantedBreakpoint> }
    SetFunctionBreakpoints("setFunctionBreakpoints") -> BreakpointList { breakpoints: Vec<WantedBreakpoint> }
    SetExceptionBreakpoints("setExceptionBreakpoints") -> IgnoredAny {
        /// As the dialect gives them.
        #[serde(flatten)]
        arguments: Value,
    }
    GetDataBreakpointInfo("dataBreakpointInfo") -> DataBreakpointInfo { name: String, frame_id: i64 }
    SetDataBreakpoints("setDataBreakpoints") -> BreakpointList { breakpoints: Vec<DataBreakpoint> }
    GetFired(extension::FIRED) -> Fired {}

    Pause("pause") -> IgnoredAny { thread_id: i64 }
    GetThreads("threads") -> ThreadList {}
    GetStackTrace("stackTrace") -> StackTrace { thread_id: i64, start_frame: usize, levels: usize }
    GetExceptionInfo("exceptionInfo") -> ExceptionInfo { thread_id: i64 }
    GetDump(extension::DUMP) -> Dump {}

    GetScopes("scopes") -> ScopeList { frame_id: i64 }
    GetVariables("variables") -> VariableList {
        variables_reference: i64,
        start: Option<u64>,
        count: Option<u64>,
        mcp_content: Option<u64>,
    }
    Evaluate("evaluate") -> Variable {
        expression: String,
        frame_id: i64,
        context: EvaluateContext,
        mcp_timeout_ms: u64,
        mcp_content: Option<u64>,
        mcp_calls: Option<WantedCalls>,
        mcp_follow: Option<extension::FollowedCall>,
    }
    SetVariable("setVariable") -> IgnoredAny { variables_reference: i64, name: String, value: String }
    Redefine(extension::REDEFINE) -> Redefined { classes_dir: String, since_timestamp: Option<u64> }

    StartObserving(observing::OBSERVE) -> IgnoredAny {
        #[serde(flatten)]
        observe: Observe,
    }
    Flush(observing::FLUSH) -> IgnoredAny {}
    RecordCall(observing::RECORD_CALL) -> IgnoredAny { thread_id: i64, calls: WantedCalls, budget_ms: u64 }
}

impl Initialize {
    pub fn new(adapter: &str) -> Self {
        Self {
            adapter_id: adapter.to_owned(),
            client_id: "mcp-debugger",
            client_name: "mcp-debugger",
            locale: "en",
            path_format: "path",
            lines_start_at1: true,
            columns_start_at1: true,
            supports_variable_type: true,
            supports_variable_paging: true,
            supports_run_in_terminal_request: true,
            supports_start_debugging_request: true,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResumeKind {
    Continue,
    Over,
    Into,
    Out,
}

impl ResumeKind {
    pub fn command(self) -> &'static str {
        match self {
            Self::Continue => "continue",
            Self::Over => "next",
            Self::Into => "stepIn",
            Self::Out => "stepOut",
        }
    }
}

/// Any of the four requests that let a program run.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resume {
    #[serde(skip)]
    pub kind: ResumeKind,
    pub thread_id: i64,
    pub mcp_trace: Option<bool>,
    pub mcp_levels: Option<usize>,
    pub mcp_content: Option<u64>,
    pub mcp_watch: Option<extension::StepWatch>,
}

impl Request for Resume {
    type Response = IgnoredAny;

    fn to_raw(&self) -> RawRequest {
        RawRequest::new(self.kind.command(), to_body(self))
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EvaluateContext {
    Watch,
    Repl,
    Clipboard,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DataBreakpoint {
    pub data_id: String,
    pub access_type: &'static str,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DataBreakpointInfo {
    pub data_id: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BreakpointList {
    pub breakpoints: Vec<Breakpoint>,
}

#[derive(Debug, Deserialize)]
pub struct Fired {
    pub keys: Vec<u64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadList {
    pub threads: Vec<Thread>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StackTrace {
    pub stack_frames: Vec<StackFrame>,
    #[serde(skip_deserializing)]
    pub total_frames: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ScopeList {
    pub scopes: Vec<Scope>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct VariableList {
    pub variables: Vec<Variable>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Redefined {
    pub redefined: Vec<String>,
    pub redefined_count: u64,
    pub failed: Vec<FailedClass>,
    pub failed_count: u64,
    pub replanted_breakpoints: u64,
    pub skipped_not_loaded: u64,
    pub scanned_files: u64,
    pub newest_timestamp: u64,
}

#[derive(Debug, Deserialize)]
pub struct FailedClass {
    pub fqcn: String,
    pub error: String,
}

/// The adapter's `runInTerminal` or [`extension::SPAWN`].
#[derive(Debug, Deserialize)]
pub struct RunInTerminal {
    pub args: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// `None` removes a variable.
    pub env: Option<BTreeMap<String, Option<String>>>,
}

/// The adapter's [`extension::CALLER`].
#[derive(Debug, Deserialize)]
pub struct NameCaller {
    pub local: String,
    pub peer: String,
}

/// The answer to [`RunInTerminal`] and to [`NameCaller`].
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProcessId {
    pub process_id: Option<u32>,
}

/// The adapter's `startDebugging`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct StartDebugging {
    request: String,
    configuration: Value,
}

impl StartDebugging {
    /// The child's `launch` or `attach`.
    pub fn opening_request(&self) -> RawRequest {
        RawRequest::new(if self.request == "launch" { "launch" } else { "attach" }, self.configuration.clone())
    }

    /// The host, if any, and the port of the child's own adapter. debugpy gives them.
    pub fn address(&self) -> Option<(Option<&str>, u16)> {
        let connect = &self.configuration["connect"];
        Some((connect["host"].as_str(), connect["port"].as_u64()?.try_into().ok()?))
    }
}
