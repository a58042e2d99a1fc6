//! The reducer: a message and the state go in, the state changes, and chores come out. It does no I/O.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Category, Chore, Ending, Phase, Purpose, State, TargetId};
use crate::dap::extension::{self, Fact, FactEvent, Record};
use crate::dap::{self, Message, RawEvent, RawResponse};
use crate::languages::Role;
use crate::os::Status;

/// An adapter that floods us with stops cannot queue more than this on one target.
const MAX_ARRIVALS: usize = 1024;

pub enum Input {
    Message(TargetId, Message),
    /// The connection has ended, with the fault if it was not a clean end.
    Closed(TargetId, Option<String>),
    Exited(Role, Status),
}

impl State {
    pub(super) fn reduce(&mut self, input: Input) -> Vec<Chore> {
        if let Input::Message(target, _) = &input {
            self.targets.entry(*target).and_modify(|target| target.heard += 1);
        }
        match input {
            Input::Message(target, Message::Request(seq, request)) => return vec![Chore::Answer(target, seq, request)],
            Input::Message(target, Message::Event(event)) => {
                let events = self.targets.get(&target).map(|known| known.dialect.event(event)).unwrap_or_default();
                return events.into_iter().filter_map(|event| self.on_event(target, event)).collect();
            }
            Input::Message(target, Message::Response(response)) => self.on_response(target, response),
            Input::Closed(target, fault) => self.on_closed(target, fault),
            Input::Exited(role, status) => self.on_exit(role, status),
        }
        vec![]
    }

    fn on_response(&mut self, id: TargetId, response: RawResponse) {
        let Some(target) = self.targets.get_mut(&id) else { return };
        let Some(asked) = target.unanswered.remove(&response.request_seq) else { return };
        let result = target.dialect.response(&asked.request, response.result);
        match (asked.purpose, &result) {
            (Purpose::Plain, Ok(body)) if asked.request.command == "initialize" => target.capabilities = body.clone(),
            (Purpose::Bind(groups), Ok(body)) => {
                for key in groups.iter().flatten() {
                    target.bindings.entry(*key).and_modify(|binding| binding.ids.clear());
                }
                let answers = body["breakpoints"].as_array().into_iter().flatten();
                for (keys, answer) in groups.iter().zip(answers.map(|answer| parse(answer.clone()).unwrap_or_default()))
                {
                    keys.iter().for_each(|key| self.bind(id, *key, &answer));
                }
            }
            (Purpose::Bind(groups), Err(words)) => {
                groups.iter().flatten().for_each(|key| self.tally(*key).message = Some(words.clone()));
            }
            (Purpose::Leave(stop), Err(words)) if self.phase < Phase::Ending => {
                target.motion = None;
                self.refusal = Some(format!("{} refused to {}: {words}", target.name(), asked.request.command));
                if !self.is_halted(id) {
                    self.stops.push_front(stop);
                }
            }
            _ => {}
        }
        let _ = asked.reply.try_send(result);
    }

    fn bind(&mut self, id: TargetId, key: u64, answer: &dap::Breakpoint) {
        let Some(target) = self.targets.get_mut(&id) else { return };
        if let Some(binding) = target.bindings.get_mut(&key) {
            binding.ids.extend(answer.id.filter(|id| !binding.ids.contains(id)));
        }
        let tally = self.tallies.entry(key).or_default();
        if answer.verified {
            tally.verified = true;
            tally.message = answer.message.clone();
            tally.bound_line = answer.line.filter(|line| *line > 0).or(tally.bound_line);
            tally.bound_file =
                answer.source.as_ref().and_then(|source| source.path.clone()).or(tally.bound_file.take());
            if target.dialect.profile().verified_means_loaded {
                tally.learn(Fact::Loaded);
            }
        } else if !tally.verified {
            tally.message = answer.message.clone();
            if let Some(fact) =
                answer.fact.or_else(|| target.dialect.unbound(answer.message.as_deref().unwrap_or_default()))
            {
                tally.learn(fact);
            }
        }
    }

