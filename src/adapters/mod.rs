//! Adapters of our own. Each speaks DAP like any other, so the core has no second path.

pub mod mock;
pub mod node;
