//! The breakpoints that the client wants, and where in the loaded scripts each belongs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::inspector::Answer;
use super::scripts::is_library;
use super::sites::Duty;
use super::target::Target;
use crate::dap::extension::{FACT, Fact, Rule};

/// How long a running thread may take to answer before it counts as blocked.
const PATIENCE: Duration = Duration::from_millis(500);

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
}

pub struct Wanted {
    pub place: Place,
    pub key: Option<u64>,
    pub rule: Rule,
    /// The file and line that it was last bound to.
    bound: Option<(PathBuf, u32)>,
    /// Its file is loaded, and has no code there.
    barren: bool,
}

#[derive(Default)]
pub struct Breakpoints {
    wanted: BTreeMap<i64, Wanted>,
    last_id: i64,
    /// Wanted while the thread was blocked, and so not yet bound.
    overdue: Vec<i64>,
}

impl Breakpoints {
    pub fn get(&self, id: i64) -> Option<&Wanted> {
        self.wanted.get(&id)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.wanted.values().filter_map(|wanted| match &wanted.place {
            Place::Line(path, _) => Some(path.as_path()),
            Place::Function(_) => None,
        })
    }
}

impl Target {
    /// Answers `setBreakpoints`, or `setFunctionBreakpoints` if there is no source.
    pub fn set_breakpoints(&mut self, arguments: &Value) -> Answer {
        let file = arguments["source"]["path"].as_str().map(PathBuf::from);
        let requests = Vec::<Request>::deserialize(&arguments["breakpoints"]).map_err(|cause| cause.to_string())?;
        let replaced = |wanted: &Wanted| match &wanted.place {
            Place::Line(path, _) => Some(path) == file.as_ref(),
            Place::Function(_) => file.is_none(),
        };
        let mut old: Vec<i64> =
            self.breakpoints.wanted.iter().filter(|(_, w)| replaced(w)).map(|(id, _)| *id).collect();
        let (mut ids, mut added) = (Vec::new(), Vec::new());
        for request in requests {
            let place = match &file {
                Some(path) => Place::Line(path.clone(), request.line.saturating_sub(1)),
                None => Place::Function(request.name.unwrap_or_default()),
            };
            let key = request.mcp.as_ref().map(|rule| rule.key);
            let rule = request.mcp.unwrap_or(Rule { condition: request.condition, ..Rule::default() });
            // One that is sent again unchanged stays planted, so that a running program misses no pass.
            let same = |id: &i64| self.breakpoints.wanted.get(id).is_some_and(|w| w.place == place && w.rule == rule);
            if let Some(at) = old.iter().position(same) {
                ids.push(old.swap_remove(at));
                continue;
            }
            self.breakpoints.last_id += 1;
            let id = self.breakpoints.last_id;
            self.breakpoints.wanted.insert(id, Wanted { place, key, rule, bound: None, barren: false });
            self.state_fact(id, Fact::NotLoaded);
            ids.push(id);
            added.push(id);
        }
        for id in old {
            self.breakpoints.wanted.remove(&id);
            self.uproot(id);
        }
        let holds_libraries = !self.settings.just_my_code || self.breakpoints.files().any(is_library);
        if holds_libraries != std::mem::replace(&mut self.holds_libraries, holds_libraries) {
            self.tell_runtime("holdLibraries", json!([holds_libraries]));
        }
        self.breakpoints.overdue.extend(added);
        if self.breakpoints.overdue.is_empty() || self.is_responsive() {
            self.bind_overdue();
        } else {
            // They are bound at this pause, before the thread runs on.
            self.inspector.send("Debugger.pause", json!({}));
        }
        Ok(json!({"breakpoints": ids.iter().map(|id| self.describe_breakpoint(*id)).collect::<Vec<_>>()}))
    }

    fn is_responsive(&mut self) -> bool {
        !self.is_running() || self.inspector.call_within(PATIENCE, "Runtime.getIsolateId", json!({})).is_ok()
    }

