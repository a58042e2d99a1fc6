//! Programs that a shell's line, a script or `make` starts.

use std::fs;

use serde_json::json;

use super::{Bench, assert_stop, built, place};
use crate::support::{Project, assert_contains, assert_has};

const READER: &str = "#include <stdio.h>\n\
    int main(void) { int n = 0; if (scanf(\"%d\", &n) != 1) return 2; int twice = 2 * n; // @first\n\
    return twice; // @last\n}\n";

#[test]
fn make_builds_and_runs_and_only_the_program_is_debugged() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    project.write("reader.c", READER);
    project.write("in.txt", "20");
    // Each of these would stop at its crash, if it were debugged.
    let tools = ["conftest", "CMakeFiles/CMakeTmp/cmTC_1", "env/bin/tool", "tools/x86_64-linux-gnu-gcc-12"];
    for tool in tools {
        project.script(tool, "");
        fs::copy(built("cpp/flow.c"), project.path(tool)).unwrap();
    }
    project.write("env/conda-meta/history", "");
    let probes = tools.map(|tool| format!("\t-./{tool} crash\n")).concat();
    project
        .write("Makefile", format!("run: reader\n\t./reader < in.txt\nreader:\n{probes}\tcc -g -o reader reader.c\n"));

    let (first, last) = (place(&project, "reader.c", "@first"), place(&project, "reader.c", "@last"));
    for (command, exit_code) in [("make run", 2), ("./reader < in.txt", 40)] {
        let report = bench.debug(command, json!({"cwd": project.root(), "breakpoints": [first, last]}));
        assert_stop(&report, "breakpoint", first.clone());
        assert_has(&report, json!({"locals": {"n": "<uninitialized>", "twice": "<uninitialized>"}, "warning": null}));
        assert_has(&bench.go("continue_execution"), json!({"location": last, "locals": {"n": "20", "twice": "40"}}));
        assert_has(&bench.go("continue_execution"), json!({"exitCode": exit_code, "warning": null}));
    }
}

#[test]
fn what_cannot_be_debugged_is_named() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    project.write("reader.c", READER);
    fs::copy(built("rust/flow.rs"), project.path("bun")).unwrap();
    for (line, words) in [("./bun", "Bun is a runtime"), ("cc -o bare reader.c && ./bare < reader.c", "with `-g")] {
        project.script("run.sh", &format!("#!/bin/sh\n{line}\nexit 0\n"));
        let launch = json!({"cwd": project.root(), "breakpoints": [place(&project, "reader.c", "@last")]});
        let end = bench.debug("./run.sh", launch);
        assert_has(&end, json!({"exitCode": 0}));
        assert_contains(end["warning"].clone(), words);
    }
}
