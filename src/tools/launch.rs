//! Tools that start a program: from a typed command, from a script, or again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::place::Wanted;
use super::reply::{merge, unless_empty};
use super::schema::{Schema, arguments};
use super::{Call, Effect, Tool, breakpoints, command_line, report};
use crate::adapters::Exceptions;
use crate::error::{Result, bail, error};
use crate::languages::{Language, Program};
use crate::ops::wait::Wait;
use crate::ops::{anchor, launch, paths};
use crate::session::{Ending, Origin, Recipe, Run, Session};
use crate::{os, text};

pub fn tools() -> Vec<Tool> {
    let mut start = Tool::on_session(
        "start_debugging",
        Effect::Runs,
        "Launch a script or binary in a session. Gives a stop report.",
        start,
    );
    let options = &mut start.schema["properties"]["dapLaunchArgs"];
    *options = merge(Options::schema(), json!({"additionalProperties": true}));
    vec![
        Tool::new(
            "debug_command",
            Effect::Runs,
            "Start here. Run a command (a test, script, server or binary) in a new debug session until a breakpoint, a \
             failed assertion, a crash or its end. The stop report has the exception, source, stack, locals and output.",
            debug_command,
        )
        .main(),
        start,
        Tool::on_session("restart_debugging", Effect::Runs, "Launch again with the same breakpoints.", restart),
    ]
}

arguments! {
    struct Waiting {
        wait_ms: Option<u64>,
    }

    struct Command(waiting: Waiting) {
        /// As typed, e.g. pytest -k cart; no pipes
        command: String,
        cwd: Option<String>,
        /// NAME=value
        env: Option<Vec<String>>,
        stdin: Option<String>,
        language: Option<String>,
        adapter: Option<String>,
    }

    struct DebugCommand(launch: Command) {
        breakpoints: Option<Vec<Wanted>>,
        break_on_exceptions: Option<Exceptions>,
        stop_on_entry: Option<bool>,
    }

    struct Start(waiting: Waiting) {
        script_path: String,
        args: Option<Vec<String>>,
        dap_launch_args: Option<Map<String, Value>>,
        adapter_launch_config: Option<Map<String, Value>>,
        dry_run_spawn: Option<bool>,
        break_on_exceptions: Option<Exceptions>,
    }

    struct Options {
        stop_on_entry: Option<bool>,
        just_my_code: Option<bool>,
        no_debug: Option<bool>,
        cwd: Option<String>,
        env: Option<Map<String, Value>>,
        args: Option<Vec<String>>,
    }
}

impl Command {
    pub fn deadline(&self) -> std::time::Instant {
        report::deadline(self.waiting.wait_ms, report::LAUNCH_WAIT_MS)
    }

    /// A session that is not registered yet, and what it is to run.
    pub fn prepare(&self, call: &Call<'_>) -> Result<(Session, Recipe)> {
        let line = command_line::split(&self.command)?;
        let cwd = folder(&call.debugger.config().root(), self.cwd.as_deref())?;
        let split = |pair: &String| match pair.split_once('=') {
            Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
            _ => Err(error!("Each item of `env` must be NAME=value, but one is \"{}\".", text::clip(pair, 40))),
        };
        let mut env = self.env.iter().flatten().map(split).collect::<Result<Vec<_>>>()?;
        env.extend(line.env);
        let language = match &self.language {
            Some(id) => call.debugger.language(id)?,
            None => infer_language(call, &line.words, &cwd, &env)?,
        };
        let mut session = call.debugger.new_session(language, self.adapter.clone())?;
        session.name = text::clip(&call.debugger.config().masking().text(&line.words.join(" ")), 80);
        let origin = Origin::Launch { program: Program::Command(line.words), env, stdin: self.stdin.clone() };
        Ok((session, Recipe::new(origin, cwd)))
    }
}

fn infer_language(
    call: &Call<'_>,
    words: &[String],
    cwd: &Path,
    env: &[(String, String)],
) -> Result<Arc<dyn Language>> {
    let claimant =
        |words: &[String]| call.debugger.languages().iter().find(|language| language.claims(words, cwd)).cloned();
    let found = os::find_program(&words[0], cwd, env);
    // The command's own PATH may find a program that the server's does not.
    let in_full = || claimant(&[&[found.as_ref()?.to_string_lossy().into_owned()], &words[1..]].concat());
    claimant(words).or_else(in_full).ok_or_else(|| match found {
        Some(_) => error!(
            "The language of `{}` cannot be told. Run the interpreter or binary directly, or give `language`.",
            words[0]
        ),
        None => error!(
            "Command not found: `{}` is no executable file on PATH or in {}. Check its name and `cwd`.",
            text::clip(&words[0], 200),
            cwd.display()
        ),
    })
}

