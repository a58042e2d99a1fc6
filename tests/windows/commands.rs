//! Commands as they are typed on Windows.

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, assert_contains, assert_has, command, program, run, tool};

const PYTHON: &str = "import sys\nwords = sys.argv[1:]\nprint(words)\n";
const NODE: &str = "const words = process.argv.slice(2);\nconsole.log(JSON.stringify(words));\nconsole.log('end');\n";

/// Asserts that the command stops on the file's third line, and gives the end of the run.
#[track_caller]
pub fn stops_in(project: &Project, command: &str, file: &str) -> Value {
    let (client, file) = (Client::start(), project.path(file));
    let launch = json!({"command": command, "cwd": project.root(), "breakpoints": [{"file": file, "line": 3}]});
    let stop = client.until_stop("debug_command", launch);
    assert_has(&stop, json!({"reason": "breakpoint", "location": {"file": file, "line": 3}}));
    let mut end = client.until_stop("continue_execution", json!({}));
    assert_has(&end, json!({"state": "stopped", "exitCode": 0}));
    end["output"] = [&stop, &end].map(|report| report["output"].as_str().unwrap_or_default()).concat().into();
    end
}

#[test]
fn backslashes_and_letter_case_do_not_matter() {
    let project = Project::new();
    project.write("Sub Folder/App.py", PYTHON);
    project.write("Sub Folder/App.mjs", NODE);
    let end = stops_in(&project, r#"python.exe ".\sub folder\app.py" C:\a\b"#, "Sub Folder/App.py");
    assert_contains(end["output"].clone(), r"['C:\\a\\b']");
    stops_in(&project, r#"node ".\SUB FOLDER\app.mjs""#, "Sub Folder/App.mjs");
}

#[test]
fn a_cmd_launcher_is_found_by_pathext_and_gets_its_words_unchanged() {
    let project = Project::new();
    project.write("tool.js", NODE);
    project.write("node_modules/.bin/mocha", "#!/bin/sh\nexit 9\n");
    project.write("node_modules/.bin/mocha.cmd", "@node \"%~dp0\\..\\..\\tool.js\" %*\r\n");
    let end = stops_in(&project, r#"mocha "a & echo b" "c|d""#, "tool.js");
    assert_contains(end["output"].clone(), r#"["a & echo b","c|d"]"#);
}

#[test]
fn a_shell_line_and_a_batch_file_go_to_cmd() {
    let project = Project::new();
    project.write("sub/app.py", PYTHON);
    project.write("run.bat", "@python sub\\app.py from-batch\r\n");
    let end = stops_in(&project, r#"cd sub && python app.py "a b" %OS%"#, "sub/app.py");
    assert_contains(end["output"].clone(), "['a b', 'Windows_NT']");
    assert_contains(stops_in(&project, "run.bat", "sub/app.py")["output"].clone(), "from-batch");
}

#[test]
fn npm_runs_its_script_under_the_debugger() {
    let project = Project::new();
    project.write("app.js", NODE);
    project.write("package.json", r#"{"scripts": {"start": "node app.js"}}"#);
    stops_in(&project, "npm --offline --no-update-notifier start", "app.js");
}

#[test]
fn the_projects_venv_is_used() {
    let project = Project::new();
    run(command(tool("conda/windows-python/python.exe")).args(["-m", "venv", "--without-pip", &project.path(".venv")]));
    project.write(".venv/Lib/site-packages/only_here.py", "NAME = 'in the venv'\n");
    project.write("app.py", "import only_here\nname = only_here.NAME\nprint(name)\n");
    project.write(".venv/Scripts/serve.cmd", "@python app.py\r\n");
    for command in ["python app.py", "serve"] {
        assert_contains(stops_in(&project, command, "app.py")["output"].clone(), "in the venv");
    }
}

#[test]
fn children_are_debugged() {
    let project = Project::new();
    project.write("child.py", PYTHON);
    project.write("child.js", NODE);
    project.write("parent.py", "import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'], check=True)\n");
    project.write("parent.js", "require('node:child_process').fork('child.js');\n");
    stops_in(&project, "python parent.py", "child.py");
    stops_in(&project, "python -I child.py", "child.py");
    stops_in(&project, "node parent.js", "child.js");
}

#[test]
fn a_source_map_leads_to_the_source() {
    let project = Project::new();
    project.write("src/app.ts", format!("// One line more than the output.\n{NODE}"));
    project.write("out/app.js", format!("{NODE}//# sourceMappingURL=app.js.map\n"));
    let url = format!("file:///{}", project.path("src/app.ts").replace('\\', "/"));
    for source in ["../src/app.ts", r"..\src\app.ts", &url] {
        project.write(
            "out/app.js.map",
            json!({"version": 3, "sources": [source], "mappings": "AACA;AACA;AACA"}).to_string(),
        );
        stops_in(&project, r"node out\app.js", "src/app.ts");
    }
}

#[test]
fn what_windows_lacks_is_refused_by_name() {
    let (client, project) = (Client::start(), Project::new());
    project.write("my-app.exe", "MZ");
    project.write("my_app.pdb", "");
    let error = client.fail("debug_command", json!({"command": "my-app", "cwd": project.root()}));
    assert_contains(error, "winget install LLVM.LLVM");
    client.call("create_debug_session", json!({"language": "python"}));
    assert_contains(client.fail("attach_to_process", json!({"processId": std::process::id()})), "attach by port");
}

#[test]
fn a_native_program_gets_our_pipes_by_their_names() {
    let project = Project::new();
    project.write("app.exe", "MZ");
    project.write("app.pdb", "");
    let script = program("cpp/scripted_lldb.py");
    let adapter = project.write("lldb-dap.cmd", format!("@python \"{script}\"\r\n"));
    let client = Server::new().env("LLDB_DAP_PATH", adapter).start();
    let launch = json!({"command": "app", "cwd": project.root(), "stdin": "Ada\n"});
    assert_has(&client.until_stop("debug_command", launch), json!({"exitCode": 7}));
    let entries = &client.call("get_output", json!({}))["entries"];
    for (category, text) in [("stdout", "out Ada\n"), ("stderr", "err Ada\n")] {
        let is_it = |entry: &Value| entry["category"] == category && entry["output"] == text;
        assert!(entries.as_array().unwrap().iter().any(is_it), "{entries}");
    }
}

#[test]
fn the_command_line_passes_its_words_on_unchanged() {
    let project = Project::new();
    project.write("app.js", NODE);
    let words = ["it's", "a \"b\" & c", r"C:\my dir\", ""];
    let mut server = crate::support::Server::new().cwd(project.root()).command();
    let reply = run(server.args(["calls", "--json", "--", "node", "app.js"]).args(words));
    assert_contains(serde_json::from_str::<Value>(&reply).unwrap()["output"].clone(), &json!(words).to_string());
}
