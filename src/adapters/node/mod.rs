//! The built-in adapter for Node: DAP on one side, V8's inspector protocol on the other.
//!
//! In a launch, every Node process loads `js/preload.cjs`, connects to our socket and waits. The root connection has no
//! threads: it announces each process and worker, which then gets a connection and a [`Target`] of its own. In an
//! attach, the root connection is the target of the process's main thread.

mod attach;
mod breakpoints;
mod encoding;
mod exceptions;
mod inspector;
mod outline;
mod pauses;
mod places;
mod protocol;
mod runtime;
mod scripts;
mod sites;
mod source_map;
mod target;
mod tokens;
mod variables;
mod websocket;

use std::collections::HashMap;
use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crossbeam_channel::{Receiver, Sender, never, select, unbounded};
use serde_json::{Value, json};

pub use self::attach::{Attachment, Endpoint};
use self::inspector::{Answer, Framing, Inspector, Wire};
pub use self::runtime::for_eval;
use self::target::Target;
use crate::dap::RawRequest;
use crate::dap::extension::{FACT, Fact};
use crate::dap::server::Builtin;
use crate::dap::server::Client;
use crate::error::{Attempt, Result};
use crate::languages::Common;
use crate::os::{Acceptor, Listener, Stream};
use crate::sync::{lock, spawn};

struct Settings {
    just_my_code: bool,
    stop_on_entry: bool,
    /// No process has taken the launch's stop on entry yet.
    awaits_entry: AtomicBool,
    scratch: PathBuf,
    attach: Option<Attachment>,
}

impl Settings {
    fn preload(&self) -> PathBuf {
        self.scratch.join("preload.cjs")
    }
}

/// A thread that waits for its connection.
struct Arrival {
    inspector: Inspector,
    thread: String,
    /// The body of its `process` event.
    process: Value,
}

/// Where threads wait, each under a ticket, between connecting to us and the client's asking for them.
struct Lobby {
    waiting: Mutex<HashMap<u64, Arrival>>,
    last_ticket: AtomicU64,
    tickets: Sender<u64>,
    wires: Mutex<Vec<Weak<Wire>>>,
}

pub struct Adapter {
    settings: Arc<Settings>,
    lobby: Arc<Lobby>,
    tickets: Receiver<u64>,
    /// One message for each announced thread whose last event has been sent.
    departures: (Sender<()>, Receiver<()>),
    acceptor: Option<Acceptor>,
}

impl Adapter {
    fn new(common: &Common, attach: Option<Attachment>) -> Self {
        let settings = Settings {
            just_my_code: common.just_my_code,
            stop_on_entry: common.stop_on_entry,
            awaits_entry: AtomicBool::new(common.stop_on_entry && attach.is_none()),
            // Node reports scripts by their real paths.
            scratch: fs::canonicalize(&common.scratch).unwrap_or_else(|_| common.scratch.clone()),
            attach,
        };
        let (sender, tickets) = unbounded();
        let lobby =
            Lobby { waiting: Mutex::default(), last_ticket: 0.into(), tickets: sender, wires: Mutex::default() };
        Self { settings: Arc::new(settings), lobby: Arc::new(lobby), tickets, departures: unbounded(), acceptor: None }
    }

    /// Listens for the processes of a launch. Returns the file that each must `--require` too.
    pub fn listen(common: &Common) -> Result<(Self, PathBuf)> {
        let mut adapter = Self::new(common, None);
        let preload = adapter.settings.preload();
        fs::write(&preload, include_str!("js/preload.cjs")).attempt(format_args!("write {}", preload.display()))?;
        let lobby = Arc::clone(&adapter.lobby);
        let listener = Listener::local(&common.scratch.join("node.sock"))?;
        adapter.acceptor = Some(Acceptor::start(listener, move |stream| {
            let lobby = Arc::clone(&lobby);
            spawn("node process", move || lobby.receive(stream)).ok();
        })?);
        Ok((adapter, preload))
    }

    pub fn attach(common: &Common, attachment: Attachment) -> Self {
        Self::new(common, Some(attachment))
    }

    fn connect(&self, attachment: &Attachment, client: &Client) -> Answer<Arrival> {
        let reader = attachment.connect(&client.leaving)?;
        let wire = self.lobby.wire(reader.get_ref(), Framing::WebSocket).ok_or("Cannot keep the connection open.")?;
        let (sender, inspector) = Inspector::new(&wire, None);
        let mut process = json!({"name": "node", "mcpMain": true});
        if let Endpoint::Process(pid) = attachment.endpoint {
            process["systemProcessId"] = pid.into();
        }
        let (lobby, of_workers) = (Arc::clone(&self.lobby), process.clone());
        let route = move || lobby.route(&wire, reader, &sender, &of_workers);
        spawn("node process", route).map_err(|cause| cause.to_string())?;
        Ok(Arrival { inspector, thread: "main".into(), process })
    }

