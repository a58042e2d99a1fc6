//! Reading output pipes on one thread, so that no program ever blocks on them.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::poll::{readable, set_nonblocking};
use crate::error::{Attempt, Result};
use crate::sync::spawn;

const CHUNK: usize = 64 * 1024;
/// More than a terminal can hold. Unlike a pipe, it does not say how much that is.
const TERMINAL_CAPACITY: usize = 128 * 1024;

/// Dropping it stops the thread, even while some process still holds a pipe open.
pub struct Drain {
    shared: Arc<Shared>,
    flushes: Sender<Sender<()>>,
    wake: PipeWriter,
}

struct Shared {
    pipes: Vec<Pipe>,
    /// Counts up before a read, and again once its bytes have been through the sink. So it is odd between the two.
    turns: AtomicUsize,
}

struct Pipe {
    file: File,
    ended: AtomicBool,
}

impl Drain {
    /// `sink` gets the index of a pipe and its next bytes; no bytes mean that the pipe has ended.
    pub fn start(pipes: Vec<OwnedFd>, sink: impl FnMut(usize, &[u8]) + Send + 'static) -> Result<Self> {
        let (woken, wake) = io::pipe().attempt("read the program's output")?;
        pipes.iter().try_for_each(set_nonblocking).and(set_nonblocking(&wake)).attempt("read the program's output")?;
        let pipes = pipes.into_iter().map(|pipe| Pipe { file: pipe.into(), ended: false.into() }).collect();
        let shared = Arc::new(Shared { pipes, turns: 0.into() });
        let (flushes, requests) = unbounded();
        let reader = Reader { shared: shared.clone(), sink, buffer: vec![0; CHUNK] };
        spawn("drain", move || reader.run(&woken, &requests))?;
        Ok(Self { shared, flushes, wake })
    }

    pub fn has_ended(&self) -> bool {
        self.shared.open().0.is_empty()
    }

    /// Returns once all that was written before this call has been through the sink, or after `timeout`.
    pub fn flush(&self, timeout: Duration) {
        let (_, descriptors) = self.shared.open();
        // A terminal hands its bytes over in pieces, and may seem empty just after one has been read.
        let turns = self.shared.turns.load(SeqCst);
        let empty = readable(&descriptors, Some(Duration::ZERO)).is_ok_and(|ready| !ready.contains(&true));
        if empty && turns.is_multiple_of(2) && turns == self.shared.turns.load(SeqCst) {
            return;
        }
        let (done, finished) = bounded(0);
        if self.flushes.send(done).is_ok() {
            // If the pipe is full, the thread will wake anyway.
            let _ = (&self.wake).write(&[0]);
            let _ = finished.recv_timeout(timeout);
        }
    }
}

impl Shared {
    fn open(&self) -> (Vec<usize>, Vec<BorrowedFd<'_>>) {
        let open = self.pipes.iter().enumerate().filter(|(_, pipe)| !pipe.ended.load(SeqCst));
        open.map(|(index, pipe)| (index, pipe.file.as_fd())).unzip()
    }
}

struct Reader<Sink> {
    shared: Arc<Shared>,
    sink: Sink,
    buffer: Vec<u8>,
}

impl<Sink: FnMut(usize, &[u8])> Reader<Sink> {
    fn run(mut self, mut woken: &PipeReader, requests: &Receiver<Sender<()>>) {
        let shared = self.shared.clone();
        loop {
            let (indexes, mut descriptors) = shared.open();
            descriptors.push(woken.as_fd());
            let Ok(ready) = readable(&descriptors, None) else { return };
            if ready.last() == Some(&true) {
                if matches!(woken.read(&mut [0; 64]), Ok(0)) {
                    return;
                }
                let waiting: Vec<_> = requests.try_iter().collect();
                indexes.into_iter().for_each(|index| self.catch_up(index));
                // Dropping a request answers it.
                drop(waiting);
                continue;
            }
            for (index, _) in indexes.into_iter().zip(ready).filter(|(_, ready)| *ready) {
                self.read(index);
            }
        }
    }

    /// Reads at least what the pipe holds now, but returns even if the program never stops writing.
    fn catch_up(&mut self, index: usize) {
        let mut held: libc::c_int = 0;
        // SAFETY: FIONREAD writes one int.
        unsafe { libc::ioctl(self.shared.pipes[index].file.as_raw_fd(), libc::FIONREAD, &mut held) };
        let mut left = usize::try_from(held).unwrap_or(0).max(TERMINAL_CAPACITY);
        while left > 0
            && let count @ 1.. = self.read(index)
        {
            left = left.saturating_sub(count);
        }
    }

    fn read(&mut self, index: usize) -> usize {
        let pipe = &self.shared.pipes[index];
        self.shared.turns.fetch_add(1, SeqCst);
        let count = match (&pipe.file).read(&mut self.buffer) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => None,
            // A terminal ends with an error where a pipe ends with no bytes.
            result => Some(result.unwrap_or(0)),
        };
        if let Some(count) = count {
            (self.sink)(index, &self.buffer[..count]);
            pipe.ended.store(count == 0, SeqCst);
        }
        self.shared.turns.fetch_add(1, SeqCst);
        count.unwrap_or(0)
    }
}
