//! Failures that raise no signal: cases of googletest, Catch and Unity, sanitizers' reports, and tests' results.

use serde_json::{Value, json};

use super::{Bench, assert_stop, at, built, built_with, place};
use crate::support::{Project, assert_contains, assert_has, require, tool};

const GTEST: &str = "cpp/failing.cpp";
const CATCH: &str = "cpp/sections.cpp";
const UNITY: &str = "cpp/unity/cases.c";
const FAULTS: &str = "cpp/faults.c";

under_each_adapter!(googletest_stops_once_in_each_failed_case, unity_stops_in_a_failed_case);

#[track_caller]
fn assert_fails(report: &Value, place: Value, test: &str, exception: Value) {
    assert_stop(report, "exception", place);
    assert_has(report, json!({"test": test, "exception": exception}));
}

fn googletest_stops_once_in_each_failed_case(bench: &Bench) {
    if !require("gtest") {
        return;
    }
    let report = bench.debug(&built_with(GTEST, &["-lgtest", "-lgtest_main"]), json!({}));
    let cause = json!({"type": "std::out_of_range", "message": "no such port", "location": at(GTEST, "@inner")});
    let outer = json!({"type": "std::runtime_error", "message": "bad settings", "cause": cause});
    assert_fails(&report, at(GTEST, "@outer"), "Throws.Nested", outer);

    let report = bench.go("continue_execution");
    assert_fails(&report, at(GTEST, "@own"), "Throws.Own", json!({"type": "Refused"}));
    assert_has(&report["locals"], json!({"code": "7"}));

    let report = bench.go("continue_execution");
    assert_fails(&report, at(GTEST, "@expect"), "Small/Sizes.Double/1", json!({"type": "Failure"}));
    assert_contains(report["exception"]["message"].clone(), "Which is: 6\ndoubling");
    assert_has(&report["locals"], json!({"got": "5", "gtest_ar": null}));
    assert_stop(&bench.go("step_over"), "step", at(GTEST, "@next"));
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 1, "warning": null}));
    assert_contains(bench.output(), "3 FAILED TESTS");
}

#[test]
fn catch1_stops_once_in_each_failed_case_and_is_explained() {
    catch_stops_and_is_explained("catch1", &["-DCATCH=1"]);
}

#[test]
fn catch2_stops_once_in_each_failed_case_and_is_explained() {
    catch_stops_and_is_explained("catch2", &["-lCatch2WithMain"]);
}

#[test]
fn catch3_stops_once_in_each_failed_case_and_is_explained() {
    let (include, libraries) = (tool("conda/catch3/include"), tool("conda/catch3/lib"));
    let linked = ["-L", &libraries, &format!("-Wl,-rpath,{libraries}"), "-lCatch2Main", "-lCatch2"];
    catch_stops_and_is_explained("catch3", &[&["-DCATCH=3", "-I", &include][..], &linked].concat());
}

fn catch_stops_and_is_explained(toolchain: &str, flags: &[&str]) {
    let Some(bench) = Bench::new().filter(|_| require(toolchain)) else { return };
    let binary = format!("{} --order decl", built_with(CATCH, flags));
    let report = bench.debug(&binary, json!({}));
    let check = json!({"type": "Failure", "message": "CHECK( got == 5 )\nwith expansion: 6 == 5\nfrom 2"});
    assert_fails(&report, at(CATCH, "@check"), "adds two", check.clone());
    assert_has(&report["locals"], json!({"got": "6", "catchAssertionHandler": null}));
    let thrown = json!({"type": "std::range_error", "message": "too large"});
    assert_fails(&bench.go("continue_execution"), at(CATCH, "@throw"), "adds many", thrown);
    assert_fails(&bench.go("continue_execution"), at(CATCH, "@crash"), "crashes", json!({"type": "SIGSEGV"}));
    assert_has(&bench.go("continue_execution"), json!({"signal": "SIGSEGV"}));

    let reply = bench
        .client
        .call("explain_failure", json!({"command": format!("{binary} ~crashes '~adds many'"), "waitMs": 110_000}));
    let failure = json!({"test": "adds two", "exception": check, "location": at(CATCH, "@check")});
    assert_has(&reply, json!({"tests": {"failed": 1, "passed": 1, "skipped": 1}, "failure": failure}));
    assert_has(&reply["suspects"][0], json!({"function": "add", "line": at(CATCH, "@bug")["line"]}));
}

fn unity_failure() -> Value {
    json!({"type": "Failure", "message": r#"UnityAssertEqualNumber(expected=5, actual=6, msg="from 2")"#})
}

fn unity_stops_in_a_failed_case(bench: &Bench) {
    let report = bench.debug(&built(UNITY), json!({}));
    assert_fails(&report, at(UNITY, "@check"), "adds_two", unity_failure());
    assert_eq!(report["locals"], json!({"got": "6"}));
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 1}));
}

#[test]
fn a_failed_case_of_unity_is_explained() {
    let Some(bench) = Bench::new() else { return };
    let reply = bench.client.call("explain_failure", json!({"command": built(UNITY), "waitMs": 110_000}));
    let failure = json!({"test": "adds_two", "exception": unity_failure(), "location": at(UNITY, "@check")});
    assert_has(&reply, json!({"tests": {"failed": 1, "passed": 1, "skipped": 1}, "failure": failure}));
    assert_has(&reply["suspects"][0], json!({"function": "add", "line": at(UNITY, "@bug")["line"]}));
    let reply = bench.client.call("trace_calls", json!({"command": built(UNITY), "value": "6", "waitMs": 110_000}));
    assert_has(&reply["origin"], json!({"function": "add", "line": at(UNITY, "@head")["line"]}));
}

