//! `explain_failure` and `trace_calls` under libtest, ctest and googletest.

use serde_json::{Value, json};

use super::{Bench, at, built};
use crate::explain::{Shop, table};
use crate::support::{Project, assert_contains, assert_has, command, line_of, program, require, run};

mod cargo {
    use super::*;

    static SHOP: Shop = Shop {
        toolchains: &["lldb"],
        folder: "rust",
        prepare: |_| ["cargo test".into(), "cargo run --".into()],
        files: ["src/lib.rs", "src/lib.rs"],
        test: "tests::big_discount",
        has_lines: true,
    };

    table!(SHOP);
}

mod ctest {
    use super::*;

    static SHOP: Shop = Shop {
        toolchains: &["lldb", "cc", "cmake"],
        folder: "c",
        prepare,
        files: ["shop.c", "test_shop.c"],
        test: "big_discount",
        has_lines: true,
    };

    /// The code under test is in a shared library.
    fn prepare(project: &Project) -> [String; 2] {
        let compile = |words: &[&str]| run(command("cc").arg("-g").args(words).current_dir(project.root()));
        compile(&["-shared", "-fPIC", "shop.c", "-o", "libshop.so"]);
        for name in ["main", "test_shop"] {
            compile(&[&format!("{name}.c"), "-o", name, "-L.", "-lshop", "-Wl,-rpath,$ORIGIN"]);
        }
        ["ctest".into(), "./main".into()]
    }

    table!(SHOP);
}

fn ask(bench: &Bench, tool: &str, command: &str, project: &Project, mut more: Value) -> Value {
    (more["command"], more["cwd"], more["adapter"]) = (json!(command), json!(project.root()), json!(bench.adapter));
    more["waitMs"] = json!(110_000);
    bench.client.call(tool, more)
}

/// Each row's depth, function, and result or exception's type.
fn rows(reply: &Value) -> Value {
    assert_eq!(reply["complete"], true, "{reply}");
    let outcome = |call: &Value| call.get("returned").unwrap_or(&call["raised"]["type"]).clone();
    let calls = reply["calls"].as_array().unwrap().iter();
    calls.map(|call| json!([call["depth"], call["function"], outcome(call)])).collect()
}

#[test]
fn libtest_has_the_verdict_on_panics_and_errors() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::copy_of("rust/ledger");
    for (test, words, function, marker) in [
        ("adds_large", "left: Money(201)", "total", "@large"),
        ("parses_signs", "Error: \"no sign before 3\"", "ledger::parse", "@sign"),
        ("refuses_owing", "did not panic as expected", "share", "@negative"),
    ] {
        let reply = ask(&bench, "explain_failure", "cargo test --lib", &project, json!({"test": test}));
        assert_has(&reply, json!({"complete": true, "tests": {"failed": 3, "passed": 3}}));
        assert_has(&reply["failure"], json!({"test": format!("checks::{test}")}));
        assert_eq!(reply["failure"]["location"]["file"], project.path("src/lib.rs"));
        assert_contains(reply["failure"]["exception"]["message"].clone(), words);
        let line = line_of(project.path("src/lib.rs"), marker);
        assert_has(&reply["suspects"][0], json!({"function": function, "line": line}));
        // The derived `Debug` runs only for the failed assertion's message.
        assert!(!reply["suspects"].to_string().contains("fmt"), "{reply}");
    }
    // `Money::parse` is called between the two calls of the free function.
    let second = json!({"function": "ledger::parse", "call": 2, "test": "parses_signs"});
    let trace = ask(&bench, "trace_function", "cargo test --lib", &project, second);
    assert_has(&trace, json!({"function": "ledger::parse", "args": {"text": "\"-3\""}}));
}

#[test]
fn parallel_tests_are_credited_with_their_own_threads_only() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::copy_of("rust/ledger");
    let command = "cargo test --test outside --test together -- --test-threads=2";
    let reply = ask(&bench, "explain_failure", command, &project, json!({}));
    assert_has(&reply, json!({"complete": true, "tests": {"failed": 1, "passed": 4}, "failure": {"test": "left"}}));
    let share = json!({"function": "share", "callCount": 1, "calls": [{"args": {"amount": "9"}}]});
    assert_has(&reply["suspects"], json!([{"function": "total"}, share]));
    assert_contains(reply["suspects"][0]["evidence"].clone(), "0 of 4 passing");
    assert_contains(reply["suspects"][1]["evidence"].clone(), "3 of 4 passing");
}

