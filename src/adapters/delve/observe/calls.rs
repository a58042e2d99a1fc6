//! Recording calls: a probe at each function's start reads the arguments, and one at each of its returns the results.
//!
//! When the limit or the budget is reached, a function loses its probes at its next call, and its counter goes on
//! counting. One without a counter is counted at its probe, with the rest of the budget.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::Probe;
use crate::adapters::delve::Session;
use crate::adapters::delve::api::{Frame, Load, PREVIEW, Scope, Variable, flag};
use crate::adapters::delve::code::{Code, past_jumps};
use crate::adapters::delve::failures::{GOEXIT, PANIC};
use crate::adapters::delve::preview::{preview, tuple};
use crate::adapters::delve::rpc::ARGUMENTS;
use crate::dap::extension::{Exception, OPTIMIZED_OUT};
use crate::dap::observing::{CALLS, CallEntry, CallsEvent, WantedCalls};
use crate::error::{Attempt, Result, bail};
use crate::json::json;
use crate::text;

const FIRST_ID: u32 = 1;
/// The result of a call that made too many recursive ones to wait for its own return.
const NOT_RECORDED: &str = "<not recorded>";
const MAX_CALLS_OF_SUSPECT: u64 = 500;
const MAX_VAIN_RETURNS: u64 = 2000;
const MAX_PREVIEW_CHARS: usize = 200;
const SHORT: Load = Load { max_string_len: MAX_PREVIEW_CHARS as u64, ..PREVIEW };

pub struct Calls {
    wanted: WantedCalls,
    budget: Duration,
    functions: HashMap<u32, Watched>,
    pub goroutines: HashMap<i64, Stack>,
    /// The returns of each copy of a function, by the address of its start.
    returns: HashMap<u64, Vec<u64>>,
    sent: usize,
    root: Option<Root>,
    /// The counters have also counted calls outside the scope.
    are_counters_mixed: bool,
    cut: Option<String>,
}

#[derive(Default)]
struct Watched {
    mark: Option<i64>,
    mark_addresses: Option<Vec<u64>>,
    /// Its calls so far, at its probe and by its counter.
    seen: u64,
    counted: u64,
    /// How many of its recorded calls have not ended.
    open: usize,
    /// How many returns of calls that were not recorded have stopped the program.
    vain_returns: u64,
    is_left_to_counter: bool,
}

/// The one call or evaluation that the core has asked for.
struct Root {
    /// That of the call. An evaluation may make several, each on a goroutine of its own.
    goroutine: Option<i64>,
    /// For each goroutine known so far, whether it is the call's own or was started inside it.
    is_inside: HashMap<i64, bool>,
}

/// The recorded calls of one goroutine that have not ended, outermost first.
#[derive(Default)]
pub struct Stack {
    pub open: Vec<OpenCall>,
    /// The panic that may be leaving them.
    pub unwinding: Option<Exception>,
}

pub struct OpenCall {
    id: u32,
    function: u32,
    pub frame: Frame,
    is_marked: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RecordCall {
    thread_id: i64,
    calls: WantedCalls,
    budget_ms: u64,
}

impl Calls {
    pub fn new(wanted: WantedCalls, budget: Duration) -> Self {
        Self {
            wanted,
            budget,
            functions: HashMap::new(),
            goroutines: HashMap::new(),
            returns: HashMap::new(),
            sent: 0,
            root: None,
            are_counters_mixed: false,
            cut: None,
        }
    }

    pub fn are_of_evaluation(&self) -> bool {
        self.root.as_ref().is_some_and(|root| root.goroutine.is_none())
    }

    /// A quarter of the budget is kept for counting and for results, and no suspect may starve the others.
    fn has_room_for(&self, function: u32, spent: Duration) -> bool {
        let is_greedy = !self.wanted.wanted.is_empty()
            && self.functions.get(&function).is_some_and(|watched| watched.seen >= MAX_CALLS_OF_SUSPECT);
        self.sent < self.wanted.limit && spent < self.budget * 3 / 4 && !is_greedy
    }

    fn innermost(&mut self, goroutine: i64, function: u32) -> Option<&mut OpenCall> {
        self.goroutines.get_mut(&goroutine)?.open.iter_mut().rfind(|call| call.function == function)
    }
}

impl Session<'_> {
    pub(super) fn probe_calls(&mut self) -> Result<()> {
        let Some(wanted) = self.observer.calls.as_ref().map(|calls| calls.wanted.clone()) else { return Ok(()) };
        self.load_functions()?;
        let mut paths = HashMap::new();
        for id in self.observer.functions.ids() {
            let start = &self.observer.functions.get(id).start;
            let path = paths.entry(start.file.clone()).or_insert_with(|| self.sources.real(&start.file));
            let is_in_files = wanted.files.iter().any(|folder| path.starts_with(folder));
            let named = wanted.wanted.iter().find(|named| named.line == start.line && named.file == *path);
            if (is_in_files || wanted.files.is_empty()) && (named.is_some() || wanted.wanted.is_empty()) {
                self.watch_function(id, named.map(|named| named.mark));
            }
        }
        self.probe_functions(Probe::Unwind, &[PANIC, GOEXIT]);
        Ok(())
    }

