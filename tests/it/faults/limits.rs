//! Each limit, tried under a cap on memory: the refusal is clear, and a paused session lives on.

use std::fs::File;

use serde_json::{Value, json};

use super::{REPLY_LIMIT, pause_mock, script, status, wrapped};
use crate::support::{Client, Project, assert_contains, assert_has, command, require, run};

/// Runs `trial` on a server that may write to 1 GiB of memory, thread stacks included, and has a paused session.
fn survives(trial: impl FnOnce(&Client, &Project, &Value)) {
    let project = Project::new();
    let client = Client::spawn(wrapped(&["prlimit", "--data=1073741824"])).initialized();
    let id = pause_mock(&client, &project.write("steps.txt", "one\ntwo\nthree\n"));
    trial(&client, &project, &id);
    let report = client.until_stop("step_over", json!({"sessionId": id}));
    assert_has(&report, json!({"state": "paused", "location": {"line": 3}}));
}

fn refusal(client: &Client) -> Value {
    client.receive_where(|message| message["error"].is_object())["error"]["message"].clone()
}

#[test]
fn a_request_of_20_mb_is_refused() {
    survives(|client, _, id| {
        client.begin("evaluate_expression", json!({"sessionId": id, "expression": "x".repeat(20_000_000)}));
        assert_contains(refusal(client), "8 MiB");
    });
}

#[test]
fn an_overlong_line_is_skipped_without_being_stored() {
    survives(|client, _, _| {
        let megabyte = vec![b'x'; 1 << 20];
        (0..80).for_each(|_| client.send_raw(&megabyte));
        client.send_raw(b"\n");
        assert_contains(refusal(client), "8 MiB");
        assert!(status(client.pid(), "VmHWM") < 60 * 1024);
    });
}

