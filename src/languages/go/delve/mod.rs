//! A bridge from DAP to a headless Delve.
//!
//! Delve's own DAP server has no return values, reports only one of the goroutines that hit a breakpoint together, and
//! cannot read a failed test's message without a stop. Its JSON-RPC API has all three.
//!
//! One thread owns the [`Session`]. It waits for the core's next request, or for Delve to say that the program stopped.

mod api;
mod breakpoints;
mod failures;
mod inspect;
mod preview;
mod rpc;
mod running;
mod sources;

use std::collections::VecDeque;
use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, never, select, unbounded};
use serde_json::{Value, json};

use crate::dap::extension::DUMP;
use crate::dap::{Event, Message, Request, Response, read_message, write_message};
use crate::error::{Result, bail, error};
use crate::languages::{Builtin, Common};
use crate::os::Address;
use crate::sync;
use api::State;
use breakpoints::Breakpoints;
use inspect::Handles;
use rpc::Rpc;
use running::{Stepping, Stop};
use sources::Sources;

const CONTINUE_LAG: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    Launched,
    Attached,
    Core,
}

pub struct Delve {
    address: Address,
    patience: Duration,
    origin: Origin,
    stop_on_entry: bool,
    just_my_code: bool,
    /// Where to look for a source file that is not where the binary says.
    source_roots: Vec<PathBuf>,
}

impl Delve {
    pub fn new(address: Address, patience: Duration, origin: Origin, common: &Common, roots: &[PathBuf]) -> Self {
        let source_roots = if roots.is_empty() { vec![common.cwd.clone()] } else { roots.to_vec() };
        let Common { stop_on_entry, just_my_code, .. } = *common;
        Self { address, patience, origin, stop_on_entry, just_my_code, source_roots }
    }

    /// What it takes for Delve to start. Its own words, on stderr, tell which part is missing.
    fn needs(&self) -> String {
        let binary = "a Go binary with debug information: build with `go build -gcflags='all=-N -l'`, without -s or -w";
        match (&self.address, self.origin) {
            (Address::Tcp(..), _) => "The port must be that of `dlv --headless`, not of `dlv dap`.".into(),
            (_, Origin::Attached) => format!(
                "It needs leave to trace the process (the same user and kernel.yama.ptrace_scope=0, or SYS_PTRACE), \
                 and {binary}."
            ),
            _ => format!("It needs {binary}."),
        }
    }
}

impl Builtin for Delve {
    fn serve(self: Arc<Self>, stream: UnixStream) {
        let Some(client) = Client::new(stream) else { return };
        while let Ok((seq, request)) = client.requests.recv() {
            if request.command == "initialize" {
                let supported = json!({
                    "supportsConfigurationDoneRequest": true,
                    "supportsConditionalBreakpoints": true,
                    "supportsFunctionBreakpoints": true,
                    "supportsDataBreakpoints": true,
                    "supportsExceptionInfoRequest": true,
                    "supportsClipboardContext": true,
                    "exceptionBreakpointFilters": [{"filter": "uncaught"}, {"filter": "all"}],
                });
                client.respond(seq, &request, Ok(supported));
                continue;
            }
            // Nothing is asked before `initialized`, so any request means that the core has given up.
            let wanted = || client.requests.try_recv().is_err_and(|nothing| nothing.is_empty());
            let mut untold = matches!(self.address, Address::Tcp(..));
            let session = Rpc::connect(&self.address, self.patience, |failure| {
                // If the core's time runs out before ours, these are the last words that it quotes.
                if std::mem::take(&mut untold) {
                    client.emit("output", json!({"category": "console", "output": format!("{failure}\n")}));
                }
                wanted()
            });
            match session.and_then(|rpc| Session::open(&self, rpc, &client)) {
                Ok(session) => {
                    client.respond(seq, &request, Ok(json!({})));
                    client.emit("initialized", json!({}));
                    return session.serve();
                }
                Err(failure) => client.respond(seq, &request, Err(failure)),
            }
        }
    }
}

