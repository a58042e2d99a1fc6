//! The same questions, with the same answers, in every language.

use serde_json::{Value, json};

use super::{WAIT_MS, launch, runner, values_of};
use crate::support::{Client, Project, assert_has, line_of};

struct Calls {
    client: Client,
    project: Project,
    file: &'static str,
    command: String,
}

impl Calls {
    fn new(file: &'static str) -> Self {
        let project = Project::copy_of("one_call");
        Self { client: Client::start(), command: runner(&project, file), project, file }
    }

    fn ask(&self, tool: &str, arguments: Value) -> Value {
        self.client.call(tool, launch(&self.project, &format!("{} 10", self.command), arguments))
    }

    fn line(&self, marker: &str) -> u64 {
        let comment = if self.file.ends_with(".py") || self.file.ends_with(".rb") { "#" } else { "//" };
        line_of(self.project.path(self.file), &format!("{comment} {marker}"))
    }

    fn values(&self) {
        let probes = json!([
            {"file": self.file, "line": self.line("result"), "expressions": ["cut", "nope"]},
            {"file": self.file, "line": self.line("add"), "expressions": ["i", "acc"]},
        ]);
        let reply = self.ask("trace_values", json!({"probes": probes, "maxRows": 4}));
        assert_has(&reply, json!({"complete": true, "exitCode": 0, "output": "180 1770 24 70\n"}));
        let (once, looped) = (&reply["probes"][0], &reply["probes"][1]);
        assert_eq!(once["rows"][0][1], "20", "{reply}");
        assert!(once["rows"][0][2].as_str().unwrap().starts_with("<error: "), "{reply}");
        assert_eq!(
            looped["rows"],
            json!([[2, "0", "0"], [3, "1", "0"], [60, "58", "1653"], [61, "59", "1711"]]),
            "{reply}"
        );
        assert_has(
            looped,
            json!({"hits": 60, "omitted": 56, "summary": {"i": {"min": "0", "max": "59", "distinct": 60}}}),
        );
        assert_eq!(self.client.call("list_debug_sessions", json!({}))["count"], 0);
    }

    fn function(&self) {
        let trace = self.ask("trace_function", json!({"function": "discount"}));
        assert_eq!(trace["args"], json!({"price": "200", "percent": "10"}), "{trace}");
        let changed_on = |marker| {
            trace["steps"]
                .as_array()
                .unwrap()
                .iter()
                .find(|step| step["line"] == self.line(marker))
                .map(|step| &step["changed"])
        };
        assert_eq!(changed_on("cut"), Some(&json!({"cut": "20"})), "{trace}");
        assert_eq!(changed_on("result"), Some(&json!({"result": "180"})), "{trace}");
        assert_has(&trace, json!({"returned": "180", "complete": true, "omitted": 0}));
    }

    fn recursion(&self) {
        let second = self.ask("trace_function", json!({"function": "fact", "call": 2}));
        assert_has(&second, json!({"args": {"n": "3"}, "returned": "6"}));
        assert_eq!(values_of(&second, "rest"), ["2"], "{second}");
        let nested = self.ask("trace_function", json!({"function": "fact", "condition": "n == 3", "depth": 1}));
        let callee: Vec<_> = nested["steps"].as_array().unwrap().iter().filter(|step| step["depth"] == 1).collect();
        assert_eq!(callee[0]["args"], json!({"n": "2"}), "{nested}");
        assert_eq!(callee.last().unwrap()["returned"], "2", "{nested}");
        assert_eq!(nested["returned"], "6", "{nested}");
    }

    fn long_loop(&self) {
        let trace = self.ask("trace_function", json!({"function": "total"}));
        let sums = values_of(&trace, "acc");
        assert!(sums.contains(&"1".into()) && sums.ends_with(&["1711".into(), "1770".into()]), "{trace}");
        assert!(trace["omitted"].as_u64().unwrap() > 50, "{trace}");
        assert_eq!(trace["returned"], "1770", "{trace}");
    }

    fn comparison(&self) {
        let reply =
            self.ask("compare_runs", json!({"function": "discount", "otherCommand": format!("{} 60", self.command)}));
        assert_has(
            &reply,
            json!({
                "identical": false, "differingArgs": {"a": {"percent": "10"}, "b": {"percent": "60"}},
                "divergence": {"line": self.line("cut"), "a": {"cut": "20"}, "b": {"cut": "120"}},
            }),
        );
    }

    fn watch(&self) {
        self.ask(
            "debug_command",
            json!({"breakpoints": [{"file": self.file, "line": self.line("spend"), "hitCondition": "1"}]}),
        );
        let expression = if self.file.ends_with(".rb") { "$balance" } else { "balance" };
        let reply = self.client.call("watch_value", json!({"expression": expression, "waitMs": WAIT_MS}));
        assert_has(&reply["watch"], json!({"before": "100", "after": "70", "line": self.line("write")}));
        assert_has(
            &self.client.until_stop("continue_execution", json!({})),
            json!({"state": "stopped", "exitCode": 0}),
        );
    }
}

macro_rules! table {
    ($($language:ident: $file:literal needs $toolchains:expr;)*) => {
        $(mod $language {
            table!(@each $file, $toolchains, values function recursion long_loop comparison watch);
        })*
    };
    (@each $file:literal, $toolchains:expr, $($question:ident)*) => {
        $(#[test]
        fn $question() {
            if $toolchains.into_iter().all(crate::support::require) {
                super::Calls::new($file).$question();
            }
        })*
    };
}

table! {
    python: "calls.py" needs ["python"];
    javascript: "calls.js" needs ["node22"];
    ruby: "calls.rb" needs ["ruby"];
    go: "calls.go" needs ["go"];
    c: "calls.c" needs ["lldb"];
    rust: "calls.rs" needs ["lldb"];
    java: "Calls.java" needs ["java"];
}
