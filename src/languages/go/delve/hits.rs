//! Applying each breakpoint's rule when it is hit.

use serde_json::json;

use super::Session;
use super::api::{PREVIEW, Scope};
use super::breakpoints::Group;
use super::preview::preview;
use super::running::Stop;
use crate::dap::extension::{FACT, Fact, FactEvent, RECORD, Reading, Record, Rule};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Tally {
    passes: u64,
    reached: bool,
    failed: bool,
}

impl Tally {
    /// Whether the condition has been tried, and has never failed to evaluate.
    pub fn is_sound(&self) -> bool {
        self.reached && !self.failed
    }
}

impl Session<'_> {
    /// Judges one goroutine's arrival at a site.
    pub(super) fn judge_hit(&mut self, site: i64, goroutine: i64) -> Result<Option<Stop>> {
        let mut stop = None;
        for (id, group, rule) in self.breakpoints.at(site) {
            let reason = match group {
                Group::File(_) => "breakpoint",
                Group::Functions => "function breakpoint",
                Group::Watches => "data breakpoint",
                Group::Failures => {
                    stop = self.failure(goroutine)?.or(stop);
                    continue;
                }
                Group::Forks => {
                    self.divert_child(goroutine);
                    continue;
                }
                Group::Execs => {
                    self.replacing = true;
                    continue;
                }
                Group::Entry => {
                    self.unplant(&Group::Entry)?;
                    stop = stop.or(Some(Stop::new("entry", goroutine)));
                    continue;
                }
            };
            if rule.is_some_and(|rule| self.apply(&rule, Scope::top(goroutine))) {
                stop.get_or_insert(Stop::new(reason, goroutine)).hit.push(id);
            }
        }
        Ok(stop)
    }

    /// Whether this pass stops the program.
    fn apply(&mut self, rule: &Rule, scope: Scope) -> bool {
        let tally = self.breakpoints.tallies.entry(rule.key).or_default();
        let tell = |fact, error| self.client.event(FACT, json!(FactEvent { key: rule.key, fact, error }));
        if !std::mem::replace(&mut tally.reached, true) {
            tell(Fact::Reached, None);
        }
        // Delve also stops where it fails to evaluate the condition, so its word is not enough.
        let truth = rule.condition.as_ref().map(|condition| match self.rpc.eval(scope, condition, PREVIEW)? {
            value if matches!(value.value.as_str(), "true" | "false") => Ok(value.value == "true"),
            value => Err(Error::new(format!("the condition is {}, not true or false", preview(&value)))),
        });
        match truth {
            None | Some(Ok(true)) => tally.passes += 1,
            Some(Ok(false)) => return false,
            Some(Err(failure)) => {
                if !std::mem::replace(&mut tally.failed, true) {
                    tell(Fact::ConditionError, Some(failure.to_string()));
                }
                return false;
            }
        }
        if rule.hit_condition.is_some_and(|wanted| !wanted.admits(tally.passes)) {
            return false;
        }
        let Some(expressions) = &rule.record else { return true };
        let read = |expression: &String| match self.rpc.eval(scope, expression, PREVIEW) {
            Ok(value) => Reading::Value(preview(&value)),
            Err(failure) => Reading::Error(failure.to_string()),
        };
        self.client.event(RECORD, json!(Record { key: rule.key, values: expressions.iter().map(read).collect() }));
        false
    }
}
