//! The command line, and the library as an embedder uses it.

mod embedding;
mod manual;
mod questions;
mod remote;

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, assert_contains, assert_has, eventually, require};

struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

fn run_with(server: Server, input: &str) -> Outcome {
    let mut child =
        server.command().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn run(words: &[&str]) -> Outcome {
    run_with(Server::new().args(words), "")
}

impl Outcome {
    #[track_caller]
    fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    fn assert_fails(&self, code: i32, cause: &str) {
        assert_eq!((self.code, self.stdout.as_str()), (code, ""), "{}", self.stderr);
        assert_contains(self.stderr.as_str(), cause);
    }
}

#[test]
fn help_and_version_work_with_any_command() {
    for words in [&["--help"][..], &["-h"], &["http", "--help"], &["help"]] {
        let outcome = run(words);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""));
        assert_contains(outcome.stdout, "Usage: mcp-debugger");
    }
    for words in [&["--version"][..], &["call", "-V"]] {
        assert_eq!(run(words).stdout, format!("mcp-debugger {}\n", env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn a_usage_mistake_exits_2_with_its_cause_and_the_usage() {
    let cases: [(&[&str], &str); 11] = [
        (&["--nope"], "unknown option --nope"),
        (&["serve"], "unknown command \"serve\""),
        (&["http", "--port"], "--port needs a value"),
        (&["http", "-p70000"], "not \"70000\""),
        (&["--port=1"], "belongs to the http and sse commands"),
        (&["--tools", "few"], "all or compact"),
        (&["-l", "loud"], "not \"loud\""),
        (&["doctor", "--json=yes"], "takes no value"),
        (&["call"], "needs the name of a tool"),
        (&["install"], "needs a language"),
        (&["stdio", "extra"], "unexpected argument \"extra\""),
    ];
    for (words, cause) in cases {
        let outcome = run(words);
        outcome.assert_fails(2, cause);
        assert_contains(outcome.stderr, "Usage: mcp-debugger");
    }
}

#[test]
fn call_prints_the_reply_and_exits_1_on_failure() {
    assert_has(&run(&["call", "list_debug_sessions"]).json(0), json!({"success": true, "count": 0}));
    let piped = run_with(Server::new().args(["call", "create_debug_session", "-"]), r#"{"language": "mock"}"#);
    assert!(piped.json(0)["sessionId"].is_string());
    assert_contains(run(&["call", "create_debug_session", "{}"]).json(1)["error"].clone(), "language");
    assert_contains(run(&["call", "no_such_tool"]).json(1)["error"].clone(), "no_such_tool");
    run(&["call", "list_debug_sessions", "[1]"]).assert_fails(1, "one JSON object");
}

#[test]
fn call_debugs_a_program_in_one_command() {
    if !require("python") {
        return;
    }
    let project = Project::new();
    project.write("crash.py", "count = 0\nprint(1 / count)\n");
    let arguments = json!({"command": "python crash.py", "cwd": project.root(), "waitMs": 100_000}).to_string();
    let report = run(&["call", "debug_command", &arguments]).json(0);
    assert_has(&report, json!({"exception": {"type": "ZeroDivisionError"}, "locals": {"count": "0"}}));
}

#[test]
fn compact_lists_fewer_tools_and_the_rest_stay_callable() {
    let count = |client: &Client| client.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().len();
    let compact = Server::new().args(["stdio", "--tools", "compact"]).start();
    assert!(count(&compact) < count(&Client::start()));
    assert_eq!(compact.call("list_debug_sessions", json!({}))["count"], 0);
}

#[test]
fn the_log_goes_to_stderr_at_the_level_of_the_flag_or_else_a_variable() {
    let logs = |server: Server| {
        let outcome = run_with(server, "");
        assert_eq!((outcome.code, outcome.stdout.as_str()), (0, ""));
        outcome.stderr.contains("serving MCP on stdio")
    };
    let server = || Server::new().env("RUST_LOG", "");
    assert!(!logs(server()));
    assert!(logs(server().args(["-l", "info"])));
    assert!(logs(server().env("DEBUG_MCP_LOG_LEVEL", "debug")));
    assert!(logs(server().env("RUST_LOG", "mcp_debugger=info")));
    assert!(!logs(server().env("DEBUG_MCP_LOG_LEVEL", "debug").args(["--log-level=error"])));
}

#[test]
fn the_log_file_is_private_and_holds_no_arguments() {
    let project = Project::new();
    let path = project.path("logs/server.log");
    let client = Server::new().args(["--log-level", "debug", "--log-file", &path]).start();
    client.fail("evaluate_expression", json!({"expression": "top_secret"}));
    let read = || fs::read_to_string(&path).ok().filter(|log| log.contains("evaluate_expression failed"));
    assert!(!eventually("the log line", read).contains("top_secret"));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(client.stderr(), "");
}

#[test]
fn a_file_or_language_that_cannot_be_used_exits_1_and_is_named() {
    let project = Project::new();
    let missing = project.path("missing");
    run(&["--config", &missing]).assert_fails(1, &missing);
    run(&["--log-file", project.root()]).assert_fails(1, project.root());
    run(&["check-rust-binary", &missing]).assert_fails(1, &missing);
    run(&["install", "cobol"]).assert_fails(1, "cobol");
}

#[test]
fn doctor_reports_each_language_with_its_fix() {
    let broken = |words: &[&str]| run_with(Server::new().env("DLV_PATH", "/no/such/dlv").args(words), "");
    let report = broken(&["doctor", "--json"]).json(0);
    let go = report["languages"].as_array().unwrap().iter().find(|entry| entry["language"] == "go").unwrap();
    assert_eq!(go["available"], false);
    let text = broken(&["doctor"]).stdout;
    assert_contains(text.as_str(), "(go): not ready");
    assert_contains(text, go["fix"].as_str().unwrap());
}

#[test]
fn doctor_runs_a_program_in_each_language() {
    if !["python", "node22", "ruby", "java", "go", "cc", "lldb"].into_iter().all(require) {
        return;
    }
    let report = run(&["doctor", "--run", "--json"]).json(0);
    let languages = report["languages"].as_array().unwrap().iter();
    let working: Vec<_> = languages.filter(|it| it["run"]["works"] == true).map(|it| &it["language"]).collect();
    assert_eq!(working, ["python", "javascript", "ruby", "java", "go", "rust", "cpp"], "{report}");

    let others = "javascript,ruby,java,go,rust,cpp";
    let broken = Server::new().env("PYTHON_PATH", "/bin/false").env("DEBUG_MCP_DISABLE_LANGUAGES", others);
    let outcome = run_with(broken.args(["doctor", "--run"]), "");
    assert_eq!(outcome.code, 1, "{}", outcome.stdout);
    assert_contains(outcome.stdout.as_str(), "run: FAILED: It could not stop at a breakpoint");
    assert!(outcome.stdout.starts_with(concat!("mcp-debugger ", env!("CARGO_PKG_VERSION"), " on linux")));
}

#[test]
fn check_rust_binary_tells_that_a_text_file_is_not_usable() {
    let project = Project::new();
    let path = project.write("notes.txt", "not a program");
    assert_has(&run(&["check-rust-binary", &path, "--json"]).json(0), json!({"path": path, "usable": false}));
    assert_contains(run(&["check-rust-binary", &path]).stdout, "Usable: no");
}
