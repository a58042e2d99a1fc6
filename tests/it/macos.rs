//! What the server does on macOS in place of Linux's own mechanisms, tried on Linux. `make soak` also runs the scenario
//! table this way.

use std::fs;

use serde_json::{Value, json};

use crate::native::{CODELLDB, built, built_with};
use crate::support::{AS_MACOS, Client, Project, Server, assert_contains, assert_has, require, tool};

fn server() -> Server {
    Server::new().env(AS_MACOS, "1")
}

#[track_caller]
fn run(client: &Client, launch: Value) -> Value {
    let report = client.until_stop("debug_command", launch);
    client.call("close_debug_session", json!({}));
    report
}

/// Linux tells how another process's child has ended only from 6.15 on.
fn tells_of_signals() -> bool {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    release.split(['.', '-']).map_while(|number| number.parse().ok()).collect::<Vec<u32>>() >= vec![6, 15]
}

#[test]
fn lldb_starts_the_program_as_it_was_typed() {
    if !["lldb", "gdb", "cc", "reference"].into_iter().all(require) {
        return;
    }
    let client = server().env("CODELLDB_PATH", tool(CODELLDB)).env("PYTHONPATH", "theirs").start();
    let (project, program) = (Project::new(), built("cpp/surroundings.c"));
    let launch = |adapter: &str, args: &str| json!({"command": format!("'{program}' {args}"), "cwd": project.root(), "env": ["a.b=1"], "adapter": adapter});
    for adapter in ["lldb-dap", "codelldb"] {
        let report = run(&client, launch(adapter, "a.b PYTHONPATH MCP_INSPECTOR '$x *'"));
        let output = format!("{}\na.b: 1\nPYTHONPATH: theirs\nMCP_INSPECTOR: unset\n$x *: unset\n", project.root());
        assert_has(&report, json!({"exitCode": 9, "signal": null, "output": output}));
    }
    if tells_of_signals() {
        assert_has(&run(&client, launch("lldb-dap", "kill")), json!({"signal": "SIGKILL", "exitCode": null}));
    }
    assert_contains(client.fail("debug_command", launch("gdb", "")), "gdb cannot start a program on this system");
}

#[test]
fn the_reply_says_that_freed_memory_is_not_marked() {
    if !require("lldb") || !require("cc") {
        return;
    }
    let (client, project) = (server().start(), Project::new());
    project.write(
        "main.c",
        "#include <stdlib.h>\nint main(void) {\n  int *gone = malloc(4);\n  free(gone);\n  return 0;\n}\n",
    );
    let report = run(
        &client,
        json!({"command": "main.c", "cwd": project.root(), "breakpoints": [{"file": project.path("main.c"), "line": 5}]}),
    );
    assert_contains(report["locals"]["gone"].clone(), " -> ");
    assert_contains(report["warning"].clone(), "Freed memory is not marked");
}

#[test]
fn a_start_that_fails_gives_lldbs_reason() {
    if !require("lldb") || !require("cc") {
        return;
    }
    let program = built_with("cpp/surroundings.c", &["-Wl,--dynamic-linker=/missing"]);
    let failure = server().start().fail("debug_command", json!({"command": program, "waitMs": 100_000}));
    assert_contains(failure.lines().next().unwrap(), "execve failed");
}

#[test]
fn delve_starts_the_program_and_a_signal_is_no_exit_code() {
    if !require("go") {
        return;
    }
    let project = Project::new();
    let body = "println(os.Getenv(\"a.b\")); syscall.Kill(os.Getpid(), syscall.SIGKILL); select {}";
    project.write("main.go", format!("package main\nimport (\"os\"; \"syscall\")\nfunc main() {{ {body} }}\n"));
    let report = run(&server().start(), json!({"command": "go run main.go", "cwd": project.root(), "env": ["a.b=1"]}));
    assert_has(&report, json!({"state": "stopped", "output": "1\n"}));
    if tells_of_signals() {
        assert_has(&report, json!({"signal": "SIGKILL", "exitCode": null}));
    }
}

#[test]
fn ports_and_a_read_of_stdin_are_noticed() {
    if !require("python") {
        return;
    }
    let (client, project) = (server().start(), Project::new());
    project.write("main.py", "import socket\ninput()\nit = socket.create_server(('127.0.0.1', 0))\nprint(it.getsockname()[1])\nit.accept()\n");
    let launch = json!({"command": "python main.py", "cwd": project.root(), "waitMs": 100_000});
    assert_has(&client.call("debug_command", launch), json!({"waitingFor": "stdin"}));
    let report = client.call("write_stdin", json!({"text": "\n", "waitMs": 100_000}));
    let port: u16 = report["output"].as_str().unwrap().trim().parse().unwrap();
    assert_has(&report, json!({"listening": [port]}));
}

#[test]
fn xcodes_lldb_dap_is_found_off_the_path() {
    let project = Project::new();
    let adapter = project.script("Developer/usr/bin/lldb-dap", "");
    project.script("bin/xcode-select", &format!("#!/bin/sh\necho '{}'\n", project.path("Developer")));
    let doctor = server().env("PATH", project.path("bin")).args(["doctor", "--json"]).command().output().unwrap();
    assert_contains(String::from_utf8_lossy(&doctor.stdout), &adapter);
}
