//! Planting breakpoints in Delve.

use std::collections::HashMap;

use serde_json::Value;

use super::Session;
use super::api::{Breakpoint, PREVIEW, STACK};
use super::code::past_jumps;
use super::hits::Tally;
use super::names::{is_called, quote_pattern, without_type_arguments};
use super::observe::Probe;
use super::rpc::Rpc;
use crate::dap::extension::{FACT, Fact, FactEvent, Rule};
use crate::error::{Error, Result, bail};
use crate::json::json;

/// The breakpoints that one request replaces.
#[derive(Debug, Clone, PartialEq)]
pub enum Group {
    File(String),
    Functions,
    Watches,
    /// Ours, to notice panics and failed tests.
    Failures,
    /// Ours, to read what the race detector writes.
    RaceReports,
    /// Ours, to stop this goroutine where it has raced.
    Race(i64),
    Entry,
    /// Ours, to notice the call of an evaluation that is to be followed.
    Followed,
    /// Ours, to notice a child that is about to start.
    Forks,
    /// Ours, to notice that the process is about to become another program.
    Execs,
    /// Ours, to take a step or a trace where Delve's own steps do not go.
    Marks,
}

/// A place at which one goroutine is to stop.
#[derive(Clone, PartialEq)]
pub struct Mark {
    pub address: u64,
    pub goroutine: i64,
    /// Frames deeper than this, those of recursive calls, pass it.
    pub lowest_offset: Option<i64>,
    /// The frame's variables are wanted there, and come cheaper with the halt than in requests of their own.
    pub reads: bool,
}

impl Mark {
    pub fn new(address: u64, goroutine: i64, lowest_offset: Option<i64>) -> Self {
        Self { address, goroutine, lowest_offset, reads: false }
    }

    fn condition(&self) -> String {
        let depth = self.lowest_offset.map(|offset| format!(" && runtime.frameoff >= {offset}")).unwrap_or_default();
        format!("runtime.curg.goid == {}{depth}", self.goroutine)
    }
}

/// One of the core's breakpoints, or one of ours.
struct Wanted {
    id: i64,
    group: Group,
    /// `None` for one of ours.
    rule: Option<Rule>,
    mark: Option<Mark>,
    sites: Vec<i64>,
}

/// A breakpoint of Delve's. It allows only one at an address, so several of ours may share it.
struct Site {
    place: Breakpoint,
    /// The condition that Delve applies, which saves a round trip on each pass.
    condition: Option<String>,
    /// As [`Mark::reads`], where it serves only that mark.
    reads: bool,
    probes: Vec<Probe>,
    is_disabled: bool,
}

impl Site {
    fn new(place: &Breakpoint) -> Self {
        Self { place: place.clone(), condition: None, reads: false, probes: vec![], is_disabled: false }
    }
}

#[derive(Default)]
pub struct Breakpoints {
    wanted: Vec<Wanted>,
    sites: HashMap<i64, Site>,
    /// By the rule's key.
    pub tallies: HashMap<u64, Tally>,
    last_id: i64,
    /// The sites of each probe.
    probes: HashMap<Probe, Vec<i64>>,
    /// The test that the core has named is not running, so nothing that is limited to it need stop the program.
    pub is_dormant: bool,
    has_disabled_sites: bool,
    /// For each function that has wrappers, the starts of its real copies.
    generic_starts: HashMap<String, Vec<u64>>,
}

impl Breakpoints {
    fn new_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn has(&self, group: &Group) -> bool {
        self.wanted.iter().any(|wanted| wanted.group == *group)
    }

    pub fn is_mark(&self, site: i64) -> bool {
        self.wanted.iter().any(|wanted| wanted.mark.is_some() && wanted.sites.contains(&site))
    }

    pub fn has_probe(&self, probe: Probe) -> bool {
        self.probes.contains_key(&probe)
    }

    pub fn probes_at(&self, site: i64) -> Vec<Probe> {
        self.sites.get(&site).map(|site| site.probes.clone()).unwrap_or_default()
    }

    pub fn add_probe(&mut self, probe: Probe, id: i64) {
        if let Some(site) = self.sites.get_mut(&id)
            && let Err(index) = site.probes.binary_search(&probe)
        {
            site.probes.insert(index, probe);
            self.probes.entry(probe).or_default().push(id);
        }
    }

    /// Its sites stay until the next `sync`.
    pub fn remove_probe(&mut self, probe: Probe) {
        for id in self.probes.remove(&probe).unwrap_or_default() {
            self.sites.entry(id).and_modify(|site| site.probes.retain(|other| *other != probe));
        }
    }

