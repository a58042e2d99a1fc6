//! A trace in a form that a test can write out whole.

use serde_json::Value;

/// One line for each step of a `trace_function` reply that has something to tell, indented by its depth:
/// `source => name=value raised Type returned value`.
pub fn effects(trace: &Value) -> Vec<String> {
    assert_eq!(trace["complete"], true, "{trace}");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut lines = vec![];
    for step in trace["steps"].as_array().unwrap() {
        let changes = ["changed", "changedPaths"].iter().filter_map(|field| step[field].as_object()).flatten();
        let mut parts: Vec<String> = changes.map(|(name, value)| format!("{name}={}", text(value))).collect();
        parts.extend(step.get("raised").map(|raised| format!("raised {}", text(&raised["type"]))));
        parts.extend(step.get("returned").map(|returned| format!("returned {}", text(returned))));
        if !parts.is_empty() {
            let (source, indent) = (text(&step["source"]), "  ".repeat(step["depth"].as_u64().unwrap_or(0) as usize));
            lines.push(format!("{indent}{} => {}", source.split(" //").next().unwrap(), parts.join(" ")));
        }
    }
    lines
}
