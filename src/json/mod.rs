//! JSON whose objects keep their order, and [`records!`], which declares the types that replies are made of.

mod literal;

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

pub(crate) use literal::{Part, Plain, json};

#[doc(hidden)]
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Json {
    /// As a field it is left out.
    #[default]
    Absent,
    Bool(bool),
    Number(Number),
    Text(String),
    List(Vec<Json>),
    Object(Fields),
}

#[doc(hidden)]
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fields(pub Vec<(String, Json)>);

pub trait ToJson {
    fn to_json(&self) -> Json;

    /// Its length on the wire.
    fn size(&self) -> usize {
        self.to_json().size()
    }

    fn to_value(&self) -> Value {
        serde_json::to_value(self.to_json()).unwrap_or_default()
    }
}

/// The methods that take a `name` are the ways in which [`records!`] adds a field.
#[doc(hidden)]
impl Fields {
    pub fn plainly(&mut self, name: &str, value: &dyn ToJson) {
        self.set(camel_case(name), value.to_json());
    }

    /// Leaves out `false`, 0, and an empty text, list or object.
    pub fn unless_empty(&mut self, name: &str, value: &dyn ToJson) {
        let value = value.to_json();
        let is_empty = match &value {
            Json::Absent => true,
            Json::Bool(flag) => !flag,
            Json::Number(number) => number.as_u64() == Some(0),
            Json::Text(text) => text.is_empty(),
            Json::List(items) => items.is_empty(),
            Json::Object(fields) => fields.0.is_empty(),
        };
        if !is_empty {
            self.set(camel_case(name), value);
        }
    }

    /// Adds the value's own fields at this level.
    pub fn inline(&mut self, _name: &str, value: &dyn ToJson) {
        if let Json::Object(Fields(fields)) = value.to_json() {
            fields.into_iter().for_each(|(name, value)| self.set(name, value));
        }
    }

    /// A name that is there already keeps its place.
    pub fn set(&mut self, name: String, value: Json) {
        if value == Json::Absent {
            return;
        }
        match self.get_mut(&name) {
            Some(earlier) => *earlier = value,
            None => self.0.push((name, value)),
        }
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Json> {
        self.0.iter_mut().find(|(known, _)| known == name).map(|(_, value)| value)
    }
}

impl<T: ToJson> FromIterator<(String, T)> for Fields {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        let mut fields = Self::default();
        entries.into_iter().for_each(|(name, value)| fields.set(name, value.to_json()));
        fields
    }
}

/// A Rust field's name as it is on the wire.
pub fn camel_case(name: &str) -> String {
    let mut words = name.trim_start_matches("r#").split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    }
    camel
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent => serializer.serialize_none(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(Fields(fields)) => serializer.collect_map(fields.iter().map(|(name, value)| (name, value))),
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

macro_rules! conversions {
    ($($($type:ty),* => |$value:ident| $json:expr;)*) => {$(
        conversions!(@each [$($type),*] $value $json);
    )*};
    (@each [$($type:ty),*] $value:ident $json:expr) => {$(
        impl ToJson for $type {
            fn to_json(&self) -> Json {
                let $value = self;
                $json
            }
        }
    )*};
}

conversions! {
    Fields => |fields| Json::Object(fields.clone());
    bool => |flag| Json::Bool(*flag);
    u16, u32, u64, usize, i32, i64 => |number| Json::Number((*number).into());
    String, &str => |text| Json::Text((*text).to_string());
}

impl ToJson for Json {
    fn to_json(&self) -> Json {
        self.clone()
    }

    fn size(&self) -> usize {
        serde_json::to_vec(self).map_or(0, |text| text.len())
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn to_json(&self) -> Json {
        self.as_ref().map_or(Json::Absent, T::to_json)
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn to_json(&self) -> Json {
        Json::List(self.iter().map(T::to_json).collect())
    }
}

/// Declares structs that become JSON objects with their fields in the order written, in camel case. A field that is
/// `None` is left out. `as unless_empty` or `as inline` after its type chooses another method of [`Fields`].
macro_rules! records {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident {
        $($(#[doc = $doc:literal])* $field:ident: $type:ty $(as $how:ident)?,)*
    })*) => {$(
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[doc = $doc])* pub $field: $type,)*
        }

        impl $crate::json::ToJson for $name {
            fn to_json(&self) -> $crate::json::Json {
                let mut fields = $crate::json::Fields::default();
                $($crate::json::records!(@add fields, $field, self.$field $(, $how)?);)*
                $crate::json::Json::Object(fields)
            }
        }
    )*};
    (@add $fields:ident, $field:ident, $value:expr) => {
        $fields.plainly(stringify!($field), &$value)
    };
    (@add $fields:ident, $field:ident, $value:expr, $how:ident) => {
        $fields.$how(stringify!($field), &$value)
    };
}

pub(crate) use records;

#[cfg(test)]
mod tests {
    use super::*;

    records! {
        struct Inner {
            r#type: &'static str,
        }

        struct Outer {
            zebra_count: u64,
            absent: Option<u64>,
            inner: Inner as inline,
            empty: Vec<u64> as unless_empty,
            apples: Vec<u64>,
        }
    }

    #[test]
    fn a_record_keeps_its_order_and_leaves_out_what_is_absent() {
        let record =
            Outer { zebra_count: 0, absent: None, inner: Inner { r#type: "t" }, empty: vec![], apples: vec![] };
        assert_eq!(record.to_json().to_string(), r#"{"zebraCount":0,"type":"t","apples":[]}"#);
    }
}
