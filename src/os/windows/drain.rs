//! Reading output pipes, each on a thread of its own, so that no program ever blocks on them.

use std::io::ErrorKind;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded, unbounded};

use super::handles::Event;
use super::pipe::{CAPACITY, Pipe};
use crate::error::{Attempt, Result};
use crate::sync::{lock, spawn};

/// Dropping it stops the threads, even while some process still holds a pipe open.
pub struct Drain(Vec<Reader>);

struct Reader {
    thread: JoinHandle<()>,
    /// Dropping a request answers it.
    flushes: Sender<Sender<()>>,
    wake: Arc<Event>,
}

impl Drain {
    /// `sink` gets the index of a pipe and its next bytes; no bytes mean that the pipe has ended.
    pub fn start(pipes: Vec<Pipe>, sink: impl FnMut(usize, &[u8]) + Send + 'static) -> Result<Self> {
        let (sink, mut drain) = (Arc::new(Mutex::new(sink)), Self(vec![]));
        for (index, pipe) in pipes.into_iter().enumerate() {
            let wake = Arc::new(Event::new().attempt("read the program's output")?);
            let ((flushes, requests), woken, sink) = (unbounded(), wake.clone(), sink.clone());
            let thread = spawn("drain", move || {
                read(&pipe, &woken, &requests, |bytes| lock(&sink)(index, bytes));
            })?;
            drain.0.push(Reader { thread, flushes, wake });
        }
        Ok(drain)
    }

    pub fn has_ended(&self) -> bool {
        self.0.iter().all(|reader| reader.thread.is_finished())
    }

    /// Returns once all that was written before this call has been through the sink, or after `timeout`.
    pub fn flush(&self, timeout: Duration) {
        let (deadline, (done, finished)) = (Instant::now() + timeout, bounded(0));
        for reader in &self.0 {
            // It fails if the pipe has ended.
            let _ = reader.flushes.send(done.clone());
            reader.wake.set();
        }
        drop(done);
        let _ = finished.recv_deadline(deadline);
    }
}

impl Drop for Drain {
    fn drop(&mut self) {
        for Reader { flushes, wake, .. } in self.0.drain(..) {
            drop(flushes);
            wake.set();
        }
    }
}

/// Returns when the pipe has ended or the drain has been dropped.
fn read(pipe: &Pipe, wake: &Event, requests: &Receiver<Sender<()>>, mut sink: impl FnMut(&[u8])) -> Option<()> {
    let mut buffer = vec![0; CAPACITY];
    let mut deliver = || match pipe.read_until(wake, &mut buffer) {
        Err(error) if error.kind() == ErrorKind::Interrupted => Some(0),
        result => {
            let count = result.unwrap_or(0);
            sink(&buffer[..count]);
            (count > 0).then_some(count)
        }
    };
    loop {
        deliver()?;
        wake.reset();
        loop {
            let _request = match requests.try_recv() {
                Ok(request) => request,
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return None,
            };
            // At least what the pipe holds now, but not for ever if the program never stops writing.
            let mut left = 2 * CAPACITY;
            while left > 0 && pipe.is_readable() {
                left = left.saturating_sub(deliver()?);
            }
        }
    }
}