fn folder(base: &Path, given: Option<&str>) -> Result<PathBuf> {
    let folder = paths::absolute(base, given.unwrap_or_default());
    if !folder.is_dir() {
        bail!("The working directory {} does not exist. Correct `cwd`.", folder.display());
    }
    Ok(folder)
}

fn debug_command(call: &Call<'_>, arguments: DebugCommand) -> Result<Value> {
    let (session, mut recipe) = arguments.launch.prepare(call)?;
    recipe.stop_on_entry = arguments.stop_on_entry.unwrap_or(false);
    recipe.exceptions = arguments.break_on_exceptions.unwrap_or(recipe.exceptions);
    let mut warnings = vec![];
    for wanted in arguments.breakpoints.unwrap_or_default() {
        let checked = wanted.check(&session, &recipe.cwd)?;
        breakpoints::add(&session, checked.breakpoint)?;
        warnings.extend(checked.warning);
    }
    in_new_session(call, session, |session| {
        let report = launch_and_report(call, session, recipe, &arguments.launch.waiting)?;
        Ok(merge(report, json!({"language": session.language.about().id, "warning": unless_empty(warnings.join(" "))})))
    })
}

/// Registers the session for `start`. If that fails or is cancelled, nobody learns the id, so the session is closed.
pub fn in_new_session(
    call: &Call<'_>,
    session: Session,
    start: impl FnOnce(&Arc<Session>) -> Result<Value>,
) -> Result<Value> {
    let session = call.debugger.register(session, true)?;
    let mut reply = session.attend(|| start(&session));
    if !reply.as_ref().is_ok_and(|reply| reply["success"] != false) {
        call.debugger.close(&session);
        reply.iter_mut().for_each(|failure| failure["sessionId"] = Value::Null);
    }
    reply
}

/// A second launch replaces the first one's program, unless the two are racing.
fn make_way(call: &Call<'_>, session: &Session) -> Result<()> {
    let Some(old) = session.run().filter(|old| !old.recipe.attaches()) else { return Ok(()) };
    if old.answered.get().is_none_or(|answered| Some(*answered) > call.context.arrived) {
        bail!("Another launch is already under way in this session. Use wait_for_stop.");
    }
    old.end(Ending::Closed { terminate: true });
    old.wait_ended();
    Ok(())
}

fn launch_and_report(call: &Call<'_>, session: &Arc<Session>, recipe: Recipe, waiting: &Waiting) -> Result<Value> {
    let run = launch::start(session, recipe)?;
    let report = report::after(call, &run, &Wait::until(report::deadline(waiting.wait_ms, report::LAUNCH_WAIT_MS)));
    run.answered.get_or_init(std::time::Instant::now);
    let report = report?;
    let unbound = if report["success"] == false { json!({}) } else { breakpoints::launch_warning(session, &report) };
    Ok(merge(merge(report, unbound), json!({"runtime": run.read(|state| state.runtime.clone())})))
}

/// Adds the `message` and `data` that the launching tools have always had.
pub fn announce(report: Value, what: &str, data: Value) -> Value {
    if report["success"] == false {
        return report;
    }
    let message = format!("{what}. Current state: {}", report["state"].as_str().unwrap_or_default());
    let data = merge(
        data,
        json!({"message": message, "reason": report["reason"], "exitCode": report["exitCode"], "warning": report["warning"], "stopOnEntrySuccessful": report["reason"] == "entry"}),
    );
    merge(report, json!({"message": message, "data": data}))
}

/// Takes the options that the core honours out of `options`, whichever object they came in.
pub fn take_options(options: &mut Map<String, Value>) -> Result<Options> {
    let schema = Options::schema();
    let known = schema["properties"].as_object().into_iter().flatten();
    let taken = text::object(known.filter_map(|(name, _)| options.remove_entry(name)));
    super::parse(super::coerce::coerce(Value::Object(taken), &schema, "")?)
}

