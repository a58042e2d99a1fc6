//! Python behind a shell's script and behind tox.

use serde_json::json;

use super::{assert_stop, client, debug_in, finish, go};
use crate::support::{Project, assert_contains, assert_has, command, eventually, line_of, run};

fn project(script: &str) -> Project {
    let project = Project::new();
    project.write("app.py", "import sys\nprint('before', sys.argv[1])\nprint('after')\n");
    project.script("run.sh", &format!("#!/bin/sh\n{script}\n"));
    project
}

#[test]
fn each_python_has_its_name_and_its_output_at_a_stop() {
    let Some(client) = client() else { return };
    let project = project("name=$(python -c 'print(1)')\npython -m app $name\npython -Bmapp 2\npython app.py 3");
    let place = json!({"file": project.path("app.py"), "line": 3});
    let mut report = debug_in(&client, project.root(), "./run.sh", &[place]);
    for (name, output) in [("app", "before 1\n"), ("app", "after\nbefore 2\n"), ("app.py", "after\nbefore 3\n")] {
        assert_has(&report, json!({"state": "paused", "process": {"name": name}, "output": output, "warning": null}));
        report = go(&client, "continue_execution");
    }
    assert_has(&report, json!({"exitCode": 0, "output": "after\n"}));
}

#[test]
fn only_the_first_to_run_the_users_code_stops_on_entry() {
    let Some(client) = client() else { return };
    let project = project("python -m platform\npython app.py 1\npython app.py 2");
    let launch = json!({"command": "./run.sh", "cwd": project.root(), "stopOnEntry": true});
    assert_stop(
        &client.until_stop("debug_command", launch),
        "entry",
        json!({"file": project.path("app.py"), "line": 1}),
    );
    assert_contains(finish(&client, 0)["output"].clone(), "before 2");
}

#[test]
fn a_python_that_keeps_the_debugger_out_proves_no_why() {
    let Some(client) = client() else { return };
    for (line, why, warning) in [
        ("python -I app.py 1", "unknown", Some("-I, -E or -S")),
        ("env -i \"$(command -v python)\" app.py 1", "unknown", Some("another PYTHONPATH")),
        ("python -c pass -I", "file-not-loaded", None),
    ] {
        let project = project("sh inner");
        project.write("inner", line);
        let end = debug_in(&client, project.root(), "./run.sh", &[json!({"file": project.path("app.py"), "line": 3})]);
        assert_has(&end, json!({"exitCode": 0, "breakpoints": [{"why": why}]}));
        match warning {
            Some(words) => assert_contains(end["warning"].clone(), words),
            None => assert_has(&end, json!({"warning": null})),
        }
    }
}

#[test]
fn an_old_python_runs_on_undebugged() {
    let Some(client) = client() else { return };
    let project = project("old/bin/python app.py 1");
    run(command("python").args(["-m", "venv", "--without-pip", &project.path("old")]));
    let ask = "import site; print(site.getsitepackages()[0], end='')";
    let packages = run(command(project.path("old/bin/python")).args(["-c", ask]));
    std::fs::write(format!("{packages}/age.pth"), "import sys; sys.hexversion = 0x030900F0\n").unwrap();
    let end =
        client.until_stop("debug_command", json!({"command": "./run.sh", "cwd": project.root(), "stopOnEntry": true}));
    assert_has(&end, json!({"exitCode": 0, "output": "before 1\nafter\n"}));
    assert_contains(end["warning"].clone(), "needs 3.10");
}

#[test]
fn tox_stops_in_the_environment_that_it_makes() {
    let Some(client) = client() else { return };
    let project = Project::copy_of("python/shop");
    let settings = "[tox]\nenv_list = unit\n[testenv]\nskip_install = true\nset_env = PYTHONPATH = {tox_root}\n";
    project.write("tox.ini", format!("{settings}commands = python -m unittest loud check_cart\n"));
    project.write("loud.py", "print('printed early')\n");
    let env = json!(["VIRTUALENV_NO_SEED=1", format!("VIRTUALENV_OVERRIDE_APP_DATA={}", project.path("data"))]);
    // Under `CI=true` tox would list the packages with pip, which this environment lacks.
    let command = "tox --no-list-dependencies";
    let report = client.until_stop("debug_command", json!({"command": command, "cwd": project.root(), "env": env}));
    let file = project.path("check_cart.py");
    assert_stop(&report, "exception", json!({"line": line_of(&file, "@assert"), "file": file}));
    assert_has(&report, json!({"locals": {"got": "25.0"}, "process": {"name": "unittest"}, "warning": null}));
    eventually("tox to pass the output on", || {
        client.call("get_output", json!({})).to_string().contains("printed early").then_some(())
    });
    assert_contains(client.eval("__import__('sys').prefix"), ".tox/unit");
    assert_contains(finish(&client, 1)["output"].clone(), "unit: FAIL");
}
