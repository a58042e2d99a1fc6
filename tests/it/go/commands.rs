//! `go run`, `go test`, and what goes wrong before the program starts.

use serde_json::{Value, json};

use super::{MAIN, assert_stop, at, build, client, shop};
use crate::support::{Project, Server, assert_contains, assert_has, line_of, program, require};

const TESTS: &str = "cart/cart_test.go";

fn typed(command: &str) -> Value {
    json!({"command": command, "cwd": shop(""), "waitMs": 110_000})
}

#[test]
fn go_run_builds_outside_a_project_reached_through_a_link() {
    let Some(client) = client() else { return };
    let (project, links) = (Project::copy_of("go/shop"), Project::new());
    let link = links.path("my 店");
    std::os::unix::fs::symlink(project.root(), &link).unwrap();
    let place = json!({"file": format!("{link}/{MAIN}"), "line": line_of(shop(MAIN), "@sort")});
    let launch = json!({"command": "go run -tags demo ./cmd/shop steps", "cwd": link, "breakpoints": [place]});
    assert_has(&client.until_stop("debug_command", launch), json!({"reason": "breakpoint", "location": place}));
    assert_eq!(std::fs::read_dir(project.root()).unwrap().count(), 4, "nothing is added to the project");
    assert_has(
        &client.until_stop("continue_execution", json!({})),
        json!({"exitCode": 0, "output": "[a b] 4 2 b 3\n"}),
    );
}

#[test]
fn a_source_file_stands_for_its_package() {
    let Some(client) = client() else { return };
    client.call("create_debug_session", json!({"language": "go"}));
    client.call("set_breakpoint", at("cart/cart.go", "@total"));
    let report = client.until_stop("start_debugging", json!({"scriptPath": shop(MAIN), "args": ["steps"]}));
    assert_has(&report, json!({"locals": {"c": "&Cart{Prices: [3], Discount: 0}", "total": "3"}}));
}

#[test]
fn a_failed_test_stops_once_in_its_own_frame() {
    let Some(client) = client() else { return };
    let report = client.until_stop("debug_command", typed("go test ./... -run TestDiscount -count=1"));
    assert_stop(&report, "exception", TESTS, "@wrong");
    let exception = json!({"type": "test failure", "message": "got 25, want 20"});
    assert_has(&report, json!({"exception": exception, "locals": {"got": "25"}}));
    let end = client.until_stop("continue_execution", json!({}));
    assert_has(&end, json!({"state": "stopped", "exitCode": 1}));
    assert_contains(end["output"].clone(), "--- FAIL: TestDiscount/five");
}

#[test]
fn a_panic_in_a_test_stops_where_it_happened() {
    let Some(client) = client() else { return };
    let report = client.until_stop("debug_command", typed("go test -run 'TestEmpty|TestNil' ./cart"));
    assert_has(&report, json!({"location": {"file": shop("cart/cart.go")}, "locals": {"c": "nil"}}));
    assert_contains(report["exception"]["message"].clone(), "nil pointer dereference");
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 2}));
}

#[test]
fn a_passing_test_runs_in_its_folder_without_coverage() {
    let Some(client) = client() else { return };
    let end = client.call("debug_command", typed("go test -v -cover ./tax"));
    assert_has(&end, json!({"state": "stopped", "exitCode": 0}));
    assert_contains(end["output"].clone(), "--- PASS: TestFolder");
    assert_contains(end["warning"].clone(), "-cover");
}

#[test]
fn bad_commands_get_their_cause_and_fix() {
    let Some(client) = client() else { return };
    assert_contains(client.fail("debug_command", typed("go vet .")), "`go run` and `go test`");
    assert_contains(client.fail("debug_command", typed("go run ./cart")), "not a main package");
    let project = Project::new();
    project.write("main.go", "package main\n\nfunc main() { missing() }\n");
    let broken = json!({"command": "go run main.go", "cwd": project.root(), "waitMs": 110_000});
    assert_contains(client.fail("debug_command", broken), "main.go:3:15: undefined: missing");
    build(&shop("cmd/shop"), &project.path("stripped"), &["-ldflags=-s -w"]);
    let stripped = json!({"command": "./stripped steps", "cwd": project.root()});
    assert_contains(client.fail("debug_command", stripped), "-gcflags='all=-N -l'");
}

#[test]
fn a_wrong_dlv_path_is_named() {
    if !require("go") {
        return;
    }
    let client = Server::new().env("DLV_PATH", "/nowhere/dlv").start();
    assert_contains(client.fail("debug_command", typed("go run ./cmd/shop")), "DLV_PATH is /nowhere/dlv");
}

#[test]
fn time_spent_paused_does_not_count_towards_the_timeout() {
    let Some(client) = client() else { return };
    let file = program("go/clock/clock_test.go");
    let pause_in = |test: &str, marker: &str| {
        let place = json!({"file": file, "line": line_of(&file, marker)});
        let command = format!("go test -timeout 3s -run {test}");
        let launch = json!({"command": command, "cwd": program("go/clock"), "breakpoints": [place], "breakOnExceptions": "none"});
        assert_has(&client.until_stop("debug_command", launch), json!({"location": place}));
        std::thread::sleep(std::time::Duration::from_millis(3500));
        client.until_stop("continue_execution", json!({}))
    };
    assert_has(&pause_in("TestNap", "@nap"), json!({"exitCode": 0, "output": "PASS\n", "warning": null}));
    client.call("close_debug_session", json!({}));
    assert_has(&pause_in("TestEndless", "@endless"), json!({"exitCode": 2}));
    let output = client.call("get_output", json!({})).to_string();
    assert!(output.contains("still in time") && output.contains("test timed out after 3s"), "{output}");
}
