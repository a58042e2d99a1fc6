//! The stop report: what every tool that starts, resumes, pauses or waits answers with.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::Call;
use super::reply::{self, merge, unless_empty};
use crate::dap::StackFrame;
use crate::error::{Result, bail};
use crate::ops::paths::Spelling;
use crate::ops::source::Source;
use crate::ops::trial::Trial;
use crate::ops::wait::{self, Idle, Outcome, Wait};
use crate::ops::{explain, inspect};
use crate::os::Status;
use crate::session::{Breakpoint, Context, Ending, Exception, Run, State, Stop};
use crate::text;

pub const LAUNCH_WAIT_MS: u64 = 30_000;
pub const RESUME_WAIT_MS: u64 = 10_000;
const MAX_WAIT_MS: u64 = 24 * 3_600_000;
const STACK_FRAMES: usize = 8;
const MAX_LOCALS: usize = 40;
const LOCAL_CHARS: usize = 200;
const LINE_CHARS: usize = 240;
const OUTPUT_BYTES: usize = 3000;

pub fn deadline(wait_ms: Option<u64>, default_ms: u64) -> Instant {
    Instant::now() + Duration::from_millis(wait_ms.unwrap_or(default_ms).min(MAX_WAIT_MS))
}

pub fn after(call: &Call<'_>, run: &Run, wait: &Wait) -> Result<Value> {
    of(call, run, wait::wait(run, call.context, wait)?)
}

/// How things stand now.
pub fn now(call: &Call<'_>, run: &Run) -> Result<Value> {
    after(call, run, &Wait::until(Instant::now()))
}

pub fn of(call: &Call<'_>, run: &Run, outcome: Outcome) -> Result<Value> {
    let report = match outcome {
        Outcome::Stopped(stop) => stopped(run, call.context, &stop)?,
        Outcome::Running(idle) => running(run, &idle),
        Outcome::Ended => run.read(ended),
    };
    // A cancelled call is never answered, so it must not use up the news.
    call.context.check()?;
    Ok(merge(merge(report, news(run)), json!({"sessionId": run.session_id})))
}

/// The output and warnings since the last report.
pub fn news(run: &Run) -> Value {
    run.settle_output();
    let (news, warnings) =
        run.update(|state| (state.output.take_news(OUTPUT_BYTES), std::mem::take(&mut state.warnings)));
    json!({
        "output": unless_empty(news.text),
        "outputOmitted": (news.omitted > 0).then(|| json!({"bytes": news.omitted, "since": news.since})),
        "warning": unless_empty(warnings.join(" ")),
    })
}

pub fn idleness(idle: &Idle) -> Value {
    json!({"waitingFor": idle.stdin.then_some("stdin"), "listening": unless_empty(idle.ports.clone())})
}

fn running(run: &Run, idle: &Idle) -> Value {
    // A stop may have landed since the wait ran out. The next wait reports it.
    let state = run.read(|state| if state.name() == "initializing" { "initializing" } else { "running" });
    merge(json!({"state": state}), idleness(idle))
}

fn ended(state: &State) -> Value {
    if let Some(Ending::Failed(cause)) = &state.ending {
        return json!({"success": false, "state": "error", "error": cause});
    }
    let breakpoints = reply::take_within(state.wanted.iter().map(|breakpoint| outcome(state, breakpoint)), 12_000);
    let omitted = state.wanted.len() - breakpoints.len();
    let closed = matches!(state.ending, Some(Ending::Closed { .. }));
    merge(
        exit(state),
        json!({
            "state": "stopped", "breakpoints": breakpoints, "breakpointsOmitted": unless_empty(omitted),
            "warning": closed.then_some("The run was closed, restarted or detached by another call."),
        }),
    )
}

pub fn exit(state: &State) -> Value {
    match &state.status {
        Some(Status::Code(code)) => json!({"exitCode": code}),
        Some(Status::Signal(name)) => json!({"signal": name}),
        None => json!({}),
    }
}

