//! Containers and locked-down accounts.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{assert_no_run_processes, entries, status, stop_at, wrapped, zombies_of};
use crate::scenarios::adapters::{self, Adapter};
use crate::scenarios::stage::Stage;
use crate::support::{
    Client, Project, Server, assert_contains, assert_gone, assert_has, command, descendants, eventually, require, run,
};

const AS_PROCESS_1: [&str; 6] = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"];
/// The test's files stay ours, but without root's power to ignore their modes.
const AS_PLAIN_USER: [&str; 3] = ["unshare", "--map-user=1000", "--map-group=1000"];

/// Whether this machine lets a test make namespaces. If not, it says so, and fails when `CI=true`.
fn permitted(wrapper: &[&str]) -> bool {
    let works =
        command(wrapper[0]).args(&wrapper[1..]).arg("true").output().is_ok_and(|output| output.status.success());
    if !works {
        assert_ne!(std::env::var("CI").as_deref(), Ok("true"), "{wrapper:?} is not permitted here");
        let _ = writeln!(io::stderr(), "SKIPPED: {wrapper:?} is not permitted here");
    }
    works
}

#[test]
fn as_process_1_it_ends_and_collects_every_orphan() {
    if !require("python") || !permitted(&AS_PROCESS_1) {
        return;
    }
    let client = Client::spawn(wrapped(&AS_PROCESS_1)).initialized();
    let server = descendants(client.pid())[0];
    stop_at(&client, "family.py", "", "@ready");
    assert_eq!(client.eval("os.getppid()"), "1");
    let processes: Vec<u32> = descendants(client.pid()).into_iter().filter(|pid| *pid != server).collect();
    assert!(processes.len() >= 5, "{processes:?}");
    client.call("close_debug_session", json!({}));
    assert_gone(&processes);
    eventually("the zombies to be collected", || zombies_of(server).is_empty().then_some(()));
    crate::support::signal(server, "TERM");
    assert_gone(&[server]);
}

#[test]
fn a_server_whose_parent_is_process_1_does_not_take_itself_for_an_orphan() {
    if require("python") && permitted(&AS_PROCESS_1) {
        let client = Client::spawn(wrapped(&[&AS_PROCESS_1[..], &["sh", "-c", "\"$0\"; exit"]].concat())).initialized();
        stop_at(&client, "big.py", "deep", "@bottom");
        assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 0}));
    }
}

fn locked_down(adapter: &'static Adapter) {
    let Some(stage) = Stage::new(adapter).filter(|_| permitted(&AS_PLAIN_USER)) else { return };
    let folder = Project::new();
    fs::set_permissions(folder.root(), Permissions::from_mode(0o555)).unwrap();
    let mut server = wrapped(&AS_PLAIN_USER);
    server.current_dir(folder.root()).env_remove("HOME").env_remove("XDG_CACHE_HOME").env("TMPDIR", folder.root());
    let stage = Stage { client: Client::spawn(server).initialized(), ..stage };
    assert_eq!(status(stage.client.pid(), "CapEff"), 0);
    let more = json!({"cwd": folder.root(), "breakpoints": [stage.at("@call", json!({"hitCondition": "3"}))]});
    stage.assert_stop(
        &stage.client.until_stop("debug_command", stage.launch_arguments("squares 3", more)),
        "breakpoint",
        "@call",
    );
    assert_eq!(stage.client.eval("square"), "4");
    stage.assert_ended(&stage.go("continue_execution"), "total=5\n");
    assert_eq!(entries(folder.root()), [""; 0]);
}

macro_rules! locked_down {
    ($($test:ident = $adapter:ident),*) => {
        mod as_a_plain_user_without_home_in_a_read_only_folder {$(
            #[test]
            fn $test() {
                super::locked_down(&super::adapters::$adapter);
            }
        )*}
    };
}

locked_down!(python = PYTHON, javascript = JAVASCRIPT, go = GO, c = C, ruby = RUBY, java = JAVA);

#[test]
fn without_loopback_a_jvm_is_refused_and_not_taken_to_have_failed() {
    let without_network = ["unshare", "--map-root-user", "--net"];
    if require("java") && permitted(&without_network) {
        let client = Client::spawn(wrapped(&without_network)).initialized();
        let launch = json!({"command": "java Main", "waitMs": 110_000});
        assert_contains(client.try_call("explain_failure", launch).unwrap_err(), "127.0.0.1, which cannot be reached");
    }
}

#[test]
fn a_temporary_folder_too_long_for_a_socket_is_passed_over() {
    if require("python") {
        let project = Project::new();
        let long = project.path(&"long".repeat(30));
        fs::create_dir(&long).unwrap();
        stop_at(&Server::new().env("TMPDIR", long).start(), "big.py", "deep", "@bottom");
    }
}

#[test]
fn a_program_that_was_never_debugged_says_so() {
    if require("python") {
        let report = Client::start().until_stop("debug_command", json!({"command": "python --version"}));
        assert_has(&report, json!({"exitCode": 0}));
        assert_contains(report["warning"].clone(), "before a debugger had joined");
    }
}

/// Each limit makes another step of the launch fail.
#[test]
fn running_out_of_descriptors_fails_a_launch_and_no_more() {
    if !require("python") {
        return;
    }
    let client = Client::start();
    let limit = |count: usize| {
        run(command("prlimit").args([format!("--pid={}", client.pid()), format!("--nofile={count}:")]));
    };
    let launch = json!({"command": super::script("big.py", "deep"), "stopOnEntry": true, "waitMs": 100_000});
    let mut refusals = 0;
    for count in entries(&format!("/proc/{}/fd", client.pid())).len() + 1..100 {
        limit(count);
        match client.try_call("debug_command", launch.clone()) {
            Err(error) => assert!(error.contains("Too many open files"), "at {count}: {error}"),
            Ok(report) => {
                assert_has(&report, json!({"state": "paused", "reason": "entry"}));
                break;
            }
        }
        refusals += 1;
        assert_no_run_processes(&client);
    }
    assert!(refusals > 5, "{refusals}");
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 0}));
}
