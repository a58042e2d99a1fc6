//! Generators, `await`, exceptions, secrets, and running out of time.

use serde_json::{Value, json};

use super::{launch, values_of};
use crate::support::{Client, Project, Server, assert_contains, assert_has, descendants, eventually, require};

fn trace(command: &str, arguments: Value) -> Value {
    Client::start().call("trace_function", launch(&Project::copy_of("one_call"), command, arguments))
}

fn follows_suspensions_and_exceptions(command: &str, error: &str) {
    let generator = trace(command, json!({"function": "squares"}));
    assert_eq!(values_of(&generator, "square"), ["0", "1", "4"], "{generator}");

    let coroutine = trace(command, json!({"function": "fetch", "call": 2}));
    assert_contains(coroutine["args"]["name"].clone(), "b");
    assert_contains(values_of(&coroutine, "second").concat(), "B!");
    assert_contains(coroutine["returned"].clone(), "B!");

    let failing = trace(command, json!({"function": "parse"}));
    assert_eq!((&failing["raised"]["type"], &failing["returned"]), (&json!(error), &Value::Null), "{failing}");

    let catching = trace(command, json!({"function": "tolerant"}));
    assert_eq!((&catching["returned"], &catching["raised"]), (&json!("-1"), &Value::Null), "{catching}");
}

#[test]
fn python_suspensions_and_exceptions() {
    if require("python") {
        follows_suspensions_and_exceptions("python unusual.py", "ValueError");
        let passing = trace("python unusual.py", json!({"function": "tidy"}));
        assert_eq!(
            (&passing["raised"]["type"], &passing["returned"]),
            (&json!("ValueError"), &Value::Null),
            "{passing}"
        );
    }
}

#[test]
fn javascript_suspensions_and_exceptions() {
    if require("node22") {
        follows_suspensions_and_exceptions("node unusual.js", "SyntaxError");
    }
}

#[test]
fn traces_mask_secrets_and_honour_explicit_access() {
    if !require("python") {
        return;
    }
    let masked = trace("python unusual.py", json!({"function": "login"}));
    assert!(!masked.to_string().contains("correct-horse") && !masked.to_string().contains("a1B2a1B2"), "{masked}");
    assert_contains(masked["args"]["password"].clone(), "<redacted:");

    let client = Server::new().env("DEBUG_MCP_VARIABLE_ACCESS", "explicit").start();
    let bare = client.call(
        "trace_function",
        launch(&Project::copy_of("one_call"), "python calls.py 10", json!({"function": "discount"})),
    );
    assert_eq!(
        (&bare["args"], &bare["returned"], values_of(&bare, "cut")),
        (&json!({}), &Value::Null, vec![]),
        "{bare}"
    );
    assert_contains(bare["steps"].to_string(), "return result");
}

#[test]
fn a_call_that_never_comes_is_a_failure() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::copy_of("one_call"));
    let fail = |arguments| client.fail("trace_function", launch(&project, "python calls.py 10", arguments));
    assert_contains(fail(json!({"function": "discont"})), "no function of that name was called");
    assert_contains(fail(json!({"function": "discount", "call": 2})), "fewer times");
    assert_contains(fail(json!({"function": "discount", "condition": "prise > 1"})), "prise");
}

#[test]
fn comparison_finds_a_branch_and_ignores_addresses() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    project.write("a.py", "import sys\ndef f(n):\n    thing = object()\n    if n > 5:\n        return 'big'\n    return 'small'\nf(int(sys.argv[1]))\n");
    let compare = |other: &str| {
        client.call("compare_runs", launch(&project, "python a.py 1", json!({"function": "f", "otherCommand": other})))
    };
    assert_has(&compare("python a.py 2"), json!({"identical": true, "complete": true}));
    assert_has(
        &compare("python a.py 9")["divergence"],
        json!({"kind": "path", "line": 4, "a": {"line": 6}, "b": {"line": 5}}),
    );
}

#[test]
fn a_trace_that_is_cut_short_says_so_and_leaves_nothing() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    project.write("ask.py", "for n in range(3):\n    n += 1\ninput()\n");
    let probes = json!({"probes": [{"file": "ask.py", "line": 2, "expressions": ["n"]}]});
    let reply = client.call("trace_values", launch(&project, "python ask.py", probes));
    assert_has(&reply, json!({"complete": false, "waitingFor": "stdin"}));
    assert_eq!(reply["probes"][0]["rows"], json!([[1, "0"], [2, "1"], [3, "2"]]));

    project.write(
        "endless.py",
        "def f():\n    open('begun', 'w').close()\n    n = 0\n    while True:\n        n += 1\nf()\n",
    );
    let late =
        client.call("trace_function", launch(&project, "python endless.py", json!({"function": "f", "waitMs": 50})));
    assert_eq!(late["complete"], false, "{late}");
    let idle = descendants(client.pid());
    let id = client.begin("trace_function", launch(&project, "python endless.py", json!({"function": "f"})));
    eventually("the trace to begin", || {
        (std::fs::exists(project.path("begun")).unwrap() && descendants(client.pid()) != idle).then_some(())
    });
    client.cancel(id);
    eventually("the cancelled program to end", || (descendants(client.pid()) == idle).then_some(()));
}

#[test]
fn a_watch_tells_how_far_it_got() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    project.write("a.py", "def f():\n    kept = 1\n    return kept\nf()\nn = fixed = 0\nwhile True:\n    n += 1\n");
    client
        .call("debug_command", launch(&project, "python a.py", json!({"breakpoints": [{"file": "a.py", "line": 3}]})));
    assert_contains(
        client.call("watch_value", json!({"expression": "kept"}))["warning"].clone(),
        "returned before it changed",
    );
    client.until_stop("continue_execution", json!({"toLine": 7}));
    let late = client.call("watch_value", json!({"expression": "fixed", "waitMs": 300}));
    assert_has(&late["watch"], json!({"changed": false, "complete": false, "before": "0"}));
    assert_contains(late["warning"].clone(), &format!("after {} steps", late["watch"]["steps"]));
}
