//! One debugged thread, the main one of a process or a worker: its state, and the loop that serves it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, after, never, select};
use serde::Deserialize;
use serde_json::{Value, json};

use super::breakpoints::Breakpoints;
use super::client::Client;
use super::exceptions::Watch;
use super::inspector::{Answer, Inspector};
use super::pauses::{Step, Stride};
use super::runtime::{RUNTIME, quiet};
use super::scripts::Script;
use super::sites::Sites;
use super::variables::Stop;
use super::{Arrival, Settings};
use crate::dap::{Event, Request, parse_body};

const ASYNC_STACK_DEPTH: u32 = 8;
const STARTING: Duration = Duration::from_secs(3);
const FAREWELL: Duration = Duration::from_millis(500);

pub struct Target {
    pub settings: Arc<Settings>,
    pub client: Client,
    pub inspector: Inspector,
    name: String,
    pub scripts: HashMap<String, Script>,
    /// The execution contexts that can see the runtime.
    pub contexts: HashSet<i64>,
    pub breakpoints: Breakpoints,
    pub sites: Sites,
    /// The message for each expression of a rule that does not compile.
    pub syntax_errors: HashMap<String, String>,
    pub watch: Watch,
    pub stop: Option<Stop>,
    pub step: Option<Step>,
    pub pausing: bool,
    pub idle_timer: Receiver<Instant>,
    pub holds_libraries: bool,
    pub skips_libraries: bool,
    /// An evaluation was given up on, and may be running still.
    pub is_evaluating: bool,
    is_configured: bool,
}

impl Target {
    pub fn new(settings: Arc<Settings>, client: Client, arrival: Arrival) -> Self {
        let mut target = Self {
            settings,
            client,
            inspector: arrival.inspector,
            name: arrival.thread,
            scripts: HashMap::new(),
            contexts: HashSet::new(),
            breakpoints: Breakpoints::default(),
            sites: Sites::default(),
            syntax_errors: HashMap::new(),
            watch: Watch::default(),
            stop: None,
            step: None,
            pausing: false,
            idle_timer: never(),
            holds_libraries: false,
            skips_libraries: false,
            is_evaluating: false,
            is_configured: false,
        };
        target.inspector.abandoned = target.client.leaving.clone();
        target.client.event("process", arrival.process);
        target
    }

    /// Answers the request that opened the connection, then serves it until either side ends.
    /// `tickets` names the workers to announce, if this is the root connection.
    pub fn serve(mut self, seq: i64, opening: &Request, tickets: &Receiver<u64>) {
        match self.prepare() {
            Ok(()) => {
                self.client.event("initialized", json!({}));
                self.client.respond(seq, opening, Ok(json!({})));
                self.run(tickets);
            }
            // A thread that ends this early is no fault.
            Err(_) if self.inspector.has_ended && opening.arguments["ticket"].is_u64() => {
                self.client.event("terminated", json!({}));
            }
            Err(cause) => self.client.refuse(seq, opening, cause),
        }
        self.leave();
    }

    fn prepare(&mut self) -> Answer<()> {
        self.install_runtime().map_err(|cause| format!("Cannot set up the debugger inside Node: {cause}"))?;
        self.inspector.send("Debugger.enable", json!({"maxScriptsCacheSize": 0}));
        self.inspector.send("Debugger.setAsyncCallStackDepth", json!({"maxDepth": ASYNC_STACK_DEPTH}));
        if self.settings.attach.is_none() {
            // Not in a program that outlives us: it would wait for ever for an adapter that has been killed.
            self.tell_runtime("holdScripts", json!([]));
        } else {
            // The answer comes after the scripts that are loaded already, which breakpoints must know of.
            self.inspector.call("Runtime.getIsolateId", json!({}))?;
        }
        Ok(())
    }

    fn run(&mut self, tickets: &Receiver<u64>) {
        let (requests, inbox, quiet) = (self.client.requests.clone(), self.inspector.inbox.clone(), never());
        loop {
            while let Some(event) = self.next_event() {
                self.on_event(event);
            }
            select! {
                recv(requests) -> request => {
                    let Ok((seq, request)) = request else { return };
                    if request.command == "disconnect" {
                        self.disconnect(&request.arguments);
                        return self.client.respond(seq, &request, Ok(json!({})));
                    }
                    let answer = self.on_request(&request);
                    self.client.respond(seq, &request, answer);
                }
                recv(inbox) -> message => match message {
                    Ok(message) => self.inspector.keep(message),
                    Err(_) => return self.client.event("terminated", json!({})),
                },
                recv(if self.is_configured { tickets } else { &quiet }) -> ticket => {
                    ticket.into_iter().for_each(|ticket| self.client.announce(ticket));
                }
                recv(self.idle_timer) -> _ => self.wake(),
            }
        }
    }

