//! The tools' own contract, on the `mock` language.

mod breakpoints;
mod listing;

use serde_json::{Value, json};

use crate::support::{Client, Project, Server, assert_contains, assert_has};

const SOURCE: &str = "first = 1\nsecond = 2\n    repeat()\nfourth = 4\n    repeat()\nlast = 6\n";

fn session(server: Server) -> (Client, Project) {
    let project = Project::new();
    project.write("walk.txt", SOURCE);
    let client = server.cwd(project.root()).start();
    client.call("create_debug_session", json!({"language": "mock"}));
    (client, project)
}

fn start(client: &Client, options: Value) -> Value {
    client.call("start_debugging", json!({"scriptPath": "walk.txt", "dapLaunchArgs": options}))
}

#[test]
fn a_session_goes_through_its_states() {
    let (client, project) = session(Server::new());
    let state = || client.call("list_debug_sessions", json!({}))["sessions"][0].clone();
    assert_has(&state(), json!({"state": "created", "language": "mock"}));
    assert_contains(client.fail("get_stack_trace", json!({})), "start_debugging");
    assert_has(
        &start(&client, json!({"stopOnEntry": "true"})),
        json!({
            "reason": "entry", "data": {"reason": "entry"}, "location": {"file": project.path("walk.txt"), "line": 1},
            "context": {"lineContent": "first = 1"}, "locals": {"x": "10"},
        }),
    );
    assert_has(&state(), json!({"state": "paused", "lastStop": {"reason": "entry", "threadId": 1}}));
    assert_eq!(client.call("pause_execution", json!({}))["data"]["stopReason"], "entry");
    assert_eq!(client.call("set_variable", json!({"name": "x", "value": "y + 1"}))["value"], "21");
    assert_has(
        &client.call("step_over", json!({})),
        json!({"reason": "step", "location": {"line": 2}, "changed": {"x": "21"}}),
    );
    assert_eq!(client.call("continue_execution", json!({"toLine": 5}))["location"]["line"], 5);
    assert_has(
        &client.call("continue_execution", json!({})),
        json!({"state": "stopped", "exitCode": 0, "breakpoints": []}),
    );
    assert_contains(client.fail("step_over", json!({})), "ended with exit code 0");
    assert_has(&state(), json!({"state": "stopped", "exitCode": 0}));
    client.call("close_debug_session", json!({}));
    assert_eq!(client.call("list_debug_sessions", json!({}))["count"], 0);
}

#[test]
fn ids_are_never_reused_and_go_stale() {
    let (client, _project) = session(Server::new());
    let frame = start(&client, json!({"stopOnEntry": true}))["stack"][0]["id"].clone();
    let scope = client.call("get_scopes", json!({"frameId": frame}))["scopes"][0]["variablesReference"].clone();
    let named = client.call("get_variables", json!({"scope": scope, "names": "[\"y\", \"z\"]"}));
    assert_has(
        &named,
        json!({"count": 1, "variables": [{"name": "y", "value": "20", "expandable": false}], "notFound": ["z"]}),
    );
    assert_ne!(client.call("restart_debugging", json!({}))["stack"][0]["id"], frame);
    assert_contains(client.fail("get_scopes", json!({"frameId": frame})), "stale");
    assert_contains(client.fail("get_variables", json!({"scope": scope})), "stale");
    assert_contains(client.fail("get_variables", json!({"scope": 999})), "There is no variablesReference 999");
}

#[test]
fn the_mock_throws_only_when_exceptions_are_on() {
    let (client, project) = session(Server::new());
    let script = project.write("throws.txt", "a\nb\n");
    let stop = client.call("start_debugging", json!({"scriptPath": script}));
    assert_has(
        &stop,
        json!({"reason": "exception", "exception": {"type": "MockError", "message": "Mock uncaught exception"}}),
    );
    assert_eq!(client.call("continue_execution", json!({}))["exitCode"], 1);
    assert_eq!(
        client.call("start_debugging", json!({"scriptPath": script, "breakOnExceptions": "none"}))["exitCode"],
        1
    );
}

#[test]
fn bad_arguments_are_refused_by_name_and_cost_nothing() {
    let (client, _project) = session(Server::new());
    start(&client, json!({"stopOnEntry": true}));
    for (tool, arguments, words) in [
        ("set_breakpoint", json!({"file": "walk.txt", "lines": 2}), "Unknown argument `lines`. Did you mean `line`?"),
        ("set_breakpoint", json!({"file": "walk.txt", "line": "two"}), "`line` must be an integer"),
        ("set_breakpoint", json!({"file": "walk.txt", "line": -1}), "`line` must be a whole number"),
        ("set_breakpoint", json!({"file": "gone.txt", "line": 1}), "File not found"),
        ("set_breakpoint", json!({"file": "walk.txt", "line": 7}), "past the end"),
        ("set_breakpoint", json!({"file": "walk.txt", "line": 1, "hitCondition": "<3"}), "`hitCondition` cannot be"),
        ("evaluate_expression", json!({"expression": null}), "`expression` is missing"),
        ("start_debugging", json!({"scriptPath": "gone.txt"}), "Script file not found"),
        ("get_output", json!({"sessionId": "nope"}), "Session not found"),
        ("create_debug_session", json!({"language": "cobol"}), "Choose from: python"),
        ("debug_command", json!({"command": "make 'all"}), "unclosed"),
        ("debug_command", json!({"command": "no-such-program-here"}), "no-such-program-here"),
        (
            "debug_command",
            json!({"command": "a.mock", "breakpoints": [{"fil": "a"}]}),
            "`breakpoints[0].fil`. Did you mean `file`?",
        ),
    ] {
        assert_contains(client.fail(tool, arguments), words);
    }
    assert_eq!(client.eval("x"), "10");
    client.call("create_debug_session", json!({"language": "mock"}));
    assert_contains(client.fail("list_threads", json!({})), "`sessionId` is required");
}

