//! Sends the requests about values and breakpoints to the inspector, and puts the adapters' stops in the core's words.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::adapter::Kind;
use super::{crash, tunnel};
use crate::adapters::{Dialect, Evidence, Exceptions, Profile, Verdict, is_plain_frame};
use crate::dap::extension::Fact;
use crate::dap::{RawEvent, RawRequest, StackFrame, Variable};
use crate::sync::lock;

/// A source whose path holds one of these is a library's.
pub const LIBRARIES: &[&str] = &[
    "/rustc/",
    "/rust/deps/",
    "/lib/rustlib/",
    "/.cargo/registry/",
    "/cargo/registry/",
    "/.cargo/git/",
    "/include/c++/",
    "/usr/include/",
    "/usr/lib/",
    "/usr/src/debug/",
    "/libstdc++-v3/",
    "/libgcc/",
    "/sysdeps/",
];

const INSPECTED: [&str; 10] = [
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

const RESUMES: [&str; 4] = ["continue", "next", "stepIn", "stepOut"];

/// The description of the stop at the start of a new image.
const EXEC: &str = "exec";

#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    Launch,
    Process(u32),
    /// A descendant of a launched program, held since its fork or exec.
    Child(u32),
    Core(PathBuf),
}

impl Origin {
    /// Whether the debugger gets the process before it has run any code of its own.
    pub fn is_new(&self) -> bool {
        matches!(self, Self::Launch | Self::Child(_))
    }
}

pub struct Native {
    profile: Profile,
    kind: Kind,
    origin: Origin,
    is_rust: bool,
    stops_at_main: bool,
    /// The run outlasts this debugger, which is dismissed when its process execs or exits.
    follows: bool,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Counts the stops, so that the inspector knows when its frames and values are stale.
    stop: u64,
    resumed: bool,
    /// The adapter has not yet said that the last resume has taken effect.
    resuming: bool,
    /// The last resume was no step.
    continued: bool,
    stepped: bool,
    /// The stack of this stop leaves out an inlined frame, which the adapter would step in or out of instead.
    hides_inlined: bool,
    /// No breakpoint wants this halt. The inspector has made it only because it may be the end of a step.
    unwanted: bool,
    /// If the coming stop is called a step, the core must check it.
    doubts_step: bool,
    /// The ids of the inspector's own breakpoints, by name.
    traps: BTreeMap<String, i64>,
    /// The thread and description of the last stop, if that was a crash.
    crash: Option<(Option<i64>, Option<String>)>,
    /// The line of the instruction that has set off a watchpoint.
    write_line: Option<i64>,
    console: tunnel::Console,
}

impl Native {
    pub fn new(kind: Kind, origin: Origin, is_rust: bool, stop_on_entry: bool, follows: bool) -> Self {
        let profile = Profile { pages_variables: true, is_extended: true, ..Profile::new(kind.name()) };
        let stops_at_main = stop_on_entry && origin.is_new();
        Self { profile, kind, origin, is_rust, stops_at_main, follows, memory: Mutex::default() }
    }