/// What became of a breakpoint in a run that is over.
pub fn outcome(state: &State, breakpoint: &Breakpoint) -> Value {
    let tally = state.tallies.get(&breakpoint.key);
    let line = tally.and_then(|tally| tally.bound_line).or(breakpoint.line().map(|line| line.number));
    json!({
        "id": breakpoint.id, "file": breakpoint.line().map(|line| &line.file), "line": line, "function": breakpoint.function(),
        "hits": tally.map_or(0, |tally| tally.hits), "why": explain::why(state, breakpoint),
        "error": tally.and_then(|tally| tally.error.as_ref()),
    })
}

fn stopped(run: &Run, context: &Context, stop: &Stop) -> Result<Value> {
    let (dialect, spelling) = (run.dialect()?, Spelling::of(run));
    let shown = |(index, frame): &(usize, &StackFrame)| {
        *index == stop.selected || (*index > stop.selected && dialect.is_user_frame(frame))
    };
    let frames: Vec<_> = stop.frames.iter().enumerate().filter(shown).map(|(_, frame)| frame).collect();
    let process = run.read(|state| process(state, stop.target));
    let mut report = json!({
        "state": "paused", "reason": stop.reason.name(), "threadId": stop.thread_id, "process": process, "exception": exception(run, stop.exception.as_ref()),
        "warning": unless_empty(stop.warnings.join(" ")),
    });
    if let Some(frame) = stop.frame() {
        let file = frame.path().map(|path| spelling.spell(path));
        let source =
            frame.path().map(Path::new).filter(|path| path.is_absolute()).and_then(|path| Source::read(path).ok());
        report["context"] =
            json!(source.and_then(|source| source_context(run.environment.config.masking(), &source, frame.line, 2)));
        report["location"] =
            json!({"file": file, "line": frame.line, "column": frame.column, "function": name_of(frame)});
        report = merge(report, locals_field(run, context, stop)?);
    }
    if report["changed"].is_null() {
        let top: Vec<_> = frames.iter().take(STACK_FRAMES).map(|frame| (*frame).clone()).collect();
        report["stack"] = render_frames(run, stop, stop.target, &spelling, &top).unwrap_or_default().into();
        report["hiddenFrames"] = json!(unless_empty(stop.frames.len() - top.len()));
        report["moreFrames"] = json!(unless_empty(!stop.whole && !stop.frames.is_empty()));
    }
    Ok(report)
}

pub fn exception(run: &Run, exception: Option<&Exception>) -> Option<Value> {
    let message = run.environment.config.masking().text(&exception?.message);
    Some(json!({"type": exception?.type_name, "message": reply::abridge(&message, 1500)}))
}

/// How a one-call tool's run went. `cut_short` is what the program was waiting for when it was given up on.
pub fn of_trial(trial: &Trial, cut_short: Option<&Idle>) -> Value {
    let warning = cut_short.map(|idle| match idle.stdin {
        true => "The program was waiting for input, so this is not all. Give it `stdin`.",
        false => "Time ran out, so this is not all. Raise `waitMs`.",
    });
    let mut news = news(&trial.run);
    // There is no session left to fetch the rest from.
    news["outputOmitted"] = Value::Null;
    let own = json!({"complete": cut_short.is_none(), "warning": warning});
    [cut_short.map(idleness).unwrap_or_default(), trial.run.read(exit), news].into_iter().fold(own, merge)
}

/// Names a child process; the main one goes without saying.
pub fn process(state: &State, target: crate::session::TargetId) -> Option<Value> {
    let (pid, name) = state.targets.get(&target).filter(|target| !target.is_main)?.process.as_ref()?;
    Some(json!({"pid": pid, "name": text::clip(&state.masking.text(name), 120)}))
}

pub fn name_of(frame: &StackFrame) -> String {
    text::clip(&frame.name, 160)
}

/// Gives the frames their ids, as long as the program is still at `stop`.
pub fn render_frames(
    run: &Run,
    stop: &Stop,
    target: crate::session::TargetId,
    spelling: &Spelling,
    frames: &[StackFrame],
) -> Result<Vec<Value>> {
    let ids = run.update(|state| {
        if !state.holds(stop) {
            bail!("Another call has resumed the program meanwhile. Use wait_for_stop.");
        }
        Ok(frames.iter().map(|frame| state.handles.frame_id(target, frame)).collect::<Vec<_>>())
    })?;
    let render = |(frame, id): (&StackFrame, u64)| json!({"id": id, "name": name_of(frame), "file": frame.path().map(|path| spelling.spell(path)), "line": frame.line});
    Ok(frames.iter().zip(ids).map(render).collect())
}

