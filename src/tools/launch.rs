//! Tools that start a program: from a typed command, from a script, or again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Map, Value};

use super::compat::{Data, ReportWithData};
use super::options::{Known, LaunchArgs};
use super::place::Wanted;
use super::report::{self, Report};
use super::schema::arguments;
use super::{Call, Effect, Tool, breakpoints};
use crate::adapters::Exceptions;
use crate::dap::observing::Observe;
use crate::error::{Result, bail, error};
use crate::json::{Json, ToJson, records};
use crate::languages::{self, Given, Program};
use crate::ops::inspect::anchor;
use crate::ops::stops::wait::Wait;
use crate::ops::trace::OneShotRun;
use crate::ops::{self, paths};
use crate::session::{Activity, Ending, Origin, Recipe, Session, State};
use crate::text;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "debug_command",
            Effect::Runs,
            "Run a command (a test, script, server or binary) in a new debug session until a breakpoint, a \
             failed assertion, a crash or its end. The stop report has the exception, source, stack, locals and output.",
            debug_command,
        )
        .main(),
        Tool::on_session("start_debugging", Effect::Runs, "Launch a script or binary in a session. Gives a stop report.", start),
        Tool::on_session("restart_debugging", Effect::Runs, "Launch again with the same breakpoints.", restart),
    ]
}

arguments! {
    struct Waiting {
        wait_ms: Option<u64>,
    }

    struct Command(waiting: Waiting) {
        /// As typed, e.g. cd api && pytest -k cart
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
        dap_launch_args: Option<LaunchArgs>,
        adapter_launch_config: Option<Map<String, Value>>,
        dry_run_spawn: Option<bool>,
        break_on_exceptions: Option<Exceptions>,
    }
}

records! {
    struct DryRun {
        dry_run: bool,
        command: String,
        script: String,
    }

    struct Restarted {
        breakpoints_reapplied: usize,
        output_reset: bool,
        anchor_resolution: AnchorResolution,
    }

    #[derive(Default)]
    struct AnchorResolution {
        moved: Vec<Anchor>,
        stale: Vec<Anchor>,
    }

    /// A moved one has `from` and `to`, and a stale one `line` and `reason`.
    #[derive(Default)]
    struct Anchor {
        breakpoint_id: String,
        file: String,
        statement: Option<String>,
        from: Option<i64>,
        to: Option<i64>,
        line: Option<i64>,
        reason: Option<String>,
    }
}

impl Command {
    pub fn deadline(&self) -> Instant {
        report::deadline(self.waiting.wait_ms, report::LAUNCH_WAIT_MS)
    }

    pub fn folder(&self, call: &Call<'_>) -> Result<PathBuf> {
        folder(&call.debugger.config().root(), self.cwd.as_deref())
    }

    /// Starts the command, observed, each time that it is called.
    pub fn launcher(&self, call: &Call<'_>) -> impl Fn(Observe, Exceptions, Instant) -> Result<OneShotRun> {
        move |observe, exceptions, deadline| {
            let (session, recipe) = self.prepare(call)?;
            let recipe = Recipe { observe: Some(observe), exceptions, ..recipe };
            OneShotRun::start(call.debugger.register(session, false)?, recipe, deadline)
        }
    }

    /// A session that is not registered yet, and what it is to run.
    pub fn prepare(&self, call: &Call<'_>) -> Result<(Session, Recipe)> {
        let cwd = self.folder(call)?;
        let split = |pair: &String| match pair.split_once('=') {
            Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
            _ => Err(error!("Each item of `env` must be NAME=value, but one is \"{}\".", text::clip(pair, 40))),
        };
        let given = Given {
            env: self.env.iter().flatten().map(split).collect::<Result<_>>()?,
            language: self.language.as_deref().map(|id| call.debugger.language(id)).transpose()?,
            adapter: self.adapter.as_deref(),
            cwd: &cwd,
        };
        let typed = languages::read_command(call.debugger.languages(), &self.command, given)?;
        let mut session = call.debugger.new_session(typed.language, self.adapter.clone())?;
        session.name = text::clip(&call.debugger.config().masking().text(&typed.words.join(" ")), 80);
        let origin =
            Origin::Launch { program: Program::Command(typed.words), env: typed.env, stdin: self.stdin.clone() };
        Ok((session, Recipe { line_result: typed.line_result, ..Recipe::new(origin, cwd) }))
    }
}

fn folder(base: &Path, given: Option<&str>) -> Result<PathBuf> {
    let folder = paths::absolute(base, given.unwrap_or_default());
    if !folder.is_dir() {
        bail!("The working directory {} does not exist. Correct `cwd`.", folder.display());
    }
    Ok(folder)
}

