//! Debugging as a plain user where Yama lets only an ancestor trace. `make check-yama` builds the programs, and runs
//! these tests in a guest with that setting.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::{Client, Project, assert_contains, assert_has, command, line_of, program};

/// A path among the built programs.
fn built(name: &str) -> String {
    assert_eq!(fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap(), "1\n");
    assert!(fs::read_to_string("/proc/self/status").unwrap().contains("CapEff:\t0000000000000000"));
    format!("{}/{name}", env::var("YAMA_PROGRAMS").expect("run `make check-yama`"))
}

fn at(file: &str, marker: &str) -> Value {
    json!({"file": file, "line": line_of(file, marker)})
}

/// Runs the launch, which must stop at each of its breakpoints in turn, and gives the report of its end.
#[track_caller]
fn assert_stops(launch: Value) -> Value {
    let client = Client::start();
    let mut report = client.until_stop("debug_command", launch.clone());
    for place in launch["breakpoints"].as_array().unwrap() {
        assert_has(&report, json!({"state": "paused", "reason": "breakpoint", "location": place}));
        report = client.until_stop("continue_execution", json!({}));
    }
    assert_has(&report, json!({"state": "stopped"}));
    report
}

fn assert_launches(name: &str, source: &str, adapter: Option<&str>) {
    let place = at(&program(&format!("scenario/{source}")), "@call");
    let end = assert_stops(json!({"command": built(name) + " squares 1", "adapter": adapter, "breakpoints": [place]}));
    assert_has(&end, json!({"exitCode": 0, "output": "total=0\n"}));
}

fn family(ways: &str, adapter: &str) -> Value {
    let place = at(&program("cpp/family.c"), "@work");
    assert_stops(json!({"command": format!("{} {ways}", built("family")), "adapter": adapter, "breakpoints": [place]}))
}

/// Two of the workspace's three test binaries have a breakpoint.
fn assert_cargo_tests(cargo: &str) {
    let places =
        [at(&built("workspace/shop/tests/till.rs"), "@till"), at(&built("workspace/prices/src/lib.rs"), "@fails")];
    let end = assert_stops(json!({
        "command": format!("{cargo} test --offline --no-fail-fast -- fifth runs_in_its_package"),
        "cwd": built("workspace"),
        "breakpoints": [places[1], places[0]],
        "breakOnExceptions": "none",
    }));
    assert_has(&end, json!({"exitCode": 101, "warning": null}));
}

#[test]
#[ignore = "needs Yama"]
fn c_rust_and_go_launch() {
    assert_launches("c", "c/scenario.c", Some("lldb-dap"));
    assert_launches("c", "c/scenario.c", Some("gdb"));
    assert_launches("rust", "rust/scenario.rs", None);
    assert_launches("golang", "go/scenario.go", None);
}

#[test]
#[ignore = "needs Yama"]
fn a_native_child_stops() {
    assert_has(&family("fork", "lldb-dap"), json!({"exitCode": 0, "output": "fork 2\n"}));
    assert_has(&family("spawn", "gdb"), json!({"exitCode": 0, "output": "spawn 15\n"}));
}

#[test]
#[ignore = "needs Yama"]
fn an_orphan_stops_and_is_collected() {
    // The subshell starts the program only once its parent has gone. `kill -0` succeeds until it has been collected.
    let script = r#"orphan=$(sh -c '(while kill -0 $$; do sleep 0.1; done; exec "$0" 3) >/dev/null 2>&1 & echo $!' "$1")
        while kill -0 "$orphan" 2>/dev/null; do sleep 1; done; echo gone"#;
    let project = Project::new();
    let command = format!("sh {} {}", project.write("orphan.sh", script), built("family"));
    let end = assert_stops(json!({"command": command, "breakpoints": [at(&program("cpp/family.c"), "@work")]}));
    assert_has(&end, json!({"exitCode": 0, "output": "gone\n"}));
}

#[test]
#[ignore = "needs Yama"]
fn cargo_tests_stop_in_several_binaries() {
    assert_cargo_tests("cargo");
}

/// As with snapd, each command is a link to a program named `snap`, which fails where it can gain no privileges.
#[test]
#[ignore = "needs a plain user"]
fn a_cargo_from_a_snap_runs() {
    let project = Project::new();
    let snap =
        project.script("snap", "#!/bin/sh\ngrep -q 'NoNewPrivs:.0' /proc/self/status && exec \"${0##*/}\" \"$@\"\n");
    for name in ["cargo", "rustc"] {
        symlink(&snap, project.path(name)).unwrap();
    }
    assert_cargo_tests(&project.path("cargo"));

    let place = at(&built("workspace/shop/tests/till.rs"), "@till");
    let launch = json!({"command": "./cargo --version && echo ran", "cwd": project.root(), "breakpoints": [place]});
    let behind_shell = Client::start().until_stop("debug_command", launch);
    assert_has(&behind_shell, json!({"exitCode": 0}));
    assert_contains(behind_shell.to_string(), "the command runs a snap");
}

#[test]
#[ignore = "needs Yama"]
fn a_refused_attach_says_how_to_allow_it() {
    let python = ["python", "-uc", "import time; print(); time.sleep(600)"].map(str::to_owned);
    let spinning = |name| [built(name), "spin".into()];
    let attempts: [(&str, Option<&str>, &[String]); 4] = [
        ("cpp", Some("lldb-dap"), &spinning("c")),
        ("cpp", Some("gdb"), &spinning("c")),
        ("go", None, &spinning("golang")),
        ("python", None, &python),
    ];
    for (language, adapter, words) in attempts {
        let mut process = command("nice").args(words).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = Client::start();
        client.call("create_debug_session", json!({"language": language, "adapter": adapter}));
        let refusal = client.try_call("attach_to_process", json!({"processId": process.id(), "timeout": 100_000}));
        process.kill().and_then(|()| process.wait()).unwrap();
        assert_contains(refusal.unwrap_err(), "`sudo sysctl kernel.yama.ptrace_scope=0`");
    }
}
