//! `explain_failure`: the runners, and each way in which a run can go wrong.

use serde_json::{Value, json};

use crate::explain::{PYTEST, Shop, Stage, table};
use crate::support::{assert_contains, assert_has};

table!(PYTEST);

mod xdist {
    use super::*;

    table!(XDIST => explains_a_failing_test, traces_the_calls_of_the_failing_test);

    static XDIST: Shop = Shop { prepare: |_| ["pytest -q -n 2 -p no:cacheprovider".into(), String::new()], ..PYTEST };
}

mod unittest {
    use super::*;

    table!(UNITTEST => explains_a_failing_test, traces_the_calls_of_the_failing_test, keeps_to_one_test);

    static UNITTEST: Shop = Shop {
        prepare: |_| ["python -m unittest check_shop".into(), String::new()],
        files: ["shop.py", "check_shop.py"],
        test: "check_shop.Discounts.test_big_discount",
        ..PYTEST
    };
}

/// Explains a file of tests of `lib.py`.
fn explain(stage: &Stage, library: &str, tests: &str, more: Value) -> Value {
    stage.project.write("lib.py", library);
    stage.project.write("test_lib.py", format!("import lib, os, pytest, subprocess, sys\n{tests}"));
    stage.ask("explain_failure", "pytest -q -p no:cacheprovider test_lib.py", more)
}

#[test]
fn a_run_without_a_failure_has_no_suspects() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let tests = "def test_a(): lib.one()\n@pytest.mark.xfail\ndef test_b(): assert not lib.one()\n";
    let reply = explain(&stage, "def one(): return 1\n", tests, json!({}));
    let counts = json!({"failed": 0, "passed": 1, "skipped": 1});
    assert_has(&reply, json!({"complete": true, "outcome": "passed", "tests": counts, "suspects": [], "runs": 1}));
    let error = stage
        .client
        .fail("explain_failure", json!({"command": stage.tests, "cwd": stage.project.root(), "test": "test_c"}));
    assert_contains(error, "No test's name holds `test_c`");
}

#[test]
fn a_collection_error_is_outside_the_tests() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let reply = explain(&stage, "def load(name):\n    return {}[name]\nload('x')\n", "def test_a(): pass\n", json!({}));
    let suspect = json!({"function": "load", "line": 2, "calls": [{"raised": {"type": "KeyError"}}]});
    assert_has(&reply, json!({"outcome": "failed-outside-tests", "exitCode": 2, "suspects": [suspect]}));
    assert_contains(reply["output"].clone(), "error during collection");
}

#[test]
fn a_crash_names_its_test_and_the_call_that_never_ended() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let library = "import os\ndef fine(): return 1\ndef leave(code):\n    os.kill(os.getpid(), code)\n";
    let tests = "def test_a(): lib.fine()\ndef test_b(): lib.fine(); lib.leave(9)\n";
    let reply = explain(&stage, library, tests, json!({}));
    assert_has(&reply, json!({"outcome": "crashed", "signal": "SIGKILL", "failure": {"test": "test_lib.py::test_b"}}));
    assert_has(
        &reply["suspects"][0],
        json!({"function": "leave", "calls": [{"args": {"code": "9"}, "unfinished": true}]}),
    );
}

#[test]
fn a_hang_is_placed() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    stage.project.write("spin.py", "import time\ndef wait(n):\n    while n: time.sleep(0.01)\nwait(1)\n");
    let mut wait_ms = 2000;
    // However slowly Python starts, some wait is long enough for it to reach the loop.
    let reply = crate::support::eventually("the loop", || {
        wait_ms *= 2;
        let arguments = json!({"command": "python spin.py", "cwd": stage.project.root(), "waitMs": wait_ms});
        Some(stage.client.call("explain_failure", arguments)).filter(|reply| reply["failure"]["locals"].is_object())
    });
    let failure = json!({"location": {"line": 3}, "locals": {"n": "1"}});
    assert_has(
        &reply,
        json!({"complete": false, "outcome": "hung", "failure": failure, "suspects": [{"function": "wait"}]}),
    );
}

#[test]
fn a_suite_that_outlasts_the_wait_is_told_what_to_narrow_to() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let slow = stage.project.write("test_slow.py", "import time\ndef test_a(): pass\ndef test_b(): time.sleep(600)\n");
    let by_file = format!("to the tests in {slow}.");
    for (files, advice) in [("test_slow.py", "around `test_slow.py::test_b`"), ("test_shop.py test_slow.py", &by_file)]
    {
        let mut wait_ms = 2000;
        let reply = crate::support::eventually("the slow test", || {
            wait_ms *= 2;
            let (command, cwd) = (format!("pytest -q {files}"), stage.project.root());
            let arguments = json!({"command": command, "cwd": cwd, "test": "slow.py::test_b", "waitMs": wait_ms});
            Some(stage.client.call("explain_failure", arguments)).filter(|reply| reply["outcome"] == "hung")
        });
        assert_contains(reply["warning"].clone(), advice);
    }
}

