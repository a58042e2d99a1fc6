//! Function breakpoints, steps, children and pauses.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::{on_each_node, on_one_node};
use crate::support::{assert_contains, assert_has, eventually};

#[test]
fn function_breakpoints_find_methods_and_private_functions_once_a_call() {
    on_each_node("plain", |bench| {
        let breakpoints = ["Cart.total", "hidden", "drain", "sum"].map(|name| json!({"function": name}));
        let mut report = bench.debug("node functions.js", json!({"breakpoints": breakpoints}));
        for locals in [
            json!({"discount": "15"}),
            json!({"word": "'a'"}),
            json!({"word": "'b'"}),
            json!({"left": "3"}),
            json!({"left": "2"}),
            json!({"numbers": "[1, 2]"}),
            json!({"numbers": "[3, 4]"}),
        ] {
            assert_has(&report, json!({"reason": "function breakpoint", "locals": locals}));
            report = bench.go("continue_execution");
        }
        assert_has(&report, json!({"state": "stopped", "exitCode": 0}));
        let report = bench.debug("node functions.js", json!({"breakpoints": [{"function": "shelf.total"}]}));
        assert_has(&report["locals"], json!({"count": "4"}));
    });
}

#[test]
fn steps_pass_loads_caught_exceptions_internals_and_awaits() {
    on_each_node("plain", |bench| {
        bench.debug_to("node stepping.mjs", "stepping.mjs", "@require");
        for marker in ["@forgiving", "@emit", "@await", "@done"] {
            bench.assert_stop(&bench.go("step_over"), "step", "stepping.mjs", marker);
        }
        assert_eq!(bench.client.eval("price"), "9");

        bench.debug_to("node stepping.mjs", "stepping.mjs", "@emit");
        assert_contains(bench.go("step_into")["location"]["file"].clone(), "library.cjs");
        bench.go("step_out");
        bench.assert_stop(&bench.go("step_into"), "step", "stepping.mjs", "@handler");
    });
}

#[test]
fn async_callers_are_on_the_stack() {
    on_each_node("plain", |bench| {
        let report = bench.debug_to("node stepping.mjs", "stepping.mjs", "@price");
        assert_has(
            &report["stack"][1],
            json!({"name": "async main", "line": bench.at("stepping.mjs", "@await")["line"]}),
        );
    });
}

#[test]
fn steps_enter_a_package_only_when_asked() {
    on_each_node("plain", |bench| {
        let package = bench.project.write("node_modules/each/index.js", "module.exports = (f) => {\n  f(5);\n};\n");
        let source = "const each = require('each');\nconst show = (n) => {\n  console.log(n); // @show\n};\neach(show); // @each\n";
        let script = bench.project.write("app.js", source);
        bench.debug_to("node app.js", "app.js", "@each");
        bench.assert_stop(&bench.go("step_into"), "step", "app.js", "@show");

        let report = bench.debug("node app.js", json!({"breakpoints": [{"file": package, "line": 2}]}));
        assert_has(&report["location"], json!({"file": package, "line": 2}));

        bench.client.call("clear_breakpoints", json!({}));
        bench.client.call("close_debug_session", json!({}));
        bench.client.call("create_debug_session", json!({"language": "javascript"}));
        bench.client.call("set_breakpoint", bench.at("app.js", "@each"));
        bench
            .client
            .until_stop("start_debugging", json!({"scriptPath": script, "dapLaunchArgs": {"justMyCode": false}}));
        assert_has(&bench.go("step_into")["location"], json!({"file": package, "line": 2}));
    });
}

#[test]
fn a_function_in_a_package_is_traced_by_its_file() {
    on_each_node("plain", |bench| {
        let source =
            "function down(n) {\n  // As in down(3).\n  module.other?.down(3);\n  return n ? down(n - 1) : 'end';\n}\n";
        let file =
            bench.project.write("node_modules/down/index.js", format!("{{\n{source}module.exports = down;\n}}\n"));
        bench.project.write("app.js", "require('down')(2);\n");
        let trace = json!({"command": "node app.js", "cwd": bench.project.root(), "function": "down", "file": file, "waitMs": 100_000});
        let reply = bench.client.call("trace_function", trace);
        assert_eq!((&reply["args"], &reply["returned"]), (&json!({"n": "2"}), &json!("'end'")), "{reply}");
    });
}

