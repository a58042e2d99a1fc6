//! Rust, C and C++, under lldb-dap, CodeLLDB or gdb.
//!
//! The adapter runs, steps and stops the program. Values and breakpoints come from our own inspector, a Python package
//! that the debugger loads, so they are the same under all three.

mod adapter;
mod binary;
mod cargo;
mod children;
mod cpp;
mod crash;
mod debugger;
mod dialect;
mod elf;
mod rust;
mod start;
mod tunnel;

pub use binary::{Binary, DebugInfo, check_binary};
pub use cpp::Cpp;
pub use rust::Rust;
