//! Explaining failures and tracing calls.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::{at, javac, source};
use crate::explain::{Shop, table};
use crate::support::{Client, assert_contains, assert_has, program, require, tool};

/// Tuned to start quickly.
const JAVA: &str = "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
const CONSOLE: &str = "org.junit.platform.console.ConsoleLauncher -c";

static JUNIT: Shop = Shop {
    toolchains: &["java", "junit"],
    folder: "java",
    prepare: |project| {
        let files = ["Shop.java", "Main.java", "ShopTest.java"].map(|file| project.path(file));
        javac(&["-g", "-cp", &tool("junit/*")], &project.path("out"), &files);
        [format!("{JAVA} -cp 'out:{}' {CONSOLE} ShopTest", tool("junit/*")), format!("{JAVA} -cp out Main")]
    },
    files: ["Shop.java", "ShopTest.java"],
    test: "ShopTest#bigDiscount",
    has_lines: true,
};

table!(JUNIT);

fn client() -> Option<Client> {
    ["java", "junit", "junit4"].into_iter().all(require).then(Client::start)
}

/// The command for a main class and its arguments.
fn java(main: &str) -> String {
    static CLASS_PATH: OnceLock<String> = OnceLock::new();
    let class_path = CLASS_PATH.get_or_init(|| {
        let out = format!("{}/java-observed", env!("CARGO_TARGET_TMPDIR"));
        let jars = format!("{}:{}", tool("junit/*"), tool("junit4/*"));
        let files = ["Parcel", "JupiterTest", "VintageTest", "Endings", "Heavy", "HeavyTest"];
        javac(&["-g", "-cp", &jars], &out, &files.map(|name| source(&format!("observed/{name}.java"))));
        format!("{out}:{jars}")
    });
    format!("{JAVA} -cp '{class_path}' {main}")
}

#[track_caller]
fn ask(client: &Client, tool: &str, main: &str, mut more: Value) -> Value {
    (more["command"], more["cwd"]) = (json!(java(main)), json!(program("java/observed")));
    more["waitMs"] = json!(110_000);
    client.call(tool, more)
}

/// Each class has a test that passes, two that are skipped, and `test`, whose set-up makes the first call of `rate`.
fn explains(runner: &str, class: &str, test: &str) {
    let Some(client) = client() else { return };
    let main = format!("{runner} {class}");
    let reply = ask(&client, "explain_failure", &main, json!({}));
    let failure = json!({"test": test, "location": at(&format!("observed/{class}.java"), "wrong")});
    let tests = json!({"failed": 1, "passed": 1, "skipped": 2});
    assert_has(&reply, json!({"complete": true, "tests": tests, "failure": failure}));
    assert_contains(reply["failure"]["exception"]["message"].clone(), "<-18>");
    let suspects = reply["suspects"].as_array().unwrap();
    let wrong = json!({"call": 2, "args": {"zone": "\"abroad\""}, "returned": "-9"});
    assert_has(&suspects[0], json!({"function": "Parcel.rate", "calls": [{"returned": "4"}, wrong]}));
    assert_has(&suspects[0], at("observed/Parcel.java", "bug"));
    // A field of the test class is part of the set-up.
    let constructor = suspects.iter().find(|suspect| suspect["function"] == "Parcel.<init>").unwrap();
    assert_has(constructor, json!({"calls": [{"args": {"kilos": "2"}}]}));
    assert_has(constructor, json!({"source": "this.kilos = kilos;"}));

    let trace = ask(&client, "trace_function", &main, json!({"function": "Parcel.rate", "call": 2, "test": test}));
    assert_has(&trace, json!({"args": {"zone": "\"abroad\""}, "returned": "-9"}));
    assert_has(&ask(&client, "debug_command", &main, json!({})), json!({"reason": "exception", "test": test}));
}

#[test]
fn a_parameterised_junit_5_failure_is_explained() {
    explains(CONSOLE, "JupiterTest", "JupiterTest#prices(String, int)[2]");
}

#[test]
fn a_parameterised_junit_4_failure_is_explained() {
    explains("org.junit.runner.JUnitCore", "VintageTest", "VintageTest#prices[abroad]");
}

#[test]
fn a_junit_4_test_counts_once_under_the_console_launcher() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", &format!("{CONSOLE} VintageTest"), json!({}));
    let tests = json!({"failed": 1, "passed": 1, "skipped": 2});
    assert_has(&reply, json!({"tests": tests, "failure": {"test": "VintageTest#prices[abroad]"}}));
}

