//! Tools that set, list and remove breakpoints.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::place::{Checked, Wanted};
use super::reply::{self, merge, unless_empty};
use super::schema::arguments;
use super::{Call, Effect, Tool, report};
use crate::error::{Result, bail};
use crate::ops::source::Source;
use crate::ops::{paths, reconcile};
use crate::session::{Action, Breakpoint, Session, Tally};

const MAX_BREAKPOINTS: usize = 10_000;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session("set_breakpoint", Effect::Arranges, "Set a breakpoint or logpoint, in any state.", set).main(),
        Tool::on_session("list_breakpoints", Effect::Reads, "List breakpoints, with their hits.", list),
        Tool::on_session(
            "remove_breakpoint",
            Effect::Arranges,
            "Remove by id, by file and line, or by function.",
            remove,
        ),
        Tool::on_session("clear_breakpoints", Effect::Arranges, "Remove all breakpoints, or one file's.", clear),
    ]
}

arguments! {
    struct InFile {
        file: Option<String>,
    }

    struct Listing(within: InFile) {
        offset: Option<u64>,
    }

    struct Removal {
        breakpoint_id: Option<String>,
        file: Option<String>,
        line: Option<u64>,
        function: Option<String>,
    }
}

pub fn add(session: &Session, breakpoint: Breakpoint) -> Result<()> {
    check_supported(session, &breakpoint)?;
    session.edit_breakpoints(|breakpoints| {
        if breakpoints.len() >= MAX_BREAKPOINTS {
            bail!("The limit of {MAX_BREAKPOINTS} breakpoints is reached. Remove some.");
        }
        breakpoints.push(Arc::new(breakpoint));
        Ok(())
    })
}

fn apply(call: &Call<'_>, session: &Session) -> Result<()> {
    session.run().map_or(Ok(()), |run| reconcile::apply(&run, call.context))
}

fn tally(session: &Session, breakpoint: &Breakpoint) -> Tally {
    session.run().and_then(|run| run.read(|state| state.tallies.get(&breakpoint.key).cloned())).unwrap_or_default()
}

/// Refuses a function breakpoint where the adapter is known to have none.
fn check_supported(session: &Session, breakpoint: &Breakpoint) -> Result<()> {
    let by_name = session.adapter.clone().filter(|adapter| !session.language.has_function_breakpoints(adapter));
    let by_capability = session.run().and_then(|run| {
        run.read(|state| {
            let target = state.debugged().next()?;
            (!target.supports("supportsFunctionBreakpoints")).then(|| target.name().to_owned())
        })
    });
    match by_name.or(by_capability).filter(|_| breakpoint.function().is_some()) {
        Some(adapter) => bail!("{}", reconcile::no_function_breakpoints(&adapter)),
        None => Ok(()),
    }
}

fn set(call: &Call<'_>, session: &Arc<Session>, wanted: Wanted) -> Result<Value> {
    let Checked { breakpoint, warning } = wanted.check(session, &session.cwd())?;
    add(session, breakpoint.clone())?;
    apply(call, session)?;
    let tally = tally(session, &breakpoint);
    let mut reply = merge(describe(&breakpoint, &tally), json!({"breakpointId": breakpoint.id, "warning": warning}));
    (reply["id"], reply["hits"]) = (Value::Null, Value::Null);
    if !tally.verified
        && session.run().is_some_and(|run| run.read(|state| state.targets.values().any(|target| target.ready)))
    {
        let cause = tally.message.as_deref().unwrap_or("Its code has not been loaded, or does not exist.");
        reply = merge(reply, json!({"warning": format!("The breakpoint is not bound yet. {cause}")}));
    }
    let Some(line) = breakpoint.line() else {
        let message = format!("Function breakpoint set on {}", breakpoint.function().unwrap_or_default());
        return Ok(merge(reply, json!({"message": message})));
    };
    let number = tally.bound_line.unwrap_or(line.number);
    let context = Source::read(&line.path)
        .ok()
        .and_then(|source| report::source_context(call.debugger.config().masking(), &source, number, 2));
    Ok(merge(
        reply,
        json!({
            "content": context.as_ref().map(|context| &context["lineContent"]), "context": context,
            "message": format!("Breakpoint set at {}:{number}", line.file),
            "warning": (number != line.number).then(|| format!("The debugger moved the breakpoint from line {} to line {number}.", line.number)),
        }),
    ))
}

fn describe(breakpoint: &Breakpoint, tally: &Tally) -> Value {
    let place = match breakpoint.line() {
        Some(line) => json!({
            "file": line.file, "line": tally.bound_line.unwrap_or(line.number), "requestedLine": line.number,
            "anchor": line.anchor.as_ref().map(|statement| json!({"statement": statement})),
        }),
        None => {
            json!({"functionName": breakpoint.function(), "boundFile": tally.bound_file, "boundLine": tally.bound_line})
        }
    };
    merge(
        place,
        json!({
            "id": breakpoint.id, "verified": tally.verified, "hits": tally.hits, "message": tally.message,
            "condition": breakpoint.condition, "hitCondition": breakpoint.hit_condition.as_ref().map(|(written, _)| written),
            "logMessage": if let Action::Log { message, .. } = &breakpoint.action { Some(message) } else { None },
            "suspendPolicy": breakpoint.thread_only.then_some("thread"),
        }),
    )
}

