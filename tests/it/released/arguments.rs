//! The tools and their arguments, as arguments.txt lists them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Client, Server};

#[derive(Debug, Default)]
struct Argument {
    kind: String,
    required: bool,
    /// Empty where any value is allowed.
    choices: Vec<String>,
}

/// By path: `breakpoints.line` is the `line` of each item of `breakpoints`.
type Arguments = BTreeMap<String, Argument>;

fn released() -> BTreeMap<&'static str, Arguments> {
    let mut tools = BTreeMap::new();
    let mut tool = "";
    for word in include_str!("arguments.txt").lines().skip(1).flat_map(str::split_whitespace) {
        let Some((path, rest)) = word.split_once(':') else {
            tool = word;
            tools.insert(tool, Arguments::new());
            continue;
        };
        let (kind, choices) = rest.split_once('=').unwrap_or((rest, ""));
        let choices = choices.split_terminator('|').map(str::to_owned).collect();
        let argument = Argument { kind: kind.to_owned(), required: path.ends_with('*'), choices };
        tools.get_mut(tool).unwrap().insert(path.trim_end_matches('*').to_owned(), argument);
    }
    tools
}

fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap().to_owned()).collect()
}

fn flatten(schema: &Value, prefix: &str, arguments: &mut Arguments) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let item = property.get("items").unwrap_or(property);
        let kind = item["type"].as_str().unwrap();
        let argument = Argument {
            kind: if property["type"] == "array" { format!("[{kind}]") } else { kind.to_owned() },
            required: strings(&schema["required"]).contains(name),
            choices: strings(&item["enum"]),
        };
        arguments.insert(format!("{prefix}{name}"), argument);
        flatten(item, &format!("{prefix}{name}."), arguments);
    }
}

/// The input schema of each tool that the server lists.
pub fn listed(client: &Client) -> BTreeMap<String, Value> {
    let response = client.request("tools/list", json!({}));
    let tools = response["result"]["tools"].as_array().unwrap();
    tools.iter().map(|tool| (tool["name"].as_str().unwrap().to_owned(), tool["inputSchema"].clone())).collect()
}

pub fn released_tools() -> Vec<&'static str> {
    released().into_keys().collect()
}

#[test]
fn every_tool_takes_its_arguments_and_requires_no_more() {
    let listed = listed(&Client::start());
    for (tool, before) in released() {
        let mut now = Arguments::new();
        flatten(listed.get(tool).unwrap_or_else(|| panic!("the tool {tool} has gone")), "", &mut now);
        for (path, old) in &before {
            let new = now.get(path).unwrap_or_else(|| panic!("{tool} has lost the argument {path}"));
            assert_eq!(new.kind, old.kind, "the type of {tool}'s {path}");
            let kept = !old.choices.is_empty() && old.choices.iter().all(|choice| new.choices.contains(choice));
            assert!(new.choices.is_empty() || kept, "{tool}'s {path} was {old:?}, and is now {new:?}");
        }
        for (path, _) in now.iter().filter(|(_, argument)| argument.required) {
            let inside_a_new_one = path.rsplit_once('.').is_some_and(|(parent, _)| !before.contains_key(parent));
            let was_required = before.get(path).is_some_and(|old| old.required);
            assert!(was_required || inside_a_new_one, "{tool}'s {path} has become required");
        }
    }
}

#[test]
fn the_compact_list_keeps_its_tools() {
    let listed = listed(&Server::new().args(["--tools", "compact"]).start());
    let released = "debug_command explain_failure trace_calls trace_values trace_function diagnose_hang \
                    continue_execution step_over step_into step_out wait_for_stop set_breakpoint \
                    evaluate_expression get_output close_debug_session";
    for tool in released.split(' ') {
        assert!(listed.contains_key(tool), "--tools compact has lost {tool}");
    }
}
