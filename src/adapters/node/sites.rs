//! The V8 breakpoints that carry the wanted ones. V8 takes one for each place, so several may have to share it.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde_json::{Value, json};

use super::breakpoints::{Place, Wanted};
use super::encoding::url_pattern;
use super::protocol::{CallFrame, Location, Paused};
use super::runtime::RUNTIME;
use super::target::Target;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Spot {
    At(Location),
    /// Each call of the function with this object id.
    Call(String),
    /// A file that is not loaded yet, in a program whose scripts we cannot hold back. The number is the wanted id.
    Awaited(i64),
}

#[derive(Default)]
struct Site {
    v8_id: String,
    ids: BTreeSet<i64>,
    /// It stands for calls of a function that opens with a loop. At its first pass it moves to the call itself.
    is_provisional: bool,
}

#[derive(Default)]
pub struct Sites {
    by_spot: HashMap<Spot, Site>,
    /// The V8 breakpoint for the stop on entry.
    entry: Option<String>,
}

impl Target {
    /// Each place comes with whether it is the head of a function's opening loop.
    pub fn plant(&mut self, id: i64, places: Vec<(Location, bool)>) {
        for (location, is_provisional) in places {
            let spot = Spot::At(location);
            let site = self.sites.by_spot.entry(spot.clone()).or_default();
            site.ids.insert(id);
            site.is_provisional |= is_provisional;
            self.replant(spot);
        }
        // The site is kept, since the program may have hit it already.
        if let Some(v8_id) = self.sites.by_spot.get(&Spot::Awaited(id)).map(|site| site.v8_id.clone()) {
            self.remove_v8_breakpoint(&v8_id);
        }
    }

