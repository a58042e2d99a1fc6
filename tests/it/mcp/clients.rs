//! The official TypeScript and Python clients each complete a debug session.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, command, require, run, tool};

/// A script under tests/clients, ready for its arguments.
pub fn script(name: &str) -> Command {
    let mut command = command(if name.ends_with(".py") { tool("venv/bin/python") } else { tool("node22/bin/node") });
    command.arg(format!("{}/tests/clients/{name}", env!("CARGO_MANIFEST_DIR")));
    command.env("NODE_PATH", tool("npm/node_modules"));
    command
}

/// Has one client debug a program through each `[transport, server]`, and checks what it saw.
pub fn debug_with(name: &str, flavour: &str, revision: &str, ways: &[[&str; 2]]) {
    if !require("python") || (name.ends_with(".cjs") && !require("npm")) {
        return;
    }
    let project = Project::new();
    let program = project.write("total.py", "prices = [3, 4]\ntotal = sum(prices)\nprint('total', total)\n");
    for way in ways {
        let seen: Value = serde_json::from_str(&run(script(name).arg(flavour).args(way).arg(&program))).unwrap();
        let expected = json!({
            "revision": revision, "listed": true, "line": 3, "total": "7", "doubled": "14", "refused": true,
            "exitCode": 0, "updated": true, "transcript": "total 7\n",
        });
        assert_eq!(seen, expected, "over {}", way[0]);
    }
}

const STDIO: &[[&str; 2]] = &[["stdio", env!("CARGO_BIN_EXE_mcp-debugger")]];

#[test]
fn the_typescript_sdk_debugs_over_stdio() {
    debug_with("session.cjs", "v1", "2025-11-25", STDIO);
}

#[test]
fn the_typescript_client_debugs_over_stdio_in_the_modern_era() {
    debug_with("session.cjs", "v2", super::MODERN, STDIO);
}

#[test]
fn the_python_client_debugs_over_stdio_in_both_eras() {
    debug_with("session.py", "auto", super::MODERN, STDIO);
    debug_with("session.py", "legacy", "2025-11-25", STDIO);
}
