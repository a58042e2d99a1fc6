//! Traces and steps through every way in which a call can go, and the values that Delve alone shows wrongly.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::{build, client};
use crate::support::{Client, assert_contains, assert_has, effects, line_of, program};

/// Without a build ID, by which a Go binary is not to be known.
fn binary() -> String {
    static BUILT: OnceLock<String> = OnceLock::new();
    let built = BUILT.get_or_init(|| {
        let binary = format!("{}/go-flow", env!("CARGO_TARGET_TMPDIR"));
        build(&program("go/flow"), &binary, &["-ldflags=-buildid="]);
        binary
    });
    format!("'{built}'")
}

fn at(marker: &str) -> Value {
    let file = program("go/flow/main.go");
    json!({"line": line_of(&file, marker), "file": file})
}

fn trace(client: &Client, function: &str, depth: u32) -> Value {
    client.call("trace_function", json!({"command": binary(), "function": function, "depth": depth, "waitMs": 110_000}))
}

const RECOVERED: &str = r#"&errorString{s: "recovered"}"#;

#[test]
fn a_trace_follows_panics_and_deferred_calls() {
    let Some(client) = client() else { return };
    let recovers = trace(&client, "recovers", 0);
    assert_eq!((&recovers["returned"], recovers.get("raised")), (&json!(RECOVERED), None));
    assert_eq!(effects(&recovers).last().unwrap(), &format!(r#"m["a"] = 1 => err={RECOVERED} raised panic"#));
    assert_eq!(trace(&client, "doubled", 0)["returned"], "6");

    let fails = trace(&client, "fails", 0);
    let panic = json!({"type": "panic", "message": "runtime error: index out of range [5] with length 1"});
    assert_eq!((&fails["raised"], fails.get("returned")), (&panic, None));
    assert_has(&fails["steps"][3], json!({"changed": {"xs": "[7]", "done": "true"}, "raised": panic}));

    let survives = trace(&client, "survives", 0);
    assert_eq!(survives["returned"], "1");
    assert_eq!(effects(&survives)[1..], ["n = 1 => n=1", "fails([]int{1}) => raised panic"]);
}

#[test]
fn a_trace_tells_scopes_apart_and_sees_behind_previews() {
    let Some(client) = client() else { return };
    let header = "for i := 0; i < 2; i++ { => i=";
    let expected = [
        "y := 1 => y=1",
        &format!("{header}0"),
        "y := 2 => y=2",
        "y++ => y=3",
        &format!("{header}1"),
        "y := 2 => y=2",
        "y++ => y=3",
        r#"m := map[string]int{ => m={"a": 1}"#,
        r#"y += m["a"] => y=2"#,
    ];
    assert_eq!(effects(&trace(&client, "scopes", 0)), expected);

    let hidden = trace(&client, "hidden", 0);
    let expected =
        ["xs[400] = -1 => xs[400]=-1", r#"ring.next.next.tags["k"][0] = 2 => ring.next.next.tags["k"][0]=2"#];
    assert_eq!(effects(&hidden)[3..], expected);
    assert_eq!(hidden["returned"], "-0");
}

#[test]
fn a_variable_that_a_return_has_skipped_is_not_shown() {
    let Some(client) = client() else { return };
    assert_eq!(effects(&trace(&client, "leaves", 0)), ["first := 1 => first=1", "second := first + 1 => second=2"]);
    let launch = |marker| {
        let arguments = json!({"command": binary(), "breakpoints": [at(marker)], "breakOnExceptions": "none"});
        client.until_stop("debug_command", arguments)
    };
    let stepped = client.until_stop("step_over", json!({"sessionId": launch("@leaves")["sessionId"]}));
    assert_eq!(stepped["location"]["line"], at("@left")["line"]);
    let listed = client.call("get_local_variables", json!({})).to_string();
    assert!(listed.contains("second") && !listed.contains("third"), "{listed}");
    assert_contains(client.fail("evaluate_expression", json!({"expression": "first + third"})), "may hold no value");
    assert_eq!(launch("@left")["locals"], json!({"early": "true", "first": "1"}));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_literal_has_its_captures_on_its_first_line() {
    let Some(client) = client() else { return };
    let breakpoint = json!({"function": "main.captures.func1", "condition": "xs[i] == 7 && pair[i] == 3"});
    let arguments = json!({"command": binary(), "breakpoints": [breakpoint], "breakOnExceptions": "none"});
    let stop = client.until_stop("debug_command", arguments);
    assert_eq!(stop["locals"], json!({"i": "2", "xs": "[5, 6, 7]", "small": "-3", "half": "0.5", "pair": "[1, 2, 3]"}));
    assert_eq!(client.eval("pair[1] + xs[0]"), "7");
}

#[test]
fn a_trace_follows_literals_loop_bodies_and_recursion() {
    let Some(client) = client() else { return };
    let callbacks = trace(&client, "callbacks", 1);
    let expected = [
        "sort.Slice(xs, func(i, j int) bool { => xs=[1, 2]",
        "  return xs[i] < xs[j] => returned true",
        "for x := range slices.Values(xs) { => x=1",
        "for x := range slices.Values(xs) { => x=2",
    ];
    assert_eq!(effects(&callbacks), expected);
    if cfg!(target_arch = "x86_64") {
        assert_eq!(callbacks["returned"], r#"(-2, "found", nil)"#);
    }
    let factorial = trace(&client, "factorial", 2);
    let expected = ["  return n * factorial(n-1) => returned 2", "    return n * factorial(n-1) => returned 1"];
    assert_eq!(effects(&factorial), expected);
    assert_eq!(factorial["returned"], "6");
}

#[test]
fn an_expression_is_traced_as_a_command_is_and_the_stop_stays() {
    let Some(client) = client() else { return };
    let breakpoints = [at("@after"), json!({"function": "main.factorial"})];
    client.until_stop(
        "debug_command",
        json!({"command": binary(), "breakpoints": breakpoints, "breakOnExceptions": "none"}),
    );
    let ask = |tool, mut arguments: Value| {
        arguments["waitMs"] = 110_000.into();
        client.call(tool, arguments)
    };
    let traced = ask("trace_function", json!({"expression": "factorial(doubled(1))", "depth": 2}));
    let by_command = trace(&client, "factorial", 2);
    assert_has(&traced, json!({"complete": true, "args": {"n": "4"}, "returned": "24"}));
    let inner = ask("trace_function", json!({"expression": "factorial(4)", "call": 2, "depth": 2}));
    assert_eq!(inner["steps"], by_command["steps"]);
    let survives = ask("trace_function", json!({"expression": "survives()", "function": "fails"}));
    assert_has(&survives, json!({"complete": true, "raised": {"type": "panic"}}));

    let calls = ask("trace_calls", json!({"expression": "factorial(factorial(1))"}));
    let shown = |depth, n: &str| json!({"depth": depth, "function": "factorial", "args": {"n": n}, "returned": "1"});
    assert_has(&calls, json!({"complete": true, "result": "1", "total": 4, "calls": [shown(0, "1"), shown(1, "0")]}));
    assert_eq!(client.until_stop("continue_execution", json!({}))["locals"], json!({"n": "3"}));
}

#[test]
fn values_read_as_go_has_them_and_a_step_outlives_a_panic() {
    let Some(client) = client() else { return };
    let breakpoints = [at("@values"), at("@declaring")];
    let launch = json!({"command": binary(), "breakpoints": breakpoints, "breakOnExceptions": "all"});
    let locals = json!({
        "shifts": "[Shift{From: 2024-03-09T08:30:00.005Z, Span: 1h30m0s}]",
        "body": r#"[]byte("{\"name\": \"a text of more than twenty bytes\"}")"#,
        "raw": "[0, 255]",
        "broken": r#""a\xffb""#,
        "zeros": "[0, -0]",
        "minute": "1m0s",
    });
    assert_has(&client.until_stop("debug_command", launch), json!({"language": "go", "locals": locals}));
    assert_contains(client.fail("evaluate_expression", json!({"expression": "shifts[0].From.Year()"})), "linker");

    let resume = |tool| client.until_stop(tool, json!({}));
    let exception = json!({"type": "panic", "message": "assignment to entry in nil map"});
    assert_has(&resume("continue_execution"), json!({"location": at("@panics"), "exception": exception}));
    assert_has(&resume("step_over"), json!({"location": at("@recovered"), "locals": {"err": RECOVERED}}));
    assert_has(&resume("step_over"), json!({"location": at("@after")}));

    for _ in ["recovers", "poke"] {
        assert_eq!(resume("continue_execution")["reason"], "exception");
    }
    assert_has(&resume("continue_execution"), json!({"location": at("@declaring")}));
    assert_eq!(client.call("get_local_variables", json!({})).to_string().matches("<uninitialized>").count(), 1);
    assert_contains(client.fail("evaluate_expression", json!({"expression": "len(m)"})), "m holds no value yet");
}

#[test]
fn a_watch_sees_into_a_slice_and_ends_with_a_frame_that_panics() {
    let Some(client) = client() else { return };
    client.until_stop("debug_command", json!({"command": binary(), "breakpoints": [at("@pokes")]}));
    let watch = |expression| client.call("watch_value", json!({"expression": expression, "waitMs": 110_000}));
    assert_has(&watch("xs")["watch"], json!({"changed": true, "after": "[7]"}));
    let ended = watch("at");
    assert_has(&ended["watch"], json!({"changed": false, "method": "watchpoint"}));
    assert_eq!(ended["location"]["function"], "main.survives");
}

#[test]
fn a_probe_sees_every_branch_and_no_freed_stack() {
    let Some(client) = client() else { return };
    let probe = |marker, expressions: &[&str]| {
        let mut probe = at(marker);
        probe["expressions"] = expressions.into();
        probe
    };
    let probes = [probe("@joined", &["n"]), probe("@stale", &["xs[0] + *p"])];
    let reply = client.call("trace_values", json!({"command": binary(), "probes": probes, "waitMs": 110_000}));
    assert_eq!(reply["probes"][0]["rows"], json!([[1, "3"], [2, "1"], [3, "5"]]));
    assert_eq!(reply["probes"][1]["rows"], json!([[4, "17"]]));
    let report = client.until_stop("debug_command", json!({"command": binary(), "breakpoints": [at("@stale")]}));
    assert_has(&report["locals"], json!({"xs": "[8, 2]", "p": "&9"}));
}