    /// Returns those that were overdue.
    pub fn bind_overdue(&mut self) -> Vec<i64> {
        let overdue = std::mem::take(&mut self.breakpoints.overdue);
        for &id in &overdue {
            self.vet(id);
            let scripts = self.scripts.keys().filter(|script_id| self.concerns(id, script_id));
            let script_ids: Vec<String> = scripts.cloned().collect();
            if script_ids.is_empty() && self.settings.attach.is_some() {
                self.plant_by_url(id);
            }
            for script_id in script_ids {
                self.bind(id, &script_id);
            }
        }
        overdue
    }

    pub fn bind_in_new_script(&mut self, script_id: &str) {
        let ids = self.breakpoints.wanted.keys().filter(|id| !self.breakpoints.overdue.contains(id));
        for id in ids.copied().filter(|id| self.concerns(*id, script_id)).collect::<Vec<_>>() {
            self.bind(id, script_id);
            self.announce_breakpoint(id);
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
            Place::Line(path, _) => script.holds(path),
            Place::Function(_) => script.path.as_deref().is_some_and(|path| self.is_user_file(path)),
        }
    }

    fn bind(&mut self, id: i64, script_id: &str) {
        let Some(place) = self.breakpoints.wanted.get(&id).map(|wanted| wanted.place.clone()) else { return };
        let (places, bound) = match &place {
            Place::Line(path, line) => match self.place_of_line(script_id, path, *line) {
                Some((location, line)) => (vec![(location, Duty::EachPass)], Some((path.clone(), line))),
                None => (vec![], None),
            },
            Place::Function(name) => {
                let places = self.places_of_function(script_id, name);
                let origin = places.first().and_then(|(location, _)| self.origin(location));
                let bound = origin.map(|(path, position)| (path.to_owned(), position.line));
                (places, bound)
            }
        };
        let Some(wanted) = self.breakpoints.wanted.get_mut(&id) else { return };
        wanted.barren = places.is_empty() && matches!(place, Place::Line(..));
        let fact = if wanted.barren { Some(Fact::NoCode) } else { bound.as_ref().map(|_| Fact::Loaded) };
        wanted.bound = bound.or(wanted.bound.take());
        self.plant(id, places);
        if let Some(fact) = fact {
            self.state_fact(id, fact);
        }
    }

    /// An expression that does not compile would silence the whole condition that held it.
    fn vet(&mut self, id: i64) {
        let Some(Wanted { rule, .. }) = self.breakpoints.wanted.get(&id) else { return };
        let expressions: Vec<String> = rule.condition.iter().chain(rule.record.iter().flatten()).cloned().collect();
        if expressions.is_empty() {
            return;
        }
        let sound = self.ask_runtime("rules.compileAnywhere", json!([expressions])).unwrap_or_default();
        self.inlined.extend(Vec::<String>::deserialize(sound).unwrap_or_default());
    }

    fn state_fact(&mut self, id: i64, fact: Fact) {
        if let Some(key) = self.breakpoints.wanted.get(&id).and_then(|wanted| wanted.key) {
            self.client.event(FACT, json!({"key": key, "fact": fact}));
        }
    }

    fn describe_breakpoint(&self, id: i64) -> Value {
        let message = match self.breakpoints.wanted.get(&id) {
            Some(Wanted { bound: Some((path, line)), .. }) => {
                return json!({"id": id, "verified": true, "line": line + 1, "source": {"path": path}});
            }
            Some(Wanted { barren: true, .. }) => "There is no code on this line or soon after it.",
            _ if self.breakpoints.overdue.contains(&id) => {
                "The program is blocked. It binds when JavaScript runs again."
            }
            Some(Wanted { place: Place::Function(_), .. }) => "No loaded script defines a function of this name yet.",
            _ => "The file is not loaded yet.",
        };
        json!({"id": id, "verified": false, "message": message})
    }
}
