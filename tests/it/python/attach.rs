//! Attaching by port and by process id, and leaving the program running.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{assert_stop, at, client, go};
use crate::support::{
    Client, Project, Server, assert_contains, assert_has, command, eventually, program, require, run, signal, tool,
};

/// A copy of service.py, in a folder of its own, that answers each line of its stdin.
struct Service {
    child: Child,
    replies: BufReader<ChildStdout>,
    folder: Project,
}

impl Service {
    fn start(prepare: impl FnOnce(&mut Command, &Project)) -> Self {
        let folder = Project::new();
        folder.write("service.py", fs::read(program("python/service.py")).unwrap());
        let mut python = command("python");
        prepare(&mut python, &folder);
        python.arg("service.py").current_dir(folder.root()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = python.spawn().unwrap();
        let mut service = Self { replies: BufReader::new(child.stdout.take().unwrap()), child, folder };
        assert_eq!(service.reply(), "ready");
        service
    }

    fn listening() -> (Self, u64) {
        let service = Self::start(|python, folder| {
            python.args(["-X", "frozen_modules=off", "-m", "debugpy", "--listen", "127.0.0.1:0"]);
            python.env("PYTHONPATH", tool("data/mcp-debugger/python"));
            python.env("DEBUGPY_ADAPTER_ENDPOINTS", folder.path("endpoints.json"));
        });
        let port = eventually("debugpy's port", || {
            let endpoints: Value =
                serde_json::from_slice(&fs::read(service.folder.path("endpoints.json")).ok()?).ok()?;
            endpoints["client"]["port"].as_u64()
        });
        (service, port)
    }

    fn ask(&mut self, request: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
    }

    fn reply(&mut self) -> String {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        line.trim().to_owned()
    }

    /// Attaches, and leaves the service stopped in a request whose reply has been changed to `changed`.
    fn stop_in_a_request(&mut self, client: &Client, target: Value, place: Value) {
        client.call("create_debug_session", json!({"language": "python"}));
        let report = client.until_stop("attach_to_process", target);
        assert_has(&report, json!({"state": "paused", "location": {"file": place["file"], "function": "<module>"}}));
        assert_eq!(client.call("set_breakpoint", place.clone())["verified"], true);
        client.call("continue_execution", json!({"waitMs": 0}));
        self.ask("one");
        let report = go(client, "wait_for_stop");
        assert_stop(&report, "breakpoint", place);
        assert_eq!(report["locals"], json!({"request": "'one'", "reply": "'ONE'"}));
        client.eval("reply = 'changed'");
    }

    fn assert_runs_freely(&mut self) {
        assert_eq!(self.reply(), "changed");
        self.ask("two");
        assert_eq!(self.reply(), "TWO");
    }

    /// Detaches once; then attaches again, and kills the server while the service is paused.
    fn survive(&mut self, client: &Client, targets: [Value; 2], place: Value) {
        let [first, second] = targets;
        self.stop_in_a_request(client, first, place.clone());
        client.call("detach_from_process", json!({}));
        self.assert_runs_freely();
        client.call("close_debug_session", json!({}));
        self.stop_in_a_request(client, second, place);
        signal(client.pid(), "KILL");
        self.assert_runs_freely();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn by_port_with_sources_in_another_folder() {
    let Some(client) = client() else { return };
    let (mut service, port) = Service::listening();
    let mapping = json!({"localRoot": program("python"), "remoteRoot": service.folder.root()});
    let targets = [
        json!({"host": "127.0.0.1", "port": port, "adapterConfig": {"pathMappings": [mapping]}}),
        json!({"host": "127.0.0.1", "port": port, "sourcePaths": [program("python")]}),
    ];
    service.survive(&client, targets, at("service.py", "@handle"));
}

/// The local folder is inside the remote one, so a path that was mapped twice would be wrong.
#[test]
fn path_mappings_apply_once_and_through_a_remote_link() {
    let Some(client) = client().filter(|_| require("gdb")) else { return };
    let links = Project::new();
    let (by_port, port) = Service::listening();
    for (mut service, port) in [(by_port, Some(port)), (Service::start(|_, _| {}), None)] {
        let file = service.folder.write("copy/service.py", fs::read(program("python/service.py")).unwrap());
        let mut target = json!({"processId": service.child.id(), "timeout": 100_000});
        let mut remote = service.folder.root().to_owned();
        if let Some(port) = port {
            target = json!({"port": port});
            std::os::unix::fs::symlink(&remote, links.path("current")).unwrap();
            remote = links.path("current");
        }
        target["pathMappings"] = json!([{"local": service.folder.path("copy"), "remote": remote}]);
        target["sourcePaths"] = json!([service.folder.path("copy")]);
        service.stop_in_a_request(&client, target, json!({"file": file, "line": at("service.py", "@handle")["line"]}));
        client.call("close_debug_session", json!({}));
        service.assert_runs_freely();
    }
}

#[test]
fn by_process_id_without_preparation() {
    let Some(client) = client().filter(|_| require("gdb")) else { return };
    let mut service = Service::start(|_, _| {});
    let target = json!({"processId": service.child.id(), "timeout": 100_000});
    let place = json!({"file": service.folder.path("service.py"), "line": at("service.py", "@handle")["line"]});
    service.survive(&client, [target.clone(), target], place);
}

/// The way on macOS.
#[test]
fn by_process_id_through_lldb() {
    if !require("python") || !require("lldb") {
        return;
    }
    let mut service = Service::start(|_, _| {});
    let lldb = run(command("sh").args(["-c", "command -v lldb-22 || command -v lldb"]));
    symlink(lldb.trim(), service.folder.path("lldb")).unwrap();
    let python = run(command("python").args(["-c", "import sys; print(sys.executable)"]));
    let client = Server::new().env("PATH", service.folder.root()).env("PYTHON_PATH", python.trim()).start();
    let target = json!({"processId": service.child.id(), "timeout": 100_000});
    let place = json!({"file": service.folder.path("service.py"), "line": at("service.py", "@handle")["line"]});
    service.stop_in_a_request(&client, target, place);
    client.call("detach_from_process", json!({}));
    service.assert_runs_freely();
}

#[test]
fn a_busy_process_is_joined_and_needs_gdb_only_before_python_3_14() {
    let Some(client) = client().filter(|_| require("gdb")) else { return };
    let project = Project::new();
    let text = "import sys\nprint(sys.version_info >= (3, 14), sys.executable, flush=True)\nn = 0\nwhile n >= 0:\n    n += 1\n";
    let file = project.write("busy.py", text);
    for has_gdb in [false, true] {
        let mut child = command("python").arg(&file).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let (is_new, python) = line.trim().split_once(' ').unwrap();
        let without = Server::new().env("PATH", project.root()).env("PYTHON_PATH", python).start();
        let client = if has_gdb { &client } else { &without };
        client.call("create_debug_session", json!({"language": "python"}));
        let target = json!({"processId": child.id(), "timeout": 100_000});
        if has_gdb || is_new == "True" {
            assert_has(&client.until_stop("attach_to_process", target), json!({"location": {"file": file}}));
            client.eval("n = -9");
            client.call("detach_from_process", json!({}));
            assert!(child.wait().unwrap().success());
        } else {
            let failure = client.fail("attach_to_process", target);
            child.kill().unwrap();
            child.wait().unwrap();
            assert_contains(failure, "needs gdb");
        }
    }
}

#[test]
fn a_process_that_is_not_python_is_refused_and_unharmed() {
    let Some(client) = client().filter(|_| require("gdb")) else { return };
    let mut cat = command("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    client.call("create_debug_session", json!({"language": "python"}));
    let failure = client.fail("attach_to_process", json!({"processId": cat.id(), "timeout": 100_000}));
    cat.stdin.take().unwrap().write_all(b"alive").unwrap();
    assert_eq!(cat.wait_with_output().unwrap().stdout, b"alive");
    assert_contains(failure, "is not running Python");
}
