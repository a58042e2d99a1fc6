//! Opening connections to adapters: by dialling them, or by taking theirs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::handshake;
use crate::dap::RawRequest;
use crate::dap::server::Client;
use crate::error::{Attempt, Result, bail};
use crate::languages::Transport;
use crate::os::{Acceptor, Address, Stream};
use crate::session::{AdapterLink, Context, Dialer, Ending, Run, State, TargetId};
use crate::sync;

pub fn dialer_of(transport: &Transport) -> Option<Dialer> {
    match transport {
        Transport::Connect { address, .. } => Some(Dialer::Socket(address.clone())),
        Transport::Builtin(adapter) => Some(Dialer::Builtin(adapter.clone())),
        Transport::Stdio | Transport::Accept(_) | Transport::FirstChild | Transport::None => None,
    }
}

/// Returns once the root target is connected, unless its process or its parent's tracker sees to that.
pub fn open_root(
    run: &Arc<Run>,
    link: &Arc<AdapterLink>,
    transport: Transport,
    request: &RawRequest,
    deadline: Instant,
) -> Result<()> {
    let await_adapter = |has_started: &mut dyn FnMut(&State) -> bool| {
        if !run.wait_until(&Context::default(), deadline, has_started)? {
            bail!(Timeout: "{} did not start in time.", link.dialect.profile().name);
        }
        Ok(())
    };
    match transport {
        Transport::Accept(listener) => {
            let (accepting, link, for_children) = (run.clone(), link.clone(), request.for_child());
            run.keep(Acceptor::start(listener, move |stream| admit(&accepting, &link, stream, &for_children))?);
            await_adapter(&mut State::has_had_root)?;
        }
        Transport::Connect { ready: Some(ready), .. } => {
            await_adapter(&mut |state| state.transcript().has_said(&ready))?
        }
        _ => {}
    }
    if let Some(dialer) = &link.dialer {
        dial(run, link, dialer, deadline)?;
    }
    Ok(())
}

pub fn dial(run: &Arc<Run>, link: &Arc<AdapterLink>, dialer: &Dialer, deadline: Instant) -> Result<TargetId> {
    let stream = match dialer {
        Dialer::Socket(address) => keep_trying(run, address, deadline)?,
        Dialer::Builtin(adapter) => {
            let (ours, theirs) = Stream::pair().attempt("make a socket pair")?;
            let (adapter, client) = (adapter.clone(), Client::new(theirs)?);
            sync::spawn("adapter", move || adapter.serve(client))?;
            ours
        }
    };
    run.connect_stream(link.clone(), stream)
}

pub fn admit(run: &Arc<Run>, link: &Arc<AdapterLink>, stream: Stream, request: &RawRequest) {
    if !run.tree.admits(&stream) {
        // Once the run is over, it may be one of ours that has just been ended.
        if !run.read(State::is_over) {
            log::warn!("refused a debugger connection from a process that is not ours");
        }
        return;
    }
    let is_root = !link.seat.is_guest && !run.read(State::has_had_root);
    // A process whose connection is dropped runs on undebugged, and must not pass for one that hit no breakpoint.
    match run.connect_stream(link.clone(), stream) {
        Ok(_) if is_root => {}
        Ok(child) => handshake::greet_child(run, child, request.clone()),
        Err(cause) if is_root => run.end(Ending::Failed(cause.to_string())),
        Err(cause) => run.update(|state| state.child_is_undebugged(&cause)),
    }
}

/// Nothing announces that a port has opened, so this is the one place that retries on a timer.
fn keep_trying(run: &Run, address: &Address, deadline: Instant) -> Result<Stream> {
    let mut pause = Duration::from_millis(5);
    loop {
        let cause = match address.connect(deadline.saturating_duration_since(Instant::now()).max(pause)) {
            Ok(stream) => return Ok(stream),
            Err(cause) => cause,
        };
        let is_over = run.wait_until(&Context::default(), deadline.min(Instant::now() + pause), &mut State::is_over)?;
        if is_over || Instant::now() >= deadline {
            bail!(
                "Cannot connect to {address}: {cause}. Check that the program runs with its debugger listening there, or raise `timeout`."
            );
        }
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}
