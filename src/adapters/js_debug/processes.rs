//! The `process` events that js-debug does not send. It names a target in the request that opens it, and later starts
//! its thread.

use crate::dap::RawEvent;
use crate::json::json;

#[derive(Default)]
pub struct OpenedTargets {
    /// The names of the targets opened since the last time that all had started.
    names: Vec<String>,
    started: usize,
    main_has_started: bool,
}

impl OpenedTargets {
    pub fn add(&mut self, name: &str) {
        self.names.push(name.to_owned());
    }

    /// The `process` event for a target whose thread has just started.
    pub fn start(&mut self) -> RawEvent {
        let mut body = json!({"name": "child process", "mcpMain": !self.main_has_started});
        // Where several start at once, nothing tells which this is.
        if let [title] = &self.names[..] {
            body["name"] = title.as_str().into();
            if let Some((name, pid)) = split_title(title) {
                body["name"] = name.into();
                body["systemProcessId"] = pid.into();
            }
        }
        self.main_has_started = true;
        self.started += 1;
        if self.started >= self.names.len() {
            self.names.clear();
            self.started = 0;
        }
        RawEvent::new("process", body)
    }
}

/// Reads `app.js [1234]`.
fn split_title(title: &str) -> Option<(&str, u32)> {
    let (name, pid) = title.strip_suffix(']')?.rsplit_once(" [")?;
    Some((name, pid.parse().ok()?))
}
