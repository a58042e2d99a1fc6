//! What every system tells of a process that we have started.

use std::fs::File;

use super::{Exit, Pipe, SpawnGate};

/// How many of a program's children are debugged at once. Each takes the memory of one more debugger.
pub const MAX_CHILDREN_AT_ONCE: usize = 32;
/// How many are debugged in one run. Each waits for a debugger to start, which would stall a program that keeps forking.
pub const MAX_CHILDREN_IN_ALL: usize = 256;

pub struct Child {
    pub pid: u32,
    pub stdin: File,
    pub stdout: Pipe,
    pub stderr: Pipe,
    pub exit: Exit,
    pub spawn_gate: Option<SpawnGate>,
}

/// A new process that waits in a [`SpawnGate`].
pub struct HeldProcess {
    pub pid: u32,
    /// What [`SpawnGate::release`] takes. A signal, or a debugger that attaches, interrupts the wait and makes this
    /// invalid. The gate then reports the process again, with a new ticket.
    pub ticket: u64,
    /// A debugger is attached to it.
    pub is_traced: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Status {
    Code(i32),
    /// The signal's name, such as `SIGSEGV`. On Windows, that of the fault, such as `STATUS_ACCESS_VIOLATION`.
    Signal(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    pub command: String,
    pub cpu_ticks: u64,
}

/// What a tree is doing at one moment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activity {
    pub cpu_ticks: u64,
    /// Some thread is running, ready to run, or waiting for a disk.
    pub runnable: bool,
    /// Some thread is asleep until the stdin pipe has data.
    pub reads_stdin: bool,
    /// TCP ports, in ascending order.
    pub listening: Vec<u16>,
}
