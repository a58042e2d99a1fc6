//! A line on the terminal that says what a question is waiting for.

use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use super::print_to_stderr;
use super::view::harmless;

const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Clone)]
pub struct Progress {
    /// `None` where stderr is no terminal.
    began: Option<Instant>,
}

impl Progress {
    pub fn start() -> Self {
        let can_erase = io::stderr().is_terminal() && super::variable("TERM").is_none_or(|name| name != "dumb");
        Self { began: can_erase.then(Instant::now) }
    }

    pub fn show(&self, activity: &str) {
        if let Some(began) = self.began {
            let _ = write!(io::stderr(), "{ERASE_LINE}{:.60} ({} s)", harmless(activity), began.elapsed().as_secs());
        }
    }

    pub fn erase(&self) {
        if self.began.is_some() {
            let _ = io::stderr().write_all(ERASE_LINE.as_bytes());
        }
    }

    /// For what the user must act on, on a terminal or not.
    pub fn announce(&self, news: &str) {
        self.erase();
        print_to_stderr(news);
    }
}
