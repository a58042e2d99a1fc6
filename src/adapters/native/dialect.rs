//! Sends the requests about values, stacks and breakpoints to the inspector, and the rest to the debugger's own adapter.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use super::debugger::name_held_process;
use super::stops::{ENTRY_TRAP, Hit, Resume, StackNotes, Stops, Traps, dismissal};
use super::{Debuggee, Debugger, Kind, Origin, syntax, tunnel};
use crate::adapters::{Dialect, Evidence, Exceptions, Profile, Verdict, is_plain_frame};
use crate::dap::extension::{BLIND, TRACE};
use crate::dap::observing::{FLUSH, OBSERVE, RECORD_CALL, TEST, TestEvent};
use crate::dap::{RawEvent, RawRequest, StackFrame, Variable};
use crate::json::json;
use crate::os::{self, ExitWatch, Status};
use crate::sync::lock;

/// A source is a library's if one of these runs of folders is somewhere above it.
pub const LIBRARIES: &[&[&str]] = &[
    &["rustc"],
    &["rust", "deps"],
    &["lib", "rustlib"],
    &[".cargo", "registry"],
    &["cargo", "registry"],
    &[".cargo", "git"],
    &["include", "c++"],
    &["usr", "include"],
    &["usr", "lib"],
    &["usr", "src", "debug"],
    &["libstdc++-v3"],
    &["libgcc"],
    &["libsanitizer"],
    &["compiler-rt"],
    &["sysdeps"],
    &["VC", "Tools"],
    &["vctools"],
    &["Windows Kits"],
    &["mingw-w64-crt"],
];

const INSPECTED: [&str; 13] = [
    FLUSH,
    OBSERVE,
    RECORD_CALL,
    "dataBreakpointInfo",
    "evaluate",
    "exceptionInfo",
    "scopes",
    "setBreakpoints",
    "setDataBreakpoints",
    "setExceptionBreakpoints",
    "setFunctionBreakpoints",
    "stackTrace",
    "variables",
];

/// How the locals begin that the macros of googletest, Catch and doctest declare.
const FRAMEWORK_LOCALS: [&str; 6] =
    ["gtest_", "catchAssertionHandler", "catch_internal_", "scopedMessage", "__catchResult", "DOCTEST_"];

/// The words of debugserver, through which LLDB debugs on macOS.
const REFUSALS_ON_MACOS: [&str; 4] =
    ["not allowed to attach", "failed to get the task", "cannot get permission to debug", "developer mode is not"];

const STEP: &str = "step";
const RESUMES: [&str; 4] = ["continue", "next", "stepIn", "stepOut"];

pub struct Native {
    profile: Profile,
    kind: Kind,
    debuggee: Debuggee,
    follows_children: bool,
    just_my_code: bool,
    stops: Mutex<Stops>,
    console: Mutex<tunnel::Console>,
    /// The ids of the breakpoints whose statement has no code. The adapter still takes them for bound.
    left_out: Mutex<BTreeSet<i64>>,
    held_pid: OnceLock<u64>,
    /// For a program that the debugger has started.
    exit_watch: OnceLock<Option<ExitWatch>>,
}

impl Native {
    pub fn new(debugger: &Debugger, debuggee: Debuggee) -> Self {
        let Debugger { kind, follows_children, just_my_code, .. } = *debugger;
        let profile = Profile {
            pages_variables: true,
            is_extended: true,
            marks_parameters: true,
            watches_addresses: true,
            // The inspector reads the instructions and the calling convention of no other processor.
            traces_calls: cfg!(target_arch = "x86_64"),
            observes: cfg!(target_arch = "x86_64") && kind != Kind::Gdb,
            follows_evaluations: cfg!(target_arch = "x86_64"),
            observes_evaluations: cfg!(target_arch = "x86_64") && kind != Kind::Gdb,
            ..Profile::new(kind.name())
        };
        let stops = Mutex::new(Stops::new(kind, debuggee.clone(), follows_children));
        let (console, left_out, held_pid, exit_watch) = Default::default();
        Self { profile, kind, debuggee, follows_children, just_my_code, stops, console, left_out, held_pid, exit_watch }
    }

