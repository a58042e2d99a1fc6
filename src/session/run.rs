//! A run as scripts see it: read and change its state, wait on it, and ask its adapters.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::process::Pipes;
use super::reduce::Input;
use super::wire_log::WireLog;
use super::{Context, Ending, Environment, Phase, Purpose, Recipe, Session, State, TargetId, event_loop};
use crate::adapters::Dialect;
use crate::dap::RawRequest;
use crate::error::{Attempt, Result, error};
use crate::sync::{self, lock};
use crate::{os, text};

/// How long an adapter gets to answer, unless the caller says otherwise.
const PATIENCE: Duration = Duration::from_secs(15);
/// How long it gets while an earlier request is overdue.
const HINDERED_PATIENCE: Duration = Duration::from_millis(1500);
const TEARDOWN: Duration = Duration::from_secs(10);

/// Work that needs a script, which the event loop therefore hands on.
pub enum Chore {
    /// Judge the target's new stops.
    Triage(TargetId),
    /// Answer the adapter's request.
    Answer(TargetId, i64, RawRequest),
}

pub struct Run {
    pub session_id: String,
    pub recipe: Recipe,
    pub environment: Arc<Environment>,
    pub tree: os::Tree,
    pub scratch: PathBuf,
    /// Known once the launch is planned.
    pub planned: OnceLock<Planned>,
    /// When the call that launched it was answered. A launch that arrived before then was racing with that call.
    pub answered: OnceLock<Instant>,
    state: Mutex<State>,
    ended: AtomicBool,
    pub(super) inbox: Sender<Input>,
    /// Wakes the event loop when a script has begun the end, or wants it hurried.
    nudge: Sender<()>,
    pub(super) pipes: Mutex<Pipes>,
    /// Whatever must be dropped when the run ends; `None` after that.
    held: Mutex<Option<Vec<Box<dyn Send>>>>,
    pub(super) wire_log: Option<Arc<WireLog>>,
}

pub struct Planned {
    pub dialect: Arc<dyn Dialect>,
    pub path_map: os::PathMap,
}

/// The answer to a request, to come.
pub struct Pending {
    pub(super) answer: Receiver<std::result::Result<Value, String>>,
    pub(super) sent: Option<(TargetId, i64)>,
    pub(super) hindered: bool,
}

impl Pending {
    pub fn settled(result: std::result::Result<Value, String>) -> Self {
        let (reply, answer) = bounded(1);
        let _ = reply.send(result);
        Self { answer, sent: None, hindered: false }
    }

    pub fn is_answered(&self) -> bool {
        !self.answer.is_empty()
    }
}

impl Run {
    /// Makes the session's next run and starts its event loop. Nothing is launched yet.
    pub fn begin(session: &Session, recipe: Recipe) -> Result<(Arc<Self>, Receiver<Chore>)> {
        let environment = session.environment.clone();
        let folder = os::PrivateDir::new()?;
        let (inbox, inputs) = bounded(64);
        let (nudge, nudges) = bounded(1);
        let (chores, to_do) = bounded(1024);
        let run = Arc::new(Self {
            session_id: session.id.clone(),
            tree: os::Tree::new(environment.watchdog.clone(), folder.path()),
            scratch: folder.path().to_owned(),
            planned: OnceLock::new(),
            answered: OnceLock::new(),
            state: Mutex::new(State::new(session.ids.clone(), environment.config.masking())),
            ended: AtomicBool::new(false),
            inbox,
            nudge,
            pipes: Mutex::default(),
            held: Mutex::new(Some(vec![Box::new(folder)])),
            wire_log: WireLog::open(&environment.config, &session.id)?.map(Arc::new),
            recipe,
            environment,
        });
        let looping = run.clone();
        sync::spawn("event-loop", move || event_loop::run(&looping, &inputs, &nudges, chores))?;
        session.adopt(&run).inspect_err(|_| run.end(Ending::Closed { terminate: true }))?;
        Ok((run, to_do))
    }

    pub fn dialect(&self) -> Result<&Arc<dyn Dialect>> {
        self.planned.get().map(|planned| &planned.dialect).ok_or_else(|| self.read(State::not_paused))
    }

