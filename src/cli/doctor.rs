//! The text of `doctor` and `check-rust-binary`.

use serde_json::Value;

use super::view::harmless;

pub fn report_text(report: &Value) -> String {
    let mut lines = Vec::from_iter(report["system"].as_str().map(str::to_owned));
    for language in items(&report["languages"]) {
        let state = if language["available"] == true { "ready" } else { "not ready" };
        lines.push(format!("{} ({}): {state}", text(&language["displayName"]), text(&language["language"])));
        let found = items(&language["found"]);
        lines.extend(found.map(|found| format!("  {}: {}", text(&found["name"]), text(&found["path"]))));
        lines.extend(["note", "fix"].iter().filter_map(|key| Some(format!("  {key}: {}", language[key].as_str()?))));
        let run = &language["run"];
        lines.extend(match (run["works"].as_bool(), run["error"].as_str()) {
            (Some(true), _) => vec![format!("  run: works ({} ms)", run["ms"])],
            (Some(false), Some(error)) => format!("  run: FAILED: {error}").lines().map(harmless).collect(),
            _ => run["skipped"].as_str().map(|reason| format!("  run: skipped, since {reason}")).into_iter().collect(),
        });
    }
    lines.join("\n")
}

pub fn has_failed_run(report: &Value) -> bool {
    items(&report["languages"]).any(|language| language["run"]["works"] == false)
}

pub fn binary_text(report: &Value) -> String {
    let fields = [("Path", "path"), ("Format", "format"), ("Debug info", "debugInfo"), ("Usable", "usable")];
    let lines = fields.map(|(label, key)| format!("{label}: {}\n", text(&report[key])));
    lines.concat() + text(&report["message"])
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    match value {
        Value::Bool(true) => "yes",
        Value::Bool(false) => "no",
        _ => value.as_str().unwrap_or("unknown"),
    }
}
