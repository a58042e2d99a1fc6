//! A second process that cleans up when the server is killed and cannot.
//!
//! The server describes each run on the watchdog's stdin. The end of that pipe means that the server is gone.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, PipeWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::platform::orphans::{self, Family};
use crate::sync::lock;

/// How long attached adapters get to remove their breakpoints and let the program go.
const TIME_TO_DETACH: Duration = Duration::from_secs(1);

/// What one run would leave behind.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WatchedRun {
    pub family: Family,
    pub scratch: PathBuf,
}

#[derive(Serialize, Deserialize)]
enum Message {
    Watch(WatchedRun),
    Forget(String),
}

type WatchedRuns = HashMap<String, WatchedRun>;

impl Message {
    fn apply(self, runs: &mut WatchedRuns) {
        match self {
            Self::Watch(run) => runs.insert(run.family.marker.clone(), run),
            Self::Forget(marker) => runs.remove(&marker),
        };
    }
}

pub struct Watchdog {
    executable: Option<PathBuf>,
    state: Mutex<(WatchedRuns, Option<WatchdogProcess>)>,
}

impl Watchdog {
    /// Runs `executable watchdog` once there is something to watch. Without an executable nothing is watched.
    pub fn new(executable: Option<PathBuf>) -> Self {
        Self { executable, state: Mutex::default() }
    }

    pub(super) fn watch(&self, run: WatchedRun) {
        self.send(Message::Watch(run));
    }

    pub(super) fn forget(&self, marker: &str) {
        self.send(Message::Forget(marker.to_owned()));
    }

    fn send(&self, message: Message) {
        let Some(executable) = &self.executable else { return };
        let (runs, process) = &mut *lock(&self.state);
        let delivered = process.as_mut().is_some_and(|process| process.send(&message).is_ok());
        message.apply(runs);
        if !delivered {
            *process = WatchdogProcess::start(executable, runs)
                .inspect_err(|error| log::warn!("cannot start the watchdog {}: {error}", executable.display()))
                .ok();
        }
    }
}

struct WatchdogProcess {
    child: Child,
    input: PipeWriter,
}

impl WatchdogProcess {
    fn start(executable: &Path, runs: &WatchedRuns) -> io::Result<Self> {
        let mut builder = Command::new(executable);
        builder.arg("watchdog").stdout(Stdio::null()).stderr(Stdio::null());
        // A watchdog that has stopped reading is replaced, not waited for.
        let (their_input, input) = orphans::pipe_that_never_blocks()?;
        let child = orphans::apart(builder.stdin(their_input)).spawn()?;
        let mut process = Self { child, input };
        runs.values().try_for_each(|run| process.send(&Message::Watch(run.clone())))?;
        Ok(process)
    }

    fn send(&mut self, message: &Message) -> io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        self.input.write_all(line.as_bytes())
    }
}

impl Drop for WatchdogProcess {
    /// Kills it before its pipe closes, which it would take for the server's death.
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}

/// The body of the watchdog process. It returns once the server is gone and all that it left is cleaned up.
pub fn watchdog_main() {
    let mut runs = WatchedRuns::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        if let Ok(message) = serde_json::from_str::<Message>(&line) {
            message.apply(&mut runs);
        }
    }
    orphans::end(runs.values().map(|run| run.family.clone()), Instant::now() + TIME_TO_DETACH);
    for run in runs.values() {
        // There is nobody left to tell of a failure.
        let _ = fs::remove_dir_all(&run.scratch);
    }
}
