//! The V8 breakpoints that carry the wanted ones. V8 takes one for each place, so several may have to share it.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde_json::Value;

use super::breakpoints::{Place, Wanted};
use super::conditions::{Surroundings, Trigger, is_plain};
use super::encoding::url_pattern;
use super::protocol::{CallFrame, Location, Paused};
use super::runtime::RUNTIME;
use super::target::Target;
use crate::adapters::Exceptions;
use crate::json::json;

#[derive(Clone, PartialEq, Eq, Hash)]
enum SitePlace {
    At(Location),
    /// A file that is not loaded yet, in an attached program, whose scripts do not wait for us. It has the wanted id.
    ByUrl(i64),
}

#[derive(Default)]
struct Site {
    v8_id: String,
    /// The wanted breakpoints that it carries.
    triggers: BTreeMap<i64, Trigger>,
    /// The number by which its condition can be replaced. Without one it has no condition.
    number: Option<u64>,
    /// What judges a pass. The adapter runs it where the guard before it has let V8 pause.
    judgement: String,
}

#[derive(Default)]
pub struct Sites {
    by_place: HashMap<SitePlace, Site>,
    last_number: u64,
    /// The V8 breakpoint for the stop on entry.
    entry: Option<String>,
}

impl Target {
    pub fn plant(&mut self, id: i64, places: Vec<(Location, Trigger)>) {
        for (location, trigger) in places {
            let place = SitePlace::At(location);
            if self.sites.by_place.entry(place.clone()).or_default().triggers.insert(id, trigger) != Some(trigger) {
                self.update_site(place);
            }
        }
        // The site is kept, since the program may have hit it already.
        if let Some(site) = self.sites.by_place.get(&SitePlace::ByUrl(id)) {
            self.remove_v8_breakpoint(&site.v8_id.clone());
        }
    }

    pub fn is_planted_by_url(&self, id: i64) -> bool {
        self.sites.by_place.contains_key(&SitePlace::ByUrl(id))
    }

