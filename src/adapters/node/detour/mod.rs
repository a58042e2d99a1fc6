//! Traces an expression at a stop. V8 allows no pause inside a pause, so the expression runs between two of them.

mod calls;
mod course;
mod follow;

use std::time::{Duration, Instant};

use serde::Deserialize;

use self::calls::CallLog;
use self::follow::Follower;
use super::inspector::Answer;
use super::outline::is_assignment;
use super::protocol::{CallFrame, Paused, RemoteObject};
use super::runtime::RUNTIME;
use super::stack::Stop;
use super::target::Target;
use super::variables::{READER, result_of};
use crate::dap::extension::{FollowedCall, TIMEOUT};
use crate::dap::observing::WantedCalls;
use crate::json::json;

/// The group of the remote objects of the frames that an exception has left during a detour.
pub const LEFT_GROUP: &str = "left";
const MAX_SAVED_FRAMES: usize = 16;
const DEFAULT_LIMIT_MS: u64 = 30_000;

/// What hears of the pauses in an expression.
trait Witness {
    /// The program is paused just before the expression.
    fn begin(&mut self, target: &mut Target);

    /// It has to let the program run on.
    fn on_pause(&mut self, target: &mut Target, paused: Paused);

    /// The expression has ended, or with `is_cut` is about to be ended. The program is paused.
    fn end(&mut self, target: &mut Target, is_cut: bool);
}

/// Where the exception of a stop has gone: to its handler, of which nothing has run yet.
pub struct Unwound {
    pub paused: Paused,
    /// The reason and the ids of the breakpoints that are there.
    pub hit: Option<(&'static str, Vec<i64>)>,
}

impl Target {
    /// Answers an `evaluate` that has `mcpFollow` or `mcpCalls`.
    pub fn evaluate_traced(&mut self, arguments: &serde_json::Value) -> Answer {
        let text = arguments["expression"].as_str().unwrap_or_default();
        if self.settings.attach.is_some() {
            return Err("An expression can be traced only in a program that the debugger has started.".into());
        }
        if is_assignment(text) {
            return Err("A traced expression cannot assign. Leave the assignment out.".into());
        }
        let began = Instant::now();
        let limit = Duration::from_millis(arguments[TIMEOUT].as_u64().unwrap_or(DEFAULT_LIMIT_MS));
        let mut witness: Box<dyn Witness> = if let Ok(asked) = FollowedCall::deserialize(&arguments["mcpFollow"]) {
            Box::new(Follower::new(asked, text))
        } else {
            let wanted = WantedCalls::deserialize(&arguments["mcpCalls"]).map_err(|cause| cause.to_string())?;
            Box::new(CallLog::new(wanted, began + limit / 2))
        };
        self.evaluate_as(arguments, |result| format!("{RUNTIME}.detour.prepare(() => {result})"))?;
        let mut stop = self.stop.take().ok_or("The program is not paused.")?;
        self.detour_events.set(Some(0));
        let arrival = self.make_detour(&mut stop, &mut *witness, began + limit);
        self.detour_events.set(None);
        self.exceptions.is_failure_next = false;
        if let Err(cause) = arrival {
            self.client.event("continued", json!({"threadId": 1, "allThreadsContinued": true}));
            return Err(cause);
        }
        self.stop = Some(stop);
        self.note_pause(began);
        let mut outcome = self.ask_runtime("detour.takeOutcome", json!([]))?;
        match outcome["error"].as_str() {
            Some(error) => Err(error.to_owned()),
            None if outcome.is_object() => result_of(outcome["value"].take()),
            None => Err("The evaluation was ended.".into()),
        }
    }

    fn make_detour(&mut self, stop: &mut Stop, witness: &mut dyn Witness, deadline: Instant) -> Answer<()> {
        let mut saved = Vec::new();
        if self.latest_pause.is_thrown {
            saved = self.save_frames(stop);
            let paused = self.go_to_handler()?;
            stop.unwound = Some(Unwound { hit: self.breakpoints_hit(&paused), paused });
        }
        let paused = self.run_between_pauses(witness, deadline)?;
        renew_frames(stop, &paused, saved);
        if let Some(unwound) = &mut stop.unwound {
            unwound.paused = paused;
        }
        Ok(())
    }

    /// For each of the innermost frames that are the user's, what can be read of it once it has gone.
    fn save_frames(&mut self, stop: &Stop) -> Vec<Option<CallFrame>> {
        let (mut saved, mut room) = (Vec::new(), MAX_SAVED_FRAMES);
        for frame in stop.real_frames() {
            if room == 0 || !self.is_user_code(&frame.location) {
                saved.push(None);
                continue;
            }
            room -= 1;
            self.share_runtime(&frame.location.script_id);
            let params = json!({"callFrameId": frame.call_frame_id, "expression": READER, "objectGroup": LEFT_GROUP});
            let answer = self.inspector.call("Debugger.evaluateOnCallFrame", params).unwrap_or_default();
            let reader = RemoteObject::deserialize(&answer["result"]).ok();
            saved.push(Some(CallFrame { reader, ..self.save_frame(&frame, LEFT_GROUP) }));
        }
        saved
    }

    /// Goes on from a stop whose exception has reached its handler, as if the program were only now arriving there.
    pub fn go_on_from_handler(&mut self, Unwound { paused, hit }: Unwound) {
        self.release_group(LEFT_GROUP);
        match (hit, paused.call_frames.first()) {
            (Some((reason, ids)), _) => self.report_stop(reason, &paused, ids, None),
            (None, Some(top)) if self.step.is_some() => self.go_on_stepping(&paused, top),
            _ => self.run_on(),
        }
    }
}

/// The ids of a pause's frames and values have ended with it.
fn renew_frames(stop: &mut Stop, paused: &Paused, saved: Vec<Option<CallFrame>>) {
    let saved = saved.into_iter().chain(std::iter::repeat(None));
    for ((frame, depth), saved) in stop.frames.iter_mut().zip((1..=stop.depth).rev()).zip(saved) {
        let call = &mut frame.call;
        let live = paused.call_frames.iter().nth_back(depth - 1).filter(|live| live.location == call.location);
        if call.call_frame_id.is_some() {
            let bare = || CallFrame { call_frame_id: None, scope_chain: vec![], ..call.clone() };
            *call = live.cloned().or(saved).unwrap_or_else(bare);
        }
    }
}
