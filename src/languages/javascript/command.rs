//! The command line and environment of a Node launch.

use std::path::{Path, PathBuf};

use super::{EXTENSIONS, INSTALL_NODE};
use crate::error::{Result, bail, error};
use crate::languages::{Common, Finished, Launch, Program, wrapper};
use crate::os::{self, Addition, Command};

/// The launch options that are honoured, under js-debug's names.
pub const OPTIONS: [&str; 2] = ["runtimeExecutable", "runtimeArgs"];
/// Node's options whose value may be a file, in the next word.
const TAKE_FILES: [&str; 7] =
    ["--require", "-r", "--import", "--loader", "--env-file", "--allow-fs-read", "--allow-fs-write"];

/// Major and minor.
type Version = (u32, u32);
const OLDEST: Version = (20, 0);
const STRIPS_TYPES: Version = (22, 6);

pub fn node(launch: &Launch) -> Result<PathBuf> {
    let typed = match &launch.program {
        Program::Command(words) => Some(words[0].as_str()),
        Program::Script { .. } => runtime_executable(launch),
    };
    let name = match typed {
        Some(word) if word != "node" && ["node", "nodejs"].contains(&os::program_name(word)) => word,
        _ => launch.common.executable.as_deref().unwrap_or("node"),
    };
    os::find_program(name, &launch.common.cwd, &launch.env).ok_or_else(|| error!("Cannot find {name}. {INSTALL_NODE}"))
}

fn runtime_executable(launch: &Launch) -> Option<&str> {
    launch.common.options.get("runtimeExecutable")?.as_str()
}

