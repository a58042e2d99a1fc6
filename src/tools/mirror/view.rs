//! Answers an IDE's inspection requests with the ids, previews and masking that the agent gets.
//!
//! Nothing here carries a stop: one that only the IDE has seen is still news to the agent.

use serde::Deserialize;
use serde_json::Value;

use crate::adapters::Exceptions;
use crate::dap::requests::{StackTrace, ThreadList};
use crate::dap::{self, ExceptionInfo, RawRequest, Source, StackFrame, Thread};
use crate::error::{Attempt, Result, bail, error};
use crate::json::{ToJson, records};
use crate::ops::inspect::stack;
use crate::ops::paths::{self, Spelling};
use crate::session::{Context, Run};
use crate::tools::present::{self, Entry, Facts, Presenter};
use crate::tools::show;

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

records! {
    struct Variables {
        variables: Vec<Variable>,
    }

    struct Variable {
        name: String,
        value: String,
        facts: Facts as inline,
    }

    struct Evaluated {
        result: String,
        facts: Facts as inline,
    }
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
    let arguments = dap::from_body(request.arguments.clone()).attempt("read the arguments");
    Some(arguments.and_then(|arguments| answer(run, context, &arguments)))
}

fn threads(run: &Run, context: &Context, _: &Arguments) -> Result<Value> {
    let all = stack::all_threads(run, context)?.into_iter();
    Ok(dap::to_body(&ThreadList {
        threads: all.map(|known| Thread { id: known.id as i64, name: known.name }).collect(),
    }))
}

fn stack_trace(run: &Run, context: &Context, arguments: &Arguments) -> Result<Value> {
    let (stop, thread) = run.read(|state| state.stop_of_thread(Some(arguments.thread_id)))?;
    let frames = stack::of_thread(run, context, &stop, thread)?;
    let rest = frames.get(arguments.start_frame..).unwrap_or_default();
    let wanted = rest.get(..arguments.levels).filter(|some| !some.is_empty()).unwrap_or(rest);
    let describe = |(shown, frame): (show::Frame, &StackFrame)| {
        // The IDE does not know the program's folder, which the agent's own spelling of a path may rely on.
        let file = shown.file.map(|file| paths::absolute(&run.recipe.cwd, &file)).filter(|file| file.is_file());
        StackFrame {
            id: shown.id as i64,
            name: shown.name,
            source: file.map(|file| Source::at(file.to_string_lossy().into())),
            line: frame.line,
            column: frame.column.max(1),
            presentation_hint: (!stop.dialect.is_user_frame(frame)).then(|| "subtle".into()),
        }
    };
    let stack_frames =
        show::frames(run, &stop, &Spelling::of(run), wanted)?.into_iter().zip(wanted).map(describe).collect();
    Ok(dap::to_body(&StackTrace { stack_frames, total_frames: frames.len() }))
}

fn scopes(run: &Run, context: &Context, arguments: &Arguments) -> Result<Value> {
    Ok(Presenter::new(present::frame(run, context, arguments.frame_id)?.0).scopes()?.to_value())
}

fn variables(run: &Run, context: &Context, arguments: &Arguments) -> Result<Value> {
    // The agent holds the token too, so the mirror may show no more than the tools do.
    if run.environment.config.explicit_variables {
        bail!("DEBUG_MCP_VARIABLE_ACCESS is explicit, so variables are not listed. Watch an expression instead.");
    }
    let (reader, parent) = present::parent(run, context, arguments.variables_reference)?;
    let presenter = Presenter::new(reader);
    let asked = Some(arguments.count).filter(|count| (1..=MAX_CHILDREN).contains(count));
    let mut page =
        presenter.reader.children(&parent.variable, arguments.start.into(), asked.unwrap_or(MAX_CHILDREN))?;
    presenter.reader.make_readable(&mut page.variables)?;
    let mut variables = vec![];
    for child in &page.variables {
        let Entry { name, value, facts, .. } = presenter.entry(&parent.variable.name, child, 0)?;
        variables.push(Variable { name, value, facts });
    }
    if asked.is_none() && page.rest != Some(0) {
        let omitted = page.rest.map_or_else(|| "more".to_owned(), |count| format!("{count} more"));
        let value = format!("{omitted}: watch a slice to see them");
        variables.push(Variable { name: "…".into(), value, facts: Facts::default() });
    }
    Ok(Variables { variables }.to_value())
}

fn evaluate(run: &Run, context: &Context, arguments: &Arguments) -> Result<Value> {
    let presenter = Presenter::new(present::frame(run, context, arguments.frame_id)?.0);
    if presenter.reader.dialect.is_assignment(&arguments.expression) {
        bail!("The mirror is read-only, so assignments are refused.");
    }
    let Entry { value, facts, .. } = presenter.entry("", &presenter.reader.readable(&arguments.expression)?, 0)?;
    Ok(Evaluated { result: value, facts }.to_value())
}

fn exception_info(run: &Run, _: &Context, arguments: &Arguments) -> Result<Value> {
    let (stop, _) = run.read(|state| state.stop_of_thread(Some(arguments.thread_id)))?;
    let exception = stop.exception.as_ref().ok_or_else(|| error!("The program has not stopped on an exception."))?;
    Ok(dap::to_body(&ExceptionInfo {
        exception_id: exception.type_name.clone(),
        description: Some(run.environment.config.masking().text(&exception.message).into_owned()),
        break_mode: Some(if run.recipe.exceptions == Exceptions::All { "always" } else { "unhandled" }.into()),
        ..ExceptionInfo::default()
    }))
}