/// The connection to the core.
struct Client {
    stream: UnixStream,
    requests: Receiver<(i64, Request)>,
}

impl Client {
    fn new(stream: UnixStream) -> Option<Self> {
        let (sender, requests) = unbounded();
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let read = move || {
            while let Ok(Some(Message::Request(seq, request))) = read_message(&mut reader)
                && sender.send((seq, request)).is_ok()
            {}
        };
        sync::spawn("delve-requests", read).ok()?;
        Some(Self { stream, requests })
    }

    /// A failure to write shows as the end of the requests.
    fn send(&self, message: Message) {
        let _ = write_message(&mut &self.stream, 0, message);
    }

    fn emit(&self, name: &str, body: Value) {
        self.send(Message::Event(Event::new(name, body)));
    }

    fn respond(&self, request_seq: i64, request: &Request, result: Result<Value>) {
        let result = result.map_err(|failure| failure.to_string());
        self.send(Message::Response(Response { request_seq, command: request.command.clone(), result }));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

struct Session<'a> {
    settings: &'a Delve,
    client: &'a Client,
    rpc: Rpc,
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
    exited: bool,
}

impl<'a> Session<'a> {
    fn open(settings: &'a Delve, rpc: Rpc, client: &'a Client) -> Result<Self> {
        // Delve takes the connection at once, and hangs up if it then fails to load the program.
        rpc.call("SetApiVersion", json!({"APIVersion": 2})).map_err(|cause| error!("{cause} {}", settings.needs()))?;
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
        if matches!(settings.address, Address::Unix(_)) && settings.origin != Origin::Core {
            client.emit("process", json!({"name": "go", "systemProcessId": state.pid, "isLocalProcess": true}));
        }
        Ok(Self {
            sources: Sources::new(&rpc, settings.source_roots.clone())?,
            settings,
            client,
            rpc,
            breakpoints: Breakpoints::default(),
            handles: Handles::default(),
            running: None,
            stepping: None,
            selected: state.selected.id,
            stop: None,
            queued: VecDeque::new(),
            exited: false,
        })
    }

    fn serve(mut self) {
        loop {
            let replies = if self.exited { never() } else { self.rpc.replies.clone() };
            let outcome = select! {
                recv(self.client.requests) -> asked => match asked {
                    Ok((seq, request)) if request.command == "disconnect" => {
                        let left = self.leave(request.arguments["terminateDebuggee"] == true);
                        self.client.respond(seq, &request, left.clone().map(|_| json!({})));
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
                    Err(_) => return,
                },
            };
            if let Err(failure) = outcome {
                self.report_fault(&failure.to_string());
            }
        }
    }

    /// Delve answers only while the program is halted, so a running one is halted for the request and then goes on.
    fn answer(&mut self, seq: i64, request: &Request) -> Result<()> {
        let was_running = self.running.is_some();
        let result = self.halt().and_then(|()| self.handle(request));
        let resumes = matches!(&*request.command, "configurationDone" | "continue" | "next" | "stepIn" | "stepOut");
        let goes_on = was_running || (resumes && result.is_ok());
        self.client.respond(seq, request, result);
        if goes_on { self.proceed() } else { Ok(()) }
    }

    fn handle(&mut self, request: &Request) -> Result<Value> {
        let arguments = &request.arguments;
        let goroutine = arguments["threadId"].as_i64().unwrap_or(1);
        let done = |()| json!({});
        match request.command.as_str() {
            _ if self.exited => bail!("The program has ended."),
            "continue" | "next" | "stepIn" | "stepOut" if self.settings.origin == Origin::Core => {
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
        let kill = terminate || self.settings.origin == Origin::Launched;
        if !kill && !self.exited && self.settings.origin == Origin::Attached {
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
        let _ = self.client.stream.shutdown(Shutdown::Both);
        if needed == Ok(true) {
            let _ = self.rpc.replies.recv();
        }
    }
}
