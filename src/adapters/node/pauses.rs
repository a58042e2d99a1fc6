//! Decides what each of V8's pauses means.

use std::time::{Duration, Instant};

use crossbeam_channel::{after, never};
use serde_json::Value;

use super::exceptions::Thrown;
use super::inspector::Answer;
use super::protocol::{CallFrame, Location, Paused};
use super::runtime::{MAIN_URL, OWN_URL, RUNTIME, quiet};
use super::stack::Stop;
use super::target::Target;
use crate::json::json;

/// How long a pause may wait for JavaScript to run, before the thread is taken to be idle.
const IDLE_AFTER: Duration = Duration::from_millis(60);
/// The modules through which the event loop calls a timer.
const TIMER_MODULES: [&str; 4] = ["/timers", "/async_hooks", "/inspector_async_hook", "/task_queues"];

/// Where V8 has really paused. A stop may show the frames of an earlier pause.
#[derive(Default)]
pub struct LatestPause {
    pub place: Location,
    pub is_thrown: bool,
}

impl Target {
    pub fn pause(&mut self) -> Answer {
        if self.stop.is_none() && !self.pausing {
            self.pausing = true;
            self.skip_libraries(false);
            self.inspector.send("Debugger.pause", json!({}));
            self.idle_timer = after(IDLE_AFTER);
        }
        Ok(json!({}))
    }

    /// V8 pauses only in JavaScript, so an idle thread is given some. It runs from the event loop: paused inside an
    /// evaluation, Node would be left to answer a connection that may have closed meanwhile.
    pub fn wake_idle_thread(&mut self) {
        let expression = format!("{RUNTIME}.soon(function idle() {{ debugger; }})\n//# sourceURL={OWN_URL}idle");
        self.inspector.send("Runtime.evaluate", quiet(expression));
        self.inspector.send("Debugger.pause", json!({}));
    }

    pub fn take_in_pause(&mut self, paused: &Paused) {
        let top = paused.call_frames.first();
        let place = top.map(|top| top.location.clone()).unwrap_or_default();
        self.latest_pause = LatestPause { place, is_thrown: paused.is_thrown() };
        self.anchor.paused_frame = top.cloned();
    }

    pub fn on_pause(&mut self, paused: Paused) {
        self.note_pause(Instant::now());
        self.take_in_pause(&paused);
        for id in self.bind_deferred() {
            self.announce_breakpoint(id);
        }
        let is_failure = std::mem::take(&mut self.exceptions.is_failure_next);
        let Some(top) = paused.call_frames.first().cloned() else { return self.run_on() };
        match self.trace.take() {
            Some(trace) if self.pausing => self.end_trace(trace),
            Some(trace) => return self.on_traced_pause(trace, paused),
            None => {}
        }
        let is_thrown = paused.is_thrown();
        if is_thrown && let Some(call) = &mut self.watched_call {
            call.note_exception();
        }
        if is_thrown || self.is_dying(&top) {
            let found = if is_thrown { self.judge_thrown(&paused) } else { self.judge_death(&paused) };
            return match found {
                Some((thrown, earlier)) => {
                    self.report_stop("exception", &earlier.unwrap_or(paused), vec![], Some(thrown))
                }
                None if self.pausing => self.report_stop("pause", &paused, vec![], None),
                None => self.pass_exception(),
            };
        }
        if is_failure && let Some((thrown, earlier)) = self.judge_failure(&paused) {
            self.report_stop("exception", &earlier.unwrap_or(paused), vec![], Some(thrown));
        } else if let Some((reason, ids)) = self.breakpoints_hit(&paused) {
            self.report_stop(reason, &paused, ids, None);
        } else if self.is_side_effect_of_ours(&paused, &top) {
            self.run_on();
        } else if self.pausing {
            self.report_stop("pause", &paused, vec![], None);
        } else if paused.reason != "step" && self.is_debugger_statement(&top) {
            self.report_stop("breakpoint", &paused, vec![], None);
        } else if self.step.is_none() {
            self.run_on();
        } else {
            self.go_on_stepping(&paused, &top);
        }
    }

    /// Whether the pause is only a side effect of attaching, or of waking an idle thread.
    fn is_side_effect_of_ours(&self, paused: &Paused, top: &CallFrame) -> bool {
        if self.is_idle(top) {
            return !self.pausing;
        }
        let is_dispatch =
            |frame: &CallFrame| TIMER_MODULES.iter().any(|name| self.url(&frame.location).ends_with(name));
        let is_start = self.url(&top.location).starts_with(MAIN_URL) && !paused.hit_breakpoints.is_empty();
        is_start || (self.pausing && paused.call_frames.iter().all(is_dispatch))
    }

    fn is_debugger_statement(&mut self, frame: &CallFrame) -> bool {
        let is_ours = self.url(&frame.location).starts_with(OWN_URL);
        !is_ours && self.outline(&frame.location).is_some_and(|(outline, at)| outline.words_at(at)[0] == "debugger")
    }

    pub fn report_stop(&mut self, reason: &str, paused: &Paused, ids: Vec<i64>, thrown: Option<Thrown>) {
        self.pausing = false;
        self.idle_timer = never();
        let mut body = json!({"reason": reason, "threadId": 1, "allThreadsStopped": true, "hitBreakpointIds": ids});
        if let Some(thrown) = &thrown {
            self.describe_exception(thrown, &mut body);
        } else if paused.call_frames.first().is_some_and(|top| self.is_idle(top)) {
            body["description"] = "The event loop is idle: no JavaScript was running.".into();
        }
        if let Some(watch) = self.step.take().and_then(|step| step.watch) {
            self.finish_watch(watch, paused, &mut body);
        }
        self.check_clocks();
        let is_test_failure = thrown.as_ref().is_some_and(|thrown| thrown.test.is_some());
        let mut stop = Stop::new(paused, thrown);
        if is_test_failure {
            self.restore_awaiting_test(&mut stop);
        }
        self.stop = Some(stop);
        self.client.event("stopped", body);
    }

    fn describe_exception(&mut self, thrown: &Thrown, body: &mut Value) {
        body["text"] = thrown.type_name.as_str().into();
        body["description"] = thrown.message.as_str().into();
        if let Some(test) = &thrown.test {
            body["mcpTest"] = test.as_str().into();
        }
        let related = self.related_to(thrown);
        if let Some(cause) = related.cause {
            body["mcpCause"] = json!(cause);
        }
        if !related.members.is_empty() {
            body["mcpMembers"] = json!(related.members);
        }
    }

    pub fn is_idle(&self, frame: &CallFrame) -> bool {
        self.url(&frame.location).strip_prefix(OWN_URL) == Some("idle")
    }
}
