//! Finding the interpreter and debugpy, and starting commands as people type them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{assert_stop, client, debug_in, finish, go};
use crate::support::{Project, Server, assert_contains, assert_has, command, require, run};

/// Makes `.venv`, which has no debugpy, and gives its `site-packages` relative to the project.
fn make_venv(project: &Project) -> String {
    run(command("python").args(["-m", "venv", "--without-pip", &project.path(".venv")]));
    let packages =
        run(command(project.path(".venv/bin/python")).args(["-c", "import site; print(site.getsitepackages()[0])"]));
    packages.trim().strip_prefix(&project.path("")).unwrap().to_owned()
}

#[test]
fn the_projects_venv_runs_its_scripts_and_packages() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let packages = make_venv(&project);
    let inner = project.write(&format!("{packages}/greeter/text.py"), "def shout(name):\n    return name.upper()\n");
    let library = project.write(
        &format!("{packages}/greeter/__init__.py"),
        "from .text import shout\ndef greet(name):\n    loud = shout(name)\n    print('hello', loud)\n",
    );
    let app = project.write("src/app/__main__.py", "import greeter\ngreeter.greet('ada')\nprint('done')\n");
    let python = project.path(".venv/bin/python");
    let script = project.write(".venv/bin/greet", format!("#!{python} -E\nimport greeter\ngreeter.greet('ada')\n"));
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(project.path("src/python")).unwrap();

    let report = debug_in(&client, &project.path("src"), "python -m app", &[json!({"file": app, "line": 2})]);
    assert_contains(report.to_string(), &python);
    assert_eq!(client.eval("__import__('sys').executable"), format!("'{python}'"));
    assert_stop(&go(&client, "step_into"), "step", json!({"file": app, "line": 3}));
    finish(&client, 0);

    let place = json!({"file": library, "line": 3});
    let report = debug_in(&client, &project.path("src"), "greet", std::slice::from_ref(&place));
    assert_stop(&report, "breakpoint", place);
    assert_eq!(report["locals"], json!({"name": "'ada'"}));
    assert_stop(&go(&client, "step_into"), "step", json!({"file": inner, "line": 2}));
    assert_eq!(finish(&client, 0)["output"], "hello ADA\n");
}

#[test]
fn a_package_that_pip_put_beside_the_project_is_a_library() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("vendored-1.0.dist-info/RECORD", "vendored/__init__.py,,\r\nlone.py,,\r\n");
    project.write("vendored/__init__.py", "def twice(n):\n    return 2 * n\n");
    project.write("lone.py", "def half(n):\n    return n // 2\n");
    project.write("own.py", "import lone, vendored\ndef same(n):\n    return lone.half(vendored.twice(n))\n");
    project.write("app.py", "import own\nown.same(3)\n");
    let traced = client.call("trace_calls", json!({"command": "python app.py", "cwd": project.root()}));
    let calls = traced["calls"].to_string();
    assert!(calls.contains("same") && !calls.contains("twice") && !calls.contains("half"), "{traced}");
}

#[test]
fn only_the_debugpy_adapter_needs_an_install() {
    if !require("python") {
        return;
    }
    let project = Project::new();
    make_venv(&project);
    project.write("app.py", "print(1)\n");
    let client = Server::new().cwd(project.root()).env("XDG_DATA_HOME", project.path("data")).start();
    assert_has(&debug_in(&client, project.root(), "python app.py", &[]), json!({"exitCode": 0, "output": "1\n"}));
    let through_debugpy = json!({"command": "python app.py", "adapter": "debugpy"});
    assert_contains(client.fail("debug_command", through_debugpy), "mcp-debugger install python");
}

#[test]
fn doctor_names_a_debugpy_that_is_too_old_and_install_a_missing_pip() {
    if !require("python") {
        return;
    }
    let project = Project::new();
    make_venv(&project);
    project.write("data/mcp-debugger/python/debugpy/_vendored/pydevd/pydevd.py", "");
    project.write("data/mcp-debugger/python/debugpy/_version.py", "version_json = '''{\n \"version\": \"1.6.7\"\n}'''");
    let mut server = command(env!("CARGO_BIN_EXE_mcp-debugger"));
    server.env("XDG_DATA_HOME", project.path("data")).env("PYTHON_PATH", project.path(".venv/bin/python"));
    let doctor = server.arg("doctor").output().unwrap();
    assert_contains(String::from_utf8_lossy(&doctor.stdout), "debugpy 1.6.7 is too old");

    let mut server = command(env!("CARGO_BIN_EXE_mcp-debugger"));
    server.env("XDG_DATA_HOME", project.path("data")).env("PYTHON_PATH", project.path(".venv/bin/python"));
    let install = server.args(["install", "python"]).output().unwrap();
    assert!(!install.status.success());
    assert_contains(String::from_utf8_lossy(&install.stderr), "uv pip install debugpy==");
}

