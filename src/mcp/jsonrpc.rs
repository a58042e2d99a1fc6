//! JSON-RPC 2.0: reading messages within the limits, and building replies.

use serde_json::Value;

use crate::json::json;

pub const MAX_REQUEST: usize = 8 << 20;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

/// A request, or without an id a notification.
#[derive(Debug)]
pub struct Request {
    pub id: Option<Value>,
    pub method: String,
    /// Always an object.
    pub params: Value,
}

#[derive(Debug)]
pub struct Failure {
    pub code: i32,
    message: String,
    data: Option<Value>,
}

impl Failure {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn with(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }

    /// With a null `id` the reply has none: MCP, unlike plain JSON-RPC, allows no null there.
    pub fn reply(self, id: &Value) -> Value {
        let mut error = json!({"code": self.code, "message": self.message});
        if let Some(data) = self.data {
            error["data"] = data;
        }
        let mut reply = json!({"jsonrpc": "2.0", "error": error});
        if !id.is_null() {
            reply["id"] = id.clone();
        }
        reply
    }
}

pub fn success(id: &Value, result: Value) -> Value {
    let mut reply = json!({"jsonrpc": "2.0", "id": id});
    reply["result"] = result;
    reply
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// Parses a message or a batch. The error is the reply to send.
pub fn parse(bytes: &[u8]) -> Result<Value, Value> {
    serde_json::from_slice(bytes).map_err(|cause| {
        let mut scanner = IdScanner::default();
        scanner.feed(bytes);
        let message = if cause.to_string().starts_with("recursion limit") {
            "The request reaches the nesting limit of 128 levels. Send flatter arguments.".to_owned()
        } else {
            format!("The request is not valid JSON: {cause}.")
        };
        Failure::new(PARSE_ERROR, message).reply(&scanner.id())
    })
}

impl Request {
    /// `None` is a message that gets no answer, such as a response. The error is the reply to send.
    pub fn read(message: Value) -> Result<Option<Self>, Value> {
        let invalid = |id: Option<&Value>, text| Failure::new(INVALID_REQUEST, text).reply(id.unwrap_or(&Value::Null));
        let Value::Object(mut fields) = message else {
            return Err(invalid(None, "A message must be a JSON object."));
        };
        if !fields.contains_key("method") && (fields.contains_key("result") || fields.contains_key("error")) {
            return Ok(None);
        }
        let id = fields.remove("id");
        if id.as_ref().is_some_and(|id| !is_id(id)) {
            return Err(invalid(None, "The id must be a string or an integer."));
        }
        if fields.get("jsonrpc").is_none_or(|version| version != "2.0") {
            return Err(invalid(id.as_ref(), "A message must have \"jsonrpc\":\"2.0\"."));
        }
        let Some(Value::String(method)) = fields.remove("method") else {
            return Err(invalid(id.as_ref(), "A request must have a method, as a string."));
        };
        match (fields.remove("params").unwrap_or_default(), &id) {
            (Value::Null, _) => Ok(Some(Self { id, method, params: json!({}) })),
            (params @ Value::Object(_), _) => Ok(Some(Self { id, method, params })),
            (_, Some(id)) => Err(Failure::new(INVALID_PARAMS, "params must be an object.").reply(id)),
            (_, None) => Ok(None),
        }
    }

    /// A string parameter that the method cannot do without.
    pub fn text(&self, name: &str) -> Result<&str, Failure> {
        let missing = || Failure::new(INVALID_PARAMS, format!("{} needs params.{name}, as a string.", self.method));
        self.params[name].as_str().ok_or_else(missing)
    }
}

pub fn is_id(value: &Value) -> bool {
    value.is_string() || value.is_i64() || value.is_u64()
}

/// Finds the id of a request that is too large or too deep to parse, by keeping only its top level.
///
/// A refusal without the id would leave the client waiting for its own timeout.
#[derive(Default)]
pub struct IdScanner {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl IdScanner {
    const MAX_KEPT: usize = 4096;

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if before.min(self.depth) <= 1 && self.kept.len() < Self::MAX_KEPT {
                self.kept.push(byte);
            }
        }
    }

    pub fn id(&self) -> Value {
        let message: Value = serde_json::from_slice(&self.kept).unwrap_or_default();
        message.get("id").filter(|id| is_id(id)).cloned().unwrap_or_default()
    }
}
