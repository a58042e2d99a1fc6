//! Asking a target's adapter, and waiting for the answer.

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, bounded};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Context, Run, TargetId};
use crate::dap::{self, Request};
use crate::error::{Attempt, Error, Result};

/// How long an adapter gets to answer, unless the caller says otherwise.
const PATIENCE: Duration = Duration::from_secs(15);
/// How long it gets while an earlier request is overdue.
const HINDERED_PATIENCE: Duration = Duration::from_millis(1500);

/// The answer to a request, to come.
pub struct Pending<T> {
    raw: RawPending,
    response: PhantomData<fn() -> T>,
}

struct RawPending {
    answer: Receiver<Result<Value>>,
    /// The target and the request's number, if it went out.
    sent: Option<(TargetId, i64)>,
    is_hindered: bool,
}

impl<T> Pending<T> {
    pub(super) fn sent(target: TargetId, seq: i64, answer: Receiver<Result<Value>>, is_hindered: bool) -> Self {
        Self { raw: RawPending { answer, sent: Some((target, seq)), is_hindered }, response: PhantomData }
    }

    /// For a request that never went out.
    pub(super) fn settled(result: Result<Value>) -> Self {
        let (reply, answer) = bounded(1);
        let _ = reply.send(result);
        Self { raw: RawPending { answer, sent: None, is_hindered: false }, response: PhantomData }
    }

    pub(super) fn typed<U>(self) -> Pending<U> {
        Pending { raw: self.raw, response: PhantomData }
    }

    pub(super) fn failure_to_send(self) -> Option<Error> {
        self.raw.answer.try_recv().ok()?.err()
    }

    pub fn is_answered(&self) -> bool {
        !self.raw.answer.is_empty()
    }

    /// Whether waiting for it would end at once: it has its answer, or never will.
    #[cfg(test)]
    pub fn is_settled(&self) -> bool {
        self.raw.answer.try_recv() != Err(crossbeam_channel::TryRecvError::Empty)
    }
}

impl Run {
    pub fn usual_deadline() -> Instant {
        Instant::now() + PATIENCE
    }

    pub fn send<R: Request>(&self, target: TargetId, request: &R) -> Pending<R::Response> {
        self.update_quietly(|state| state.send(target, request))
    }

    pub fn ask<R: Request>(&self, context: &Context, target: TargetId, request: &R) -> Result<R::Response> {
        self.answer(context, self.send(target, request), Self::usual_deadline())
    }

    /// Waits for the response to a request. A refusal is an error in the adapter's own words.
    pub fn answer<T: DeserializeOwned>(&self, context: &Context, pending: Pending<T>, deadline: Instant) -> Result<T> {
        dap::from_body(self.body(context, &pending.raw, deadline)?).attempt("understand the adapter's answer")
    }

    fn body(&self, context: &Context, pending: &RawPending, deadline: Instant) -> Result<Value> {
        let began = Instant::now();
        let deadline = if pending.is_hindered { deadline.min(began + HINDERED_PATIENCE) } else { deadline };
        if let Some(result) = context.receive(&pending.answer, deadline)? {
            return result;
        }
        Err(self.update_quietly(|state| {
            match pending.sent.and_then(|(target, seq)| Some((state.target_mut(target)?, seq))) {
                Some((target, seq)) => target.give_up(seq, began.elapsed().as_millis()),
                None => state.gone(),
            }
        }))
    }
}
