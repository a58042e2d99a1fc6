//! Checks replies against replies.json, and tells which of its fields no reply has had.
//!
//! In that file, a key is a tool or, with `@` in front, a shape that several use. A shape is written as:
//!
//! - `"string"`, `"integer"` or `"boolean"`, or several joined by `|`;
//! - `"@name"`, for a shared shape;
//! - `[shape]`, for an array;
//! - an object of fields. Its key `*` stands for any name, and `...` lists shared shapes whose fields it has too.
//!
//! A shared shape's field must be seen in every place that uses the shape. With `?` after its name, one place will do.

use std::collections::BTreeSet;

use serde_json::Value;

pub struct Shapes {
    all: Value,
    seen: BTreeSet<String>,
}

/// Where a shape stands: counted from the tool, and from the innermost shared shape.
#[derive(Clone)]
struct Place {
    in_tool: String,
    in_shared: String,
}

impl Place {
    fn below(&self, step: &str) -> Self {
        let parent = if step.ends_with('?') { &self.in_shared } else { &self.in_tool };
        Self { in_tool: format!("{parent}{step}"), in_shared: format!("{}{step}", self.in_shared) }
    }
}

impl Shapes {
    pub fn released() -> Self {
        Self { all: serde_json::from_str(include_str!("replies.json")).unwrap(), seen: BTreeSet::new() }
    }

    /// Panics if a listed field has another type.
    pub fn record(&mut self, name: &str, reply: &Value) {
        assert!(self.has(name), "replies.json has no {name}");
        let mut found = self.fields(name, Some(reply));
        self.seen.append(&mut found);
    }

    pub fn has(&self, name: &str) -> bool {
        self.all.get(name).is_some()
    }

    pub fn unseen(&self) -> Vec<String> {
        let tools = self.all.as_object().unwrap().keys().filter(|name| !name.starts_with('@'));
        let listed: BTreeSet<_> = tools.flat_map(|tool| self.fields(tool, None)).collect();
        listed.difference(&self.seen).cloned().collect()
    }

    /// The paths of the listed fields that `reply` has. Without a reply, all of them.
    fn fields(&self, name: &str, reply: Option<&Value>) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        self.visit(&self.all[name], reply, &Place { in_tool: name.into(), in_shared: name.into() }, &mut found);
        found
    }

    fn visit(&self, shape: &Value, value: Option<&Value>, place: &Place, found: &mut BTreeSet<String>) {
        let kinds = match shape {
            Value::String(name) if name.starts_with('@') => {
                return self.visit(&self.all[name], value, &Place { in_shared: name.clone(), ..place.clone() }, found);
            }
            Value::String(kinds) => kinds,
            Value::Array(_) | Value::Object(_) => kind_of(shape),
            _ => panic!("{} has no shape", place.in_shared),
        };
        if let Some(value) = value {
            assert!(kinds.split('|').any(|kind| kind == kind_of(value)), "{} was {kinds}: {value}", place.in_tool);
        }
        found.insert(place.in_tool.clone());
        if let Some(item) = shape.get(0) {
            self.visit_each(
                item,
                value.map(|list| list.as_array().unwrap().iter().collect()),
                &place.below("[]"),
                found,
            );
        }
        for (name, field) in shape.as_object().into_iter().flatten() {
            if name == "..." {
                field.as_array().unwrap().iter().for_each(|shared| self.visit(shared, value, place, found));
                continue;
            }
            let members = value.map(|object| match name.as_str() {
                "*" => object.as_object().unwrap().values().collect(),
                _ => object.get(name.trim_end_matches('?')).into_iter().collect(),
            });
            self.visit_each(field, members, &place.below(&format!(".{name}")), found);
        }
    }

    fn visit_each(&self, shape: &Value, values: Option<Vec<&Value>>, place: &Place, found: &mut BTreeSet<String>) {
        match values {
            Some(values) => values.into_iter().for_each(|value| self.visit(shape, Some(value), place, found)),
            None => self.visit(shape, None, place, found),
        }
    }
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "fraction",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
