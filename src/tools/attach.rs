//! Tools that join a running program and leave it again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

use super::compat::{Data, ReportWithData};
use super::control::PAUSE_PENDING;
use super::options::Known;
use super::report::{self, Report};
use super::schema::arguments;
use super::{Call, Effect, Tool};
use crate::adapters::Exceptions;
use crate::error::{Result, bail, error};
use crate::json::records;
use crate::languages::{Attachee, ignored_option};
use crate::ops::stops::resume;
use crate::ops::{paths, start};
use crate::os;
use crate::session::{Activity, Ending, Origin, Recipe, Session, State};

const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const DEFAULT_PAUSE_MS: u64 = 5_000;
/// An adapter that stops the program as it attaches says so within this time.
const OWN_STOP: Duration = Duration::from_millis(50);

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session(
            "attach_to_process",
            Effect::Runs,
            "Attach by port or processId, or open a core file, and pause.",
            attach,
        ),
        Tool::on_session("detach_from_process", Effect::Runs, "Detach and leave the program running.", detach),
    ]
}

arguments! {
    struct Endpoint {
        port: Option<u64>,
        host: Option<String>,
        /// ms
        timeout: Option<u64>,
        verify_timeout: Option<u64>,
        adapter_config: Option<Map<String, Value>>,
    }

    struct PathMapping {
        local: String,
        remote: String,
    }

    struct Attach(endpoint: Endpoint) {
        process_id: Option<u64>,
        /// With program
        core_file: Option<String>,
        program: Option<String>,
        source_paths: Option<Vec<String>>,
        path_mappings: Option<Vec<PathMapping>>,
        stop_on_entry: Option<bool>,
        just_my_code: Option<bool>,
        break_on_exceptions: Option<Exceptions>,
    }

    struct Detach {
        terminate_process: Option<bool>,
    }
}

records! {
    struct Attached {
        attach_config: AttachConfig,
    }

    struct AttachConfig {
        host: Option<String>,
        port: Option<u64>,
        process_id: Option<u64>,
    }
}

fn attachee(arguments: &Attach, options: &mut Map<String, Value>, cwd: &std::path::Path) -> Result<Attachee> {
    let option = |options: &mut Map<String, Value>, name: &str| options.remove(name)?.as_str().map(str::to_owned);
    if let Some(core) =
        arguments.core_file.clone().or_else(|| option(options, "coreFile")).or_else(|| option(options, "coreFilePath"))
    {
        let program = arguments.program.clone().or_else(|| option(options, "program"));
        let program = program.ok_or_else(|| error!("A core file needs `program`, the binary that dumped it."))?;
        let [core, program] = [core, program].map(|path| paths::absolute(cwd, &path));
        if let Some(missing) = [&core, &program].into_iter().find(|path| !path.is_file()) {
            bail!("File not found: {}. Check the path.", missing.display());
        }
        return Ok(Attachee::Core { core, program });
    }
    if let Some(program) = &arguments.program {
        options.insert("program".into(), paths::absolute(cwd, program).to_string_lossy().into());
    }
    match (arguments.endpoint.port, arguments.process_id) {
        (Some(port), _) => Ok(Attachee::Port {
            host: arguments.endpoint.host.clone().unwrap_or_else(|| "127.0.0.1".into()),
            port: u16::try_from(port)
                .ok()
                .filter(|port| *port > 0)
                .ok_or_else(|| error!("`port` must be from 1 to 65535."))?,
        }),
        (None, Some(pid)) => match i32::try_from(pid).map(i32::unsigned_abs) {
            Ok(pid) if pid == std::process::id() => bail!("Process {pid} is this debugger itself. Check `processId`."),
            Ok(pid) if pid > 0 && os::is_alive(pid) => Ok(Attachee::Process(pid)),
            _ => bail!("There is no process {pid}: it is not running. Check `processId`."),
        },
        (None, None) => bail!("Give `port`, `processId` or `coreFile`."),
    }
}

