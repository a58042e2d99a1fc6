//! The built-in adapter for Node: DAP on one side, V8's inspector protocol on the other.
//!
//! In a launch, every Node process loads `js/preload.cjs`, connects to our socket and waits. The root connection has no
//! threads: it announces each process and worker, which then gets a connection and a [`Target`] of its own. In an
//! attach, the root connection is the target of the process's main thread.
//!
//! Private to this adapter:
//! - A launched process sends one JSON object a line: first `{pid, main, script}`, then the inspector's own messages.
//!   One that cannot be debugged sends only `{undebugged}`, with the reason.
//! - The `pendingThread` of a `startDebugging` configuration names the thread that the new connection is for.
//! - Each debugged thread has the global `__mcpDebugger`, made of the other files of `js`. It sends `{event, body}` as
//!   the payload of `Runtime.bindingCalled`. `scriptWaiting`, `compiling`, `scopeStarts`, `scopeEnds`, `testFileStarts`
//!   and `failing` are for the adapter, and any other event goes to the core.

mod anchor;
mod attach;
mod breakpoints;
mod clocks;
mod conditions;
mod detour;
mod dialect;
mod encoding;
mod exceptions;
mod failures;
mod imports;
mod inspector;
mod names;
mod net;
mod observing;
mod outline;
mod pauses;
mod pending;
mod places;
mod protocol;
mod recorded;
mod root;
mod runners;
mod runtime;
mod scripts;
mod sites;
mod source_map;
mod stack;
mod steps;
mod target;
mod trace;
mod units;
mod variables;
mod waits;
mod watch;
mod watched_call;
mod websocket;
mod wire;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_channel::{Receiver, Sender, never, unbounded};
use serde_json::Value;

pub use self::attach::{Attachment, Endpoint};
pub use self::dialect::Node;
pub use self::encoding::decode_base64;
use self::pending::PendingThreads;
use self::target::Target;
use crate::adapters::embedded::NODE;
use crate::dap::RawRequest;
use crate::dap::extension::BLIND;
use crate::dap::server::{Builtin, Client};
use crate::error::{Attempt, Result};
use crate::json::json;
use crate::os::{self, Acceptor, Listener, PathMap};
use crate::sync::spawn;

pub struct Options {
    pub just_my_code: bool,
    pub stop_on_entry: bool,
    /// A private folder, for the socket and the preloaded script.
    pub scratch: PathBuf,
    /// Why a launch's program will run undebugged, if it will.
    pub blind_spot: Option<&'static str>,
    /// Where the files of an attached program are on this machine.
    pub path_map: PathMap,
}

/// What all the targets of a run share.
struct Settings {
    options: Options,
    /// No process has taken the launch's stop on entry yet.
    awaits_entry: AtomicBool,
    attach: Option<Attachment>,
    threads_with_runner: AtomicUsize,
    /// A thread has had the test that `mcpObserve` names.
    has_scope_started: AtomicBool,
}

impl Settings {
    fn preload(&self) -> PathBuf {
        self.options.scratch.join("preload.cjs")
    }

    fn bridge(&self) -> PathBuf {
        self.options.scratch.join("bridge.cjs")
    }
}

pub struct Adapter {
    settings: Arc<Settings>,
    pending: Arc<PendingThreads>,
    /// One message for each announced thread whose last event has been sent.
    finished_sender: Sender<()>,
    finished: Receiver<()>,
    acceptor: Option<Acceptor>,
}

impl Adapter {
    fn new(mut options: Options, attach: Option<Attachment>) -> Self {
        // Node reports scripts by their real paths.
        if let Ok(real) = os::real_path(&options.scratch) {
            options.scratch = real;
        }
        let awaits_entry = AtomicBool::new(options.stop_on_entry && attach.is_none());
        let settings = Arc::new(Settings {
            options,
            awaits_entry,
            attach,
            threads_with_runner: 0.into(),
            has_scope_started: false.into(),
        });
        let (finished_sender, finished) = unbounded();
        Self { settings, pending: Arc::new(PendingThreads::new()), finished_sender, finished, acceptor: None }
    }

    /// Listens for the processes of a launch. Returns the file that each must `--require` too.
    pub fn listen(options: Options) -> Result<(Self, PathBuf)> {
        let listener = Listener::local(&options.scratch.join("node.sock"))?;
        let mut adapter = Self::new(options, None);
        let preload = adapter.settings.preload();
        let bridge = adapter.settings.bridge();
        for (file, text) in [(&preload, NODE.text("js/preload.cjs")), (&bridge, NODE.text("js/bridge.cjs"))] {
            fs::write(file, text).attempt(format_args!("write {}", file.display()))?;
        }
        let pending = Arc::clone(&adapter.pending);
        adapter.acceptor = Some(Acceptor::start(listener, move |stream| {
            let pending = Arc::clone(&pending);
            spawn("node process", move || pending.read_launched(stream)).ok();
        })?);
        Ok((adapter, preload))
    }

    pub fn attach(options: Options, attachment: Attachment) -> Self {
        Self::new(options, Some(attachment))
    }
}

impl Builtin for Adapter {
    fn serve(self: Arc<Self>, client: Client) {
        let Some((seq, opening)) = await_opening(&client) else { return };
        let mut workers = never();
        let thread = if let Some(id) = pending::requested_id(&opening) {
            self.pending.take(id).ok_or_else(|| "It has ended.".to_owned())
        } else if let Some(attachment) = &self.settings.attach {
            workers = self.pending.new_ids.clone();
            self.pending.connect(attachment, &client.leaving)
        } else {
            if let Some(reason) = self.settings.options.blind_spot {
                client.event(BLIND, json!({"reason": reason}));
            }
            client.event("initialized", json!({}));
            client.respond(seq, &opening, Ok(json!({})));
            return root::serve(&client, &self.pending, &self.finished);
        };
        match thread {
            Ok(thread) => {
                Target::new(Arc::clone(&self.settings), client, thread).serve(seq, &opening, &workers, &self.pending)
            }
            Err(cause) => client.refuse(seq, &opening, cause),
        }
        if self.settings.attach.is_none() {
            self.finished_sender.send(()).ok();
        }
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        self.acceptor = None;
        self.pending.close();
    }
}

/// Answers `initialize`, and returns the `launch` or `attach` that follows it.
fn await_opening(client: &Client) -> Option<(i64, RawRequest)> {
    loop {
        let (seq, request) = client.requests.recv().ok()?;
        if request.command != "initialize" {
            return Some((seq, request));
        }
        client.respond(seq, &request, Ok(capabilities()));
    }
}

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsFunctionBreakpoints": true,
        "supportsConditionalBreakpoints": true,
        "supportsExceptionInfoRequest": true,
        "supportsDelayedStackTraceLoading": true,
        "supportsClipboardContext": true,
        "supportTerminateDebuggee": true,
        "exceptionBreakpointFilters": [
            {"filter": "uncaught", "label": "Uncaught exceptions"},
            {"filter": "requests", "label": "Uncaught exceptions, and those that fail a web request"},
            {"filter": "all", "label": "All exceptions"},
        ],
    })
}
