//! Attaching by PID, by port and to a core file.

use std::fs;

use serde_json::{Value, json};

use super::beat::{Beating, free_port};
use super::{MAIN, assert_stop, at, binary, build, client, shop};
use crate::support::{Client, Project, assert_contains, assert_has, command, require_that};

fn attach_and_break(client: &Client, arguments: Value) {
    client.call("create_debug_session", json!({"language": "go"}));
    assert_has(&client.until_stop("attach_to_process", arguments), json!({"state": "paused"}));
    client.call("set_breakpoint", at(MAIN, "@beat"));
    assert_stop(&client.until_stop("continue_execution", json!({})), "breakpoint", MAIN, "@beat");
    let beat: u32 = client.eval("beat").parse().unwrap();
    assert_has(&client.until_stop("continue_execution", json!({}))["locals"], json!({"beat": (beat + 1).to_string()}));
}

#[test]
fn a_process_runs_on_after_a_detach_and_after_the_servers_end() {
    let Some(client) = client() else { return };
    let program = Beating::start(command(binary()).arg("beat"));
    program.assert_running();
    attach_and_break(&client, json!({"processId": program.pid()}));
    client.call("detach_from_process", json!({}));
    program.assert_running();
    client.call("close_debug_session", json!({}));
    attach_and_break(&client, json!({"processId": program.pid()}));
    drop(client);
    program.assert_running();
}

#[test]
fn a_process_that_cannot_be_traced_says_why() {
    let Some(first) = client() else { return };
    let program = Beating::start(command(binary()).arg("beat"));
    program.assert_running();
    attach_and_break(&first, json!({"processId": program.pid()}));
    let second = Client::start();
    second.call("create_debug_session", json!({"language": "go"}));
    let failure = second.fail("attach_to_process", json!({"processId": program.pid(), "timeout": 100_000}));
    // A traced process cannot be collected, so the test must not fail before this.
    first.call("detach_from_process", json!({}));
    assert_contains(failure, "no other debugger on it; the same user and `sudo sysctl kernel.yama.ptrace_scope=0`");
}

#[test]
fn a_headless_delve_is_reached_by_port_with_sources_elsewhere() {
    let Some(client) = client() else { return };
    let (sources, out) = (Project::copy_of("go/shop"), Project::new());
    let built_in = sources.root().to_owned();
    build(&sources.path("cmd/shop"), &out.path("shop"), &[]);
    drop(sources);
    for (flags, mapping) in [
        (&["--accept-multiclient", "--continue"][..], json!({"sourcePaths": [shop("")]})),
        (&["--accept-multiclient"], json!({"pathMappings": [{"local": shop(""), "remote": built_in}]})),
        (&[], json!({"adapterConfig": {"substitutePath": [{"from": shop(""), "to": built_in}]}})),
    ] {
        let port = free_port();
        let mut dlv = command("dlv");
        dlv.args(["exec", "--headless", &format!("--listen=127.0.0.1:{port}")]).args(flags);
        let program = Beating::start(dlv.args([&out.path("shop"), "--", "beat"]));
        let mut arguments = mapping;
        (arguments["port"], arguments["timeout"]) = (port.into(), 100_000.into());
        attach_and_break(&client, arguments);
        client.call("close_debug_session", json!({}));
        program.assert_running();
    }
}

#[test]
fn a_refused_port_says_how_to_open_one() {
    let Some(client) = client() else { return };
    client.call("create_debug_session", json!({"language": "go"}));
    let failure = client.fail("attach_to_process", json!({"port": free_port(), "timeout": 1000}));
    assert_contains(failure.clone(), "refused");
    assert_contains(failure, "dlv exec --headless");
}

#[test]
fn a_core_file_shows_the_panic() {
    let Some(client) = client() else { return };
    let folder = Project::new();
    let mut crash = command("sh");
    crash.args(["-c", r#"ulimit -c unlimited; exec "$0" index"#, binary()]).env("GOTRACEBACK", "crash");
    crash.current_dir(folder.root()).output().unwrap();
    let core = fs::read_dir(folder.root()).unwrap().next().transpose().unwrap();
    if !require_that(core.is_some(), "this system does not write core files to the working directory") {
        return;
    }
    client.call("create_debug_session", json!({"language": "go"}));
    let report = client.until_stop("attach_to_process", json!({"coreFile": core.unwrap().path(), "program": binary()}));
    assert_stop(&report, "exception", MAIN, "@index");
    assert_has(&report["locals"], json!({"items": "[1, 2]"}));
    assert_contains(client.fail("continue_execution", json!({})), "core file");
}
