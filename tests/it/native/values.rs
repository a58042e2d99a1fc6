//! Values, expressions and paging.

use serde_json::json;

use super::{Bench, at};
use crate::support::{assert_contains, assert_has};

const RUST: &str = "rust/values.rs";
const CPP: &str = "cpp/values.cpp";

under_each_adapter!(
    rust_values_read_as_rust_prints_them,
    cpp_values_show_their_contents,
    a_call_that_times_out_spares_the_program
);

fn rust_values_read_as_rust_prints_them(bench: &Bench) {
    bench.start(RUST, "", json!({"breakpoints": [at(RUST, "@shown")]}));
    let output = bench.output();
    let printed: Vec<_> = output.lines().map(|line| line.split_once(" = ").unwrap()).collect();
    assert!(printed.len() > 40, "{output}");
    for (name, value) in printed {
        let is_beyond_gdb = bench.adapter == "gdb" && name.ends_with("wide");
        let value = if is_beyond_gdb { "<gdb cannot read an enum with a tag of 128 bits>" } else { value };
        assert_eq!(bench.client.eval(name), value, "{name}");
    }
    bench.assert_values(&[("locked", "[8]"), ("shadowed", "100"), ("LIMIT", "99"), ("twice(21)", "42")]);
}

#[test]
fn rust_expressions_mean_what_they_mean_in_rust() {
    let Some(bench) = Bench::new() else { return };
    bench.start(RUST, "", json!({"breakpoints": [at(RUST, "@shown")]}));
    bench.assert_values(&[
        ("pair.0", "7"),
        ("pair.1", "\"a\""),
        ("numbers[0] + numbers[2]", "4"),
        ("numbers[1..]", "[2, 3]"),
        ("numbers.len() as f64 / 2.0", "1.5"),
        ("-7 / 2 + -7 % 2", "-4"),
        ("6 & 3 == 2", "true"),
        ("ages[\"ada\"]", "36"),
        ("ages.contains_key(\"bob\")", "false"),
        ("person.name == \"Ada\" && person.age > 30", "true"),
        ("person.name.starts_with('B')", "false"),
        ("none.is_none()", "true"),
        ("some_empty == None", "false"),
        ("ok == Ok(1)", "true"),
        ("colors.1 == Color::Red", "false"),
        ("list.next.unwrap().value", "2"),
        ("person.age += 1", "37"),
        ("person", "Person { name: \"Ada\", age: 37 }"),
    ]);
    for (expression, cause) in [
        ("numbers[3]", "the length is 3"),
        ("pair.0 * 100", "does not fit in u8"),
        ("none.unwrap()", "None"),
        ("person.nmae", "no field `nmae`"),
        ("numbers.iter().sum()", "Cannot call `iter`"),
        ("person.name = \"Eve\"", "Only numbers"),
        ("(numbers[0", "unfinished"),
    ] {
        assert_contains(bench.client.fail("evaluate_expression", json!({"expression": expression})), cause);
    }
}

fn cpp_values_show_their_contents(bench: &Bench) {
    bench.start(CPP, "", json!({"breakpoints": [at(CPP, "@values"), at(CPP, "@method")]}));
    let listed = bench.client.call("get_local_variables", json!({"names": ["last", "later"]}));
    assert_has(&listed, json!({"variables": [{"value": "{v: 2, next: NULL}"}], "notFound": ["later"]}));
    bench.assert_values(&[
        ("*p->next", "{v: 2, next: NULL}"),
        ("a.next->v", "2"),
        ("wild", "0x8 (unreadable)"),
        ("big + big", "3705032704"),
        ("-1 < big", "false"),
        ("byte + byte", "400"),
        ("letter", "120 'x'"),
        ("buffer", "\"text\""),
        ("ratio", "0.1"),
        ("color", "Red"),
        ("color == Color::Red", "true"),
        ("flags", "{ready: 1, level: -3}"),
        ("flags.level = 2", "2"),
        ("alias", "\"héllo\""),
        ("text == \"héllo\"", "true"),
        ("numbers", "[1, 2, 3]"),
        ("bits", "[true, false]"),
        ("fixed", "[4, 5]"),
        ("linked", "[6, 7]"),
        ("queue", "[8, 9]"),
        ("sorted", "{1, 2}"),
        ("ages", "{\"ada\": 36, \"bob\": 41}"),
        ("ages[\"bob\"]", "41"),
        ("names", "{1: \"one\"}"),
        ("some", "5"),
        ("none", "nullopt"),
        ("owned->v + *shared", "7"),
        ("million.size()", "1000000"),
        ("million[999999]", "2"),
        ("twice(limit)", "198"),
        ("sizeof(a)", "16"),
        ("account", "{name: \"Ada\", balance: 10}"),
    ]);
    assert_contains(bench.client.eval("p"), "-> {v: 1, next: 0x");
    assert_contains(bench.client.fail("evaluate_expression", json!({"expression": "later"})), "not initialized");
    assert_contains(bench.client.fail("evaluate_expression", json!({"expression": "*wild"})), "cannot read memory");
    bench.go("continue_execution");
    bench.assert_values(&[("balance + amount", "208"), ("name", "\"Ada\"")]);
}

#[test]
fn large_values_and_deep_stacks_are_paged() {
    let Some(bench) = Bench::new() else { return };
    let client = &bench.client;
    let report = bench.start(RUST, "large", json!({"breakpoints": [at(RUST, "@large")]}));
    assert!(report.to_string().len() < 4000, "{report}");
    assert_contains(report["locals"]["million"].clone(), "[0, 1, 2, ");
    let page = |name: &str, offset: u64| {
        let scope = client.call("evaluate_expression", json!({"expression": name}))["variablesReference"].take();
        client.call("get_variables", json!({"scope": scope, "offset": offset}))["variables"].take()
    };
    assert_has(&page("million", 999_998), json!([{"name": "[999998]", "value": "999998"}, {"value": "999999"}]));
    assert_has(&page("tree", 4999), json!([{"name": "[4999]", "value": "9998"}]));
    let end = client.call("evaluate_expression", json!({"expression": "text", "offset": 9_999_997}));
    assert_contains(end["result"].clone(), "abend");

    bench.start("cpp/flow.c", "deep", json!({"breakpoints": [at("cpp/flow.c", "@bottom")]}));
    let frames = client.call("get_stack_trace", json!({"offset": 900}))["stackFrames"].take();
    assert_has(&frames, json!([{"name": "descend"}, {"name": "main"}]));
    assert_has(
        &client.call("evaluate_expression", json!({"expression": "depth", "frameId": frames[0]["id"]})),
        json!({"result": "900"}),
    );
}

fn a_call_that_times_out_spares_the_program(bench: &Bench) {
    const C: &str = "scenario/c/scenario.c";
    bench.start(C, "values", json!({"breakpoints": [at(C, "@values")]}));
    let slow = json!({"expression": "(int) sleep(2)", "timeout": 500});
    assert_contains(bench.client.fail("evaluate_expression", slow), "timed out");
    let count = || bench.client.try_call("evaluate_expression", json!({"expression": "count"})).ok();
    assert_eq!(crate::support::eventually("the call to end", count)["result"], "42");
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0}));
}
