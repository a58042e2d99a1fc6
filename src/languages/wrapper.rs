//! A command that only starts others: a shell's line, a script, `make`, `env`. It runs undebugged and as typed, and
//! languages join the processes below it as [guests](super::guests).

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{About, Attach, CommandLine, Finished, Install, Language, Launch, Plan, Probe, Program, Role, Step};
use super::{Transport, runtimes};
use crate::adapters::Profile;
use crate::dap::RawRequest;
use crate::error::{Error, Result, bail, error};
use crate::os::{self, Command};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "fish"];
const WINDOWS_SHELLS: [&str; 3] = ["cmd", "powershell", "pwsh"];
const BUILD_TOOLS: [&str; 7] = ["make", "gmake", "just", "task", "ninja", "cmake", "meson"];
/// Each runs the rest of its words as a command.
const PREFIXES: [&str; 12] =
    ["env", "timeout", "time", "nice", "nohup", "stdbuf", "setsid", "xargs", "taskset", "xvfb-run", "direnv", "mise"];
/// What a line may start with that is no program.
const BUILT_INS: [&str; 9] = ["time", "exec", "command", "eval", "source", ".", "!", "cd", "export"];
const CMD_BUILT_INS: [&str; 6] = ["call", "set", "pushd", "start", "for", "if"];
/// Programs of a language that run whatever command they are configured with.
const TASK_RUNNERS: [&str; 13] =
    ["npm", "npx", "pnpm", "yarn", "tox", "nox", "uv", "poetry", "pipenv", "pdm", "hatch", "invoke", "rake"];
/// Where wrappers and task runners keep their commands.
const RECIPE_FILES: [&str; 7] =
    ["Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "Taskfile.yml", "package.json"];
const MAX_RECIPE_BYTES: u64 = 1 << 20;
const HEAD_BYTES: u64 = 1024;
/// Toolchains that come as snaps. Other snaps have names, such as `code`, that any script may hold as plain words.
const SNAP_COMMANDS: [&str; 14] =
    ["cargo", "rustc", "go", "cmake", "ctest", "node", "npm", "npx", "yarn", "ruby", "bundle", "gradle", "just", "uv"];
const MAX_COMMANDS: usize = 200;

/// It goes by the name of `principal`, the language that the command is most likely meant for.
pub struct Wrapper {
    pub principal: Option<Arc<dyn Language>>,
}

impl Language for Wrapper {
    fn about(&self) -> About<'_> {
        let description = "Whatever a shell's line, a script or a build tool starts";
        let shell = About {
            id: "shell",
            display_name: "Shell",
            description,
            extensions: vec![],
            adapters: &[],
            attaches: false,
        };
        self.principal.as_ref().map_or(shell, |language| language.about())
    }

    fn claims(&self, words: &[String], _cwd: &Path) -> bool {
        is_wrapper(&words[0])
    }

    fn is_class_name(&self, file: &str) -> bool {
        self.principal.as_ref().is_some_and(|language| language.is_class_name(file))
    }

    fn is_installed_file(&self, file: &Path) -> bool {
        super::all(&[]).iter().any(|language| language.is_installed_file(file))
    }

    fn probe(&self) -> Probe {
        Probe::default()
    }

    fn install(&self) -> Result<Install> {
        Ok(Install::Needless("A wrapper runs undebugged.".into()))
    }

    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let words = match (&launch.program, &self.principal) {
            (Program::Command(words), _) => words,
            (Program::Script { .. }, Some(principal)) => return principal.launch(launch, done),
            (Program::Script { .. }, None) => bail!("This session has no language. Use create_debug_session."),
        };
        let cwd = &launch.common.cwd;
        let program = os::find_program(&words[0], cwd, &launch.env).ok_or_else(|| not_found(&words[0], cwd))?;
        check_first_line(&program, cwd)?;
        let dialect = Arc::new(Profile::new(os::program_name(&words[0])));
        let mut plan = Plan::new(dialect, Transport::None, RawRequest::new("launch", Value::Null));
        let named: Vec<String> = commands_in(words).into_iter().map(|mut command| command.swap_remove(0)).collect();
        if launch.common.observe.is_none() && named.iter().any(|name| os::program_name(name) == "timeout") {
            plan.warnings.push("The timer of `timeout` runs on while the program is paused.".into());
        }
        plan.blind_spots
            .extend(named.into_iter().chain(interpreter_of(&program)).find_map(|it| runtimes::why_unsupported(&it)));
        Ok(plan.with(Role::Program, Command::new(program).args(&words[1..]).cwd(cwd).envs(&launch.env)).into())
    }

    fn attach(&self, attach: &Attach, done: &[Finished]) -> Result<Step> {
        let none = || error!("This session has no language. Use create_debug_session.");
        self.principal.as_ref().ok_or_else(none)?.attach(attach, done)
    }

    fn is_wrapper(&self) -> bool {
        true
    }
}

