//! A bridge from DAP to a headless Delve.
//!
//! Delve's own DAP server has no return values, reports only one of the goroutines that hit a breakpoint together, and
//! cannot read a failed test's message without a stop. Its JSON-RPC API has all three.
//!
//! Each process has a Delve of its own, and a thread that owns its [`Session`]. The thread waits for the core's next
//! request, or for Delve to say that the process has stopped.
//!
//! Private to this adapter: its `startDebugging` carries `{processId, child: true}`, which comes back in `attach`.

mod alarm;
mod api;
mod breakpoints;
mod calling;
mod captures;
mod children;
mod code;
mod content;
mod dialect;
mod failures;
mod hits;
mod inspect;
mod locals;
mod memory;
mod names;
mod observe;
mod panics;
mod preview;
mod races;
mod reply;
mod results;
mod rpc;
mod running;
mod sources;
mod stale;
mod start;
mod told_lines;
mod trace;
mod traced_evaluation;
mod watches;

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use crossbeam_channel::{never, select};
use serde_json::Value;

use crate::dap::RawRequest;
use crate::dap::extension::DUMP;
use crate::dap::observing::{FLUSH, OBSERVE, RECORD_CALL};
use crate::dap::server::Client;
use crate::error::{Result, bail};
use crate::json::json;
use crate::os;
use alarm::Alarm;
use api::State;
use breakpoints::Breakpoints;
use children::Children;
pub use dialect::DelveDialect;
use failures::Failures;
use inspect::Handles;
use observe::Observer;
use races::Races;
use reply::Reply;
use rpc::Rpc;
use running::{Stepping, Stop};
use sources::Sources;
pub use start::{Delve, Origin, Settings};
use trace::Trace;
use traced_evaluation::Followed;

/// How long a Delve that was started with `--continue` is given to resume the program.
const CONTINUE_LAG: Duration = Duration::from_millis(500);

/// What our connection to Delve means to the program after the core has left.
#[derive(PartialEq)]
enum Connection {
    MayClose,
    /// A Delve without `--accept-multiclient` kills the program that it started when its client leaves.
    KeepsProgramAlive,
}

struct Session<'a> {
    delve: &'a Delve,
    settings: &'a Settings,
    client: &'a Client,
    rpc: Rpc,
    pid: u32,
    is_child: bool,
    children: Option<Children>,
    sources: Sources,
    breakpoints: Breakpoints,
    captures: captures::Captures,
    handles: Handles,
    alarm: Alarm,
    failures: Failures,
    races: Races,
    observer: Observer,
    /// The id of the command that is running the program.
    running: Option<u64>,
    stepping: Option<Stepping>,
    trace: Option<Trace>,
    telling: told_lines::Telling,
    followed: Option<Followed>,
    /// How long tracing may slow the last evaluation, if that was traced.
    tracing_until: Option<Instant>,
    /// In this trace, the last value of each pointer on the stack that has been found to lead to the heap.
    heap_pointers: RefCell<HashMap<u64, u64>>,
    /// The bounds of the stacks from which our calls under way were made. A call's own stack may point into them.
    calling_stacks: Vec<[u64; 2]>,
    /// The nodes that the request in hand, or the traced step under way, allows for each value's content.
    content_budget: usize,
    /// The goroutine that Delve would step.
    selected: i64,
    /// The stop that the core is looking at.
    stop: Option<Stop>,
    /// Stops not yet reported: several goroutines can hit breakpoints at once.
    queued: VecDeque<Stop>,
    /// The process is about to replace its program, where Delve cannot follow.
    is_about_to_exec: bool,
    exited: bool,
    /// For a program that Delve has started.
    exit_watch: Option<os::ExitWatch>,
}

impl<'a> Session<'a> {
    fn open(delve: &'a Delve, rpc: Rpc, client: &'a Client, is_child: bool) -> Result<Self> {
        let settings = &delve.settings;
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
        if settings.is_local() {
            let program = os::executable_of(state.pid).unwrap_or_default();
            let name = program.file_name().unwrap_or_default().to_string_lossy();
            client.event("process", json!({"name": name, "systemProcessId": state.pid, "isLocalProcess": true}));
        }
        let mut alarm = Alarm::default();
        alarm.note_halt();
        Ok(Self {
            sources: Sources::new(&rpc, settings.source_roots.clone())?,
            delve,
            settings,
            client,
            rpc,
            pid: state.pid,
            is_child,
            exit_watch: (settings.origin == Origin::Hosted).then(|| os::ExitWatch::new(state.pid)).flatten(),
            children: None,
            breakpoints: Breakpoints::default(),
            captures: captures::Captures::default(),
            handles: Handles::default(),
            alarm,
            failures: Failures::default(),
            races: Races::default(),
            observer: Observer::default(),
            running: None,
            stepping: None,
            trace: None,
            telling: told_lines::Telling::default(),
            followed: None,
            tracing_until: None,
            heap_pointers: RefCell::default(),
            calling_stacks: vec![],
            content_budget: 0,
            selected: state.selected.id,
            stop: None,
            queued: VecDeque::new(),
            is_about_to_exec: false,
            exited: false,
        })
    }

