//! What holds for every reply: `success`, no empty optional fields, and the size limit.

use serde_json::{Value, json};

use crate::error::Result;
use crate::text::{self, Masking};

const MAX_BYTES: usize = 24_000;
/// What a tool may spend on its own list, which leaves room for the fields around it.
pub const LIST_BYTES: usize = 22_000;
const MAX_ERROR_BYTES: usize = 8_000;

pub fn finish(result: Result<Value>, masking: Masking) -> Value {
    let mut reply = tidy(result.unwrap_or_else(|cause| json!({"success": false, "error": cause.to_string()})));
    if reply["success"].is_null() {
        reply["success"] = true.into();
    }
    for field in ["error", "warning", "message"] {
        if let Some(Value::String(words)) = reply.get_mut(field) {
            *words = abridge(&masking.text(words), MAX_ERROR_BYTES);
        }
    }
    fit(&mut reply);
    reply
}

/// Leaves out every field that is null.
pub fn tidy(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(|field| *field = tidy(field.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = tidy(item.take())),
        _ => {}
    }
    value
}

/// Adds the fields of `more` to `reply`. Two warnings become one.
pub fn merge(mut reply: Value, more: Value) -> Value {
    let Value::Object(fields) = more else { return reply };
    for (name, field) in fields.into_iter().filter(|(_, field)| !field.is_null()) {
        reply[&name] = match (reply[&name].as_str(), field.as_str()) {
            (Some(first), Some(second)) if name == "warning" => format!("{first} {second}").into(),
            _ => field,
        };
    }
    reply
}

/// `None` for an empty text, list or zero, so that the field is left out.
pub fn unless_empty<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

/// As many of `items` as fit in `bytes`, and always the first.
pub fn take_within(items: impl IntoIterator<Item = Value>, bytes: usize) -> Vec<Value> {
    let mut spent = 0;
    let fits = |(index, item): &(usize, Value)| {
        spent += size(item) + 1;
        *index == 0 || spent <= bytes
    };
    items.into_iter().map(tidy).enumerate().take_while(fits).map(|(_, item)| item).collect()
}

/// The `truncation` field for a page of a list of `total` items, unless it reaches the end.
pub fn rest_of(total: usize, offset: usize, page: &[Value]) -> Option<Value> {
    let next = offset + page.len();
    (next < total).then(|| json!({"omitted": total - next, "nextOffset": next}))
}

pub fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// The start and the end of a long text, with the count of what is between them.
pub fn abridge(words: &str, bytes: usize) -> String {
    if words.len() <= bytes {
        return words.to_owned();
    }
    let (start, end) = (text::head(words, bytes * 3 / 4), text::tail(words, bytes / 4));
    format!("{start} [… {} bytes left out …] {end}", words.len() - start.len() - end.len())
}

/// The last resort. Tools page their own lists, so this acts only on what none of them foresaw.
fn fit(reply: &mut Value) {
    while size(reply) > MAX_BYTES {
        reply["truncated"] = true.into();
        halve_largest(reply);
    }
}

fn halve_largest(value: &mut Value) {
    let whole = size(value);
    match value {
        Value::String(words) => *words = abridge(words, words.len() / 2),
        Value::Array(items) => match items.iter().position(|item| size(item) > whole / 2) {
            Some(largest) if whole > 1000 => halve_largest(&mut items[largest]),
            _ => items.truncate(items.len() / 2),
        },
        Value::Object(fields) => match fields.values_mut().max_by_key(|field| size(field)) {
            Some(largest) if size(largest) > 400 => halve_largest(largest),
            _ => _ = fields.keys().next_back().cloned().map(|last| fields.remove(&last)),
        },
        _ => {}
    }
}
