//! Tools that open and close the IDE mirror.

mod view;

use std::sync::Arc;

use super::schema::Nothing;
use super::{Call, Effect, Tool};
use crate::error::{Result, error};
use crate::json::records;
use crate::ops::mirror;
use crate::session::{Activity, Run, Session};

const HOST: &str = "127.0.0.1";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session("expose_session", Effect::Arranges, "Let a person's IDE join, read-only, over DAP.", expose),
        Tool::on_session("unexpose_session", Effect::Arranges, "Close the IDE endpoint.", unexpose),
    ]
}

records! {
    pub struct Exposure {
        host: &'static str,
        port: u16,
    }

    struct Exposed {
        exposure: Exposure as inline,
        token: String,
        state: Activity,
        message: String,
    }

    struct Unexposed {
        was_exposed: bool,
        state: Activity,
        message: &'static str,
    }
}

impl Exposure {
    pub fn of(run: &Run) -> Option<Self> {
        run.read(|state| state.exposure().map(|exposure| Self { host: HOST, port: exposure.port }))
    }
}

fn expose(_: &Call<'_>, session: &Arc<Session>, _: Nothing) -> Result<Exposed> {
    let inactive = || error!("No active debug session to expose. Call start_debugging or attach_to_process first.");
    let (port, token) = mirror::expose(session, &session.run().ok_or_else(inactive)?, view::inspect)?;
    let message = format!(
        "An IDE can attach at {HOST}:{port} to inspect, but not control, the program. In VS Code, start an attach \
         configuration of the language's debug type with \"debugServer\": {port} and the token as \"mirrorToken\"."
    );
    Ok(Exposed {
        exposure: Exposure { host: HOST, port },
        token: token.to_string(),
        state: session.activity(),
        message,
    })
}

fn unexpose(_: &Call<'_>, session: &Arc<Session>, _: Nothing) -> Result<Unexposed> {
    let was_exposed = session.run().is_some_and(|run| mirror::unexpose(&run));
    let message = if was_exposed { "Mirror endpoint closed." } else { "The session was not exposed." };
    Ok(Unexposed { was_exposed, state: session.activity(), message })
}
