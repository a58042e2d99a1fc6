//! Plans a launch. The command runs as typed; `PYTHONPATH` brings the debugger into each Python process that it starts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::command::{self, Resolved};
use super::debugpy::{self, Search};
use super::interpreter::{Interpreter, VENV_PROGRAMS, venv_of};
use super::unseen::UnseenPythons;
use super::{follows_children, ignored_options, isolation};
use crate::adapters::python::{Boot, Python, Settings};
use crate::dap::RawRequest;
use crate::error::Result;
use crate::json::json;
use crate::languages::{Finished, Launch, Plan, Program, Role, Sighting, Step, Transport, instructions};
use crate::os::{self, Addition, Command, Listener, SpawnGate};

pub fn plan(launch: &Launch, done: &[Finished]) -> Result<Step> {
    let Launch { common, env, .. } = launch;
    let Resolved { mut words, interpreter } = resolve(launch)?;
    let debugpy = match find_debugpy(launch, interpreter.as_deref(), done)? {
        Some(Search::Ask(command)) => return Ok(Step::Run(command)),
        Some(Search::Found(folder)) => Some(folder),
        None => None,
    };
    let (boot, mut plan) = listen(launch, debugpy.as_deref(), false)?;
    if interpreter.is_some() {
        words = isolation::with_runner(words, &boot.runner())?;
    }
    let launcher = os::IS_WINDOWS.then(|| Path::new(&words[0]));
    plan.variables.extend(activation(interpreter.as_deref().or(launcher)));
    let env = os::with_additions(env, &plan.variables);
    plan.runtime = interpreter.map(|path| path.to_string_lossy().into_owned());
    plan.warnings = ignored_options(common, &["module", "python", "pythonPath", "subProcess"]);
    Ok(plan.with(Role::Program, Command { words, ..Command::default() }.cwd(&common.cwd).envs(&env)).into())
}

/// A command that names Python finds the project's venv, as it would without the wrapper.
pub fn join(launch: &Launch, sighting: &Sighting, done: &[Finished]) -> Result<Step> {
    let by_name = sighting.command.as_ref().filter(|words| !os::has_folder(&words[0]));
    let interpreter =
        by_name.and_then(|_| Interpreter::find(None, &sighting.folder, &launch.common.cwd, &launch.env).ok());
    let interpreter = interpreter.filter(|found| found.chosen).map(|found| found.path);
    let debugpy = match find_debugpy(launch, interpreter.as_deref(), done)? {
        Some(Search::Ask(command)) => return Ok(Step::Run(command)),
        Some(Search::Found(folder)) => Some(folder),
        None => None,
    };
    let (boot, mut plan) = listen(launch, debugpy.as_deref(), true)?;
    if needs_gate(launch) {
        plan.follower = Some(Arc::new(UnseenPythons { boot: boot.folder }));
    }
    plan.variables.extend(activation(interpreter.as_deref()));
    Ok(plan.into())
}

/// A breakpoint's `why` holds only if no Python has run unseen. The gate would keep `sudo` from working.
fn needs_gate(launch: &Launch) -> bool {
    let instructions = instructions(launch);
    let is_python = |file: &PathBuf| command::is_source(&file.to_string_lossy());
    let has_breakpoints = launch.common.breakpoint_files.iter().any(is_python);
    has_breakpoints && !instructions.is_empty() && !instructions.contains("sudo") && SpawnGate::is_possible()
}

/// `None` if the launch does not ask for debugpy.
fn find_debugpy(launch: &Launch, interpreter: Option<&Path>, done: &[Finished]) -> Result<Option<Search>> {
    let Launch { common, env, .. } = launch;
    if common.adapter.as_deref() != Some("debugpy") {
        return Ok(None);
    }
    let usual = || Interpreter::find(None, &common.cwd, &common.cwd, env).map(|found| found.path);
    debugpy::find(&interpreter.map_or_else(usual, |path| Ok(path.to_owned()))?, done).map(Some)
}

/// A plan without a program, whose `variables` have Python processes call.
fn listen(Launch { common, env, .. }: &Launch, debugpy: Option<&Path>, is_guest: bool) -> Result<(Boot, Plan)> {
    let settings = Settings { just_my_code: common.just_my_code, stop_on_entry: common.stop_on_entry, roots: vec![] };
    let boot = Boot::write(&common.scratch, &settings, debugpy, follows_children(common))?;
    let dialect = match debugpy {
        Some(_) => Python::on_debugpy(Some(boot.folder.clone()), settings),
        None => Python::on_own_engine(Some(boot.folder.clone())),
    };
    let transport = Transport::Accept(Listener::local(&boot.socket)?);
    let mut plan = Plan::new(Arc::new(dialect), transport, RawRequest::new("launch", json!({})));
    plan.variables = boot.preload(is_guest);
    if debugpy.is_some() && os::given_variable(env, "PYTHONUNBUFFERED").is_none() {
        plan.variables.push(Addition::set("PYTHONUNBUFFERED", "1"));
    }
    Ok((boot, plan))
}

fn activation(interpreter: Option<&Path>) -> Vec<Addition> {
    let activate =
        |venv: &Path| vec![Addition::set("VIRTUAL_ENV", venv), Addition::folder("PATH", &venv.join(VENV_PROGRAMS))];
    interpreter.and_then(venv_of).map(activate).unwrap_or_default()
}

fn resolve(Launch { common, program, env }: &Launch) -> Result<Resolved> {
    let option = |name: &str| common.options.get(name).and_then(Value::as_str);
    let named = option("python").or(option("pythonPath")).or(common.executable.as_deref());
    match program {
        Program::Command(words) => command::resolve(words, named, &common.cwd, env),
        Program::Script { path, args } => {
            let python = Interpreter::find(named, path, &common.cwd, env)?.path;
            Ok(match option("module") {
                Some(module) => Resolved::run_by(python, &["-m", module], args),
                None => Resolved::run_by(python, &[&path.to_string_lossy()], args),
            })
        }
    }
}
