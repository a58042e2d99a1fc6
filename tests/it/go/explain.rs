//! `explain_failure`, `trace_calls` and `test` on the traces.

use serde_json::{Value, json};

use super::{build, client};
use crate::explain::{Shop, table};
use crate::support::{Client, Project, assert_contains, assert_has, command, line_of, program, run};

const SHOP: Shop = Shop {
    toolchains: &["go"],
    folder: "go",
    prepare: |_| ["go test .".into(), "go run ./cmd".into()],
    files: ["shop.go", "shop_test.go"],
    test: "TestBigDiscount",
    has_lines: true,
};

table!(SHOP);

mod prebuilt {
    use super::*;

    fn prepare(project: &Project) -> [String; 2] {
        build(&project.path("cmd"), &project.path("app"), &[]);
        run(command("go").args(["test", "-c", "-gcflags=all=-N -l", "-o", "tests"]).current_dir(project.root()));
        ["./tests".into(), "./app".into()]
    }

    const PREBUILT: Shop = Shop { prepare, has_lines: false, ..SHOP };

    table!(PREBUILT => explains_a_plain_program, traces_the_calls_of_a_program);

    #[test]
    fn a_program_that_panics_has_its_functions_and_calls() {
        let Some(stage) = crate::explain::Stage::new(&PREBUILT) else { return };
        let reply = stage.ask("explain_failure", "./app 10 -1", json!({"passingCommand": "./app 0 1"}));
        let raised = json!({"type": "panic", "message": "negative weight"});
        assert_has(suspect(&reply, "shipping"), json!({"calls": [{"args": {"weight": "-1"}, "raised": raised}]}));
        assert_contains(suspect(&reply, "shipping")["evidence"].clone(), "1 of 1 passing");
        assert_contains(suspect(&reply, "discount")["evidence"].clone(), "0 of 1 passing");
    }

    #[test]
    fn functions_are_credited_to_each_test() {
        let Some(stage) = crate::explain::Stage::new(&PREBUILT) else { return };
        let reply = stage.ask("explain_failure", &stage.tests, json!({}));
        assert_has(&reply, json!({"complete": true, "tests": {"failed": 1, "passed": 3}}));
        assert_contains(suspect(&reply, "discount")["evidence"].clone(), "2 of 3 passing");
        assert_contains(suspect(&reply, "shipping")["evidence"].clone(), "3 of 3 passing");
        assert_has(suspect(&reply, "discount"), json!({"calls": [{"returned": "10"}, {"returned": "0"}]}));
    }
}

fn at(file: &str, marker: &str) -> Value {
    let file = program(&format!("go/ledger/{file}"));
    json!({"line": line_of(&file, marker), "file": file})
}

#[track_caller]
fn ask(client: &Client, tool: &str, words: &str, mut more: Value) -> Value {
    (more["command"], more["cwd"]) = (json!(format!("go test {words}")), json!(program("go/ledger")));
    more["waitMs"] = more.get("waitMs").cloned().unwrap_or(json!(110_000));
    client.call(tool, more)
}

#[track_caller]
fn suspect<'a>(reply: &'a Value, function: &str) -> &'a Value {
    let mut suspects = reply["suspects"].as_array().into_iter().flatten();
    suspects.find(|suspect| suspect["function"] == function).unwrap_or_else(|| panic!("{reply}"))
}

#[track_caller]
fn assert_blames_sign(reply: &Value, test: &str, passed: u64) {
    assert_has(reply, json!({"complete": true, "tests": {"failed": 1, "passed": passed}, "failure": {"test": test}}));
    assert_has(&reply["suspects"][0], at("money/money.go", "@sign"));
    assert_contains(reply["suspects"][0]["evidence"].clone(), &format!("0 of {passed} passing"));
    assert_has(&reply["suspects"][0], json!({"callCount": 1, "calls": [{"returned": "\"+\""}]}));
}

/// Each call's depth, function, and result or panic.
fn outline(reply: &Value) -> Vec<String> {
    let row = |call: &Value| {
        let end = call["returned"].as_str().or(call["raised"]["message"].as_str()).unwrap_or_default();
        format!("{} {} {end}", call["depth"], call["function"].as_str().unwrap()).trim_end().to_owned()
    };
    reply["calls"].as_array().unwrap_or_else(|| panic!("{reply}")).iter().map(row).collect()
}

#[test]
fn the_rows_of_a_table_are_tests_and_a_vendored_assertion_is_not_the_users() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", "./books -run 'TestTable|TestUnchanged'", json!({}));
    assert_blames_sign(&reply, "TestTable/debt", 4);
    assert_has(&reply, json!({"tests": {"skipped": 1}, "failure": {"location": at("books/books_test.go", "@table")}}));
    assert_eq!(reply["suspects"].as_array().unwrap().len(), 2, "{reply}");
}

#[test]
fn parallel_tests_have_their_own_lines() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", "./books -run TestParallel", json!({}));
    assert_blames_sign(&reply, "TestParallel/debt", 3);
    assert_contains(reply["warning"].clone(), "one at a time");
}

