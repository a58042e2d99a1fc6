//! Before Python 3.12 nothing is traced until code with a breakpoint starts. No pass may be lost or added by that.

use serde_json::json;

use super::{assert_stop, at, client, debug, finish, with};
use crate::support::{Client, Project, assert_has, command, program, require, run, tool};

const FILE: &str = "tripwires.py";

fn on_each_python(test: impl Fn(&Client, &str)) {
    let Some(client) = client() else { return };
    test(&client, "python");
    if require("python310") {
        test(&client, &tool("conda/python310/bin/python"));
    }
}

#[test]
fn every_kind_of_code_has_its_passes_and_runs_untraced_before_them() {
    on_each_python(|client, python| {
        for (name, marker, hits) in [
            ("plain", "@plain", 1),
            ("generator", "@generator", 1),
            ("coroutine", "@coroutine", 1),
            ("closure", "@closure", 1),
            ("method", "@method", 1),
            ("threads", "@plain", 8),
            ("copied", "@plain", 1),
            ("audited", "@plain", 1),
            ("compiled_again", "@plain", 2),
            ("looping", "@plain", 0),
        ] {
            let logpoint = with(at(FILE, marker), "logMessage", "{n}");
            let report = debug(client, &format!("'{python}' {FILE} {name}"), &[logpoint]);
            assert_has(&report, json!({"exitCode": 0, "breakpoints": [{"hits": hits}]}));
            let output = report["output"].as_str().unwrap().lines().filter(|line| *line != "1").collect::<Vec<_>>();
            let alone = run(command(python).args([FILE, name]).current_dir(program("python")));
            assert_eq!(output, alone.lines().collect::<Vec<_>>(), "{python} {name}");
            client.call("close_debug_session", json!({}));
        }
    });
}

#[test]
fn a_function_breakpoint_stops_once_at_an_opening_loop() {
    on_each_python(|client, python| {
        let report = debug(client, &format!("'{python}' {FILE} looping"), &[json!({"function": "looping"})]);
        assert_stop(&report, "function breakpoint", at(FILE, "@looping"));
        assert_has(&report, json!({"locals": {"n": "1"}, "output": "traced: False\n"}));
        finish(client, 0);
    });
}

#[test]
fn code_that_cannot_be_wired_has_its_passes_too() {
    on_each_python(|client, python| {
        let constants: Vec<_> = (0..300).map(|n| format!("n + {n}.5")).collect();
        let project = Project::new();
        for head in ["try:".to_owned(), format!("try:\n        [{}]", constants.join(", "))] {
            project
                .write("app.py", format!("def f(n):\n    {head}\n        n += 1\n    finally:\n        pass\nf(1)\n"));
            let place = json!({"file": project.path("app.py"), "line": 2 + head.lines().count()});
            let report =
                debug(client, &format!("'{python}' '{}'", project.path("app.py")), std::slice::from_ref(&place));
            assert_stop(&report, "breakpoint", place);
            finish(client, 0);
        }
    });
}
