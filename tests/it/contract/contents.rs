//! Contents: values in full.

use serde_json::{Value, json};

use super::{Fixture, grammar};

/// Before a step the core asks for the contents of the locals.
pub fn of_locals(fixture: &Fixture) {
    fixture.launch("values", &[fixture.at("@values", json!({}))]);
    fixture.go("step_over");
    let wire = fixture.wire();
    let content = |name: &str| {
        let local = wire.objects().find(|object| object["name"] == name && object.get("mcpContent").is_some());
        &local.unwrap_or_else(|| panic!("{name} came without its content"))["mcpContent"]
    };
    let numbers: Vec<String> = (1000..2000).map(|number| number.to_string()).collect();
    assert!(content("numbers")["items"] == json!(numbers), "numbers: {:.200}", content("numbers").to_string());
    assert!(content("text").is_string(), "text: {}", content("text"));
    assert_eq!(content("texts")["items"].as_array().map(Vec::len), Some(1), "texts");
    let ring = content("ring").to_string();
    assert!(ring.contains(r#""7""#) && ring.contains(r#""(cycle)""#), "ring: {ring}");
    if !fixture.subject.reads_every_object {
        assert_eq!(*content("table"), Value::Null, "a map that is not read whole");
    } else if fixture.subject.has_maps {
        let fields = content("table")["fields"].as_array().expect("a map has fields");
        let pair = |field: &Value| {
            let key = grammar::numbers(field[0].as_str()?).next()?;
            Some((key, field[1].as_str()?.parse::<usize>().ok()?))
        };
        let mut pairs: Vec<_> = fields.iter().filter_map(pair).collect();
        pairs.sort_unstable();
        assert!(pairs.into_iter().eq((0..1000).map(|key| (key, key + 5000))), "table starts {:?}", fields.first());
    }
}
