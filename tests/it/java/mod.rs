//! Java beyond the scenario table: its commands, classes, expressions, threads and hot swap.

mod attach;
mod breakpoints;
mod build_tools;
mod children;
mod explain;
mod flow;
mod lambdas;
mod launch;
mod redefine;
mod stops;
mod undisturbed;
mod values;
mod wrapped;

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::support::{Client, command, line_of, program, require, run};

fn source(file: &str) -> String {
    program(&format!("java/{file}"))
}

fn line(file: &str, marker: &str) -> u64 {
    line_of(source(file), &format!("// @{marker}"))
}

/// A breakpoint on the marked line.
fn at(file: &str, marker: &str) -> Value {
    json!({"file": source(file), "line": line(file, marker)})
}

fn javac(flags: &[&str], out: &str, files: &[String]) {
    run(command("javac").args(["-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-d", out]).args(flags).args(files));
}

/// The folder in which the programs are compiled, once.
fn classes() -> &'static str {
    static CLASSES: OnceLock<String> = OnceLock::new();
    CLASSES.get_or_init(|| {
        let out = format!("{}/java-classes", env!("CARGO_TARGET_TMPDIR"));
        let files = [
            "Values.java",
            "Threads.java",
            "Faults.java",
            "Family.java",
            "Flow.java",
            "Effects.java",
            "Cleanup.java",
            "Unwinds.java",
            "Streams.java",
            "shop/Shop.java",
            "shop/Till.java",
        ];
        javac(&["-g"], &out, &files.map(source));
        out
    })
}

/// The launch arguments for a compiled main class and its arguments, with `more` added.
fn launching(main: &str, mut more: Value) -> Value {
    more["command"] = json!(format!("java -cp '{}' {main}", classes()));
    more["cwd"] = json!(program("java"));
    more
}

/// A client and the first report, or `None` without a JDK.
fn debug(main: &str, more: Value) -> Option<(Client, Value)> {
    require("java").then(|| {
        let client = Client::start();
        let report = client.until_stop("debug_command", launching(main, more));
        (client, report)
    })
}

fn resume(client: &Client, tool: &str) -> Value {
    client.until_stop(tool, json!({}))
}

/// Everything that the program has printed.
fn transcript(client: &Client) -> String {
    let output = client.call("get_output", json!({}));
    output["entries"].as_array().unwrap().iter().map(|entry| entry["output"].as_str().unwrap()).collect()
}
