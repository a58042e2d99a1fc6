//! How far a run has got, and how it ended.

use crate::error::{Error, error};
use crate::os::Status;

#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    /// The program came to its own end.
    Finished,
    Closed {
        terminate: bool,
    },
    Failed(String),
}

/// It only moves forward.
#[derive(Debug, Default)]
enum Phase {
    #[default]
    Initializing,
    Live,
    Ending(Ending),
    Ended(Ending),
}

#[derive(Debug, Default)]
pub struct Lifecycle {
    phase: Phase,
    status: Option<Status>,
    program_pid: Option<u32>,
    has_adapter_process: bool,
    runtime: Option<String>,
}

impl Lifecycle {
    pub fn is_initializing(&self) -> bool {
        matches!(self.phase, Phase::Initializing)
    }

    pub fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Live)
    }

    /// Why the run ends, from the moment that it begins to.
    pub fn ending(&self) -> Option<&Ending> {
        match &self.phase {
            Phase::Ending(ending) | Phase::Ended(ending) => Some(ending),
            Phase::Initializing | Phase::Live => None,
        }
    }

    /// It has begun to end, or has ended.
    pub fn is_over(&self) -> bool {
        self.ending().is_some()
    }

    /// Its processes are gone, and its state will not change again.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    pub fn status(&self) -> Option<&Status> {
        self.status.as_ref()
    }

    pub fn program_pid(&self) -> Option<u32> {
        self.program_pid
    }

    /// We started the program itself, so its exit, not the adapter's word, ends the run.
    pub fn owns_program(&self) -> bool {
        self.program_pid.is_some()
    }

    /// The adapter is a process of its own, so a connection that closes unannounced means that it died.
    pub fn has_adapter_process(&self) -> bool {
        self.has_adapter_process
    }

    /// The interpreter or binary that runs.
    pub fn runtime(&self) -> Option<&str> {
        self.runtime.as_deref()
    }

    pub fn set_runtime(&mut self, runtime: Option<String>) {
        self.runtime = runtime;
    }

    pub fn program_started(&mut self, pid: u32) {
        self.program_pid = Some(pid);
    }

    pub fn adapter_started(&mut self) {
        self.has_adapter_process = true;
    }

    pub fn go_live(&mut self) {
        if self.is_initializing() {
            self.phase = Phase::Live;
        }
    }

    /// An exit that our own closing has caused says nothing of the program.
    pub(super) fn program_exited(&mut self, status: Option<Status>) {
        if !matches!(self.ending(), Some(Ending::Closed { .. })) {
            self.status = status;
        }
    }

    /// The first cause stands, except that a fault outranks an exit that it may have caused.
    pub(super) fn begin_ending(&mut self, ending: Ending) {
        let outranks = matches!((&self.phase, &ending), (Phase::Ending(Ending::Finished), Ending::Failed(_)));
        if !self.is_over() || outranks {
            self.phase = Phase::Ending(ending);
        }
    }

    pub(super) fn finish(&mut self, ending: Ending) {
        self.phase = Phase::Ended(ending);
    }

    /// Why nothing more can be asked of a run that is over.
    pub(super) fn why_over(&self) -> Option<Error> {
        Some(match (self.ending()?, &self.status) {
            (Ending::Failed(cause), _) => error!(Ended: "{cause}"),
            (Ending::Closed { .. }, _) => error!(Ended: "The program is not paused: its run was closed or replaced."),
            (Ending::Finished, Some(Status::Code(code))) => {
                error!(Ended: "The program is not paused: it has ended with exit code {code}. Use restart_debugging.")
            }
            (Ending::Finished, _) => error!(Ended: "The program is not paused: it has ended. Use restart_debugging."),
        })
    }
}
