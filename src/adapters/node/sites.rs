//! The V8 breakpoints that carry the wanted ones. V8 takes one for each place, so several may have to share it.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde_json::{Value, json};

use super::breakpoints::{Place, Wanted};
use super::encoding::url_pattern;
use super::protocol::{Location, Paused};
use super::runtime::{RUNTIME, for_eval};
use super::target::Target;
use crate::dap::extension::Rule;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Spot {
    At(Location),

    /// A file that is not loaded yet, in a program whose scripts we cannot hold back. The number is the wanted id.
    Awaited(i64),
}

/// What a place does for a wanted breakpoint.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    EachPass,
    /// The head of a loop that opens a function: only the first pass of each call counts.
    FirstPass,
    /// A return of such a function, after which the next pass is another call's.
    Exit,
}

type Duties = BTreeMap<i64, Duty>;

#[derive(Default)]
struct Site {
    v8_id: String,
    duties: Duties,
}

#[derive(Default)]
pub struct Sites {
    by_spot: HashMap<Spot, Site>,
    /// The V8 breakpoint for the stop on entry.
    entry: Option<String>,
}

impl Target {
    pub fn plant(&mut self, id: i64, places: Vec<(Location, Duty)>) {
        for (location, duty) in places {
            let spot = Spot::At(location);
            self.sites.by_spot.entry(spot.clone()).or_default().duties.insert(id, duty);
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
        let duties = Duties::from([(id, Duty::EachPass)]);
        let params = json!({"urlRegex": url_pattern(path), "lineNumber": line, "condition": self.condition(&duties)});
        let v8_id = self.set_v8_breakpoint("Debugger.setBreakpointByUrl", params);
        self.sites.by_spot.insert(Spot::Awaited(id), Site { v8_id, duties });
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
        let left: Vec<_> = sites.filter_map(|(spot, site)| site.duties.remove(&id).map(|_| spot.clone())).collect();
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
        if let Spot::At(location) = &spot
            && !site.duties.is_empty()
        {
            self.share_runtime(&location.script_id);
            let params = json!({"location": location.to_json(), "condition": self.condition(&site.duties)});
            site.v8_id = self.set_v8_breakpoint("Debugger.setBreakpoint", params);
            self.sites.by_spot.insert(spot, site);
        }
    }

    fn set_v8_breakpoint(&mut self, method: &str, params: Value) -> String {
        let answer = self.inspector.call(method, params).inspect_err(|cause| log::debug!("{method} failed: {cause}"));
        answer.unwrap_or_default()["breakpointId"].as_str().unwrap_or_default().to_owned()
    }

    fn remove_v8_breakpoint(&mut self, v8_id: &str) {
        self.inspector.send("Debugger.removeBreakpoint", json!({"breakpointId": v8_id}));
    }

    /// The rules run inside the program, so that a pass which does not stop costs no round trip.
    fn condition(&self, duties: &Duties) -> String {
        let all = || duties.iter().filter_map(|(id, duty)| Some((id, *duty, self.breakpoints.get(*id)?)));
        let is_plain = |rule: &Rule| rule.condition.is_none() && rule.hit_condition.is_none() && rule.record.is_none();
        if all().all(|(_, duty, wanted)| duty == Duty::EachPass && is_plain(&wanted.rule)) {
            return String::new();
        }
        // V8 compiles this anew on every pass, so it is short, makes no closures and looks up one global.
        let compiled = |expression: &String| match self.inlined.contains(expression) {
            true => format!("({expression}\n)"),
            false => format!("eval({})", json!(for_eval(expression))),
        };
        let cell =
            |expression| format!("try{{__mcp.read({})}}catch(__mcpE){{__mcp.misread(__mcpE)}}", compiled(expression));
        let statements = all().map(|(id, duty, Wanted { key, rule, .. })| {
            let mut tests = vec![format!("__mcp.reach({id},{})", json!(key))];
            match duty {
                Duty::EachPass => {}
                Duty::FirstPass => tests.insert(0, format!("__mcp.enters({id})")),
                Duty::Exit => return format!("__mcp.leaves({id});"),
            }
            tests.extend(rule.condition.iter().map(compiled));
            tests.push(format!("__mcp.count({})", json!(rule.hit_condition)));
            let action = match &rule.record {
                Some(expressions) => expressions.iter().map(cell).collect::<String>() + "__mcp.record()",
                None => format!("__mcp.stop({id})"),
            };
            let statement = format!("if({}){{{action}}}", tests.join("&&"));
            match rule.condition {
                Some(_) => format!("try{{{statement}}}catch(__mcpE){{__mcp.misjudge(__mcpE)}}"),
                None => statement,
            }
        });
        format!("const __mcp={RUNTIME}.rules;{}__mcp.verdict()", statements.collect::<String>())
    }

    /// The reason and the ids of the breakpoints that caused the pause, if any did.
    pub fn breakpoints_hit(&mut self, paused: &Paused) -> Option<(&'static str, Vec<i64>)> {
        let hit = |v8_id: &String| paused.hit_breakpoints.contains(v8_id);
        // When V8 is interrupted, it names the breakpoint of a statement that the program is already past the start of.
        let here = paused.call_frames.first().map(|top| &top.location);
        let is_passed = |spot: &Spot| self.pausing && matches!(spot, Spot::At(location) if Some(location) != here);
        let site =
            self.sites.by_spot.iter().find(|(spot, site)| hit(&site.v8_id) && !is_passed(spot)).map(|(_, site)| site);
        let mut ids: Vec<i64> = site.iter().flat_map(|site| site.duties.keys().copied()).collect();
        if ids.len() > 1 && site.is_some_and(|site| !self.condition(&site.duties).is_empty()) {
            ids = Vec::deserialize(self.ask_runtime("rules.stoppers", json!([])).unwrap_or_default()).unwrap_or(ids);
        }
        let is_line = |id: &i64| matches!(self.breakpoints.get(*id), Some(Wanted { place: Place::Line(..), .. }));
        let reason = if ids.iter().any(is_line) { "breakpoint" } else { "function breakpoint" };
        if let Some(v8_id) = self.sites.entry.take_if(|v8_id| hit(v8_id)) {
            self.remove_v8_breakpoint(&v8_id);
            return Some((if ids.is_empty() { "entry" } else { reason }, ids));
        }
        (!ids.is_empty()).then_some((reason, ids))
    }
}
