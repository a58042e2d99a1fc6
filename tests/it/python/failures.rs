//! Causes and groups, doctests, and the failures that reach no usual hook.

use serde_json::{Value, json};

use super::{assert_stop, at, client, debug_in, finish, go};
use crate::support::{Client, assert_contains, assert_has, program};

const PYTEST: &str = "pytest -q -p no:cacheprovider";
const PRICES: &str = "failing/prices.py";

fn debug(client: &Client, command: &str) -> Value {
    debug_in(client, &program("python/failing"), command, &[])
}

#[test]
fn causes_and_members_have_their_places() {
    let Some(client) = client() else { return };
    let mut place = at("failing/test_related.py", "@parse");
    place["function"] = "parse".into();
    let cause = json!({"type": "ValueError", "location": place, "cause": null});
    let chained = debug(&client, &format!("{PYTEST} --tb=no test_related.py"));
    assert_has(&chained["exception"], json!({"message": "bad config", "cause": cause, "members": null}));
    assert_contains(chained["exception"]["cause"]["message"].clone(), "'8o'");
    let next = || go(&client, "continue_execution")["exception"].take();
    assert_has(&next(), json!({"message": "'fallback'", "cause": cause}));
    assert_has(&next(), json!({"message": "'alone'", "cause": null}));

    let group = next();
    let member = json!({"type": "KeyError", "message": "0", "location": at("failing/test_related.py", "@member")});
    assert_has(&group["members"][0], member);
    assert_eq!(group["members"].as_array().unwrap().len() as u64 + group["membersOmitted"].as_u64().unwrap(), 30);
    assert_has(&next(), json!({"message": "first", "cause": {"message": "second", "location": null, "cause": null}}));
    finish(&client, 1);
}

#[test]
fn each_failed_doctest_stops_once_under_every_runner() {
    let Some(client) = client() else { return };
    for (command, prefix, adapter) in [
        ("python -m doctest prices.py", "prices", "builtin"),
        ("python prices.py", "__main__", "builtin"),
        ("python -m unittest prices", "prices", "builtin"),
        (&format!("{PYTEST} --doctest-modules prices.py"), "prices.py::prices", "builtin"),
        ("python -m doctest prices.py", "prices", "debugpy"),
    ] {
        let launch = json!({"command": command, "cwd": program("python/failing"), "adapter": adapter});
        let wrong = client.until_stop("debug_command", launch);
        assert_stop(&wrong, "exception", at(PRICES, "@wrong"));
        let exception = json!({"type": "DocTestFailure", "message": "Expected: 4\nGot: 5"});
        let test = format!("{prefix}.double");
        assert_has(&wrong, json!({"test": test, "exception": exception, "locals": {"start": "2"}}));
        assert_eq!(client.eval("double(start + 1)"), "7");

        let raised = go(&client, "continue_execution");
        assert_stop(&raised, "exception", at(PRICES, "@raises"));
        let (test, exception) = (format!("{prefix}.half"), json!({"type": "TypeError"}));
        assert_has(&raised, json!({"test": test, "exception": exception, "locals": {"whole": "'8'"}}));
        assert_has(&raised["stack"][1], at(PRICES, "@caller"));
        let end = finish(&client, 1);
        assert!(end["warning"].is_null() && !end.to_string().contains("<mcp-debugger"), "{end}");
    }
}

#[test]
fn a_breakpoint_that_is_set_at_a_failed_doctest_holds_in_the_next() {
    let Some(client) = client() else { return };
    debug(&client, "python -m doctest prices.py");
    client.call("set_breakpoint", at(PRICES, "@raises"));
    let report = go(&client, "continue_execution");
    assert_stop(&report, "breakpoint", at(PRICES, "@raises"));
    assert_has(&report, json!({"warning": null}));
}

#[test]
fn a_doctest_is_explained_as_a_test() {
    let Some(client) = client() else { return };
    for command in ["python -m doctest prices.py", &format!("{PYTEST} --doctest-modules prices.py")] {
        let asked = json!({"command": command, "cwd": program("python/failing"), "waitMs": 110_000});
        let reply = client.call("explain_failure", asked);
        let failure = json!({"location": at(PRICES, "@wrong"), "locals": {"start": "2"}});
        assert_has(&reply, json!({"complete": true, "tests": {"failed": 2, "passed": 1}, "failure": failure}));
        assert_has(&reply["suspects"][0], at(PRICES, "@bug"));
        assert_has(&reply["suspects"][0], json!({"function": "double"}));
    }
}

#[test]
fn a_test_that_exits_stops_where_it_does() {
    let Some(client) = client() else { return };
    for command in [&format!("{PYTEST} test_exits.py"), "python -m unittest test_exits"] {
        let report = debug(&client, command);
        assert_stop(&report, "exception", at("failing/test_exits.py", "@exit"));
        assert_has(&report, json!({"exception": {"type": "SystemExit", "message": "2"}, "locals": {"status": "2"}}));
        assert_contains(report["test"].clone(), "test_unexpected");
        finish(&client, 1);
    }
}

#[test]
fn only_what_escapes_the_run_of_a_process_subclass_stops() {
    let Some(client) = client() else { return };
    for how in ["fork", "spawn"] {
        let report = debug(&client, &format!("python worker.py {how}"));
        assert_stop(&report, "exception", at("failing/worker.py", "@pop"));
        assert_has(&report, json!({"exception": {"type": "IndexError"}, "locals": {"jobs": "[]"}}));
        let output = finish(&client, 0)["output"].to_string();
        assert!(output.contains("IndexError") && !output.contains("<mcp-debugger"), "{output}");
    }
}
