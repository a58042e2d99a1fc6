//! Not wired yet.

use super::Tool;

pub fn tools() -> Vec<Tool> {
    vec![]
}

/// The `exposure` of `list_debug_sessions`.
pub fn exposure(_run: &crate::session::Run) -> Option<serde_json::Value> {
    None
}