    /// The inspector's name for the request, if it is the inspector's to answer.
    fn inspected<'a>(&self, request: &'a RawRequest, stops: &Stops) -> Option<&'a str> {
        let (command, arguments) = (request.command.as_str(), &request.arguments);
        match command {
            "start" | "configurationDone" | "pause" if self.kind == Kind::Gdb => Some(command),
            "pause" if self.kind == Kind::LldbDap => Some(command),
            "threads" if self.kind != Kind::Gdb => Some(command),
            _ if RESUMES.contains(&command) && self.debuggee.origin.is_core() => Some("resume_core"),
            "next" | "stepIn" if arguments[TRACE] == true => Some(STEP),
            "stepIn" if !self.just_my_code => None,
            "next" | "stepIn" | "stepOut" if stops.can_follow(arguments["threadId"].as_i64()) => Some(STEP),
            _ => INSPECTED.contains(&command).then_some(command),
        }
    }

    /// What the core gets of an event from the inspector, or from the console that may carry its events.
    fn pass_on(&self, event: RawEvent) -> Option<RawEvent> {
        let mut stops = lock(&self.stops);
        match event.name.as_str() {
            "stopped" => return Some(stops.translate(event.body)),
            "mcpHit" => stops.note_hit(Hit::deserialize(&event.body).ok()?),
            "mcpFails" => stops.note_failure(event.body["threadId"].as_i64()?),
            TEST => {
                stops.note_test(event.body["threadId"].as_i64()?, event.body["state"] == "started");
                return Some(event);
            }
            "mcpWrite" => stops.note_write(event.body["line"].as_i64()),
            "mcpStepped" => stops.note_stepped(event.body["threadId"].as_i64()),
            _ => return Some(event),
        }
        stops.release_early_stop()
    }

    fn correct_capabilities(&self, capabilities: &mut Value) {
        for provided_by_inspector in [
            "supportsFunctionBreakpoints",
            "supportsConditionalBreakpoints",
            "supportsDataBreakpoints",
            "supportsExceptionInfoRequest",
        ] {
            capabilities[provided_by_inspector] = true.into();
        }
        capabilities["supportsSetVariable"] = false.into();
        // gdb cancels with a SIGINT, which would reach the program and end it.
        if self.kind == Kind::Gdb {
            capabilities["supportsCancelRequest"] = false.into();
        }
    }
}

impl Dialect for Native {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn request(&self, mut request: RawRequest) -> Option<RawRequest> {
        if request.command == "launch"
            && let Some(pid) = request.arguments["processId"].as_u64()
        {
            name_held_process(&mut request.arguments, *self.held_pid.get_or_init(|| pid));
        }
        let mut stops = lock(&self.stops);
        let Some(command) = self.inspected(&request, &stops) else {
            if RESUMES.contains(&request.command.as_str()) {
                stops.note_resume(if request.command == "continue" { Resume::Continue } else { Resume::AdapterStep });
            }
            return Some(match (request.command.as_str(), self.kind) {
                // CodeLLDB's `attach` is the start that leaves the process to our commands.
                ("launch", Kind::CodeLldb) => RawRequest::new("attach", request.arguments),
                // The start comes in `setup`. This is answered only once gdb has loaded the inspector.
                ("launch" | "attach", Kind::Gdb) => RawRequest::new("threads", json!({})),
                _ => request,
            });
        };
        let mut message = json!(stops.progress());
        message["command"] = command.into();
        message["arguments"] = request.arguments.clone();
        if command == STEP {
            message["kind"] = request.command.as_str().into();
            stops.note_resume(Resume::InspectorStep);
        }
        Some(tunnel::request(self.kind, &message))
    }

    /// CodeLLDB drops evaluations, and so every request to the inspector.
    fn cancels_others(&self, request: &RawRequest) -> bool {
        self.kind == Kind::CodeLldb && (request.command == "pause" || RESUMES.contains(&request.command.as_str()))
    }

