//! `watch_value`: which line changes a value.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::launch::Waiting;
use super::reply::merge;
use super::schema::arguments;
use super::{Call, Effect, Tool, report};
use crate::error::Result;
use crate::ops::paths::Spelling;
use crate::ops::source::Source;
use crate::ops::stack;
use crate::ops::watch::{self, Finding};
use crate::session::{Session, State};
use crate::text;

pub fn tools() -> Vec<Tool> {
    vec![Tool::on_session(
        "watch_value",
        Effect::Runs,
        "From a stop, run until an expression changes. Shows the line that wrote it.",
        watch,
    )]
}

arguments! {
    struct Watch(waiting: Waiting) {
        expression: String,
    }
}

fn watch(call: &Call<'_>, session: &Arc<Session>, Watch { waiting, expression }: Watch) -> Result<Value> {
    let (run, config) = (session.started()?, call.debugger.config());
    let start = run.update(State::release)?;
    let watched = watch::watch(
        &run,
        call.context,
        &start,
        &expression,
        report::deadline(waiting.wait_ms, report::LAUNCH_WAIT_MS),
    )?;
    let show = |value: &str| text::clip(&config.masking().value(&expression, value), config.max_value_chars);
    let (found, warning) = match &watched.finding {
        Finding::Changed(after, writer) => {
            let source = writer.path().and_then(|path| Source::read(Path::new(path)).ok());
            let found = json!({
                "changed": true, "after": after.as_deref().map(show), "line": writer.line, "function": report::name_of(writer),
                "file": writer.path().map(|path| Spelling::of(&run).spell(path)),
                "source": source.as_ref().and_then(|source| source.line(writer.line)).map(|line| report::source_line(config.masking(), line.trim())),
            });
            let threaded = || stack::threads(&run, call.context, start.target).is_ok_and(|threads| threads.len() > 1);
            let warning = match after {
                None => Some("The new value cannot be read by that expression from where it was written.".into()),
                Some(_) => (!watched.by_watchpoint && threaded())
                    .then(|| "Only one thread was stepped; another may have written it meanwhile.".into()),
            };
            (found, warning)
        }
        Finding::OutOfScope => {
            (json!({}), Some("The expression's frame returned before it changed. Watch it from a caller.".into()))
        }
        Finding::OutOfTime => {
            let warning = format!(
                "Time ran out after {} steps, with no change so far. Call again to go on from here.",
                watched.steps
            );
            (json!({"complete": false}), Some(warning))
        }
        Finding::Interrupted => {
            (json!({}), Some("No change had been seen when the watch was interrupted here.".into()))
        }
    };
    let method = if watched.by_watchpoint { "watchpoint" } else { "stepping" };
    let watch = merge(
        json!({"before": show(&watched.before), "changed": false, "method": method, "steps": watched.steps}),
        found,
    );
    Ok(merge(
        report::of(call, &run, watched.outcome)?,
        json!({"complete": watch["complete"], "watch": watch, "warning": warning}),
    ))
}
