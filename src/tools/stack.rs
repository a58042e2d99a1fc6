//! Tools that show threads, stacks and source.

use std::sync::Arc;

use serde_json::{Value, json};

use super::reply::{self, merge};
use super::schema::arguments;
use super::{Call, Effect, Tool, report};
use crate::error::Result;
use crate::ops::paths::{self, Spelling};
use crate::ops::source::Source;
use crate::ops::stack;
use crate::session::Session;

const DEFAULT_CONTEXT_LINES: u64 = 5;
const MAX_CONTEXT_LINES: u64 = 1000;
/// More than ever fit in one reply.
const MAX_LISTED: usize = 500;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session("get_stack_trace", Effect::Reads, "The paused stack, with frame ids.", stack_trace),
        Tool::on_session("list_threads", Effect::Reads, "List the threads of every process.", threads),
        Tool::on_session("get_source_context", Effect::Reads, "Show the source around a line.", source),
    ]
}

arguments! {
    struct StackTrace {
        include_internals: Option<bool>,
        thread_id: Option<u64>,
        offset: Option<u64>,
    }

    struct Page {
        offset: Option<u64>,
    }

    struct Around {
        file: String,
        line: u64,
        lines_context: Option<u64>,
    }
}

fn stack_trace(call: &Call<'_>, session: &Arc<Session>, arguments: StackTrace) -> Result<Value> {
    let run = session.started()?;
    let (stop, thread) = run.update(|state| state.stop_of_thread(arguments.thread_id))?;
    let mut frames = stack::of_thread(&run, call.context, &stop, thread)?;
    let (dialect, all) = (run.dialect()?, frames.len());
    let internals = arguments.include_internals.unwrap_or(false);
    let selected = (thread == stop.thread).then_some(stop.selected);
    if !internals && frames.iter().any(|frame| dialect.is_user_frame(frame)) {
        let shown = frames
            .into_iter()
            .enumerate()
            .filter(|(index, frame)| Some(*index) == selected || dialect.is_user_frame(frame));
        frames = shown.map(|(_, frame)| frame).collect();
    }
    let offset = (arguments.offset.unwrap_or(0) as usize).min(frames.len());
    let wanted = &frames[offset..frames.len().min(offset + MAX_LISTED)];
    let rendered = report::render_frames(&run, &stop, stop.target, &Spelling::of(&run), wanted)?;
    let with_columns =
        rendered.into_iter().zip(wanted).map(|(entry, frame)| merge(entry, json!({"column": frame.column})));
    let page = reply::take_within(with_columns, reply::LIST_BYTES - 2000);
    Ok(json!({
        "count": page.len(), "truncation": reply::rest_of(frames.len(), offset, &page), "stackFrames": page,
        "totalFrames": frames.len(), "hiddenFrames": all - frames.len(), "includeInternals": internals,
        "stopReason": stop.reason.name(), "lastStop": run.update(report::last_stop),
        "warning": (all >= stack::MAX_FRAMES).then(|| format!("Only the innermost {all} frames were read.")),
    }))
}

fn threads(call: &Call<'_>, session: &Arc<Session>, Page { offset }: Page) -> Result<Value> {
    let run = session.started()?;
    if run.read(|state| state.debugged().next().is_none()) {
        return Err(run.read(|state| state.not_paused()));
    }
    let all = stack::all_threads(&run, call.context)?;
    let describe = |(target, thread, id): (_, crate::dap::Thread, _)| json!({"id": id, "name": thread.name, "process": run.read(|state| report::process(state, target))});
    let (total, offset) = (all.len(), offset.unwrap_or(0) as usize);
    let page = reply::take_within(all.into_iter().skip(offset).map(describe), reply::LIST_BYTES);
    Ok(json!({"truncation": reply::rest_of(total, offset, &page), "threads": page}))
}

fn source(call: &Call<'_>, session: &Arc<Session>, Around { file, line, lines_context }: Around) -> Result<Value> {
    let source = Source::read(&paths::absolute(&session.cwd(), &file))?;
    source.require_line(line as i64, &file)?;
    let asked = lines_context.unwrap_or(DEFAULT_CONTEXT_LINES);
    let mut around = asked.min(MAX_CONTEXT_LINES);
    loop {
        let context =
            json!(report::source_context(call.debugger.config().masking(), &source, line as i64, around as i64));
        if reply::size(&context) <= reply::LIST_BYTES || around == 0 {
            let warning =
                (around < asked).then(|| format!("Only {around} lines on each side fit. Ask again at another `line`."));
            return Ok(merge(context, json!({"file": file, "line": line, "contextLines": around, "warning": warning})));
        }
        around = around * 3 / 4;
    }
}
