//! Sessions and their runs: the state, the event loop that records facts in it, and the one way to wait on it.
//!
//! A [`Session`] holds intent. A [`Run`] is one launch or attach. A [`Target`] is one DAP connection.
//! A run has one state lock. Nothing waits or does I/O under it, and no two locks are held at once.

mod breakpoint;
mod cleaner;
mod connection;
mod context;
mod event_loop;
mod handles;
mod output;
mod process;
mod reduce;
mod run;
mod state;
mod stop;
mod target;
mod wire_log;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

pub use breakpoint::{Action, Breakpoint, Column, Line, Place, Tally};
pub use context::{Caller, Context, Lane, Turn};
pub use handles::{FrameRef, Ids, LongText, ValueRef};
pub use output::Category;
pub use run::{Chore, Pending, Planned, Run};
pub use state::{Ending, Exposure, Phase, State};
pub use stop::{Exception, Motion, Reason, Resume, Stop};
pub use target::{Binding, Judge, Purpose, Target, TargetId};

use crate::adapters::Exceptions;
use crate::config::Config;
use crate::error::{Result, bail, error};
use crate::languages::{Attachee, Language, Program};
use crate::sync::lock;
use crate::{os, text};

/// What all the sessions of one server share.
pub struct Environment {
    pub config: Config,
    pub watchdog: Arc<os::Watchdog>,
    /// Told the id of a session whose transcript has grown. It must not block.
    pub on_output: Box<dyn Fn(&str) + Send + Sync>,
}

/// Everything needed to start a run, and to start it again.
#[derive(Debug, Clone)]
pub struct Recipe {
    pub origin: Origin,
    pub cwd: PathBuf,
    /// What the caller's relative paths resolve against: `cwd`, unless that is only a default of ours.
    pub base: PathBuf,
    pub stop_on_entry: bool,
    pub just_my_code: bool,
    /// Run without any breakpoint.
    pub no_debug: bool,
    pub exceptions: Exceptions,
    pub options: Map<String, Value>,
}

#[derive(Debug, Clone)]
pub enum Origin {
    Launch { program: Program, env: Vec<(String, String)>, stdin: Option<String> },
    Attach { to: Attachee, source_paths: Vec<PathBuf>, timeout: Duration },
}

impl Recipe {
    pub fn new(origin: Origin, cwd: PathBuf) -> Self {
        let exceptions = if matches!(origin, Origin::Launch { .. }) { Exceptions::Uncaught } else { Exceptions::None };
        Self {
            origin,
            base: cwd.clone(),
            cwd,
            stop_on_entry: false,
            just_my_code: true,
            no_debug: false,
            exceptions,
            options: Map::new(),
        }
    }

    pub fn attaches(&self) -> bool {
        matches!(self.origin, Origin::Attach { .. })
    }
}

pub struct Session {
    pub id: String,
    pub name: String,
    pub language: Arc<dyn Language>,
    pub executable: Option<String>,
    pub adapter: Option<String>,
    pub created_at: u64,
    pub environment: Arc<Environment>,
    pub ids: Arc<Ids>,
    pub lane: Lane,
    intent: Mutex<Intent>,
}

struct Intent {
    breakpoints: Vec<Arc<Breakpoint>>,
    /// Rises with each edit, so that a run never takes an older list over a newer one.
    revision: u64,
    run: Option<Arc<Run>>,
    closed: bool,
    touched: Instant,
    /// The calls that are working on it now.
    calls: usize,
    updated_at: u64,
}

impl Session {
    pub fn new(environment: Arc<Environment>, language: Arc<dyn Language>) -> Result<Self> {
        let created_at = text::now_ms();
        let intent = Intent {
            breakpoints: vec![],
            revision: 0,
            run: None,
            closed: false,
            touched: Instant::now(),
            calls: 0,
            updated_at: created_at,
        };
        Ok(Self {
            id: uuid()?,
            name: format!("{}-debug-{created_at}", language.about().id),
            language,
            executable: None,
            adapter: None,
            created_at,
            environment,
            ids: Arc::default(),
            lane: Lane::default(),
            intent: Mutex::new(intent),
        })
    }

    /// The latest run, which may have ended.
    pub fn run(&self) -> Option<Arc<Run>> {
        lock(&self.intent).run.clone()
    }

    pub fn started(&self) -> Result<Arc<Run>> {
        self.run().ok_or_else(|| error!("No program has been started in this session. Call start_debugging first."))
    }

    pub fn state_name(&self) -> &'static str {
        self.run().map_or("created", |run| run.read(State::name))
    }

    /// What relative paths resolve against.
    pub fn cwd(&self) -> PathBuf {
        self.run().map_or_else(|| self.environment.config.root(), |run| run.recipe.base.clone())
    }

    pub fn breakpoints(&self) -> Vec<Arc<Breakpoint>> {
        lock(&self.intent).breakpoints.clone()
    }

    /// Changes the wanted breakpoints and hands them to the run. Reconciling is the caller's next step.
    pub fn edit_breakpoints<T>(&self, edit: impl FnOnce(&mut Vec<Arc<Breakpoint>>) -> T) -> T {
        let mut intent = lock(&self.intent);
        let result = edit(&mut intent.breakpoints);
        intent.revision += 1;
        let (run, revision, breakpoints) = (intent.run.clone(), intent.revision, intent.breakpoints.clone());
        drop(intent);
        if let Some(run) = run {
            run.update(|state| state.want(revision, breakpoints));
        }
        result
    }

    /// Makes `run` the session's run. Of two launches that race, one is refused here.
    pub fn adopt(&self, run: &Arc<Run>) -> Result<()> {
        let mut intent = lock(&self.intent);
        if intent.closed {
            bail!("The session has been closed. Create another.");
        }
        if intent.run.as_ref().is_some_and(|run| !run.has_ended()) {
            bail!("This session already has a program. Use wait_for_stop, restart_debugging or another session.");
        }
        let replaced = intent.run.replace(run.clone());
        drop(intent);
        drop(replaced);
        self.edit_breakpoints(|_| ());
        Ok(())
    }

    /// Refuses further launches and begins to end the run, which is returned to be waited for.
    pub fn close(&self) -> Option<Arc<Run>> {
        let mut intent = lock(&self.intent);
        intent.closed = true;
        let run = intent.run.clone()?;
        drop(intent);
        run.end(Ending::Closed { terminate: !run.recipe.attaches() });
        Some(run)
    }

    pub fn touch(&self) {
        let mut intent = lock(&self.intent);
        (intent.touched, intent.updated_at) = (Instant::now(), text::now_ms());
    }

    /// Runs one call's work, during which the session does not count as abandoned.
    pub fn attend<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        lock(&self.intent).calls += 1;
        let result = crate::sync::contain(work);
        self.touch();
        lock(&self.intent).calls -= 1;
        result
    }

    pub fn untouched_for(&self) -> Duration {
        let intent = lock(&self.intent);
        if intent.calls > 0 { Duration::ZERO } else { intent.touched.elapsed() }
    }

    pub fn updated_at(&self) -> u64 {
        lock(&self.intent).updated_at
    }
}

/// A random UUID, version 4.
pub fn uuid() -> Result<String> {
    let hex = os::random_hex(16)?;
    let variant = ['8', '9', 'a', 'b'][usize::from_str_radix(&hex[16..17], 16).unwrap_or(0) % 4];
    Ok(format!("{}-{}-4{}-{variant}{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..]))
}
