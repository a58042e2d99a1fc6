//! The tool that pages through the transcript.

use std::sync::Arc;

use super::schema::arguments;
use super::{Call, Effect, Tool, reply};
use crate::error::Result;
use crate::json::records;
use crate::session::{self, Category, Session};

const DEFAULT_LIMIT: u64 = 100;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session("get_output", Effect::Reads, "Page through all the program's output and logpoints.", output)
            .main(),
    ]
}

arguments! {
    struct Since {
        /// The last reply's nextSince
        since: Option<u64>,
        limit: Option<u64>,
    }
}

records! {
    #[derive(Default)]
    struct Output {
        entries: Vec<Entry>,
        has_more: bool,
        next_since: u64,
        dropped: u64,
        dropped_bytes: u64,
        session_id: String,
    }

    struct Entry {
        seq: u64,
        category: &'static str,
        output: String,
        timestamp: u64,
    }
}

fn output(_: &Call<'_>, session: &Arc<Session>, arguments: Since) -> Result<Output> {
    let since = arguments.since.unwrap_or(0);
    let limit = arguments.limit.unwrap_or(DEFAULT_LIMIT).max(1) as usize;
    let show = |entry: &session::Entry| Entry {
        seq: entry.seq,
        category: if entry.category == Category::Stdout { "stdout" } else { "stderr" },
        output: entry.output.clone(),
        timestamp: entry.timestamp,
    };
    let mut page = Output { session_id: session.id.clone(), ..Output::default() };
    if let Some(run) = session.run() {
        run.settle_output();
        run.update(|state| {
            let output = state.transcript_mut().output_mut();
            (page.dropped, page.dropped_bytes) = output.dropped();
            page.entries = reply::take_within(output.after(since).take(limit).map(show), reply::LIST_BYTES);
            page.has_more = output.after(since).nth(page.entries.len()).is_some();
        });
    }
    Ok(Output { next_since: page.entries.last().map_or(since, |last| last.seq), ..page })
}
