//! Following one call, and on request the calls that it makes, as "Tracing a call" in docs/protocol.md describes.
//!
//! Delve's steps bring the goroutine from line to line. Marks add the places that a step passes or never reaches: the
//! call's return instructions, its function literals and loop bodies, and the points at which a panic moves on.
//! Wherever the goroutine arrives, the offsets of its frames say which followed calls are still on the stack.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Session;
use super::api::{Frame, PREVIEW, Scope, State, Thread, Variable};
use super::breakpoints::Mark;
use super::code::{Code, RUN_DEFERS};
use super::failures::{GOEXIT, GOEXIT_MESSAGE, PANIC};
use super::inspect::MAX_FRAMES;
use super::locals::Snapshot;
use super::names::{loop_owner, quote_pattern, without_type_arguments};
use super::panics::panic_message;
use super::preview::tuple;
use super::rpc::Rpc;
use super::running::Stop;
use crate::error::{Result, bail, error};
use crate::json::json;

pub struct Trace {
    pub goroutine: i64,
    /// Outermost first.
    calls: Vec<Call>,
    motion: Motion,
    /// The command that takes the goroutine further.
    pub command: &'static str,
    /// The start of a panic, the returns of the deferred functions that it runs, and the start of [`GOEXIT`].
    runtime_places: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    /// One of Delve's steps, which knows best where the next line starts.
    Step,
    ToMark,
    /// None yet: a panic is leaving the innermost call, which is being shown for the last time.
    Leaving,
}

struct Call {
    function: String,
    start: Frame,
    offset: i64,
    code: Code,
    /// The starts of its function literals, and of the bodies of its loops over functions.
    literals: Vec<Frame>,
    loop_bodies: Vec<Frame>,
    /// Where it last stopped: in its own frame, or in that of a loop's body.
    last: Frame,
    follows_callees: bool,
    /// Its own frame and its callers', which stay as they are while it lasts. Empty if they have not all been read.
    stack: Vec<Frame>,
    /// Where Delve's steps are known to end in its own frame, and those of these places that are marked.
    line_starts: BTreeSet<u64>,
    marked_starts: BTreeSet<u64>,
    /// The places that Delve has been asked whether they start their line.
    asked_starts: BTreeSet<u64>,
    /// At this stop, and at the one before.
    locals: Option<Snapshot>,
    last_locals: Option<Snapshot>,
}

impl Call {
    /// Whether the first of the frames runs this call's own lines.
    fn owns(&self, frames: &[Frame]) -> bool {
        let is_of_function = |frame: &Frame| loop_owner(&frame.function.name) == loop_owner(&self.function);
        let nearest = frames.iter().find(|frame| frame.function.name == self.function);
        frames.first().is_some_and(is_of_function) && nearest.is_some_and(|frame| frame.offset == self.offset)
    }

    fn depth_in(&self, frames: &[Frame]) -> Option<usize> {
        (0..frames.len()).find(|depth| self.owns(&frames[*depth..]))
    }

    fn is_at_return(&self, top: &Frame) -> bool {
        top.offset == self.offset && self.code.returns.contains(&top.pc)
    }

    /// Marks each place at which Delve's `next` from here could end, if all of them are known to start a line. Running
    /// to a mark takes a third of the time, which repays the question once a line has come round again.
    fn mark_next_lines(&mut self, rpc: &Rpc, top: &Frame) -> bool {
        let is_plain = !self.follows_callees && self.loop_bodies.is_empty() && !top.function.optimized;
        let Some(exits) = self.code.exits_of_line(top.pc).filter(|_| is_plain) else { return false };
        let has_run_before = exits.keys().any(|exit| self.line_starts.contains(exit));
        for (exit, line) in &exits {
            if has_run_before && !self.line_starts.contains(exit) && self.asked_starts.insert(*exit) {
                let starts = rpc.locate(&format!("{}:{line}", top.file)).unwrap_or_default().pcs;
                self.line_starts.extend(starts.into_iter().filter(|start| start == exit));
            }
        }
        let are_known = exits.keys().all(|exit| self.line_starts.contains(exit));
        if are_known {
            self.marked_starts.extend(exits.into_keys());
        }
        are_known
    }

    /// The stack, if the thread is at one of the marks on its lines, which only its own frame can have hit.
    fn stack_at_mark(&self, thread: &Thread) -> Option<Vec<Frame>> {
        let is_at_mark = self.marked_starts.contains(&thread.pc) && !thread.readings.variables.is_empty();
        let (own, callers) = self.stack.split_first().filter(|_| is_at_mark)?;
        let top = Frame { pc: thread.pc, file: thread.file.clone(), line: thread.line, ..own.clone() };
        Some([&[top], callers].concat())
    }

