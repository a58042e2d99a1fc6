//! Tools that open and close the IDE mirror.

mod view;

use std::sync::Arc;

use serde_json::{Value, json};

use super::schema::Nothing;
use super::{Call, Effect, Tool};
use crate::error::{Result, error};
use crate::ops::mirror;
use crate::session::{Run, Session};

const HOST: &str = "127.0.0.1";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session("expose_session", Effect::Arranges, "Let a person's IDE join, read-only, over DAP.", expose),
        Tool::on_session("unexpose_session", Effect::Arranges, "Close the IDE endpoint.", unexpose),
    ]
}

/// The `exposure` of `list_debug_sessions`, which leaves out the token.
pub fn exposure(run: &Run) -> Option<Value> {
    run.read(|state| state.exposure.as_ref().map(|exposure| json!({"host": HOST, "port": exposure.port})))
}

fn expose(_: &Call<'_>, session: &Arc<Session>, _: Nothing) -> Result<Value> {
    let inactive = || error!("No active debug session to expose. Call start_debugging or attach_to_process first.");
    let (port, token) = mirror::expose(session, &session.run().ok_or_else(inactive)?, view::inspect)?;
    let message = format!(
        "An IDE can attach at {HOST}:{port} to inspect, but not control, the program. In VS Code, start an attach \
         configuration of the language's debug type with \"debugServer\": {port} and the token as \"mirrorToken\"."
    );
    Ok(json!({"state": session.state_name(), "host": HOST, "port": port, "token": token, "message": message}))
}

fn unexpose(_: &Call<'_>, session: &Arc<Session>, _: Nothing) -> Result<Value> {
    let was_exposed = session.run().is_some_and(|run| mirror::unexpose(&run));
    let message = if was_exposed { "Mirror endpoint closed." } else { "The session was not exposed." };
    Ok(json!({"state": session.state_name(), "wasExposed": was_exposed, "message": message}))
}