pub fn attach(call: &Call<'_>, session: &Arc<Session>, arguments: Attach) -> Result<ReportWithData> {
    if !session.language.about().attaches {
        bail!("The language {} cannot attach. Use start_debugging.", session.language.about().id);
    }
    let mut options = arguments.endpoint.adapter_config.clone().unwrap_or_default();
    let mut warnings = vec![];
    let known = Known::take_from(&mut options, &mut warnings)?;
    let for_launches =
        [("noDebug", known.no_debug == Some(true)), ("env", known.env.is_some()), ("args", known.args.is_some())];
    warnings.extend(
        for_launches.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| ignored_option(name, "an attach")),
    );
    let cwd = paths::absolute(&call.debugger.config().root(), known.cwd.as_deref().unwrap_or_default());
    let to = attachee(&arguments, &mut options, &cwd)?;
    let pauses = arguments.stop_on_entry.or(known.stop_on_entry).unwrap_or(true) || matches!(to, Attachee::Core { .. });
    let source_paths = arguments.source_paths.iter().flatten().map(|path| paths::absolute(&cwd, path)).collect();
    let mappings = arguments.path_mappings.iter().flatten();
    let path_mappings =
        mappings.map(|it| (paths::real(paths::absolute(&cwd, &it.local)), (&it.remote).into())).collect();
    let timeout =
        report::deadline(arguments.endpoint.timeout, DEFAULT_TIMEOUT_MS).saturating_duration_since(Instant::now());
    let recipe = Recipe {
        stop_on_entry: pauses,
        just_my_code: arguments.just_my_code.or(known.just_my_code).unwrap_or(true),
        exceptions: arguments.break_on_exceptions.unwrap_or(Exceptions::None),
        chose_exceptions: arguments.break_on_exceptions.is_some(),
        options,
        ..Recipe::new(Origin::Attach { to, source_paths, path_mappings, timeout }, cwd)
    };
    let run = start::start(session, recipe)?;
    call.context.yield_turn();
    let deadline = Instant::now() + 2 * timeout + Duration::from_secs(5);
    run.wait_until(call.context, deadline, &mut |state| !state.lifecycle().is_initializing())?;
    let deadline = report::deadline(arguments.endpoint.verify_timeout, DEFAULT_PAUSE_MS);
    if pauses && !run.wait_until(call.context, Instant::now() + OWN_STOP, &mut State::is_paused_or_over)? {
        // A program that has only just started has no thread to pause, and its adapter stops it when it has one.
        if let Err(cause) = resume::pause(&run, call.context, None, deadline)
            && !run.wait_until(call.context, deadline, &mut State::is_paused_or_over)?
        {
            return Err(cause);
        }
    }
    let mut report = Report::now(call, &run)?;
    report.warning.add_all(warnings);
    if pauses && report.state == Activity::Running {
        report.warning.add(PAUSE_PENDING);
    }
    let Endpoint { host, port, .. } = arguments.endpoint;
    let own = Attached { attach_config: AttachConfig { host, port, process_id: arguments.process_id } };
    Ok(ReportWithData::announce(report, "Attached", &own))
}

fn detach(_: &Call<'_>, session: &Arc<Session>, Detach { terminate_process }: Detach) -> Result<ReportWithData> {
    let (run, terminate) = (session.started()?, terminate_process.unwrap_or(false));
    if run.has_ended() {
        return Err(run.read(|state| state.not_paused()));
    }
    if !run.recipe.attaches() && !terminate {
        bail!("This program was launched, not attached to, so it cannot outlive its session. Use close_debug_session.");
    }
    run.end(Ending::Closed { terminate });
    run.wait_ended();
    let message = if terminate {
        "Detached and terminated the process"
    } else {
        "Detached from the process, which keeps running"
    };
    let data = Data { message: Some(message.into()), ..Data::default() };
    Ok(ReportWithData { report: Report::new(session.activity()).with_message(message), data: Some(data) })
}