    fn watch_function(&mut self, id: u32, mark: Option<i64>) {
        let Some(calls) = &mut self.observer.calls else { return };
        if calls.functions.insert(id, Watched { mark, ..Watched::default() }).is_none() {
            self.probe_functions(Probe::Entry(id), &[&self.observer.functions.get(id).name.clone()]);
        }
    }

    pub fn record_call(&mut self, arguments: &Value) -> Result<()> {
        let RecordCall { thread_id: goroutine, calls, budget_ms } =
            serde_json::from_value(arguments.clone()).attempt("read which call to record")?;
        let Some(top) = self.rpc.frames(goroutine, 1)?.pop() else { bail!("Goroutine {goroutine} has no stack.") };
        self.record_inside(goroutine, Some(goroutine), Calls::new(calls, Duration::from_millis(budget_ms)))?;
        let function = self.observer.functions.of_frame(&top);
        self.watch_function(function, None);
        self.enter_call(function, goroutine)
    }

    /// Records the calls that `evaluate` makes from the goroutine.
    pub fn record_evaluation(
        &mut self,
        goroutine: i64,
        calls: Calls,
        evaluate: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let outcome = self.record_inside(goroutine, None, calls).and_then(|()| evaluate(self));
        let flushed = self.flush();
        self.stop_recording();
        if self.exited { outcome } else { self.sync().and(flushed).and(outcome) }
    }

    /// Records only what `goroutine` does, and those that it starts from now on.
    fn record_inside(&mut self, goroutine: i64, of_root: Option<i64>, calls: Calls) -> Result<()> {
        self.stop_recording();
        let mut is_inside: HashMap<_, _> = self.goroutines()?.iter().map(|other| (other.id, false)).collect();
        is_inside.insert(goroutine, true);
        self.observer.calls = Some(Calls { root: Some(Root { goroutine: of_root, is_inside }), ..calls });
        self.observer.spent = Duration::ZERO;
        self.probe_calls()
    }

    pub(super) fn end_calls_before_tests(&mut self) {
        if self.observer.calls.as_ref().is_some_and(|calls| calls.wanted.until_tests) {
            self.stop_recording();
        }
    }

    fn stop_recording(&mut self) {
        for id in self.observer.calls.take().into_iter().flat_map(|calls| calls.functions.into_keys()) {
            [Probe::Entry, Probe::Mark, Probe::Return]
                .iter()
                .for_each(|probe| self.breakpoints.remove_probe(probe(id)));
        }
        self.breakpoints.remove_probe(Probe::Unwind);
    }

    fn is_recorded_goroutine(&mut self, goroutine: i64) -> bool {
        let Some(root) = self.observer.calls.as_ref().and_then(|calls| calls.root.as_ref()) else {
            return self.is_in_scope(goroutine);
        };
        if let Some(is_inside) = root.is_inside.get(&goroutine) {
            return *is_inside;
        }
        // A starter that has ended unseen was most likely started inside the call too.
        let is_inside = self.starter_of(goroutine).is_none_or(|starter| self.is_recorded_goroutine(starter));
        if let Some(root) = self.observer.calls.as_mut().and_then(|calls| calls.root.as_mut()) {
            root.is_inside.insert(goroutine, is_inside);
        }
        is_inside
    }

    pub(super) fn enter_call(&mut self, function: u32, goroutine: i64) -> Result<()> {
        self.settle_calls_from(goroutine, 1)?;
        let is_recorded = self.is_recorded_goroutine(goroutine);
        let spent = self.observer.spent;
        let has_counter = self.observer.coverage.has_counters() && !self.observer.functions.get(function).is_test();
        let Some(calls) = &mut self.observer.calls else { return Ok(()) };
        let has_room = calls.has_room_for(function, spent);
        let Some(watched) = calls.functions.get_mut(&function) else { return Ok(()) };
        watched.seen += u64::from(is_recorded);
        if has_room {
            return if is_recorded { self.open_call(function, goroutine) } else { Ok(()) };
        }
        if has_counter && calls.root.is_none() {
            watched.is_left_to_counter = true;
            self.breakpoints.remove_probe(Probe::Entry(function));
        } else if spent >= calls.budget {
            calls.cut = Some("Each call stops the program, and the time for counting them ran out.".into());
            self.breakpoints.remove_probe(Probe::Entry(function));
        }
        Ok(())
    }

