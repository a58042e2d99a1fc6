//! Our additions to DAP, which docs/protocol.md describes. The built-in adapters speak them; a dialect may translate them for any other.
//!
//! All are optional: the core emulates each one with plain DAP, more slowly or with less to say.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{StackFrame, Variable};

/// The `mcp` field of a source or function breakpoint: the adapter decides each hit by itself.
///
/// On each pass it evaluates `condition`, counts the pass if that is true, and applies `hit_condition` to the count.
/// A condition that fails to evaluate is not true. A pass that gets through sends [`RECORD`] if `record` is present,
/// and stops otherwise. Counts belong to `key`, so they survive when the file's breakpoints are sent again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub key: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hit_condition: Option<HitCondition>,
    /// Expressions to evaluate instead of stopping. The list may be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Vec<String>>,
    /// Stop only the thread that hit, where the runtime can.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub thread_only: bool,
}

/// The `mcpWatch` of a step: the expression that the core compares after it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepWatch {
    pub expression: String,
    pub frame_id: i64,
    /// The `mcpScope` of the local that it starts from.
    pub scope: Option<i64>,
    pub budget: u64,
}

/// What a watched expression was after a line whose call then ended, with no stop. With neither a value nor an error,
/// the line may have changed it unseen.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Write {
    /// The index of the line's frame, in the stack from which the step began.
    pub frame: usize,
    pub value: Option<Variable>,
    pub error: Option<String>,
}

/// On the wire: `{"only":5}`, `{"from":5}` or `{"every":5}`. Counts start at 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HitCondition {
    Only(u64),
    From(u64),
    Every(u64),
}

impl HitCondition {
    /// The first count after `count` that meets the condition.
    pub fn next_after(self, count: u64) -> Option<u64> {
        match self {
            Self::Only(wanted) => (wanted > count).then_some(wanted),
            Self::From(first) => Some(first.max(count + 1)),
            Self::Every(period) => (count.checked_div(period)? + 1).checked_mul(period),
        }
    }

    pub fn admits(self, count: u64) -> bool {
        self.next_after(count.saturating_sub(1)) == Some(count)
    }
}

/// The event for one pass of a recording [`Rule`]. None may be lost when the program exits.
pub const RECORD: &str = "mcpRecord";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub key: u64,
    pub values: Vec<Reading>,
}

/// On the wire: `{"value":"[1, 2]"}`, a preview as `evaluate` would give it, or `{"error":"…"}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reading {
    Value(String),
    Error(String),
}

/// The event that tells what became of a breakpoint, so that the core can say why it never stopped the program.
/// Each fact needs sending only once for a key.
pub const FACT: &str = "mcpFact";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FactEvent {
    pub key: u64,
    pub fact: Fact,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Ordered by how far the program got: the furthest fact from any process explains the breakpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fact {
    /// The file has not been loaded. An adapter that will send `Loaded` in time may say this up front.
    NotLoaded,
    /// The file was loaded and has no code at that line, nor a line to move to.
    NoCode,
    /// The breakpoint is planted in loaded code.
    Loaded,
    /// The program passed the place, whatever the conditions then said.
    Reached,
    /// The condition could not be evaluated; `error` says why.
    ConditionError,
}

/// The request, without arguments, for every thread's stack. It works while the program runs, and leaves it as it was.
pub const DUMP: &str = "mcpDump";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Dump {
    pub threads: Vec<ThreadDump>,
    /// Coroutines that no thread is running, such as asyncio's tasks.
    pub tasks: Vec<ThreadDump>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ThreadDump {
    pub name: String,
    /// Innermost first.
    pub frames: Vec<StackFrame>,
    /// What it is blocked on, in words, where the runtime knows: "monitor of Account@1, held by worker-2".
    pub waits_on: Option<String>,
    /// The processor time that it has used so far, where the runtime knows.
    pub cpu_ms: Option<u64>,
}

/// The adapter's request for a process that ends with the run but is not the program. It is otherwise `runInTerminal`.
pub const SPAWN: &str = "mcpSpawn";

/// The adapter's question about a connection that it has accepted, from `peer` to `local`. It fails unless that comes
/// from one of the run's processes, and gives the `processId` where the system can tell.
pub const CALLER: &str = "mcpCaller";

/// The field of an `evaluate` request with the milliseconds for which its answer is awaited. An adapter may end the
/// evaluation after that.
pub const TIMEOUT: &str = "mcpTimeoutMs";

/// The request, without arguments, for the `keys` of the rules that let the current stop through. It is sent only where
/// the adapter gave several of them one id, so that `hitBreakpointIds` cannot tell.
pub const FIRED: &str = "mcpFired";

/// The request that swaps classes in a running program.
pub const REDEFINE: &str = "mcpRedefine";

/// The event, with a `reason`, for a child process that runs undebugged.
pub const UNDEBUGGED: &str = "mcpUndebugged";

/// The event, with a `reason`, that says that some of the user's code has run, or may run, unseen.
pub const BLIND: &str = "mcpBlind";

/// The field that makes a step part of a trace, and the event that tells what the traced call did during that step.
pub const TRACE: &str = "mcpTrace";

#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum TraceEvent {
    Entered,
    /// In place of a stop.
    Line {
        frame: StackFrame,
        locals: Vec<Variable>,
        /// The names of the other locals, which are as they were on the call's last line.
        #[serde(default)]
        unchanged: Vec<String>,
    },
    Thrown {
        exception: Exception,
    },
    Yielded {
        value: Variable,
    },
    Returned {
        value: Option<Variable>,
    },
    Raised {
        exception: Exception,
    },
    Lost {
        reason: String,
    },
}

/// How an adapter is to follow a call.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Following {
    /// Of callees.
    pub levels: usize,
    /// For the contents of values.
    pub budget: u64,
}

/// The `mcpFollow` of an evaluation: which of its calls to follow. By default it is the outermost.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FollowedCall {
    pub function: Option<String>,
    pub file: Option<PathBuf>,
    pub call: u64,
    #[serde(flatten)]
    pub following: Following,
}

impl TraceEvent {
    pub(super) fn malformed() -> Self {
        Self::Lost { reason: "The adapter's account of the call could not be read.".into() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exception {
    #[serde(rename = "type")]
    pub type_name: String,
    pub message: String,
}

/// An exception's cause, or a member of a group, with the innermost place in the user's code that it came through.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Related {
    #[serde(flatten)]
    pub exception: Exception,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub function: Option<String>,
    pub cause: Option<Box<Related>>,
    pub members: Vec<Related>,
}

/// The local variable that holds what the paused frame is about to return.
pub const RETURNING: &str = "(return)";

/// The local variable that holds what the call that the last step left has returned.
pub const RETURNED: &str = "(returned)";

/// The value of a variable that is in scope but has not been given one yet.
pub const UNSET: &str = "<uninitialized>";

/// The value of a variable that the compiler has not kept at this place.
pub const OPTIMIZED_OUT: &str = "<optimized out>";