#[test]
fn children_and_workers_stop_at_the_same_breakpoint() {
    on_each_node("plain", |bench| {
        let report = bench.debug_to("node family.js", "family.js", "@work");
        assert_has(&report, json!({"locals": {"role": "'blocking'"}, "process": {"name": "family.js"}}));
        // The parent is blocked in a system call, and must not hold this up.
        assert_has(&bench.client.call("set_breakpoint", json!({"function": "work"})), json!({"verified": true}));
        for role in ["'forked'", "'worker'"] {
            assert_has(&bench.go("continue_execution")["locals"], json!({"role": role}));
        }
        assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 0}));
        assert_eq!((bench.output("stdout"), bench.output("stderr")), ("blocking\nforked\nworker\n".into(), "".into()));
    });
}

#[test]
fn an_idle_server_pauses_and_opens_no_port_but_its_own() {
    on_each_node("plain", |bench| {
        let client = &bench.client;
        let breakpoints = [bench.at("server.js", "@respond")];
        client.call(
            "debug_command",
            json!({"command": "node server.js", "cwd": bench.project.root(), "breakpoints": breakpoints, "waitMs": 0}),
        );
        let ports =
            eventually("the server to listen", || client.call("wait_for_stop", json!({})).get("listening").cloned());
        let port: u16 = eventually("its port", || bench.output("stdout").trim().parse().ok());
        assert_eq!(ports, json!([port]));
        // The program may still be in the call that printed its port.
        eventually("a pause while idle", || {
            let report = bench.go("pause_execution");
            assert_has(&report, json!({"reason": "pause"}));
            if report["location"]["function"] == "(idle)" {
                return Some(());
            }
            client.call("continue_execution", json!({"waitMs": 0}));
            None
        });
        assert_eq!(client.eval("require('node:path').sep"), "'/'");
        assert_eq!(client.eval("process.argv.length"), "2");
        client.call("continue_execution", json!({"waitMs": 0}));
        let response = request(port, "/hello");
        let report =
            eventually("the stop", || Some(client.call("wait_for_stop", json!({}))).filter(|r| r["state"] == "paused"));
        assert_has(&report["locals"], json!({"path": "'/hello'", "served": "1"}));
        client.call("continue_execution", json!({"waitMs": 0}));
        assert_contains(response(), "/hello 1");
    });
}

#[test]
fn a_pause_lands_in_an_endless_atomic_wait() {
    on_each_node("plain", |bench| {
        let source = "const cell = new Int32Array(new SharedArrayBuffer(4));\nAtomics.wait(cell, 0, 0); // @wait\n";
        bench.project.write("stuck.js", source);
        bench.debug_to("node stuck.js", "stuck.js", "@wait");
        bench.client.call("continue_execution", json!({"waitMs": 300}));
        bench.assert_stop(&bench.go("pause_execution"), "pause", "stuck.js", "@wait");
    });
}

/// Sends a request now; the closure waits for the response.
pub fn request(port: u16, path: &str) -> impl FnOnce() -> String + use<> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(crate::support::DEADLINE)).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    move || {
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }
}

#[test]
fn a_step_off_the_end_of_a_finally_follows_the_exception_that_it_held_back() {
    on_one_node("node22", "plain", |bench| {
        let source = "function held(n) {\n  try {\n    throw new Error('held');\n  } finally {\n    try {\n      n++; // @last\n    \
            } catch {}\n  }\n}\nfunction between() {\n  held(1);\n}\ntry {\n  between();\n} catch {\n  console.log('caught'); // @caught\n}\n";
        bench.project.write("held.js", source);
        for step in ["step_into", "step_over", "step_out"] {
            bench.debug_to("node held.js", "held.js", "@last");
            bench.assert_stop(&bench.go(step), "step", "held.js", "@caught");
        }
    });
}
