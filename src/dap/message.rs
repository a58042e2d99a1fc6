//! The three kinds of DAP message.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    /// A request, with the sender's sequence number. [`super::write_message`] supplies the number when sending.
    Request(i64, RawRequest),
    Response(RawResponse),
    Event(RawEvent),
}

#[derive(Debug, Clone, PartialEq)]
pub struct RawRequest {
    pub command: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RawResponse {
    /// The only thing to match on: some adapters send `seq: 0` throughout, or an empty `command`.
    pub request_seq: i64,
    pub command: String,
    /// The body, or the adapter's words for the failure.
    pub result: Result<Value, String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RawEvent {
    pub name: String,
    pub body: Value,
}

impl RawRequest {
    pub fn new(command: &str, arguments: Value) -> Self {
        Self { command: command.to_owned(), arguments }
    }

    /// How a message to the user names it.
    pub fn describe(&self) -> String {
        match self.arguments["expression"].as_str() {
            Some(expression) => format!("the evaluation of `{}`", crate::text::clip(expression, 80)),
            None => format!("a `{}` request", self.command),
        }
    }

    /// Tells a `launch` or `attach` which process the core has started for it.
    pub fn set_process_id(&mut self, pid: u32) {
        self.arguments["processId"] = pid.into();
    }

    /// The same `launch` or `attach` for a child process. Only the program itself stops on entry.
    pub fn for_child(&self) -> Self {
        let mut request = self.clone();
        if let Some(stop_on_entry) = request.arguments.get_mut("stopOnEntry") {
            *stop_on_entry = false.into();
        }
        request
    }
}

impl RawEvent {
    pub fn new(name: &str, body: Value) -> Self {
        Self { name: name.to_owned(), body }
    }
}

impl Message {
    pub fn from_json(value: Value) -> Option<Self> {
        let Value::Object(mut fields) = value else { return None };
        let mut take = |name: &str| fields.remove(name).unwrap_or_default();
        let text = |value: Value| value.as_str().map(str::to_owned);
        // Bodies are always objects, so that code may index them for writing.
        let object = |value: Value| if value.is_object() { value } else { json!({}) };
        Some(match take("type").as_str()? {
            "request" => Self::Request(
                take("seq").as_i64()?,
                RawRequest { command: text(take("command"))?, arguments: object(take("arguments")) },
            ),
            "event" => Self::Event(RawEvent { name: text(take("event"))?, body: object(take("body")) }),
            "response" => {
                let body = object(take("body"));
                let result = if take("success") == true { Ok(body) } else { Err(failure(&body, &take("message"))) };
                let command = text(take("command")).unwrap_or_default();
                Self::Response(RawResponse { request_seq: take("request_seq").as_i64()?, command, result })
            }
            _ => return None,
        })
    }

    pub fn into_json(self, seq: i64) -> Value {
        let (mut message, field, payload) = match self {
            Self::Request(_, RawRequest { command, arguments }) => {
                (json!({"type": "request", "command": command}), "arguments", arguments)
            }
            Self::Event(RawEvent { name, body }) => (json!({"type": "event", "event": name}), "body", body),
            Self::Response(RawResponse { request_seq, command, result }) => {
                let success = result.is_ok();
                let head =
                    json!({"type": "response", "request_seq": request_seq, "command": command, "success": success});
                match result {
                    Ok(body) => (head, "body", body),
                    Err(words) => (head, "message", words.into()),
                }
            }
        };
        message["seq"] = seq.into();
        if !payload.is_null() {
            message[field] = payload;
        }
        message
    }
}

/// A typed body as JSON, without its absent fields.
pub fn to_body(body: &impl Serialize) -> Value {
    let mut body = serde_json::to_value(body).unwrap_or_default();
    drop_nulls(&mut body, None);
    body
}

/// A body as its type. Some adapters write `null` for a field that they have nothing for. Only in contents does it say
/// something.
pub fn from_body<T: DeserializeOwned>(mut body: Value) -> serde_json::Result<T> {
    drop_nulls(&mut body, Some(super::content::FIELD));
    serde_json::from_value(body)
}

fn drop_nulls(value: &mut Value, except_under: Option<&str>) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            if Some(name.as_str()) == except_under {
                return true;
            }
            drop_nulls(field, except_under);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_nulls(item, except_under)),
        _ => {}
    }
}

/// `body.error.format` comes first: lldb-dap has no `message`, and Delve's is generic.
fn failure(body: &Value, message: &Value) -> String {
    let Some(format) = body["error"]["format"].as_str() else {
        return message.as_str().unwrap_or("the adapter gave no reason").to_owned();
    };
    let variables = body["error"]["variables"].as_object().into_iter().flatten();
    variables.fold(format.to_owned(), |text, (name, value)| {
        text.replace(&format!("{{{name}}}"), value.as_str().unwrap_or_default())
    })
}
