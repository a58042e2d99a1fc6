//! What a language is asked for, and the plain data that it answers with.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::adapters::Dialect;
use crate::adapters::Exceptions;
use crate::dap::observing::Observe;
use crate::dap::server::Builtin;
use crate::os::{Addition, Address, Command, Listener, PathMap};

/// What launches and attaches have in common.
#[derive(Debug, Clone)]
pub struct Common {
    /// Absolute, and known to exist.
    pub cwd: PathBuf,
    /// The session's `executablePath`: the interpreter or debugger to use instead of the discovered one.
    pub executable: Option<String>,
    /// The session's `adapter`; one of [`super::About::adapters`].
    pub adapter: Option<String>,
    pub stop_on_entry: bool,
    pub just_my_code: bool,
    pub exceptions: Exceptions,
    /// The caller's other keys from `dapLaunchArgs`, `adapterLaunchConfig` or `adapterConfig`. A language honours
    /// each one, passes it to the adapter, or names it in [`Plan::warnings`].
    pub options: Map<String, Value>,
    /// The absolute paths of the files that have breakpoints so far.
    pub breakpoint_files: Vec<PathBuf>,
    /// A private folder (0700) with a short path, removed when the run ends: for sockets, builds and helper scripts.
    pub scratch: PathBuf,
    /// [`crate::Config::stand_in`].
    pub stand_in: Option<PathBuf>,
    /// What each adapter will be asked to observe.
    pub observe: Option<Observe>,
}

impl Common {
    /// A warning for each of the caller's options that is not among `known`.
    pub fn ignored_options(&self, known: &[&str], debugger: &str) -> Vec<String> {
        let ignored = self.options.keys().filter(|name| !known.contains(&name.as_str()));
        ignored.map(|name| ignored_option(name, debugger)).collect()
    }
}

pub fn ignored_option(name: &str, debugger: &str) -> String {
    format!("The option {name} means nothing for {debugger}, and was ignored.")
}

#[derive(Debug, Clone)]
pub struct Launch {
    pub common: Common,
    pub program: Program,
    /// Added to the server's environment.
    pub env: Vec<(String, String)>,
}

#[derive(Debug, Clone)]
pub enum Program {
    /// The words of a typed command; never empty.
    Command(Vec<String>),
    /// `scriptPath`, made absolute without resolving links. It exists, unless `options` has `module` or `mainClass`.
    Script { path: PathBuf, args: Vec<String> },
}

#[derive(Debug, Clone)]
pub struct Attach {
    pub common: Common,
    pub to: Attachee,
    /// Where the sources are on this machine.
    pub source_paths: Vec<PathBuf>,
    /// Pairs of a folder here and the same folder as the program knows it. The core rewrites paths both ways.
    pub path_mappings: Vec<(PathBuf, PathBuf)>,
    /// The caller has chosen [`Common::exceptions`]; it is not just the default.
    pub chose_exceptions: bool,
    /// How long connecting may take.
    pub timeout: std::time::Duration,
}

#[derive(Debug, Clone)]
pub enum Attachee {
    Port {
        host: String,
        port: u16,
    },
    /// Known to be alive.
    Process(u32),
    Core {
        core: PathBuf,
        program: PathBuf,
    },
}

/// The next thing to do on the way to a debugged program.
pub enum Step {
    /// Run this to its end (a build, say), then ask again with its [`Finished`] appended.
    Run(Command),
    Start(Box<Plan>),
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

pub struct Plan {
    pub dialect: Arc<dyn Dialect>,
    /// Started in order. The adapter may ask for the program later, with `runInTerminal`.
    pub processes: Vec<(Role, Command)>,
    /// The streams of a program that the adapter starts by itself.
    pub streams: Option<crate::os::NamedStreams>,
    pub transport: Transport,
    /// `launch` or `attach`, with its body. The core adds the `processId` of a process that it starts held.
    pub request: crate::dap::RawRequest,
    /// The interpreter or binary that runs, for the reply.
    pub runtime: Option<String>,
    pub warnings: Vec<String>,
    /// Why some of the user's code may run unseen.
    pub blind_spots: Vec<String>,
    /// What gets the debugger into processes. The core adds a guest's to the environment of the launch that it joins.
    pub variables: Vec<Addition>,
    /// Pairs of a folder here and the same folder as the program knows it. The core rewrites paths both ways.
    pub path_map: PathMap,
    /// Decides on the descendants of a program that has [`Command::holds_children`].
    pub follower: Option<Arc<dyn Follower>>,
    /// In place of a `follower`. In a launch's own plan, the program must be started by `runInTerminal`.
    pub injector: Option<Arc<dyn Injector>>,
}

/// For a runtime that is told at its start to call an adapter, which serves all of its processes.
pub trait Injector: Send + Sync {
    /// Sees a process that has just forked or exec'd, and waits. The first call of `adapter_port` starts the adapter.
    /// With an error the process runs on undebugged, and the user is told so.
    fn inject(&self, pid: u32, adapter_port: &dyn Fn() -> crate::error::Result<u16>) -> crate::error::Result<()>;

    /// One adapter, over [`Transport::Accept`], which prints the port that processes are to call. `pid` is the first.
    fn adapter(&self, pid: u32, done: &[Finished]) -> crate::error::Result<Step>;
}

/// For adapters that debug one process each.
pub trait Follower: Send + Sync {
    /// How to debug a process that has just forked or exec'd, and waits: one adapter, over [`Transport::Stdio`],
    /// [`Transport::Accept`] or [`Transport::Builtin`]. With `None` it runs on undebugged, and with an error the user
    /// is told so.
    fn plan(&self, pid: u32) -> crate::error::Result<Option<Plan>>;

    /// Whether it needs [`Command::holds_without_libc`].
    fn follows_without_libc(&self) -> bool {
        false
    }
}

impl Plan {
    pub fn new(dialect: Arc<dyn Dialect>, transport: Transport, request: crate::dap::RawRequest) -> Self {
        Self {
            dialect,
            processes: vec![],
            streams: None,
            transport,
            request,
            runtime: None,
            warnings: vec![],
            blind_spots: vec![],
            variables: vec![],
            path_map: PathMap::default(),
            follower: None,
            injector: None,
        }
    }

    pub fn with(mut self, role: Role, command: Command) -> Self {
        self.processes.push((role, command));
        self
    }
}

impl From<Plan> for Step {
    fn from(plan: Plan) -> Self {
        Self::Start(Box::new(plan))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its stdin, output and exit status are the program's. Its exit ends the run.
    Program,
    /// Its output is kept only to explain a failure.
    Adapter,
    /// An adapter that hands its own stdin, stdout and stderr to the program. The exit code comes over DAP.
    Host,
}

pub enum Transport {
    /// The stdin and stdout of the [`Role::Adapter`] process.
    Stdio,
    /// The first connection from one of our processes is the root target; each later one is a child.
    Accept(Listener),
    /// Connect, retrying until the timeout. With `ready`, first wait for a process to print a line that holds it.
    /// Each `startDebugging` request connects again, to its `connect` address if it has one.
    Connect { address: Address, ready: Option<String> },
    /// An adapter in this process. The root and each `startDebugging` request get a connection of their own.
    Builtin(Arc<dyn Builtin>),
    /// None: the program only starts others. The first that [`Plan::follower`] takes is the root target.
    FirstChild,
    /// None, and no root target either.
    None,
}
