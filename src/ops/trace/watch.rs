//! Runs a paused program until an expression changes: under a watchpoint where there is one, else by stepping.

use std::sync::Arc;
use std::time::Instant;

use crate::dap::extension::StepWatch;
use crate::dap::requests::{DataBreakpoint, GetDataBreakpointInfo, SetDataBreakpoints};
use crate::dap::{Capability, StackFrame, Variable};
use crate::error::{ErrorKind, Result};
use crate::ops::inspect::changes::{CONTENT_BUDGET, Comparison, Observed};
use crate::ops::inspect::locals::NotCompared;
use crate::ops::inspect::stack;
use crate::ops::inspect::values::Reader;
use crate::ops::stops::resume;
use crate::ops::stops::wait::{self, Outcome, Wait};
use crate::session::{Context, Reason, Run, Stop};

pub struct Watched {
    pub before: Observed,
    pub steps: u64,
    pub by_watchpoint: bool,
    pub not_compared: NotCompared,
    pub finding: Finding,
    pub outcome: Outcome,
}

pub enum Finding {
    Changed {
        after: After,
        writer: Box<StackFrame>,
    },
    OutOfScope,
    OutOfTime,
    /// The program ended, crashed, was paused or waits for input.
    Interrupted,
}

/// What the expression has become.
pub enum After {
    Value(Observed, Comparison),
    /// It no longer evaluates, as when a link on its way has become null. These are the adapter's words.
    Failure(String),
    /// It cannot be read from where the write happened.
    Unreadable,
}

/// What one look at the expression has shown.
enum Look {
    Same,
    Changed(After),
    /// Its name means something else here, or nothing.
    Hidden,
    /// The block that declared its variable has ended.
    OutOfScope,
}

struct Watch<'a> {
    run: &'a Run,
    context: &'a Context,
    expression: &'a str,
    start: &'a Stop,
    /// The frame that gives the expression its meaning, and how many frames lie beneath it.
    home: &'a StackFrame,
    beneath: usize,
    /// The variable of that frame that the expression starts from, if it starts from one.
    root: Option<Variable>,
    /// It means nothing once that frame has gone.
    dies_with_frame: bool,
}

pub fn watch(run: &Run, context: &Context, start: &Arc<Stop>, expression: &str, deadline: Instant) -> Result<Watched> {
    let home = stack::selected_frame(start)?;
    let callers = stack::whole(run, context, start)?.into_iter().skip(start.selected + 1).collect::<Vec<_>>();
    let mut watch =
        Watch { run, context, expression, start, home, beneath: callers.len(), root: None, dies_with_frame: false };
    let before = watch.read(home)?;
    watch.root = watch.root_in(home);
    // The variables of a script's outermost frame live on in the callbacks that run after it.
    watch.dies_with_frame = watch.root.is_some() && callers.iter().any(|frame| start.dialect.is_user_frame(frame));
    let mut watched = Watched {
        before,
        steps: 0,
        by_watchpoint: watch.plant(),
        not_compared: NotCompared::default(),
        finding: Finding::Interrupted,
        outcome: Outcome::Stopped(start.clone()),
    };
    let finding = watch.pursue(&mut watched, deadline);
    if watched.by_watchpoint {
        watch.set_watchpoints(&Context::default(), vec![]);
    }
    Ok(Watched { finding: finding?, ..watched })
}

