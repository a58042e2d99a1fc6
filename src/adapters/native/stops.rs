//! Puts the three adapters' stops in the core's words, and weeds out those that nobody asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Debuggee, Kind, crash};
use crate::adapters::{Evidence, Verdict};
use crate::dap::{ExceptionInfo, RawEvent};
use crate::json::json;

/// The trap in `main` that `stopOnEntry` asks for.
pub const ENTRY_TRAP: &str = "entry";
/// The stop at the start of a new image: its description in LLDB, and its reason in the inspector under gdb.
const EXEC: &str = "exec";

/// What the inspector is told with each request, since it does not see the adapter's resumes and stops.
#[derive(Default, Serialize)]
pub struct Progress {
    /// Counts the stops, so that the inspector knows when its frames and values are stale.
    stop: u64,
    /// This stop is the end of a step.
    stepped: bool,
    /// The adapter has not yet said that the last resume has taken effect.
    resuming: bool,
    /// The last resume was no step.
    continued: bool,
}

/// What the inspector adds to a stack.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StackNotes {
    /// The stack leaves out an inlined frame, which the adapter would step in or out of instead.
    hides_inlined: bool,
    /// No breakpoint wants this halt. The inspector has made it only because it may be the end of a step.
    unwanted: bool,
    /// The stack's thread, if the inspector can make a step from there by itself.
    followable: Option<i64>,
    /// LLDB's id for the breakpoints with which it does.
    marks_id: Option<i64>,
}

/// The ids of the inspector's own breakpoints.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Traps {
    #[serde(rename = "traps")]
    by_name: BTreeMap<String, i64>,
    failure_ids: Vec<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    id: i64,
    thread_id: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Resume {
    Continue,
    AdapterStep,
    InspectorStep,
}

#[derive(PartialEq)]
struct Crash {
    thread: Option<i64>,
    description: Option<String>,
}

/// What one debugger's dialect remembers from one stop to the next.
pub struct Stops {
    kind: Kind,
    debuggee: Debuggee,
    follows_children: bool,
    progress: Progress,
    /// There has been a resume since the last stop.
    resumed: bool,
    /// If the coming stop is called a step, the core must check it.
    doubts_step: bool,
    stack: StackNotes,
    traps: Traps,
    /// The breakpoints that want the current halt.
    hits: Vec<Hit>,
    /// The threads that the inspector has halted for a failure.
    failing: BTreeSet<i64>,
    /// The threads of the observed tests that are running, oldest first.
    testing: Vec<i64>,
    /// The threads that the inspector can step from this stop.
    followable: Vec<i64>,
    /// The thread whose step the inspector has ended with the current halt.
    stepped: Option<i64>,
    /// The last resume was a step that the inspector makes.
    inspector_steps: bool,
    /// The body of a `stopped` that has overtaken the inspector's account of it.
    early_stop: Option<Value>,
    /// The line of the instruction that has set off a watchpoint.
    write_line: Option<i64>,
    /// The last stop, if that was a crash.
    crash: Option<Crash>,
}

