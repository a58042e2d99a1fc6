//! Applying each breakpoint's rule when it is hit.

use std::collections::HashMap;

use super::Session;
use super::api::{PREVIEW, Scope, kind};
use super::breakpoints::Group;
use super::preview::preview;
use super::running::Stop;
use crate::dap::extension::{FACT, Fact, FactEvent, RECORD, Reading, Record, Rule};
use crate::error::{Result, bail};
use crate::json::json;

/// What has happened to one rule so far.
#[derive(Default)]
pub struct Tally {
    passes: u64,
    reached: bool,
    failed: bool,
    /// By site.
    checks: HashMap<i64, Checks>,
}

/// What a rule's expressions need before each pass.
#[derive(Clone, Copy)]
struct Checks {
    /// They name a local that Delve misreads there.
    locals: bool,
    /// They name a variable that can hold a pointer.
    pointers: bool,
}

impl Tally {
    /// Whether the condition has been tried, and has never failed to evaluate.
    pub fn has_working_condition(&self) -> bool {
        self.reached && !self.failed
    }
}

impl Session<'_> {
    /// Judges one goroutine's arrival at a site.
    pub(super) fn judge_hit(&mut self, site: i64, goroutine: i64) -> Result<Option<Stop>> {
        let mut stop = None;
        for (id, group, rule) in self.breakpoints.at(site) {
            let reason = match group {
                Group::File(_) | Group::Functions if !self.is_in_scope(goroutine) => continue,
                Group::File(_) => "breakpoint",
                Group::Functions => "function breakpoint",
                Group::Watches => "data breakpoint",
                Group::Failures => {
                    stop = self.judge_failure(goroutine)?.or(stop);
                    continue;
                }
                Group::RaceReports => {
                    stop = self.read_race_report(goroutine)?.or(stop);
                    continue;
                }
                Group::Race(racer) if racer != goroutine => continue,
                Group::Race(_) => {
                    stop = self.stop_at_race(goroutine)?.or(stop);
                    continue;
                }
                Group::Forks => {
                    self.announce_running_tests();
                    self.divert_child(goroutine);
                    continue;
                }
                Group::Execs => {
                    self.is_about_to_exec = true;
                    continue;
                }
                Group::Marks if self.stepping.is_some() || !self.breakpoints.has(&Group::Watches) => continue,
                // The frame of a watched variable has ended.
                Group::Marks => {
                    self.unplant(&Group::Watches)?;
                    self.unplant(&Group::Marks)?;
                    stop = stop.or(Some(Stop::new("step", goroutine)));
                    continue;
                }
                Group::Followed => continue,
                Group::Entry => {
                    self.unplant(&Group::Entry)?;
                    stop = stop.or(Some(Stop::new("entry", goroutine)));
                    continue;
                }
            };
            if rule.is_some_and(|rule| self.apply(&rule, site, Scope::top(goroutine))) {
                stop.get_or_insert(Stop::new(reason, goroutine)).hit.push(id);
            }
        }
        Ok(stop)
    }

    /// Whether this pass stops the program.
    fn apply(&mut self, rule: &Rule, site: i64, scope: Scope) -> bool {
        let texts = self.prepare(rule, site, scope);
        let text = |expression: &String| texts[expression].clone();
        // Delve also stops where it fails to evaluate the condition, so its word is not enough.
        let holds = rule.condition.as_ref().map_or(Ok(true), |condition| self.test(&text(condition)?, scope));
        let tally = self.breakpoints.tallies.entry(rule.key).or_default();
        let tell = |fact, error| self.client.event(FACT, json!(FactEvent { key: rule.key, fact, error }));
        if !tally.reached {
            tally.reached = true;
            tell(Fact::Reached, None);
        }
        if let Err(failure) = &holds
            && !tally.failed
        {
            tally.failed = true;
            tell(Fact::ConditionError, Some(failure.to_string()));
        }
        if holds != Ok(true) {
            return false;
        }
        tally.passes += 1;
        if rule.hit_condition.is_some_and(|wanted| !wanted.admits(tally.passes)) {
            return false;
        }
        let Some(expressions) = &rule.record else { return true };
        let read = |expression| match text(expression).and_then(|text| self.rpc.eval(scope, &text, PREVIEW)) {
            Ok(value) => Reading::Value(preview(&value)),
            Err(failure) => Reading::Error(failure.to_string()),
        };
        self.client.event(RECORD, json!(Record { key: rule.key, values: expressions.iter().map(read).collect() }));
        false
    }

    /// What Delve is to be given for the rule's expressions on this pass, or why one is refused. Checks that cannot
    /// matter at the site are left out after its first pass.
    fn prepare(&mut self, rule: &Rule, site: i64, scope: Scope) -> HashMap<String, Result<String>> {
        let known = self.breakpoints.tallies.get(&rule.key).and_then(|tally| tally.checks.get(&site).copied());
        let wanted = known.unwrap_or(Checks { locals: true, pointers: true });
        let (mut needed, mut texts) = (Checks { locals: false, pointers: false }, HashMap::new());
        for expression in rule.condition.iter().chain(rule.record.iter().flatten()) {
            let text = if wanted.locals { self.with_true_locals(scope, expression) } else { Ok(expression.clone()) };
            needed.locals |= text.as_ref() != Ok(expression);
            let has_pointers = match &text {
                Ok(text) if wanted.pointers => self.correct_names_in(scope, text),
                _ => Ok(false),
            };
            needed.pointers |= has_pointers != Ok(false);
            texts.insert(expression.clone(), has_pointers.and(text));
        }
        self.breakpoints.tallies.entry(rule.key).or_default().checks.insert(site, needed);
        texts
    }

    fn test(&self, condition: &str, scope: Scope) -> Result<bool> {
        let value = self.rpc.eval(scope, condition, PREVIEW)?;
        match value.value.parse() {
            Ok(holds) if value.kind == kind::BOOL => Ok(holds),
            _ => bail!("the condition is {}, not true or false", preview(&value)),
        }
    }
}
