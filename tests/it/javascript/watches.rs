//! `watch_value` across the end of a `finally`, where V8 does not pause.

use serde_json::{Value, json};

use super::{Bench, on_each_node, on_one_node};
use crate::support::{assert_contains, assert_has};

const FILE: &str = "cleanups.js";

#[track_caller]
fn watch(bench: &Bench, from: &str, expression: &str) -> Value {
    bench.debug_to("node cleanups.js", FILE, from);
    bench.client.call("watch_value", json!({"expression": expression, "waitMs": 100_000}))
}

#[test]
fn the_writer_is_named_though_its_variable_is_gone_or_hidden_at_the_next_stop() {
    on_each_node("plain", |bench| {
        for (from, expression, writer, after) in [
            ("@fails", "xs", "@stores", "[0, 5]"),
            ("@returns", "n", "@doubles", "6"),
            ("@calls", "n", "@result", "4"),
            ("@relays", "n", "@relayed", "8"),
            ("@hides", "n", "@hides", "4"),
            ("@main", "box.open", "@closes", "false"),
            ("@main", "n", "@main", "7"),
        ] {
            let found = &watch(bench, from, expression)["watch"];
            assert_has(found, json!({"changed": true, "after": after}));
            assert_has(found, bench.at(FILE, writer));
        }
    });
}

#[test]
fn a_write_that_cannot_be_seen_or_placed_is_said_to_be_so() {
    on_one_node("node22", "plain", |bench| {
        let reply = watch(bench, "@pops", "n");
        assert_has(&reply, json!({"complete": false, "notCompared": ["n"], "watch": {"changed": null}}));
        let reply = watch(bench, "@either", "box.size");
        assert_has(&reply["watch"], bench.at(FILE, "@either"));
        assert_contains(reply["warning"].clone(), "Either may have made a change");
    });
}

#[test]
fn a_call_that_throws_gives_its_variable_nothing() {
    on_one_node("node22", "plain", |bench| {
        bench.debug_to("node cleanups.js throws", FILE, "@relays");
        let reply = bench.client.call("watch_value", json!({"expression": "n", "waitMs": 100_000}));
        assert_has(&reply, json!({"complete": null, "watch": {"changed": false}}));
    });
}
