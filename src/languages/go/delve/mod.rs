//! A bridge from DAP to a headless Delve.
//!
//! Delve's own DAP server has no return values, reports only one of the goroutines that hit a breakpoint together, and
//! cannot read a failed test's message without a stop. Its JSON-RPC API has all three.
//!
//! Each process has a Delve of its own, and a thread that owns its [`Session`]. The thread waits for the core's next
//! request, or for Delve to say that the process has stopped.

mod api;
mod breakpoints;
mod children;
mod failures;
mod hits;
mod inspect;
mod preview;
mod rpc;
mod running;
mod sources;
mod start;

use std::collections::VecDeque;
use std::time::Duration;

use crossbeam_channel::{never, select};
use serde_json::{Value, json};

use crate::dap::RawRequest;
use crate::dap::extension::DUMP;
use crate::dap::server::Client;
use crate::error::{Result, bail};
use crate::os;
use api::State;
use breakpoints::Breakpoints;
use children::Children;
use inspect::Handles;
use rpc::Rpc;
use running::{Stepping, Stop};
use sources::Sources;
pub use start::{Delve, Origin};

const CONTINUE_LAG: Duration = Duration::from_millis(500);

struct Session<'a> {
    settings: &'a Delve,
    client: &'a Client,
    rpc: Rpc,
    pid: u32,
    is_child: bool,
    children: Option<Children>,
    sources: Sources,
    breakpoints: Breakpoints,
    handles: Handles,
    /// The id of the command that is running the program.
    running: Option<u64>,
    stepping: Option<Stepping>,
    /// The goroutine that Delve would step.
    selected: i64,
    /// The stop that the core is looking at.
    stop: Option<Stop>,
    /// Stops not yet reported: several goroutines can hit breakpoints at once.
    queued: VecDeque<Stop>,
    /// The process is about to replace its program, where Delve cannot follow.
    replacing: bool,
    exited: bool,
}

impl<'a> Session<'a> {
    fn open(settings: &'a Delve, rpc: Rpc, client: &'a Client, is_child: bool) -> Result<Self> {
        let mut state: State = rpc.get("State", json!({"NonBlocking": true}), "State")?;
        // With `--continue`, a Delve that has only just started is about to resume the program through another client.
        if !state.running
            && state.current_thread.goroutine == 0
            && rpc.get("IsMulticlient", json!({}), "IsMulticlient")?
        {
            std::thread::sleep(CONTINUE_LAG);
            state = rpc.get("State", json!({"NonBlocking": true}), "State")?;
        }
        if state.running {
            state = rpc.get("Command", json!({"name": "halt"}), "State")?;
        }
        // A process behind a port may be on another machine, and a core file has none.
        if !matches!(settings.origin, Origin::Port { .. } | Origin::Core { .. }) {
            let program = os::executable_of(state.pid).unwrap_or_default();
            let name = program.file_name().unwrap_or_default().to_string_lossy();
            client.event("process", json!({"name": name, "systemProcessId": state.pid, "isLocalProcess": true}));
        }
        Ok(Self {
            sources: Sources::new(&rpc, settings.source_roots.clone())?,
            settings,
            client,
            rpc,
            pid: state.pid,
            is_child,
            children: None,
            breakpoints: Breakpoints::default(),
            handles: Handles::default(),
            running: None,
            stepping: None,
            selected: state.selected.id,
            stop: None,
            queued: VecDeque::new(),
            replacing: false,
            exited: false,
        })
    }

    fn serve(mut self) {
        loop {
            let replies = if self.exited { never() } else { self.rpc.replies.clone() };
            let held = self.children.as_ref().map_or_else(never, |children| children.held.clone());
            let outcome = select! {
                recv(held) -> child => {
                    match child {
                        Ok(child) => self.announce(child),
                        Err(_) => self.children = None,
                    }
                    Ok(())
                }
                recv(self.client.requests) -> asked => match asked {
                    Ok((seq, request)) if request.command == "disconnect" => {
                        let left = self.leave(request.arguments["terminateDebuggee"] == true);
                        self.client.respond(seq, &request, left.clone().map(|_| json!({})).map_err(|cause| cause.to_string()));
                        return self.linger(left);
                    }
                    Ok((seq, request)) => self.answer(seq, &request),
                    Err(_) => {
                        let left = self.leave(false);
                        return self.linger(left);
                    }
                },
                recv(replies) -> reply => match reply {
                    Ok(reply) if reply["id"].as_u64() == self.running => {
                        self.absorb(reply, false).and_then(|()| self.proceed())
                    }
                    Ok(_) => Ok(()),
                    Err(_) if self.is_child => {
                        return self.client.warn("A child process is no longer debugged: its Delve ended unexpectedly.");
                    }
                    Err(_) => return,
                },
            };
            if let Err(failure) = outcome {
                self.report_fault(&failure.to_string());
            }
        }
    }

