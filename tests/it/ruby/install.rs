//! `install ruby`, from the copy of the debug gem that Ruby keeps, so that no registry is needed.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{SHOP, assert_stop, at, launch};
use crate::support::{Project, Server, assert_contains, command, require, run};

#[test]
fn the_gem_is_built_into_the_data_folder_and_debugs() {
    if !require("ruby") || !require("cc") {
        return;
    }
    let (project, ask) = (Project::new(), |code: &str| run(command("ruby").args(["-e", &format!("print({code})")])));
    let program = |name: &str, real: &str| {
        let path = project.write(&format!("bin/{name}"), format!("#!/bin/sh\nexec '{real}' \"$@\"\n"));
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    };
    // A Ruby with no rdbg beside it, and the tools with which it builds extensions, under the names that it knows.
    program("ruby", &ask("RbConfig.ruby"));
    program(&ask("File.basename(RbConfig::CONFIG['CC'])"), "/usr/bin/cc");
    for entry in fs::read_dir("/usr/bin").unwrap().map(Result::unwrap) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with("rdbg") {
            let _ = symlink(entry.path(), project.path(&format!("bin/{name}")));
        }
    }
    project.write("gemrc", ":sources: []\ngem: --local\n");
    let server = || {
        let server = Server::new().env("PATH", project.path("bin")).env("GEMRC", project.path("gemrc"));
        server.env("XDG_DATA_HOME", project.path("data"))
    };
    let ruby_entry = |languages: serde_json::Value| {
        languages["available"].as_array().unwrap().iter().find(|entry| entry["language"] == "ruby").unwrap().clone()
    };
    let before = ruby_entry(server().start().call("list_supported_languages", json!({})));
    assert_contains(before["modes"]["launch"]["reason"].clone(), "mcp-debugger install ruby");

    let cache = ask("Gem::Specification.find_by_name('debug').cache_dir");
    assert_eq!(run(&mut server().args(["install", "ruby"]).cwd(cache).command()), "Ruby is ready to debug.\n");

    let client = server().env("RDBG_PATH", project.path("data/mcp-debugger/ruby/bin/rdbg")).start();
    assert_stop(&launch(&client, "steps", &[at(SHOP, "@each")]), "breakpoint", SHOP, "@each");
    assert_contains(client.eval("$LOADED_FEATURES.grep(%r{debug/debug[.]so})"), &project.path("data"));
}
