//! A second process that cleans up when the server is killed and cannot.
//!
//! The server describes each run on the watchdog's stdin. The end of that pipe means that the server is gone.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::poll::set_nonblocking;
use super::process::in_new_session;
use super::sweep::{self, Family};
use crate::sync::lock;

/// How long attached adapters get to remove their breakpoints and let the program go.
const TIME_TO_DETACH: Duration = Duration::from_secs(1);

/// What one run would leave behind.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ward {
    pub family: Family,
    pub scratch: PathBuf,
}

#[derive(Serialize, Deserialize)]
enum Order {
    Watch(Ward),
    Forget(String),
}

type Wards = HashMap<String, Ward>;

impl Order {
    fn apply(self, wards: &mut Wards) {
        match self {
            Self::Watch(ward) => wards.insert(ward.family.marker.clone(), ward),
            Self::Forget(marker) => wards.remove(&marker),
        };
    }
}

pub struct Watchdog {
    executable: Option<PathBuf>,
    state: Mutex<(Wards, Option<Running>)>,
}

impl Watchdog {
    /// Runs `executable watchdog` once there is something to watch. Without an executable nothing is watched.
    pub fn new(executable: Option<PathBuf>) -> Self {
        Self { executable, state: Mutex::default() }
    }

    pub(super) fn watch(&self, ward: Ward) {
        self.tell(Order::Watch(ward));
    }

    pub(super) fn forget(&self, marker: &str) {
        self.tell(Order::Forget(marker.to_owned()));
    }

    fn tell(&self, order: Order) {
        let Some(executable) = &self.executable else { return };
        let (wards, running) = &mut *lock(&self.state);
        let delivered = running.as_mut().is_some_and(|running| running.send(&order).is_ok());
        order.apply(wards);
        if !delivered {
            *running = Running::start(executable, wards)
                .inspect_err(|error| log::warn!("cannot start the watchdog {}: {error}", executable.display()))
                .ok();
        }
    }
}

struct Running(Child);

impl Running {
    fn start(executable: &Path, wards: &Wards) -> io::Result<Self> {
        let mut builder = Command::new(executable);
        builder.arg("watchdog").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut running = Self(in_new_session(&mut builder).spawn()?);
        // A watchdog that has stopped reading is replaced, not waited for.
        running.0.stdin.as_ref().map(set_nonblocking).transpose()?;
        wards.values().try_for_each(|ward| running.send(&Order::Watch(ward.clone())))?;
        Ok(running)
    }

    fn send(&mut self, order: &Order) -> io::Result<()> {
        let line = serde_json::to_string(order)? + "\n";
        self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())
    }
}

impl Drop for Running {
    /// Kills it before its pipe closes, which it would take for the server's death.
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            let _ = self.0.wait();
        }
    }
}

/// The body of the watchdog process. It returns once the server is gone and all that it left is cleaned up.
pub fn watchdog_main() {
    let mut wards = Wards::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        if let Ok(order) = serde_json::from_str::<Order>(&line) {
            order.apply(&mut wards);
        }
    }
    let deadline = Instant::now() + TIME_TO_DETACH;
    let (attached, launched): (Vec<_>, Vec<_>) =
        wards.values().map(|ward| ward.family.clone()).partition(|family| family.attached);
    sweep::sweep(&launched);
    attached.iter().for_each(|family| sweep::await_end(&family.members(), deadline));
    sweep::sweep(&attached);
    for ward in wards.values() {
        // There is nobody left to tell of a failure.
        let _ = fs::remove_dir_all(&ward.scratch);
    }
}
