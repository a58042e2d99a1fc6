//! The official clients and the official conformance suite, over HTTP.

use super::wire::Http;
use crate::mcp::MODERN;
use crate::mcp::clients::debug_with;
use crate::support::{Project, command, require, run, tool};

fn debug_over_both(script: &str, flavour: &str, revision: &str) {
    let http = Http::start();
    debug_with(script, flavour, revision, &[["http", &http.url("/mcp")], ["sse", &http.url("/sse")]]);
}

#[test]
fn the_typescript_sdk_debugs_over_both_transports() {
    debug_over_both("session.cjs", "v1", "2025-11-25");
}

#[test]
fn the_typescript_client_debugs_over_both_transports_in_the_modern_era() {
    debug_over_both("session.cjs", "v2", MODERN);
}

#[test]
fn the_python_client_debugs_over_both_transports_in_both_eras() {
    debug_over_both("session.py", "auto", MODERN);
    debug_over_both("session.py", "legacy", "2025-11-25");
}

/// The suite's other scenarios call its own fixture tools, prompts and resources, or capabilities we do not declare.
fn conform(revision: &str, own: &[&str]) {
    if !require("npm") {
        return;
    }
    let (http, scratch) = (Http::start(), Project::new());
    http.call("create_debug_session", serde_json::json!({"language": "mock"}));
    let common =
        ["tools-list", "prompts-list", "resources-list", "server-sse-multiple-streams", "dns-rebinding-protection"];
    for scenario in common.iter().chain(own) {
        let mut suite = command(tool("npm/node_modules/.bin/conformance"));
        suite.current_dir(scratch.root()).args(["server", "--url", &http.url("/mcp")]);
        suite.args(["--spec-version", revision, "--scenario", scenario, "--expected-failures"]);
        let report = run(suite.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/conformance.yml")));
        assert!(report.contains("Passed: ") && !report.contains("Passed: 0/"), "{scenario} checked nothing:\n{report}");
    }
}

#[test]
fn the_conformance_suite_passes_for_the_legacy_era() {
    conform("2025-11-25", &["server-initialize", "server-session-lifecycle", "ping"]);
}

#[test]
fn the_conformance_suite_passes_for_the_modern_era() {
    conform(MODERN, &["server-stateless", "caching", "http-header-validation", "sep-2164-resource-not-found"]);
}
