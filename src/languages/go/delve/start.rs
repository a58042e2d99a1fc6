//! Starting or reaching a headless Delve, up to the point where it has loaded the program.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::Session;
use super::rpc::Rpc;
use crate::dap::server::Builtin;
use crate::dap::server::Client;
use crate::error::{Result, error};
use crate::languages::Common;
use crate::os::{self, Address, Command, ExecShim};

/// Delve listens before it reads the binary, so this covers only the start of its process.
const STARTS_WITHIN: Duration = Duration::from_secs(30);
/// Each costs a Delve, and with it tens of megabytes.
const MAX_PROCESSES: usize = 32;

#[derive(Debug, PartialEq)]
pub enum Origin {
    /// Each request names a process that waits at its first instruction: the program, then its children.
    Held,
    /// The plan has Delve start the program.
    Hosted,
    Process(u32),
    Port {
        host: String,
        port: u16,
        patience: Duration,
    },
    Core {
        core: PathBuf,
        program: PathBuf,
    },
}

pub struct Delve {
    dlv: PathBuf,
    pub(super) origin: Origin,
    pub(super) scratch: PathBuf,
    pub(super) stand_in: Option<ExecShim>,
    pub(super) stop_on_entry: bool,
    pub(super) just_my_code: bool,
    /// Where to look for a source file that is not where the binary says.
    pub(super) source_roots: Vec<PathBuf>,
    connections: AtomicUsize,
}

impl Delve {
    pub fn new(dlv: PathBuf, origin: Origin, common: &Common, roots: &[PathBuf]) -> Self {
        let stand_in = common.stand_in.as_ref().filter(|_| origin == Origin::Held);
        Self {
            dlv,
            origin,
            scratch: common.scratch.clone(),
            stand_in: stand_in.and_then(|executable| ExecShim::new(executable, &common.scratch)),
            stop_on_entry: common.stop_on_entry,
            just_my_code: common.just_my_code,
            source_roots: if roots.is_empty() { vec![common.cwd.clone()] } else { roots.to_vec() },
            connections: AtomicUsize::new(0),
        }
    }

    pub(super) fn is_core(&self) -> bool {
        matches!(self.origin, Origin::Core { .. })
    }

    fn socket(&self, held: Option<u32>) -> PathBuf {
        self.scratch.join(format!("delve-{}", held.unwrap_or(0)))
    }

    pub fn command(&self, verb: &str, held: Option<u32>) -> Command {
        // Where Delve starts the program, its stdout is the program's, so its greeting and logs must go elsewhere.
        let command = Command::new(&self.dlv).args([verb, "--headless", "--api-version=2", "--log-dest=/dev/null"]);
        command.arg(format!("--listen=unix:{}", self.socket(held).display()))
    }

    fn connect(&self, client: &Client, held: Option<u32>) -> Result<Rpc> {
        let (mut address, mut patience) = (Address::Local(self.socket(held)), STARTS_WITHIN);
        let command = match &self.origin {
            Origin::Held => held.map(|pid| self.command("attach", held).arg(pid.to_string())),
            Origin::Hosted => None,
            Origin::Process(pid) => Some(self.command("attach", held).arg(pid.to_string())),
            Origin::Core { core, program } => Some(self.command("core", held).arg(program).arg(core)),
            Origin::Port { host, port, patience: given } => {
                (address, patience) = (Address::Tcp(host.clone(), *port), *given);
                None
            }
        };
        let spawn = |command: Command| {
            client.ask(crate::dap::extension::SPAWN, json!({"args": command.words}), super::rpc::PATIENCE)
        };
        let delve = command.map(spawn).transpose()?.map(|answer| answer["processId"].as_u64().unwrap_or(0) as u32);
        let remote = matches!(address, Address::Tcp(..));
        let mut untold = remote;
        let rpc = Rpc::connect(&address, patience, |failure| {
            // If the core's time runs out before ours, these are the last words that it quotes.
            if std::mem::take(&mut untold) {
                client.event("output", json!({"category": "console", "output": format!("{failure}\n")}));
            }
            // Nothing is asked before `initialized`, so any request means that the core has given up.
            delve.is_none_or(os::is_alive) && client.requests.try_recv().is_err_and(|nothing| nothing.is_empty())
        });
        let explain = |cause| error!("{cause} {}", self.needs());
        let rpc = rpc.map_err(|cause| if remote { cause } else { explain(cause) })?;
        // Delve takes the connection at once, and hangs up if it then fails to load the program.
        rpc.call("SetApiVersion", json!({"APIVersion": 2})).map_err(explain)?;
        warn_of_versions(&rpc, client);
        Ok(rpc)
    }

    /// What it takes for Delve to start. Its own words, on stderr, tell which part is missing.
    fn needs(&self) -> String {
        let binary = "a Go binary with debug information: build with `go build -gcflags='all=-N -l'`, without -s or -w";
        match self.origin {
            Origin::Port { .. } => "The port must be that of `dlv --headless`, not of `dlv dap`.".into(),
            Origin::Process(_) | Origin::Held => format!(
                "It needs leave to trace the process (no other debugger on it; the same user and \
                 kernel.yama.ptrace_scope=0, or SYS_PTRACE), and {binary}."
            ),
            Origin::Hosted | Origin::Core { .. } => format!("It needs {binary}."),
        }
    }

    fn open<'a>(&'a self, client: &'a Client, arguments: &Value) -> Result<Session<'a>> {
        let (held, is_child) = (arguments["processId"].as_u64().map(|pid| pid as u32), arguments["child"] == true);
        let rpc = match self.connections.load(Ordering::Relaxed) {
            ..=MAX_PROCESSES => self.connect(client, held),
            _ => Err(error!("{MAX_PROCESSES} processes are being debugged already.")),
        };
        if is_child && rpc.is_err() && !held.is_some_and(os::is_alive) {
            client.event("terminated", json!({}));
        }
        // A child runs whether or not it can be debugged.
        held.into_iter().filter(|_| is_child || rpc.is_ok()).for_each(os::release);
        Session::open(self, rpc?, client, is_child)
    }

    fn greet(&self, client: &Client) {
        while let Ok((seq, request)) = client.requests.recv() {
            let outcome = match request.command.as_str() {
                "initialize" => Ok(json!({
                    "supportsConfigurationDoneRequest": true,
                    "supportsConditionalBreakpoints": true,
                    "supportsFunctionBreakpoints": true,
                    "supportsDataBreakpoints": true,
                    "supportsExceptionInfoRequest": true,
                    "supportsClipboardContext": true,
                    "exceptionBreakpointFilters": [{"filter": "uncaught"}, {"filter": "all"}],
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
        self.greet(&client);
        self.connections.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Delve compares its version with the binary's only when it starts the program itself.
fn warn_of_versions(rpc: &Rpc, client: &Client) {
    let Ok(reply) = rpc.send("GetVersion", json!({})).and_then(|id| rpc.wait(id)) else { return };
    let minor = |field: &str| {
        let (_, rest) = reply["result"][field].as_str()?.split_once("1.")?;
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
