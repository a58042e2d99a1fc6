//! Cargo commands, lone source files, and binaries that cannot be debugged.

use std::fs;

use serde_json::{Value, json};

use super::{Bench, assert_stop, built, place};
use crate::support::{Project, Server, assert_contains, assert_has, command, program, require, run};

#[track_caller]
fn refusal(bench: &Bench, command: &str, cwd: &str) -> String {
    let _ = bench.client.try_call("close_debug_session", json!({}));
    bench.client.fail("debug_command", json!({"command": command, "cwd": cwd, "waitMs": 100_000}))
}

#[test]
fn cargo_run_starts_the_binary_that_cargo_would() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::copy_of("rust/workspace");
    let discount = place(&project, "prices/src/lib.rs", "@discount");
    let report = bench.debug("cargo run -q -- 'a b' --bin", json!({"cwd": project.root(), "breakpoints": [discount]}));
    assert_stop(&report, "breakpoint", discount);
    assert_has(&bench.go("continue_execution"), json!({"output": "[\"a b\", \"--bin\"] Ok(\"1.2.3\") 0\n"}));
    assert_has(
        &bench.debug("cargo run -p shop --bin stock", json!({"cwd": project.root()})),
        json!({"output": "in stock\n"}),
    );

    let by_source = json!({"scriptPath": project.path("shop/src/bin/stock.rs")});
    assert_has(&bench.client.until_stop("start_debugging", by_source), json!({"output": "in stock\n"}));
    assert_contains(refusal(&bench, "cargo run -p prices", project.root()), "no binary");
    assert_contains(refusal(&bench, "cargo build", project.root()), "cargo run");
    project.write("shop/src/main.rs", "fn main() { let count: u8 = \"one\"; }");
    assert_contains(refusal(&bench, "cargo run", project.root()), "error[E0308]: mismatched types");
}

#[test]
fn cargo_test_stops_once_at_the_failed_assertion() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::copy_of("rust/workspace");
    for command in ["cargo test fifth", "cargo test -p prices"] {
        let report = bench.debug(command, json!({"cwd": project.root()}));
        assert_stop(&report, "exception", place(&project, "prices/src/lib.rs", "@fails"));
        assert_has(&report, json!({"locals": {"got": "25"}, "warning": null}));
        assert_contains(report["exception"]["message"].clone(), "left: 25\n right: 20");
        assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 101}));
    }
    assert_contains(refusal(&bench, "cargo test no_such_test", project.root()), "No test matches");

    // The library's tests fail, and come first.
    let (fails, till) =
        (place(&project, "prices/src/lib.rs", "@fails"), place(&project, "shop/tests/till.rs", "@till"));
    let words = place(&project, "shop/src/main.rs", "@words");
    let launch = json!({"cwd": project.root(), "breakpoints": [till, words]});
    assert_stop(&bench.debug("cargo test --no-fail-fast", launch.clone()), "exception", fails);
    assert_has(&bench.go("continue_execution"), json!({"location": till, "locals": {"found": "true"}}));
    assert_has(&bench.go("continue_execution"), json!({"location": words, "locals": {"words": "[\"tea\"]"}}));
    assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 101, "warning": null}));
    assert_contains(bench.output(), "test runs_in_its_package ... ok");

    let report = bench.debug("MCP_DEBUGGER_CHILDREN=0 cargo test", launch);
    assert_has(&report["location"], till);
    assert_contains(report["warning"].clone(), "--lib");
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
}

#[test]
fn the_tests_of_a_procedural_macro_find_the_standard_library() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::copy_of("rust/derive");
    let width = place(&project, "src/lib.rs", "@width");
    let report = bench.debug("cargo test labels", json!({"cwd": project.root(), "breakpoints": [width]}));
    assert_has(&report, json!({"location": width, "locals": {"width": "2"}}));
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
}