    fn open_call(&mut self, function: u32, goroutine: i64) -> Result<()> {
        let asked = self.rpc.list(ARGUMENTS, Scope::top(goroutine), SHORT)?;
        let frames = self.rpc.frames(goroutine, 2);
        let mut arguments = asked()?;
        let [frame, caller] = &frames?[..] else { bail!("Goroutine {goroutine} has no stack.") };
        arguments.retain(|argument| argument.flags & flag::RESULT == 0 && !argument.name.starts_with(['.', '~']));
        let args = arguments.into_iter().map(|argument| (argument.name.clone(), self.show(vec![argument]))).collect();
        self.tell_code(function, &[]);
        let Some(calls) = &mut self.observer.calls else { return Ok(()) };
        let id = FIRST_ID + calls.sent as u32;
        calls.sent += 1;
        let open = &mut calls.goroutines.entry(goroutine).or_default().open;
        let is_inside_root = id != FIRST_ID && calls.root.as_ref().is_some_and(|root| root.goroutine.is_some());
        let parent = open.last().map(|call| call.id).or(is_inside_root.then_some(FIRST_ID));
        let watched = calls.functions.entry(function).or_default();
        watched.open += 1;
        let is_marked = watched.mark.is_some_and(|mark| mark <= frame.line);
        open.push(OpenCall { id, function, frame: frame.clone(), is_marked });
        let entry = CallEntry { id, parent, function: Some(function), args, marked: is_marked, ..CallEntry::default() };
        self.send_calls(CallsEvent { calls: vec![entry], ..CallsEvent::default() });
        // An inlined call has no return instruction.
        if frame.offset == caller.offset {
            return self.close_innermost(goroutine, OPTIMIZED_OUT.into());
        }
        let Some(calls) = &mut self.observer.calls else { return Ok(()) };
        let mut unprobed = vec![];
        if let Entry::Vacant(unknown) = calls.returns.entry(frame.pc) {
            unprobed.clone_from(unknown.insert(Code::read(&self.rpc, frame.pc)?.returns));
        }
        // An empty function starts at its return.
        if calls.returns[&frame.pc].contains(&frame.pc) {
            return self.return_from_call(function, goroutine);
        }
        self.probe_addresses(Probe::Return(function), &unprobed)?;
        self.arm_mark(function)
    }

    fn show(&self, mut values: Vec<Variable>) -> String {
        if values.is_empty() {
            return String::new();
        }
        for value in &mut values {
            self.rpc.complete(value);
            if !value.unreadable.is_empty() {
                *value = Variable { value: OPTIMIZED_OUT.into(), ..Variable::default() };
            } else if value.type_name == "*testing.T" {
                *value = Variable { value: "&T{…}".into(), ..Variable::default() };
            }
        }
        text::clip(&preview(&tuple(values)), MAX_PREVIEW_CHARS)
    }

    /// The marked line stops the program only while a call has yet to run it.
    fn arm_mark(&mut self, function: u32) -> Result<()> {
        let Some(calls) = &mut self.observer.calls else { return Ok(()) };
        let Some(Watched { mark: Some(line), mark_addresses, .. }) = calls.functions.get_mut(&function) else {
            return Ok(());
        };
        let innermost =
            |stack: &Stack| stack.open.iter().rfind(|call| call.function == function).map(|it| it.is_marked);
        if !calls.goroutines.values().any(|stack| innermost(stack) == Some(false)) {
            self.breakpoints.remove_probe(Probe::Mark(function));
        } else if !self.breakpoints.has_probe(Probe::Mark(function)) {
            let locate = || {
                let found = self.rpc.locate(&format!("{}:{line}", self.observer.functions.get(function).start.file));
                found.unwrap_or_default().pcs.iter().map(|address| past_jumps(&self.rpc, *address, *line)).collect()
            };
            let addresses = mark_addresses.get_or_insert_with(locate).clone();
            self.probe_addresses(Probe::Mark(function), &addresses)?;
        }
        Ok(())
    }

    pub(super) fn mark_call(&mut self, function: u32, goroutine: i64) -> Result<()> {
        self.settle_calls(goroutine)?;
        // A call that was not recorded may be the one that is here.
        let has_all = self.breakpoints.has_probe(Probe::Entry(function));
        let Some(calls) = &mut self.observer.calls else { return Ok(()) };
        if !has_all || self.observer.spent >= calls.budget {
            calls.functions.entry(function).or_default().mark = None;
            self.breakpoints.remove_probe(Probe::Mark(function));
        } else if let Some(call) = calls.innermost(goroutine, function) {
            call.is_marked = true;
            let entry = CallEntry { id: call.id, marked: true, ..CallEntry::default() };
            self.send_calls(CallsEvent { calls: vec![entry], ..CallsEvent::default() });
        }
        self.arm_mark(function)
    }

