//! One debugged thread, the main one of a process or a worker: its state, and the loop that serves it.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, after, never, select};
use serde::Deserialize;
use serde_json::Value;

use super::Settings;
use super::anchor::Anchor;
use super::breakpoints::Breakpoints;
use super::clocks::Clocks;
use super::exceptions::ExceptionState;
use super::inspector::{Answer, Inspector};
use super::net::Net;
use super::observing::Observing;
use super::pauses::LatestPause;
use super::pending::{self, PendingThread, PendingThreads};
use super::protocol::Location;
use super::runtime::{RUNTIME, quiet};
use super::scripts::Script;
use super::sites::Sites;
use super::stack::Stop;
use super::steps::{Step, StepKind};
use super::trace::Trace;
use super::watched_call::WatchedCall;
use crate::dap::observing::{CALLS, FLUSH, OBSERVE, RAN, RECORD_CALL, TEST};
use crate::dap::server::Client;
use crate::dap::{RawEvent, RawRequest, parse_body};
use crate::json::json;

const ASYNC_STACK_DEPTH: u32 = 8;
/// How long a program under `--inspect-brk` gets to reach its first line.
const FIRST_LINE_LIMIT: Duration = Duration::from_secs(3);
/// A little less than the core waits for an answer to `disconnect`.
const DISCONNECT_LIMIT: Duration = Duration::from_millis(1100);

pub struct Target {
    pub settings: Arc<Settings>,
    pub client: Client,
    pub inspector: Inspector,
    name: String,
    pub scripts: HashMap<String, Script>,
    /// The sources that their maps list as not the user's.
    pub ignored_sources: HashSet<PathBuf>,
    /// The execution contexts that can see the runtime.
    pub contexts: HashSet<i64>,
    pub breakpoints: Breakpoints,
    pub sites: Sites,
    pub exceptions: ExceptionState,
    pub stop: Option<Stop>,
    pub latest_pause: LatestPause,
    /// While an expression is traced, how many events the core has been sent for it.
    pub detour_events: Cell<Option<usize>>,
    pub step: Option<Step>,
    pub watched_call: Option<WatchedCall>,
    pub trace: Option<Trace>,
    /// The statements whose rehearsal ran out of time.
    pub slow_places: HashSet<Location>,
    pub net: Net,
    pub anchor: Anchor,
    pub clocks: Clocks,
    pub observing: Observing,
    /// The core has asked for a pause, which has not come yet.
    pub pausing: bool,
    /// Fires when that pause has taken so long that the thread must be idle.
    pub idle_timer: Receiver<Instant>,
    pub skips_libraries: bool,
    is_configured: bool,
}

impl Target {
    pub fn new(settings: Arc<Settings>, client: Client, thread: PendingThread) -> Self {
        let mut target = Self {
            settings,
            client,
            inspector: thread.inspector,
            name: thread.name,
            scripts: HashMap::new(),
            ignored_sources: HashSet::new(),
            contexts: HashSet::new(),
            breakpoints: Breakpoints::default(),
            sites: Sites::default(),
            exceptions: ExceptionState::default(),
            stop: None,
            latest_pause: LatestPause::default(),
            detour_events: Cell::new(None),
            step: None,
            watched_call: None,
            trace: None,
            slow_places: HashSet::new(),
            net: Net::default(),
            anchor: Anchor::default(),
            clocks: Clocks::default(),
            observing: Observing::default(),
            pausing: false,
            idle_timer: never(),
            skips_libraries: false,
            is_configured: false,
        };
        target.inspector.abandoned = target.client.leaving.clone();
        target.client.event("process", thread.process);
        target
    }

    /// Answers the request that opened the connection, then serves it until either side ends.
    /// `workers` names the workers to announce, if this is the root connection.
    pub fn serve(mut self, seq: i64, opening: &RawRequest, workers: &Receiver<u64>, pending: &PendingThreads) {
        let mut disconnect = None;
        match self.prepare() {
            Ok(()) => {
                self.client.event("initialized", json!({}));
                self.client.respond(seq, opening, Ok(json!({})));
                disconnect = self.run(workers);
            }
            // A thread that ends this early is no fault.
            Err(_) if self.inspector.has_ended && pending::requested_id(opening).is_some() => {}
            Err(cause) => {
                self.leave(pending);
                return self.client.refuse(seq, opening, cause);
            }
        }
        if disconnect.as_ref().is_some_and(|(_, request)| request.arguments["terminateDebuggee"] == true) {
            self.terminate();
        }
        self.warn_of_unseen_files();
        self.leave(pending);
        match disconnect {
            Some((seq, request)) => self.client.respond(seq, &request, Ok(json!({}))),
            None => self.client.event("terminated", json!({})),
        }
    }