    /// The id, group and rule of each breakpoint at a site.
    pub fn at(&self, site: i64) -> Vec<(i64, Group, Option<Rule>)> {
        let here = self.wanted.iter().filter(|wanted| wanted.sites.contains(&site));
        here.map(|wanted| (wanted.id, wanted.group.clone(), wanted.rule.clone())).collect()
    }
}

fn amend(rpc: &Rpc, id: i64, site: &Site) -> Result<()> {
    let condition = site.condition.as_deref().unwrap_or_default();
    let mut amended = json!({"id": id, "continue": true, "Cond": condition, "disabled": site.is_disabled});
    if site.reads {
        (amended["LoadArgs"], amended["LoadLocals"]) = (json!(PREVIEW), json!(PREVIEW));
        amended["variables"] = json!([STACK]);
    }
    rpc.call("AmendBreakpoint", json!({"Breakpoint": amended}))
}

fn listed(arguments: &Value) -> impl Iterator<Item = &Value> {
    arguments["breakpoints"].as_array().into_iter().flatten()
}

/// Why a breakpoint could not be planted.
pub struct Unplanted {
    message: String,
    fact: Option<Fact>,
}

impl From<Error> for Unplanted {
    fn from(failure: Error) -> Self {
        Self { message: failure.to_string(), fact: None }
    }
}