impl Watch<'_> {
    fn reader(&self, frame: &StackFrame) -> Reader<'_> {
        Reader::in_frame(self.run, self.context, self.start, frame)
    }

    fn read(&self, frame: &StackFrame) -> Result<Observed> {
        let content_budget = Some(CONTENT_BUDGET);
        Ok(Observed::new(Reader { content_budget, ..self.reader(frame) }.readable(self.expression)?, content_budget))
    }

    /// The local of `frame` that has the name which the expression starts from.
    fn root_in(&self, frame: &StackFrame) -> Option<Variable> {
        let name = self.start.dialect.root_variable(self.expression)?;
        self.reader(frame).locals(true).ok()?.0.into_iter().find(|local| local.name == name)
    }

    fn plant(&self) -> bool {
        let target = self.start.target;
        if !self.run.read(|state| state.target(target).is_some_and(|known| known.supports(Capability::DataBreakpoints)))
        {
            return false;
        }
        let question = GetDataBreakpointInfo { name: self.expression.to_owned(), frame_id: self.home.id };
        let Some(data_id) = self.run.ask(self.context, target, &question).ok().and_then(|info| info.data_id) else {
            return false;
        };
        self.set_watchpoints(self.context, vec![DataBreakpoint { data_id, access_type: "write" }])
    }

    /// Whether one is now in force.
    fn set_watchpoints(&self, context: &Context, breakpoints: Vec<DataBreakpoint>) -> bool {
        let target = self.start.target;
        let answers =
            self.run.ask(context, target, &SetDataBreakpoints { breakpoints }).unwrap_or_default().breakpoints;
        let ids = answers.iter().filter_map(|answer| answer.id).collect();
        self.run.update(|state| state.target_mut(target).map(|target| target.set_watchpoints(ids)));
        answers.iter().any(|answer| answer.verified)
    }

    fn pursue(&self, watched: &mut Watched, deadline: Instant) -> Result<Finding> {
        let (run, context) = (self.run, self.context);
        while let Outcome::Stopped(from) = &watched.outcome {
            let from = from.clone();
            if Instant::now() >= deadline {
                return Ok(Finding::OutOfTime);
            }
            let from_frames = stack::whole(run, context, &from)?;
            let resumed = if watched.by_watchpoint || from.target != self.start.target {
                resume::proceed(run, context, &from)
            } else {
                resume::step_watched(run, context, &from, self.for_step(&from_frames))
            };
            if resumed.is_err() {
                break;
            }
            let wait = Wait { stepping: Some(from.target), past_known_ports: true, ..Wait::until(deadline) };
            watched.outcome = wait::wait(run, context, &wait)?;
            watched.steps += 1;
            context.describe(format!("Watched {} steps", watched.steps));
            let stop = match &watched.outcome {
                Outcome::Stopped(stop) => stop.clone(),
                Outcome::Running(_) if Instant::now() >= deadline => return self.halt(watched),
                Outcome::Running(_) | Outcome::Ended => break,
            };
            if stop.target == self.start.target
                && let Some(finding) = self.examine(watched, &stop, &from_frames)?
            {
                return Ok(finding);
            }
            if matches!(stop.reason, Reason::Exception | Reason::Pause) {
                break;
            }
        }
        Ok(Finding::Interrupted)
    }

    fn for_step(&self, frames: &[StackFrame]) -> Option<StepWatch> {
        let home = self.find_home(frames).filter(|_| self.start.dialect.profile().watches_steps)?;
        let (expression, scope) = (self.expression.to_owned(), self.root.as_ref().and_then(|root| root.scope));
        Some(StepWatch { expression, frame_id: home.id, scope, budget: CONTENT_BUDGET })
    }

    /// The first change by a line whose call ended before the adapter could stop.
    fn write_on_the_way(&self, watched: &mut Watched, stop: &Stop, from_frames: &[StackFrame]) -> Option<Finding> {
        stop.event.mcp_writes.iter().find_map(|write| {
            let look = match (&write.value, &write.error) {
                (Some(value), _) => self.compare(watched, Observed::new(value.clone(), Some(CONTENT_BUDGET))),
                (None, Some(error)) => Look::Changed(After::Failure(error.clone())),
                (None, None) => {
                    watched.not_compared.add(&[self.expression.to_owned()]);
                    Look::Hidden
                }
            };
            let Look::Changed(after) = look else { return None };
            Some(Finding::Changed { after, writer: from_frames.get(write.frame)?.clone().into() })
        })
    }

    /// What this stop settles, if anything. `from_frames` is the stack at the stop before it.
    fn examine(&self, watched: &mut Watched, stop: &Stop, from_frames: &[StackFrame]) -> Result<Option<Finding>> {
        if let Some(finding) = self.write_on_the_way(watched, stop, from_frames) {
            return Ok(Some(finding));
        }
        let frames = stack::whole(self.run, self.context, stop)?;
        let is_own_thread = stop.thread == self.start.thread;
        // An adapter that watches the value itself may know of a write from beyond the frame, and tells of the end of
        // the value's scope with a step.
        let is_sure_write = stop.reason == Reason::DataBreakpoint && !stop.dialect.profile().watches_addresses;
        if self.dies_with_frame && !is_sure_write && is_own_thread && self.find_home(&frames).is_none() {
            return Ok(Some(Finding::OutOfScope));
        }
        let look = match &stop.event.write_value {
            Some(value) => self.compare(watched, Observed::new(value.clone(), Some(CONTENT_BUDGET))),
            None => self.look(watched, stop, &frames),
        };
        if stop.reason == Reason::DataBreakpoint {
            let after = match look {
                Look::Same => return Ok(None),
                Look::Changed(after) => after,
                Look::Hidden | Look::OutOfScope => After::Unreadable,
            };
            let Some(frame) = stop.frame() else { return Ok(None) };
            let line = stop.event.write_line.filter(|_| stop.selected == 0).unwrap_or(frame.line);
            return Ok(Some(Finding::Changed { after, writer: Box::new(StackFrame { line, ..frame.clone() }) }));
        }
        Ok(match look {
            _ if watched.by_watchpoint => None,
            Look::Changed(after) => {
                writer(from_frames, &frames).map(|writer| Finding::Changed { after, writer: writer.into() })
            }
            Look::OutOfScope => Some(Finding::OutOfScope),
            Look::Same | Look::Hidden => None,
        })
    }

    /// A watchpoint can be taken away only from a halted program, which also shows how far it got.
    fn halt(&self, watched: &mut Watched) -> Result<Finding> {
        if watched.by_watchpoint {
            resume::halt(self.run, self.context, self.start.target, self.start.thread, Run::usual_deadline())?;
            watched.outcome = wait::wait(self.run, self.context, &Wait::until(Instant::now()))?;
        }
        Ok(Finding::OutOfTime)
    }

    fn find_home<'f>(&self, frames: &'f [StackFrame]) -> Option<&'f StackFrame> {
        let is_same = |frame: &&StackFrame| frame.is_in_same_function(self.home);
        let at_same_depth = frames.iter().rev().nth(self.beneath).filter(is_same);
        // A coroutine is resumed at another depth than it was suspended at.
        let has_returned = self.dies_with_frame && frames.len() == self.beneath;
        at_same_depth.or_else(|| frames.iter().rev().find(is_same).filter(|_| !has_returned))
    }

    fn compare(&self, watched: &mut Watched, now: Observed) -> Look {
        let comparison = watched.before.against_later(&now, self.expression);
        watched.not_compared.add(&comparison.not_compared);
        if comparison.differs { Look::Changed(After::Value(now, comparison)) } else { Look::Same }
    }

    /// Reads the expression in its own frame, or without that, in a frame where its name can mean the same thing.
    fn look(&self, watched: &mut Watched, stop: &Stop, frames: &[StackFrame]) -> Look {
        let mut other_stack = vec![];
        if stop.thread != self.start.thread {
            other_stack = stack::of_thread(self.run, self.context, stop, self.start.thread).unwrap_or_default();
        }
        let home = self.find_home(if stop.thread == self.start.thread { frames } else { &other_stack });
        let nearby = || frames.iter().find(|frame| frame.path() == self.home.path()).filter(|_| !self.dies_with_frame);
        let Some(frame) = home.or_else(nearby) else { return Look::Hidden };
        let after = match self.read(frame) {
            Ok(now) => match self.compare(watched, now) {
                Look::Changed(after) => after,
                same => return same,
            },
            Err(cause) if cause.kind() == ErrorKind::Refused && home.is_some() => After::Failure(cause.to_string()),
            Err(_) => return Look::Hidden,
        };
        match (home, &self.root, self.root_in(frame)) {
            (Some(_), Some(then), Some(now)) if then.scope == now.scope => Look::Changed(after),
            (Some(_), Some(_), None) if matches!(after, After::Failure(_)) => Look::OutOfScope,
            (_, _, None) => Look::Changed(after),
            (_, _, Some(_)) => Look::Hidden,
        }
    }
}

/// The line that ran between two stops. When a step returns and lands past the call, the caller's own line finished
/// the job, as in `x = f()`.
fn writer(from: &[StackFrame], now: &[StackFrame]) -> Option<StackFrame> {
    let caller = from.len().checked_sub(now.len()).filter(|left| *left > 0).and_then(|left| from.get(left));
    let finished = caller
        .filter(|caller| now.first().is_some_and(|top| top.is_in_same_function(caller) && top.line != caller.line));
    finished.or(from.first()).cloned()
}
