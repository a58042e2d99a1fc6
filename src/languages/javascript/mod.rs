//! JavaScript and TypeScript on Node, through the built-in adapter or js-debug.

mod command;

use std::path::Path;
use std::sync::Arc;

use super::{About, Attach, Attachee, Common, Finished, Install, Language, Launch, Plan, Probe, Program, Role, Step};
use super::{Sighting, Transport, js_debug};
use crate::adapters::node::{Adapter, Attachment, Endpoint, Node, Options};
use crate::dap::RawRequest;
use crate::error::{Result, bail};
use crate::json::json;
use crate::os::{self, Addition, Command, PathMap};

const EXTENSIONS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
const PROGRAMS: [&str; 12] =
    ["node", "nodejs", "npm", "npx", "pnpm", "yarn", "tsx", "ts-node", "vitest", "jest", "mocha", "nodemon"];
const INSTALL_NODE: &str = "Install Node.js 20 or later (https://nodejs.org), or give its path as executablePath.";
const RESTRICTED: &str = "Node's permission model forbids debugging, so the program runs undebugged. To debug it, leave out \
                          --permission and the --allow flags.";

pub struct JavaScript;

impl Language for JavaScript {
    fn about(&self) -> About<'_> {
        About {
            id: "javascript",
            display_name: "JavaScript/TypeScript",
            description: "JavaScript and TypeScript on Node.js, with nothing else to install",
            extensions: EXTENSIONS.to_vec(),
            adapters: &["builtin", "js-debug"],
            attaches: true,
        }
    }

    fn claims(&self, words: &[String], cwd: &Path) -> bool {
        let program = Path::new(&words[0]);
        PROGRAMS.contains(&os::program_name(&words[0]))
            || command::is_source(program)
            || command::find(&words[0], cwd, &[]).is_some_and(|path| command::runs_on_node(&path))
    }

    fn has_function_breakpoints(&self, adapter: &str) -> bool {
        adapter != "js-debug"
    }

    fn is_installed_file(&self, file: &Path) -> bool {
        file.iter().any(|part| part == "node_modules")
    }

    fn probe(&self) -> Probe {
        let node = os::find_program("node", os::root_folder(), &[]);
        let missing = node.is_none().then(|| format!("node is not on PATH. {INSTALL_NODE}"));
        let tools = [("node", node), ("js-debug", js_debug::find())];
        let found = tools.into_iter().filter_map(|(name, path)| Some((name.to_owned(), path?))).collect();
        Probe { found, missing, note: None }
    }

    fn install(&self) -> Result<Install> {
        Ok(Install::Needless("The adapter for JavaScript is built in, and needs only Node.js.".into()))
    }

    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let Launch { common, program, env } = launch;
        if wants_js_debug(common) {
            return js_debug::launch(launch, done);
        }
        let node = command::node(launch)?;
        let Some(answer) = done.first() else {
            return Ok(Step::Run(Command::new(&node).arg("--version").cwd(&common.cwd).envs(env)));
        };
        let version = command::check_version(&node, answer)?;
        let command = match program {
            Program::Script { path, args } => command::for_script(launch, &node, version, path, args)?,
            Program::Command(words) => command::for_words(launch, &node, version, words)?,
        };
        let is_restricted = command::is_restricted(&command, launch, &node);
        let options = Options { blind_spot: is_restricted.then_some(RESTRICTED), ..adapter_options(common) };
        let (adapter, preload) = Adapter::listen(options)?;
        let variables = if is_restricted { vec![] } else { command::preloading(&preload, common) };
        let command = command::with_environment(command, launch, &node, &variables);
        let plan = plan(adapter, "launch", common, &command::OPTIONS).with(Role::Program, command);
        Ok(Plan { runtime: Some(node.display().to_string()), variables, ..plan }.into())
    }

    fn attach(&self, attach: &Attach, done: &[Finished]) -> Result<Step> {
        let common = &attach.common;
        if wants_js_debug(common) {
            return js_debug::attach(attach, done);
        }
        let endpoint = match &attach.to {
            Attachee::Port { host, port } => Endpoint::Port { host: host.clone(), port: *port },
            Attachee::Process(pid) => {
                check_is_node(*pid)?;
                Endpoint::Process(*pid)
            }
            Attachee::Core { .. } => bail!("Node has no core files to debug. Attach by port or processId."),
        };
        let mut path_map = PathMap::default();
        let root = |name: &str| common.options.get(name).and_then(|root| root.as_str());
        if let Some(remote) = root("remoteRoot") {
            let local = root("localRoot").map(|local| common.cwd.join(local)).or(attach.source_paths.first().cloned());
            path_map.add(local.unwrap_or_else(|| common.cwd.clone()), remote);
        }
        // The core adds `pathMappings` to the plan's map. The adapter needs them too, to read source maps.
        let mut options = Options { path_map: path_map.clone(), ..adapter_options(common) };
        attach.path_mappings.iter().for_each(|(local, remote)| options.path_map.add(local, remote));
        let adapter = Adapter::attach(options, Attachment { endpoint, timeout: attach.timeout });
        Ok(Plan { path_map, ..plan(adapter, "attach", common, &["localRoot", "remoteRoot"]) }.into())
    }

    fn join(&self, launch: &Launch, sighting: &Sighting, _done: &[Finished]) -> Result<Step> {
        let common = &launch.common;
        if wants_js_debug(common) {
            bail!("js-debug needs Node's own command, without a wrapper. Leave out `adapter`.");
        }
        let (adapter, preload) = Adapter::listen(adapter_options(common))?;
        let mut plan =
            Plan { variables: command::preloading(&preload, common), ..plan(adapter, "launch", common, &[]) };
        let program = sighting.command.as_ref().map(|words| &words[0]);
        let folder =
            program.and_then(|name| command::find_in_project(name, &sighting.folder)?.parent().map(Path::to_owned));
        plan.variables.extend(folder.map(|folder| Addition::folder("PATH", &folder)));
        plan.warnings.clear();
        Ok(plan.into())
    }

    fn can_join(&self) -> bool {
        true
    }

    fn joins_for_free(&self) -> bool {
        true
    }
}

fn adapter_options(common: &Common) -> Options {
    Options {
        just_my_code: common.just_my_code,
        stop_on_entry: common.stop_on_entry,
        scratch: common.scratch.clone(),
        blind_spot: None,
        path_map: PathMap::default(),
    }
}

fn wants_js_debug(common: &Common) -> bool {
    common.adapter.as_deref() == Some("js-debug")
}

/// The signal that opens Node's inspector ends most other programs.
fn check_is_node(pid: u32) -> Result<()> {
    let program = os::executable_of(pid);
    match program.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy()) {
        Some(name) if name.starts_with("node") => Ok(()),
        Some(name) => bail!("Process {pid} runs {name}, not Node. Give the id of the node process itself."),
        None => bail!("Cannot tell whether process {pid} is Node. Start it with --inspect and attach by port."),
    }
}

fn plan(adapter: Adapter, request: &str, common: &Common, honoured: &[&str]) -> Plan {
    // These describe what the adapter does anyway.
    let needless = ["type", "request", "name", "console", "sourceMaps", "outFiles", "autoAttachChildProcesses"];
    let warnings = common.ignored_options(&[honoured, &needless].concat(), "the built-in Node adapter");
    let plan =
        Plan::new(Arc::new(Node::new()), Transport::Builtin(Arc::new(adapter)), RawRequest::new(request, json!({})));
    Plan { warnings, ..plan }
}