    /// Serves the root connection of a launch, where no script ever loads.
    fn coordinate(&self, client: Client) {
        let (mut tickets, mut present) = (&never(), 0_usize);
        loop {
            select! {
                recv(tickets) -> ticket => {
                    present += 1;
                    ticket.into_iter().for_each(|ticket| announce(&client, ticket));
                }
                // The command may yet start another process. This tells the client only that nothing is left unsent.
                recv(self.departures.1) -> _ => {
                    present = present.saturating_sub(1);
                    if present == 0 {
                        client.event("terminated", json!({}));
                    }
                }
                recv(client.requests) -> request => {
                    let Ok((seq, request)) = request else { return };
                    if request.command == "configurationDone" {
                        tickets = &self.tickets;
                    }
                    let answer = answer_without_thread(&client, &request);
                    client.respond(seq, &request, answer);
                }
            }
        }
    }
}

fn answer_without_thread(client: &Client, RawRequest { command, arguments }: &RawRequest) -> Answer {
    match command.as_str() {
        "setBreakpoints" | "setFunctionBreakpoints" => {
            let wanted = arguments["breakpoints"].as_array().map(Vec::as_slice).unwrap_or_default();
            for key in wanted.iter().filter_map(|breakpoint| breakpoint["mcp"]["key"].as_u64()) {
                client.event(FACT, json!({"key": key, "fact": Fact::NotLoaded}));
            }
            Ok(json!({"breakpoints": vec![json!({"verified": false}); wanted.len()]}))
        }
        "threads" => Ok(json!({"threads": []})),
        "setExceptionBreakpoints" | "configurationDone" | "disconnect" => Ok(json!({})),
        _ => Err("No Node process of this launch is running JavaScript.".into()),
    }
}

impl Builtin for Adapter {
    fn serve(self: Arc<Self>, client: Client) {
        let (seq, opening) = loop {
            let Ok((seq, request)) = client.requests.recv() else { return };
            if request.command != "initialize" {
                break (seq, request);
            }
            let capabilities = json!({
                "supportsConfigurationDoneRequest": true,
                "supportsFunctionBreakpoints": true,
                "supportsConditionalBreakpoints": true,
                "supportsExceptionInfoRequest": true,
                "supportsDelayedStackTraceLoading": true,
                "supportsClipboardContext": true,
                "supportTerminateDebuggee": true,
                "exceptionBreakpointFilters": [
                    {"filter": "uncaught", "label": "Uncaught exceptions"},
                    {"filter": "all", "label": "All exceptions"},
                ],
            });
            client.respond(seq, &request, Ok(capabilities));
        };
        let (arrival, tickets) = match (opening.arguments["ticket"].as_u64(), &self.settings.attach) {
            (Some(ticket), _) => (lock(&self.lobby.waiting).remove(&ticket).ok_or("It has ended.".into()), never()),
            (None, Some(attachment)) => (self.connect(attachment, &client), self.tickets.clone()),
            (None, None) => {
                client.event("initialized", json!({}));
                client.respond(seq, &opening, Ok(json!({})));
                return self.coordinate(client);
            }
        };
        match arrival {
            Ok(arrival) => {
                Target::new(Arc::clone(&self.settings), client, arrival).serve(seq, &opening, &tickets, &self.lobby)
            }
            Err(cause) => client.refuse(seq, &opening, cause),
        }
        if self.settings.attach.is_none() {
            self.departures.0.send(()).ok();
        }
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        self.acceptor = None;
        lock(&self.lobby.wires).iter().filter_map(Weak::upgrade).for_each(|wire| wire.close());
        self.lobby.evacuate();
    }
}

impl Lobby {
    fn wire(&self, stream: &Stream, framing: Framing) -> Option<Arc<Wire>> {
        let wire = Wire::new(stream, framing).ok()?;
        let mut wires = lock(&self.wires);
        wires.retain(|wire| wire.strong_count() > 0);
        wires.push(Arc::downgrade(&wire));
        Some(wire)
    }

    /// Reads from a launched process until it ends.
    fn receive(&self, stream: Stream) -> Option<()> {
        let wire = self.wire(&stream, Framing::Lines)?;
        let mut reader = BufReader::new(stream);
        let hello = wire.read(&mut reader)?;
        let script = hello["script"].as_str().and_then(|script| Path::new(script).file_name());
        let name = script.map_or("node".into(), |name| name.to_string_lossy());
        let process = json!({"name": name, "systemProcessId": hello["pid"], "mcpMain": hello["main"]});
        let (sender, inspector) = Inspector::new(&wire, None);
        self.admit(Arrival { inspector, thread: "main".into(), process: process.clone() });
        self.route(&wire, reader, &sender, &process);
        Some(())
    }

    fn route(&self, wire: &Arc<Wire>, reader: BufReader<Stream>, main: &Sender<Value>, process: &Value) {
        wire.route(reader, main, |inspector, id| {
            self.admit(Arrival { inspector, thread: format!("worker {id}"), process: process.clone() });
        });
    }

    fn evacuate(&self) -> Vec<Arrival> {
        lock(&self.waiting).drain().map(|(_, arrival)| arrival).collect()
    }

    fn admit(&self, arrival: Arrival) {
        let ticket = self.last_ticket.fetch_add(1, Ordering::Relaxed) + 1;
        lock(&self.waiting).insert(ticket, arrival);
        self.tickets.send(ticket).ok();
    }
}

/// Asks the core to open a connection for a process or worker.
fn announce(client: &Client, ticket: u64) {
    client.tell("startDebugging", json!({"request": "attach", "configuration": {"ticket": ticket}}));
}
