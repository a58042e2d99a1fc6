//! The one handshake, for every adapter and every child.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use crate::adapters::Exceptions;
use crate::dap::requests::{ConfigurationDone, Initialize, SetExceptionBreakpoints, StartObserving};
use crate::dap::{Capability, RawRequest};
use crate::error::{Error, Result, bail};
use crate::ops::stops::breakpoints;
use crate::session::{Context, Pending, Run, Stage, TargetId};
use crate::sync;

pub const CHILD_TIMEOUT: Duration = Duration::from_secs(60);

/// `start` is the `launch` or `attach`.
pub fn greet(run: &Run, target: TargetId, start: &RawRequest, deadline: Instant) -> Result<()> {
    let context = &Context::default();
    let dialect = run.dialect_of(target)?;
    let name = &dialect.profile().name;
    let await_start = |pending: Pending<IgnoredAny>| match run.answer(context, pending, deadline) {
        Ok(_) => Ok(()),
        Err(cause) => Err(Error::of_kind(cause.kind(), format!("{name} could not {}: {cause}", start.command))),
    };
    let capabilities = run.answer(context, run.send(target, &Initialize::new(name)), deadline)?;

    // Several adapters hold this response until `configurationDone`, so waiting for it here would deadlock.
    let mut started = Some(run.send(target, start));
    loop {
        let has_news = run.wait_until(context, deadline, &mut |state| {
            state.target(target).is_none_or(|known| known.has_reached(Stage::Initialized))
                || started.as_ref().is_some_and(Pending::is_answered)
        })?;
        if let Some(answered) = started.take_if(|pending| pending.is_answered()) {
            await_start(answered)?;
        }
        if !has_news {
            bail!(Timeout: "{name} is silent: it never said that it was initialized.");
        }
        match run.read(|state| state.target(target).map(|known| known.has_reached(Stage::Initialized))) {
            Some(true) => break,
            Some(false) => {}
            None => return Err(run.read(|state| state.gone())),
        }
    }

    for request in dialect.setup() {
        run.answer(context, run.send(target, &request), deadline)?;
    }
    if let Some(observe) = &run.recipe.observe {
        if !dialect.profile().observes {
            bail!(
                "{name} cannot tell which tests and calls a program runs. Use debug_command, or leave out `adapter` if you \
                 gave one."
            );
        }
        let observe = run.update(|state| state.observations_mut().welcome(target, observe));
        run.answer(context, run.send(target, &StartObserving { observe }), deadline)?;
    }
    advance(run, target, Stage::Configurable);
    breakpoints::reconcile_one(run, context, target)?;
    if capabilities.has(Capability::ExceptionFilters) {
        let request = SetExceptionBreakpoints { arguments: dialect.exception_breakpoints(run.recipe.exceptions) };
        if let Err(cause) = run.ask(context, target, &request) {
            run.update(|state| state.warn(format!("Exceptions may not stop the program: {cause}")));
        }
    }
    if run.recipe.exceptions == Exceptions::Requests && !dialect.profile().sees_requests {
        run.update(|state| {
            state.warn(format!("{name} cannot tell a failed request, so `requests` acts as `uncaught`."))
        });
    }
    if dialect.profile().program_listens {
        let ports = run.tree.activity(None).listening;
        run.update(|state| state.ports_mut().set_debuggers(ports));
    }
    let done = capabilities.has(Capability::ConfigurationDone).then(|| run.send(target, &ConfigurationDone {}));
    // The launch's own failure comes first, because it is the one that says why.
    started.into_iter().chain(done).try_for_each(await_start)?;
    advance(run, target, Stage::Ready);
    Ok(())
}

fn advance(run: &Run, target: TargetId, stage: Stage) {
    run.update(|state| state.target_mut(target).map(|target| target.advance_to(stage)));
}

/// Greets a child on a thread of its own. A child that cannot be greeted is let go, so that it never hangs on us.
pub fn greet_child(run: &Arc<Run>, child: TargetId, start: RawRequest) {
    let greeting = run.clone();
    let script = move || {
        if let Err(cause) = sync::contain(|| greet(&greeting, child, &start, Instant::now() + CHILD_TIMEOUT)) {
            abandon(&greeting, child, &cause);
        }
    };
    if let Err(cause) = sync::spawn("handshake", script) {
        abandon(run, child, &cause);
    }
}

fn abandon(run: &Run, child: TargetId, cause: &Error) {
    run.update(|state| {
        if !state.is_over() && state.target(child).is_some_and(|target| !target.is_terminated()) {
            state.child_is_undebugged(cause);
            state.dismiss(child);
        }
    });
}
