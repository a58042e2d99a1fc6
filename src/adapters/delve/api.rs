//! The parts of Delve's JSON-RPC API, version 2, that the bridge reads.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::dap::preview::MAX_TEXT;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct State {
    #[serde(rename = "Pid")]
    pub pid: u32,
    #[serde(rename = "TargetCommandLine")]
    pub command_line: String,
    #[serde(rename = "Running")]
    pub running: bool,
    #[serde(rename = "Threads")]
    pub threads: Vec<Thread>,
    #[serde(rename = "currentThread")]
    pub current_thread: CurrentThread,
    #[serde(rename = "currentGoroutine")]
    pub selected: Goroutine,
    /// A breakpoint interrupted a step, which `continue` will finish.
    #[serde(rename = "NextInProgress")]
    pub step_in_progress: bool,
    pub exited: bool,
    /// Negative for a signal.
    #[serde(rename = "exitStatus")]
    pub exit_status: i32,
}

/// The rest of it is in [`State::threads`].
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct CurrentThread {
    #[serde(rename = "goroutineID")]
    pub goroutine: i64,
}

/// The bounds of a goroutine's stack.
pub const STACK: &str = "runtime.curg.stack";

/// What a breakpoint has been told to read at each hit.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Readings {
    /// The value of [`STACK`].
    pub variables: Vec<Variable>,
    pub arguments: Vec<Variable>,
    pub locals: Vec<Variable>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub id: i64,
    pub pc: u64,
    pub file: String,
    pub line: i64,
    pub function: Function,
    #[serde(rename = "goroutineID")]
    pub goroutine: i64,
    #[serde(rename = "breakPoint")]
    pub breakpoint: Option<Breakpoint>,
    #[serde(rename = "breakPointInfo")]
    pub readings: Readings,
    #[serde(rename = "ReturnValues")]
    pub returned: Vec<Variable>,
    /// A call that we injected has just returned.
    #[serde(rename = "CallReturn")]
    pub call_returned: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Register {
    pub name: String,
    /// In hexadecimal, after `0x`.
    pub value: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Breakpoint {
    /// Negative for Delve's own.
    pub id: i64,
    pub addrs: Vec<u64>,
    pub file: String,
    pub line: i64,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub pc: u64,
    /// For a place that was looked up: its address in each copy of its function.
    pub pcs: Vec<u64>,
    pub file: String,
    pub line: i64,
    pub function: Function,
    /// From the top of the goroutine's stack: lower is deeper, and it stays the same when the stack moves.
    #[serde(rename = "FrameOffset")]
    pub offset: i64,
    /// The functions that it has deferred and not yet run, where they were asked for.
    #[serde(rename = "Defers")]
    pub defers: Vec<IgnoredAny>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Function {
    pub name: String,
    pub optimized: bool,
    #[serde(rename = "value")]
    pub entry: u64,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Goroutine {
    pub id: i64,
    pub start_loc: Frame,
    pub status: u64,
    pub wait_reason: i64,
}

/// The `status` of a goroutine that is blocked in the runtime.
pub const WAITING: u64 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    #[serde(rename = "GoroutineID")]
    pub goroutine: i64,
    #[serde(rename = "Frame")]
    pub frame: usize,
}

impl Scope {
    pub fn top(goroutine: i64) -> Self {
        Self { goroutine, frame: 0 }
    }
}

/// How much of a value to read.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Load {
    pub follow_pointers: bool,
    pub max_variable_recurse: u64,
    pub max_string_len: u64,
    pub max_array_values: u64,
    pub max_struct_fields: i64,
}

pub const PREVIEW: Load = Load {
    follow_pointers: true,
    max_variable_recurse: 1,
    max_string_len: MAX_TEXT as u64,
    max_array_values: 20,
    max_struct_fields: -1,
};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Variable {
    pub name: String,
    pub addr: u64,
    /// Nothing was read but the address.
    pub only_addr: bool,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The type behind a named one.
    pub real_type: String,
    pub flags: u32,
    pub kind: u8,
    pub value: String,
    pub len: i64,
    /// A map's are its keys and values in turn.
    pub children: Vec<Variable>,
    pub base: u64,
    pub unreadable: String,
    #[serde(rename = "DeclLine")]
    pub declared_at: i64,
    /// Ours: the start of a string that is not UTF-8, or of a `[]byte` that holds text.
    #[serde(skip)]
    pub bytes: Option<Vec<u8>>,
    /// Ours: what tells a local from others of its name.
    #[serde(skip)]
    pub scope: Option<i64>,
}

impl Variable {
    /// An expression that reads it afresh.
    pub fn by_address(&self) -> String {
        format!("*(*{:?})({:#x})", self.type_name, self.addr)
    }

    pub fn is_byte_slice(&self) -> bool {
        self.real_type == "[]uint8" || self.children.first().is_some_and(|item| item.type_name == "uint8")
    }
}

/// Bits of [`Variable::flags`].
pub mod flag {
    pub const SHADOWED: u32 = 2;
    pub const CONSTANT: u32 = 4;
    pub const ARGUMENT: u32 = 8;
    pub const RESULT: u32 = 16;
    /// The value is in registers, and its address is made up.
    pub const FAKE_ADDRESS: u32 = 32;
}

/// Values of [`Variable::kind`], which are those of Go's `reflect.Kind`.
pub mod kind {
    pub const INVALID: u8 = 0;
    pub const BOOL: u8 = 1;
    pub const FLOAT32: u8 = 13;
    pub const FLOAT64: u8 = 14;
    pub const ARRAY: u8 = 17;
    pub const CHAN: u8 = 18;
    pub const FUNC: u8 = 19;
    pub const INTERFACE: u8 = 20;
    pub const MAP: u8 = 21;
    pub const POINTER: u8 = 22;
    pub const SLICE: u8 = 23;
    pub const STRING: u8 = 24;
    pub const STRUCT: u8 = 25;
    pub const UNSAFE_POINTER: u8 = 26;
}
