//! Sees what a watched step would miss: "Watching by steps" in docs/protocol.md.
//!
//! V8 does not pause between the last statement of a `finally` and the end of its call, nor after a `return` out of a
//! `for…of`. So before such a statement the watched expression is put in a closure, which outlives the frame. The
//! closure holds copies of the variables that the statement or its callers assign to, and the statement's own
//! assignments are rehearsed.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use super::outline::{Spot, variables_of};
use super::protocol::{CallFrame, Location, Paused, Position, RemoteObject};
use super::runtime::STOP_GROUP;
use super::stack::Stop;
use super::target::Target;
use super::watched_call::Ending;
use crate::dap::extension::StepWatch;
use crate::json::json;

pub struct Watch {
    expression: String,
    budget: u64,
    /// How many frames the stack had when the step began, and how many up to the expression's own.
    start_depth: usize,
    home_depth: usize,
    home_function: Option<Location>,
    /// The scope of the variable that the expression starts from.
    root_scope: Option<u64>,
    last_line: Option<LastLine>,
}

/// A statement after which its call may end with no pause.
struct LastLine {
    depth: usize,
    function: Option<Location>,
    span: Option<Range<Position>>,
    context: i64,
    /// Takes what the statement assigns and, if that is known, the result of the watched call. Gives the expression's value.
    reader: RemoteObject,
    effect: Effect,
    /// The callers that may run the rest of their statements before the next pause, innermost first.
    callers: Vec<Caller>,
}

/// What a statement does to the watched expression.
enum Effect {
    None,
    /// It may change objects, and assigns to none of the expression's variables.
    Objects,
    /// It gives these values to the variables, in an object.
    Assigns(RemoteObject),
    /// It gives its callee's result to the one variable.
    AssignsResult(RemoteObject),
    Unknown,
}

struct Caller {
    assigns_variable: bool,
    may_change_objects: bool,
}

impl Watch {
    pub fn requested(arguments: &Value, stop: &Stop) -> Option<Self> {
        let StepWatch { expression, frame_id, scope, budget } = StepWatch::deserialize(&arguments["mcpWatch"]).ok()?;
        // Ids count from 1.
        let home = usize::try_from(frame_id).ok()?.checked_sub(1)?;
        Some(Self {
            expression,
            budget,
            start_depth: stop.depth,
            home_depth: stop.depth.checked_sub(home)?,
            home_function: stop.frames.get(home)?.call.function_location.clone(),
            root_scope: scope.map(i64::unsigned_abs),
            last_line: None,
        })
    }
}

impl Target {
    /// Called before each of V8's steps.
    pub fn prepare_watch(&mut self, watch: &mut Watch, frames: &[CallFrame]) {
        let Some(top) = frames.first().filter(|top| self.is_user_code(&top.location)) else { return };
        let home = frames.len().checked_sub(watch.home_depth).filter(|home| *home > 0);
        match home.filter(|home| self.awaits_result_unseen(frames.get(*home), &watch.expression)) {
            Some(home) => self.track_call(frames, home),
            None => self.forget_call(),
        }
        let own = usize::from(top.return_value.is_some());
        let spot = frames.get(own).and_then(|frame| self.spot(frame)).filter(Spot::may_be_last_unseen);
        let span = spot.as_ref().and_then(Spot::statement).map(|statement| statement.span);
        let is_under_way = |last: &LastLine| last.depth == frames.len() && span.is_some() && last.span == span;
        if !watch.last_line.as_ref().is_some_and(is_under_way) {
            watch.last_line = spot.and_then(|spot| self.last_line(watch, frames, own, &spot));
        }
    }

    /// Whether the frame is about to give a call's result to a variable of the expression, and may then end unseen.
    fn awaits_result_unseen(&mut self, frame: Option<&CallFrame>, expression: &str) -> bool {
        let Some(spot) = frame.and_then(|frame| self.spot(frame)).filter(Spot::may_be_last_unseen) else {
            return false;
        };
        let statement = spot.statement().filter(|statement| statement.call == Some(spot.position()));
        statement.is_some_and(|it| variables_of(expression).iter().any(|name| it.changed.contains(&name.as_str())))
    }

