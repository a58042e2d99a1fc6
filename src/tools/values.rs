//! Tools that read and change a paused program's values.

use std::sync::Arc;

use serde_json::{Value, json};

use super::present::Presenter;
use super::reply::{self, merge, unless_empty};
use super::schema::arguments;
use super::{Call, Effect, Tool, report};
use crate::error::{Result, bail};
use crate::ops::inspect::{self, Reader};
use crate::ops::paths::Spelling;
use crate::ops::stack;
use crate::session::{FrameRef, LongText, Run, Session, State};
use crate::text;

const DEFAULT_EVALUATION_MS: u64 = 30_000;
/// JSON may take six bytes for one, so a page of text may need cutting again; most fit at once.
const TEXT_PAGE_BYTES: usize = 20_000;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session("evaluate_expression", Effect::Runs, "Evaluate or assign in the paused frame.", evaluate)
            .main(),
        Tool::on_session("get_local_variables", Effect::Reads, "A frame's arguments and locals.", locals),
        Tool::on_session("get_scopes", Effect::Reads, "A frame's scopes.", scopes),
        Tool::on_session("get_variables", Effect::Reads, "The children of a scope or value.", variables),
        Tool::on_session("set_variable", Effect::Runs, "Set a variable to an expression's value.", set_variable),
    ]
}

arguments! {
    struct Browse {
        /// Levels of children to include
        depth: Option<u64>,
        /// Page on through items or text
        offset: Option<u64>,
    }

    struct Evaluate(browse: Browse) {
        expression: String,
        frame_id: Option<u64>,
        /// ms
        timeout: Option<u64>,
    }

    struct Locals {
        include_special: Option<bool>,
        names: Option<Vec<String>>,
        frame_id: Option<u64>,
        offset: Option<u64>,
    }

    struct Scopes {
        frame_id: u64,
    }

    struct Variables(browse: Browse) {
        /// A variablesReference
        scope: u64,
        names: Option<Vec<String>>,
    }

    struct SetVariable {
        name: String,
        value: String,
        frame_id: Option<u64>,
    }
}

fn frame(run: &Run, id: Option<u64>) -> Result<FrameRef> {
    match id {
        Some(id) => run.update(|state| state.paused().and_then(|_| state.handles.frame(id))),
        None => stack::selected_frame(&*run.update(State::paused)?),
    }
}

/// An empty list of names asks for everything, as no list does.
fn required_names(call: &Call<'_>, names: Option<Vec<String>>) -> Result<Option<Vec<String>>> {
    match names.filter(|names| !names.is_empty()) {
        None if call.debugger.config().explicit_variables => {
            bail!(
                "DEBUG_MCP_VARIABLE_ACCESS is explicit, so `names` is required. Name the variables, or use evaluate_expression."
            )
        }
        names => Ok(names),
    }
}

fn locals(call: &Call<'_>, session: &Arc<Session>, arguments: Locals) -> Result<Value> {
    let (names, run) = (required_names(call, arguments.names)?, session.started()?);
    let frame = frame(&run, arguments.frame_id)?;
    let presenter = Presenter::new(Reader::new(&run, call.context, &frame));
    let (locals, scope) = presenter.reader.locals(arguments.include_special.unwrap_or(false) || names.is_some())?;
    let file = frame.frame.path().map(|path| Spelling::of(&run).spell(path));
    let place = json!({"frame": {"name": report::name_of(&frame.frame), "file": file, "line": frame.frame.line}, "scopeName": scope});
    Ok(merge(presenter.choose(locals, names, arguments.offset.unwrap_or(0), 0)?, place))
}

fn scopes(call: &Call<'_>, session: &Arc<Session>, Scopes { frame_id }: Scopes) -> Result<Value> {
    let run = session.started()?;
    Presenter::new(Reader::new(&run, call.context, &frame(&run, Some(frame_id))?)).scopes()
}

