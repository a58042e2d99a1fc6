//! Tools that let the program run, halt it, wait for it and feed it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::launch::Waiting;
use super::place::Where;
use super::reply::merge;
use super::schema::arguments;
use super::{Call, Effect, Tool, report};
use crate::error::{Result, bail, error};
use crate::ops::wait::Wait;
use crate::ops::{reconcile, resume};
use crate::session::{Action, Resume, Run, Session, State, Stop};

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
            |call, session, arguments| step(call, session, arguments, Resume::Over, "Stepped over"),
        )
        .main(),
        Tool::on_session("step_into", Effect::Runs, "Step into the call on this line.", |call, session, arguments| {
            step(call, session, arguments, Resume::Into, "Stepped into")
        })
        .main(),
        Tool::on_session("step_out", Effect::Runs, "Run until this function returns.", |call, session, arguments| {
            step(call, session, arguments, Resume::Out, "Stepped out")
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
fn unseen_stop(call: &Call<'_>, run: &Run) -> Result<Option<Value>> {
    if run.read(|state| state.stops.front().is_none_or(|stop| state.has_seen(stop))) {
        return Ok(None);
    }
    let warning = "The program had stopped here since the last report, so it was not resumed. Call again to go on.";
    Ok(Some(merge(report::now(call, run)?, json!({"warning": warning}))))
}

fn await_stop(call: &Call<'_>, run: &Run, wait: Wait, waiting: &Waiting, message: &str) -> Result<Value> {
    // Without a wait, the answer must not depend on how fast the program happens to stop again.
    let report = match waiting.wait_ms {
        Some(0) => report::of(call, run, crate::ops::wait::Outcome::Running(Default::default()))?,
        _ => report::after(call, run, &wait)?,
    };
    Ok(merge(report, json!({"message": message})))
}

fn proceed(call: &Call<'_>, session: &Arc<Session>, arguments: Continue) -> Result<Value> {
    let run = session.started()?;
    if let Some(report) = unseen_stop(call, &run)? {
        return Ok(report);
    }
    let stop = match run.update(State::release) {
        Ok(stop) => stop,
        Err(cause) if run.read(|state| state.ending.is_some()) || arguments.to_line.is_some() => return Err(cause),
        Err(_) => {
            return Ok(merge(
                report::now(call, &run)?,
                json!({"message": "The program is already running. Use wait_for_stop."}),
            ));
        }
    };
    match (arguments.to_line, arguments.to_file) {
        (Some(line), file) => aim(call, session, &run, &stop, file, line)?,
        (None, Some(_)) => bail!("`toFile` needs `toLine`."),
        (None, None) => {}
    }
    resume::resume(&run, call.context, &stop, Resume::Continue, None)?;
    let wait = Wait::until(report::deadline(arguments.waiting.wait_ms, report::RESUME_WAIT_MS));
    await_stop(call, &run, wait, &arguments.waiting, "Continued execution")
}

/// Plants a breakpoint that lasts until the next stop.
fn aim(call: &Call<'_>, session: &Session, run: &Run, stop: &Stop, file: Option<String>, line: u64) -> Result<()> {
    let here = || stop.frame()?.path().map(str::to_owned);
    let file = file.or_else(here).ok_or_else(|| error!("The current frame has no source file. Give `toFile`."))?;
    let breakpoint = Where::line(file, line).check(session, &run.recipe.base, Action::Stop, None)?.breakpoint;
    run.update(|state| state.temporary = Some(Arc::new(breakpoint)));
    reconcile::apply(run, call.context)
}

fn step(call: &Call<'_>, session: &Arc<Session>, arguments: OnThread, kind: Resume, message: &str) -> Result<Value> {
    let run = session.started()?;
    if let Some(report) = unseen_stop(call, &run)? {
        return Ok(report);
    }
    let (stop, thread) = run.update(|state| state.release().and_then(|_| state.stop_of_thread(arguments.thread_id)))?;
    resume::resume(&run, call.context, &stop, kind, Some(thread))?;
    let wait = Wait {
        stepping: Some(stop.target),
        ..Wait::until(report::deadline(arguments.waiting.wait_ms, report::RESUME_WAIT_MS))
    };
    await_stop(call, &run, wait, &arguments.waiting, message)
}

fn wait_for_stop(call: &Call<'_>, session: &Arc<Session>, Waiting { wait_ms }: Waiting) -> Result<Value> {
    let wait = Wait { past_known_ports: true, ..Wait::until(report::deadline(wait_ms, report::LAUNCH_WAIT_MS)) };
    report::after(call, &*session.started()?, &wait)
}

fn pause(call: &Call<'_>, session: &Arc<Session>, arguments: OnThread) -> Result<Value> {
    let run = session.started()?;
    if run.read(|state| state.ending.is_some()) {
        return Err(run.read(State::not_paused));
    }
    let was_paused = run.update(|state| {
        state.held = true;
        !state.stops.is_empty()
    });
    if !was_paused {
        // 0 has always meant all threads.
        let thread = arguments
            .thread_id
            .filter(|id| *id > 0)
            .map(|id| run.read(|state| state.handles.thread(id)))
            .transpose()?;
        resume::pause(&run, call.context, thread, report::deadline(arguments.waiting.wait_ms, PAUSE_WAIT_MS))?;
    }
    let (report, message) = (report::now(call, &run)?, if was_paused { "Already paused" } else { "Paused" });
    let more = match report["state"].as_str() {
        Some("paused") => json!({
            "message": message,
            "data": {"message": message, "stopReason": report["reason"], "location": report["location"]},
        }),
        Some("running") => json!({"warning": PAUSE_PENDING, "data": {"pending": true}}),
        _ => json!({}),
    };
    Ok(merge(report, more))
}

fn write_stdin(call: &Call<'_>, session: &Arc<Session>, Input { waiting, text, eof }: Input) -> Result<Value> {
    let run = session.started()?;
    let (text, eof) = (text.unwrap_or_default(), eof.unwrap_or(false));
    if text.is_empty() && !eof {
        bail!("Give `text`, or `eof` to close stdin.");
    }
    match run.read(|state| (state.ending.is_some(), state.name() == "initializing")) {
        (true, _) => return Err(run.read(State::not_paused)),
        (false, starting) if run.recipe.attaches() || (!starting && run.stdin_inode().is_none()) => {
            bail!("This program's stdin is not ours to write to: it was attached to, or its adapter keeps it.")
        }
        _ => run.write_stdin(&text, eof)?,
    }
    report::after(call, &run, &Wait::until(report::deadline(waiting.wait_ms, report::RESUME_WAIT_MS)))
}
