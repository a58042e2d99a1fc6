//! Which of a frame's variables are shown: those that are in scope and hold a value.

use super::Session;
use super::api::{Frame, Load, PREVIEW, Scope, Variable, flag};
use super::captures;
use super::names::{free_names, loop_owner};
use super::preview::tuple;
use super::stale::Pointers;
use super::trace::Trace;
use crate::dap::extension::{OPTIMIZED_OUT, RETURNED, UNSET};
use crate::error::{Result, bail};
use crate::json::json;

/// A frame's variables at one stop of a trace.
pub struct Snapshot {
    frame: Frame,
    /// The bounds of the goroutine's stack, which moves when it grows.
    stack: [u64; 2],
    live: Vec<Variable>,
    ended: Vec<Variable>,
    /// The `scope` of the variables that are new at this stop. It counts down, since those of the first are lines.
    last_scope: i64,
}

impl Session<'_> {
    pub(super) fn locals(&mut self, scope: Scope, frame: &Frame) -> Result<Vec<Variable>> {
        let mut locals = self.rpc.variables(scope)?;
        // Results hold garbage until the function's first line, and unnamed ones until it returns.
        let is_unset = |local: &Variable| local.flags & flag::RESULT != 0 && local.declared_at == frame.line;
        // The variables of a loop over a function are its body's arguments. As in any loop, its first line sets them.
        let is_loop_variable = |local: &Variable| is_loop_body(frame) && local.declared_at == frame.line;
        locals.retain(|local| !local.name.starts_with(['~', '.', '#']) && !is_unset(local) && !is_loop_variable(local));
        self.drop_skipped(scope, frame, &mut locals);
        self.blank_unset(frame, &mut locals);
        locals.iter_mut().for_each(|local| self.captures.correct(&self.rpc, scope, frame, local));
        locals.iter_mut().for_each(|local| self.settle(scope, local));
        locals.iter_mut().for_each(|local| local.scope = Some(local.declared_at));
        let stop = self.stop.as_ref().filter(|stop| scope == stop.scope());
        let returned = stop.map(|stop| stop.returned.clone()).unwrap_or_default();
        if stop.is_some() && self.trace.is_some() {
            self.carry_over(scope, frame, &mut locals)?;
        }
        locals.retain(|local| local.flags & flag::SHADOWED == 0);
        if !returned.is_empty() {
            locals.push(Variable { name: RETURNED.into(), ..tuple(returned) });
        }
        Ok(locals)
    }

    /// The expression, put so that Delve reads the locals in it as [`Self::locals`] does. One that is not shown there is
    /// refused here.
    pub(super) fn with_true_locals(&self, scope: Scope, expression: &str) -> Result<String> {
        let mut text = expression.to_owned();
        let frames = self.rpc.frames(scope.goroutine, scope.frame + 1).unwrap_or_default();
        let Some(frame) = frames.get(scope.frame) else { return Ok(text) };
        let asked = json!({"Scope": scope, "Cfg": Load { max_string_len: 0, max_array_values: 0, ..PREVIEW }});
        let listed: Vec<Variable> = self.rpc.get("ListLocalVars", asked, "Variables").unwrap_or_default();
        for range in free_names(expression).into_iter().rev() {
            let name = &expression[range.clone()];
            let Some(local) = listed.iter().find(|it| it.name == name && it.flags & flag::SHADOWED == 0) else {
                continue;
            };
            let mut judged = vec![local.clone()];
            self.drop_skipped(scope, frame, &mut judged);
            self.blank_unset(frame, &mut judged);
            let Some(judged) = judged.first_mut() else {
                bail!("{name} may hold no value here, since a `return` or a panic may have skipped its declaration.");
            };
            if judged.value == UNSET && judged.addr == 0 {
                bail!("{name} holds no value yet. Step to the next statement first.");
            }
            self.captures.correct(&self.rpc, scope, frame, judged);
            if judged.addr != local.addr {
                text.replace_range(range, &format!("({})", judged.by_address()));
            }
        }
        Ok(text)
    }

    /// Turns what Delve has read of a local into its true value.
    fn settle(&self, scope: Scope, local: &mut Variable) {
        if self.correct(scope, local) == Pointers::Lost {
            blank(local, OPTIMIZED_OUT);
        }
        self.rpc.complete(local);
    }

    /// A function that defers is left by its closing brace, also after a `return` or a recovered panic. Delve lists all
    /// its variables there, so only those are kept whose declarations are known to have run.
    fn drop_skipped(&self, scope: Scope, frame: &Frame, locals: &mut Vec<Variable>) {
        let Some(first_defer) = self.sources.first_defer(&self.rpc, frame) else { return };
        let stop = self.stop.as_ref().filter(|stop| stop.goroutine == scope.goroutine);
        let is_this_call = |other: &Frame| other.offset == frame.offset && other.function.entry == frame.function.entry;
        let origin =
            stop.and_then(|stop| stop.stepped_from.as_ref()).filter(|it| is_this_call(it) && it.line < frame.line);
        let passed = origin.map_or(first_defer, |origin| origin.line.max(first_defer));
        let before = self.trace.as_ref().and_then(Trace::last_snapshot).filter(|it| is_this_call(&it.frame));
        let was_seen = |local: &Variable| before.is_some_and(|it| it.live.iter().any(|old| is_same(old, local)));
        locals.retain(|local| local.declared_at < passed || local.flags & flag::ARGUMENT != 0 || was_seen(local));
    }

    /// Delve shows a variable from the second line of its declaration on, where it still holds what the stack held.
    fn blank_unset(&self, frame: &Frame, locals: &mut [Variable]) {
        let lacks_captures = captures::are_out_of_reach(&self.rpc, frame);
        for local in locals.iter_mut().filter(|local| local.flags & (flag::ARGUMENT | flag::RESULT) == 0) {
            let end = self.sources.declaration_end(&frame.file, local.declared_at, &local.name);
            if lacks_captures || end.is_some_and(|end| (local.declared_at..=end).contains(&frame.line)) {
                blank(local, UNSET);
            }
        }
    }

    /// Relates the locals to those of the trace's last stop. A variable that was there keeps its `scope`, and any other
    /// gets a new one. Those that have gone out of scope are added, as their block's last line left them.
    fn carry_over(&mut self, scope: Scope, frame: &Frame, locals: &mut Vec<Variable>) -> Result<()> {
        let stack = self.rpc.stack_bounds(scope)?;
        let mut now = Snapshot { frame: frame.clone(), stack, live: vec![], ended: vec![], last_scope: 0 };
        if let Some(before) = self.trace.as_ref().and_then(Trace::last_snapshot) {
            now.last_scope = before.last_scope - 1;
            for local in locals.iter_mut() {
                let known = before.live.iter().chain(&before.ended).find(|old| is_same(old, local));
                local.scope = known.map_or(Some(now.last_scope), |old| old.scope);
            }
            let gone = before.live.iter().filter(|old| !locals.iter().any(|local| is_same(old, local)));
            now.ended = gone.filter_map(|old| now.read_ended(self, scope, old, before)).collect();
        }
        now.live.clone_from(locals);
        locals.retain(|local| now.ended.iter().all(|inner| inner.name != local.name));
        locals.extend_from_slice(&now.ended);
        if let Some(trace) = &mut self.trace {
            trace.keep_snapshot(now);
        }
        Ok(())
    }
}

