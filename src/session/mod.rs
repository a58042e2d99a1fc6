//! Sessions and their runs: the state, the event loop that records facts in it, and the one way to wait on it.
//!
//! A [`Session`] holds intent. A [`Run`] is one launch or attach. A [`Target`] is one DAP connection.
//! A run has one state lock. Nothing waits or does I/O under it, and no other lock is taken under it.

mod breakpoint;
mod cleaner;
mod connection;
mod context;
mod event_loop;
mod hints;
mod intent;
pub mod observed;
mod process;
mod queue;
mod recipe;
mod requests;
mod run;
mod state;
mod stop;
mod table;
mod wire_log;

pub use breakpoint::{Action, Breakpoint, Line, Place};
pub use connection::{AdapterLink, Dialer, Seat};
pub use context::{Caller, Context};
pub use intent::{Environment, Session, uuid};
pub use queue::{CallQueue, Turn};
pub use recipe::{Origin, Recipe};
pub use requests::Pending;
pub use run::Run;
#[cfg(test)]
pub use state::tests as fixture;
pub use state::*;
pub use stop::{Motion, Reason, Stop};
pub use table::{Column, error_cell};