fn debug_command(call: &Call<'_>, arguments: DebugCommand) -> Result<Report> {
    let (session, mut recipe) = arguments.launch.prepare(call)?;
    recipe.stop_on_entry = arguments.stop_on_entry.unwrap_or(false);
    recipe.exceptions = arguments.break_on_exceptions.unwrap_or(recipe.exceptions);
    let mut warnings = vec![];
    for wanted in arguments.breakpoints.unwrap_or_default() {
        let checked = wanted.check(&session, &recipe.cwd)?;
        breakpoints::add(&session, checked.breakpoint)?;
        warnings.extend(checked.warning);
    }
    let session = call.debugger.register(session, true)?;
    let launched = call.attend(&session, || launch_and_report(call, &session, recipe, &arguments.launch.waiting));
    let mut report = keep_if_started(call, &session, launched)?;
    let of_stop = |state: &State| Some(state.target(state.stops().current()?.target)?.link().seat.language.clone());
    report.language = session.run().and_then(|run| run.read(of_stop)).or(Some(session.language.about().id.to_owned()));
    report.warning.add_all(warnings);
    Ok(report)
}

/// If the call that made a session fails or is cancelled, nobody learns the id, so the session is closed.
pub fn keep_if_started(call: &Call<'_>, session: &Session, started: Result<Report>) -> Result<Report> {
    if started.as_ref().is_ok_and(|report| report.error.is_none()) {
        return started;
    }
    call.debugger.close(session);
    Ok(Report { session_id: None, ..started? })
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

fn launch_and_report(call: &Call<'_>, session: &Arc<Session>, recipe: Recipe, waiting: &Waiting) -> Result<Report> {
    let run = ops::start::start(session, recipe)?;
    if run.recipe.no_debug {
        run.update(|state| state.add_blind_spot("noDebug is set, so no breakpoint or exception stops the program."));
    }
    let report = Report::after(call, &run, &Wait::until(report::deadline(waiting.wait_ms, report::LAUNCH_WAIT_MS)));
    run.answered.get_or_init(Instant::now);
    let mut report = report?;
    if report.error.is_none() && !run.recipe.no_debug {
        report.warning.add_all(breakpoints::binding_warnings(session, report.state));
    }
    report.runtime = run.read(|state| state.lifecycle().runtime().map(str::to_owned));
    Ok(report)
}

fn start(call: &Call<'_>, session: &Arc<Session>, arguments: Start) -> Result<ReportWithData> {
    let mut options = arguments.dap_launch_args.unwrap_or_default().0;
    options.extend(arguments.adapter_launch_config.unwrap_or_default());
    let mut warnings = vec![];
    let known = Known::take_from(&mut options, &mut warnings)?;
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
    let mut report = launch_and_report(call, session, recipe, &arguments.waiting)?;
    report.warning.add_all(warnings);
    Ok(ReportWithData::announce(report, &format!("Debugging started for {}", arguments.script_path), &Json::Absent))
}

fn dry_run(session: &Session, recipe: &Recipe, script: &str) -> Result<ReportWithData> {
    let commands = ops::start::dry_run(session, recipe)?;
    let typed: Vec<_> = commands
        .iter()
        .map(|command| command.words.iter().map(|word| crate::os::shell_word(word)).collect::<Vec<_>>().join(" "))
        .collect();
    let command = if typed.is_empty() { "(a built-in adapter)".into() } else { typed.join(" & ") };
    let message = "Dry run: nothing was started.";
    let command = session.environment.config.masking().text(&command).into_owned();
    let own = DryRun { dry_run: true, command, script: script.to_owned() }.to_json();
    let data = Data { message: Some(message.into()), own, ..Data::default() };
    Ok(ReportWithData { report: Report::new(Activity::Stopped).with_message(message), data: Some(data) })
}

fn restart(call: &Call<'_>, session: &Arc<Session>, waiting: Waiting) -> Result<ReportWithData> {
    let old = session.started()?;
    if old.recipe.attaches() {
        bail!("An attached program cannot be restarted. Use detach_from_process, then attach_to_process.");
    }
    old.end(Ending::Closed { terminate: true });
    old.wait_ended();
    let anchor_resolution = resolve_anchors(session);
    let mut report = launch_and_report(call, session, old.recipe.clone(), &waiting)?;
    if let stale @ 1.. = anchor_resolution.stale.len() {
        report.warning.add(format!("{stale} anchored statement(s) were not found, and keep their old lines."));
    }
    let own = Restarted { breakpoints_reapplied: session.breakpoints().len(), output_reset: true, anchor_resolution };
    Ok(ReportWithData::announce(report, "Debugging restarted", &own))
}

fn resolve_anchors(session: &Session) -> AnchorResolution {
    let mut resolution = AnchorResolution::default();
    for drift in anchor::refresh(session) {
        let Some(line) = drift.breakpoint.line() else { continue };
        let (breakpoint_id, number) = (drift.breakpoint.id.clone(), Some(line.number));
        let anchor =
            Anchor { breakpoint_id, file: line.file.clone(), statement: line.anchor.clone(), ..Anchor::default() };
        match drift.to {
            Ok(to) => resolution.moved.push(Anchor { from: number, to: Some(to), ..anchor }),
            Err(cause) => resolution.stale.push(Anchor { line: number, reason: Some(cause.to_string()), ..anchor }),
        }
    }
    resolution
}
