//! A run as scripts see it: read and change its state, wait on it, and end it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::event_loop::{self, Inbox};
use super::hints::Hints;
use super::process::Pipes;
use super::wire_log::WireLog;
use super::{AdapterLink, Context, Ending, Environment, Input, Recipe, Session, State, TargetId, Task};
use crate::adapters::Dialect;
use crate::error::Result;
use crate::os;
use crate::sync::{self, lock};

const TEARDOWN: Duration = Duration::from_secs(10);

/// Does one target's tasks, in order, until the target has gone. Each target has a thread for it.
pub type Worker = fn(&Arc<Run>, TargetId, &Arc<AdapterLink>, &Receiver<Task>);

pub struct Run {
    pub session_id: String,
    pub recipe: Recipe,
    pub environment: Arc<Environment>,
    pub tree: os::Tree,
    pub scratch: PathBuf,
    pub hints: Arc<Hints>,
    /// When the call that launched it was answered. A launch that arrived before then was racing with that call.
    pub answered: OnceLock<Instant>,
    /// Starts the program of a `runInTerminal` that is to have the spawn gate.
    pub gated_start: Mutex<Option<GatedStart>>,
    shared: Mutex<Shared>,
    /// The same as the state's own word, for those who hold another lock.
    has_ended: AtomicBool,
    pub(super) worker: Worker,
    pub(super) inputs: Sender<Input>,
    /// Tells the event loop that a script has begun the end, or wants it hurried.
    end_requests: Sender<()>,
    /// Tells the event loop that there is a resume to keep an eye on.
    resumes: Sender<()>,
    pub(super) pipes: Mutex<Pipes>,
    /// Whatever must be dropped when the run ends; `None` after that.
    resources: Mutex<Option<Vec<Box<dyn Send>>>>,
    pub(super) wire_log: Option<Arc<WireLog>>,
}

/// It gives the id of the process.
type GatedStart = Box<dyn FnOnce(&Arc<Run>, os::Command) -> Result<u32> + Send>;

struct Shared {
    state: State,
    /// One for each thread that waits for the state to change.
    wakers: Vec<Sender<()>>,
    /// The event loop checks the adapters' pulses now and then.
    is_ticking: bool,
}

impl Run {
    /// Makes the session's next run and starts its event loop. Nothing is launched yet.
    pub fn begin(session: &Session, recipe: Recipe, worker: Worker) -> Result<Arc<Self>> {
        let environment = session.environment.clone();
        let folder = os::PrivateDir::new()?;
        let (input_sender, inputs) = bounded(64);
        let (end_sender, end_requests) = bounded(1);
        let (resume_sender, resumes) = bounded(1);
        let mut state = State::new(session.ids.clone(), environment.config.masking());
        state.observations_mut().focus_on(recipe.observe.as_ref().and_then(|observe| observe.test.clone()));
        let run = Arc::new(Self {
            session_id: session.id.clone(),
            tree: os::Tree::new(environment.watchdog.clone(), folder.path()),
            scratch: folder.path().to_owned(),
            hints: session.hints.clone(),
            answered: OnceLock::new(),
            gated_start: Mutex::default(),
            shared: Mutex::new(Shared { state, wakers: vec![], is_ticking: false }),
            has_ended: AtomicBool::new(false),
            worker,
            inputs: input_sender,
            end_requests: end_sender,
            resumes: resume_sender,
            pipes: Mutex::default(),
            resources: Mutex::new(Some(vec![Box::new(folder)])),
            wire_log: WireLog::open(&environment.config, &session.id)?.map(Arc::new),
            recipe,
            environment,
        });
        let looping = run.clone();
        sync::spawn("event-loop", move || event_loop::run(&looping, &Inbox { inputs, end_requests, resumes }))?;
        session.adopt(&run).inspect_err(|_| run.end(Ending::Closed { terminate: true }))?;
        Ok(run)
    }

