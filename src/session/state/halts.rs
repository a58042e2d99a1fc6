//! A target's way from running to a stop and back. A halt's stops arrive, are taken and judged by the target's worker,
//! and are then published or dismissed. Each step is one critical section, so no stop falls between two.

use std::sync::Arc;

use crossbeam_channel::Sender;
use serde::de::IgnoredAny;

use super::wire::{Purpose, Resumption};
use super::{State, TargetId, Task};
use crate::adapters::Dialect;
use crate::dap::extension::Dump;
use crate::dap::requests::{Pause, Resume, ResumeKind};
use crate::dap::{Capability, Request, Stopped};
use crate::error::{Result, bail};
use crate::session::{Motion, Pending, Reason, Stop};

/// An adapter that floods us with stops cannot queue more than this on one target.
const MAX_ARRIVALS: usize = 1024;

#[derive(Debug)]
pub enum Arrival {
    Stopped(Box<Stopped>),
    /// The core dismissed a stop of this thread, and the adapter did not resume it.
    NotResumed {
        thread: i64,
        refusal: String,
    },
}

/// What the core had asked of a target when it halted.
pub struct Halt {
    pub target: TargetId,
    pub dialect: Arc<dyn Dialect>,
    pub motion: Option<Motion>,
    /// A pause was asked for, by a caller or for a sample.
    pub is_pausing: bool,
    pub is_sampling: bool,
    pub has_exception_info: bool,
    pub watchpoints: Vec<i64>,
    epoch: u64,
}

/// What the worker has made of all the stops of a halt.
pub enum Conclusion {
    Show(Vec<Stop>),
    /// Nobody needs to see them. `latest` is shown after all if a pause has been asked for.
    Resume {
        kind: ResumeKind,
        thread: i64,
        latest: Box<Stop>,
    },
    /// The target turns out not to be halted.
    Running,
}

/// The stop that a caller's resume is about.
pub enum Claim {
    /// It may be left, on the thread with this id of the adapter's.
    Seen(Arc<Stop>, i64),
    /// No reply has carried it. It is now the current stop, to be reported instead of left.
    Unseen,
}

impl State {
    pub(super) fn arrive(&mut self, id: TargetId, arrival: Arrival) {
        // An evaluation that calls a function makes some adapters announce the same stop again.
        let is_repeat = matches!(&arrival, Arrival::Stopped(event) if self.stops.has_thread(id, event.thread_id));
        let Some(target) = self.targets.get_mut(&id) else { return };
        target.wire.forget_overdue();
        if is_repeat || target.arrivals.len() >= MAX_ARRIVALS {
            return;
        }
        target.arrivals.push(arrival);
        if target.arrivals.len() == 1 {
            self.hand_over(id, Task::Triage);
        }
    }

    pub fn halt_of(&self, id: TargetId) -> Option<Halt> {
        let target = self.targets.get(&id)?;
        Some(Halt {
            target: id,
            dialect: target.dialect().clone(),
            motion: target.motion.clone(),
            is_pausing: target.is_pausing || target.sampler.is_some(),
            is_sampling: target.sampler.is_some(),
            has_exception_info: target.supports(Capability::ExceptionInfo),
            watchpoints: target.watchpoints.clone(),
            epoch: target.epoch,
        })
    }

    /// Whoever gets any must [`Self::conclude`] the halt.
    pub fn take_arrivals(&mut self, halt: &Halt) -> Vec<Arrival> {
        let Some(target) = self.targets.get_mut(&halt.target).filter(|target| target.epoch == halt.epoch) else {
            return vec![];
        };
        target.is_judging |= !target.arrivals.is_empty();
        std::mem::take(&mut target.arrivals)
    }

    /// Publishes the stops or resumes the target. It declines, with `false`, if more stops have arrived meanwhile.
    pub fn conclude(&mut self, halt: &Halt, conclusion: Conclusion) -> bool {
        let (is_over, was_halted) = (self.is_over(), self.is_halted(halt.target));
        let Some(target) = self.targets.get_mut(&halt.target).filter(|target| target.epoch == halt.epoch) else {
            return true;
        };
        if !target.arrivals.is_empty() && !is_over {
            return false;
        }
        target.is_judging = false;
        if is_over || target.terminated {
            return true;
        }
        match conclusion {
            Conclusion::Show(stops) => self.publish(halt, stops),
            Conclusion::Resume { .. } if was_halted => {}
            Conclusion::Resume { mut latest, .. } if target.is_pausing => {
                latest.reason = Reason::Pause;
                latest.exception = None;
                self.publish(halt, vec![*latest]);
            }
            Conclusion::Resume { kind, thread, .. } => {
                let step = halt.motion.clone().filter(|_| kind != ResumeKind::Continue);
                self.let_run(halt.target, kind, thread, step.map(|step| Motion { steered: true, ..step }), None);
            }
            Conclusion::Running => {}
        }
        true
    }

    /// One stop says that the target has halted. Further ones count only if they have a cause of their own.
    fn publish(&mut self, halt: &Halt, mut stops: Vec<Stop>) {
        if let Some(target) = self.targets.get_mut(&halt.target) {
            target.is_pausing = false;
            target.motion = None;
        }
        stops.sort_by_key(|stop| stop.reason == Reason::Pause);
        for mut stop in stops {
            let is_first = !self.is_halted(halt.target);
            if !is_first && matches!(stop.reason, Reason::Pause | Reason::Entry | Reason::Step) {
                continue;
            }
            let ended_step = halt.motion.as_ref().filter(|_| is_first);
            if let Some(motion) = ended_step {
                stop.relate_to(motion);
            }
            stop.thread_id = self.handles.thread_id(stop.target, stop.thread);
            self.stops.add(stop, ended_step.is_some());
        }
    }

