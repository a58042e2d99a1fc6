//! [`json!`], with the syntax and the result of `serde_json`'s. That one puts some 250 bytes of code in place for each
//! field, and this one a call.

use serde::Serialize;
use serde_json::{Map, Value};

/// [`Serialize`] as a trait object.
pub trait Plain {
    fn value(&self) -> Value;
}

impl<T: Serialize> Plain for T {
    fn value(&self) -> Value {
        serde_json::to_value(self).expect("it has a form in JSON")
    }
}

pub enum Part<'a> {
    Nested(Value),
    Plain(&'a dyn Plain),
}

impl Part<'_> {
    pub fn into_value(self) -> Value {
        match self {
            Self::Nested(value) => value,
            Self::Plain(plain) => plain.value(),
        }
    }

    #[inline(never)]
    pub fn put_in(self, fields: &mut Map<String, Value>, name: &str) {
        fields.insert(name.to_owned(), self.into_value());
    }

    #[inline(never)]
    pub fn push_on(self, items: &mut Vec<Value>) {
        items.push(self.into_value());
    }
}

/// A name that is more than one token needs parentheses.
macro_rules! json {
    (@part null) => { $crate::json::Part::Nested(serde_json::Value::Null) };
    (@part {$($fields:tt)*}) => { $crate::json::Part::Nested($crate::json::json!({$($fields)*})) };
    (@part [$($items:tt)*]) => { $crate::json::Part::Nested($crate::json::json!([$($items)*])) };
    (@part $value:expr) => { $crate::json::Part::Plain(&$value) };

    (@fields $fields:ident) => {};
    (@fields $fields:ident $name:tt: $value:tt $(, $($rest:tt)*)?) => {
        $crate::json::json!(@part $value).put_in(&mut $fields, &$name);
        $crate::json::json!(@fields $fields $($($rest)*)?);
    };
    (@fields $fields:ident $name:tt: $value:expr $(, $($rest:tt)*)?) => {
        $crate::json::json!(@fields $fields $name: $value, $($($rest)*)?);
    };

    (@items $items:ident) => {};
    (@items $items:ident $value:tt $(, $($rest:tt)*)?) => {
        $crate::json::json!(@part $value).push_on(&mut $items);
        $crate::json::json!(@items $items $($($rest)*)?);
    };
    (@items $items:ident $value:expr $(, $($rest:tt)*)?) => {
        $crate::json::json!(@items $items $value, $($($rest)*)?);
    };

    (null) => { serde_json::Value::Null };
    ({}) => { serde_json::Value::Object(serde_json::Map::new()) };
    ([]) => { serde_json::Value::Array(Vec::new()) };
    ({$($rest:tt)+}) => {{
        let mut fields = serde_json::Map::new();
        $crate::json::json!(@fields fields $($rest)+);
        serde_json::Value::Object(fields)
    }};
    ([$($rest:tt)+]) => {{
        let mut items = Vec::new();
        $crate::json::json!(@items items $($rest)+);
        serde_json::Value::Array(items)
    }};
    ($value:expr) => { $crate::json::Plain::value(&$value) };
}

pub(crate) use json;

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    #[test]
    fn it_agrees_with_serde_json() {
        macro_rules! compare {
            ($($json:tt)*) => { assert_eq!(super::json!($($json)*), serde_json::json!($($json)*)) };
        }
        let (name, fields, shared) = ("n".to_owned(), [1, 2], Mutex::new(3));
        compare!({"a": null, "b": {"c": [], "d": {}}, (name.clone()): -1, "a": fields.len() + 1, "e": None::<u8>,});
        compare!([null, [fields, {"a": true}], 1.5, name, -2,]);
        compare!(name);
        // A temporary ends with its field.
        compare!({"a": *shared.try_lock().unwrap(), "b": *shared.try_lock().unwrap()});
    }
}