    fn response(&self, asked: &RawRequest, result: Result<Value, String>) -> Result<Value, String> {
        // lldb-dap only points to its console when our start fails.
        let is_start = self.kind == Kind::LldbDap && asked.command == "launch";
        let mut body = result.map_err(|cause| lock(&self.console).last_error.take_if(|_| is_start).unwrap_or(cause))?;
        if asked.command == "initialize" {
            self.correct_capabilities(&mut body);
        }
        // Only the answer tells who has made a step, since the program may have stopped again before it.
        let is_inspected = match asked.command.as_str() {
            command if RESUMES.contains(&command) => body["result"].is_string(),
            _ => self.inspected(asked, &lock(&self.stops)).is_some(),
        };
        if !is_inspected {
            return Ok(body);
        }
        let answer = tunnel::answer(&body)?;
        match asked.command.as_str() {
            "stackTrace" => lock(&self.stops).note_stack(StackNotes::deserialize(&answer).unwrap_or_default()),
            "setBreakpoints" => {
                let left_out =
                    answer["breakpoints"].as_array().into_iter().flatten().filter(|each| each["leftOut"] == true);
                lock(&self.left_out).extend(left_out.filter_map(|each| each["id"].as_i64()));
            }
            "setExceptionBreakpoints" => {
                lock(&self.stops).note_traps(Traps::deserialize(&answer).unwrap_or_default());
                // This is the last answer before the program runs, and so before it can have ended.
                if let (Origin::Hosted(_), Some(pid)) = (&self.debuggee.origin, answer["processId"].as_u64()) {
                    self.exit_watch.get_or_init(|| ExitWatch::new(pid as u32));
                }
            }
            _ => {}
        }
        Ok(answer)
    }

    fn events_in_answer(&self, asked: &RawRequest, body: &Value) -> Vec<RawEvent> {
        let is_traced = ["mcpFollow", "mcpCalls"].iter().any(|field| asked.arguments[field].is_object());
        if is_traced { tunnel::events_in_answer(body) } else { vec![] }
    }

    fn event(&self, mut event: RawEvent) -> Vec<RawEvent> {
        match event.name.as_str() {
            // Under gdb the inspector announces the stops.
            "stopped" if self.kind == Kind::Gdb => vec![],
            "stopped" => lock(&self.stops).arrive(event.body).into_iter().collect(),
            "initialized" => {
                let blind_spots = self.debuggee.blind_spots.iter();
                let blind_spots = blind_spots.map(|reason| RawEvent::new(BLIND, json!({"reason": reason})));
                let warning = |text| RawEvent::new("output", json!({"category": "important", "output": text}));
                blind_spots.chain(self.debuggee.warnings.iter().map(warning)).chain([event]).collect()
            }
            "continued" => {
                lock(&self.stops).note_running();
                vec![event]
            }
            "exited" => {
                if let Some(Status::Signal(name)) = self.exit_watch.get().and_then(|watch| watch.as_ref()?.status()) {
                    event.body["mcpSignal"] = name.into();
                }
                vec![event]
            }
            "terminated" if self.follows_children => vec![dismissal()],
            // The second is CodeLLDB's name for any event that a script sends.
            "mcp" | "_pythonMessage" => {
                let carried = tunnel::event(event.body["message"].as_str().unwrap_or_default());
                carried.into_iter().filter_map(|event| self.pass_on(event)).collect()
            }
            // The program never writes through the adapter, whatever category the adapter gives its own words.
            "output" => {
                let carried = lock(&self.console).read(event.body["output"].as_str().unwrap_or_default());
                carried.into_iter().filter_map(|event| self.pass_on(event)).collect()
            }
            "breakpoint" => {
                // The adapter's line is that of its first location, which the inspector may have disabled.
                let (id, verified) = (&event.body["breakpoint"]["id"], &event.body["breakpoint"]["verified"]);
                if id.as_i64().is_some_and(|id| lock(&self.left_out).contains(&id)) {
                    return vec![];
                }
                vec![RawEvent::new(
                    "breakpoint",
                    json!({"reason": event.body["reason"], "breakpoint": {"id": id, "verified": verified}}),
                )]
            }
            _ => vec![event],
        }
    }