    /// Finds the stop that a caller wants to leave: that of the thread with this id of ours, or the current one. Whether
    /// it has been seen is tested on that very stop, and a pause that was asked for earlier ends with the same step.
    pub fn claim_stop(&mut self, thread: Option<u64>) -> Result<Claim> {
        if !self.current_stop()?.is_seen() {
            return Ok(Claim::Unseen);
        }
        let (stop, thread) = self.stop_of_thread(thread)?;
        if !stop.is_seen() {
            self.stops.make_current(&stop);
            return Ok(Claim::Unseen);
        }
        self.stops.withdraw_pause();
        Ok(Claim::Seen(stop, thread))
    }

    /// Leaves `stop` for a script. It declines, with `false`, while another stop of that target is being judged, which
    /// running on would lose.
    pub fn leave(&mut self, stop: &Arc<Stop>, motion: Option<Motion>) -> Result<bool> {
        if !self.stops.contains(stop) {
            return Err(self.moved_on());
        }
        if self.stops.is_pause_requested() {
            bail!(NotPaused: "Another call has paused the program meanwhile. Call again to go on.");
        }
        Ok(self.leave_despite_pause(stop, motion))
    }

    /// A plain continue moves on to the target's next queued stop, if it has one, without running.
    pub fn leave_despite_pause(&mut self, stop: &Arc<Stop>, motion: Option<Motion>) -> bool {
        if !self.stops.contains(stop) || self.target(stop.target).is_some_and(|target| target.has_unjudged_stops()) {
            return false;
        }
        self.stops.remove(stop);
        if self.is_halted(stop.target) {
            if motion.is_none() {
                return true;
            }
            self.stops.remove_target(stop.target);
            self.warn("Other threads had stopped at the same moment; the step let them run too.".into());
        }
        let (kind, thread) = match &motion {
            Some(step) => (step.kind, step.thread),
            None => (ResumeKind::Continue, stop.thread),
        };
        self.let_run(stop.target, kind, thread, motion, Some(stop.clone()));
        true
    }

    /// The only place that lets a target run. It does not matter whether `stopped` then comes before the response, or
    /// whether `continued` comes at all.
    fn let_run(
        &mut self,
        id: TargetId,
        kind: ResumeKind,
        thread: i64,
        motion: Option<Motion>,
        from: Option<Arc<Stop>>,
    ) {
        self.handles.invalidate(id);
        let Some(target) = self.targets.get_mut(&id) else { return };
        let traced = motion.as_ref().and_then(|motion| motion.traced);
        let mcp_watch = motion.as_ref().and_then(|motion| motion.watch.clone());
        let request = Resume {
            kind,
            thread_id: thread,
            mcp_trace: traced.map(|_| true),
            mcp_levels: traced.map(|it| it.levels),
            mcp_content: traced.map(|it| it.budget),
            mcp_watch,
        };
        target.epoch += 1;
        target.motion = motion;
        target.question = None;
        let resumption = || Resumption { kind, thread, epoch: target.epoch, from: from.clone() };
        let (sent, kept) = (resumption(), resumption());
        if let Some(cause) = target.send_for(Purpose::Resume(sent), request.to_raw()).failure_to_send() {
            self.take_resume_back(id, kept, &cause.to_string());
        }
    }

    /// The adapter has refused or ignored a resume.
    pub(super) fn take_resume_back(&mut self, id: TargetId, resumption: Resumption, words: &str) {
        let is_over = self.is_over();
        let Some(target) = self.targets.get_mut(&id) else { return };
        if is_over || target.terminated || target.epoch != resumption.epoch {
            return;
        }
        let refusal = format!("{} refused to {}: {words}", target.name(), resumption.kind.command());
        let has_stopped_anew = target.has_unjudged_stops() || self.stops.of_target(id).is_some();
        match resumption.from {
            Some(stop) => {
                target.motion = None;
                self.stops.restore(stop, refusal);
            }
            None if has_stopped_anew => {}
            None => self.arrive(id, Arrival::NotResumed { thread: resumption.thread, refusal }),
        }
    }

    /// Asks a running target to pause. A halt that is being judged needs no request: the wish alone keeps it.
    pub fn pause(&mut self, id: TargetId, thread: i64) -> Option<Pending<IgnoredAny>> {
        if self.is_halted(id) {
            return None;
        }
        let target = self.targets.get_mut(&id)?;
        let is_needless = target.is_pausing || target.has_unjudged_stops();
        target.is_pausing = true;
        (!is_needless).then(|| target.send(&Pause { thread_id: thread }))
    }

    /// Has a running target halt just long enough for its stacks to go to `sampler`. `false` if it is halted already.
    pub fn sample(&mut self, id: TargetId, thread: i64, sampler: Sender<Result<Dump>>) -> bool {
        if self.is_halted(id) {
            return false;
        }
        if let Some(target) = self.targets.get_mut(&id)
            && target.sampler.replace(sampler).is_none()
        {
            target.send(&Pause { thread_id: thread });
        }
        true
    }
}
