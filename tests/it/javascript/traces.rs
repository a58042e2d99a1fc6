//! Traces and steps through returns, blocks, exceptions and suspensions that V8 does not show.

use serde_json::{Value, json};

use super::{Bench, on_each_node, on_one_node};
use crate::support::{Project, assert_contains, assert_has};

/// Each step as its line, then what it changed, yielded and raised.
fn steps(reply: &Value) -> String {
    let describe = |step: &Value| {
        let mut text = step["line"].to_string();
        for (name, value) in step["changed"].as_object().into_iter().flatten() {
            text += &format!(" {name}={}", value.as_str().unwrap());
        }
        for (mark, value) in [('>', &step["yielded"]), ('!', &step["raised"]["message"])] {
            text += &value.as_str().map(|value| format!(" {mark}{value}")).unwrap_or_default();
        }
        text
    };
    reply["steps"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_trace(bench: &Bench, arguments: Value, expected: &str, returned: &str) {
    let reply = bench.run("trace_function", "node ways.js", arguments);
    assert_has(&reply, json!({"complete": true, "returned": returned, "raised": null}));
    assert_eq!(steps(&reply), expected);
}

#[test]
fn returns_from_loops_and_through_finally_have_their_values() {
    on_each_node("plain", |bench| {
        assert_trace(bench, json!({"function": "find"}), "5 x=1, 6, 5 x=2, 6 xs=2", "20");
        assert_trace(bench, json!({"function": "cleans"}), "10 c=0, 12 c=1, 14 c=5", "1");
        assert_trace(bench, json!({"function": "delegates"}), "18 x=3", "3");
    });
}

#[test]
fn a_closure_that_a_block_calls_last_changes_the_blocks_variable() {
    on_one_node("node22", "plain", |bench| {
        let project = Project::new();
        let source = "function bumps() {\n  {\n    let n = 1;\n    const bump = () => n++;\n    bump();\n  }\n  \
            return 0;\n}\nbumps();\n";
        let command = format!("node '{}'", project.write("bumps.js", source));
        let reply = bench.run("trace_function", &command, json!({"function": "bumps"}));
        assert_eq!(steps(&reply), "3 n=1, 4 bump=[Function bump], 5 n=2, 7");
    });
}

#[test]
fn a_closure_that_ends_in_a_finally_is_not_credited_with_its_callers_assignment() {
    on_one_node("node22", "plain", |bench| {
        let source = "let seen = 1;\nconst xs = [0];\nfunction inner() {\n  try {\n    return 5;\n  } finally {\n    \
            xs[0] = (seen + 1) * 2;\n  }\n}\nseen = inner();\n";
        bench.project.write("late.js", source);
        assert_eq!(steps(&bench.trace("node late.js", "inner")), "5, 7 xs=[4]");
    });
}

#[test]
fn a_caller_has_its_changes_when_an_exception_leaves_it_from_a_callees_finally() {
    on_one_node("node22", "plain", |bench| {
        let source = "function inner(xs) {\n  xs[0] = 1;\n  throw new Error('up');\n}\n\
            function middle(xs) {\n  try {\n    inner(xs);\n  } finally {\n    xs[1] = 2;\n  }\n}\n\
            function outer(xs) {\n  middle(xs);\n}\ntry {\n  outer([0, 0]);\n} catch {\n  console.log('caught');\n}\n";
        bench.project.write("again.js", source);
        let reply = bench.run("trace_function", "node again.js", json!({"function": "outer", "depth": 2}));
        assert_has(&reply["steps"][0], json!({"line": 13, "changed": {"xs": "[1, 2]"}, "raised": {"message": "up"}}));
    });
}

#[test]
fn a_comparison_shows_the_outer_variable_once_its_namesake_has_ended() {
    on_one_node("node22", "plain", |bench| {
        let source = "function pick(word) {\n  let n = 1;\n  {\n    let n = 7;\n    n++;\n  }\n  n = word.length;\n  \
            return n;\n}\npick(process.argv[2]);\n";
        bench.project.write("pick.js", source);
        let reply =
            bench.run("compare_runs", "node pick.js a", json!({"otherCommand": "node pick.js ab", "function": "pick"}));
        assert_has(&reply["divergence"], json!({"line": 7, "a": {"n": "1"}, "b": {"n": "2"}}));
    });
}

#[test]
fn a_call_that_ends_unseen_is_not_credited_with_what_its_caller_stores_in_an_object() {
    on_one_node("node22", "plain", |bench| {
        let source = "function first(box) {\n  for (const x of box.xs) {\n    return x;\n  }\n}\n\
            function count(box, log) {\n  try {\n    return 5;\n  } finally {\n    box.n += 1;\n  }\n}\n\
            function pass(box) {\n  for (const x of box.xs) return inner(box);\n}\n\
            function inner(box) {\n  for (const x of box.xs) {\n    return x;\n  }\n}\n\
            const box = { xs: [7], n: 0 };\nbox.a = first(box);\nbox.b = count(box, []);\nbox.c = pass(box);\n";
        bench.project.write("late.js", source);
        assert_eq!(steps(&bench.trace("node late.js", "first")), "2 x=7, 3");
        assert_eq!(steps(&bench.trace("node late.js", "inner")), "17 x=7, 18");
        let reply = bench.trace("node late.js", "count");
        assert!(steps(&reply).starts_with("8, 10 box=<unknown"), "{reply}");
        assert_eq!(reply["notCompared"], json!(["box"]), "{reply}");
    });
}

#[test]
fn a_result_that_cannot_be_seen_is_said_to_be_unknown() {
    on_one_node("node22", "plain", |bench| {
        let reply =
            bench.run("compare_runs", "node ways.js", json!({"otherCommand": "node ways.js", "function": "pops"}));
        assert_contains(reply["results"]["a"]["returned"].clone(), "<unknown");
        assert_has(&reply, json!({"complete": false}));
        assert_ne!(reply["identical"], true, "{reply}");
    });
}

#[test]
fn changes_are_those_of_the_line_that_made_them() {
    on_one_node("node22", "plain", |bench| {
        let expected = "24 y=1, 25 x=2, 26 y=4, 27 y=5, 25 x=3, 26 y=9, 27 y=10, 25, 29";
        assert_trace(bench, json!({"function": "blocks"}), expected, "1");
        let reply = bench.trace("node ways.js", "deep");
        for (at, path, value) in [(2, "xs[400]", "-1"), (3, "o.a.b.c.d", "2"), (4, "o.m.get('k')[0][0]", "3")] {
            assert_eq!(reply["steps"][at]["changedPaths"], json!({path: value}), "{reply}");
        }
        assert!(reply["steps"][5]["changedPaths"]["o.s"].is_string(), "{reply}");
    });
}

#[test]
fn an_exception_belongs_to_the_frames_that_it_passes() {
    on_each_node("plain", |bench| {
        let expected = "41 r=0, 43 !bad 1, 35, 36 x=1, 37 !bad 1, 45 r=1, 47";
        assert_trace(bench, json!({"function": "catches", "depth": 1}), expected, "1");
    });
}

#[test]
fn generators_and_async_calls_are_told_from_their_twins() {
    on_each_node("plain", |bench| {
        assert_trace(bench, json!({"function": "counts"}), "59 >7, 60 i=1 >0, 60 i=2 >1, 62 i=-1", "undefined");
        assert_trace(bench, json!({"function": "task", "call": 2}), "71, 73 !no 2, 75 n=102, 77 x=102", "102");
        assert_trace(bench, json!({"function": "streams"}), "80 >1, 81, 82", "2");
        let reply = bench.run("trace_function", "node ways.js", json!({"function": "task", "depth": 1}));
        assert_has(&reply, json!({"complete": true, "returned": "101"}));
        assert_eq!(steps(&reply), "71, 65, 73 !no 1, 67, 68 !no 1, 75 n=101, 77 x=101");
    });
}

#[test]
fn a_call_that_opens_with_a_loop_is_counted_once_and_its_finally_is_seen() {
    on_each_node("plain", |bench| {
        let source = "const box = {\n  async drain(n) {\n    while (n > 0) n -= await 1;\n    try {\n      return n;\n    \
                      } finally {\n      this.a += 1;\n    }\n  },\n  a: 1,\n};\nbox.drain(3).then(() => box.drain(-1));\n";
        bench.project.write("drain.js", source);
        let reply = bench.run("trace_function", "node drain.js", json!({"function": "drain", "call": 2}));
        assert_has(&reply, json!({"complete": true, "args": {"n": "-1"}, "returned": "-1"}));
        assert_eq!(steps(&reply), "3, 5, 7 this={drain: [Function drain], a: 3}");
    });
}

#[test]
fn what_a_callee_does_is_seen_though_the_block_or_the_call_ends_with_it() {
    on_one_node("node22", "plain", |bench| {
        let source = "function push(xs) {\n  if (xs.push(0) > 1) throw new Error('full');\n  return 7;\n}\n\
                      function fill(xs) {\n  {\n    let n = 0;\n    n = push(xs);\n  }\n  push(xs);\n}\n\
                      try { fill([]); } catch {}\n";
        bench.project.write("fill.js", source);
        for (depth, expected) in [
            (0, "7 n=0, 8 n=7 xs=[0], 10 xs=[0, 0] !full"),
            (1, "7 n=0, 8 n=7 xs=[0], 2 xs=[0], 3, 10 xs=[0, 0] !full, 2 xs=[0, 0] !full"),
        ] {
            let reply = bench.run("trace_function", "node fill.js", json!({"function": "fill", "depth": depth}));
            assert_has(&reply, json!({"complete": true, "raised": {"message": "full"}}));
            assert_eq!(steps(&reply), expected);
        }
        let source = "function f(xs, n) {\n  const g = () => { try { xs.push(0); throw new Error('no'); } finally { xs.push(++n); } };\n  \
                      g();\n}\ntry { f([], 1); } catch {}\n";
        bench.project.write("late.js", source);
        assert_eq!(steps(&bench.trace("node late.js", "f")), "2 g=[Function g], 3 n=2 xs=[0, 2] !no");
    });
}

#[test]
fn a_step_ends_in_the_caller_however_the_call_ends() {
    on_each_node("plain", |bench| {
        let mut found = bench.at("ways.js", "@found");
        found["condition"] = "x == 2".into();
        let others = ["@cleans", "@declares", "@throws"].map(|marker| bench.at("ways.js", marker));
        bench.debug("node ways.js", json!({"breakpoints": [found, others[0]]}));
        bench.assert_stop(&bench.go("step_over"), "step", "ways.js", "@after");

        // V8 passes the end of a step that follows the removal of a function's last breakpoint.
        bench.assert_stop(&bench.go("continue_execution"), "breakpoint", "ways.js", "@cleans");
        bench.client.call("clear_breakpoints", json!({}));
        bench.assert_stop(&bench.go("step_over"), "step", "ways.js", "@tries");
        assert_has(&bench.go("step_out")["location"], json!({"function": "main"}));

        for breakpoint in &others[1..] {
            bench.client.call("set_breakpoint", breakpoint.clone());
        }
        bench.go("continue_execution");
        assert_has(&bench.go("continue_execution")["locals"], json!({"x": "3", "y": "<uninitialized>"}));
        assert_contains(bench.client.fail("evaluate_expression", json!({"expression": "y"})), "before initialization");
        bench.assert_stop(&bench.go("continue_execution"), "breakpoint", "ways.js", "@throws");
        bench.assert_stop(&bench.go("step_over"), "step", "ways.js", "@caught");
    });
}

#[test]
fn an_exception_that_a_callees_finally_cancels_is_not_raised() {
    on_each_node("plain", |bench| {
        let source = "function quiet(n) {\n  try {\n    throw new Error('no');\n  } finally {\n    if (n > 0) return n;\n  }\n}\n\
                      function f(n) {\n  try {\n    n = quiet(n) + 1;\n  } finally {\n    n += 10;\n  }\n  return n;\n}\n\
                      f(1);\ntry { f(0); } catch {}\n";
        bench.project.write("cancels.js", source);
        let reply = bench.trace("node cancels.js", "f");
        assert_has(&reply, json!({"complete": true, "returned": "12"}));
        assert_eq!(steps(&reply), "10 n=2, 12 n=12, 14");
        let reply = bench.run("trace_function", "node cancels.js", json!({"function": "f", "call": 2}));
        assert_has(&reply, json!({"complete": true, "raised": {"message": "no"}}));
        assert_has(&reply["steps"][0], json!({"line": 10, "raised": {"message": "no"}}));
    });
}

#[test]
fn a_loops_next_pass_is_seen_after_a_callee_that_ends_unseen() {
    on_each_node("plain", |bench| {
        let source = "function first(xs) {\n  for (const x of xs) return x;\n}\n\
                      function f(n) {\n  for (const e of [1, 2]) {\n    n = first([e]);\n  }\n  \
                      for (let i = 0; i < 2; i++) {\n    n = first([i]);\n  }\n  return n;\n}\nf(0);\n";
        bench.project.write("passes.js", source);
        let reply = bench.run("trace_function", "node passes.js", json!({"function": "f", "depth": 1}));
        let each = "5 e=1, 6 n=1, 2 x=1, 5 e=2, 6 n=2, 2 x=2, 5";
        assert_eq!(steps(&reply), format!("{each}, 8 i=0, 9 n=0, 2 x=0, 8 i=1, 9 n=1, 2 x=1, 8 i=2, 11"));
    });
}

#[test]
fn a_return_of_the_variable_just_assigned_is_a_step() {
    on_each_node("plain", |bench| {
        bench.project.write("bare.js", "function f(n) {\n  n += 1;\n  return n;\n}\nf(1);\n");
        assert_eq!(steps(&bench.trace("node bare.js", "f")), "2 n=2, 3");
    });
}

#[test]
fn what_is_cancelled_inside_a_finally_leaves_its_own_ending_as_it_was() {
    on_one_node("node22", "plain", |bench| {
        for (ending, expected) in [
            ("return 1", json!({"complete": true, "returned": "1", "raised": null})),
            ("throw new Error('outer')", json!({"complete": true, "raised": {"message": "outer"}})),
        ] {
            for inner in [
                "for (;;) {\ntry {\nreturn 2;\n} finally {\nbreak;\n}\n}",
                "for (const x of [1]) {\ntry {\nthrow new Error('inner');\n} finally {\ncontinue;\n}\n}",
                "try {\ntry {\nreturn 2;\n} finally {\nthrow new Error('inner');\n}\n} catch {\nn += 1;\n}",
            ] {
                let source = format!("function f(n) {{\ntry {{\n{ending};\n}} finally {{\n{inner}\nn += 1;\n}}\n}}\n");
                bench.project.write("nested.js", source + "try { f(0); } catch {}\n");
                assert_has(&bench.trace("node nested.js", "f"), expected.clone());
            }
        }
    });
}

#[test]
fn the_later_passes_of_a_loop_are_told_as_the_first_are() {
    on_each_node("plain", |bench| {
        let body = [
            "const a = id(1),\n      b = id(\n        id(a));",
            "box.xs\n      .map(id)\n      .pop();",
            "try {\n      box.absent();\n    } catch {\n      box.n = b;\n    }",
            "box.n = 0;",
        ];
        let source = format!(
            "function run(id, box) {{\n  for (let i = 0; i < 6; i++) {{\n    {}\n  }}\n}}\n",
            body.join("\n    ")
        );
        bench.project.write("loop.js", &(source + "run((x) => x, { xs: [1], n: 0 });\n"));
        let pass =
            "3 a=1, 5, 4 b=1, 6, 10 !box.absent is not a function, 12 box={xs: [1], n: 1}, 14 box={xs: [1], n: 0}";
        let passes: Vec<_> = (0..6).map(|i| format!("2 i={i}, {pass}")).collect();
        assert_contains(steps(&bench.trace("node loop.js", "run")), &passes.join(", "));
    });
}

#[test]
fn a_functions_own_variables_may_have_the_names_of_nodes_wrapper() {
    on_one_node("node22", "plain", |bench| {
        let program = "function pick(require) {\n  return choose(require);\n}\nfunction choose(key) {\n  \
            const exports = { a: 7 };\n  const module = { exports };\n  return module.exports[key];\n}\n\
            exports.a = pick('a');\n";
        bench.project.write("names.js", program);
        assert_has(&bench.trace("node names.js", "pick"), json!({"args": {"require": "'a'"}, "returned": "7"}));
        assert_eq!(steps(&bench.trace("node names.js", "choose")), "5 exports={a: 7}, 6 module={exports: {a: 7}}, 7");
        let report = bench.debug("node names.js", json!({"breakpoints": [{"file": "names.js", "line": 9}]}));
        assert_has(&report, json!({"location": {"line": 9}, "locals": {"exports": null, "module": null}}));
    });
}
