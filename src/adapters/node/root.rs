//! The root connection of a launch. No script ever loads there: it only announces the threads that do.

use crossbeam_channel::{Receiver, never, select};

use super::inspector::Answer;
use super::pending::{PendingThreads, announce};
use crate::dap::RawRequest;
use crate::dap::extension::{Fact, UNDEBUGGED};
use crate::dap::observing::{FLUSH, OBSERVE};
use crate::dap::server::Client;
use crate::json::json;

/// `finished` gets a message when an announced thread has sent its last event.
pub fn serve(client: &Client, pending: &PendingThreads, finished: &Receiver<()>) {
    // Threads are announced only once the core has sent all the breakpoints.
    let mut to_announce = &never();
    let mut live_threads = 0_usize;
    loop {
        select! {
            recv(to_announce) -> id => {
                let Ok(id) = id else { return };
                live_threads += 1;
                announce(client, id);
            }
            recv(pending.undebugged) -> reason => client.event(UNDEBUGGED, json!({"reason": reason.ok()})),
            // The command may yet start another process. This tells the core only that nothing is left unsent.
            recv(finished) -> _ => {
                live_threads = live_threads.saturating_sub(1);
                if live_threads == 0 {
                    client.event("terminated", json!({}));
                }
            }
            recv(client.requests) -> request => {
                let Ok((seq, request)) = request else { return };
                if request.command == "configurationDone" {
                    to_announce = &pending.new_ids;
                }
                client.respond(seq, &request, answer(&request));
            }
        }
    }
}

fn answer(RawRequest { command, arguments }: &RawRequest) -> Answer {
    match command.as_str() {
        "setBreakpoints" | "setFunctionBreakpoints" => {
            let count = arguments["breakpoints"].as_array().map_or(0, Vec::len);
            Ok(json!({"breakpoints": vec![json!({"verified": false, "mcpFact": Fact::NotLoaded}); count]}))
        }
        "threads" => Ok(json!({"threads": []})),
        "setExceptionBreakpoints" | "configurationDone" | "disconnect" | OBSERVE | FLUSH => Ok(json!({})),
        _ => Err("No Node process of this launch is running JavaScript.".into()),
    }
}
