//! Plans the start on a built program, a running one or a core file.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::binary::{Binary, Format};
use super::children::{self, Children};
use super::{debugger, ownership, plain};
use crate::adapters::native::{Ctest, Debuggee, Debugger, Hosted, Kind, Origin};
use crate::dap::RawRequest;
use crate::error::{Attempt, Result, bail, error};
use crate::json::json;
use crate::languages::{Attach, Attachee, Common, Launch, Plan, Program, Role, Sighting, Step, Transport, runtimes};
use crate::os::{self, Addition, Command, NamedStreams};

/// Set to 1, they keep Rust's runners from running tests at once, unless the user's own options say otherwise.
pub const ONE_TEST_AT_A_TIME: [&str; 2] = ["RUST_TEST_THREADS", "NEXTEST_TEST_THREADS"];
/// How many test binaries a wrapper is taken to run.
const LIKELY_SUITES: usize = 2;
const FREED_UNMARKED: &str =
    "Freed memory is not marked `<freed>` on this system, so a dangling pointer shows stale content.";

/// A built program and how to run it.
pub struct Built {
    pub path: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
}

impl Built {
    pub fn new(path: PathBuf, args: &[String], launch: &Launch) -> Self {
        Self { path, args: args.to_vec(), cwd: launch.common.cwd.clone(), env: launch.env.clone() }
    }
}

/// Splits a launch into its first word, made a path if it names a file, and the arguments.
pub fn split(launch: &Launch) -> (PathBuf, &[String]) {
    match &launch.program {
        Program::Script { path, args } => (path.clone(), args),
        Program::Command(words) => {
            let cwd = &launch.common.cwd;
            let found = os::find_program(&words[0], cwd, &launch.env);
            (found.unwrap_or_else(|| cwd.join(&words[0]).components().collect()), &words[1..])
        }
    }
}

/// The value of an option, given as the next word or after `=`.
pub fn value_of<'a>(args: &'a [String], option: &str) -> Option<&'a str> {
    let spaced = args.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1].as_str());
    spaced.or_else(|| args.iter().find_map(|word| word.strip_prefix(option)?.strip_prefix('=')))
}

/// Where a lone source file is compiled to, outside the user's tree.
pub fn build_path(common: &Common, name: impl AsRef<Path>) -> Result<PathBuf> {
    let folder = common.scratch.join("build");
    os::make_folder(&folder).attempt("make a folder to build in")?;
    Ok(folder.join(name).with_added_extension(env::consts::EXE_EXTENSION))
}

pub fn launch(launch: &Launch, built: Built) -> Result<Step> {
    let (common, shown) = (&launch.common, built.path.display());
    let binary = Binary::read(&built.path).map_err(|cause| error!("{cause}. Build it, or correct the path."))?;
    if !binary.runs_here() || binary.is_core {
        bail!("{shown} is not a native executable. Name the built binary or a source file, or give another language.");
    }
    if !os::is_executable(&built.path) {
        bail!("{shown} is not executable. Run `chmod +x` on it.");
    }
    if plain::is_used() {
        return Ok(plain::launch(common, &built, binary)?.into());
    }
    let mut variables = built.env.clone();
    if binary.checks_leaks {
        variables = os::with_additions(&variables, &[children::without_leak_check(&variables)]);
    }
    let mut program =
        Command::new(&built.path).args(&built.args).cwd(&built.cwd).env("PWD", &built.cwd).envs(&variables);
    // Rust flushes each line wherever it goes.
    program.terminal_stdout = !binary.is_rust;
    let obstacle = children::obstacle(launch);
    let debugger = debugger::prepare(common, &[], obstacle.is_none())?;
    let mut plan = if os::can_hold() {
        // The program waits until the debugger has attached. That makes it our child, with our pipes and its true exit
        // status, under any adapter. lldb-dap's `runInTerminal` does the same but takes a second or more.
        let program = Command { held: true, traceable: true, holds_children: obstacle.is_none(), ..program };
        let mut plan = plan(&debugger, common, &built.path, binary, Origin::Held, obstacle)?;
        plan.processes.insert(0, (Role::Program, program));
        plan.follower = Some(Arc::new(Children::new(debugger, common, &built.path)));
        plan
    } else {
        if debugger.kind == Kind::Gdb {
            bail!("gdb cannot start a program on this system. Install lldb-dap or CodeLLDB, and leave out `adapter`.");
        }
        let streams =
            NamedStreams::new(&common.scratch, program.terminal_stdout).attempt("make the program's pipes")?;
        let origin = Origin::Hosted(hosted(program, &streams));
        Plan { streams: Some(streams), ..plan(&debugger, common, &built.path, binary, origin, obstacle)? }
    };
    if binary.checks_leaks {
        plan.warnings.push(children::LEAKS_UNCHECKED.into());
    }
    Ok(plan.into())
}

/// The debugger's own environment is not the program's, so the server's variables are listed too.
fn hosted(program: Command, streams: &NamedStreams) -> Hosted {
    let inherited = env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
    let given = program.env.into_iter().filter_map(|(name, value)| Some((name, value?)));
    Hosted {
        args: program.words.into_iter().skip(1).collect(),
        cwd: program.cwd.unwrap_or_default().display().to_string(),
        env: inherited.chain(given).collect(),
        streams: streams.paths.each_ref().map(|path| path.display().to_string()),
    }
}

