//! Records the calls of an expression, with a pause where each begins and where it returns.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use serde::Deserialize;
use serde_json::Value;

use super::Witness;
use crate::adapters::node::breakpoints::Place;
use crate::adapters::node::protocol::{CallFrame, Location, Paused, Position};
use crate::adapters::node::runtime::STOP_GROUP;
use crate::adapters::node::stack::Stop;
use crate::adapters::node::target::Target;
use crate::dap::extension::{Exception, RETURNING};
use crate::dap::observing::{CALLS, CODE, CallEntry, CallsEvent, CodeEvent, Function, WantedCalls};
use crate::json::json;

const NOT_RECORDED: &str = "<not recorded>";
const PREVIEW_CHARS: usize = 200;
/// Each pause sends the whole stack.
const MAX_DEPTH: usize = 200;
const TOO_SLOW: &str = "Each call of an expression costs two pauses, and half of the time was spent.";
const TOO_DEEP: &str = "The calls of an expression are recorded only 200 deep.";

/// A call that was on the stack at the last pause.
struct OpenCall {
    /// Among the entries.
    index: usize,
    /// How many frames the stack has up to its own.
    depth: usize,
    function: Location,
    is_async: bool,
    /// The `return` that it has last begun, of those whose value V8 does not show.
    returning: Option<Range<Position>>,
}

pub struct CallLog {
    wanted: WantedCalls,
    deadline: Instant,
    /// The id of each function that has been called, by its start.
    ids: HashMap<Location, u32>,
    code: CodeEvent,
    /// The entry of an open call has the end that it will have if no pause shows another.
    recorded: CallsEvent,
    open: Vec<OpenCall>,
}

impl CallLog {
    pub fn new(wanted: WantedCalls, deadline: Instant) -> Self {
        let (code, recorded) = (CodeEvent::default(), CallsEvent::default());
        Self { wanted, deadline, ids: HashMap::new(), code, recorded, open: vec![] }
    }

    fn take_in(&mut self, target: &mut Target, paused: &Paused) -> Option<()> {
        let (top, depth) = (paused.call_frames.first()?, paused.call_frames.len());
        let is_entry = !paused.is_thrown() && target.breakpoints_hit(paused).is_some();
        let is_there = |call: &OpenCall| {
            let frame = paused.call_frames.iter().nth_back(call.depth - 1).filter(|_| !is_entry || call.depth < depth);
            frame.is_some_and(|frame| frame.function_location.as_ref() == Some(&call.function))
        };
        self.open.truncate(self.open.iter().take_while(|call| is_there(call)).count());
        if paused.is_thrown() {
            return self.on_exception(target, paused);
        }
        if is_entry {
            self.on_entry(target, paused);
        }
        let call = self.open.last_mut().filter(|call| call.depth == depth)?;
        let (entry, spot) = (&mut self.recorded.calls[call.index], target.spot(top)?);
        if spot.is_generator() {
            return None;
        }
        if top.return_value.is_some() {
            // An async function that throws returns its rejected promise.
            if !call.is_async || entry.raised.is_none() {
                let is_constructor = self.code.functions[entry.function? as usize].name.ends_with("constructor");
                let name = if is_constructor { "this" } else { RETURNING };
                let value = locals_of(target, paused).into_iter().find(|local| local["name"] == name);
                (entry.returned, entry.raised) = (Some(preview_of(value.as_ref())), None);
            }
            self.open.pop();
        } else if let Some(deferred) = spot.deferred_return().filter(|it| call.returning.as_ref() != Some(&it.span)) {
            call.returning = Some(deferred.span);
            let context = target.context_of(paused);
            let value = target.predict(top, &deferred.rehearsal, STOP_GROUP).and_then(|value| {
                target.apply_runtime(context, "outcome", vec![json!({"value": 0}), value.argument()]).ok()
            });
            (entry.returned, entry.raised) = (Some(preview_of(value.as_ref())), None);
        }
        Some(())
    }

    fn on_entry(&mut self, target: &mut Target, paused: &Paused) -> Option<()> {
        let top = paused.call_frames.first()?;
        let (start, spot) = (top.function_location.clone()?, target.spot(top)?);
        let function = self.id_of(target, top)?;
        let (outline, start_in_text) = target.outline(&start)?;
        let is_constructor = self.code.functions[function as usize].name.ends_with("constructor");
        let shows_this = !is_constructor && outline.mentions(start_in_text).contains(&"this");
        let mut args = Vec::new();
        for local in locals_of(target, paused).iter().filter(|local| local["mcpParameter"] == true) {
            match local["name"].as_str()? {
                "this" if shows_this => args.insert(0, ("this".to_owned(), preview_of(Some(local)))),
                "this" => {}
                name => args.push((name.to_owned(), preview_of(Some(local)))),
            }
        }
        let (index, is_async) = (self.recorded.calls.len(), spot.is_async() && !spot.is_generator());
        self.recorded.calls.push(CallEntry {
            id: index as u32,
            parent: self.open.last().map(|call| call.index as u32),
            function: Some(function),
            args,
            // An async call that leaves the stack unseen is waiting.
            returned: (!is_async).then(|| NOT_RECORDED.to_owned()),
            ..CallEntry::default()
        });
        self.open.push(OpenCall { index, depth: paused.call_frames.len(), function: start, is_async, returning: None });
        Some(())
    }

