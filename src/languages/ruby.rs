//! Ruby: which commands are its, whether the debug gem (rdbg) is there, and how a program starts under it.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{
    About, Attach, Attachee, Common, Finished, Install, Language, Launch, Plan, Probe, Program, Role, Sighting, Step,
    Transport,
};
use crate::adapters::rdbg::{self, Preload, Rdbg, Settings};
use crate::error::{Result, bail, error};
use crate::os::{self, Address, Command, Listener, PathMap};

const COMMANDS: [&str; 8] = ["ruby", "bundle", "bundler", "rake", "rspec", "rails", "minitest", "rackup"];
const GET_RUBY: &str = "Install Ruby 3.1 or newer and put it on PATH, or set RUBY_PATH.";
const UNTESTED_ON_WINDOWS: &str =
    "Ruby on Windows is untested. There, a pause takes the place of the program's SIGINT.";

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

        let mut plan = listen(common, false)?;
        let command = command.cwd(&common.cwd).envs(&os::with_additions(env, &plan.variables));
        plan.runtime = Some(runtime);
        plan.warnings = common.ignored_options(&["useBundler"], "Ruby");
        plan.warnings.extend(os::IS_WINDOWS.then(|| UNTESTED_ON_WINDOWS.to_owned()));
        Ok(plan.with(Role::Program, command).into())
    }

    fn attach(&self, attach: &Attach, _done: &[Finished]) -> Result<Step> {
        let Attachee::Port { host, port } = &attach.to else {
            bail!("Ruby attaches by port only. Start it with `rdbg --open --nonstop --port PORT -c -- ruby …`.");
        };
        let common = &attach.common;
        let transport = Transport::Connect { address: Address::Tcp(host.clone(), *port), ready: None };
        let remotes: Vec<String> =
            attach.path_mappings.iter().map(|(_, remote)| remote.display().to_string()).collect();
        let request = rdbg::attach_request(settings(common), &remotes);
        let mut plan = Plan::new(Arc::new(Rdbg::attached()), transport, request);
        plan.warnings = common.ignored_options(&["localfs", "localfsMap"], "Ruby");
        if let Some(pairs) = common.options.get("localfsMap") {
            plan.path_map = parse_localfs_map(pairs)
                .ok_or_else(|| error!(r#"localfsMap must be like "/app:/home/me/project"."#))?;
        } else if !attach.source_paths.is_empty() {
            plan.warnings.push("sourcePaths was ignored. Give pathMappings.".into());
        }
        Ok(plan.into())
    }

    fn join(&self, launch: &Launch, sighting: &Sighting, _done: &[Finished]) -> Result<Step> {
        find_rdbg(&find_ruby(None, &sighting.folder, &launch.env)?)?;
        Ok(listen(&launch.common, true)?.into())
    }

    fn can_join(&self) -> bool {
        true
    }

    fn joins_for_free(&self) -> bool {
        true
    }
}

/// A plan without a program, whose `variables` have Ruby processes call.
fn listen(common: &Common, is_guest: bool) -> Result<Plan> {
    let preload = Preload::write(&common.scratch, is_guest)?;
    let transport = Transport::Accept(Listener::local(&preload.socket)?);
    let plan = Plan::new(Arc::new(Rdbg::launched()), transport, rdbg::launch_request(settings(common)));
    Ok(Plan { variables: preload.variables(os::program_from_env("RDBG_PATH")?, installed()), ..plan })
}

fn settings(common: &Common) -> Settings {
    Settings { stop_on_entry: common.stop_on_entry, just_my_code: common.just_my_code }
}

/// The option has rdbg's syntax on every system: `THERE:HERE`, with commas between the pairs.
fn parse_localfs_map(pairs: &Value) -> Option<PathMap> {
    let mut map = PathMap::default();
    for pair in pairs.as_str()?.split(',') {
        let (remote, local) = pair.split_once(':')?;
        map.add(local, remote);
    }
    Some(map)
}

/// The file's name without a version, such as Debian's `ruby3.1` has.
fn unversioned(path: &str) -> &str {
    os::program_name(path).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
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
    let real = os::real_path(ruby).unwrap_or_else(|_| ruby.to_owned());
    let beside = real.with_file_name(os::program_name(&real.to_string_lossy()).replace("ruby", "rdbg"));
    let usual = [Some(beside), installed().map(|folder| folder.join("bin").join("rdbg"))];
    os::program_from_env("RDBG_PATH")?
        .or_else(|| usual.into_iter().flatten().find_map(os::program_at))
        .or_else(|| os::find_program("rdbg", Path::new("."), &[]))
        .ok_or_else(|| error!("The debug gem (rdbg) is not installed. Run `mcp-debugger install ruby`."))
}
