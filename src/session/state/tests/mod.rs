//! The state by itself: messages go in by hand, and what it sends is read from its outboxes.

mod orders;
mod reconciler;
mod reducer;

use std::sync::Arc;

use crossbeam_channel::{Receiver, unbounded};
use serde_json::{Value, json};

use super::*;
use crate::adapters::Profile;
use crate::dap::requests::ResumeKind;
use crate::dap::{RawEvent, RawRequest, RawResponse, Stopped};
use crate::os::PathMap;
use crate::session::{Action, Breakpoint, Context, Line, Place, Reason};

pub struct Fixture {
    pub state: State,
    outboxes: Vec<Receiver<(i64, Message)>>,
    tasks: Vec<Receiver<Task>>,
    revision: u64,
}

impl Fixture {
    pub fn new() -> Self {
        let mut state = State::new(Arc::default(), Masking(true));
        state.lifecycle_mut().go_live();
        Self { state, outboxes: vec![], tasks: vec![], revision: 0 }
    }

    pub fn add(&mut self, profile: Profile) -> TargetId {
        self.add_mapped(profile, PathMap::default())
    }

    pub fn add_mapped(&mut self, profile: Profile, path_map: PathMap) -> TargetId {
        let ((outbox, sent), (task_sender, tasks)) = (unbounded(), unbounded());
        let link =
            Arc::new(AdapterLink { dialect: Arc::new(profile), path_map, dialer: None, seat: Default::default() });
        let id = self.state.add_target(link, outbox, task_sender).unwrap();
        self.state.target_mut(id).unwrap().advance_to(Stage::Ready);
        self.outboxes.push(sent);
        self.tasks.push(tasks);
        id
    }

    pub fn event(&mut self, target: TargetId, name: &str, body: Value) {
        self.state.reduce(Input::Message(target, Message::Event(RawEvent::new(name, body))));
    }

    pub fn respond(&mut self, target: TargetId, request_seq: i64, result: std::result::Result<Value, String>) {
        let response = RawResponse { request_seq, command: String::new(), result };
        self.state.reduce(Input::Message(target, Message::Response(response)));
    }

    /// The requests sent since the last look, with their numbers.
    pub fn sent(&self, target: TargetId) -> Vec<(i64, RawRequest)> {
        let request =
            |(seq, message)| if let Message::Request(_, request) = message { Some((seq, request)) } else { None };
        self.outboxes[target.0 as usize].try_iter().filter_map(request).collect()
    }

    pub fn want(&mut self, breakpoints: &[Breakpoint]) {
        self.revision += 1;
        self.state.breakpoints_mut().want(self.revision, breakpoints.iter().cloned().map(Arc::new).collect());
    }

    /// Has the target stop on thread 1, and takes that stop as its worker would.
    pub fn halt(&mut self, target: TargetId) -> (Halt, Stop) {
        self.event(target, "stopped", json!({"reason": "breakpoint", "threadId": 1}));
        let halt = self.state.halt_of(target).unwrap();
        assert_eq!(self.state.take_arrivals(&halt).len(), 1);
        let stop = Stop::new(target, halt.dialect.clone(), 1, Reason::Breakpoint, Stopped::default());
        (halt, stop)
    }

    pub fn publish(&mut self, target: TargetId) -> Arc<Stop> {
        let (halt, stop) = self.halt(target);
        assert!(self.state.conclude(&halt, Conclusion::Show(vec![stop])));
        self.state.stop_of_target(target).unwrap()
    }

    pub fn dismiss(&mut self, target: TargetId) {
        let (halt, stop) = self.halt(target);
        assert!(self.state.conclude(&halt, passing_over(stop)));
    }
}

pub fn passing_over(latest: Stop) -> Conclusion {
    Conclusion::Resume { kind: ResumeKind::Continue, thread: latest.thread, latest: Box::new(latest) }
}

/// What a reply does that reaches its caller.
pub fn deliver(stop: &Arc<Stop>) {
    let context = Context::default();
    context.carry(stop);
    context.delivered();
}

pub fn breakpoint(key: u64, line: i64, condition: Option<&str>) -> Breakpoint {
    let line =
        Line { file: "a.x".into(), path: "/app/a.x".into(), real: "/app/a.x".into(), number: line, anchor: None };
    Breakpoint {
        id: key.to_string(),
        key,
        place: Place::Line(line),
        condition: condition.map(str::to_owned),
        hit_condition: None,
        action: Action::Stop,
        thread_only: false,
    }
}