/// What a launcher will start.
pub struct Launched<'a> {
    pub first: &'a Path,
    /// Binaries that are not to be debugged.
    pub idle: &'a [&'a Path],
    /// How many binaries will each run a suite of tests.
    pub suites: usize,
    pub ctest: Option<Arc<Ctest>>,
}

/// Runs `launcher` undebugged, and debugs what it starts.
pub fn launch_through(launch: &Launch, launcher: Command, launched: Launched<'_>) -> Result<Step> {
    let (common, addition) = (&launch.common, children::without_leak_check(&launch.env));
    let mut launcher = launcher.env(addition.name, addition.value);
    let Launched { first, idle, suites, ctest } = launched;
    let debugger = Debugger { samplers: suites, ..debugger::prepare(common, &[], true)? };
    launcher.holds_children = true;
    let mut plan = debugger::plan_for_children_only(&debugger, ctest.clone()).with(Role::Program, launcher);
    plan.warnings = debugger::ignored_options(debugger.kind, common);
    plan.follower = Some(Arc::new(Children::new(debugger, common, first).of_launcher(common, idle, ctest)));
    Ok(plan.into())
}

/// Debugs the user's own binaries among the processes of another's launch.
pub fn join(launch: &Launch, sighting: &Sighting) -> Result<Step> {
    if let Some(obstacle) = children::obstacle(launch) {
        bail!("{obstacle}.");
    }
    let common = &launch.common;
    let debugger = Debugger { samplers: LIKELY_SUITES, ..debugger::prepare(common, &[], true)? };
    let ctest = Some(Arc::new(Ctest::new(common.observe.clone())));
    let mut plan = Plan { transport: Transport::None, ..debugger::plan_for_children_only(&debugger, ctest.clone()) };
    plan.variables.push(children::without_leak_check(&launch.env));
    let unset = ONE_TEST_AT_A_TIME.into_iter().filter(|name| os::variable(&launch.env, name).is_none());
    plan.variables.extend(unset.map(|name| Addition::set(name, "1")));
    let named =
        sighting.command.as_ref().filter(|words| os::has_folder(&words[0]) && !ownership::is_tool(words[0].as_ref()));
    let program = named.map(|words| sighting.folder.join(&words[0])).unwrap_or_default();
    plan.follower = Some(Arc::new(Children::new(debugger, common, &program).of_launcher(common, &[], ctest)));
    Ok(plan.into())
}

pub fn attach(attach: &Attach) -> Result<Step> {
    let (path, origin) = match &attach.to {
        Attachee::Port { .. } => bail!("Native programs are attached by process id, not by port. Give `processId`."),
        Attachee::Process(pid) => {
            let given = attach.common.options.get("program").and_then(Value::as_str);
            let path = given.map(|path| attach.common.cwd.join(path)).or_else(|| os::executable_of(*pid));
            let unknown = || {
                error!(
                    "The executable of process {pid} cannot be read. Attach as the user who runs it, and give `program` in `adapterConfig`."
                )
            };
            (path.ok_or_else(unknown)?, Origin::Process(*pid))
        }
        Attachee::Core { core, program } => {
            let file = Binary::read(core)?;
            if !file.is_core && file.format != Format::MachO {
                bail!("{} is not a core file. Give the file that the crash left.", core.display());
            }
            (program.clone(), Origin::Core(core.clone()))
        }
    };
    let binary = Binary::read(&path)?;
    if plain::is_used() {
        let Origin::Process(pid) = origin else { bail!("A core file cannot be opened on this system.") };
        if !attach.source_paths.is_empty() {
            bail!("`sourcePaths` is not read on this system. Give LLDB's `sourceMap` in `adapterConfig`.");
        }
        return Ok(plain::plan(&attach.common, &path, binary, RawRequest::new("attach", json!({"pid": pid})))?.into());
    }
    let debugger = debugger::prepare(&attach.common, &attach.source_paths, false)?;
    let obstacle = matches!(origin, Origin::Process(_)).then_some("only a launched program's are followed");
    Ok(plan(&debugger, &attach.common, &path, binary, origin, obstacle)?.into())
}

/// `obstacle` says why the program's children cannot be debugged.
fn plan(
    debugger: &Debugger,
    common: &Common,
    path: &Path,
    binary: Binary,
    origin: Origin,
    obstacle: Option<&str>,
) -> Result<Plan> {
    let shown = path.display();
    let unseen = runtimes::why_unsupported(&shown.to_string()).or_else(|| binary.lack_of_debug_info(path));
    let mut blind_spots = Vec::from_iter(unseen);
    if let Some(obstacle) = obstacle.filter(|_| binary.may_spawn) {
        blind_spots.push(format!("Any child process will run without stopping, because {obstacle}."));
    }
    let stop_on_entry = common.stop_on_entry;
    let debuggee = Debuggee { stop_on_entry, blind_spots, ..debugger::debuggee(path, binary, origin) };
    let mut plan = debugger::plan(debugger, debuggee)?;
    plan.warnings.extend(debugger::ignored_options(debugger.kind, common));
    if !os::may_have_glibc() {
        plan.warnings.push(FREED_UNMARKED.into());
    }
    plan.runtime = Some(shown.to_string());
    Ok(plan)
}
