//! Leaves a pause, has `js/detour.cjs` run an expression, and pauses again, with no code of the program's in between.
//!
//! When a pause ends, V8 serves its interrupts before the next instruction, and Node serves a request in an interrupt. So
//! the thread is kept asleep in the pause's last moment until the request to begin is there. The expression then runs on
//! top of the paused frame, where it can pause as any code can. A second interrupt is the way back.
//!
//! After an exception's pause, V8 serves no interrupt until the stack has unwound. So a stop at an exception moves on to its
//! handler first, and the detour ends with a throw, which takes the second interrupt past the detour's own frames.

use std::time::{Duration, Instant};

use serde::Deserialize;

use super::Witness;
use crate::adapters::node::inspector::Answer;
use crate::adapters::node::protocol::{CallFrame, Location, Paused};
use crate::adapters::node::runtime::{OWN_URL, RUNTIME};
use crate::adapters::node::target::Target;
use crate::json::json;

/// How long the thread waits for the request to begin. One that comes later finds it paused again, and is repeated.
const SLEEPS_MS: [u64; 5] = [10, 40, 200, 1000, 3000];
/// For a pause that is due at once.
const PAUSE_LIMIT: Duration = Duration::from_secs(10);
/// A false condition of a breakpoint can swallow a request to pause.
const BETWEEN_PAUSE_REQUESTS: Duration = Duration::from_millis(200);
/// A thread that is blocked in a system call cannot be paused.
const BLOCKED_LIMIT: Duration = Duration::from_secs(3600);
const RAN_ON: &str = "V8 did not pause again, and the program has run on.";

impl Target {
    pub(super) fn go_to_handler(&mut self) -> Answer<Paused> {
        self.skip_libraries(false);
        loop {
            self.tell_runtime("detour.pauseAgain", json!([0]));
            self.let_run("Debugger.stepInto");
            let paused = self.due_pause()?;
            if !paused.is_thrown() {
                return Ok(paused);
            }
        }
    }

    /// Gives the new pause. The user's breakpoints neither stop nor count meanwhile.
    pub(super) fn run_between_pauses(&mut self, witness: &mut dyn Witness, deadline: Instant) -> Answer<Paused> {
        let place = self.latest_pause.place.clone();
        let mut marker = self.plant_marker(&place);
        self.set_net(vec![]);
        self.skip_libraries(false);
        let wanted = self.set_breakpoints_aside();
        let mut course = || {
            self.begin_detour(deadline)?;
            self.remove_v8_breakpoint(&marker);
            witness.begin(self);
            self.let_run("Debugger.resume");
            self.watch_expression(witness, deadline)?;
            marker = self.plant_marker(&place);
            self.come_back()
        };
        let paused = course();
        self.hear_all_exceptions(false);
        self.restore_breakpoints(wanted);
        self.remove_v8_breakpoint(&marker);
        paused
    }

    /// V8 does not pause for an interrupt in a statement whose breakpoints all have false conditions.
    fn plant_marker(&mut self, place: &Location) -> String {
        let url = self.url(place);
        let pattern: String = url.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        if pattern.is_empty() {
            return String::new();
        }
        let (line, column) = (place.position.line, place.position.column);
        let params = json!({"urlRegex": format!("^{pattern}$"), "lineNumber": line, "columnNumber": column});
        self.set_v8_breakpoint("Debugger.setBreakpointByUrl", params)
    }

    /// Ends in a pause of the request, before the expression.
    fn begin_detour(&mut self, deadline: Instant) -> Answer<()> {
        let timeout = (deadline.saturating_duration_since(Instant::now()) + BLOCKED_LIMIT).as_millis();
        let url = format!("{OWN_URL}detour");
        let expression = format!("{RUNTIME}.detour.begin({timeout})\n//# sourceURL={url}");
        for sleep in SLEEPS_MS {
            self.tell_runtime("detour.pauseAgain", json!([sleep]));
            self.let_run("Debugger.resume");
            self.await_event("Debugger.resumed", Instant::now() + PAUSE_LIMIT)?.ok_or(RAN_ON)?;
            let request = self.inspector.send("Runtime.evaluate", json!({"expression": expression}));
            let paused = self.due_pause()?;
            if paused.call_frames.iter().any(|frame| self.url(&frame.location) == url) {
                self.tell_runtime("detour.allow", json!([]));
                return Ok(());
            }
            self.inspector.answer(request)?;
        }
        self.run_on();
        Err("The machine is too busy to begin the evaluation, and the program has run on.".into())
    }

    /// Ends in the first pause of `finish`.
    fn watch_expression(&mut self, witness: &mut dyn Witness, deadline: Instant) -> Answer<()> {
        let mut has_ended = false;
        while Instant::now() < deadline + BLOCKED_LIMIT {
            let Some(paused) = self.next_pause(deadline.max(Instant::now() + BETWEEN_PAUSE_REQUESTS))? else {
                // A loop may have no place but one with a false condition, where V8 would never pause.
                self.set_breakpoints_aside();
                self.inspector.send("Debugger.pause", json!({}));
                continue;
            };
            let is_finishing = paused.call_frames.first().is_some_and(|top| self.is_own(top, "finish"));
            let is_cut = Instant::now() >= deadline && self.depth_of_expression(&paused).is_some();
            if (is_finishing || is_cut) && !std::mem::replace(&mut has_ended, true) {
                witness.end(self, is_cut);
            }
            if is_finishing {
                return Ok(());
            } else if has_ended {
                self.inspector.send("Debugger.resume", json!({"terminateOnResume": is_cut}));
            } else {
                witness.on_pause(self, paused);
            }
        }
        Err("The expression is blocked in a system call.".into())
    }

    fn come_back(&mut self) -> Answer<Paused> {
        self.hear_all_exceptions(true);
        loop {
            self.let_run("Debugger.resume");
            if self.due_pause()?.is_thrown() {
                break;
            }
        }
        self.tell_runtime("detour.pauseAgain", json!([0]));
        self.let_run("Debugger.resume");
        self.due_pause()
    }

    fn is_own(&self, frame: &CallFrame, name: &str) -> bool {
        frame.function_name == name && self.url(&frame.location).starts_with(OWN_URL)
    }

    /// How many of the frames are the expression's. `None` if the pause is outside it.
    pub(super) fn depth_of_expression(&self, paused: &Paused) -> Option<usize> {
        paused.call_frames.iter().position(|frame| self.is_own(frame, "perform"))
    }

    fn due_pause(&mut self) -> Answer<Paused> {
        Ok(self.next_pause(Instant::now() + PAUSE_LIMIT)?.ok_or(RAN_ON)?)
    }

    fn next_pause(&mut self, deadline: Instant) -> Answer<Option<Paused>> {
        let Some(body) = self.await_event("Debugger.paused", deadline)? else { return Ok(None) };
        let paused = Paused::deserialize(body).unwrap_or_default();
        self.take_in_pause(&paused);
        Ok(Some(paused))
    }

    /// Other events are dealt with as usual.
    fn await_event(&mut self, name: &str, deadline: Instant) -> Answer<Option<serde_json::Value>> {
        while let Some(event) = self.inspector.next_event(deadline)? {
            if event.name == name {
                return Ok(Some(event.body));
            }
            self.on_event(event);
        }
        Ok(None)
    }
}
