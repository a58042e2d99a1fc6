//! Wanted breakpoints, and the V8 breakpoints that carry them. V8 takes one for each place, so several may share it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::encoding::url_pattern;
use super::inspector::Answer;
use super::protocol::{Location, Paused};
use super::runtime::{RUNTIME, quiet};
use super::scripts::is_library;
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
enum Place {
    /// The line counts from 0.
    Line(PathBuf, u32),
    Function(String),
}

struct Wanted {
    place: Place,
    key: Option<u64>,
    rule: Rule,
    /// The file and line that it was last bound to.
    bound: Option<(PathBuf, u32)>,
    /// Its file is loaded, and has no code there.
    barren: bool,
    /// The V8 breakpoint that waits for the file, in a program whose scripts we cannot hold back.
    by_url: Option<String>,
}

#[derive(Default)]
struct Site {
    v8_id: String,
    ids: BTreeSet<i64>,
}

#[derive(Default)]
pub struct Breakpoints {
    wanted: BTreeMap<i64, Wanted>,
    sites: HashMap<Location, Site>,
    last_id: i64,
    /// Wanted while the thread was blocked, and so not yet bound.
    overdue: Vec<i64>,
    /// The V8 breakpoint for the stop on entry.
    entry: Option<String>,
}

impl Breakpoints {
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
            self.breakpoints.wanted.insert(id, Wanted { place, key, rule, bound: None, barren: false, by_url: None });
            self.state_fact(id, Fact::NotLoaded);
            ids.push(id);
            added.push(id);
        }
        for id in old {
            self.withdraw(id);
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
            self.defuse(id);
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
        let found: Vec<(Location, PathBuf, u32)> = match &place {
            Place::Line(path, line) => {
                let found = self.place_of_line(script_id, path, *line);
                found.map(|(location, line)| (location, path.clone(), line)).into_iter().collect()
            }
            Place::Function(name) => {
                let places = self.places_of_function(script_id, name).into_iter();
                let with_origin = |(location, _): (Location, bool)| {
                    self.origin(&location).map(|(path, at)| (location.clone(), path.to_owned(), at.line))
                };
                places.filter_map(with_origin).collect()
            }
        };
        let Some(wanted) = self.breakpoints.wanted.get_mut(&id) else { return };
        wanted.barren = found.is_empty() && matches!(place, Place::Line(..));
        if let Some((_, path, line)) = found.first() {
            wanted.bound = Some((path.clone(), *line));
        }
        let fact = if wanted.barren { Some(Fact::NoCode) } else { found.first().map(|_| Fact::Loaded) };
        if let Some(v8_id) = wanted.by_url.take() {
            self.retire(id, v8_id);
        }
        for (location, ..) in found {
            self.breakpoints.sites.entry(location.clone()).or_default().ids.insert(id);
            self.replant(&location);
        }
        if let Some(fact) = fact {
            self.state_fact(id, fact);
        }
    }

    /// Removes a breakpoint by URL. The program may have hit it already, so its id stays known.
    fn retire(&mut self, id: i64, v8_id: String) {
        self.inspector.send("Debugger.removeBreakpoint", json!({"breakpointId": v8_id}));
        let site = Site { v8_id: v8_id.clone(), ids: BTreeSet::from([id]) };
        self.breakpoints.sites.insert(Location::new(&v8_id, Default::default()), site);
    }

    fn plant_by_url(&mut self, id: i64) {
        let Some(Place::Line(path, line)) = self.breakpoints.wanted.get(&id).map(|wanted| &wanted.place) else {
            return;
        };
        if !path.extension().is_some_and(|extension| ["js", "cjs", "mjs"].iter().any(|plain| extension == *plain)) {
            return;
        }
        let condition = self.condition(&BTreeSet::from([id]));
        let params = json!({"urlRegex": url_pattern(path), "lineNumber": line, "condition": condition});
        let answer = self.inspector.call("Debugger.setBreakpointByUrl", params).unwrap_or_default();
        if let Some(wanted) = self.breakpoints.wanted.get_mut(&id) {
            wanted.by_url = answer["breakpointId"].as_str().map(str::to_owned);
        }
    }

    fn withdraw(&mut self, id: i64) {
        if let Some(v8_id) = self.breakpoints.wanted.remove(&id).and_then(|wanted| wanted.by_url) {
            self.inspector.send("Debugger.removeBreakpoint", json!({"breakpointId": v8_id}));
        }
        let sites = self.breakpoints.sites.iter_mut();
        let left: Vec<_> =
            sites.filter_map(|(location, site)| site.ids.remove(&id).then(|| location.clone())).collect();
        for location in left {
            self.replant(&location);
        }
    }

    /// Brings the V8 breakpoint at a place in line with those wanted there.
    fn replant(&mut self, location: &Location) {
        let Some(Site { v8_id, ids }) = self.breakpoints.sites.remove(location) else { return };
        if !v8_id.is_empty() {
            self.inspector.send("Debugger.removeBreakpoint", json!({"breakpointId": v8_id}));
        }
        if ids.is_empty() {
            return;
        }
        self.share_runtime(&location.script_id);
        let params = json!({"location": location.to_json(), "condition": self.condition(&ids)});
        let answer = self.inspector.call("Debugger.setBreakpoint", params).unwrap_or_default();
        let v8_id = answer["breakpointId"].as_str().unwrap_or_default().to_owned();
        self.breakpoints.sites.insert(location.clone(), Site { v8_id, ids });
    }

    /// The rules run inside the program, so that a pass which does not stop costs no round trip.
    fn condition(&self, ids: &BTreeSet<i64>) -> String {
        let rules = || ids.iter().filter_map(|id| Some((id, self.breakpoints.wanted.get(id)?)));
        if rules().all(|(_, wanted)| is_plain(&wanted.rule)) {
            return String::new();
        }
        let thunk = |expression: &String| {
            let error = self.syntax_errors.get(expression).map(|message| json!(message));
            error.map_or_else(
                || format!("() => ({expression}\n)"),
                |error| format!("() => {{ throw SyntaxError({error}) }}"),
            )
        };
        let arguments = rules().map(|(id, Wanted { key, rule, .. })| {
            let mut head = json!({"id": id, "hitCondition": rule.hit_condition});
            if let Some(key) = key {
                head["key"] = json!(key);
            }
            let condition = rule.condition.as_ref().map_or("null".into(), thunk);
            let record = rule.record.as_ref().map(|all| all.iter().map(thunk).collect::<Vec<_>>().join(", "));
            format!("[{head}, {condition}, {}]", record.map_or("null".into(), |thunks| format!("[{thunks}]")))
        });
        format!("{RUNTIME}.judge({})", arguments.collect::<Vec<_>>().join(", "))
    }

    /// Notes which of the rule's expressions do not compile.
    fn defuse(&mut self, id: i64) {
        let Some(Wanted { rule, .. }) = self.breakpoints.wanted.get(&id) else { return };
        let expressions: Vec<String> = rule.condition.iter().chain(rule.record.iter().flatten()).cloned().collect();
        if expressions.is_empty() {
            return;
        }
        let errors = self.ask_runtime("check", json!([expressions])).unwrap_or_default();
        for (at, expression) in expressions.into_iter().enumerate() {
            if let Some(message) = errors[at].as_str() {
                self.syntax_errors.insert(expression, message.to_owned());
            }
        }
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

    /// The reason and the ids of the breakpoints that caused the pause, if any did.
    pub fn breakpoints_hit(&mut self, paused: &Paused) -> Option<(&'static str, Vec<i64>)> {
        let hit = |v8_id: &String| paused.hit_breakpoints.contains(v8_id);
        let sites = self.breakpoints.sites.values().filter(|site| hit(&site.v8_id));
        let mut ids: Vec<i64> = sites.flat_map(|site| site.ids.iter().copied()).collect();
        let rule = |id: &i64| self.breakpoints.wanted.get(id).map(|wanted| &wanted.rule);
        if ids.len() > 1 && !ids.iter().filter_map(rule).all(is_plain) {
            let stoppers = self.inspector.call("Runtime.evaluate", quiet(format!("{RUNTIME}.stoppers()")));
            ids = Vec::deserialize(&stoppers.ok()?["result"]["value"]).ok()?;
        }
        let is_line = |id| matches!(self.breakpoints.wanted.get(id), Some(Wanted { place: Place::Line(..), .. }));
        let reason = if ids.iter().any(is_line) { "breakpoint" } else { "function breakpoint" };
        if let Some(v8_id) = self.breakpoints.entry.take_if(|v8_id| hit(v8_id)) {
            self.inspector.send("Debugger.removeBreakpoint", json!({"breakpointId": v8_id}));
            return Some((if ids.is_empty() { "entry" } else { reason }, ids));
        }
        (!ids.is_empty()).then_some((reason, ids))
    }

    /// The first of the user's scripts to load, in any process, gets the stop on entry.
    pub fn plant_entry(&mut self, script_id: &str) {
        if !self.settings.awaits_entry.load(Ordering::Relaxed) {
            return;
        }
        let Some(location) = self.place_of_entry(script_id) else { return };
        // A wanted breakpoint at the same place would be refused as a duplicate, unless this one is set another way.
        let (url, position) = (self.url(&location), location.position);
        let params = json!({"url": url, "lineNumber": position.line, "columnNumber": position.column});
        if self.settings.awaits_entry.swap(false, Ordering::Relaxed) {
            let answer = self.inspector.call("Debugger.setBreakpointByUrl", params).unwrap_or_default();
            self.breakpoints.entry = answer["breakpointId"].as_str().map(str::to_owned);
        }
    }
}

fn is_plain(rule: &Rule) -> bool {
    rule.condition.is_none() && rule.hit_condition.is_none() && rule.record.is_none()
}
