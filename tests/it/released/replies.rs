//! A tour through the real binary that must bring out every field in replies.json, with its type.

use std::sync::Mutex;
use std::thread;

use serde_json::{Value, json};

use super::arguments::released_tools;
use super::json_from;
use super::shapes::Shapes;
use crate::support::{Client, Project, Server, command, eventually, line_of, program, require, run, tool};

const PATIENT_MS: u64 = 100_000;

/// A client whose every reply is checked and recorded.
struct Tour<'a> {
    shapes: &'a Mutex<Shapes>,
    client: Client,
    project: Project,
}

impl<'a> Tour<'a> {
    fn new(shapes: &'a Mutex<Shapes>, server: impl FnOnce(&Project) -> Server) -> Self {
        let project = Project::copy_of("released");
        Self { shapes, client: server(&project).cwd(project.root()).start(), project }
    }

    fn record(&self, name: &str, reply: &Value) {
        self.shapes.lock().unwrap().record(name, reply);
    }

    #[track_caller]
    fn expect(&self, success: bool, tool: &str, arguments: Value) -> Value {
        let response = self.client.response(self.client.begin(tool, arguments));
        let reply: Value = serde_json::from_str(response["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(reply["success"], success, "{tool}: {reply}");
        self.record(if success { tool } else { "failure" }, &reply);
        self.record("any", &reply);
        reply
    }

    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> Value {
        self.expect(true, tool, arguments)
    }

    /// For a tool that takes `waitMs`, so that a slow machine gives the same reply.
    #[track_caller]
    fn wait(&self, tool: &str, mut arguments: Value) -> Value {
        arguments["waitMs"] = PATIENT_MS.into();
        self.call(tool, arguments)
    }

    fn each(&self, tools: &str) {
        tools.split(' ').for_each(|tool| drop(self.call(tool, json!({}))));
    }

    fn debug(&self, function: &str, breakpoints: Value) -> Value {
        self.wait("debug_command", json!({"command": python(function), "breakpoints": breakpoints}))
    }
}

fn python(words: &str) -> String {
    format!("python tour.py {words}")
}

fn at(marker: &str) -> Value {
    json!({"file": "tour.py", "line": line_of(program("released/tour.py"), marker)})
}

#[test]
fn every_reply_field_is_still_given_with_its_type() {
    if !require("python") || !require("java") {
        return;
    }
    let shapes = Mutex::new(Shapes::released());
    assert!(released_tools().iter().all(|tool| shapes.lock().unwrap().has(tool)));
    let plain = |_: &Project| Server::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            listings(&Tour::new(&shapes, |_| Server::new().env("DEBUG_MCP_DISABLE_LANGUAGES", "ruby")));
            breakpoints(&Tour::new(&shapes, plain));
            scripted(&shapes);
            values(&Tour::new(&shapes, |_| Server::new().env("DEBUG_MCP_MAX_VARIABLES", "3")));
            endings(&Tour::new(&shapes, plain));
            hot_swap(&Tour::new(&shapes, plain));
        });
        traces(&Tour::new(&shapes, plain));
        explanations(&Tour::new(&shapes, plain));
    });
    let unseen = shapes.lock().unwrap().unseen();
    assert!(unseen.is_empty(), "no reply had these released fields: {unseen:#?}");
}

fn listings(tour: &Tour) {
    tour.each("list_supported_languages");
    tour.record("doctor", &json_from(Server::new().env("DLV_PATH", "/no/such/dlv").args(["doctor", "--json"])));
    tour.record("check-rust-binary", &json_from(Server::new().args(["check-rust-binary", "Cargo.toml", "--json"])));
}

