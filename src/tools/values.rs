//! Tools that read and change a paused program's values.

use std::sync::Arc;

use super::present::{self, Entry, Facts, List, Presenter};
use super::reply::{self, Truncation};
use super::schema::arguments;
use super::{Call, Effect, Tool, report, show};
use crate::dap::preview;
use crate::error::{Result, bail};
use crate::json::{ToJson, records};
use crate::ops::inspect::values::Reader;
use crate::ops::paths::Spelling;
use crate::session::{LongText, Session};
use crate::text::{self, Masking};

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
        /// Unmask this result
        reveal: Option<bool>,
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

records! {
    struct FrameLocals {
        frame: Place,
        list: List as inline,
        scope_name: Option<String>,
    }

    struct Place {
        name: String,
        file: Option<String>,
        line: i64,
    }

    struct Children {
        list: List as inline,
        variables_reference: u64,
    }

    #[derive(Default)]
    struct Evaluated {
        result: String,
        facts: Facts as inline,
        truncation: Option<Truncation>,
        children: Option<List> as inline,
    }

    struct Assigned {
        name: String,
        value: String,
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

fn locals(call: &Call<'_>, session: &Arc<Session>, arguments: Locals) -> Result<FrameLocals> {
    let (names, run) = (required_names(call, arguments.names)?, session.started()?);
    // Without an id, the reply says where the program has stopped.
    if arguments.frame_id.is_none() {
        call.context.carry(&run.read(|state| state.current_stop())?);
    }
    let (reader, frame) = present::frame(&run, call.context, arguments.frame_id)?;
    let presenter = Presenter::new(reader);
    let (locals, scope_name) =
        presenter.reader.locals(arguments.include_special.unwrap_or(false) || names.is_some())?;
    Ok(FrameLocals {
        frame: Place { name: show::name_of(&frame), file: Spelling::of(&run).file_of(&frame), line: frame.line },
        list: presenter.choose("", locals, names, arguments.offset.unwrap_or(0), 0)?,
        scope_name,
    })
}

fn scopes(call: &Call<'_>, session: &Arc<Session>, Scopes { frame_id }: Scopes) -> Result<present::Scopes> {
    let run = session.started()?;
    Presenter::new(present::frame(&run, call.context, Some(frame_id))?.0).scopes()
}

fn variables(call: &Call<'_>, session: &Arc<Session>, arguments: Variables) -> Result<Children> {
    let (names, run) = (required_names(call, arguments.names)?, session.started()?);
    let (reader, parent) = present::parent(&run, call.context, arguments.scope)?;
    let presenter = Presenter::new(reader);
    let (offset, depth) = (arguments.browse.offset.unwrap_or(0), arguments.browse.depth.unwrap_or(1).saturating_sub(1));
    let list = if parent.is_scope || names.is_some() {
        presenter.choose(
            &parent.variable.name,
            presenter.reader.all_children(&parent.variable)?,
            names,
            offset,
            depth,
        )?
    } else {
        presenter.children(&parent.variable, offset, depth, reply::LIST_BYTES)?
    };
    Ok(Children { list, variables_reference: arguments.scope })
}

fn evaluate(call: &Call<'_>, session: &Arc<Session>, arguments: Evaluate) -> Result<Evaluated> {
    if arguments.expression.trim().is_empty() {
        bail!("`expression` is empty. Give one to evaluate.");
    }
    let run = session.started()?;
    let (reader, _) = present::frame(&run, call.context, arguments.frame_id)?;
    let presenter = Presenter::new(Reader {
        deadline: report::deadline(arguments.timeout.filter(|ms| *ms > 0), DEFAULT_EVALUATION_MS),
        masking: if arguments.reveal == Some(true) { Masking(false) } else { reader.masking },
        ..reader
    });
    let Browse { depth, offset } = arguments.browse;
    if let (Some(offset @ 1..), Some(kept)) = (offset, presenter.reader.kept_text(&arguments.expression)) {
        return Ok(text_page(&kept, offset as usize));
    }
    let mut value = presenter.reader.evaluate(&arguments.expression)?;
    if let (Some(offset), 0) = (offset, value.variables_reference) {
        return Ok(text_page(&*presenter.reader.whole_text(&value)?, offset as usize));
    }
    presenter.reader.make_readable(std::slice::from_mut(&mut value))?;
    let Entry { value: result, facts, expandable, .. } = presenter.entry("", &value, 0)?;
    let mut reply = Evaluated { result, facts, ..Evaluated::default() };
    if expandable && (offset.is_some() || depth.is_some_and(|depth| depth > 0)) {
        let (offset, depth) = (offset.unwrap_or(0), depth.unwrap_or(1).saturating_sub(1));
        reply.children =
            Some(presenter.children(&value, offset, depth, reply::LIST_BYTES.saturating_sub(reply.size()))?);
    } else if reply.facts.truncated || (!expandable && preview::is_cut_text(&value.value)) {
        let notice = Some("To page through the whole value, call again with offset 0.");
        reply.truncation = Some(Truncation { next_offset: Some(0), notice, ..Truncation::default() });
    }
    Ok(reply)
}

fn text_page(whole: &LongText, offset: usize) -> Evaluated {
    let is_ascii = whole.chars == whole.text.len();
    let start = if is_ascii { Some(offset) } else { whole.text.char_indices().nth(offset).map(|(at, _)| at) };
    let mut page = text::head(start.and_then(|start| whole.text.get(start..)).unwrap_or_default(), TEXT_PAGE_BYTES);
    while page.size() > reply::LIST_BYTES {
        page = text::head(page, page.len() * 3 / 4);
    }
    let truncation = Truncation::of_page(whole.chars, offset, page.chars().count());
    let facts = Facts { r#type: whole.type_name.clone(), truncated: truncation.is_some(), ..Facts::default() };
    Evaluated { result: page.to_owned(), facts, truncation, children: None }
}

fn set_variable(call: &Call<'_>, session: &Arc<Session>, arguments: SetVariable) -> Result<Assigned> {
    let (run, SetVariable { name, value, frame_id }) = (session.started()?, arguments);
    let (reader, _) = present::frame(&run, call.context, frame_id)?;
    reader.assign(&name, &value)?;
    let value = show::value(call.debugger.config(), &name, &reader.readable(&name)?.value);
    Ok(Assigned { name, value })
}