    pub(super) fn return_from_call(&mut self, function: u32, goroutine: i64) -> Result<()> {
        self.settle_calls(goroutine)?;
        let top = self.rpc.frames(goroutine, 1)?.pop().unwrap_or_default();
        let Some(calls) = &mut self.observer.calls else { return Ok(()) };
        let innermost = calls.goroutines.get(&goroutine).and_then(|stack| stack.open.last());
        if innermost.is_some_and(|call| call.function == function && call.frame.offset == top.offset) {
            let described = self.observer.functions.get(function);
            let results = self.results(Scope::top(goroutine), &described.start, described.has_loop_bodies)?;
            return self.close_innermost(goroutine, self.show(results));
        }
        // This call was not recorded. Its function's returns are watched for as long as that can be of use.
        let watched = calls.functions.entry(function).or_default();
        watched.vain_returns += 1;
        let is_awaited = watched.open > 0 && watched.vain_returns < MAX_VAIN_RETURNS;
        let is_over = !calls.has_room_for(function, self.observer.spent);
        if is_over && (!is_awaited || self.observer.spent >= calls.budget) {
            self.breakpoints.remove_probe(Probe::Return(function));
            let mut abandoned = vec![];
            for (goroutine, stack) in &mut calls.goroutines {
                abandoned
                    .extend(stack.open.extract_if(.., |call| call.function == function).map(|it| (*goroutine, it)));
            }
            for (goroutine, call) in abandoned.into_iter().rev() {
                self.close_call(
                    goroutine,
                    call,
                    CallEntry { returned: Some(NOT_RECORDED.into()), ..CallEntry::default() },
                )?;
            }
        }
        Ok(())
    }

    fn close_innermost(&mut self, goroutine: i64, returned: String) -> Result<()> {
        let stack = self.observer.calls.as_mut().and_then(|calls| calls.goroutines.get_mut(&goroutine));
        let Some(call) = stack.and_then(|stack| stack.open.pop()) else { return Ok(()) };
        self.close_call(goroutine, call, CallEntry { returned: Some(returned), ..CallEntry::default() })
    }

    /// `call` has been taken off its goroutine's stack.
    pub(super) fn close_call(&mut self, goroutine: i64, call: OpenCall, end: CallEntry) -> Result<()> {
        let Some(calls) = &mut self.observer.calls else { return Ok(()) };
        calls.functions.entry(call.function).and_modify(|watched| watched.open -= 1);
        if calls.goroutines.get(&goroutine).is_some_and(|stack| stack.open.is_empty()) {
            calls.goroutines.remove(&goroutine);
        }
        let done = call.id == FIRST_ID && calls.root.as_ref().is_some_and(|root| root.goroutine == Some(goroutine));
        if done {
            self.send_counts();
            self.stop_recording();
        }
        self.send_calls(CallsEvent { calls: vec![CallEntry { id: call.id, ..end }], done, ..CallsEvent::default() });
        self.arm_mark(call.function)
    }

    /// Takes in how often each function's counter says that it was called, since the running tests last changed.
    pub(super) fn add_counted_calls(&mut self, counted: &[(u32, u32)]) {
        let is_whole_process = self.observer.wanted_test().is_none();
        let (inside, outside) = if is_whole_process { (1, 0) } else { self.observer.tests.running_by_scope() };
        let Some(calls) = self.observer.calls.as_mut().filter(|_| inside > 0) else { return };
        for (function, count) in counted {
            calls.are_counters_mixed |= outside > 0;
            calls.functions.entry(*function).and_modify(|watched| watched.counted += u64::from(*count));
        }
    }

    pub(super) fn send_counts(&mut self) {
        let Some(calls) = &self.observer.calls else { return };
        let (mut counts, mut cut) = (vec![], calls.cut.clone());
        for (id, watched) in calls.functions.iter().filter(|(_, watched)| watched.seen > 0) {
            if watched.is_left_to_counter && calls.are_counters_mixed {
                cut = Some("Other tests ran at the same time. Give -parallel 1 to count the rest.".into());
            }
            let uses_counter = watched.is_left_to_counter && !calls.are_counters_mixed;
            counts.push((*id, if uses_counter { watched.counted.max(watched.seen) } else { watched.seen }));
        }
        counts.iter().for_each(|(id, _)| self.tell_code(*id, &[]));
        self.send_calls(CallsEvent { counts, cut, ..CallsEvent::default() });
    }

    fn send_calls(&self, event: CallsEvent) {
        self.client.event(CALLS, json!(event));
    }
}