impl Stops {
    pub fn new(kind: Kind, debuggee: Debuggee, follows_children: bool) -> Self {
        Self {
            kind,
            debuggee,
            follows_children,
            progress: Progress::default(),
            resumed: false,
            doubts_step: false,
            stack: StackNotes::default(),
            traps: Traps::default(),
            hits: vec![],
            failing: BTreeSet::new(),
            testing: vec![],
            followable: vec![],
            stepped: None,
            inspector_steps: false,
            early_stop: None,
            write_line: None,
            crash: None,
        }
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    pub fn can_follow(&self, thread: Option<i64>) -> bool {
        thread.is_some_and(|thread| self.followable.contains(&thread))
    }

    pub fn note_resume(&mut self, resume: Resume) {
        self.resumed = true;
        self.progress.resuming = true;
        self.progress.continued = resume == Resume::Continue;
        self.doubts_step = mem::take(&mut self.stack.hides_inlined) || resume != Resume::AdapterStep;
        self.stepped = None;
        self.inspector_steps = resume == Resume::InspectorStep;
        self.hits.clear();
        self.failing.clear();
    }

    /// It may be the end of the call that a watchpoint belongs to, after any kind of resume.
    pub fn note_stepped(&mut self, thread: Option<i64>) {
        self.stepped = thread;
        self.doubts_step = false;
    }

    pub fn note_running(&mut self) {
        self.progress.resuming = false;
    }

    pub fn note_stack(&mut self, notes: StackNotes) {
        self.stack.hides_inlined |= notes.hides_inlined;
        self.stack.unwanted = notes.unwanted;
        self.stack.marks_id = notes.marks_id;
        self.followable.extend(notes.followable.filter(|thread| !self.followable.contains(thread)));
    }

    pub fn note_traps(&mut self, traps: Traps) {
        self.traps = traps;
    }

    pub fn note_hit(&mut self, hit: Hit) {
        self.hits.push(hit);
    }

    pub fn note_failure(&mut self, thread: i64) {
        self.failing.insert(thread);
    }

    pub fn note_test(&mut self, thread: i64, is_running: bool) {
        self.testing.retain(|other| *other != thread);
        self.testing.extend(is_running.then_some(thread));
    }

    pub fn note_write(&mut self, line: Option<i64>) {
        self.write_line = line;
    }

    /// The event for the core, from the adapter's `stopped`. CodeLLDB may send that ahead of the inspector's earlier
    /// events, so the end of a step is kept until they have come.
    pub fn arrive(&mut self, body: Value) -> Option<RawEvent> {
        let hit_ids = body["hitBreakpointIds"].as_array().map(Vec::as_slice).unwrap_or_default();
        let is_at_mark = self.stack.marks_id.is_some_and(|id| hit_ids.contains(&json!(id)));
        let is_explained = self.stepped.is_some() || !self.hits.is_empty();
        if self.kind == Kind::CodeLldb && self.inspector_steps && is_at_mark && !is_explained {
            self.early_stop = Some(body);
            return None;
        }
        Some(self.translate(body))
    }

    pub fn release_early_stop(&mut self) -> Option<RawEvent> {
        self.early_stop.take().map(|body| self.translate(body))
    }

    /// The event for the core, from the body of a `stopped`.
    pub fn translate(&mut self, mut body: Value) -> RawEvent {
        // CodeLLDB leaves the program where our start has left it, and reports that like any other stop.
        let is_start = self.kind == Kind::CodeLldb && self.progress.stop == 0;
        let is_exec = body["description"] == EXEC || body["reason"] == EXEC;
        if is_exec && !is_start && self.follows_children {
            return dismissal();
        }
        if is_exec || (is_start && self.debuggee.origin.is_new()) {
            body["description"] = EXEC.into();
        }
        self.keep_wanted_hits(&mut body);
        let reason = self.reason(&body, is_start).to_owned();
        if body["reason"] != reason {
            body["rawReason"] = body["reason"].take();
            body["reason"] = json!(reason);
        }
        if let Some(thread) = self.testing.first().filter(|_| reason == "pause") {
            body["threadId"] = json!(thread);
        }
        body["writeLine"] = self.write_line.take().into();
        // One halt may be told more than once, and its frames must outlive that.
        if mem::take(&mut self.resumed) || self.progress.stop == 0 {
            self.progress.stop += 1;
            self.followable.clear();
        }
        self.progress.stepped = reason == "step" && !self.progress.continued;
        RawEvent::new("stopped", body)
    }

    pub fn wanted_hits(&self, thread: Option<i64>) -> Option<Vec<i64>> {
        let wanted: Vec<i64> = self.hits.iter().filter(|hit| thread == Some(hit.thread_id)).map(|hit| hit.id).collect();
        Some(wanted).filter(|ids| !ids.is_empty())
    }

    fn keep_wanted_hits(&self, body: &mut Value) {
        if let Some(wanted) = self.wanted_hits(body["threadId"].as_i64()) {
            body["hitBreakpointIds"] = json!(wanted);
        } else if self.stepped.is_some_and(|thread| body["threadId"] == thread || body["reason"] == "breakpoint") {
            *body = json!({"reason": "step", "threadId": self.stepped, "allThreadsStopped": true});
        }
    }

    fn reason<'a>(&self, body: &'a Value, is_start: bool) -> &'a str {
        let is_failing = body["threadId"].as_i64().is_some_and(|thread| self.failing.contains(&thread));
        if is_failing || self.debuggee.origin.is_core() {
            return "exception";
        }
        if is_start {
            return "entry";
        }
        let hit_ids = body["hitBreakpointIds"].as_array().map(Vec::as_slice).unwrap_or_default();
        // CodeLLDB's stop may overtake `mcpFails`.
        let is_failure = |id: &Value| self.traps.failure_ids.iter().any(|own| id == own);
        let is_own = |id: &Value| is_failure(id) || self.stack.marks_id.is_some_and(|own| *id == own);
        if hit_ids.iter().any(is_failure) && hit_ids.iter().all(is_own) {
            return "exception";
        }
        if let Some((trap, _)) = self.traps.by_name.iter().find(|(_, id)| hit_ids.contains(&json!(id))) {
            return if trap == ENTRY_TRAP { "entry" } else { "exception" };
        }
        let description = body["description"].as_str().unwrap_or_default();
        match body["reason"].as_str().unwrap_or_default() {
            "exception" | "signal" if description.contains("SIGSTOP") => "pause",
            // lldb-dap 19 has no reason of its own for a watchpoint.
            "breakpoint" if description.starts_with("watchpoint") => "data breakpoint",
            other => other,
        }
    }

    pub fn judge(&mut self, evidence: &Evidence<'_>) -> Verdict {
        // LLDB finishes a step that a breakpoint has interrupted, however the program was resumed since.
        let is_unasked = if evidence.stopped.reason == "step" { self.doubts_step } else { self.stack.unwanted };
        if is_unasked || evidence.stopped.description.as_deref() == Some(EXEC) {
            return Verdict::Ignore;
        }
        let Some(info) = evidence.info else {
            self.crash = None;
            return Verdict::Usual;
        };
        if info.exception_id == "SIGSTOP" && !self.debuggee.origin.is_core() {
            return Verdict::Ignore;
        }
        if info.details["kind"] == "expected" || self.is_repeated_fault(evidence.stopped.thread_id, info) {
            return Verdict::Ignore;
        }
        let (type_name, message) = crash::describe(info, evidence.stderr);
        Verdict::Exception { type_name, message }
    }

    /// Rust's handler for stack overflows lets any other bad access happen a second time.
    fn is_repeated_fault(&mut self, thread: Option<i64>, info: &ExceptionInfo) -> bool {
        let earlier = self.crash.replace(Crash { thread, description: info.description.clone() });
        self.debuggee.is_rust && earlier == self.crash && matches!(info.exception_id.as_str(), "SIGSEGV" | "SIGBUS")
    }
}

/// Tells the core that this debugger is done, and the run is not.
pub fn dismissal() -> RawEvent {
    RawEvent::new("terminated", json!({"mcpDismiss": true}))
}
