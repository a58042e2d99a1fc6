//! Go, under Delve.

mod binary;
mod build;
mod join;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{
    About, Attach, Attachee, Common, Finished, Install, Language, Launch, Plan, Probe, Role, Sighting, Step, Transport,
};
use crate::adapters::delve::{Delve, DelveDialect, Origin, Settings};
use crate::dap::RawRequest;
use crate::error::{Result, error};
use crate::json::json;
use crate::os::{self, Command, PathMap};
use binary::{is_debuggable, is_go_binary, symbol_offset};
use build::Progress;

const GET_GO: &str = "Install Go from https://go.dev/dl and put it on PATH.";
/// The options of a launch.
const OPTIONS: [&str; 3] = ["mode", "buildFlags", "substitutePath"];

pub struct Go;

impl Language for Go {
    fn about(&self) -> About<'_> {
        About {
            id: "go",
            display_name: "Go",
            description: "Go programs, tests and binaries, under Delve",
            extensions: vec!["go"],
            adapters: &["delve"],
            attaches: true,
        }
    }

    fn claims(&self, words: &[String], cwd: &Path) -> bool {
        is_named(&words[0], "go")
            || words[0].ends_with(".go")
            || os::find_program(&words[0], cwd, &[]).is_some_and(|path| is_go_binary(&path))
    }

    fn probe(&self) -> Probe {
        let here = env::current_dir().unwrap_or_default();
        let mut probe = Probe::default();
        match os::find_program("go", &here, &[]) {
            Some(go) => probe.found.push(("go".into(), go)),
            None => probe.note = Some(format!("Without `go`, only built binaries can be debugged. {GET_GO}")),
        }
        match find_delve(None, &here, &[]) {
            Ok(dlv) => probe.found.push(("dlv".into(), dlv)),
            Err(missing) => probe.missing = Some(missing.to_string()),
        }
        probe
    }

    fn install(&self) -> Result<Install> {
        let go = os::find_program("go", Path::new("."), &[]).ok_or_else(|| error!("Go builds Delve. {GET_GO}"))?;
        let folder = installed().ok_or_else(|| error!("There is no data folder. Set HOME or XDG_DATA_HOME."))?;
        let command = Command::new(go).args(["install", "github.com/go-delve/delve/cmd/dlv@latest"]);
        Ok(Install::Commands(vec![command.env("GOBIN", folder)]))
    }

    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let common = &launch.common;
        let dlv = find_delve(common.executable.as_deref(), &common.cwd, &launch.env)?;
        let built = match build::advance(launch, done)? {
            Progress::Run(command) => return Ok(Step::Run(command)),
            Progress::Packages(go) => return Ok(join::under_go_tool(dlv, common, go)?.into()),
            Progress::Built(built) => built,
        };
        // Attaching to a held program spares the 200 ms that Delve often sleeps after it starts one. Delve's words
        // for a binary that it cannot read come only from the other way, in which that binary never runs.
        let held = os::can_hold() && is_debuggable(&built.binary);
        let settings = settings(dlv, if held { Origin::Held } else { Origin::Hosted }, common, &[]);
        let binary_with_counters = built.has_counters.then(|| built.binary.clone());
        let delve = Delve::new(Settings { binary_with_counters, ..settings });
        let (role, command) = if held {
            (Role::Program, Command { held, traceable: true, ..Command::new(&built.binary) })
        } else {
            (Role::Host, delve.hosting_command(&built.binary))
        };
        let command = command.args(&built.args).cwd(&built.cwd).env("PWD", &built.cwd).envs(&launch.env);
        let mut plan = plan(delve, common, "launch", &OPTIONS)?.with(role, command);
        plan.warnings.extend(built.warnings);
        plan.runtime = Some(built.runtime.display().to_string());
        Ok(plan.into())
    }

    fn join(&self, launch: &Launch, sighting: &Sighting, _done: &[Finished]) -> Result<Step> {
        let dlv = find_delve(None, &launch.common.cwd, &launch.env)?;
        Ok(join::as_guest(dlv, launch, sighting)?.into())
    }

    fn can_join(&self) -> bool {
        true
    }

    fn attach(&self, attach: &Attach, _done: &[Finished]) -> Result<Step> {
        let common = &attach.common;
        let ours = || find_delve(common.executable.as_deref(), &common.cwd, &[]);
        let (dlv, origin) = match attach.to.clone() {
            // Our words for a refused port say more than the core's for a silent adapter, so we give up first.
            Attachee::Port { host, port } => {
                (PathBuf::new(), Origin::Port { host, port, timeout: attach.timeout.mul_f32(0.9) })
            }
            Attachee::Process(pid) => (ours()?, Origin::Process(pid)),
            Attachee::Core { core, program } => (ours()?, Origin::Core { core, program }),
        };
        let delve = Delve::new(settings(dlv, origin, common, &attach.source_paths));
        Ok(plan(delve, common, "attach", &["mode", "substitutePath"])?.into())
    }
}