/// For either fault the system says only that there is no such file.
fn check_first_line(script: &Path, cwd: &Path) -> Result<()> {
    let (Some(line), shown) = (first_line(script), script.display()) else { return Ok(()) };
    if line.ends_with('\r') {
        bail!("{shown} has Windows line ends (CRLF), so its `#!` line names no program. Save it with LF.");
    }
    match line.split_whitespace().next().filter(|interpreter| !os::is_executable(&cwd.join(interpreter))) {
        Some(missing) => bail!("The `#!` line of {shown} names {missing}, which does not exist. Correct that line."),
        None => Ok(()),
    }
}

pub fn not_found(program: &str, cwd: &Path) -> Error {
    if os::has_folder(program) && cwd.join(program).is_file() {
        let advice = if os::IS_WINDOWS { "Start it" } else { "Run `chmod +x` on it, or start it" };
        return error!("{program} is not executable. {advice} with its interpreter.");
    }
    let cwd = cwd.display();
    error!("Command not found: `{program:.200}` is no executable file on PATH or in {cwd}. Check its name and `cwd`.")
}

pub fn is_wrapper(program: &str) -> bool {
    let name = os::program_name(program);
    SHELLS.contains(&name)
        || BUILD_TOOLS.contains(&name)
        || PREFIXES.contains(&name)
        || (os::IS_WINDOWS && WINDOWS_SHELLS.contains(&name))
}

pub fn is_built_in(word: &str) -> bool {
    BUILT_INS.contains(&word) || (os::IS_WINDOWS && CMD_BUILT_INS.contains(&word))
}

/// Whether the system runs the file through an interpreter.
pub fn is_script(program: &Path) -> bool {
    interpreter_of(program).is_some() || is_batch_file(program)
}

fn is_batch_file(file: &Path) -> bool {
    os::IS_WINDOWS
        && file.extension().is_some_and(|it| it.eq_ignore_ascii_case("cmd") || it.eq_ignore_ascii_case("bat"))
}

pub fn is_task_runner(program: &str) -> bool {
    TASK_RUNNERS.contains(&os::program_name(program))
}

/// The words that give `text` to a shell, whole. Agents type for Bash, so except on Windows that comes first.
pub fn for_shell(text: &str, line: &CommandLine, cwd: &Path, env: &[(String, String)]) -> Vec<String> {
    if os::IS_WINDOWS {
        return Command::new(os::standard_shell()).args(os::CMD_OPTIONS).arg(text).words;
    }
    let bash = os::find_program("bash", cwd, env).or_else(|| os::find_program("bash", cwd, &[]));
    // Test runners take `**` for any depth of folders when they expand it themselves.
    let options: &[&str] = if bash.is_some() && line.only_searches_folders() { &["-O", "globstar"] } else { &[] };
    Command::new(bash.unwrap_or_else(os::standard_shell)).args(options).args(["-c", text]).words
}

/// The start of what follows a script's `#!`.
pub fn script_head(script: &Path) -> Option<String> {
    let mut head = vec![];
    os::open_regular(script).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    String::from_utf8_lossy(&head).strip_prefix("#!").map(str::to_owned)
}

pub fn first_line(script: &Path) -> Option<String> {
    script_head(script)?.split('\n').next().map(str::to_owned)
}

/// The program that a script's first line names.
pub fn interpreter_of(script: &Path) -> Option<String> {
    let is_program = |word: &&str| os::program_name(word) != "env" && !word.starts_with('-');
    first_line(script)?.split_whitespace().find(is_program).map(str::to_owned)
}

