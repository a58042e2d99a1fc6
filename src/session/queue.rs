//! Keeps pipelined calls on one session in their order of arrival.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::sync::lock;

/// How long the calls ahead may hold one up.
const MAX_QUEUEING: Duration = Duration::from_secs(30);

/// It remembers only the last call, since each call waits for the one before it.
#[derive(Default)]
pub struct CallQueue(Mutex<Option<Receiver<()>>>);

/// A call's place in some queues. Dropping it lets the next calls go.
pub struct Turn {
    /// Each disconnects when the call ahead in one queue gives up its turn.
    ahead: Vec<Receiver<()>>,
    _ends_when_dropped: Sender<()>,
    pub taken: Instant,
}

impl Turn {
    /// Joins all the queues at once. Joined one by one, two calls could each be ahead in one queue, and wait for each
    /// other. Callers must list the queues in one order.
    pub fn take<'a>(queues: impl IntoIterator<Item = &'a CallQueue>) -> Self {
        let (sender, ended) = bounded(0);
        let mut lasts: Vec<_> = queues.into_iter().map(|queue| lock(&queue.0)).collect();
        let ahead = lasts.iter_mut().filter_map(|last| last.replace(ended.clone())).collect();
        Self { ahead, _ends_when_dropped: sender, taken: Instant::now() }
    }

    pub fn wait(&self) {
        let deadline = Instant::now() + MAX_QUEUEING;
        for call in &self.ahead {
            let _ = call.recv_deadline(deadline);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use crossbeam_channel::TryRecvError;

    use super::*;

    #[test]
    fn two_calls_are_in_the_same_order_in_both_queues() {
        let (unnamed, session) = (CallQueue::default(), CallQueue::default());
        let (paused, has_paused) = bounded(0);
        let (joined, has_joined) = bounded(1);
        let turns = thread::scope(|scope| {
            let slow = scope.spawn(|| {
                // Between the two queues, it gives the other call the time to join both.
                let late = std::iter::once_with(|| {
                    paused.send(()).unwrap();
                    let _ = has_joined.recv_timeout(Duration::from_millis(200));
                    &session
                });
                Turn::take([&unnamed].into_iter().chain(late))
            });
            has_paused.recv().unwrap();
            let quick = Turn::take([&unnamed, &session]);
            joined.send(()).unwrap();
            [slow.join().unwrap(), quick]
        });
        let waiting =
            |turn: &Turn| turn.ahead.iter().filter(|call| call.try_recv() == Err(TryRecvError::Empty)).count();
        assert_eq!(turns.each_ref().map(waiting), [0, 2]);
    }
}
