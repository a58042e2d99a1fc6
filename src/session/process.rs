//! A run's processes and their pipes.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::cleaner::Cleaner;
use super::{AdapterLink, Category, Input, Run};
use crate::adapters::Dialect;
use crate::error::{Result, bail, error};
use crate::languages::Role;
use crate::os::{self, Command, Drain, Pipe, PipeId};
use crate::sync::{self, lock};

/// How many writes may wait for a program that does not read.
const MAX_UNREAD_WRITES: usize = 32;
const FLUSH: Duration = Duration::from_millis(500);

pub struct Pipes {
    drains: Vec<Arc<Drain>>,
    /// `None` once stdin has been closed.
    stdin: Option<Sender<String>>,
    /// Waits here until there is a program to feed.
    unfed: Option<Receiver<String>>,
    stdin_id: Option<PipeId>,
}

impl Default for Pipes {
    fn default() -> Self {
        let (stdin, unfed) = bounded(MAX_UNREAD_WRITES);
        Self { drains: vec![], stdin: Some(stdin), unfed: Some(unfed), stdin_id: None }
    }
}

impl Run {
    /// Starts a process whose stdin and stdout are not a DAP connection, and returns its pid. The dialects tell the
    /// debuggers' chatter from the program's output.
    pub fn spawn(self: &Arc<Self>, role: Role, command: &Command, dialects: &[Arc<dyn Dialect>]) -> Result<u32> {
        let (pid, exit, _) = self.spawn_unawaited(role, command, dialects)?;
        self.await_exit(role, || exit.wait())?;
        Ok(pid)
    }

    /// The caller must see to [`Self::await_exit`].
    pub fn spawn_unawaited(
        self: &Arc<Self>,
        role: Role,
        command: &Command,
        dialects: &[Arc<dyn Dialect>],
    ) -> Result<(u32, os::Exit, Option<os::SpawnGate>)> {
        let child = self.start_process(role, command)?;
        if role == Role::Adapter {
            self.take_notes(vec![child.stderr, child.stdout])?;
            self.keep(child.stdin);
        } else {
            self.drain(vec![child.stderr, child.stdout], dialects.to_vec())?;
            self.feed(child.stdin)?;
        }
        Ok((child.pid, child.exit, child.spawn_gate))
    }

    /// Starts an adapter that speaks DAP on its stdin and stdout.
    pub fn spawn_connected(self: &Arc<Self>, command: &Command, link: Arc<AdapterLink>) -> Result<()> {
        let child = self.start_process(Role::Adapter, command)?;
        self.take_notes(vec![child.stderr])?;
        self.connect_pipes(link, child.stdout, child.stdin).map(drop)
    }

    /// Keeps what an adapter writes to these pipes, to explain a failure.
    pub fn take_notes(self: &Arc<Self>, pipes: Vec<Pipe>) -> Result<()> {
        self.drain(pipes, vec![])
    }

    fn start_process(&self, role: Role, command: &Command) -> Result<os::Child> {
        log::debug!("starting {:?} as {role:?}", command.words.first());
        let child = self.tree.spawn(command)?;
        self.update(|state| match role {
            Role::Program => state.lifecycle_mut().program_started(child.pid),
            Role::Adapter | Role::Host => state.lifecycle_mut().adapter_started(),
        });
        Ok(child)
    }

    /// Calls `wait` on a thread of its own, and takes its result for the process's exit.
    pub fn await_exit(&self, role: Role, wait: impl FnOnce() -> os::Status + Send + 'static) -> Result<()> {
        let inbox = self.inputs.clone();
        sync::spawn("exit", move || inbox.send(Input::Exited(role, wait())).is_ok()).map(drop)
    }

    /// `pipes` is stderr, then stdout. With dialects they are the program's, and without any an adapter's.
    pub fn drain(self: &Arc<Self>, pipes: Vec<Pipe>, dialects: Vec<Arc<dyn Dialect>>) -> Result<()> {
        let run = Arc::downgrade(self);
        let mut cleaners = [(); 2].map(|()| Cleaner::new(self.environment.config.masking()));
        let drain = Drain::start(pipes, move |index, bytes| {
            let (Some(run), Some(cleaner)) = (run.upgrade(), cleaners.get_mut(index)) else { return };
            let text = cleaner.decode(bytes);
            let (mut printed, mut notes) = (String::new(), String::new());
            for line in text.split_inclusive('\n') {
                if dialects.is_empty() || dialects.iter().any(|dialect| dialect.is_banner(line.trim_end())) {
                    notes.push_str(line);
                } else {
                    printed.push_str(line);
                }
            }
            let runners = dialects.iter().filter(|_| index == 1);
            let tests: Vec<_> = runners.flat_map(|dialect| dialect.tests_in_output(&printed)).collect();
            let cleaned = cleaner.mask(printed, bytes.is_empty());
            run.update(|state| {
                state.transcript_mut().add_notes(&notes);
                tests.into_iter().for_each(|test| state.observations_mut().add_printed_test(test));
                if !dialects.is_empty() {
                    let category = if index == 0 { Category::Stderr } else { Category::Stdout };
                    state.transcript_mut().output_mut().stream(category, cleaned);
                }
            });
        })?;
        let drains = &mut lock(&self.pipes).drains;
        drains.retain(|earlier| !earlier.has_ended());
        drains.push(Arc::new(drain));
        Ok(())
    }

    pub fn feed(&self, mut stdin: File) -> Result<()> {
        let id = os::pipe_id(&stdin);
        let mut pipes = lock(&self.pipes);
        let Some(texts) = pipes.unfed.take() else { return Ok(()) };
        pipes.stdin_id = id;
        drop(pipes);
        sync::spawn("stdin", move || texts.iter().try_for_each(|text| stdin.write_all(text.as_bytes()))).map(drop)
    }

    /// Queues text for the program's stdin, and with `close`, the end of file.
    pub fn write_stdin(&self, text: &str, close: bool) -> Result<()> {
        let mut pipes = lock(&self.pipes);
        let Some(stdin) = &pipes.stdin else {
            bail!("The program's stdin is closed. To write to it later, launch without `stdin` and leave out `eof`.");
        };
        if !text.is_empty() {
            stdin.try_send(text.to_owned()).map_err(|cause| match cause.is_full() {
                true => error!("The program has not read the earlier input. Let it run, then write again."),
                false => error!("The program has closed its stdin."),
            })?;
        }
        if close {
            pipes.stdin = None;
        }
        Ok(())
    }

    pub fn has_open_stdin(&self) -> bool {
        let pipes = lock(&self.pipes);
        pipes.stdin.is_some() && pipes.unfed.is_none()
    }

    /// Identifies the pipe that is the program's stdin, if that is ours.
    pub fn stdin_id(&self) -> Option<PipeId> {
        lock(&self.pipes).stdin_id
    }

    /// Brings into the transcript all that the program has written so far.
    pub fn settle_output(&self) {
        let drains = lock(&self.pipes).drains.clone();
        drains.iter().for_each(|drain| drain.flush(FLUSH));
        self.update(|state| state.transcript_mut().output_mut().reveal());
    }

    pub(super) fn close_pipes(&self) {
        self.settle_output();
        let closed = Pipes { drains: vec![], stdin: None, unfed: None, stdin_id: None };
        let pipes = std::mem::replace(&mut *lock(&self.pipes), closed);
        drop(pipes);
    }
}
