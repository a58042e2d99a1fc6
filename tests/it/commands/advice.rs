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
    for command in ["python run_tests.py", "python own.py", "pytest api/missing.py"] {
        let end = debug(&client, &project, command, &[]);
        assert_contains(end["warning"].clone(), "nothing stopped it");
        assert_contains(end["warning"].clone(), "explain_failure");
    }
    assert!(debug(&client, &project, "python -c 'exit(3)'", &[])["warning"].is_null());
    let end = go_on(&client, &debug(&client, &project, "pytest -q api", &[]));
    assert_eq!((&end["exitCode"], &end["warning"]), (&json!(1), &json!(null)));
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
