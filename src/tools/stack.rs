//! Tools that show threads, stacks and source.

use std::sync::Arc;

use super::compat::LastStop;
use super::reply::{self, Truncation};
use super::schema::arguments;
use super::show::{self, Frame, Process, SourceContext};
use super::{Call, Effect, Tool};
use crate::error::Result;
use crate::json::{ToJson, records};
use crate::ops::inspect::source::Source;
use crate::ops::inspect::stack::{self, KnownThread};
use crate::ops::paths::{self, Spelling};
use crate::session::{Reason, Session};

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

records! {
    struct Stack {
        stack_frames: Vec<Frame>,
        count: usize,
        total_frames: usize,
        hidden_frames: usize,
        truncation: Option<Truncation>,
        warning: Option<String>,
        include_internals: bool,
        stop_reason: Reason,
        last_stop: Option<LastStop>,
    }

    struct Threads {
        threads: Vec<Thread>,
        truncation: Option<Truncation>,
    }

    struct Thread {
        id: u64,
        name: String,
        process: Option<Process>,
    }

    struct Excerpt {
        file: String,
        line: u64,
        context: Option<SourceContext> as inline,
        context_lines: u64,
        warning: Option<String>,
    }
}

fn stack_trace(call: &Call<'_>, session: &Arc<Session>, arguments: StackTrace) -> Result<Stack> {
    let run = session.started()?;
    let (stop, thread) = run.read(|state| state.stop_of_thread(arguments.thread_id))?;
    let mut frames = stack::of_thread(&run, call.context, &stop, thread)?;
    let all = frames.len();
    let include_internals = arguments.include_internals.unwrap_or(false);
    if !include_internals && frames.iter().any(|frame| stop.dialect.is_user_frame(frame)) {
        let selected = (thread == stop.thread).then_some(stop.selected);
        let numbered = frames.into_iter().enumerate();
        let shown = numbered.filter(|(index, frame)| Some(*index) == selected || stop.dialect.is_user_frame(frame));
        frames = shown.map(|(_, frame)| frame).collect();
    }
    let offset = (arguments.offset.unwrap_or(0) as usize).min(frames.len());
    let wanted = &frames[offset..frames.len().min(offset + MAX_LISTED)];
    let shown = show::frames(&run, &stop, &Spelling::of(&run), wanted)?.into_iter().zip(wanted);
    let with_columns = shown.map(|(shown, frame)| Frame { column: Some(frame.column), ..shown });
    let page = reply::take_within(with_columns, reply::LIST_BYTES - 2000);
    Ok(Stack {
        count: page.len(),
        truncation: Truncation::of_page(frames.len(), offset, page.len()),
        stack_frames: page,
        total_frames: frames.len(),
        hidden_frames: all - frames.len(),
        warning: (all >= stack::MAX_FRAMES).then(|| format!("Only the innermost {all} frames were read.")),
        include_internals,
        stop_reason: stop.reason,
        last_stop: LastStop::of(&run, call.context),
    })
}

fn threads(call: &Call<'_>, session: &Arc<Session>, Page { offset }: Page) -> Result<Threads> {
    let run = session.started()?;
    if run.read(|state| state.debugged().next().is_none()) {
        return Err(run.read(|state| state.not_paused()));
    }
    let all = stack::all_threads(&run, call.context)?;
    let describe = |KnownThread { id, name, target }| Thread { id, name, process: Process::of(&run, target) };
    let (total, offset) = (all.len(), offset.unwrap_or(0) as usize);
    let threads = reply::take_within(all.into_iter().skip(offset).map(describe), reply::LIST_BYTES);
    Ok(Threads { truncation: Truncation::of_page(total, offset, threads.len()), threads })
}

fn source(call: &Call<'_>, session: &Arc<Session>, Around { file, line, lines_context }: Around) -> Result<Excerpt> {
    let source = Source::read(&paths::absolute(&session.cwd(), &file))?;
    source.require_line(line as i64, &file)?;
    let asked = lines_context.unwrap_or(DEFAULT_CONTEXT_LINES);
    let mut around = asked.min(MAX_CONTEXT_LINES);
    loop {
        let context = SourceContext::of(call.debugger.config().masking(), &source, line as i64, around as i64);
        if context.size() <= reply::LIST_BYTES || around == 0 {
            let warning =
                (around < asked).then(|| format!("Only {around} lines on each side fit. Ask again at another `line`."));
            return Ok(Excerpt { file, line, context, context_lines: around, warning });
        }
        around = around * 3 / 4;
    }
}
