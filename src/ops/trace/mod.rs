//! Running a program to answer one question: what a call did, where two calls part, or who changes a value.

mod by_events;
mod by_stepping;
pub mod compare;
mod expression;
mod follow;
mod one_shot;
mod recorder;
pub mod watch;

pub use expression::Expression;
pub use follow::{Arrival, follow, reach};
pub use one_shot::{CutShort, OneShotRun};
pub use recorder::{CallResult, Step, Trace};
