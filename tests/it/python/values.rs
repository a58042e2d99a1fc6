//! Previews, evaluation, and values too large or too slow to show whole.

use serde_json::{Value, json};

use super::{assert_stop, at, client, debug, finish};
use crate::support::{assert_contains, assert_has, eventually, program};

#[test]
fn previews_show_fields_and_change_nothing() {
    let Some(client) = client() else { return };
    let report = debug(&client, "python values.py shapes", &[at("values.py", "@shapes")]);
    let expected = json!({
        "pair": "Pair(a=1, b=Slotted(left=2))",
        "box": "Box(content=Slotted(left=[1, (2,)]), sealed=False)",
        "shy": "Shy({'note': '<byte at 0x1f>'})",
        "counts": "defaultdict({'a': 1})",
        "loop": "[[…]]",
        "broken": "Broken()",
        "lazy": "<generator object shapes.<locals>.<genexpr>>",
        "callback": "<function shapes>",
    });
    assert_eq!(report["locals"], expected);
    assert_eq!(finish(&client, 0)["output"], "[0, 1, 2] 3 [1, (2,)]\n");
}

#[test]
fn arrays_and_tables_say_their_shape_and_type_first() {
    let Some(client) = client() else { return };
    let locals = &debug(&client, "python tables.py", &[at("tables.py", "@cell")])["locals"];
    for (name, start) in [
        ("grid", "ndarray(shape=(200, 300), dtype=float32, data=[[0.0, 0.0, "),
        ("sales", "DataFrame(shape=(1000, 2), dtypes={'id': int64, 'price': float64}, index=[0, 1, "),
    ] {
        assert!(locals[name].as_str().unwrap().starts_with(start), "{locals}");
    }
    let series = "Series(shape=(2,), dtype=float64, name='price', index=[1, 2], data=[1.5, 3.0])";
    assert_eq!(client.eval("sales.price.iloc[1:3]"), series);
    assert_eq!(
        client.eval("np.ma.array([1, 2], mask=[0, 1])"),
        "MaskedArray(shape=(2,), dtype=int64, data=[1, masked])"
    );
    let scope = &client.call("evaluate_expression", json!({"expression": "sales"}))["variablesReference"];
    let parts = &client.call("get_variables", json!({"scope": scope}))["variables"];
    assert_has(parts, json!([{"name": "index"}, {"name": "'id'"}, {"name": "'price'", "type": "Series"}]));
}

#[test]
fn evaluation_reads_and_writes_the_frame() {
    let Some(client) = client() else { return };
    debug(&client, "python values.py shapes", &[at("values.py", "@shapes")]);
    assert_eq!(client.eval("[pair.a + n for n in range(limit)]"), "[1, 2, 3]");
    assert_eq!(client.eval("import math\nmath.isqrt(81)"), "9");
    assert_eq!(client.eval("lazy = 'ab'"), "'ab'");
    assert_eq!(client.eval("limit += 4"), "7");
    assert_eq!(client.call("set_variable", json!({"name": "box.content.left[0]", "value": "5"}))["value"], "5");
    let failure = |expression: &str| client.fail("evaluate_expression", json!({"expression": expression}));
    assert_contains(failure("missing + 1"), "NameError: name 'missing' is not defined");
    assert_contains(failure("1 +"), "SyntaxError");
    assert_contains(failure("sys.exit(3)"), "SystemExit");
    assert_contains(failure("del pair"), "cannot delete pair");
    let endless = json!({"expression": "while True: pass", "timeout": 100});
    assert_contains(client.fail("evaluate_expression", endless), "timed out");
    eventually("an answer", || client.try_call("evaluate_expression", json!({"expression": "limit"})).ok());
    assert_eq!(finish(&client, 0)["output"], "['a', 'b'] 7 [5, (2,)]\n");
}

#[test]
fn huge_values_are_paged_to_their_end() {
    let Some(client) = client() else { return };
    let report = debug(&client, "python values.py huge", &[at("values.py", "@huge")]);
    assert!(report.to_string().len() < 4096, "{report}");
    let tail = |name: &str, offset: u64| -> Value {
        let scope = &client.call("evaluate_expression", json!({"expression": name}))["variablesReference"];
        client.call("get_variables", json!({"scope": scope, "offset": offset}))["variables"].clone()
    };
    assert_has(&tail("numbers", 999_998), json!([{"name": "999998", "value": "999998"}, {"value": "999999"}]));
    assert_has(&tail("table", 99_999), json!([{"name": "'k99999'", "value": "99999"}]));
    let end = client.call("evaluate_expression", json!({"expression": "text", "offset": 9_999_990}));
    assert_contains(end["result"].clone(), "0123456789the end");

    let page = |offset: u64| {
        let expression = "numbers.append(0) or text";
        client.call("evaluate_expression", json!({"expression": expression, "offset": offset}));
        client.eval("len(numbers)")
    };
    assert_eq!(page(0), page(50_000), "a later page runs nothing");
}

#[test]
fn a_deep_stack_is_paged() {
    let Some(client) = client() else { return };
    let report = debug(&client, "python values.py deep", &[at("values.py", "@deep")]);
    assert_eq!(report["locals"], json!({"depth": "0"}));
    let outermost = &client.call("get_stack_trace", json!({"offset": 900}))["stackFrames"];
    assert_has(outermost, json!([{"name": "deep"}, {"name": "<module>"}]));
    let depth = client.call("evaluate_expression", json!({"expression": "depth", "frameId": outermost[0]["id"]}));
    assert_eq!(depth["result"], "900");
}

#[test]
fn an_example_in_a_docstring_is_not_taken_for_the_functions_head() {
    let Some(client) = client() else { return };
    let mut trace = json!({"command": "python values.py deep", "cwd": program("python"), "waitMs": 100_000});
    (trace["function"], trace["call"]) = ("deep".into(), 901.into());
    assert_has(&client.call("trace_function", trace), json!({"args": {"depth": "0"}, "returned": "0"}));
}

#[test]
fn a_repr_that_sleeps_is_not_called() {
    let Some(client) = client() else { return };
    let report = debug(&client, "python values.py slow", &[at("values.py", "@slow")]);
    assert_stop(&report, "breakpoint", at("values.py", "@slow"));
    assert_eq!(report["locals"], json!({"value": "Slow()"}));
    client.call("close_debug_session", json!({}));
}
