//! Lines that need a shell.

use serde_json::json;

use super::{debug, go_on, project};
use crate::support::{Client, Server, assert_contains, assert_gone, assert_has, command, descendants, require, run};

#[test]
fn a_pipe_stops_at_the_failure_and_says_whose_result_it_has() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    let line = "cd api && pytest -q 2>&1 | tail -1";
    let stop = debug(&client, &project, line, &[]);
    assert_has(&stop, json!({"test": "test_cart.py::test_two", "locals": {"got": "1"}}));
    let end = go_on(&client, &stop);
    assert_eq!(end["exitCode"], 0);
    assert!(end["output"].as_str().unwrap().starts_with("1 failed, 1 passed"), "{end}");
    assert_contains(end["warning"].clone(), "those of `tail`");

    let explained = client.call("explain_failure", json!({"command": line, "cwd": project.root()}));
    assert_has(&explained, json!({"complete": true, "tests": {"failed": 1, "passed": 1}}));
    assert_has(&explained["suspects"][0], json!({"function": "total", "line": 3, "calls": [{"returned": "1"}]}));
    let traced = client
        .call("trace_function", json!({"command": line, "cwd": project.root(), "function": "total", "test": "two"}));
    assert_has(&traced, json!({"args": {"prices": "[1, 2]"}, "returned": "1"}));
}

#[test]
fn a_hidden_exit_code_is_no_proof_of_a_pass() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    let explained =
        client.call("explain_failure", json!({"command": "python -c 'exit(3)' | cat", "cwd": project.root()}));
    assert_has(&explained, json!({"complete": false, "outcome": "unknown"}));
    assert_contains(explained["warning"].clone(), "those of `cat`");
    let fails = "python -c 'exit(3)'";
    let arguments = json!({"command": fails, "passingCommand": format!("{fails} | cat"), "cwd": project.root()});
    let explained = client.call("explain_failure", arguments);
    assert_has(&explained, json!({"complete": false, "tests": {"passed": 0}}));
    assert_contains(explained["warning"].clone(), "`passingCommand` hides its exit code");
}

#[test]
fn a_hidden_exit_code_is_not_compared() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    project.write("ends.py", "import os, sys\ndef end():\n    os._exit(int(sys.argv[1]))\nend()\n");
    project.write("falls.py", "import sys\ndef same():\n    return 1\nsame()\nsys.exit(int(sys.argv[1]))\n");
    for (script, function) in [("ends.py", Some("end")), ("falls.py", None)] {
        let compare = |end: &str| {
            let [command, other] = [1, 2].map(|code| format!("python {script} {code}{end}"));
            let arguments =
                json!({"command": command, "otherCommand": other, "cwd": project.root(), "function": function});
            client.call("compare_runs", arguments)
        };
        assert_has(&compare(""), json!({"identical": false, "results": {"a": {"exitCode": 1}, "b": {"exitCode": 2}}}));
        let piped = compare(" | cat");
        assert_has(&piped, json!({"complete": false, "notCompared": ["(exit code)"]}));
        assert!(piped.get("identical").is_none() && !piped.to_string().contains("exitCode"), "{piped}");
        assert_contains(piped["warning"].clone(), "those of `cat`");
    }
}

#[test]
fn values_and_calls_are_traced_in_a_line() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    let (line, cwd) = ("cd api && pytest -q -k two | tail -1", project.root());
    let probes = json!([{"file": "api/src/cart.py", "line": 3, "expressions": ["prices"]}]);
    let values = client.call("trace_values", json!({"command": line, "cwd": cwd, "probes": probes}));
    assert_contains(json!(values["probes"].to_string()), "[1, 2]");
    let calls = client.call("trace_calls", json!({"command": line, "cwd": cwd}));
    assert_contains(json!(calls["calls"].to_string()), "[1, 2]");
    for reply in [values, calls] {
        assert_contains(reply["warning"].clone(), "those of `tail`");
    }
}

#[test]
fn the_shell_expands_what_it_would_and_other_words_stay() {
    if !require("python") {
        return;
    }
    let (client, project) = (Server::new().env("HOME", "/home/me").start(), project());
    for (command, words) in [
        ("python show.py *.rb '*.js'", "['show.rb', '*.js']"),
        ("python show.py **/*cart.py", "['api/src/cart.py', 'api/test_cart.py']"),
        ("N=2; python show.py $N \"$(echo a b)\" ~/x", "['2', 'a b', '/home/me/x']"),
        ("python show.py t[1] *.none ^A$ #x f(1)", "['t[1]', '*.none', '^A$', '#x', 'f(1)']"),
        ("(python show.py a) > out.txt # it's saved", "['a']"),
        ("exec python show.py b", "['b']"),
    ] {
        assert_eq!(debug(&client, &project, command, &[("show.py", 3)])["locals"]["words"], words, "{command}");
    }
}

