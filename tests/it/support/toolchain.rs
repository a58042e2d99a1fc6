//! The toolchains that tests/setup/toolchains.sh keeps in one folder outside the checkout.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;

fn root() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    cache.unwrap_or_else(|| env::home_dir().expect("a home folder").join(".cache")).join("mcp-debugger-tools")
}

/// A path in the toolchains' folder, such as `venv/bin/python`, `node20/bin/node`, `npm/node_modules` or `junit/*`.
/// With `TESTS_NODE=node24`, that Node takes the place of `node22`.
pub fn tool(relative: &str) -> String {
    let relative = env::var("TESTS_NODE").map_or(relative.to_owned(), |node| relative.replace("node22", &node));
    super::spelled(root().join(relative).to_str().unwrap().to_owned())
}

/// The toolchain that takes the usual Python's place, such as `python314`.
fn other_python() -> Option<String> {
    env::var("TESTS_PYTHON").ok()
}

/// Makes the server give up what macOS lacks.
pub const AS_MACOS: &str = "DEBUG_MCP_AS_MACOS";

/// Whether every server gets [`AS_MACOS`].
pub fn as_on_macos() -> bool {
    env::var_os("TESTS_AS_MACOS").is_some()
}

/// Whether every server debugs native code as on Windows.
fn has_plain_lldb() -> bool {
    env::var_os("TESTS_PLAIN_LLDB").is_some()
}

/// `PATH` with these folders of the toolchains first, then the usual ones.
pub(super) fn path_with(first: &[&str]) -> OsString {
    let venv = format!("{}/bin", other_python().unwrap_or("venv".to_owned()));
    let usual = ["bin", &venv, "node22/bin", "npm/node_modules/.bin", "conda/dotnet/lib/dotnet"];
    let on_windows = ["conda/windows-python", "conda/windows-node22", "conda/windows-java/Library/lib/jvm/bin"];
    let ours = first.iter().chain(if cfg!(windows) { &on_windows[..] } else { &usual });
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths(ours.map(|folder| PathBuf::from(tool(folder))).chain(env::split_paths(&inherited))).unwrap()
}

/// These keep .NET's SDK off the network, and from leaving servers or certificates behind.
const DOTNET_OFFLINE: [(&str, &str); 8] = [
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"),
    ("DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK", "true"),
    ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
    ("DOTNET_NOLOGO", "1"),
    ("MSBUILDDISABLENODEREUSE", "1"),
    ("NuGetAudit", "false"),
    ("UseSharedCompilation", "false"),
];

/// A command that finds the toolchains, and that the developer's own settings for the server do not reach.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if ["DEBUG_MCP_", "MCP_", "DAP_TRACE", "VIRTUAL_ENV"].iter().any(|prefix| name.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    if as_on_macos() {
        command.env(AS_MACOS, "1");
    }
    if has_plain_lldb() {
        command.env("DEBUG_MCP_PLAIN_LLDB", "1");
    }
    command
        // A report without its locals would fail a test on a slow machine.
        .env("DEBUG_MCP_LOCALS_TIMEOUT_MS", super::DEADLINE.as_millis().to_string())
        .env_remove("PYTHONUNBUFFERED")
        // It is meant for these tests. A debugged `cargo test` would run its own at once, and stop in any order.
        .env_remove("RUST_TEST_THREADS")
        .env("PATH", path_with(&[]))
        .env("XDG_DATA_HOME", tool(if cfg!(windows) { "windows-data" } else { "data" }))
        .env("JS_DEBUG_PATH", tool("js-debug/vsDebugServer.js"))
        .envs(DOTNET_OFFLINE)
        .env("DOTNET_CLI_HOME", tool("dotnet-home"))
        .env("PYTHONPYCACHEPREFIX", tool("pycache"));
    command
}

/// Runs a command that must succeed, and gives its stdout.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().expect("start the command");
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout.into_owned()
}

/// Whether a toolchain is ready: `if !require("go") { return; }`. A missing one is named on stderr, and fails the test
/// when `CI=true`, unless it is optional.
#[track_caller]
pub fn require(name: &str) -> bool {
    if !is_optional(name) {
        let name = &if cfg!(windows) { format!("windows-{name}") } else { name.to_owned() };
        let function = format!("\nsetup_{}()", name.replace('-', "_"));
        assert!(include_str!("../../setup/toolchains.sh").contains(&function), "toolchains.sh has no {name}");
        let name = &other_python().filter(|_| name == "python").unwrap_or(name.to_owned());
        return require_that(root().join("ready").join(name).exists(), &format!("{name} is missing; run `make setup`"));
    }
    let ready = env::var_os("NETCOREDBG_PATH").is_some();
    if !ready {
        say_skipped(&format!("{name} is missing; set NETCOREDBG_PATH"));
    }
    ready
}

/// No package manager offers .NET's debugger, so CI goes without it.
fn is_optional(name: &str) -> bool {
    name == "netcoredbg"
}

/// Like [`require`], for anything else that a test needs of the machine.
#[track_caller]
pub fn require_that(available: bool, otherwise: &str) -> bool {
    if !available {
        assert!(env::var("CI").as_deref() != Ok("true"), "{otherwise}");
        say_skipped(otherwise);
    }
    available
}

/// Unlike `eprintln!`, this is shown for a test that passes.
fn say_skipped(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let _ = writeln!(io::stderr(), "SKIPPED {test}: {reason}");
}
