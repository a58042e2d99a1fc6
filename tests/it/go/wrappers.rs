//! Go programs behind a shell, `make` or the go tool.

use std::fs;

use serde_json::{Value, json};

use super::{all_stops, build, client, in_store, store};
use crate::support::{Project, assert_contains, assert_has, command, program, run};

const SUM: &str = "cmd/sum/main.go";

fn typed(command: &str) -> Value {
    json!({"command": command, "cwd": store("")})
}

#[test]
fn each_failed_test_of_each_package_stops_once() {
    let Some(client) = client() else { return };
    let (mut stops, end) = all_stops(&client, typed("go test ./..."));
    stops.sort_by_key(|stop| stop["test"].to_string());
    let expected = [
        json!({"test": "TestLast", "location": in_store("stock/stock_test.go", "@index")}),
        json!({"test": "TestOversold", "location": in_store("stock/stock_test.go", "@negative")}),
        json!({"test": "TestTotal", "location": in_store("cart/cart_test.go", "@first"), "locals": {"got": "3"}}),
    ];
    assert_has(&stops.into(), expected.into());
    assert_has(&end, json!({"state": "stopped", "exitCode": 1, "warning": null}));
    assert_contains(end["output"].clone(), "ok  \texample.com/store/words");
}

#[test]
fn a_breakpoint_stops_in_the_tests_of_every_package() {
    let Some(client) = client() else { return };
    let mut launch = typed("go test ./cart ./stock");
    (launch["breakpoints"], launch["breakOnExceptions"]) = (json!([in_store("cart/cart.go", "@total")]), "none".into());
    let (stops, _) = all_stops(&client, launch);
    let mut sums: Vec<_> = stops.iter().map(|stop| stop["locals"]["sum"].to_string()).collect();
    sums.sort();
    assert_eq!(sums, ["\"11\"", "\"3\""]);
}

#[test]
fn a_line_with_a_pipe_is_debugged_and_explained() {
    let Some(client) = client() else { return };
    let line = "cd store && go test ./stock ./words -run 'Oversold|Left' 2>&1 | tail -20";
    let launch = json!({"command": line, "cwd": program("go"), "waitMs": 110_000});
    let (stops, end) = all_stops(&client, launch.clone());
    assert_has(&stops.into(), json!([{"test": "TestOversold", "locals": {"got": "-2"}}]));
    assert_has(&end, json!({"state": "stopped", "exitCode": 0}));
    let reply = client.call("explain_failure", launch);
    assert_has(&reply, json!({"complete": true, "tests": {"failed": 1, "passed": 1}}));
    assert_has(&reply["suspects"][0], in_store("stock/stock.go", "@oversold"));
    assert_has(&reply["suspects"][0]["calls"], json!([{"args": {"count": "1", "sold": "3"}, "returned": "-2"}]));
}

#[test]
fn make_stops_whatever_flags_it_gives() {
    let Some(client) = client() else { return };
    let (stops, end) = all_stops(&client, typed("make test"));
    assert_has(&stops.into(), json!([{"test": "TestOversold", "locals": {"got": "-2"}}]));
    assert_has(&end, json!({"state": "stopped", "exitCode": 2}));
    assert_contains(end["output"].clone(), "coverage: 66.7%");
}

#[test]
fn a_script_keeps_the_flags_and_arguments_of_go_run() {
    let Some(client) = client() else { return };
    let launch = json!({"command": "./run.sh", "cwd": store(""), "breakpoints": [in_store(SUM, "@print")]});
    let (stops, end) = all_stops(&client, launch);
    assert_has(&stops.into(), json!([{"location": in_store(SUM, "@print"), "locals": {"total": "7"}}]));
    assert_has(&end, json!({"exitCode": 0, "output": "7 1.2 [-timeout a b --c]\n", "warning": null}));
}

#[test]
fn a_variable_with_an_odd_name_reaches_the_program() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project
        .write("main.go", "package main\nimport \"os\"\nfunc main() { os.Stdout.WriteString(os.Getenv(\"a.b\")) }\n");
    for line in ["go run main.go", "go run main.go | cat"] {
        let end = client.until_stop("debug_command", json!({"command": line, "cwd": project.root(), "env": ["a.b=1"]}));
        assert_has(&end, json!({"exitCode": 0, "output": "1"}));
    }
}

#[test]
fn a_go_that_is_named_by_its_path_gets_its_flags_from_the_environment() {
    let Some(client) = client() else { return };
    let go = format!("{}/bin/go", run(command("go").args(["env", "GOROOT"])).trim());
    let (stops, _) = all_stops(&client, typed(&format!("'{go}' test ./cart | cat")));
    assert_has(&stops.clone().into(), json!([{"test": "TestTotal", "locals": {"got": "3"}}]));
    assert_contains(stops[0]["warning"].clone(), "GOFLAGS");
}

#[test]
fn a_binary_with_redirected_input_stops_unless_it_is_stripped() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("in.txt", "5 6\n");
    let launch = json!({"command": "./sum < in.txt", "cwd": project.root(), "breakpoints": [in_store(SUM, "@print")]});
    build(&store("cmd/sum"), &project.path("sum"), &[]);
    let (stops, end) = all_stops(&client, launch.clone());
    assert_has(&stops.into(), json!([{"locals": {"total": "11"}}]));
    assert_has(&end, json!({"exitCode": 0, "output": "11 none []\n"}));
    build(&store("cmd/sum"), &project.path("sum"), &["-ldflags=-s -w"]);
    let end = client.until_stop("debug_command", launch);
    assert_has(&end, json!({"exitCode": 0, "output": "11 none []\n"}));
    assert_contains(end["warning"].clone(), "sum has no debug information");
}

#[test]
fn go_build_writes_what_it_would_without_the_debugger() {
    let Some(client) = client() else { return };
    let project = Project::copy_of("go/store");
    run(command("go").args(["build", "-o", "plain", "./cmd/crash"]).current_dir(project.root()));
    let launch = json!({"command": "go build -o app ./cmd/crash && ./app once", "cwd": project.root()});
    let (stops, _) = all_stops(&client, launch);
    assert_has(&stops.clone().into(), json!([{"exception": {"type": "panic"}}]));
    assert_contains(stops[0]["warning"].clone(), "app is optimised");
    assert!(fs::read(project.path("app")).unwrap() == fs::read(project.path("plain")).unwrap());
}