    fn on_event(&mut self, id: TargetId, RawEvent { name, mut body }: RawEvent) -> Option<Chore> {
        let owns_program = self.owns_program();
        let target = self.targets.get_mut(&id)?;
        match name.as_str() {
            "initialized" => target.initialized = true,
            "capabilities" => {
                let changes = body["capabilities"].as_object()?.clone();
                target.capabilities.as_object_mut()?.extend(changes);
            }
            "process" => {
                target.process =
                    Some((body["systemProcessId"].as_u64()?, body["name"].as_str().unwrap_or_default().into()));
                // js-debug's root only starts the others, and never says that it has ended.
                if body["mcpMain"] == true {
                    self.targets.values_mut().for_each(|target| target.is_main = target.id == id);
                }
            }
            "stopped" if target.arrivals.len() < MAX_ARRIVALS => {
                // It has run and stopped again, so whatever it was stuck on is behind it.
                target.unanswered.retain(|_, unanswered| !unanswered.overdue);
                target.arrivals.push(parse(body).unwrap_or_default());
                return (target.arrivals.len() == 1).then_some(Chore::Triage(id));
            }
            "thread" if body["reason"] == "exited" => self.handles.forget_thread(id, body["threadId"].as_i64()?),
            "breakpoint" if body["reason"] != "removed" => {
                let answer: dap::Breakpoint = parse(body["breakpoint"].take())?;
                let theirs = answer.id?;
                let bound = target.bindings.iter().filter(|(_, binding)| binding.ids.contains(&theirs));
                bound.map(|(key, _)| *key).collect::<Vec<_>>().into_iter().for_each(|key| self.bind(id, key, &answer));
            }
            "output" => self.on_output(body["category"].as_str(), body["output"].as_str()?),
            "exited"
                if id == TargetId::ROOT && !owns_program && !matches!(self.ending, Some(Ending::Closed { .. })) =>
            {
                let signal = body["mcpSignal"].as_str().map(|name| Status::Signal(name.to_owned()));
                self.status = signal.or(body["exitCode"].as_i64().map(|code| Status::Code(code as i32)));
            }
            "terminated" => {
                target.terminated = true;
                self.stops.retain(|stop| stop.target != id);
                // With `mcpDismiss` the root goes as a child would, since the run may outlast it.
                if id != TargetId::ROOT || (self.owns_program() && body["mcpDismiss"] == true) {
                    self.dismiss(id);
                } else if !owns_program {
                    self.begin_ending(Ending::Finished);
                }
            }
            extension::RECORD => {
                let record: Record = parse(body)?;
                self.record(record.key, record.values);
            }
            extension::FACT => {
                match parse::<FactEvent>(body).filter(|event| target.bindings.contains_key(&event.key))? {
                    FactEvent { key, fact: Fact::ConditionError, error } => {
                        self.condition_failed(key, &error.unwrap_or_default())
                    }
                    FactEvent { key, fact, .. } => self.tally(key).learn(fact),
                }
            }
            _ => {}
        }
        None
    }

    fn on_output(&mut self, category: Option<&str>, text: &str) {
        let (category, cleaner) = match category {
            _ if text.is_empty() => return,
            Some("stdout") => (Category::Stdout, &mut self.cleaners[0]),
            Some("stderr") => (Category::Stderr, &mut self.cleaners[1]),
            Some("important") => return self.warn(crate::text::clip(self.masking.text(text).trim(), 600)),
            Some("telemetry") => return,
            _ => return self.notes.push(text),
        };
        let text = cleaner.decode(text.as_bytes());
        self.output.stream(category, cleaner.mask(text, false));
    }

    fn on_closed(&mut self, id: TargetId, fault: Option<String>) {
        let Some(target) = self.targets.get(&id) else { return };
        let (name, expected) =
            (target.name().to_owned(), target.terminated || (self.status.is_some() && !self.owns_program()));
        let died = target.has_own_adapter && id != TargetId::ROOT && self.phase < Phase::Ending;
        self.remove_target(id);
        let ending = match fault.or_else(|| died.then(|| format!("its {name} ended unexpectedly"))) {
            Some(fault) if id != TargetId::ROOT => {
                return self.warn(format!("A child process is no longer debugged: {fault}."));
            }
            _ if id != TargetId::ROOT => return,
            Some(fault) if !expected => {
                Ending::Failed(format!("The adapter {name} sent something that is not DAP: {fault}."))
            }
            // An adapter inside the program closes as the program exits, and the exit says the rest.
            _ if self.owns_program() && (expected || !self.separate_adapter) => return,
            _ if expected => Ending::Finished,
            _ if self.separate_adapter => Ending::Failed(format!("The adapter {name} ended unexpectedly.")),
            _ => Ending::Failed(format!("The connection to {name} was lost: the program has probably ended.")),
        };
        self.begin_ending(ending);
    }

    fn on_exit(&mut self, role: Role, status: Status) {
        if role == Role::Program {
            if matches!(self.ending, None | Some(Ending::Finished)) {
                self.status = Some(status);
            }
            if self.next_target == 0 && self.ending.is_none() {
                self.warn(
                    "The program ended before a debugger had joined it, so nothing could have stopped it.".into(),
                );
            }
            return self.begin_ending(Ending::Finished);
        }
        let how = match status {
            Status::Code(code) => format!("exited with code {code}"),
            Status::Signal(name) => format!("was ended by {name}"),
        };
        // Once it has connected, the end of its connection tells whether this was a fault.
        if self.next_target == 0 && self.phase < Phase::Ending {
            self.begin_ending(Ending::Failed(format!("The adapter {how} before it connected.")));
        }
    }
}

fn parse<T: DeserializeOwned>(body: Value) -> Option<T> {
    serde_json::from_value(body).inspect_err(|cause| log::debug!("ignoring a malformed DAP body: {cause}")).ok()
}
