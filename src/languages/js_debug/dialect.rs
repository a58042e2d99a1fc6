//! How js-debug differs from the DAP that the core expects.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::adapters::node::for_eval;
use crate::adapters::{Dialect, Profile, is_plain_frame};
use crate::dap::extension::{FACT, Fact, RECORD, RETURNING, Rule};
use crate::dap::{RawEvent, RawRequest, Scope, StackFrame, Variable};
use crate::sync::lock;

/// What Node's module wrapper gives every CommonJS file.
const WRAPPER: [&str; 5] = ["exports", "require", "module", "__filename", "__dirname"];

const APPLY_RULE: &str = include_str!("rule.js");
/// How the lines that it logs begin.
const RULE_MARK: &str = "mcp-debugger:";

pub struct JsDebug {
    profile: Profile,
    /// The program writes to our pipes, so js-debug's copies of `console` calls would repeat its output.
    owns_output: bool,
    arrivals: Mutex<Arrivals>,
    /// The references of the arrays seen since the last stop. Asked for more than its items, a long one takes minutes.
    arrays: Mutex<HashSet<i64>>,
    /// Sets this session's counts apart from an earlier one's in the same attached program.
    session: String,
}

/// js-debug sends no `process` event. It names a target in the request that opens it, and later starts its thread.
#[derive(Default)]
struct Arrivals {
    /// The names of the targets opened since the last time that all had started.
    names: Vec<String>,
    started: usize,
    main_has_started: bool,
}

impl Arrivals {
    /// The `process` event for a target whose thread has just started.
    fn start(&mut self) -> RawEvent {
        let mut body = json!({"name": "child process", "mcpMain": !self.main_has_started});
        // Where several start at once, nothing tells which this is.
        if let [name] = &self.names[..] {
            let split = name.strip_suffix(']').and_then(|name| name.rsplit_once(" ["));
            match split.and_then(|(name, pid)| Some((name, pid.parse::<u32>().ok()?))) {
                Some((name, pid)) => (body["name"], body["systemProcessId"]) = (name.into(), pid.into()),
                None => body["name"] = name.as_str().into(),
            }
        }
        self.main_has_started = true;
        self.started += 1;
        if self.started >= self.names.len() {
            (self.names, self.started) = (vec![], 0);
        }
        RawEvent::new("process", body)
    }
}

impl JsDebug {
    pub fn new(owns_output: bool, session: String) -> Self {
        let profile = Profile {
            pages_variables: true,
            steps_over_libraries: true,
            program_listens: true,
            ..Profile::new("js-debug").with_filters(&["uncaught"], &["all", "uncaught"])
        };
        Self { profile, owns_output, arrivals: Mutex::default(), arrays: Mutex::default(), session }
    }

    fn note_array(&self, variable: &Value) {
        let (Some(reference), mut arrays) = (variable["variablesReference"].as_i64(), lock(&self.arrays)) else {
            return;
        };
        if variable["indexedVariables"].is_u64() {
            arrays.insert(reference)
        } else {
            arrays.remove(&reference)
        };
    }
}

impl Dialect for JsDebug {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn request(&self, mut request: RawRequest) -> Option<RawRequest> {
        let arguments = &mut request.arguments;
        match request.command.as_str() {
            "launch" | "attach" if arguments["__pendingTargetId"].is_string() => {
                lock(&self.arrivals).names.push(arguments["name"].as_str().unwrap_or_default().to_owned());
            }
            "evaluate" => {
                arguments["expression"] = for_eval(arguments["expression"].as_str().unwrap_or_default()).into();
                // In `clipboard`, js-debug's own short names hide the program's. `repl` gives whole strings too.
                if arguments["context"] == "clipboard" {
                    arguments["context"] = "repl".into();
                }
            }
            "variables"
                if arguments["variablesReference"].as_i64().is_some_and(|id| lock(&self.arrays).contains(&id)) =>
            {
                arguments["filter"] = "indexed".into();
            }
            _ => {}
        }
        Some(request)
    }

    fn response(&self, asked: &RawRequest, result: Result<Value, String>) -> Result<Value, String> {
        let mut body = result.map_err(|words| thrown(&words))?;
        match asked.command.as_str() {
            "exceptionInfo" => {
                let text = body["exceptionId"].as_str().unwrap_or_default().to_owned();
                let (name, message) = text.split_once(": ").unwrap_or(("Error", &text));
                (body["exceptionId"], body["description"]) = (name.into(), message.into());
            }
            "stackTrace" => {
                for frame in body["stackFrames"].as_array_mut().into_iter().flatten() {
                    if let Some(name) = frame["name"].as_str().and_then(|name| name.strip_prefix("global.")) {
                        frame["name"] = name.into();
                    }
                }
            }
            "variables" => {
                if let Some(variables) = body["variables"].as_array_mut() {
                    variables.retain(|variable| variable["name"] != "[[Prototype]]");
                    cut_page(variables, &asked.arguments);
                    variables.iter_mut().filter(|variable| variable.is_object()).for_each(tidy);
                    variables.iter().for_each(|variable| self.note_array(variable));
                }
            }
            "evaluate" => {
                tidy(&mut body);
                self.note_array(&body);
            }
            "scopes" => {
                // Seen from a function, what its file declares is as good as global.
                let scopes = body["scopes"].as_array_mut().into_iter().flatten().filter(|scope| scope.is_object());
                let is_local = |scope: &Value| scope["name"].as_str().is_some_and(|name| name.starts_with("Local"));
                for scope in scopes.skip_while(|scope| !is_local(scope)).skip(1) {
                    if scope["name"] == "Module"
                        || (scope["name"] == "Closure" && scope["line"] == 1 && scope["column"] == 1)
                    {
                        scope["expensive"] = true.into();
                    }
                }
            }
            "setBreakpoints" => {
                for breakpoint in body["breakpoints"].as_array_mut().into_iter().flatten() {
                    if breakpoint["verified"] == false {
                        breakpoint["message"] = "Its file has not been loaded yet.".into();
                    }
                }
            }
            _ => {}
        }
        Ok(body)
    }