    /// `None` for a function outside the wanted files. A new one gets breakpoints where it ends.
    fn id_of(&mut self, target: &mut Target, top: &CallFrame) -> Option<u32> {
        let start = top.function_location.as_ref()?;
        if let Some(id) = self.ids.get(start) {
            return Some(*id);
        }
        let (file, position) = target.origin(start).or(target.origin(&top.location))?;
        if !self.wanted.files.is_empty() && !self.wanted.files.iter().any(|wanted| file.starts_with(wanted)) {
            return None;
        }
        let (id, file, line) = (self.code.functions.len() as u32, file.to_owned(), i64::from(position.line) + 1);
        let (outline, start_in_text) = target.outline(start)?;
        let name = outline.name_of(start_in_text).unwrap_or_else(|| format!("<anonymous>@{line}"));
        self.code.functions.push(Function { id, name, file, line, ..Function::default() });
        self.ids.insert(start.clone(), id);
        let mut net = target.net.places();
        for place in target.possible_places(&start.script_id, top.location.position, None) {
            let frame = CallFrame { location: place.location.clone(), ..top.clone() };
            if place.kind == "return" || target.spot(&frame).is_some_and(|spot| spot.deferred_return().is_some()) {
                net.push(place.location);
            }
        }
        target.set_net(net);
        Some(id)
    }

    fn on_exception(&mut self, target: &mut Target, paused: &Paused) -> Option<()> {
        let exception = Exception::deserialize(target.read_exception(paused)?).ok()?;
        for call in self.open.iter_mut().rev() {
            let own = paused.call_frames.len() - call.depth;
            if !target.exception_reaches(paused, own) {
                break;
            }
            let entry = &mut self.recorded.calls[call.index];
            call.returning = None;
            (entry.returned, entry.raised) = match target.spot(&paused.call_frames[own]) {
                Some(spot) if spot.catches() => ((!call.is_async).then(|| NOT_RECORDED.to_owned()), None),
                _ => (None, Some(exception.clone())),
            };
        }
        Some(())
    }

    /// The open calls will end in a way that no pause shows.
    fn give_up(&mut self, target: &mut Target, returned: Option<&str>) {
        for call in &self.open {
            let entry = &mut self.recorded.calls[call.index];
            (entry.returned, entry.raised) = (returned.map(str::to_owned), None);
        }
        target.set_breakpoints_aside();
        target.set_net(vec![]);
        target.hear_all_exceptions(false);
    }
}

impl Witness for CallLog {
    fn begin(&mut self, target: &mut Target) {
        target.hear_all_exceptions(true);
        target.add_own_breakpoint(Place::EveryFunction);
    }

    fn on_pause(&mut self, target: &mut Target, paused: Paused) {
        if self.recorded.cut.is_none() {
            self.take_in(target, &paused);
            let is_late = Instant::now() > self.deadline || self.recorded.calls.len() >= self.wanted.limit;
            if target.depth_of_expression(&paused).is_some() && (is_late || self.open.len() >= MAX_DEPTH) {
                self.recorded.cut = Some(if is_late { TOO_SLOW } else { TOO_DEEP }.to_owned());
                self.give_up(target, Some(NOT_RECORDED));
            }
        }
        target.let_run("Debugger.resume");
    }

    fn end(&mut self, target: &mut Target, is_cut: bool) {
        if !is_cut {
            self.open.clear();
        }
        self.give_up(target, None);
        target.client.event(CODE, json!(self.code));
        target.client.event(CALLS, json!(self.recorded));
    }
}

fn locals_of(target: &mut Target, paused: &Paused) -> Vec<Value> {
    target.stop = Some(Stop::new(paused, None));
    let locals = target.top_locals(0);
    target.stop = None;
    locals
}

fn preview_of(variable: Option<&Value>) -> String {
    crate::text::clip(variable.and_then(|it| it["value"].as_str()).unwrap_or(NOT_RECORDED), PREVIEW_CHARS)
}
