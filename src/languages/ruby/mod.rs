//! Ruby, under the debug gem (rdbg) with an extension of ours that runs inside the program.

mod dialect;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use serde_json::{Value, json};

use super::{
    About, Attach, Attachee, Common, Finished, Install, Language, Launch, Plan, Probe, Program, Role, Step, Transport,
};
use crate::dap::RawRequest;
use crate::error::{Attempt, Result, bail, error};
use crate::os::{self, Address, Command, Listener};
use dialect::Rdbg;

const EXTENSION: &str = concat!(
    include_str!("extension/connection.rb"),
    include_str!("extension/hooks.rb"),
    include_str!("extension/breakpoints.rb"),
    include_str!("extension/step.rb"),
    include_str!("extension/failures.rb"),
    include_str!("extension/inspector.rb"),
    include_str!("extension/preview.rb"),
);
/// Loads the extension into a program that we launch.
const PRELOAD: &str = include_str!("preload.rb");
/// Loads it into one that we attach to. rdbg runs this with `req` as the attach request, and `self` as the connection.
const LOADER: &str = "
    source = req['arguments']['mcpExtension']
    eval(source, TOPLEVEL_BINDING.dup, '<internal:mcp_debugger>') unless defined?(::McpDebugger)
    ::McpDebugger.take_over(self, req['arguments'])
";

const COMMANDS: [&str; 8] = ["ruby", "bundle", "bundler", "rake", "rspec", "rails", "minitest", "rackup"];
const GET_RUBY: &str = "Install Ruby 3.1 or newer and put it on PATH, or set RUBY_PATH.";

pub struct Ruby;

