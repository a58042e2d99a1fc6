//! The one handshake, for every adapter and every child.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::reconcile;
use crate::dap::RawRequest;
use crate::error::{Result, error};
use crate::session::{Context, Phase, Run, TargetId};
use crate::sync;

pub const CHILD_TIMEOUT: Duration = Duration::from_secs(60);

pub fn greet(run: &Run, context: &Context, target: TargetId, start: RawRequest, deadline: Instant) -> Result<()> {
    let dialect = run.dialect_of(target)?;
    let name = &dialect.profile().name;
    let hello = json!({
        "adapterID": name, "clientID": "mcp-debugger", "clientName": "mcp-debugger", "locale": "en",
        "pathFormat": "path", "linesStartAt1": true, "columnsStartAt1": true,
        "supportsVariableType": true, "supportsVariablePaging": true,
        "supportsRunInTerminalRequest": true, "supportsStartDebuggingRequest": true,
    });
    let capabilities: Value = run.answer(context, run.send(target, "initialize", hello), deadline)?;

    // Several adapters hold this response until `configurationDone`, so waiting for it here would deadlock.
    let mut started = Some(run.send(target, &start.command, start.arguments));
    let refused = |cause| error!("{name} could not {}: {cause}", start.command);
    loop {
        let initialized = run.wait_until(context, deadline, |state| match state.targets.get(&target) {
            Some(target) if target.initialized => Some(Ok(true)),
            Some(_) => started.as_ref().is_some_and(|pending| pending.is_answered()).then_some(Ok(false)),
            None => Some(Err(state.gone())),
        })?;
        let early = started.take_if(|pending| pending.is_answered());
        early.map_or(Ok(Value::Null), |pending| run.answer(context, pending, deadline)).map_err(refused)?;
        if initialized.ok_or_else(|| error!("{name} is silent: it never said that it was initialized."))?? {
            break;
        }
    }

    for request in dialect.setup() {
        run.answer::<Value>(context, run.send(target, &request.command, request.arguments), deadline)?;
    }
    run.update(|state| state.targets.get_mut(&target).map(|target| target.configurable = true));
    reconcile::apply_to(run, context, Some(target))?;
    if capabilities["exceptionBreakpointFilters"].as_array().is_some_and(|filters| !filters.is_empty()) {
        let filters = dialect.exception_breakpoints(run.recipe.exceptions);
        if let Err(cause) = run.ask::<Value>(context, target, "setExceptionBreakpoints", filters) {
            run.update(|state| state.warn(format!("Exceptions may not stop the program: {cause}")));
        }
    }
    if dialect.profile().program_listens {
        let ports = run.tree.activity(None).listening;
        run.update(|state| state.own_ports = ports);
    }
    let done = (capabilities["supportsConfigurationDoneRequest"] == true)
        .then(|| run.send(target, "configurationDone", json!({})));
    // The launch's own failure comes first, because it is the one that says why.
    for pending in started.into_iter().chain(done) {
        run.answer::<Value>(context, pending, deadline).map_err(refused)?;
    }
    run.update(|state| state.targets.get_mut(&target).map(|target| target.ready = true));
    Ok(())
}

/// Greets a child on a thread of its own. A child that cannot be greeted is let go, so that it never hangs on us.
pub fn greet_child(run: &Arc<Run>, child: TargetId, start: RawRequest) {
    let greeting = run.clone();
    let script = move || {
        let deadline = Instant::now() + CHILD_TIMEOUT;
        if let Err(cause) = sync::contain(|| greet(&greeting, &Context::default(), child, start, deadline)) {
            abandon(&greeting, child, &cause);
        }
    };
    if let Err(cause) = sync::spawn("handshake", script) {
        abandon(run, child, &cause);
    }
}

fn abandon(run: &Run, child: TargetId, cause: &crate::Error) {
    run.update(|state| {
        if state.phase < Phase::Ending && state.targets.get(&child).is_some_and(|target| !target.terminated) {
            state.warn(format!("A child process is not being debugged: {cause}"));
            state.dismiss(child);
        }
    });
}
