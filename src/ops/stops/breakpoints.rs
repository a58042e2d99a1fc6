//! Has the adapters take the wanted breakpoints, and waits until they have.

use crate::error::Result;
use crate::session::{Context, Run, TargetId};

pub fn reconcile(run: &Run, context: &Context) -> Result<()> {
    send_and_await(run, context, None, None)
}

/// For a target that has just joined.
pub fn reconcile_one(run: &Run, context: &Context, target: TargetId) -> Result<()> {
    send_and_await(run, context, Some(target), Some(target))
}

/// For a target's own worker, which another process's slow adapter must not hold up.
pub fn reconcile_awaiting(run: &Run, context: &Context, target: TargetId) -> Result<()> {
    send_and_await(run, context, None, Some(target))
}

/// A refusal or a silence is not an error here: it leaves the breakpoints unverified, with the adapter's message.
fn send_and_await(run: &Run, context: &Context, only: Option<TargetId>, awaited: Option<TargetId>) -> Result<()> {
    if run.recipe.no_debug {
        return Ok(());
    }
    let deadline = Run::usual_deadline();
    for (target, pending) in run.update(|state| state.reconcile(only)) {
        if awaited.is_none_or(|awaited| awaited == target)
            && let Err(cause) = run.answer(context, pending, deadline)
        {
            log::debug!("breakpoints were not set: {cause}");
        }
    }
    context.check()
}
