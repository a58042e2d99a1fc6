//! The frame of a test that is suspended or has returned, from what `js/waits.cjs` has kept of it.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::protocol::{CallFrame, Location, Scope};
use super::stack::{Frame, Stop};
use super::target::Target;
use crate::json::json;
use crate::os;

#[derive(Deserialize)]
struct Wait {
    /// That of its function.
    start: Location,
    location: Location,
}

impl Target {
    /// The first test of a file is about to run, and waits for us.
    pub fn on_test_file(&mut self) {
        if !self.keeps_waits() {
            return;
        }
        let answer = self.ask_runtime("waits.testFile", json!([])).unwrap_or_default();
        let Ok(file) = PathBuf::deserialize(answer) else { return };
        let file = os::real_path(&file).unwrap_or(file);
        let mut script_ids = Vec::new();
        for (id, script) in self.scripts.iter_mut().filter(|(_, script)| script.has_code_of(&file)) {
            if !std::mem::replace(&mut script.has_waits, true) {
                script_ids.push(id.clone());
            }
        }
        for script_id in script_ids {
            self.plant_waits(&script_id);
        }
    }

    fn plant_waits(&mut self, script_id: &str) -> Option<()> {
        self.share_runtime(script_id)?;
        let (outline, _) = self.outline(&Location::new(script_id, Default::default()))?;
        let script = self.scripts.get(script_id)?;
        let place = |position| Location::new(script_id, script.to_v8(position)).to_json();
        let mut functions = Vec::new();
        for body in outline.test_bodies() {
            let statements: Vec<Value> = body.waits.into_iter().map(place).collect();
            let (start, inside) = (place(body.start), place(body.inside));
            functions.push(json!({"start": start, "inside": inside, "isHook": body.is_hook, "statements": statements}));
        }
        self.tell_runtime("waits.plant", json!([functions]));
        Some(())
    }

    /// Gives its variables to the frame of the test that awaits what has failed.
    pub fn restore_awaiting_test(&mut self, stop: &mut Stop) -> Option<()> {
        let is_user = |frame: &&mut Frame| self.is_user_code(&frame.call.location);
        let awaiting: Vec<&mut Frame> = stop.frames.iter_mut().skip(stop.depth).filter(is_user).collect();
        awaiting.first()?;
        let waiting = self.waiting_frame(false)?;
        let (outline, statement) = self.outline(&waiting.location)?;
        let script = self.scripts.get(&waiting.location.script_id)?;
        let frame = awaiting.into_iter().map(|frame| &mut frame.call).find(|CallFrame { location, .. }| {
            location.script_id == waiting.location.script_id
                && outline.is_in_statement(statement, script.to_text(location.position))
        })?;
        *frame = CallFrame { location: frame.location.clone(), function_name: frame.function_name.clone(), ..waiting };
        Some(())
    }

    /// The running test or hook, as it was when it last waited.
    pub fn waiting_frame(&mut self, is_hook: bool) -> Option<CallFrame> {
        let Wait { start, location } =
            Wait::deserialize(self.ask_runtime("waits.choose", json!([is_hook])).ok()?).ok()?;
        let context = self.share_runtime(&location.script_id)?;
        let (outline, position) = self.outline(&location)?;
        let (_, start_in_text) = self.outline(&start)?;
        let (own, outer) = outline.variables_at(position, start_in_text);
        let mut scope_chain = Vec::new();
        for (kind, names) in [("local", own), ("module", outer)] {
            let object = self.fetch_from_runtime(context, "waits.scope", json!([names])).ok()?;
            scope_chain.push(Scope { kind: kind.into(), object, start_location: None });
        }
        let reader = self.fetch_from_runtime(context, "waits.reader", json!([])).ok();
        Some(CallFrame { function_location: Some(start), location, scope_chain, reader, ..CallFrame::default() })
    }
}
