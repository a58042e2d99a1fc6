//! The output resource and its subscriptions, in both eras.

use serde_json::{Value, json};

use super::{assert_closes_subscription, modern};
use crate::support::{Client, Project, Server, assert_contains, assert_has, eventually, require, signal};

const UPDATED: &str = "notifications/resources/updated";
const LIST_CHANGED: &str = "notifications/resources/list_changed";
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// Starts a program that prints 2,000 lines for each line of input, and gives its resource.
fn start_echo(client: &Client, project: &Project) -> Value {
    project.write(
        "echo.py",
        "while True:\n    word = input()\n    for n in range(2000):\n        print(word, n, flush=True)\n",
    );
    let report = client.call("debug_command", json!({"command": "python echo.py", "cwd": project.root()}));
    format!("debug://sessions/{}/output", report["sessionId"].as_str().unwrap()).into()
}

fn print(client: &Client, uri: &Value, word: &str) {
    client.call("write_stdin", json!({"text": format!("{word}\n"), "waitMs": 0}));
    eventually("the output", || {
        let read = client.request("resources/read", json!({"uri": uri}));
        read["result"]["contents"][0]["text"].as_str().unwrap().contains(&format!("{word} 1999\n")).then_some(())
    });
}

fn count(client: &Client, method: &str) -> usize {
    client.unread().iter().filter(|message| message["method"] == method).count()
}

#[test]
fn a_legacy_subscriber_gets_coalesced_updates_until_it_unsubscribes() {
    if !require("python") {
        return;
    }
    let (client, project) = (Client::start(), Project::new());
    let uri = start_echo(&client, &project);
    client.receive_where(|message| message["method"] == LIST_CHANGED);
    assert_has(&client.request("resources/list", json!({}))["result"], json!({"resources": [{"uri": uri}]}));
    assert_eq!(client.request("resources/subscribe", json!({"uri": uri}))["result"], json!({}));
    print(&client, &uri, "first");
    assert_eq!(client.receive_where(|message| message["method"] == UPDATED)["params"], json!({"uri": uri}));

    client.request("resources/unsubscribe", json!({"uri": uri}));
    let updates = count(&client, UPDATED);
    assert!(updates < 200, "{updates} updates for 2,000 lines");
    print(&client, &uri, "second");
    client.call("close_debug_session", json!({}));
    client.receive_where(|message| message["method"] == LIST_CHANGED);
    client.request("ping", json!({}));
    assert_eq!(count(&client, UPDATED), updates);
}

#[test]
fn a_modern_listener_hears_only_what_it_asked_for_until_it_cancels() {
    if !require("python") {
        return;
    }
    let (client, project) = (Server::new().spawn(), Project::new());
    let uri = start_echo(&client, &project);
    let listen = |filter: Value| client.send_request("subscriptions/listen", modern(json!({"notifications": filter})));
    let next = |id: u64| client.receive_where(|message| message["params"]["_meta"][SUBSCRIPTION] == id);
    let outputs = listen(json!({"resourceSubscriptions": [uri, "debug://other"], "toolsListChanged": true}));
    let acknowledged = next(outputs);
    assert_eq!(acknowledged["method"], "notifications/subscriptions/acknowledged");
    assert_eq!(acknowledged["params"]["notifications"], json!({"resourceSubscriptions": [uri]}));
    print(&client, &uri, "first");
    assert_has(&next(outputs), json!({"method": UPDATED, "params": {"uri": uri}}));

    client.cancel(outputs);
    let list = listen(json!({"resourcesListChanged": true}));
    next(list);
    let updates = count(&client, UPDATED);
    print(&client, &uri, "second");
    client.call("close_debug_session", json!({}));
    assert_eq!(next(list)["method"], LIST_CHANGED);
    client.request("ping", json!({}));
    assert_eq!(count(&client, UPDATED), updates);
}

#[test]
fn a_server_that_ends_closes_the_subscriptions_that_were_not_cancelled() {
    for by_signal in [false, true] {
        let client = Server::new().spawn();
        let listen = || client.send_request("subscriptions/listen", modern(json!({"notifications": {}})));
        let (cancelled, kept) = (listen(), listen());
        client.cancel(cancelled);
        client.request("ping", json!({}));
        assert_eq!(
            [client.receive(), client.receive()].map(|ack| ack["params"]["_meta"][SUBSCRIPTION] == kept),
            [false, true]
        );
        if by_signal {
            signal(client.pid(), "TERM")
        } else {
            client.close_stdin()
        }
        assert_closes_subscription(kept, || client.receive());
        assert!(client.wait_for_exit().success());
        assert_eq!(client.unread(), [] as [Value; 0]);
    }
}

#[test]
fn a_list_refuses_a_cursor_that_it_never_gave() {
    let client = Client::start();
    for method in ["tools/list", "prompts/list", "resources/list", "resources/templates/list"] {
        for params in [json!({"cursor": "page-2"}), json!({"cursor": 2}), modern(json!({"cursor": "page-2"}))] {
            assert_eq!(client.request(method, params)["error"]["code"], -32602, "{method}");
        }
        for none in [json!(null), json!("")] {
            assert!(client.request(method, json!({"cursor": none}))["result"].is_object(), "{method}");
        }
    }
}

#[test]
fn an_unknown_resource_has_each_eras_error_code() {
    let client = Client::start();
    let params = json!({"uri": "debug://sessions/none/output"});
    for method in ["resources/read", "resources/subscribe"] {
        assert_has(&client.request(method, params.clone())["error"], json!({"code": -32002, "data": params}));
    }
    let error = &client.request("resources/read", modern(params))["error"];
    assert_eq!(error["code"], -32602);
    assert_contains(error["message"].clone(), "resources/list");
}
