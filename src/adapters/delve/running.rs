//! Running, stepping and halting the program, and deciding what each of Delve's stops means.

use super::Session;
use super::api::{Frame, PREVIEW, Scope, State, Variable};
use super::breakpoints::{Group, Mark};
use super::code::Code;
use super::failures::{PANIC, TEST_FAILURE, TestId};
use super::inspect::Handles;
use super::races::DATA_RACE;
use super::reply::Reply;
use super::rpc::PANICKED;
use crate::dap::extension::{Exception, Related};
use crate::error::{Result, error};
use crate::json::json;
use crate::os;

/// The ids of Delve's own breakpoints.
const UNRECOVERED_PANIC: i64 = -1;
const FATAL_ERROR: i64 = -2;
const IN_SOURCE: i64 = -3;

const MAX_UNWOUND_FRAMES: usize = 1000;

#[derive(Default)]
pub struct Stop {
    pub reason: &'static str,
    pub goroutine: i64,
    /// The ids of the breakpoints that caused it.
    pub hit: Vec<i64>,
    /// The type and the message.
    pub exception: Option<(String, String)>,
    pub cause: Option<Box<Related>>,
    pub members: Vec<Related>,
    /// The name of the test that the exception fails.
    pub test: Option<String>,
    /// The results of the call that a step has just left.
    pub returned: Vec<Variable>,
    /// In a trace, the frames above the followed one, which a panic is leaving with it. At a failed request, those that
    /// have recovered its panic.
    pub hidden_frames: usize,
    /// Where the step began that has ended here.
    pub stepped_from: Option<Frame>,
}

impl Stop {
    pub fn new(reason: &'static str, goroutine: i64) -> Self {
        Self { reason, goroutine, ..Self::default() }
    }

    pub fn at_exception(goroutine: i64, type_name: &str, message: &str, test: Option<&TestId>) -> Self {
        let exception = Some((type_name.to_owned(), message.to_owned()));
        Self { exception, test: test.map(|test| test.name.clone()), ..Self::new("exception", goroutine) }
    }

    pub fn exception(&self) -> Option<Exception> {
        self.exception.clone().map(|(type_name, message)| Exception { type_name, message })
    }

    /// The innermost frame that is shown.
    pub fn scope(&self) -> Scope {
        Scope { goroutine: self.goroutine, frame: self.hidden_frames }
    }
}

/// One step of the user's, which may take several of Delve's.
pub struct Stepping {
    /// Delve's command for it.
    kind: &'static str,
    goroutine: i64,
    origin: Frame,
    /// The command that takes it further.
    next: &'static str,
}