#[test]
fn a_hot_loop_and_a_deep_throw_in_passing_tests_are_no_hang() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", "org.junit.runner.JUnitCore HeavyTest", json!({"test": "sinks"}));
    let failure = json!({"test": "HeavyTest#sinks", "location": at("observed/Heavy.java", "deep")});
    assert_has(&reply, json!({"outcome": "failed", "tests": {"failed": 2, "passed": 2}, "failure": failure}));
    assert_has(&reply["suspects"][0], json!({"function": "Heavy.descend", "callCount": 4}));
}

#[test]
fn each_call_has_its_own_ending_and_overloads_share_their_numbers() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "trace_calls", "Endings endings", json!({}));
    let raised = json!({"type": "java.lang.IllegalStateException", "message": "bad"});
    let calls = json!([
        {"depth": 0, "function": "Endings.main"},
        {"depth": 1, "function": "Endings.<init>", "call": 1},
        {"depth": 2, "function": "Endings.<init>", "call": 2, "args": {"size": "7"}},
        {"depth": 1, "function": "Endings.catches", "returned": "-1"},
        {"depth": 2, "function": "Endings.catches", "raised": raised},
        {"depth": 3, "function": "Endings.passesOn", "raised": raised},
        {"depth": 4, "function": "Endings.fails", "raised": raised},
        {"depth": 5, "function": "Endings.fails", "raised": raised},
        {"depth": 4, "function": "Endings.tidy", "raised": null, "unfinished": null},
        {"depth": 1, "function": "Endings.halve", "call": 1, "returned": "\"cd\""},
        {"depth": 2, "function": "Endings.halve", "call": 2, "returned": "8"},
        {"depth": 1, "function": "Endings.halve", "call": 3, "args": {"n": "100"}, "returned": "6"},
    ]);
    assert_has(&reply, json!({"complete": true, "calls": calls}));
    for call in [&reply["calls"][2], &reply["calls"][11]] {
        let selection = json!({"function": call["function"], "call": call["call"]});
        let trace = ask(&client, "trace_function", "Endings endings", selection);
        assert_has(&trace, json!({"args": call["args"], "returned": call["returned"]}));
    }
}

#[test]
fn calls_go_on_after_an_overflow() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "trace_calls", "-Xss200k Endings overflow", json!({"depth": 2}));
    let down = json!({"depth": 1, "raised": {"type": "java.lang.StackOverflowError"}});
    assert_has(&reply["calls"], json!([{"depth": 0}, down, {"depth": 1, "function": "Endings.tidy"}]));
}

#[test]
fn a_call_that_comes_after_the_budget_is_spent_can_be_the_root() {
    let Some(client) = client() else { return };
    let launch = json!({"command": java("Endings many"), "cwd": program("java/observed"), "function": "last"});
    let calls = json!([{"depth": 0, "returned": "6"}, {"depth": 1, "function": "Endings.halve", "args": {"n": "100"}}]);
    assert_has(&client.call("trace_calls", launch), json!({"complete": true, "total": 2, "calls": calls}));
}

#[test]
fn a_child_jvm_is_recorded_though_it_halts() {
    let Some(client) = client() else { return };
    let passing = json!({"passingCommand": java("Endings parent home")});
    let reply = ask(&client, "explain_failure", "Endings parent abroad", passing);
    assert_has(&reply["suspects"][0], at("observed/Parcel.java", "bug"));
    assert_has(&reply["suspects"][0]["calls"], json!([{"args": {"zone": "\"abroad\""}, "returned": "-9"}]));
}

#[test]
fn an_expression_is_traced_from_a_stop_which_stays() {
    let Some(client) = client() else { return };
    ask(&client, "debug_command", "Endings endings", json!({"breakpoints": [{"function": "Endings.passesOn"}]}));
    let reply = client.call("trace_calls", json!({"expression": "catches(1) + Parcel.rate(\"home\")"}));
    assert_has(&reply, json!({"complete": true, "total": 7, "result": "3"}));
    assert_has(&reply["calls"][2], json!({"function": "Endings.passesOn", "raised": {"message": "bad"}}));
    assert_has(&reply["calls"][6], json!({"depth": 0, "function": "Parcel.rate", "returned": "4"}));

    let by_command = ask(&client, "trace_function", "Endings endings", json!({"function": "catches", "depth": 3}));
    let traced = client.call("trace_function", json!({"expression": "catches(1)", "depth": 3, "waitMs": 110_000}));
    assert_has(&traced, json!({"complete": true, "args": by_command["args"], "returned": "-1"}));
    assert_eq!(traced["steps"], by_command["steps"]);
    let inner = json!({"expression": "catches(1)", "function": "Endings.passesOn", "waitMs": 110_000});
    assert_has(&client.call("trace_function", inner), json!({"complete": true, "raised": {"message": "bad"}}));
    assert_contains(client.fail("trace_function", json!({"expression": "\"a(\".length()"})), "no such call");
    assert_has(&client.until_stop("continue_execution", json!({})), json!({"exitCode": 0}));
}
