//! Hardware watchpoints.

use serde_json::Value;

use super::Session;
use super::api::{PREVIEW, Scope, kind};
use super::breakpoints::{Group, Mark};
use super::code::Code;
use super::inspect::MAX_FRAMES;
use crate::error::{Attempt, Result};
use crate::json::json;

/// Delve's number for a watch of writes.
const WRITES: u8 = 2;

impl Session<'_> {
    /// Hardware watches one word, and not what that points to. Anything else gets no `dataId`, and the core steps.
    pub(super) fn describe_watch(&mut self, arguments: &Value) -> Result<Value> {
        let scope = self.handles.scope(&arguments["frameId"])?;
        let expression = arguments["name"].as_str().unwrap_or_default();
        if self.rpc.eval(scope, expression, PREVIEW)?.kind >= kind::ARRAY {
            return Ok(json!({"dataId": null, "description": "Only a number or a boolean can be watched."}));
        }
        let watch = json!({"Scope": scope, "Expr": expression, "Type": WRITES});
        let tried = self.plant_watch(&watch);
        self.sync()?;
        Ok(match tried {
            Ok(_) => json!({"dataId": watch.to_string(), "description": expression}),
            Err(failure) => json!({"dataId": null, "description": failure.to_string()}),
        })
    }

    pub(super) fn set_watches(&mut self, arguments: &Value) -> Result<Value> {
        self.unplant(&Group::Watches)?;
        self.set_marks(vec![])?;
        self.replace(Group::Watches, arguments, |session, asked| {
            let watch: Value = serde_json::from_str(asked["dataId"].as_str().unwrap_or_default()).unwrap_or_default();
            let scope = serde_json::from_value(watch["Scope"].clone()).attempt("read the dataId")?;
            session.mark_end_of_frame(scope, watch["Expr"].as_str().unwrap_or_default())?;
            Ok(vec![session.plant_watch(&watch)?])
        })
    }

    /// A place on the stack is put to other uses once its frame has ended, by a return or by a panic that is recovered.
    fn mark_end_of_frame(&mut self, scope: Scope, expression: &str) -> Result<()> {
        let [low, high] = self.rpc.stack_bounds(scope)?;
        if !(low..high).contains(&self.rpc.eval(scope, expression, PREVIEW)?.addr) {
            return Ok(());
        }
        let mut marks = vec![];
        let frames = self.rpc.frames_with_defers(scope.goroutine, MAX_FRAMES)?;
        for (index, caller) in frames.iter().skip(scope.frame + 1).enumerate() {
            let mut places =
                if caller.defers.is_empty() { vec![] } else { Code::read(&self.rpc, caller.pc)?.defer_runs };
            places.extend((index == 0).then_some(caller.pc));
            places.retain(|address| marks.iter().all(|mark: &Mark| mark.address != *address));
            let mark = |address| Mark::new(address, scope.goroutine, Some(caller.offset));
            marks.extend(places.into_iter().map(mark));
        }
        self.set_marks(marks)
    }
}
