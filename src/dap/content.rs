//! A value in full, as opposed to its preview. docs/protocol.md gives the form.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The name of the field that asks for contents with a budget of nodes, and of the field that holds them.
pub const FIELD: &str = "mcpContent";

#[derive(Debug, Clone, PartialEq, Hash)]
pub enum Node {
    Leaf(String),
    Sequence {
        type_name: String,
        items: Vec<Node>,
    },
    /// Each part comes with what it adds to a path.
    Record {
        type_name: String,
        fields: Vec<(String, Node)>,
    },
    Unread,
}

impl Node {
    /// On the wire `null` is a node, so it must not pass for a missing field.
    pub fn deserialize_some<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Value::deserialize(deserializer).map(|value| Some(Self::from_json(value)))
    }

    /// Whatever is malformed counts as not read.
    pub fn from_json(value: Value) -> Self {
        let mut container = match value {
            Value::String(text) => return Self::Leaf(text),
            Value::Object(container) => container,
            _ => return Self::Unread,
        };
        let type_name = container.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
        match (container.remove("items"), container.remove("fields")) {
            (Some(Value::Array(items)), _) => {
                Self::Sequence { type_name, items: items.into_iter().map(Self::from_json).collect() }
            }
            (_, Some(Value::Array(fields))) => match fields.into_iter().map(Self::field_from_json).collect() {
                Some(fields) => Self::Record { type_name, fields },
                None => Self::Unread,
            },
            _ => Self::Unread,
        }
    }

    fn field_from_json(pair: Value) -> Option<(String, Self)> {
        let Value::Array(pair) = pair else { return None };
        let [Value::String(segment), node] = <[Value; 2]>::try_from(pair).ok()? else { return None };
        Some((segment, Self::from_json(node)))
    }
}