/// The commands that these words may start, as far as the words show. Each has at least one word.
pub fn commands_in(words: &[String]) -> Vec<Vec<String>> {
    let mut found = vec![];
    collect_commands(words, &mut found);
    found
}

fn collect_commands(words: &[String], found: &mut Vec<Vec<String>>) {
    let Some(first) = words.first().filter(|_| found.len() < MAX_COMMANDS) else { return };
    found.push(words.to_vec());
    let name = os::program_name(first);
    let text = words.windows(2).find(|pair| pair[0].starts_with('-') && pair[0].ends_with('c')).map(|pair| &pair[1]);
    if let Some(text) = text.filter(|_| SHELLS.contains(&name)) {
        let commands = CommandLine::read_for_sh(text).map(|line| line.commands).unwrap_or_default();
        return commands.iter().for_each(|command| collect_commands(command, found));
    }
    if let Some(at) = words.iter().position(|word| name == "cmd" && word.eq_ignore_ascii_case("/c")) {
        let [text] = &words[at + 1..] else { return collect_commands(&words[at + 1..], found) };
        let commands = CommandLine::read(text).map(|line| line.commands).unwrap_or_default();
        return commands.iter().for_each(|command| collect_commands(command, found));
    }
    // Where the wrapper's own options end is not known, so the command may start at any word that is no option.
    if PREFIXES.contains(&name)
        || ["do", "then", "else", "if", "{"].contains(&name)
        || (is_built_in(name) && name != "cd")
    {
        let is_own =
            |word: &String| word.starts_with(|it: char| it == '-' || it.is_ascii_digit()) || word.contains('=');
        let start = words.iter().skip(1).position(|word| !is_own(word));
        collect_commands(start.map_or(&[], |start| &words[start + 1..]), found);
    }
}

/// The folder that the commands work in, after any `cd` among them.
pub fn folder_of(commands: &[Vec<String>], cwd: &Path) -> PathBuf {
    let mut folder = cwd.to_owned();
    for command in commands {
        if let [cd, to] | [cd, _, to] = &command[..]
            && cd == "cd"
            && folder.join(to).is_dir()
        {
            folder = folder.join(to).components().collect();
        }
    }
    folder
}

/// Whether a wrapper mentions a toolchain's command that is a snap. The spawn gate would keep that from starting.
pub fn starts_snap(launch: &Launch) -> bool {
    // Root's snaps need no more rights, so its scripts need not be read.
    if os::uid() == 0 {
        return false;
    }
    let text = instructions(launch);
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = code.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && !"_-./".contains(it)));
    let commands: BTreeSet<&str> = words.filter(|word| SNAP_COMMANDS.contains(&os::file_name(word))).collect();
    let mut programs = commands.iter().filter_map(|word| os::find_program(word, &launch.common.cwd, &launch.env));
    programs.any(|program| os::is_privileged_snap(&program))
}

/// The text that says what a wrapper or a task runner will run: its words, its scripts and the project's recipes.
pub fn instructions(launch: &Launch) -> String {
    let Program::Command(words) = &launch.program else { return String::new() };
    let commands = commands_in(words);
    let folder = folder_of(&commands, &launch.common.cwd);
    let is_shell_script = |file: &PathBuf| {
        file.extension().is_some_and(|it| it == "sh")
            || is_batch_file(file)
            || interpreter_of(file).is_some_and(|program| is_wrapper(&program))
    };
    let mut files: Vec<PathBuf> = commands.iter().flatten().map(|word| folder.join(word)).take(MAX_COMMANDS).collect();
    files.retain(is_shell_script);
    let reads_recipes = |program: &str| is_task_runner(program) || BUILD_TOOLS.contains(&os::program_name(program));
    if !files.is_empty() || commands.iter().any(|command| reads_recipes(&command[0])) {
        files.extend(RECIPE_FILES.map(|name| folder.join(name)));
    }
    let mut text = if is_wrapper(&words[0]) { words.join(" ").into_bytes() } else { vec![] };
    for file in files {
        // One that cannot be read tells nothing.
        let _ = os::open_regular(&file).and_then(|file| file.take(MAX_RECIPE_BYTES).read_to_end(&mut text));
    }
    String::from_utf8_lossy(&text).into_owned()
}
