//! A client on a pair of streams that sends faster than it reads.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use mcp_debugger::{Config, Debugger, serve};
use serde_json::json;

use super::message;
use crate::support::eventually;

const MIB: usize = 1 << 20;
const REQUESTS: usize = 120;

#[derive(Default)]
struct Counts {
    sent: AtomicUsize,
    received: AtomicUsize,
    answers: AtomicUsize,
}

struct Requests<'a>(&'a [u8], Arc<Counts>);

impl Read for Requests<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(unsent, counts) = self;
        if unsent.is_empty() {
            eventually("every answer", || (counts.answers.load(SeqCst) == REQUESTS).then_some(()));
        }
        let length = unsent.read(buffer)?;
        let sent = counts.sent.fetch_add(length, SeqCst);
        let unread = sent.saturating_sub(counts.received.load(SeqCst));
        assert!(unread < 9 * MIB, "the server took a request with {unread} bytes of replies unread");
        Ok(length)
    }
}

struct LateReader(Arc<Counts>);

impl Write for LateReader {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.received.load(SeqCst) == 0 {
            eventually("the backlog to fill", || (self.0.sent.load(SeqCst) > 7 * MIB).then_some(()));
            // Time for a server without a limit to run past it. One with a limit passes however long this is.
            thread::sleep(Duration::from_secs(1));
        }
        self.0.received.fetch_add(bytes.len(), SeqCst);
        self.0.answers.fetch_add(bytes.iter().filter(|byte| **byte == b'\n').count(), SeqCst);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn requests_wait_while_8_mib_of_replies_are_unread_and_are_all_answered() {
    // A reply repeats the id, so it is as long as its request.
    let requests = format!("{}\n", message("x".repeat(100_000), "ping", json!({}))).repeat(REQUESTS);
    let (debugger, counts) = (Debugger::new(Config::default()), Arc::<Counts>::default());
    serve(&debugger, Requests(requests.as_bytes(), counts.clone()), LateReader(counts.clone())).unwrap();
    assert_eq!(counts.answers.load(SeqCst), REQUESTS);
}
