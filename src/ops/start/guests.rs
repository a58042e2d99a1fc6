//! Readies a guest for the processes that will call it, before the program starts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::children::Following;
use super::injection::Injection;
use super::{handshake, transport};
use crate::error::Result;
use crate::languages::{Plan, Transport};
use crate::os::Acceptor;
use crate::session::{AdapterLink, Run, Seat};

/// Gives its follower, if it has one.
pub fn ready(run: &Arc<Run>, plan: Plan, seat: Seat, deadline: Instant) -> Result<Option<Following>> {
    let Plan { dialect, transport, request, path_map, follower, injector, .. } = plan;
    let link =
        Arc::new(AdapterLink { dialect, path_map, dialer: transport::dialer_of(&transport), seat: seat.clone() });
    if let Transport::Accept(listener) = transport {
        let (accepting, link, has_had_one) = (run.clone(), link.clone(), AtomicBool::new(false));
        run.keep(Acceptor::start(listener, move |stream| {
            let request = if has_had_one.swap(true, Ordering::SeqCst) { request.for_child() } else { request.clone() };
            transport::admit(&accepting, &link, stream, &request);
        })?);
    } else if let Some(dialer) = &link.dialer {
        let hub = transport::dial(run, &link, dialer, deadline)?;
        run.update(|state| state.mark_hub(hub));
        handshake::greet(run, hub, &request, deadline)?;
    }
    let follower = follower.or_else(|| Some(Arc::new(Injection::new(run, injector?, seat.clone()))));
    Ok(follower.map(|follower| Following { follower, seat }))
}
