//! Tests, coverage and calls, as docs/observing.md has them. The work is done inside the program, by `js/observer.cjs`.
//!
//! The user's scripts are rewritten to report what they run. V8's own coverage walks every loaded function each time it
//! is taken, which costs several times what a test does, and V8 shows a call's result only in a pause.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde_json::Value;

use super::encoding::url_to_path;
use super::inspector::Answer;
use super::scripts::{Script, is_library};
use super::target::Target;
use super::units::{Unit, Units};
use crate::dap::observing::{CODE, Observe, WantedCalls};
use crate::json::json;

/// A script that does not compile is never announced.
const MAX_COMPILING: usize = 10_000;

#[derive(Default)]
pub struct Observing {
    observe: Observe,
    /// The scope is a test that is not running in this thread.
    pub is_outside: bool,
    pub rewrites: bool,
    /// Each of the user's functions then catches every exception, and throws it again.
    pub rewrites_calls: bool,
    units: Units,
    /// What the runtime has said of the scripts that V8 has yet to announce. It announces modules in another order.
    compiling: VecDeque<Compiling>,
    /// Whether each file has passed through the runtime. Node also compiles a file only to learn whether it is a module.
    intercepted: BTreeMap<PathBuf, bool>,
}

/// With neither `unit` nor `failure`, it has been left alone on purpose.
#[derive(Deserialize)]
struct Compiling {
    file: String,
    length: u64,
    unit: Option<u64>,
    /// Only the first time.
    outline: Option<Unit>,
    failure: Option<String>,
}

impl Target {
    pub fn observe(&mut self, arguments: &Value) -> Answer {
        if self.settings.attach.is_some() {
            return Err("Tests and calls can be recorded only in a program that the debugger starts.".into());
        }
        let observe = Observe::deserialize(arguments).map_err(|cause| cause.to_string())?;
        let has_calls = observe.calls.is_some() || observe.records_later;
        let has_libraries = !self.settings.options.just_my_code;
        if !has_libraries && observe.calls.iter().flat_map(|calls| &calls.files).any(|file| is_library(file)) {
            self.client.warn("Calls in node_modules are recorded only with `justMyCode: false`.");
        }
        self.observing.rewrites = observe.coverage || has_calls;
        self.observing.rewrites_calls = has_calls;
        self.set_outside(observe.test.is_some());
        self.tell_runtime("observer.start", json!([observe]));
        if self.observing.rewrites {
            let folder = &self.settings.options.scratch;
            let settings = json!({"folder": folder, "hasCalls": has_calls, "hasLibraries": has_libraries});
            self.tell_runtime("gateLibraries", json!([has_libraries]));
            self.tell_runtime("compiles.intercept", json!([settings]));
        }
        self.observing.observe = observe;
        Ok(json!({}))
    }

    pub fn record_call(&mut self, arguments: &Value) -> Answer {
        let calls = WantedCalls::deserialize(&arguments["calls"]).map_err(|cause| cause.to_string())?;
        let location = self.frame(Some(1))?.location;
        if !self.outline(&location).is_some_and(|(outline, at)| outline.words_at(at)[0].starts_with("__mcp")) {
            return Err("The calls of this function cannot be recorded. Use trace_function with `depth`.".into());
        }
        let choices = self.observing.units.0.iter().map(|(number, unit)| json!([number, unit.choice(&calls)]));
        for choice in choices.collect::<Vec<_>>() {
            self.tell_runtime("recorder.choose", choice);
        }
        self.ask_runtime("recorder.startCalls", json!([calls, arguments["budgetMs"], true]))?;
        self.observing.observe.calls = Some(calls);
        Ok(json!({}))
    }

    /// The runtime's last notices come before its answer, and so must reach the core before ours.
    pub fn flush(&mut self) -> Answer {
        self.ask_runtime("observer.flush", json!([]))?;
        while let Some(event) = self.next_event() {
            self.on_event(event);
        }
        self.warn_of_unseen_files();
        Ok(json!({}))
    }

    /// A test of the scope's name has started. Another thread may have had one before.
    pub fn on_scope_start(&mut self) {
        if !self.settings.has_scope_started.swap(true, Ordering::Relaxed) {
            self.tell_runtime("observer.enterScope", json!([]));
            self.set_outside(false);
        }
    }

    pub fn set_outside(&mut self, is_outside: bool) {
        self.observing.is_outside = is_outside;
        self.keep_async_stacks(!is_outside && !self.observing.rewrites_calls);
        self.update_all_sites();
        self.update_v8_state();
    }

    pub fn on_compiling(&mut self, body: &Value) {
        let Ok(mut compiling) = Compiling::deserialize(body) else { return };
        self.observing.units.0.extend(compiling.unit.zip(compiling.outline.take()));
        self.observing.compiling.push_front(compiling);
        self.observing.compiling.truncate(MAX_COMPILING);
    }

    /// A `sourceURL` comment changes a script's URL, and a loader's wrapper its length.
    fn take_compiling(&mut self, url: &str, length: u64) -> Option<Compiling> {
        let (all, path) = (&mut self.observing.compiling, url_to_path(url));
        let find = |by_file: bool, by_length: bool| {
            all.iter().position(|it| (!by_length || it.length == length) && (!by_file || url_to_path(&it.file) == path))
        };
        all.remove(find(true, true).or_else(|| find(true, false)).or_else(|| find(false, true))?)
    }

    /// For one of the user's scripts, which waits to run.
    pub fn note_script_for_observing(&mut self, script: &mut Script, length: u64) {
        let Some(path) = script.path.as_ref().filter(|_| self.observing.rewrites) else { return };
        let compiling = self.take_compiling(&script.url, length);
        *self.observing.intercepted.entry(path.clone()).or_default() |= compiling.is_some();
        let Some(Compiling { unit, failure, .. }) = compiling else { return };
        if let Some(cause) = failure {
            return self.warn_unrecorded(path, &cause);
        }
        let Some((number, mut unit)) = unit.and_then(|number| self.observing.units.0.remove_entry(&number)) else {
            return;
        };
        if !unit.is_resolved() {
            unit.resolve(script, &|file| self.is_user_file(file));
            if let Some(calls) = &self.observing.observe.calls {
                self.tell_runtime("recorder.choose", json!([number, unit.choice(calls)]));
            }
        }
        unit.shift(script);
        self.observing.units.0.insert(number, unit);
    }

    /// For when the core may draw its conclusions.
    pub fn warn_of_unseen_files(&mut self) {
        for (path, _) in self.observing.intercepted.iter().filter(|(_, is_intercepted)| !**is_intercepted) {
            self.warn_unrecorded(path, "it was compiled in a way that the debugger does not know");
        }
        self.observing.intercepted.retain(|_, is_intercepted| *is_intercepted);
    }

    fn warn_unrecorded(&self, path: &Path, cause: &str) {
        let reason = format!("What runs in {} is not recorded: {cause}.", path.display());
        self.client.warn(&reason);
        self.report_blind(&reason);
    }

    /// Passes on an `mcpRan` or `mcpCalls`, after the code that it is the first to use.
    pub fn send_recorded(&mut self, event: &str, body: Value) {
        let ids = |list: &str, id: fn(&Value) -> &Value| -> Vec<u32> {
            body[list].as_array().into_iter().flatten().filter_map(|it| u32::try_from(id(it).as_u64()?).ok()).collect()
        };
        let functions = [ids("calls", |call| &call["function"]), ids("counts", |count| &count[0])].concat();
        if let Some(code) = self.observing.units.untold(&functions, &ids("places", |id| id)) {
            self.client.event(CODE, code);
        }
        self.client.event(event, body);
    }
}
