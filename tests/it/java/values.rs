//! Previews and expressions.

use serde_json::json;

use super::{at, debug, resume};
use crate::support::{Client, assert_contains, assert_gone, assert_has, descendants, eventually};

fn stopped() -> Option<Client> {
    let (client, _) = debug("Values", json!({"breakpoints": [at("Values.java", "here")]}))?;
    // On a busy machine the report does not wait for so many locals, and reads are refused until they have come.
    eventually("the locals", || client.try_call("evaluate_expression", json!({"expression": "n + 0"})).ok());
    Some(client)
}

#[test]
fn previews_are_readable_and_run_none_of_the_users_code() {
    let Some(client) = stopped() else { return };
    for (name, preview) in [
        ("letter", "'é'"),
        ("boxed", "1000"),
        ("text", r#""héllo\n""#),
        ("numbers", "[1, 2, 3]"),
        ("point", "Point[x=1, y=2]"),
        ("colour", "GREEN"),
        ("ring", "Node(id=1, next=Node(…))"),
        ("list", r#"["a", "b"]"#),
        ("linked", "[5, 6, 0]"),
        ("map", r#"{"k": [1]}"#),
        ("map.keySet()", r#"["k"]"#),
        ("tree", r#"{1: "a", 2: "b", 3: "c"}"#),
        ("concurrent", r#"{"p": Point[x=1, y=2]}"#),
        ("set", r#"["z", "y"]"#),
        ("deque", "[1, 2, 3]"),
        ("maybe", r#"Optional("x")"#),
        ("builder", r#""日本""#),
        ("price", "19.90"),
        ("day", "2024-02-29"),
        // Node.toString would have raised it.
        ("calls", "3"),
    ] {
        assert_eq!(client.eval(name), preview, "{name}");
    }
    let many = client.call("evaluate_expression", json!({"expression": "many"}));
    assert_contains(many["result"].clone(), "19, …999980 more]");
    let page = client.call("get_variables", json!({"scope": many["variablesReference"], "offset": 999_998}));
    assert_has(&page, json!({"variables": [{"name": "[999998]", "value": "999998"}, {"value": "999999"}]}));
}

#[test]
fn expressions_follow_the_language() {
    let Some(client) = stopped() else { return };
    for (expression, result) in [
        ("n / 2", "3"),
        ("n / 2.0", "3.5"),
        ("big + 1", "-9223372036854775808"),
        ("Integer.MAX_VALUE + n", "-2147483642"),
        ("-n >>> 28", "15"),
        ("(char) (letter + 1)", "'ê'"),
        ("n > 5 && !(boxed < 1000) || none.id == 0", "true"),
        ("n == 7 ? 1 : 2.0", "1.0"),
        ("kind(small) + kind(big) + kind(boxed) + kind(hidden) + kind(text)", r#""intlongIntegerObjectString""#),
        ("kind(1, 2, 3)", r#""varargs 2""#),
        ("max(n, 9L)", "9"),
        ("linked.indexOf(0)", "2"),
        ("list.get(1).toUpperCase()", r#""B""#),
        (r#"String.format("%d-%s", n, colour)"#, r#""7-GREEN""#),
        (r#""" + ring + n + 1"#, r#""node 171""#),
        (r#"copy == "abc""#, "false"),
        (r#"copy.equals("abc") && list.get(0) == "a""#, "true"),
        ("hidden instanceof CharSequence && !(hidden instanceof Point)", "true"),
        ("((String) hidden).length() + numbers.length + numbers[2]", "14"),
        ("new Point(3, 4)", "Point[x=3, y=4]"),
        ("colour == Colour.GREEN", "true"),
        ("java.time.Duration.ofMinutes(2).toSeconds()", "120"),
        ("small += 1", "-128"),
        ("n++", "7"),
        ("numbers[1] = 9", "9"),
        (r#"text = "bye""#, r#""bye""#),
        ("boxed = 4", "4"),
    ] {
        assert_eq!(client.eval(expression), result, "{expression}");
    }
    for (expression, complaint) in [
        ("nope", "Cannot find nope"),
        ("none.id", "none is null"),
        ("n +", "Syntax error"),
        ("n / 0", "/ by zero"),
        ("numbers[3]", "out of bounds for length 3"),
        (r#"n = "a""#, "Cannot assign java.lang.String to int"),
        ("(Point) hidden", "ClassCastException"),
        ("kind(null)", "ambiguous"),
        (r#"Integer.parseInt("z")"#, "NumberFormatException"),
        ("new Object() {}", "Not supported in expressions: anonymous class"),
    ] {
        assert_contains(client.fail("evaluate_expression", json!({"expression": expression})), complaint);
    }
    assert_has(&resume(&client, "continue_execution"), json!({"exitCode": 0, "output": "8 bye 9 4\n"}));
}

#[test]
fn a_call_that_never_returns_still_lets_the_session_close() {
    let Some(client) = stopped() else { return };
    let processes = descendants(client.pid());
    client.fail("evaluate_expression", json!({"expression": "forever()", "timeout": 1500}));
    client.call("close_debug_session", json!({}));
    assert_gone(&processes);
}
