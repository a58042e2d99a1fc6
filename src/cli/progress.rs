//! A line on the terminal that says what a question is waiting for.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::print_to_stderr;
use super::view::harmless;

const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Clone)]
pub struct Progress {
    /// `None` where stderr is no terminal, and after the end.
    began: Arc<Mutex<Option<Instant>>>,
}

impl Progress {
    pub fn start() -> Self {
        let can_erase = io::stderr().is_terminal() && super::variable("TERM").is_none_or(|name| name != "dumb");
        Self { began: Arc::new(Mutex::new(can_erase.then(Instant::now))) }
    }

    pub fn show(&self, activity: &str) {
        if let Ok(Some(began)) = self.began.lock().as_deref() {
            let _ = write!(io::stderr(), "{ERASE_LINE}{:.60} ({} s)", harmless(activity), began.elapsed().as_secs());
        }
    }

    /// Erases the line for good. After a signal the question's thread may still report.
    pub fn end(&self) {
        if self.began.lock().is_ok_and(|mut began| began.take().is_some()) {
            let _ = io::stderr().write_all(ERASE_LINE.as_bytes());
        }
    }

    /// For what the user must act on, on a terminal or not.
    pub fn announce(&self, news: &str) {
        let is_shown = self.began.lock().is_ok_and(|began| began.is_some());
        print_to_stderr(format_args!("{}{news}", if is_shown { ERASE_LINE } else { "" }));
    }
}
