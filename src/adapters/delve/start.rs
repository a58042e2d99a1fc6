//! Starting or reaching a headless Delve, up to the point where it has loaded the program.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::Value;

use super::Session;
use super::rpc::{REQUEST_TIMEOUT, Rpc};
use crate::dap::extension::SPAWN;
use crate::dap::server::{Builtin, Client};
use crate::error::{Error, Result, bail, error};
use crate::json::json;
use crate::os::{self, Address, Command, ExecShim, Listener, MAX_CHILDREN_AT_ONCE};

/// Delve listens before it reads the binary, so this covers only the start of its process.
const STARTS_WITHIN: Duration = Duration::from_secs(30);
const OPEN_PORT: &str = "This Windows has no Unix sockets, so Delve listens on 127.0.0.1. Until the server has connected, \
                         another user of this machine could.";

#[derive(Debug, PartialEq)]
pub enum Origin {
    /// Each request names a process that waits at its first instruction: the program, then its children.
    Held,
    /// A process that waits at the spawn gate, where its children will wait too.
    Gated {
        pid: u32,
        /// Its parent runs the same binary, as a test does that needs a helper process.
        is_helper: bool,
    },
    /// The plan has Delve start the program.
    Hosted,
    Process(u32),
    Port {
        host: String,
        port: u16,
        timeout: Duration,
    },
    Core {
        core: PathBuf,
        program: PathBuf,
    },
}

pub struct Settings {
    pub dlv: PathBuf,
    pub origin: Origin,
    /// A private folder for sockets.
    pub scratch: PathBuf,
    /// The executable for an [`ExecShim`]. Without it, children are not debugged.
    pub shim_executable: Option<PathBuf>,
    /// Whether a child's file is a Go binary that Delve can read.
    pub is_debuggable: fn(&Path) -> bool,
    /// How far the first symbol of a binary lies past the second.
    pub symbol_offset: fn(&Path, &str, &str) -> Option<u64>,
    /// The program, if it was built with counters for coverage.
    pub binary_with_counters: Option<PathBuf>,
    pub stop_on_entry: bool,
    pub just_my_code: bool,
    /// Where to look for a source file that is not where the binary says.
    pub source_roots: Vec<PathBuf>,
}

impl Settings {
    pub(super) fn is_core(&self) -> bool {
        matches!(self.origin, Origin::Core { .. })
    }

    /// A process behind a port may be on another machine, and a core file has none.
    pub(super) fn is_local(&self) -> bool {
        !matches!(self.origin, Origin::Port { .. } | Origin::Core { .. })
    }

    pub(super) fn is_gated(&self) -> bool {
        matches!(self.origin, Origin::Gated { .. })
    }

    /// Whether the process's parent is one of the run's, and waits for it.
    pub(super) fn is_awaited(&self) -> bool {
        self.origin == Origin::Held || self.is_gated()
    }
}

/// What the sessions of one run share.
pub struct Delve {
    pub(super) settings: Settings,
    pub(super) shim: Option<ExecShim>,
    connections: AtomicUsize,
    /// Where Delve listens on a system without Unix sockets. There, a run has only one Delve.
    port: Option<u16>,
}

impl Delve {
    pub fn new(settings: Settings) -> Self {
        let shim = match &settings.shim_executable {
            Some(executable) if settings.origin == Origin::Held => ExecShim::new(executable, &settings.scratch),
            _ => None,
        };
        let port = if os::has_unix_sockets() { None } else { Listener::loopback().ok().map(|(_, free)| free) };
        Self { settings, shim, connections: AtomicUsize::new(0), port }
    }

    /// The command for [`Origin::Hosted`], to which the program's arguments are added.
    pub fn hosting_command(&self, binary: &Path) -> Command {
        // `warn_of_versions` says what Delve would refuse to start for.
        self.command("exec", None).arg("--check-go-version=false").arg(binary).arg("--")
    }

    fn socket(&self, held_pid: Option<u32>) -> PathBuf {
        self.settings.scratch.join(format!("delve-{}", held_pid.unwrap_or(0)))
    }

    fn address(&self, held_pid: Option<u32>) -> Address {
        self.port.map_or_else(|| Address::Local(self.socket(held_pid)), |port| Address::Tcp("127.0.0.1".into(), port))
    }

    fn command(&self, verb: &str, held_pid: Option<u32>) -> Command {
        let socket = self.socket(held_pid);
        let scheme = if self.port.is_some() { "" } else { "unix:" };
        // Where Delve starts the program, its stdout is the program's, so its greeting and logs must go elsewhere.
        Command::new(&self.settings.dlv)
            .args([verb, "--headless", "--api-version=2"])
            .arg(format!("--log-dest={}", socket.with_extension("log").display()))
            .arg(format!("--listen={scheme}{}", self.address(held_pid)))
    }

    /// Has the core start a Delve, unless one is there already. Gives its process id.
    fn spawn(&self, client: &Client, held_pid: Option<u32>) -> Result<Option<u32>> {
        let command = match (&self.settings.origin, held_pid) {
            (Origin::Held | Origin::Gated { .. }, Some(pid)) | (&Origin::Process(pid), _) => {
                self.command("attach", held_pid).arg(pid.to_string())
            }
            (Origin::Core { core, program }, _) => self.command("core", held_pid).arg(program).arg(core),
            _ => return Ok(None),
        };
        // Delve hands each ptrace call to another thread. With more processors, idle ones spin after every handover.
        let env = json!({"GOMAXPROCS": "1"});
        let answer = client.ask(SPAWN, json!({"args": command.words, "env": env}), REQUEST_TIMEOUT)?;
        Ok(answer["processId"].as_u64().map(|pid| pid as u32))
    }

