//! How messages to and from the inspector get through each adapter. In hexadecimal, nothing in one means anything to the
//! debugger's command line.

use serde_json::Value;

use super::Kind;
use crate::dap::{RawEvent, RawRequest};
use crate::json::json;

/// Starts a printed line that carries an event, where the adapter has no way to send one.
const EVENT_LINE: &str = "mcp-event ";
const MAX_LINE: usize = 1 << 20;

pub fn request(kind: Kind, message: &Value) -> RawRequest {
    let message: String = message
        .to_string()
        .bytes()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect();
    match kind {
        Kind::LldbDap => {
            RawRequest::new("evaluate", json!({"expression": format!("`mcp {message}"), "context": "repl"}))
        }
        Kind::CodeLldb => {
            RawRequest::new("evaluate", json!({"expression": format!("mcp {message}"), "context": "_command"}))
        }
        Kind::Gdb => RawRequest::new("mcp", json!({"message": message})),
    }
}

/// All that the inspector has answered, out of the body of the adapter's answer.
fn whole_answer(body: &Value) -> Result<Value, String> {
    let printed = body["result"].as_str().unwrap_or_default();
    let answer = printed.lines().rfind(|line| line.starts_with('{')).and_then(|line| serde_json::from_str(line).ok());
    answer.ok_or_else(|| {
        let words = printed.lines().filter(|line| !line.starts_with("(lldb)")).collect::<Vec<_>>().join(" ");
        format!("The debugger did not run the inspector: {words:.400}")
    })
}

pub fn events_in_answer(body: &Value) -> Vec<RawEvent> {
    let answer = whole_answer(body).unwrap_or_default();
    answer["events"].as_array().into_iter().flatten().filter_map(|hex| event(hex.as_str()?)).collect()
}

pub fn answer(body: &Value) -> Result<Value, String> {
    let mut answer = whole_answer(body)?;
    if let Some(failure) = answer["error"].as_str() {
        return Err(failure.to_owned());
    }
    Ok(answer["body"].take())
}

pub fn event(hex: &str) -> Option<RawEvent> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let bytes = hex.as_bytes().chunks(2).map(|pair| Some((digit(pair.first()?)? << 4 | digit(pair.get(1)?)?) as u8));
    let mut message: Value = serde_json::from_slice(&bytes.collect::<Option<Vec<u8>>>()?).ok()?;
    let body = message.get_mut("body")?.take();
    Some(RawEvent::new(message["event"].as_str()?, body))
}

/// The debugger's console, which may cut a line anywhere.
#[derive(Default)]
pub struct Console {
    line: String,
    /// What the last command that failed has said.
    pub last_error: Option<String>,
}

impl Console {
    /// The inspector's events, and an `output` for each other line that is worth keeping.
    pub fn read(&mut self, text: &str) -> Vec<RawEvent> {
        let mut events = vec![];
        for piece in text.split_inclusive('\n') {
            self.line.push_str(piece);
            if self.line.ends_with('\n') || self.line.len() > MAX_LINE {
                let whole = std::mem::take(&mut self.line);
                if let Some(error) = whole.strip_prefix("error: ") {
                    self.last_error = Some(error.trim_end().to_owned());
                }
                match whole.strip_prefix(EVENT_LINE) {
                    Some(message) => events.extend(event(message.trim())),
                    None if is_chatter(&whole) => {}
                    None => events.push(RawEvent::new("output", json!({"category": "console", "output": whole}))),
                }
            }
        }
        events
    }
}

/// What the debugger prints at every start or command, and which would crowd out its last words after a failure.
fn is_chatter(line: &str) -> bool {
    line.trim().is_empty()
        || ["(lldb) ", "Running ", "Executing script", "Console is in", "{\"", "To get started", "For more information"]
            .iter()
            .any(|start| line.starts_with(start))
}
