//! The breakpoints that the client wants, and where in the loaded scripts each belongs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::inspector::Answer;
use super::places::Binding;
use super::scripts::is_library;
use super::target::Target;
use crate::dap::extension::{FACT, Fact, Rule};
use crate::json::json;

/// How long a running thread may take to answer before it counts as blocked.
const BLOCKED_AFTER: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    #[serde(default)]
    line: u32,
    name: Option<String>,
    condition: Option<String>,
    mcp: Option<Rule>,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    /// The line counts from 0.
    Line(PathBuf, u32),
    Function(String),
    /// Each function whose calls `trace_calls` shows.
    EveryFunction,
}

impl Place {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Line(path, _) => Some(path),
            Self::Function(_) | Self::EveryFunction => None,
        }
    }
}

pub struct Wanted {
    pub place: Place,
    pub key: Option<u64>,
    pub rule: Rule,
    /// The file and line that it was last bound to.
    bound: Option<(PathBuf, u32)>,
    /// Its file is loaded, and has no code there.
    has_no_code: bool,
}

#[derive(Default)]
pub struct Breakpoints {
    wanted: BTreeMap<i64, Wanted>,
    last_id: i64,
    /// Wanted while the thread was blocked, and so not yet bound.
    deferred: Vec<i64>,
    /// Whether scripts under `node_modules` wait for their breakpoints too.
    gates_libraries: bool,
}

impl Breakpoints {
    pub fn get(&self, id: i64) -> Option<&Wanted> {
        self.wanted.get(&id)
    }

    fn add(&mut self, wanted: Wanted) -> i64 {
        self.last_id += 1;
        self.wanted.insert(self.last_id, wanted);
        self.deferred.push(self.last_id);
        self.last_id
    }

    /// The ids of a file's breakpoints, or without a file, of the function breakpoints.
    fn ids_in(&self, file: Option<&Path>) -> Vec<i64> {
        self.wanted.iter().filter(|(_, wanted)| wanted.place.file() == file).map(|(id, _)| *id).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.wanted.values().filter_map(|wanted| wanted.place.file())
    }
}

impl Target {
    /// Answers `setBreakpoints`, or `setFunctionBreakpoints` if there is no source.
    pub fn set_breakpoints(&mut self, arguments: &Value) -> Answer {
        let file = arguments["source"]["path"].as_str().map(PathBuf::from);
        let requests = Vec::<Request>::deserialize(&arguments["breakpoints"]).map_err(|cause| cause.to_string())?;
        let mut old_ids = self.breakpoints.ids_in(file.as_deref());
        let mut ids = Vec::new();
        for request in requests {
            let place = match &file {
                Some(path) => Place::Line(path.clone(), request.line.saturating_sub(1)),
                None => Place::Function(request.name.unwrap_or_default()),
            };
            let key = request.mcp.as_ref().map(|rule| rule.key);
            let rule = request.mcp.unwrap_or(Rule { condition: request.condition, ..Rule::default() });
            // One that is sent again unchanged stays planted, so that a running program misses no pass.
            let is_same =
                |id: &i64| self.breakpoints.get(*id).is_some_and(|old| old.place == place && old.rule == rule);
            match old_ids.iter().position(is_same) {
                Some(at) => ids.push(old_ids.swap_remove(at)),
                None => ids.push(self.breakpoints.add(Wanted { place, key, rule, bound: None, has_no_code: false })),
            }
        }
        for id in old_ids {
            self.breakpoints.wanted.remove(&id);
            self.remove_from_sites(id);
        }
        let gates_libraries = !self.settings.options.just_my_code || self.breakpoints.files().any(is_library);
        if gates_libraries != self.breakpoints.gates_libraries {
            self.breakpoints.gates_libraries = gates_libraries;
            self.tell_runtime("gateLibraries", json!([gates_libraries]));
        }
        if self.breakpoints.deferred.is_empty() || self.is_responsive() {
            self.bind_deferred();
        } else {
            // They are bound at this pause, before the thread runs on.
            self.inspector.send("Debugger.pause", json!({}));
        }
        let answers: Vec<Value> = ids.iter().map(|id| self.describe_breakpoint(*id)).collect();
        Ok(json!({"breakpoints": answers}))
    }

    /// Adds one that the core does not know of, during a pause. It says whether any loaded script has such a place.
    pub fn add_own_breakpoint(&mut self, place: Place) -> bool {
        let id =
            self.breakpoints.add(Wanted { place, key: None, rule: Rule::default(), bound: None, has_no_code: false });
        self.bind_deferred();
        self.breakpoints.get(id).is_some_and(|wanted| wanted.bound.is_some())
    }

    /// Takes all of them out of the program.
    pub fn set_breakpoints_aside(&mut self) -> BTreeMap<i64, Wanted> {
        let wanted = std::mem::take(&mut self.breakpoints.wanted);
        for id in wanted.keys() {
            self.remove_from_sites(*id);
        }
        wanted
    }

