//! Decides which exceptions stop the program.
//!
//! V8 calls an exception caught if any code will catch it, and the module loader and test runners catch everything. So
//! there the adapter hears of every exception, and reads the code on the stack to see whether it escapes the user's.
//! Where that cannot be known yet, as for a promise that may still get a handler, it saves the frames and goes on. If
//! Node then dies of that exception, or it fails a test or a request, the saved frames are shown.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::Value;

use super::inspector::Answer;
use super::protocol::{CallFrame, Paused, RemoteObject, StackTrace};
use super::runtime::{OWN_URL, STOP_GROUP};
use super::scripts::Script;
use super::target::Target;
use crate::adapters::Exceptions;
use crate::json::json;

/// Each exception that is looked at costs a pause, so a program that throws this many is left to V8's judgement.
const MAX_PASSED: u32 = 1000;
const MAX_SAVED: usize = 32;
const SAVED_FRAMES: usize = 3;
/// The mark of an exception that has stopped the program. Any other is the number of its saved frames.
pub const SHOWN: u64 = 0;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Thrown {
    #[serde(rename = "type")]
    pub type_name: String,
    pub message: String,
    pub mark: Option<u64>,
    #[serde(skip)]
    pub is_caught: bool,
    /// The test that it fails.
    #[serde(skip)]
    pub test: Option<String>,
    #[serde(skip)]
    pub value: RemoteObject,
    /// The execution context in which `value` is valid.
    #[serde(skip)]
    pub context: i64,
}

#[derive(Default)]
pub struct ExceptionState {
    mode: Option<Exceptions>,
    /// What V8 was last told to pause on.
    state: &'static str,
    has_modules: bool,
    has_tests: bool,
    has_user_code: bool,
    /// A trace or a watch needs every exception, whatever the mode.
    hears_all: bool,
    /// How many exceptions have cost a pause and not stopped the program.
    passed: u32,
    /// The pauses of exceptions that may yet end the program, each under its mark.
    saved: VecDeque<(u64, Paused)>,
    last_mark: u64,
    /// What the runtime was last told.
    wants_failures: bool,
    /// The runtime has announced that the coming pause is for a failure.
    pub is_failure_next: bool,
}

#[derive(Debug, PartialEq)]
enum Handling {
    Escapes,
    /// By the user's code, or by a library's.
    Caught {
        by_user: bool,
    },
    Unknown,
}

/// What to show for an exception: it, and the earlier pause at which it was thrown.
pub type Finding = Option<(Thrown, Option<Paused>)>;

impl Target {
    pub fn set_exception_filters(&mut self, arguments: &Value) -> Answer {
        self.exceptions.mode = Exceptions::deserialize(&arguments["filters"][0]).ok();
        if self.exceptions.mode == Some(Exceptions::Requests) {
            self.tell_runtime("requests.watch", json!([]));
        }
        self.update_v8_state();
        Ok(json!({}))
    }

    /// `None` until the core has said.
    pub fn exception_mode(&self) -> Option<Exceptions> {
        self.exceptions.mode
    }

    /// V8 hides what a statement with a false condition throws, so tests get no such breakpoints where all is wanted.
    pub fn keeps_waits(&self) -> bool {
        matches!(self.exceptions.mode, Some(Exceptions::Uncaught | Exceptions::Requests))
            && !self.observing.rewrites_calls
    }

    pub fn note_script_for_exceptions(&mut self, script: &Script, is_module: bool, is_user: bool) {
        self.exceptions.has_modules |= is_module && !script.url.starts_with("node:");
        self.exceptions.has_tests |= script.runner.is_some();
        self.exceptions.has_user_code |= is_user;
        self.update_v8_state();
    }

    pub fn hear_all_exceptions(&mut self, hears_all: bool) {
        self.exceptions.hears_all = hears_all;
        self.update_v8_state();
    }

