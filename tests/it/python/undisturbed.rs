//! A program does under the debugger what it does alone.

use std::fs;

use serde_json::{Value, json};

use super::{assert_stop, at, client, debug, debug_in, finish, go, with};
use crate::support::{Client, Project, assert_contains, assert_has, command, eventually, line_of, program, run};

fn alone(file: &str) -> String {
    run(command("python").arg(program(&format!("python/undisturbed/{file}"))))
}

pub fn here(file: &str) -> Value {
    at(&format!("undisturbed/{file}"), "@here")
}

pub fn start(client: &Client, file: &str, breakpoints: &[Value]) -> Value {
    debug(client, &format!("python undisturbed/{file}"), breakpoints)
}

#[test]
fn it_imports_its_own_modules_and_finds_none_of_ours() {
    let Some(client) = client() else { return };
    let project = Project::copy_of("python/undisturbed/modules");
    for name in "json queue socket threading re ast platform traceback ctypes enum typing".split(' ') {
        project.write(&format!("{name}.py"), "OWNER = 'user'\n_shutdown = int\n");
    }
    let expected = run(command("python").arg("app.py").current_dir(project.root()));
    assert_contains(expected.clone(), "['user', 'user'");
    let place = json!({"file": project.path("app.py"), "line": line_of(project.path("app.py"), "@here")});
    let report = debug_in(&client, project.root(), "python app.py", std::slice::from_ref(&place));
    assert_stop(&report, "breakpoint", place);
    assert_eq!(client.eval("first, *_ = owners; (a, b) = 1, first"), "(1, 'user')");
    let stepped = go(&client, "step_over");
    let outputs = [&report, &stepped, &finish(&client, 0)].map(|it| it["output"].as_str().unwrap_or("").to_owned());
    assert_eq!(outputs.concat(), expected);
}

#[test]
fn its_signals_group_buffers_and_objects_are_its_own() {
    let Some(client) = client() else { return };
    for file in ["signals.py", "buffers.py", "lifetimes.py"] {
        let never = with(here(file), "condition", "[name for name in ()]");
        for (breakpoints, exceptions) in [(vec![], "uncaught"), (vec![never], "none")] {
            let command = format!("python undisturbed/{file}");
            let launch = json!({"command": command, "cwd": program("python"), "breakpoints": breakpoints,
                "breakOnExceptions": exceptions});
            assert_has(&client.until_stop("debug_command", launch), json!({"exitCode": 0, "output": alone(file)}));
            client.call("close_debug_session", json!({}));
        }
    }
}

#[test]
fn a_stop_keeps_nothing_alive() {
    let Some(client) = client() else { return };
    let launch = json!({"command": "python undisturbed/lifetimes.py", "cwd": program("python"),
        "breakpoints": [here("lifetimes.py")], "breakOnExceptions": "all"});
    assert_eq!(client.until_stop("debug_command", launch)["locals"], json!({"thing": "Thing()"}));
    let raised = go(&client, "continue_execution");
    assert_has(&raised, json!({"reason": "exception", "output": "freed\nNone\n"}));
    assert_eq!(finish(&client, 0)["output"], "freed\ncaught\n1 ['MainThread']\n");
}

#[test]
fn without_breakpoints_it_has_no_hooks_and_all_of_its_stack() {
    let Some(client) = client() else { return };
    assert_has(&start(&client, "depth.py", &[]), json!({"exitCode": 0, "output": alone("depth.py")}));
}

#[test]
fn a_breakpoint_works_near_the_recursion_limit() {
    let Some(client) = client() else { return };
    let report = start(&client, "deep.py", &[with(here("deep.py"), "hitCondition", "991")]);
    assert_has(&report, json!({"reason": "breakpoint", "locals": {"n": "990", "twice": "[990, 990]"}}));
    assert_eq!(finish(&client, 0)["output"], "[990, 990]\n");
}

#[test]
fn buffered_output_is_seen_while_it_runs_but_not_by_a_parent_that_pipes_it() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text = "import select, subprocess, sys\n\
        child = subprocess.Popen([sys.executable, '-c', 'print(1); open(\"printed\", \"w\"); import os; os.read(0, 1)'],\n\
        stdin=-1, stdout=-1)\n\
        while not __import__('os').path.exists('printed'): select.select([], [], [], 0.01)\n\
        print('readable:', bool(select.select([child.stdout], [], [], 1)[0]))\n\
        child.wait()\n";
    project.write("app.py", text);
    client.call("debug_command", json!({"command": "python app.py", "cwd": project.root(), "waitMs": 0}));
    let output = eventually("the output", || {
        Some(client.call("get_output", json!({})).to_string()).filter(|output| output.contains("readable"))
    });
    assert_contains(output, "readable: False");
    assert!(fs::exists(project.path("printed")).unwrap());
}