#[test]
fn calls_end_by_a_panic_or_after_an_await() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::copy_of("rust/ledger");
    let calls = |more| rows(&ask(&bench, "trace_calls", "cargo test --test outside", &project, more));
    assert_eq!(
        calls(json!({"test": "catches"})),
        json!([[0, "catches", null], [1, "share", "panic"], [1, "share", "2"]])
    );
    let polled =
        json!([[0, "waits", null], [1, "later", "5"], [2, "share", "5"], [1, "later", "15"], [2, "share", "15"]]);
    assert_eq!(calls(json!({"test": "waits"})), polled);
    let second = calls(json!({"test": "waits", "function": "later", "call": 2}));
    assert_eq!(second, json!([[0, "later", "15"], [1, "share", "15"]]));
}

#[test]
fn a_longjmp_ends_calls_and_a_loop_makes_none() {
    for bench in ["lldb-dap", "codelldb"].into_iter().filter_map(Bench::under) {
        let (project, binary) = (Project::new(), built("cpp/unwinding.c"));
        let expected = json!([
            [0, "main", "0"],
            [1, "dive", "longjmp"],
            [2, "dive", "longjmp"],
            [1, "drain", "1"],
            [1, "drain", "0"]
        ]);
        assert_eq!(rows(&ask(&bench, "trace_calls", &binary, &project, json!({}))), expected);
        let trace = ask(&bench, "trace_function", &binary, &project, json!({"function": "drain", "call": 2}));
        assert_has(&trace, json!({"args": {"left": "4"}, "returned": "0"}));
    }
}

#[test]
fn gdb_is_refused() {
    let Some(bench) = Bench::under("gdb") else { return };
    let refusal = bench.client.fail("trace_calls", json!({"command": built("cpp/unwinding.c"), "adapter": "gdb"}));
    assert_contains(refusal, "leave out `adapter`");
}

#[test]
fn googletest_cases_are_tests_with_or_without_ctest() {
    let Some(bench) = Bench::new().filter(|_| require("gtest") && require("cmake")) else { return };
    let (project, source) = (Project::new(), "cpp/cases.cpp");
    run(command("c++").args(["-g", &program(source), "-lgtest", "-lgtest_main", "-o", &project.path("cases")]));
    let each = ["Large", "Small"].map(|name| format!("add_test({name} ./cases --gtest_filter=Stock.{name})\n"));
    let rest = "add_test(rest ./cases --gtest_filter=-*Large:*Small)\n";
    project.write("CTestTestfile.cmake", each.concat() + rest);
    for command in ["./cases", "ctest -j2"] {
        let reply = ask(&bench, "explain_failure", command, &project, json!({}));
        let failure = json!({"test": "Stock.Large", "location": at(source, "@expect")});
        let tests = json!({"failed": 1, "passed": 3, "skipped": 1});
        assert_has(&reply, json!({"complete": true, "tests": tests, "failure": failure}));
        assert_contains(reply["failure"]["exception"]["message"].clone(), "Which is: 10");
        let calls = json!([{"returned": "1"}, {"args": {"count": "40"}, "returned": "9"}]);
        let capped = json!({"function": "stock::capped", "line": at(source, "@capped")["line"], "calls": calls});
        assert_has(&reply["suspects"], json!([capped, {"function": "stock::sum"}]));
    }
    let thrown = rows(&ask(&bench, "trace_calls", "./cases", &project, json!({"test": "Throws"})));
    assert_eq!(thrown[1], json!([1, "stock::Shelf::operator[]", "std::out_of_range"]));
}

#[test]
fn overloads_share_their_numbers_and_a_constructor_has_no_receiver() {
    let Some(bench) = Bench::new() else { return };
    let (project, source) = (Project::new(), "cpp/overloads.cpp");
    let binary = built(source);
    let calls = ask(&bench, "trace_calls", &binary, &project, json!({}))["calls"].clone();
    assert_has(&calls[2], json!({"function": "core::label", "returned": "\"100 m\""}));
    assert_eq!(calls[3]["args"], json!({"metres": "3"}));
    assert_has(&calls[4], json!({"function": "scale", "call": 2, "line": at(source, "@header")["line"]}));

    let reply = ask(&bench, "explain_failure", &binary, &project, json!({"passingCommand": format!("{binary} x")}));
    let scale = reply["suspects"].as_array().unwrap().iter().find(|it| it["function"] == "scale").unwrap();
    let call = json!({"call": 2, "returned": "13"});
    assert_has(scale, json!({"line": at(source, "@bug")["line"], "callCount": 2, "calls": [call]}));
}

#[test]
fn each_recorded_name_selects_its_call() {
    let Some(bench) = Bench::new() else { return };
    let (project, command) = (Project::new(), format!("{} x y", built("cpp/overloads.cpp")));
    let reply = ask(&bench, "trace_calls", &command, &project, json!({}));
    let names = ["Box::get", "Box::operator()", "operator<<", "hidden"].map(|name| format!("shapes::{name}"));
    for (name, call) in names.iter().zip(&reply["calls"].as_array().unwrap()[3..]) {
        assert_has(call, json!({"function": name}));
        let trace = ask(&bench, "trace_function", &command, &project, json!({"function": name}));
        assert_has(&trace, json!({"returned": call["returned"]}));
    }
}

