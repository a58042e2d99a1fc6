//! Runs a paused program until an expression changes: under a watchpoint where there is one, else by stepping.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use super::wait::{self, Outcome, Wait};
use super::{inspect, resume, stack};
use crate::dap::StackFrame;
use crate::error::Result;
use crate::session::{Context, FrameRef, Reason, Resume, Run, Stop};

pub struct Watched {
    pub before: String,
    pub steps: u64,
    pub by_watchpoint: bool,
    pub finding: Finding,
    pub outcome: Outcome,
}

pub enum Finding {
    /// The new value, if it can be read from where the write happened, and the line that wrote it.
    Changed(Option<String>, StackFrame),
    OutOfScope,
    OutOfTime,
    /// The program ended, crashed, was paused or waits for input.
    Interrupted,
}

struct Watch<'a> {
    run: &'a Run,
    context: &'a Context,
    expression: &'a str,
    start: &'a Stop,
    /// The frame that gives the expression its meaning, and how many frames lie beneath it.
    home: StackFrame,
    beneath: usize,
    /// It starts with a variable of that frame, and so means nothing once the frame has gone.
    is_local: bool,
}

pub fn watch(run: &Run, context: &Context, start: &Arc<Stop>, expression: &str, deadline: Instant) -> Result<Watched> {
    let home = stack::selected_frame(start)?;
    let before = inspect::preview(run, context, &home, expression)?;
    let frames = stack::whole(run, context, start)?;
    let beneath = frames.len().saturating_sub(start.selected + 1);
    let mut watch = Watch { run, context, expression, start, home: home.frame.clone(), beneath, is_local: false };
    // The variables of a script's outermost frame live on in the callbacks that run after it.
    let is_outermost =
        !frames.iter().skip(start.selected + 1).any(|frame| run.dialect().is_ok_and(|d| d.is_user_frame(frame)));
    watch.is_local = !is_outermost && watch.starts_with_local(&home);
    let by_watchpoint = watch.plant(&home);
    let mut watched = Watched {
        before,
        steps: 0,
        by_watchpoint,
        finding: Finding::OutOfTime,
        outcome: Outcome::Stopped(start.clone()),
    };
    let result = watch.pursue(&mut watched, deadline);
    if by_watchpoint {
        watch.set_watchpoints(&Context::default(), json!([]));
    }
    result.map(|()| watched)
}