#[test]
fn a_sanitizer_s_report_is_the_exception() {
    let Some(bench) = Bench::new() else { return };
    let freed = format!(
        "freed by thread T0 here:\n  stale {}:{}",
        crate::support::program(FAULTS),
        at(FAULTS, "@free")["line"]
    );
    for (flag, way, name, words, locals, end) in [
        ("address", "stale", "AddressSanitizer", &*freed, json!({"index": "1"}), json!({"signal": "SIGABRT"})),
        (
            "undefined",
            "overflow",
            "UndefinedBehaviorSanitizer",
            "2147483647 + 2",
            json!({"more": "2"}),
            json!({"exitCode": 0}),
        ),
        (
            "thread",
            "race",
            "ThreadSanitizer",
            "Previous write of size 4",
            json!({"late": "2"}),
            json!({"exitCode": 66}),
        ),
    ] {
        let binary = built_with(FAULTS, &[&format!("-fsanitize={flag}")]);
        let report = bench.debug(&format!("ASAN_OPTIONS=abort_on_error=1 {binary} {way}"), json!({}));
        assert_stop(&report, "exception", at(FAULTS, &format!("@{way}")));
        assert_has(&report, json!({"exception": {"type": name}, "locals": locals}));
        assert_contains(report["exception"]["message"].clone(), words);
        if way == "stale" {
            assert_contains(report["locals"]["numbers"].clone(), "(freed)");
        }
        assert_has(&bench.go("continue_execution"), end);
    }
}

#[test]
fn ctest_behind_a_shell_stops_at_each_failed_test() {
    let Some(bench) = Bench::new().filter(|_| require("cmake")) else { return };
    let (project, plain, checked) = (Project::new(), built(FAULTS), built_with(FAULTS, &["-fsanitize=address"]));
    let tests = format!(
        "add_test(meant \"{plain}\" exit x)\nset_tests_properties(meant PROPERTIES WILL_FAIL TRUE)\n\
         add_test(returns \"{plain}\" return)\nadd_test(exits \"{plain}\" exit)\nadd_test(checked \"{checked}\" pass)\n"
    );
    project.write("listed", tests);
    project.write("build/kept", "");
    let report = bench.debug("cd build && cp ../listed CTestTestfile.cmake && ctest", json!({"cwd": project.root()}));
    let exit = |code| json!({"type": "exit", "message": format!("the test exits with code {code}")});
    assert_fails(&report, at(FAULTS, "@return"), "returns", exit(3));
    assert_has(&report["locals"], json!({"code": "3", "way": "\"return\""}));
    assert_fails(&bench.go("continue_execution"), at(FAULTS, "@exit"), "exits", exit(4));
    let end = bench.go("continue_execution");
    assert_has(&end, json!({"exitCode": 8}));
    assert_contains(end["warning"].clone(), "LeakSanitizer");
    assert_contains(bench.output(), "2 tests failed out of 4");
}

/// The build script panics in a thread, and so would stop if it were debugged.
#[track_caller]
fn assert_meter_stops(bench: &Bench, command: &str, exit_code: i64) -> Project {
    let project = Project::copy_of("rust/meter");
    let at = |marker| place(&project, "src/lib.rs", marker);
    let report = bench.debug(command, json!({"cwd": project.root()}));
    assert_fails(&report, at("@assert"), "checks::doubles", json!({"type": "panic"}));
    assert_contains(report["exception"]["message"].clone(), "left: 5");
    assert!(!report["warning"].to_string().contains("debugged"), "{report}");

    let report = bench.go("continue_execution");
    let error = json!({"type": "Err", "message": "ParseIntError { kind: InvalidDigit }"});
    assert_fails(&report, at("@question"), "checks::parses", error);
    assert_eq!(report["locals"], json!({"text": "\"8o\"", "first": "1"}));

    let report = bench.go("continue_execution");
    assert_fails(&report, at("@return"), "checks::returns", json!({"type": "Err", "message": "\"water has 6\""}));
    assert_eq!(report["locals"], json!({"name": "<dropped; was \"water\">", "got": "6"}));
    assert_eq!(bench.client.eval("got + 1"), "7");
    assert_has(&bench.go("continue_execution"), json!({"exitCode": exit_code}));
    project
}

#[test]
fn cargo_test_behind_a_shell_stops_at_panics_and_errors() {
    let Some(bench) = Bench::new() else { return };
    let command = "cd src && cargo test --lib 2>&1 | tail -3";
    let project = assert_meter_stops(&bench, command, 0);
    let reply =
        bench.client.call("explain_failure", json!({"command": command, "cwd": project.root(), "waitMs": 110_000}));
    assert_has(&reply, json!({"tests": {"failed": 3, "passed": 1}, "failure": {"test": "checks::doubles"}}));
    assert_has(&reply["suspects"][0], json!({"function": "double"}));
}

#[test]
fn tests_that_run_at_once_stop_once_each() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::copy_of("rust/meter");
    let mut report = bench.debug("cargo test --lib -- --test-threads=4", json!({"cwd": project.root()}));
    let mut stopped = vec![];
    while report["state"] == "paused" && stopped.len() < 10 {
        stopped.push(report["test"].as_str().unwrap_or("no test").to_owned());
        report = bench.go("continue_execution");
    }
    stopped.sort();
    assert_eq!(stopped, ["checks::doubles", "checks::parses", "checks::returns"]);
}

#[test]
fn nextest_stops_at_panics_and_errors() {
    let Some(bench) = Bench::new().filter(|_| require("nextest")) else { return };
    assert_meter_stops(&bench, "cargo nextest run --no-fail-fast", 100);
}
