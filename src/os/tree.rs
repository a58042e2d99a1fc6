//! All the processes of one run, from the first start to the end. Each system's `tree` adds the ways to look at them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::platform::orphans::Family;
use super::platform::tree::{Owned, new_family};
use super::watchdog::WatchedRun;
use super::{Child, Command, Watchdog};
use crate::error::{Result, bail};
use crate::sync::lock;

pub struct Tree {
    watchdog: Arc<Watchdog>,
    scratch: PathBuf,
    pub(super) state: Mutex<State>,
}

pub(super) struct State {
    pub family: Family,
    /// `None` once the tree has been killed.
    pub owned: Option<Owned>,
}

impl Tree {
    /// If the server is killed, the tree ends and the watchdog removes `scratch`.
    pub fn new(watchdog: Arc<Watchdog>, scratch: &Path) -> Self {
        let state = State { family: new_family(scratch), owned: Some(Owned::default()) };
        let tree = Self { watchdog, scratch: scratch.to_owned(), state: state.into() };
        tree.register(&lock(&tree.state).family);
        tree
    }

    pub fn spawn(&self, command: &Command) -> Result<Child> {
        // The lock is kept throughout, so that `kill` cannot miss a process that is being started.
        let State { family, owned } = &mut *lock(&self.state);
        let Some(owned) = owned else { bail!("The run has ended, so nothing more is started for it.") };
        let child = owned.start(command, family)?;
        self.register(family);
        Ok(child)
    }

    /// Marks the tree, before it starts any, as adapters attached to a user's program, which would die with its debugger.
    /// If the server is killed, they get time to detach.
    pub fn spare(&self) {
        let mut state = lock(&self.state);
        state.family.attached = true;
        self.register(&state.family);
    }

    /// Ends every process of the tree, and returns when they are gone.
    pub fn kill(&self) {
        let mut state = lock(&self.state);
        let Some(owned) = state.owned.take() else { return };
        owned.kill(&mut state.family);
        // The watchdog forgets the ids before dropping `owned` frees them for reuse.
        self.register(&state.family);
    }

    fn register(&self, family: &Family) {
        self.watchdog.watch(WatchedRun { family: family.clone(), scratch: self.scratch.clone() });
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.kill();
        self.watchdog.forget(&lock(&self.state).family.marker);
    }
}