    fn prepare(&mut self) -> Answer<()> {
        self.install_runtime().map_err(|cause| format!("Cannot set up the debugger inside Node: {cause}"))?;
        self.inspector.send("Debugger.enable", json!({"maxScriptsCacheSize": 0}));
        self.keep_async_stacks(true);
        if self.settings.attach.is_none() {
            // Not in a program that outlives us: it would wait for ever for an adapter that has been killed.
            let folder = self.settings.options.scratch.file_name().unwrap_or_default().to_string_lossy();
            self.tell_runtime("gateScripts", json!([folder]));
        } else {
            // The answer comes after the scripts that are loaded already, which breakpoints must know of.
            self.inspector.call("Runtime.getIsolateId", json!({}))?;
        }
        Ok(())
    }

    /// They slow every promise and timer.
    pub fn keep_async_stacks(&mut self, keeps: bool) {
        let depth = if keeps { ASYNC_STACK_DEPTH } else { 0 };
        self.inspector.send("Debugger.setAsyncCallStackDepth", json!({"maxDepth": depth}));
    }

    /// Returns the `disconnect` request, if that is what ended it.
    fn run(&mut self, workers: &Receiver<u64>) -> Option<(i64, RawRequest)> {
        let requests = self.client.requests.clone();
        let inbox = self.inspector.inbox.clone();
        let not_yet = never();
        loop {
            while let Some(event) = self.next_event() {
                if event.name == "NodeRuntime.waitingForDisconnect" {
                    return None;
                }
                self.on_event(event);
            }
            select! {
                recv(requests) -> request => {
                    let (seq, request) = request.ok()?;
                    if request.command == "disconnect" {
                        return Some((seq, request));
                    }
                    let answer = self.on_request(&request);
                    self.client.respond(seq, &request, answer);
                }
                recv(inbox) -> message => self.inspector.queue_event(message.ok()?),
                recv(if self.is_configured { workers } else { &not_yet }) -> id => pending::announce(&self.client, id.ok()?),
                recv(self.idle_timer) -> _ => self.wake_idle_thread(),
            }
        }
    }

    /// A thread that is paused when we arrive is judged once the breakpoints are known.
    pub fn next_event(&mut self) -> Option<RawEvent> {
        let is_due = |event: &RawEvent| self.is_configured || event.name != "Debugger.paused";
        self.inspector.events.remove(self.inspector.events.iter().position(is_due)?)
    }

    fn on_request(&mut self, RawRequest { command, arguments }: &RawRequest) -> Answer {
        match command.as_str() {
            "setBreakpoints" | "setFunctionBreakpoints" => self.set_breakpoints(arguments),
            "setExceptionBreakpoints" => self.set_exception_filters(arguments),
            "configurationDone" => self.start_running(),
            "threads" => Ok(json!({"threads": [{"id": 1, "name": self.name}]})),
            "pause" => self.pause(),
            "continue" => self.resume(None, arguments),
            "next" | "stepIn" => {
                let kind = if command == "next" { StepKind::Over } else { StepKind::Into };
                if arguments["mcpTrace"] == true {
                    return self.step_traced(kind, arguments["mcpContent"].as_u64().unwrap_or(0));
                }
                self.resume(Some(kind), arguments)
            }
            "stepOut" => self.resume(Some(StepKind::Out), arguments),
            "stackTrace" => self.stack_trace(arguments),
            "exceptionInfo" => self.exception_info(),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(arguments),
            "evaluate" if arguments["mcpFollow"].is_object() || arguments["mcpCalls"].is_object() => {
                self.evaluate_traced(arguments)
            }
            "evaluate" => self.evaluate(arguments),
            OBSERVE => self.observe(arguments),
            FLUSH => self.flush(),
            RECORD_CALL => self.record_call(arguments),
            other => Err(format!("The Node adapter has no {other} request.")),
        }
    }

    fn start_running(&mut self) -> Answer {
        self.is_configured = true;
        if !self.inspector.is_worker() {
            self.inspector.send("NodeWorker.enable", json!({"waitForDebuggerOnStart": true}));
        }
        if self.settings.attach.is_some() && !self.inspector.is_worker() {
            self.inspector.send("NodeRuntime.notifyWhenWaitingForDisconnect", json!({"enabled": true}));
            // Under `--inspect-brk` Node pauses by itself, at the program's first line.
            let is_unstarted = self.scripts.values().all(|script| script.path.is_none());
            if self.settings.options.stop_on_entry
                && is_unstarted
                && self.ask_runtime("mayBreakOnStart", json!([]))? == true
            {
                self.pausing = true;
                self.idle_timer = after(FIRST_LINE_LIMIT);
            } else if self.settings.options.stop_on_entry {
                self.pause()?;
            }
        }
        self.inspector.send("Runtime.runIfWaitingForDebugger", json!({}));
        Ok(json!({}))
    }

