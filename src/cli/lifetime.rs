//! Runs a job until it ends or a signal arrives, so that both lead to the same clean-up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{process, thread};

use crossbeam_channel::{Receiver, Sender, bounded, select};

use super::Fallible;

/// SIGINT, SIGTERM and SIGHUP. The first asks for a clean end; a second exits at once.
pub struct Interrupts(Receiver<i32>);

pub enum Ending<T> {
    Finished(T),
    Signal(i32),
}

impl Interrupts {
    pub fn catch() -> Fallible<Self> {
        let (sender, receiver) = bounded(1);
        mcp_debugger::on_end_signal(handler(sender))?;
        Ok(Self(receiver))
    }

    pub fn wait(&self) {
        let _ = self.0.recv();
    }

    /// After a signal the job's thread is left behind: it may be blocked on stdin.
    pub fn run_until_signal<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> Fallible<Ending<T>> {
        let (sender, finished) = bounded(1);
        thread::Builder::new().name("job".to_owned()).spawn(move || drop(sender.send(job())))?;
        select! {
            recv(finished) -> outcome => Ok(Ending::Finished(outcome.map_err(|_| "Stopped by the fault above.")?)),
            recv(self.0) -> signal => Ok(Ending::Signal(signal?)),
        }
    }
}

fn handler(sender: Sender<i32>) -> impl Fn(i32) + Send {
    let ending = Arc::new(AtomicBool::new(false));
    move |signal| {
        if ending.swap(true, Ordering::Relaxed) {
            process::exit(128 + signal);
        }
        let _ = sender.try_send(signal);
    }
}
