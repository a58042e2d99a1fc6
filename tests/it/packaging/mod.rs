//! An installed binary needs nothing from the sources that it was built from.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Client, Project, assert_contains, assert_has, command, require, run, tool};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
/// Kept between runs, so that the dependencies are built once.
const BUILD: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/install");

fn install_and_debug(sources: Project, from: &[&str]) {
    let home = Project::new();
    let install = ["install", "--debug", "--locked", "--target-dir", BUILD, "--root", home.root()];
    run(command(env!("CARGO")).args(install).args(from).current_dir(home.root()));
    drop(sources);

    find_bugs(&home, &[&home.path("bin/mcp-debugger")]);
}

/// Over MCP and from a shell, with no data folder and an empty cache.
fn find_bugs(home: &Project, words: &[&str]) {
    home.write("app.py", "def half(n):\n    return n // 3\nassert half(12) == 6\n");
    home.write("app.js", "function half(n) {\n  return n / 3; }\nrequire('assert').equal(half(12), 6);\n");
    let server = || {
        let mut server = command(words[0]);
        server.args(&words[1..]).current_dir(home.root());
        server.env("XDG_CACHE_HOME", home.path("cache")).env("XDG_DATA_HOME", home.path("data"));
        server
    };
    let client = Client::spawn(server()).initialized();
    for (interpreter, file) in [("python", "app.py"), ("node", "app.js")] {
        let reply = client.call("explain_failure", json!({"command": format!("{interpreter} {file}")}));
        assert_has(&reply["suspects"][0], json!({"function": "half", "calls": [{"returned": "4"}]}));
        assert_contains(run(server().args(["why", "--", interpreter, file])), "half(n=12) → 4");
    }
}

#[test]
#[ignore = "needs the bundle format's tools; `make check-install` runs it"]
fn the_npm_package_and_the_bundle_install_and_debug() {
    if !require("python") || !require("node22") || !require("mcpb") {
        return;
    }
    let home = Project::new();
    run(command(format!("{CHECKOUT}/src/dist/pack.sh")).args([env!("CARGO_BIN_EXE_mcp-debugger"), home.root()]));
    let name = home.path(concat!("mcp-debugger-", env!("CARGO_PKG_VERSION")));
    let (package, cache) = (format!("--package={name}.tgz"), format!("--cache={}", home.path("npm")));
    find_bugs(&home, &["npx", "--yes", "--offline", &cache, &package, "mcp-debugger"]);

    run(command(tool("mcpb/node_modules/.bin/mcpb")).args(["unpack", &format!("{name}.mcpb"), &home.path("bundle")]));
    let manifest: Value = serde_json::from_slice(&fs::read(home.path("bundle/manifest.json")).unwrap()).unwrap();
    let program = manifest["server"]["mcp_config"]["command"].as_str().unwrap();
    find_bugs(&home, &[&program.replace("${__dirname}", &home.path("bundle"))]);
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
    install_and_debug(sources, &["--git", &url]);
}