impl Language for Ruby {
    fn about(&self) -> About<'_> {
        About {
            id: "ruby",
            display_name: "Ruby",
            description: "Ruby scripts, tests and bundled commands, under the debug gem (rdbg)",
            extensions: vec!["rb", "rake", "ru"],
            adapters: &["rdbg"],
            attaches: true,
        }
    }

    fn claims(&self, words: &[String], _cwd: &Path) -> bool {
        COMMANDS.contains(&unversioned(&words[0])) || words[0].ends_with(".rb")
    }

    fn probe(&self) -> Probe {
        let mut probe = Probe::default();
        let found = find_ruby(None, &env::current_dir().unwrap_or_default(), &[]).and_then(|ruby| {
            probe.found.push(("ruby".into(), ruby.clone()));
            find_rdbg(&ruby)
        });
        match found {
            Ok(rdbg) => probe.found.push(("rdbg".into(), rdbg)),
            Err(missing) => probe.missing = Some(missing.to_string()),
        }
        probe
    }

    fn install(&self) -> Result<Install> {
        let ruby = find_ruby(None, &env::current_dir().unwrap_or_default(), &[])?;
        if let Ok(rdbg) = find_rdbg(&ruby) {
            return Ok(Install::Needless(format!("Ruby already has the debug gem: {}", rdbg.display())));
        }
        let folder = installed().ok_or_else(|| error!("There is no data folder. Set HOME or XDG_DATA_HOME."))?;
        let gem = Command::new(ruby).args(["-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "--"]);
        // Its dependencies serve only its console, and several of them need C libraries to build.
        let install = ["install", "debug", "--no-document", "--ignore-dependencies", "--install-dir"];
        Ok(Install::Commands(vec![gem.args(install).arg(folder)]))
    }

    fn launch(&self, launch: &Launch, _done: &[Finished]) -> Result<Step> {
        let Launch { common, program, env } = launch;
        let ruby = || find_ruby(common.executable.as_deref(), &common.cwd, env);
        let command = match program {
            Program::Script { path, args } => Command::new(ruby()?).arg(path).args(args),
            Program::Command(words) if words[0] == "ruby" => Command::new(ruby()?).args(&words[1..]),
            Program::Command(words) if words[0].ends_with(".rb") => Command::new(ruby()?).args(words),
            Program::Command(words) => Command::new(find(&words[0], launch)?).args(&words[1..]),
        };
        let runtime = command.words[0].clone();
        let command = match common.options.get("useBundler") {
            Some(Value::Bool(true)) => Command::new(find("bundle", launch)?).arg("exec").args(command.words),
            _ => command,
        };

        let folder = common.scratch.join("ruby");
        os::make_folder(&folder).attempt("make a folder for the Ruby extension")?;
        fs::write(folder.join("mcp_debugger.rb"), PRELOAD).attempt("write the Ruby extension")?;
        fs::write(folder.join("mcp_debugger_extension.rb"), EXTENSION).attempt("write the Ruby extension")?;
        let listener = Listener::local(&folder.join("dap.sock"))?;
        let added = |name: &str, separator: &str, ours: &str| {
            let given = env.iter().rev().find(|(key, _)| key == name).map(|(_, value)| value.clone());
            let theirs = given.or_else(|| env::var(name).ok()).filter(|theirs| !theirs.is_empty());
            theirs.map_or(ours.to_owned(), |theirs| format!("{theirs}{separator}{ours}"))
        };
        let command = command
            .cwd(&common.cwd)
            .envs(env)
            // RUBYOPT has no quoting, so the folder goes in RUBYLIB.
            .env("RUBYLIB", added("RUBYLIB", ":", &folder.to_string_lossy()))
            .env("RUBYOPT", added("RUBYOPT", " ", "-rmcp_debugger"))
            .env("MCP_DEBUGGER_RDBG", os::program_from_env("RDBG_PATH")?.unwrap_or_default())
            .env("MCP_DEBUGGER_GEMS", installed().unwrap_or_default())
            // Bundler itself runs undebugged, so it must start the command afresh rather than load it.
            .env("BUNDLE_DISABLE_EXEC_LOAD", "true");
        let plan = plan(common, Transport::Accept(listener), RawRequest::new("launch", json!({})), &["useBundler"]);
        Ok(Plan { runtime: Some(runtime), ..plan }.with(Role::Program, command).into())
    }

    fn attach(&self, attach: &Attach, _done: &[Finished]) -> Result<Step> {
        let Attachee::Port { host, port } = &attach.to else {
            bail!("Ruby attaches by port only. Start it with `rdbg --open --nonstop --port PORT -c -- ruby …`.");
        };
        let scripts = json!({"rdbgInitialScripts": [LOADER], "mcpExtension": EXTENSION});
        let transport = Transport::Connect { address: Address::Tcp(host.clone(), *port), ready: None };
        let mut plan = plan(&attach.common, transport, RawRequest::new("attach", scripts), &["localfs", "localfsMap"]);
        if let Some(pairs) = attach.common.options.get("localfsMap") {
            let pair = |pair: &str| pair.split_once(':').map(|(remote, local)| (local.into(), remote.into()));
            let pairs = pairs.as_str().and_then(|pairs| pairs.split(',').map(pair).collect());
            plan.path_map = pairs.ok_or_else(|| error!(r#"localfsMap must be like "/app:/home/me/project"."#))?;
        } else if !attach.source_paths.is_empty() {
            plan.warnings.push(r#"sourcePaths was ignored. Give adapterConfig {"localfsMap": "THERE:HERE"}."#.into());
        }
        Ok(plan.into())
    }
}

/// `honoured` names the options that the caller has dealt with.
fn plan(common: &Common, transport: Transport, mut request: RawRequest, honoured: &[&str]) -> Plan {
    request.arguments["stopOnEntry"] = common.stop_on_entry.into();
    request.arguments["justMyCode"] = common.just_my_code.into();
    let ignored = common.options.keys().filter(|name| !honoured.contains(&name.as_str()));
    let warnings = ignored.map(|name| format!("The option {name} means nothing for Ruby, and was ignored.")).collect();
    Plan { warnings, ..Plan::new(Arc::new(Rdbg::new(request.command == "attach")), transport, request) }
}

/// The file's name without a version, such as Debian's `ruby3.1` has.
fn unversioned(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

fn installed() -> Option<PathBuf> {
    Some(os::data_dir()?.join("ruby"))
}

fn find(name: &str, launch: &Launch) -> Result<PathBuf> {
    os::find_program(name, &launch.common.cwd, &launch.env)
        .ok_or_else(|| error!("{name} is not on PATH. Install it, or give its full path."))
}

fn find_ruby(executable: Option<&str>, cwd: &Path, env: &[(String, String)]) -> Result<PathBuf> {
    if let Some(given) = executable {
        return os::find_program(given, cwd, env).ok_or_else(|| {
            error!("executablePath is {given}, which is not an executable file. Give the path of ruby.")
        });
    }
    let found = os::program_from_env("RUBY_PATH")?.or_else(|| os::find_program("ruby", cwd, env));
    found.ok_or_else(|| error!("Cannot find ruby. {GET_RUBY}"))
}

/// The program loads the gem by itself. Its executable is the sign, quick to find, that it is there.
fn find_rdbg(ruby: &Path) -> Result<PathBuf> {
    let real = fs::canonicalize(ruby).unwrap_or_else(|_| ruby.to_owned());
    let beside = real.with_file_name(real.file_name().unwrap_or_default().to_string_lossy().replace("ruby", "rdbg"));
    let usual = [Some(beside), installed().map(|folder| folder.join("bin/rdbg"))];
    os::program_from_env("RDBG_PATH")?
        .or_else(|| usual.into_iter().flatten().find(|path| os::is_executable(path)))
        .or_else(|| os::find_program("rdbg", Path::new("."), &[]))
        .ok_or_else(|| error!("The debug gem (rdbg) is not installed. Run `mcp-debugger install ruby`."))
}
