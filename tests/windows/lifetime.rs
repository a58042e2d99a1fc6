//! Nothing outlives its session or the server, and an attached program outlives both.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::support::{
    Client, Project, assert_gone, assert_has, command, descendants, eventually, is_alive, tool, watchdog_of,
};
use crate::table;

/// Its child starts a detached process and ends, which cuts the only link that `taskkill /T` could follow.
const FAMILY: &str = "import os, subprocess, sys
nap = [sys.executable, '-S', '-c', 'import time; time.sleep(600)']
start = f'import subprocess as s; print(s.Popen({nap}, creationflags=8, stdin=-3, stdout=-3, stderr=-3).pid)'
orphan = int(subprocess.check_output([sys.executable, '-S', '-c', start]))
folder = os.path.dirname(os.environ['PYTHONPATH'].split(';')[0])
print(orphan, folder)
";

/// Gives the processes of the paused program, and the run's private folder.
fn start_family(client: &Client, project: &Project) -> (Vec<u32>, String) {
    let breakpoints = json!([{"file": project.write("app.py", FAMILY), "line": 6}]);
    let launch = json!({"command": "python app.py", "cwd": project.root(), "breakpoints": breakpoints});
    assert_has(&client.until_stop("debug_command", launch), json!({"reason": "breakpoint"}));
    let mut processes = descendants(client.pid());
    processes.push(client.eval("orphan").parse().unwrap());
    let folder = client.eval("folder.replace(os.sep, '/')").trim_matches('\'').to_owned();
    assert!(processes.iter().all(|pid| is_alive(*pid)) && Path::new(&folder).is_dir(), "{processes:?} {folder}");
    (processes, folder)
}

#[test]
fn closing_leaves_no_process_and_no_folder() {
    let (client, project) = (Client::start(), Project::new());
    let (processes, folder) = start_family(&client, &project);
    client.call("close_debug_session", json!({}));
    assert_gone(&processes);
    eventually("the folder to go", || (!Path::new(&folder).exists()).then_some(()));
}

#[test]
fn a_killed_server_leaves_no_process_and_no_folder() {
    let (client, project) = (Client::start(), Project::new());
    let (mut processes, folder) = start_family(&client, &project);
    processes.push(watchdog_of(client.pid()).expect("a watchdog"));
    table::kill(client.pid());
    assert_gone(&processes);
    assert!(!Path::new(&folder).exists(), "{folder}");
}

#[test]
fn the_system_ends_the_program_even_without_the_watchdog() {
    let (client, project) = (Client::start(), Project::new());
    let (processes, folder) = start_family(&client, &project);
    table::kill(watchdog_of(client.pid()).expect("a watchdog"));
    table::kill(client.pid());
    assert_gone(&processes);
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
fn an_attached_program_runs_on() {
    let project = Project::new();
    let file = project.write("app.js", "let ticks = 0;\nsetInterval(() => {\n  ticks++;\n}, 20);\n");
    let mut node = command(tool("conda/windows-node22/node.exe"));
    node.args(["--inspect=127.0.0.1:0", &file]).stdin(Stdio::piped());
    // The client serves here only to keep the program's stderr, and to end the program.
    let program = Client::spawn(node);
    let port = || program.stderr().split_once("127.0.0.1:")?.1.split_once('/')?.0.parse::<u16>().ok();
    let client = Client::start();
    client.call("create_debug_session", json!({"language": "javascript"}));
    client.call(
        "attach_to_process",
        json!({"host": "127.0.0.1", "port": eventually("its port", port), "stopOnEntry": false}),
    );
    client.call("set_breakpoint", json!({"file": file, "line": 3}));
    assert_has(&client.until_stop("wait_for_stop", json!({})), json!({"location": {"file": file, "line": 3}}));
    client.call("close_debug_session", json!({}));
    assert!(is_alive(program.pid()));
    table::kill(program.pid());
}
