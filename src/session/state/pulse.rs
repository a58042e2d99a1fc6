//! Notices an adapter that does not answer a resume. Nothing else would: the program just seems to run for ever.

use std::time::{Duration, Instant};

use super::wire::Purpose;
use super::{Ending, State, Target, TargetId};
use crate::dap::requests::GetThreads;

/// An adapter that ignores a resume for this long is asked a question, and has as long again to answer both.
const SILENCE: Duration = Duration::from_secs(4);

pub(super) struct Question {
    /// When it was asked, or the last tick before which the adapter had spoken.
    quiet_since: Instant,
    has_spoken_since_tick: bool,
    is_answered: bool,
}

impl Question {
    /// Any message shows that the adapter is alive.
    pub fn hear(&mut self) {
        self.has_spoken_since_tick = true;
        self.is_answered = true;
    }
}

impl State {
    /// Whether [`super::Input::Tick`] has anything to look at.
    pub fn is_owed_a_resume(&self) -> bool {
        self.targets.values().any(|target| self.resume_sent_at(target).is_some())
    }

    /// A target that has stopped anew did resume, whether or not it said so.
    fn resume_sent_at(&self, target: &Target) -> Option<Instant> {
        let (_, resume) = target.wire.owed_resume(target.epoch)?;
        let seems_to_run = !self.is_halted(target.id) && !target.has_unjudged_stops() && !target.terminated;
        seems_to_run.then_some(resume.sent_at)
    }

    pub(super) fn check_pulses(&mut self, now: Instant) {
        let late = |target: &&Target| self.resume_sent_at(target).is_some_and(|sent_at| now >= sent_at + SILENCE);
        for id in self.targets.values().filter(late).map(|target| target.id).collect::<Vec<_>>() {
            self.check_pulse(id, now);
        }
    }

    fn check_pulse(&mut self, id: TargetId, now: Instant) {
        let Some(target) = self.targets.get_mut(&id) else { return };
        let name = target.name().to_owned();
        if target.wire.hindrance().is_some() {
            return self.warn(format!("{name} has not resumed yet: it is still busy with a request that timed out."));
        }
        let Some(question) = &mut target.question else {
            target.question = Some(Question { quiet_since: now, has_spoken_since_tick: false, is_answered: false });
            target.send(&GetThreads {});
            return;
        };
        if std::mem::take(&mut question.has_spoken_since_tick) {
            question.quiet_since = now;
        }
        if now < question.quiet_since + SILENCE {
            return;
        }
        if !question.is_answered {
            let seconds = 2 * SILENCE.as_secs();
            let cause = format!("The adapter {name} has hung: it has been silent for {seconds} s.");
            return self.begin_ending(Ending::Failed(cause));
        }
        let owed = target.wire.owed_resume(target.epoch).map(|(seq, _)| seq);
        if let Some(Purpose::Resume(resumption)) = owed.and_then(|seq| target.wire.take(seq)).map(|owed| owed.purpose) {
            self.take_resume_back(id, resumption, "it answers other requests, but not that one");
        }
    }
}
