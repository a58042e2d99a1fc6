//! A run's event loop. It feeds inputs to the reducer in wire order, then tears the run down. It waits on nothing but
//! its inbox, and it alone ends the run's processes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, after, never, select};

use super::{Ending, Input, Run, State, Target};
use crate::dap::requests::Disconnect;

const BATCH: usize = 64;
/// How long a silence ends a wait for the last messages.
const QUIET: Duration = Duration::from_millis(300);
/// An attached program must be let go properly, or it may die of a breakpoint left behind.
const DETACHING: Duration = Duration::from_millis(1200);
/// The longest that a talkative adapter can prolong any part of the teardown.
const MAX_LINGER: Duration = Duration::from_secs(5);
/// js-debug may be thousands of logged lines behind a program that has ended.
pub const MAX_CATCHING_UP: Duration = Duration::from_secs(60);
/// How long an adapter that has not yet said `terminated` may be silent after the program's exit.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// How often the adapters' pulses are checked, while one owes the answer to a resume.
const TICK: Duration = Duration::from_millis(500);

pub struct Inbox {
    pub inputs: Receiver<Input>,
    pub end_requests: Receiver<()>,
    pub resumes: Receiver<()>,
}

pub fn run(run: &Run, inbox: &Inbox) {
    let served = catch_unwind(AssertUnwindSafe(|| {
        serve(run, inbox);
        if run.read(|state| has_finished(state) && state.lifecycle().owns_program()) {
            hear_out(run, inbox);
        } else {
            disconnect(run, &inbox.inputs);
        }
    }));
    if served.is_err() {
        run.update(|state| state.begin_ending(Ending::Failed("The debugger hit an internal fault.".into())));
    }
    tear_down(run, &inbox.inputs);
}

fn has_finished(state: &State) -> bool {
    state.lifecycle().ending() == Some(&Ending::Finished)
}

fn serve(run: &Run, inbox: &Inbox) {
    let mut tick = never();
    while !run.read(State::is_over) {
        select! {
            recv(inbox.inputs) -> input => reduce_batch(run, input.into_iter().chain(inbox.inputs.try_iter())),
            recv(inbox.end_requests) -> _ => {}
            recv(inbox.resumes) -> _ => tick = after(TICK),
            recv(tick) -> _ => tick = if run.tick() { after(TICK) } else { never() },
        }
    }
}

/// Waiters wake once for all the inputs that are already there. It stops where the run begins to end.
fn reduce_batch(run: &Run, inputs: impl Iterator<Item = Input>) {
    run.update(|state| {
        for input in inputs.take(BATCH) {
            state.reduce(input);
            if state.is_over() {
                break;
            }
        }
    });
}

/// Waits for what the adapter still has to say of a program that has exited, unless a caller closes the run.
fn hear_out(run: &Run, inbox: &Inbox) {
    let limit = Instant::now() + MAX_CATCHING_UP;
    while run.read(|state| state.targets().any(Target::has_more_to_say)) && Instant::now() < limit {
        select! {
            recv(inbox.inputs) -> input => reduce_batch(run, input.into_iter()),
            recv(inbox.end_requests) -> _ => return,
            default(LAST_WORDS) => return,
        }
    }
}

fn disconnect(run: &Run, inputs: &Receiver<Input>) {
    let goodbyes: Vec<_> = run.update(|state| {
        let terminate_debuggee = match state.lifecycle().ending() {
            Some(Ending::Closed { terminate }) => *terminate,
            _ => !run.recipe.attaches(),
        };
        // Children first: js-debug's root does not answer while one is connected.
        let targets: Vec<_> = state.targets().rev().map(Target::id).collect();
        targets.into_iter().map(|target| (target, state.send(target, &Disconnect { terminate_debuggee }))).collect()
    });
    let have_parted =
        |state: &State| goodbyes.iter().all(|(id, pending)| pending.is_answered() || state.target(*id).is_none());
    if run.read(has_finished) {
        // Some adapters tell the exit code only now.
        linger(run, inputs, DETACHING, MAX_LINGER, |state| state.lifecycle().status().is_some() || have_parted(state));
    } else {
        let patience = if run.recipe.attaches() { DETACHING } else { QUIET };
        linger(run, inputs, patience, patience, have_parted);
    }
}

fn tear_down(run: &Run, inputs: &Receiver<Input>) {
    // From here on, a connection that closes is our own doing, and must not change the ending.
    let ending = run.read(|state| state.lifecycle().ending().cloned()).unwrap_or(Ending::Finished);
    run.tree.kill();
    run.close_pipes();
    run.drop_resources();
    if ending == Ending::Finished {
        let have_all_closed = |state: &State| state.targets().all(Target::is_hub);
        let _ = catch_unwind(AssertUnwindSafe(|| linger(run, inputs, QUIET, MAX_LINGER, have_all_closed)));
    }
    run.finish(ending);
}

fn linger(run: &Run, inputs: &Receiver<Input>, quiet: Duration, limit: Duration, done: impl Fn(&State) -> bool) {
    let limit = Instant::now() + limit;
    while !run.read(&done) && Instant::now() < limit {
        let Ok(input) = inputs.recv_deadline(limit.min(Instant::now() + quiet)) else { return };
        run.update(|state| state.reduce(input));
    }
}