#[test]
fn a_lone_source_is_compiled_outside_its_folder() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    for (name, code) in [
        ("one.c", "int main(void) {\nint answer = 6 * 7;\nreturn answer;\n}"),
        ("two.cpp", "int main() {\nauto answer = 6 * 7;\nreturn answer;\n}"),
        ("my-three.rs", "fn main() {\nlet answer = 6 * 7;\nstd::process::exit(answer);\n}"),
    ] {
        project.write(name, code);
        let report = bench.debug(name, json!({"cwd": project.root(), "breakpoints": [{"file": name, "line": 3}]}));
        assert_has(&report["locals"], json!({"answer": "42"}));
        assert_has(&bench.go("continue_execution"), json!({"exitCode": 42}));
    }
    assert_eq!(fs::read_dir(project.root()).unwrap().count(), 3);
    project.write("one.c", "int main(void) { return missing; }");
    assert_contains(refusal(&bench, "one.c", project.root()), "undeclared");
}

#[test]
fn a_binary_without_debug_information_is_named_with_its_fix() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    run(command("cc").args(["-o", &project.path("bare"), &program("cpp/flow.c")]));
    let report = bench.debug("./bare bank", json!({"cwd": project.root()}));
    assert_has(&report, json!({"exitCode": 0}));
    assert_contains(report["warning"].clone(), "no debug information");
    assert_contains(report["warning"].clone(), "-g");

    let text = project.write("notes", "not a program");
    let failure = bench.client.fail("start_debugging", json!({"scriptPath": text}));
    assert_contains(failure, "not a native executable");
}

#[test]
fn check_rust_binary_tells_whether_it_can_be_debugged() {
    let project = Project::new();
    let source = project.write("tiny.rs", "fn main() { println!(\"{}\", std::env::args().len()); }");
    let check = |path: &str| -> Value {
        serde_json::from_str(&run(Server::new().args(["check-rust-binary", path, "--json"]).command().current_dir("/")))
            .unwrap()
    };
    assert_has(&check(&built("rust/flow.rs")), json!({"format": "ELF", "debugInfo": true, "usable": true}));
    for flag in ["-Cdebuginfo=0", "-Cstrip=symbols"] {
        run(command("rustc").args([flag, "-o", &project.path("tiny"), &source]));
        let verdict = check(&project.path("tiny"));
        assert_has(&verdict, json!({"debugInfo": false, "usable": false}));
        assert_contains(verdict["message"].clone(), "debug = true");
    }
    assert_has(&check(&source), json!({"format": "unknown", "usable": false}));
    let mut cut = fs::read(built("rust/flow.rs")).unwrap();
    for length in [4096, 40, 5] {
        cut.truncate(length);
        assert_has(&check(&project.write("cut", &cut)), json!({"format": "ELF", "usable": false}));
    }
}

#[test]
fn an_old_gdb_is_called_too_old() {
    let project = Project::new();
    project.write("share/gdb/python/gdb/__init__.py", "");
    run(command("chmod").args(["+x", &project.write("bin/gdb", "")]));
    for (name, value) in [("adapter", "gdb"), ("language", "cpp")] {
        let client = Server::new().env("PATH", project.path("bin")).env("HOME", project.root()).start();
        let failure = client.fail("debug_command", json!({"command": "/bin/true", name: value}));
        assert_contains(failure, &format!("{} is too old:", project.path("bin/gdb")));
    }
}

#[test]
fn gdb_stands_in_for_a_missing_lldb() {
    if !require("gdb") || !require("cc") {
        return;
    }
    let (project, launch) = (Project::new(), json!({"command": format!("'{}' crash", built("cpp/flow.c"))}));
    let server = || Server::new().env("PATH", project.root()).env("HOME", project.root()).start();
    assert_contains(server().fail("debug_command", launch.clone()), "apt install lldb");
    std::os::unix::fs::symlink(crate::support::tool("bin/gdb"), project.path("gdb")).unwrap();
    assert_has(&server().until_stop("debug_command", launch), json!({"exception": {"type": "SIGSEGV"}}));
}