    /// `spot` is that of the frame at `own`.
    fn last_line(&mut self, watch: &Watch, frames: &[CallFrame], own: usize, spot: &Spot) -> Option<LastLine> {
        let home = frames.len().checked_sub(watch.home_depth).filter(|home| (own..frames.len()).contains(home))?;
        let variables = variables_of(&watch.expression);
        let root_scope = variables.first().and_then(|root| self.scope_of(&frames[home], root));
        if watch.root_scope.is_some() && root_scope.map(|at| frames[home].scope_chain[at].id()) != watch.root_scope {
            return None;
        }
        let assigned = self.assigned_variables(&frames[own], own == home, &variables);
        let (mut copied, mut callers, mut receiver) = (assigned.clone(), Vec::new(), String::new());
        for (at, frame) in frames.iter().enumerate().skip(own + 1) {
            let spot = self.spot(frame);
            let names = if at <= home { self.assigned_variables(frame, at == home, &variables) } else { vec![] };
            let may_change_objects = spot.as_ref().is_none_or(Spot::may_change_objects_after_call);
            callers.push(Caller { assigns_variable: !names.is_empty(), may_change_objects });
            if at == home
                && self.watched_call.is_some()
                && let Some(name) = names.first()
            {
                receiver = format!("if(__mcpResult.length){name}=__mcpResult[0]");
            }
            copied.extend(names);
            if !spot.is_some_and(|spot| spot.may_be_last_unseen()) {
                break;
            }
        }
        copied.sort_unstable();
        copied.dedup();
        let effect = self.effect_of(frames, own, spot, !assigned.is_empty());
        let assignment = match effect {
            Effect::Assigns(_) => format!("({{{}}}=__mcpNew)", assigned.join(",")),
            Effect::AssignsResult(_) => format!("{}=__mcpNew", assigned.join(",")),
            _ => String::new(),
        };
        let (copies, expression) = (copied.join(","), &watch.expression);
        let code = format!(
            "(({copies})=>(__mcpNew,...__mcpResult)=>{{{assignment};{receiver};return ({expression}\n)}})({copies})"
        );
        Some(LastLine {
            depth: frames.len() - own,
            function: frames[own].function_location.clone(),
            span: spot.statement().map(|statement| statement.span),
            context: self.share_runtime(&frames[home].location.script_id).unwrap_or(1),
            reader: self.evaluate_harmlessly(&frames[home], &code, STOP_GROUP)?,
            effect,
            callers,
        })
    }

    fn effect_of(&mut self, frames: &[CallFrame], own: usize, spot: &Spot, assigns_variable: bool) -> Effect {
        let statement = spot.statement();
        if let Some(result) = &frames[0].return_value {
            let is_at_call = statement.is_some_and(|statement| statement.call == Some(spot.position()));
            return match assigns_variable {
                false if spot.may_change_objects_after_call() => Effect::Objects,
                false => Effect::None,
                true if is_at_call && self.is_called_directly(frames.len() - own) => {
                    Effect::AssignsResult(self.save_object(result, STOP_GROUP))
                }
                true => Effect::Unknown,
            };
        }
        let unstarted = statement.filter(|statement| statement.span.start == spot.position());
        let after = unstarted.and_then(|statement| self.predict(&frames[own], &statement.rehearsal, STOP_GROUP));
        match (after, assigns_variable) {
            (Some(after), true) => Effect::Assigns(after),
            (Some(_), false) => Effect::None,
            (None, true) => Effect::Unknown,
            (None, false) => Effect::Objects,
        }
    }

    /// Those of `variables` that the frame's statement assigns to. A callee's own variables only have the same names.
    fn assigned_variables(&mut self, frame: &CallFrame, is_home: bool, variables: &[String]) -> Vec<String> {
        let Some(spot) = self.spot(frame) else { return vec![] };
        let changed = spot.statement().map(|statement| statement.changed).unwrap_or_default();
        let local = frame.scope_chain.iter().position(|scope| scope.kind == "local");
        let names = variables.iter().filter(|name| changed.contains(&name.as_str()));
        names.filter(|name| is_home || self.scope_of(frame, name) > local).cloned().collect()
    }

    /// The index of the frame's innermost scope that has the variable.
    fn scope_of(&mut self, frame: &CallFrame, name: &str) -> Option<usize> {
        let context = self.share_runtime(&frame.location.script_id).unwrap_or(1);
        let scopes = frame.scope_chain.iter().map(|scope| scope.object.argument());
        let arguments = [json!({"value": name})].into_iter().chain(scopes).collect();
        usize::deserialize(self.apply_runtime(context, "scopeOf", arguments).ok()?).ok()
    }

