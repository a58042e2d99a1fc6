//! Tests that `ctest` runs.

use serde_json::{Value, json};

use super::{Bench, assert_stop, at, built};
use crate::support::{Project, assert_contains, assert_has, require};

const C: &str = "cpp/family.c";

/// A build folder as CMake leaves it.
fn build_folder() -> Project {
    let project = Project::new();
    let binary = built(C);
    let tests = format!(
        "add_test(script /bin/sh -c true)\nadd_test(plain \"{binary}\" spawn)\nadd_test(timed \"{binary}\" spawn)\n\
         set_tests_properties(timed PROPERTIES TIMEOUT 600)\n"
    );
    project.write("CTestTestfile.cmake", tests);
    project
}

#[test]
fn tests_are_debugged_and_a_timeout_is_warned_of() {
    let Some(bench) = Bench::new().filter(|_| require("cmake")) else { return };
    let project = build_folder();
    for (options, timeout) in
        [("-E timed", None), ("-R timed", Some("600 s, for `timed`")), ("-R plain --timeout 500", Some("500 s"))]
    {
        let launch = json!({"cwd": project.root(), "breakpoints": [at(C, "@work")]});
        let report = bench.debug(&format!("ctest {options}"), launch);
        assert_stop(&report, "breakpoint", at(C, "@work"));
        match timeout {
            Some(words) => assert_contains(report["warning"].clone(), words),
            None => assert_eq!(report["warning"], Value::Null),
        }
        assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
        assert_contains(bench.output(), "100% tests passed");
    }
}

#[test]
fn a_run_of_scripts_alone_ends_as_it_does_undebugged() {
    let Some(bench) = Bench::new().filter(|_| require("cmake")) else { return };
    let project = build_folder();
    let end = bench.debug(&format!("ctest --test-dir '{}' -R script", project.root()), json!({}));
    assert_has(&end, json!({"state": "stopped", "exitCode": 0}));
    assert_contains(bench.output(), "100% tests passed");
}
