//! The thread that does one target's tasks, in order. A slow condition therefore holds up only its own process.

use std::sync::Arc;

use crossbeam_channel::Receiver;

use super::start::adapter_requests;
use super::stops::triage;
use crate::session::{AdapterLink, Context, Ending, Run, TargetId, Task};
use crate::sync;

pub fn serve(run: &Arc<Run>, target: TargetId, link: &Arc<AdapterLink>, tasks: &Receiver<Task>) {
    let context = &Context::default();
    for task in tasks {
        let done = sync::contain(|| {
            match task {
                Task::Triage => triage::judge_halt(run, context, target),
                Task::Answer(seq, request) => adapter_requests::answer(run, target, link, seq, request),
            }
            Ok(())
        });
        if let Err(fault) = done {
            run.end(Ending::Failed(fault.to_string()));
        }
    }
}