fn breakpoints(tour: &Tour) {
    let file = tour.project.write("lines.txt", "first\nsecond\nthird\nfourth\n");
    tour.call("create_debug_session", json!({"language": "mock"}));
    tour.call("start_debugging", json!({"scriptPath": file, "dryRunSpawn": true}));
    tour.call("set_breakpoint", json!({"file": file, "statement": "second"}));
    let everything = json!({
        "file": file, "statement": "thi", "condition": "x > 0", "hitCondition": "9", "logMessage": "{x}",
        "suspendPolicy": "thread",
    });
    let id = tour.call("set_breakpoint", everything)["breakpointId"].clone();
    tour.wait("start_debugging", json!({"scriptPath": file}));
    tour.each("list_breakpoints expose_session list_debug_sessions unexpose_session");
    tour.call("get_source_context", json!({"file": file, "line": 1, "linesContext": 5000}));
    tour.project.write("lines.txt", "new\nfirst\nsecond\nfourth\n");
    tour.wait("restart_debugging", json!({}));
    tour.call("remove_breakpoint", json!({"breakpointId": id}));
    tour.each("clear_breakpoints");

    // More than fit in a listing, in the last report, or in the reply that removes them.
    let long = format!("{}/lines.txt", vec!["folder".repeat(30); 10].join("/"));
    tour.project.write(&long, "line\n");
    for _ in 0..20 {
        tour.call("set_breakpoint", json!({"file": long, "line": 1}));
    }
    tour.each("list_breakpoints");
    tour.wait("start_debugging", json!({"scriptPath": file}));
    tour.each("list_debug_sessions");
    tour.call("remove_breakpoint", json!({"file": long, "line": 1}));
}

/// The scripted adapter is on stdio, and only passes the address on: nothing is dialled.
fn scripted(shapes: &Mutex<Shapes>) {
    let start = |quirk: &str| {
        Tour::new(shapes, |project| {
            let adapter = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/scripted/adapter.py");
            let entry = json!({"command": [tool("venv/bin/python"), adapter, quirk], "attach": {}});
            let config = project.write("config.json", json!({"adapters": {"scripted": entry}}).to_string());
            Server::new().args(["--config", &config])
        })
    };
    let launch = json!({"scriptPath": "tour.py", "waitMs": PATIENT_MS});

    let tour = start("children");
    tour.call("create_debug_session", json!({"language": "scripted"}));
    tour.call("start_debugging", launch.clone());
    tour.each("list_threads");
    tour.wait("continue_execution", json!({}));
    tour.call("continue_execution", json!({"waitMs": 0}));
    tour.call("pause_execution", json!({"waitMs": 100}));

    let tour = start("overflows");
    let probe = json!({"file": "tour.py", "line": 3, "expressions": ["n"]});
    tour.wait("trace_values", json!({"command": "tour.py", "language": "scripted", "probes": [probe]}));
    tour.call("create_debug_session", json!({"language": "scripted"}));
    tour.call("set_breakpoint", json!({"file": "tour.py", "line": 3}));
    tour.call("start_debugging", launch.clone());
    tour.each("get_stack_trace");

    let tour = start("refuses-launch");
    tour.call("create_debug_session", json!({"language": "scripted"}));
    tour.expect(false, "start_debugging", launch);

    let tour = start("plain");
    let mut address =
        json!({"host": "127.0.0.1", "port": 1, "adapterConfig": {"program": tour.project.path("tour.py")}});
    let mut create = address.clone();
    create["language"] = "scripted".into();
    tour.call("create_debug_session", create);
    tour.each("detach_from_process");
    address["processId"] = std::process::id().into();
    tour.call("attach_to_process", address);
}

fn values(tour: &Tour) {
    let never = json!({"file": "tour.py", "line": at("@call")["line"], "condition": "missing"});
    let unreached = json!({"function": "talk", "condition": "True", "hitCondition": "2"});
    let report = tour.debug("values", json!([at("@values"), at("@printed"), never, unreached]));
    let scopes = tour.call("get_scopes", json!({"frameId": report["stack"][0]["id"]}));
    for names in [json!([]), json!(["password", "text", "numbers", "absent"])] {
        tour.call("get_local_variables", json!({"names": names}));
        let scope = &scopes["scopes"][0]["variablesReference"];
        tour.call("get_variables", json!({"scope": scope, "names": names, "depth": 2}));
    }
    for expression in ["password", "text", "numbers"] {
        tour.call("evaluate_expression", json!({"expression": expression}));
    }
    tour.call("evaluate_expression", json!({"expression": "mixed", "depth": 1}));
    tour.call("evaluate_expression", json!({"expression": "text", "offset": 0}));
    tour.call("set_variable", json!({"name": "password", "value": "1"}));
    tour.call("set_breakpoint", json!({"function": "leave"}));
    tour.call("set_breakpoint", json!({"file": program("python/service.py"), "line": 1}));
    tour.each("pause_execution list_breakpoints");
    tour.call("remove_breakpoint", json!({"function": "leave"}));
    for tool in ["step_over", "step_into", "step_out"] {
        tour.wait(tool, json!({}));
    }
    tour.call("watch_value", json!({"expression": "count", "waitMs": 0}));
    tour.wait("watch_value", json!({"expression": "count"}));
    tour.wait("continue_execution", json!({}));
    tour.wait("wait_for_stop", json!({}));
    tour.wait("continue_execution", json!({}));
    tour.each("get_output close_debug_session");
}

