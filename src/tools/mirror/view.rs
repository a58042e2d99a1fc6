//! Answers an IDE's inspection requests with the ids, previews and masking that the agent gets.
//!
//! Nothing here goes through `State::paused`: a stop that only the IDE has seen is still news to the agent.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapters::Exceptions;
use crate::adapters::syntax::is_assignment;
use crate::dap::{RawRequest, StackFrame, Variable};
use crate::error::{Attempt, Result, bail, error};
use crate::ops::inspect::Reader;
use crate::ops::paths::{self, Spelling};
use crate::ops::stack;
use crate::session::{Context, FrameRef, Run, State, Stop};
use crate::tools::present::Presenter;
use crate::tools::{report, tidy};

const MAX_CHILDREN: u64 = 1000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Arguments {
    thread_id: u64,
    start_frame: usize,
    /// 0 asks for all, as it does in `count`.
    levels: usize,
    frame_id: Option<u64>,
    variables_reference: u64,
    start: u32,
    count: u64,
    expression: String,
}

pub fn inspect(run: &Run, context: &Context, request: &RawRequest) -> Option<Result<Value>> {
    let answer = match request.command.as_str() {
        "threads" => threads,
        "stackTrace" => stack_trace,
        "scopes" => scopes,
        "variables" => variables,
        "evaluate" => evaluate,
        "exceptionInfo" => exception_info,
        _ => return None,
    };
    let arguments = serde_json::from_value(tidy(request.arguments.clone())).attempt("read the arguments");
    Some(arguments.and_then(|arguments| answer(run, context, &arguments)).map(tidy))
}

fn running() -> crate::Error {
    error!("The program is not paused.")
}

/// The stop that holds a thread, and the adapter's id for the thread.
fn stop_of(state: &State, thread: u64) -> Result<(Arc<Stop>, i64)> {
    let (target, thread) = state.handles.thread(thread)?;
    Ok((state.stops.iter().find(|stop| stop.target == target).cloned().ok_or_else(running)?, thread))
}

fn frame(run: &Run, id: Option<u64>) -> Result<FrameRef> {
    run.read(|state| match id {
        Some(id) => state.handles.frame(id),
        None => stack::selected_frame(state.stops.front().ok_or_else(running)?),
    })
}

fn threads(run: &Run, context: &Context, _: &Arguments) -> Result<Value> {
    let all = stack::all_threads(run, context)?.into_iter();
    Ok(json!({"threads": all.map(|(_, thread, id)| json!({"id": id, "name": thread.name})).collect::<Value>()}))
}

fn stack_trace(run: &Run, context: &Context, arguments: &Arguments) -> Result<Value> {
    let (stop, thread) = run.read(|state| stop_of(state, arguments.thread_id))?;
    let frames = stack::of_thread(run, context, &stop, thread)?;
    let rest = frames.get(arguments.start_frame..).unwrap_or_default();
    let wanted = rest.get(..arguments.levels).filter(|some| !some.is_empty()).unwrap_or(rest);
    let dialect = run.dialect()?;
    let describe = |(entry, frame): (Value, &StackFrame)| {
        // The IDE does not know the program's folder, which the agent's own spelling of a path may rely on.
        let file = entry["file"].as_str().map(|file| paths::absolute(&run.recipe.cwd, file));
        let source = file.as_deref().filter(|file| file.is_file()).map(
            |file| json!({"name": file.file_name().map(|name| name.to_string_lossy()), "path": file.to_string_lossy()}),
        );
        json!({
            "id": entry["id"], "name": entry["name"], "source": source, "line": frame.line,
            "column": frame.column.max(1), "presentationHint": (!dialect.is_user_frame(frame)).then_some("subtle"),
        })
    };
    let rendered = report::render_frames(run, &stop, stop.target, &Spelling::of(run), wanted)?;
    let described = Value::from_iter(rendered.into_iter().zip(wanted).map(describe));
    Ok(json!({"stackFrames": described, "totalFrames": frames.len()}))
}

fn scopes(run: &Run, context: &Context, arguments: &Arguments) -> Result<Value> {
    Presenter::new(Reader::new(run, context, &frame(run, arguments.frame_id)?)).scopes()
}

fn variables(run: &Run, context: &Context, arguments: &Arguments) -> Result<Value> {
    // The agent holds the token too, so the mirror may show no more than the tools do.
    if run.environment.config.explicit_variables {
        bail!("DEBUG_MCP_VARIABLE_ACCESS is explicit, so variables are not listed. Watch an expression instead.");
    }
    let parent = run.read(|state| state.handles.value(arguments.variables_reference))?;
    let presenter = Presenter::new(Reader::of_value(run, context, &parent));
    let asked = Some(arguments.count).filter(|count| (1..=MAX_CHILDREN).contains(count));
    let mut page =
        presenter.reader.children(&parent.variable, arguments.start.into(), asked.unwrap_or(MAX_CHILDREN))?;
    presenter.reader.make_readable(&mut page.variables)?;
    let mut all = page.variables.iter().map(|child| present(&presenter, child, "value")).collect::<Result<Vec<_>>>()?;
    if asked.is_none() && page.rest != Some(0) {
        let omitted = page.rest.map_or_else(|| "more".to_owned(), |count| format!("{count} more"));
        all.push(
            json!({"name": "…", "value": format!("{omitted}: watch a slice to see them"), "variablesReference": 0}),
        );
    }
    Ok(json!({"variables": all}))
}

fn evaluate(run: &Run, context: &Context, arguments: &Arguments) -> Result<Value> {
    if is_assignment(&arguments.expression) {
        bail!("The mirror is read-only, so assignments are refused.");
    }
    let presenter = Presenter::new(Reader::new(run, context, &frame(run, arguments.frame_id)?));
    let mut value = [presenter.reader.evaluate(&arguments.expression)?];
    presenter.reader.make_readable(&mut value)?;
    present(&presenter, &value[0], "result")
}

fn present(presenter: &Presenter<'_>, variable: &Variable, field: &str) -> Result<Value> {
    let entry = presenter.entry(variable, 0)?;
    Ok(json!({
        "name": entry["name"], field: entry["value"], "type": entry["type"],
        "variablesReference": entry["variablesReference"],
    }))
}

fn exception_info(run: &Run, _: &Context, arguments: &Arguments) -> Result<Value> {
    let (stop, _) = run.read(|state| stop_of(state, arguments.thread_id))?;
    let exception = stop.exception.as_ref().ok_or_else(|| error!("The program has not stopped on an exception."))?;
    let description = run.environment.config.masking().text(&exception.message);
    let mode = if run.recipe.exceptions == Exceptions::All { "always" } else { "unhandled" };
    Ok(json!({"exceptionId": exception.type_name, "description": description, "breakMode": mode}))
}
