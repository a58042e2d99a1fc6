//! Tools that create, list and close sessions, and the list of languages.

use std::sync::Arc;

use super::attach::{self, Attach, Endpoint};
use super::compat::{LastStop, ReportWithData};
use super::mirror::Exposure;
use super::reply::{self, Message};
use super::schema::{Nothing, arguments};
use super::show::Exit;
use super::{Call, Effect, Tool, launch};
use crate::error::Result;
use crate::json::{ToJson, records};
use crate::session::{Activity, Session};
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

records! {
    /// With a port, the attach's reply takes the place of the rest.
    #[derive(Default)]
    struct Created {
        attached: Option<ReportWithData> as inline,
        session_id: Option<String>,
        message: Option<String>,
    }

    struct Sessions {
        count: usize,
        sessions: Vec<Listed>,
    }

    struct Listed {
        id: String,
        name: String,
        language: String,
        state: Activity,
        exit: Exit as inline,
        last_stop: Option<LastStop>,
        exposure: Option<Exposure>,
        created_at: String,
        updated_at: String,
    }

    #[derive(Default)]
    struct Languages {
        installed: Vec<String>,
        available: Vec<Availability>,
        count: usize,
        languages: Vec<Enabled>,
    }

    struct Availability {
        language: String,
        installed: bool,
        disabled: bool as unless_empty,
        description: String,
        note: Option<String>,
        modes: Modes,
    }

    struct Modes {
        launch: Mode,
        attach: Mode,
    }

    struct Mode {
        supported: bool,
        available: bool,
        reason: Option<String>,
    }

    struct Enabled {
        id: String,
        display_name: String,
        version: &'static str,
        requires_executable: bool,
        default_executable: Option<String>,
    }
}

fn create(call: &Call<'_>, arguments: Create) -> Result<Created> {
    let mut session = call.debugger.new_session(call.debugger.language(&arguments.language)?, arguments.adapter)?;
    session.executable = arguments.executable_path.filter(|path| !path.is_empty());
    if let Some(name) = arguments.name.filter(|name| !name.is_empty()) {
        session.name = text::clip(&name, 100);
    }
    let session = call.debugger.register(session, true)?;
    if arguments.endpoint.port.is_none() {
        let message = format!("Created {} debug session: {}", arguments.language, session.name);
        return Ok(Created { attached: None, session_id: Some(session.id.clone()), message: Some(message) });
    }
    let mut data = None;
    let attached = call.attend(&session, || {
        let attached = attach::attach(call, &session, Attach { endpoint: arguments.endpoint, ..Attach::default() })?;
        data = attached.data;
        Ok(attached.report)
    });
    let report = launch::keep_if_started(call, &session, attached)?;
    Ok(Created { attached: Some(ReportWithData { report, data }), ..Created::default() })
}

fn list(call: &Call<'_>, _: Nothing) -> Result<Sessions> {
    let describe = |session: &Arc<Session>| {
        let run = session.run();
        Listed {
            id: session.id.clone(),
            name: session.name.clone(),
            language: session.language.about().id.to_owned(),
            state: session.activity(),
            exit: run.as_ref().map(|run| run.read(|state| Exit::of(state.lifecycle().status()))).unwrap_or_default(),
            last_stop: run.as_ref().and_then(|run| LastStop::of(run, call.context)),
            exposure: run.as_deref().and_then(Exposure::of),
            created_at: text::iso_time(session.created_at),
            updated_at: text::iso_time(session.updated_at()),
        }
    };
    let mut sessions: Vec<Listed> = call.debugger.sessions().iter().map(describe).collect();
    // Every session must be listed, so it is the details of their stops that give way.
    if sessions.size() > reply::LIST_BYTES {
        call.context.drop_carried();
        for stop in sessions.iter_mut().filter_map(|session| session.last_stop.as_mut()) {
            *stop = LastStop { reason: stop.reason, ..LastStop::default() };
        }
    }
    Ok(Sessions { count: sessions.len(), sessions })
}

fn close(call: &Call<'_>, session: &Arc<Session>, _: Nothing) -> Result<Message> {
    call.debugger.close(session);
    Ok(Message { message: format!("Closed debug session: {}", session.id) })
}

fn languages(call: &Call<'_>, _: Nothing) -> Result<Languages> {
    let mut reply = Languages::default();
    for language in call.debugger.languages() {
        let (about, probe) = (language.about(), call.debugger.probe(&**language));
        let (installed, disabled) = (probe.missing.is_none(), call.debugger.is_disabled(about.id));
        let mode = |supported: bool| Mode {
            supported,
            available: supported && installed,
            reason: if supported { probe.missing.clone() } else { Some("This language cannot attach.".into()) },
        };
        reply.available.push(Availability {
            language: about.id.to_owned(),
            installed,
            disabled,
            description: about.description.to_owned(),
            note: probe.note.clone(),
            modes: Modes { launch: mode(true), attach: mode(about.attaches) },
        });
        if installed {
            reply.installed.push(about.id.to_owned());
        }
        if !disabled {
            reply.languages.push(Enabled {
                id: about.id.to_owned(),
                display_name: about.display_name.to_owned(),
                version: env!("CARGO_PKG_VERSION"),
                requires_executable: !installed || !probe.found.is_empty(),
                default_executable: probe.found.first().map(|(name, _)| name.to_string()),
            });
        }
    }
    Ok(Languages { count: reply.languages.len(), ..reply })
}
