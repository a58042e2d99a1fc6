//! Rust, C and C++, under lldb-dap, CodeLLDB or gdb.
//!
//! The debugger's own adapter runs and stops the program. Values, stacks, breakpoints and steps come from our inspector, a
//! Python package that the debugger loads, so they are the same under all three.
//!
//! # Between the dialect and the inspector
//!
//! The inspector reads its settings (`debugger::Settings`) from the debugger's environment. `tunnel` carries the rest.
//!
//! A request is `{command, arguments}` as in DAP, with the fields of `stops::Progress`. Its answer is `{body}` or
//! `{error}`. Beyond DAP:
//!
//! | Request | Addition |
//! |---|---|
//! | `start` | gdb only: attaches, to the held `processId` if there is one, or opens the core file |
//! | `resume_core` | Stands for any resume of a core file, and fails |
//! | `setBreakpoints` | In the answer, `leftOut` marks one whose statement has no code |
//! | `setExceptionBreakpoints` | `filters` names the inspector's own breakpoints, and `caught` includes caught panics. `failures` adds the traps for sanitizers and tests. The answer's `traps` has the filters' ids by name, `failureIds` those of the others, and `processId` names the process. |
//! | `step` | Stands for the step named in `kind`, which the inspector makes by itself if it can, and always in a trace |
//! | `evaluate` | If it is traced, `events` beside `body` or `error` has its events. gdb and CodeLLDB would send them late. |
//! | `exceptionInfo` | `details.kind` is `signal`, `panic`, `throw`, `report` for a trap, or `expected` for a stop that is no news |
//! | `stackTrace` | The answer has the fields of `stops::StackNotes` |
//!
//! An event is `{event, body}`. Those of docs/protocol.md pass through. These describe the stop that follows them:
//!
//! | Event | Body | Meaning |
//! |---|---|---|
//! | `mcpHit` | `{id, threadId}` | This breakpoint wants the stop. LLDB would name every breakpoint at the address. |
//! | `mcpFails` | `{threadId}` | One of those traps wants the stop, which is an exception |
//! | `mcpStepped` | `{threadId}` | The inspector's own step has ended, though the adapter sees a breakpoint |
//! | `mcpWrite` | `{line}` | The line that has tripped a watchpoint |
//!
//! `mcpTest` also has the `threadId` that runs the test, so that a pause can be told as that thread's.
//!
//! A trace tells most lines in `line` events. It stops at each where events may arrive after a later stop, as under CodeLLDB.
//!
//! The inspector sends `stopped` for a traced step that runs no code. Under gdb it sends them all, with the reason `exec`
//! at the start of a new image.

mod crash;
mod ctest;
mod debugger;
mod dialect;
mod plain;
mod stops;
mod syntax;
mod tunnel;

use std::path::PathBuf;

use serde::Serialize;

pub use ctest::{Ctest, CtestTest, Treatment};
pub use debugger::{Debuggee, Debugger, LLDB_OPTIONS, write_inspector};
pub use plain::PlainLldb;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    LldbDap,
    CodeLldb,
    Gdb,
}

impl Kind {
    /// In order of preference.
    pub const ALL: [Self; 3] = [Self::LldbDap, Self::CodeLldb, Self::Gdb];
    pub const NAMES: &[&str] = &["lldb-dap", "codelldb", "gdb"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// Where the debugger gets its process from.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Origin {
    /// The core starts the program, holds it before its first instruction, and names it in the `launch`.
    #[default]
    Held,
    /// The debugger starts the program.
    Hosted(Hosted),
    Process(u32),
    /// A descendant of a launched program, which waits at its fork or exec.
    Child(u32),
    Core(PathBuf),
}

/// How the debugger is to start the program.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hosted {
    pub args: Vec<String>,
    pub cwd: String,
    /// All of its variables. A later one replaces an earlier one of the same name.
    pub env: Vec<(String, String)>,
    /// The paths of its stdin, stdout and stderr.
    pub streams: [String; 3],
}

impl Origin {
    fn is_launch(&self) -> bool {
        matches!(self, Self::Held | Self::Hosted(_))
    }

    /// Whether the debugger gets the process before it has run any code of its own.
    fn is_new(&self) -> bool {
        self.is_launch() || matches!(self, Self::Child(_))
    }

    fn is_core(&self) -> bool {
        matches!(self, Self::Core(_))
    }
}
