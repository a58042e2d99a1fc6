//! Rust, C and C++: what to build, which debugger to use, and which children are the user's.

mod binary;
mod cargo;
mod children;
mod cpp;
mod ctest;
mod debugger;
pub(super) mod elf;
mod find;
mod ownership;
mod rust;
mod snap;
mod start;

pub use binary::{Binary, DebugInfo, check_binary};
pub use children::obstacle;
pub use cpp::Cpp;
pub use rust::Rust;

use std::sync::Arc;

use super::Language;
use super::unavailable::Unavailable;
use crate::os;

const NOT_ON_WINDOWS: &str = "C, C++ and Rust cannot be debugged on Windows yet: our code in LLDB and gdb knows only \
    the calling conventions and libraries of Unix. Run the server in WSL, or add a DAP adapter such as lldb-dap with --config.";

pub fn on_this_system(language: impl Language + 'static) -> Arc<dyn Language> {
    if os::IS_WINDOWS { Arc::new(Unavailable { language, reason: NOT_ON_WINDOWS }) } else { Arc::new(language) }
}