#[test]
fn doctest_cases_are_tests() {
    let Some(bench) = Bench::new().filter(|_| require("doctest")) else { return };
    let (project, source) = (Project::new(), "cpp/subcases.cpp");
    let binary = built(source);
    let explain = |test: &str| ask(&bench, "explain_failure", &binary, &project, json!({"test": test}));
    let reply = explain("adds two");
    let check = json!({"type": "Failure", "message": "CHECK( got == 5 )\nvalues: 6 == 5"});
    let failure = json!({"exception": check, "location": at(source, "@check"), "locals": {"got": "6"}});
    assert_has(
        &reply,
        json!({"complete": true, "tests": {"failed": 3, "passed": 1, "skipped": 1}, "failure": failure}),
    );
    assert_has(&reply["suspects"], json!([{"function": "add", "calls": [{"returned": "2"}, {"returned": "6"}]}]));
    assert_has(&explain("adds many")["failure"], json!({"exception": {"message": "too large"}}));
    assert_has(&explain("gives up")["failure"], json!({"exception": {"message": "not yet"}}));
}

#[test]
fn ctest_has_the_verdict_whatever_the_exit_code() {
    let Some(bench) = Bench::new().filter(|_| require("cmake")) else { return };
    let project = Project::new();
    let test = |(name, script, property): (&str, &str, &str)| {
        format!(
            "add_test(\"{name}\" /bin/sh -c \"{script}\")\nset_tests_properties(\"{name}\" PROPERTIES {property})\n"
        )
    };
    let tests = [
        ("says: ok", "echo ok; exit 1", "PASS_REGULAR_EXPRESSION ok"),
        ("says", "echo bad", "FAIL_REGULAR_EXPRESSION bad"),
        ("skips", "exit 9", "SKIP_RETURN_CODE 9"),
        ("off", "exit 1", "DISABLED TRUE"),
    ];
    project.write("CTestTestfile.cmake", tests.map(test).concat());
    let reply = ask(&bench, "explain_failure", "ctest", &project, json!({}));
    assert_has(&reply, json!({"tests": {"failed": 1, "passed": 1, "skipped": 2}, "failure": {"test": "says"}}));
    assert_contains(reply["failure"]["exception"]["message"].clone(), "regular expression found");
    assert_contains(bench.client.fail("explain_failure", json!({"command": "ctest -Q", "cwd": project.root()})), "-Q");
}

#[test]
fn a_large_tree_is_ranked_by_the_whole_text_of_its_functions() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    let calendar = "int days(int year) {\n  int count = 365;\n  if (year % 4 == 1) {\n    count += 1; // leap\n  }\n  \
                    return count;\n}\nint same(int count) { return count; }\n";
    project.write("calendar.c", calendar);
    project.write("large.h", "// a comment\n".repeat(10_000));
    let check = "#include <assert.h>\n#include \"calendar.c\"\nint main(void) {\n  int leap = same(days(2024));\n  \
                 assert(leap == 366);\n  return 0;\n}\n";
    project.write("check.c", check);
    run(command("cc").args(["-g", "check.c", "-o", "check"]).current_dir(project.root()));
    let reply = ask(&bench, "explain_failure", "./check", &project, json!({}));
    let first = reply["suspects"].as_array().unwrap().iter().find(|suspect| suspect["function"] != "main").unwrap();
    assert_has(first, json!({"function": "days", "line": 1}));
    assert_contains(first["evidence"].clone(), "this function ran");
    assert_contains(first["evidence"].clone(), "its lines share words with the failure: leap");
    assert!(!first["evidence"].to_string().contains("return"), "{first}");
}

#[test]
fn a_call_with_many_arguments_is_not_taken_for_optimized_code() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    let names: Vec<_> = (0..14).map(|number| format!("n{number}")).collect();
    let parameters = names.iter().map(|name| format!("{name}: u64")).collect::<Vec<_>>().join(", ");
    let (arguments, sum) = (names.join(", "), names.join(" + "));
    let program = format!(
        "fn add({parameters}) -> u64 {{ {sum} }}\nfn pass({parameters}) -> u64 {{ add({arguments}) }}\n\
         fn main() {{ pass({}); }}\n",
        ["1"; 14].join(", ")
    );
    project.write("many.rs", program);
    run(command("rustc").args(["-g", "many.rs"]).current_dir(project.root()));
    let reply = ask(&bench, "trace_calls", "./many", &project, json!({}));
    assert_eq!(rows(&reply), json!([[0, "main", null], [1, "pass", "14"], [2, "add", "14"]]));
    assert_eq!(reply["warning"], Value::Null);
}
