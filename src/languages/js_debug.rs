//! Microsoft's js-debug, which the JavaScript language uses when a session asks for `adapter: "js-debug"`.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{Attach, Attachee, Common, Finished, Launch, Plan, Program, Role, Step, Transport};
use crate::adapters::js_debug::JsDebug;
use crate::dap::RawRequest;
use crate::error::{Result, bail, error};
use crate::json::json;
use crate::os::{self, Address, Command};

/// Where the server's script may be, under a folder that holds js-debug.
const ENTRIES: [&str; 4] =
    ["js-debug/src/dapDebugServer.js", "src/dapDebugServer.js", "dapDebugServer.js", "vsDebugServer.js"];

/// The script that starts js-debug's DAP server. A wrong `JS_DEBUG_PATH` finds nothing, rather than another copy.
pub fn find() -> Option<PathBuf> {
    let entry = |folder: PathBuf| ENTRIES.iter().map(|entry| folder.join(entry)).find(|path| path.is_file());
    if let Some(given) = override_path() {
        let given = std::path::absolute(given).ok()?;
        return if given.is_file() { Some(given) } else { entry(given) };
    }
    let ours = os::data_dir()?;
    let mason = ours.with_file_name("nvim").join("mason/packages/js-debug-adapter");
    [ours, mason, "/usr/local/lib".into(), "/usr/lib".into(), "/opt".into()].into_iter().find_map(entry)
}

fn override_path() -> Option<PathBuf> {
    env::var_os("JS_DEBUG_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

pub fn launch(launch: &Launch, _done: &[Finished]) -> Result<Step> {
    let Launch { common, program, env } = launch;
    let node = node(common, env)?;
    let (runtime, arguments) = match program {
        Program::Script { path, args } => (node.clone(), [&[path.display().to_string()], &args[..]].concat()),
        Program::Command(words) if words[0] == "node" => (node.clone(), words[1..].to_vec()),
        Program::Command(words) => match os::find_program(&words[0], &common.cwd, env) {
            Some(runtime) => (runtime, words[1..].to_vec()),
            None if common.cwd.join(&words[0]).is_file() => (node.clone(), words.clone()),
            None => bail!("{} is not on PATH. Install it, or give its full path.", words[0]),
        },
    };
    let mut body = json!({
        "runtimeExecutable": runtime,
        "args": arguments,
        "env": crate::text::object(env.iter().cloned()),
        // The only mode in which the program's stdin, whole output and exit status are ours.
        "console": "integratedTerminal",
    });
    let mut warnings = vec![];
    if common.stop_on_entry {
        match main_script(&arguments, &common.cwd) {
            Some(script) => body["stopOnEntry"] = json!(script),
            None => warnings.push("stopOnEntry was ignored: js-debug needs a command that names its script.".into()),
        }
    }
    if let Program::Command(words) = program
        && words.iter().any(|word| ["jest", "vitest", "mocha", "--test", "test"].contains(&os::file_name(word)))
    {
        warnings
            .push("Under js-debug a test's timeout runs on during a pause. Raise it, or leave `adapter` out.".into());
    }
    let plan = plan(common, &node, RawRequest::new("launch", body))?;
    Ok(Plan { runtime: Some(runtime.display().to_string()), warnings, ..plan }.into())
}

pub fn attach(attach: &Attach, _done: &[Finished]) -> Result<Step> {
    let Attachee::Port { host, port } = &attach.to else {
        bail!("js-debug attaches by port only. Start the program with `node --inspect=PORT`, or leave `adapter` out.");
    };
    let body = json!({
        "address": host,
        "port": port,
        "timeout": attach.timeout.as_millis() as u64,
        "continueOnAttach": !attach.common.stop_on_entry,
        // It would leave js-debug's bootloader in the environment of a program that outlives the session.
        "autoAttachChildProcesses": false,
    });
    let mut plan = plan(&attach.common, &node(&attach.common, &[])?, RawRequest::new("attach", body))?;
    if !attach.source_paths.is_empty() {
        plan.warnings.push("sourcePaths was ignored. Give localRoot and remoteRoot in adapterConfig.".into());
    }
    Ok(plan.into())
}

fn node(common: &Common, env: &[(String, String)]) -> Result<PathBuf> {
    let name = common.executable.as_deref().unwrap_or("node");
    os::find_program(name, &common.cwd, env)
        .ok_or_else(|| error!("Cannot find {name}. Install Node.js, or give its path as executablePath."))
}

fn main_script(arguments: &[String], cwd: &Path) -> Option<PathBuf> {
    arguments.iter().find_map(|word| os::real_path(cwd.join(word)).ok().filter(|path| path.is_file()))
}

fn plan(common: &Common, node: &Path, mut request: RawRequest) -> Result<Plan> {
    let server = find().ok_or_else(|| match override_path() {
        Some(path) => error!("JS_DEBUG_PATH is {}, where there is no dapDebugServer.js. Correct it.", path.display()),
        None => error!(
            "js-debug is not installed. Unpack js-debug-dap from https://github.com/microsoft/vscode-js-debug/releases \
             and set JS_DEBUG_PATH to that folder, or leave `adapter` out to use the built-in debugger."
        ),
    })?;
    let skipped: &[&str] = if common.just_my_code { &["<node_internals>/**", "**/node_modules/**"] } else { &[] };
    let shared = [
        ("type", json!("pwa-node")),
        ("request", json!(request.command)),
        ("cwd", json!(common.cwd)),
        ("skipFiles", json!(skipped)),
        // Without it, source maps are not read ahead, and a breakpoint in code that runs at load is missed.
        ("__workspaceFolder", json!(common.cwd)),
    ];
    if let Value::Object(body) = &mut request.arguments {
        body.extend(shared.map(|(key, value)| (key.to_owned(), value)));
        body.extend(common.options.clone());
    }
    // Over TCP, each of js-debug's events waits for a delayed acknowledgement.
    let socket = os::socket_for_node(common.scratch.join("js-debug.sock"));
    // Its own sockets go to TMPDIR, and it does not remove them when it is killed.
    let adapter = Command::new(node).arg(server).arg(&socket).env("TMPDIR", &common.scratch);
    let transport = Transport::Connect { address: Address::Local(socket), ready: Some("listening at".into()) };
    let dialect = JsDebug::new(request.command == "launch", &os::random_hex(4)?);
    Ok(Plan::new(Arc::new(dialect), transport, request).with(Role::Adapter, adapter))
}
