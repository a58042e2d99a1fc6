//! Makes arguments fit their schema. Clients often send numbers, lists and objects as strings.

use serde_json::{Map, Value};

use crate::error::{Result, bail, error};
use crate::text;

/// `path` names the value in messages; it is empty for the arguments as a whole.
pub fn coerce(value: Value, schema: &Value, path: &str) -> Result<Value> {
    let wanted = schema["type"].as_str().unwrap_or_default();
    let value = match value {
        Value::String(text) if wanted != "string" => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        other => other,
    };
    Ok(match (wanted, value) {
        ("string", Value::String(text)) => choose(text, schema, path)?,
        ("string", plain @ (Value::Number(_) | Value::Bool(_))) => choose(plain.to_string(), schema, path)?,
        ("boolean", Value::Bool(flag)) => flag.into(),
        ("number", Value::Number(number)) => number.into(),
        ("integer", Value::Number(number)) => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0 && *float >= 0.0).map(|float| float as u64);
            // Capped where a JSON number stops being exact, so that no sum of arguments overflows.
            whole
                .ok_or_else(|| error!("`{path}` must be a whole number, 0 or more, but is {number}."))?
                .min(1 << 53)
                .into()
        }
        ("array", Value::Array(items)) => {
            let fit = |(index, item)| coerce(item, &schema["items"], &format!("{path}[{index}]"));
            items.into_iter().enumerate().map(fit).collect::<Result<Value>>()?
        }
        ("object", Value::Object(fields)) => fit_fields(fields, schema, path)?.into(),
        (_, other) => {
            let subject = if path.is_empty() { "The arguments".into() } else { format!("`{path}`") };
            let article = if wanted.starts_with(['a', 'i', 'o']) { "an" } else { "a" };
            bail!("{subject} must be {article} {wanted}, not {}.", text::clip(&other.to_string(), 80))
        }
    })
}

fn choose(text: String, schema: &Value, path: &str) -> Result<Value> {
    let Some(choices) = schema["enum"].as_array() else { return Ok(text.into()) };
    let choices: Vec<&str> = choices.iter().filter_map(Value::as_str).collect();
    let chosen = choices.iter().find(|choice| choice.eq_ignore_ascii_case(&text));
    chosen
        .map(|choice| (*choice).into())
        .ok_or_else(|| error!("`{path}` cannot be \"{}\". Choose from: {}.", text::clip(&text, 80), choices.join(", ")))
}

fn fit_fields(fields: Map<String, Value>, schema: &Value, path: &str) -> Result<Map<String, Value>> {
    let within = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let open = schema["additionalProperties"] == true || schema["properties"].is_null();
    let mut fitted = Map::new();
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        let value = match schema["properties"].get(&name) {
            Some(schema) => coerce(value, schema, &within(&name))?,
            None if open => value,
            None => {
                let known = schema["properties"].as_object().into_iter().flatten().map(|(known, _)| known.as_str());
                let advice = text::nearest(&name, known)
                    .map_or("This tool takes none.".into(), |near| format!("Did you mean `{near}`?"));
                bail!("Unknown argument `{}`. {advice}", within(&text::clip(&name, 80)))
            }
        };
        fitted.insert(name, value);
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !fitted.contains_key(*name)) {
        Some(name) => bail!("The required argument `{}` is missing.", within(name)),
        None => Ok(fitted),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::random::Random;

    /// A value that fits `schema`, and the same value with random parts of it turned into strings.
    fn sample(schema: &Value, random: &mut Random) -> (Value, Value) {
        let (plain, mangled): (Value, Value) = match schema["type"].as_str().unwrap() {
            "string" => {
                let text = schema
                    .get("enum")
                    .map_or_else(|| json!(random.pick(&["12", "true", "[1]", "é"])), |choices| choices[0].clone());
                return (text.clone(), text);
            }
            "boolean" => [(); 2].map(|()| json!(true)).into(),
            "array" => {
                let (plain, mangled): (Vec<_>, Vec<_>) =
                    (0..random.below(3)).map(|_| sample(&schema["items"], random)).unzip();
                (plain.into(), mangled.into())
            }
            "object" => {
                let (mut plain, mut mangled) = (json!({}), json!({"absent": null}));
                for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                    (plain[name], mangled[name]) = sample(field, random);
                }
                (plain, mangled)
            }
            _ => [random.below(1000); 2].map(Value::from).into(),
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
