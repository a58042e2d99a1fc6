//! Go, beyond the scenario table.

mod attach;
pub mod beat;
mod children;
mod commands;
mod explain;
mod failures;
mod flow;
mod install;
mod running;
mod wrappers;

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::support::{Client, assert_has, command, line_of, program, require, run};

const MAIN: &str = "cmd/shop/main.go";

fn shop(file: &str) -> String {
    program(format!("go/shop/{file}").trim_end_matches('/'))
}

fn at(file: &str, marker: &str) -> Value {
    json!({"file": shop(file), "line": line_of(shop(file), marker)})
}

fn store(file: &str) -> String {
    program(format!("go/store/{file}").trim_end_matches('/'))
}

fn in_store(file: &str, marker: &str) -> Value {
    json!({"file": store(file), "line": line_of(store(file), marker)})
}

/// Continues to the end. Gives the reports of the stops, and the last one.
fn all_stops(client: &Client, launch: Value) -> (Vec<Value>, Value) {
    let (mut stops, mut report) = (vec![], client.until_stop("debug_command", launch));
    while report["state"] == "paused" {
        stops.push(report);
        report = client.until_stop("continue_execution", json!({}));
    }
    client.call("close_debug_session", json!({}));
    (stops, report)
}

fn client() -> Option<Client> {
    require("go").then(Client::start)
}

fn build(folder: &str, binary: &str, flags: &[&str]) {
    let mut go = command("go");
    run(go.args(["build", "-gcflags=all=-N -l", "-o", binary]).args(flags).current_dir(folder));
}

fn binary() -> &'static str {
    static BUILT: OnceLock<String> = OnceLock::new();
    BUILT.get_or_init(|| {
        let binary = format!("{}/go-shop", env!("CARGO_TARGET_TMPDIR"));
        build(&shop("cmd/shop"), &binary, &[]);
        binary
    })
}

fn launch(client: &Client, mode: &str, breakpoints: &[Value]) -> Value {
    client.until_stop("debug_command", json!({"command": format!("'{}' {mode}", binary()), "breakpoints": breakpoints}))
}

#[track_caller]
fn assert_stop(report: &Value, reason: &str, file: &str, marker: &str) {
    assert_has(report, json!({"state": "paused", "reason": reason, "location": at(file, marker)}));
}
