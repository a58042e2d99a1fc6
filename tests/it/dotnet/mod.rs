//! The .NET policy, against scripts that stand in for netcoredbg and the SDK. `sdk` has the real SDK.

mod sdk;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, assert_contains, assert_has, require, tool};

fn stand_in() -> Option<(Project, Client)> {
    require("python").then(|| {
        let project = Project::copy_of("dotnet");
        let path = format!("{}:{}", project.root(), tool("venv/bin"));
        let server = Server::new().cwd(project.root()).env("PATH", path);
        let client = server.env("NETCOREDBG_PATH", project.path("netcoredbg")).start();
        (project, client)
    })
}

/// The arguments of the last such request that the adapter got.
fn sent(project: &Project, command: &str) -> Value {
    let log = fs::read_to_string(project.path("requests.jsonl")).unwrap();
    let mut requests = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    requests.rfind(|request| request["command"] == command).expect(command)["arguments"].take()
}

#[test]
fn an_assembly_stops_at_a_counted_hit_and_then_at_its_exception() {
    let Some((project, client)) = stand_in() else { return };
    let assembly = project.write("App.dll", "");
    let breakpoints = json!([{"file": "Program.cs", "line": 3, "hitCondition": "4"}]);
    let report = client.until_stop(
        "debug_command",
        json!({"command": "MODE=x dotnet App.dll 'a b' 'c\\d'", "breakpoints": breakpoints}),
    );
    assert_has(&report, json!({"reason": "breakpoint", "locals": {"i": "4", "total": "6", "point": "App.Point{…}"}}));
    let fields = client.call("evaluate_expression", json!({"expression": "point", "depth": 1}));
    assert_has(&fields["variables"], json!([{"name": "X", "value": "1"}, {"name": "Y"}]));
    assert_eq!(client.eval("total += i == 4 ? 1 : 0"), "7");
    assert_has(&sent(&project, "setExpression"), json!({"expression": "total", "value": "total + (i == 4 ? 1 : 0)"}));
    assert_contains(report["warning"].clone(), "no .pdb");
    assert_contains(report["warning"].clone(), "doubles each backslash");
    let launch = json!({"program": assembly, "args": ["a b", "c\\d"], "cwd": project.root(), "env": {"MODE": "x"}});
    assert_has(&sent(&project, "launch"), launch);
    assert_has(&sent(&project, "setExceptionBreakpoints"), json!({"filters": ["user-unhandled"]}));

    let report = client.until_stop("continue_execution", json!({}));
    let exception = json!({"type": "System.InvalidOperationException", "message": "too late"});
    assert_has(
        &report,
        json!({"location": {"line": 5}, "stack": [{"line": 5}], "hiddenFrames": 2, "exception": exception}),
    );
}

#[test]
fn dotnet_run_builds_first_and_a_logpoint_never_pauses() {
    let Some((project, client)) = stand_in() else { return };
    project.write("App/App.csproj", "");
    let launch = json!({
        "command": "dotnet run --project=App -v q -e A=1 --configuration=Release -f net8.0 -- -f x", "breakOnExceptions": "none",
        "breakpoints": [{"file": "Program.cs", "line": 3, "logMessage": "i={i}"}],
    });
    let report = client.until_stop("debug_command", launch.clone());
    assert_has(&report, json!({"state": "stopped", "exitCode": 134, "output": "i=1\ni=2\ni=3\ni=4\ni=5\n15\n"}));
    assert_has(
        &sent(&project, "launch"),
        json!({"program": project.path("App.dll"), "args": ["-f", "x"], "env": {"A": "1"}}),
    );
    let build = fs::read_to_string(project.path("build-arguments")).unwrap();
    assert!(build.contains("--no-restore") && build.contains(" --configuration Release -f net8.0 "), "{build}");

    let with_input = json!({"command": "dotnet App.dll", "stdin": "x"});
    assert_contains(client.fail("debug_command", with_input), "cannot give the program stdin");
    project.write("broken", "");
    assert_contains(client.fail("debug_command", launch), "error CS1002");
    assert_contains(client.fail("debug_command", json!({"command": "dotnet test"})), "VSTEST_HOST_DEBUG");
}

#[test]
fn an_attach_takes_a_process_id_and_a_detach_spares_the_process() {
    let Some((project, client)) = stand_in() else { return };
    client.call("create_debug_session", json!({"language": "dotnet"}));
    // The stand-in never touches the process; any live one will do.
    let pid = std::process::id();
    let report = client.until_stop("attach_to_process", json!({"processId": pid, "justMyCode": false}));
    assert_contains(report["warning"].clone(), "only on a launch");
    assert_has(&report, json!({"state": "paused", "locals": {"i": "3"}}));
    client.call("detach_from_process", json!({}));
    assert_has(&sent(&project, "attach"), json!({"processId": pid}));
    assert_has(&sent(&project, "disconnect"), json!({"terminateDebuggee": false}));
}

#[test]
fn doctor_says_that_dotnet_is_little_tested() {
    let output = Server::new().args(["doctor"]).command().output().unwrap();
    assert_contains(String::from_utf8_lossy(&output.stdout), "Little tested: .NET");
}
