//! Not wired yet.

use super::Tool;

pub fn tools() -> Vec<Tool> {
    vec![]
}
