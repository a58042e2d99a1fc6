//! The forms that the page gives to messages and fields, held against all that passed on the wire.

use serde_json::Value;

use super::wire::Wire;

const FACTS: [&str; 5] = ["notLoaded", "noCode", "loaded", "reached", "conditionError"];

pub fn assert_well_formed(wire: &Wire) {
    for object in wire.objects() {
        assert!(is_valid_event(&object["event"], &object["body"]), "malformed event: {object}");
        for (name, field) in object.as_object().unwrap().iter().filter(|(_, field)| !field.is_null()) {
            let is_valid = match name.as_str() {
                "mcpFact" => is_fact(field),
                "mcpParameter" | "mcpTopLevel" | "mcpTrace" | "mcpMain" | "mcpDismiss" => field.is_boolean(),
                "mcpScope" => field.is_i64() || field.is_u64(),
                // In a request it is the budget.
                "mcpContent" => field.is_u64() || is_node(field),
                _ => true,
            };
            assert!(is_valid, "malformed {name} in {object}");
        }
    }
}

fn is_valid_event(name: &Value, body: &Value) -> bool {
    let is_reading = |reading: &Value| reading["value"].is_string() != reading["error"].is_string();
    match name.as_str().unwrap_or_default() {
        "mcpRecord" => body["key"].is_u64() && body["values"].as_array().is_some_and(|all| all.iter().all(is_reading)),
        "mcpFact" => body["key"].is_u64() && is_fact(&body["fact"]),
        "mcpUndebugged" | "mcpBlind" => body["reason"].is_string(),
        "mcpTrace" => match body["kind"].as_str().unwrap_or_default() {
            "entered" => true,
            "line" => body["frame"]["line"].is_u64() && body["locals"].is_array(),
            "thrown" | "raised" => body["exception"]["type"].is_string() && body["exception"]["message"].is_string(),
            "yielded" => body["value"]["value"].is_string(),
            "returned" => body["value"].is_null() || body["value"]["value"].is_string(),
            "lost" => body["reason"].is_string(),
            _ => false,
        },
        _ => true,
    }
}

fn is_fact(value: &Value) -> bool {
    FACTS.iter().any(|fact| value == fact)
}

/// No text in these programs has `0x` or ends in ` more`, so those are an address and a cut.
fn is_node(node: &Value) -> bool {
    let is_field =
        |pair: &Value| matches!(pair.as_array().map(Vec::as_slice), Some([Value::String(_), part]) if is_node(part));
    match node {
        Value::Null => true,
        Value::String(text) => !text.contains("0x") && !text.ends_with(" more"),
        _ => match (node["items"].as_array(), node["fields"].as_array()) {
            (Some(items), None) => node["type"].is_string() && items.iter().all(is_node),
            (None, Some(fields)) => node["type"].is_string() && fields.iter().all(is_field),
            _ => false,
        },
    }
}
