//! Locals, previews and large values.

use serde_json::json;

use super::on_each_node;
use crate::support::{assert_contains, assert_has, eventually};

#[test]
fn locals_merge_loop_catch_argument_and_closure_scopes() {
    on_each_node("plain", |bench| {
        let report = bench.debug_to("node scopes.js", "scopes.js", "@catch");
        let expected = json!({
            "factor2": "6", "caught": "Error: planted", "item": "5", "items": "[5]", "factor": "3", "limit": "100",
        });
        assert_eq!(report["locals"], expected);
        bench.client.eval("factor = 11");
        let after = bench.client.call("get_local_variables", json!({"names": ["factor"]}));
        assert_has(&after["variables"], json!([{"value": "11"}]));
    });
}

#[test]
fn previews_show_contents_and_run_no_getters() {
    on_each_node("plain", |bench| {
        let report = bench.debug_to("node scopes.js", "scopes.js", "@previews");
        let expected = json!({
            "object": r"{a: 1, nested: {b: [true, null]}, 'two words': 'it\'s'}",
            "map": "Map(1) {'k' => {v: 1}}",
            "set": "Set(2) {1, 'two'}",
            "error": "RangeError: too far",
            "promises": "[Promise {<fulfilled> 7}, Promise {<pending>}]",
            "lazy": "{costly: [Getter]}",
            "proxy": "Proxy({x: 1})",
            "account": "Account {#balance: 250, owner: 'Ada'}",
            "match": "['b', 'b', index: 1, input: 'ab', groups: {last: 'b'}]",
            "module": "Map(0) {max: 3}",
            "__keys": "Map Iterator {<contents unknown>}",
            "odd": r"[-0, 10n, NaN, Symbol(s), 1970-01-01T00:00:00.000Z, Buffer(2) [1, 2], '\ud800']",
        });
        assert_has(&report["locals"], expected);
        assert_contains(report["locals"]["loop"].clone(), "{name: 'loop', self: {name: 'loop'");
        assert_contains(
            bench.client.fail("evaluate_expression", json!({"expression": r"throw Error('x\ud800')"})),
            "x",
        );
        let inside = bench.go("step_into");
        assert_has(&inside["locals"], json!({"this": "Account {#balance: 250, owner: 'Ada'}"}));
        assert_eq!(bench.client.eval("this.#balance + 1"), "251");
        assert_contains(bench.go("continue_execution")["output"].clone(), "reads=0");
    });
}

#[test]
fn large_values_under_a_deep_stack_are_paged() {
    on_each_node("plain", |bench| {
        let report = bench.debug_to("node scopes.js", "scopes.js", "@big");
        assert_contains(report["locals"]["many"].clone(), "[0, 2, 4");
        let client = &bench.client;
        let many = client.call("evaluate_expression", json!({"expression": "many"}));
        let last = client.call("get_variables", json!({"scope": many["variablesReference"], "offset": 999_999}));
        assert_has(&last["variables"], json!([{"name": "999999", "value": "1999998"}]));
        let end = client.call("evaluate_expression", json!({"expression": "text", "offset": 9_999_990}));
        assert_contains(end["result"].clone(), "abEND");
        let frames = client.call("get_stack_trace", json!({"offset": 800}));
        let level = json!({"expression": "level", "frameId": frames["stackFrames"][0]["id"]});
        assert_has(&client.call("evaluate_expression", level), json!({"result": "101"}));
    });
}

#[test]
fn an_endless_evaluation_is_ended_and_close_does_not_wait_for_one() {
    on_each_node("plain", |bench| {
        bench.debug_to("node scopes.js", "scopes.js", "@catch");
        let processes = crate::support::descendants(bench.client.pid());
        let error = bench.client.fail("evaluate_expression", json!({"expression": "for (;;) {}", "timeout": 300}));
        assert_contains(error, "evaluat");
        let factor = json!({"expression": "factor"});
        let answer = eventually("an answer", || bench.client.try_call("evaluate_expression", factor.clone()).ok());
        assert_has(&answer, json!({"result": "3"}));
        bench.client.begin("evaluate_expression", json!({"expression": "for (;;) {}", "timeout": 600_000}));
        bench.client.call("close_debug_session", json!({}));
        crate::support::assert_gone(&processes);
    });
}

#[test]
fn looking_runs_none_of_the_programs_code() {
    on_each_node("plain", |bench| {
        let report = bench.debug_to("node traps.js", "traps.js", "@look");
        assert_has(&report["locals"], json!({"pattern": "/a/g", "this": "Proxy({})"}));
        bench.client.call("get_local_variables", json!({}));
        bench.go("step_over");
        assert_eq!(bench.go("continue_execution")["output"], "ran: []\n");
        assert_eq!(bench.trace("node traps.js", "look")["returned"], "0");
        let mut probe = bench.at("traps.js", "@look");
        probe["expressions"] =
            json!(["this", "pattern", "bytes", "error", "traced", "heir", "listLike", "hidden", "fake"]);
        assert_eq!(bench.run("trace_values", "node traps.js", json!({"probes": [probe]}))["output"], "ran: []\n");
    });
}

#[test]
fn a_to_json_of_all_arrays_and_objects_is_never_called() {
    super::on_one_node("node22", "plain", |bench| {
        let source = "let calls = 0;
            for (const { prototype } of [Array, Object]) prototype.toJSON = () => ++calls;
            function fill(list) {
              for (let n = 0; n < 4; n++) {
                list.push(n);
              }
              return list;
            }
            fill([]);
            delete Object.prototype.toJSON;
            const secretive = new (class { #field = [1]; })();
            console.log('calls', calls, !secretive);";
        bench.project.write("json.js", source);
        let probe = json!({"file": bench.project.path("json.js"), "line": 7, "expressions": ["list"]});
        let private = json!({"file": probe["file"], "line": 12, "expressions": ["secretive", "calls"]});
        let reply = bench.run("trace_values", "node json.js", json!({"probes": [probe, private]}));
        assert_has(&reply["probes"][0], json!({"rows": [[1, "[0, 1, 2, 3]"]]}));
        assert_contains(reply["probes"][1]["rows"][0][1].clone(), "#field: [1]");
        assert_has(&reply["probes"][1]["rows"][0][2], json!("0"));
        let reply = bench.run("trace_calls", "node json.js", json!({}));
        assert_has(&reply, json!({"calls": [{"returned": "[0, 1, 2, 3]"}], "output": "calls 0 false\n"}));
        assert_has(&bench.trace("node json.js", "fill"), json!({"complete": true, "returned": "[0, 1, 2, 3]"}));
    });
}