#[test]
fn a_slow_build_is_no_hang() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let arguments = json!({"command": "sleep 600 && pytest", "cwd": stage.project.root(), "waitMs": 1500});
    let reply = stage.client.call("explain_failure", arguments);
    assert_has(&reply, json!({"complete": false, "outcome": "unfinished", "tests": {"failed": 0}}));
    assert!(reply["note"].as_str().unwrap().contains("still building"), "{reply}");
}

#[test]
fn a_test_that_passes_the_second_time_is_flaky() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let library =
        "import os\ndef is_warm():\n    was = os.path.exists('warm')\n    open('warm', 'w').close()\n    return was\n";
    let reply = explain(&stage, library, "def test_a(): assert lib.is_warm()\n", json!({}));
    assert_has(&reply, json!({"outcome": "flaky", "runs": 2, "suspects": [{"function": "is_warm", "calls": null}]}));
    assert_contains(reply["note"].clone(), "only sometimes");
    assert_contains(reply["note"].clone(), "wider `command`");
}

#[test]
fn a_tests_child_counts_as_the_test_and_fixtures_are_torn_down() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let library = "import sys\ndef half(n):\n    if n % 2:\n        return 0\n    return n // 2\n\
        if __name__ == '__main__': print(half(int(sys.argv[1])))\n";
    let tests = "@pytest.fixture(scope='session', autouse=True)\ndef server():\n    yield\n    open('down', 'a').write('x')\n\
        @pytest.mark.parametrize('n', [2, 3, 4])\n\
        def test_cli(n): assert int(subprocess.check_output([sys.executable, 'lib.py', str(n)])) == n // 2\n";
    let reply = explain(&stage, library, tests, json!({"test": "cli[3"}));
    let suspect = json!({"function": "half", "line": 4, "calls": [{"args": {"n": "3"}, "returned": "0"}]});
    assert_has(&reply, json!({"failure": {"test": "test_lib.py::test_cli[3]"}, "suspects": [suspect]}));
    assert_eq!(std::fs::read_to_string(stage.project.path("down")).unwrap(), "xx");
}

#[test]
fn a_suspect_with_a_namesake_still_leads_to_its_own_call() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    stage.project.write("other.py", "def parse(text): return text\n");
    let library = "import functools\n@functools.lru_cache\ndef parse(text):\n    if text == 'b':\n        return 0\n    return 1\n";
    let tests = "import other\ndef test_ab(): assert other.parse('a') and lib.parse('a')\n\
        def test_a(): assert other.parse('b') and lib.parse('a') and lib.parse('b')\n";
    let reply = explain(&stage, library, tests, json!({}));
    let suspect = &reply["suspects"][0];
    assert_has(suspect, json!({"function": "lib.parse", "callCount": 1, "calls": [{"call": 1, "returned": "0"}]}));
    for test in ["test_lib.py::test_a", "test_a"] {
        let selection = json!({"function": suspect["function"], "call": 1, "test": test});
        let trace = stage.ask("trace_function", "pytest -q -p no:cacheprovider test_lib.py", selection);
        assert_has(&trace, json!({"args": {"text": "'b'"}, "returned": "0"}));
    }
    let trace = stage.ask("trace_function", &stage.tests, json!({"function": "discount", "test": "small_disc"}));
    assert_eq!(trace["args"]["percent"], "5");
    assert_contains(trace["warning"].clone(), "ran twice");
}

#[test]
fn a_main_that_checks_the_result_comes_after_what_it_called() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let source = "import sys, shop\ndef main(percent):\n    if shop.checkout(100, percent, 1) != 105 - percent:\n        \
        print('wrong')\n        sys.exit(1)\nmain(int(sys.argv[1]))\n";
    stage.project.write("check.py", source);
    let reply = stage.ask("explain_failure", "python check.py 25", json!({"passingCommand": "python check.py 5"}));
    assert_eq!(reply["suspects"][0]["function"], "discount", "{reply}");
}

#[test]
fn mocks_see_nothing_of_the_recording_and_a_file_from_windows_keeps_its_lines() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let library = "\u{feff}def load(path):\r\n    return open(path).read()\r\n\r\ndef other(): pass\r\n";
    let tests = "from unittest import mock\ndef test_a():\n    \
        with mock.patch('builtins.open', mock.mock_open(read_data='x')) as a, mock.patch('os.lstat') as b:\n        \
        got = lib.load('f')\n    assert (got, a.call_count, b.call_count) == ()\n";
    let reply = explain(&stage, library, tests, json!({}));
    assert_contains(reply["failure"]["exception"]["message"].clone(), "('x', 1, 0) == ()");
    assert_has(
        &reply["suspects"][0],
        json!({"line": 2, "source": "return open(path).read()", "calls": [{"returned": "'x'"}]}),
    );
    let calls = stage.ask("trace_calls", "pytest -q -p no:cacheprovider test_lib.py", json!({}));
    assert_contains(calls["calls"][0]["raised"]["message"].clone(), "('x', 1, 0) == ()");
    assert_has(&calls["calls"][1], json!({"function": "load", "line": 1}));
}

