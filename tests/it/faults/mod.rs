//! Faults, limits and races: the server survives them, says what happened, and leaves nothing behind.

mod adapters;
pub mod attached;
mod big;
mod leaks;
mod limits;
mod orphans;
mod races;
mod secrets;
mod surroundings;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Client, descendants, eventually, is_alive, line_of, program};

/// The most that a reply may hold.
const REPLY_LIMIT: usize = 24 * 1024;

fn file(name: &str) -> String {
    program(&format!("faults/{name}"))
}

/// A breakpoint on the marked line of one of this module's programs.
fn at(name: &str, marker: &str) -> Value {
    json!({"file": file(name), "line": line_of(file(name), marker)})
}

/// The command that runs one of this module's scripts.
fn script(name: &str, args: &str) -> String {
    format!("{} '{}' {args}", if name.ends_with(".js") { "node" } else { "python" }, file(name))
}

#[track_caller]
fn stop_at(client: &Client, name: &str, args: &str, marker: &str) -> Value {
    let place = at(name, marker);
    let report = client.until_stop("debug_command", json!({"command": script(name, args), "breakpoints": [place]}));
    assert_eq!(report["location"]["line"], place["line"], "{report}");
    report
}

/// Starts a session of the `mock` language, paused on the second line of a file, and gives its id.
#[track_caller]
fn pause_mock(client: &Client, path: &str) -> Value {
    let id = client.call("create_debug_session", json!({"language": "mock"}))["sessionId"].clone();
    client.call("set_breakpoint", json!({"sessionId": id, "file": path, "line": 2}));
    let report = client.until_stop("start_debugging", json!({"sessionId": id, "scriptPath": path}));
    assert_eq!(report["location"]["line"], 2, "{report}");
    id
}

/// All the output that is kept, and the last page, which has the counts.
fn output(client: &Client) -> (String, Value) {
    let (mut text, mut since) = (String::new(), json!(0));
    loop {
        let page = client.call("get_output", json!({"since": since, "limit": 1000}));
        assert!(page.to_string().len() <= REPLY_LIMIT, "a page of {} bytes", page.to_string().len());
        text.extend(page["entries"].as_array().unwrap().iter().map(|entry| entry["output"].as_str().unwrap()));
        if page["hasMore"] != true {
            return (text, page);
        }
        since = page["nextSince"].clone();
    }
}

fn command_line(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default().replace('\0', " ")
}

fn parent(pid: u32) -> Option<u32> {
    fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
}

/// Children of `pid` that have ended and were not collected.
fn zombies_of(pid: u32) -> Vec<u32> {
    entries("/proc")
        .iter()
        .filter_map(|name| name.parse().ok())
        .filter(|child| parent(*child) == Some(pid) && !is_alive(*child))
        .collect()
}

#[track_caller]
fn assert_no_run_processes(client: &Client) {
    eventually("every run's processes to end", || descendants(client.pid()).is_empty().then_some(()));
}

/// A number from /proc/PID/status, such as `Threads` or `VmRSS` (in KiB).
fn status(pid: u32, name: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

fn entries(folder: &str) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// A server that `wrapper`, such as `prlimit`, starts.
fn wrapped(wrapper: &[&str]) -> std::process::Command {
    let mut command = crate::support::command(wrapper[0]);
    command.args(&wrapper[1..]).arg(env!("CARGO_BIN_EXE_mcp-debugger"));
    command
}
