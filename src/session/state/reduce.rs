//! The reducer: an input and the state go in, and the state changes. Work that has to wait goes to a target's worker.

use std::time::Instant;

use super::halts::Arrival;
use super::wire::Purpose;
use super::{Ending, ProcessName, Stage, State, Target, TargetId, Task};
use crate::dap::extension::{Fact, FactEvent, Record, TraceEvent};
use crate::dap::requests::BreakpointList;
use crate::dap::{self, Event, Message, RawResponse};
use crate::error::error;
use crate::languages::Role;
use crate::os::Status;

/// More than one step of a traced call can have to tell.
const MAX_TRACE_EVENTS: usize = 8192;

pub enum Input {
    Message(TargetId, Message),
    Records(TargetId, Vec<Record>),
    /// The connection has ended, with the fault if it was not a clean end.
    Closed(TargetId, Option<String>),
    Exited(Role, Status),
    /// Time has passed.
    Tick(Instant),
}

impl State {
    pub fn reduce(&mut self, input: Input) {
        match input {
            Input::Message(target, message) => self.on_message(target, message),
            Input::Records(target, records) => self.on_records(target, records),
            Input::Closed(target, fault) => self.on_closed(target, fault),
            Input::Exited(Role::Program, status) => self.on_program_exit(status),
            Input::Exited(Role::Adapter | Role::Host, status) => self.on_adapter_exit(&status),
            Input::Tick(now) => self.check_pulses(now),
        }
    }

    pub(super) fn hand_over(&mut self, id: TargetId, task: Task) {
        let Some(target) = self.targets.get(&id).filter(|_| !self.is_over()) else { return };
        if target.tasks.try_send(task).is_err() {
            self.begin_ending(Ending::Failed("The adapter sent requests faster than they could be answered.".into()));
        }
    }

    /// Notes a sign of life from the target, if it is still there.
    fn hear(&mut self, id: TargetId) -> Option<&Target> {
        let target = self.targets.get_mut(&id)?;
        if let Some(question) = &mut target.question {
            question.hear();
        }
        Some(target)
    }

    fn on_message(&mut self, id: TargetId, message: Message) {
        let Some(target) = self.hear(id) else { return };
        match message {
            Message::Request(seq, request) => self.hand_over(id, Task::Answer(seq, request)),
            Message::Response(response) => self.on_response(id, response),
            Message::Event(event) => {
                for event in target.dialect().event(event).into_iter().filter_map(Event::from_raw) {
                    self.on_event(id, event);
                }
            }
        }
    }

    fn on_records(&mut self, id: TargetId, records: Vec<Record>) {
        if self.hear(id).is_some() {
            records.into_iter().for_each(|record| self.record(record.key, record.values));
        }
    }

    fn on_response(&mut self, id: TargetId, response: RawResponse) {
        let Some(target) = self.targets.get_mut(&id) else { return };
        let Some(asked) = target.wire.take(response.request_seq) else { return };
        let dialect = target.dialect().clone();
        let carried = response.result.iter().flat_map(|body| dialect.events_in_answer(&asked.request, body));
        carried.filter_map(Event::from_raw).for_each(|event| self.on_event(id, event));
        let result = dialect.response(&asked.request, response.result);
        match (asked.purpose, &result) {
            (Purpose::Initialize, Ok(body)) => {
                if let Some(target) = self.targets.get_mut(&id) {
                    target.capabilities = dap::from_body(body.clone()).unwrap_or_default();
                }
            }
            (Purpose::Bind(keys), Ok(body)) => {
                self.on_bound(id, &keys, dap::from_body(body.clone()).unwrap_or_default())
            }
            (Purpose::Bind(keys), Err(words)) => {
                for key in keys.into_iter().flatten() {
                    self.breakpoints.refuse(key, words);
                }
            }
            (Purpose::Resume(resumption), Err(words)) => self.take_resume_back(id, resumption, words),
            _ => {}
        }
        let _ = asked.reply.try_send(result.map_err(|words| error!(Refused: "{}", words.trim())));
    }

    /// `keys` are those behind each entry of the request.
    fn on_bound(&mut self, id: TargetId, keys: &[Vec<u64>], answers: BreakpointList) {
        if let Some(target) = self.targets.get_mut(&id) {
            for key in keys.iter().flatten() {
                target.bindings.entry(*key).and_modify(|binding| binding.ids.clear());
            }
        }
        for (sharers, answer) in keys.iter().zip(&answers.breakpoints) {
            for key in sharers {
                self.bind(id, *key, answer);
            }
        }
    }

    fn on_breakpoint_changed(&mut self, id: TargetId, answer: &dap::Breakpoint) {
        let (Some(target), Some(theirs)) = (self.targets.get(&id), answer.id) else { return };
        let bound = target.bindings.iter().filter(|(_, binding)| binding.ids.contains(&theirs));
        for key in bound.map(|(key, _)| *key).collect::<Vec<_>>() {
            self.bind(id, key, answer);
        }
    }

