//! Follows one call of a function from its first line to its end, by stepping.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::inspect::{self, Locals};
use super::source::Source;
use super::trial::Trial;
use super::wait::{Idle, Outcome};
use super::{paths, reconcile, resume, stack};
use crate::adapters::Exceptions;
use crate::dap::StackFrame;
use crate::dap::extension::{RETURNED, RETURNING, UNSET};
use crate::error::Result;
use crate::session::{Context, Exception, Reason, Resume, Run, Stop};
use crate::text;

const MAX_STEPS: usize = 50_000;
/// Well beyond what a reply shows, so that a secret is still whole when it is masked.
const MAX_KEPT_BYTES: usize = 2048;

/// Which call to follow, among those at which the session's function breakpoint stops.
pub struct Subject {
    /// Counted from 1, among the calls in `file`.
    pub call: u64,
    pub file: Option<PathBuf>,
    /// How many levels of callees to follow too.
    pub depth: usize,
}

#[derive(Debug, Clone)]
pub struct Step {
    /// 0 for the function itself, 1 for its callees, and so on.
    pub level: usize,
    pub function: String,
    pub line: i64,
    pub source: String,
    pub changed: Locals,
    /// On a callee's first line, its arguments; on its last, its result.
    pub args: Locals,
    pub returned: Option<String>,
    pub raised: Option<Exception>,
}

#[derive(Default)]
pub struct Trace {
    /// Where the call began. `None` if it was never reached.
    pub entry: Option<StackFrame>,
    /// The calls that were passed over on the way.
    pub passed: u64,
    pub args: Locals,
    pub steps: Vec<Step>,
    pub returned: Option<String>,
    pub raised: Option<Exception>,
    /// Set if the following was cut short, with what the program was waiting for.
    pub cut_short: Option<Idle>,
}

/// A call that is being followed.
struct Level {
    frame: StackFrame,
    depth: usize,
    locals: Locals,
    /// The index of the step for the line that it is on.
    open: usize,
    returning: Option<String>,
}

struct Follower<'a> {
    trial: &'a Trial,
    context: &'a Context,
    trace: Trace,
    levels: Vec<Level>,
    /// Thrown since the last line of a followed call was reached.
    thrown: Option<Exception>,
    sources: HashMap<String, Option<Source>>,
}

pub fn follow(trial: &Trial, context: &Context, subject: &Subject) -> Result<Trace> {
    let mut follower =
        Follower { trial, context, trace: Trace::default(), levels: vec![], thrown: None, sources: HashMap::new() };
    if let Some(entry) = follower.reach(subject)? {
        follower.walk(entry, subject.depth)?;
    }
    Ok(follower.trace)
}

