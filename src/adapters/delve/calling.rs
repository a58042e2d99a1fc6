//! Expressions that call functions.
//!
//! Delve makes a call only from a goroutine's innermost frame, which at a failed test is the testing package's. So the
//! names of any other frame are replaced by their addresses. The call runs on a stack of its own, so these stay true.

use std::time::{Duration, Instant};

use super::Session;
use super::api::{PREVIEW, Scope, Variable, flag, kind};
use super::names::{free_names, is_in_name, split_package};
use super::preview::{preview, tuple};
use crate::error::{Result, bail};
use crate::json::json;

const CALL_TIMEOUT: Duration = Duration::from_secs(10);

impl Session<'_> {
    /// Delve takes `cart.Add(1)` for a conversion to a type of the package `cart`, even where a variable has that name.
    /// Brackets around the variable settle it.
    pub(super) fn bracket_receivers(&self, scope: Scope, expression: &str) -> String {
        let mut text = expression.to_owned();
        for range in free_names(expression).into_iter().rev() {
            let (name, rest) = (&expression[range.clone()], &expression[range.end..]);
            let past_method = rest.strip_prefix('.').map(|rest| rest.trim_start_matches(is_in_name));
            if past_method.is_some_and(|rest| rest.starts_with('('))
                && self.rpc.eval_as_is(scope, name, PREVIEW).is_ok()
            {
                text.replace_range(range, &format!("({name})"));
            }
        }
        text
    }

    pub(super) fn call_in(&mut self, scope: Scope, expression: &str) -> Result<Variable> {
        if self.settings.is_core() {
            bail!("A core file cannot run, so nothing can be called. Read fields instead.");
        }
        let top = self.rpc.frames(scope.goroutine, 1)?.pop().unwrap_or_default().function.name;
        if top.starts_with("runtime.") {
            bail!(
                "The goroutine is inside Go's runtime, in {top}, where Go allows no call and no new string. Read \
                 fields instead, or stop earlier with a breakpoint."
            );
        }
        let expression = if scope.frame == 0 { expression.to_owned() } else { self.for_any_frame(scope, expression)? };
        let results = self.call(scope.goroutine, &expression)?;
        match results.iter().find(|result| result.name == "~panic") {
            Some(panic) => bail!("The call panicked: {}", preview(panic)),
            None => Ok(tuple(results)),
        }
    }

    fn for_any_frame(&self, scope: Scope, expression: &str) -> Result<String> {
        let mut text = expression.to_owned();
        for range in free_names(expression).into_iter().rev() {
            let name = &expression[range.clone()];
            match self.rpc.eval_as_is(scope, name, PREVIEW) {
                Ok(_) if matches!(name, "nil" | "true" | "false") => {}
                Ok(value) => text.replace_range(range, &without_name(name, &value)?),
                // It would be taken for the innermost frame's variable of that name.
                Err(failure) if self.rpc.eval_as_is(Scope { frame: 0, ..scope }, name, PREVIEW).is_ok() => {
                    return Err(failure);
                }
                // A package, a type or a built-in function.
                Err(_) => {}
            }
        }
        Ok(text)
    }

    /// Evaluates an expression that calls functions. All goroutines run meanwhile, and pass any breakpoint.
    fn call(&mut self, goroutine: i64, expression: &str) -> Result<Vec<Variable>> {
        // Without `unsafeCall`, Delve refuses an argument that is on the stack or points there, as most do.
        let mut command = json!({"name": "call", "expr": expression, "goroutineID": goroutine, "unsafeCall": true});
        let deadline = self.tracing_until.unwrap_or_else(Instant::now) + CALL_TIMEOUT;
        self.calling_stacks.push(self.rpc.stack_bounds(Scope::top(goroutine))?);
        loop {
            self.postpone_alarm();
            command["ReturnInfoLoadConfig"] = json!(PREVIEW);
            let id = self.rpc.send("Command", command)?;
            let Some(reply) = self.rpc.reply(id, deadline.saturating_duration_since(Instant::now()))? else {
                self.rpc.call("Command", json!({"name": "halt"}))?;
                self.rpc.wait(id)?;
                bail!("The call has run out of time, and is still on the stack. Restart to be rid of it.");
            };
            let state = self.state_after(reply).inspect_err(|_| _ = self.calling_stacks.pop())?;
            let Some(mut state) = state else { bail!("The program ended during the call.") };
            if let Some(thread) = state.threads.iter_mut().find(|thread| thread.call_returned) {
                self.calling_stacks.pop();
                thread.returned.iter_mut().for_each(|result| self.rpc.complete(result));
                return Ok(std::mem::take(&mut thread.returned));
            }
            command = json!({"name": self.pass_stop_in_call(state)?});
        }
    }
}

/// An expression for the value that means the same in every frame.
fn without_name(name: &str, value: &Variable) -> Result<String> {
    if !value.unreadable.is_empty() {
        bail!("{name} cannot be read: {}", value.unreadable);
    }
    Ok(match split_package(&value.value) {
        (package, function) if value.kind == kind::FUNC && value.addr == value.base => {
            format!("{package:?}.{function}")
        }
        // Delve writes a constant of a named type as `Red (1)`.
        _ if value.flags & flag::CONSTANT != 0 && value.kind != kind::STRING => {
            value.value.rsplit('(').next().unwrap_or_default().trim_end_matches(')').to_owned()
        }
        _ if value.addr != 0 && value.flags & flag::FAKE_ADDRESS == 0 => format!("({})", value.by_address()),
        _ => bail!("{name} has no address, which a call from this frame needs. Build with -gcflags='all=-N -l'."),
    })
}
