//! What a report says when a failure did not stop the program.

use serde_json::json;

use super::{debug, go_on, project};
use crate::support::{Client, assert_contains, require};

#[test]
fn tests_that_fail_without_a_stop_are_said_to() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    project.write("run_tests.py", "import sys\nsys.exit(1)\n");
    project.write("own.py", "print('2 tests FAILED')\nexit(1)\n");
    for command in
        ["python run_tests.py", "python own.py", "pytest api/missing.py", "pytest api/missing.py 2>&1 | tail"]
    {
        let end = debug(&client, &project, command, &[]);
        assert_contains(end["warning"].clone(), "nothing stopped it");
        assert_contains(end["warning"].clone(), "explain_failure");
    }
    assert!(debug(&client, &project, "python -c 'exit(3)'", &[])["warning"].is_null());
    project.write("fine_tests.py", "print('test result: 2 passed; 0 failed\\nErrors: 0')\n");
    let piped = debug(&client, &project, "python fine_tests.py | tail", &[]);
    assert!(!piped["warning"].as_str().unwrap().contains("nothing stopped"), "{piped}");
    let end = go_on(&client, &debug(&client, &project, "pytest -q api", &[]));
    assert_eq!((&end["exitCode"], &end["warning"]), (&json!(1), &json!(null)));
}

#[test]
fn a_program_that_listens_is_told_of_requests() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    let command = "python -m http.server 0 --bind 127.0.0.1";
    let report = client.call("debug_command", json!({"command": command, "cwd": project.root(), "waitMs": 60_000}));
    assert_eq!(report["listening"].as_array().map(Vec::len), Some(1), "{report}");
    assert_contains(report["hint"].clone(), "breakOnExceptions:\"requests\"");
}

#[test]
fn a_hint_is_given_once_in_a_session() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    assert_contains(debug(&client, &project, "pytest -q api", &[])["hint"].clone(), "explain_failure");
    let again = client.until_stop("restart_debugging", json!({}));
    assert_eq!((&again["reason"], &again["hint"]), (&json!("exception"), &json!(null)));
}
