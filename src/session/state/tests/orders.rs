//! Programs, adapters, workers and callers take their steps in a seeded random order. No stop may be lost or reported
//! twice, and nobody may be left waiting.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::*;
use crate::random::Random;

const TARGETS: usize = 3;

/// One process with its adapter, and the core's worker for it.
#[derive(Default)]
struct Process {
    is_halted: bool,
    /// On their way to the core.
    messages: VecDeque<Message>,
    /// The names of the stops of this halt that a caller must see.
    due: Vec<String>,
    /// The halt that the worker is judging, with its stops so far.
    judging: Option<(Halt, Vec<Stop>)>,
}

struct World {
    fixture: Fixture,
    random: Random,
    processes: [Process; TARGETS],
    now: Instant,
    stops_made: u64,
    /// The number of the stop under which each name was reported.
    reported: HashMap<String, u64>,
    /// The names of the stops that the program has run on from.
    past: HashSet<String>,
    /// What calls have claimed, and not yet left.
    claims: Vec<Arc<Stop>>,
}

impl World {
    fn hit(&mut self, index: usize) {
        if std::mem::replace(&mut self.processes[index].is_halted, true) {
            return;
        }
        for thread in 1..=1 + self.random.below(2) {
            self.stops_made += 1;
            let is_due = self.random.below(2) == 0;
            let name = format!("{} {}", if is_due { "due" } else { "noise" }, self.stops_made);
            let body = json!({"reason": "breakpoint", "threadId": thread, "description": name});
            self.processes[index].messages.push_back(Message::Event(RawEvent::new("stopped", body)));
            self.processes[index].due.extend(is_due.then_some(name));
        }
    }

    fn pass_message(&mut self, index: usize) -> bool {
        let Some(message) = self.processes[index].messages.pop_front() else { return false };
        self.fixture.state.reduce(Input::Message(TargetId(index as u64), message));
        true
    }

    /// With `misbehaves`, a resume may be refused or ignored.
    fn serve(&mut self, index: usize, misbehaves: bool) {
        for (request_seq, RawRequest { command, .. }) in self.fixture.sent(TargetId(index as u64)) {
            let mut result = Ok(json!({}));
            match (command.as_str(), if misbehaves { self.random.below(6) } else { 2 }) {
                ("continue", 0) => continue,
                ("continue", 1) => result = Err("no".to_owned()),
                ("continue", choice) => {
                    let process = &mut self.processes[index];
                    assert!(std::mem::take(&mut process.is_halted), "a running program was resumed");
                    for name in process.due.drain(..) {
                        assert!(self.reported.contains_key(&name), "`{name}` was lost");
                        self.past.insert(name);
                    }
                    // The next stop may come before the response.
                    if choice == 3 {
                        self.hit(index);
                    }
                }
                ("pause", _) => self.hit(index),
                _ => {}
            }
            self.processes[index].messages.push_back(Message::Response(RawResponse { request_seq, command, result }));
        }
    }

    /// One of the worker's two critical sections.
    fn work(&mut self, index: usize) {
        let id = TargetId(index as u64);
        let Some((halt, stops)) = self.processes[index].judging.take() else {
            if self.fixture.tasks[index].try_recv().is_ok() {
                self.take_arrivals(index, self.fixture.state.halt_of(id).unwrap(), vec![]);
            }
            return;
        };
        // Judging asks the adapter for a stack, and the answer comes after all that the adapter sent before.
        while self.pass_message(index) {}
        let is_noise = |stop: &Stop| stop.event.description.as_ref().is_some_and(|name| name.starts_with("noise"));
        let shown: Vec<Stop> = stops.iter().filter(|stop| !is_noise(stop)).cloned().collect();
        let conclusion = if shown.is_empty() { passing_over(stops[0].clone()) } else { Conclusion::Show(shown) };
        if !self.fixture.state.conclude(&halt, conclusion) {
            self.take_arrivals(index, halt, stops);
        }
    }

    fn take_arrivals(&mut self, index: usize, halt: Halt, mut stops: Vec<Stop>) {
        for arrival in self.fixture.state.take_arrivals(&halt) {
            let (thread, reason, event) = match arrival {
                Arrival::Stopped(event) => (event.thread_id.unwrap(), Reason::Breakpoint, *event),
                Arrival::NotResumed { thread, .. } => (thread, Reason::Pause, Stopped::default()),
            };
            stops.push(Stop::new(halt.target, halt.dialect.clone(), thread, reason, event));
        }
        self.processes[index].judging = (!stops.is_empty()).then_some((halt, stops));
    }

    fn report(&mut self) {
        let Ok(stop) = self.fixture.state.current_stop() else { return };
        deliver(&stop);
        if let Some(name) = &stop.event.description {
            assert!(!self.past.contains(name), "`{name}` was reported after the program had run on");
            assert_eq!(*self.reported.entry(name.clone()).or_insert(stop.number), stop.number, "`{name}` came twice");
        }
    }

    fn claim(&mut self) {
        if let Ok(Claim::Seen(stop, _)) = self.fixture.state.claim_stop(None) {
            self.claims.push(stop);
        }
    }

    fn leave(&mut self) {
        if !self.claims.is_empty() {
            let stop = self.claims.swap_remove(self.random.below(self.claims.len()));
            let _ = self.fixture.state.leave(&stop, None);
        }
    }

    /// Time passes only while no message is under way, since an adapter that is silent for long has hung.
    fn settle(&mut self) {
        for _ in 0..4 {
            for index in 0..TARGETS {
                self.serve(index, false);
                while self.pass_message(index) {}
            }
            self.now += Duration::from_secs(60);
            self.fixture.state.reduce(Input::Tick(self.now));
        }
    }

    fn step(&mut self) {
        let index = self.random.below(TARGETS);
        match self.random.below(24) {
            0..=2 => self.hit(index),
            3..=6 => drop(self.pass_message(index)),
            7..=9 => self.serve(index, true),
            10..=14 => self.work(index),
            15..=16 => self.report(),
            17..=18 => self.claim(),
            19..=21 => self.leave(),
            22 => drop(self.fixture.state.pause(TargetId(index as u64), 1)),
            _ => self.settle(),
        }
    }
}

#[test]
fn no_order_of_events_loses_a_stop_repeats_one_or_leaves_a_wait_hanging() {
    let mut reports = 0;
    for seed in 0..300 {
        let mut world = World {
            fixture: Fixture::new(),
            random: Random::new(seed),
            processes: Default::default(),
            now: Instant::now(),
            stops_made: 0,
            reported: HashMap::new(),
            past: HashSet::new(),
            claims: vec![],
        };
        let targets = [(); TARGETS].map(|()| world.fixture.add(Profile::new("plain")));
        (0..400).for_each(|_| world.step());
        for _ in 0..8 {
            world.settle();
            (0..TARGETS).for_each(|index| world.work(index));
        }
        let state = &mut world.fixture.state;
        assert!(!state.is_over(), "seed {seed}: {}", state.not_paused());
        for (target, process) in targets.iter().zip(&world.processes) {
            assert_eq!(state.is_halted(*target), process.is_halted, "seed {seed}: {target:?}");
        }
        let pendings = targets.map(|target| state.send(target, &crate::dap::requests::GetThreads {}));
        state.begin_ending(Ending::Finished);
        state.finish(Ending::Finished);
        assert!(pendings.iter().all(Pending::is_settled) && state.stops().current().is_none());
        reports += world.past.len();
    }
    assert!(reports > 1000, "only {reports} stops were run past, so the orders show little");
}
