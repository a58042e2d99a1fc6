//! Source maps, and the ways of running TypeScript.

use std::fs;

use serde_json::json;

use super::{Bench, on_each_node, on_one_node};
use crate::support::{assert_contains, assert_has, command, run, tool};

fn walk_through(bench: &Bench, start: &str) {
    println!("{start}");
    let breakpoints = [bench.at("src/prices.ts", "@load"), bench.at("src/main.ts", "@call")];
    let report = bench.debug(start, json!({"breakpoints": breakpoints}));
    bench.assert_stop(&report, "breakpoint", "src/prices.ts", "@load");
    assert_eq!(bench.client.eval("rate"), "2");
    bench.assert_stop(&bench.go("continue_execution"), "breakpoint", "src/main.ts", "@call");
    let report = bench.go("step_into");
    bench.assert_stop(&report, "step", "src/prices.ts", "@first");
    assert_has(&report["stack"][1], bench.at("src/main.ts", "@call"));
    bench.go("step_over");
    bench.assert_stop(&bench.go("step_over"), "step", "src/prices.ts", "@add");
    assert_eq!(bench.client.eval("item.price"), "4");
    assert_has(&bench.go("continue_execution"), json!({"exitCode": 0, "output": "108\n"}));
}

fn compile(bench: &Bench, kind: &str, map_flag: &str) {
    bench.project.write("package.json", json!({"type": kind}).to_string());
    let flags = ["--outDir", "out", "--module", "nodenext", "--rewriteRelativeImportExtensions", "--noCheck", map_flag];
    run(command(tool("npm/node_modules/.bin/tsc")).arg("src/main.ts").args(flags).current_dir(bench.project.root()));
}

#[test]
fn compiled_code_is_debugged_as_its_source() {
    on_each_node("typescript", |bench| {
        for (kind, map_flag) in [("commonjs", "--sourceMap"), ("module", "--inlineSourceMap")] {
            if crate::support::require("npm") {
                compile(bench, kind, map_flag);
                walk_through(bench, "node out/main.js");
                let report = bench.debug("node out/main.js", json!({"breakpoints": [{"function": "total"}]}));
                bench.assert_stop(&report, "function breakpoint", "src/prices.ts", "@first");
            }
        }
    });
}

#[test]
fn tsx_is_followed_into_its_child() {
    on_each_node("typescript", |bench| {
        if bench.has_packages() {
            walk_through(bench, "npx tsx src/main.ts");
            bench.project.write("package.json", r#"{"type": "module"}"#);
            walk_through(bench, "src/main.ts");
            let report = bench.debug("tsx src/main.ts", json!({"breakpoints": [{"function": "total"}]}));
            bench.assert_stop(&report, "function breakpoint", "src/prices.ts", "@first");
        }
    });
}

#[test]
fn without_tsx_node_strips_types_or_the_fix_is_named() {
    on_each_node("typescript", |bench| {
        bench.project.write("package.json", r#"{"type": "module"}"#);
        let start = format!("PATH='{}' src/main.ts", tool(&format!("{}/bin", bench.node)));
        if bench.node == "node22" {
            return walk_through(bench, &start);
        }
        let error = bench.client.fail("debug_command", json!({"command": start, "cwd": bench.project.root()}));
        assert_contains(error, "npm install --save-dev tsx");
    });
}

#[test]
fn a_broken_or_missing_map_falls_back_to_the_generated_file() {
    on_each_node("typescript", |bench| {
        bench.project.write("out.js", "const n = 4;\nconsole.log(n); // @here\n//# sourceMappingURL=out.js.map\n");
        let map = bench.project.write("out.js.map", r#"{"version": 3, "sources": ["src/main.ts"], "mappings": "A!"}"#);
        assert_contains(bench.debug_to("node out.js", "out.js", "@here")["warning"].clone(), "mappings are corrupt");
        fs::remove_file(map).unwrap();
        assert_contains(bench.debug_to("node out.js", "out.js", "@here")["warning"].clone(), "out.js.map");
    });
}

#[test]
fn a_bundle_is_read_through_a_query_and_its_ignored_and_dropped_code() {
    on_one_node("node22", "typescript", |bench| {
        if !crate::support::require("npm") {
            return;
        }
        bench.project.write("vendor.ts", "export function each(f: (n: number) => void) {\n  f(5);\n}\n");
        let source = "import { each } from './vendor';\nfunction unused(n: number) {\n  return -n; // @unused\n}\n\
                      export function show(n: number): number {\n  const v = n * 2; // @show\n  return v;\n}\n\
                      each(show); // @each\n";
        bench.project.write("app.ts", source);
        let flags = ["app.ts", "--bundle", "--sourcemap", "--outfile=out.js"];
        run(command(tool("npm/node_modules/.bin/esbuild")).args(flags).current_dir(bench.project.root()));
        for (file, old, new) in [
            ("out.js", "out.js.map", "out.js.map?v=1"),
            ("out.js.map", "\"sources\"", "\"ignoreList\": [0], \"sources\""),
        ] {
            bench.project.write(file, fs::read_to_string(bench.project.path(file)).unwrap().replace(old, new));
        }
        let breakpoints = [bench.at("app.ts", "@unused"), bench.at("app.ts", "@each")];
        let report = bench.debug("node out.js", json!({"breakpoints": breakpoints}));
        bench.assert_stop(&report, "breakpoint", "app.ts", "@each");
        bench.assert_stop(&bench.go("step_into"), "step", "app.ts", "@show");
        assert_has(&bench.trace("node out.js", "show"), json!({"complete": true, "returned": "10"}));
    });
}
