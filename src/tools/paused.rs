//! What a stop report says of a paused program.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::exception::Exception;
use super::reply::Warnings;
use super::show::{self, ChangedPaths, Frame, Process, SourceContext};
use crate::dap::{StackFrame, Variable};
use crate::error::{ErrorKind, Result};
use crate::json::{Fields, records};
use crate::ops::inspect::changes::CONTENT_BUDGET;
use crate::ops::inspect::locals::{KnownLocals, NotCompared};
use crate::ops::inspect::source::Source;
use crate::ops::inspect::values::Reader;
use crate::ops::paths::Spelling;
use crate::session::{Context, Reason, Run, Stop};

const STACK_FRAMES: usize = 8;
const CONTEXT_LINES: i64 = 2;
const FAILED_TEST_HINT: &str = "The call at fault may have returned. explain_failure, with this command, finds it.";

records! {
    pub struct Paused {
        reason: Reason,
        test: Option<String>,
        exception: Option<Exception>,
        location: Option<Location>,
        context: Option<SourceContext>,
        values: Values as inline,
        stack: Option<Stack> as inline,
        thread_id: u64,
        process: Option<Process>,
        hint: Option<&'static str>,
    }

    #[derive(Clone)]
    pub struct Location {
        file: Option<String>,
        line: i64,
        column: i64,
        function: String,
    }

    /// After a step within one call it has `changed`, and otherwise `locals`.
    #[derive(Default)]
    pub struct Values {
        locals: Option<Fields>,
        changed: Option<Fields>,
        paths: ChangedPaths as inline,
        not_compared: Vec<String> as unless_empty,
        locals_omitted: usize as unless_empty,
    }

    pub struct Stack {
        stack: Vec<Frame>,
        hidden_frames: usize as unless_empty,
        more_frames: bool as unless_empty,
    }
}

impl Location {
    pub fn of(spelling: &Spelling, frame: &StackFrame) -> Self {
        Self { file: spelling.file_of(frame), line: frame.line, column: frame.column, function: show::name_of(frame) }
    }
}

impl Paused {
    pub fn of(run: &Run, context: &Context, stop: &Stop, warnings: &mut Warnings) -> Result<Self> {
        let (config, spelling) = (&run.environment.config, Spelling::of(run));
        warnings.add_all(stop.warnings.iter().cloned());
        let source_context =
            |frame| SourceContext::of(config.masking(), &Source::of_frame(frame)?, frame.line, CONTEXT_LINES);
        let values = values(run, context, stop, warnings)?;
        Ok(Self {
            reason: stop.reason,
            test: stop.event.mcp_test.as_ref().map(|name| show::test_name(config, name)),
            exception: Exception::of(config, stop.exception.as_ref())
                .map(|it| it.with_related(config, &spelling, stop.event.mcp_cause.as_ref(), &stop.event.mcp_members)),
            location: stop.frame().map(|frame| Location::of(&spelling, frame)),
            context: stop.frame().and_then(source_context),
            stack: values.changed.is_none().then(|| stack(run, stop, &spelling)),
            values,
            thread_id: stop.thread_id,
            process: Process::of(run, stop.target),
            hint: stop.event.mcp_test.as_ref().and_then(|_| run.hints.once(FAILED_TEST_HINT)),
        })
    }
}

fn stack(run: &Run, stop: &Stop, spelling: &Spelling) -> Stack {
    let callers = stop.frames.iter().skip(stop.selected + 1).filter(|frame| stop.dialect.is_user_frame(frame));
    let top: Vec<StackFrame> = stop.frame().into_iter().chain(callers).take(STACK_FRAMES).cloned().collect();
    Stack {
        stack: show::frames(run, stop, spelling, &top).unwrap_or_default(),
        hidden_frames: stop.frames.len() - top.len(),
        more_frames: !stop.whole && !stop.frames.is_empty(),
    }
}

fn read_locals(run: &Run, context: &Context, stop: &Stop, content_budget: Option<u64>) -> Result<Arc<[Variable]>> {
    let deadline = Instant::now() + Duration::from_millis(run.environment.config.locals_timeout_ms as u64);
    let locals: Arc<[Variable]> =
        Reader { deadline, content_budget, ..Reader::at(run, context, stop)? }.readable_locals()?.into();
    run.update(|state| {
        if !state.stops().contains(stop) {
            return Err(state.moved_on());
        }
        state.stops_mut().remember_locals(stop, locals.clone());
        Ok(locals)
    })
}

/// Before a step, reads the contents of locals whose previews are cut, so that the step's report can tell what changed
/// inside them. Most stops are left without a step, so their reports do not pay for this.
pub fn prepare_for_step(run: &Run, context: &Context, stop: &Stop) {
    let is_cut = |local: &Variable| local.content.is_none() && show::is_cut(&local.value);
    if run.read(|state| state.stops().locals_at(stop.number)).is_some_and(|locals| locals.iter().any(is_cut)) {
        let _ = read_locals(run, context, stop, Some(CONTENT_BUDGET));
    }
}

fn values(run: &Run, context: &Context, stop: &Stop, warnings: &mut Warnings) -> Result<Values> {
    let config = &run.environment.config;
    if config.explicit_variables || stop.frame().is_none() {
        return Ok(Values::default());
    }
    let same_call = stop.same_call_as.filter(|_| stop.exception.is_none());
    let before = same_call.and_then(|number| run.read(|state| state.stops().locals_at(number)));
    let has_contents = before.iter().flat_map(|locals| locals.iter()).any(|local| local.content.is_some());
    let budget = has_contents.then_some(CONTENT_BUDGET);
    let locals = match read_locals(run, context, stop, budget) {
        Ok(locals) => locals,
        Err(cause) => {
            warnings.add(match cause.kind() {
                ErrorKind::Cancelled => return Err(cause),
                ErrorKind::NotPaused => "Another call has resumed the program since this stop.".into(),
                ErrorKind::Timeout => format!(
                    "The locals timed out after {} ms and are left out. Try get_local_variables, or evaluate one.",
                    config.locals_timeout_ms
                ),
                _ => format!("The locals could not be read: {cause}"),
            });
            return Ok(Values::default());
        }
    };
    let Some(before) = before else {
        let shown = show::locals(config, locals.iter().map(|local| (local.name.as_str(), local.value.as_str())));
        return Ok(Values { locals_omitted: locals.len() - shown.0.len(), locals: Some(shown), ..Values::default() });
    };
    let mut known = KnownLocals::default();
    known.update(before.to_vec(), &[], budget, &mut NotCompared::default());
    let mut not_compared = NotCompared::default();
    let changes = known.update(locals.to_vec(), &[], budget, &mut not_compared);
    let (changed, paths) = show::changes(config, &changes);
    Ok(Values {
        locals: None,
        locals_omitted: changes.len().saturating_sub(show::most_locals(config)),
        changed: Some(changed),
        paths,
        not_compared: show::not_compared(config, &not_compared),
    })
}
