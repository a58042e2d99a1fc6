//! `why`, `run`, `values`, `trace`, `calls` and `hang`.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::{Outcome, run, run_with};
use crate::support::{Project, Server, assert_contains, assert_gone, assert_has, command, eventually, require, signal};

fn ask(project: &Project, words: &[&str]) -> Outcome {
    run_with(Server::new().cwd(project.root()).args(words), "")
}

#[test]
fn each_has_help_with_an_example_and_names_the_nearest_flag() {
    for name in ["why", "run", "values", "trace", "calls", "hang"] {
        assert_contains(run(&[name, "--help"]).stdout, &format!("Example:\n  mcp-debugger {name} "));
        run(&[name, "--jsno", "--", "x"]).assert_fails(2, "The nearest is --json");
        run(&[name]).assert_fails(2, &format!("Usage: mcp-debugger {name} "));
    }
    run(&["trace", "f", "--call", "two", "--", "x"]).assert_fails(2, "--call is a whole number");
    run(&["hang", "--after", "nan", "--", "x"]).assert_fails(2, "--after is a number of seconds");
    run(&["values", "-p", "a.py:1", "--", "x"]).assert_fails(2, "needs an expression");
    run(&["whyy"]).assert_fails(2, "The nearest is why");
    run(&["http", "--prot", "1"]).assert_fails(2, "The nearest is --port");
}

#[test]
fn the_exit_code_says_whether_the_question_was_answered() {
    if !require("python") {
        return;
    }
    let project = Project::copy_of("demo");
    for (words, code, text) in [
        (&["run", "--", "python", "-c", "exit(7)"][..], 0, "The program exited with 7."),
        (
            &["run", "-b", "cart.py:3", "-e", "1", "python", "report.py"],
            1,
            "cart.py:3 had no hit: its file was not loaded.",
        ),
        (&["run", "-b", "tax", "-e", "nope", "python", "report.py"], 1, "nope  failed: NameError"),
        (&["run", "--wait", "0.1", "python", "stuck.py"], 1, "Raise --wait."),
        (&["hang", "--after", "100", "python", "report.py"], 0, "It did not hang."),
        (
            &["trace", "call", "python", "report.py"],
            1,
            "Output\n  nan\n\nError: `python report.py` never reached call 1 of `call`",
        ),
        (&["trace", "tax", "--call", "0", "python", "report.py"], 1, "--call is 0"),
        (&["why", "no-such-program"], 1, "Command not found"),
    ] {
        let outcome = ask(&project, words);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (code, ""), "{words:?}: {}", outcome.stdout);
        assert_contains(outcome.stdout, text);
    }
}

#[test]
fn the_next_command_traces_the_call_that_ran_the_suspects_line() {
    if !require("python") {
        return;
    }
    let project = Project::new();
    // The first `half` stands for an overload, whose call is counted with the others.
    let overload = "def half(n):\n    return 0\nhalf(0)\n";
    project
        .write("lib.py", format!("{overload}def half(n):\n    if n > 9:\n        return n // 3\n    return n // 2\n"));
    project.write(
        "app.py",
        "import lib, sys\nfor n in [lib.half(int(word)) for word in sys.argv[1:]]:\n    assert n != 4\n",
    );
    let words = ["why", "--wait", "110", "--passing", "python app.py 2", "python", "app.py", "2", "12", "6"];
    let text = ask(&project, &words).stdout;
    assert_contains(text.as_str(), "call 3 of 4: half(n=12) → 4  (ran this line)\n    call 4 of 4: half(n=6) → 3\n");
    assert_contains(text, "Next: mcp-debugger trace half --file lib.py --call 3 --wait 110 -- python app.py 2 12 6");
}

#[test]
fn words_stay_words_and_stdin_reaches_the_program() {
    if !require("python") {
        return;
    }
    let project = Project::new();
    project.write("sub/my app.py", "import os, sys\ngot = (input(), os.environ['X'], sys.argv[1:])\npass\n");
    let words =
        ["run", "--json", "--cwd", "sub", "-b", "sub/my app.py:3", "-e", "got", "--", "X=a b", "python", "my app.py"];
    let server = Server::new().cwd(project.root()).args(words).args(["$HOME", "*", "it's", "", "--json"]);
    let result = r#"('typed', 'a b', ['$HOME', '*', "it's", '', '--json'])"#;
    assert_has(&run_with(server, "typed\n").json(0), json!({"evaluations": [{"expression": "got", "result": result}]}));
}