#[test]
fn isolating_options_are_debugged_and_keep_their_effect() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text = "import sys\nflags = sys.flags\nprint(flags, sys.argv, sys.orig_argv[1:], sys.path, sorted(globals()))\n\
                print(__file__, __name__, 'os' in sys.modules, 'site' in sys.modules)\n";
    let place = json!({"file": project.write("app.py", text), "line": 3});
    for words in ["-I app.py x", "-E -W ignore app.py", "-S app.py", "-uES -m app -I", "-S -m app"] {
        let mut plain = command("python");
        let expected = run(plain.args(words.split(' ')).current_dir(project.root()));
        let report = debug_in(&client, project.root(), &format!("python {words}"), std::slice::from_ref(&place));
        assert_stop(&report, "breakpoint", place.clone());
        assert_eq!(finish(&client, 0)["output"], expected, "{words}");
    }
    let report = debug_in(&client, project.root(), "python -Ic 'n = 0; 1 / n'", &[]);
    assert_has(&report, json!({"exception": {"type": "ZeroDivisionError"}, "locals": {"n": "0"}}));
    let output = finish(&client, 1)["output"].to_string();
    assert_eq!(output.matches("File ").count(), 1, "{output}");
}

#[test]
fn the_program_sees_what_it_would_without_a_debugger() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("site/sitecustomize.py", "import builtins\nbuiltins.customized = True\n");
    project.write(
        "app.py",
        "import http.server, sys, xmlrpc.client\n\
         print(customized, __name__, __file__, sys.argv, sys.path, http.server.HTTPServer, xmlrpc.client.Fault)\n\
         print(sys._getframe().f_back, sys.flags.optimize)\n",
    );
    let mut plain = command("python");
    let expected = run(plain.args(["-O", "app.py", "a b"]).env("PYTHONPATH", "site").current_dir(project.root()));
    let report = debug_in(&client, project.root(), "PYTHONPATH=site python -O app.py 'a b'", &[]);
    assert_has(&report, json!({"exitCode": 0, "output": expected}));
}

#[test]
fn odd_paths_and_encodings_bind() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let real = project.write("my 项目 🐍/queue.py", b"# coding: latin-1\r\nword = 'caf\xe9'\r\nprint(len(word))\r\n");
    symlink(project.path("my 项目 🐍"), project.path("link")).unwrap();
    let linked = project.path("link/queue.py");
    for (script, file) in [(&real, &linked), (&linked, &real)] {
        let report = debug_in(&client, project.root(), &format!("'{script}'"), &[json!({"file": file, "line": 3})]);
        assert_has(&report, json!({"location": {"line": 3}, "locals": {"word": "'café'"}}));
        finish(&client, 0);
    }
}

#[test]
fn a_module_option_runs_and_an_unknown_option_is_named() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let file = project.write("tool.py", "import sys\nprint(sys.argv[1:], __spec__.name)\n");
    client.call("create_debug_session", json!({"language": "python"}));
    let options = json!({"module": "tool", "cwd": project.root(), "gevent": true});
    let report =
        client.until_stop("start_debugging", json!({"scriptPath": file, "args": ["x"], "dapLaunchArgs": options}));
    assert_has(&report, json!({"exitCode": 0, "output": "['x'] tool\n"}));
    assert_contains(report["warning"].clone(), "gevent");
}

#[test]
fn commands_that_cannot_run_say_why() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("bad.py", "def broken(:\n");
    let refused = |command: &str| client.fail("debug_command", json!({"command": command, "cwd": project.root()}));
    assert_contains(refused("python -uI -"), "With -I");
    assert_contains(refused("./nowhere/python bad.py"), "./nowhere/python is not an executable file");
    assert_contains(refused("absent.py"), "absent.py is not in");
    let report = debug_in(&client, project.root(), "python bad.py", &[]);
    assert_has(&report, json!({"state": "stopped", "exitCode": 1}));
    assert_contains(report["output"].clone(), "SyntaxError");
}
