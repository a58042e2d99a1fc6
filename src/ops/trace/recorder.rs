//! Writes down what a followed call does. It is told where the call is, and reads the values for itself.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{CutShort, one_shot};
use crate::adapters::Dialect;
use crate::dap::extension::{Exception, Following, RETURNING};
use crate::dap::{StackFrame, Variable, preview};
use crate::error::Result;
use crate::ops::inspect::changes::{CONTENT_BUDGET, Change, Observed};
use crate::ops::inspect::locals::{KnownLocals, NotCompared};
use crate::ops::inspect::source::Source;
use crate::ops::inspect::stack;
use crate::ops::inspect::values::{self, Reader};
use crate::ops::stops::resume;
use crate::ops::stops::wait::Outcome;
use crate::os::Status;
use crate::session::{Context, Run, State, Stop, TargetId};
use crate::text;

const MAX_STEPS: usize = 50_000;
/// Past this many nodes in all, steps keep only the digests of their values.
const MAX_KEPT_NODES: usize = 500_000;
const MAX_SOURCE_BYTES: usize = 2048;
/// Each time that large values have taken this part of the time allowed, their budget falls to a tenth.
const READING_SHARE: u32 = 8;
const LEAST_BUDGET: u64 = 100;

#[derive(Debug, Clone, Default)]
pub struct CallResult {
    pub returned: Option<Observed>,
    pub raised: Option<Exception>,
}

#[derive(Debug, Clone, Default)]
pub struct Step {
    /// 0 for the function itself, 1 for its callees, and so on.
    pub level: usize,
    pub function: String,
    pub line: i64,
    pub source: String,
    pub changes: Vec<Change>,
    pub yielded: Option<Observed>,
    /// On a callee's first line, its arguments.
    pub args: Vec<(String, Observed)>,
    /// What was raised on this line, and on a callee's last line, what it returned.
    pub result: CallResult,
}

#[derive(Default)]
pub struct Trace {
    /// Where the call began. `None` if it was never reached.
    pub entry: Option<StackFrame>,
    pub dialect: Option<Arc<dyn Dialect>>,
    pub args: Vec<(String, Observed)>,
    pub steps: Vec<Step>,
    pub result: CallResult,
    /// The program ended before the call did, with `exit` if that is known.
    pub ended_inside: bool,
    pub exit: Option<Status>,
    pub not_compared: NotCompared,
    pub cut_short: Option<CutShort>,
}

/// A call at the start of a line.
pub struct Sight {
    frame: StackFrame,
    locals: Vec<Variable>,
    /// The names of the other locals, which are as they were on its last line.
    unchanged: Vec<String>,
    /// What it is about to return.
    returning: Option<Observed>,
    /// That of the locals' contents.
    budget: Option<u64>,
}

/// A call that is being followed.
struct Level {
    /// With the line that the call is on.
    frame: StackFrame,
    locals: KnownLocals,
    /// The index of the step for that line.
    open: usize,
    /// What the adapter has said that it is about to return.
    returning: Option<Observed>,
}

pub struct Recorder<'a> {
    pub run: &'a Run,
    pub context: &'a Context,
    deadline: Instant,
    target: TargetId,
    dialect: Arc<dyn Dialect>,
    callee_levels: usize,
    trace: Trace,
    levels: Vec<Level>,
    sources: HashMap<String, Option<Source>>,
    budget: Option<u64>,
    /// What large values may cost under each budget, and what they have cost under this one.
    reading_allowed: Duration,
    reading_spent: Duration,
    kept_nodes: usize,
}

impl<'a> Recorder<'a> {
    /// It has followed no call yet.
    pub fn new(run: &'a Run, context: &'a Context, stop: &Stop, callee_levels: usize, deadline: Instant) -> Self {
        Self {
            run,
            context,
            deadline,
            target: stop.target,
            dialect: stop.dialect.clone(),
            callee_levels,
            trace: Trace::default(),
            levels: vec![],
            sources: HashMap::new(),
            budget: Some(CONTENT_BUDGET),
            reading_allowed: deadline.saturating_duration_since(Instant::now()) / READING_SHARE,
            reading_spent: Duration::ZERO,
            kept_nodes: 0,
        }
    }

