//! The IDE mirror: a person's IDE joins the agent's session, and may only look.

mod ide;

use std::io::{Read, Write};

use serde_json::{Value, json};

use self::ide::Ide;
use crate::mcp::clients::script;
use crate::support::{Client, Project, Server, assert_contains, assert_has, eventually, require, run};

const CART: &str = "\
def total(prices):
    password = 'correct horse battery'
    print('adding')
    result = sum(prices)
    return result

print(total([3, 4]))
raise SystemExit(3)
";

/// Pauses the cart on line 4, and exposes it.
fn expose_cart(client: &Client, project: &Project) -> Value {
    project.write("cart.py", CART);
    let breakpoints = json!([{"file": "cart.py", "line": 4}]);
    client.until_stop(
        "debug_command",
        json!({"command": "python cart.py", "cwd": project.root(), "breakpoints": breakpoints}),
    );
    client.call("expose_session", json!({}))
}

fn expose_mock(client: &Client, project: &Project) -> Value {
    let file = project.write("lines.txt", "one\ntwo\nthree\n");
    client.call("create_debug_session", json!({"language": "mock"}));
    assert_contains(client.fail("expose_session", json!({})), "start_debugging");
    client.call("set_breakpoint", json!({"file": file, "line": 2}));
    client.until_stop("start_debugging", json!({"scriptPath": file}));
    client.call("expose_session", json!({}))
}

fn assert_closed(exposure: &Value) {
    eventually("the port to close", || ide::connect(exposure).err());
}

#[test]
fn vs_codes_test_client_joins_a_stop_and_inspects_it() {
    if !require("python") || !require("npm") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    let exposure = expose_cart(&client, &project);
    let seen = run(script("ide.cjs").arg(exposure["port"].to_string()).arg(exposure["token"].as_str().unwrap()));
    let seen: Value = serde_json::from_str(&seen).unwrap();
    let frame = json!({"name": "total", "path": project.path("cart.py"), "line": 4});
    assert_has(&seen, json!({"reason": "breakpoint", "threadListed": true, "frame": frame, "sum": "7"}));
    assert_has(&seen, json!({"locals": {"prices": "[3, 4]"}, "prices": {"0": "3", "1": "4"}}));
    assert_contains(seen["locals"]["password"].clone(), "<redacted:");
    assert_contains(seen["step"].clone(), "read-only");
    assert_eq!(client.until_stop("step_over", json!({}))["location"]["line"], 5);
}

#[test]
fn every_ide_follows_the_agents_steps_output_and_exit() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    let exposure = expose_cart(&client, &project);
    let mut ides = [(); 2].map(|()| Ide::attach(&exposure));
    let frames = ides.each_mut().map(Ide::stop);
    client.until_stop("step_over", json!({}));
    for (ide, old) in ides.iter_mut().zip(frames) {
        ide.event("continued");
        assert_eq!((&old["line"], &ide.stop()["line"]), (&json!(4), &json!(5)));
        assert_contains(ide.ask("scopes", json!({"frameId": old["id"]})).unwrap_err(), "stale");
    }
    client.until_stop("continue_execution", json!({}));
    for mut ide in ides {
        assert_eq!(ide.event("exited")["exitCode"], 3);
        let output: String = ide.events.iter().filter_map(|event| event["body"]["output"].as_str()).collect();
        assert_eq!(output, "adding\n7\n");
        ide.event("terminated");
        assert_eq!(ide.next(), None);
    }
    assert_closed(&exposure);
    assert_contains(client.fail("expose_session", json!({})), "has ended");
}

#[test]
fn an_ide_can_change_nothing() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    let mut ide = Ide::attach(&expose_cart(&client, &project));
    for command in ["continue", "next", "stepIn", "stepOut", "pause", "setVariable", "goto", "restart", "terminate"] {
        assert_contains(ide.ask(command, json!({"threadId": 1})).unwrap_err(), "read-only");
    }
    let assignment = json!({"expression": "prices = []", "context": "repl"});
    assert_contains(ide.ask("evaluate", assignment).unwrap_err(), "read-only");
    let set = json!({"source": {"path": project.path("cart.py")}, "breakpoints": [{"line": 5}]});
    assert_has(&ide.ask("setBreakpoints", set).unwrap(), json!({"breakpoints": [{"verified": false}]}));
    ide.ask("disconnect", json!({"terminateDebuggee": true})).unwrap();
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 3, "output": "7\n"}));
}