#[test]
fn mocks_of_open_and_stat_neither_see_nor_blind_the_debugger() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("late.py", "def load():\n    return open('f').read()\n");
    let text = "from unittest import mock\nopened, size = mock.mock_open(read_data='x'), mock.Mock()\n\
                with mock.patch('builtins.open', opened), mock.patch('os.stat', size):\n    \
                import late\n    late.load()\nprint(opened.call_count, size.call_count)\n";
    project.write("app.py", text);
    let report = debug_in(&client, project.root(), "python app.py", &[json!({"function": "load"})]);
    assert_stop(&report, "function breakpoint", json!({"function": "load", "line": 2}));
    assert_eq!(go(&client, "step_over")["locals"]["(returned)"], "'x'");
    assert_eq!(finish(&client, 0)["output"], "1 0\n");
}

#[test]
fn greenlets_stop_step_and_finish() {
    let Some(client) = client() else { return };
    let place = with(here("greenlets.py"), "condition", "n == 2 and i == 1");
    let report = start(&client, "greenlets.py", &[place]);
    assert_has(&report, json!({"reason": "breakpoint", "locals": {"n": "2", "value": "20"}}));
    assert_stop(&go(&client, "step_over"), "step", json!({"function": "work"}));
    assert_eq!(client.eval("value"), "21");
    assert_eq!(finish(&client, 0)["output"], "[11, 21]\n");
}

#[test]
fn a_hang_in_c_code_that_holds_the_gil_has_its_line() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let file = project.write("项目/régex.py", fs::read(program("python/undisturbed/regex.py")).unwrap());
    client.call("debug_command", json!({"command": format!("python '{file}'"), "waitMs": 0}));
    eventually("the match", || client.call("get_output", json!({})).to_string().contains("matching").then_some(()));
    let diagnosis = client.call("diagnose_hang", json!({}));
    assert_contains(diagnosis["summary"].clone(), "spinning");
    let stack = json!([{"file": file, "line": line_of(&file, "@here")}]);
    assert_has(&diagnosis["threads"], json!([{"moving": true, "stack": stack}]));
}

#[test]
fn generated_code_is_not_the_users() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text = "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Key:\n    parts: list\n\
                key = Key([])\nprint(__import__('typing').Annotated[int, key].__metadata__)\n";
    let place = json!({"file": project.write("app.py", text), "line": 5});
    let launch =
        json!({"command": "python app.py", "cwd": project.root(), "breakpoints": [place], "breakOnExceptions": "all"});
    assert_stop(&client.until_stop("debug_command", launch), "breakpoint", place);
    assert_stop(&go(&client, "step_into"), "step", json!({"line": 6}));
    assert_eq!(finish(&client, 0)["output"], "(Key(parts=[]),)\n");
}

#[test]
fn its_tracebacks_have_no_frame_of_ours() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let file = project.write("deep.py", "def down(n):\n    kept = n\n    down(n + 1)\ndown(0)\n");
    project.write("absent.py", "import subprocess\nsubprocess.run(['/nowhere'])\n");
    let never = [json!({"file": file, "line": 2, "condition": "n < 0"})];
    for (script, error) in [("deep.py", "RecursionError"), ("absent.py", "FileNotFoundError")] {
        let report = debug_in(&client, project.root(), &format!("python {script}"), &never);
        assert_eq!(report["exception"]["type"], error, "{report}");
        let output = finish(&client, 1)["output"].to_string();
        assert!(output.matches("Traceback").count() == 1 && !output.contains("<mcp-debugger"), "{output}");
    }
}

#[test]
fn it_may_close_every_descriptor() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text = "import os\nprint(os.open('own', os.O_CREAT))\nos.closerange(3, 1000)\n\
                with open('own', 'w') as file:\n    file.write('mine')\n";
    let place = json!({"file": project.write("daemon.py", text), "line": 5});
    let end = debug_in(&client, project.root(), "python daemon.py", &[place]);
    assert_has(&end, json!({"exitCode": 0, "output": "3\n", "breakpoints": [{"why": "unknown"}]}));
    assert_contains(end["warning"].clone(), "closed the debugger's file descriptor");
    assert_eq!(fs::read_to_string(project.path("own")).unwrap(), "mine");
}
