//! Bad and extreme input gets a clear error, and costs no debug session.

use serde_json::{Value, json};

use super::message;
use crate::support::{Client, Random, assert_contains, assert_has};

fn with_session() -> Client {
    let client = Client::start();
    client.call("create_debug_session", json!({"language": "mock"}));
    client.receive_where(|message| message["method"] == "notifications/resources/list_changed");
    client
}

fn answer(client: &Client, line: impl AsRef<[u8]>) -> Value {
    client.send_raw(&[line.as_ref(), b"\n"].concat());
    client.receive()
}

fn assert_unharmed(client: &Client) {
    assert_eq!(client.call("list_debug_sessions", json!({}))["count"], 1);
    assert_eq!(client.unread(), [] as [Value; 0]);
}

#[test]
fn each_mistake_gets_its_error_code() {
    let client = with_session();
    let call = |params: Value| message(7, "tools/call", params).to_string();
    let cases = [
        ("{not json".to_owned(), -32700, json!(null)),
        ("42".to_owned(), -32600, json!(null)),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.to_owned(), -32600, json!(null)),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#.to_owned(), -32600, json!(null)),
        (r#"{"jsonrpc":"1.0","id":"x","method":"ping"}"#.to_owned(), -32600, json!("x")),
        (r#"{"jsonrpc":"2.0","id":7}"#.to_owned(), -32600, json!(7)),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ping","params":{"a":"\ud800"}}"#.to_owned(), -32700, json!(7)),
        (message(7, "no/such", json!({})).to_string(), -32601, json!(7)),
        (call(json!([1])), -32602, json!(7)),
        (call(json!({})), -32602, json!(7)),
        (call(json!({"name": "no_such_tool"})), -32602, json!(7)),
        (call(json!({"name": "list_debug_sessions", "arguments": 5})), -32602, json!(7)),
    ];
    for (line, code, id) in cases {
        assert_has(&answer(&client, line), json!({"id": id, "error": {"code": code}}));
    }
    assert_eq!(answer(&client, b"\xff\xfe")["error"]["code"], -32700);
    assert_contains(client.fail("get_source_context", json!({"file": "x", "line": "seven"})), "line");
    assert_unharmed(&client);
}

/// MCP's schema allows an error without an id, but no id that is null.
#[test]
fn an_error_for_an_unreadable_id_has_none() {
    let client = with_session();
    for line in ["{not json", "42", "[]", r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#] {
        let refusal = answer(&client, line);
        assert!(refusal["error"].is_object() && refusal.get("id").is_none(), "{line}: {refusal}");
    }
}

#[test]
fn notifications_responses_and_blank_lines_get_no_answer() {
    let client = with_session();
    client.send(&json!({"jsonrpc": "2.0", "method": "no/such"}));
    client.send(&json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "close_debug_session"}}));
    client.send(&json!({"jsonrpc": "2.0", "id": 5, "result": {}}));
    client.cancel(999);
    client.send_raw(b"\n  \r\n");
    assert_unharmed(&client);
}

#[test]
fn ids_come_back_unchanged() {
    let client = Client::start();
    for id in [json!(0), json!(-3), json!(u64::MAX), json!(""), json!("7"), json!("é\n")] {
        assert_eq!(answer(&client, format!("{}\r", message(id.clone(), "ping", json!({}))))["id"], id);
    }
}

#[test]
fn a_request_may_be_8_mib_and_no_more() {
    let client = with_session();
    let padded = |length: usize| {
        let (start, end) = (r#"{"method":"ping","params":{"id":1,"pad":"\"}"#, r#""},"jsonrpc":"2.0","id":"big"}"#);
        format!("{start}{}{end}", "x".repeat(length - start.len() - end.len()))
    };
    assert_has(&answer(&client, padded(8 << 20)), json!({"id": "big", "result": {}}));
    for length in [(8 << 20) + 1, 20 << 20] {
        let refusal = answer(&client, padded(length));
        assert_eq!(refusal["id"], "big");
        assert_contains(refusal["error"]["message"].clone(), "8 MiB");
    }
    assert_unharmed(&client);
}

#[test]
fn nesting_is_refused_from_128_levels() {
    let client = with_session();
    let nested = |depth: usize| {
        let (open, close) = ("[".repeat(depth - 2), "]".repeat(depth - 2));
        format!(r#"{{"jsonrpc":"2.0","method":"ping","params":{{"a":{open}{close}}},"id":"deep"}}"#)
    };
    assert_eq!(answer(&client, nested(127))["result"], json!({}));
    for depth in [128, 500_000] {
        let refusal = answer(&client, nested(depth));
        assert_eq!(refusal["id"], "deep");
        assert_contains(refusal["error"]["message"].clone(), "128 levels");
    }
    assert_unharmed(&client);
}

#[test]
fn any_mangled_line_gets_at_most_one_well_formed_answer() {
    let client = with_session();
    let mut random = Random::new(1);
    let seeds = [
        message(1, "ping", json!({})),
        message("a", "resources/read", json!({"uri": "debug://sessions/é/output"})),
        message(2, "prompts/get", super::modern(json!({"name": "x"}))),
        json!([message(3, "resources/list", json!({}))]),
    ];
    for round in 0..3000 {
        let mut line = random.pick(&seeds).to_string().into_bytes();
        for _ in 0..=random.below(3) {
            let at = random.below(line.len());
            match random.below(4) {
                0 => drop(line.remove(at)),
                1 => line.insert(at, *random.pick(b"{}[]\",:\\0-e.")),
                2 => line[at] = random.bytes(1)[0],
                _ => line[at] = *random.pick(b"abc123"),
            }
        }
        line.retain(|byte| *byte != b'\n');
        client.send_raw(&[&line[..], b"\n"].concat());
        let shown = String::from_utf8_lossy(&line);
        let marker = format!("marker {round}");
        client.send(&message(marker.as_str(), "ping", json!({})));
        let first = client.receive();
        let parses = serde_json::from_slice::<Value>(&line).is_ok();
        if first["id"] == marker {
            assert!(parses, "no answer to {shown}");
            continue;
        }
        assert_ne!(first.get("result").is_some(), first.get("error").is_some(), "{shown}: {first}");
        assert_eq!(first["error"]["code"] == -32700, !parses, "{shown}: {first}");
        assert_ne!(first["error"]["code"], -32603, "{shown}: {first}");
        assert_eq!(client.receive()["id"], marker, "{shown}");
    }
    assert_unharmed(&client);
}