    /// The inspector's name for the request, if it is the inspector's to answer.
    fn inspected<'a>(&self, command: &'a str) -> Option<&'a str> {
        match command {
            "start" | "configurationDone" | "pause" if self.kind == Kind::Gdb => Some(command),
            "pause" if self.kind == Kind::LldbDap => Some(command),
            "threads" if self.kind != Kind::Gdb => Some(command),
            _ if RESUMES.contains(&command) && matches!(self.origin, Origin::Core(_)) => Some("resume_core"),
            _ => INSPECTED.contains(&command).then_some(command),
        }
    }

    fn stopped(&self, mut body: Value) -> RawEvent {
        let mut memory = lock(&self.memory);
        // CodeLLDB leaves the program where our start has left it, and reports that like any other stop.
        let is_start = self.kind == Kind::CodeLldb && memory.stop == 0;
        if is_start && self.origin.is_new() {
            body["description"] = EXEC.into();
        } else if self.follows && body["description"] == EXEC {
            return dismissal();
        }
        let raw = body["reason"].as_str().unwrap_or_default().to_owned();
        let hit = body["hitBreakpointIds"].as_array().cloned().unwrap_or_default();
        let trap = memory.traps.iter().find(|(_, id)| hit.contains(&json!(id))).map(|(name, _)| name.as_str());
        let description = body["description"].as_str().unwrap_or_default();
        let reason = match (raw.as_str(), trap) {
            _ if matches!(self.origin, Origin::Core(_)) => "exception",
            _ if is_start => "entry",
            (_, Some("entry")) => "entry",
            (_, Some(_)) => "exception",
            ("exception" | "signal", _) if description.contains("SIGSTOP") => "pause",
            // So says lldb-dap 19.
            ("breakpoint", _) if description.starts_with("watchpoint") => "data breakpoint",
            (other, _) => other,
        };
        if reason != raw {
            body["rawReason"] = json!(raw);
            body["reason"] = json!(reason);
        }
        body["writeLine"] = memory.write_line.take().into();
        // One halt may be told more than once, and its frames must outlive that.
        if std::mem::take(&mut memory.resumed) || memory.stop == 0 {
            memory.stop += 1;
        }
        memory.stepped = reason == "step" && !memory.continued;
        RawEvent::new("stopped", body)
    }

    /// An event from the inspector, or from the console that may carry its events.
    fn told(&self, event: RawEvent) -> Option<RawEvent> {
        match event.name.as_str() {
            "stopped" => return Some(self.stopped(event.body)),
            "mcpWrite" => lock(&self.memory).write_line = event.body["line"].as_i64(),
            _ => return Some(event),
        }
        None
    }
}

impl Dialect for Native {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn request(&self, request: RawRequest) -> Option<RawRequest> {
        let mut memory = lock(&self.memory);
        let Some(command) = self.inspected(&request.command) else {
            if RESUMES.contains(&request.command.as_str()) {
                (memory.resumed, memory.resuming, memory.continued) = (true, true, request.command == "continue");
                memory.doubts_step = std::mem::take(&mut memory.hides_inlined) || memory.continued;
            }
            return Some(match (request.command.as_str(), self.kind) {
                // CodeLLDB's `attach` is the start that leaves the process to our commands.
                ("launch", Kind::CodeLldb) => RawRequest::new("attach", request.arguments),
                // The start comes in `setup`. This is answered only once gdb has loaded the inspector.
                ("launch" | "attach", Kind::Gdb) => RawRequest::new("threads", json!({})),
                _ => request,
            });
        };
        let message = json!({
            "command": command, "arguments": request.arguments, "stop": memory.stop,
            "stepped": memory.stepped, "resuming": memory.resuming, "continued": memory.continued,
        });
        Some(tunnel::request(self.kind, &message))
    }

    fn response(&self, asked: &RawRequest, result: Result<Value, String>) -> Result<Value, String> {
        let mut body = result?;
        if asked.command == "initialize" {
            let ours = [
                "supportsFunctionBreakpoints",
                "supportsConditionalBreakpoints",
                "supportsDataBreakpoints",
                "supportsExceptionInfoRequest",
            ];
            ours.into_iter().for_each(|name| body[name] = true.into());
            body["supportsSetVariable"] = false.into();
            // gdb cancels with a SIGINT, which would reach the program and end it.
            if self.kind == Kind::Gdb {
                body["supportsCancelRequest"] = false.into();
            }
        }
        if self.inspected(&asked.command).is_none() {
            return Ok(body);
        }
        let mut answer = tunnel::answer(&body)?;
        lock(&self.memory).hides_inlined |= answer["hidesInlined"] == true;
        if asked.command == "stackTrace" {
            lock(&self.memory).unwanted = answer["unwanted"] == true;
        }
        if asked.command == "setExceptionBreakpoints" {
            lock(&self.memory).traps = serde_json::from_value(answer["traps"].take()).unwrap_or_default();
        }
        Ok(answer)
    }

