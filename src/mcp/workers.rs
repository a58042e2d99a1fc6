//! Threads for tool calls. Starting one costs a third of a quick call, so a finished one waits for the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::error::Result;
use crate::sync::spawn;

/// The next call may arrive before the thread that answered the last is waiting again.
const MAX_IDLE: usize = 2;

type Job = Box<dyn FnOnce() + Send>;

/// Dropping it ends the idle threads.
pub struct Workers {
    to_idle: Sender<Job>,
    jobs: Receiver<Job>,
    idle: Arc<AtomicUsize>,
}

impl Workers {
    pub fn new() -> Self {
        let (to_idle, jobs) = bounded(0);
        Self { to_idle, jobs, idle: Arc::default() }
    }

    /// Starts `job` at once: it never queues behind another.
    pub fn run(&self, job: Job) -> Result<()> {
        let Err(unsent) = self.to_idle.try_send(job) else { return Ok(()) };
        let (jobs, idle) = (self.jobs.clone(), self.idle.clone());
        let mut next = Some(unsent.into_inner());
        let work = move || {
            while let Some(job) = next {
                job();
                next = if idle.fetch_add(1, Relaxed) < MAX_IDLE { jobs.recv().ok() } else { None };
                idle.fetch_sub(1, Relaxed);
            }
        };
        spawn("mcp-call", work).map(drop)
    }
}