/// Picks the breakpoints of one file under any of its spellings, or all of them.
struct FileFilter(Option<(String, PathBuf)>);

impl FileFilter {
    fn new(cwd: &Path, file: Option<String>) -> Self {
        Self(file.map(|file| (file.clone(), paths::real(paths::absolute(cwd, &file)))))
    }

    fn admits(&self, breakpoint: &Breakpoint) -> bool {
        self.0
            .as_ref()
            .is_none_or(|(file, real)| breakpoint.line().is_some_and(|line| line.file == *file || line.real == *real))
    }
}

fn list(_: &Call<'_>, session: &Arc<Session>, Listing { within, offset }: Listing) -> Result<Value> {
    let filter = FileFilter::new(&session.cwd(), within.file);
    let mut all = session.breakpoints();
    all.retain(|breakpoint| filter.admits(breakpoint));
    all.sort_by(|a, b| {
        a.line().map(|line| (&line.path, line.number)).cmp(&b.line().map(|line| (&line.path, line.number)))
    });
    let offset = offset.unwrap_or(0) as usize;
    let page = reply::take_within(
        all.iter().skip(offset).map(|breakpoint| describe(breakpoint, &tally(session, breakpoint))),
        reply::LIST_BYTES,
    );
    let truncation = reply::rest_of(all.len(), offset, &page);
    let (functions, lines): (Vec<_>, Vec<_>) = page.into_iter().partition(|entry| entry["functionName"].is_string());
    Ok(json!({
        "count": lines.len(), "breakpoints": lines, "functionCount": functions.len(), "functionBreakpoints": functions,
        "truncation": truncation,
    }))
}

fn take_out(call: &Call<'_>, session: &Session, doomed: impl Fn(&Breakpoint) -> bool) -> Result<Vec<Arc<Breakpoint>>> {
    let mut removed = session.breakpoints();
    removed.retain(|breakpoint| doomed(breakpoint));
    let keys: std::collections::HashSet<u64> = removed.iter().map(|breakpoint| breakpoint.key).collect();
    session.edit_breakpoints(|breakpoints| breakpoints.retain(|held| !keys.contains(&held.key)));
    apply(call, session)?;
    Ok(removed)
}

fn remove(call: &Call<'_>, session: &Arc<Session>, removal: Removal) -> Result<Value> {
    let removed = match removal {
        Removal { breakpoint_id: Some(id), .. } => take_out(call, session, |breakpoint| breakpoint.id == id)?,
        Removal { function: Some(name), .. } => {
            take_out(call, session, |breakpoint| breakpoint.function() == Some(name.trim()))?
        }
        Removal { file: file @ Some(_), line: Some(number), .. } => {
            let (filter, number) = (FileFilter::new(&session.cwd(), file), Some(number as i64));
            take_out(call, session, |breakpoint| {
                filter.admits(breakpoint)
                    && (breakpoint.line().map(|line| line.number) == number
                        || tally(session, breakpoint).bound_line == number)
            })?
        }
        _ => bail!("Give `breakpointId`, or `file` and `line`, or `function`."),
    };
    if removed.is_empty() {
        bail!("No breakpoint matches, so none was removed. See list_breakpoints.");
    }
    let described: Vec<_> =
        removed.iter().map(|breakpoint| describe(breakpoint, &tally(session, breakpoint))).collect();
    Ok(json!({"message": format!("Removed {} breakpoint(s)", removed.len()), "removed": described}))
}

fn clear(call: &Call<'_>, session: &Arc<Session>, InFile { file }: InFile) -> Result<Value> {
    let filter = FileFilter::new(&session.cwd(), file);
    let removed = take_out(call, session, |breakpoint| filter.admits(breakpoint))?;
    let files: std::collections::BTreeSet<_> =
        removed.iter().filter_map(|breakpoint| Some(&breakpoint.line()?.file)).collect();
    Ok(json!({"message": format!("Cleared {} breakpoint(s)", removed.len()), "cleared": removed.len(), "files": files}))
}

/// Warns of breakpoints that the adapter has moved, and of function names that it has not bound.
pub fn launch_warning(session: &Session, report: &Value) -> Value {
    let ended = report["state"] == "stopped";
    let warn = |breakpoint: &Arc<Breakpoint>| match (breakpoint.line(), tally(session, breakpoint)) {
        (Some(line), Tally { bound_line: Some(bound), .. }) if bound != line.number => {
            Some(format!("The debugger moved the breakpoint at {}:{} to line {bound}.", line.file, line.number))
        }
        (None, tally) if !tally.verified && report["state"] != "initializing" => {
            let name = breakpoint.function()?;
            Some(format!(
                "The function breakpoint `{name}` {}.",
                if ended { "never bound" } else { "has not bound yet" }
            ))
        }
        _ => None,
    };
    json!({"warning": unless_empty(session.breakpoints().iter().filter_map(warn).take(8).collect::<Vec<_>>().join(" "))})
}
