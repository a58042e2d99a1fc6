//! Keeps the time that a thread spends paused out of its test runner's timeouts, or warns that it cannot.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::runners::Runner;
use super::scripts::Script;
use super::target::Target;
use crate::json::json;
use crate::os;

/// Shorter pauses are added up, since telling the runtime costs a request.
const LEAST_SKIP: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Clocks {
    /// A test runner is loaded in this thread.
    has_runner: bool,
    has_vitest: bool,
    /// The file of Mocha's `Runnable`.
    mocha_file: Option<PathBuf>,
    /// The files of Vitest's runner, where that is a package of its own.
    vitest_files: Vec<PathBuf>,
    paused_at: Option<Instant>,
    /// Time spent paused that the runtime has yet to hear of.
    unskipped: Duration,
    is_checked: bool,
}

impl Target {
    pub fn note_script_for_clocks(&mut self, script: &Script) {
        let Some(runner) = script.runner else { return };
        let clocks = &mut self.clocks;
        if !std::mem::replace(&mut clocks.has_runner, true) {
            self.settings.threads_with_runner.fetch_add(1, Ordering::Relaxed);
        }
        clocks.has_vitest |= runner == Runner::Vitest;
        let Some(path) = &script.path else { return };
        if runner == Runner::Mocha && path.file_stem().is_some_and(|stem| stem == "runnable") {
            clocks.mocha_file = Some(path.clone());
        } else if script.is_inside(&["@vitest", "runner"]) {
            clocks.vitest_files.push(path.clone());
        }
    }

    pub fn note_pause(&mut self, since: Instant) {
        self.clocks.paused_at = Some(since);
    }

    /// Ends a pause with one of V8's steps, or with `Debugger.resume`.
    pub fn let_run(&mut self, method: &str) {
        self.skip_pause();
        let request = self.inspector.send(method, json!({}));
        // Node can crash if its WebSocket closes while it answers, so nothing is left under way once we have replied.
        if self.settings.attach.is_some() {
            self.inspector.answer(request).ok();
        }
    }

    fn skip_pause(&mut self) {
        let clocks = &mut self.clocks;
        let Some(paused_at) = clocks.paused_at.take().filter(|_| clocks.has_runner) else { return };
        clocks.unskipped += paused_at.elapsed();
        if clocks.unskipped >= LEAST_SKIP {
            let milliseconds = std::mem::take(&mut clocks.unskipped).as_millis() as u64;
            let mocha_file = clocks.mocha_file.as_ref().map(|file| file.to_string_lossy().into_owned());
            self.tell_runtime("clocks.skip", json!([milliseconds, mocha_file]));
        }
    }

    /// For when the thread is no longer debugged.
    pub fn release_clocks(&mut self) {
        self.skip_pause();
        if std::mem::take(&mut self.clocks.has_runner) {
            self.settings.threads_with_runner.fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// Warns, once, if a test's timeout runs on while this thread is paused.
    pub fn check_clocks(&mut self) {
        if self.clocks.is_checked || self.settings.threads_with_runner.load(Ordering::Relaxed) == 0 {
            return;
        }
        self.clocks.is_checked = true;
        if let Some(obstacle) = self.obstacle() {
            self.client.warn(&format!(
                "A test may fail by its timeout while the program is paused: {obstacle}. Raise the timeout, or turn it off."
            ));
        }
    }

    fn obstacle(&mut self) -> Option<String> {
        if !self.clocks.has_runner {
            return Some("the test runner is in another process or thread, which runs on".into());
        }
        let reads_date = |file: &PathBuf| {
            os::read_text(file, os::MAX_SOURCE_MIB).is_ok_and(|text| text.contains("const now = Date.now;"))
        };
        if self.clocks.vitest_files.iter().any(reads_date) {
            return Some("this version of Vitest times tests by the date".into());
        }
        match self.ask_runtime("clocks.obstacle", json!([self.clocks.has_vitest])) {
            Ok(answer) => answer.as_str().map(str::to_owned),
            Err(cause) => Some(format!("its timers cannot be held ({cause})")),
        }
    }
}