impl Follower<'_> {
    fn next_stop(&mut self) -> Result<Option<Arc<Stop>>> {
        Ok(match self.trial.next(self.context)? {
            Outcome::Stopped(stop) if !self.trial.is_late() && self.trace.steps.len() < MAX_STEPS => Some(stop),
            Outcome::Ended => None,
            Outcome::Running(idle) => self.trace.cut_short.replace(idle).and(None),
            Outcome::Stopped(_) => self.trace.cut_short.replace(Idle::default()).and(None),
        })
    }

    fn reach(&mut self, subject: &Subject) -> Result<Option<Arc<Stop>>> {
        let run = &self.trial.run;
        while let Some(stop) = self.next_stop()? {
            let path = stop.frames.first().and_then(StackFrame::path).map(paths::real);
            if !stop.fired.is_empty()
                && subject.file.as_ref().is_none_or(|file| path.is_some_and(|path| path.ends_with(file)))
            {
                if self.trace.passed + 1 == subject.call {
                    // Without the breakpoint, a recursive call is a callee like any other.
                    self.trial.session.edit_breakpoints(Vec::clear);
                    reconcile::apply(run, self.context)?;
                    let filters = run.dialect_of(stop.target)?.exception_breakpoints(Exceptions::All);
                    let _ = run.ask::<Value>(self.context, stop.target, "setExceptionBreakpoints", filters);
                    return Ok(Some(stop));
                }
                self.trace.passed += 1;
            }
            resume::resume(run, self.context, &stop, Resume::Continue, None)?;
        }
        Ok(None)
    }

    fn walk(&mut self, entry: Arc<Stop>, callee_levels: usize) -> Result<()> {
        let run = &self.trial.run;
        self.trace.entry = entry.frames.first().cloned();
        self.enter(&entry, stack::depth(run, self.context, &entry))?;
        self.trace.args = self.trace.steps.first_mut().map(|first| std::mem::take(&mut first.args)).unwrap_or_default();
        let (mut stop, mut inside) = (entry.clone(), true);
        while !self.levels.is_empty() {
            // What runs next may be another task in the same function, which would pass for this call.
            if let [Level { returning: Some(value), .. }] = &self.levels[..]
                && self.thrown.is_none()
            {
                self.trace.returned = Some(value.clone());
                return Ok(());
            }
            self.context.describe(format!("Traced {} steps", self.trace.steps.len()));
            let kind = match inside {
                false => Resume::Out,
                true if self.levels.len() <= callee_levels && self.thrown.is_none() => Resume::Into,
                true => Resume::Over,
            };
            resume::resume(run, self.context, &stop, kind, Some(entry.thread))?;
            let Some(next) = self.next_stop_of(entry.target)? else {
                if self.trace.cut_short.is_none() {
                    self.trace.raised = self.thrown.take();
                    self.trace.returned = self.levels.swap_remove(0).returning.filter(|_| self.trace.raised.is_none());
                }
                return Ok(());
            };
            stop = next;
            // Another thread's exception has interrupted the step, so look at where ours has got to.
            let mut ours = Stop::new(entry.target, entry.thread, Reason::Step, Default::default());
            if stop.thread != entry.thread {
                stack::fill(run, self.context, &mut ours);
            }
            inside = self.arrive(if stop.thread == entry.thread { &stop } else { &ours }, callee_levels)?;
        }
        Ok(())
    }

    /// Other processes may still stop for the function, from before its breakpoint was taken away.
    fn next_stop_of(&mut self, target: crate::session::TargetId) -> Result<Option<Arc<Stop>>> {
        loop {
            match self.next_stop()? {
                Some(stop) if stop.target != target => {
                    resume::resume(&self.trial.run, self.context, &stop, Resume::Continue, None)?
                }
                other => return Ok(other),
            }
        }
    }

    /// Takes in a stop, and tells whether it is in the innermost call that is being followed.
    fn arrive(&mut self, stop: &Stop, callee_levels: usize) -> Result<bool> {
        let (run, depth) = (&self.trial.run, stack::depth(&self.trial.run, self.context, stop));
        let Some(top) = stop.frames.first() else { return Ok(false) };
        if let Some(exception) = &stop.exception {
            self.thrown = Some(exception.clone());
            // A step over goes to whichever frame catches it, where a step out might pass that frame by.
            return Ok(true);
        }
        // A call that has been suspended goes on at whatever depth it is resumed from.
        if let Some(level) = self.levels.last_mut()
            && stack::same_function(top, &level.frame)
            && run.dialect()?.may_suspend(&self.trace.steps[level.open].source)
        {
            level.depth = depth;
        }
        let mut locals = None;
        let has_ended = |level: &mut Level| {
            depth < level.depth || (depth == level.depth && !stack::same_function(top, &level.frame))
        };
        let from_callee = self.levels.last().is_some_and(|level| depth < level.depth);
        while let Some(left) = self.levels.pop_if(has_ended) {
            let locals = locals
                .get_or_insert(inspect::snapshot(run, self.context, stop, Run::usual_deadline()).unwrap_or_default());
            let returned = left.returning.or_else(|| take(locals, RETURNED)).filter(|_| self.thrown.is_none());
            if self.levels.is_empty() {
                (self.trace.returned, self.trace.raised) = (returned, self.thrown.take());
                return Ok(false);
            }
            (self.trace.steps[left.open].returned, self.trace.steps[left.open].raised) =
                (returned, self.thrown.clone());
        }
        let dialect = run.dialect()?;
        if self.levels.last().is_some_and(|level| depth == level.depth || dialect.is_block_of(top, &level.frame)) {
            self.advance(stop, from_callee)?;
        } else if self.levels.len() <= callee_levels && self.thrown.is_none() && dialect.is_user_frame(top) {
            self.enter(stop, depth)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The locals, and apart from them, what the frame is about to return.
    fn read(&self, stop: &Stop) -> Result<(Locals, Option<String>)> {
        let mut locals = inspect::snapshot(&self.trial.run, self.context, stop, Run::usual_deadline())?;
        locals.retain(|(name, value)| name != RETURNED && value != UNSET);
        let returning = take(&mut locals, RETURNING);
        Ok((locals, returning))
    }

    fn enter(&mut self, stop: &Stop, depth: usize) -> Result<()> {
        let frame = stack::selected_frame(stop)?.frame;
        let (locals, returning) = self.read(stop)?;
        let (run, dialect) = (&self.trial.run, self.trial.run.dialect()?.clone());
        let (variables, _) = inspect::Reader::new(run, self.context, &stack::selected_frame(stop)?).locals(false)?;
        let source = self.source(&frame).map(Source::text);
        let is_argument = |name: &str| {
            variables.iter().any(|local| local.name == name && dialect.is_parameter(local, &frame, source))
        };
        let args = locals.iter().filter(|(name, _)| is_argument(name)).cloned().collect();
        let open = self.begin_step(&frame, self.levels.len());
        self.trace.steps[open].args = args;
        self.levels.push(Level { frame, depth, locals, open, returning });
        Ok(())
    }

    /// The innermost followed call has moved on.
    fn advance(&mut self, stop: &Stop, from_callee: bool) -> Result<()> {
        let (frame, (mut locals, returning)) = (stack::selected_frame(stop)?.frame, self.read(stop)?);
        let Some(mut level) = self.levels.pop() else { return Ok(()) };
        let changed = inspect::changes(&level.locals, &locals);
        // Several stops on one line make one step, unless a variable changes twice: that is a loop on one line.
        let open = &self.trace.steps[level.open].changed;
        if changed.iter().any(|(name, _)| open.iter().any(|(earlier, _)| earlier == name)) && !from_callee {
            level.open = self.begin_step(&level.frame, self.levels.len());
        }
        let step = &mut self.trace.steps[level.open];
        step.changed
            .extend(changed.into_iter().map(|(name, value)| (name, text::head(&value, MAX_KEPT_BYTES).to_owned())));
        step.raised = self.thrown.take().or(step.raised.take());
        if frame.line != level.frame.line {
            level.open = self.begin_step(&StackFrame { line: frame.line, ..level.frame.clone() }, self.levels.len());
        }
        // A block's variable may come back into scope holding its last value, which is no change.
        level.locals.retain(|(name, _)| locals.iter().all(|(current, _)| current != name));
        locals.append(&mut level.locals);
        level.frame.line = frame.line;
        self.levels.push(Level { locals, returning, ..level });
        Ok(())
    }

    fn begin_step(&mut self, frame: &StackFrame, level: usize) -> usize {
        let source = self.source(frame).and_then(|source| source.line(frame.line)).unwrap_or_default().trim();
        let (source, function) = (text::head(source, MAX_KEPT_BYTES).to_owned(), frame.name.clone());
        let (changed, args, returned, raised) = Default::default();
        self.trace.steps.push(Step { level, function, line: frame.line, source, changed, args, returned, raised });
        self.trace.steps.len() - 1
    }

    fn source(&mut self, frame: &StackFrame) -> Option<&Source> {
        let path = frame.path()?;
        self.sources.entry(path.to_owned()).or_insert_with(|| Source::read(Path::new(path)).ok()).as_ref()
    }
}

fn take(locals: &mut Locals, name: &str) -> Option<String> {
    Some(locals.remove(locals.iter().position(|(local, _)| local == name)?).1)
}