    /// Delve's step into would follow a new goroutine, or take a loop's iterator for a callee.
    fn may_step_into(&self, line: i64) -> bool {
        self.follows_callees
            && !self.code.lines_with_go.contains(&line)
            && self.loop_bodies.iter().all(|body| body.line != line)
    }
}

impl Trace {
    pub fn levels(&self) -> usize {
        self.calls.len()
    }

    fn innermost(&mut self) -> Result<&mut Call> {
        self.calls.last_mut().ok_or_else(|| error!("The traced call has ended."))
    }

    /// The innermost call's locals at its stop before this one.
    pub fn last_snapshot(&self) -> Option<&Snapshot> {
        self.calls.last()?.last_locals.as_ref()
    }

    pub fn keep_snapshot(&mut self, locals: Snapshot) {
        if let Some(call) = self.calls.last_mut() {
            call.locals = Some(locals);
        }
    }
}

impl Session<'_> {
    pub(super) fn begin_traced_step(&mut self, request: &str, goroutine: i64) -> Result<()> {
        let mut trace = match self.trace.take() {
            Some(trace) => trace,
            None => self.new_trace(goroutine)?,
        };
        self.queued.clear();
        let goroutine = trace.goroutine;
        let call = trace.innermost()?;
        call.follows_callees = request == "stepIn";
        call.last_locals = call.locals.take();
        let frames = self.rpc.frames(goroutine, MAX_FRAMES)?;
        let is_at_return = frames.first().is_some_and(|top| call.is_at_return(top));
        let outcome = match trace.motion {
            Motion::Leaving => self.arrive(&mut trace, false, vec![]),
            _ if is_at_return => self.leave_call(&mut trace, &frames),
            _ => self.plan(&mut trace, &frames),
        };
        self.keep_trace(trace, outcome)
    }

    /// Follows the call at whose start the goroutine stands, which the core does not know of yet.
    pub(super) fn enter_trace(&mut self, goroutine: i64) -> Result<()> {
        self.trace = Some(self.new_trace(goroutine)?);
        self.tell(json!({"kind": "entered"}));
        self.queued.push_back(Stop::new("step", goroutine));
        Ok(())
    }

    fn new_trace(&self, goroutine: i64) -> Result<Trace> {
        let top = self.rpc.frames(goroutine, 1)?.pop().ok_or_else(|| error!("Goroutine {goroutine} has no stack."))?;
        let panic = self.rpc.locate(PANIC)?.pc;
        let mut runtime_places = Code::read(&self.rpc, panic)?.after_indirect_calls;
        runtime_places.push(panic);
        // The linker leaves it out of a program that never calls it.
        runtime_places.extend(self.rpc.locate(GOEXIT).map(|start| start.pc));
        let calls = vec![self.new_call(top)?];
        Ok(Trace { goroutine, calls, motion: Motion::Step, command: "next", runtime_places })
    }

    fn new_call(&self, top: Frame) -> Result<Call> {
        let function = top.function.name.clone();
        let starts = |suffix: &str| -> Result<Vec<Frame>> {
            let filter = format!("^{}{suffix}$", quote_pattern(&function));
            let names: Vec<String> = self.rpc.get("ListFunctions", json!({"Filter": filter}), "Funcs")?;
            Ok(names.iter().flat_map(|name| self.rpc.locate(&without_type_arguments(name))).collect())
        };
        Ok(Call {
            literals: starts(r"(-range\d+)*\.(func)?\d+")?,
            loop_bodies: starts(r"(-range\d+)+")?,
            code: Code::read(&self.rpc, top.pc)?,
            function,
            start: top.clone(),
            offset: top.offset,
            last: top,
            follows_callees: false,
            stack: vec![],
            line_starts: BTreeSet::new(),
            marked_starts: BTreeSet::new(),
            asked_starts: BTreeSet::new(),
            locals: None,
            last_locals: None,
        })
    }

    pub(super) fn end_trace(&mut self) -> Result<()> {
        self.heap_pointers.get_mut().clear();
        if self.trace.take().is_some() { self.set_marks(vec![]) } else { Ok(()) }
    }

    /// Puts the trace back, unless it is over or has failed.
    fn keep_trace(&mut self, trace: Trace, outcome: Result<()>) -> Result<()> {
        if let Err(failure) = &outcome {
            self.tell(json!({"kind": "lost", "reason": failure.to_string()}));
        } else if !trace.calls.is_empty() {
            self.trace = Some(trace);
            return Ok(());
        }
        self.queued.push_back(Stop::new("step", trace.goroutine));
        self.set_marks(vec![])
    }

    pub(super) fn tell(&self, event: Value) {
        self.client.event("mcpTrace", event);
    }

    /// Takes in one of Delve's stops during a trace, which alone may stop the program.
    pub(super) fn absorb_in_trace(&mut self, trace: Trace, state: State, halted: bool) -> Result<()> {
        self.judge_hits(&state)?;
        self.queued.clear();
        self.move_trace(trace, state, halted)
    }

    pub(super) fn move_trace(&mut self, mut trace: Trace, state: State, halted: bool) -> Result<()> {
        // The scheduler finds a deadlock outside any goroutine. It ends the traced call as a crash of its own would.
        let is_crash = |thread: &&Thread| {
            [0, trace.goroutine].contains(&thread.goroutine)
                && thread.breakpoint.as_ref().is_some_and(|site| site.id < 0)
        };
        if let Some(thread) = state.threads.iter().find(is_crash)
            && let Some((name, message)) = self.failure(thread.goroutine)?.and_then(|stop| stop.exception)
        {
            self.raise(&mut trace, i64::MAX, &name, &message);
            return self.keep_trace(trace, Ok(()));
        }
        let ours = state.threads.into_iter().find(|thread| thread.goroutine == trace.goroutine).unwrap_or_default();
        let are_readings_true = trace.motion == Motion::ToMark && !self.captures.are_missing_at(&[ours.pc]);
        if let Some(frames) = trace.innermost()?.stack_at_mark(&ours).filter(|_| are_readings_true) {
            self.rpc.keep(trace.goroutine, frames, ours.readings);
        }
        let site = ours.breakpoint.map(|breakpoint| breakpoint.id);
        let is_at_mark = site.is_some_and(|site| site < 0 || self.breakpoints.is_mark(site));
        let step_has_ended = trace.motion != Motion::ToMark && !state.step_in_progress;
        if !is_at_mark && !step_has_ended {
            trace.command = "continue";
            return self.keep_trace(trace, Ok(()));
        }
        if state.step_in_progress {
            self.rpc.call("CancelNext", json!({}))?;
        }
        let by_step = step_has_ended && !halted && trace.motion == Motion::Step;
        let outcome = self.arrive(&mut trace, by_step, ours.returned);
        self.keep_trace(trace, outcome)
    }

    /// Queues a stop if the goroutine is where one is due, and otherwise plans the way there.
    fn arrive(&mut self, trace: &mut Trace, by_step: bool, results: Vec<Variable>) -> Result<()> {
        let goroutine = trace.goroutine;
        let frames = self.rpc.frames(goroutine, MAX_FRAMES)?;
        let Some(top) = frames.first() else { bail!("Its goroutine has ended.") };
        if trace.innermost()?.depth_in(&frames).is_none() {
            // An inlined call has no return instruction.
            if results.is_empty() {
                bail!("It was not seen to return. If it is optimised, build with -gcflags='all=-N -l'.");
            }
            self.tell_returned(trace, results);
        }
        if top.function.name == GOEXIT {
            self.raise(trace, i64::MAX, GOEXIT, GOEXIT_MESSAGE);
        } else if top.function.name == PANIC && !trace.calls.is_empty() && self.follow_panic(trace, &frames)? {
            return Ok(());
        }
        let Some(call) = trace.calls.last_mut() else { return Ok(()) };
        if call.owns(&frames) {
            if !by_step && top.line == call.last.line && !call.is_at_return(top) {
                return self.plan(trace, &frames);
            }
            call.line_starts.extend(by_step.then_some(top.pc).filter(|_| top.line != call.last.line));
            call.last = top.clone();
        } else {
            let is_literal = call.literals.iter().any(|start| start.pc == top.pc);
            let is_new_call = is_literal || (by_step && top.offset < call.last.offset);
            if !(call.follows_callees && is_new_call && self.may_stop_in(top)) {
                return self.plan(trace, &frames);
            }
            let callee = self.new_call(top.clone())?;
            // What a literal has captured is out of sight on its first line, and would pass for a change on the next.
            let passes_first_line = is_literal && callee.code.last_line > top.line;
            trace.calls.push(callee);
            self.tell(json!({"kind": "entered"}));
            if passes_first_line {
                return self.plan(trace, &frames);
            }
        }
        trace.motion = Motion::Step;
        self.queued.push_back(Stop::new("step", goroutine));
        Ok(())
    }

    /// The innermost call stands at its return instruction.
    fn leave_call(&mut self, trace: &mut Trace, frames: &[Frame]) -> Result<()> {
        let scope = Scope::top(trace.goroutine);
        let call = trace.innermost()?;
        let results = self.results(scope, &call.start, !call.loop_bodies.is_empty())?;
        self.tell_returned(trace, results);
        if trace.calls.is_empty() { Ok(()) } else { self.plan(trace, frames) }
    }

    fn tell_returned(&mut self, trace: &mut Trace, mut results: Vec<Variable>) {
        results.iter_mut().for_each(|result| self.rpc.complete(result));
        let value = (!results.is_empty()).then(|| self.describe_result(trace.goroutine, &tuple(results)));
        self.tell(json!({"kind": "returned", "value": value}));
        trace.calls.pop();
    }

    /// A panic has just begun, or a deferred function that it ran has returned. Unless that recovered, the panic has
    /// left every frame up to the first that still has deferred functions. Gives whether a stop was queued.
    ///
    /// This leans on `gopanic` calling deferred functions itself, on its parameter `e`, and on the fields of the
    /// goroutine's `_panic`. If Go changed the names, the trace would end as lost.
    fn follow_panic(&mut self, trace: &mut Trace, frames: &[Frame]) -> Result<bool> {
        let scope = Scope::top(trace.goroutine);
        let has_just_begun = frames[0].pc == self.rpc.locate(PANIC)?.pc;
        if !has_just_begun && self.rpc.eval(scope, "runtime.curg._panic.recovered", PREVIEW)?.value == "true" {
            return Ok(false);
        }
        let argument = if has_just_begun { "e" } else { "runtime.curg._panic.arg" };
        let message = panic_message(&self.rpc.eval(scope, argument, PREVIEW)?);
        let deferring = self.rpc.frames_with_defers(trace.goroutine, MAX_FRAMES)?;
        let reached = deferring.iter().find(|frame| !frame.defers.is_empty()).map_or(i64::MAX, |frame| frame.offset);
        if trace.motion == Motion::Leaving {
            let just_past = trace.innermost()?.offset + 1;
            self.raise(trace, just_past, "panic", &message);
        }
        if let Some(call) = trace.calls.last().filter(|call| call.offset < reached) {
            let hidden_frames = call.depth_in(frames).unwrap_or(0);
            if frames[hidden_frames].function.optimized {
                bail!("A panic has reached it, and optimised code does not show whether it will recover.");
            }
            self.queued.push_back(Stop { hidden_frames, ..Stop::new("step", trace.goroutine) });
            trace.motion = Motion::Leaving;
            return Ok(true);
        }
        self.raise(trace, reached, "panic", &message);
        Ok(false)
    }

    /// Tells of a failure that has come as far as the frame at the offset `reached`, and left those before it.
    fn raise(&self, trace: &mut Trace, reached: i64, name: &str, message: &str) {
        let exception = json!({"type": name, "message": message});
        while let Some(call) = trace.calls.last().filter(|call| call.offset <= reached) {
            self.tell(json!({"kind": "thrown", "exception": exception}));
            if call.offset == reached {
                break;
            }
            self.tell(json!({"kind": "raised", "exception": exception}));
            trace.calls.pop();
        }
    }

    /// Chooses the next command and its marks.
    fn plan(&mut self, trace: &mut Trace, frames: &[Frame]) -> Result<()> {
        let goroutine = trace.goroutine;
        let mark = |address: u64, lowest_offset| Mark::new(address, goroutine, lowest_offset);
        let mut marks: Vec<Mark> = trace.runtime_places.iter().map(|address| mark(*address, None)).collect();
        let call = trace.innermost()?;
        let depth =
            call.depth_in(frames).ok_or_else(|| error!("Its frame is not among the innermost {MAX_FRAMES}."))?;
        let frame = &frames[depth];
        marks.extend(call.code.returns.iter().map(|address| mark(*address, Some(call.offset))));
        marks.extend(call.loop_bodies.iter().map(|start| mark(start.pc, None)));
        if call.follows_callees {
            marks.extend(call.literals.iter().map(|start| mark(start.pc, None)));
        }
        // The code that follows the deferred calls has the line of some `return`, which need not be the one that ran.
        let runs_defers = call.code.defer_runs.contains(&frame.pc)
            || frames[..depth].last().is_some_and(|callee| callee.function.name == RUN_DEFERS);
        let (motion, command) = if runs_defers {
            (Motion::ToMark, "continue")
        } else if depth > 0 {
            marks.push(mark(frame.pc, Some(frame.offset)));
            (Motion::ToMark, "continue")
        } else if call.mark_next_lines(&self.rpc, frame) {
            (Motion::ToMark, "continue")
        } else {
            (Motion::Step, if call.may_step_into(frame.line) { "step" } else { "next" })
        };
        marks.extend(call.marked_starts.iter().map(|start| Mark { reads: true, ..mark(*start, Some(call.offset)) }));
        if depth == 0 && call.stack.is_empty() && frames.len() < MAX_FRAMES {
            call.stack = frames.to_vec();
        }
        (trace.motion, trace.command) = (motion, command);
        self.set_marks(marks)
    }
}
