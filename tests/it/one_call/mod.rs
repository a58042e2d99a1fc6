//! The tools that answer a question in one call.

mod by_stepping;
mod hangs;
mod jobs;
mod table;
mod unusual;

use serde_json::{Value, json};

use crate::support::{Project, command, run};

/// Generous, so that a busy machine does not cut an answer short.
const WAIT_MS: u64 = 110_000;

/// Builds one source file of `project`, if its language needs that, and gives the command that runs it.
fn runner(project: &Project, file: &str) -> String {
    let (stem, extension) = file.split_once('.').unwrap();
    let build = |words: &[&str]| run(command(words[0]).args(&words[1..]).arg(file).current_dir(project.root()));
    match extension {
        "py" => return format!("python {file}"),
        "js" => return format!("node {file}"),
        "rb" => return format!("ruby {file}"),
        "go" => return format!("go run {file}"),
        "c" => build(&["gcc", "-g", "-o", stem]),
        "rs" => build(&["rustc", "-g"]),
        _ => build(&["javac", "-g"]),
    };
    if extension == "java" { format!("java -cp . {stem}") } else { format!("./{stem}") }
}

fn launch(project: &Project, command: &str, mut more: Value) -> Value {
    (more["command"], more["cwd"]) = (json!(command), json!(project.root()));
    more.as_object_mut().unwrap().entry("waitMs").or_insert(json!(WAIT_MS));
    more
}

/// Each value that a trace's steps gave to `name`, in order.
fn values_of(trace: &Value, name: &str) -> Vec<String> {
    trace["steps"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|step| Some(step["changed"][name].as_str()?.to_owned()))
        .collect()
}