    fn connect(&self, client: &Client, held_pid: Option<u32>) -> Result<Rpc> {
        let explain = |cause: Error| error!("{cause} {}", self.needs());
        // Nothing is asked before `initialized`, so any request means that the core has given up.
        let core_waits = || client.requests.try_recv().is_err_and(|nothing| nothing.is_empty());
        let rpc = if let Origin::Port { host, port, timeout } = &self.settings.origin {
            let mut is_first_failure = true;
            Rpc::connect(&Address::Tcp(host.clone(), *port), *timeout, |failure| {
                // If the core's time runs out before ours, these are the last words that it quotes.
                if is_first_failure {
                    client.event("output", json!({"category": "console", "output": format!("{failure}\n")}));
                }
                is_first_failure = false;
                core_waits()
            })?
        } else {
            let delve_pid = self.spawn(client, held_pid)?;
            let address = self.address(held_pid);
            if self.port.is_some() {
                client.warn(OPEN_PORT);
            }
            Rpc::connect(&address, STARTS_WITHIN, |_| delve_pid.is_none_or(os::is_alive) && core_waits())
                .map_err(explain)?
        };
        // Delve takes the connection at once, and hangs up if it then fails to load the program.
        rpc.call("SetApiVersion", json!({"APIVersion": 2})).map_err(explain)?;
        warn_of_versions(&rpc, client);
        Ok(rpc)
    }

    /// What it takes for Delve to start. Its own words, on stderr, tell which part is missing.
    fn needs(&self) -> String {
        let binary = "a Go binary with debug information: build with `go build -gcflags='all=-N -l'`, without -s or -w";
        match self.settings.origin {
            Origin::Port { .. } => "The port must be that of `dlv --headless`, not of `dlv dap`.".into(),
            Origin::Process(_) | Origin::Held | Origin::Gated { .. } => format!(
                "It needs leave to trace the process (no other debugger on it; the same user and \
                 `sudo sysctl kernel.yama.ptrace_scope=0`, or SYS_PTRACE in a container; on macOS \
                 `sudo DevToolsSecurity -enable`), and {binary}."
            ),
            Origin::Hosted | Origin::Core { .. } => format!("It needs {binary}."),
        }
    }

    fn connect_to_child(&self, client: &Client, pid: u32) -> Result<Rpc> {
        // The count includes this child's connection and the program's.
        if self.connections.load(Ordering::Relaxed) > MAX_CHILDREN_AT_ONCE + 1 {
            bail!("{MAX_CHILDREN_AT_ONCE} children are being debugged already.");
        }
        self.connect(client, Some(pid))
    }

    fn open<'a>(&'a self, client: &'a Client, arguments: &Value) -> Result<Session<'a>> {
        if let Origin::Gated { pid, is_helper } = self.settings.origin {
            // The process may have had a Delve before its last `exec`.
            let _ = std::fs::remove_file(self.socket(Some(pid)));
            return Session::open(self, self.connect(client, Some(pid))?, client, is_helper);
        }
        let held_pid = arguments["processId"].as_u64().map(|pid| pid as u32);
        let is_child = arguments["child"] == true;
        let rpc = match held_pid {
            Some(pid) if is_child => {
                let connected = self.connect_to_child(client, pid);
                if connected.is_err() && !os::is_alive(pid) {
                    client.event("terminated", json!({}));
                }
                // A child runs whether or not it can be debugged.
                os::release(pid);
                connected?
            }
            Some(pid) => {
                let rpc = self.connect(client, held_pid)?;
                os::release(pid);
                rpc
            }
            None => self.connect(client, None)?,
        };
        Session::open(self, rpc, client, is_child)
    }

    fn handshake(&self, client: &Client) {
        while let Ok((seq, request)) = client.requests.recv() {
            let outcome = match request.command.as_str() {
                "initialize" => Ok(json!({
                    "supportsConfigurationDoneRequest": true,
                    "supportsConditionalBreakpoints": true,
                    "supportsFunctionBreakpoints": true,
                    "supportsDataBreakpoints": true,
                    "supportsExceptionInfoRequest": true,
                    "supportsClipboardContext": true,
                    "exceptionBreakpointFilters": [{"filter": "uncaught"}, {"filter": "all"}, {"filter": "requests"}],
                })),
                "launch" | "attach" => match self.open(client, &request.arguments) {
                    Ok(session) => {
                        client.respond(seq, &request, Ok(json!({})));
                        client.event("initialized", json!({}));
                        return session.serve();
                    }
                    Err(failure) => Err(failure),
                },
                _ => Ok(json!({})),
            };
            client.respond(seq, &request, outcome.map_err(|cause| cause.to_string()));
        }
    }
}

impl Builtin for Delve {
    fn serve(self: Arc<Self>, client: Client) {
        self.connections.fetch_add(1, Ordering::Relaxed);
        self.handshake(&client);
        self.connections.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Where Delve attaches, it does not compare its version with the binary's.
fn warn_of_versions(rpc: &Rpc, client: &Client) {
    let Ok(reply) = rpc.send("GetVersion", json!({})).and_then(|id| rpc.wait(id)) else { return };
    let minor = |field: &str| {
        let version: String = reply.read(field).ok()?;
        let (_, rest) = version.split_once("1.")?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    if let [Some(built), Some(oldest), Some(newest)] =
        ["TargetGoVersion", "MinSupportedVersionOfGo", "MaxSupportedVersionOfGo"].map(minor)
        && !(oldest..=newest).contains(&built)
    {
        client.warn(&format!(
            "The program was built with Go 1.{built}, and this Delve supports 1.{oldest} to 1.{newest}, so values may \
             be wrong. Rebuild it, or set DLV_PATH to a Delve that matches."
        ));
    }
}