    pub fn link_of(&self, target: TargetId) -> Result<Arc<AdapterLink>> {
        self.read(|state| state.target(target).map(|target| target.link().clone()).ok_or_else(|| state.gone()))
    }

    pub fn dialect_of(&self, target: TargetId) -> Result<Arc<dyn Dialect>> {
        Ok(self.link_of(target)?.dialect.clone())
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&lock(&self.shared).state)
    }

    /// Changes the state and wakes everyone who waits on it.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut shared = lock(&self.shared);
        let printed = shared.state.transcript().output().total();
        let result = change(&mut shared.state);
        self.announce(shared, printed);
        result
    }

    /// For a change that nobody waits for.
    pub(super) fn update_quietly<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut lock(&self.shared).state)
    }

    /// `printed` is how long the transcript was before the change.
    fn announce(&self, mut shared: std::sync::MutexGuard<'_, Shared>, printed: u64) {
        let has_printed = shared.state.transcript().output().total() > printed;
        if !shared.is_ticking && shared.state.is_owed_a_resume() {
            shared.is_ticking = true;
            let _ = self.resumes.try_send(());
        }
        let wakers = std::mem::take(&mut shared.wakers);
        drop(shared);
        for waker in wakers {
            let _ = waker.try_send(());
        }
        if has_printed {
            (self.environment.on_output)(&self.session_id);
        }
    }

    /// Checks the adapters' pulses, and tells whether they must be checked again.
    pub(super) fn tick(&self) -> bool {
        self.update(|state| state.reduce(Input::Tick(Instant::now())));
        let mut shared = lock(&self.shared);
        shared.is_ticking = shared.state.is_owed_a_resume();
        shared.is_ticking
    }

    /// The one way to wait. The test and the waker's registration share a lock, so no change can fall between them.
    /// It gives `false` at the deadline, and once the run has ended.
    pub fn wait_until(
        &self,
        context: &Context,
        deadline: Instant,
        holds: &mut dyn FnMut(&State) -> bool,
    ) -> Result<bool> {
        let (waker, woken) = bounded(1);
        loop {
            let mut shared = lock(&self.shared);
            shared.wakers.retain(|other| !other.same_channel(&waker));
            if holds(&shared.state) {
                return Ok(true);
            }
            if shared.state.lifecycle().has_ended() || Instant::now() >= deadline {
                return Ok(false);
            }
            shared.wakers.push(waker.clone());
            drop(shared);
            context.receive(&woken, deadline)?;
        }
    }

    /// Lets time pass, unless the run ends first.
    pub fn sleep(&self, context: &Context, time: Duration) -> Result<()> {
        self.wait_until(context, Instant::now() + time, &mut |_| false).map(drop)
    }

    /// Keeps `resource` until the run ends.
    pub fn keep(&self, resource: impl Send + 'static) {
        if let Some(resources) = lock(&self.resources).as_mut() {
            resources.push(Box::new(resource));
        }
    }

    pub(super) fn drop_resources(&self) {
        let resources = lock(&self.resources).take();
        drop(resources);
    }

    /// Begins the teardown, which the event loop carries out.
    pub fn end(&self, ending: Ending) {
        let is_closing = matches!(ending, Ending::Closed { .. });
        let has_begun = self.update(|state| {
            let was_live = !state.is_over();
            if was_live {
                state.begin_ending(ending);
            }
            was_live
        });
        if has_begun || is_closing {
            let _ = self.end_requests.try_send(());
        }
    }

    pub(super) fn finish(&self, ending: Ending) {
        self.update(|state| {
            state.finish(ending);
            self.has_ended.store(true, Ordering::SeqCst);
        });
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst)
    }

    /// Waits out the teardown. It cannot be cancelled, so a reply never comes before the processes are gone.
    pub fn wait_ended(&self) {
        let _ = self.sleep(&Context::default(), event_loop::MAX_CATCHING_UP + TEARDOWN);
    }
}
