//! Spares a traced call's loops most of their pauses, each of which takes as long as a dozen conditions.
//!
//! A pause shows which variables a place has. When the call comes there again, the place gets a breakpoint whose
//! condition sends their values. Each other place of the function gets one that pauses, in place of V8's steps.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::Trace;
use super::level::{Level, Outcome};
use super::rehearsal::rest_of_statement;
use crate::adapters::node::conditions::Surroundings;
use crate::adapters::node::outline::Spot;
use crate::adapters::node::protocol::{CallFrame, Location, Scope};
use crate::adapters::node::runtime::RUNTIME;
use crate::adapters::node::target::Target;
use crate::adapters::node::variables::READER;
use crate::json::json;

/// The core takes the lines in only at a stop.
const MAX_PASSES: u32 = 1000;
const MAX_PLACES: usize = 500;

#[derive(Default)]
pub struct Shortcuts {
    visits: HashMap<Location, u32>,
    /// The V8 breakpoint at each place.
    planted: HashMap<Location, String>,
    /// The places that are a call's.
    calls: HashSet<Location>,
    /// The frame that was seen at each place with a condition, by the number that the condition gives.
    frames: Vec<CallFrame>,
    /// Since the last stop.
    pub passes: u32,
    /// The conditions may let the program go on.
    is_open: bool,
    is_given_up: bool,
}

impl Target {
    /// Lets the outermost call run on through the places that have a condition. False if it needs V8's step.
    pub(super) fn take_shortcuts(&mut self, trace: &mut Trace, level: &Level) -> bool {
        if level.index > 0 || level.is_resumable || level.follows_callees || trace.shortcuts.is_given_up {
            return false;
        }
        let shortcuts = &mut trace.shortcuts;
        let visits = *shortcuts.visits.entry(level.frame.location.clone()).and_modify(|count| *count += 1).or_insert(1);
        // Once the call has gone, another might be taken for it.
        if level.outcome.is_some() || (visits == 2 && !self.learn_place(shortcuts, level)) {
            self.give_up_shortcuts(shortcuts);
        }
        if shortcuts.planted.is_empty() || level.result_call.is_some() || level.has_unseen_changes {
            return false;
        }
        let room = MAX_PASSES.saturating_sub(shortcuts.passes);
        let place = shortcuts.frames.iter().position(|known| known.location == level.frame.location);
        let expression = format!("{RUNTIME}.shortcuts.open({room},{},{})", trace.budget, json!(place));
        let params = json!({"callFrameId": level.frame.call_frame_id, "expression": expression, "silent": true});
        self.inspector.send("Debugger.evaluateOnCallFrame", params);
        shortcuts.is_open = true;
        let net = self.net_for_end(&trace.paused.call_frames, level.depth, &Outcome::Raises(None));
        self.set_net(net);
        trace.is_entering = false;
        // From Node 23 on, V8 hides an exception after a false condition unless it renews a step there, as it does this one.
        self.let_run("Debugger.stepOut");
        true
    }

    /// False if the function cannot have shortcuts.
    fn learn_place(&mut self, shortcuts: &mut Shortcuts, level: &Level) -> bool {
        let here = &level.frame.location;
        if shortcuts.planted.is_empty() && !self.plant_places(shortcuts, &level.frame) {
            return false;
        }
        if let Some(pausing) = shortcuts.planted.get(here).cloned()
            && let Some(condition) = self.shortcut_condition(level, shortcuts.frames.len())
        {
            shortcuts.frames.push(level.frame.clone());
            self.remove_v8_breakpoint(&pausing);
            return self.plant_place(shortcuts, here.clone(), &condition);
        }
        true
    }

    fn plant_places(&mut self, shortcuts: &mut Shortcuts, top: &CallFrame) -> bool {
        let Some(start) = &top.function_location else { return false };
        let places = self.possible_places(&start.script_id, start.position, None);
        shortcuts.calls = places.iter().filter(|place| place.kind == "call").map(|it| it.location.clone()).collect();
        // V8 does not pause for a stack overflow, and no frame may be there to catch it.
        self.tell_runtime("calls.pauseSoon", json!([]));
        let locations: HashSet<Location> = places.into_iter().map(|place| place.location).collect();
        locations.len() <= MAX_PLACES
            && locations.contains(&top.location)
            && locations.into_iter().all(|location| self.plant_place(shortcuts, location, ""))
    }

    fn plant_place(&mut self, shortcuts: &mut Shortcuts, location: Location, condition: &str) -> bool {
        let params = json!({"location": location.to_json(), "condition": condition});
        let v8_id = self.set_v8_breakpoint("Debugger.setBreakpoint", params);
        let is_set = !v8_id.is_empty();
        shortcuts.planted.insert(location, v8_id);
        is_set
    }

