//! `tools/list`: its size, the shape of its schemas, and the manual's copy of it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Server;

fn listed(mode: &str) -> Vec<Value> {
    let response = Server::new().args(["--tools", mode]).start().request("tools/list", json!({}));
    response["result"]["tools"].as_array().unwrap().clone()
}

fn assert_flat(schema: &Value) {
    assert!(schema["type"].is_string() && (schema["type"] != "array" || schema["items"].is_object()), "{schema}");
    assert!(["$ref", "oneOf", "anyOf", "allOf"].iter().all(|word| schema.get(word).is_none()), "{schema}");
    schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values())
        .chain(schema.get("items"))
        .for_each(assert_flat);
}

#[test]
fn the_list_is_small_and_flat() {
    for (mode, count, bytes) in [("all", 39, 20_000), ("compact", 15, 10_000)] {
        let tools = listed(mode);
        assert_eq!(tools.len(), count);
        assert!(json!(tools).to_string().len() <= bytes, "{mode}: {} bytes", json!(tools).to_string().len());
        for tool in &tools {
            assert_flat(&tool["inputSchema"]);
            assert!(tool["annotations"]["readOnlyHint"].is_boolean(), "{tool}");
        }
    }
    let hidden = Server::new().args(["--tools", "compact"]).start().call("list_debug_sessions", json!({}));
    assert_eq!(hidden["count"], 0);
}

/// The names in backticks, outside parentheses, with `*` kept for required ones.
fn names(cell: &str) -> BTreeSet<String> {
    let outside: String = cell.split(['(', ')']).step_by(2).collect();
    outside.split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

#[test]
fn the_manual_has_every_tool_with_its_arguments() {
    let manual = include_str!("../../../docs/tools.md");
    let rows: Vec<Vec<&str>> = manual
        .lines()
        .filter(|line| line.starts_with("| `") && line.matches(" | ").count() == 2)
        .map(|line| line.split(" | ").collect())
        .collect();
    let shared = names(manual.lines().find_map(|line| line.strip_prefix("Launch arguments: ")).unwrap());
    let (tools, compact) = (listed("all"), listed("compact"));
    assert_eq!(rows.len(), tools.len());
    for tool in &tools {
        let row = rows
            .iter()
            .find(|row| names(row[0]).contains(tool["name"].as_str().unwrap()))
            .unwrap_or_else(|| panic!("no row for {tool}"));
        let mut documented = names(row[1]);
        documented.extend(shared.iter().filter(|_| row[1].contains("launch arguments")).cloned());
        if row[1].contains("launch arguments or") {
            documented = documented.iter().map(|name| name.replace("command*", "command")).collect();
        }
        let schema = &tool["inputSchema"];
        let required =
            |name: &String| schema["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
        let fields = schema["properties"].as_object().unwrap().keys().filter(|name| *name != "sessionId");
        let actual: BTreeSet<_> =
            fields.map(|name| if required(name) { format!("{name}*") } else { name.clone() }).collect();
        assert_eq!(documented, actual, "{}", tool["name"]);
        assert_eq!(row[0].contains('★'), compact.contains(tool), "{}", tool["name"]);
    }
}