    /// Delve answers only while the program is halted, so a running one is halted for the request and then goes on.
    fn answer(&mut self, seq: i64, request: &RawRequest) -> Result<()> {
        let was_running = self.running.is_some();
        let result = self.halt().and_then(|()| self.handle(request));
        let resumes = matches!(&*request.command, "configurationDone" | "continue" | "next" | "stepIn" | "stepOut");
        let goes_on = was_running || (resumes && result.is_ok());
        self.client.respond(seq, request, result.map_err(|cause| cause.to_string()));
        if goes_on { self.proceed() } else { Ok(()) }
    }

    fn handle(&mut self, request: &RawRequest) -> Result<Value> {
        let arguments = &request.arguments;
        let goroutine = arguments["threadId"].as_i64().unwrap_or(1);
        let done = |()| json!({});
        match request.command.as_str() {
            _ if self.exited => bail!("The program has ended."),
            "continue" | "next" | "stepIn" | "stepOut" if self.settings.is_core() => {
                bail!("A core file cannot run. Inspect it, then close the session.")
            }
            "setBreakpoints" => self.set_line_breakpoints(arguments),
            "setFunctionBreakpoints" => self.set_function_breakpoints(arguments),
            "setExceptionBreakpoints" => self.set_exception_breakpoints(arguments).map(done),
            "dataBreakpointInfo" => self.describe_watch(arguments),
            "setDataBreakpoints" => self.set_watches(arguments),
            "configurationDone" => self.begin().map(done),
            "continue" => Ok(json!({"allThreadsContinued": true})),
            "next" | "stepIn" | "stepOut" => self.begin_step(&request.command, goroutine).map(done),
            "pause" => self.pause().map(done),
            "threads" => self.threads(),
            "stackTrace" => self.stack_trace(goroutine, arguments),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(arguments),
            "evaluate" => self.evaluate(arguments),
            "exceptionInfo" => self.exception_info(),
            DUMP => self.dump(),
            other => bail!("Delve has no {other} request."),
        }
    }

    /// Ends a program that we launched; any other runs on without our breakpoints. `true` asks for [`Self::linger`].
    fn leave(&mut self, terminate: bool) -> Result<bool> {
        self.halt()?;
        let kill = terminate || (matches!(self.settings.origin, Origin::Held | Origin::Hosted) && !self.is_child);
        if kill && !self.exited && self.settings.origin == Origin::Held {
            // Delve would let it run on, and only then interrupt it.
            os::kill(self.pid);
        }
        if !kill && !self.exited && !self.settings.is_core() {
            self.clear_breakpoints()?;
            self.rpc.call("CancelNext", json!({}))?;
            let shared = self.rpc.get("IsMulticlient", json!({}), "IsMulticlient")?;
            if shared || !self.rpc.get::<bool>("AttachedToExistingProcess", json!({}), "Answer")? {
                self.running = Some(self.rpc.send("Command", json!({"name": "continue"}))?);
                // Requests are taken in order, so this answer shows that the program is running.
                self.rpc.call("State", json!({"NonBlocking": true}))?;
                return Ok(!shared);
            }
        }
        // Delve may exit before it answers.
        let _ = self.rpc.call("Detach", json!({"Kill": kill}));
        Ok(false)
    }

    /// A Delve without `--accept-multiclient` kills the program that it started when its client leaves, so we stay.
    fn linger(self, needed: Result<bool>) {
        self.client.hang_up();
        if needed == Ok(true) {
            let _ = self.rpc.replies.recv();
        }
    }
}
