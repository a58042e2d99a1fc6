//! Which failure of a run is the one to explain, and of what kind it is.

use std::time::Instant;

use super::survey::{self, Failure, Survey};
use crate::dap::observing::{TestEvent, TestState};
use crate::dap::{Source, StackFrame};
use crate::error::Result;
use crate::ops::trace::CutShort;
use crate::os::Status;
use crate::session::observed::Test;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Failed,
    /// It passed when it was run again.
    Flaky,
    /// The process ended inside the test, or by a signal.
    Crashed,
    /// It took most of the time, and had not ended.
    Hung,
    /// An exception or an exit code, while no test ran.
    OutsideTests,
}

#[derive(Clone)]
pub struct Verdict {
    pub kind: Kind,
    /// Its index among the run's tests.
    pub test: Option<usize>,
    pub failure: Failure,
}

impl Verdict {
    /// `None` if nothing failed, or the test that `part` names did not. It is an error if that names no test.
    pub fn of(survey: &Survey, part: Option<&str>, began: Instant) -> Result<Option<Self>> {
        let tests = survey.observed.tests();
        let is_late = matches!(&survey.cut_short, Some(CutShort::Waiting(idle)) if !idle.stdin);
        let kind_of = |test: &Test| match test.told.state {
            TestState::Failed => Some(Kind::Failed),
            TestState::Started if survey.cut_short.is_none() => Some(Kind::Crashed),
            TestState::Started if is_late && test.began.elapsed() > began.elapsed() / 2 => Some(Kind::Hung),
            _ => None,
        };
        let bad = tests.iter().filter(|test| kind_of(test).is_some());
        let chosen = match part {
            Some(part) => survey::find_test(bad, part),
            None => bad.min_by_key(|test| test.told.state != TestState::Failed),
        };
        if let Some((test, kind)) = chosen.and_then(|test| Some((test, kind_of(test)?))) {
            let index = tests.iter().position(|other| std::ptr::eq(other, test));
            return Ok(Some(Self { kind, test: index, failure: failure_of(survey, &test.told) }));
        }
        if let Some(part) = part.filter(|_| survey.cut_short.is_none() && !tests.is_empty()) {
            return survey::whole_name(&survey.observed, part).map(|_| None);
        }
        let mut outside = survey.failures.iter().filter(|failure| failure.test.is_none());
        let failure = outside.clone().find(|failure| failure.exception.is_some());
        let kind = match &survey.status {
            _ if is_late && survey.has_seen_nothing() => return Ok(None),
            _ if is_late && tests.is_empty() && failure.is_none() => Kind::Hung,
            Some(Status::Signal(_)) => Kind::Crashed,
            _ if survey.has_failed_exit() || (failure.is_some() && tests.is_empty()) => Kind::OutsideTests,
            _ => return Ok(None),
        };
        Ok(Some(Self { kind, test: None, failure: failure.or(outside.next()).cloned().unwrap_or_default() }))
    }
}

/// The stop has the frames and locals. The runner has the last word on the message.
fn failure_of(survey: &Survey, told: &TestEvent) -> Failure {
    let stop = survey.failures.iter().find(|failure| failure.test.as_ref() == Some(&told.name));
    let mut failure = Failure { test: Some(told.name.clone()), ..stop.cloned().unwrap_or_default() };
    failure.exception = told.exception.clone().or(failure.exception);
    if let (true, Some(file), Some(line)) = (failure.frames.is_empty(), &told.file, told.line) {
        let source = Source { path: Some(file.to_string_lossy().into()), ..Source::default() };
        failure.frames.push(StackFrame { source: Some(source), line, ..StackFrame::default() });
    }
    failure
}
