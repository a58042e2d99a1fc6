//! A run's event loop. It feeds inputs to the reducer in wire order, then tears the run down. It waits on nothing but
//! its inbox, and it alone ends the run's processes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, select};
use serde_json::json;

use super::reduce::Input;
use super::{Category, Chore, Ending, Phase, Purpose, Run, State};
use crate::dap::RawRequest;
use crate::text;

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

pub fn run(run: &Run, inputs: &Receiver<Input>, nudges: &Receiver<()>, chores: Sender<Chore>) {
    let served = catch_unwind(AssertUnwindSafe(|| {
        while run.read(|state| state.phase < Phase::Ending) {
            select! {
                recv(inputs) -> input => for chore in reduce_batch(run, input.into_iter().chain(inputs.try_iter())) {
                    if chores.try_send(chore).is_err() {
                        run.end(Ending::Failed("The adapter sent requests faster than they could be answered.".into()));
                    }
                },
                recv(nudges) -> _ => {}
            }
        }
        if run.read(|state| state.ending == Some(Ending::Finished) && state.owns_program()) {
            hear_out(run, inputs, nudges);
        } else {
            disconnect(run, inputs);
        }
    }));
    if served.is_err() {
        run.update(|state| state.begin_ending(Ending::Failed("The debugger hit an internal fault.".into())));
    }
    drop(chores);
    finish(run, inputs);
}

/// Waiters wake once for all the inputs that are already there. It stops where the run begins to end.
fn reduce_batch(run: &Run, inputs: impl Iterator<Item = Input>) -> Vec<Chore> {
    run.update(|state| {
        let mut chores = vec![];
        for input in inputs.take(BATCH) {
            chores.extend(state.reduce(input));
            if state.phase >= Phase::Ending {
                break;
            }
        }
        chores
    })
}

/// Waits for what the adapter still has to say of a program that has exited, unless a caller closes the run.
fn hear_out(run: &Run, inputs: &Receiver<Input>, nudges: &Receiver<()>) {
    let behind = |state: &State| {
        state.targets.values().any(|target| (target.is_main || target.has_own_adapter) && !target.terminated)
    };
    let limit = Instant::now() + MAX_CATCHING_UP;
    while run.read(behind) && Instant::now() < limit {
        select! {
            recv(inputs) -> input => input.into_iter().for_each(|input| _ = run.update(|state| state.reduce(input))),
            recv(nudges) -> _ => return,
            default(LAST_WORDS) => return,
        }
    }
}

fn disconnect(run: &Run, inputs: &Receiver<Input>) {
    let finished = run.read(|state| state.ending == Some(Ending::Finished));
    let goodbyes: Vec<_> = run.update(|state| {
        let terminate = match state.ending {
            Some(Ending::Closed { terminate }) => terminate,
            _ => !run.recipe.attaches(),
        };
        let request = RawRequest::new("disconnect", json!({"terminateDebuggee": terminate}));
        // Children first: js-debug's root does not answer while one is connected.
        state
            .targets
            .values_mut()
            .rev()
            .map(|target| (target.id, target.send(request.clone(), Purpose::Plain)))
            .collect()
    });
    let parted =
        |state: &State| goodbyes.iter().all(|(id, pending)| pending.is_answered() || !state.targets.contains_key(id));
    if finished {
        // Some adapters tell the exit code only now.
        linger(run, inputs, DETACHING, MAX_LINGER, |state| state.status.is_some() || parted(state));
    } else {
        let patience = if run.recipe.attaches() { DETACHING } else { QUIET };
        linger(run, inputs, patience, patience, parted);
    }
}

fn finish(run: &Run, inputs: &Receiver<Input>) {
    // From here on, a connection that closes is our own doing.
    let ending = run.read(|state| state.ending.clone());
    run.tree.kill();
    run.close_pipes();
    run.release();
    if ending == Some(Ending::Finished) {
        let _ =
            catch_unwind(AssertUnwindSafe(|| linger(run, inputs, QUIET, MAX_LINGER, |state| state.targets.is_empty())));
    }
    run.update(|state| {
        for (index, category) in [Category::Stdout, Category::Stderr].into_iter().enumerate() {
            state.output.reveal();
            let rest = state.cleaners[index].decode(&[]);
            state.output.append(category, &rest);
        }
        state.targets.keys().copied().collect::<Vec<_>>().into_iter().for_each(|target| state.remove_target(target));
        state.ending = match ending {
            Some(Ending::Failed(cause)) => Some(Ending::Failed(with_last_words(cause, state))),
            other => other,
        };
    });
    run.mark_ended();
}

fn linger(run: &Run, inputs: &Receiver<Input>, quiet: Duration, limit: Duration, done: impl Fn(&State) -> bool) {
    let limit = Instant::now() + limit;
    while !run.read(&done) && Instant::now() < limit {
        let Ok(input) = inputs.recv_deadline(limit.min(Instant::now() + quiet)) else { return };
        run.update(|state| state.reduce(input));
    }
}

fn with_last_words(mut cause: String, state: &State) -> String {
    let last_words = [("The adapter's last words", state.notes.text()), ("Last stderr", state.output.stderr.text())];
    for (label, words) in last_words {
        let words = state.masking.text(words);
        let words = text::tail(words.trim(), 1500);
        if !words.is_empty() && !cause.contains(words) {
            cause += &format!("\n{label}:\n{words}");
        }
    }
    cause + "\nMend the cause, then start again (restart_debugging, if the session is still open)."
}