    pub fn update_v8_state(&mut self) {
        let known = &mut self.exceptions;
        let v8_misjudges = known.has_tests || (known.has_modules && known.passed < MAX_PASSED);
        let state = match known.mode {
            // An exception would pause again in each function that it leaves.
            _ if self.observing.is_outside || self.observing.rewrites_calls => "none",
            _ if known.hears_all => "all",
            Some(Exceptions::All | Exceptions::Requests) if known.has_user_code => "all",
            Some(Exceptions::Uncaught) if known.has_user_code && v8_misjudges => "all",
            Some(Exceptions::All | Exceptions::Uncaught | Exceptions::Requests) => "uncaught",
            Some(Exceptions::None) | None => "none",
        };
        let wants_failures = state != "none" && !known.hears_all;
        if state != std::mem::replace(&mut known.state, state) {
            self.inspector.send("Debugger.setPauseOnExceptions", json!({"state": state}));
        }
        if wants_failures != std::mem::replace(&mut known.wants_failures, wants_failures) {
            self.tell_runtime("failures.want", json!([wants_failures]));
        }
    }

    pub fn judge_thrown(&mut self, paused: &Paused) -> Finding {
        // Before the user's code loads, Node's own message is all there is to see.
        if !self.exceptions.has_user_code || matches!(self.exceptions.mode, None | Some(Exceptions::None)) {
            return None;
        }
        let is_certain = paused.data.uncaught && paused.reason == "exception";
        let has_user_frame = paused.call_frames.iter().any(|frame| self.is_user_code(&frame.location));
        let handling = if is_certain { Handling::Escapes } else { self.handling(paused) };
        let wants_all = self.exceptions.mode == Some(Exceptions::All) && has_user_frame && !self.is_beside_step(paused);
        let stops = handling == Handling::Escapes || (wants_all && handling != Handling::Caught { by_user: false });
        if !stops {
            self.exceptions.passed = self.exceptions.passed.saturating_add(1);
            self.update_v8_state();
            if !self.may_fail_later(paused, &handling, has_user_frame) {
                return None;
            }
        }
        let context = self.context_of(paused);
        let mut thrown = self.read_thrown(context, &paused.data)?;
        // An assertion in a callback fails its test too, though nothing on the stack says so.
        let is_failure = self.exceptions.has_tests
            && thrown.type_name.ends_with("AssertionError")
            && (stops || (handling == Handling::Unknown && self.has_source_frame(&paused.call_frames)))
            && !self.is_called_by_library(paused);
        let is_repeat =
            thrown.mark == Some(SHOWN) && !(wants_all && self.is_user_code(&paused.call_frames[0].location));
        // Mocha, Vitest and Jasmine throw these to skip a test, or the rest of one that has failed.
        let is_skip = self.exceptions.has_tests
            && (["Pending", "PendingError", "PendingSpecException", "ExpectationFailed"]
                .contains(&thrown.type_name.as_str())
                || thrown.message.contains("=> marked Pending"));
        if is_repeat || is_skip {
            return None;
        }
        if stops || is_failure {
            self.mark(context, SHOWN, &paused.data);
            thrown.is_caught = handling != Handling::Escapes && !is_failure;
            if !thrown.is_caught {
                thrown.test = self.note_stop_in_test();
            }
            return Some((thrown, None));
        }
        if thrown.mark.is_none() {
            self.save(context, paused);
        }
        None
    }

    fn may_fail_later(&self, paused: &Paused, handling: &Handling, has_user_frame: bool) -> bool {
        if self.exceptions.mode != Some(Exceptions::Requests) {
            return *handling == Handling::Unknown && has_user_frame;
        }
        // A handler may catch it only to pass it on, or await a library in which it is thrown.
        self.awaiting_stacks(paused).iter().flatten().any(|frame| self.is_user_code(&frame.location))
    }

    /// Whether a library has called the code, and so may expect it to fail, as `assert.rejects` does.
    fn is_called_by_library(&self, paused: &Paused) -> bool {
        let stacks = self.awaiting_stacks(paused);
        let callers = stacks.iter().take(2).flatten().skip_while(|frame| !self.is_user_code(&frame.location));
        callers.map(|frame| &frame.location).any(|at| self.url(at) == "node:assert" || self.is_in_package(at))
    }

    /// The stack, then each that awaits the one before it. The event loop, under a resumed function, is left out.
    fn awaiting_stacks(&self, paused: &Paused) -> Vec<Vec<CallFrame>> {
        let awaits = paused.async_traces().take_while(|trace| trace.description == "await");
        let mut stacks = vec![paused.call_frames.clone()];
        stacks.extend(awaits.map(StackTrace::frames));
        for stack in &mut stacks {
            stack.retain(|frame| self.url(&frame.location) != "node:internal/process/task_queues");
        }
        stacks
    }