    /// During a pause, puts these in place of any others.
    pub fn restore_breakpoints(&mut self, wanted: BTreeMap<i64, Wanted>) {
        self.set_breakpoints_aside();
        self.breakpoints.deferred = wanted.keys().copied().collect();
        self.breakpoints.wanted = wanted;
        for id in self.bind_deferred() {
            self.announce_breakpoint(id);
        }
    }

    fn is_responsive(&mut self) -> bool {
        !self.is_running() || self.inspector.call_within(BLOCKED_AFTER, "Runtime.getIsolateId", json!({})).is_ok()
    }

    /// Returns the ids that it bound.
    pub fn bind_deferred(&mut self) -> Vec<i64> {
        let deferred = std::mem::take(&mut self.breakpoints.deferred);
        for &id in &deferred {
            let scripts = self.scripts.keys().filter(|script_id| self.concerns(id, script_id));
            let script_ids: Vec<String> = scripts.cloned().collect();
            if script_ids.is_empty() && self.settings.attach.is_some() {
                self.plant_by_url(id);
            }
            for script_id in script_ids {
                self.bind(id, &script_id);
            }
        }
        deferred
    }

    pub fn bind_in_new_script(&mut self, script_id: &str) {
        let ids = self.breakpoints.wanted.keys().filter(|id| !self.breakpoints.deferred.contains(id));
        for id in ids.copied().filter(|id| self.concerns(*id, script_id)).collect::<Vec<_>>() {
            let place = self.breakpoints.get(id).map(|wanted| wanted.place.clone());
            let mut script_ids = vec![script_id.to_owned()];
            // The script may give a name to a module that is loaded already.
            if let Some(Place::Function(name)) = &place
                && let Some((module, _)) = name.split_once('.')
                && !self.imported_as(script_id, module).is_empty()
            {
                script_ids = self.user_script_ids();
            }
            for script_id in script_ids {
                self.bind(id, &script_id);
            }
            if self.detour_events.get().is_none() {
                self.announce_breakpoint(id);
            }
            let is_bound = self.breakpoints.get(id).is_some_and(|wanted| wanted.bound.is_some());
            if is_bound && self.settings.attach.is_some() && self.is_running() && !self.is_planted_by_url(id) {
                self.report_blind("A script of the attached program began to run before its breakpoints were set.");
            }
        }
    }

    pub fn announce_breakpoint(&mut self, id: i64) {
        let breakpoint = self.describe_breakpoint(id);
        self.client.event("breakpoint", json!({"reason": "changed", "breakpoint": breakpoint}));
    }

    fn concerns(&self, id: i64, script_id: &str) -> bool {
        let Some((wanted, script)) = self.breakpoints.wanted.get(&id).zip(self.scripts.get(script_id)) else {
            return false;
        };
        match &wanted.place {
            Place::Line(path, _) => script.has_code_of(path),
            Place::Function(_) | Place::EveryFunction => {
                script.path.as_deref().is_some_and(|path| self.is_user_file(path))
            }
        }
    }

    fn bind(&mut self, id: i64, script_id: &str) {
        let Some((place, rule)) = self.breakpoints.get(id).map(|it| (it.place.clone(), it.rule.clone())) else {
            return;
        };
        let binding = match &place {
            Place::Line(path, line) => self.places_of_line(script_id, path, *line, &rule),
            Place::Function(name) => self.places_of_function(script_id, name),
            Place::EveryFunction => self.places_of_every_function(script_id),
        };
        let Some(wanted) = self.breakpoints.wanted.get_mut(&id) else { return };
        wanted.has_no_code = binding.is_none() && wanted.place.file().is_some();
        if let Some(Binding { file, line, places }) = binding {
            wanted.bound = Some((file, line));
            self.plant(id, places);
            self.send_fact(id, Fact::Loaded);
        }
    }

    fn send_fact(&mut self, id: i64, fact: Fact) {
        if let Some(key) = self.breakpoints.wanted.get(&id).and_then(|wanted| wanted.key) {
            self.client.event(FACT, json!({"key": key, "fact": fact}));
        }
    }

    fn describe_breakpoint(&self, id: i64) -> Value {
        let (message, fact) = match self.breakpoints.get(id) {
            Some(Wanted { bound: Some((path, line)), .. }) => {
                return json!({"id": id, "verified": true, "line": line + 1, "source": {"path": path}});
            }
            Some(Wanted { has_no_code: true, .. }) => {
                ("There is no code on this line or soon after it.", Some(Fact::NoCode))
            }
            _ if self.breakpoints.deferred.contains(&id) => {
                ("The program is blocked. It binds when JavaScript runs again.", None)
            }
            Some(Wanted { place: Place::Function(_), .. }) => {
                ("No loaded script defines a function of this name yet.", Some(Fact::NotLoaded))
            }
            _ => ("The file is not loaded yet.", Some(Fact::NotLoaded)),
        };
        json!({"id": id, "verified": false, "message": message, "mcpFact": fact})
    }
}
