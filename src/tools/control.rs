//! Tools that let the program run, halt it, wait for it and feed it.

use std::sync::Arc;

use super::compat::{Data, ReportWithData};
use super::launch::Waiting;
use super::place::Where;
use super::report::{self, Report};
use super::schema::arguments;
use super::{Call, Effect, Tool, paused};
use crate::dap::requests::ResumeKind;
use crate::error::{ErrorKind, Result, bail, error};
use crate::ops::stops::wait::{Idle, Outcome, Wait};
use crate::ops::stops::{breakpoints, resume};
use crate::session::{Action, Activity, Claim, Run, Session, State, Stop, TargetId};

const PAUSE_WAIT_MS: u64 = 5_000;
pub const PAUSE_PENDING: &str = "The pause has not landed: the program is blocked outside the code that the debugger \
    can interrupt. It will stop when it next runs a line. Use diagnose_hang to see its stacks now.";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session(
            "continue_execution",
            Effect::Runs,
            "Run to the next stop, or to toLine. Gives a stop report.",
            proceed,
        )
        .main(),
        Tool::on_session(
            "step_over",
            Effect::Runs,
            "Run one line. Shows what it changed.",
            |call, session, arguments| step(call, session, arguments, ResumeKind::Over, "Stepped over"),
        )
        .main(),
        Tool::on_session("step_into", Effect::Runs, "Step into the call on this line.", |call, session, arguments| {
            step(call, session, arguments, ResumeKind::Into, "Stepped into")
        })
        .main(),
        Tool::on_session("step_out", Effect::Runs, "Run until this function returns.", |call, session, arguments| {
            step(call, session, arguments, ResumeKind::Out, "Stepped out")
        })
        .main(),
        Tool::on_session(
            "wait_for_stop",
            Effect::Reads,
            "Wait until the running program stops or ends.",
            wait_for_stop,
        )
        .main(),
        Tool::on_session("pause_execution", Effect::Arranges, "Pause the running program.", pause),
        Tool::on_session(
            "write_stdin",
            Effect::Runs,
            "Send text (add your own \\n) or eof to the program, and wait.",
            write_stdin,
        ),
    ]
}

arguments! {
    struct Continue(waiting: Waiting) {
        to_line: Option<u64>,
        to_file: Option<String>,
    }

    struct OnThread(waiting: Waiting) {
        thread_id: Option<u64>,
    }

    struct Input(waiting: Waiting) {
        text: Option<String>,
        eof: Option<bool>,
    }
}

/// A stop that no caller has been told of must be reported, not run past.
pub fn report_unseen(call: &Call<'_>, run: &Run) -> Result<Report> {
    let warning = "The program had stopped here since the last report, so it was not resumed. Call again to go on.";
    Ok(Report::now(call, run)?.with_warning(warning))
}

fn await_stop(call: &Call<'_>, run: &Run, stepping: Option<TargetId>, waiting: &Waiting) -> Result<Report> {
    // Without a wait, the answer must not depend on how fast the program happens to stop again.
    if waiting.wait_ms == Some(0) {
        return Report::of(call, run, Outcome::Running(Idle::default()));
    }
    let deadline = report::deadline(waiting.wait_ms, report::RESUME_WAIT_MS);
    Report::after(call, run, &Wait { stepping, ..Wait::until(deadline) })
}

fn proceed(call: &Call<'_>, session: &Arc<Session>, arguments: Continue) -> Result<Report> {
    let run = session.started()?;
    let stop = match run.update(|state| state.claim_stop(None)) {
        Ok(Claim::Seen(stop, _)) => stop,
        Ok(Claim::Unseen) => return report_unseen(call, &run),
        Err(cause) if cause.kind() == ErrorKind::NotPaused && arguments.to_line.is_none() => {
            return Ok(Report::now(call, &run)?.with_message("The program is already running. Use wait_for_stop."));
        }
        Err(cause) => return Err(cause),
    };
    match (arguments.to_line, arguments.to_file) {
        (Some(line), file) => aim(call, session, &run, &stop, file, line)?,
        (None, Some(_)) => bail!("`toFile` needs `toLine`."),
        (None, None) => {}
    }
    resume::proceed(&run, call.context, &stop)?;
    Ok(await_stop(call, &run, None, &arguments.waiting)?.with_message("Continued execution"))
}

