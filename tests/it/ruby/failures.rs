//! Causes, the failures that RSpec does not raise in the example, and failed requests.

use serde_json::json;

use super::{assert_stop, at, client, go, typed};
use crate::python::requests::Site;
use crate::support::{assert_contains, assert_has, require, tool};

#[test]
fn each_cause_has_its_place() {
    let Some(client) = client() else { return };
    let report = client.until_stop("debug_command", typed("ruby failing/chained.rb", &[]));
    let mut place = at("ruby/failing/chained.rb", "@parse");
    place["function"] = "Object#parse".into();
    let first = json!({"type": "ArgumentError", "location": place, "cause": null});
    let second = json!({"message": "no port", "location": at("ruby/failing/chained.rb", "@load"), "cause": first});
    assert_has(&report["exception"], json!({"message": "bad config", "cause": second}));
}

#[test]
fn aggregated_failures_and_mocks_stop_once_in_their_examples() {
    let Some(client) = client().filter(|_| require("rspec")) else { return };
    let command = format!("GEM_PATH='{}:' ruby failing/quiet_spec.rb", tool("rspec"));
    let mut report = client.until_stop("debug_command", typed(&command, &[]));
    for (marker, test, n, message) in [
        ("@aggregates", "Cart aggregates", "5", "expected: 6"),
        ("@block", "aggregates a block", "1", "expected: 2"),
        ("@missed", "misses a message", "2", "received: 0 times"),
        ("@both", "misses one while aggregating", "3", "received: 0 times"),
        ("@any", "misses any instance", "4", "Exactly one instance"),
        ("@arguments", "gets other arguments", "6", "unexpected arguments"),
    ] {
        assert_stop(&report, "exception", "ruby/failing/quiet_spec.rb", marker);
        assert_has(&report["locals"], json!({"n": n}));
        assert_contains(report["test"].clone(), test);
        assert_contains(report["exception"]["message"].clone(), message);
        report = go(&client, "continue_execution");
    }
    assert_has(&report, json!({"exitCode": 1}));
    assert_contains(report["output"].clone(), "8 examples, 6 failures, 1 pending");
}

#[test]
fn a_failed_rack_request_stops_once() {
    let Some(client) = client().filter(|_| require("rack")) else { return };
    let rack = tool("rack");
    let mut launch = typed(&format!("GEM_PATH='{rack}/gems:' ruby -I '{rack}/lib' failing/site.rb"), &[]);
    launch["breakOnExceptions"] = "requests".into();
    let site = Site::start(&client, launch);
    for app in ["bare", "shown", "sinatra"] {
        for (how, raised) in [("unhandled", "KeyError"), ("handled", "Broken")] {
            let (location, locals) = (at("ruby/failing/site.rb", "@raise"), json!({"how": format!("\"{how}\"")}));
            let stop = json!({"location": location, "exception": {"type": raised}, "locals": locals});
            site.assert_stops_once(&format!("/{app}/{how}"), stop);
        }
        site.assert_passes(&format!("/{app}/missing"), "404");
    }
}
