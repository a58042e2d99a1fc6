//! The IDE mirror: a DAP endpoint on loopback where a person watches and inspects the agent's run.
//!
//! Each IDE has two threads: [`guest`] answers its requests, and [`events`] follows the run's state for it. Neither
//! does I/O under the run's lock, so a slow IDE holds up only itself.

mod events;
mod guest;

use std::sync::{Arc, Weak};

use serde_json::Value;

use crate::dap::RawRequest;
use crate::error::Result;
use crate::os::{self, Acceptor, Listener, Stream};
use crate::session::{Context, Exposure, Run, Session, State};
use crate::sync;

const MAX_GUESTS: usize = 16;

/// Answers a request that looks at the program; `None` for any other.
pub type Inspector = fn(&Run, &Context, &RawRequest) -> Option<Result<Value>>;

/// One opening of the mirror. Exposing the run again later makes another, with another token.
#[derive(Clone)]
struct Mirror {
    session: Weak<Session>,
    run: Weak<Run>,
    token: Arc<str>,
    inspector: Inspector,
}

impl Mirror {
    fn is_open(&self, state: &State) -> bool {
        state.exposure().is_some_and(|exposure| exposure.token == self.token)
    }
}

/// Opens the mirror unless it is open, and gives its port and token.
pub fn expose(session: &Arc<Session>, run: &Arc<Run>, inspector: Inspector) -> Result<(u16, Arc<str>)> {
    let (listener, port) = Listener::loopback()?;
    let token: Arc<str> = os::random_hex(24)?.into();
    let mirror = Mirror { session: Arc::downgrade(session), run: Arc::downgrade(run), token: token.clone(), inspector };
    let guests = Arc::new(());
    let acceptor = Acceptor::start(listener, move |stream| {
        let (Stream::Tcp(socket), true) = (stream, Arc::strong_count(&guests) <= MAX_GUESTS) else { return };
        let (mirror, place) = (mirror.clone(), guests.clone());
        let visit = move || {
            guest::serve(&mirror, socket);
            drop(place);
        };
        if let Err(cause) = sync::spawn("mirror", visit) {
            log::warn!("{cause}");
        }
    })?;
    run.update(|state| {
        let exposure = state.expose(Exposure { port, token, _acceptor: acceptor })?;
        Ok((exposure.port, exposure.token.clone()))
    })
}

/// Closes the mirror, which disconnects its IDEs, and tells whether it was open.
pub fn unexpose(run: &Run) -> bool {
    run.update(State::unexpose).is_some()
}
