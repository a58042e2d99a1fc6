//! The debugger: the registry of sessions, and the way into the tools.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};
use serde_json::Value;

use crate::config::Config;
use crate::error::{Error, Result, bail, error};
use crate::json::{Json, ToJson};
use crate::languages::{self, Language, Probe};
use crate::session::{CallQueue, Caller, Context, Environment, Session, Turn};
use crate::sync::lock;
use crate::{os, setup, text, tools};

const MAX_SESSIONS: usize = 64;
const MAX_TRANSCRIPT_BYTES: usize = 1 << 20;

/// A set of debug sessions and the tools that work on them. Clones share the sessions, and may be used from any
/// thread. Dropping the last clone does what [`Debugger::shutdown`] does.
#[derive(Clone)]
pub struct Debugger(Arc<Inner>);

struct Inner {
    environment: Arc<Environment>,
    languages: Vec<Arc<dyn Language>>,
    registry: Mutex<Registry>,
    /// For calls that name no session.
    queue: CallQueue,
    listeners: Arc<Listeners>,
    tools: OnceLock<Value>,
}

#[derive(Default)]
struct Registry {
    sessions: Vec<Arc<Session>>,
    /// The sessions of one-call tools: never listed, but counted and shut down.
    unlisted: Vec<Weak<Session>>,
    shut: bool,
}

/// What a tool answers.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// One JSON object, with `success`, and with `error` if the call failed.
    pub body: Value,
    /// Whether the call succeeded.
    pub success: bool,
    /// The body as the tool wrote it. A `Value` sorts its fields by name.
    in_reading_order: Json,
}

/// The body as JSON text. Its fields are in reading order, unless it has been edited.
impl fmt::Display for Reply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.in_reading_order.to_value() == self.body {
            self.in_reading_order.fmt(formatter)
        } else {
            formatter.write_str(&self.body.to_string())
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Change {
    /// This session's transcript has grown.
    Output(String),
    Sessions,
}

#[derive(Default)]
struct Listeners(Mutex<Vec<Sender<Change>>>);

impl Listeners {
    fn tell(&self, change: &Change) {
        lock(&self.0)
            .retain(|listener| !matches!(listener.try_send(change.clone()), Err(TrySendError::Disconnected(_))));
    }
}

/// A tool call that has its place in the queue.
pub(crate) struct Call {
    debugger: Debugger,
    tool: String,
    arguments: Value,
    caller: Caller,
    turn: Turn,
}

/// A call that has run. Dropping it lets the next call go, and leaves the stops that it tells of unseen.
pub(crate) struct Answer {
    reply: Json,
    context: Context,
}

impl Call {
    pub(crate) fn run(self) -> Answer {
        let context = Context::enter(self.caller, self.turn);
        Answer { reply: tools::call(&self.debugger, &context, &self.tool, self.arguments), context }
    }
}

impl Answer {
    pub(crate) fn is_success(&self) -> bool {
        tools::is_success(&self.reply)
    }

    /// Gives the reply to one who will pass it on to the caller.
    pub(crate) fn deliver(self) -> Json {
        self.context.delivered();
        self.reply
    }
}

impl fmt::Debug for Debugger {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Debugger").field("sessions", &self.sessions().len()).finish()
    }
}

impl Debugger {
    /// Makes a debugger. Nothing is started until a tool needs it.
    pub fn new(config: Config) -> Self {
        let listeners = Arc::new(Listeners::default());
        let told = listeners.clone();
        let languages = languages::all(&config.added_languages);
        let mut enabled = languages.clone();
        enabled.retain(|language| !config.disabled_languages.iter().any(|id| id == language.about().id));
        Self(Arc::new(Inner {
            languages,
            environment: Arc::new(Environment {
                languages: enabled,
                watchdog: Arc::new(os::Watchdog::new(config.watchdog.clone())),
                on_output: Box::new(move |id| told.tell(&Change::Output(id.to_owned()))),
                config,
            }),
            registry: Mutex::default(),
            queue: CallQueue::default(),
            listeners,
            tools: OnceLock::new(),
        }))
    }