fn settings(dlv: PathBuf, origin: Origin, common: &Common, source_paths: &[PathBuf]) -> Settings {
    Settings {
        dlv,
        origin,
        scratch: common.scratch.clone(),
        shim_executable: common.stand_in.clone(),
        is_debuggable,
        symbol_offset,
        binary_with_counters: None,
        stop_on_entry: common.stop_on_entry,
        just_my_code: common.just_my_code,
        source_roots: if source_paths.is_empty() { vec![common.cwd.clone()] } else { source_paths.to_vec() },
    }
}

/// Options that are not `known` get a warning.
fn plan(delve: Delve, common: &Common, request: &str, known: &[&str]) -> Result<Plan> {
    let transport = Transport::Builtin(Arc::new(delve));
    let mut plan = Plan::new(Arc::new(DelveDialect::new()), transport, RawRequest::new(request, json!({})));
    if let Some(rules) = common.options.get("substitutePath") {
        plan.path_map = path_map(rules).ok_or_else(|| {
            error!(r#"substitutePath must be a list of {{"from": a folder here, "to": the same when built}}."#)
        })?;
    }
    plan.warnings = common.ignored_options(known, "Go");
    Ok(plan)
}

fn path_map(rules: &Value) -> Option<PathMap> {
    let mut map = PathMap::default();
    for rule in rules.as_array()? {
        map.add(rule["from"].as_str()?, rule["to"].as_str()?);
    }
    Some(map)
}

fn installed() -> Option<PathBuf> {
    Some(os::data_dir()?.join("go"))
}

/// A session's `executablePath` is Delve, unless it is named `go`.
fn find_delve(executable: Option<&str>, cwd: &Path, env: &[(String, String)]) -> Result<PathBuf> {
    if let Some(given) = executable.filter(|given| !is_named(given, "go")) {
        return os::find_program(given, cwd, env).ok_or_else(|| {
            error!("executablePath is {given}, which is not an executable file. Give the path of dlv.")
        });
    }
    if let Some(dlv) = os::program_from_env("DLV_PATH")? {
        return Ok(dlv);
    }
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let by_go_install = variable("GOBIN")
        .or_else(|| Some(env::split_paths(&variable("GOPATH")?).next()?.join("bin")))
        .or_else(|| Some(env::home_dir()?.join("go").join("bin")));
    let usual = [installed(), by_go_install].into_iter().flatten().map(|folder| folder.join("dlv"));
    os::find_program("dlv", cwd, env)
        .or_else(|| usual.into_iter().find_map(os::program_at))
        .ok_or_else(|| error!("Delve (dlv) is not installed. Run `mcp-debugger install go`, or set DLV_PATH."))
}

fn is_named(path: &str, name: &str) -> bool {
    os::program_name(path) == name
}