    /// It does what a stop and `rehearse` would do at the call's place. `None` where that needs a pause.
    fn shortcut_condition(&mut self, level: &Level, number: usize) -> Option<String> {
        let top = &level.frame;
        let spot =
            self.spot(top).filter(|spot| is_plain(spot) && !level.has_unseen_changes && self.line_of(top).is_some())?;
        let (listing, mut scopes) = self.traced_listing(top);
        let scope_ids: Vec<u64> = top.inner_scopes().map(Scope::id).collect();
        let has_with = top.inner_scopes().any(|scope| scope.kind == "with");
        if has_with || listing["scopeIds"] != json!(scope_ids) || listing["extras"] != json!(["this"]) {
            return None;
        }
        scopes.pop();
        let (keeping, needs_reader) = self.keeping(level, top, &spot.block_names(), &[]);
        let told = [json!(number), listing, keeping].map(|value| json!({"value": value}));
        let context = self.share_runtime(&top.location.script_id).unwrap_or(1);
        let names = self.apply_runtime(context, "shortcuts.learn", [told.to_vec(), scopes].concat()).ok()?;
        let unset = spot.unset_names();
        let field =
            |name: &String| if unset.contains(&name.as_str()) { format!("{name}:0,") } else { format!("{name},") };
        let object = |names: &Vec<String>| format!("{{{}}},", names.iter().map(field).collect::<String>());
        let objects: String = Vec::<Vec<String>>::deserialize(names).ok()?.iter().map(object).collect();
        let receiver = if top.this.object_id.is_some() { "this" } else { "0" };
        let reader = if needs_reader { READER } else { "" };
        let pass = format!("try{{{RUNTIME}.shortcuts.pass({number},[{objects}],{receiver},{reader})}}catch{{1}}");
        // A condition that does not compile is false.
        let compiles =
            self.ask_runtime("rules.compilesAnywhere", json!([format!("()=>{{{pass}}}")])) == Ok(Value::Bool(true));
        compiles.then(|| Surroundings { location: top.location.clone(), spot }.guarded("true", &pass))
    }

    /// As `arrive`, but passes over a call further on in the same statement, where V8's step would not have ended.
    pub(super) fn arrive_by_any_way(&mut self, shortcuts: &Shortcuts, level: &mut Level, top: &CallFrame) -> bool {
        let is_further = level.passed.last().is_some_and(|last| *last < top.location.position);
        let is_later_call = is_further && shortcuts.calls.contains(&top.location);
        let mut clause = |frame| self.spot(frame).and_then(|spot| spot.clause());
        if is_later_call && clause(top).is_some_and(|own| Some(own) == clause(&level.frame)) {
            level.frame = top.clone();
            return false;
        }
        self.arrive(level, top)
    }

    /// A condition has sent the locals at its place.
    pub fn on_shortcut_passed(&mut self, mut told: Value) {
        let Some(mut trace) = self.trace.take() else { return };
        let top = told["place"].as_u64().and_then(|number| trace.shortcuts.frames.get(number as usize));
        if let Some((top, level)) = top.zip(trace.levels.first_mut()) {
            trace.shortcuts.passes += 1;
            if self.arrive_by_any_way(&trace.shortcuts, level, top) {
                self.tell_trace(
                    json!({"kind": "line", "frame": self.describe_call(top), "locals": told["locals"].take()}),
                );
            }
            level.kept = self.spot(top).map(|spot| rest_of_statement(&spot));
        }
        self.trace = Some(trace);
    }

    /// At any pause, the conditions go back to pausing. In a recursive call, all the breakpoints would.
    pub(super) fn close_shortcuts(&mut self, trace: &mut Trace) {
        if std::mem::take(&mut trace.shortcuts.is_open) {
            self.tell_runtime("shortcuts.close", json!([]));
        }
        let frames = &trace.paused.call_frames;
        let is_recursive =
            |level: &Level| frames.len() > level.depth && frames[0].function_location == level.frame.function_location;
        if trace.levels.first().is_some_and(is_recursive) && !trace.shortcuts.planted.is_empty() {
            self.give_up_shortcuts(&mut trace.shortcuts);
        }
    }

    pub(super) fn give_up_shortcuts(&mut self, shortcuts: &mut Shortcuts) {
        shortcuts.is_given_up = true;
        shortcuts.calls.clear();
        for v8_id in std::mem::take(&mut shortcuts.planted).into_values() {
            self.remove_v8_breakpoint(&v8_id);
        }
    }
}

/// Whether nothing has to be evaluated beforehand.
fn is_plain(spot: &Spot) -> bool {
    !spot.may_end_unseen() && !spot.statement().is_some_and(|it| it.is_last_change_to(&spot.block_names()))
}
