//! The built-in Node adapter, beyond the scenario table. Each test runs on Node 20 and on Node 22.

pub mod attach;
pub mod breakpoints;
mod exceptions;
mod explain;
mod expressions;
mod failures;
mod launch;
mod modules;
mod runners;
pub mod running;
mod timeouts;
mod traces;
mod typescript;
mod values;
mod watches;
mod wrappers;

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, assert_has, line_of, require, tool};

/// A server that runs one Node, and a copy of a folder of programs.
struct Bench {
    node: &'static str,
    client: Client,
    project: Project,
}

fn on_each_node(folder: &str, test: impl Fn(&Bench)) {
    for node in ["node20", "node22"] {
        on_one_node(node, folder, &test);
    }
}

/// For what does not depend on Node's version, or takes too many launches to run twice.
fn on_one_node(node: &'static str, folder: &str, test: impl Fn(&Bench)) {
    if require(node) {
        println!("on {node}");
        let project = Project::copy_of(&format!("javascript/{folder}"));
        test(&Bench { node, client: Server::new().prefer(node).start(), project });
    }
}

impl Bench {
    /// Gives the project tsx, TypeScript, Jest, Mocha and Vitest, if they are installed.
    fn has_packages(&self) -> bool {
        require("npm") && symlink(tool("npm/node_modules"), self.project.path("node_modules")).is_ok()
    }

    /// Gives it web frameworks, webpack, TypeScript 5, Jest 29, Jasmine and tape instead.
    fn has_frameworks(&self) -> bool {
        let modules = self.project.path("node_modules");
        require("npm-frameworks") && symlink(tool("npm-frameworks/node_modules"), modules).is_ok()
    }

    fn at(&self, file: &str, marker: &str) -> Value {
        let file = self.project.path(file);
        json!({"line": line_of(&file, marker), "file": file})
    }

    /// Ends any earlier session, and runs the command to its first stop or its end.
    #[track_caller]
    fn debug(&self, command: &str, mut arguments: Value) -> Value {
        self.client.try_call("close_debug_session", json!({})).ok();
        (arguments["command"], arguments["cwd"]) = (command.into(), self.project.root().into());
        self.client.until_stop("debug_command", arguments)
    }

    #[track_caller]
    fn debug_to(&self, command: &str, file: &str, marker: &str) -> Value {
        let report = self.debug(command, json!({"breakpoints": [self.at(file, marker)]}));
        self.assert_stop(&report, "breakpoint", file, marker);
        report
    }

    #[track_caller]
    fn trace(&self, command: &str, function: &str) -> Value {
        self.run("trace_function", command, json!({"function": function}))
    }

    /// Calls a tool that runs the command to its end.
    #[track_caller]
    fn run(&self, tool: &str, command: &str, mut arguments: Value) -> Value {
        (arguments["command"], arguments["cwd"]) = (command.into(), self.project.root().into());
        arguments["waitMs"] = 100_000.into();
        self.client.call(tool, arguments)
    }

    #[track_caller]
    fn go(&self, tool: &str) -> Value {
        self.client.until_stop(tool, json!({}))
    }

    #[track_caller]
    fn assert_stop(&self, report: &Value, reason: &str, file: &str, marker: &str) {
        assert_has(report, json!({"state": "paused", "reason": reason, "location": self.at(file, marker)}));
    }

    fn output(&self, category: &str) -> String {
        let page = self.client.call("get_output", json!({"limit": 1000}));
        let entries = page["entries"].as_array().unwrap().iter().filter(|entry| entry["category"] == category);
        entries.map(|entry| entry["output"].as_str().unwrap()).collect()
    }
}
