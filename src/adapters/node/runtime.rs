//! Installs `js/runtime.cjs` in a debugged thread, and calls it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::inspector::{Answer, outcome};
use super::protocol::RemoteObject;
use super::target::Target;
use crate::adapters::embedded::NODE;
use crate::json::json;

/// The global that holds the runtime.
pub const RUNTIME: &str = "__mcpDebugger";
/// What the URLs of the adapter's own scripts start with.
pub const OWN_URL: &str = "mcp-debugger:";

/// What the URLs of the scripts with which Node starts a program start with.
pub const MAIN_URL: &str = "node:internal/main/";
const BOOTSTRAP_TRIES: u32 = 400;

/// The group of the remote objects that last until the program runs on.
pub const STOP_GROUP: &str = "stop";

/// Each is evaluated as the body of a function of `require` and `module`, and may require those before it.
const MODULES: &str = "json notices callers values previews contents variables calls children gaps clocks collector rules \
    repeats shortcuts scripts names rewrite recorder compiles modules waits failures observer runners exceptions requests \
    detour runtime";

impl Target {
    pub fn install_runtime(&mut self) -> Answer<()> {
        let mut modules = String::new();
        for name in MODULES.split(' ') {
            let source = NODE.text(&format!("js/{name}.cjs"));
            modules += &format!(
                "modules['./{name}.cjs'] = ((require, module) => {{{source}\nreturn module.exports}})(find, {{}});"
            );
        }
        // `require` does not work yet in a worker that waits to start. Other contexts find the runtime on `process`.
        let expression = format!(
            "((load) => {{
                globalThis.{RUNTIME}?.dispose();
                const modules = {{}}, find = (name) => modules[name] ?? load(name);
                {modules}
                const value = find('./runtime.cjs');
                for (const holder of [globalThis, process]) {{
                    Object.defineProperty(holder, '{RUNTIME}', {{value, configurable: true}});
                }}
            }})(process.getBuiltinModule ?? require)\n//# sourceURL={OWN_URL}runtime"
        );
        if self.settings.attach.is_some() && !self.inspector.is_worker() {
            self.await_bootstrap()?;
        }
        self.inspector.send("Runtime.addBinding", json!({"name": format!("{RUNTIME}Notify")}));
        let mut install = |with_console: bool| {
            let params =
                json!({"expression": expression, "includeCommandLineAPI": with_console, "disableBreaks": true});
            outcome(self.inspector.call("Runtime.evaluate", params)?).map(drop)
        };
        // An older Node has only the console's `require`. Asking for that crashes a worker that is just ending.
        match install(false) {
            Err(cause) if cause.starts_with("ReferenceError") => install(true),
            result => result,
        }
    }

    /// Node opens its port before it can load modules, and under `--inspect-brk` it waits for us there. It is let run
    /// as far as its main function.
    fn await_bootstrap(&mut self) -> Answer<()> {
        let expression = "typeof process == 'object' && (!!process.getBuiltinModule || typeof require == 'function')";
        let params = json!({"expression": expression, "includeCommandLineAPI": true, "disableBreaks": true});
        for tries in 0..BOOTSTRAP_TRIES {
            if self.inspector.call("Runtime.evaluate", params.clone())?["result"]["value"] == true {
                break;
            }
            if tries == 0 {
                self.inspector.send("Debugger.enable", json!({"maxScriptsCacheSize": 0}));
                let main = json!({"urlRegex": format!("^{MAIN_URL}"), "lineNumber": 0});
                self.inspector.send("Debugger.setBreakpointByUrl", main);
                self.inspector.send("Runtime.runIfWaitingForDebugger", json!({}));
            }
            self.inspector.abandoned.recv_timeout(Duration::from_millis(25)).ok();
        }
        Ok(())
    }

    /// Makes the runtime visible to a script, which may run in a context of its own, as Jest's tests do.
    pub fn share_runtime(&mut self, script_id: &str) -> Option<i64> {
        // The scripts in Node's start-up snapshot have no context.
        let context = Some(self.scripts.get(script_id)?.context).filter(|context| *context > 0)?;
        if self.contexts.insert(context) {
            let expression = format!(
                "globalThis.{RUNTIME} ?? void Object.defineProperty(globalThis, '{RUNTIME}', \
                 {{value: require('node:process').{RUNTIME}, configurable: true}})"
            );
            let mut params = quiet(expression);
            params["contextId"] = context.into();
            params["includeCommandLineAPI"] = true.into();
            params["returnByValue"] = false.into();
            self.inspector.send("Runtime.evaluate", params);
        }
        Some(context)
    }

    /// Has the runtime watch the calls of an async function or a generator from their start, so that one can be traced.
    pub fn watch_calls(&mut self, script_id: &str, is_async: bool, is_generator: bool) {
        if is_async {
            self.tell_runtime("calls.watchPromises", json!([]));
        }
        if is_generator && let Some(context) = self.share_runtime(script_id) {
            let sample = if is_async { "async function* () {}" } else { "function* () {}" };
            let mut params = quiet(format!("{RUNTIME}.calls.watchGenerators({sample}, {is_async})"));
            params["contextId"] = context.into();
            self.inspector.send("Runtime.evaluate", params);
        }
    }

    /// Calls a function of the runtime with an array of plain arguments, paused or not.
    pub fn ask_runtime(&mut self, function: &str, arguments: Value) -> Answer {
        let answer = self.inspector.call("Runtime.evaluate", quiet(format!("{RUNTIME}.{function}(...{arguments})")))?;
        Ok(outcome(answer)?["value"].take())
    }

    pub fn tell_runtime(&mut self, function: &str, arguments: Value) {
        self.inspector.send("Runtime.evaluate", quiet(format!("void {RUNTIME}.{function}(...{arguments})")));
    }

    /// What a function of the runtime gives for plain arguments, as a value of `context` that lasts for this stop.
    pub fn fetch_from_runtime(&mut self, context: i64, function: &str, arguments: Value) -> Answer<RemoteObject> {
        let mut params = quiet(format!("{RUNTIME}.{function}(...{arguments})"));
        params["contextId"] = context.into();
        params["returnByValue"] = false.into();
        params["objectGroup"] = STOP_GROUP.into();
        RemoteObject::deserialize(outcome(self.inspector.call("Runtime.evaluate", params)?)?)
            .map_err(|it| it.to_string())
    }

    pub fn release_group(&mut self, group: &str) {
        self.inspector.send("Runtime.releaseObjectGroup", json!({"objectGroup": group}));
    }

    /// Calls a function of the runtime with the program's own values, which are valid in `context`. Only while paused.
    pub fn apply_runtime(&mut self, context: i64, function: &str, arguments: Vec<Value>) -> Answer {
        let params = json!({
            "functionDeclaration": format!("(...values) => {RUNTIME}.{function}(...values)"),
            "executionContextId": context,
            "arguments": arguments,
            "returnByValue": true,
            "silent": true,
        });
        Ok(outcome(self.inspector.call("Runtime.callFunctionOn", params)?)?["value"].take())
    }
}

/// The parameters of an evaluation that nothing can pause.
pub fn quiet(expression: String) -> Value {
    json!({"expression": expression, "returnByValue": true, "silent": true, "disableBreaks": true})
}