    /// Follows the exception down the stack, and through each `await` that it will come out of.
    fn handling(&mut self, paused: &Paused) -> Handling {
        let stacks = self.awaiting_stacks(paused);
        let mut users_left = stacks.iter().flatten().filter(|frame| self.is_user_code(&frame.location)).count();
        let mut is_rejection = false;
        for (level, stack) in stacks.iter().enumerate() {
            for (at, frame) in stack.iter().enumerate() {
                if users_left == 0 {
                    return Handling::Unknown;
                }
                let is_user = self.is_user_code(&frame.location);
                users_left -= usize::from(is_user);
                let Some((outline, position)) = self.outline(&frame.location) else { continue };
                let words = outline.words_at(position);
                let only_rejects = (level, at) == (0, 0) && paused.reason != "exception" && words[0] == "reject";
                is_rejection |= only_rejects || words == ["new", "Promise"];
                if is_rejection && !outline.passes_on(position) {
                    return Handling::Unknown;
                }
                if self.spot(frame).is_some_and(|spot| spot.catches()) {
                    // A compiler's own `catch`, as in TypeScript's `__awaiter`, turns it into a rejection.
                    let is_added = is_user && self.origin(&frame.location).is_none();
                    return if is_added { Handling::Unknown } else { Handling::Caught { by_user: is_user } };
                }
                is_rejection |= outline.is_async(position) || frame.function_name.ends_with("__awaiter");
                let awaiting = stacks.get(level + 1).filter(|_| is_rejection && at + 1 == stack.len());
                let callers = awaiting.map_or(&stack[at + 1..], Vec::as_slice);
                if is_user && ((users_left == 0 && outline.is_top_level(position)) || self.are_test_runner(callers)) {
                    return Handling::Escapes;
                }
            }
            if !is_rejection {
                break;
            }
        }
        Handling::Unknown
    }

    /// Whether these callers are a test runner calling a test or a hook.
    fn are_test_runner(&self, callers: &[CallFrame]) -> bool {
        let is_async_hook = |frame: &&CallFrame| self.url(&frame.location).contains("async_");
        let caller = callers.iter().find(|frame| !is_async_hook(frame));
        // `vi.waitFor` and `expect.poll` try their callback again until it passes.
        let retries = |frame: &CallFrame| ["check", "poll"].iter().any(|word| frame.function_name.contains(word));
        let is_runner =
            |frame: &CallFrame| self.scripts.get(&frame.location.script_id).is_some_and(|it| it.runner.is_some());
        caller.is_some_and(|frame| is_runner(frame) && !retries(frame))
            && !callers.iter().any(|frame| self.is_user_code(&frame.location) && !self.is_registration(callers, frame))
    }

    /// node:test may start a subtest from inside the call that declares it.
    fn is_registration(&self, callers: &[CallFrame], user: &CallFrame) -> bool {
        let between = callers.iter().take_while(|frame| frame.location != user.location);
        between.into_iter().any(|frame| self.url(&frame.location) == "node:internal/test_runner/test")
    }

    pub fn is_dying(&self, top: &CallFrame) -> bool {
        top.function_name == "dying" && self.url(&top.location).starts_with(OWN_URL)
    }

    fn fatal_value(&mut self, dying: &Paused) -> Option<RemoteObject> {
        let frame = dying.call_frames.first()?;
        let params = json!({"callFrameId": frame.call_frame_id, "expression": "thrown", "objectGroup": STOP_GROUP});
        RemoteObject::deserialize(&self.inspector.call("Debugger.evaluateOnCallFrame", params).ok()?["result"]).ok()
    }

    pub fn read_fatal_exception(&mut self, dying: &Paused) -> Option<Value> {
        let data = self.fatal_value(dying)?;
        self.read_exception(&Paused { data, ..dying.clone() })
    }