#[test]
fn a_native_program_reads_its_redirected_input() {
    if !require("cc") || !require("lldb") {
        return;
    }
    let (client, project) = (Client::start(), project());
    let source = "#include <stdio.h>\n#include <stdlib.h>\nint main(void) {\n  int n = 0;\n  scanf(\"%d\", &n);\n  \
        printf(\"%d %s\\n\", n, getenv(\"X\"));\n}\n";
    project.write("in.txt", "41\n");
    run(command("cc").args(["-g", "-o", &project.path("prog"), &project.write("prog.c", source)]));
    let stop = debug(&client, &project, "X=1 ./prog < in.txt", &[("prog.c", 6)]);
    assert_has(&stop, json!({"locals": {"n": "41"}, "language": "cpp"}));
    assert_has(&go_on(&client, &stop), json!({"exitCode": 0, "output": "41 1\n"}));
}

#[test]
fn one_line_stops_in_three_languages_and_leaves_no_process() {
    if !require("python") || !require("node22") || !require("ruby") {
        return;
    }
    let (client, project) = (Client::start(), project());
    let places = [("show.js", 2), ("show.rb", 2), ("show.py", 3)];
    let in_node = debug(&client, &project, "node show.js && ruby show.rb && python show.py py | cat", &places);
    assert_has(&in_node, json!({"locals": {"word": "'js'"}, "language": "javascript"}));
    let in_ruby = go_on(&client, &in_node);
    assert_has(&in_ruby, json!({"locals": {"word": "\"rb\""}, "output": "js\n"}));
    assert_eq!(go_on(&client, &in_ruby)["locals"]["words"], "['py']");
    let watchdog = crate::support::watchdog_of(client.pid());
    let processes: Vec<u32> = descendants(client.pid()).into_iter().filter(|pid| Some(*pid) != watchdog).collect();
    assert!(processes.len() >= 3, "{processes:?}");
    client.call("close_debug_session", json!({}));
    assert_gone(&processes);
}

#[test]
fn a_line_may_overwrite_the_variables_that_load_the_debuggers() {
    if !require("python") || !require("node22") || !require("ruby") {
        return;
    }
    let (client, project) = (Client::start(), project());
    project.write("use.py", "import cart\nprint(cart.total([4]))\n");
    let line = "export NODE_OPTIONS=--title=mine; PYTHONPATH=api/src python use.py && node show.js && \
        RUBYOPT=-W0 RUBYLIB=api ruby show.rb";
    let in_python = debug(&client, &project, line, &[("api/src/cart.py", 2), ("show.js", 2), ("show.rb", 2)]);
    assert_eq!(in_python["locals"]["prices"], "[4]", "{in_python}");
    let in_node = go_on(&client, &in_python);
    assert_eq!(client.eval("process.title"), "'mine'");
    let in_ruby = go_on(&client, &in_node);
    assert_eq!(client.eval("$VERBOSE"), "nil");
    assert_eq!(go_on(&client, &in_ruby)["exitCode"], 0);
}

#[test]
fn a_line_finds_the_projects_venv_as_a_plain_command_does() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), project());
    run(command("python").args(["-m", "venv", "--without-pip", &project.path("api/.venv")]));
    let end = debug(&client, &project, "cd api && python -c 'import sys; print(sys.prefix)'", &[]);
    assert_eq!(end["output"], project.path("api/.venv\n"));
}

#[test]
fn a_disabled_language_does_not_join() {
    if !require("python") {
        return;
    }
    let (client, project) = (Server::new().env("DEBUG_MCP_DISABLE_LANGUAGES", "python").start(), project());
    let refusal = client.fail("debug_command", json!({"command": "python show.py | cat", "cwd": project.root()}));
    assert_contains(refusal, "python is disabled");
    project.script("run.sh", "#!/bin/sh\npython show.py\n");
    assert_has(&debug(&client, &project, "./run.sh", &[("show.py", 3)]), json!({"breakpoints": [{"why": "unknown"}]}));
}