    fn bind(&mut self, id: TargetId, key: u64, answer: &dap::Breakpoint) {
        let Some(target) = self.targets.get_mut(&id) else { return };
        if let Some(binding) = target.bindings.get_mut(&key) {
            binding.ids.extend(answer.id.filter(|id| !binding.ids.contains(id)));
        }
        self.breakpoints.bind(key, answer, target.dialect().profile().verified_means_loaded);
    }

    fn on_event(&mut self, id: TargetId, event: Event) {
        let Some(target) = self.targets.get_mut(&id) else { return };
        match event {
            Event::Initialized => target.advance_to(Stage::Initialized),
            Event::Capabilities(changes) => target.capabilities.update(changes),
            Event::Process { pid, name, is_main } => {
                target.name_process(ProcessName { pid, name });
                // js-debug's root only starts the others, and never says that it has ended.
                if is_main && !target.link.seat.is_guest {
                    self.targets.values_mut().for_each(|target| target.is_main = target.id == id);
                }
            }
            Event::Stopped(stopped) => self.arrive(id, Arrival::Stopped(stopped)),
            Event::ThreadExited(thread) => self.handles.forget_thread(id, thread),
            Event::BreakpointChanged(answer) => self.on_breakpoint_changed(id, &answer),
            Event::Output { category, text } => self.transcript.add_event(category, &text),
            Event::Exited(status) if id == TargetId::ROOT && !self.lifecycle.owns_program() => {
                self.lifecycle.program_exited(status);
            }
            Event::Exited(_) => {}
            Event::Terminated { .. } if target.is_hub => {}
            Event::Terminated { dismiss } => {
                target.terminated = true;
                self.on_terminated(id, dismiss);
            }
            Event::Record(record) => self.record(record.key, record.values),
            Event::Fact(fact) if target.bindings.contains_key(&fact.key) => self.on_fact(fact),
            Event::Fact(_) => {}
            Event::Trace(event) if self.trace_events.len() < MAX_TRACE_EVENTS => self.trace_events.push(event),
            Event::Trace(_) => {
                self.trace_events = vec![TraceEvent::Lost { reason: "One step did too much to follow.".into() }];
            }
            Event::Observed(observation) => self.observations.add(id, observation),
            Event::Blind(reason) => self.add_blind_spot(&reason),
            Event::Undebugged(reason) => self.child_is_undebugged(&reason),
        }
    }

    fn on_fact(&mut self, FactEvent { key, fact, error }: FactEvent) {
        match fact {
            Fact::ConditionError => self.condition_failed(key, &error.unwrap_or_default()),
            _ => self.breakpoints.learn(key, fact),
        }
    }

    fn on_terminated(&mut self, id: TargetId, dismiss: bool) {
        self.stops.remove_target(id);
        let owns_program = self.lifecycle.owns_program();
        if id != TargetId::ROOT || (owns_program && dismiss) {
            self.dismiss(id);
        } else if !owns_program {
            self.begin_ending(Ending::Finished);
        }
    }

    fn on_closed(&mut self, id: TargetId, fault: Option<String>) {
        let Some(target) = self.targets.get(&id) else { return };
        let name = target.name().to_owned();
        let (owns_program, has_adapter_process) = (self.lifecycle.owns_program(), self.lifecycle.has_adapter_process());
        let is_expected = target.terminated || (self.lifecycle.status().is_some() && !owns_program);
        let has_died = target.has_own_adapter && !self.is_over();
        self.remove_target(id);
        if id != TargetId::ROOT {
            if let Some(fault) = fault.or_else(|| has_died.then(|| format!("its {name} ended unexpectedly"))) {
                self.add_blind_spot(&format!("A child process is no longer debugged: {fault}."));
            }
            return;
        }
        let ending = match fault {
            Some(fault) if !is_expected => {
                Ending::Failed(format!("The adapter {name} sent something that is not DAP: {fault}."))
            }
            // An adapter inside the program closes as the program exits, and the exit says the rest.
            _ if owns_program && (is_expected || !has_adapter_process) => return,
            _ if is_expected => Ending::Finished,
            _ if has_adapter_process => Ending::Failed(format!("The adapter {name} ended unexpectedly.")),
            _ => Ending::Failed(format!("The connection to {name} was lost: the program has probably ended.")),
        };
        self.begin_ending(ending);
    }

    fn on_program_exit(&mut self, status: Status) {
        if matches!(self.lifecycle.ending(), None | Some(Ending::Finished)) {
            self.lifecycle.program_exited(Some(status));
        }
        if self.targets_so_far() == 0 && !self.is_over() {
            self.add_blind_spot("The program ended before a debugger had joined it, so nothing could have stopped it.");
        }
        self.begin_ending(Ending::Finished);
    }

    /// Once the adapter has connected, the end of its connection tells whether this was a fault.
    fn on_adapter_exit(&mut self, status: &Status) {
        if self.has_had_root || self.is_over() || !self.lifecycle.is_initializing() {
            return;
        }
        let how = match status {
            Status::Code(code) => format!("exited with code {code}"),
            Status::Signal(name) => format!("was ended by {name}"),
        };
        self.begin_ending(Ending::Failed(format!("The adapter {how} before it connected.")));
    }
}
