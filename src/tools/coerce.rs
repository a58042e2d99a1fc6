//! Makes arguments fit their schema. Clients often send numbers, lists and objects as strings.

use serde_json::{Map, Value};

use super::schema::{Field, Schema};
use crate::error::{Result, bail, error};
use crate::text;

/// `path` names the value in messages; it is empty for the arguments as a whole.
pub fn coerce(value: Value, schema: &Schema, path: &str) -> Result<Value> {
    Ok(match (schema, unwrap_text(value, schema)) {
        (Schema::Text | Schema::Choice(_), Value::String(text)) => choose(text, schema, path)?,
        (Schema::Text | Schema::Choice(_), plain @ (Value::Number(_) | Value::Bool(_))) => {
            choose(plain.to_string(), schema, path)?
        }
        (Schema::Boolean, Value::Bool(flag)) => flag.into(),
        (Schema::Integer, Value::Number(number)) => {
            let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && *float >= 0.0) else {
                bail!("`{path}` must be a whole number, 0 or more, but is {number}.");
            };
            // Capped where a JSON number stops being exact, so that no sum of arguments overflows.
            (whole as u64).min(1 << 53).into()
        }
        (Schema::List(item_schema), Value::Array(items)) => {
            let fit = |(index, item)| coerce(item, item_schema, &format!("{path}[{index}]"));
            items.into_iter().enumerate().map(fit).collect::<Result<Value>>()?
        }
        (Schema::Map, Value::Object(given)) => fit_fields(given, &[], true, path)?.into(),
        (Schema::Object { fields, is_open }, Value::Object(given)) => fit_fields(given, fields, *is_open, path)?.into(),
        (_, other) => {
            let subject = if path.is_empty() { "The arguments".into() } else { format!("`{path}`") };
            let wanted = schema.type_name();
            let article = if wanted.starts_with(['a', 'i', 'o']) { "an" } else { "a" };
            bail!("{subject} must be {article} {wanted}, not {}.", text::clip(&other.to_string(), 80))
        }
    })
}

/// Reads a string as JSON where something other than a string is wanted.
fn unwrap_text(value: Value, schema: &Schema) -> Value {
    match value {
        Value::String(text) if !matches!(schema, Schema::Text | Schema::Choice(_)) => {
            serde_json::from_str(&text).unwrap_or(Value::String(text))
        }
        other => other,
    }
}

fn choose(text: String, schema: &Schema, path: &str) -> Result<Value> {
    let Schema::Choice(choices) = schema else { return Ok(text.into()) };
    let chosen = choices.iter().find(|choice| choice.eq_ignore_ascii_case(&text));
    chosen
        .map(|choice| choice.as_str().into())
        .ok_or_else(|| error!("`{path}` cannot be \"{}\". Choose from: {}.", text::clip(&text, 80), choices.join(", ")))
}

fn fit_fields(given: Map<String, Value>, fields: &[Field], is_open: bool, path: &str) -> Result<Map<String, Value>> {
    let within = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let mut fitted = Map::new();
    for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        let value = match fields.iter().find(|field| field.name == name) {
            Some(field) => match unwrap_text(value, &field.schema) {
                Value::Null => continue,
                value => coerce(value, &field.schema, &within(&name))?,
            },
            None if is_open => value,
            None => {
                let near = text::nearest(&name, fields.iter().map(|field| field.name.as_str()));
                let advice = near.map_or("This tool takes none.".into(), |near| format!("Did you mean `{near}`?"));
                bail!("Unknown argument `{}`. {advice}", within(&text::clip(&name, 80)))
            }
        };
        fitted.insert(name, value);
    }
    match fields.iter().find(|field| field.is_required && !fitted.contains_key(&field.name)) {
        Some(missing) => bail!("The required argument `{}` is missing.", within(&missing.name)),
        None => Ok(fitted),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::random::Random;

    /// A value that fits `schema`, and the same value with random parts of it turned into strings.
    fn sample(schema: &Schema, random: &mut Random) -> (Value, Value) {
        let (plain, mangled): (Value, Value) = match schema {
            Schema::Text => return [*random.pick(&["12", "true", "null", "[1]", "é"]); 2].map(Value::from).into(),
            Schema::Choice(choices) => return (json!(choices[0]), json!(choices[0])),
            Schema::Boolean => (json!(true), json!(true)),
            Schema::List(item) => {
                let (plain, mangled): (Vec<_>, Vec<_>) = (0..random.below(3)).map(|_| sample(item, random)).unzip();
                (plain.into(), mangled.into())
            }
            Schema::Map | Schema::Object { .. } => {
                let (mut plain, mut mangled) = (json!({}), json!({"absent": null}));
                for field in schema.fields() {
                    if matches!(field.schema, Schema::Integer) && !field.is_required && random.below(4) == 0 {
                        mangled[&field.name] = json!("null");
                    } else {
                        (plain[&field.name], mangled[&field.name]) = sample(&field.schema, random);
                    }
                }
                (plain, mangled)
            }
            Schema::Integer => [random.below(1000); 2].map(Value::from).into(),
        };
        (plain, if random.below(2) == 0 { mangled.to_string().into() } else { mangled })
    }

    #[test]
    fn stringified_arguments_are_restored_at_every_depth() {
        let mut random = Random::new(3);
        for tool in super::super::TOOLS.iter().cycle().take(1000) {
            let (plain, mangled) = sample(&tool.schema, &mut random);
            assert_eq!(coerce(mangled, &tool.schema, ""), Ok(plain), "{}", tool.name);
        }
    }
}