#[test]
fn tests_that_overlap_share_lines_with_a_warning_but_no_calls() {
    let Some(client) = client() else { return };
    let words = "./books -run TestOverlap -parallel 4";
    let reply = ask(&client, "explain_failure", words, json!({}));
    assert_contains(reply["warning"].clone(), "credited with the lines of all");
    assert_has(suspect(&reply, "Format"), json!({"callCount": 1, "calls": [{"args": {"cents": "-200"}}]}));

    let mut probe = at("money/money.go", "@format");
    probe["expressions"] = json!(["cents"]);
    let reply = ask(&client, "trace_values", words, json!({"probes": [probe], "test": "many"}));
    assert_eq!(reply["probes"][0]["rows"], json!([[1, "900"]]), "{reply}");
}

#[test]
fn a_panic_fails_its_subtest() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", "./books -run TestPanic", json!({}));
    let failure = json!({"test": "TestPanic/0", "location": at("money/money.go", "@share")});
    assert_has(&reply, json!({"tests": {"failed": 1, "passed": 1}, "failure": failure}));
    assert_has(suspect(&reply, "Share"), json!({"calls": [{"args": {"people": "0"}, "raised": {"type": "panic"}}]}));
}

#[test]
fn examples_are_tests() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", "./books -run Example", json!({}));
    assert_blames_sign(&reply, "Example_debt", 1);
    assert_eq!(reply["failure"]["exception"]["message"], "got:\n+3\nwant:\n-3");
}

#[test]
fn a_helper_process_is_part_of_its_test() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", "./books -run 'TestChild|Example_credit'", json!({}));
    assert_blames_sign(&reply, "TestChild", 1);
    assert_contains(reply["failure"]["exception"]["message"].clone(), "actual: +2");
}

#[test]
fn the_tests_of_several_packages_are_all_evidence() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "explain_failure", "./money ./books -run 'TestShare|TestTable'", json!({}));
    assert_blames_sign(&reply, "TestTable/debt", 4);
}

#[test]
fn each_call_has_the_panic_that_left_it() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "trace_calls", "./books -run TestUnwinding", json!({"test": "TestUnwinding"}));
    let expected = [
        "0 TestUnwinding the goroutine was ended, as by t.Fatal or t.Skip",
        "1 Split (0, &errorString{s: \"nobody\"})",
        "2 Share integer divide by zero",
        "2 rescue",
        "1 MustSplit cannot split",
        "2 Share integer divide by zero",
        "1 Nothing",
    ];
    assert_eq!(outline(&reply), expected);
    assert_eq!(reply["complete"], true);
}

#[test]
fn a_generic_call_through_an_interface_counts_once_in_both_traces() {
    let Some(client) = client() else { return };
    let words = "./books -run TestKinds";
    let reply = ask(&client, "trace_calls", words, json!({"test": "TestKinds"}));
    assert_eq!(outline(&reply), ["0 TestKinds", "1 init.func1 8", "1 Pile.Push 1", "1 Pile.Push 2", "1 Pile.Push 1"]);
    let trace = ask(&client, "trace_function", words, json!({"function": "Pile.Push", "call": 2, "test": "TestKinds"}));
    assert_has(&trace, json!({"args": {"item": "9"}, "returned": "2"}));
}

#[test]
fn a_test_is_found_among_parallel_ones_without_a_filter() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "trace_calls", "./books -parallel 4", json!({"test": "TestOverlap/many"}));
    assert_eq!(outline(&reply), ["0 Format \"9\"", "1 Sign \"\""]);
}

#[test]
fn an_optimised_binary_gives_no_complete_answer() {
    let Some(client) = client() else { return };
    let project = Project::new();
    run(command("go").args(["test", "-c", "-o", &project.path("tests")]).current_dir(program("go/ledger/money")));
    let reply = client.call("trace_calls", json!({"command": project.path("tests"), "test": "TestShare"}));
    assert_has(&reply, json!({"complete": false, "test": "TestShare"}));
    assert_contains(reply["warning"].clone(), "optimised");
}

#[test]
fn calls_beyond_the_budget_are_still_counted() {
    let Some(client) = client() else { return };
    let reply = ask(&client, "trace_calls", "./books -run TestHot", json!({"test": "TestHot", "waitMs": 30_000}));
    assert_has(&reply, json!({"complete": false, "total": 635_622}));
    assert_eq!(outline(&reply)[..2], ["0 TestHot", "1 Fib <not recorded>"]);
}

#[test]
fn a_result_that_starts_as_garbage_hides_no_call() {
    let Some(client) = client() else { return };
    let ask = |tool, mut more: Value| {
        (more["command"], more["cwd"]) = (json!("go run ."), json!(program("go/litter")));
        client.call(tool, more)
    };
    let index = json!({"args": {"words": "[\"a\", \"b\"]"}, "returned": "{\"a\": 0, \"b\": 1}"});
    let tree = ask("trace_calls", json!({}));
    assert_eq!(tree["complete"], true, "{tree}");
    assert_has(&tree["calls"][3], index.clone());
    assert_has(&ask("trace_function", json!({"function": "index"})), index);
    assert_has(
        &ask("trace_function", json!({"function": "both", "depth": 2})),
        json!({"complete": true, "returned": "2"}),
    );
}