#[test]
fn deep_nesting_is_refused_even_inside_a_string_that_is_coerced() {
    survives(|client, _, _| {
        let nested = "[".repeat(200_000) + &"]".repeat(200_000);
        client.send_raw(format!(r#"{{"jsonrpc":"2.0","id":"deep","method":"ping","params":{nested}}}"#).as_bytes());
        client.send_raw(b"\n");
        assert_contains(refusal(client), "128");
        assert_contains(client.fail("debug_command", json!({"command": "true", "breakpoints": nested})), "breakpoints");
    });
}

#[test]
fn an_error_does_not_repeat_a_huge_argument() {
    survives(|client, _, id| {
        let huge = "é".repeat(1_000_000);
        for (tool, arguments) in [
            ("get_stack_trace", json!({"sessionId": huge})),
            ("get_stack_trace", json!({"sessionId": id, huge.clone(): 1})),
            ("set_breakpoint", json!({"sessionId": id, "file": huge, "line": 1})),
            ("create_debug_session", json!({"language": huge})),
            ("debug_command", json!({"command": huge})),
        ] {
            let error = client.fail(tool, arguments);
            assert!(error.len() <= REPLY_LIMIT, "{tool} answered with {} bytes", error.len());
        }
    });
}

#[test]
fn extreme_numbers_are_refused_or_bounded() {
    survives(|client, project, id| {
        let file = project.path("steps.txt");
        for number in [json!(u64::MAX), json!(i64::MAX), json!(u32::MAX), json!(-1), json!(1e300)] {
            for (tool, mut arguments) in [
                ("get_source_context", json!({"file": file, "line": 1, "linesContext": number})),
                ("get_source_context", json!({"file": file, "line": number})),
                ("set_breakpoint", json!({"file": file, "line": number})),
                ("get_output", json!({"since": number, "limit": number})),
                ("get_stack_trace", json!({"offset": number})),
                ("get_scopes", json!({"frameId": number})),
                ("get_variables", json!({"scope": number, "offset": number, "depth": number})),
                (
                    "evaluate_expression",
                    json!({"expression": "1", "timeout": number, "offset": number, "depth": number}),
                ),
                ("wait_for_stop", json!({"waitMs": number})),
            ] {
                arguments["sessionId"] = id.clone();
                let answer = client.try_call(tool, arguments).map_or_else(|error| error, |reply| reply.to_string());
                assert!(answer.len() <= REPLY_LIMIT, "{tool} answered with {} bytes", answer.len());
            }
        }
        assert!(!client.stderr().contains("panicked"), "{}", client.stderr());
    });
}

#[test]
fn the_65th_session_is_refused_until_one_is_closed() {
    survives(|client, _, _| {
        let mock = || json!({"language": "mock", "name": "n".repeat(1000)});
        let created: Vec<Value> = (1..64).map(|_| client.call("create_debug_session", mock())).collect();
        assert_contains(client.fail("create_debug_session", mock()), "64");
        let list = client.call("list_debug_sessions", json!({}));
        assert!(list["count"] == 64 && list.to_string().len() <= REPLY_LIMIT, "{} bytes", list.to_string().len());
        client.call("close_debug_session", json!({"sessionId": created[0]["sessionId"]}));
        client.call("create_debug_session", mock());
    });
}

#[test]
fn the_257th_call_in_flight_is_refused_and_the_others_are_answered() {
    if !require("python") {
        return;
    }
    survives(|client, _, _| {
        let launch = json!({"command": script("big.py", "forever"), "waitMs": 0});
        let id = client.call("debug_command", launch)["sessionId"].clone();
        let wait = || client.begin("wait_for_stop", json!({"sessionId": id, "waitMs": 600_000}));
        let waits: Vec<u64> = (0..256).map(|_| wait()).collect();
        assert_contains(client.response(wait()).to_string(), "256");
        assert_eq!(client.request("ping", json!({}))["result"], json!({}));
        client.cancel(waits[0]);
        crate::support::eventually("room for a call", || {
            let close = client.response(client.begin("close_debug_session", json!({"sessionId": id})));
            (close["result"].is_object() && close["result"]["isError"] != true).then_some(())
        });
        for wait in &waits[1..] {
            assert!(client.outcome(*wait).map_or(true, |report| report["state"] == "stopped"));
        }
    });
}

#[test]
fn a_source_that_is_a_fifo_a_device_or_gigabytes_long_is_refused() {
    survives(|client, project, id| {
        let (fifo, huge) = (project.path("fifo.py"), project.path("huge.py"));
        run(command("mkfifo").arg(&fifo));
        File::create(&huge).unwrap().set_len(8 << 30).unwrap();
        for path in [&fifo, "/dev/zero", &huge, project.root()] {
            assert_contains(client.fail("get_source_context", json!({"sessionId": id, "file": path, "line": 1})), path);
            assert_contains(
                client.fail("set_breakpoint", json!({"sessionId": id, "file": path, "statement": "x"})),
                path,
            );
            let other = client.call("create_debug_session", json!({"language": "mock"}))["sessionId"].clone();
            assert_contains(client.fail("start_debugging", json!({"sessionId": other, "scriptPath": path})), path);
            assert_contains(
                client.fail("debug_command", json!({"command": format!("'{path}'"), "language": "cpp"})),
                path,
            );
        }
    });
}

#[test]
fn a_source_with_very_long_lines_gives_bounded_replies() {
    survives(|client, project, _| {
        let path = project.write("minified.txt", ("é".repeat(200_000) + "\n").repeat(9));
        let id = pause_mock(client, &path);
        for (tool, arguments) in [
            ("get_source_context", json!({"sessionId": id, "file": path, "line": 5})),
            ("set_breakpoint", json!({"sessionId": id, "file": path, "line": 5})),
            ("step_over", json!({"sessionId": id})),
        ] {
            let reply = client.call(tool, arguments).to_string();
            assert!(reply.contains("ééé") && reply.len() <= REPLY_LIMIT, "{tool} answered with {} bytes", reply.len());
        }
    });
}
