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
mod plain;
mod rust;
mod snap;
mod start;
mod sysroot;

pub use binary::{Binary, DebugInfo, check_binary};
pub use children::obstacle;
pub use cpp::Cpp;
pub use rust::Rust;