fn endings(tour: &Tour) {
    tour.debug("fail", json!([]));
    tour.each("get_stack_trace list_debug_sessions close_debug_session");

    tour.debug("talk", json!([at("@heard")]));
    tour.wait("write_stdin", json!({"text": "hello\n"}));
    tour.wait("continue_execution", json!({}));
    tour.each("close_debug_session");

    tour.debug("leave", json!([{"function": "talk"}, {"file": "tour.py", "statement": "@heard"}]));
    tour.wait("start_debugging", json!({"scriptPath": "tour.py", "args": ["leave"]}));
    tour.wait("start_debugging", json!({"scriptPath": "tour.py", "args": ["die"]}));
    tour.each("list_debug_sessions");
    tour.wait("restart_debugging", json!({}));
    tour.each("close_debug_session");

    tour.call("debug_command", json!({"command": python("stuck"), "waitMs": 0}));
    eventually("the program to get stuck", || {
        tour.call("get_output", json!({}))["entries"].to_string().contains("stuck").then_some(())
    });
    tour.each("diagnose_hang list_threads");
}

fn traces(tour: &Tour) {
    let mut repeat = at("@repeat");
    repeat["expressions"] = json!(["number"]);
    let mut early = at("@loop");
    early["expressions"] = json!(["number", "missing"]);
    tour.wait("trace_values", json!({"command": python("loop"), "probes": [early], "maxRows": 2}));
    let mut never = at("@heard");
    never["expressions"] = json!(["line"]);
    let failing = json!({"function": "repeat", "condition": "missing", "expressions": ["1"]});
    tour.wait("trace_values", json!({"command": python("repeat"), "probes": [repeat, never, failing]}));
    for function in ["serve", "die"] {
        tour.wait("trace_values", json!({"command": python(function), "probes": [never]}));
    }
    for (words, depth) in [("loop", 1), ("decide raise", 0), ("leave", 0), ("talk", 0)] {
        let function = words.split(' ').next();
        tour.wait("trace_function", json!({"command": python(words), "function": function, "depth": depth}));
    }
    let pairs = [("branch left", "branch right"), ("swallow a", "swallow ab"), ("finish one", "finish six")];
    let both_ways = pairs.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    for (one, other) in both_ways.chain([("decide one", "decide three")]) {
        let function = one.split(' ').next();
        tour.wait("compare_runs", json!({"command": python(one), "otherCommand": python(other), "function": function}));
    }
}

fn explanations(tour: &Tour) {
    let pytest = "pytest -q test_shop.py";
    tour.wait("explain_failure", json!({"command": pytest}));
    tour.wait("explain_failure", json!({"command": format!("{pytest} -k many")}));
    tour.wait("trace_calls", json!({"command": pytest, "value": "-10"}));
    tour.wait("trace_calls", json!({"command": pytest, "depth": 1}));
    tour.wait("debug_command", json!({"command": format!("{pytest} -k group")}));
    tour.wait("trace_calls", json!({"expression": "sizes(), total([1])"}));
    let shop = |call: &str| format!("python -c 'import shop; shop.{call}'");
    tour.wait("trace_function", json!({"command": shop("change([1])"), "function": "change"}));
    let twice = json!({"command": shop("change([1])"), "otherCommand": shop("change([1])"), "function": "change"});
    tour.wait("compare_runs", twice);
    let patched = "python -c 'import shop; shop.sum = max; shop.total([1, 2])'";
    tour.wait("compare_runs", json!({"command": shop("total([1, 2])"), "otherCommand": patched}));
}

fn hot_swap(tour: &Tour) {
    let compile = |field: &str, number: u32| {
        let main = format!("class Main {{ {field} public static void main(String[] words) {{ Part.fail(); }} }}");
        let part = format!("class Part {{ static int fail() {{ return {number} / 0; }} }}");
        let source = tour.project.write("Main.java", format!("{main}\n{part}\n"));
        run(command("javac").args(["-g", "-d", &tour.project.path("out"), &source]));
    };
    compile("", 1);
    tour.wait("debug_command", json!({"command": "java -cp out Main"}));
    compile("int added;", 2);
    tour.call("redefine_classes", json!({"classesDir": "out", "timeout": PATIENT_MS}));
}
