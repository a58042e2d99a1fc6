//! Stops for a failure that no exception has stopped for: one that a test runner or a web framework learns of through
//! a callback, a promise or a timer. `js/failures.cjs` pauses there.

use serde::Deserialize;

use super::exceptions::{Finding, SHOWN};
use super::protocol::{CallFrame, Paused, Position};
use super::recorded::RecordedFrame;
use super::target::Target;
use crate::json::json;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Test,
    Hook,
    /// A callback has been given an error, which may never have been thrown. It may yet fail the request or the test.
    PassedOn,
    Request,
}

#[derive(Deserialize)]
struct Failure {
    kind: Kind,
    test: Option<String>,
    /// Where the runner says that it is.
    #[serde(default)]
    place: Place,
}

#[derive(Default, Deserialize)]
struct Place {
    file: Option<String>,
    line: Option<u32>,
}

impl Target {
    pub fn judge_failure(&mut self, paused: &Paused) -> Finding {
        let Failure { kind, test, place } =
            Failure::deserialize(self.ask_runtime("failures.describe", json!([])).ok()?).ok()?;
        let context = self.context_of(paused);
        let value = self.fetch_from_runtime(context, "failures.takeThrown", json!([])).ok()?;
        let mut thrown = self.read_thrown(context, &value)?;
        let is_under_user = self.has_source_frame(&paused.call_frames);
        if kind == Kind::PassedOn {
            if is_under_user && thrown.mark.is_none() {
                self.save(context, &Paused { data: value, ..paused.clone() });
            }
            return None;
        }
        // Two tests may fail with equal texts.
        if thrown.mark == Some(SHOWN) && value.object_id.is_some() {
            return None;
        }
        thrown.test = test;
        if kind == Kind::Request {
            // A later request may fail with the same object.
            self.apply_runtime(context, "forgetMark", vec![value.argument()]).ok();
            let earlier = self.earlier_pause(&thrown);
            return Some((thrown, earlier));
        }
        self.mark(context, SHOWN, &value);
        let saved = self.saved_pause(&thrown).filter(|saved| self.has_source_frame(&saved.call_frames));
        if saved.is_some() || is_under_user {
            return Some((thrown, saved));
        }
        let earlier = match self.waiting_frame(kind == Kind::Hook) {
            Some(frame) => Some(paused_in(frame)),
            None => self.earlier_pause(&thrown).or_else(|| self.frame_at(place).map(paused_in)),
        };
        Some((thrown, earlier))
    }

    fn frame_at(&mut self, Place { file, line }: Place) -> Option<CallFrame> {
        let position = Position::line_start(line?.saturating_sub(1));
        Some(self.frame_of(RecordedFrame { name: String::new(), url: file?, position, is_mapped: true }))
    }
}

fn paused_in(frame: CallFrame) -> Paused {
    Paused { call_frames: vec![frame], ..Paused::default() }
}
