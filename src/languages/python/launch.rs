//! Plans a launch. The command runs as typed; `PYTHONPATH` brings the debugger into each Python process that it starts.

use std::sync::Arc;

use serde_json::{Value, json};

use super::command::{self, Resolved};
use super::debugpy::{self, Search};
use super::interpreter::{Interpreter, venv_of};
use super::{follows_children, ignored_options, isolation};
use crate::adapters::python::{Boot, Python, Settings};
use crate::dap::RawRequest;
use crate::error::Result;
use crate::languages::{Finished, Launch, Plan, Program, Role, Step, Transport};
use crate::os::{self, Command, Listener};

pub fn plan(launch: &Launch, done: &[Finished]) -> Result<Step> {
    let Launch { common, env, .. } = launch;
    let Resolved { mut words, interpreter } = resolve(launch)?;
    let mut debugpy = None;
    if common.adapter.as_deref() == Some("debugpy") {
        let usual = || Interpreter::find(None, &common.cwd, &common.cwd, env).map(|found| found.path);
        match debugpy::find(&interpreter.clone().map_or_else(usual, Ok)?, done)? {
            Search::Found(folder) => debugpy = Some(folder),
            Search::Ask(command) => return Ok(Step::Run(command)),
        }
    }
    let settings = Settings { just_my_code: common.just_my_code, stop_on_entry: common.stop_on_entry, roots: vec![] };
    let boot = Boot::write(&common.scratch, &settings, debugpy.as_deref(), follows_children(common))?;
    if interpreter.is_some() {
        words = isolation::with_runner(words, &boot.runner())?;
    }

    let mut command = Command { words, ..Command::default() }.cwd(&common.cwd);
    if debugpy.is_some() {
        command = command.env("PYTHONUNBUFFERED", "1");
    }
    command = command.envs(env);
    command = boot.preload(command, env);
    if let Some(venv) = interpreter.as_deref().and_then(venv_of) {
        let inherited = os::variable(env, "PATH").unwrap_or_default();
        let folders = os::join_path_list([&*venv.join("bin").to_string_lossy(), &inherited]);
        command = command.env("VIRTUAL_ENV", venv).env("PATH", folders);
    }

    let transport = Transport::Accept(Listener::local(&boot.socket)?);
    let dialect = match debugpy {
        Some(_) => Python::on_debugpy(Some(boot.folder), settings),
        None => Python::on_own_engine(Some(boot.folder)),
    };
    let mut plan = Plan::new(Arc::new(dialect), transport, RawRequest::new("launch", json!({})));
    plan.runtime = interpreter.map(|path| path.to_string_lossy().into_owned());
    plan.warnings = ignored_options(common, &["module", "python", "pythonPath", "subProcess"]);
    Ok(plan.with(Role::Program, command).into())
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
