//! A server and one adapter's scenario program, with the calls and checks that scenarios share.

use serde_json::{Value, json};

use super::adapters::Adapter;
use crate::support::{Client, Server, assert_has, eventually, line_of, require};

pub struct Stage {
    pub adapter: &'static Adapter,
    pub client: Client,
}

impl Stage {
    /// `None` when a toolchain is missing.
    pub fn new(adapter: &'static Adapter) -> Option<Self> {
        if !adapter.toolchains.iter().all(|name| require(name)) {
            return None;
        }
        adapter.build_once();
        let node = if adapter.toolchains.contains(&"node20") { "node20" } else { "node22" };
        Some(Self { adapter, client: Server::new().prefer(node).start() })
    }

    pub fn line(&self, marker: &str) -> u64 {
        line_of(self.adapter.file(), marker)
    }

    /// A breakpoint or probe on a marked line, with more fields.
    pub fn at(&self, marker: &str, more: Value) -> Value {
        merged(json!({"file": self.adapter.file(), "line": self.line(marker)}), more)
    }

    /// The launch arguments for running the program with `args`. The language is left to be inferred.
    pub fn launch_arguments(&self, args: &str, more: Value) -> Value {
        let words: Vec<_> = self.adapter.start.iter().map(|word| format!("'{}'", self.adapter.expand(word))).collect();
        let command = format!("{} {args}", words.join(" "));
        merged(json!({"command": command, "cwd": self.adapter.folder(), "adapter": self.adapter.choice}), more)
    }

    /// Runs the program to its first stop or its end.
    #[track_caller]
    pub fn launch(&self, args: &str, breakpoints: &[Value]) -> Value {
        self.client.until_stop("debug_command", self.launch_arguments(args, json!({"breakpoints": breakpoints})))
    }

    /// Leaves the program running in its long loop, and gives its pid.
    pub fn spin(&self) -> u32 {
        self.client.call("debug_command", self.launch_arguments("spin", json!({"waitMs": 0})));
        eventually("the program's pid", || {
            let state = self.client.call("wait_for_stop", json!({"waitMs": 100}));
            assert!(state["state"] == "running" || state["state"] == "initializing", "{state}");
            self.output(Some("stdout")).strip_prefix("pid=")?.strip_suffix('\n')?.parse().ok()
        })
    }

    /// Calls a tool that resumes the program, and waits for the next stop or the end.
    #[track_caller]
    pub fn go(&self, tool: &str) -> Value {
        self.client.until_stop(tool, json!({}))
    }

    /// All the output so far, or that of one category.
    pub fn output(&self, category: Option<&str>) -> String {
        let (mut text, mut since) = (String::new(), json!(0));
        loop {
            let page = self.client.call("get_output", json!({"since": since, "limit": 1000}));
            let entries = page["entries"].as_array().unwrap().iter();
            let wanted = entries.filter(|entry| category.is_none_or(|category| entry["category"] == category));
            text.extend(wanted.map(|entry| entry["output"].as_str().unwrap()));
            if page["hasMore"] != true {
                return if cfg!(windows) { text.replace("\r\n", "\n") } else { text };
            }
            since = page["nextSince"].clone();
        }
    }

    #[track_caller]
    pub fn assert_stop(&self, report: &Value, reason: &str, marker: &str) {
        let location = json!({"file": self.adapter.file(), "line": self.line(marker)});
        assert_has(report, json!({"state": "paused", "reason": reason, "location": location}));
    }

    /// Some adapters enter a function on its first statement, others on its head.
    #[track_caller]
    pub fn assert_entered_add(&self, report: &Value, reason: &str) {
        let on_head = report["location"]["line"] == self.line("@head");
        self.assert_stop(report, reason, if on_head { "@head" } else { "@add" });
        assert!(names(&report["location"]["function"], "add"), "{report}");
    }

    #[track_caller]
    pub fn assert_ended(&self, report: &Value, stdout: &str) {
        assert_has(report, json!({"state": "stopped", "exitCode": 0}));
        assert_eq!(self.output(Some("stdout")), stdout);
    }
}

/// Whether a frame's name, with whatever qualifiers its language adds, is that of `function`.
pub fn names(frame_name: &Value, function: &str) -> bool {
    frame_name.as_str().is_some_and(|name| name.split(|c: char| !c.is_alphanumeric()).any(|word| word == function))
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}