    pub fn is_running(&self) -> bool {
        self.is_configured && self.stop.is_none() && self.detour_events.get().is_none()
    }

    /// Tells the core that some of the user's code may run unseen.
    pub fn report_blind(&self, reason: &str) {
        self.client.event("mcpBlind", json!({"reason": reason}));
    }

    pub fn on_event(&mut self, RawEvent { name, body }: RawEvent) {
        match name.as_str() {
            "Debugger.scriptParsed" => self.on_script(Deserialize::deserialize(body).unwrap_or_default()),
            "Debugger.paused" => self.on_pause(Deserialize::deserialize(body).unwrap_or_default()),
            "Debugger.resumed" => {
                self.anchor.paused_frame = None;
                // With a stop still open, another debugger has resumed the program.
                if self.stop.take().is_some() {
                    self.client.event("continued", json!({"threadId": 1, "allThreadsContinued": true}));
                }
            }
            "Runtime.bindingCalled" => self.on_notice(body["payload"].as_str().unwrap_or_default()),
            _ => {}
        }
    }

    fn on_notice(&mut self, payload: &str) {
        let Ok(mut notice) = parse_body::<Value>(payload.as_bytes()) else { return };
        let body = notice.get_mut("body").map(Value::take).unwrap_or_default();
        match notice["event"].as_str() {
            // The script's `scriptParsed` came before this, so it has its breakpoints by now.
            Some("scriptWaiting") => drop(self.inspector.send("Runtime.runIfWaitingForDebugger", json!({}))),
            Some("compiling") => self.on_compiling(&body),
            Some("scopeStarts") => self.on_scope_start(),
            Some("testFileStarts") => self.on_test_file(),
            Some("passed") => self.on_shortcut_passed(body),
            Some("failing") => self.exceptions.is_failure_next = true,
            Some("scopeEnds") => self.set_outside(true),
            Some(event @ (RAN | CALLS)) => self.send_recorded(event, body),
            Some(TEST) => {
                self.warn_of_unseen_files();
                self.client.event(TEST, body);
            }
            Some(event) => self.client.event(event, body),
            None => {}
        }
    }

    /// A launch's processes are the core's to end.
    fn terminate(&mut self) {
        if self.settings.attach.is_some() && !self.inspector.is_worker() {
            self.inspector.send("Runtime.evaluate", quiet("process.kill(process.pid, 'SIGKILL')".into()));
        }
    }

    /// Leaves the program running, with nothing of ours in it.
    fn leave(&mut self, pending: &PendingThreads) {
        self.release_clocks();
        // Disabling the debugger runs JavaScript of Node's. A pause that is still pending would keep it there for good.
        self.inspector.send("Debugger.setSkipAllPauses", json!({"skip": true}));
        self.inspector.send("Debugger.disable", json!({}));
        self.inspector.send("Runtime.runIfWaitingForDebugger", json!({}));
        let (deadline, is_attached) = (Instant::now() + DISCONNECT_LIMIT, self.settings.attach.is_some());
        self.inspector.abandoned = never();
        if is_attached && !self.inspector.is_worker() {
            self.release_workers(pending, deadline);
        }
        self.inspector.send("Runtime.evaluate", quiet(format!("globalThis.{RUNTIME}?.dispose()")));
        // Node crashes if its WebSocket closes while it has something to write.
        if is_attached {
            self.inspector.flush(deadline);
        }
    }

    /// A worker that was created while we were here waits for a debugger, even if it starts after we have gone.
    fn release_workers(&mut self, pending: &PendingThreads, deadline: Instant) {
        self.inspector.send("NodeWorker.enable", json!({"waitForDebuggerOnStart": false}));
        loop {
            let ask = quiet(format!("{RUNTIME}.starting.size"));
            let left = deadline.saturating_duration_since(Instant::now());
            let starting = self.inspector.call_within(left, "Runtime.evaluate", ask).unwrap_or_default();
            let is_done = starting["result"]["value"].as_u64().unwrap_or(0) == 0;
            if is_done {
                self.inspector.send("NodeWorker.disable", json!({}));
                self.inspector.flush(deadline);
            }
            for mut thread in pending.take_all() {
                thread.inspector.send("Runtime.runIfWaitingForDebugger", json!({}));
                thread.inspector.flush(deadline);
            }
            if is_done {
                return self.inspector.wait_for_workers_to_detach(deadline);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
