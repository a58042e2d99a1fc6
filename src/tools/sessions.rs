//! Tools that create, list and close sessions, and the list of languages.

use std::sync::Arc;

use serde_json::{Value, json};

use super::attach::{self, Endpoint};
use super::reply::{self, merge};
use super::schema::{Nothing, arguments};
use super::{Call, Effect, Tool, launch, mirror, report};
use crate::error::Result;
use crate::session::Session;
use crate::text;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::on_session("close_debug_session", Effect::Runs, "End the session and the program it launched.", close)
            .main(),
        Tool::new("create_debug_session", Effect::Arranges, "Create an empty session; with port, attach too.", create),
        Tool::new("list_debug_sessions", Effect::Reads, "List sessions and their states.", list),
        Tool::new(
            "list_supported_languages",
            Effect::Reads,
            "List languages, and how to install what is missing.",
            languages,
        ),
    ]
}

arguments! {
    struct Create(endpoint: Endpoint) {
        language: String,
        name: Option<String>,
        /// The interpreter to use
        executable_path: Option<String>,
        adapter: Option<String>,
    }
}

fn create(call: &Call<'_>, arguments: Create) -> Result<Value> {
    let mut session = call.debugger.new_session(call.debugger.language(&arguments.language)?, arguments.adapter)?;
    session.executable = arguments.executable_path.filter(|path| !path.is_empty());
    if let Some(name) = arguments.name.filter(|name| !name.is_empty()) {
        session.name = text::clip(&name, 100);
    }
    let created = json!({"sessionId": session.id, "message": format!("Created {} debug session: {}", arguments.language, session.name)});
    launch::in_new_session(call, session, |session| match arguments.endpoint.port {
        Some(_) => Ok(merge(created, attach::attach(call, session, arguments.endpoint.into())?)),
        None => Ok(created),
    })
}

fn list(call: &Call<'_>, _: Nothing) -> Result<Value> {
    let sessions = call.debugger.sessions();
    let describe = |session: &Arc<Session>| {
        let entry = json!({
            "id": session.id, "name": session.name, "language": session.language.about().id, "state": "created",
            "createdAt": text::iso_time(session.created_at), "updatedAt": text::iso_time(session.updated_at()),
        });
        let Some(run) = session.run() else { return entry };
        let facts = run.update(|state| {
            merge(report::exit(state), json!({"state": state.name(), "lastStop": report::last_stop(state)}))
        });
        merge(merge(entry, facts), json!({"exposure": mirror::exposure(&run)}))
    };
    let mut entries = reply::tidy(sessions.iter().map(describe).collect());
    // Every session must be listed, so it is the details of their stops that give way.
    if reply::size(&entries) > reply::LIST_BYTES {
        for stop in entries.as_array_mut().into_iter().flatten().filter_map(|entry| entry.get_mut("lastStop")) {
            *stop = json!({"reason": stop["reason"]});
        }
    }
    Ok(json!({"sessions": entries, "count": sessions.len()}))
}

fn close(call: &Call<'_>, session: &Arc<Session>, _: Nothing) -> Result<Value> {
    call.debugger.close(session);
    Ok(json!({"message": format!("Closed debug session: {}", session.id)}))
}

fn languages(call: &Call<'_>, _: Nothing) -> Result<Value> {
    let (mut installed, mut available, mut names) = (vec![], vec![], vec![]);
    for language in call.debugger.languages() {
        let (about, probe) = (language.about(), call.debugger.probe(&**language));
        let works = probe.missing.is_none();
        let mode = |supported: bool| {
            let reason = if supported { probe.missing.as_deref() } else { Some("This language cannot attach.") };
            json!({"supported": supported, "available": supported && works, "reason": reason})
        };
        let disabled = call.debugger.is_disabled(about.id);
        available.push(json!({
            "language": about.id, "installed": works, "description": about.description, "note": probe.note,
            "disabled": disabled.then_some(true), "modes": {"launch": mode(true), "attach": mode(about.attaches)},
        }));
        installed.extend(works.then_some(about.id));
        names.extend((!disabled).then(|| {
            json!({
                "id": about.id, "displayName": about.display_name, "version": env!("CARGO_PKG_VERSION"),
                "requiresExecutable": !works || !probe.found.is_empty(),
                "defaultExecutable": probe.found.first().map(|(name, _)| name),
            })
        }));
    }
    Ok(json!({"installed": installed, "available": available, "count": names.len(), "languages": names}))
}
