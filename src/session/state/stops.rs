//! The stops that have been judged and not yet left, in the order in which callers are told of them.

use std::collections::VecDeque;
use std::sync::Arc;

use super::TargetId;
use crate::dap::Variable;
use crate::session::Stop;

#[derive(Default)]
pub struct Stops {
    /// The first is the current one.
    queue: VecDeque<Arc<Stop>>,
    last: Option<Arc<Stop>>,
    has_had_exception: bool,
    /// A caller has asked for a pause. No script may resume the program until a caller does.
    pause_requested: bool,
    /// Why the last resume that a script asked for did not happen.
    refusal: Option<String>,
    /// The locals last reported, with their stop's number, to tell what a step changed.
    shown_locals: Option<(u64, Arc<[Variable]>)>,
    has_had_entry: bool,
}

impl Stops {
    pub fn current(&self) -> Option<&Arc<Stop>> {
        self.queue.front()
    }

    /// The newest stop, which may have been left.
    pub fn last(&self) -> Option<&Arc<Stop>> {
        self.last.as_ref()
    }

    pub fn has_had_exception(&self) -> bool {
        self.has_had_exception
    }

    pub fn of_target(&self, target: TargetId) -> Option<&Arc<Stop>> {
        self.queue.iter().find(|stop| stop.target == target)
    }

    pub fn contains(&self, stop: &Stop) -> bool {
        self.queue.iter().any(|queued| queued.number == stop.number)
    }

    pub fn request_pause(&mut self) {
        self.pause_requested = true;
    }

    /// True only the first time.
    pub fn claim_entry(&mut self) -> bool {
        !std::mem::replace(&mut self.has_had_entry, true)
    }

    pub fn take_refusal(&mut self) -> Option<String> {
        self.refusal.take()
    }

    pub fn remember_locals(&mut self, stop: &Stop, locals: Arc<[Variable]>) {
        self.shown_locals = Some((stop.number, locals));
    }

    /// The locals of the stop with this number, if it was the last to show any.
    pub fn locals_at(&self, number: u64) -> Option<Arc<[Variable]>> {
        self.shown_locals.as_ref().filter(|(shown_at, _)| *shown_at == number).map(|(_, locals)| locals.clone())
    }

    pub(super) fn is_pause_requested(&self) -> bool {
        self.pause_requested
    }

    pub(super) fn withdraw_pause(&mut self) {
        self.pause_requested = false;
    }

    /// Whether that thread, or any thread, of the target is at a stop.
    pub(super) fn has_thread(&self, target: TargetId, thread: Option<i64>) -> bool {
        self.queue.iter().any(|stop| stop.target == target && thread.is_none_or(|thread| thread == stop.thread))
    }

    /// Numbers the stop and queues it. The end of a step goes ahead of stops that other processes have queued.
    pub(super) fn add(&mut self, mut stop: Stop, ends_step: bool) {
        stop.number = self.last.as_ref().map_or(1, |last| last.number + 1);
        self.has_had_exception |= stop.exception.is_some();
        let stop = Arc::new(stop);
        self.last = Some(stop.clone());
        if ends_step { self.queue.push_front(stop) } else { self.queue.push_back(stop) }
    }

    pub(super) fn make_current(&mut self, stop: &Arc<Stop>) {
        self.queue.retain(|queued| queued.number != stop.number);
        self.queue.push_front(stop.clone());
    }

    pub(super) fn remove(&mut self, stop: &Stop) {
        self.queue.retain(|queued| queued.number != stop.number);
        self.refusal = None;
    }

    /// The adapter would not leave the stop, so the program is still there, unless it has stopped anew.
    pub(super) fn restore(&mut self, stop: Arc<Stop>, refusal: String) {
        self.refusal = Some(refusal);
        if self.of_target(stop.target).is_none() {
            self.queue.push_front(stop);
        }
    }

    pub(super) fn remove_target(&mut self, target: TargetId) {
        self.queue.retain(|stop| stop.target != target);
    }

    pub(super) fn clear(&mut self) {
        self.queue.clear();
    }
}