#[test]
fn pipelined_calls_keep_their_order() {
    let project = Project::new();
    let (client, file) = (Client::start(), project.write("walk.txt", SOURCE));
    let ids = [
        client.begin("create_debug_session", json!({"language": "mock"})),
        client.begin("set_breakpoint", json!({"file": file, "line": 2})),
        client.begin("clear_breakpoints", json!({})),
        client.begin("set_breakpoint", json!({"file": file, "line": 4})),
        client.begin("start_debugging", json!({"scriptPath": file})),
    ];
    assert_eq!(ids.map(|id| client.outcome(id).unwrap())[4]["location"]["line"], 4);
}

#[test]
fn launch_options_are_honoured() {
    let (client, _project) = session(Server::new());
    client.call("set_breakpoint", json!({"file": "walk.txt", "line": 2}));
    let dry = client.call("start_debugging", json!({"scriptPath": "walk.txt", "dryRunSpawn": true}));
    assert_eq!(dry["data"]["dryRun"], true);
    assert_eq!(start(&client, json!({"noDebug": true}))["state"], "stopped");
    assert_eq!(start(&client, json!({}))["location"]["line"], 2);
    let replaced =
        client.call("start_debugging", json!({"scriptPath": "walk.txt", "adapterLaunchConfig": {"stopOnEntry": true}}));
    assert_eq!(replaced["reason"], "entry");
}

#[test]
fn settings_restrict_what_is_offered() {
    let server = Server::new().env("DEBUG_MCP_VARIABLE_ACCESS", "explicit").env("DEBUG_MCP_BP_ADDRESSING", "line");
    let (client, _project) = session(server.env("DEBUG_MCP_DISABLE_LANGUAGES", "go, ruby"));
    assert_eq!(start(&client, json!({"stopOnEntry": true}))["locals"], Value::Null);
    assert_contains(client.fail("get_local_variables", json!({})), "`names` is required");
    assert_eq!(client.call("get_local_variables", json!({"names": ["x"]}))["variables"][0]["value"], "10");
    assert_contains(
        client.fail("set_breakpoint", json!({"file": "walk.txt", "statement": "last"})),
        "DEBUG_MCP_BP_ADDRESSING",
    );
    assert!(!client.request("tools/list", json!({})).to_string().contains("expectedContent"));
    assert_contains(client.fail("create_debug_session", json!({"language": "ruby"})), "disabled");
    let languages = client.call("list_supported_languages", json!({}));
    let go = languages["available"].as_array().unwrap().iter().find(|language| language["language"] == "go").unwrap();
    assert_has(go, json!({"disabled": true, "modes": {"launch": {"available": false}}}));
}

#[test]
fn value_caps_and_the_workspace_root_apply() {
    let project = Project::new();
    project.write("walk.txt", SOURCE);
    let server = Server::new().env("MCP_CONTAINER", "true").env("MCP_WORKSPACE_ROOT", project.root());
    let client = server.env("DEBUG_MCP_MAX_VARIABLES", "2").env("DEBUG_MCP_MAX_VARIABLE_VALUE_CHARS", "1").start();
    client.call("create_debug_session", json!({"language": "mock"}));
    start(&client, json!({"stopOnEntry": true}));
    let first = client.call("get_local_variables", json!({}));
    assert_has(&first, json!({"count": 2, "truncation": {"omitted": 1, "nextOffset": 2}}));
    assert_has(&first["variables"][0], json!({"value": "1…", "truncated": true}));
    assert_eq!(client.call("get_local_variables", json!({"offset": 2}))["variables"][0]["name"], "result");
}

#[test]
fn relative_paths_keep_their_meaning_after_a_launch() {
    let (client, project) = session(Server::new());
    project.write("sub/walk.txt", SOURCE);
    client.call("start_debugging", json!({"scriptPath": "sub/walk.txt", "dapLaunchArgs": {"stopOnEntry": true}}));
    client.call("set_breakpoint", json!({"file": "sub/walk.txt", "line": 4}));
    assert_eq!(client.call("continue_execution", json!({}))["location"]["line"], 4);
}

#[test]
fn a_full_house_of_sessions_is_listed_whole() {
    let project = Project::new();
    let (client, file) = (Client::start(), project.write("throws.mock", SOURCE));
    for _ in 0..64 {
        client.call("debug_command", json!({"command": file}));
    }
    let listed = client.call("list_debug_sessions", json!({}));
    assert_eq!((listed["sessions"].as_array().unwrap().len(), &listed["truncated"]), (64, &Value::Null));
    assert_eq!(listed["sessions"][63]["lastStop"]["reason"], "exception");
}
