//! Tools that set, list and remove breakpoints.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::place::{Checked, Wanted};
use super::reply::{self, Truncation, Warnings};
use super::schema::arguments;
use super::show::SourceContext;
use super::{Call, Effect, Tool};
use crate::dap::Capability;
use crate::error::{Result, bail};
use crate::json::records;
use crate::ops::inspect::source::Source;
use crate::ops::{paths, stops};
use crate::session::{self, Action, Activity, Breakpoint, Session, Stage, Tally};

const MAX_BINDING_WARNINGS: usize = 8;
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

records! {
    struct Described {
        id: Option<String>,
        file: Option<String>,
        line: Option<i64>,
        function_name: Option<String>,
        verified: bool,
        hits: Option<u64>,
        requested_line: Option<i64>,
        bound_file: Option<String>,
        bound_line: Option<i64>,
        anchor: Option<Anchor>,
        condition: Option<String>,
        hit_condition: Option<String>,
        log_message: Option<String>,
        suspend_policy: Option<&'static str>,
        message: Option<String>,
    }

    struct Anchor {
        statement: String,
    }

    struct Set {
        breakpoint_id: String,
        described: Described as inline,
        warning: Warnings,
        content: Option<String>,
        context: Option<SourceContext>,
    }

    struct Listed {
        count: usize,
        breakpoints: Vec<Described>,
        function_count: usize,
        function_breakpoints: Vec<Described>,
        truncation: Option<Truncation>,
    }

    struct Removed {
        message: String,
        removed: Vec<Described>,
    }

    struct Cleared {
        message: String,
        cleared: usize,
        files: Vec<String>,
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
    session.run().map_or(Ok(()), |run| stops::breakpoints::reconcile(&run, call.context))
}

fn tally(session: &Session, breakpoint: &Breakpoint) -> Tally {
    session.run().map(|run| run.read(|state| state.breakpoints().tally(breakpoint.key).clone())).unwrap_or_default()
}

/// Refuses a function breakpoint where the adapter is known to have none.
fn check_supported(session: &Session, breakpoint: &Breakpoint) -> Result<()> {
    let by_name = session.adapter.clone().filter(|adapter| !session.language.has_function_breakpoints(adapter));
    let by_capability = session.run().and_then(|run| {
        run.read(|state| {
            let target = state.debugged().next()?;
            (!target.supports(Capability::FunctionBreakpoints)).then(|| target.name().to_owned())
        })
    });
    match by_name.or(by_capability).filter(|_| breakpoint.function().is_some()) {
        Some(adapter) => bail!("{}", session::no_function_breakpoints(&adapter)),
        None => Ok(()),
    }
}

fn set(call: &Call<'_>, session: &Arc<Session>, wanted: Wanted) -> Result<Set> {
    let Checked { breakpoint, warning: misgiving } = wanted.check(session, &session.cwd())?;
    add(session, breakpoint.clone())?;
    apply(call, session)?;
    let tally = tally(session, &breakpoint);
    let mut warning = Warnings::default();
    warning.add_all(misgiving);
    let is_running =
        |run: Arc<session::Run>| run.read(|state| state.targets().any(|target| target.has_reached(Stage::Ready)));
    if !tally.verified && session.run().is_some_and(is_running) {
        let cause = tally.message.as_deref().unwrap_or("Its code has not been loaded, or does not exist.");
        warning.add(format!("The breakpoint is not bound yet. {cause}"));
    }
    let mut context = None;
    let message = match breakpoint.line() {
        None => format!("Function breakpoint set on {}", breakpoint.function().unwrap_or_default()),
        Some(line) => {
            let number = tally.bound_line.unwrap_or(line.number);
            if number != line.number {
                warning.add(format!("The debugger moved the breakpoint from line {} to line {number}.", line.number));
            }
            let masking = call.debugger.config().masking();
            context = Source::read(&line.path).ok().and_then(|source| SourceContext::of(masking, &source, number, 2));
            format!("Breakpoint set at {}:{number}", line.file)
        }
    };
    Ok(Set {
        breakpoint_id: breakpoint.id.clone(),
        described: Described { id: None, hits: None, message: Some(message), ..describe(&breakpoint, &tally) },
        warning,
        content: context.as_ref().map(|context| context.line_content.clone()),
        context,
    })
}

fn describe(breakpoint: &Breakpoint, tally: &Tally) -> Described {
    let line = breakpoint.line();
    Described {
        id: Some(breakpoint.id.clone()),
        file: line.map(|line| line.file.clone()),
        line: line.map(|line| tally.bound_line.unwrap_or(line.number)),
        function_name: breakpoint.function().map(str::to_owned),
        verified: tally.verified,
        hits: Some(tally.hits),
        requested_line: line.map(|line| line.number),
        bound_file: tally.bound_file.clone().filter(|_| line.is_none()),
        bound_line: tally.bound_line.filter(|_| line.is_none()),
        anchor: line.and_then(|line| line.anchor.clone()).map(|statement| Anchor { statement }),
        condition: breakpoint.condition.clone(),
        hit_condition: breakpoint.hit_condition.as_ref().map(|(written, _)| written.clone()),
        log_message: if let Action::Log { message, .. } = &breakpoint.action { Some(message.clone()) } else { None },
        suspend_policy: breakpoint.thread_only.then_some("thread"),
        message: tally.message.clone(),
    }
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

fn list(_: &Call<'_>, session: &Arc<Session>, Listing { within, offset }: Listing) -> Result<Listed> {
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
    let truncation = Truncation::of_page(all.len(), offset, page.len());
    let (functions, lines): (Vec<_>, Vec<_>) = page.into_iter().partition(|entry| entry.function_name.is_some());
    Ok(Listed {
        count: lines.len(),
        breakpoints: lines,
        function_count: functions.len(),
        function_breakpoints: functions,
        truncation,
    })
}

fn take_out(call: &Call<'_>, session: &Session, doomed: impl Fn(&Breakpoint) -> bool) -> Result<Vec<Arc<Breakpoint>>> {
    let mut removed = session.breakpoints();
    removed.retain(|breakpoint| doomed(breakpoint));
    let keys: HashSet<u64> = removed.iter().map(|breakpoint| breakpoint.key).collect();
    session.edit_breakpoints(|breakpoints| breakpoints.retain(|held| !keys.contains(&held.key)));
    apply(call, session)?;
    Ok(removed)
}

fn remove(call: &Call<'_>, session: &Arc<Session>, removal: Removal) -> Result<Removed> {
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
    Ok(Removed { message: format!("Removed {} breakpoint(s)", removed.len()), removed: described })
}

fn clear(call: &Call<'_>, session: &Arc<Session>, InFile { file }: InFile) -> Result<Cleared> {
    let filter = FileFilter::new(&session.cwd(), file);
    let removed = take_out(call, session, |breakpoint| filter.admits(breakpoint))?;
    let files: BTreeSet<_> = removed.iter().filter_map(|breakpoint| Some(breakpoint.line()?.file.clone())).collect();
    let cleared = removed.len();
    Ok(Cleared { message: format!("Cleared {cleared} breakpoint(s)"), cleared, files: files.into_iter().collect() })
}

/// Warns of breakpoints that the adapter has moved, and of function names that it has not bound.
pub fn binding_warnings(session: &Session, activity: Activity) -> Vec<String> {
    let warn = |breakpoint: &Arc<Breakpoint>| match (breakpoint.line(), tally(session, breakpoint)) {
        (Some(line), Tally { bound_line: Some(bound), .. }) if bound != line.number => {
            Some(format!("The debugger moved the breakpoint at {}:{} to line {bound}.", line.file, line.number))
        }
        (None, tally) if !tally.verified && activity != Activity::Initializing => {
            let how = if activity == Activity::Stopped { "never bound" } else { "has not bound yet" };
            Some(format!("The function breakpoint `{}` {how}.", breakpoint.function()?))
        }
        _ => None,
    };
    session.breakpoints().iter().filter_map(warn).take(MAX_BINDING_WARNINGS).collect()
}
