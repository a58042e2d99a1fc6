//! Arguments are declared once: [`arguments!`] yields both the type that a tool takes and its JSON schema.

use serde_json::{Map, Value, json};

use crate::adapters::Exceptions;

pub trait Schema {
    const OPTIONAL: bool = false;
    fn schema() -> Value;
}

macro_rules! schemas {
    ($($type:ty => $schema:tt),* $(,)?) => {
        $(impl Schema for $type {
            fn schema() -> Value {
                json!($schema)
            }
        })*
    };
}

schemas! {
    String => {"type": "string"},
    bool => {"type": "boolean"},
    u64 => {"type": "integer"},
    f64 => {"type": "number"},
    Map<String, Value> => {"type": "object"},
    Exceptions => {"type": "string", "enum": ["uncaught", "all", "none"]},
    SuspendPolicy => {"type": "string", "enum": ["all", "thread"]},
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SuspendPolicy {
    All,
    Thread,
}

impl<T: Schema> Schema for Option<T> {
    const OPTIONAL: bool = true;
    fn schema() -> Value {
        T::schema()
    }
}

impl<T: Schema> Schema for Vec<T> {
    fn schema() -> Value {
        json!({"type": "array", "items": T::schema()})
    }
}

/// An object's schema, in the making.
#[derive(Default)]
pub struct Object {
    properties: Map<String, Value>,
    required: Vec<Value>,
}

impl Object {
    pub fn field<T: Schema>(&mut self, name: &str, description: &str) {
        let mut words = name.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        let name = words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..]);
        let mut schema = T::schema();
        if !description.is_empty() {
            schema["description"] = description.trim().into();
        }
        self.required.extend((!T::OPTIONAL).then(|| name.clone().into()));
        self.properties.insert(name, schema);
    }

    pub fn include<T: Schema>(&mut self) {
        let schema = T::schema();
        self.properties.extend(schema["properties"].as_object().cloned().unwrap_or_default());
        self.required.extend(schema["required"].as_array().cloned().unwrap_or_default());
    }

    pub fn finish(self) -> Value {
        let mut schema = json!({"type": "object", "properties": self.properties});
        if !self.required.is_empty() {
            schema["required"] = self.required.into();
        }
        schema
    }
}

/// Declares argument structs. A field's doc comment is its description. `(name: Other)` after the struct's name
/// includes the fields of `Other` at the same level.
macro_rules! arguments {
    ($(struct $name:ident $(($($part:ident: $part_type:ty),*))? {
        $($(#[doc = $doc:literal])* $field:ident: $type:ty,)*
    })*) => {$(
        #[derive(Debug, Clone, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[serde(flatten)] pub $part: $part_type,)*)?
            $($(#[doc = $doc])* pub $field: $type,)*
        }

        impl $crate::tools::schema::Schema for $name {
            fn schema() -> serde_json::Value {
                let object = std::cell::RefCell::new($crate::tools::schema::Object::default());
                $($(object.borrow_mut().include::<$part_type>();)*)?
                $(object.borrow_mut().field::<$type>(stringify!($field), concat!($($doc),*));)*
                object.into_inner().finish()
            }
        }
    )*};
}

pub(super) use arguments;

arguments! {
    struct Nothing {}
}
