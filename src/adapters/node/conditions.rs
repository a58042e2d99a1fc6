//! Writes the JavaScript that V8 runs as a breakpoint's condition. It calls `js/rules.cjs`, so that rules are judged
//! inside the program, and a pass which does not stop costs no round trip.
//!
//! V8 compiles a condition anew on every pass, so the code is short, makes no closures and looks up one global.

use serde_json::Value;

use super::breakpoints::Wanted;
use super::outline::{Spot, Use, for_eval, root_variable, without_await};
use super::protocol::{Location, Position};
use super::runtime::RUNTIME;
use super::target::Target;
use crate::dap::extension::Rule;
use crate::json::json;

/// What a place does for a wanted breakpoint.
#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    EachPass,
    /// The head of a loop that opens a function: only the first pass of each call counts.
    FirstPass,
    /// The same in a generator or an async function, whose callers change each time that it is resumed.
    FirstPassOfGenerator,
    FirstPassOfAsync,
    /// A return of such a function, after which the next pass is another call's.
    Exit,
}

/// Where a condition runs.
pub struct Surroundings {
    pub location: Location,
    pub spot: Spot,
}

impl Surroundings {
    /// Puts a guard before a condition, which gives `true` in its place wherever this may be no plain pass.
    ///
    /// When a statement throws, V8 runs its conditions again, and hides the exception if all are false. The frame then
    /// stands at the place that threw. That is the breakpoint's own only for a `throw`, or if its first operation
    /// fails. The usual failures are foreseen here, and `is_pass` has to tell the rest from a pass.
    pub fn guarded(&self, is_pass: &str, condition: &str) -> String {
        if self.spot.is_in_throw() {
            return "true".into();
        }
        let Position { line, column } = self.location.position;
        let will_work = match self.spot.first_use() {
            Some((name, Use::Read)) => format!("&&[{name}]"),
            Some((name, Use::Call)) => format!("&&typeof {name}=='function'"),
            Some((name, Use::CallMethod(method))) if !method.starts_with('#') => {
                format!("&&{RUNTIME}.hasMethod({name},{})", json!(method))
            }
            Some((name, _)) => format!("&&{name}!=null"),
            None => String::new(),
        };
        let guard = format!("{RUNTIME}.standsAt({line},{column}){will_work}&&{is_pass}");
        format!("let __mcpP;try{{__mcpP={guard}}}catch{{}}if(__mcpP){{{condition}}}else 1")
    }
}

/// Whether the rule stops on every pass.
pub fn is_plain(rule: &Rule) -> bool {
    rule.condition.is_none() && rule.hit_condition.is_none() && rule.record.is_none()
}

impl Target {
    /// The statement that judges one pass for one breakpoint, with the rules in the variable `__mcp`.
    pub fn rule_statement(&mut self, id: i64, trigger: Trigger, at: Option<&Surroundings>) -> String {
        let Some(Wanted { key, rule, .. }) = self.breakpoints.get(id) else { return String::new() };
        let (key, rule) = (json!(key), rule.clone());
        let mut tests = match trigger {
            Trigger::EachPass => vec![],
            Trigger::FirstPass => vec![format!("__mcp.enters({id})")],
            Trigger::FirstPassOfGenerator => vec![format!("__mcp.entersGenerator({id})")],
            Trigger::FirstPassOfAsync => vec![format!("__mcp.entersAsync({id})")],
            Trigger::Exit => return format!("__mcp.leaves({id});"),
        };
        tests.push(format!("__mcp.reach({id},{key})"));
        if let Some(condition) = &rule.condition {
            tests.push(self.embedded(condition, at));
        }
        tests.push(format!("__mcp.count({})", json!(rule.hit_condition)));
        let mut action = String::new();
        for expression in rule.record.iter().flatten() {
            let code = self.embedded(expression, at);
            action += &format!("try{{__mcp.read({code})}}catch(__mcpE){{__mcp.readFailed(__mcpE)}}");
        }
        action += &if rule.record.is_some() { "__mcp.record()".to_owned() } else { format!("__mcp.stop({id})") };
        let statement = format!("if({}){{{action}}}", tests.join("&&"));
        if rule.condition.is_none() {
            return statement;
        }
        format!("try{{{statement}}}catch(__mcpE){{__mcp.conditionFailed(__mcpE)}}")
    }

    /// A shorter condition, for a site whose one breakpoint only records variables. Reading those has no effect, so if
    /// one cannot be read, the site's statements judge the pass again.
    pub fn short_condition(&mut self, id: i64, site: u64, at: Option<&Surroundings>) -> Option<String> {
        let Wanted { key, rule, .. } = self.breakpoints.get(id)?;
        let names = rule.record.clone().filter(|_| rule.condition.is_none() && rule.hit_condition.is_none())?;
        let (key, unset) = (json!(key), at.map(|at| at.spot.unset_names()).unwrap_or_default());
        let is_variable = |name: &String| {
            root_variable(name) == Some(name)
                && !unset.contains(&name.as_str())
                && self.embedded(name, at) == format!("({name}\n)")
        };
        names.iter().all(is_variable).then(|| {
            let (rules, names) = (format!("{RUNTIME}.rules"), names.join(","));
            format!("try{{{rules}.recordAll({site},{id},{key},{names})}}catch{{eval({rules}.fallback({site}))}}")
        })
    }

    fn compiles_anywhere(&mut self, expression: &str) -> bool {
        self.ask_runtime("rules.compilesAnywhere", json!([expression])) == Ok(Value::Bool(true))
    }

    /// The user's expression as a part of a condition. One that does not compile would silence the whole condition, so
    /// any that might not is left to `eval`, which is slower.
    fn embedded(&mut self, expression: &str, at: Option<&Surroundings>) -> String {
        let expression = &without_await(expression);
        let code = if self.compiles_anywhere(expression) {
            format!("({expression}\n)")
        } else {
            format!("eval({})", json!(for_eval(expression)))
        };
        let Some(Surroundings { location, spot }) = at else { return code };
        self.with_source_names(spot.with_unset_names(code, expression), expression, location)
    }
}