    fn serve(mut self) {
        loop {
            let replies = if self.exited { never() } else { self.rpc.replies.clone() };
            let arrivals = self.children.as_ref().map_or_else(never, |children| children.arrivals.clone());
            let slow_test = self.slow_test_timer();
            let outcome = select! {
                recv(slow_test) -> _ => {
                    self.announce_running_tests();
                    Ok(())
                }
                recv(arrivals) -> child => {
                    match child {
                        Ok(child) => self.announce(child),
                        Err(_) => self.children = None,
                    }
                    Ok(())
                }
                recv(self.client.requests) -> asked => match asked {
                    Ok((seq, request)) if request.command == "disconnect" => return self.close(Some((seq, request))),
                    Ok((seq, request)) => self.answer(seq, &request),
                    Err(_) => return self.close(None),
                },
                recv(replies) -> reply => match reply {
                    Ok(reply) => self.take_reply(reply),
                    Err(_) if self.is_child => return self.report_undebugged("its Delve ended unexpectedly."),
                    Err(_) => return,
                },
            };
            if let Err(failure) = outcome {
                self.report_fault(&failure.to_string());
            }
        }
    }

    fn take_reply(&mut self, reply: Reply) -> Result<()> {
        if Some(reply.id) != self.running {
            return Ok(());
        }
        self.absorb(reply, false)?;
        self.proceed()
    }

    fn report_undebugged(&self, reason: &str) {
        self.client.event("mcpUndebugged", json!({"reason": reason}));
    }

    fn report_blind(&self, reason: &str) {
        self.client.event("mcpBlind", json!({"reason": reason}));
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
        let is_traced = arguments["mcpTrace"] == true;
        if matches!(&*request.command, "continue" | "next" | "stepIn" | "stepOut" | "pause") && !is_traced {
            self.end_trace()?;
        }
        self.content_budget = arguments["mcpContent"].as_u64().unwrap_or(0) as usize;
        match request.command.as_str() {
            FLUSH => self.flush().map(done),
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
            "next" | "stepIn" if is_traced => {
                self.telling.note_step(arguments);
                self.begin_traced_step(&request.command, goroutine).map(done)
            }
            "next" | "stepIn" | "stepOut" => self.begin_step(&request.command, goroutine).map(done),
            "pause" => self.pause().map(done),
            "threads" => self.threads(),
            "stackTrace" => self.stack_trace(goroutine, arguments),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(arguments),
            "evaluate" => self.evaluate_as_asked(arguments),
            "exceptionInfo" => self.exception_info(),
            DUMP => self.dump(),
            OBSERVE => self.observe(arguments).map(done),
            RECORD_CALL => self.record_call(arguments).map(done),
            other => bail!("Delve has no {other} request."),
        }
    }

    /// Ends a program that we launched; any other runs on without our breakpoints.
    fn leave(&mut self, terminate: bool) -> Result<Connection> {
        self.halt()?;
        let kill = terminate || (matches!(self.settings.origin, Origin::Held | Origin::Hosted) && !self.is_child);
        if kill && !self.exited && self.settings.origin == Origin::Held {
            // Delve would let it run on, and only then interrupt it.
            os::kill(self.pid);
        }
        if !kill && !self.exited && !self.settings.is_core() {
            self.clear_breakpoints()?;
            self.postpone_alarm();
            self.rpc.call("CancelNext", json!({}))?;
            let shared = self.rpc.get("IsMulticlient", json!({}), "IsMulticlient")?;
            if shared || !self.rpc.get::<bool>("AttachedToExistingProcess", json!({}), "Answer")? {
                self.running = Some(self.rpc.send("Command", json!({"name": "continue"}))?);
                // Requests are taken in order, so this answer shows that the program is running.
                self.rpc.call("State", json!({"NonBlocking": true}))?;
                return Ok(if shared { Connection::MayClose } else { Connection::KeepsProgramAlive });
            }
        }
        // Delve may exit before it answers.
        let _ = self.rpc.call("Detach", json!({"Kill": kill}));
        Ok(Connection::MayClose)
    }

    /// `disconnect` is the core's request, unless it has gone without one.
    fn close(mut self, disconnect: Option<(i64, RawRequest)>) {
        let terminate = disconnect.as_ref().is_some_and(|(_, request)| request.arguments["terminateDebuggee"] == true);
        let outcome = self.leave(terminate);
        if let Some((seq, request)) = disconnect {
            self.client.respond(seq, &request, outcome.as_ref().map(|_| json!({})).map_err(ToString::to_string));
        }
        self.client.hang_up();
        if outcome == Ok(Connection::KeepsProgramAlive) {
            // The reply to the last `continue` comes when the program ends.
            let _ = self.rpc.replies.recv();
        }
    }
}
