//! A test that goes on after a failure, as a table of cases does. Its third row of six fails, and it then calls `label`.
//! Neither that, nor a function that runs only to word the failure, is a suspect.

use serde_json::json;

use super::WAIT_MS;
use crate::support::{Client, Project, assert_has, require, tool};

fn assert_shows_the_failing_row(toolchains: &[&str], command: &str, rows: u32) {
    if !toolchains.iter().all(|name| require(name)) {
        return;
    }
    let project = Project::copy_of("explain/tables");
    let env = [format!("GEM_PATH={}:", tool("rspec")), format!("NODE_PATH={}", tool("npm-frameworks/node_modules"))];
    let asked = json!({"command": command, "cwd": project.root(), "env": env, "waitMs": WAIT_MS});
    let reply = Client::start().call("explain_failure", asked);
    let calls = json!([{"call": 1}, {"call": 2}, {"call": 3, "args": {"n": "13"}, "returned": "0"}]);
    assert_has(&reply, json!({"complete": true, "suspects": [{"callCount": rows, "calls": calls}]}));
}

#[test]
fn go() {
    assert_shows_the_failing_row(&["go"], "go test ./go", 6);
}

#[test]
fn python_subtests() {
    assert_shows_the_failing_row(&["python"], "python -m unittest test_sizes", 6);
    assert_shows_the_failing_row(&["python"], "pytest -q -p no:cacheprovider test_sizes.py", 6);
}

#[test]
fn tape() {
    assert_shows_the_failing_row(&["node22", "npm-frameworks"], "node sizes.test.js", 6);
}

#[test]
fn rspec_aggregating_failures() {
    assert_shows_the_failing_row(&["ruby", "rspec"], "ruby sizes_spec.rb", 6);
}

#[test]
fn minitest() {
    assert_shows_the_failing_row(&["ruby"], "ruby sizes_test.rb", 3);
}

#[test]
fn googletest() {
    let command = "c++ -g native/sizes_test.cpp -lgtest -lgtest_main -o cases && ./cases";
    assert_shows_the_failing_row(&["cc", "lldb", "gtest"], command, 6);
}

#[test]
fn catch2() {
    let flags = format!("-I'{0}/include' -L'{0}/lib' -Wl,-rpath,'{0}/lib' -lCatch2Main -lCatch2", tool("conda/catch3"));
    let command = format!("c++ -g -DCATCH native/sizes_test.cpp {flags} -o cases && ./cases");
    assert_shows_the_failing_row(&["cc", "lldb", "catch3"], &command, 6);
}

#[test]
fn rust() {
    assert_shows_the_failing_row(&["lldb"], "cargo test --manifest-path rust/Cargo.toml", 3);
}