impl Watch<'_> {
    fn starts_with_local(&self, frame: &FrameRef) -> bool {
        let root = self
            .expression
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .find(|word| !word.is_empty());
        let locals = inspect::Reader::new(self.run, self.context, frame).locals(true);
        locals.is_ok_and(|(locals, _)| locals.iter().any(|local| Some(local.name.as_str()) == root))
    }

    fn plant(&self, home: &FrameRef) -> bool {
        let supported = self
            .run
            .read(|state| state.targets.get(&home.target).is_some_and(|t| t.supports("supportsDataBreakpoints")));
        let question = json!({"name": self.expression, "frameId": home.frame.id});
        let info = supported
            .then(|| self.run.ask::<Value>(self.context, home.target, "dataBreakpointInfo", question).ok())
            .flatten();
        info.filter(|info| info["dataId"].is_string()).is_some_and(|info| {
            self.set_watchpoints(self.context, json!([{"dataId": info["dataId"], "accessType": "write"}]))
        })
    }

    /// Whether one is now in force.
    fn set_watchpoints(&self, context: &Context, wanted: Value) -> bool {
        let target = self.start.target;
        let answer = self
            .run
            .ask::<Value>(context, target, "setDataBreakpoints", json!({"breakpoints": wanted}))
            .unwrap_or_default();
        let first = &answer["breakpoints"][0];
        self.run.update(|state| {
            state.targets.get_mut(&target).map(|target| target.watchpoints = first["id"].as_i64().into_iter().collect())
        });
        first["verified"] == true
    }

    fn pursue(&self, watched: &mut Watched, deadline: Instant) -> Result<()> {
        let (run, context) = (self.run, self.context);
        while let Outcome::Stopped(from) = &watched.outcome {
            let from = from.clone();
            if Instant::now() >= deadline {
                return Ok(());
            }
            let from_frames = stack::whole(run, context, &from)?;
            let kind =
                if watched.by_watchpoint || from.target != self.start.target { Resume::Continue } else { Resume::Into };
            if resume::resume(run, context, &from, kind, None).is_err() {
                break;
            }
            watched.outcome =
                wait::wait(run, context, &Wait { stepping: Some(from.target), past_known_ports: true, deadline })?;
            watched.steps += 1;
            context.describe(format!("Watched {} steps", watched.steps));
            let stop = match &watched.outcome {
                Outcome::Stopped(stop) if stop.target == self.start.target => stop.clone(),
                Outcome::Stopped(_) => continue,
                Outcome::Running(_) if Instant::now() >= deadline => return self.halt(watched),
                _ => break,
            };
            let frames = stack::whole(run, context, &stop)?;
            let home = self.find_home(&frames).filter(|_| stop.thread == self.start.thread);
            // An adapter whose watchpoint dies with its frame says so with a step.
            let stepped = !watched.by_watchpoint || stop.reason == Reason::Step;
            if home.is_none() && self.is_local && stepped && stop.thread == self.start.thread {
                watched.finding = Finding::OutOfScope;
                return Ok(());
            }
            let now = self.read(&stop, home, &frames, &watched.before);
            let writer = match stop.reason {
                Reason::DataBreakpoint if now.as_ref() != Some(&watched.before) => {
                    stop.frame().map(|frame| StackFrame {
                        line: stop.event.write_line.filter(|_| stop.selected == 0).unwrap_or(frame.line),
                        ..frame.clone()
                    })
                }
                _ if !watched.by_watchpoint && now.as_ref().is_some_and(|now| *now != watched.before) => {
                    writer(&from_frames, &frames)
                }
                _ => None,
            };
            if let Some(writer) = writer {
                watched.finding = Finding::Changed(now, writer);
                return Ok(());
            }
            if matches!(stop.reason, Reason::Exception | Reason::Pause) {
                break;
            }
        }
        watched.finding = Finding::Interrupted;
        Ok(())
    }

    /// A watchpoint can be taken away only from a halted program, which also shows how far it got.
    fn halt(&self, watched: &mut Watched) -> Result<()> {
        if watched.by_watchpoint {
            resume::halt(self.run, self.context, self.start.target, self.start.thread, Run::usual_deadline())?;
            watched.outcome = wait::wait(self.run, self.context, &Wait::until(Instant::now()))?;
        }
        Ok(())
    }

    fn find_home<'f>(&self, frames: &'f [StackFrame]) -> Option<&'f StackFrame> {
        let same = |frame: &&StackFrame| stack::same_function(frame, &self.home);
        // A coroutine is resumed at another depth than it was suspended at.
        frames
            .iter()
            .rev()
            .nth(self.beneath)
            .filter(same)
            .or_else(|| frames.iter().rev().find(same).filter(|_| !self.is_local || frames.len() != self.beneath))
    }

    /// The value now. Away from its own frame it is read only where its name can mean the same thing.
    fn read(&self, stop: &Stop, home: Option<&StackFrame>, frames: &[StackFrame], before: &str) -> Option<String> {
        let refer = |frame: &StackFrame| FrameRef { target: stop.target, frame: frame.clone() };
        let preview = |frame: &FrameRef| inspect::preview(self.run, self.context, frame, self.expression).ok();
        if let Some(home) = home {
            return preview(&refer(home));
        }
        if stop.thread != self.start.thread {
            let own = stack::frames(self.run, self.context, stop.target, self.start.thread, stack::MAX_FRAMES)
                .unwrap_or_default();
            if let Some(home) = self.find_home(&own) {
                return preview(&refer(home));
            }
        }
        let nearby = refer(frames.iter().find(|frame| frame.path() == self.home.path()).filter(|_| !self.is_local)?);
        preview(&nearby).filter(|now| now == before || !self.starts_with_local(&nearby))
    }
}

/// The line that ran between two stops. When a step returns and lands past the call, the caller's own line finished
/// the job, as in `x = f()`.
fn writer(from: &[StackFrame], now: &[StackFrame]) -> Option<StackFrame> {
    let caller = from.len().checked_sub(now.len()).filter(|left| *left > 0).and_then(|left| from.get(left));
    let finished = caller
        .filter(|caller| now.first().is_some_and(|top| stack::same_function(top, caller) && top.line != caller.line));
    finished.or(from.first()).cloned()
}
