//! `mcp-debugger install go`, with the real `go` and a module proxy in a folder.

use serde_json::json;

use super::{MAIN, assert_stop, at, binary, launch};
use crate::support::{Project, Server, assert_contains, command, program, require, run};

#[test]
fn install_builds_delve_where_sessions_find_it() {
    if !require("go") {
        return;
    }
    let (proxy, home) = (Project::new(), Project::new());
    let found = |name| run(command("sh").args(["-c", r#"command -v "$0""#, name])).trim_end().to_owned();
    std::os::unix::fs::symlink(found("go"), home.path("go")).unwrap();
    let server = || {
        let server = Server::new().env("PATH", home.root()).env("XDG_DATA_HOME", home.path("data"));
        let server = server.env("GOPATH", home.path("gopath")).env("GOMODCACHE", home.path("modules"));
        let server = server.env("GOBIN", home.path("bin")).env("GOFLAGS", "-modcacherw").env("DLV_PATH", "");
        server.env("GOPROXY", format!("file://{}", proxy.root())).env("GONOPROXY", "none").env("GOSUMDB", "off")
    };
    let install = || server().args(["install", "go"]).command();
    assert_contains(server().start().fail("debug_command", json!({"command": binary()})), "mcp-debugger install go");
    let failed = install().output().unwrap();
    assert_eq!(failed.status.code(), Some(1));
    assert_contains(String::from_utf8(failed.stderr).unwrap(), "dlv@latest` failed");

    run(command("go").args(["run", &program("go/proxy/proxy.go"), &found("dlv")]).current_dir(proxy.root()));
    assert_eq!(run(&mut install()), "Go is ready to debug.\n");
    assert_contains(run(&mut server().args(["doctor"]).command()), &home.path("data/mcp-debugger/go/dlv"));
    assert_stop(&launch(&server().start(), "steps", &[at(MAIN, "@sort")]), "breakpoint", MAIN, "@sort");
}