#[test]
fn an_exception_that_the_ide_saw_first_is_still_reported_to_the_agent() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    project.write("late.py", "numbers = list(range(5000))\ninput()\nraise ValueError('too late')\n");
    client.call("debug_command", json!({"command": "python late.py", "cwd": project.root()}));
    let mut ide = Ide::attach(&client.call("expose_session", json!({})));
    client.call("write_stdin", json!({"text": "\n", "waitMs": 0}));
    let stop = ide.event("stopped");
    let info = ide.ask("exceptionInfo", json!({"threadId": stop["threadId"]})).unwrap();
    assert_has(&info, json!({"exceptionId": "ValueError", "description": "too late"}));
    let numbers = ide.ask("evaluate", json!({"expression": "numbers"})).unwrap()["variablesReference"].clone();
    let page = ide.ask("variables", json!({"variablesReference": numbers, "start": 4000, "count": 2})).unwrap();
    assert_has(&page, json!({"variables": [{"value": "4000"}, {"value": "4001"}]}));
    let all = ide.ask("variables", json!({"variablesReference": numbers})).unwrap();
    assert_contains(all["variables"].as_array().unwrap().last().unwrap()["value"].clone(), "more");
    assert_eq!(client.call("wait_for_stop", json!({}))["exception"]["type"], "ValueError");
}

#[test]
fn without_the_token_nothing_is_shown() {
    let (client, project) = (Client::start(), Project::new());
    let exposure = expose_mock(&client, &project);
    for arguments in [json!({}), json!({"mirrorToken": ""}), json!({"mirrorToken": "wrong"})] {
        let mut ide = Ide::connect(&exposure);
        ide.ask("configurationDone", json!({})).unwrap();
        assert_contains(ide.ask("threads", json!({})).unwrap_err(), "mirrorToken");
        assert_contains(ide.ask("attach", arguments).unwrap_err(), "mirrorToken");
        assert_eq!((ide.next(), ide.events), (None, vec![]));
    }
    let mut browser = ide::connect(&exposure).unwrap();
    browser.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!(browser.read(&mut [0]).unwrap_or(0), 0);
    assert_eq!(Ide::attach(&exposure).stop()["line"], 2);
}

#[test]
fn the_mirror_lasts_until_unexposed_restarted_or_closed() {
    let (client, project) = (Client::start(), Project::new());
    let mut exposure = expose_mock(&client, &project);
    let listed = || client.call("list_debug_sessions", json!({}))["sessions"][0]["exposure"].clone();
    assert_eq!(client.call("expose_session", json!({})), exposure);
    assert_eq!(listed(), json!({"host": "127.0.0.1", "port": exposure["port"]}));
    for tool in ["unexpose_session", "restart_debugging", "close_debug_session"] {
        let mut ide = Ide::attach(&exposure);
        assert_eq!(ide.stop()["line"], 2);
        let reply = client.call(tool, json!({}));
        assert_eq!(reply["wasExposed"] == true, tool == "unexpose_session");
        ide.event("terminated");
        assert_closed(&exposure);
        assert_eq!(listed(), Value::Null);
        if tool != "close_debug_session" {
            assert_eq!(client.call("unexpose_session", json!({}))["wasExposed"], false);
            let again = client.call("expose_session", json!({}));
            assert_ne!(again["token"], exposure["token"]);
            exposure = again;
        }
    }
}

#[test]
fn explicit_variable_access_holds_in_the_mirror_too() {
    let (client, project) = (Server::new().env("DEBUG_MCP_VARIABLE_ACCESS", "explicit").start(), Project::new());
    let mut ide = Ide::attach(&expose_mock(&client, &project));
    let frame = ide.stop();
    let scope = ide.ask("scopes", json!({"frameId": frame["id"]})).unwrap()["scopes"][0].clone();
    assert_contains(ide.ask("variables", scope).unwrap_err(), "explicit");
}

#[test]
fn an_ide_that_never_reads_does_not_hold_up_the_program() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    project.write("flood.py", "input()\nfor n in range(8000):\n    print('word ' * 200)\n");
    client.call("debug_command", json!({"command": "python flood.py", "cwd": project.root()}));
    let _deaf = Ide::attach(&client.call("expose_session", json!({})));
    assert_eq!(client.until_stop("write_stdin", json!({"text": "\n"}))["exitCode"], 0);
}
