//! The tool that pages through the transcript.

use std::sync::Arc;

use serde_json::{Value, json};

use super::schema::arguments;
use super::{Call, Effect, Tool, reply};
use crate::error::Result;
use crate::session::Session;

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

fn output(_: &Call<'_>, session: &Arc<Session>, arguments: Since) -> Result<Value> {
    let since = arguments.since.unwrap_or(0);
    let limit = arguments.limit.unwrap_or(DEFAULT_LIMIT).max(1) as usize;
    let (mut entries, mut has_more, mut dropped) = (vec![], false, (0, 0));
    if let Some(run) = session.run() {
        run.settle_output();
        run.update(|state| {
            dropped = (state.output.dropped, state.output.dropped_bytes);
            entries =
                reply::take_within(state.output.after(since).take(limit).map(|entry| json!(entry)), reply::LIST_BYTES);
            has_more = state.output.after(since).nth(entries.len()).is_some();
        });
    }
    let next_since = entries.last().map_or(since.into(), |last| last["seq"].clone());
    Ok(json!({
        "sessionId": session.id, "entries": entries, "nextSince": next_since, "hasMore": has_more,
        "dropped": dropped.0, "droppedBytes": dropped.1,
    }))
}