/// Plants a breakpoint that lasts until the next stop.
fn aim(call: &Call<'_>, session: &Session, run: &Run, stop: &Stop, file: Option<String>, line: u64) -> Result<()> {
    let here = || stop.frame()?.path().map(str::to_owned);
    let file = file.or_else(here).ok_or_else(|| error!("The current frame has no source file. Give `toFile`."))?;
    let breakpoint = Where::line(file, line).check(session, &run.recipe.base, Action::Stop, None)?.breakpoint;
    run.update(|state| state.breakpoints_mut().set_temporary(breakpoint));
    breakpoints::reconcile(run, call.context)
}

fn step(
    call: &Call<'_>,
    session: &Arc<Session>,
    arguments: OnThread,
    kind: ResumeKind,
    message: &str,
) -> Result<Report> {
    let run = session.started()?;
    let Claim::Seen(stop, thread) = run.update(|state| state.claim_stop(arguments.thread_id))? else {
        return report_unseen(call, &run);
    };
    if kind != ResumeKind::Out {
        paused::prepare_for_step(&run, call.context, &stop);
    }
    resume::step(&run, call.context, &stop, kind, thread)?;
    Ok(await_stop(call, &run, Some(stop.target), &arguments.waiting)?.with_message(message))
}

fn wait_for_stop(call: &Call<'_>, session: &Arc<Session>, Waiting { wait_ms }: Waiting) -> Result<Report> {
    let wait = Wait { past_known_ports: true, ..Wait::until(report::deadline(wait_ms, report::LAUNCH_WAIT_MS)) };
    Report::after(call, &*session.started()?, &wait)
}

fn pause(call: &Call<'_>, session: &Arc<Session>, arguments: OnThread) -> Result<ReportWithData> {
    let run = session.started()?;
    if run.read(State::is_over) {
        return Err(run.read(State::not_paused));
    }
    let was_paused = run.update(|state| {
        state.stops_mut().request_pause();
        state.stops().current().is_some()
    });
    if !was_paused {
        // 0 has always meant all threads.
        let id = arguments.thread_id.filter(|id| *id > 0);
        let thread = id.map(|id| run.read(|state| state.handles().thread(id))).transpose()?;
        resume::pause(&run, call.context, thread, report::deadline(arguments.waiting.wait_ms, PAUSE_WAIT_MS))?;
    }
    let report = Report::now(call, &run)?;
    if report.state == Activity::Running {
        let data = Data { pending: true, ..Data::default() };
        return Ok(ReportWithData { report: report.with_warning(PAUSE_PENDING), data: Some(data) });
    }
    let Some(paused) = &report.paused else { return Ok(ReportWithData { report, data: None }) };
    let message = if was_paused { "Already paused" } else { "Paused" };
    let data = Data {
        message: Some(message.into()),
        stop_reason: Some(paused.reason),
        location: paused.location.clone(),
        ..Data::default()
    };
    Ok(ReportWithData { report: report.with_message(message), data: Some(data) })
}

fn write_stdin(call: &Call<'_>, session: &Arc<Session>, Input { waiting, text, eof }: Input) -> Result<Report> {
    let run = session.started()?;
    let (text, eof) = (text.unwrap_or_default(), eof.unwrap_or(false));
    if text.is_empty() && !eof {
        bail!("Give `text`, or `eof` to close stdin.");
    }
    if run.read(State::is_over) {
        return Err(run.read(State::not_paused));
    }
    let is_starting = run.read(State::activity) == Activity::Initializing;
    if run.recipe.attaches() || (!is_starting && run.stdin_id().is_none()) {
        bail!("This program's stdin is not ours to write to: it was attached to, or its adapter keeps it.");
    }
    run.write_stdin(&text, eof)?;
    Report::after(call, &run, &Wait::until(report::deadline(waiting.wait_ms, report::RESUME_WAIT_MS)))
}