    fn tests_in_output(&self, stdout: &str) -> Vec<TestEvent> {
        self.debuggee.ctest.as_ref().map(|ctest| ctest.read(stdout)).unwrap_or_default()
    }

    fn setup(&self) -> Vec<RawRequest> {
        let start = RawRequest::new("start", json!({"processId": self.held_pid.get()}));
        if self.kind == Kind::Gdb { vec![start] } else { vec![] }
    }

    fn exception_breakpoints(&self, mode: Exceptions) -> Value {
        let mut traps = vec![];
        if self.debuggee.stop_on_entry && self.debuggee.origin.is_new() {
            traps.push(ENTRY_TRAP);
        }
        if self.debuggee.is_rust && mode != Exceptions::None {
            traps.push("rust_panic");
        }
        if mode == Exceptions::All {
            traps.push("__cxa_throw");
        }
        if self.debuggee.origin.is_core() {
            traps.clear();
        }
        let failures = mode != Exceptions::None && !self.debuggee.origin.is_core();
        json!({"filters": traps, "caught": mode == Exceptions::All, "failures": failures})
    }

    /// CodeLLDB's `stopped` may overtake `mcpHit`, and names only the first breakpoint at a place.
    fn late_hits(&self, thread: Option<i64>) -> Option<Vec<i64>> {
        lock(&self.stops).wanted_hits(thread)
    }

    fn judge(&self, evidence: &Evidence<'_>) -> Verdict {
        lock(&self.stops).judge(evidence)
    }

    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        is_outside_libraries(frame)
    }

    fn is_special(&self, variable: &Variable) -> bool {
        is_special(variable)
    }

    fn may_suspend(&self, line: &str) -> bool {
        syntax::may_suspend(line)
    }

    fn names_function(&self, wanted: &str, frame: &StackFrame) -> bool {
        syntax::bare_name(wanted) == syntax::bare_name(&frame.name)
    }

    fn is_assignment(&self, expression: &str) -> bool {
        syntax::is_assignment(expression)
    }

    /// The signs are the debuggers' own words.
    fn explain(&self, failure: String) -> String {
        let fix = match failure.to_lowercase() {
            words if words.contains("already traced") || words.contains("already being") => {
                "Detach the other debugger first."
            }
            words if REFUSALS_ON_MACOS.iter().any(|sign| words.contains(sign)) => {
                "macOS refused. Run `sudo DevToolsSecurity -enable`. A program of the system's cannot be debugged, nor \
                 one with the hardened runtime unless it has the entitlement com.apple.security.get-task-allow."
            }
            words if ["not permitted", "ptrace", "lost connection"].iter().any(|sign| words.contains(sign)) => {
                "The system refused ptrace. If no other debugger holds the process, run as the user who owns it, with \
                 `sudo sysctl kernel.yama.ptrace_scope=0`; a container needs `--cap-add SYS_PTRACE`."
            }
            words if words.contains("'mcp") || words.contains("script interpreter") || words.contains("python") => {
                "The debugger needs its Python scripting, version 3.9 or later. On Debian, install python3-lldb-VERSION."
            }
            _ => return failure,
        };
        format!("{} {fix}", failure.trim_end())
    }
}

pub fn is_outside_libraries(frame: &StackFrame) -> bool {
    let is_library = |path| LIBRARIES.iter().any(|folders| os::is_inside(path, folders));
    is_plain_frame(frame) && frame.path().is_some_and(|path| !is_library(path))
}

pub fn is_special(variable: &Variable) -> bool {
    FRAMEWORK_LOCALS.iter().any(|start| variable.name.starts_with(start))
        || ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"].contains(&variable.name.as_str())
        || ["__for_", "__range", "__begin", "__end", "__awaitee", "_task_context"]
            .iter()
            .any(|start| variable.name.starts_with(start))
}