impl Session<'_> {
    pub(super) fn begin(&mut self) -> Result<()> {
        self.watch_for_children()?;
        if self.settings.is_gated() && self.rpc.locate("main.main").is_ok_and(|main| main.function.optimized) {
            let program = os::executable_of(self.pid).unwrap_or_default();
            self.client.warn(&format!(
                "{} is optimised, so some lines and variables are missing. Build it with -gcflags='all=-N -l'.",
                program.display()
            ));
        }
        if self.settings.is_core() {
            let goroutines = self.goroutines()?;
            let crash = goroutines.iter().find_map(|goroutine| self.failure(goroutine.id).ok()?);
            let stop = match crash {
                Some(stop) => stop,
                None => Stop::new("pause", self.goroutine_in_user_code(0)?),
            };
            self.queued.push_back(stop);
        } else if self.settings.stop_on_entry && !self.is_child {
            // Before the runtime has started there is no stack to look at.
            if self.goroutines()?.is_empty() { self.plant_ours(Group::Entry, &["main.main"])? } else { self.pause()? }
        }
        Ok(())
    }

    pub(super) fn pause(&mut self) -> Result<()> {
        if self.stop.is_none() && self.queued.is_empty() {
            if self.goroutines()?.is_empty() {
                return self.plant_ours(Group::Entry, &["main.main"]);
            }
            // This stop takes the place of one that an earlier pause has had to put off.
            self.unplant(&Group::Entry)?;
            let state: State = self.rpc.get("State", json!({"NonBlocking": true}), "State")?;
            let goroutine = self.goroutine_in_user_code(state.current_thread.goroutine)?;
            self.queued.push_back(Stop::new("pause", goroutine));
        }
        Ok(())
    }

    /// A goroutine that is in the user's code, `preferred` if it is.
    pub(super) fn goroutine_in_user_code(&self, preferred: i64) -> Result<i64> {
        let others = self.goroutines()?.into_iter().take(50).map(|goroutine| goroutine.id);
        let is_users = |id: &i64| {
            self.rpc.frames(*id, 50).is_ok_and(|frames| frames.iter().any(|frame| self.sources.is_users(&frame.file)))
        };
        Ok([preferred].into_iter().chain(others).filter(|id| *id > 0).find(is_users).unwrap_or(1))
    }

    pub(super) fn begin_step(&mut self, request: &str, goroutine: i64) -> Result<()> {
        let frames = self.rpc.frames(goroutine, 50)?;
        // After a crash there is no next line, only the end. A panic that has only begun may yet be recovered.
        let failure = self.stop.as_ref().and_then(|stop| stop.exception.as_ref());
        let is_at_panic = frames.first().is_some_and(|top| top.function.name == PANIC);
        if failure.is_some_and(|(name, _)| name != TEST_FAILURE && name != DATA_RACE) && !is_at_panic {
            return Ok(());
        }
        let kind = match request {
            "stepIn" => "step",
            "stepOut" => "stepOut",
            _ => "next",
        };
        // A pause or a failed test is inside a library, but the user sees, and steps from, their own frame.
        let depth = frames.iter().position(|frame| self.may_stop_in(frame)).unwrap_or(0);
        let origin = frames.into_iter().nth(depth).ok_or_else(|| error!("Goroutine {goroutine} has no stack."))?;
        let next = if depth == 0 { kind } else { "stepOut" };
        self.stepping = Some(Stepping { kind, goroutine, origin, next });
        Ok(())
    }

    pub(super) fn may_stop_in(&self, frame: &Frame) -> bool {
        !self.settings.just_my_code || self.sources.is_users(&frame.file)
    }

    /// Reports the next stop if one is queued, and otherwise lets the program run.
    pub(super) fn proceed(&mut self) -> Result<()> {
        if self.exited {
            return Ok(());
        }
        (self.stop, self.handles) = (None, Handles::default());
        self.pass_traced_stops()?;
        if let Some(stop) = self.queued.pop_front() {
            if self.stepping.take().is_some() {
                self.rpc.call("CancelNext", json!({}))?;
                self.set_marks(vec![])?;
            }
            self.report(stop);
            return Ok(());
        }
        if self.is_about_to_exec {
            self.flush()?;
            // At the gate, the new program gets a debugger of its own.
            if !self.settings.is_gated() {
                self.client
                    .warn(&format!("Process {} called syscall.Exec, and is no longer being debugged.", self.pid));
                self.report_blind("A process called syscall.Exec, and the new program ran unseen.");
            }
            self.give_up();
            return Ok(());
        }
        let (name, goroutine) = match (&self.trace, &self.stepping) {
            (Some(trace), _) => (trace.command, trace.goroutine),
            (None, Some(step)) => (step.next, step.goroutine),
            (None, None) => ("continue", self.selected),
        };
        if name == "stepOut" && self.trace.is_none() {
            self.await_recovery(goroutine)?;
        }
        self.select_for(name, goroutine)?;
        self.postpone_alarm();
        self.running = Some(self.rpc.send("Command", json!({"name": name, "ReturnInfoLoadConfig": PREVIEW}))?);
        Ok(())
    }

    /// Delve steps the goroutine that is selected.
    pub(super) fn select_for(&self, command: &str, goroutine: i64) -> Result<()> {
        if command != "continue" && goroutine != self.selected {
            self.rpc.call("Command", json!({"name": "switchGoroutine", "goroutineID": goroutine}))?;
        }
        Ok(())
    }

    /// A panic never returns, so a step out of one would run to the program's end. This marks each place where the
    /// user's code may go on instead: in a function that recovers, or after the call of a library that does.
    fn await_recovery(&mut self, goroutine: i64) -> Result<()> {
        let frames = self.rpc.frames(goroutine, MAX_UNWOUND_FRAMES)?;
        if frames.first().is_none_or(|top| top.function.name != PANIC) {
            return Ok(());
        }
        let mut marks: Vec<Mark> = vec![];
        for frame in frames.iter().skip(1).filter(|frame| self.may_stop_in(frame)) {
            if marks.iter().all(|mark| mark.address != frame.pc) {
                let places = Code::read(&self.rpc, frame.pc)?.defer_runs.into_iter().chain([frame.pc]);
                marks.extend(places.map(|address| Mark::new(address, goroutine, Some(frame.offset))));
            }
        }
        self.set_marks(marks)
    }

    fn report(&mut self, stop: Stop) {
        let body = json!({
            "reason": stop.reason,
            "threadId": stop.goroutine,
            "hitBreakpointIds": stop.hit,
            "writeLine": (stop.reason == "data breakpoint").then(|| self.writing_line(stop.goroutine)),
            "allThreadsStopped": true,
            "mcpTest": stop.test,
            "mcpCause": stop.cause,
            "mcpMembers": stop.members,
        });
        self.announce_running_tests();
        self.client.event("stopped", body);
        self.stop = Some(stop);
    }

    /// A watchpoint stops just past the instruction that wrote, which may be on the line before.
    fn writing_line(&self, goroutine: i64) -> Option<i64> {
        let address = self.rpc.frames(goroutine, 1).ok()?.first()?.pc.checked_sub(1)?;
        Some(self.rpc.locate(&format!("*{address:#x}")).ok()?.line)
    }

    /// Delve could not run the program, which is therefore halted. Saying so beats a wait that never ends.
    pub(super) fn report_fault(&mut self, words: &str) {
        // It was killed while it was halted. Its parent learns of that only once Delve has gone.
        if words.contains("no such process") && self.settings.is_awaited() {
            return self.give_up();
        }
        let goroutine = self.stepping.take().map_or(1, |step| step.goroutine);
        self.report(Stop::at_exception(goroutine, "Delve error", words, None));
    }

    /// Ends this target, and leaves the process to itself.
    fn give_up(&mut self) {
        self.exited = true;
        // Delve may exit before it answers.
        let _ = self.rpc.call("Detach", json!({"Kill": false}));
        self.rpc.hang_up();
        self.client.event("terminated", json!({"mcpDismiss": true}));
    }

    pub(super) fn halt(&mut self) -> Result<()> {
        let Some(command) = self.running else { return Ok(()) };
        // The program may have ended meanwhile, which the command's reply tells.
        let _ = self.rpc.call("Command", json!({"name": "halt"}));
        self.absorb(self.rpc.wait(command)?, true)
    }

    /// Takes in the reply to the command that ran the program: queues its stops, and plans the rest of a step.
    pub(super) fn absorb(&mut self, reply: Reply, halted: bool) -> Result<()> {
        self.running = None;
        let Some(mut state) = self.state_after(reply)? else { return Ok(()) };
        if let Some(trace) = self.trace.take() {
            return self.absorb_in_trace(trace, state, halted);
        }
        let interrupted = self.judge_hits(&state)? || halted;
        let stepped = state
            .threads
            .iter()
            .find(|thread| Some(thread.goroutine) == self.stepping.as_ref().map(|step| step.goroutine));
        if stepped.and_then(|thread| thread.breakpoint.as_ref()).is_some_and(|site| self.breakpoints.is_mark(site.id)) {
            self.rpc.call("CancelNext", json!({}))?;
            state.step_in_progress = false;
        }
        let next = if state.step_in_progress { Some("continue") } else { self.rest_of_step(interrupted, state)? };
        if let (Some(step), Some(next)) = (&mut self.stepping, next) {
            step.next = next;
        }
        Ok(())
    }

    /// `None` once the program has ended.
    pub(super) fn state_after(&mut self, reply: Reply) -> Result<Option<State>> {
        let state = match reply.read::<State>("State") {
            Ok(state) => state,
            Err(failure) => match failure.to_string().split_once("has exited with status ") {
                Some((_, status)) => {
                    State { exited: true, exit_status: status.trim().parse().map_err(|_| failure)?, ..State::default() }
                }
                // A condition or a variable that Delve cannot evaluate is found again when the hit is judged.
                None if ["evaluating", PANICKED].iter().any(|words| failure.to_string().contains(words)) => {
                    self.rpc.get("State", json!({}), "State")?
                }
                None => return Err(failure),
            },
        };
        if !state.exited {
            self.alarm.note_halt();
            self.selected = state.selected.id;
            state.threads.iter().for_each(|thread| self.captures.fill(&self.rpc, thread));
            return Ok(Some(state));
        }
        self.exited = true;
        // If Delve fails to pass a signal on to a dying process, it reports the exit without waiting for every thread.
        // The process's parent cannot collect it until its tracer has, or has gone. Delve exits when we hang up.
        if self.settings.is_awaited() {
            self.rpc.hang_up();
        }
        self.end_failed_tests();
        let signal = match self.exit_watch.as_ref().and_then(os::ExitWatch::status) {
            Some(os::Status::Signal(name)) => Some(name),
            _ => (state.exit_status < 0).then(|| os::signal_name(-state.exit_status)),
        };
        self.client.event("exited", json!({"exitCode": state.exit_status, "mcpSignal": signal}));
        self.client.event("terminated", json!({"mcpDismiss": self.settings.is_gated()}));
        Ok(None)
    }

    /// Queues a stop for each hit that earns one. Gives whether there was any hit.
    pub(super) fn judge_hits(&mut self, state: &State) -> Result<bool> {
        let mut hits: Vec<_> = state
            .threads
            .iter()
            .filter_map(|thread| Some((thread.breakpoint.as_ref()?.id, thread.goroutine)))
            .collect();
        let stepped = self.stepping.as_ref().map(|step| step.goroutine);
        hits.sort_by_key(|&(_, goroutine)| (Some(goroutine) != stepped, goroutine));
        for &(site, goroutine) in &hits {
            match site {
                UNRECOVERED_PANIC | FATAL_ERROR => self.observe_crash(goroutine)?,
                _ => self.pass_probes(site, goroutine)?,
            }
            let stop = match site {
                UNRECOVERED_PANIC | FATAL_ERROR if self.failures.stops => self.judge_crash(goroutine)?,
                IN_SOURCE => Some(Stop::new("breakpoint", goroutine)),
                _ => self.judge_hit(site, goroutine)?,
            };
            self.queued.extend(stop);
        }
        self.sync()?;
        Ok(!hits.is_empty())
    }

    /// The command that takes the step further. With `None` it is over, and its stop is queued if it has one.
    fn rest_of_step(&mut self, interrupted: bool, state: State) -> Result<Option<&'static str>> {
        let Some(step) = &self.stepping else { return Ok(None) };
        let (goroutine, origin) = (step.goroutine, &step.origin);
        let frames = self.rpc.frames(goroutine, 50).unwrap_or_default();
        let Some(top) = frames.first().filter(|_| frames.iter().any(|frame| self.may_stop_in(frame))) else {
            self.stepping = None;
            return self.set_marks(vec![]).map(|()| None);
        };
        // Delve knows best where its own step ends: the body of a loop over a function is a deeper frame, for one.
        let by_delve = !interrupted && step.next == step.kind && step.kind != "stepOut";
        let left = top.offset > origin.offset;
        let next = match step.kind {
            _ if !self.may_stop_in(top) => Some("stepOut"),
            _ if by_delve && self.has_just_run_defers(origin, top) => Some("stepOut"),
            _ if by_delve || left => None,
            "stepOut" => Some("stepOut"),
            "next" if top.offset < origin.offset => Some("stepOut"),
            kind => (top.offset == origin.offset && top.line == origin.line).then_some(kind),
        };
        if next.is_none() && self.queued.iter().all(|stop| stop.goroutine != goroutine) {
            let thread = state.threads.into_iter().find(|thread| left && thread.goroutine == goroutine);
            let mut returned = thread.map(|thread| thread.returned).unwrap_or_default();
            returned.iter_mut().for_each(|result| self.rpc.complete(result));
            self.queued.push_front(Stop {
                returned,
                stepped_from: Some(origin.clone()),
                ..Stop::new("step", goroutine)
            });
        }
        Ok(next)
    }

    /// The code that follows the deferred calls has the line of some `return`, which need not be the one that ran.
    fn has_just_run_defers(&self, origin: &Frame, top: &Frame) -> bool {
        const MAX_CALL_BYTES: u64 = 8;
        top.line < origin.line
            && (origin.pc..=origin.pc + MAX_CALL_BYTES).contains(&top.pc)
            && Code::read(&self.rpc, origin.pc).is_ok_and(|code| code.defer_runs.contains(&origin.pc))
    }
}
