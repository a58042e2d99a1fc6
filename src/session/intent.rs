//! A session: what the caller wants, which outlives each run.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Breakpoint, CallQueue, Ending, Ids, Run};
use crate::config::Config;
use crate::error::{Result, bail, error};
use crate::languages::Language;
use crate::sync::lock;
use crate::{os, text};

/// What all the sessions of one server share.
pub struct Environment {
    pub config: Config,
    /// Those that may join a launch.
    pub languages: Vec<Arc<dyn Language>>,
    pub watchdog: Arc<os::Watchdog>,
    /// Told the id of a session whose transcript has grown. It must not block.
    pub on_output: Box<dyn Fn(&str) + Send + Sync>,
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
    pub(super) hints: Arc<super::hints::Hints>,
    pub queue: CallQueue,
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
    has_shown_a_mask: bool,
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
            has_shown_a_mask: false,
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
            hints: Arc::default(),
            queue: CallQueue::default(),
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

    pub fn activity(&self) -> super::Activity {
        self.run().map_or(super::Activity::Created, |run| run.read(|state| state.activity()))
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
            run.update(|state| state.breakpoints_mut().want(revision, breakpoints));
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

    /// It is true once.
    pub fn is_first_masked_reply(&self) -> bool {
        !std::mem::replace(&mut lock(&self.intent).has_shown_a_mask, true)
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