fn start(call: &Call<'_>, session: &Arc<Session>, arguments: Start) -> Result<Value> {
    let mut options = arguments.dap_launch_args.unwrap_or_default();
    options.extend(arguments.adapter_launch_config.unwrap_or_default());
    let known = take_options(&mut options)?;
    let root = call.debugger.config().root();
    let given = folder(&root, known.cwd.as_deref())?;
    let path = paths::absolute(&given, &arguments.script_path);
    if !path.exists() && !options.contains_key("module") && !options.contains_key("mainClass") {
        bail!("Script file not found: {}. Check `scriptPath`, or give an absolute path.", path.display());
    }
    if path.exists() && !path.is_file() && !path.is_dir() {
        bail!("{} is not a regular file. Check `scriptPath`.", path.display());
    }
    // Without `cwd`, a program runs beside its script, which is also where its project is found.
    let beside = if path.is_dir() { Some(&*path) } else { path.parent().filter(|_| path.exists()) };
    let cwd = beside.filter(|_| known.cwd.is_none() && !options.contains_key("module")).unwrap_or(&given).to_owned();
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let env = known.env.iter().flatten().map(|(name, value)| (name.clone(), text(value))).collect();
    let program = Program::Script { path, args: arguments.args.or(known.args).unwrap_or_default() };
    let no_debug = known.no_debug.unwrap_or(false);
    let recipe = Recipe {
        stop_on_entry: known.stop_on_entry.unwrap_or(false) && !no_debug,
        just_my_code: known.just_my_code.unwrap_or(true),
        exceptions: if no_debug {
            Exceptions::None
        } else {
            arguments.break_on_exceptions.unwrap_or(Exceptions::Uncaught)
        },
        no_debug,
        base: given,
        options,
        ..Recipe::new(Origin::Launch { program, env, stdin: None }, cwd)
    };
    if arguments.dry_run_spawn == Some(true) {
        return dry_run(session, &recipe, &arguments.script_path);
    }
    make_way(call, session)?;
    let report = launch_and_report(call, session, recipe, &arguments.waiting)?;
    Ok(announce(report, &format!("Debugging started for {}", arguments.script_path), json!({})))
}

fn dry_run(session: &Session, recipe: &Recipe, script: &str) -> Result<Value> {
    let quote = |word: &String| {
        let plain =
            !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || "/._-=:,+@".contains(letter));
        if plain { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    let commands = launch::dry_run(session, recipe)?;
    let typed: Vec<_> =
        commands.iter().map(|command| command.words.iter().map(quote).collect::<Vec<_>>().join(" ")).collect();
    let command = if typed.is_empty() { "(a built-in adapter)".into() } else { typed.join(" & ") };
    let message = "Dry run: nothing was started.";
    let data = json!({"dryRun": true, "message": message, "command": session.environment.config.masking().text(&command), "script": script});
    Ok(json!({"state": "stopped", "message": message, "data": data}))
}

fn restart(call: &Call<'_>, session: &Arc<Session>, waiting: Waiting) -> Result<Value> {
    let old: Arc<Run> = session.started()?;
    if old.recipe.attaches() {
        bail!("An attached program cannot be restarted. Use detach_from_process, then attach_to_process.");
    }
    old.end(Ending::Closed { terminate: true });
    old.wait_ended();
    let (mut moved, mut stale) = (vec![], vec![]);
    for drift in anchor::refresh(session) {
        let Some(line) = drift.breakpoint.line() else { continue };
        let entry = json!({"breakpointId": drift.breakpoint.id, "file": line.file, "statement": line.anchor});
        match drift.to {
            Ok(to) => moved.push(merge(entry, json!({"from": line.number, "to": to}))),
            Err(cause) => stale.push(merge(entry, json!({"line": line.number, "reason": cause.to_string()}))),
        }
    }
    let warning = (!stale.is_empty())
        .then(|| format!("{} anchored statement(s) were not found, and keep their old lines.", stale.len()));
    let data = json!({
        "breakpointsReapplied": session.breakpoints().len(), "outputReset": true,
        "anchorResolution": {"moved": moved, "stale": stale},
    });
    let report = launch_and_report(call, session, old.recipe.clone(), &waiting)?;
    Ok(announce(merge(report, json!({"warning": warning})), "Debugging restarted", data))
}
