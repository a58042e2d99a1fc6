//! Notices a Python behind a wrapper that the debugger cannot get into. Such a process never calls, so only the spawn
//! gate can tell that it ran.

use std::path::PathBuf;

use super::{command, isolation};
use crate::error::{Result, bail};
use crate::languages::{Follower, Plan};
use crate::os;

pub struct UnseenPythons {
    /// What `PYTHONPATH` must have.
    pub boot: PathBuf,
}

impl Follower for UnseenPythons {
    /// The reasons are worded as the agent words them for its own children, so that the user hears each once.
    fn plan(&self, pid: u32) -> Result<Option<Plan>> {
        if !os::executable_of(pid).is_some_and(|it| command::is_interpreter(os::file_name(&it.to_string_lossy()))) {
            return Ok(None);
        }
        let words = os::invocation_of(pid).unwrap_or_default().words;
        let (options, program) = isolation::split(words.get(1..).unwrap_or_default());
        if matches!(&program[..], [mode, module, ..] if mode == "-m" && module == "pip") {
            return Ok(None);
        }
        if isolation::flag_among(&options).is_some() {
            bail!("Python was started with -I, -E or -S, which keeps the debugger out.");
        }
        if !os::environment_holds(pid, &self.boot.to_string_lossy()) && os::is_alive(pid) {
            bail!("Python was started with another PYTHONPATH, which keeps the debugger out.");
        }
        Ok(None)
    }
}