impl Session<'_> {
    pub(super) fn set_line_breakpoints(&mut self, arguments: &Value) -> Result<Value> {
        let path = arguments["source"]["path"].as_str().unwrap_or_default();
        let file = self.sources.as_built(&self.rpc, path)?;
        self.replace(Group::File(path.to_owned()), arguments, |session, asked| {
            let Some(file) = &file else {
                let message = format!("{path} is not part of this program.");
                return Err(Unplanted { message, fact: Some(Fact::NotLoaded) });
            };
            match session.plant(json!({"file": file, "line": asked["line"]})) {
                Err(failure) if failure.to_string().contains("could not find statement") => {
                    let message = format!("Line {} has no code. Choose a line with a statement.", asked["line"]);
                    Err(Unplanted { message, fact: Some(Fact::NoCode) })
                }
                planted => Ok(vec![session.move_past_jumps(planted?)?]),
            }
        })
    }

    fn move_past_jumps(&mut self, place: Breakpoint) -> Result<Breakpoint> {
        let starts: Vec<u64> = place.addrs.iter().map(|address| past_jumps(&self.rpc, *address, place.line)).collect();
        self.replant(place, &starts)
    }

    fn replant(&mut self, place: Breakpoint, addresses: &[u64]) -> Result<Breakpoint> {
        if addresses == place.addrs || addresses.is_empty() {
            return Ok(place);
        }
        // A generic function has several copies, and Delve allows no two breakpoints at one address.
        let is_wanted = self.breakpoints.wanted.iter().any(|wanted| wanted.sites.contains(&place.id));
        if !is_wanted && self.breakpoints.probes_at(place.id).is_empty() {
            self.breakpoints.sites.remove(&place.id);
            self.rpc.call("ClearBreakpoint", json!({"Id": place.id}))?;
        }
        self.plant(json!({"addrs": addresses}))
    }

    /// A generic function that is called as a value or through an interface is entered through a wrapper of the same
    /// name, where one call would count twice. Only the real copies have shapes for their type arguments.
    pub(super) fn plant_function(&mut self, function: &str) -> Result<Breakpoint> {
        if let Some(addresses) = self.breakpoints.generic_starts.get(function) {
            return self.plant(json!({"addrs": addresses}));
        }
        let place = self.plant(json!({"functionName": function}))?;
        let is_wrapper = |address: u64| {
            let name = self.rpc.locate(&format!("*{address:#x}")).unwrap_or_default().function.name;
            name.contains('[') && !name.contains("go.shape.") && without_type_arguments(&name) == function
        };
        let mut addresses = place.addrs.clone();
        addresses.retain(|address| place.addrs.len() == 1 || !is_wrapper(*address));
        if !addresses.is_empty() && addresses != place.addrs {
            self.breakpoints.generic_starts.insert(function.to_owned(), addresses.clone());
        }
        self.replant(place, &addresses)
    }

    pub(super) fn set_function_breakpoints(&mut self, arguments: &Value) -> Result<Value> {
        self.replace(Group::Functions, arguments, |session, asked| {
            Ok(session.plant_functions(asked["name"].as_str().unwrap_or_default())?)
        })
    }

    /// Plants at each of the user's functions with that name, or failing those, at a library's only one.
    pub(super) fn plant_functions(&mut self, name: &str) -> Result<Vec<Breakpoint>> {
        let last = quote_pattern(name.rsplit('.').next().unwrap_or(name));
        let found: Vec<String> = self.rpc.get("ListFunctions", json!({"Filter": format!("\\.{last}")}), "Funcs")?;
        let mut functions: Vec<String> = found.iter().map(|function| without_type_arguments(function)).collect();
        functions.retain(|function| is_called(function, name));
        functions.sort();
        functions.dedup();
        let plant = |function: &String| self.plant_function(function).ok();
        let mut places: Vec<Breakpoint> = functions.iter().filter_map(plant).collect();
        places.retain(|place| place.file != "<autogenerated>");
        if places.len() > 1 {
            places.retain(|place| self.sources.is_users(&place.file));
        }
        match &functions[..] {
            _ if !places.is_empty() => Ok(places),
            [] => bail!("The program has no function {name}. The linker leaves out those that nothing calls."),
            [example, ..] => bail!("None of your functions is {name}. Name a library's in full, as in {example}."),
        }
    }

    pub(super) fn plant_watch(&mut self, watch: &Value) -> Result<Breakpoint> {
        let place = Breakpoint { id: self.rpc.get("CreateWatchpoint", watch.clone(), "id")?, ..Breakpoint::default() };
        self.breakpoints.sites.insert(place.id, Site::new(&place));
        Ok(place)
    }

    /// Plants breakpoints of our own at those of the functions that the program has.
    pub(super) fn plant_ours(&mut self, group: Group, functions: &[&str]) -> Result<()> {
        self.unplant(&group)?;
        let plant = |function: &&str| Some(self.plant(json!({"functionName": function})).ok()?.id);
        let sites = functions.iter().filter_map(plant).collect();
        self.want_ours(group, sites)
    }

    pub(super) fn plant_ours_at(&mut self, group: Group, addresses: &[u64]) -> Result<()> {
        let mut sites = vec![];
        for address in addresses {
            sites.push(self.plant(json!({"addrs": [address]}))?.id);
        }
        self.want_ours(group, sites)
    }

    pub(super) fn want_ours(&mut self, group: Group, sites: Vec<i64>) -> Result<()> {
        self.breakpoints.wanted.push(Wanted { id: 0, group, rule: None, mark: None, sites });
        self.sync()
    }

    /// Replaces the marks. Those that stay cost nothing.
    pub(super) fn set_marks(&mut self, marks: Vec<Mark>) -> Result<()> {
        self.breakpoints.wanted.retain(|wanted| wanted.mark.as_ref().is_none_or(|mark| marks.contains(mark)));
        for mark in marks {
            if self.breakpoints.wanted.iter().all(|wanted| wanted.mark.as_ref() != Some(&mark)) {
                let sites = vec![self.plant(json!({"addrs": [mark.address]}))?.id];
                let wanted = Wanted { id: 0, group: Group::Marks, rule: None, mark: Some(mark), sites };
                self.breakpoints.wanted.push(wanted);
            }
        }
        self.sync()
    }

    pub(super) fn unplant(&mut self, group: &Group) -> Result<()> {
        self.breakpoints.wanted.retain(|wanted| wanted.group != *group);
        self.sync()
    }

    pub(super) fn clear_breakpoints(&mut self) -> Result<()> {
        self.breakpoints.wanted.clear();
        self.breakpoints.probes.clear();
        self.breakpoints.sites.values_mut().for_each(|site| site.probes.clear());
        self.sync()
    }

    pub(super) fn replace(
        &mut self,
        group: Group,
        arguments: &Value,
        locate: impl Fn(&mut Self, &Value) -> std::result::Result<Vec<Breakpoint>, Unplanted>,
    ) -> Result<Value> {
        let mut old: Vec<Wanted> = self.breakpoints.wanted.extract_if(.., |had| had.group == group).collect();
        let mut answers = vec![];
        for asked in listed(arguments) {
            let places = match locate(self, asked) {
                Ok(places) => places,
                Err(Unplanted { message, fact }) => {
                    answers.push(json!({"verified": false, "message": message, "mcpFact": fact}));
                    continue;
                }
            };
            let sites: Vec<i64> = places.iter().map(|place| place.id).collect();
            let given_rule: Option<Rule> = serde_json::from_value(asked["mcp"].clone()).ok();
            // A queued stop names its breakpoint by id, so one that is sent again keeps its id.
            let same = old.iter().position(|had| match (&had.rule, &given_rule) {
                (Some(old_rule), Some(rule)) => old_rule.key == rule.key,
                _ => had.sites == sites,
            });
            let id = match same {
                Some(index) => old.swap_remove(index).id,
                None => self.breakpoints.new_id(),
            };
            if let Some(rule) = &given_rule {
                self.client.event(FACT, json!(FactEvent { key: rule.key, fact: Fact::Loaded, error: None }));
            }
            // A watch comes without a rule, and gets a key that is none of the core's.
            let rule = given_rule.unwrap_or_else(|| Rule {
                key: u64::MAX - id as u64,
                condition: asked["condition"].as_str().map(str::to_owned),
                ..Rule::default()
            });
            let source = json!({"path": self.sources.local(&places[0].file)});
            answers.push(json!({"id": id, "verified": true, "line": places[0].line, "source": source}));
            self.breakpoints.wanted.push(Wanted { id, group: group.clone(), rule: Some(rule), mark: None, sites });
        }
        self.withdraw_hits(&old);
        self.sync()?;
        Ok(json!({"breakpoints": answers}))
    }

    /// Takes removed breakpoints out of the stops that wait to be reported, and drops a stop that is left with none.
    fn withdraw_hits(&mut self, removed: &[Wanted]) {
        self.queued.retain_mut(|stop| {
            let had_hits = !stop.hit.is_empty();
            stop.hit.retain(|id| removed.iter().all(|gone| gone.id != *id));
            !had_hits || !stop.hit.is_empty()
        });
    }

    pub(super) fn plant(&mut self, mut place: Value) -> Result<Breakpoint> {
        if self.settings.is_core() {
            bail!("A core file does not run, so it has no breakpoints.");
        }
        // Delve would allow a second breakpoint at the address of a disabled one, which could then not be enabled.
        if std::mem::take(&mut self.breakpoints.has_disabled_sites) {
            for (id, site) in self.breakpoints.sites.iter_mut().filter(|(_, site)| site.is_disabled) {
                site.is_disabled = false;
                amend(&self.rpc, *id, site)?;
            }
        }
        // A tracepoint leaves a step in progress, to be finished if the rule lets the program go on.
        place["continue"] = true.into();
        match self.rpc.get::<Breakpoint>("CreateBreakpoint", json!({"Breakpoint": place}), "Breakpoint") {
            Ok(place) => {
                self.breakpoints.sites.insert(place.id, Site::new(&place));
                Ok(place)
            }
            Err(failure) => {
                let words = failure.to_string();
                let mut places = self.breakpoints.sites.values().map(|site| &site.place);
                let is_named = |address: &u64| words.contains("exists") && words.ends_with(&format!(" at {address:x}"));
                let same = places.find(|had| had.addrs.iter().any(is_named));
                same.cloned().ok_or(failure)
            }
        }
    }

    /// Removes the sites that nothing wants. Hands Delve each condition once its place is known to be reached.
    pub(super) fn sync(&mut self) -> Result<()> {
        let Breakpoints { wanted, sites, tallies, is_dormant, has_disabled_sites, .. } = &mut self.breakpoints;
        let mut unused = vec![];
        for (id, site) in sites.iter_mut() {
            let users: Vec<_> = wanted.iter().filter(|wanted| wanted.sites.contains(id)).collect();
            let condition = match users[..] {
                _ if !site.probes.is_empty() => None,
                [] => {
                    unused.push(*id);
                    continue;
                }
                [Wanted { rule: Some(_), .. }] if self.captures.are_missing_at(&site.place.addrs) => None,
                [Wanted { rule: Some(rule), .. }] => {
                    let works = tallies.get(&rule.key).is_some_and(Tally::has_working_condition);
                    rule.condition.clone().filter(|_| works)
                }
                [Wanted { mark: Some(mark), .. }] => Some(mark.condition()),
                _ => None,
            };
            let is_disabled = *is_dormant
                && site.probes.iter().all(|probe| probe.is_scoped())
                && users.iter().all(|user| matches!(user.group, Group::File(_) | Group::Functions));
            *has_disabled_sites |= is_disabled;
            let reads = condition.is_some() && users.iter().any(|user| user.mark.as_ref().is_some_and(|it| it.reads));
            if condition != site.condition || reads != site.reads || is_disabled != site.is_disabled {
                (site.condition, site.reads, site.is_disabled) = (condition, reads, is_disabled);
                amend(&self.rpc, *id, site)?;
            }
        }
        for id in unused {
            sites.remove(&id);
            // Delve has already removed a watch whose variable went out of scope.
            let _ = self.rpc.call("ClearBreakpoint", json!({"Id": id}));
        }
        Ok(())
    }
}
