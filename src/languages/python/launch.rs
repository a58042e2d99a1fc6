//! Plans a launch. The command runs as typed; `PYTHONPATH` brings the debugger into each Python process that it starts.

use std::env;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::boot::{Boot, Settings};
use super::command::{self, Resolved};
use super::debugpy::{self, Search};
use super::dialect::Debugpy;
use super::interpreter::{Interpreter, venv_of};
use crate::dap::RawRequest;
use crate::error::Result;
use crate::languages::{Finished, Launch, Plan, Program, Role, Step, Transport};
use crate::os::{Command, Listener};

/// Keys of an editor's configuration that ask for nothing, or for what always happens here.
const MOOT: &[&str] = &["name", "type", "request", "console", "redirectOutput", "showReturnValue"];

pub fn plan(launch: &Launch, done: &[Finished]) -> Result<Step> {
    let Launch { common, env, .. } = launch;
    let Resolved { words, interpreter } = resolve(launch)?;
    let python = match &interpreter {
        Some(path) => path.clone(),
        None => Interpreter::find(None, &common.cwd, &common.cwd, env)?.path,
    };
    let debugpy = match debugpy::find(&python, done)? {
        Search::Found(folder) => folder,
        Search::Ask(command) => return Ok(Step::Run(command)),
    };
    let boot = Boot::write(&common.scratch, &debugpy, common.options.get("subProcess") != Some(&false.into()))?;

    let mut command = Command { words, ..Command::default() }.cwd(&common.cwd).env("PYTHONUNBUFFERED", "1").envs(env);
    command = command.env("PYTHONPATH", prepend(&boot.folder, "PYTHONPATH", env)).env("MCP_DEBUGGER_FIRST", "1");
    if let Some(venv) = interpreter.as_deref().and_then(venv_of) {
        command = command.env("VIRTUAL_ENV", venv).env("PATH", prepend(&venv.join("bin"), "PATH", env));
    }

    let settings = Settings { just_my_code: common.just_my_code, stop_on_entry: common.stop_on_entry, roots: vec![] };
    let transport = Transport::Accept(Listener::local(&boot.socket)?);
    let mut plan = Plan::new(Arc::new(Debugpy::new(settings)), transport, RawRequest::new("launch", json!({})));
    plan.runtime = interpreter.map(|path| path.to_string_lossy().into_owned());
    plan.warnings = unused(&common.options, &["module", "python", "pythonPath", "subProcess"]);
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

/// The list of folders in `variable`, as the program would get it, with `folder` in front.
fn prepend(folder: &Path, variable: &str, given: &[(String, String)]) -> String {
    let given = given.iter().rev().find(|(name, _)| name == variable).map(|(_, value)| value.clone());
    match given.or_else(|| env::var(variable).ok()).filter(|rest| !rest.is_empty()) {
        Some(rest) => format!("{}:{rest}", folder.display()),
        None => folder.display().to_string(),
    }
}

/// A warning that names the options which are not among `honoured`.
pub fn unused(options: &Map<String, Value>, honoured: &[&str]) -> Vec<String> {
    let names = options.keys().map(String::as_str);
    let names: Vec<_> = names.filter(|name| !honoured.contains(name) && !MOOT.contains(name)).collect();
    if names.is_empty() { vec![] } else { vec![format!("Ignored for Python: {}.", names.join(", "))] }
}
