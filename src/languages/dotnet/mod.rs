//! .NET, through Samsung's netcoredbg. CI has only a script that stands in for it.

mod build;
mod command;
mod profile;
mod program;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use self::program::{Next, Target};
use super::{About, Attach, Attachee, Common, Finished, Install, Language, Launch, Plan, Probe, Role, Step, Transport};
use crate::adapters::netcoredbg::NetCoreDbg;
use crate::dap::RawRequest;
use crate::error::{Result, bail, error};
use crate::json::json;
use crate::os::{self, Command};

const GET_DEBUGGER: &str = "Unpack a release from https://github.com/Samsung/netcoredbg/releases, \
                            and set NETCOREDBG_PATH to the netcoredbg in it.";

const LIMITS: &str = "Under netcoredbg a trace lacks the returned value, the program waits for ever if it reads stdin, \
                      and an end by a signal shows as exit code 1.";
const BACKSLASHES: &str = "netcoredbg doubles each backslash in the program's arguments, and joins an argument that ends \
                           in one to the next. Use forward slashes, or start the program yourself and attach.";

pub struct DotNet;

impl Language for DotNet {
    fn about(&self) -> About<'_> {
        About {
            id: "dotnet",
            display_name: ".NET",
            description: "C# and other .NET programs, through netcoredbg",
            extensions: vec!["dll", "cs", "csproj", "fs", "fsproj", "vb", "vbproj"],
            adapters: &["netcoredbg"],
            attaches: true,
        }
    }

    fn claims(&self, words: &[String], _cwd: &Path) -> bool {
        program::is_host(&words[0]) || words[0].ends_with(".dll")
    }

    fn probe(&self) -> Probe {
        let note = "Little tested: .NET support has run against netcoredbg 3.1.2 on Linux only, and not in CI.";
        let mut probe = Probe { note: Some(note.into()), ..Probe::default() };
        let root = os::root_folder();
        for (name, found) in [("netcoredbg", debugger(None, root)), ("dotnet", program::host("dotnet", root, &[]))] {
            match found {
                Ok(path) => probe.found.push((name.into(), path)),
                Err(missing) => probe.missing = probe.missing.or(Some(missing.to_string())),
            }
        }
        probe
    }

    fn install(&self) -> Result<Install> {
        let path = debugger(None, os::root_folder())?;
        Ok(Install::Needless(format!("netcoredbg is at {}.", path.display())))
    }

    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let common = &launch.common;
        let adapter = adapter(common)?;
        let Target { host, assembly, args, env, cwd, is_optimized } = match program::resolve(launch, done)? {
            Next::Build(command) => return Ok(Step::Run(command)),
            Next::Ready(target) => target,
        };
        let env = crate::text::object([launch.env.clone(), env].concat());
        let body = json!({
            "program": assembly.to_string_lossy(), "args": args, "cwd": cwd.to_string_lossy(), "env": env,
            "stopAtEntry": common.stop_on_entry,
        });
        // netcoredbg runs whichever `dotnet` comes first on its PATH.
        let folders = host.parent().map(Path::to_owned).into_iter().chain(os::search_path(&launch.env));
        let mut plan =
            plan(adapter.env("PATH", std::env::join_paths(folders).unwrap_or_default()), "launch", body, common);
        plan.runtime = Some(host.display().to_string());
        if !assembly.with_extension("pdb").exists() {
            plan.warnings.push(format!(
                "{} has no .pdb beside it. Unless it embeds its symbols, no breakpoint binds: build with -c Debug.",
                assembly.display()
            ));
        }
        plan.warnings.push(LIMITS.into());
        if args.iter().any(|word| word.contains('\\')) {
            plan.warnings.push(BACKSLASHES.into());
        }
        if is_optimized {
            plan.blind_spots
                .push("The build is optimized, so a breakpoint may not stop it. Build with -c Debug.".into());
        }
        Ok(plan.into())
    }

    fn attach(&self, attach: &Attach, _done: &[Finished]) -> Result<Step> {
        let Attachee::Process(pid) = attach.to else {
            bail!(".NET can only attach to a running process on this machine. Give its processId.");
        };
        let mut plan = plan(adapter(&attach.common)?, "attach", json!({"processId": pid}), &attach.common);
        if !attach.common.just_my_code {
            plan.warnings.push("netcoredbg reads justMyCode only on a launch, so steps stay in your own code.".into());
        }
        Ok(plan.into())
    }
}

fn plan(adapter: Command, request: &str, mut body: Value, common: &Common) -> Plan {
    body["justMyCode"] = json!(common.just_my_code);
    for (key, value) in &common.options {
        body[key] = value.clone();
    }
    let dialect = Arc::new(NetCoreDbg::new(common.exceptions));
    Plan::new(dialect, Transport::Stdio, RawRequest::new(request, body)).with(Role::Adapter, adapter)
}

fn adapter(common: &Common) -> Result<Command> {
    let named = common.executable.as_deref().filter(|name| !program::is_host(name));
    Ok(Command::new(debugger(named, &common.cwd)?).arg("--interpreter=vscode").cwd(&common.cwd))
}

fn debugger(named: Option<&str>, cwd: &Path) -> Result<PathBuf> {
    if let Some(name) = named {
        return os::find_program(name, cwd, &[]).ok_or_else(|| error!("{name} was not found. {GET_DEBUGGER}"));
    }
    let found = os::program_from_env("NETCOREDBG_PATH")?.or_else(|| os::find_program("netcoredbg", cwd, &[]));
    found.ok_or_else(|| error!("netcoredbg was not found. {GET_DEBUGGER}"))
}