    pub fn finish(mut self) -> Trace {
        if self.is_following() {
            self.trace.ended_inside = true;
            if !self.run.recipe.line_result.hides_exit_code {
                self.trace.exit = self.run.read(|state| state.lifecycle().status().cloned());
            }
        }
        self.trace
    }

    /// The outermost call has neither ended nor been given up.
    pub fn is_following(&self) -> bool {
        !self.levels.is_empty() && self.trace.cut_short.is_none()
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.trace.cut_short, Some(CutShort::Lost(_)))
    }

    pub fn has_begun(&self) -> bool {
        self.trace.entry.is_some()
    }

    /// How many calls are being followed, one inside the other.
    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    /// Whether a call that the innermost one makes is to be followed too.
    pub fn wants_callees(&self) -> bool {
        self.levels.len() <= self.callee_levels
    }

    /// The innermost followed call's frame, and the text of its line.
    pub fn place(&self) -> Option<(&StackFrame, &str)> {
        self.levels.last().map(|level| (&level.frame, self.trace.steps[level.open].source.as_str()))
    }

    pub fn returning(&self) -> Option<&Observed> {
        self.levels.last()?.returning.as_ref()
    }

    pub fn following(&self) -> Following {
        Following { levels: self.callee_levels, budget: self.budget.unwrap_or(1) }
    }

    pub fn content_budget(&self) -> Option<u64> {
        self.budget
    }

    pub fn observe(&mut self, value: Variable, budget: Option<u64>) -> Observed {
        self.keep(&Observed::new(value, budget))
    }

    /// The followed process's next stop. `None` when there will be none, or once `is_enough` holds.
    pub fn next_stop(&mut self, is_enough: &dyn Fn(&State) -> bool) -> Result<Option<Arc<Stop>>> {
        self.context.describe(format!("Traced {} steps", self.trace.steps.len()));
        loop {
            match one_shot::next(self.run, self.context, self.deadline, is_enough)? {
                // Other processes may still stop for the function, from before its breakpoint was taken away.
                Outcome::Stopped(stop) if stop.target != self.target => resume::proceed(self.run, self.context, &stop)?,
                Outcome::Stopped(stop) => return Ok(Some(stop)),
                Outcome::Running(idle) if !self.run.read(is_enough) => {
                    self.trace.cut_short = Some(CutShort::Waiting(idle));
                    return Ok(None);
                }
                Outcome::Running(_) | Outcome::Ended => return Ok(None),
            }
        }
    }

    pub fn lose(&mut self, reason: String) {
        self.trace.cut_short = Some(CutShort::Lost(reason));
    }

    /// A new call stands at its first line.
    pub fn enter(&mut self, Sight { frame, locals, returning, budget, .. }: Sight) {
        let dialect = self.dialect.clone();
        let source = self.source(&frame).map(Source::text);
        let is_parameter = |local: &&Variable| dialect.is_parameter(local, &frame, source);
        let parameters: Vec<Variable> = locals.iter().filter(is_parameter).cloned().collect();
        let mut known = KnownLocals::default();
        known.update(locals, &[], budget, &mut self.trace.not_compared);
        let open = self.begin_step(&frame, self.levels.len());
        for parameter in parameters.into_iter().filter(|parameter| parameter.value != crate::dap::extension::UNSET) {
            let argument = (parameter.name.clone(), self.observe(parameter, budget));
            self.trace.steps[open].args.push(argument);
        }
        if self.trace.entry.is_none() {
            self.trace.args = std::mem::take(&mut self.trace.steps[open].args);
            (self.trace.entry, self.trace.dialect) = (Some(frame.clone()), Some(dialect));
        }
        self.levels.push(Level { frame, locals: known, open, returning });
    }

    /// The innermost call has moved on. With `from_callee`, a followed callee of it has just ended.
    pub fn advance(&mut self, Sight { frame, locals, unchanged, returning, budget }: Sight, from_callee: bool) {
        let Some(mut level) = self.levels.pop() else { return };
        let changes = level.locals.update(locals, &unchanged, budget, &mut self.trace.not_compared);
        // Several stops on one line make one step, unless a variable changes twice: that is a loop on one line.
        let earlier = &self.trace.steps[level.open].changes;
        if !from_callee && changes.iter().any(|change| earlier.iter().any(|earlier| earlier.name == change.name)) {
            level.open = self.begin_step(&level.frame, self.levels.len());
        }
        for change in changes {
            let before = change.before.map(|before| text::clip(&before, MAX_SOURCE_BYTES));
            let change = Change { now: self.keep(&change.now), before, ..change };
            self.trace.steps[level.open].changes.push(change);
        }
        if frame.line != level.frame.line {
            level.frame.line = frame.line;
            level.open = self.begin_step(&level.frame, self.levels.len());
        }
        self.levels.push(Level { returning, ..level });
        if self.trace.steps.len() >= MAX_STEPS {
            self.lose(format!("A trace has at most {MAX_STEPS} steps. Use trace_values on a line of it."));
        }
    }

    /// An exception has been raised in the innermost call, or has reached it.
    pub fn thrown(&mut self, exception: Exception) {
        if let Some(level) = self.levels.last() {
            self.trace.steps[level.open].result.raised = Some(exception);
        }
    }

    pub fn yielded(&mut self, value: Observed) {
        let Some(mut level) = self.levels.pop() else { return };
        if self.trace.steps[level.open].yielded.is_some() {
            level.open = self.begin_step(&level.frame, self.levels.len());
        }
        self.trace.steps[level.open].yielded = Some(value);
        self.levels.push(level);
    }

    /// The innermost call has ended.
    pub fn leave(&mut self, result: CallResult) {
        let Some(level) = self.levels.pop() else { return };
        if self.levels.is_empty() {
            self.trace.result = result;
        } else {
            let last = &mut self.trace.steps[level.open].result;
            *last = CallResult { raised: result.raised.or(last.raised.take()), ..result };
        }
    }

    pub fn look(&mut self, stop: &Stop) -> Result<Sight> {
        let (began, budget) = (Instant::now(), self.budget);
        let locals =
            Reader { content_budget: budget, ..Reader::at(self.run, self.context, stop)? }.readable_locals()?;
        if locals.iter().any(|local| preview::leaves_out(&local.value)) {
            self.reading_spent += began.elapsed();
        }
        if self.reading_spent > self.reading_allowed {
            self.reading_spent = Duration::ZERO;
            self.budget = budget.map(|budget| budget / 10).filter(|budget| *budget >= LEAST_BUDGET);
        }
        let (results, locals): (Vec<_>, Vec<_>) = locals.into_iter().partition(values::is_result);
        let returning = results.into_iter().find(|result| result.name == RETURNING);
        let returning = returning.map(|value| self.observe(value, budget));
        Ok(Sight { frame: stack::selected_frame(stop)?.clone(), locals, unchanged: vec![], returning, budget })
    }

    /// What an adapter has told of a line without stopping there.
    pub fn told(&self, frame: StackFrame, mut locals: Vec<Variable>, unchanged: Vec<String>, budget: u64) -> Sight {
        locals.retain(|local| !self.dialect.is_special(local));
        Sight { frame, locals, unchanged, returning: None, budget: Some(budget) }
    }

    fn keep(&mut self, value: &Observed) -> Observed {
        // A small value costs no more than its step does.
        if value.weight() > 1 {
            self.kept_nodes = self.kept_nodes.saturating_add(value.weight());
        }
        value.kept(self.kept_nodes <= MAX_KEPT_NODES)
    }

    fn begin_step(&mut self, frame: &StackFrame, level: usize) -> usize {
        let source = self.source(frame).and_then(|source| source.line(frame.line)).unwrap_or_default().trim();
        let source = text::head(source, MAX_SOURCE_BYTES).to_owned();
        self.trace.steps.push(Step {
            level,
            function: frame.name.clone(),
            line: frame.line,
            source,
            ..Step::default()
        });
        self.trace.steps.len() - 1
    }

    fn source(&mut self, frame: &StackFrame) -> Option<&Source> {
        self.sources.entry(frame.path()?.to_owned()).or_insert_with(|| Source::of_frame(frame)).as_ref()
    }
}
