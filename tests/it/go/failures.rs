//! What stops at a failure, and what can be learnt there.

use std::fs;

use serde_json::{Value, json};

use super::{all_stops, client, in_store, store};
use crate::support::{Project, assert_contains, assert_has, command, line_of, require, run};

const CRASH: &str = "cmd/crash/main.go";

fn typed(command: &str) -> Value {
    json!({"command": command, "cwd": store("")})
}

#[test]
fn methods_and_functions_are_called_at_a_failed_test() {
    let Some(client) = client() else { return };
    client.until_stop("debug_command", typed("go test ./cart"));
    assert_eq!(client.eval("cart.Total() + got"), "6");
    assert_eq!(client.eval("err.Error()"), r#""load x: missing""#);
    assert_eq!(client.eval(r#"Load("cart").Error()"#), r#""load cart: missing""#);
    assert_eq!(client.eval("cart.Add(Dozen)"), "3");
    assert_eq!(client.eval("cart.Items"), "[1, 2, 12]");
    // The testing package has a variable of this name in the innermost frame.
    assert_contains(client.fail("evaluate_expression", json!({"expression": "cart.Total() + len(s)"})), "symbol");
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 1}));
}

#[test]
fn all_stops_at_each_failure_of_a_test() {
    let Some(client) = client() else { return };
    let mut launch = typed("go test ./cart");
    launch["breakOnExceptions"] = "all".into();
    let places = ["@first", "@second"].map(|marker| json!({"location": in_store("cart/cart_test.go", marker)}));
    assert_has(&all_stops(&client, launch).0.into(), places.into());
    assert_eq!(all_stops(&client, typed("go test -count=2 ./cart")).0.len(), 2);
}

#[test]
fn methods_are_called_at_a_tests_panic() {
    let Some(client) = client() else { return };
    let report = client.until_stop("debug_command", typed("go test ./stock -run TestLast"));
    let exception = json!({"type": "panic", "message": "runtime error: index out of range [11] with length 2"});
    assert_has(&report, json!({"test": "TestLast", "exception": exception}));
    assert_eq!(client.eval("order.Total()"), "11");
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 2}));
}

#[test]
fn a_panic_has_its_errors_and_the_panic_before_it() {
    let Some(client) = client() else { return };
    let members = json!([{"message": "disk full"}, {"type": "main.missing", "message": "missing{id: 7}"}]);
    let mut saving = json!({"type": "panic", "message": "save: disk full\nno item 7", "cause": {"members": members}});
    assert_has(&client.until_stop("debug_command", typed("go run ./cmd/crash once"))["exception"], saving.clone());
    let refusal = client.fail("evaluate_expression", json!({"expression": "err.Error()"}));
    assert_contains(refusal, "inside Go's runtime");
    client.call("close_debug_session", json!({}));
    let report = client.until_stop("debug_command", typed("go run ./cmd/crash twice"));
    saving["location"] = in_store(CRASH, "@save");
    let exception = json!({"message": "cannot close", "cause": saving});
    assert_has(&report, json!({"location": in_store(CRASH, "@close"), "exception": exception}));
}

#[test]
fn a_panic_that_fails_a_request_stops_once() {
    let Some(client) = client() else { return };
    let mut launch = typed("go run ./testdata/server");
    assert_has(&client.until_stop("debug_command", launch.clone()), json!({"output": "404 404 500 500 "}));
    client.call("close_debug_session", json!({}));
    launch["breakOnExceptions"] = "requests".into();
    let (stops, end) = all_stops(&client, launch);
    let place = in_store("testdata/server/main.go", "@item");
    let stop = |path| json!({"location": place, "exception": {"type": "panic"}, "locals": {"path": path}});
    assert_has(&stops.into(), [r#""/bare""#, r#""/rescued""#, r#""/rescued""#].map(stop).into());
    assert_has(&end, json!({"exitCode": 0}));
}

#[test]
fn vendored_testify_stops_once_in_the_test() {
    let Some(client) = client().filter(|_| require("testify")) else { return };
    let project = Project::copy_of("go/store/testdata/testify");
    // What `go mod vendor` writes, from Debian's copies.
    let modules = [
        ("github.com/davecgh/go-spew", "v1.1.1", &["/spew"][..]),
        ("github.com/pmezard/go-difflib", "v1.0.0", &["/difflib"]),
        ("github.com/stretchr/testify", "v1.8.1", &["/assert", "/assert/yaml", "/require"]),
        ("gopkg.in/yaml.v3", "v3.0.1", &[""]),
    ];
    let (mut manifest, mut listing) = ("module example.com/list\n\ngo 1.22\n".to_owned(), String::new());
    for (module, version, packages) in modules {
        let folder = project.path(&format!("vendor/{module}"));
        fs::create_dir_all(&folder).unwrap();
        run(command("cp").args(["-RL", &format!("/usr/share/gocode/src/{module}/."), &folder]));
        manifest += &format!("require {module} {version}\n");
        listing += &format!("# {module} {version}\n## explicit; go 1.17\n");
        listing.extend(packages.iter().map(|package| format!("{module}{package}\n")));
    }
    project.write("go.mod", manifest);
    project.write("vendor/modules.txt", listing);
    let (stops, _) = all_stops(&client, json!({"command": "go test -vet=off", "cwd": project.root()}));
    let file = project.path("list_test.go");
    let location = json!({"file": file, "line": line_of(&file, "@equal")});
    assert_has(&stops.clone().into(), json!([{"test": "TestList", "location": location, "locals": {"got": "[1, 2]"}}]));
    assert_contains(stops[0]["exception"]["message"].clone(), "Not equal");
}

#[test]
#[ignore = "builds the standard library for the race detector"]
fn soak_a_data_race_stops_where_it_happened() {
    let Some(client) = client().filter(|_| require("cc")) else { return };
    for line in ["go test -race ./testdata/race", "go test -race ./testdata/race ./words || exit"] {
        let launch = json!({"command": line, "cwd": store(""), "env": ["CGO_ENABLED=1", "CC=cc"], "waitMs": 110_000});
        let (stops, end) = all_stops(&client, launch.clone());
        let place = in_store("testdata/race/race_test.go", "@race");
        let failure = json!({"test": "TestCount", "exception": {"type": "data race"}, "location": place});
        assert_has(&stops.clone().into(), json!([failure]));
        assert_has(&stops[0]["locals"], json!({"step": "2"}));
        assert_contains(stops[0]["exception"]["message"].clone(), "Previous write at");
        assert_has(&end, json!({"exitCode": 1}));
        assert_has(&client.call("explain_failure", launch)["failure"], failure);
    }
}