    fn event(&self, event: RawEvent) -> Vec<RawEvent> {
        let told = event.body["output"].as_str().and_then(|text| text.strip_prefix(RULE_MARK));
        if let Some((name, body)) = told.and_then(|told| serde_json::from_str::<(String, Value)>(told).ok()) {
            return if [FACT, RECORD].contains(&name.as_str()) { vec![RawEvent { name, body }] } else { vec![] };
        }
        match event.name.as_str() {
            "stopped" => {
                lock(&self.arrays).clear();
                vec![event]
            }
            "loadedSource" => vec![],
            "output" if self.owns_output => vec![],
            "thread" if event.body["reason"] == "started" => vec![lock(&self.arrivals).start(), event],
            _ => vec![event],
        }
    }

    fn apply_rule(&self, rule: &Rule) -> Option<Value> {
        let record = rule.record.as_ref().map(|all| all.iter().map(|text| for_eval(text)).collect());
        let (rule, session) = (json!(Rule { record, ..rule.clone() }), json!(self.session));
        Some(json!({"condition": format!("({APPLY_RULE})({rule}, {session}, (__source) => eval(__source))")}))
    }

    fn unbound(&self, _message: &str) -> Option<Fact> {
        Some(Fact::NotLoaded)
    }

    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        is_plain_frame(frame) && !frame.path().is_some_and(|path| path.contains("/node_modules/"))
    }

    fn is_local_scope(&self, scope: &Scope) -> bool {
        !scope.expensive && !["Global", "Script"].contains(&scope.name.as_str())
    }

    fn is_special(&self, variable: &Variable) -> bool {
        match variable.name.as_str() {
            "this" => ["global", "undefined", "Object", "{}"].contains(&variable.value.as_str()),
            name => WRAPPER.contains(&name) || name.starts_with("[["),
        }
    }

    fn is_opaque(&self, variable: &Variable) -> bool {
        let plain = matches!(variable.type_name.as_deref(), Some("Object" | "Array"));
        variable.variables_reference > 0 && plain && ["{…}", "Array("].iter().any(|cut| variable.value.contains(cut))
    }

    /// js-debug never answers an attach that fails.
    fn explain(&self, failure: String) -> String {
        let fix = "\nCheck that the program runs with `node --inspect=PORT`, or raise `timeout`.";
        if self.owns_output { failure } else { failure + fix }
    }

    fn is_banner(&self, line: &str) -> bool {
        matches!(line.trim_end(), "Debugger attached." | "Waiting for the debugger to disconnect...")
    }
}

/// The error alone, without js-debug's prefix and the stack of the evaluation.
fn thrown(words: &str) -> String {
    let error = words.split("\n    at ").next().unwrap_or(words);
    let error = error.strip_prefix("Uncaught ").unwrap_or(error);
    // The console repeats the type: "TypeError TypeError: …".
    error.split_once(' ').filter(|(first, rest)| rest.starts_with(first)).map_or(error, |(_, rest)| rest).to_owned()
}

/// js-debug pages an array's items, but gives all the children of anything else.
fn cut_page(variables: &mut Vec<Value>, asked: &Value) {
    let (Some(start), Some(count)) = (asked["start"].as_u64(), asked["count"].as_u64()) else { return };
    if variables.first().is_some_and(|first| first["name"] != start.to_string().as_str()) {
        variables.drain(..variables.len().min(start as usize));
    }
    variables.truncate(count as usize);
}

fn tidy(variable: &mut Value) {
    if variable["name"] == "Return value" {
        variable["name"] = RETURNING.into();
    }
    let field = if variable["result"].is_string() { "result" } else { "value" };
    if variable["indexedVariables"].is_u64() || variable["type"] == "Array" {
        // The one named child of an array is its prototype.
        variable["namedVariables"] = 0.into();
    }
    // "(3) [1, 2, 3]": the length says nothing where every item is shown.
    if variable["type"] == "Array"
        && let Some(text) = variable[field].as_str().filter(|text| text.starts_with('(') && !text.ends_with("…]"))
        && let Some((_, items)) = text.split_once(") ")
    {
        variable[field] = items.into();
    }
}