#[test]
fn a_programs_text_cannot_control_the_terminal() {
    if !require("python") {
        return;
    }
    let project = Project::new();
    let source = "print('\\x1b]0;title\\x07\\x1b[31mred\\x1b[0m\\r\\x9b2J')\nraise ValueError('\\x1b[2J') # \x1b[2J\n";
    project.write("codes.py", source);
    for words in
        [&["run", "python", "codes.py"][..], &["why", "python", "codes.py"], &["run", "--json", "python", "codes.py"]]
    {
        let text = ask(&project, words).stdout;
        assert!(text.contains("2J") && !text.contains(|it: char| it.is_control() && it != '\n'), "{text:?}");
    }
}

#[test]
fn colour_is_for_a_terminal_without_no_color() {
    if !require("python") {
        return;
    }
    let on_terminal = |no_color: &str| {
        let mut python = command("python");
        python.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", env!("CARGO_BIN_EXE_mcp-debugger")]);
        crate::support::run(
            python.args(["run", "python", "-c", "1 / 0"]).env("TERM", "xterm").env("NO_COLOR", no_color),
        )
    };
    assert_contains(on_terminal(""), "\x1b[1;31mZeroDivisionError");
    assert_contains(on_terminal("1"), "\n  ZeroDivisionError");
}

#[test]
fn an_interrupt_erases_the_line_of_progress() {
    if !require("python") {
        return;
    }
    let script = "import os, pty, sys
def read(terminal: int) -> bytes:
    text = os.read(terminal, 1024)
    if b' s)' in text and not sent:
        sent.append(os.write(terminal, b'\\x03'))
    return text
sent: list[int] = []
pty.spawn(sys.argv[1:], read)";
    let mut python = command("python");
    python.args([
        "-c",
        script,
        env!("CARGO_BIN_EXE_mcp-debugger"),
        "run",
        "python",
        "-c",
        "import time; time.sleep(600)",
    ]);
    let shown = crate::support::run(python.env("TERM", "xterm"));
    assert!(shown.contains(" s)") && shown.replace("^C", "").ends_with("\r\x1b[K"), "{shown:?}");
}

#[test]
fn it_works_without_a_home_and_leaves_no_file() {
    if !require("python") {
        return;
    }
    let (project, temporary) = (Project::copy_of("demo"), Project::new());
    let mut server = Server::new().cwd(project.root()).args(["calls", "--", "python", "report.py"]).command();
    for name in ["HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"] {
        server.env_remove(name);
    }
    let entries = |project: &Project| fs::read_dir(project.root()).unwrap().count();
    let before = entries(&project);
    assert_contains(crate::support::run(server.env("TMPDIR", temporary.root())), "\n      lookup(zone='us') → nan");
    assert_eq!((entries(&project), entries(&temporary)), (before, 0));
}

/// With `-work` the go tool keeps its folder, as it does when it is interrupted.
#[test]
fn a_go_build_leaves_no_work_folder() {
    if !require("go") {
        return;
    }
    let (project, temporary) = (Project::new(), Project::new());
    project.write("main.go", "package main\n\nfunc main() { nope() }\n");
    let server = Server::new().cwd(project.root()).env("TMPDIR", temporary.root());
    assert_contains(run_with(server.args(["run", "go", "run", "-work", "main.go"]), "").stdout, "WORK=");
    assert_eq!(fs::read_dir(temporary.root()).unwrap().count(), 0);
}

#[test]
fn an_interrupt_and_a_closed_pipe_end_the_program() {
    if !require("python") {
        return;
    }
    for is_interrupted in [true, false] {
        let project = Project::new();
        project.write("wait.py", "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(600)\npass\n");
        let question: &[&str] = if is_interrupted { &["hang", "--after", "600"] } else { &["run", "-b", "wait.py:3"] };
        let mut server = Server::new().cwd(project.root()).args(question).args(["python", "wait.py"]).command();
        let mut child = server.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let pid = eventually("the program", || fs::read_to_string(project.path("pid")).ok()?.parse().ok());
        if is_interrupted {
            signal(child.id(), "INT");
        }
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(if is_interrupted { 130 } else { 0 }), &b""[..]));
        assert_gone(&[pid]);
    }
}

#[test]
fn the_views_work_in_a_compiled_language() {
    if !require("cc") || !require("lldb") {
        return;
    }
    let project = Project::new();
    project.write(
        "half.c",
        "int half(int n) {\n  int h = n / 3;\n  return h;\n}\nint main(void) {\n  return half(12) - 4;\n}\n",
    );
    assert_contains(ask(&project, &["trace", "half", "half.c"]).stdout, "    2 |  int h = n / 3;  h = 4\n");
    assert_contains(ask(&project, &["calls", "half.c"]).stdout, "    half(n=12) → 4  half.c:1\n");
    assert_contains(
        ask(&project, &["values", "-p", "half.c:3", "-e", "h * 2", "half.c"]).stdout,
        "  #  h * 2\n  1  8\n",
    );
}