    fn event(&self, event: RawEvent) -> Vec<RawEvent> {
        match event.name.as_str() {
            // Under gdb the inspector announces the stops.
            "stopped" if self.kind == Kind::Gdb => vec![],
            "stopped" => vec![self.stopped(event.body)],
            "continued" => {
                lock(&self.memory).resuming = false;
                vec![event]
            }
            "terminated" if self.follows => vec![dismissal()],
            "mcp" => {
                Vec::from_iter(event.body["message"].as_str().and_then(tunnel::event).and_then(|told| self.told(told)))
            }
            // The program never writes through the adapter, whatever category the adapter gives its own words.
            "output" => {
                let events = lock(&self.memory).console.read(event.body["output"].as_str().unwrap_or_default());
                events.into_iter().filter_map(|told| self.told(told)).collect()
            }
            "breakpoint" => {
                // The adapter's line is that of its first location, which the inspector may have disabled.
                let (id, verified) = (&event.body["breakpoint"]["id"], &event.body["breakpoint"]["verified"]);
                vec![RawEvent::new(
                    "breakpoint",
                    json!({"reason": event.body["reason"], "breakpoint": {"id": id, "verified": verified}}),
                )]
            }
            _ => vec![event],
        }
    }

    fn setup(&self) -> Vec<RawRequest> {
        if self.kind == Kind::Gdb { vec![RawRequest::new("start", json!({}))] } else { vec![] }
    }

    fn exception_breakpoints(&self, mode: Exceptions) -> Value {
        let wanted = [
            ("entry", self.stops_at_main),
            ("rust_panic", self.is_rust && mode != Exceptions::None),
            ("__cxa_throw", mode == Exceptions::All),
        ];
        let live = !matches!(self.origin, Origin::Core(_));
        let filters: Vec<_> = wanted.into_iter().filter(|(_, wanted)| *wanted && live).map(|(name, _)| name).collect();
        json!({"filters": filters, "caught": mode == Exceptions::All})
    }

    fn unbound(&self, message: &str) -> Option<Fact> {
        match message {
            _ if message.starts_with("No code of this file") => Some(Fact::NotLoaded),
            _ if message.starts_with("No code was compiled") => Some(Fact::NoCode),
            _ => None,
        }
    }

    fn judge(&self, evidence: &Evidence<'_>) -> Verdict {
        // LLDB finishes a step that a breakpoint has interrupted, however the program was resumed since.
        let is_doubtful = evidence.stopped.reason == "step" && lock(&self.memory).doubts_step;
        let is_unwanted = lock(&self.memory).unwanted && evidence.stopped.reason != "step";
        if is_doubtful || is_unwanted || evidence.stopped.description.as_deref() == Some(EXEC) {
            return Verdict::Ignore;
        }
        let Some(info) = evidence.info else {
            lock(&self.memory).crash = None;
            return Verdict::Usual;
        };
        if info.exception_id == "SIGSTOP" && !matches!(self.origin, Origin::Core(_)) {
            return Verdict::Ignore;
        }
        // Rust's handler for stack overflows lets any other bad access happen a second time.
        let crash = Some((evidence.stopped.thread_id, info.description.clone()));
        let earlier = std::mem::replace(&mut lock(&self.memory).crash, crash.clone());
        if self.is_rust && earlier == crash && matches!(info.exception_id.as_str(), "SIGSEGV" | "SIGBUS") {
            return Verdict::Ignore;
        }
        let (type_name, message) = crash::describe(info, evidence.stderr);
        Verdict::Exception { type_name, message }
    }

    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        is_plain_frame(frame) && frame.path().is_some_and(|path| !LIBRARIES.iter().any(|marker| path.contains(marker)))
    }

    fn is_special(&self, variable: &Variable) -> bool {
        ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"].contains(&variable.name.as_str())
            || ["__for_", "__range", "__begin", "__end", "__awaitee", "_task_context"]
                .iter()
                .any(|start| variable.name.starts_with(start))
    }

    fn explain(&self, failure: String) -> String {
        let fix = match failure.to_lowercase() {
            words if words.contains("already traced") || words.contains("already being") => {
                "Detach the other debugger first."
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

fn dismissal() -> RawEvent {
    RawEvent::new("terminated", json!({"mcpDismiss": true}))
}
