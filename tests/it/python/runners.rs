//! Test runners, web servers and child processes.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::{assert_stop, at, client, debug, debug_in, finish, go};
use crate::support::{Project, assert_contains, assert_has, eventually, line_of, program};

#[test]
fn pytest_stops_once_in_the_failed_test() {
    let Some(client) = client() else { return };
    let report = debug(&client, "python -m pytest -q -p no:cacheprovider shop", &[]);
    assert_stop(&report, "exception", at("shop/test_cart.py", "@assert"));
    assert_eq!(report["exception"]["type"], "AssertionError");
    assert_contains(report["exception"]["message"].clone(), "assert 25.0 == 24");
    assert_eq!(
        report["locals"],
        json!({"cart": "Cart(items=[Item(name='tea', price=30)], discount=20)", "got": "25.0"})
    );
    assert_has(&report["stack"], json!([{"name": "test_discount"}]));
    assert_eq!(client.eval("cart.total() + 1"), "26.0");
    let all = client.call("get_stack_trace", json!({"includeInternals": true}));
    assert_contains(all["stackFrames"].to_string(), "pytest_pyfunc_call");
    assert_contains(finish(&client, 1)["output"].clone(), "1 failed, 1 passed, 1 skipped, 1 xfailed");
}

#[test]
fn unittest_stops_once_in_the_failed_test() {
    let Some(client) = client() else { return };
    let report = debug_in(&client, &program("python/shop"), "python -m unittest check_cart", &[]);
    assert_stop(&report, "exception", at("shop/check_cart.py", "@assert"));
    assert_has(&report, json!({"exception": {"message": "25.0 != 24"}, "locals": {"got": "25.0"}}));
    assert_contains(finish(&client, 1)["output"].clone(), "failures=1, skipped=1, expected failures=1");
}

#[test]
fn breakpoints_survive_coverage() {
    let Some(client) = client() else { return };
    let project = Project::copy_of("python/shop");
    project.write("pytest.ini", "[pytest]\naddopts = --cov=cart --cov-fail-under=10\n");
    let place = json!({"file": project.path("cart.py"), "line": line_of(project.path("cart.py"), "@total")});
    for command in ["pytest -k expected", "coverage run -m pytest --no-cov -k expected"] {
        let report = debug_in(&client, project.root(), command, std::slice::from_ref(&place));
        assert_stop(&report, "breakpoint", place.clone());
        assert_eq!(client.eval("self.items[0].price"), "-1");
        let competes = client.eval("__import__('sys').version_info < (3, 12)") == "True";
        assert_eq!(report.to_string().contains("Coverage is turned off"), competes, "{report}");
        finish(&client, 0);
    }
    let report = debug_in(&client, project.root(), "pytest -k expected", &[]);
    assert_eq!(report["exitCode"], 0, "{report}");
    assert_contains(report["output"].clone(), "Required test coverage of 10% reached");
}

#[test]
fn time_spent_paused_does_not_count_for_pytest_timeout() {
    let Some(client) = client() else { return };
    let project = Project::new();
    let text =
        "import time\ndef test_quick():\n    n = 1\n    time.sleep(0.1)\ndef test_slow():\n    time.sleep(600)\n";
    let place = json!({"file": project.write("test_time.py", text), "line": 3});
    for (method, verdict) in [("signal", "1 failed, 1 passed"), ("thread", "test_slow")] {
        let command = format!("pytest -v -p no:cacheprovider --timeout 3 --timeout-method {method}");
        let launch =
            json!({"command": command, "cwd": project.root(), "breakpoints": [place], "breakOnExceptions": "none"});
        assert_stop(&client.until_stop("debug_command", launch), "breakpoint", place.clone());
        std::thread::sleep(std::time::Duration::from_secs(4));
        assert_eq!(client.eval("1 + 1"), "2");
        let output = finish(&client, 1)["output"].clone();
        assert_contains(output.clone(), "PASSED");
        assert!(!output.to_string().contains("<mcp-debugger"), "{output}");
        assert_contains(output, verdict);
    }
}

#[test]
fn a_request_stops_flask_under_its_reloader() {
    let Some(client) = client() else { return };
    let command = "flask --app web run --debug --host 127.0.0.1 --port 0";
    let launch = json!({"command": command, "cwd": program("python"), "breakpoints": [at("web.py", "@reply")]});
    let mut report = client.call("debug_command", launch);
    let port = eventually("flask to listen", || {
        report["listening"][0].as_u64().or_else(|| {
            report = client.call("wait_for_stop", json!({}));
            None
        })
    });
    let mut browser = TcpStream::connect(("127.0.0.1", port as u16)).unwrap();
    browser.write_all(b"GET /double/21 HTTP/1.0\r\n\r\n").unwrap();
    let report = go(&client, "wait_for_stop");
    assert_stop(&report, "breakpoint", at("web.py", "@reply"));
    assert_eq!(report["locals"], json!({"number": "21", "answer": "42"}));
    client.call("set_variable", json!({"name": "answer", "value": "43"}));
    client.call("continue_execution", json!({"waitMs": 0}));
    let mut page = String::new();
    browser.read_to_string(&mut page).unwrap();
    assert!(page.ends_with("answer=43"), "{page}");
}

#[test]
fn children_stop_at_the_same_breakpoints() {
    let Some(client) = client() else { return };
    for how in ["subprocess", "bare-environment", "shell", "pool", "fork work", "spawn work", "forkserver work"] {
        let report = debug(&client, &format!("python children.py {how}"), &[at("children.py", "@work")]);
        assert_stop(&report, "breakpoint", at("children.py", "@work"));
        assert_eq!(report["locals"]["doubled"], "42", "{how}");
        assert_eq!(report["process"]["pid"].to_string(), client.eval("os.getpid()"), "{how}");
        assert_eq!(finish(&client, 0)["output"], "doubled=42\n", "{how}");
    }
}

#[test]
fn children_can_be_left_alone() {
    let Some(client) = client() else { return };
    client.call("create_debug_session", json!({"language": "python"}));
    client.call("set_breakpoint", at("children.py", "@work"));
    for args in [&["subprocess"][..], &["fork", "work"]] {
        let script = program("python/children.py");
        let start = json!({"scriptPath": script, "args": args, "dapLaunchArgs": {"subProcess": false}});
        assert_has(&client.until_stop("start_debugging", start), json!({"exitCode": 0, "output": "doubled=42\n"}));
    }
}

#[test]
fn an_exception_that_ends_a_child_stops_there() {
    let Some(client) = client() else { return };
    let report = debug(&client, "python children.py fork fail", &[]);
    assert_stop(&report, "exception", at("children.py", "@fail"));
    assert_has(&report, json!({"exception": {"type": "KeyError"}, "locals": {"number": "21"}}));
    finish(&client, 0);
}
