//! How js-debug differs from the DAP that the core expects.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use serde_json::Value;

use super::processes::OpenedTargets;
use super::rules::{self, Rules};
use super::variables::{cut_page, mark_file_scopes, tidy};
use crate::adapters::{Dialect, Evidence, Profile, Verdict, is_plain_frame};
use crate::dap::extension::{FIRED, Rule};
use crate::dap::{RawEvent, RawRequest, Scope, StackFrame, Variable};
use crate::json::json;
use crate::os;
use crate::sync::lock;

/// What Node's module wrapper gives every CommonJS file.
const WRAPPER: [&str; 5] = ["exports", "require", "module", "__filename", "__dirname"];

pub struct JsDebug {
    profile: Profile,
    /// The program writes to our pipes, so js-debug's copies of `console` calls would repeat its output.
    owns_output: bool,
    opened: Mutex<OpenedTargets>,
    /// The references of the arrays seen since the last stop. Asked for more than its items, a long one takes minutes.
    arrays: Mutex<HashSet<i64>>,
    rules: Rules,
}

impl JsDebug {
    pub fn new(owns_output: bool, session: &str) -> Self {
        let profile = Profile {
            pages_variables: true,
            steps_over_libraries: true,
            program_listens: true,
            ..Profile::new("js-debug").with_filters(&["uncaught"], &["all", "uncaught"])
        };
        Self { profile, owns_output, opened: Mutex::default(), arrays: Mutex::default(), rules: Rules::new(session) }
    }

    fn note_array(&self, variable: &Value) {
        let Some(reference) = variable["variablesReference"].as_i64() else { return };
        if variable["indexedVariables"].is_u64() {
            lock(&self.arrays).insert(reference);
        } else {
            lock(&self.arrays).remove(&reference);
        }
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
                lock(&self.opened).add(arguments["name"].as_str().unwrap_or_default());
            }
            "setBreakpoints" => self.rules.merge(arguments),
            FIRED => return Some(self.rules.fired_request()),
            "evaluate" => {
                arguments["expression"] =
                    rules::as_expression(arguments["expression"].as_str().unwrap_or_default()).into();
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
                body["exceptionId"] = name.into();
                body["description"] = message.into();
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
                    for variable in variables.iter_mut().filter(|variable| variable.is_object()) {
                        tidy(variable);
                        self.note_array(variable);
                    }
                }
            }
            "evaluate" => {
                tidy(&mut body);
                self.note_array(&body);
            }
            "scopes" => {
                if let Some(scopes) = body["scopes"].as_array_mut() {
                    mark_file_scopes(scopes);
                }
            }
            "setBreakpoints" => return Ok(rules::split_answer(&asked.arguments, &body)),
            FIRED => return Ok(rules::fired_answer(&body)),
            _ => {}
        }
        Ok(body)
    }

    fn event(&self, mut event: RawEvent) -> Vec<RawEvent> {
        if let Some(logged) = event.body["output"].as_str().and_then(rules::logged_event) {
            return vec![logged];
        }
        match event.name.as_str() {
            "stopped" => {
                lock(&self.arrays).clear();
                vec![event]
            }
            "breakpoint" => {
                rules::explain_unverified(&mut event.body["breakpoint"]);
                vec![event]
            }
            "loadedSource" => vec![],
            "output" if self.owns_output => vec![],
            "thread" if event.body["reason"] == "started" => vec![lock(&self.opened).start(), event],
            _ => vec![event],
        }
    }

    /// js-debug has a breakpoint of its own at the start of each file that has one of ours. On a busy machine the
    /// program can reach it before js-debug has noted its id, and js-debug then takes it for a `debugger` statement.
    fn judge(&self, evidence: &Evidence<'_>) -> Verdict {
        if !self.owns_output || evidence.stopped.description.as_deref() != Some("Paused on debugger statement") {
            return Verdict::Usual;
        }
        let file = evidence.frame.and_then(StackFrame::path).map(Path::new);
        let source = file.and_then(|file| os::read_text(file, os::MAX_SOURCE_MIB).ok());
        if source.is_some_and(|source| !source.contains("debugger")) { Verdict::Ignore } else { Verdict::Usual }
    }

    fn apply_rule(&self, rule: &Rule) -> Option<Value> {
        Some(json!({"mcp": rule}))
    }

    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        is_plain_frame(frame) && !frame.path().is_some_and(|path| os::is_inside(path, &["node_modules"]))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dap;

    fn is_passed_over(is_launched: bool, description: &str, file: &str) -> bool {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/js_debug").join(file);
        let frame = dap::from_body(json!({"name": "<anonymous>", "line": 1, "source": {"path": path}})).unwrap();
        let stopped = dap::from_body(json!({"reason": "pause", "description": description})).unwrap();
        let evidence = Evidence { stopped: &stopped, frame: Some(&frame), info: None, stderr: "" };
        matches!(JsDebug::new(is_launched, "1").judge(&evidence), Verdict::Ignore)
    }

    #[test]
    fn only_a_debugger_statement_that_is_not_in_the_file_is_passed_over() {
        let statement = "Paused on debugger statement";
        assert!(is_passed_over(true, statement, "values.js"));
        assert!(!is_passed_over(true, statement, "statement.js"));
        assert!(!is_passed_over(true, statement, "missing.js"));
        assert!(!is_passed_over(true, "Paused", "values.js"));
        // js-debug has the same words for the first line of a program that waited for an attach.
        assert!(!is_passed_over(false, statement, "values.js"));
    }
}