    /// The tools' definitions: the array that MCP's `tools/list` gives.
    pub fn tools(&self) -> &Value {
        self.0.tools.get_or_init(|| tools::list(self))
    }

    /// Calls a tool and waits for its reply. Every failure is a reply too.
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        let answer = self.admit(tool, arguments, Caller::default()).run();
        let (success, reply) = (answer.is_success(), answer.deliver());
        Reply { body: reply.to_value(), success, in_reading_order: reply }
    }

    /// As [`Self::call`], with the reply's fields in reading order. `progress` is told what a long call waits for.
    #[doc(hidden)]
    pub fn call_with_progress(&self, tool: &str, arguments: Value, progress: Box<dyn Fn(&str) + Send + Sync>) -> Json {
        self.admit(tool, arguments, Caller { progress: Some(progress), ..Caller::default() }).run().deliver()
    }

    /// Closes every session and refuses new ones. Launched programs end; attached ones run on.
    pub fn shutdown(&self) {
        self.0.shutdown();
    }

    /// For each language, what was found and where, and how to mend what is missing.
    pub fn doctor(&self) -> Value {
        setup::doctor(self, false)
    }

    /// As [`Self::doctor`], and debugs a tiny program in each language that was found. Its `run` tells how that went.
    pub fn doctor_with_runs(&self) -> Value {
        setup::doctor(self, true)
    }

    /// Installs a language's adapter in the user's data folder, and says what was done. This uses the network.
    pub fn install(&self, language: &str) -> std::result::Result<String, Error> {
        setup::install(&*self.language(language)?)
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        tools::exists(name)
    }

    /// Fixes the call's place among those on its session. A call that names none may mean a session that an earlier
    /// call is still creating, so it queues behind those too.
    pub(crate) fn admit(&self, tool: &str, arguments: Value, caller: Caller) -> Call {
        let named = tools::session_named_in(&arguments);
        let session = tools::takes_session(tool, &arguments).then(|| self.find(named).ok()).flatten();
        let unnamed = named.is_none().then_some(&self.0.queue);
        let turn = Turn::take(unnamed.into_iter().chain(session.as_ref().map(|session| &session.queue)));
        Call { debugger: self.clone(), tool: tool.to_owned(), arguments, caller, turn }
    }

    /// Each session's id and name.
    pub(crate) fn transcripts(&self) -> Vec<(String, String)> {
        self.sessions().iter().map(|session| (session.id.clone(), session.name.clone())).collect()
    }

    pub(crate) fn transcript(&self, id: &str) -> Option<String> {
        let run = self.session(Some(id)).ok()?.run();
        Some(run.map_or_else(String::new, |run| {
            run.settle_output();
            run.read(|state| state.transcript().output().excerpt(0, MAX_TRANSCRIPT_BYTES).text)
        }))
    }

    pub(crate) fn changes(&self) -> Receiver<Change> {
        let (listener, changes) = bounded(1024);
        lock(&self.0.listeners.0).push(listener);
        changes
    }

    /// Closes the sessions that nobody has touched for `idle`, and tells how long until the next may be due.
    pub(crate) fn expire(&self, idle: Duration) -> Duration {
        let (stale, fresh): (Vec<_>, Vec<_>) =
            self.sessions().into_iter().partition(|session| session.untouched_for() >= idle);
        stale.iter().for_each(|session| self.close(session));
        fresh.iter().map(|session| idle.saturating_sub(session.untouched_for())).min().unwrap_or(idle)
    }

    /// While the result lives, `folder` is removed even if this process is killed.
    pub(crate) fn guard(&self, folder: &os::PrivateDir) -> os::Tree {
        os::Tree::new(self.0.environment.watchdog.clone(), folder.path())
    }

    pub(crate) fn config(&self) -> &Config {
        &self.0.environment.config
    }

    pub(crate) fn languages(&self) -> &[Arc<dyn Language>] {
        &self.0.languages
    }

    pub(crate) fn is_disabled(&self, id: &str) -> bool {
        self.config().disabled_languages.iter().any(|disabled| disabled == id)
    }

    /// A disabled language counts as missing.
    pub(crate) fn probe(&self, language: &dyn Language) -> Probe {
        if self.is_disabled(language.about().id) {
            return Probe {
                missing: Some("It is disabled by DEBUG_MCP_DISABLE_LANGUAGES.".into()),
                ..Probe::default()
            };
        }
        language.probe()
    }

    pub(crate) fn language(&self, id: &str) -> Result<Arc<dyn Language>> {
        let found = self.languages().iter().find(|language| language.about().id == id).cloned();
        found.ok_or_else(|| {
            let ids: Vec<_> = self.languages().iter().map(|language| language.about().id).collect();
            error!("`{}` is not a supported language. Choose from: {}.", text::clip(id, 80), ids.join(", "))
        })
    }

    pub(crate) fn new_session(&self, language: Arc<dyn Language>, adapter: Option<String>) -> Result<Session> {
        let about = language.about();
        if self.is_disabled(about.id) {
            bail!("The language {} is disabled by DEBUG_MCP_DISABLE_LANGUAGES.", about.id);
        }
        if let Some(adapter) = adapter.as_deref().filter(|adapter| !about.adapters.contains(adapter)) {
            let choice = if about.adapters.is_empty() {
                "Leave it out".into()
            } else {
                format!("Choose from: {}", about.adapters.join(", "))
            };
            bail!("`adapter` cannot be \"{adapter}\" for {}. {choice}.", about.id);
        }
        let mut session = Session::new(self.0.environment.clone(), language)?;
        session.adapter = adapter;
        Ok(session)
    }

    pub(crate) fn register(&self, session: Session, listed: bool) -> Result<Arc<Session>> {
        let session = Arc::new(session);
        let mut registry = lock(&self.0.registry);
        registry.unlisted.retain(|session| session.strong_count() > 0);
        if registry.shut {
            bail!("The debugger is shutting down.");
        }
        if registry.sessions.len() + registry.unlisted.len() >= MAX_SESSIONS {
            bail!("The limit of {MAX_SESSIONS} debug sessions is reached. Close one with close_debug_session.");
        }
        if listed {
            registry.sessions.push(session.clone())
        } else {
            registry.unlisted.push(Arc::downgrade(&session))
        }
        drop(registry);
        if listed {
            self.0.listeners.tell(&Change::Sessions);
        }
        Ok(session)
    }

    pub(crate) fn sessions(&self) -> Vec<Arc<Session>> {
        lock(&self.0.registry).sessions.clone()
    }

    /// The session that a call is for, which counts as touching it.
    pub(crate) fn session(&self, id: Option<&str>) -> Result<Arc<Session>> {
        self.find(id).inspect(|session| session.touch())
    }

    fn find(&self, id: Option<&str>) -> Result<Arc<Session>> {
        match (id, &lock(&self.0.registry).sessions[..]) {
            (Some(id), sessions) => sessions.iter().find(|session| session.id == id).cloned().ok_or_else(|| {
                error!("Session not found: {}. It may have been closed; see list_debug_sessions.", text::clip(id, 80))
            }),
            (None, [only]) => Ok(only.clone()),
            (None, []) => bail!("There is no debug session. Start one with debug_command or create_debug_session."),
            (None, several) => {
                bail!("`sessionId` is required while {} sessions exist. See list_debug_sessions.", several.len())
            }
        }
    }

    /// Returns once the session's processes are gone.
    pub(crate) fn close(&self, session: &Session) {
        // It stays registered until then, so that a shutdown meanwhile waits for it too.
        if let Some(run) = session.close() {
            run.wait_ended();
        }
        let mut registry = lock(&self.0.registry);
        let removed =
            registry.sessions.iter().position(|held| held.id == session.id).map(|at| registry.sessions.remove(at));
        drop(registry);
        if removed.is_some() {
            self.0.listeners.tell(&Change::Sessions);
        }
    }
}

impl Inner {
    fn shutdown(&self) {
        let registry = std::mem::replace(&mut *lock(&self.registry), Registry { shut: true, ..Registry::default() });
        let sessions = registry.sessions.into_iter().chain(registry.unlisted.iter().filter_map(Weak::upgrade));
        let runs: Vec<_> = sessions.filter_map(|session| session.close()).collect();
        runs.iter().for_each(|run| run.wait_ended());
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.shutdown();
    }
}
