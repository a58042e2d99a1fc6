//! Starting and ending: odd paths, old Nodes, and every way of exiting.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{on_each_node, on_one_node};
use crate::support::{Client, Project, assert_contains, assert_has};

#[test]
fn no_record_is_lost_and_no_banner_printed_however_the_program_ends() {
    on_each_node("plain", |bench| {
        for (ending, expected) in [
            ("return", json!({"exitCode": 0, "output": "handler\n"})),
            ("exit", json!({"exitCode": 7, "output": "handler\n"})),
            ("SIGTERM", json!({"signal": "SIGTERM", "output": null})),
            ("SIGKILL", json!({"signal": "SIGKILL", "output": null})),
        ] {
            let mut probe = bench.at("endings.js", "@pass");
            probe["expressions"] = json!(["pass", "pass +"]);
            let (command, cwd) = (format!("node endings.js {ending} 1000"), bench.project.root());
            let reply = bench
                .client
                .call("trace_values", json!({"command": command, "cwd": cwd, "probes": [probe], "waitMs": 100_000}));
            assert_has(&reply, expected);
            assert_has(&reply["probes"], json!([{"hits": 1000}]));
            let last = reply["probes"][0]["rows"].as_array().unwrap().last().unwrap();
            assert_eq!(last[1], "1000");
            assert_contains(last[2].clone(), "SyntaxError");
        }
        bench.debug_to("node endings.js exit 0", "endings.js", "@handler");
    });
}

#[test]
fn an_expression_that_does_not_compile_costs_only_its_own_cell() {
    on_each_node("plain", |bench| {
        let mut probe = bench.at("scopes.js", "@method");
        probe["expressions"] =
            json!(["this.#balanse", "1); (2", "this.#balance", "{of: this.owner} // note", "no.thing"]);
        let trace =
            json!({"command": "node scopes.js", "cwd": bench.project.root(), "probes": [probe], "waitMs": 100_000});
        let reply = bench.client.call("trace_values", trace);
        let row = &reply["probes"][0]["rows"][0];
        let cells = ["SyntaxError: Private field '#balanse'", "SyntaxError", "250", "{of: 'Ada'}", "no is not defined"];
        (1..).zip(cells).for_each(|(at, cell)| assert_contains(row[at].clone(), cell));
    });
}

#[test]
fn npm_run_debugs_a_script_with_its_arguments() {
    on_each_node("plain", |bench| {
        bench.project.write("package.json", r#"{"scripts": {"count": "node endings.js exit"}}"#);
        let report = bench.debug_to("npm run count -- 1", "endings.js", "@pass");
        assert_has(&report, json!({"locals": {"pass": "1", "passes": "'1'"}, "process": {"name": "endings.js"}}));
        assert_has(&bench.go("continue_execution"), json!({"state": "stopped", "exitCode": 7}));
        assert_contains(bench.output("stdout"), "handler\n");
    });
}

#[test]
fn breakpoints_bind_through_links_odd_names_and_crlf() {
    on_each_node("plain", |bench| {
        for name in ["a #1 100%.cjs", "b (1).mjs"] {
            bench.project.write(&format!("世界 😀/{name}"), "\u{feff}const n = 4;\r\n\r\nconsole.log(n); // @here\r\n");
            symlink(bench.project.path("世界 😀"), bench.project.path("link")).ok();
            bench.debug_to(&format!("node '世界 😀/{name}'"), &format!("link/{name}"), "@here");
            assert_eq!(bench.client.eval("n"), "4");
        }
    });
}

#[test]
fn a_line_without_code_moves_down_or_says_so() {
    on_each_node("plain", |bench| {
        let file = bench.project.write("gaps.js", "// note\n\nconsole.log(1);\ndebugger;\n// end\n\n");
        let breakpoints = json!([{"file": file, "line": 1}, {"file": file, "line": 5}]);
        assert_has(&bench.debug("node gaps.js", json!({"breakpoints": breakpoints}))["location"], json!({"line": 3}));
        assert_has(&bench.go("continue_execution"), json!({"reason": "breakpoint", "location": {"line": 4}}));
        assert_has(&bench.go("continue_execution")["breakpoints"], json!([{"hits": 1}, {"why": "no-code-on-line"}]));
    });
}

#[test]
fn a_syntax_error_comes_back_in_nodes_words() {
    on_each_node("plain", |bench| {
        bench.project.write("broken.js", "const = 1;\n");
        assert_has(&bench.debug("node broken.js", json!({})), json!({"exitCode": 1}));
        assert_contains(bench.output("stderr"), "broken.js:1");
    });
}

#[test]
fn an_old_node_is_named_with_the_version_needed() {
    let project = Project::new();
    let node = project.write("old/node", "#!/bin/sh\necho v14.21.3\n");
    fs::set_permissions(&node, fs::Permissions::from_mode(0o755)).unwrap();
    let client = Client::start();
    client.call("create_debug_session", json!({"language": "javascript", "executablePath": node}));
    let error = client.fail("start_debugging", json!({"scriptPath": project.write("app.js", "")}));
    assert_contains(error.as_str(), "v14.21.3");
    assert_contains(error, "Node.js 20 or later");
}

#[test]
fn a_program_under_the_permission_model_runs_and_is_said_to_be_undebugged() {
    on_each_node("plain", |bench| {
        let file =
            bench.project.write("locked.js", "console.log(`may write: ${process.permission.has('fs.write')}`);\n");
        let flag = if bench.node == "node20" { "--experimental-permission" } else { "--permission" };
        let direct = format!("node {flag} --allow-fs-read={file} locked.js");
        bench.project.write("package.json", json!({"scripts": {"locked": direct}}).to_string());
        bench.project.write("locked.sh", &direct);
        // Node 20 refuses to read the preloaded script, and nothing can take that away inside a shell script.
        let by_script = (bench.node == "node22").then_some("sh locked.sh");
        for command in [&direct, "npm run locked"].into_iter().chain(by_script) {
            let report =
                bench.debug(command, json!({"language": "javascript", "breakpoints": [{"file": file, "line": 1}]}));
            assert_has(&report, json!({"exitCode": 0, "breakpoints": [{"why": "unknown"}]}));
            assert_contains(bench.output("stdout"), "may write: false");
            assert_contains(report["warning"].clone(), "permission model");
        }
    });
}

#[test]
fn tests_without_isolation_are_debugged_in_the_runners_own_process() {
    on_one_node("node22", "runners", |bench| {
        for flags in ["--experimental-test-isolation none", "--experimental-test-isolation=none"] {
            bench.debug_to(&format!("node --test {flags} node.check.js"), "cart.js", "@total");
        }
    });
}

#[test]
fn a_variable_that_cannot_be_read_costs_only_its_own_cell() {
    on_each_node("plain", |bench| {
        let mut probe = bench.at("endings.js", "@pass");
        probe["expressions"] = json!(["pass", "missing"]);
        let reply = bench.run("trace_values", "node endings.js return 2", json!({"probes": [probe]}));
        assert_has(&reply["probes"], json!([{"hits": 2}]));
        let row = &reply["probes"][0]["rows"][1];
        assert_eq!(row[1], "2");
        assert_contains(row[2].clone(), "missing is not defined");
    });
}
