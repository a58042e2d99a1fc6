//! `DAP_TRACE`: a session's DAP traffic as JSON lines.

use std::fs::{self, File};
use std::io::Write;

use serde::Serialize;
use serde_json::Value;

use super::{Input, TargetId};
use crate::config::{Config, DapTrace};
use crate::dap::extension::RECORD;
use crate::dap::{self, Message, RawEvent};
use crate::error::{Attempt, Result};
use crate::os;
use crate::text::{self, Masking};

pub struct WireLog {
    file: File,
    session: String,
    masking: Masking,
}

#[derive(Serialize)]
struct Line<'a> {
    ts: u64,
    session: &'a str,
    target: u64,
    direction: &'a str,
    message: Value,
}

impl WireLog {
    pub fn open(config: &Config, session: &str) -> Result<Option<Self>> {
        let path = match &config.dap_trace {
            None => return Ok(None),
            Some(DapTrace::File(path)) => path.clone(),
            Some(DapTrace::PerSession) => {
                let folder = os::cache_dir().filter(|folder| fs::create_dir_all(folder).is_ok());
                folder.unwrap_or_else(std::env::temp_dir).join(format!("dap-trace-{session}.ndjson"))
            }
        };
        let file = os::create_private(&path).attempt(format_args!("write the DAP trace {}", path.display()))?;
        log::warn!("recording DAP traffic in {}", path.display());
        Ok(Some(Self { file, session: session.to_owned(), masking: config.masking() }))
    }

    /// Each line is one appending write, so that threads and sessions can share the file.
    pub fn write(&self, target: TargetId, direction: &str, seq: i64, message: &Message) {
        let mut message = message.clone().into_json(seq);
        self.mask("", &mut message);
        let line = Line { ts: text::now_ms(), session: &self.session, target: target.0, direction, message };
        let line = serde_json::to_string(&line).unwrap_or_default();
        if let Err(cause) = (&self.file).write_all(format!("{line}\n").as_bytes()) {
            log::warn!("cannot write the DAP trace: {cause}");
        }
    }

    /// A short record is written as the event that it stands for.
    pub fn write_input(&self, target: TargetId, input: &Input) {
        match input {
            Input::Message(_, message @ Message::Request(seq, _)) => self.write(target, "in", *seq, message),
            Input::Message(_, message) => self.write(target, "in", 0, message),
            Input::Records(_, records) => {
                for record in records {
                    self.write(target, "in", 0, &Message::Event(RawEvent::new(RECORD, dap::to_body(record))));
                }
            }
            _ => {}
        }
    }

    fn mask(&self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.masking.value(name, text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask(name, item)),
            Value::Object(fields) => {
                let variable = fields.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
                fields
                    .iter_mut()
                    .for_each(|(key, field)| self.mask(if key == "value" { &variable } else { key }, field));
            }
            _ => {}
        }
    }
}
