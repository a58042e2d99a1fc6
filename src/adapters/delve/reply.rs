//! One of Delve's replies. It stays text until its type is known, since most of what it holds is never looked at.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::{Attempt, Result, bail};

#[derive(Deserialize)]
pub struct Reply {
    pub id: u64,
    error: Option<String>,
    #[serde(skip)]
    text: String,
}

impl Reply {
    /// Go writes an empty list as null. Such a field is renamed here, and so reads as absent.
    pub fn parse(line: &str) -> Option<Self> {
        let mut text = String::with_capacity(line.len());
        for part in line.split_inclusive(r#"":null"#) {
            // Within a string, a quote has a backslash before it.
            match part.strip_suffix(r#"":null"#).filter(|key| !key.ends_with('\\')) {
                Some(key) => text.extend([key, r#" (null)":0"#]),
                None => text.push_str(part),
            }
        }
        Some(Self { text, ..serde_json::from_str(line).ok()? })
    }

    /// One field of its result, or Delve's words for the failure.
    pub fn read<T: DeserializeOwned + Default>(&self, field: &str) -> Result<T> {
        if let Some(words) = &self.error {
            // When Delve itself panics, its stack follows.
            bail!("{}", words.split("\ngoroutine ").next().unwrap_or(words));
        }
        let field = Field { path: &["result", field], wanted: PhantomData };
        field.deserialize(&mut serde_json::Deserializer::from_str(&self.text)).attempt("read Delve's answer")
    }
}

/// Reads the value at a path of keys, and passes over the rest.
struct Field<'a, T> {
    path: &'a [&'a str],
    wanted: PhantomData<T>,
}

impl<'de, T: DeserializeOwned + Default> DeserializeSeed<'de> for Field<'_, T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> std::result::Result<T, D::Error> {
        if self.path.is_empty() { T::deserialize(input) } else { input.deserialize_map(self) }
    }
}

impl<'de, T: DeserializeOwned + Default> Visitor<'de> for Field<'_, T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut fields: M) -> std::result::Result<T, M::Error> {
        let mut found = T::default();
        while let Some(key) = fields.next_key::<String>()? {
            match self.path.split_first() {
                Some((first, path)) if key == *first => found = fields.next_value_seed(Field { path, ..self })?,
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::super::api::Variable;
    use super::Reply;

    #[test]
    fn null_is_absent_except_within_a_string() {
        let line =
            r#"{"id":7,"result":{"Variable":{"value":"{\"a\":null}\\","children":null},"More":null},"error":null}"#;
        let reply = Reply::parse(line).unwrap();
        let value: Variable = reply.read("Variable").unwrap();
        assert_eq!((reply.id, value.value.as_str(), value.children.len()), (7, r#"{"a":null}\"#, 0));
        assert_eq!(reply.read::<Vec<String>>("More"), Ok(vec![]));
    }
}