    /// A thread that is paused when we arrive is judged once the breakpoints are known.
    fn next_event(&mut self) -> Option<Event> {
        let is_due = |event: &Event| self.is_configured || event.name != "Debugger.paused";
        self.inspector.events.remove(self.inspector.events.iter().position(is_due)?)
    }

    fn on_request(&mut self, Request { command, arguments }: &Request) -> Answer {
        match command.as_str() {
            "setBreakpoints" | "setFunctionBreakpoints" => self.set_breakpoints(arguments),
            "setExceptionBreakpoints" => self.set_exception_filters(arguments),
            "configurationDone" => self.release(),
            "threads" => Ok(json!({"threads": [{"id": 1, "name": self.name}]})),
            "pause" => self.pause(),
            "continue" => self.resume(None),
            "next" => self.resume(Some(Stride::Over)),
            "stepIn" => self.resume(Some(Stride::Into)),
            "stepOut" => self.resume(Some(Stride::Out)),
            "stackTrace" => self.stack_trace(arguments),
            "exceptionInfo" => self.exception_info(),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(arguments),
            "evaluate" => self.evaluate(arguments),
            other => Err(format!("The Node adapter has no {other} request.")),
        }
    }

    fn release(&mut self) -> Answer {
        self.is_configured = true;
        if !self.inspector.is_worker() {
            self.inspector.send("NodeWorker.enable", json!({"waitForDebuggerOnStart": true}));
        }
        if self.settings.attach.is_some() && !self.inspector.is_worker() {
            self.inspector.send("NodeRuntime.notifyWhenWaitingForDisconnect", json!({"enabled": true}));
            // Under `--inspect-brk` Node pauses by itself, at the program's first line.
            let is_unstarted = self.scripts.values().all(|script| script.path.is_none());
            if self.settings.stop_on_entry && is_unstarted && self.ask_runtime("mayBreakOnStart", json!([]))? == true {
                (self.pausing, self.idle_timer) = (true, after(STARTING));
            } else if self.settings.stop_on_entry {
                self.pause()?;
            }
        }
        self.inspector.send("Runtime.runIfWaitingForDebugger", json!({}));
        Ok(json!({}))
    }

    pub fn is_running(&self) -> bool {
        self.is_configured && self.stop.is_none()
    }

    fn on_event(&mut self, Event { name, body }: Event) {
        match name.as_str() {
            "Debugger.scriptParsed" => self.on_script(Deserialize::deserialize(body).unwrap_or_default()),
            "Debugger.paused" => self.on_pause(Deserialize::deserialize(body).unwrap_or_default()),
            // Another debugger has resumed the program.
            "Debugger.resumed" if self.stop.take().is_some() => {
                self.client.event("continued", json!({"threadId": 1, "allThreadsContinued": true}));
            }
            "NodeRuntime.waitingForDisconnect" => self.inspector.close(),
            "Runtime.bindingCalled" => {
                let Some(mut notice) = body["payload"].as_str().and_then(|text| parse_body(text.as_bytes()).ok())
                else {
                    return;
                };
                match notice["event"].as_str().map(str::to_owned).as_deref() {
                    // Its script came first, and has its breakpoints by now.
                    Some("held") => drop(self.inspector.send("Runtime.runIfWaitingForDebugger", json!({}))),
                    Some(event) => self.client.event(event, notice["body"].take()),
                    None => {}
                }
            }
            _ => {}
        }
    }

    fn disconnect(&mut self, arguments: &Value) {
        if arguments["terminateDebuggee"] == true && self.settings.attach.is_some() && !self.inspector.is_worker() {
            self.inspector.abandoned = never();
            let exit = quiet("process.kill(process.pid, 'SIGKILL')".into());
            self.inspector.call_within(FAREWELL, "Runtime.evaluate", exit).ok();
        }
    }

    /// Leaves the program running, with nothing of ours in it.
    fn leave(&mut self) {
        if self.is_evaluating {
            self.inspector.send("Runtime.terminateExecution", json!({}));
        }
        self.inspector.send("Runtime.evaluate", quiet(format!("globalThis.{RUNTIME}?.dispose()")));
        self.inspector.send("Debugger.disable", json!({}));
        self.inspector.send("Runtime.runIfWaitingForDebugger", json!({}));
        self.inspector.close();
    }
}