/// Reads the output of `node --version`.
pub fn check_version(node: &Path, answer: &Finished) -> Result<Version> {
    let (node, text) = (node.display(), answer.stdout.trim());
    let mut numbers = text.strip_prefix('v').unwrap_or_default().split('.').map(|number| number.parse().ok());
    match numbers.next().flatten().zip(numbers.next().flatten()) {
        Some(version) if version >= OLDEST => Ok(version),
        Some(_) => bail!("{node} is Node {text}, which is too old. {INSTALL_NODE}"),
        None => bail!(
            "{node} does not work as Node: --version gave \"{text:.200}{:.200}\". {INSTALL_NODE}",
            answer.stderr.trim()
        ),
    }
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

/// Looks where npm's scripts would too: in each `node_modules/.bin` from `folder` up.
pub fn find(name: &str, folder: &Path, env: &[(String, String)]) -> Option<PathBuf> {
    find_in_project(name, folder).or_else(|| os::find_program(name, folder, env))
}

pub fn find_in_project(name: &str, folder: &Path) -> Option<PathBuf> {
    let mut candidates = folder.ancestors().map(|project| project.join("node_modules").join(".bin").join(name));
    if os::has_folder(name) { None } else { candidates.find_map(os::program_at) }
}

/// Makes every Node process load `preload` first, and gives that its settings.
pub fn preloading(preload: &Path, common: &Common) -> Vec<Addition> {
    let quoted = preload.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let only_file = common.observe.as_ref().and_then(|observe| observe.only_file.as_ref());
    let mut additions = vec![Addition::options("NODE_OPTIONS", &format!("--require \"{quoted}\""))];
    additions.extend(only_file.map(|file| Addition::set("MCP_DEBUGGER_NODE_TEST_FILE", file)));
    additions
}

/// Whether the file's `#!` line names Node.
pub fn runs_on_node(path: &Path) -> bool {
    wrapper::first_line(path).is_some_and(|line| line.split_whitespace().any(|word| os::program_name(word) == "node"))
}

pub fn for_words(launch: &Launch, node: &Path, version: Version, words: &[String]) -> Result<Command> {
    let (name, rest, cwd) = (&words[0], &words[1..], &launch.common.cwd);
    if name == "node" {
        return Ok(Command::new(node).args(rest));
    }
    if is_source(Path::new(name)) && cwd.join(name).is_file() {
        return for_script(launch, node, version, &cwd.join(name), rest);
    }
    let program = find(name, cwd, &launch.env);
    let program =
        program.ok_or_else(|| error!("Cannot find {name} on PATH or in node_modules/.bin. Install it first."))?;
    Ok(Command::new(program).args(rest))
}

pub fn for_script(launch: &Launch, node: &Path, version: Version, path: &Path, args: &[String]) -> Result<Command> {
    let cwd = &launch.common.cwd;
    let given = launch.common.options.get("runtimeArgs").and_then(|words| words.as_array());
    let flags: Vec<&str> = given.into_iter().flatten().filter_map(|word| word.as_str()).collect();
    let needs_compiling =
        path.extension().is_some_and(|extension| !["js", "mjs", "cjs"].iter().any(|js| extension == *js));
    let has_loader =
        flags.iter().any(|flag| ["--import", "--loader", "--require", "-r"].iter().any(|f| flag.starts_with(f)));
    let runner = match runtime_executable(launch).filter(|name| *name != "node") {
        Some(name) => {
            let found = find(name, cwd, &launch.env);
            Command::new(found.ok_or_else(|| error!("Cannot find the runtimeExecutable {name}. Give its full path."))?)
        }
        None if !is_source(path) || !needs_compiling || has_loader => Command::new(node),
        None => typescript_runner(launch, node, version, path)?,
    };
    Ok(runner.args(flags).arg(path).args(args))
}

fn typescript_runner(launch: &Launch, node: &Path, version: Version, path: &Path) -> Result<Command> {
    let folders = [path.parent().unwrap_or(path), &launch.common.cwd];
    if let Some(tsx) = folders.iter().find_map(|folder| find("tsx", folder, &launch.env)) {
        return Ok(Command::new(tsx));
    }
    if version < STRIPS_TYPES || path.extension().is_some_and(|extension| extension == "tsx" || extension == "jsx") {
        bail!(
            "Node {}.{} cannot run {} by itself, and the project has no tsx. Run `npm install --save-dev tsx`, or use \
             Node 22.6 or later for plain TypeScript.",
            version.0,
            version.1,
            path.display()
        );
    }
    Ok(Command::new(node).args(["--experimental-strip-types", "--disable-warning=ExperimentalWarning"]))
}

/// Whether the command is Node under its permission model, which forbids the inspector, and may forbid reading the
/// preloaded script.
pub fn is_restricted(command: &Command, launch: &Launch, node: &Path) -> bool {
    let inherited = os::variable(&launch.env, "NODE_OPTIONS").unwrap_or_default();
    let is_script = |word: &&str| !word.starts_with('-') && launch.common.cwd.join(word).is_file();
    let words: Vec<&str> = command.words.iter().skip(1).map(String::as_str).collect();
    let script =
        (0..words.len()).find(|at| is_script(&words[*at]) && !(*at > 0 && TAKE_FILES.contains(&words[at - 1])));
    let is_node = command.words.first().is_some_and(|program| Path::new(program) == node);
    let flags = if is_node { &words[..script.unwrap_or(words.len())] } else { &[] };
    let mut all = flags.iter().copied().chain(inherited.split_whitespace());
    all.any(|flag| ["--permission", "--experimental-permission"].contains(&flag))
}

/// Gives every Node process under the command the additions, and has it run on the chosen Node.
pub fn with_environment(command: Command, launch: &Launch, node: &Path, additions: &[Addition]) -> Command {
    let env = os::with_additions(&launch.env, additions);
    let mut command = command.cwd(&launch.common.cwd).envs(&env);
    command.env.push(("MCP_DEBUGGER_NODE_CHILD".into(), None));
    if os::find_program("node", &launch.common.cwd, &launch.env).as_deref() != Some(node) {
        let folders = node.parent().map(Path::to_owned).into_iter().chain(os::search_path(&launch.env));
        command = command.env("PATH", os::join_path_list(folders.map(|folder| folder.display().to_string())));
    }
    command
}