    pub fn plant_by_url(&mut self, id: i64) {
        let Some(Wanted { place: Place::Line(path, line), .. }) = self.breakpoints.get(id) else { return };
        if !path.extension().is_some_and(|extension| ["js", "cjs", "mjs"].iter().any(|plain| extension == *plain)) {
            return;
        }
        let ids = BTreeSet::from([id]);
        let params = json!({"urlRegex": url_pattern(path), "lineNumber": line, "condition": self.condition(&ids)});
        let v8_id = self.set_v8_breakpoint("Debugger.setBreakpointByUrl", params);
        self.sites.by_spot.insert(Spot::Awaited(id), Site { v8_id, ids, is_provisional: false });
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
            self.sites.entry = Some(self.set_v8_breakpoint("Debugger.setBreakpointByUrl", params));
        }
    }

    pub fn uproot(&mut self, id: i64) {
        let sites = self.sites.by_spot.iter_mut();
        let left: Vec<_> = sites.filter_map(|(spot, site)| site.ids.remove(&id).then(|| spot.clone())).collect();
        for spot in left {
            self.replant(spot);
        }
    }

    /// Brings a V8 breakpoint in line with those wanted there.
    fn replant(&mut self, spot: Spot) {
        let Some(mut site) = self.sites.by_spot.remove(&spot) else { return };
        if !site.v8_id.is_empty() {
            self.remove_v8_breakpoint(&site.v8_id);
        }
        let condition = if site.is_provisional { String::new() } else { self.condition(&site.ids) };
        site.v8_id = match &spot {
            Spot::At(location) if !site.ids.is_empty() => {
                self.share_runtime(&location.script_id);
                let params = json!({"location": location.to_json(), "condition": condition});
                self.set_v8_breakpoint("Debugger.setBreakpoint", params)
            }
            Spot::Call(object_id) if !site.ids.is_empty() => {
                let params = json!({"objectId": object_id, "condition": condition});
                self.set_v8_breakpoint("Debugger.setBreakpointOnFunctionCall", params)
            }
            _ => return,
        };
        self.sites.by_spot.insert(spot, site);
    }

    fn set_v8_breakpoint(&mut self, method: &str, params: Value) -> String {
        let answer = self.inspector.call(method, params).inspect_err(|cause| log::debug!("{method} failed: {cause}"));
        answer.unwrap_or_default()["breakpointId"].as_str().unwrap_or_default().to_owned()
    }

    fn remove_v8_breakpoint(&mut self, v8_id: &str) {
        self.inspector.send("Debugger.removeBreakpoint", json!({"breakpointId": v8_id}));
    }

    /// The rules run inside the program, so that a pass which does not stop costs no round trip.
    fn condition(&self, ids: &BTreeSet<i64>) -> String {
        let all = || ids.iter().filter_map(|id| Some((id, self.breakpoints.get(*id)?)));
        if all().all(|(_, Wanted { rule, .. })| {
            rule.condition.is_none() && rule.hit_condition.is_none() && rule.record.is_none()
        }) {
            return String::new();
        }
        let thunk = |expression: &String| match self.syntax_errors.get(expression) {
            Some(message) => format!("() => {{ throw SyntaxError({}) }}", json!(message)),
            None => format!("() => ({expression}\n)"),
        };
        let arguments = all().map(|(id, Wanted { key, rule, .. })| {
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

    /// The reason and the ids of the breakpoints that caused the pause, if any did.
    pub fn breakpoints_hit(&mut self, paused: &Paused) -> Option<(&'static str, Vec<i64>)> {
        let hit = |v8_id: &String| paused.hit_breakpoints.contains(v8_id);
        let found = self.sites.by_spot.iter().find(|(_, site)| hit(&site.v8_id));
        let found = found.map(|(spot, site)| (spot.clone(), site.ids.clone(), site.is_provisional));
        let mut ids = Vec::new();
        if let Some((spot, wanted, is_provisional)) = found {
            let condition = self.condition(&wanted);
            if is_provisional {
                self.move_to_call(spot, &paused.call_frames);
                let frame = paused.call_frames.first().map(|frame| &frame.call_frame_id);
                let params = json!({"callFrameId": frame, "expression": condition, "silent": true});
                self.inspector.send("Debugger.evaluateOnCallFrame", params);
            }
            ids = if condition.is_empty() || (wanted.len() == 1 && !is_provisional) {
                wanted.into_iter().collect()
            } else {
                Vec::deserialize(self.ask_runtime("stoppers", json!([])).unwrap_or_default()).unwrap_or_default()
            };
        }
        let reason =
            if ids.iter().all(|id| self.function_name(*id).is_some()) { "function breakpoint" } else { "breakpoint" };
        if let Some(v8_id) = self.sites.entry.take_if(|v8_id| hit(v8_id)) {
            self.remove_v8_breakpoint(&v8_id);
            return Some((if ids.is_empty() { "entry" } else { reason }, ids));
        }
        (!ids.is_empty()).then_some((reason, ids))
    }

    fn function_name(&self, id: i64) -> Option<&str> {
        match &self.breakpoints.get(id)?.place {
            Place::Function(name) => Some(name),
            Place::Line(..) => None,
        }
    }

    /// Only a running function has an object to break on. If no name leads to it, the site stays where it is.
    fn move_to_call(&mut self, spot: Spot, frames: &[CallFrame]) {
        let Some(mut site) = self.sites.by_spot.remove(&spot) else { return };
        site.is_provisional = false;
        let name = site.ids.iter().find_map(|id| self.function_name(*id)).unwrap_or_default().to_owned();
        if let Some(object_id) = self.running_function(&name, frames) {
            let (ids, lines) = site.ids.iter().partition(|id| self.function_name(**id).is_some());
            site.ids = lines;
            self.sites.by_spot.insert(Spot::Call(object_id.clone()), Site { ids, ..Site::default() });
            self.replant(Spot::Call(object_id));
        }
        self.sites.by_spot.insert(spot.clone(), site);
        self.replant(spot);
    }

    fn running_function(&mut self, name: &str, frames: &[CallFrame]) -> Option<String> {
        let top = frames.first()?;
        let last = name.rsplit('.').next()?;
        let guesses = [name.to_owned(), format!("this.{last}"), "arguments.callee".into(), format!("exports.{last}")];
        let mut tries = frames.iter().take(2).flat_map(|frame| guesses.iter().map(move |guess| (frame, guess)));
        tries.find_map(|(frame, guess)| {
            let params = json!({"callFrameId": frame.call_frame_id, "expression": guess, "silent": true, "objectGroup": "sites"});
            let found = self.inspector.call("Debugger.evaluateOnCallFrame", params).ok()?;
            let object_id = found["result"]["objectId"].as_str().filter(|_| found["result"]["type"] == "function")?;
            let params = json!({"objectId": object_id, "ownProperties": true});
            let properties = self.inspector.call("Runtime.getProperties", params).ok()?;
            let mut internal = properties["internalProperties"].as_array()?.iter();
            let location = &internal.find(|property| property["name"] == "[[FunctionLocation]]")?["value"]["value"];
            (Location::deserialize(location).ok() == top.function_location).then(|| object_id.to_owned())
        })
    }
}