fn variables(call: &Call<'_>, session: &Arc<Session>, arguments: Variables) -> Result<Value> {
    let (names, run) = (required_names(call, arguments.names)?, session.started()?);
    let parent = run.update(|state| state.paused().and_then(|_| state.handles.value(arguments.scope)))?;
    let presenter = Presenter::new(Reader::of_value(&run, call.context, &parent));
    let (offset, depth) = (arguments.browse.offset.unwrap_or(0), arguments.browse.depth.unwrap_or(1).saturating_sub(1));
    let list = if parent.is_scope || names.is_some() {
        presenter.choose(presenter.reader.all_children(&parent.variable)?, names, offset, depth)?
    } else {
        let page = presenter.reader.children(&parent.variable, offset, call.debugger.config().max_variables as u64)?;
        presenter.list("variables", page, offset, depth, reply::LIST_BYTES)?
    };
    Ok(merge(list, json!({"variablesReference": arguments.scope})))
}

fn evaluate(call: &Call<'_>, session: &Arc<Session>, arguments: Evaluate) -> Result<Value> {
    if arguments.expression.trim().is_empty() {
        bail!("`expression` is empty. Give one to evaluate.");
    }
    let run = session.started()?;
    let deadline = report::deadline(arguments.timeout.filter(|ms| *ms > 0), DEFAULT_EVALUATION_MS);
    let presenter =
        Presenter::new(Reader { deadline, ..Reader::new(&run, call.context, &frame(&run, arguments.frame_id)?) });
    let Browse { depth, offset } = arguments.browse;
    if let (Some(offset @ 1..), Some(kept)) = (offset, presenter.reader.kept_text(&arguments.expression)) {
        return Ok(text_page(&kept, offset as usize));
    }
    let mut value = [presenter.reader.evaluate(&arguments.expression)?];
    if let (Some(offset), 0) = (offset, value[0].variables_reference) {
        return Ok(text_page(&*presenter.reader.whole_text(&value[0])?, offset as usize));
    }
    presenter.reader.make_readable(&mut value)?;
    let mut reply = presenter.entry(&value[0], 0)?;
    (reply["result"], reply["name"]) = (reply["value"].take(), Value::Null);
    let opens = reply["expandable"].take() == true;
    if opens && (offset.is_some() || depth.is_some_and(|depth| depth > 0)) {
        let (offset, depth) = (offset.unwrap_or(0), depth.unwrap_or(1).saturating_sub(1));
        let page = presenter.reader.children(&value[0], offset, call.debugger.config().max_variables as u64)?;
        let bytes = reply::LIST_BYTES.saturating_sub(reply::size(&reply));
        return Ok(merge(reply, presenter.list("variables", page, offset, depth, bytes)?));
    }
    let looks_cut = |text: &str| text.len() > 60 && (text.contains('…') || text.contains("..."));
    if reply["truncated"] == true || (!opens && looks_cut(&value[0].value)) {
        reply["truncation"] =
            json!({"nextOffset": 0, "notice": "To page through the whole value, call again with offset 0."});
    }
    Ok(reply)
}

fn text_page(whole: &LongText, offset: usize) -> Value {
    let is_ascii = whole.chars == whole.text.len();
    let start = if is_ascii { Some(offset) } else { whole.text.char_indices().nth(offset).map(|(at, _)| at) };
    let mut page = text::head(start.and_then(|start| whole.text.get(start..)).unwrap_or_default(), TEXT_PAGE_BYTES);
    while reply::size(&page.into()) > reply::LIST_BYTES {
        page = text::head(page, page.len() * 3 / 4);
    }
    let next = offset + page.chars().count();
    let more = next < whole.chars;
    json!({
        "result": page, "type": whole.type_name, "variablesReference": 0, "truncated": unless_empty(more),
        "truncation": more.then(|| json!({"omitted": whole.chars - next, "nextOffset": next})),
    })
}

fn set_variable(
    call: &Call<'_>,
    session: &Arc<Session>,
    SetVariable { name, value, frame_id }: SetVariable,
) -> Result<Value> {
    let run = session.started()?;
    let frame = frame(&run, frame_id)?;
    Reader::new(&run, call.context, &frame).assign(&name, &value)?;
    let config = call.debugger.config();
    let read_back = inspect::preview(&run, call.context, &frame, &name)?;
    Ok(json!({"value": text::clip(&config.masking().value(&name, &read_back), config.max_value_chars), "name": name}))
}