    pub fn plant_by_url(&mut self, id: i64) {
        let Some(Wanted { place: Place::Line(path, line), .. }) = self.breakpoints.get(id) else { return };
        if !path.extension().is_some_and(|extension| ["js", "cjs", "mjs"].iter().any(|plain| extension == *plain)) {
            return;
        }
        let mut params = json!({"urlRegex": url_pattern(path), "lineNumber": line});
        let mut site = Site { triggers: BTreeMap::from([(id, Trigger::EachPass)]), ..Site::default() };
        params["condition"] = self.new_condition(&mut site, &SitePlace::ByUrl(id)).into();
        site.v8_id = self.set_v8_breakpoint("Debugger.setBreakpointByUrl", params);
        self.sites.by_place.insert(SitePlace::ByUrl(id), site);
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

    pub fn remove_from_sites(&mut self, id: i64) {
        let mut changed = Vec::new();
        for (place, site) in &mut self.sites.by_place {
            if site.triggers.remove(&id).is_some() {
                changed.push(place.clone());
            }
        }
        for place in changed {
            self.update_site(place);
        }
    }

    /// For when the scope of `mcpObserve` starts or ends. Outside it, V8 has none of the breakpoints.
    pub fn update_all_sites(&mut self) {
        self.sites.by_place.values_mut().for_each(|site| site.number = None);
        for place in self.sites.by_place.keys().cloned().collect::<Vec<_>>() {
            self.update_site(place);
        }
    }

    /// Brings a V8 breakpoint in line with those wanted there.
    fn update_site(&mut self, place: SitePlace) {
        let Some(mut site) = self.sites.by_place.remove(&place) else { return };
        // Between removing a breakpoint and setting it again, a running program would make passes that nothing counts.
        if let Some(number) = site.number
            && !site.triggers.is_empty()
            && self.is_running()
        {
            let statements = self.statements_of(&site, &place);
            self.tell_runtime("rules.replace", json!([number, statements]));
            self.sites.by_place.insert(place, site);
            return;
        }
        if !site.v8_id.is_empty() {
            self.remove_v8_breakpoint(&std::mem::take(&mut site.v8_id));
        }
        if self.observing.is_outside && !site.triggers.is_empty() {
            self.sites.by_place.insert(place, site);
        } else if let SitePlace::At(location) = &place
            && !site.triggers.is_empty()
        {
            self.share_runtime(&location.script_id);
            let params = json!({"location": location.to_json(), "condition": self.new_condition(&mut site, &place)});
            site.v8_id = self.set_v8_breakpoint("Debugger.setBreakpoint", params);
            self.sites.by_place.insert(place, site);
        }
    }

    fn new_condition(&mut self, site: &mut Site, place: &SitePlace) -> String {
        let always_stops = |(id, trigger): (&i64, &Trigger)| {
            *trigger == Trigger::EachPass && self.breakpoints.get(*id).is_some_and(|wanted| is_plain(&wanted.rule))
        };
        if site.triggers.iter().all(always_stops) {
            site.number = None;
            return String::new();
        }
        self.sites.last_number += 1;
        let number = self.sites.last_number;
        site.number = Some(number);
        let at = self.surroundings(place);
        site.judgement = self.judgement(site, number, place, at.as_ref());
        let mode = self.exception_mode();
        let Some(at) = at.filter(|_| mode != Some(Exceptions::None)) else { return site.judgement.clone() };
        let mut is_pass = format!("{RUNTIME}.repeats.isPass({number},{})", at.spot.telling_variables().join(","));
        if matches!(mode, Some(Exceptions::All | Exceptions::Requests)) {
            is_pass += &format!("&&{RUNTIME}.repeats.runsAgainAtThrow");
        }
        at.guarded(&is_pass, &site.judgement)
    }

    fn judgement(&mut self, site: &Site, number: u64, place: &SitePlace, at: Option<&Surroundings>) -> String {
        let statements = self.statements_of(site, place);
        if let Some((id, Trigger::EachPass)) = site.triggers.first_key_value().filter(|_| site.triggers.len() == 1)
            && let Some(short) = self.short_condition(*id, number, at)
        {
            self.tell_runtime("rules.setFallback", json!([number, statements]));
            return short;
        }
        let replacement = format!("__mcp.replacements[{number}]");
        format!("const __mcp={RUNTIME}.rules;if({replacement})eval({replacement});else{{{statements}}}__mcp.verdict()")
    }

    fn surroundings(&mut self, place: &SitePlace) -> Option<Surroundings> {
        let SitePlace::At(location) = place else { return None };
        let spot = self.spot(&CallFrame { location: location.clone(), ..CallFrame::default() })?;
        Some(Surroundings { location: location.clone(), spot })
    }

    fn statements_of(&mut self, site: &Site, place: &SitePlace) -> String {
        let at = self.surroundings(place);
        site.triggers.iter().map(|(id, trigger)| self.rule_statement(*id, *trigger, at.as_ref())).collect()
    }

    pub fn set_v8_breakpoint(&mut self, method: &str, params: Value) -> String {
        let answer = self.inspector.call(method, params).inspect_err(|cause| log::debug!("{method} failed: {cause}"));
        answer.unwrap_or_default()["breakpointId"].as_str().unwrap_or_default().to_owned()
    }

    fn take_stopped(&mut self) -> Vec<i64> {
        Vec::deserialize(self.ask_runtime("rules.takeStopped", json!([])).unwrap_or_default()).unwrap_or_default()
    }

    /// The reason and the ids of the breakpoints that caused the pause, if any did.
    pub fn breakpoints_hit(&mut self, paused: &Paused) -> Option<(&'static str, Vec<i64>)> {
        let top = paused.call_frames.first()?;
        let here = &top.location;
        let (mut ids, mut with_condition) = (Vec::new(), Vec::new());
        for (place, site) in &self.sites.by_place {
            // When V8 is interrupted, it names the breakpoint of a statement that the program is already in.
            let is_passed = self.pausing && matches!(place, SitePlace::At(location) if location != here);
            if !paused.hit_breakpoints.contains(&site.v8_id) || is_passed {
                continue;
            }
            match site.number {
                None => ids.extend(site.triggers.keys()),
                Some(_) => with_condition.push((Vec::from_iter(site.triggers.keys().copied()), site.judgement.clone())),
            }
        }
        let mut stopped = if with_condition.is_empty() { vec![] } else { self.take_stopped() };
        for (own, judgement) in with_condition {
            if !own.iter().any(|id| stopped.contains(id)) {
                let expression = format!("{RUNTIME}.repeats.notePass();{judgement}");
                let params = json!({"callFrameId": top.call_frame_id, "expression": expression, "silent": true});
                self.inspector.send("Debugger.evaluateOnCallFrame", params);
                stopped.extend(self.take_stopped());
            }
            ids.extend(own.into_iter().filter(|id| stopped.contains(id)));
        }
        let is_line = |id: &i64| self.breakpoints.get(*id).is_some_and(|wanted| wanted.place.file().is_some());
        let reason = if ids.iter().any(is_line) { "breakpoint" } else { "function breakpoint" };
        if let Some(v8_id) = self.sites.entry.take_if(|v8_id| paused.hit_breakpoints.contains(v8_id)) {
            self.remove_v8_breakpoint(&v8_id);
            return Some((if ids.is_empty() { "entry" } else { reason }, ids));
        }
        if ids.is_empty() { None } else { Some((reason, ids)) }
    }
}