#[test]
fn secrets_in_calls_are_masked() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let tests = "def test_a(): assert lib.login(os.environ['SECRET'])\n";
    let reply =
        explain(&stage, "def login(password): return False\n", tests, json!({"env": ["SECRET=hunter2-hunter2"]}));
    assert_contains(reply["suspects"][0]["calls"][0]["args"]["password"].clone(), "redacted");
}

#[test]
fn a_masked_name_still_selects_its_test() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let tests = "@pytest.mark.parametrize('url', ['db://a:Zq7X@one', 'db://a:Zq7X@two'])\n\
                 def test_url(url): assert lib.host(url) == 'one'\n";
    let name = "test_lib.py::test_url[db://a:<redacted:url-basic-auth>@two]";
    let reply = explain(&stage, "def host(url): return url[-3:]\n", tests, json!({"test": name}));
    assert_has(&reply, json!({"complete": true, "failure": {"test": name}}));
    let trace = stage.ask("trace_function", "pytest -q test_lib.py", json!({"function": "host", "test": name}));
    assert_eq!(trace["returned"], "'two'");
}

#[test]
fn a_function_on_one_line_counts_for_every_test_that_runs_it() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let tests = "@pytest.mark.parametrize('n', [1, 2, 3, -4])\ndef test_size(n): assert lib.size(n) > 0\n";
    let reply = explain(&stage, "def size(n): return n\n", tests, json!({}));
    assert_has(&reply, json!({"suspects": [{"function": "size", "calls": [{"returned": "-4"}]}]}));
    assert_contains(reply["suspects"][0]["evidence"].to_string(), "1 of 1 failing tests and 3 of 3 passing");
}

#[test]
fn members_and_named_tuples_keep_their_names_where_their_repr_is_not_run() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let library = "import enum, typing\n\
                   class Kind(enum.IntEnum):\n  WARM = 3\n  def __repr__(self): return next(iter(self.name))\n\
                   class Color(typing.NamedTuple):\n  name: str\n  kind: Kind\n  def __repr__(self): return print()\n\
                   def paint(color): return 0\n";
    let reply =
        explain(&stage, library, "def test_a(): assert lib.paint(lib.Color('red', lib.Kind.WARM))\n", json!({}));
    assert_eq!(reply["suspects"][0]["calls"][0]["args"]["color"], "Color(name='red', kind=<Kind.WARM: 3>)");
}

#[test]
fn a_failed_set_up_shows_no_call_of_the_tests_around_it() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    stage.project.write("lib.py", "def invert(n):\n    return 1 / n\n");
    let tests = "import lib, unittest\nclass A(unittest.TestCase):\n    def test(self): lib.invert(1)\n\
                 class B(A):\n    @classmethod\n    def setUpClass(cls): lib.invert(0)\nclass C(A): pass\n";
    stage.project.write("test_lib.py", tests);
    let reply = stage.ask("explain_failure", "python -m unittest test_lib", json!({}));
    let suspect = json!({"function": "invert", "callCount": 3, "calls": [{"call": 2, "args": {"n": "0"}}]});
    assert_has(&reply, json!({"outcome": "failed-outside-tests", "suspects": [suspect]}));
}

#[test]
fn a_trace_has_the_arguments_that_hold_a_module_or_a_function_of_their_name() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let program = "import os\ndef app(): pass\ndef serve(app, system):\n    return 1\nserve(app, os)\n";
    stage.project.write("serve.py", program);
    let reply = stage.ask("trace_function", "python serve.py", json!({"function": "serve"}));
    assert_eq!(reply["args"]["app"], "<function app>", "{reply}");
    assert_contains(reply["args"]["system"].clone(), "module 'os'");
}

#[test]
fn a_local_that_is_given_a_module_is_shown_and_an_import_is_not() {
    let Some(stage) = Stage::new(&PYTEST) else { return };
    let program =
        "import json as text\ndef pick():\n    import math\n    backend = math\n    return 1\npick()\n1 / 0\n";
    stage.project.write("pick.py", program);
    let reply = stage.ask("trace_function", "python pick.py", json!({"function": "pick"}));
    assert_has(&reply, json!({"steps": [{"line": 3, "changed": null}, {"line": 4}, {"line": 5}]}));
    assert_contains(reply["steps"][1]["changed"]["backend"].clone(), "module 'math'");
    let reply = stage.ask("debug_command", "python pick.py", json!({}));
    assert_has(&reply, json!({"location": {"line": 7}, "locals": {"text": null}}));
}