    /// Node is about to die of an exception, which is shown unless it has been.
    pub fn judge_death(&mut self, paused: &Paused) -> Finding {
        if self.exceptions.state == "none" || !self.exceptions.has_user_code {
            return None;
        }
        let value = self.fatal_value(paused)?;
        let context = self.context_of(paused);
        let mut thrown = self.read_thrown(context, &value).filter(|thrown| thrown.mark != Some(SHOWN))?;
        thrown.test = self.note_stop_in_test();
        self.mark(context, SHOWN, &value);
        if let Some(saved) = self.earlier_pause(&thrown) {
            return Some((thrown, Some(saved)));
        }
        let mut call_frames = self.recorded_frames(context, &value);
        if call_frames.is_empty()
            && let Some(outermost) = paused.call_frames.last()
        {
            call_frames.push(CallFrame { scope_chain: vec![], ..outermost.clone() });
        }
        Some((thrown, Some(Paused { call_frames, ..Paused::default() })))
    }

    /// Gives the name of the running test, whose failure then needs no other stop.
    fn note_stop_in_test(&mut self) -> Option<String> {
        String::deserialize(self.ask_runtime("observer.noteStop", json!([])).ok()?).ok()
    }

    /// The best that is left of where it was thrown: its saved frames, or the stack that the error itself recorded.
    pub fn earlier_pause(&mut self, thrown: &Thrown) -> Option<Paused> {
        let saved = self.saved_pause(thrown);
        if saved.as_ref().is_some_and(|saved| self.has_source_frame(&saved.call_frames)) {
            return saved;
        }
        let call_frames = self.recorded_frames(thrown.context, &thrown.value);
        if self.has_source_frame(&call_frames) { Some(Paused { call_frames, ..Paused::default() }) } else { saved }
    }

    /// Whether a frame is in code that the user wrote, and not only in a helper that a compiler added to it.
    pub fn has_source_frame(&self, frames: &[CallFrame]) -> bool {
        frames.iter().any(|frame| self.is_user_code(&frame.location) && self.origin(&frame.location).is_some())
    }

    pub fn saved_pause(&self, thrown: &Thrown) -> Option<Paused> {
        self.exceptions.saved.iter().find(|(mark, _)| Some(*mark) == thrown.mark).map(|(_, saved)| saved.clone())
    }

    pub fn context_of(&mut self, paused: &Paused) -> i64 {
        paused.call_frames.iter().find_map(|frame| self.share_runtime(&frame.location.script_id)).unwrap_or(1)
    }

    /// The type and message of the exception that a pause is for.
    pub fn read_exception(&mut self, paused: &Paused) -> Option<Value> {
        let context = self.context_of(paused);
        let Thrown { type_name, message, .. } = self.read_thrown(context, &paused.data)?;
        Some(json!({"type": type_name, "message": message}))
    }

    pub fn read_thrown(&mut self, context: i64, value: &RemoteObject) -> Option<Thrown> {
        match self.apply_runtime(context, "thrown", vec![value.argument()]) {
            Ok(answer) => Some(Thrown { value: value.clone(), context, ..Thrown::deserialize(answer).ok()? }),
            Err(cause) => {
                log::debug!("cannot read an exception: {cause}");
                None
            }
        }
    }

    pub fn mark(&mut self, context: i64, mark: u64, value: &RemoteObject) {
        self.apply_runtime(context, "mark", vec![json!({"value": mark}), value.argument()]).ok();
    }

    /// Keeps the scopes of the innermost user frames alive past this pause.
    pub fn save(&mut self, context: i64, paused: &Paused) {
        self.exceptions.last_mark += 1;
        let mark = self.exceptions.last_mark;
        self.mark(context, mark, &paused.data);
        let mut saved = paused.clone();
        let mut room = SAVED_FRAMES;
        for frame in &mut saved.call_frames {
            if room > 0 && self.is_user_code(&frame.location) {
                room -= 1;
                *frame = self.save_frame(frame, &mark.to_string());
            } else {
                frame.call_frame_id = None;
                frame.scope_chain.clear();
            }
        }
        self.exceptions.saved.push_back((mark, saved));
        if self.exceptions.saved.len() > MAX_SAVED
            && let Some((oldest, _)) = self.exceptions.saved.pop_front()
        {
            self.release_group(&oldest.to_string());
        }
    }
}