    /// Adds to the `stopped` event of a watched step what the core cannot read at this stop.
    pub fn finish_watch(&mut self, watch: Watch, paused: &Paused, event: &mut Value) {
        if let Some(value) = self.read_shadowed(&watch, &paused.call_frames) {
            event["writeValue"] = value;
        }
        self.add_writes(watch, paused, event);
    }

    /// The expression's value, if an inner block hides the variable that it starts from.
    fn read_shadowed(&mut self, watch: &Watch, frames: &[CallFrame]) -> Option<Value> {
        let home = frames.get(frames.len().checked_sub(watch.home_depth)?)?;
        let own = home.scope_chain.iter().position(|scope| Some(scope.id()) == watch.root_scope)?;
        let root = variables_of(&watch.expression).into_iter().next()?;
        if home.function_location != watch.home_function
            || !self.spot(home)?.block_names().contains(&root.as_str())
            || self.scope_of(home, &root)? >= own
        {
            return None;
        }
        let code = format!("({{{root}}})=>({}\n)", watch.expression);
        let reader = self.evaluate_harmlessly(home, &code, STOP_GROUP)?;
        let context = self.share_runtime(&home.location.script_id).unwrap_or(1);
        let arguments =
            vec![json!({"value": watch.budget}), reader.argument(), home.scope_chain[own].object.argument()];
        self.apply_runtime(context, "readWatched", arguments).ok()?.get_mut("value").map(Value::take)
    }

    /// Adds what calls wrote as they ended.
    fn add_writes(&mut self, watch: Watch, paused: &Paused, event: &mut Value) {
        let (Some(last), frames) = (watch.last_line, &paused.call_frames) else { return };
        let at_depth = frames.len().checked_sub(last.depth).and_then(|at| frames.get(at));
        // A call that has awaited goes on at another depth.
        let resumed = frames.first().filter(|top| self.spot(top).is_some_and(|spot| spot.is_async()));
        if at_depth.into_iter().chain(resumed).any(|frame| frame.function_location == last.function) {
            return;
        }
        let Some(frame) = watch.start_depth.checked_sub(last.depth) else { return };
        let is_home_left = frames.len() < watch.home_depth;
        let callers = &last.callers[..last.callers.len().min(last.depth.saturating_sub(frames.len()))];
        let is_ambiguous =
            matches!(last.effect, Effect::Objects) && callers.iter().any(|caller| caller.may_change_objects);
        if is_ambiguous {
            event["warning"] = "In the last step a call ended and its caller finished its own line, with no pause \
                                between them. Either may have made a change that shows here."
                .into();
        }
        let ending = self.watched_call.as_ref().map_or(Ending::Unknown, |call| call.ending.clone());
        let new = match &last.effect {
            Effect::Assigns(new) | Effect::AssignsResult(new) => new.argument(),
            _ => json!({}),
        };
        let mut read = |frame: usize, result: Option<&RemoteObject>| {
            let mut arguments = vec![json!({"value": watch.budget}), last.reader.argument(), new.clone()];
            arguments.extend(result.map(RemoteObject::argument));
            let mut write = self.apply_runtime(last.context, "readWatched", arguments).unwrap_or_else(|_| json!({}));
            write["frame"] = frame.into();
            write
        };
        let mut writes = match &last.effect {
            Effect::Assigns(_) | Effect::AssignsResult(_) => vec![read(frame, None)],
            Effect::Objects if is_home_left || !is_ambiguous => vec![read(frame, None)],
            Effect::Unknown if is_home_left => vec![json!({"frame": frame})],
            _ => vec![],
        };
        // The last of the callers is that of the pause, or one that only an exception can have left.
        let passed = &last.callers[..last.callers.len().saturating_sub(1)];
        for (frame, caller) in (frame + 1..).zip(passed).filter(|_| is_home_left) {
            let is_home = frame + watch.home_depth == watch.start_depth;
            match &ending {
                Ending::Raises if is_home => break,
                Ending::Returns(result) if is_home => writes.push(read(frame, Some(result))),
                _ if caller.assigns_variable || caller.may_change_objects => writes.push(json!({"frame": frame})),
                _ => {}
            }
        }
        event["mcpWrites"] = writes.into();
    }
}
