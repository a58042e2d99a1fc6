//! An installed binary needs nothing from the sources that it was built from.

use std::fs;

use serde_json::json;

use crate::support::{Client, Project, assert_has, command, require, run};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
/// Kept between runs, so that the dependencies are built once.
const BUILD: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/install");

fn install_and_debug(sources: Project, from: &[&str]) {
    let home = Project::new();
    let install = ["install", "--debug", "--locked", "--target-dir", BUILD, "--root", home.root()];
    run(command(env!("CARGO")).args(install).args(from).current_dir(home.root()));
    drop(sources);

    home.write("app.py", "answer = 6 * 7\nprint(answer)\n");
    home.write("app.js", "const answer = 6 * 7;\nconsole.log(answer);\n");
    let mut server = command(home.path("bin/mcp-debugger"));
    server.current_dir(home.root()).env("XDG_CACHE_HOME", home.path("cache"));
    let client = Client::spawn(server).initialized();
    for (interpreter, file) in [("python", "app.py"), ("node", "app.js")] {
        let launch = json!({"command": format!("{interpreter} {file}"), "breakpoints": [{"file": file, "line": 2}]});
        assert_has(&client.until_stop("debug_command", launch), json!({"location": {"line": 2}}));
        assert_eq!(client.eval("answer"), "42");
        assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 0, "output": "42\n"}));
        client.call("close_debug_session", json!({}));
    }
}

#[test]
fn the_packaged_crate_installs_and_debugs() {
    if !require("python") || !require("node22") {
        return;
    }
    let package = ["package", "--locked", "--allow-dirty", "--no-verify", "--target-dir", BUILD];
    run(command(env!("CARGO")).args(package).current_dir(CHECKOUT));
    let (name, sources) = (concat!("mcp-debugger-", env!("CARGO_PKG_VERSION")), Project::new());
    let archive = format!("{BUILD}/package/{name}.crate");
    // The archive's times are all long past, which would make cargo keep an older build.
    run(command("tar").args(["--touch", "-xzf", &archive, "-C", sources.root()]));
    fs::remove_file(archive).unwrap();
    let unpacked = sources.path(name);
    install_and_debug(sources, &["--path", &unpacked]);
}

#[test]
#[ignore = "builds the server a second time, from the last commit; `make check-install` runs it"]
fn a_git_url_installs_and_debugs() {
    if !require("python") || !require("node22") {
        return;
    }
    let sources = Project::new();
    run(command("git").args(["clone", "--quiet", CHECKOUT, sources.root()]));
    let url = format!("file://{}", sources.root());
    install_and_debug(sources, &["--git", &url, "mcp-debugger"]);
}
