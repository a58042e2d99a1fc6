//! Whatever is killed, no launched process and no temporary file is left.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use super::{assert_no_run_processes, entries, output, stop_at};
use crate::scenarios::adapters::{self, Adapter};
use crate::scenarios::stage::Stage;
use crate::support::{
    Client, Project, Server, assert_gone, assert_has, descendants, eventually, is_alive, require, signal, watchdog_of,
};

/// A program that is paused or running, and its pid.
fn spinning(adapter: &'static Adapter, paused: bool) -> Option<(Stage, u32)> {
    let stage = Stage::new(adapter)?;
    let pid = stage.spin();
    if paused {
        assert_has(&stage.go("pause_execution"), json!({"state": "paused"}));
    }
    Some((stage, pid))
}

fn server_killed(adapter: &'static Adapter, paused: bool) {
    let Some((stage, pid)) = spinning(adapter, paused) else { return };
    let processes = [descendants(stage.client.pid()), vec![watchdog_of(stage.client.pid()).unwrap()]].concat();
    assert!(processes.contains(&pid));
    signal(stage.client.pid(), "KILL");
    assert_gone(&processes);
}

fn program_killed(adapter: &'static Adapter, paused: bool) {
    let Some((stage, pid)) = spinning(adapter, paused) else { return };
    let processes = descendants(stage.client.pid());
    signal(pid, "KILL");
    assert_gone(&[pid]);
    // Some native debuggers only learn of it when they next touch the program.
    let end = eventually("the run to end", || {
        let _ = stage.client.try_call("continue_execution", json!({"waitMs": 1000}));
        Some(stage.client.try_call("wait_for_stop", json!({"waitMs": 1000})))
            .filter(|report| report.as_ref().map_or(true, |report| report["state"] == "stopped"))
    });
    match end {
        Ok(end) => {
            assert!(end["signal"] == "SIGKILL" || end["exitCode"].as_i64().is_some_and(|code| code != 0), "{end}")
        }
        // Now and then lldb-dap dies with a program that is killed under it, which is then the truth to tell.
        Err(error) => assert!(error.contains("lldb-dap ended unexpectedly"), "{error}"),
    }
    assert_gone(&processes);
}

macro_rules! for_each_adapter {
    ($($module:ident = $adapter:ident),*) => {$(
        mod $module {
            #[test]
            fn killing_the_server_ends_the_run() {
                [false, true].into_iter().for_each(|paused| super::server_killed(&super::adapters::$adapter, paused));
            }

            #[test]
            fn killing_the_program_ends_the_run() {
                [false, true].into_iter().for_each(|paused| super::program_killed(&super::adapters::$adapter, paused));
            }
        }
    )*};
}

for_each_adapter!(
    python = PYTHON,
    javascript = JAVASCRIPT,
    js_debug = JS_DEBUG,
    go = GO,
    rust = RUST,
    c = C,
    gdb = GDB,
    ruby = RUBY,
    java = JAVA,
    dotnet = DOTNET
);

/// Runs a program with hard-to-kill descendants, ends it with `end`, and checks that all is gone.
fn family_ends(end: impl Fn(&Client, &[u32])) {
    if !require("python") {
        return;
    }
    let temporary = Project::new();
    let client = Server::new().env("TMPDIR", temporary.root()).start();
    stop_at(&client, "family.py", "", "@ready");
    let family: Vec<u32> = serde_json::from_str(&output(&client).0).unwrap();
    assert!(family.len() == 5 && family.iter().all(|pid| is_alive(*pid)), "{family:?}");
    let folders = entries(temporary.root());
    assert!(!folders.is_empty());
    for folder in folders {
        assert_eq!(fs::metadata(temporary.path(&folder)).unwrap().permissions().mode() & 0o777, 0o700, "{folder}");
    }
    end(&client, &family);
    assert_gone(&family);
    eventually("the temporary folders to go", || entries(temporary.root()).is_empty().then_some(()));
}

#[test]
fn close_ends_daemons_and_processes_that_ignore_sigterm() {
    family_ends(|client, _| {
        client.call("close_debug_session", json!({}));
        assert_no_run_processes(client);
    });
}

#[test]
fn the_end_of_stdin_ends_them() {
    family_ends(|client, _| client.close_stdin());
}

#[test]
fn any_signal_to_the_server_ends_them() {
    for name in ["TERM", "HUP", "INT", "KILL"] {
        family_ends(|client, _| signal(client.pid(), name));
    }
}

#[test]
fn the_death_of_the_program_ends_them() {
    family_ends(|_, family| signal(family[0], "KILL"));
}

#[test]
fn a_watchdog_that_was_killed_is_replaced_at_the_next_launch() {
    family_ends(|client, _| {
        let watchdog = watchdog_of(client.pid()).unwrap();
        signal(watchdog, "KILL");
        assert_gone(&[watchdog]);
        stop_at(client, "big.py", "deep", "@bottom");
        signal(client.pid(), "KILL");
    });
}

#[test]
fn closing_one_session_spares_the_others() {
    family_ends(|client, family| {
        let other = stop_at(client, "big.py", "deep", "@bottom");
        client.call("close_debug_session", json!({"sessionId": other["sessionId"]}));
        assert!(family.iter().all(|pid| is_alive(*pid)));
        assert_eq!(client.eval("len(pids)"), "5");
        client.close_stdin();
    });
}

#[test]
fn killing_the_http_server_leaves_no_folder() {
    let temporary = Project::new();
    let mut command = Server::new().args(["http", "--port", "0"]).env("TMPDIR", temporary.root()).command();
    let mut server = command.stderr(Stdio::piped()).spawn().unwrap();
    let announced = BufReader::new(server.stderr.take().unwrap()).lines().any(|line| line.unwrap().contains("http://"));
    let folders = entries(temporary.root());
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(announced && !folders.is_empty());
    eventually("the folder to go", || entries(temporary.root()).is_empty().then_some(()));
}
