//! What the core claims, whatever the language: a reply says what was established, or that it does not know.

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, assert_contains, assert_has, require};

fn with_file(toolchain: &str, name: &str, text: &str) -> Option<(Client, Project)> {
    let project = require(toolchain).then(Project::new)?;
    project.write(name, text);
    Some((Server::new().cwd(project.root()).start(), project))
}

#[test]
fn a_reply_is_in_reading_order() {
    let Some((client, _project)) =
        with_file("python", "a.py", "def f(zebra, ant):\n    print('x')\n    1 / 0\nf(1, 2)\n")
    else {
        return;
    };
    let call = json!({"name": "debug_command", "arguments": {"command": "python a.py"}});
    let response = client.request("tools/call", call);
    let text = response["result"]["content"][0]["text"].as_str().unwrap();
    let fields =
        ["success", "state", "reason", "exception", "location", "context", "locals", "stack", "output", "sessionId"];
    let places =
        fields.map(|field| text.find(&format!("\"{field}\":")).unwrap_or_else(|| panic!("no {field}: {text}")));
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn lines_are_counted_as_the_language_counts_them() {
    let script = "function f(n) {\n  let v = n + 1;\n  v = v * 2;\n  return v;\n}\nf(20);\n";
    let cases = [
        ("node22", "node", "a.js", format!("/* a\u{2028}b */\n{script}")),
        ("node22", "node", "a.js", format!("/* a\rb */\n{script}")),
        (
            "python",
            "python",
            "a.py",
            "def f(n):\r\r\n    v = n + 1\r\r\n    v = v * 2\r\r\n    return v\r\r\nf(20)\r\r\n".into(),
        ),
        ("ruby", "ruby", "a.rb", "# a\rb\ndef f(n)\n  v = n + 1\n  v = v * 2\n  return v\nend\nf(20)\n".into()),
    ];
    for (toolchain, runtime, file, text) in cases {
        let Some((client, _project)) = with_file(toolchain, file, &text) else { continue };
        let probe = json!({"file": file, "statement": "return v", "expressions": ["v"]});
        let traced = client.call("trace_values", json!({"command": format!("{runtime} {file}"), "probes": [probe]}));
        assert_eq!(traced["probes"][0]["rows"], json!([[1, "42"]]), "{text:?}: {traced}");
    }
}

#[test]
fn masking_leaves_the_bug_in_sight_and_can_be_lifted_for_one_result() {
    let script = "def play(guess):\n    secret = 742\n    auth = {'role': 'admin', 'password': 'Zq7X'}\n    \
        credentials = ('ann', 'Zq7X')\n    password = 'Zq7X'\n    print('auth=failed')\n    return guess < secret\nplay(5)\n";
    let Some((client, _project)) = with_file("python", "a.py", script) else { return };
    let stop = client
        .until_stop("debug_command", json!({"command": "python a.py", "breakpoints": [{"file": "a.py", "line": 7}]}));
    assert_has(&stop, json!({"locals": {"secret": "742"}, "output": "auth=failed\n"}));
    assert_contains(stop["redaction"]["notice"].clone(), "reveal");
    assert_eq!(client.eval("guess + secret"), "747");
    let auth = client.call("evaluate_expression", json!({"expression": "auth", "depth": 1}));
    assert_eq!(auth["result"], "{'role': 'admin', 'password': '<redacted:sensitive-name>'}");
    assert_eq!(auth["variables"][0]["value"], "'admin'");
    let locals = client.call("get_local_variables", json!({}));
    assert!(!format!("{stop}{auth}{locals}").contains("Zq7X"));

    let revealed = client.call("evaluate_expression", json!({"expression": "password", "reveal": true}));
    assert_eq!(revealed["result"], "'Zq7X'");
    let masked = client.call("evaluate_expression", json!({"expression": "password"}));
    assert_eq!((&masked["result"], &masked["redaction"]), (&json!("<redacted:sensitive-name>"), &Value::Null));

    let shown = stop["context"]["surrounding"][0]["content"].as_str().unwrap();
    assert_eq!(shown, "    password = '<redacted:sensitive-name>'");
    assert_eq!(client.call("set_breakpoint", json!({"file": "a.py", "statement": shown}))["line"], 5);
    assert_eq!(client.call("set_breakpoint", json!({"file": "a.py", "line": 5, "expectedContent": shown}))["line"], 5);
}

#[test]
fn a_summary_covers_every_hit_or_counts_those_that_it_leaves_out() {
    let script = "for secret, v in zip((99, 100, 101, 250), (1, 2 ** 70, 'x', 5)):\n    pass\n";
    let Some((client, _project)) = with_file("python", "a.py", script) else { return };
    let probe = json!({"file": "a.py", "line": 2, "expressions": ["secret", "v"]});
    let traced = client.call("trace_values", json!({"command": "python a.py", "probes": [probe], "maxRows": 2}));
    let summary = json!({
        "secret": {"min": "99", "max": "250", "distinct": 4},
        "v": {"min": "1", "max": "1180591620717411303424", "unranked": 1, "distinct": 4},
    });
    assert_eq!(traced["probes"][0]["summary"], summary);
}

#[test]
fn only_real_addresses_are_ignored_and_an_exit_code_counts() {
    let script = "import os, sys\nA = sys.argv[1]\ndef tag():\n    return 'pkg@' + A\ndef color():\n    \
        return hex(0xabcdef00 + int(A))\ndef thing():\n    it = object()\n    return it\ndef leave():\n    \
        os._exit(int(A))\ntag(); color(); thing(); leave()\n";
    let Some((client, _project)) = with_file("python", "a.py", script) else { return };
    let compare = |function: &str| {
        client.call(
            "compare_runs",
            json!({"command": "python a.py 1", "otherCommand": "python a.py 2", "function": function}),
        )
    };
    for (function, is_identical) in [("tag", false), ("color", false), ("thing", true)] {
        assert_has(&compare(function), json!({"identical": is_identical, "complete": true}));
    }
    assert_has(
        &compare("leave"),
        json!({"identical": false, "divergence": {"a": {"exitCode": 1}, "b": {"exitCode": 2}}}),
    );
}

#[test]
fn a_watched_path_that_breaks_has_changed() {
    let script = "function f() {\n  const o = {p: {q: 1}};\n  let a = 1;\n  o.p = null;\n  a = 2;\n}\nf();\n";
    let Some((client, _project)) = with_file("node22", "a.js", script) else { return };
    client.until_stop("debug_command", json!({"command": "node a.js", "breakpoints": [{"file": "a.js", "line": 3}]}));
    let watched = client.call("watch_value", json!({"expression": "o.p.q"}));
    assert_has(&watched, json!({"watch": {"changed": true, "before": "1", "line": 4}}));
    assert_contains(watched["watch"]["after"].clone(), "<error: TypeError");
}

#[test]
fn an_option_that_is_not_honoured_is_named() {
    let Some((client, project)) = with_file("python", "a.py", "print(1)\n") else { return };
    client.call("create_debug_session", json!({"language": "python"}));
    client.call("set_breakpoint", json!({"file": "a.py", "line": 1}));
    let options = json!({"noDebug": true, "breakOnExceptions": "all"});
    let ended =
        client.until_stop("start_debugging", json!({"scriptPath": project.path("a.py"), "dapLaunchArgs": options}));
    assert_contains(ended["warning"].clone(), "breakOnExceptions is not honoured");
    assert_eq!(ended["breakpoints"][0]["why"], "unknown");
    assert_contains(ended["breakpoints"][0]["reason"].clone(), "noDebug");

    client.call("start_debugging", json!({"scriptPath": project.path("a.py")}));
    assert_eq!(client.call("evaluate_expression", json!({"expression": "1 + 1", "frameId": "null"}))["result"], "2");
}

#[test]
fn a_comment_in_the_configuration_is_named_as_the_cause() {
    let project = Project::new();
    for (text, line) in
        [("// adapters\n{}", 1), ("{\n  /* none yet */ \"adapters\": {}\n}", 2), ("{\"adapters\": {}}\n\n# end", 3)]
    {
        let run =
            Server::new().args(["doctor", "--config", &project.write("config.json", text)]).command().output().unwrap();
        assert!(!run.status.success());
        assert_contains(String::from_utf8_lossy(&run.stderr), &format!("a comment at line {line}"));
    }
}
