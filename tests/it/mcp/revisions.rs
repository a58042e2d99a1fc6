//! Every revision, through one server.

use serde_json::{Value, json};

use super::{MODERN, hello, message, modern, reply_in};
use crate::support::{Client, Server, assert_contains, assert_has};

#[test]
fn each_legacy_revision_is_echoed_and_can_call_tools() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let client = Server::new().spawn();
        let result = &client.request("initialize", hello(revision))["result"];
        assert_has(result, json!({"protocolVersion": revision, "serverInfo": {"name": "mcp-debugger"}}));
        assert_has(&result["capabilities"], json!({"tools": {}, "prompts": {}, "resources": {"subscribe": true}}));
        assert_contains(result["instructions"].clone(), "debug_command");
        assert_eq!(client.request("ping", json!({}))["result"], json!({}));
        assert_eq!(client.call("list_debug_sessions", json!({}))["count"], 0);
    }
}

#[test]
fn initialize_answers_other_revisions_with_the_newest_that_has_a_handshake() {
    for revision in ["1999-01-01", MODERN] {
        let response = Server::new().spawn().request("initialize", hello(revision));
        assert_eq!(response["result"]["protocolVersion"], "2025-11-25");
    }
}

#[test]
fn modern_requests_need_no_handshake() {
    let client = Server::new().spawn();
    let discovered = &client.request("server/discover", modern(json!({})))["result"];
    assert_eq!(discovered["supportedVersions"][0], MODERN);
    assert_eq!(discovered["_meta"]["io.modelcontextprotocol/serverInfo"]["version"], env!("CARGO_PKG_VERSION"));
    for method in ["server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list"] {
        let result = &client.request(method, modern(json!({})))["result"];
        assert_has(result, json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}));
    }
    let create = json!({"name": "create_debug_session", "arguments": {"language": "mock"}});
    let response = client.request("tools/call", modern(create));
    assert_eq!(response["result"]["resultType"], "complete");

    // The era is each request's own: the next one is legacy, and sees the same session.
    let response = client.request("tools/call", json!({"name": "list_debug_sessions"}));
    assert_has(&response["result"], json!({"resultType": null, "structuredContent": null}));
    assert_eq!(reply_in(&response)["count"], 1);
}

#[test]
fn modern_requests_are_checked() {
    let client = Server::new().spawn();
    assert_eq!(client.request("server/discover", json!({}))["error"]["code"], -32602);
    for method in ["initialize", "ping", "resources/subscribe"] {
        assert_eq!(client.request(method, modern(json!({})))["error"]["code"], -32601, "{method}");
    }
    let mut future = modern(json!({}));
    future["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    let error = &client.request("tools/list", future)["error"];
    assert_has(error, json!({"code": -32022, "data": {"requested": "2099-01-01"}}));
    assert_eq!(error["data"]["supported"][0], MODERN);
}

#[test]
fn a_batch_gets_one_array_of_replies_in_the_revision_that_has_batches() {
    let client = Server::new().spawn();
    client.request("initialize", hello("2025-03-26"));
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    client.send(&json!([notification]));
    client.send(&json!([
        message("a", "tools/call", json!({"name": "list_debug_sessions"})),
        notification,
        message("b", "ping", json!({})),
        message("c", "initialize", hello("2025-03-26")),
        7,
    ]));
    let Value::Array(mut replies) = client.receive() else { panic!("expected an array") };
    replies.sort_by_key(|reply| reply["id"].to_string());
    let invalid = json!({"code": -32600});
    let expected = json!([{"id": "a"}, {"id": "b", "result": {}}, {"id": "c", "error": invalid}, {"error": invalid}]);
    assert_eq!(reply_in(&replies[0])["count"], 0);
    assert_has(&replies.into(), expected);
    client.send(&json!([]));
    assert_eq!(client.receive()["error"]["code"], -32600);
}

#[test]
fn later_revisions_refuse_batches() {
    let client = Client::start();
    client.send(&json!([message(1, "ping", json!({}))]));
    assert_contains(client.receive()["error"]["message"].clone(), "no batches");
}

#[test]
fn the_workflow_prompt_is_served() {
    let client = Client::start();
    assert_has(
        &client.request("prompts/list", json!({}))["result"],
        json!({"prompts": [{"name": "debugging-workflow"}]}),
    );
    let prompt = client.request("prompts/get", json!({"name": "debugging-workflow"}));
    assert_contains(prompt["result"]["messages"][0]["content"]["text"].clone(), "debug_command");
    assert_eq!(client.request("prompts/get", json!({"name": "other"}))["error"]["code"], -32602);
}
