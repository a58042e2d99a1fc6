//! What has been released. Each test fails when something of it goes or changes its type; additions pass.
//!
//! Add to these lists with each release, and never take from them.

mod arguments;
mod command_line;
mod library;
mod replies;
mod shapes;
mod variables;

use serde_json::Value;

use crate::support::{Server, run};

/// What a command that must succeed prints, as JSON.
#[track_caller]
fn json_from(server: Server) -> Value {
    serde_json::from_str(&run(&mut server.command())).unwrap()
}
