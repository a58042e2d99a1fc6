//! `watch_value`: which line changes a value.

use std::sync::Arc;

use super::launch::Waiting;
use super::report::{self, Report};
use super::schema::arguments;
use super::show::{self, ChangedPaths};
use super::{Call, Effect, Tool, control};
use crate::error::Result;
use crate::json::records;
use crate::ops::inspect::{source, stack};
use crate::ops::paths::Spelling;
use crate::ops::trace::watch::{self, After, Finding};
use crate::session::{Claim, Session};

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

records! {
    struct Watched {
        /// Absent where the watch did not begin.
        watch: Option<Findings>,
        doubts: Doubts as inline,
        report: Report as inline,
    }

    #[derive(Default)]
    struct Findings {
        /// Absent where neither has been established.
        changed: Option<bool>,
        before: String,
        after: Option<String>,
        paths: ChangedPaths as inline,
        file: Option<String>,
        line: Option<i64>,
        function: Option<String>,
        source: Option<String>,
        doubts: Doubts as inline,
        method: &'static str,
        steps: u64,
    }

    #[derive(Clone, Default)]
    struct Doubts {
        complete: Option<bool>,
        not_compared: Vec<String> as unless_empty,
    }
}

fn watch(call: &Call<'_>, session: &Arc<Session>, Watch { waiting, expression }: Watch) -> Result<Watched> {
    let (run, config) = (session.started()?, call.debugger.config());
    let Claim::Seen(start, _) = run.update(|state| state.claim_stop(None))? else {
        return Ok(Watched { watch: None, doubts: Doubts::default(), report: control::report_unseen(call, &run)? });
    };
    let deadline = report::deadline(waiting.wait_ms, report::LAUNCH_WAIT_MS);
    let watched = watch::watch(&run, call.context, &start, &expression, deadline)?;
    let not_compared = show::not_compared(config, &watched.not_compared);
    let is_complete = not_compared.is_empty() && !matches!(watched.finding, Finding::OutOfTime);
    let mut findings = Findings {
        changed: not_compared.is_empty().then_some(false),
        before: show::value(config, &expression, &watched.before.preview),
        doubts: Doubts { complete: (!is_complete).then_some(false), not_compared },
        method: if watched.by_watchpoint { "watchpoint" } else { "stepping" },
        steps: watched.steps,
        ..Findings::default()
    };
    let mut report = Report::of(call, &run, watched.outcome)?;
    match watched.finding {
        Finding::Changed { after, writer } => {
            findings.changed = Some(true);
            findings.file = Spelling::of(&run).file_of(&writer);
            findings.line = Some(writer.line);
            findings.function = Some(show::name_of(&writer));
            findings.source = source::shown_statement(config.masking(), &writer);
            match after {
                After::Value(value, comparison) => {
                    let shown = [findings.before.clone(), show::value(config, &expression, &value.preview)];
                    findings.paths.add(config, &expression, &shown, &comparison, show::new_side);
                    findings.after = shown.into_iter().next_back();
                }
                After::Failure(words) => findings.after = Some(crate::session::error_cell(&words, config.masking())),
                After::Unreadable => {
                    report.warning.add("The new value cannot be read by that expression from where it was written.");
                }
            }
            let has_other_threads = || stack::threads(&run, call.context, start.target).is_ok_and(|all| all.len() > 1);
            if !watched.by_watchpoint && has_other_threads() {
                report.warning.add("Only one thread was stepped; another may have written it meanwhile.");
            }
        }
        Finding::OutOfScope => {
            report
                .warning
                .add("The expression's block ended or its frame returned before it changed. Watch it from a caller.");
            if !watched.by_watchpoint {
                report.warning.add("Steps do not see a write by the last line that ran, if an exception then left.");
            }
        }
        Finding::OutOfTime => report.warning.add(format!(
            "Time ran out after {} steps, with no change so far. Call again to go on from here.",
            watched.steps
        )),
        Finding::Interrupted => report.warning.add("No change had been seen when the watch was interrupted here."),
    }
    Ok(Watched { doubts: findings.doubts.clone(), watch: Some(findings), report })
}