impl Snapshot {
    /// Unoptimised code gives each variable a place of its own, so one of this frame's is still there.
    fn read_ended(&self, session: &Session<'_>, scope: Scope, old: &Variable, before: &Self) -> Option<Variable> {
        let is_in_memory = old.addr != 0 && old.flags & flag::FAKE_ADDRESS == 0;
        // Each pass of a loop over a function has a frame of its own, at the same place.
        let is_new_pass = is_loop_body(&self.frame) && self.frame.line < before.frame.line;
        if !is_in_memory || is_new_pass || before.frame.offset != self.frame.offset || self.frame.function.optimized {
            return None;
        }
        let mut moved = Variable { addr: old.addr, type_name: old.type_name.clone(), ..Variable::default() };
        let [low, high] = before.stack;
        if (low..high).contains(&old.addr) {
            moved.addr = self.stack[1].wrapping_sub(high - old.addr);
        }
        let mut value = session.rpc.eval_as_is(scope, &moved.by_address(), PREVIEW).ok()?;
        session.settle(scope, &mut value);
        let (name, flags) = (old.name.clone(), old.flags & flag::SHADOWED);
        Some(Variable { name, flags, declared_at: old.declared_at, scope: old.scope, ..value })
    }
}

fn is_same(one: &Variable, other: &Variable) -> bool {
    one.name == other.name && one.declared_at == other.declared_at
}

fn is_loop_body(frame: &Frame) -> bool {
    loop_owner(&frame.function.name) != frame.function.name
}

/// Puts a mark in the place of a value that is none.
fn blank(local: &mut Variable, mark: &str) {
    let Variable { name, type_name, declared_at, flags, .. } = std::mem::take(local);
    *local = Variable { name, type_name, declared_at, flags, value: mark.into(), ..Variable::default() };
}