/// One line of source, fit for a reply.
pub fn source_line(masking: text::Masking, line: &str) -> String {
    text::clip(&masking.text(line), LINE_CHARS)
}

pub fn source_context(masking: text::Masking, source: &Source, line: i64, around: i64) -> Option<Value> {
    let near = source
        .lines()
        .skip_while(|(number, _)| *number < line - around)
        .take_while(|(number, _)| *number <= line + around);
    let surrounding: Vec<_> =
        near.map(|(number, content)| json!({"line": number, "content": source_line(masking, content)})).collect();
    Some(json!({"lineContent": source_line(masking, source.line(line)?), "surrounding": surrounding}))
}

/// Masked and cut to size. Under explicit variable access there are none.
pub fn render_locals(run: &Run, locals: &[(String, String)]) -> Map<String, Value> {
    let config = &run.environment.config;
    let chars = LOCAL_CHARS.min(config.max_value_chars);
    let render = |(name, value): &(String, String)| {
        (text::clip(name, 80), text::clip(&config.masking().value(name, value), chars))
    };
    let count = if config.explicit_variables { 0 } else { MAX_LOCALS.min(config.max_variables) };
    text::object(locals.iter().take(count).map(render))
}

fn locals_field(run: &Run, context: &Context, stop: &Stop) -> Result<Value> {
    if run.environment.config.explicit_variables {
        return Ok(json!({}));
    }
    let timeout_ms = run.environment.config.locals_timeout_ms as u64;
    let deadline = deadline(None, timeout_ms);
    let locals = match inspect::snapshot(run, context, stop, deadline) {
        Ok(read) if run.read(|state| state.holds(stop)) => read,
        Ok(_) => return Ok(json!({"warning": "Another call has resumed the program since this stop."})),
        Err(_) if Instant::now() >= deadline => {
            let advice = "Try get_local_variables, or evaluate one.";
            return Ok(
                json!({"warning": format!("The locals timed out after {timeout_ms} ms and are left out. {advice}")}),
            );
        }
        Err(cause) => {
            return context.check().map(|()| json!({"warning": format!("The locals could not be read: {cause}")}));
        }
    };
    let before = run.update(|state| state.shown_locals.replace((stop.number, locals.clone())));
    let (field, shown) =
        match before.filter(|(number, _)| Some(*number) == stop.same_call_as && stop.exception.is_none()) {
            Some((_, before)) => ("changed", inspect::changes(&before, &locals)),
            None => ("locals", locals),
        };
    let rendered = render_locals(run, &shown);
    Ok(json!({"localsOmitted": unless_empty(shown.len() - rendered.len()), field: rendered}))
}

/// The `lastStop` of the listing tools.
pub fn last_stop(state: &mut State) -> Option<Value> {
    let stop = state.paused().ok().or_else(|| state.last_stop.clone())?;
    let masking = state.masking;
    let words = |words: &Option<String>| words.as_ref().map(|words| reply::abridge(&masking.text(words), 600));
    let exception_info = stop.exception.as_ref().map(|exception| {
        let info = stop.info.clone().unwrap_or_default();
        let detail = |name: &str| words(&info.details[name].as_str().map(str::to_owned));
        let message = words(&Some(exception.message.clone()));
        json!({
            "exceptionId": exception.type_name, "description": message, "breakMode": info.break_mode.as_deref().unwrap_or("unhandled"),
            "details": {"message": message, "typeName": exception.type_name, "stackTrace": detail("stackTrace")},
        })
    });
    let description =
        stop.event.description.clone().or(stop.exception.as_ref().map(|exception| exception.message.clone()));
    let text = stop.event.text.clone().or(stop.exception.as_ref().map(|exception| exception.type_name.clone()));
    let raw = stop.event.raw_reason.as_ref().unwrap_or(&stop.event.reason);
    Some(json!({
        "reason": stop.reason.name(), "rawReason": (raw != stop.reason.name() && !raw.is_empty()).then_some(raw),
        "threadId": stop.thread_id, "timestamp": stop.timestamp,
        "description": words(&description), "text": words(&text), "exceptionInfo": exception_info,
    }))
}