    /// A child with an adapter of its own has a dialect of its own too.
    pub fn dialect_of(&self, target: TargetId) -> Result<Arc<dyn Dialect>> {
        self.read(|state| state.targets.get(&target).map(|known| known.dialect.clone()).ok_or_else(|| state.gone()))
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&lock(&self.state))
    }

    /// Changes the state and wakes everyone who waits on it.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let printed = state.output.total;
        let result = change(&mut state);
        self.announce(state, printed);
        result
    }

    /// `printed` is how long the transcript was before the change.
    fn announce(&self, mut state: MutexGuard<'_, State>, printed: u64) {
        let (wakers, grew) = (std::mem::take(&mut state.wakers), state.output.total > printed);
        drop(state);
        for waker in wakers {
            let _ = waker.try_send(());
        }
        if grew {
            (self.environment.on_output)(&self.session_id);
        }
    }

    /// The one way to wait. The test and the waker's registration share a lock, so no change can fall between them.
    /// It gives `None` at the deadline, and once the run has ended.
    pub fn wait_until<T>(
        &self,
        context: &Context,
        deadline: Instant,
        mut test: impl FnMut(&State) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut found = None;
        self.wait_while(context, deadline, &mut |state| {
            found = test(state);
            found.is_none()
        })?;
        Ok(found)
    }

    fn wait_while(&self, context: &Context, deadline: Instant, waits: &mut dyn FnMut(&State) -> bool) -> Result<()> {
        let (waker, woken) = bounded(1);
        loop {
            let mut state = lock(&self.state);
            state.wakers.retain(|other| !other.same_channel(&waker));
            if !waits(&state) || state.phase == Phase::Ended || Instant::now() >= deadline {
                return Ok(());
            }
            state.wakers.push(waker.clone());
            drop(state);
            context.receive(&woken, deadline)?;
        }
    }

    pub fn send(&self, target: TargetId, command: &str, arguments: Value) -> Pending {
        lock(&self.state).send(target, RawRequest::new(command, arguments))
    }

    pub fn ask<T: DeserializeOwned>(
        &self,
        context: &Context,
        target: TargetId,
        command: &str,
        arguments: Value,
    ) -> Result<T> {
        self.answer(context, self.send(target, command, arguments), Self::usual_deadline())
    }

    pub fn usual_deadline() -> Instant {
        Instant::now() + PATIENCE
    }

    /// Waits for the response to a request. A refusal is an error in the adapter's own words.
    pub fn answer<T: DeserializeOwned>(&self, context: &Context, pending: Pending, deadline: Instant) -> Result<T> {
        serde_json::from_value(self.body(context, pending, deadline)?).attempt("understand the adapter's answer")
    }

    fn body(&self, context: &Context, pending: Pending, deadline: Instant) -> Result<Value> {
        let began = Instant::now();
        let deadline = if pending.hindered { deadline.min(began + HINDERED_PATIENCE) } else { deadline };
        match context.receive(&pending.answer, deadline)? {
            Some(Ok(body)) => Ok(body),
            Some(Err(words)) => Err(error!("{}", words.trim())),
            None => Err(self.give_up(&pending, began.elapsed())),
        }
    }

    fn give_up(&self, pending: &Pending, waited: Duration) -> crate::Error {
        let describe = |request: &RawRequest| match request.arguments["expression"].as_str() {
            Some(expression) => format!("the evaluation of `{}`", text::clip(expression, 80)),
            None => format!("a `{}` request", request.command),
        };
        let mut state = lock(&self.state);
        let found = pending.sent.and_then(|(target, seq)| Some((state.targets.get_mut(&target)?, seq)));
        let Some((target, seq)) = found else { return state.gone() };
        let (name, earlier) = (target.name().to_owned(), target.hindrance().map(describe));
        let Some(unanswered) = target.unanswered.get_mut(&seq) else {
            return error!("{name} answered too late: the request timed out. Try again.");
        };
        unanswered.overdue = true;
        let what = describe(&unanswered.request);
        if target.supports("supportsCancelRequest") {
            target.send(RawRequest::new("cancel", json!({"requestId": seq})), Purpose::Plain);
        }
        let advice = "Try again later, or use restart_debugging or close_debug_session.";
        match earlier {
            Some(earlier) => error!("{name} is still busy with {earlier}, which timed out. {advice}"),
            None => error!("{name} did not answer {what}: it timed out after {} ms. {advice}", waited.as_millis()),
        }
    }

    /// Keeps `resource` until the run ends.
    pub fn hold(&self, resource: impl Send + 'static) {
        if let Some(held) = lock(&self.held).as_mut() {
            held.push(Box::new(resource));
        }
    }

    pub(super) fn release(&self) {
        let held = lock(&self.held).take();
        drop(held);
    }

    /// Begins the teardown, which the event loop carries out.
    pub fn end(&self, ending: Ending) {
        let closes = matches!(ending, Ending::Closed { .. });
        let begun = self.update(|state| (state.phase < Phase::Ending).then(|| state.begin_ending(ending)).is_some());
        if begun || closes {
            let _ = self.nudge.try_send(());
        }
    }

    pub(super) fn mark_ended(&self) {
        self.ended.store(true, Ordering::SeqCst);
        self.update(|state| (state.phase, state.exposure) = (Phase::Ended, None));
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(Ordering::SeqCst)
    }

    /// Waits out the teardown. It cannot be cancelled, so a reply never comes before the processes are gone.
    pub fn wait_ended(&self) {
        let _ = self
            .wait_until(&Context::default(), Instant::now() + event_loop::MAX_CATCHING_UP + TEARDOWN, |_| None::<()>);
    }
}
